"""Sorts a download's entries into students, and lists whatever cannot be placed."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from grader.classroom.doubt import Doubt
from grader.classroom.lms import archive, canvas_zip, layouts, plain, sections
from grader.classroom.lms.archive import Entry, Notice, is_work, is_zip
from grader.classroom.lms.student import Placement, Student
from grader.errors import GradeError
from grader.submission.files import is_code

_MOST_CLASS_ZIPS = 10  # More than that are the students' own.
_BY_NAME: dict[str, Callable[[Sequence[Entry]], Iterator[Placement]]] = {
    "gradescope": layouts.gradescope,
    "moodle": layouts.moodle,
    "blackboard": layouts.blackboard,
    "brightspace": layouts.brightspace,
}
# 2026-03-20, 20.03.2026, Mar 20, 2026 or 20 March 2026. A run of digits may well be an id.
_DATE = re.compile(
    r"(?<!\d)(20\d\d([-._])[01]\d\2[0-3]\d|[0-3]?\d([-._])[0-3]?\d\3_?20\d\d"
    r"|[^\W\d_]{3,}\.? [0-3]?\d,? 20\d\d|[0-3]?\d\.? [^\W\d_]{3,}\.?,? 20\d\d)(?!\d)"
)
_DATED_NAMES = Doubt(
    "owner",
    "Every name in the input holds a date, so this may be an LMS's download that is not "
    "recognised, with each attempt taken for a student.",
    "Keep each student's last attempt, and name it after the student alone.",
    accept="dated names",
)


class Download(NamedTuple):
    layout: str
    students: list[Student]
    uploads: set[int]  # Canvas's numbers for the files in it
    unplaced: Sequence[str] = ()  # the files of work that belong to nobody


class Hints(NamedTuple):
    own_names: set[str]  # the stems and functions that mark one student's own files
    canvas_ids: canvas_zip.Names
    has_questions: bool = False
    is_listed: sections.IsListed | None = None  # if there is a class list


def sort(entries: Sequence[Entry], layout: str | None, hints: Hints, notice: Notice) -> Download:
    entries = _with_class_zips_opened(entries, hints, notice)
    layout, placements = _place(entries, layout, hints)
    placed = {placement.entry.path for placement in placements}
    unplaced = [entry.path for entry in entries if entry.path not in placed]
    for path in unplaced:
        notice(f"{path} belongs to no student, so it was not graded.")
    if layout == "plain":
        placements = sections.opened(
            placements, hints.own_names, hints.is_listed, notice, has_questions=hints.has_questions
        )
    by_student = defaultdict(list)
    for placement in placements:
        by_student[placement.student].append(placement)
    uploads = sorted({one.upload for one in placements if one.upload})
    students = [
        _student(theirs, uploads, notice) for who, theirs in sorted(by_student.items()) if who
    ]
    if not students:
        raise GradeError(f"No submissions were found, reading the input as a {layout} download.")
    if layout == "plain" and len(students) == 1 and len(students[0].work) > 1:
        notice(f"Everything in {students[0].id} was taken as the work of one student.")
    if layout == "plain" and all(_DATE.search(student.id) for student in students):
        for student in students:
            student.doubts.append(_DATED_NAMES)
    return Download(layout, students, set(uploads), list(filter(is_work, unplaced)))


def _with_class_zips_opened(
    entries: Sequence[Entry], hints: Hints, notice: Notice, depth: int = 0
) -> Sequence[Entry]:
    """A download may have been zipped again, or put in a folder beside another."""
    zips = [entry for entry in entries if is_zip(entry.path)]
    if not 0 < len(zips) <= _MOST_CLASS_ZIPS or depth == archive.MAX_NESTING:
        return entries
    layout, placements = _place(entries, None, hints)
    taken = {placement.entry.path for placement in placements if layout != "plain"}
    is_alone = sum(is_work(entry.path) for entry in entries) == 1
    found = [entry for entry in entries if not is_zip(entry.path) or entry.path in taken]
    for entry in (entry for entry in zips if entry.path not in taken):
        said: list[str] = []
        try:
            folder = posixpath.dirname(entry.path) if is_alone else entry.path[:-4]
            inside = archive.opened(entry, folder, said.append)
        except GradeError:
            if is_alone:
                raise
            inside = []  # It is reported as that student's.
        class_files = _with_class_zips_opened(inside, hints, said.append, depth + 1)
        if _holds_a_class(class_files, hints, is_alone=is_alone):
            found += class_files
            for text in said:
                notice(text)
        else:
            found.append(entry)
    return sorted(found, key=lambda entry: entry.path)


def _holds_a_class(entries: Sequence[Entry], hints: Hints, *, is_alone: bool) -> bool:
    layout, placements = _place(entries, None, hints)
    students = {placement.student for placement in placements}
    if layout == "canvas" and len(students) == 1:  # It may be a student's own run_1_2_final.py.
        return placements[0].student in hints.canvas_ids or placements[0].upload > 999
    if layout != "plain" or not is_alone:
        return layout != "plain"
    return sections.repeat_the_work(placements, hints.own_names)


def _place(
    entries: Sequence[Entry], layout: str | None, hints: Hints
) -> tuple[str, list[Placement]]:
    work = [entry.path for entry in entries if is_work(entry.path)]
    for name in [layout] if layout else [*_BY_NAME, "canvas"]:
        if name == "blackboard":
            placements = list(layouts.blackboard(entries, hints.is_listed))
        elif name in _BY_NAME:
            placements = list(_BY_NAME[name](entries))
        elif name == "canvas":
            placements = canvas_zip.placements(entries, hints.canvas_ids, hints.own_names)
        else:
            break
        if layout:
            return name, placements
        if name == "canvas" and not canvas_zip.is_likely(placements, hints.canvas_ids):
            continue
        known = {placement.entry.path for placement in placements}
        if placements and 2 * sum(path in known for path in work) >= len(work):
            return name, placements
    return "plain", plain.placements(entries, hints.own_names, has_questions=hints.has_questions)


def _student(placements: list[Placement], uploads: list[int], notice: Notice) -> Student:
    attempts = {placement.attempt: _order(placement) for placement in placements}
    last = max(attempts, key=lambda attempt: attempts[attempt] or 0)
    counted = [placement for placement in placements if placement.attempt == last]
    first = counted[0]
    student = Student(first.student, first.name, first.email, first.time)
    student.late = any(placement.late for placement in counted) or first.late
    student.attempts, student.group, student.anonymous = len(attempts), first.group, first.anonymous
    if len(attempts) > 1 and None in attempts.values():
        student.problem = f"The last attempt cannot be told from the dates: {'; '.join(attempts)}."
    elif len(attempts) > 1:
        notice(f"{student} made {len(attempts)} attempts; the last counts.")
    latest = _uploaded_together(counted, uploads)
    since = min(one.upload for one in latest)
    for one in sorted(
        counted, key=lambda one: (one.upload < since, not is_code(one.file), one.entry.path)
    ):
        student.feedback = student.feedback or one.feedback
        if one.file:
            add_file(student.work, one.file, one.entry)
    if len(latest) < len(counted):
        student.last_upload = {one.file: one.entry for one in latest if one.file}
    return student


def _uploaded_together(theirs: list[Placement], uploads: list[int]) -> list[Placement]:
    """The last of a student's files on Canvas, back to where somebody else's comes between."""
    ranks = {bisect_left(uploads, one.upload) for one in theirs}
    first = max(ranks)
    while first - 1 in ranks:
        first -= 1
    return [one for one in theirs if bisect_left(uploads, one.upload) >= first]


def add_file(work: dict[str, Entry], name: str, entry: Entry) -> None:
    """Of two files with one name, both are kept unless they are the same."""
    if name not in work:
        work[name] = entry
    elif not entry.is_same_as(work[name]):
        other = posixpath.basename(entry.path)
        work[entry.path if other in work else other] = entry


def _order(placement: Placement) -> float | None:
    if placement.time:
        return placement.time.timestamp()
    return int(placement.attempt) if placement.attempt.isdecimal() else None
