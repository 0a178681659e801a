"""A loop over the species, and rows and columns in another order."""

import numpy as np
import pandas as pd


def clean(birds):
    birds = birds[birds["species"].notna()]
    birds = birds.assign(species=[name.lower().strip() for name in birds["species"]])
    for name in set(birds["species"]):
        own = birds["species"] == name
        birds.loc[own & birds["mass"].isna(), "mass"] = np.nanmedian(birds.loc[own, "mass"])
    return birds


def summarise(birds):
    rows = {}
    for name in birds["species"].unique():
        own = birds[birds["species"] == name]
        rows[name] = {
            "islands": len(set(own.island)),
            "count": len(own),
            "mean_mass": own.mass.mean(),
        }
    return pd.DataFrame(rows).T


def stratified_split(table, column, share, rng):
    is_test = np.zeros(len(table), bool)
    for value in sorted(set(table[column]), reverse=True):
        positions = np.flatnonzero(table[column] == value)
        is_test[rng.choice(positions, int(share * len(positions) + 0.5), replace=False)] = True
    return table[~is_test], table[is_test]
