"""Reads results as arrays of numbers, and compares those within a tolerance."""

import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Lengths = tuple[int | None, ...]  # a shape, in which None is any length
_FLOAT = np.dtype(float)
_SEVERAL = (list, tuple)
# Wide enough for float32, for four decimal places, and for a small epsilon inside a logarithm.
# Where the right answers are tiny, values/scale.py narrows ATOL.
RTOL = 1e-3
ATOL = 1e-4


def split(value: Any, count: int) -> list[Any]:
    """Split a function's return value, such as a tuple, into a list of up to `count` results.

    Return `[value]` if it is not a sequence. Do the same for a sequence of plain numbers whose
    length is not `count`, since that is probably one vector.
    """
    if count == 1 or not isinstance(value, _SEVERAL):
        return [value]
    if len(value) != count and all(isinstance(item, int | float) for item in value):
        return [value]
    return list(value[:count])


def is_masked(value: Any) -> bool:
    """Say whether the value is a masked array, without the cost of importing `numpy.ma`."""
    masked = sys.modules.get("numpy.ma")
    return isinstance(value, getattr(masked, "MaskedArray", ()))


def unmasked(value: Any) -> Any:
    """Turn a masked array into a plain one, with a missing value for each hidden entry."""
    if not is_masked(value):
        return value
    data, mask = np.asarray(value), np.ma.getmaskarray(value)
    if data.dtype.names or not mask.any():
        return data
    return np.where(mask, np.nan, data if data.dtype.kind in "fc" else data.astype(object))


def as_array(value: Any) -> Array | None:
    """Return the value as a new array of floats, or None if it is not made of numbers.

    Lists, table columns, booleans and lists of one-element arrays are all accepted. So are complex
    numbers with no imaginary part, which newer releases of `np.linalg.eig` always return.
    """
    if isinstance(value, float) or (type(value) is np.ndarray and value.dtype is _FLOAT):
        return np.array(value)
    if isinstance(value, int):
        return np.array(float(value)) if abs(value) <= sys.float_info.max else None
    value = unmasked(value)
    is_array_like = hasattr(value, "__array__") or isinstance(value, complex)
    if is_array_like and not isinstance(value, np.ndarray):
        try:
            value = np.asarray(value)
        except (TypeError, ValueError):  # Not every table can be made into one array.
            return None
    if isinstance(value, np.ndarray):
        if value.dtype.kind == "O":
            return as_array(value.tolist())
        value = real_if_possible(value)
        return np.array(value, float) if value.dtype.kind in "fiub" else None
    if not isinstance(value, list | tuple):
        return None
    if all(type(item) is float for item in value):
        return np.array(value)
    items = [item.squeeze() for item in map(as_array, value) if item is not None]
    if len(items) < len(value) or len({item.shape for item in items}) > 1 or items[0].ndim > 8:
        return None
    return np.array(items)


def real_if_possible(array: NDArray[Any]) -> NDArray[Any]:
    """Drop a complex array's imaginary parts, if they are no more than rounding errors."""
    if array.dtype.kind != "c":
        return array
    is_real = np.all(abs(array.imag) <= 1e-9 * abs(array.real).max(initial=0))
    return array.real if is_real else array


def objects(items: Any) -> NDArray[Any]:
    """Return a one-dimensional array of dtype `object`, with one entry for each of `items`.

    Unlike `np.array`, this keeps an item that is a list as a single entry.
    """
    return np.fromiter(items, object, len(items))


def is_numbers(value: Any) -> bool:
    """Say whether the value is a NumPy array of floats."""
    return isinstance(value, np.ndarray) and value.dtype.kind == "f"


def is_numeric(value: Any) -> bool:
    """Say whether the value is an array of numbers of any type, or of booleans."""
    return isinstance(value, np.ndarray) and value.dtype.kind in "fiubc"


def in_shape(array: NDArray[Any], shape: Lengths) -> NDArray[Any] | None:
    """Reshape an array to `shape` by adding or removing axes of length 1, or else return None.

    For example, (3, 1) can become (3,), but (3, 2) cannot become (2, 3). A None in `shape` allows
    any length.
    """
    if array.shape == shape or _fits(array.shape, shape):
        return array
    if array.shape == (0,) and shape[:1] in ((None,), (0,)):  # an empty list of rows
        return array.reshape([length or 0 for length in shape])
    lengths = [length for length in array.shape if length != 1]
    wanted = [length for length in shape if length != 1]
    spare = len(wanted) - len(lengths)  # open lengths that have to be 1
    full = []
    for length in shape:
        if length is None and spare > 0:
            spare -= 1
            full.append(1)
        else:
            full.append(lengths.pop(0) if length != 1 and lengths else 1)
    return array.reshape(full) if not lengths and _fits(full, shape) else None


