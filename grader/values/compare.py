"""Whether two values agree."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from grader.values.arrays import Array

# Wide enough for float32, for four decimal places, and for a small epsilon inside a logarithm.
# Where the right answers are tiny, values/scale.py narrows ATOL.
RTOL = 1e-3
ATOL = 1e-4


def excess(actual: Any, expected: Any, rtol: float, atol: float | Array) -> Array:
    """Each entry's error, in tolerances: up to 1 is agreement, and NaN is none."""
    result: Array = np.abs(actual - expected) / (atol + rtol * np.abs(expected))
    return result


def close(actual: Any, expected: Any, rtol: float, atol: float | Array) -> bool:
    """Never, where either is infinite or NaN."""
    if actual.ndim == 0 == expected.ndim:  # Python's floats are far quicker for one number.
        actual, expected = float(actual), float(expected)
        return bool(abs(actual - expected) - rtol * abs(expected) <= atol)
    agrees = abs(actual - expected) - rtol * abs(expected) <= atol
    return bool(np.count_nonzero(agrees) == agrees.size)


def worst_entry(errors: Array) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(np.argmax(errors), np.shape(errors))))


def rounding_unit(values: Array, decimals: int, further: int = 2) -> float:
    """The unit to which every entry has been rounded, or 0.

    It is at most that of `decimals` places. So many `further` places are looked for too.
    """
    for places in range(decimals, decimals + further + 1):
        slack = np.minimum(1e-7 * np.abs(values), 0.1 ** (places + 1))  # for float32
        if np.all(np.abs(values - np.round(values, places)) <= slack):
            return 0.1**places
    return 0


def all_the_same(arrays: Sequence[Array]) -> bool:
    """Whether they are all one finite array, or hold one number whatever their shapes."""
    numbers = np.concatenate([array.ravel() for array in arrays])
    if not np.isfinite(numbers).all():
        return False
    return bool((numbers == numbers[:1]).all()) or identical(arrays, [arrays[0]] * len(arrays))


def all_flat(arrays: Sequence[Array]) -> bool:
    """Whether each repeats one number of its own."""
    if sum(array.size for array in arrays) <= len(arrays):
        return False
    return all((array == array.flat[:1]).all() for array in arrays)


def identical(these: Sequence[Any], those: Iterable[Any]) -> bool:
    return all(np.array_equal(this, that) for this, that in zip(these, those, strict=True))
