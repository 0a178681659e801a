"""Reads one column of an LMS's gradebook, and writes the file that uploads new marks to it."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from grader.classroom.lms import column, moodle
from grader.classroom.lms.cells import label, parse_number
from grader.classroom.lms.roster import CANVAS, MOODLE, Roster, format_of
from grader.classroom.lms.student import Person
from grader.classroom.lms.table import Row, Table
from grader.errors import GradeError

_EXCUSED = ("ex", "excused", "exempt", "na")
_UNMARKED = ("needsgrading", "needsmarking", "inprogress", "readytopost")
# Besides ids and names, an importer may look for these. None of them holds anybody's work.
_EXPECTED_COLUMNS = (
    *("student", "integrationid", "rootaccount", "section"),  # Canvas
    *("lastaccess", "availability"),  # Blackboard
    "endoflineindicator",  # Brightspace
)


class Gradebook:
    def __init__(self, path: Path, names: column.Names, asked: str | None, points: float | None):
        wanted = "the id column of Canvas, Moodle, Blackboard or Brightspace"
        table = self._table = Table(path, lambda labels: format_of(labels) is not None, wanted)
        kind = format_of(table.labels)
        assert kind
        self.path = path
        self.roster = Roster(table, kind)
        self._column = column.choose(table, kind, names, asked)
        self.heading = table.header[self._column]
        self.canvas_id = column.canvas_id(self.heading) if kind is CANVAS else ""
        self.column_id = self.canvas_id or label(self.heading)
        self.points = column.maximum(table, kind, self._column, points)
        self.roster.people = [
            replace(
                person,
                excused=label(self.cell(person)) in _EXCUSED,
                has_work=person.has_work or label(self.cell(person)) in _UNMARKED,
            )
            for person in self.roster.people
        ]
        numbers = [column.stated_maximum(table, kind, self._column)]
        numbers += map(self.cell, self.roster.people)
        marks = {found[1] for text in numbers if (found := re.fullmatch(r"\d+([.,])\d+", text))}
        self._has_comma = marks == {","} or (not marks and table.separator == ";")

    def cell(self, person: Person) -> str:
        return self.roster.rows[person.line][self._column]

    def mark_of(self, person: Person) -> float | None:
        """Read the mark in a person's cell: None if there is none, and NaN if it is no number."""
        text = self.cell(person)
        if not label(text) or label(text) in _UNMARKED:
            return None
        try:
            return parse_number(text.removesuffix("%"), "")
        except GradeError:
            return math.nan

    def is_locked(self, person: Person) -> bool:
        row = self.roster.rows[person.line]
        return self.roster.format is MOODLE and moodle.is_locked(self._table, row, self._column)

    def upload(self, marks: Mapping[Person, float]) -> bytes:
        """Write these people's rows, with only our column and those that the LMS needs.

        An import applies every cell that it is given, even a blank. Any other cell of the
        download could undo what somebody has done in the LMS since.
        """
        table, columns = self._table, self._columns_to_upload()
        top = [table.header, *column.points_possible_rows(table)]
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
