"""Compares long lists, arrays and tables by whole columns, rather than one cell at a time.

A cell is a single value: a number, a missing value, or a label such as a word or a date. This
module is only a short cut. `difference.py` states the rule, and applies it to whatever cannot be
read here.
"""

import datetime
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.values.arrays import Array, objects
from grader.values.show import brief

ROWS = (list, tuple, np.ndarray)
_LABELS = (str, bytes, datetime.date, datetime.time, datetime.timedelta)  # They have no tolerance.
_LARGEST_EXACT = 2**53  # Beyond this, two integers may be the same float.
_NUMBER, _MISSING = 0, -1  # the codes of cells that are not labels
_FEW_ROWS = 32
_MOST_MOVED = 200  # rows that are asked to take another partner, to make room for one
FREE = -1  # stands for the partner of an actual row that has none

Positions = NDArray[np.intp]
_brief_text = lru_cache(1024)(brief)


def as_python(value: Any) -> Any:
    """Return a NumPy scalar as the Python value that it holds. Times are left as they are."""
    return value.item() if isinstance(value, np.generic) and value.dtype.kind not in "mM" else value


def is_number(value: Any) -> bool:
    """Say whether the value is a single number or boolean, of Python's or of NumPy's."""
    is_span = isinstance(value, np.timedelta64)  # NumPy counts it among the integers.
    return isinstance(value, int | float | complex | np.number | np.bool_) and not is_span


def is_missing(value: Any) -> bool:
    """Say whether the value is None, NaN, NaT or pandas's NA."""
    if isinstance(value, float | complex | np.inexact | np.datetime64 | np.timedelta64):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def sort_key(value: Any) -> list[tuple[float, str]]:
    """Return a key that sorts values of any type, and usually keeps nearly equal ones together."""
    if isinstance(value, ROWS) and getattr(value, "ndim", None) != 0:
        keys = []
        for item in value:
            keys += sort_key(item)
        return keys
    return [_cell_key(value)]


def _cell_key(cell: Any) -> tuple[float, str]:
    if isinstance(cell, str):
        return math.inf, _brief_text(cell)
    if isinstance(cell, float | np.floating) and cell == cell:
        return round(float(cell), 3), ""
    if is_number(cell) and isinstance(cell, int | np.integer) and abs(int(cell)) < 1e300:
        return float(cell), ""
    return math.inf, "" if is_missing(cell) else brief(cell)


def make_room(row: int, agreeing: Callable[[int], Iterable[int]], partners: Positions) -> bool:
    """Try to pair expected row number `row` with a matching actual row, and say if it worked.

    If every matching actual row is taken, other pairs are rearranged to free one. `agreeing(i)`
    lists the actual rows that match expected row `i`. `partners` holds the pairs, and is updated:
    `partners[j]` is the expected row paired with actual row `j`, or FREE if there is none.
    """
    wanted_by: dict[int, int] = {}  # from an actual row to the expected row that would take it
    gives_up = {row: FREE}  # from an expected row to the actual row that it would leave
    asked = [row]
    for expected in asked:
        for actual in agreeing(expected):
            if partners[actual] == FREE:
                while actual != FREE:
                    partners[actual] = expected
                    actual = gives_up[expected]
                    expected = wanted_by.get(actual, FREE)
                return True
            if actual not in wanted_by and len(asked) < _MOST_MOVED:
                wanted_by[actual] = expected
                gives_up[int(partners[actual])] = actual
                asked.append(int(partners[actual]))
    return False


