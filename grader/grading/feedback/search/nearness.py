"""Measures how near a wrong answer is to the right one, entry by entry."""

import zlib
from functools import cached_property
from typing import Any

import numpy as np

from grader.grading.feedback.targets import Answer, AnyTarget
from grader.values import tables
from grader.values.arrays import Array, as_array, is_numeric
from grader.values.columns import is_missing

_ABSENT = np.inf  # stands for an entry that an answer lacks
_MOST_ENTRIES = 500  # of one array, column or list
_TINY = 1e-3


class Ruler:
    """Lays the answers to one case beside the expected answer, as rows of numbers."""

    def __init__(self, target: AnyTarget) -> None:
        self._expected = target.expected[0] if target.check.kind == "value" else None

    @cached_property
    def right(self) -> Array:
        """The entries of the expected answer."""
        return _entries(self._expected, self._expected)

    def entries(self, answer: Answer) -> Array | None:
        """Return one number for each entry of the expected answer, or None if there is no value."""
        if self._expected is None or answer.value is None:
            return None
        return self.right if answer.judgement == "right" else _entries(answer.value, self._expected)

    def nearness(self, answer: Answer) -> float:
        """Score an answer: 0 if it is of no use, 1 if it is right, and else by its entries.

        The share of entries that are right counts most, then having the right shape, and then how
        small the errors are.
        """
        if answer.judgement == "right":
            return 1
        score = 0.2 if answer.judgement == "wrong" else 0
        entries = self.entries(answer)
        if entries is None or not entries.size:
            return score
        with np.errstate(all="ignore"):
            errors = np.abs(entries - self.right) / (np.abs(entries) + np.abs(self.right))
        is_right = agree(entries, self.right)
        closeness = np.where(is_right, 1, 1 - np.nan_to_num(errors, nan=1))
        return score + 0.4 * float(is_right.mean()) + 0.1 * float(closeness.mean())


def agree(these: Array, those: Array, rtol: float = 1e-4) -> Any:
    """Say, entry by entry, whether two arrays are about equal. A nan equals a nan."""
    with np.errstate(all="ignore"):
        is_close = np.abs(these - those) <= rtol * (np.abs(those) + _TINY)
    return (is_close & np.isfinite(those)) | (these == those) | (np.isnan(these) & np.isnan(those))


def rounded(entries: Array) -> bytes:
    """Return bytes that are the same for answers that differ only by rounding."""
    with np.errstate(all="ignore"):
        return entries.astype(np.float32).tobytes()


def _entries(value: Any, expected: Any) -> Array:
    """Flatten `value` into as many numbers as `expected` has entries, whatever its own form."""
    if is_numeric(expected):
        array = as_array(value)
        if array is None or array.size != expected.size:
            array = np.full(expected.size, _ABSENT)
        return array.ravel()[:_MOST_ENTRIES]
    if tables.is_table(expected):
        return _cells(value, expected)
    if isinstance(expected, dict):
        given = value if isinstance(value, dict) else {}
        parts = [_entries(given.get(key, _ABSENT), item) for key, item in expected.items()]
        return np.concatenate([[len(given)], *parts])
    if _is_a_sequence(expected):
        return _items(value if _is_a_sequence(value) else [], expected)
    return np.array([_as_a_number(value)])


def _items(items: Any, expected: Any) -> Array:
    """Flatten a list into its length, whether it has each expected item anywhere, and its items."""
    some, wanted = list(items[:_MOST_ENTRIES]), expected[:_MOST_ENTRIES]
    held = set(map(_as_a_number, some))
    is_held = [_as_a_number(item) in held for item in wanted if not _is_computed(item)]
    padded = some + [_ABSENT] * len(wanted)
    return np.concatenate([[len(items)], is_held, *map(_entries, padded, wanted)])


def _is_computed(item: Any) -> bool:
    """Say whether an item is of a kind that a right answer need only come close to."""
    return isinstance(item, float | np.ndarray | dict) or tables.is_table(item)


def _cells(table: Any, expected: Any) -> Array:
    """Flatten a table into its size, its row labels, and its cells under the expected labels."""
    labels = list(map(_as_a_number, expected.index[:_MOST_ENTRIES]))
    names = list(expected.columns) if expected.ndim == 2 else [None]
    if not (tables.is_table(table) and table.ndim == expected.ndim):
        return np.full(2 + len(labels) * (1 + len(names)), _ABSENT)
    rows = {_as_a_number(label): row for row, label in enumerate(table.index[:_MOST_ENTRIES])}
    own_names = list(table.columns) if table.ndim == 2 else [None]
    numbers: list[float] = [len(table), len(own_names), *(label in rows for label in labels)]
    is_relabelled = len(table) == len(labels) and set(rows) != set(labels)
    positions = range(len(labels)) if is_relabelled else [rows.get(label) for label in labels]
    columns = dict(zip(map(repr, own_names), tables.cells_of(table, False), strict=True))
    for name in names:
        column = columns.get(repr(name))
        for row in positions:
            numbers.append(_ABSENT if column is None or row is None else _as_a_number(column[row]))
    return np.array(numbers, float)


def _is_a_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _as_a_number(value: Any) -> float:
    """Return a number itself, and for any other value a number that stands for it."""
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        value = value.item()
    if is_missing(value):
        return np.nan
    if isinstance(value, int | float) and (number := as_array(value)) is not None:
        return float(number)
    value = tuple(value) if isinstance(value, list) else value
    return zlib.crc32(str(value).encode(errors="replace"))
