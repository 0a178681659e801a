"""Finds where a student's value differs from the expected one, whatever their types."""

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
    is_numeric,
    shaped_like,
    signed_like,
    unmasked,
    worst_entry,
)
from grader.values.columns import (
    FREE,
    ROWS,
    Matrices,
    as_matrices,
    as_python,
    is_missing,
    is_number,
    make_room,
    sort_key,
)
from grader.values.kinds import other_keys
from grader.values.scale import WHOLE, Scales, part_named, parts_of, size_of
from grader.values.show import brief, counted, entry_name, in_words, number, shape_in_words
from grader.values.special import Opaque
from grader.values.tree import key_name, path_name

UP_TO = ("sign", "column sign", "order", "column order", "relabelling", "index")
_MANY_CELLS = 64  # Fewer are compared sooner one at a time than by whole columns.


class Difference(NamedTuple):
    """One place at which two values differ, and how."""

    where: str  # what follows the value's name, such as ["W1"][0, 2]
    how: Reason
    excess: float = math.inf  # the size of the error, as a multiple of the tolerance


Differences = Iterator[Difference]


@dataclass(frozen=True)
class Comparison:
    """The settings for comparing two values: the tolerances, and which differences to ignore.

    `up_to` names the differences to ignore, such as "order" or "sign". Values are compared by their
    contents, so a list may equal a tuple, an array or a Series. Expected integers must be matched
    exactly. Missing values, such as None and NaN, all equal each other.
    """

    rtol: float = RTOL
    atol: float = ATOL
    up_to: frozenset[str] = frozenset()
    finer: Mapping[float, float] = field(default_factory=dict)  # atol, by an entry's absolute value

    def first(self, actual: Any, expected: Any) -> Difference | None:
        """Return the first difference between two values, or None if they agree."""
        return next(self.differences(actual, expected), None)

    def differences(self, actual: Any, expected: Any, where: str = "") -> Differences:
        """Yield the differences between two values. For a numeric array, yield only the largest.

        `where` is the subscript at which the two values lie in a larger result, such as `["W"][0]`.
        """
        actual, expected = unmasked(actual), unmasked(expected)
        if isinstance(expected, dict):
            return self._dicts(actual, expected, where)
        if isinstance(expected, set | frozenset):
            return self._sets(actual, expected, where)
        if tables.is_table(expected):
            if tables.is_table(actual):
                return self._tables(actual, expected, where)
            expected = np.asarray(expected)
        elif tables.is_table(actual):
            actual = np.asarray(actual)
        if isinstance(expected, np.ndarray) and expected.ndim == 0:
            expected = expected[()]
        if isinstance(expected, ROWS):
            return self._sequences(actual, expected, where)
        return self._singles(actual, expected, where)

    def scaled(self, scales: Scales, answers: list[Any], unit: float = 0) -> "Comparison":
        """Return a copy of this Comparison, with tighter tolerances for tiny expected values.

        `answers` are one case's expected results. `scales` gives the tolerances for results that
        are tiny in every case. `unit` is the step to which the student's result is rounded, such as
        0.01, or 0 if it is not rounded.
        """
        if not scales:
            return self
        parts = parts_of(answers)
        names = [WHOLE] if WHOLE in scales else list(parts)
        atols = {}
        for name in names:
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
        """Return a copy in which every tolerance is multiplied by `factor`."""
        finer = {size: atol * factor for size, atol in self.finer.items()}
        return Comparison(self.rtol * factor, self.atol * factor, self.up_to, finer)

    def atol_for(self, expected: Any) -> Any:
        """Return the absolute tolerance of a number, or of each entry of an array."""
        if not self.finer:
            return self.atol
        sizes = np.abs(np.asarray(expected) * 1.0)
        atols = [self.finer.get(size, self.atol) for size in np.ravel(sizes).tolist()]
        return np.reshape(atols, np.shape(sizes))

    def _without(self, *names: str) -> "Comparison":
        """Return a copy of this comparison in which the named kinds of difference count again.

        For example, after `_without("sign")`, `x` and `-x` are no longer treated as equal. With no
        names, every kind of difference that was being ignored counts again.
        """
        return replace(self, up_to=self.up_to.difference(names or UP_TO)) if self.up_to else self

    def _dicts(self, actual: Any, expected: dict[Any, Any], where: str) -> Differences:
        if not isinstance(actual, dict):
            yield _other_type(actual, expected, where)
        elif how := other_keys(actual, expected):
            yield Difference(where, how)
        else:
            for key, item in expected.items():
                yield from self.differences(actual[key], item, path_name(where, (key,)))

    def _sets(self, actual: Any, expected: Any, where: str) -> Differences:
        if not isinstance(actual, set | frozenset):
            yield _other_type(actual, expected, where)
        elif actual != expected:
            yield from self._without()._in_any_order(list(actual), list(expected), where, "hold")

    def _singles(self, actual: Any, expected: Any, where: str) -> Differences:
        while isinstance(actual, ROWS) and _count(actual) == 1 and is_number(expected):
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
        """Return the gap between two single values, as a multiple of the tolerance."""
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

    def _sequences(self, actual: Any, expected: Any, where: str) -> Differences:
        shaped = shaped_like(actual, expected) if isinstance(expected, np.ndarray) else None
        if shaped is not None:
            actual = shaped
        elif is_numeric(expected) and (numbers := as_array(actual)) is not None:
            ours, theirs = shape_in_words(expected.shape), shape_in_words(numbers.shape)
            how = because("differs_in_kind", expected_text=ours, actual_text=theirs)
            yield Difference(where, how)
            return
        if not isinstance(actual, ROWS) or (isinstance(actual, np.ndarray) and not actual.ndim):
            yield _other_type(actual, expected, where)
        elif self.up_to:
            yield from self._up_to(actual, expected, where)
        elif len(actual) != len(expected):
            how = because("other_length", expected=len(expected), actual=len(actual))
            yield Difference(where, how)
        elif is_numeric(actual) and is_numeric(expected):
            yield from self._numbers(actual, expected, where)
        elif isinstance(actual, np.ndarray) and actual.shape == getattr(expected, "shape", None):
            for position in self._may_differ(actual.ravel(), expected.ravel()):
                index = tuple(map(int, np.unravel_index(position, expected.shape)))
                yield from self.differences(
                    actual[index], expected[index], entry_name(where, index)
                )
        else:
            for row in self._may_differ(actual, expected):
                yield from self.differences(actual[row], expected[row], f"{where}[{row}]")

    def _may_differ(self, actual: Any, expected: Any) -> list[int]:
        """List the positions in two equally long sequences whose items need a full comparison.

        For long sequences, a quick NumPy comparison rules out the positions whose items are equal
        within tolerance. Where that cannot be used, every position is listed.
        """
        matrices = self._as_matrices([actual], [expected])
        return matrices.differing_rows().tolist() if matrices else list(range(len(expected)))

    def _as_matrices(self, actual: list[Any], expected: list[Any]) -> Matrices | None:
        """Encode two tables, each a list of columns, as numbers that NumPy can compare quickly.

        Return None if the tables are too small to benefit, or cannot be compared in that way.
        """
        if self.up_to - {"index"} or sum(map(_count, expected)) < _MANY_CELLS:
            return None
        return as_matrices(actual, expected, self.rtol, self.atol_for)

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
        """Yield the differences between two sequences, ignoring the kinds that the check allows.

        The allowed kinds are listed in `self.up_to`. With "order", for example, [1, 2] equals [2,
        1]. `where` locates the sequences within the function's whole result, such as `["W"]`.
        """
        by_column = self.up_to & {"column sign", "column order"}
        if by_column and _is_matrix(actual) and _is_matrix(expected):
            yield from self._by_column(actual, expected, where)
        elif "relabelling" in self.up_to and len(actual) == len(expected):
            yield from _other_groups(actual, expected, where)
        elif "order" in self.up_to:
            verb = "have the row" if _is_matrix(expected) else "hold"
            yield from self._without("order")._in_any_order(actual, expected, where, verb)
        elif "sign" in self.up_to and is_numeric(theirs := shaped_like(actual, as_array(expected))):
            yield from self._with_either_sign(theirs, np.asarray(as_array(expected)), where)
        elif "sign" in self.up_to and len(actual) == len(expected):
            for position, item in enumerate(expected):
                yield from self.differences(actual[position], item, f"{where}[{position}]")
        else:
            yield from self._without().differences(actual, expected, where)

    def _with_either_sign(self, actual: Any, expected: Any, where: str) -> Differences:
        plain = self._without()
        for found in plain.differences(signed_like(actual, expected), expected, where):
            # The message quotes the student's own numbers, so it is the expected ones that turn.
            own = plain.differences(actual, signed_like(expected, actual), where)
            yield next(own, found)._replace(excess=found.excess)

    def _by_column(self, actual: Any, expected: Any, where: str) -> Differences:
        ignored = frozenset(name.removeprefix("column ") for name in self.up_to if "column" in name)
        inner = replace(self, up_to=ignored - {"order"})
        if "order" in ignored:
            yield from inner._in_any_order(actual.T, expected.T, where, "have the column")
            return
        for position, (theirs, ours) in enumerate(zip(actual.T, expected.T, strict=True)):
            yield from inner.differences(theirs, ours, f"{where}[:, {position}]")

    def _in_any_order(self, actual: Any, expected: Any, where: str, verb: str) -> Differences:
        """Compare two collections, ignoring order, and yield at most one missing or extra item.

        `where` says where the collections lie in the whole result, such as `["rows"]`. `verb` is
        the wording for the message, such as "hold" or "have the row".
        """
        if matrices := self._as_matrices([actual], [expected]):
            missing, extra = matrices.unpaired()
            if missing is not None:
                yield _missing_item(expected[missing], where, verb)
            elif extra is not None:
                yield _extra_item(actual[extra], where, verb)
        else:
            yield from self._items_in_any_order(actual, expected, where, verb)

    def _items_in_any_order(self, actual: Any, expected: Any, where: str, verb: str) -> Differences:
        """Yield a Difference for one missing or extra item of a collection, ignoring order.

        `where` locates the collection in the whole result, such as `[0]`. `verb` is the wording for
        the message, such as "hold" or "have the row".
        """
        # Both are sorted, so that an item's partner is nearly always the next free one.
        theirs, ours = sorted(actual, key=sort_key), sorted(expected, key=sort_key)
        partners = np.full(len(theirs), FREE)

        def agreeing(position: int) -> Iterator[int]:
            for group in (partners == FREE, partners != FREE):
                for candidate in np.flatnonzero(group):
                    if not self.first(theirs[candidate], ours[position]):
                        yield int(candidate)

        for position, item in enumerate(ours):
            if not make_room(position, agreeing, partners):
                yield _missing_item(item, where, verb)
                return
        if (partners == FREE).any():
            yield _extra_item(theirs[int(np.argmax(partners == FREE))], where, verb)

    def _tables(self, actual: Any, expected: Any, where: str) -> Differences:
        if actual.ndim != expected.ndim:
            yield _other_type(actual, expected, where)
            return
        if expected.ndim == 2:
            if how := self._other_labels(actual.columns, expected.columns, "column"):
                name, theirs = expected.index.name, actual.columns
                if isinstance(name, str) and name in theirs and name not in expected.columns:
                    how = because("index_as_column", name=brief(name))
                yield Difference(where, how)
                return
            if actual.columns.is_unique and "column order" in self.up_to:
                labels = list(actual.columns)
                actual = actual.iloc[:, [labels.index(label) for label in expected.columns]]
        if "relabelling" in self.up_to:
            yield from self._sequences(np.asarray(actual), np.asarray(expected), where)
        elif "order" in self.up_to:
            yield from self._rows_in_any_order(actual, expected, where)
        elif how := self._other_labels(actual.index, expected.index, "row"):
            yield Difference(where, how)
        else:
            yield from self._without()._table_cells(actual, expected, where)

    def _other_labels(self, actual: Any, expected: Any, noun: str) -> Reason | None:
        """Return a reason that says how two lists of table labels differ, or None if they agree.

        `noun` is "row" or "column", and says which labels these are.
        """
        counts = because(
            "other_size", expected_text=counted(len(expected), noun), actual=len(actual)
        )
        if noun == "row" and "index" in self.up_to:
            return counts if len(actual) != len(expected) else None
        theirs, ours = list(actual), list(expected)
        if not self._without().first(theirs, ours):
            return None
        if how := other_keys(_as_keys(theirs), _as_keys(ours), noun):
            return how
        if len(theirs) != len(ours):
            return counts
        if f"{noun} order" in self.up_to:
            return None
        return because("other_order", noun=noun, expected=brief(ours), actual=brief(theirs))

    def _rows_in_any_order(self, actual: Any, expected: Any, where: str) -> Differences:
        plain, verb, with_index = self._without(), "have the row", "index" not in self.up_to
        theirs, ours = tables.cells_of(actual, with_index), tables.cells_of(expected, with_index)
        if matrices := plain._as_matrices(theirs, ours):
            missing, extra = matrices.unpaired()
            if missing is not None:
                yield _missing_item([column[missing] for column in ours], where, verb)
            elif extra is not None:
                yield _extra_item([column[extra] for column in theirs], where, verb)
        else:
            yield from plain._in_any_order(_as_rows(theirs), _as_rows(ours), where, verb)

    def _table_cells(self, actual: Any, expected: Any, where: str) -> Differences:
        """Yield the differences between two tables of the same shape, column by column."""
        row_labels = list(actual.index)
        pairs = zip(tables.columns_of(actual), tables.columns_of(expected), strict=True)
        column_labels = list(expected.columns) if expected.ndim == 2 else [None]
        for label, (theirs, ours) in zip(column_labels, pairs, strict=True):
            are_numpy = isinstance(theirs.dtype, np.dtype) and isinstance(ours.dtype, np.dtype)
            their_cells, our_cells = tables.column_cells(theirs), tables.column_cells(ours)
            rows = self._may_differ(their_cells, our_cells)
            if not rows or (are_numpy and not self.first(np.asarray(theirs), np.asarray(ours))):
                continue
            column = f", {key_name(label)}" if expected.ndim == 2 else ""
            for row in rows:
                place = f"{where}.loc[{key_name(row_labels[row])}{column}]"
                yield from self.differences(their_cells[row], our_cells[row], place)


