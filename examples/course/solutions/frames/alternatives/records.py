"""Row by row, with None for a missing island, and a split by random ranks."""

import pandas as pd


def clean(birds):
    rows = {}
    for label, bird in birds.to_dict("index").items():
        if isinstance(bird["species"], str):
            island = None if pd.isna(bird["island"]) else bird["island"]
            rows[label] = (bird["species"].strip().lower(), island, bird["mass"])
    tidy = pd.DataFrame(rows.values(), list(rows), ["species", "island", "mass"], dtype=object)
    tidy["mass"] = tidy["mass"].astype(float)
    return tidy.fillna({"mass": tidy["species"].map(tidy.groupby("species")["mass"].median())})


def summarise(birds):
    columns = {
        "count": birds["species"].value_counts(),
        "mean_mass": birds.pivot_table("mass", "species")["mass"],
        "islands": birds.drop_duplicates(["species", "island"])["species"].value_counts(),
    }
    return pd.DataFrame(columns)


def stratified_split(table, column, share, rng):
    luck = pd.Series(rng.standard_normal(len(table)), table.index).groupby(table[column])
    is_test = luck.rank() <= (luck.transform("size") * share).round()
    return table[~is_test], table[is_test]
