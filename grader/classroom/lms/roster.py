"""The class list: the people in an LMS's gradebook, or in any table of ids and names."""

import re
from dataclasses import dataclass
from pathlib import Path

from grader.classroom.lms import moodle
from grader.classroom.lms.cells import identifier, is_summary, label
from grader.classroom.lms.student import Person
from grader.classroom.lms.table import Row, Table
from grader.errors import GradeError

_GIVEN = ("firstname", "givenname", "first", "vorname")
_FAMILY = ("lastname", "familyname", "surname", "last", "nachname")
_WHOLE_NAME = ("name", "studentname", *moodle.NAME)


@dataclass(frozen=True)
class Format:
    name: str
    ids: tuple[str, ...]  # headings under which a student's id may stand, the LMS's own first


CANVAS = Format("Canvas", ("id", "sisuserid", "sisloginid"))
MOODLE = Format("Moodle", (*moodle.ID, *moodle.OTHER_IDS))
BLACKBOARD = Format("Blackboard", ("username", "studentid"))
BRIGHTSPACE = Format("Brightspace", ("orgdefinedid", "username", "email"))
OTHER = Format(
    "a roster",
    (
        *("id", "studentid", "sid", "studentnumber", "identifier", "userid", "orgdefinedid"),
        *("username", "login", "loginid", "netid", "githubusername", "sisuserid", "sisloginid"),
        *("idnumber", "email", "emailaddress"),
    ),
)


def format_of(labels: list[str]) -> Format | None:
    found = set(labels)
    if {"id", "section"} <= found and found & {"student", "lastname"}:
        return CANVAS
    if found & {"orgdefinedid", "username"} and any("pointsgrade" in name for name in labels):
        return BRIGHTSPACE
    is_moodle = found.intersection(moodle.ID) and len(labels) > 2
    if is_moodle and found.intersection(moodle.GRADE):
        return MOODLE
    if "username" in found and len(labels) > 1:
        return BLACKBOARD
    return MOODLE if is_moodle else None


def is_canvas_test_student(name: str, login: str, sis_id: str) -> bool:
    """Recognise the user that Student View makes. Its name is translated; its login is a hash."""
    is_named = label(name) in ("studenttest", "teststudent")
    return not sis_id and (is_named or bool(re.fullmatch(r"[0-9a-f]{40}", login)))


class Roster:
    def __init__(self, table: Table, kind: Format) -> None:
        self.format = kind
        self.table = table
        self.id_columns = table.columns(kind.ids)
        self.name_columns = self._find_name_columns()
        self.id_columns = self.id_columns or table.columns(["student"]) or self.name_columns[:1]
        self.test_student = ""  # Canvas's id for it, once its row has been passed over
        self.rows = {row.line: row for row in table.rows if self._is_a_person(row)}
        if not self.rows:
            raise GradeError(f"{table.path} has a header, but lists no students.")
        self.people = [self._person(row) for row in self.rows.values()]
        if kind is MOODLE:
            self.people = moodle.with_details(table, list(self.rows.values()), self.people)

    def _find_name_columns(self) -> list[int]:
        table = self.table
        whole = table.columns(_WHOLE_NAME) or table.columns(["student"] if self.id_columns else [])
        return table.columns(_GIVEN)[:1] + table.columns(_FAMILY)[:1] or whole[:1]

    def _is_a_person(self, row: Row) -> bool:
        if self.format is CANVAS:
            sis_id, login = (row[self.table.column(name)] for name in ("sisuserid", "sisloginid"))
            if is_canvas_test_student(self._name(row), login, sis_id):
                self.test_student = row[self.id_columns[0]]
                return False
        if any(label(cell) == "pointspossible" for cell in row.cells[:8]):
            return False
        if is_summary(row[column] for column in sorted({*self.id_columns, *self.name_columns})):
            return False
        return any(row[column] for column in self.id_columns)

    def _person(self, row: Row) -> Person:
        ids = [row[column].lstrip("#'") for column in self.id_columns]
        if self.format is MOODLE:
            ids[0] = moodle.participant(ids[0])
        return Person(
            row.line, next(filter(None, ids), ""), self._name(row), (*map(identifier, ids),)
        )

    def _name(self, row: Row) -> str:
        return " ".join(filter(None, (row[column] for column in self.name_columns)))


def read_roster(path: Path) -> Roster:
    known = {*OTHER.ids, *_WHOLE_NAME, "student"}
    table = Table(
        path,
        lambda labels: bool(format_of(labels) or known.intersection(labels)),
        "a column such as student, id, username or email",
    )
    kind = format_of(table.labels)
    # Any table may have a column called ID or Username.
    is_worksheet = kind is MOODLE and table.columns(moodle.GRADE)
    return Roster(table, kind if kind and (kind is CANVAS or is_worksheet) else OTHER)
