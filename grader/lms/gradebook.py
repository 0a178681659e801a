"""Fills marks into a copy of a gradebook from Canvas, Moodle, Blackboard or Brightspace."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from grader.errors import GradeError
from grader.lms.archive import Notice
from grader.lms.cells import identifier, label, name_parts, parse_number, parse_time
from grader.lms.roster import Student
from grader.lms.table import Row, Table

# Moodle's headings in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MOODLE_ID = ("identifier", "id", "identifiant", "identificador", "identificativo", "identificatie")
_MOODLE_GRADE = ("grade", "bewertung", "note", "calificación", "valutazione", "nota", "cijfer")


@dataclass(frozen=True)
class _Format:
    name: str
    ids: tuple[str, ...]  # headings under which a student's id may stand, likeliest first
    marks: str  # a pattern for the headings of columns that take marks
    points: str = "$^"  # and one for the maximum within such a heading


_CANVAS = _Format("Canvas", ("id", "sisuserid", "sisloginid"), r"\(\d+\)$")
_MOODLE = _Format(
    "Moodle", (*_MOODLE_ID, "emailaddress", "idnumber"), f"^({'|'.join(_MOODLE_GRADE)})$"
)
_BLACKBOARD = _Format("Blackboard", ("username", "studentid"), r"\| *\d+$", r"\[[^\]\d]*([\d.,]+)")
_BRIGHTSPACE = _Format(
    "Brightspace",
    ("orgdefinedid", "username", "email"),
    r"points grade",
    r"maxpoints: *([\d.,]*\d)",
)


def _format_of(labels: list[str]) -> _Format | None:
    found = set(labels)
    if {"id", "section"} <= found and found & {"student", "lastname"}:
        return _CANVAS
    if found & {"orgdefinedid", "username"} and any("pointsgrade" in name for name in labels):
        return _BRIGHTSPACE
    if "username" in found and len(labels) > 1:
        return _BLACKBOARD
    return _MOODLE if found.intersection(_MOODLE_ID) and len(labels) > 2 else None


class Gradebook:
    def __init__(self, path: Path, names: Sequence[str], column: str | None, points: float | None):
        """`names` are what the assignment may be called in a heading."""
        wanted = "the id column of Canvas, Moodle, Blackboard or Brightspace"
        self._table = Table(path, lambda labels: _format_of(labels) is not None, wanted)
        found = _format_of(self._table.labels)
        assert found
        self._format = found
        self._id_columns = [c for c in map(self._table.column, found.ids) if c is not None]
        self._column = self._choose_column(names, column)
        if points is not None and not 0 < points < 1e6:
            raise GradeError("--points must be above 0.")
        self._maximum_text = self._stated_maximum()
        self._points = points
        if self._maximum_text and not (points and re.search(r",\d{3}", self._maximum_text)):
            where = f"{path}, the column's maximum (--points can settle this)"
            self._points = parse_number(self._maximum_text, where)
            if points and self._points not in (0, points):
                raise GradeError(
                    f"{path} says that column is out of {self._points:g}, not {points:g}."
                )
            self._points = self._points or points
        self._rows: dict[str, list[Row]] = {}

    def _choose_column(self, names: Sequence[str], asked: str | None) -> int:
        headings = [cell.strip() for cell in self._table.header.cells]
        options = [
            i for i, text in enumerate(headings) if re.search(self._format.marks, text, re.I)
        ]
        if asked:
            allowed = options or [i for i in range(len(headings)) if i not in self._id_columns]
            chosen = [i for i in allowed if label(headings[i]) == label(asked)]
            chosen = chosen or [i for i in options if _mentions(headings[i], asked)]
        else:
            named = [i for i in options if any(_mentions(headings[i], name) for name in names)]
            chosen = named or options
        if len(chosen) != 1:
            listed = "; ".join(headings[i] for i in chosen or options or range(len(headings)))
            raise GradeError(
                f"Say with --column which column of {self._table.path} is meant: {listed}"
            )
        return chosen[0]

    def _stated_maximum(self) -> str:
        rows = self._table.rows
        if self._format is _CANVAS:
            return next((r[self._column] for r in rows if label(r[0]) == "pointspossible"), "")
        if (
            self._format is _MOODLE
        ):  # It follows the mark's column, unless a marker's comes between.
            column = self._table.column("maximumgrade") or self._column + 1
            return next((r[column] for r in rows if re.fullmatch(r"[\d.,]+", r[column])), "")
        stated = re.search(self._format.points, self._table.header[self._column], re.IGNORECASE)
        return stated[1] if stated else ""

    def match(self, students: Sequence[Student], layout: str, notice: Notice) -> None:
        """Find each student's row, and learn from it what the download does not say."""
        table = self._table
        rows = [row for row in table.rows if any(row[column] for column in self._id_columns)]
        # An LMS's own download uses its first id. Brightspace's uses one that is not here at all.
        native = layout == self._format.name.lower() and self._format is not _BRIGHTSPACE
        columns = self._id_columns[:1] if native else self._id_columns
        by_id = [_index(rows, partial(self._id, column)) for column in columns]
        by_name = _index(rows, lambda row: name_parts(self._name(row)))
        by_group = _index(rows, lambda row: name_parts(row[table.column("group")]))
        namesakes = Counter(name_parts(student.name or student.id) for student in students)
        for student in students:
            name = name_parts(student.name or student.id)
            theirs = self._with_their_id(student, by_id, native)
            named = by_name.get(name, []) if self._format is _BRIGHTSPACE else []
            if not theirs and len(named) == 1 == namesakes[name]:
                theirs = named
            if name in by_group:
                theirs = by_group[name]
                student.members = [alias for row in theirs for alias in self._aliases(row)]
            elif theirs:
                student.aliases = self._aliases_of_one(student, theirs)
            elif named:
                notice(f"{student} shares a name with another student, so enter this mark by hand.")
            else:
                notice(f"{student} has no row in the gradebook.")
            self._rows[student.id] = theirs
            self._learn_time(student, theirs)
        self._account_for(rows, notice)

    def _with_their_id(
        self, student: Student, by_id: list[dict[Hashable, list[Row]]], native: bool
    ) -> list[Row]:
        ids = identifier(student.id), identifier(student.email)
        found = {row.line: row for index in by_id for one in ids for row in index.get(one, [])}
        trusted = native and self._format is not _MOODLE
        return [row for row in found.values() if trusted or self._agrees(row, student)]

    def _aliases_of_one(self, student: Student, rows: list[Row]) -> list[str]:
        if len({tuple(self._aliases(row)) for row in rows}) > 1:
            lines = " and ".join(map(str, sorted(row.line for row in rows)))
            path = self._table.path
            raise GradeError(f"{path}: {student} matches the students on lines {lines}.")
        return self._aliases(rows[0])

    def _learn_time(self, student: Student, rows: list[Row]) -> None:
        if rows and student.submitted is None:
            with suppress(GradeError):
                written = rows[0][self._table.column("lastmodifiedsubmission")]
                student.submitted = parse_time(written, "")

    def _account_for(self, rows: list[Row], notice: Notice) -> None:
        taken = Counter(row.line for theirs in self._rows.values() for row in theirs)
        for row in rows:
            who = f"{self._name(row)} ({row[self._id_columns[0]]})".strip()
            if taken[row.line] > 1:
                raise GradeError(
                    f"{self._table.where(row)}: more than one submission matches {who}."
                )
            if not taken[row.line]:
                notice(f"{who} is in the gradebook, but has no submission.")

    def filled(self, scores: Mapping[str, float | None], out_of: float, notice: Notice) -> bytes:
        if not self._points:
            notice(f"The gradebook gives no maximum, so marks are out of {out_of:g}. See --points.")
        numbers = [self._maximum_text, *(row[self._column] for row in self._table.rows)]
        marks = {match[1] for text in numbers if (match := re.fullmatch(r"\d+([.,])\d+", text))}
        comma = marks == {","} or (not marks and self._table.separator == ";")
        for student, score in scores.items():
            if score is None:
                continue
            for row in self._rows[student]:
                if row[self._column].upper() == "EX":
                    notice(f"{student} is excused in the gradebook, and stays so.")
                    continue
                if label(row[self._table.column("gradecanbechanged")]) == "no":
                    notice(f"{student}'s mark is locked in Moodle, which will not take this one.")
                text = f"{score / out_of * (self._points or out_of):.2f}"
                self._table.set(row, self._column, text.replace(".", ",") if comma else text)
        return self._table.to_bytes()

    def _id(self, column: int, row: Row) -> str:
        participant = self._format is _MOODLE and re.fullmatch(r"[^\d@]*(\d+)", row[column])
        return identifier(participant[1] if participant else row[column])

    def _name(self, row: Row) -> str:
        labels = ("student", "fullname", "firstname", "lastname")
        return " ".join(filter(None, (row[self._table.column(name)] for name in labels)))

    def _aliases(self, row: Row) -> list[str]:
        return [self._name(row), *(self._id(column, row) for column in self._id_columns)]

    def _agrees(self, row: Row, student: Student) -> bool:
        """A Moodle group's number, or an id from another system, may equal a stranger's."""
        ours, theirs = name_parts(student.name), name_parts(self._name(row))
        if not (ours and theirs) or student.name == "Participant":
            return True
        return bool(ours & theirs) or label(student.name) == label(self._name(row))


def _index(rows: Sequence[Row], key: Callable[[Row], Hashable]) -> dict[Hashable, list[Row]]:
    index = defaultdict(list)
    for row in rows:
        if value := key(row):
            index[value].append(row)
    return dict(index)


def _mentions(heading: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name.strip())}(?!\w)", heading, re.IGNORECASE))
