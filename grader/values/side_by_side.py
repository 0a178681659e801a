"""Shows a wrong value beside the right one, with the cell of a table that differs marked."""

from typing import Any, NamedTuple

from grader.reason import because
from grader.values import tables
from grader.values.difference import Comparison, Difference
from grader.values.show import Cell, brief, show
from grader.values.tree import key_name

_MOST_CELLS = 2000  # of a table in which one is looked for
_MOST_UNLABELLED_ROWS = 50  # that are paired by their contents
_LONGEST_WHOLE = 70  # characters of a list that is given whole in a sentence


class _DifferingCell(NamedTuple):
    theirs: Cell
    ours: Cell
    difference: Difference


def side_by_side(actual: Any, expected: Any, comparison: Comparison) -> tuple[str, str]:
    """Write the expected value and the student's, in that order."""
    cell = _differing_cell(actual, expected, comparison)
    if cell is None:
        return show(expected), show(actual)
    return show(expected, cell.ours), show(actual, cell.theirs)


def plainest_difference(actual: Any, expected: Any, comparison: Comparison) -> Difference:
    """Return the difference between two values that a beginner can make most of.

    Short lists are given whole, and two tables by the row and the column of one cell.
    """
    if cell := _differing_cell(actual, expected, comparison):
        return cell.difference
    are_lists = isinstance(actual, list | tuple) and isinstance(expected, list | tuple)
    if are_lists and not (comparison.up_to or any(hasattr(item, "shape") for item in expected)):
        ours, theirs = brief(expected), brief(actual)
        is_whole = max(len(ours), len(theirs)) <= _LONGEST_WHOLE and "…" not in ours + theirs
        if is_whole and ours.strip("[(,)]") != theirs.strip("[(,)]"):
            return Difference("", because("differs", expected=ours, actual=theirs))
    return next(comparison.differences(actual, expected))


def _differing_cell(actual: Any, expected: Any, comparison: Comparison) -> _DifferingCell | None:
    """Find a cell in which two tables differ, if they have the same rows and columns."""
    if not _have_one_layout(actual, expected, comparison):
        return None
    names = list(expected.columns) if expected.ndim == 2 else [None]
    places = _positions(names, actual.columns) if expected.ndim == 2 else [0]
    their_columns = tables.cells_of(actual, with_index=False)
    theirs = list(zip(*(their_columns[place] for place in places), strict=True))
    ours = list(zip(*tables.cells_of(expected, with_index=False), strict=True))
    exact = Comparison(comparison.rtol, comparison.atol, finer=comparison.finer)
    if "index" not in comparison.up_to:
        pairs = list(zip(_positions(expected.index, actual.index), range(len(ours)), strict=True))
    elif "order" in comparison.up_to:
        pairs = _nearest_unpaired(theirs, ours, exact)
    else:
        pairs = [(row, row) for row in range(len(ours))]
    for column, name in enumerate(names):
        for their_row, our_row in pairs:
            if found := exact.first(theirs[their_row][column], ours[our_row][column]):
                label = key_name(actual.index[their_row])
                cell = (
                    f".loc[{label}, {key_name(name)}]" if expected.ndim == 2 else f".loc[{label}]"
                )
                difference = found._replace(where=cell + found.where)
                return _DifferingCell((their_row, places[column]), (our_row, column), difference)
    return None


def _positions(labels: Any, axis: Any) -> list[int]:
    """Find each label in a table's axis, by its text, which is how `_have_one_layout` compares."""
    by_text = {repr(label): position for position, label in enumerate(axis)}
    return [by_text[repr(label)] for label in labels]


def _have_one_layout(actual: Any, expected: Any, comparison: Comparison) -> bool:
    """Say whether two small tables have the same labels, as far as the comparison asks for that."""
    if not (tables.is_table(actual) and tables.is_table(expected)):
        return False
    if actual.shape != expected.shape or expected.size > _MOST_CELLS:
        return False
    if comparison.up_to - {"order", "column order", "index"}:
        return False
    axes = [] if "index" in comparison.up_to else [(actual.index, expected.index, "order")]
    if expected.ndim == 2:
        axes.append((actual.columns, expected.columns, "column order"))
    for theirs, ours, freedom in axes:
        arranged = set if freedom in comparison.up_to else list
        if not ours.is_unique or arranged(map(repr, theirs)) != arranged(map(repr, ours)):
            return False
    return True


def _nearest_unpaired(
    theirs: list[Any], ours: list[Any], exact: Comparison
) -> list[tuple[int, int]]:
    """Pair an expected row that the student lacks with a row of theirs that differs in one cell."""
    if len(ours) > _MOST_UNLABELLED_ROWS:
        return []
    spare, lacking = list(range(len(theirs))), []
    for our_row, row in enumerate(ours):
        partner = next((one for one in spare if not exact.first(theirs[one], row)), None)
        if partner is None:
            lacking.append(our_row)
        else:
            spare.remove(partner)
    for our_row in lacking:
        for their_row in spare:
            differences = list(exact.differences(theirs[their_row], ours[our_row]))
            if len(differences) == 1 < len(ours[our_row]):
                return [(their_row, our_row)]
    return []
