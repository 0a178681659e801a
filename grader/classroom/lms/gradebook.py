"""Reads one column of an LMS's gradebook, and writes the file that uploads new marks to it."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from grader.classroom.lms import moodle
from grader.classroom.lms.cells import label, parse_number
from grader.classroom.lms.roster import (
    BLACKBOARD,
    BRIGHTSPACE,
    CANVAS,
    MOODLE,
    Format,
    Roster,
    format_of,
)
from grader.classroom.lms.student import ListedPerson
from grader.classroom.lms.table import Row, Table
from grader.errors import GradeError

# What each LMS adds to a column's title. Anything before it is the instructor's own text.
_ENDINGS = {
    CANVAS: r"\(\d+\)$",
    MOODLE: f"^(?:{'|'.join(moodle.GRADE)})$",
    BLACKBOARD: r"(?:\[[^\[\]]*:[^\[\]\d]*(?P<points>\d[\d.,]*)(?P<display>[^\[\]]*)\] *)?\| *\d+$",
    BRIGHTSPACE: r"points grade *(?:<(?:[^<>]*?maxpoints: *(?P<points>[\d.,]*\d))?[^<>]*>?)?$",
}
_NOT_POINTS = re.compile(r"[A-F][+-]?|[\d.,]+ ?%|(in)?complete", re.IGNORECASE)
_EXCUSED = ("ex", "excused", "exempt", "na")
_UNMARKED = ("needsgrading", "needsmarking", "inprogress", "readytopost")
# Besides ids and names, an importer may look for these. None of them holds anybody's work.
_EXPECTED_COLUMNS = (
    *("student", "integrationid", "rootaccount", "section"),  # Canvas
    *("lastaccess", "availability"),  # Blackboard
    "endoflineindicator",  # Brightspace
)


class AssignmentNames(NamedTuple):
    """The names that are used to find an assignment's column in a gradebook."""

    assignment: str
    title: str
    others: Sequence[str]  # the course's other assignments
    canvas_id: str = ""  # Canvas's number for the assignment, if the work was pulled


class Gradebook:
    """A gradebook that was downloaded from an LMS, and its column for this assignment's marks.

    `asked` is the column that the instructor named with --column, and `points` is the maximum mark
    given with --points. Either may be None.
    """

    def __init__(self, path: Path, names: AssignmentNames, asked: str | None, points: float | None):
        wanted = "the id column of Canvas, Moodle, Blackboard or Brightspace"
        table = self._table = Table(path, lambda labels: format_of(labels) is not None, wanted)
        kind = format_of(table.labels)
        assert kind
        self.path = path
        self.roster = Roster(table, kind)
        self._column = _choose_column(table, kind, names, asked)
        self.heading = table.header[self._column]
        self.canvas_id = _canvas_id(self.heading) if kind is CANVAS else ""
        self.column_id = self.canvas_id or label(self.heading)
        self.points = _maximum(table, kind, self._column, points)
        self.roster.people = [
            replace(
                person,
                excused=label(self.cell(person)) in _EXCUSED,
                has_work=person.has_work or label(self.cell(person)) in _UNMARKED,
            )
            for person in self.roster.people
        ]
        numbers = [_stated_maximum(table, kind, self._column)]
        numbers += map(self.cell, self.roster.people)
        marks = {found[1] for text in numbers if (found := re.fullmatch(r"\d+([.,])\d+", text))}
        self._has_comma = marks == {","} or (not marks and table.separator == ";")

    def cell(self, person: ListedPerson) -> str:
        """Return the text in a person's cell of this assignment's column."""
        return self.roster.rows[person.line][self._column]

    def mark_of(self, person: ListedPerson) -> float | None:
        """Read the mark in a person's cell: None if there is none, and NaN if it is no number."""
        text = self.cell(person)
        if not label(text) or label(text) in _UNMARKED:
            return None
        try:
            return parse_number(text.removesuffix("%"), "")
        except GradeError:
            return math.nan

    def is_locked(self, person: ListedPerson) -> bool:
        """Say whether Moodle would refuse to change this person's mark."""
        row = self.roster.rows[person.line]
        return self.roster.format is MOODLE and moodle.is_locked(self._table, row, self._column)

    def upload(self, marks: Mapping[ListedPerson, float]) -> bytes:
        """Return the content of a file that imports these marks into the LMS.

        It has only the columns that the LMS needs. An import applies every cell, even a blank one,
        so other columns could undo edits made in the LMS since the gradebook was downloaded.
        """
        table, columns = self._table, self._columns_to_upload()
        top = [table.header, *_points_possible_rows(table)]
        rows = [_cells(row, columns) for row in top]
        for person in sorted(marks, key=lambda person: person.line):
            cells = _cells(self.roster.rows[person.line], columns)
            text = f"{marks[person]:.2f}"
            cells[columns.index(self._column)] = text.replace(".", ",") if self._has_comma else text
            rows.append(cells)
        return table.in_same_form(rows)

    def _columns_to_upload(self) -> list[int]:
        table, roster = self._table, self.roster
        columns = {*roster.id_columns, *roster.name_columns, self._column}
        if roster.format is MOODLE:
            columns.update(moodle.needed_columns(table, self._column))
        else:
            columns.update(table.columns(_EXPECTED_COLUMNS))
        return sorted(columns)


