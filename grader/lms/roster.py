"""Sorts a download's entries into students, and lists whatever cannot be placed."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from grader.errors import GradeError
from grader.lms import layouts
from grader.lms.archive import Entry, Notice
from grader.lms.layouts import Placement
from grader.submission.files import is_code
from grader.submission.naming import squashed


@dataclass(slots=True)
class Student:
    id: str
    name: str = ""
    email: str = ""
    submitted: datetime | None = None
    late: bool | None = None  # Canvas says this, and gives no time.
    feedback: str = ""
    work: dict[str, Entry] = field(default_factory=dict)
    aliases: list[str] = field(default_factory=list)  # their name and ids in the gradebook
    members: list[str] = field(default_factory=list)  # the same for each member, if it is a group
    attempts: int = 1
    problem: str = ""  # why the work cannot be graded

    def __str__(self) -> str:
        return f"{self.name} ({self.id})" if self.name and self.name != self.id else self.id


def roster(
    entries: Sequence[Entry], layout: str | None, own_names: set[str], notice: Notice
) -> tuple[str, list[Student]]:
    """The layout and its students. `own_names` are stems that mark one student's own files."""
    layout, placements = _place(entries, layout, own_names)
    placed = {placement.entry.path for placement in placements}
    for entry in entries:
        if entry.path not in placed:
            notice(f"{entry.path} belongs to no student, so it was not graded.")
    by_student = defaultdict(list)
    for placement in placements:
        by_student[placement.student].append(placement)
    students = [_student(theirs, notice) for who, theirs in sorted(by_student.items()) if who]
    if not students:
        raise GradeError(f"No submissions were found, reading the input as a {layout} download.")
    if layout == "plain" and len(students) == 1 and len(students[0].work) > 1:
        notice(f"Everything in {students[0].id} was taken as the work of one student.")
    return layout, students


def _place(
    entries: Sequence[Entry], layout: str | None, own_names: set[str]
) -> tuple[str, list[Placement]]:
    if layout in layouts.BY_NAME:
        return layout, list(layouts.BY_NAME[layout](entries))
    if layout is not None:
        return "plain", list(_plain(entries, own_names))
    for name, place in layouts.BY_NAME.items():
        placements = list(place(entries))
        work = [e for e in entries if _is_work(e.path)]
        known = {placement.entry.path for placement in placements}
        if name == "canvas" and not _could_be_canvas(placements):
            continue
        if placements and 2 * sum(entry.path in known for entry in work) >= len(work):
            return name, placements
    return "plain", list(_plain(entries, own_names))


def _could_be_canvas(placements: list[Placement]) -> bool:
    """Its pattern is loose enough for alice_2026_03_ex2.py, but it is flat, and its ids unique."""
    folders = {posixpath.dirname(placement.entry.path) for placement in placements}
    people = {(placement.student, placement.name) for placement in placements}
    return len(folders) == 1 and len(people) == len(dict(people))


def _is_work(path: str) -> bool:
    return is_code(path) or path.lower().endswith(".zip")


def _plain(entries: Sequence[Entry], own_names: set[str]) -> Iterator[Placement]:
    wrapper = ""
    while inner := _wrapper(
        [e.path[len(wrapper) :] for e in entries if _is_work(e.path)], own_names
    ):
        wrapper += inner
    for entry in entries:
        if not entry.path.startswith(wrapper):
            continue
        first, _, rest = entry.path[len(wrapper) :].partition("/")
        if rest:
            yield Placement(entry, first, file=rest)
        elif _is_work(first):
            yield Placement(entry, posixpath.splitext(first)[0], file=first)


def _wrapper(paths: list[str], own_names: set[str]) -> str:
    """The one folder around a whole class, as opposed to the folder of a class of one."""
    tops = {path.partition("/")[0] for path in paths}
    if len(tops) != 1 or not all("/" in path for path in paths):
        return ""
    inside = {path.split("/")[1] for path in paths}
    stems = {squashed(posixpath.splitext(name)[0]) for name in inside}
    folders = [name for name in inside if not _is_work(name)]
    own = stems.intersection(map(squashed, own_names))
    is_one_student = 2 * len(own) >= len(stems) or (len(inside) == 1 and not folders)
    return "" if is_one_student else f"{tops.pop()}/"


def _student(placements: list[Placement], notice: Notice) -> Student:
    attempts = {placement.attempt: placement.time for placement in placements}
    last = max(
        attempts, key=lambda attempt: (attempts[attempt] or datetime(2000, 1, 1)).timestamp()
    )
    counted = [placement for placement in placements if placement.attempt == last]
    first = counted[0]
    student = Student(
        first.student,
        first.name,
        first.email,
        first.time,
        any(p.late for p in counted) or first.late,
        attempts=len(attempts),
    )
    if len(attempts) > 1 and not all(attempts.values()):
        student.problem = f"The last attempt cannot be told from the dates: {'; '.join(attempts)}."
    elif len(attempts) > 1:
        notice(f"{student} made {len(attempts)} attempts; the last counts.")
    for placement in sorted(counted, key=lambda placement: not is_code(placement.file)):
        student.feedback = student.feedback or placement.feedback
        if file := placement.file:
            if file in student.work:  # two uploads of one name
                file = placement.entry.path.rpartition("/")[2]
            student.work[file] = placement.entry
    return student
