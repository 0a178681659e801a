"""Fills marks into a copy of a gradebook from Canvas, Moodle, Blackboard or Brightspace."""

import re
from dataclasses import replace
from pathlib import Path

from grader.lms import column, moodle
from grader.lms.cells import label
from grader.lms.roster import MOODLE, Roster, format_of
from grader.lms.student import Person
from grader.lms.table import Table

_EXCUSED = ("ex", "excused", "exempt", "na")
_UNMARKED = ("needsgrading", "needsmarking", "inprogress", "readytopost")


class Gradebook:
    def __init__(self, path: Path, names: column.Names, asked: str | None, points: float | None):
        wanted = "the id column of Canvas, Moodle, Blackboard or Brightspace"
        table = self._table = Table(path, lambda labels: format_of(labels) is not None, wanted)
        kind = format_of(table.labels)
        assert kind
        self.roster = Roster(table, kind)
        self._column = column.choose(table, kind, names, asked)
        self.heading = table.header[self._column]
        self.points = column.maximum(table, kind, self._column, points)
        self.roster.people = [
            replace(
                person,
                excused=label(self._cell(person)) in _EXCUSED,
                has_work=person.has_work or label(self._cell(person)) in _UNMARKED,
            )
            for person in self.roster.people
        ]
        numbers = [column.stated_maximum(table, kind, self._column)]
        numbers += map(self._cell, self.roster.people)
        marks = {found[1] for text in numbers if (found := re.fullmatch(r"\d+([.,])\d+", text))}
        self._has_comma = marks == {","} or (not marks and table.separator == ";")

    def has_mark(self, person: Person) -> bool:
        return bool(re.search(r"[1-9]", self._cell(person)))

    def enter(self, person: Person, share: float) -> str:
        """Enters this share of full marks, or says why the cell is left alone."""
        row = self.roster.rows[person.line]
        if person.excused:
            return "The gradebook has them as excused."
        if self.roster.format is MOODLE:
            if moodle.is_locked(self._table, row, self._column):
                return "Their mark is locked in Moodle."
            if round(share * self.points, 2) > self.points:
                return "Moodle skips a mark above the maximum. Lower the cap, or enter it there."
        text = f"{share * self.points:.2f}"
        self._table.set(row, self._column, text.replace(".", ",") if self._has_comma else text)
        return ""

    def to_bytes(self) -> bytes:
        return self._table.to_bytes()

    def _cell(self, person: Person) -> str:
        return self.roster.rows[person.line][self._column]
