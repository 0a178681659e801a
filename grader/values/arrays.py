"""Reads a function's plain result as the arrays that its task declares."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
_NUMERIC = (np.ndarray, float, int)


def split(value: Any, count: int) -> list[Any]:
    """A function that returns less than it should is taken to return the first things."""
    if count == 1 or not isinstance(value, list):
        return [value]
    if len(value) != count and all(isinstance(item, int | float) for item in value):
        return [value]
    return value[:count]


def as_array(value: Any) -> Array | None:
    """Lists, columns, booleans and lists of one-element arrays are all as good as arrays."""
    if isinstance(value, _NUMERIC):
        return np.array(value, float)
    if not isinstance(value, list):
        return None
    if all(type(item) is float for item in value):
        return np.array(value)
    items = [item.squeeze() for item in map(as_array, value) if item is not None]
    if len(items) < len(value) or len({item.shape for item in items}) > 1 or items[0].ndim > 8:
        return None
    return np.array(items)


def in_shape(array: Array, shape: tuple[int, ...]) -> Array | None:
    """The array in this shape, if they differ only in axes of length 1."""
    if array.shape == shape:
        return array
    if array.squeeze().shape == tuple(length for length in shape if length != 1):
        return array.reshape(shape)
    return None


def is_finite(array: Array) -> bool:
    if not array.shape:
        return math.isfinite(array)
    return bool(np.count_nonzero(np.isfinite(array)) == array.size)
