"""frames: getting a table ready to learn from.

Read frames-handout.html, fill in the functions, and run:  grade frames
"""

import pandas as pd


def clean(birds):
    """A tidy copy of a DataFrame with the columns "species", "island" and "mass".

    Rows with no species are dropped, and the others keep their labels. Species lose the spaces
    around them, and are in lower case. A missing mass becomes the median of its species.
    """
    ### BEGIN SOLUTION
    tidy = birds.dropna(subset=["species"]).copy()
    tidy["species"] = tidy["species"].str.strip().str.lower()
    medians = tidy.groupby("species")["mass"].transform("median")
    tidy["mass"] = tidy["mass"].fillna(medians)
    return tidy
    ### END SOLUTION


def summarise(birds):
    """For a tidy table, a DataFrame with a row for each species, which is that row's label.

    Its columns are "count", "mean_mass" and "islands", the number of different ones.
    """
    ### BEGIN SOLUTION
    groups = birds.groupby("species")
    columns = {
        "count": groups.size(),
        "mean_mass": groups["mass"].mean(),
        "islands": groups["island"].nunique(),
    }
    return pd.DataFrame(columns)
    ### END SOLUTION


def stratified_split(table, column, share, rng):
    """Returns train, test. For each value in the column, test has this share of its rows.

    Round to the nearest number of rows, and choose them with rng. They keep their labels.
    """
    ### BEGIN SOLUTION
    test = table.groupby(column).sample(frac=share, random_state=rng)
    return table.drop(test.index), test
    ### END SOLUTION