def shaped_like(actual: Any, expected: Any) -> Any:
    """Return `actual` as an array with the same shape as `expected`, or None if impossible.

    Only axes of length 1 are added or removed: (3, 1) can become (3,), but (3, 2) cannot become (2,
    3).
    """
    if expected is None:
        return None
    array = actual if isinstance(actual, np.ndarray) else None
    if array is None and isinstance(actual, list | tuple) and expected.ndim == 1:
        array = objects(actual)
    elif is_numeric(expected) and not is_numeric(array):
        numbers = as_array(actual)
        array = array if numbers is None else numbers
    if array is not None and is_numeric(expected) and array.dtype.kind == "O":
        stays_exact = expected.dtype.kind != "f" and all(isinstance(x, int) for x in array.flat)
        if not stays_exact and (numbers := as_array(array)) is not None:
            array = numbers
    return None if array is None else in_shape(array, expected.shape)


def signed_like(actual: Any, expected: Any) -> Any:
    """Return `actual`, negating each row whose dot product with its expected row is negative."""
    rows = (len(expected), -1) if expected.ndim > 1 else (1, -1)
    if not expected.size:
        return actual
    agreement = (actual.reshape(rows) * expected.reshape(rows)).sum(axis=1, keepdims=True)
    return (actual.reshape(rows) * np.where(agreement < 0, -1, 1)).reshape(actual.shape)


def is_finite(array: Array) -> bool:
    """Say whether an array holds neither NaN nor infinity."""
    if not array.shape:
        return math.isfinite(array)
    return bool(np.count_nonzero(np.isfinite(array)) == array.size)


def excess(actual: Any, expected: Any, rtol: float, atol: float | Array) -> Array:
    """Return `abs(actual - expected) / (atol + rtol * abs(expected))` for each entry.

    An entry is within tolerance if this ratio is at most 1, and is not if the ratio is NaN.
    """
    result: Array = np.abs(actual - expected) / (atol + rtol * np.abs(expected))
    return result


def close(actual: Any, expected: Any, rtol: float, atol: float | Array) -> bool:
    """Say whether `abs(actual - expected) <= atol + rtol * abs(expected)` for every entry.

    An infinite or NaN entry makes the answer False.
    """
    if actual.ndim == 0 == expected.ndim:  # Python's floats are far quicker for one number.
        actual, expected = float(actual), float(expected)
        return bool(abs(actual - expected) - rtol * abs(expected) <= atol)
    agrees = abs(actual - expected) - rtol * abs(expected) <= atol
    return bool(np.count_nonzero(agrees) == agrees.size)


def worst_entry(errors: Array) -> tuple[int, ...]:
    """Return the index of the largest error."""
    return tuple(map(int, np.unravel_index(np.argmax(errors), np.shape(errors))))


def rounding_unit(values: Array, decimals: int, further: int = 2) -> float:
    """Return the unit, such as 0.01, to which every entry has been rounded, or 0 if there is none.

    Try `decimals` decimal places first, then up to `further` more. With `decimals=2` and
    `further=2`, the units tried are 0.01, 0.001 and 0.0001.
    """
    for places in range(decimals, decimals + further + 1):
        slack = np.minimum(1e-7 * np.abs(values), 0.1 ** (places + 1))  # for float32
        if np.all(np.abs(values - np.round(values, places)) <= slack):
            return 0.1**places
    return 0


def all_the_same(arrays: Sequence[Array]) -> bool:
    """Say whether the arrays are all equal, or are all filled with the same single number.

    Return False if any entry is nan or infinite.
    """
    numbers = np.concatenate([array.ravel() for array in arrays])
    if not np.isfinite(numbers).all():
        return False
    return bool((numbers == numbers[:1]).all()) or identical(arrays, [arrays[0]] * len(arrays))


def all_flat(arrays: Sequence[Array]) -> bool:
    """Say whether each array repeats one number throughout, as [2, 2] and [5, 5, 5] both do.

    One entry alone is no repetition, so return False unless there are more entries than arrays.
    """
    if sum(array.size for array in arrays) <= len(arrays):
        return False
    return all((array == array.flat[:1]).all() for array in arrays)


def identical(these: Sequence[Any], those: Iterable[Any]) -> bool:
    """Say whether two sequences of arrays are exactly equal, pair by pair."""
    return all(np.array_equal(this, that) for this, that in zip(these, those, strict=True))


def _fits(lengths: Sequence[int], shape: Lengths) -> bool:
    if len(lengths) != len(shape):
        return False
    return all(wanted in (None, length) for length, wanted in zip(lengths, shape, strict=True))
