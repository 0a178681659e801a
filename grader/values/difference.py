"""Finds where two values of any kind differ."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from grader.reason import Code, Reason, because
from grader.values import tables
from grader.values.arrays import (
    ATOL,
    RTOL,
    as_array,
    excess,
    in_shape,
    objects,
    unmasked,
    worst_entry,
)
from grader.values.kinds import other_keys
from grader.values.scale import WHOLE, Scales, part_named, parts_of, size_of
from grader.values.show import brief, counted, entry_name, in_words, number, shape_in_words
from grader.values.special import Opaque
from grader.values.tree import key_name, path_name

ROWS = (list, tuple, np.ndarray)
UP_TO = ("sign", "column sign", "order", "column order", "relabelling", "index")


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


class Difference(NamedTuple):
    where: str  # what follows the value's name, such as ["W1"][0, 2]
    how: Reason
    excess: float = math.inf  # in tolerances


Differences = Iterator[Difference]


@dataclass(frozen=True)
class Comparison:
    """Values are compared by what they hold: a list may equal a tuple, an array or a Series.

    Integers in the expected value are matched exactly, and a missing value matches any other.
    """

    rtol: float = RTOL
    atol: float = ATOL
    up_to: frozenset[str] = frozenset()
    finer: Mapping[float, float] = field(default_factory=dict)  # atol, by an entry's absolute value

    def scaled(self, scales: Scales, answers: list[Any], unit: float = 0) -> "Comparison":
        """Fit the tolerance to one case's answers, for a result that is rounded to `unit`."""
        if not scales:
            return self
        parts = parts_of(answers)
        atols = {}
        for name in [WHOLE] if WHOLE in scales else parts:
            size = size_of(part_named(parts, name))
            atols[name] = scales[name].atol(size, unit) if name in scales else self.atol
        widest = max(atols.values(), default=self.atol)
        if all(atol == widest for atol in atols.values()):
            return replace(self, atol=widest)
        # An entry is found by its value, so that it is found in any order and with either sign.
        # A value that is in two parts gets the wider tolerance, which is written last.
        finer: dict[float, float] = {}
        for name in sorted(atols, key=atols.__getitem__):
            finer |= dict.fromkeys(np.abs(parts[name]).tolist(), atols[name])
        return replace(self, atol=widest, finer=finer)

    def times(self, factor: float) -> "Comparison":
        """Multiply every tolerance."""
        finer = {size: atol * factor for size, atol in self.finer.items()}
        return Comparison(self.rtol * factor, self.atol * factor, self.up_to, finer)

    def atol_for(self, expected: Any) -> Any:
        """Give the absolute tolerance of a number, or of each entry of an array."""
        if not self.finer:
            return self.atol
        sizes = np.abs(np.asarray(expected) * 1.0)
        atols = [self.finer.get(size, self.atol) for size in np.ravel(sizes).tolist()]
        return np.reshape(atols, np.shape(sizes))

    def first(self, actual: Any, expected: Any) -> Difference | None:
        return next(self.differences(actual, expected), None)

    def differences(self, actual: Any, expected: Any, where: str = "") -> Differences:
        actual, expected = unmasked(actual), unmasked(expected)
        if isinstance(expected, dict):
            return self._dicts(actual, expected, where)
        if isinstance(expected, set | frozenset):
            return self._sets(actual, expected, where)
        if tables.is_table(expected) and tables.is_table(actual):
            return self._tables(actual, expected, where)
        if tables.is_table(expected) or tables.is_table(actual):
            actual, expected = (
                np.asarray(v) if tables.is_table(v) else v for v in (actual, expected)
            )
        if isinstance(expected, np.ndarray) and expected.ndim == 0:
            expected = expected[()]
        if isinstance(expected, ROWS):
            return self._rows(actual, expected, where)
        return self._singles(actual, expected, where)

    def _without(self, *freedoms: str) -> "Comparison":
        return replace(self, up_to=self.up_to.difference(freedoms or UP_TO)) if self.up_to else self

    def _dicts(self, actual: Any, expected: dict[Any, Any], where: str) -> Differences:
        if not isinstance(actual, dict):
            yield _other_sort(actual, expected, where)
        elif how := other_keys(actual, expected):
            yield Difference(where, how)
        else:
            for key, item in expected.items():
                yield from self.differences(actual[key], item, path_name(where, (key,)))

    def _sets(self, actual: Any, expected: Any, where: str) -> Differences:
        if not isinstance(actual, set | frozenset):
            yield _other_sort(actual, expected, where)
        elif actual != expected:
            theirs, ours = (sorted(side, key=sort_key) for side in (actual, expected))
            yield from self._without()._in_any_order(theirs, ours, where, "hold")

    def _singles(self, actual: Any, expected: Any, where: str) -> Differences:
        while isinstance(actual, ROWS) and count_of(actual) == 1 and is_number(expected):
            actual = actual.item() if isinstance(actual, np.ndarray) else actual[0]
        if isinstance(actual, np.ndarray) and actual.ndim == 0:
            actual = actual[()]
        error = self._error(actual, expected)
        if not error <= 1:
            ours, theirs = brief(expected), brief(actual)
            if ours == theirs and is_number(expected):
                ours, theirs = repr(as_python(expected)), repr(as_python(actual))
            yield Difference(where, because("differs", expected=ours, actual=theirs), error)

    def _error(self, actual: Any, expected: Any) -> float:
        if is_missing(actual) or is_missing(expected):
            return 0 if is_missing(actual) and is_missing(expected) else math.inf
        if isinstance(actual, (*ROWS, Opaque)) or tables.is_table(actual):
            return math.inf
        actual, expected = as_python(actual), as_python(expected)
        try:
            if actual == expected or ("sign" in self.up_to and actual == -expected):
                return 0
            if isinstance(actual, int) and isinstance(expected, int):
                return math.inf
            allowed = float(self.atol_for(expected))
            allowed += 0 if isinstance(expected, int) else self.rtol * abs(expected)
            gap = abs(abs(actual) - abs(expected) if "sign" in self.up_to else actual - expected)
            return math.inf if math.isnan(gap / allowed) else float(gap / allowed)
        except (TypeError, ValueError, ArithmeticError):  # They are not numbers.
            return math.inf

    def _rows(self, actual: Any, expected: Any, where: str) -> Differences:
        if (
            isinstance(expected, np.ndarray)
            and (shaped := shaped_like(actual, expected)) is not None
        ):
            actual = shaped
        elif is_numeric(expected) and (numbers := as_array(actual)) is not None:
            ours, theirs = shape_in_words(expected.shape), shape_in_words(numbers.shape)
            yield Difference(
                where, because("differs_in_kind", expected_text=ours, actual_text=theirs)
            )
            return
        if not isinstance(actual, ROWS) or (isinstance(actual, np.ndarray) and not actual.ndim):
            yield _other_sort(actual, expected, where)
        elif self.up_to:
            yield from self._up_to(actual, expected, where)
        elif len(actual) != len(expected):
            yield Difference(
                where, because("other_length", expected=len(expected), actual=len(actual))
            )
        elif is_numeric(actual) and is_numeric(expected):
            yield from self._numbers(actual, expected, where)
        elif isinstance(actual, np.ndarray) and actual.shape == getattr(expected, "shape", None):
            for index in np.ndindex(expected.shape):
                entry = actual[index], expected[index]
                yield from self.differences(*entry, entry_name(where, index))
        else:
            for position, item in enumerate(expected):
                yield from self.differences(actual[position], item, f"{where}[{position}]")

    def _numbers(self, actual: Any, expected: Any, where: str) -> Differences:
        same = (actual == expected) | ((actual != actual) & (expected != expected))
        if same.all():
            return
        if expected.dtype.kind in "iub" and actual.dtype.kind in "iub":
            errors = np.where(same, 0, np.inf)
        else:
            rtol = 0 if expected.dtype.kind in "iub" else self.rtol
            atol = self.atol_for(expected)
            with np.errstate(all="ignore"):
                errors = np.where(same, 0, excess(actual * 1.0, expected * 1.0, rtol, atol))
            errors[np.isnan(errors)] = np.inf
        index = worst_entry(errors)
        if errors[index] > 1:
            ours, theirs = number(expected[index]), number(actual[index])
            if ours == theirs:
                ours, theirs = repr(expected[index].item()), repr(actual[index].item())
            how = because("differs", expected=ours, actual=theirs)
            yield Difference(entry_name(where, index), how, float(errors[index]))

    def _up_to(self, actual: Any, expected: Any, where: str) -> Differences:
        by_column = self.up_to & {"column sign", "column order"}
        if by_column and is_matrix(actual) and is_matrix(expected):
            yield from self._by_column(actual, expected, where)
        elif "relabelling" in self.up_to and len(actual) == len(expected):
            yield from _other_groups(actual, expected, where)
        elif "order" in self.up_to:
            words = "have the row" if is_matrix(expected) else "hold"
            yield from self._without("order")._in_any_order(actual, expected, where, words)
        elif "sign" in self.up_to and is_numeric(theirs := shaped_like(actual, as_array(expected))):
            ours = np.asarray(as_array(expected))
            for found in self._without().differences(signed_like(theirs, ours), ours, where):
                yield _either_sign(found, theirs, ours, self, where)
        elif "sign" in self.up_to and len(actual) == len(expected):
            for position, item in enumerate(expected):
                yield from self.differences(actual[position], item, f"{where}[{position}]")
        else:
            yield from self._without().differences(actual, expected, where)

    def _by_column(self, actual: Any, expected: Any, where: str) -> Differences:
        freedoms = frozenset(f.removeprefix("column ") for f in self.up_to if "column" in f)
        inner = replace(self, up_to=freedoms - {"order"})
        if "order" in freedoms:
            yield from inner._in_any_order(actual.T, expected.T, where, "have the column")
            return
        for position, (theirs, ours) in enumerate(zip(actual.T, expected.T, strict=True)):
            yield from inner.differences(theirs, ours, f"{where}[:, {position}]")

    def _in_any_order(self, actual: Any, expected: Any, where: str, words: str) -> Differences:
        """Sorted first, so that each item's partner is nearly always the next one left."""
        left = sorted(actual, key=sort_key)
        for item in sorted(expected, key=sort_key):
            partner = next((i for i, one in enumerate(left) if not self.first(one, item)), None)
            if partner is None:
                yield Difference(
                    where, because("missing_item", verb_text=words, expected=brief(item))
                )
                return
            del left[partner]
        if left:
            yield Difference(where, because("extra_item", verb_text=words, actual=brief(left[0])))

    def _tables(self, actual: Any, expected: Any, where: str) -> Differences:
        if actual.ndim != expected.ndim:
            yield _other_sort(actual, expected, where)
            return
        if expected.ndim == 2:
            if how := self._other_labels(actual.columns, expected.columns, "column"):
                name, theirs = expected.index.name, actual.columns
                if isinstance(name, str) and name in theirs and name not in expected.columns:
                    how = because("index_as_column", name=brief(name))
                yield Difference(where, how)
                return
            if actual.columns.is_unique and "column order" in self.up_to:
                actual = actual.iloc[:, [list(actual.columns).index(c) for c in expected.columns]]
        if "relabelling" in self.up_to:
            yield from self._rows(np.asarray(actual), np.asarray(expected), where)
        elif "order" in self.up_to:
            theirs, ours = (self._table_rows(table) for table in (actual, expected))
            yield from self._without()._in_any_order(theirs, ours, where, "have the row")
        elif how := self._other_labels(actual.index, expected.index, "row"):
            yield Difference(where, how)
        else:
            yield from self._cells(actual, expected, where)

    def _other_labels(self, actual: Any, expected: Any, noun: str) -> Reason | None:
        theirs, ours = list(actual), list(expected)
        counts = because("other_size", expected_text=counted(len(ours), noun), actual=len(theirs))
        if noun == "row" and "index" in self.up_to:
            return counts if len(theirs) != len(ours) else None
        if not self._without().first(theirs, ours):
            return None
        if how := other_keys(_labels(theirs), _labels(ours), noun):
            return how
        if len(theirs) != len(ours):
            return counts
        if f"{noun} order" in self.up_to:
            return None
        return because("other_order", noun=noun, expected=brief(ours), actual=brief(theirs))

    def _table_rows(self, table: Any) -> list[Any]:
        columns = [list(column.array) for column in tables.columns_of(table)]
        if "index" not in self.up_to:
            columns.insert(0, list(table.index))
        return [list(row) for row in zip(*columns, strict=True)]

    def _cells(self, actual: Any, expected: Any, where: str) -> Differences:
        plainly, rows = self._without(), list(actual.index)
        labels = [f", {key_name(c)}" for c in expected.columns] if expected.ndim == 2 else [""]
        pairs = zip(tables.columns_of(actual), tables.columns_of(expected), strict=True)
        for label, (theirs, ours) in zip(labels, pairs, strict=True):
            is_numeric = all(isinstance(c.dtype, np.dtype) for c in (theirs, ours))
            if is_numeric and not plainly.first(np.asarray(theirs), np.asarray(ours)):
                continue
            for row, their, our in zip(rows, theirs.array, ours.array, strict=True):
                yield from plainly.differences(their, our, f"{where}.loc[{key_name(row)}{label}]")


