"""Reads what the instructor asks of a batch: its options, and the files in the results folder.

Those files are late-policy.txt, mark-policy.txt, extensions.csv, overrides.csv and groups.csv. The
first run writes a template of each.
"""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import product
from pathlib import Path
from typing import NamedTuple

from grader.classroom.doubt import Doubt, Kind, Notice, Notify
from grader.classroom.lms.cells import is_summary, label, parse_number, words
from grader.classroom.lms.dates import parse_time
from grader.classroom.lms.student import Directory, Student
from grader.classroom.lms.table import Row, Table, read_text
from grader.errors import GradeError
from grader.files import digest
from grader.submission.files import read_limited

TEMPLATES = {
    "late-policy.txt": """\
# To apply a late policy, remove the # before the lines that you need, and run the batch again.
# due = 2026-03-31 23:59
# percent per day = 10
# grace minutes = 15
# zero after days = 5
# time zone = Europe/London
""",
    "mark-policy.txt": """\
# Remove the # before the lines that you need, and run the batch again.
# add bonus = yes
# cap = 100
# zero for no work = yes
# accept drafts = yes
""",
    "extensions.csv": "student,due,submitted\n",
    "overrides.csv": "student,score,comment\n",
    "groups.csv": "group,student\n",
}
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers", ".docx", ".rtf")
_SIGN = re.compile(r"'?(?:(\+|plus)|([-−–]|minus))\s*", re.IGNORECASE)
_Rows = dict[str, tuple[Table, Row]]


@dataclass(frozen=True)
class BatchOptions:
    """The arguments and flags of `grade batch`."""

    assignment: str
    input: Path
    out: Path
    gradebook: Path | None = None
    roster: Path | None = None
    column: str | None = None
    points: float | None = None
    layout: str | None = None
    key: Path | None = None
    public_key: bool = False
    replace_marks: bool = False
    jobs: int | None = None
    scheduler: str | None = None
    no_sandbox: bool = False
    regrade: bool = False
    no_search: bool = False
    no_similar: bool = False
    compare: Sequence[Path] = ()


class Setting(NamedTuple):
    """The value on one line of a policy file. `where` names the file and line, for errors."""

    value: str
    where: str

    def number(self) -> float:
        """Read the value as a number, which may end in a percent sign."""
        return parse_number(self.value.removesuffix("%"), self.where)

    def is_yes(self) -> bool:
        """Say whether the value is yes. Raise GradeError unless it is yes or no."""
        if label(self.value) not in ("yes", "no", "true", "false"):
            raise GradeError(f"{self.where}: '{self.value:.40}' is neither yes nor no.")
        return label(self.value) in ("yes", "true")


class Extension(NamedTuple):
    """A row of extensions.csv, which replaces a student's due date, hand-in time, or both."""

    due: datetime | None
    submitted: datetime | None
    where: str


class Override(NamedTuple):
    """A row of overrides.csv: a mark that replaces the student's, or a change such as +5."""

    amount: float
    is_relative: bool
    comment: str


def read_settings(path: Path, known: Sequence[str]) -> dict[str, Setting]:
    """Read a file of `name = value` lines, and raise GradeError for a name not in `known`.

    The special entry "accept ..." in `known` allows every name whose first word is "accept".
    """
    settings: dict[str, Setting] = {}
    lines: dict[str, int] = {}
    content = "" if is_untouched(path) else read_text(path).content
    for number, line in enumerate(content.splitlines(), 1):
        if not (line := line.partition("#")[0].strip()):
            continue
        written, value = [*re.split(r"\s*[=:]\s*", line, maxsplit=1), ""][:2]
        where = f"{path}, line {number}"
        name = next((name for name in known if label(name) == label(written)), None)
        if "accept ..." in known and words(written)[:1] == ("accept",):
            name = " ".join(words(written))
        if name is None:
            raise GradeError(f"{where}: '{written:.40}' is none of: {', '.join(known)}.")
        if (first := lines.setdefault(name, number)) != number:
            raise GradeError(f"{where}: `{name}` is set on line {first} too.")
        settings[name] = Setting(value, where)
    return settings


