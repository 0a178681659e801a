"""Tables of made-up birds. Their row labels are out of order, so that positions will not do."""

import numpy as np
import pandas as pd

SPECIES = ["wren", "blue tit", "robin"]
ISLANDS = ["North", "South", "East"]


def birds(draw, counts):
    species = [name for name, count in zip(SPECIES, counts, strict=False) for _ in range(count)]
    columns = {
        "species": species,
        "island": [draw.choice(ISLANDS) for _ in species],
        "mass": draw.grid(len(species), 8, 20, step=0.5),
    }
    return pd.DataFrame(columns, index=10 + draw.permutation(len(species)))


def shuffled(draw, table):
    return table.iloc[draw.permutation(len(table))]


def tidy(draw):
    return {"birds": shuffled(draw, birds(draw, draw.in_turn([(3, 2), (4, 1, 3), (2, 5, 4)])))}


def messy(draw):
    """Each species has a row with no mass. One row has no island, and another has no species."""
    table = birds(draw, draw.in_turn([(4, 5), (4, 4, 5)]))
    table["mass"] = table["mass"].where(table["species"].duplicated())
    table["island"] = table["island"].where(np.arange(len(table)) != 1)
    spellings = [str, str.upper, str.title, " {}".format, "{} ".format]
    table["species"] = [draw.choice(spellings)(name) for name in table["species"][:-1]] + [None]
    return {"birds": shuffled(draw, table)}


def splits(draw):
    """No share of a group comes to a half, which may be rounded either way."""
    counts, share = draw.in_turn([((8, 4), 0.25), ((9, 5, 3), 0.4), ((4, 6, 9), 0.3)])
    column = draw.in_turn(["species", "label"])
    table = shuffled(draw, birds(draw, counts)).rename(columns={"species": column})
    rng = np.random.default_rng(draw.integer(0, 999))
    return {"table": table, "column": column, "share": share, "rng": rng}