def _count(items: Any) -> int:
    return int(items.size) if isinstance(items, np.ndarray) else len(items)


def _is_matrix(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 2


def _as_rows(columns: list[Any]) -> list[list[Any]]:
    return [list(row) for row in zip(*columns, strict=True)]


def _hashable(value: Any) -> Any:
    """Return a form of the value that can be a dict key: its text, if it cannot be hashed.

    Every missing value becomes None.
    """
    if is_missing(value):
        return None
    try:
        hash(value)
    except TypeError:
        return brief(value)
    return as_python(value)


def _as_keys(labels: list[Any]) -> dict[Any, None]:
    return dict.fromkeys(map(_hashable, labels))


def _other_type(actual: Any, expected: Any, where: str) -> Difference:
    ours, theirs = in_words(expected), in_words(actual)
    return Difference(where, because("differs_in_kind", expected_text=ours, actual_text=theirs))


def _missing_item(item: Any, where: str, verb: str) -> Difference:
    return Difference(where, because("missing_item", verb_text=verb, expected=brief(item)))


def _extra_item(item: Any, where: str, verb: str) -> Difference:
    return Difference(where, because("extra_item", verb_text=verb, actual=brief(item)))


def _other_groups(actual: Any, expected: Any, where: str) -> Differences:
    """Compare two lists of cluster labels, and yield a Difference if they group items differently.

    It names the first two positions that share a label in one list but not in the other.
    """
    first_of_theirs: dict[Any, int] = {}
    first_of_ours: dict[Any, int] = {}
    for position, (theirs, ours) in enumerate(zip(actual, expected, strict=True)):
        their_first = first_of_theirs.setdefault(_hashable(theirs), position)
        our_first = first_of_ours.setdefault(_hashable(ours), position)
        if their_first != our_first:
            code: Code = "labels_joined" if their_first < our_first else "labels_split"
            first = min(their_first, our_first)
            yield Difference(where, because(code, first=first, second=position))
            return