@dataclass(frozen=True)
class Matrices:
    """The student's rows and the expected rows, written as numbers so that NumPy can compare them.

    Each cell becomes two numbers: its value (0 if it is not a number), and a code. The code says
    whether the cell is a number or is missing, or else which string or date it is.
    """

    actual: Array
    expected: Array
    tolerances: Array  # one for each entry of `expected`
    actual_cells: list[NDArray[Any]]  # the columns that were read, by which the rows are sorted
    expected_cells: list[NDArray[Any]]

    def differing_rows(self) -> Positions:
        """Return each `i` for which actual row `i` is not within tolerance of expected row `i`."""
        return np.flatnonzero(~self._agree(slice(None), slice(None)))

    def unpaired(self) -> tuple[int | None, int | None]:
        """Find an expected row and an actual row that have no equal in the other matrix.

        Rows are paired one to one, in any order, if they are equal within the tolerance. Return the
        indices `(expected, actual)` of an unpaired row of each matrix, with None where none is
        found.
        """
        if self.actual.shape == self.expected.shape:
            theirs, ours = np.lexsort(self.actual.T[::-1]), np.lexsort(self.expected.T[::-1])
            if self._agree(theirs, ours).all():  # as for any shuffle, and any right single column
                return None, None
        candidates = _sorted_positions(self.actual_cells)
        partners = np.full(len(candidates), FREE)
        missing = self._pair(_sorted_positions(self.expected_cells), candidates, partners)
        free = candidates[partners[candidates] == FREE]
        return missing, int(free[0]) if free.size else None

    def _pair(self, wanted: Positions, candidates: Positions, partners: Positions) -> int | None:
        """Pair each expected row with an unused row of the actual matrix that matches it.

        `wanted` has the indices of the expected rows, and `candidates` the indices of the actual
        rows. Pairing actual row `j` with expected row `i` sets `partners[j] = i`. Return the index
        of the first expected row that cannot be paired, or None if all are paired.
        """
        candidates = self._within_reach(wanted, candidates[partners[candidates] == FREE])
        leading = candidates[: len(wanted)]
        if len(leading) == len(wanted) and self._agree(leading, wanted).all():
            partners[leading] = wanted
            return None
        if len(wanted) > _FEW_ROWS:
            # Each half reaches fewer candidates, which keeps the search from being quadratic.
            for half in np.array_split(wanted, 2):
                if (row := self._pair(half, candidates, partners)) is not None:
                    return row
            return None
        for row, agrees in zip(wanted, self._agree(candidates, wanted[:, None]), strict=True):
            free = candidates[agrees & (partners[candidates] == FREE)]
            if free.size:
                partners[free[0]] = row
            elif not make_room(int(row), partial(self._agreeing, partners), partners):
                return int(row)
        return None

    def _agreeing(self, partners: Positions, row: int) -> list[int]:
        """List the indices of the student's rows that equal expected row `row`, within tolerance.

        Rows that are not yet paired with an expected row come first, and `partners` records the
        pairs so far. At most `_MOST_MOVED` indices are listed.
        """
        found = np.flatnonzero(self._agree(slice(None), row))
        ordered = found[np.argsort(partners[found] != FREE, kind="stable")]
        return list(map(int, ordered[:_MOST_MOVED]))

    def _agree(self, actual_rows: Any, expected_rows: Any) -> NDArray[np.bool_]:
        """Compare actual rows with expected rows in pairs, and say which pairs match in every cell.

        Both arguments are row indices: row `actual_rows[k]` is compared with row
        `expected_rows[k]`.
        """
        actual, expected = self.actual[actual_rows], self.expected[expected_rows]
        with np.errstate(all="ignore"):
            is_close = np.abs(actual - expected) <= self.tolerances[expected_rows]
        return np.asarray((is_close | (actual == expected)).all(axis=-1))

    def _within_reach(self, wanted: Positions, candidates: Positions) -> Positions:
        """Narrow down `candidates` to the actual rows that might match an expected row in `wanted`.

        Both arguments and the result are arrays of row indices. A candidate is dropped if its value
        in some column is well outside the range that the wanted rows have in that column.
        """
        actual, expected = self.actual[candidates], self.expected[wanted]
        with np.errstate(all="ignore"):
            reach = 2 * self.tolerances[wanted]  # Doubled, so that rounding drops no partner.
            lowest, highest = (expected - reach).min(axis=0), (expected + reach).max(axis=0)
        return np.asarray(candidates[((lowest <= actual) & (actual <= highest)).all(axis=1)])


def as_matrices(
    actual: list[Any], expected: list[Any], rtol: float, atol_for: Callable[[Array], Any]
) -> Matrices | None:
    """Convert the actual and the expected columns to Matrices, for a quick comparison.

    Return None if comparing the matrices might give a different answer from comparing cell by cell.
    A column is a sequence of cells, or of equally long rows of cells. `atol_for` returns the
    absolute tolerance for an array of expected numbers.
    """
    codes: dict[Any, int] = {}
    theirs, ours, tolerances = [], [], []
    actual, expected = list(map(_as_cells, actual)), list(map(_as_cells, expected))
    for their_cells, our_cells in zip(actual, expected, strict=True):
        if their_cells.shape[1:] != our_cells.shape[1:] or not (
            their_cells.size and our_cells.size
        ):
            return None
        try:
            their_numbers, their_codes, _ = _read(their_cells, codes)
            our_numbers, our_codes, is_integer = _read(our_cells, codes)
        except _NotACell:
            return None
        with np.errstate(all="ignore"):
            tolerance = atol_for(our_numbers) + np.where(is_integer, 0, rtol * np.abs(our_numbers))
        if (tolerance[is_integer] >= 1).any():  # Two integers must be equal, however wide it is.
            return None
        theirs += [their_numbers, their_codes]
        ours += [our_numbers, our_codes]
        tolerances += [np.where(np.isinf(our_numbers), 0, tolerance), np.zeros(our_codes.shape)]
    return Matrices(np.hstack(theirs), np.hstack(ours), np.hstack(tolerances), actual, expected)


