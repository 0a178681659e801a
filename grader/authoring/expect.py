"""Comparing numbers fairly."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from grader.authoring.show import entry_name, number, show

# Wide enough for float32 and for a small epsilon inside a logarithm.
RTOL = 1e-3
ATOL = 1e-4


class Unmet(AssertionError):
    def __init__(self, message: str, expected: str, actual: str) -> None:
        super().__init__(message)
        self.expected = expected
        self.actual = actual


def excess(actual: Any, expected: Any, rtol: float, atol: float) -> NDArray[np.float64]:
    """Each entry's error, in tolerances: up to 1 is agreement, and NaN is none."""
    result: NDArray[np.float64] = np.abs(actual - expected) / (atol + rtol * np.abs(expected))
    return result


def close(actual: Any, expected: Any, rtol: float, atol: float) -> bool:
    if actual.ndim == 0 == expected.ndim:  # Python's floats are far quicker for one number.
        actual, expected = float(actual), float(expected)
        return bool(abs(actual - expected) <= atol + rtol * abs(expected))
    agrees = abs(actual - expected) <= atol + rtol * abs(expected)
    return bool(np.count_nonzero(agrees) == agrees.size)


def worst_entry(errors: NDArray[np.float64]) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(np.argmax(errors), np.shape(errors))))


def expect(
    what: str,
    actual: ArrayLike,
    *,
    equals: ArrayLike | None = None,
    at_least: ArrayLike | None = None,
    at_most: ArrayLike | None = None,
    rtol: float = RTOL,
    atol: float = ATOL,
) -> None:
    """Fail the check unless every entry of `actual` is as stated. `what` names it for students."""
    if equals is None and at_least is None and at_most is None:
        raise TypeError("expect() needs equals, at_least or at_most")
    value = np.asarray(actual, float)
    for words, bound, clamp in (
        ("", equals, None),
        ("at least ", at_least, np.minimum),
        ("at most ", at_most, np.maximum),
    ):
        if bound is None:
            continue
        limit = np.asarray(bound, float)
        judged = clamp(value, limit) if clamp else value
        if not close(judged, limit, rtol, atol):
            index = worst_entry(excess(judged, limit, rtol, atol + 1e-300))
            theirs, ours = (array[index] for array in np.broadcast_arrays(value, limit))
            where = f", at entry {entry_name('', index)}," if index else ""
            raise Unmet(
                f"Here {what}{where} should be {words}{number(ours)}, and yours is "
                f"{number(theirs)}.",
                words + show(limit),
                show(value),
            )