def _cells(row: Row, columns: list[int]) -> list[str]:
    return [row.cells[column] if column < len(row.cells) else "" for column in columns]


def _choose_column(table: Table, kind: Format, names: AssignmentNames, asked: str | None) -> int:
    """Return the index of the gradebook's column for this assignment's marks.

    `kind` says which LMS wrote the table, and `asked` is the value of --column. Raise GradeError
    unless exactly one column fits.
    """
    headings = [cell.strip() for cell in table.header.cells]
    titles = {}  # of the columns that hold marks, without what the LMS has added
    for column, heading in enumerate(headings):
        if end := _end(kind, heading):
            titles[column] = heading[: end.start()]
    if asked:
        chosen = _columns_called(asked, headings, titles, table.columns(kind.ids))
    elif kind is CANVAS and names.canvas_id:
        chosen = [column for column in titles if _canvas_id(headings[column]) == names.canvas_id]
    else:
        chosen = _columns_for(names, titles)
    if len(chosen) != 1:
        candidates = chosen or titles or range(len(headings))
        listed = "; ".join(headings[column] for column in candidates)
        raise GradeError(f"Say with --column which column of {table.path} is meant: {listed}")
    heading = headings[chosen[0]]
    if kind is CANVAS and names.canvas_id and _canvas_id(heading) not in ("", names.canvas_id):
        raise GradeError(
            f"The work was pulled from assignment {names.canvas_id}, and the column '{heading}' "
            "is another assignment's."
        )
    return chosen[0]


def _columns_called(
    asked: str, headings: list[str], titles: dict[int, str], id_columns: list[int]
) -> list[int]:
    """List the indexes of the columns whose heading matches `asked`, the value of --column.

    Partial matches are listed only if there is no exact match. `titles` has the heading of each
    column of marks, by index, without any suffix that the LMS added.
    """
    allowed = list(titles)
    if not allowed:
        allowed = [column for column in range(len(headings)) if column not in id_columns]
    exact = []
    for column in allowed:
        if label(asked) in (label(headings[column]), label(titles.get(column, ""))):
            exact.append(column)
    if exact:
        return exact
    if in_title := [column for column in titles if _mentions(titles[column], asked)]:
        return in_title
    return [column for column in titles if _mentions(headings[column], asked)]


def _columns_for(names: AssignmentNames, titles: dict[int, str]) -> list[int]:
    """List the columns that are named after the assignment, or all of them if none is."""
    columns = [column for column in titles if _is_named(titles[column], names)] or list(titles)
    if len(columns) == 1 and _is_anothers(titles[columns[0]], names):
        return []
    return columns


def _canvas_id(heading: str) -> str:
    """Read the assignment's number from a heading such as `Homework 2 (34)`."""
    end = _end(CANVAS, heading.strip())
    return end[0].strip("()") if end else ""


def _points_possible_rows(table: Table) -> list[Row]:
    """Return a list of just a Canvas gradebook's "Points Possible" row, or [] if it has none."""
    return [row for row in table.rows[:5] if "pointspossible" in map(label, row.cells)][:1]


def _stated_maximum(table: Table, kind: Format, column: int) -> str:
    """Return the maximum mark that the gradebook gives for a column, as text, or "" if none."""
    if kind is CANVAS:
        for row in _points_possible_rows(table):
            return row[column]
    if kind is MOODLE:
        stated = table.column(*moodle.MAXIMUM)
        cells = (row[column + 1 if stated is None else stated] for row in table.rows)
        return next((cell for cell in cells if re.fullmatch(r"[\d.,]+", cell)), "")
    return _in_ending(kind, table.header[column], "points")


