"""The plain files in a results folder through which an instructor has their say."""

import difflib
import re
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from grader.classroom.doubt import Doubt
from grader.classroom.lms.archive import Notice
from grader.classroom.lms.cells import label, parse_number, words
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


class Setting(NamedTuple):
    value: str
    where: str

    def number(self) -> float:
        return parse_number(self.value.removesuffix("%"), self.where)

    def is_yes(self) -> bool:
        if label(self.value) not in ("yes", "no", "true", "false"):
            raise GradeError(f"{self.where}: '{self.value:.40}' is neither yes nor no.")
        return label(self.value) in ("yes", "true")


def read_settings(path: Path, known: Sequence[str]) -> dict[str, Setting]:
    """Read a file of `name = value` lines. A known name of `accept ...` allows any ending."""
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


def read_rows(path: Path, wanted: Sequence[str], notice: Notice) -> Iterator[tuple[Table, Row]]:
    """A table with a student in each row, and at least one of the `wanted` columns."""
    if is_untouched(path):
        return
    table = Table(
        path,
        lambda labels: "student" in labels and any(name in labels for name in wanted),
        f"the columns student and {wanted[0]}",
    )
    _question_columns(table, notice)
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


def _question_columns(table: Table, notice: Notice) -> None:
    known = TEMPLATES[table.path.name].strip().split(",")
    for column, name in enumerate(table.labels):
        if name not in known and any(row[column] for row in table.rows):
            heading = f"{table.path}: the column '{table.header[column]}'"
            if meant := difflib.get_close_matches(name, known, n=1, cutoff=0.8):
                raise GradeError(f"{heading} is not known. Is '{meant[0]}' meant?")
            notice(f"{heading} is not one of {', '.join(known)}, so it was ignored.")


def look_alikes(folder: Path) -> Iterator[Doubt]:
    """Doubt every mark if Save As has left instructions in a file that is not read."""
    for path, name in product(sorted(folder.glob("*")), TEMPLATES):
        if _is_mistaken_for(path, folder / name):
            why = f"{path} is not read. Only {name} is, under exactly that name."
            step = f"Copy what it says into {name}, and move it out of that folder."
            yield Doubt("override", why, step, accept=f"ignoring {' '.join(words(path.name))}")


def _is_mistaken_for(path: Path, meant: Path) -> bool:
    is_near = label(path.name).startswith(label(meant.stem).rstrip("s"))
    if not is_near or path.name.startswith((".", "~", "#")) or not path.is_file():
        return False
    if meant.exists() and path.samefile(meant):
        return False
    if path.suffix.lower() in _WORKBOOKS:  # It may be what the right file was saved from.
        return is_untouched(meant) or path.stat().st_mtime > meant.stat().st_mtime
    return path.suffix.lower() in ("", ".csv", ".tsv", ".txt")


def digests(folder: Path) -> dict[str, str]:
    """Of those that say anything, so that an edit since the last run can be noticed."""
    paths = [folder / name for name in TEMPLATES if not is_untouched(folder / name)]
    return {path.name: digest({"": read_limited(path)}) for path in paths}


def is_untouched(path: Path) -> bool:
    template = TEMPLATES[path.name].strip().encode()
    return not path.exists() or read_limited(path).strip() in (b"", template)
