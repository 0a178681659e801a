"""The class list: the people in an LMS's gradebook, or in any table of ids and names."""

from dataclasses import dataclass
from pathlib import Path

from grader.errors import GradeError
from grader.lms import moodle
from grader.lms.cells import identifier, label
from grader.lms.student import Person
from grader.lms.table import Row, Table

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


class Roster:
    def __init__(self, table: Table, kind: Format) -> None:
        self.format = kind
        self.table = table
        self._ids = table.columns(kind.ids)
        self._names = self._name_columns()
        self._ids = self._ids or table.columns(["student"]) or self._names[:1]
        self.rows = {row.line: row for row in table.rows if self._is_a_person(row)}
        if not self.rows:
            raise GradeError(f"{table.path} has a header, but lists no students.")
        self.people = [self._person(row) for row in self.rows.values()]
        if kind is MOODLE:
            self.people = moodle.with_details(table, list(self.rows.values()), self.people)

    def _name_columns(self) -> list[int]:
        table = self.table
        whole = table.columns(_WHOLE_NAME) or table.columns(["student"] if self._ids else [])
        return table.columns(_GIVEN)[:1] + table.columns(_FAMILY)[:1] or whole[:1]

    def _is_a_person(self, row: Row) -> bool:
        is_test = self.format is CANVAS and label(self._name(row)) in ("studenttest", "teststudent")
        is_maximum = any(label(cell) == "pointspossible" for cell in row.cells[:8])
        return any(row[column] for column in self._ids) and not (is_test or is_maximum)

    def _person(self, row: Row) -> Person:
        ids = [row[column].lstrip("#'") for column in self._ids]
        if self.format is MOODLE:
            ids[0] = moodle.participant(ids[0])
        return Person(
            row.line, next(filter(None, ids), ""), self._name(row), (*map(identifier, ids),)
        )

    def _name(self, row: Row) -> str:
        return " ".join(filter(None, (row[column] for column in self._names)))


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