def _maximum(table: Table, kind: Format, column: int, given: float | None) -> float:
    """Return a column's maximum mark, from the gradebook or from `given`, the value of --points.

    Raise GradeError if the two disagree or both are missing, or if the column is not in points.
    """
    if given is not None and not 0 < given < 1e6:
        raise GradeError("--points must be above 0.")
    about = f"{table.path}: the column '{table.header[column]}'"
    if problem := _why_unusable(table, kind, column):
        raise GradeError(f"{about} {problem}")
    text = _stated_maximum(table, kind, column)
    is_settled = given and re.fullmatch(r"\d{1,3}[,.]\d{3}", text) and given >= 1000
    where = f"{table.path}, the column's maximum (--points can settle this)"
    stated = parse_number(text, where) if text and not is_settled else 0
    if stated and given and stated != given:
        raise GradeError(f"{table.path} says that column is out of {stated:g}, not {given:g}.")
    if not (points := stated or given):
        raise GradeError(f"{about} does not say what it is out of. Give that with --points.")
    return points


def _why_unusable(table: Table, kind: Format, column: int) -> str:
    """Say why the LMS would not take marks in this column, or return "" if it would."""
    heading = table.header[column]
    is_scale = table.columns(moodle.SCALE) or any("\n" in row[column + 1] for row in table.rows)
    if kind is MOODLE and is_scale and not table.columns(moodle.MAXIMUM):
        return (
            "takes the labels of a scale, and Moodle would skip numbers. Set the assignment's "
            "grade type to Point, or give this file as --roster and enter the labels yourself."
        )
    if kind is CANVAS and re.search(r"(Current|Final) (Score|Points|Grade)", heading):
        return "would be ignored by Canvas, which takes it for a total. Rename the assignment."
    display = label(_in_ending(kind, heading, "display"))
    shown = display if display in ("percentage", "letter", "text", "completeincomplete") else ""
    cells = (row[column] for row in table.rows)
    other = shown or next(filter(_NOT_POINTS.fullmatch, cells), "")
    is_out_of_100 = re.fullmatch(r"100([.,]0{1,2})?", _stated_maximum(table, kind, column))
    if other and not (is_out_of_100 and other.endswith(("%", "percentage"))):
        return (
            f"is not in points ('{other}'). Have {kind.name} show it as points, and download the "
            "gradebook again."
        )
    return ""


def _end(kind: Format, heading: str) -> re.Match[str] | None:
    """Search a gradebook's column heading for the ending that shows it is a column of marks.

    The ending depends on the LMS, `kind`. For Canvas it is an id, as in "Homework 2 (34)".
    """
    return re.search(_ENDINGS[kind], heading, re.IGNORECASE)


def _in_ending(kind: Format, heading: str, part: str) -> str:
    """Extract a detail that the LMS `kind` has added to the end of a column's heading.

    `part` chooses the detail: "points" for the maximum mark, or "display" for how marks are shown.
    Return "" if the heading does not have it.
    """
    end = _end(kind, heading)
    if end is None:
        return ""
    return end.groupdict().get(part) or ""


def _is_named(title: str, names: AssignmentNames) -> bool:
    """Say whether a gradebook column's `title` has this assignment's short name or its title.

    The short name, such as "ex2", may be anywhere as a whole word. The assignment's title must fill
    one section of `title`: "Networks" matches "Week 3: Networks", but not "Deep networks".
    """
    parts = map(label, re.split(r"[:|()\[\]]| [-–] |(?<=\d)\.? ", title))
    return _mentions(title, names.assignment) or label(names.title) in parts


def _is_anothers(title: str, names: AssignmentNames) -> bool:
    """Say whether a gradebook column's `title` has the name of another assignment of the course.

    If `title` has this assignment's name too, the other name counts only if it is longer.
    """
    longer = [other for other in names.others if len(other) > len(names.assignment)]
    rivals = longer if _mentions(title, names.assignment) else names.others
    return any(
        _mentions(title, rival) or _mentions(title, rival.replace("_", " ")) for rival in rivals
    )


def _mentions(heading: str, name: str) -> bool:
    """Say whether `name` occurs in `heading` as whole words, and not as part of a longer word."""
    return bool(re.search(rf"(?<!\w){re.escape(name.strip())}(?!\w)", heading, re.IGNORECASE))
