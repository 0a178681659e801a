"""The real data sets, and their splits into rows to train on and rows held out."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader import Draw

Array = NDArray[np.float64]
Inputs = dict[str, Any]


@cache
def table(checks_file: str, name: str) -> tuple[Array, Array]:
    """The features and the last column of a file in the assignment's data folder."""
    rows = np.loadtxt(Path(checks_file).parent / "data" / name, delimiter=",", skiprows=1)
    return rows[:, :-1], rows[:, -1]


def split(draw: Draw, rows: int, training: int) -> Inputs:
    order = draw.permutation(rows)
    return {"train": order[:training], "test": order[training:]}


def with_ones(features: Array) -> Array:
    return np.column_stack([np.ones(len(features)), features])
