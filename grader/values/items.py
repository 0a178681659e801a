"""Small questions about a value of any kind, and ways of lining it up with another."""

import math
from typing import Any

import numpy as np

from grader.values.arrays import as_array, in_shape, objects
from grader.values.show import brief

ROWS = (list, tuple, np.ndarray)


def as_python(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) and value.dtype.kind not in "mM" else value


def is_number(value: Any) -> bool:
    is_span = isinstance(value, np.timedelta64)  # NumPy counts it among the integers.
    return isinstance(value, int | float | complex | np.number | np.bool_) and not is_span


def is_numeric(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "fiubc"


def is_matrix(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 2


def is_missing(value: Any) -> bool:
    if isinstance(value, float | complex | np.inexact | np.datetime64 | np.timedelta64):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def count_of(value: Any) -> int:
    return int(value.size) if isinstance(value, np.ndarray) else len(value)


def hashable(value: Any) -> Any:
    if is_missing(value):
        return None
    try:
        hash(value)
    except TypeError:
        return brief(value)
    return as_python(value)


def sort_key(value: Any) -> list[tuple[float, str]]:
    if isinstance(value, ROWS) and getattr(value, "ndim", None) != 0:
        return [key for item in value for key in sort_key(item)]
    if isinstance(value, float | np.floating) and value == value:
        return [(round(float(value), 3), "")]
    if is_number(value) and isinstance(value, int | np.integer) and abs(int(value)) < 1e300:
        return [(float(value), "")]
    return [(math.inf, "" if is_missing(value) else brief(value))]


def shaped_like(actual: Any, expected: Any) -> Any:
    """As an array of the expected one's shape, or None."""
    if expected is None:
        return None
    array = actual if isinstance(actual, np.ndarray) else None
    if array is None and isinstance(actual, list | tuple) and expected.ndim == 1:
        array = objects(actual)
    elif is_numeric(expected) and not is_numeric(array):
        numbers = as_array(actual)
        array = array if numbers is None else numbers
    if array is not None and is_numeric(expected) and array.dtype.kind == "O":
        is_whole = all(isinstance(item, int) for item in array.flat)
        if not (is_whole and expected.dtype.kind != "f") and as_array(array) is not None:
            array = as_array(array)
    return None if array is None else in_shape(array, expected.shape)


def signed_like(actual: Any, expected: Any) -> Any:
    """Each row turned, if need be, to point the way that the expected one does."""
    rows = (len(expected), -1) if expected.ndim > 1 else (1, -1)
    if not expected.size:
        return actual
    agreement = (actual.reshape(rows) * expected.reshape(rows)).sum(axis=1, keepdims=True)
    return (actual.reshape(rows) * np.where(agreement < 0, -1, 1)).reshape(actual.shape)
