"""How a rule says what it expects."""

import numpy as np
from numpy.typing import ArrayLike

from grader.values.compare import ATOL, RTOL, close, excess, worst_entry
from grader.values.show import entry_name, number, show


class Unmet(AssertionError):
    def __init__(self, message: str, expected: str, actual: str) -> None:
        super().__init__(message)
        self.expected = expected
        self.actual = actual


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
