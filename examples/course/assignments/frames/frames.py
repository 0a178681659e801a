"""frames: getting a table ready to learn from.

Read frames-handout.html, fill in the functions, and run:  grade frames
"""

import pandas as pd


def clean(birds):
    """A tidy copy of a DataFrame with the columns "species", "island" and "mass".

    Rows with no species are dropped, and the others keep their labels. Species lose the spaces
    around them, and are in lower case. A missing mass becomes the median of its species.
    """
    # Your code here
    raise NotImplementedError


def summarise(birds):
    """For a tidy table, a DataFrame with a row for each species, which is that row's label.

    Its columns are "count", "mean_mass" and "islands", the number of different ones.
    No value is missing from the tables that it is given.
    """
    # Your code here
    raise NotImplementedError


def stratified_split(table, column, share, rng):
    """Returns train, test. For each value in the column, test has this share of its rows.

    Round to the nearest number of rows, and choose them with rng. They keep their labels.
    """
    # Your code here
    raise NotImplementedError
