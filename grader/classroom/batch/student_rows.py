"""Reads extensions.csv and overrides.csv, and finds the student whom each row is for."""

import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from grader.classroom.batch import instructions
from grader.classroom.batch.class_list import ClassList
from grader.classroom.batch.deadlines import Extension
from grader.classroom.batch.directory import Directory
from grader.classroom.doubt import Doubt
from grader.classroom.lms.archive import Notice
from grader.classroom.lms.cells import is_summary, parse_number, words
from grader.classroom.lms.table import Row, Table
from grader.classroom.lms.times import parse_time
from grader.errors import GradeError

_SIGN = re.compile(r"'?(?:(\+|plus)|([-−–]|minus))\s*", re.IGNORECASE)

Rows = dict[str, tuple[Table, Row]]


class Override(NamedTuple):
    amount: float
    is_relative: bool
    comment: str

    @property
    def ending(self) -> str:
        """The comment, as it follows the reason that the student is given."""
        return f": {self.comment}" if self.comment else ""


class StudentRows:
    def __init__(self, who: ClassList, earlier: Mapping[str, list[str]], notice: Notice) -> None:
        """`earlier` has the ids and names of everybody who was in an earlier run."""
        self._earlier = Directory()
        for student, names in earlier.items():
            self._earlier.add(student, names)
        self._students = who.students
        self._notice = notice
        self._directory = Directory.of(who.students)
        self._in_moodle_groups = Directory()
        for group in (student for student in who.students if student.is_group):
            for person in group.people:
                self._in_moodle_groups.add(group.id, filter(None, (person.name, *person.ids)))

    def extensions(self, path: Path) -> tuple[dict[str, Extension], dict[str, Extension]]:
        """Read the extensions by student, and those that match nobody by the name in the row."""
        owned, ownerless = self._rows(path, ("due", "submitted"))
        return (
            {student: _extension(*row) for student, row in owned.items()},
            {name: _extension(*row) for name, row in ownerless.items()},
        )

    def overrides(self, path: Path, cap: float) -> tuple[dict[str, Override], list[Doubt]]:
        """Read the overrides by student, with a doubt for each that matches nobody."""
        owned, ownerless = self._rows(path, ("score",))
        doubts = [
            Doubt(
                "override",
                f"{table.where(row)} is for {name}, who matches nobody. It may be meant for one "
                "of these.",
                "Correct that row, or delete it.",
                accept=f"unknown {' '.join(words(name))}",
            )
            for name, (table, row) in ownerless.items()
        ]
        return {student: _override(*row, cap) for student, row in owned.items()}, doubts

    def _rows(self, path: Path, wanted: tuple[str, ...]) -> tuple[Rows, Rows]:
        """Give each student their row. A member's own row wins over their group's."""
        members = defaultdict(list)
        for student in self._students:
            members[words(student.group)].append(student.id)
        for_groups: Rows = {}
        for_students: Rows = {}
        ownerless: Rows = {}
        seen: dict[object, Row] = {}
        for table, row in instructions.read_rows(path, wanted, self._notice):
            who, where = row[table.column("student")], table.where(row)
            found, group = self._whom(who, where), members.get(words(who) or ("",), [])
            if found and group and found not in group:
                raise GradeError(f"{where}: {who} could be a student or a group.")
            if not (found or group):
                if not is_summary([who]):
                    self._notice(f"{where} was not applied: no submission is from {who}.")
                if not (is_summary([who]) or self._has_left(who, where)):
                    ownerless[who] = table, row
                continue
            if (first := seen.setdefault(found or words(who), row)).cells != row.cells:
                raise GradeError(f"{where}: {who} is on line {first.line} too.")
            if found:
                for_students[found] = table, row
            else:
                for_groups |= dict.fromkeys(group, (table, row))
        return for_groups | for_students, ownerless

    def _has_left(self, who: str, where: str) -> bool:
        """Say whether a row is for somebody whom an earlier run had, and so is not misspelt."""
        return self._earlier.find(who, where) is not None

    def _whom(self, who: str, where: str) -> str | None:
        found = self._directory.find(who, where)
        is_by_name = found and not who.isdecimal()  # A group may be named after its one member.
        if not is_by_name and (group := self._in_moodle_groups.find(who, where)):
            name = next(one.name for one in self._students if one.id == group)
            raise GradeError(
                f"{where}: {who} is in a group, which has one mark. Name it: {name}. Or, to mark "
                "its members separately, list them in groups.csv."
            )
        return found


def _extension(table: Table, row: Row) -> Extension:
    where = table.where(row)

    def time(column: str) -> datetime | None:
        cell = row[table.column(column)]
        return parse_time(cell, where) if cell else None

    extension = Extension(time("due"), time("submitted"), where)
    if not (extension.due or extension.submitted):
        raise GradeError(f"{where}: it gives no date.")
    return extension


def _override(table: Table, row: Row, cap: float) -> Override:
    text, comment = row[table.column("score")], row[table.column("comment")]
    where, sign = table.where(row), _SIGN.match(text)
    number = text[sign.end() :] if sign else text
    if (amount := parse_number(number, where)) > cap:
        raise GradeError(
            f"{where}: give the final mark, from 0 to {cap:g}, or a change, such as +5."
        )
    if number.isdigit() and comment.isdigit() and table.separator == ",":
        raise GradeError(f"{where}: if {text},{comment} is one number, use a point.")
    return Override(-amount if sign and sign[2] else amount, bool(sign), comment)