class StudentRows:
    """Reads extensions.csv and overrides.csv, and finds the student whom each row is for.

    `earlier` has the ids and names of everybody who was in an earlier run.
    """

    def __init__(
        self, students: Sequence[Student], earlier: Mapping[str, list[str]], notify: Notify
    ) -> None:
        self._earlier = Directory()
        for student_id, names in earlier.items():
            self._earlier.add(student_id, names)
        self._students = students
        self._notify = notify
        self._directory = Directory.of(students)
        self._in_moodle_groups = Directory()
        for group in students:
            if group.is_group:
                for person in group.people:
                    self._in_moodle_groups.add(group.id, filter(None, (person.name, *person.ids)))

    def extensions(self, path: Path) -> tuple[dict[str, Extension], dict[str, Extension]]:
        """Read extensions.csv, and return two dictionaries of extensions.

        The first is keyed by student id. The second has the rows that match no student, keyed by
        the name written in the row.
        """
        owned, ownerless = self._rows(path, ("due", "submitted"))
        return (
            {student: _extension(*row) for student, row in owned.items()},
            {name: _extension(*row) for name, row in ownerless.items()},
        )

    def overrides(self, path: Path, cap: float) -> tuple[dict[str, Override], dict[str, str]]:
        """Read overrides.csv, in which no amount may exceed `cap`, and return two dictionaries.

        The first maps student ids to overrides. The second is for rows that match no student, and
        maps the name written in the row to its file and line.
        """
        owned, ownerless = self._rows(path, ("score",))
        return (
            {student: _override(table, row, cap) for student, (table, row) in owned.items()},
            {name: table.where(row) for name, (table, row) in ownerless.items()},
        )

    def _rows(self, path: Path, wanted: tuple[str, ...]) -> tuple[_Rows, _Rows]:
        """Read a table, and return two dicts: its rows by student id, and the unmatched rows.

        An unmatched row belongs to no student, and is keyed by the name written in it. A group's
        row is used for each member who has no row of their own. The table must have at least one of
        the `wanted` columns.
        """
        members = defaultdict(list)
        for student in self._students:
            members[words(student.group)].append(student.id)
        for_groups: _Rows = {}
        for_students: _Rows = {}
        ownerless: _Rows = {}
        seen: dict[object, Row] = {}
        for table, row in _read_rows(path, wanted, self._notify):
            who, where = row[table.column("student")], table.where(row)
            found, group = self._whom(who, where), members.get(words(who) or ("",), [])
            if found and group and found not in group:
                raise GradeError(f"{where}: {who} could be a student or a group.")
            if not (found or group):
                if not is_summary([who]):
                    self._notify(
                        Notice(
                            "row_for_nobody",
                            f"{where} was not applied: no submission is from {who}.",
                        )
                    )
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
        """Say whether the unrecognised name `who` belonged to a student in an earlier run.

        If so, that student has left, and the name is not a misspelling. `where` is the file and
        line, for an error message.
        """
        return self._earlier.find(who, where) is not None

    def _whom(self, who: str, where: str) -> str | None:
        """Return the id of the student whose name or id is `who`, or None if there is none.

        Raise GradeError if that student is marked only as part of a Moodle group. `where` is the
        file and line, for the error message.
        """
        found = self._directory.find(who, where)
        is_by_name = found and not who.isdecimal()  # A group may be named after its one member.
        if not is_by_name and (group := self._in_moodle_groups.find(who, where)):
            name = next(student.name for student in self._students if student.id == group)
            raise GradeError(
                f"{where}: {who} is in a group, which has one mark. Name it: {name}. Or, to mark "
                "its members separately, list them in groups.csv."
            )
        return found


def _read_rows(path: Path, wanted: Sequence[str], notify: Notify) -> Iterator[tuple[Table, Row]]:
    """Yield `(table, row)` for each row of a CSV file that the instructor has filled in.

    Raise GradeError if a row is malformed, or unless the file has a `student` column and at least
    one of the `wanted` columns.
    """
    if is_untouched(path):
        return
    table = Table(
        path,
        lambda labels: "student" in labels and any(name in labels for name in wanted),
        f"the columns student and {wanted[0]}",
    )
    _check_columns(table, notify)
    for row in table.rows:
        who = row[table.column("student")]
        if any(cell.strip() for cell in row.cells[len(table.header.cells) :]):
            raise GradeError(
                f"{table.where(row)} has more cells than the header. Put quotes around any "
                f"text or number that holds '{table.separator}'."
            )
        if re.search(r"[;\t]", who) or (len(row.cells) == 1 and "," in who):
            raise GradeError(f"{table.where(row)} has another separator than the header.")
        if not who:
            raise GradeError(f"{table.where(row)} names no student.")
        yield table, row