def _labels(labels: list[Any]) -> dict[Any, None]:
    """An index may hold what a dict cannot."""
    return {hashable(label): None for label in labels}


def _other_sort(actual: Any, expected: Any, where: str) -> Difference:
    ours, theirs = in_words(expected), in_words(actual)
    return Difference(where, because("differs_in_kind", expected_text=ours, actual_text=theirs))


def _other_groups(actual: Any, expected: Any, where: str) -> Differences:
    """Two labellings agree if they put the same entries together."""
    first_of_theirs: dict[Any, int] = {}
    first_of_ours: dict[Any, int] = {}
    for position, (theirs, ours) in enumerate(zip(actual, expected, strict=True)):
        their_first = first_of_theirs.setdefault(hashable(theirs), position)
        our_first = first_of_ours.setdefault(hashable(ours), position)
        if their_first != our_first:
            code: Code = "labels_joined" if their_first < our_first else "labels_split"
            first = min(their_first, our_first)
            yield Difference(where, because(code, first=first, second=position))
            return


def _either_sign(
    found: Difference, actual: Any, expected: Any, comparison: Comparison, where: str
) -> Difference:
    """In terms of the student's own numbers, and not of those turned round."""
    own = comparison._without().differences(actual, signed_like(expected, actual), where)
    return next(own, found)._replace(excess=found.excess)