class _NotACell(Exception):
    """Raised for a table entry that cannot be encoded exactly as numbers, such as a dict."""


def _as_cells(column: Any) -> NDArray[Any]:
    """Convert a column to an array, which is 2-D if the items are lists or tuples of one length."""
    if isinstance(column, np.ndarray) and (column.ndim > 1 or column.dtype.kind != "O"):
        return column
    are_rows = set(map(type, column)) <= {list, tuple}
    if are_rows and len(set(map(len, column))) == 1 and column[0]:
        return objects(list(chain.from_iterable(column))).reshape(len(column), -1)
    return objects(column)


def _read(cells: NDArray[Any], codes: dict[Any, int]) -> tuple[Array, Array, NDArray[np.bool_]]:
    """Convert table cells to three numeric matrices, so that NumPy can compare them quickly.

    The first holds each number's value. The second holds a code for each cell: one code for all
    numbers, one for missing values, and one for each distinct string or date. The third says which
    cells are integers. `codes` maps the strings and dates seen so far to their codes, and is
    updated.
    """
    if cells.dtype.kind in "fiub" and cells.dtype.itemsize <= 8:
        is_nan = np.isnan(cells)
        numbers = np.where(is_nan, 0, cells).astype(float)
        cell_codes = np.where(is_nan, _MISSING, _NUMBER)
        is_integer = np.full(cells.shape, cells.dtype.kind != "f")
    else:
        read = np.array([_read_cell(cell, codes) for cell in cells.flat], float)
        numbers, cell_codes, is_integer = read[:, 0], read[:, 1], read[:, 2] == 1
    if (np.abs(numbers[is_integer]) >= _LARGEST_EXACT).any():
        raise _NotACell
    rows = (len(cells), -1)
    return numbers.reshape(rows), cell_codes.reshape(rows).astype(float), is_integer.reshape(rows)


def _read_cell(cell: Any, codes: dict[Any, int]) -> tuple[float, int, bool]:
    if type(cell) is not str:
        cell = as_python(cell)
        if isinstance(cell, int) and abs(cell) < _LARGEST_EXACT:
            return cell, _NUMBER, True
        if is_missing(cell):
            return 0, _MISSING, False
        if isinstance(cell, float):
            return cell, _NUMBER, False
        if not isinstance(cell, _LABELS):
            raise _NotACell
    return 0, codes.setdefault(cell, len(codes) + 1), False


def _sorted_positions(columns: list[NDArray[Any]]) -> Positions:
    """Sort a table's rows by `sort_key`, and return their original positions in sorted order."""
    ranks = []
    for column in columns:
        ranks.append(_ranks(column))
        if len(np.unique(ranks[-1][:, 0])) == len(column):  # No tie is left to break.
            break
    keys = np.hstack(ranks).tolist()
    return np.array(sorted(range(len(keys)), key=keys.__getitem__))


def _ranks(cells: NDArray[Any]) -> Array:
    """Return a matrix with a number for each cell, such that the numbers sort as the cells do.

    Floats are rounded to three decimal places.
    """
    if cells.dtype.kind in "iu":
        ranks = cells.astype(float)
    elif cells.dtype.kind == "f":
        # NumPy's own rounding differs from Python's at ties.
        ranks = np.array([round(cell, 3) for cell in cells.ravel().tolist()])
        ranks[np.isnan(ranks)] = np.inf
    else:
        keys = list(map(_cell_key, cells.flat))
        rank_of = {key: rank for rank, key in enumerate(sorted(set(keys)))}
        ranks = np.array([rank_of[key] for key in keys], float)
    return ranks.reshape(len(cells), -1)