def _check_columns(table: Table, notify: Notify) -> None:
    """Refuse a column whose heading looks misspelt, and give notice of any other unknown one."""
    known = TEMPLATES[table.path.name].strip().split(",")
    for column, name in enumerate(table.labels):
        if name not in known and any(row[column] for row in table.rows):
            heading = f"{table.path}: the column '{table.header[column]}'"
            if meant := difflib.get_close_matches(name, known, n=1, cutoff=0.8):
                raise GradeError(f"{heading} is not known. Is '{meant[0]}' meant?")
            notify(
                Notice(
                    "unknown_column",
                    f"{heading} is not one of {', '.join(known)}, so it was ignored.",
                )
            )


def _extension(table: Table, row: Row) -> Extension:
    """Read one row of extensions.csv."""
    where = table.where(row)

    def time(column: str) -> datetime | None:
        cell = row[table.column(column)]
        return parse_time(cell, where) if cell else None

    extension = Extension(time("due"), time("submitted"), where)
    if not (extension.due or extension.submitted):
        raise GradeError(f"{where}: it gives no date.")
    return extension


def _override(table: Table, row: Row, cap: float) -> Override:
    """Read one row of overrides.csv, whose amount may not exceed `cap`."""
    text, comment = row[table.column("score")], row[table.column("comment")]
    where, sign = table.where(row), _SIGN.match(text)
    number = text[sign.end() :] if sign else text
    if (amount := parse_number(number, where)) > cap:
        raise GradeError(
            f"{where}: give the final mark, from 0 to {cap:g}, or a change, such as +5."
        )
    if number.isdigit() and comment.isdigit() and table.separator == ",":
        raise GradeError(f"{where}: if {text},{comment} is one number, use a point.")
    if sign and sign[2]:  # a minus
        amount = -amount
    return Override(amount, bool(sign), comment)


def doubt_about_unknown_name(kind: Kind, name: str, where: str) -> Doubt:
    """Make the doubt about a row of extensions.csv or overrides.csv that matches no student.

    `kind` is the doubt's category, `name` is the name in the row, and `where` is its file and line.
    """
    return Doubt(
        kind,
        f"{where} is for {name}, who matches nobody. It may be meant for one of these.",
        "Correct that row, or delete it.",
        accept=f"unknown {' '.join(words(name))}",
    )


def doubts_about_file_names(folder: Path) -> Iterator[Doubt]:
    """Yield a doubt for each file that seems to be misnamed, such as "overrides (1).csv".

    The batch does not read such a file, but a spreadsheet's Save As often leaves the instructor's
    edits in it.
    """
    for path, name in product(sorted(folder.glob("*")), TEMPLATES):
        if _is_mistaken_for(path, folder / name):
            why = f"{path} is not read. Only {name} is, under exactly that name."
            step = f"Copy what it says into {name}, and move it out of that folder."
            yield Doubt("override", why, step, accept=f"ignoring {' '.join(words(path.name))}")


def _is_mistaken_for(path: Path, meant: Path) -> bool:
    """Say whether `path` is probably meant to be the instructor's file `meant`, but is misnamed.

    For example, override.txt may be meant as overrides.csv. A workbook such as overrides.xlsx does
    not count if `meant` has been filled in and is newer.
    """
    is_near = label(path.name).startswith(label(meant.stem).rstrip("s"))
    if not is_near or path.name.startswith((".", "~", "#")) or not path.is_file():
        return False
    if meant.exists() and path.samefile(meant):
        return False
    if path.suffix.lower() in _WORKBOOKS:  # It may be what the right file was saved from.
        return is_untouched(meant) or path.stat().st_mtime > meant.stat().st_mtime
    return path.suffix.lower() in ("", ".csv", ".tsv", ".txt")


def digests(folder: Path) -> dict[str, str]:
    """Return a digest of each settings file that the instructor has filled in, by file name.

    An example is overrides.csv. The digests are used to detect later edits.
    """
    paths = [folder / name for name in TEMPLATES if not is_untouched(folder / name)]
    return {path.name: digest({"": read_limited(path)}) for path in paths}


def is_untouched(path: Path) -> bool:
    """Say whether one of the instructor's files is missing, empty or still the template."""
    template = TEMPLATES[path.name].strip().encode()
    return not path.exists() or read_limited(path).strip() in (b"", template)
