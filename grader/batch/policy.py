"""The instructor's say: a late policy, extensions and overrides, from three plain files."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import product
from pathlib import Path

import msgspec

from grader.batch.lateness import LatePolicy, read_late_policy
from grader.errors import GradeError
from grader.lms.archive import Notice
from grader.lms.cells import identifier, label, parse_number, parse_time
from grader.lms.roster import Student
from grader.lms.table import Row, Table
from grader.report.words import points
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
    "extensions.csv": "student,due,submitted\n",
    "overrides.csv": "student,score,comment\n",
}


class Adjustment(msgspec.Struct, frozen=True):
    reason: str
    score: float  # once it has been made


@dataclass
class _Terms:
    due: datetime | None = None
    submitted: datetime | None = None
    override: Adjustment | None = None


class Policy:
    def __init__(self, folder: Path, students: Sequence[Student], out_of: float, notice: Notice):
        self._out_of = out_of
        self._notice = notice
        late = folder / "late-policy.txt"
        self._late = LatePolicy() if _is_untouched(late) else read_late_policy(late)
        self._terms: dict[str, _Terms] = defaultdict(_Terms)
        self._students: dict[str, set[str]] = defaultdict(set)
        self._groups: dict[str, Student] = {}  # by what each member may be called
        for student in students:
            for alias in filter(None, (student.id, student.email, student.name, *student.aliases)):
                self._students[identifier(alias)].add(student.id)
                self._students[f"name {label(alias)}"].add(student.id)
            for alias in filter(None, student.members):
                self._groups[identifier(alias)] = student
        for path, name in _look_alikes(folder):
            notice(f"{path} is not read. Only {name} is, under exactly that name.")
        self._read_extensions(folder / "extensions.csv")
        self._read_overrides(folder / "overrides.csv")
        self._days = {student.id: self._days_late(student) for student in students}
        if self._late.due and (unknown := sum(days is None for days in self._days.values())):
            notice(
                f"{unknown} submissions carry no time, so the late policy could not be applied to "
                "them. The `submitted` column of extensions.csv can supply one."
            )

    def adjustments(self, student: Student, raw: float | None) -> list[Adjustment]:
        made, terms = [], self._terms.get(student.id, _Terms())
        if raw is not None and terms.due:
            made.append(Adjustment(f"Extension until {terms.due:%Y-%m-%d %H:%M}", raw))
        if raw is not None and (days := self._days[student.id]):
            percent = self._late.percent_off(days)
            reason = f"{days} day{'s' * (days > 1)} late: {points(percent)}% of full marks off"
            made.append(Adjustment(reason, round(max(0, raw - self._out_of * percent / 100), 2)))
        return [*made, terms.override] if terms.override else made

    def _days_late(self, student: Student) -> int | None:
        terms = self._terms.get(student.id, _Terms())
        due, submitted = terms.due or self._late.due, terms.submitted or student.submitted
        if due is None:
            return 0
        if submitted is None and student.late:
            counted = "no days, given the extension" if terms.due else "one day"
            self._notice(f"{student} is marked late, with no time; that counts as {counted}.")
            return 0 if terms.due else 1
        if submitted is None:
            return None if student.late is None else 0
        if (over := self._late.after(due, submitted)) is None:
            raise GradeError(
                f"Only one of the due date and the time of {student}'s submission has a time "
                "zone. Set `time zone` in late-policy.txt."
            )
        return self._late.days(over)

    def _read_extensions(self, path: Path) -> None:
        for table, row, terms in self._rows(path, ("due", "submitted")):
            due, submitted = (row[table.column(name)] for name in ("due", "submitted"))
            if not (due or submitted):
                raise GradeError(f"{table.where(row)}: it gives no date.")
            terms.due = parse_time(due, table.where(row)) if due else None
            terms.submitted = parse_time(submitted, table.where(row)) if submitted else None
            if not self._late.due:
                self._notice(f"{table.where(row)} has no effect: late-policy.txt sets no due date.")
            elif (
                terms.due
                and (more := self._late.after(self._late.due, terms.due))
                and more.days < 0
            ):
                self._notice(f"{table.where(row)}: {due} is before the due date, which stands.")
                terms.due = None

    def _read_overrides(self, path: Path) -> None:
        for table, row, terms in self._rows(path, ("score",)):
            text, comment = row[table.column("score")], row[table.column("comment")]
            if (
                text.startswith("+")
                or (score := parse_number(text, table.where(row))) > self._out_of
            ):
                raise GradeError(
                    f"{table.where(row)}: give the final mark, from 0 to {points(self._out_of)}."
                )
            if text.isdigit() and comment.isdigit() and table.separator == ",":
                raise GradeError(
                    f"{table.where(row)}: if {text},{comment} is one number, use a point."
                )
            terms.override = Adjustment(
                f"Set by the instructor{': ' * bool(comment)}{comment}", score
            )

    def _rows(self, path: Path, wanted: tuple[str, ...]) -> Iterator[tuple[Table, Row, _Terms]]:
        if _is_untouched(path):
            return
        table = Table(
            path,
            lambda labels: "student" in labels and any(name in labels for name in wanted),
            f"the columns student and {wanted[0]}",
        )
        self._question_columns(path, table)
        seen: dict[str, Row] = {}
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
            found = self._whom(who, table.where(row))
            for student in found:
                if seen.setdefault(student, row).cells != row.cells:
                    raise GradeError(
                        f"{table.where(row)}: {who} is on line {seen[student].line} too."
                    )
                yield table, row, self._terms[student]

    def _question_columns(self, path: Path, table: Table) -> None:
        known = TEMPLATES[path.name].strip().split(",")
        for column, name in enumerate(table.labels):
            if name not in known and any(row[column] for row in table.rows):
                heading = f"{path}: the column '{table.header[column]}'"
                if meant := difflib.get_close_matches(name, known, n=1, cutoff=0.8):
                    raise GradeError(f"{heading} is not known. Is '{meant[0]}' meant?")
                self._notice(f"{heading} is not one of {', '.join(known)}, so it was ignored.")

    def _whom(self, who: str, where: str) -> set[str]:
        if group := self._groups.get(identifier(who)):
            raise GradeError(
                f"{where}: {who} is in a group, which has one mark. Name it: {group.name}."
            )
        words = who.replace(",", " ").split()
        # Family name first or last. Canvas also runs the words together.
        orders = [f"name {label(''.join(words[i:] + words[:i]))}" for i in range(len(words))]
        found = self._students.get(identifier(who), set())
        if not found and any(map(str.isalpha, who)):
            found = found.union(*(self._students.get(order, ()) for order in orders))
        if len(found) > 1:
            raise GradeError(f"{where}: {who} could be {' or '.join(sorted(found))}.")
        if not found:
            self._notice(f"{where} was not applied: no submission is from {who}.")
        return found


def _look_alikes(folder: Path) -> Iterator[tuple[Path, str]]:
    """What Save As leaves, such as overrides.xlsx or overrides.csv.csv."""
    for path, name in product(sorted(folder.glob("*")), TEMPLATES):
        is_near = label(path.name).startswith(label(Path(name).stem).rstrip("s"))
        is_editors = path.name.startswith((".", "~", "#")) or path.name.endswith("~")
        if is_near and not is_editors and not _same_file(path, folder / name):
            yield path, name


def _same_file(one: Path, other: Path) -> bool:
    return one.exists() and other.exists() and one.samefile(other)


def _is_untouched(path: Path) -> bool:
    template = TEMPLATES[path.name].strip().encode()
    return not path.exists() or read_limited(path).strip() in (b"", template)
