"""Limits the work that feedback does on large cases.

A size is a count of entries, weighted so that one unit takes about a microsecond to send to a
worker, or to receive and compare. Nothing is timed, so the same work gets the same feedback.
A small value has the size 0, and so is never refused.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from grader.checks.key import Suite
from grader.values import tables
from grader.values.torch_objects import TorchObject

SMALL = 500  # This much of any value is free.
LARGE = 50_000  # From this size on, feedback makes do with as few cases as it can.
ALWAYS_ALLOWED = 1_000_000  # about what it takes to start the grader, however few the cases

_OF_A_BYTE = 0.006
_OF_A_TABLE_CELL = 1
_OF_AN_OBJECT = 6
_SAMPLED = 8  # items of a long collection


class SizeBudget:
    """A limit on how much data one step of feedback may process, so that feedback stays quick.

    The limit is `share * whole()`, where `whole()` returns the amount of data that marking
    processes.
    """

    def __init__(self, share: float, whole: Callable[[], float]) -> None:
        self._share = share
        self._whole = whole
        self._spent = 0.0

    def spend(self, size: float) -> bool:
        """Deduct `size` from the budget and return True, or return False if it was already used up.

        The last deduction may overdraw the budget, so at least one case is always allowed. A size
        of 0 is never refused.
        """
        if not size:
            return True
        if self._spent >= self._share * self._whole():
            return False
        self._spent += size
        return True


class SizeBudgets:
    """Limits on the amount of data that feedback on one submission may process.

    Each step of feedback has its own limit. The limits add up to less than twice the size of the
    inputs and expected answers in `suite`, plus a fixed allowance.
    """

    def __init__(self, suite: Suite) -> None:
        @cache
        def marking() -> float:
            total: float = ALWAYS_ALLOWED
            for frozen in suite.values():
                total += sum(map(size_of, frozen.inputs)) + sum(map(size_of, frozen.expected))
            return total

        self.search = SizeBudget(0.8, marking)
        self.diagnosis = SizeBudget(0.4, marking)
        self.conventions = SizeBudget(0.2, marking)
        self.tracing = SizeBudget(0.2, marking)


def size_of(value: Any) -> float:
    """Estimate how much data a value holds, in table cells, beyond the first `SMALL` cells.

    A small value therefore gives 0. The estimate is made from a sample of the value.
    """
    return max(0, _estimate(value) - SMALL)


def size_of_calls(calls: Sequence[bytes]) -> float:
    """Estimate the total size of these encoded calls. A small call counts as 0."""
    return sum(map(size_of, calls))


def _estimate(value: Any) -> float:
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "fiubc":
            return _OF_AN_OBJECT + _OF_A_BYTE * value.nbytes
        return _OF_AN_OBJECT + _OF_A_TABLE_CELL * value.size
    if isinstance(value, TorchObject):
        return _estimate(value.names["holds"])
    if isinstance(value, str | bytes):
        return _OF_AN_OBJECT + _OF_A_BYTE * len(value)
    if isinstance(value, list | tuple):
        return _of_items(value[:: 1 + len(value) // _SAMPLED], len(value))
    if isinstance(value, dict):
        # A case's inputs are a dict, and any one of them may be the large one.
        return _of_items(list(islice(value.values(), 8 * _SAMPLED)), len(value))
    if isinstance(value, set | frozenset):
        return _OF_AN_OBJECT * (1 + len(value))
    if tables.is_table(value):
        return _OF_AN_OBJECT + _OF_A_TABLE_CELL * int(value.size)
    return _OF_AN_OBJECT


def _of_items(sample: Sequence[Any], count: int) -> float:
    """Estimate the size of a collection of `count` items from a sample of them."""
    if not sample:
        return _OF_AN_OBJECT
    return _OF_AN_OBJECT + count * sum(map(_estimate, sample)) / len(sample)
