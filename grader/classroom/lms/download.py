"""Sorts the files of a download into students, and lists the files that belong to nobody."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from grader.classroom.doubt import Doubt, Notice, Notify
from grader.classroom.lms import archive, layouts, plain
from grader.classroom.lms.archive import Entry, is_work, is_zip
from grader.classroom.lms.student import PlacedFile, Student
from grader.errors import GradeError
from grader.submission.files import is_code

_MOST_CLASS_ZIPS = 10  # More than that are the students' own.
_LMS_LAYOUTS = ("gradescope", "moodle", "blackboard", "brightspace", "canvas")  # tried in turn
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
    """The students found in a download, and the name of its file-naming scheme (`layout`)."""

    layout: str
    students: list[Student]
    uploads: set[int]  # Canvas's numbers for the files in it
    unplaced: Sequence[str] = ()  # the files of work that belong to nobody


class Hints(NamedTuple):
    """Facts about the assignment and the class that help to decide which student owns a file."""

    own_names: set[str]  # the stems and functions that mark one student's own files
    canvas_ids: layouts.CanvasNames
    has_questions: bool = False
    is_listed: plain.IsListed | None = None  # if there is a class list


def sort(entries: Sequence[Entry], layout: str | None, hints: Hints, notify: Notify) -> Download:
    """Group a download's files by student.

    `layout` names the way in which the files are named, such as "canvas" or "plain". If it is None,
    it is detected.
    """
    entries = _with_class_zips_opened(entries, hints, notify)
    layout, placements = _place(entries, layout, hints)
    placed = {placement.entry.path for placement in placements}
    unplaced = [entry.path for entry in entries if entry.path not in placed]
    for path in unplaced:
        notify(Notice("no_owner", f"{path} belongs to no student, so it was not graded."))
    if layout == "plain":
        placements = plain.with_sections_opened(
            placements, hints.own_names, hints.is_listed, notify, has_questions=hints.has_questions
        )
    by_student = defaultdict(list)
    for placement in placements:
        by_student[placement.student].append(placement)
    uploads = sorted({placement.upload for placement in placements if placement.upload})
    students = [
        _student(theirs, uploads, notify) for who, theirs in sorted(by_student.items()) if who
    ]
    if not students:
        raise GradeError(f"No submissions were found, reading the input as a {layout} download.")
    if layout == "plain" and len(students) == 1 and len(students[0].work) > 1:
        notify(
            Notice(
                "one_student",
                f"Everything in {students[0].id} was taken as the work of one student.",
            )
        )
    if layout == "plain" and all(_DATE.search(student.id) for student in students):
        for student in students:
            student.doubts.append(_DATED_NAMES)
    return Download(layout, students, set(uploads), list(filter(is_work, unplaced)))


def _with_class_zips_opened(
    entries: Sequence[Entry], hints: Hints, notify: Notify, depth: int = 0
) -> Sequence[Entry]:
    """Return the download's files, with each zip of a whole class's work unpacked.

    Such zips occur when an instructor has zipped a download again, or put several in one folder.
    """
    zips = [entry for entry in entries if is_zip(entry.path)]
    if not 0 < len(zips) <= _MOST_CLASS_ZIPS or depth == archive.MAX_NESTING:
        return entries
    layout, placements = _place(entries, None, hints)
    taken = {placement.entry.path for placement in placements if layout != "plain"}
    is_alone = sum(is_work(entry.path) for entry in entries) == 1
    found = [entry for entry in entries if not is_zip(entry.path) or entry.path in taken]
    for entry in (entry for entry in zips if entry.path not in taken):
        notices: list[Notice] = []
        try:
            folder = posixpath.dirname(entry.path) if is_alone else entry.path[:-4]
            inside = archive.opened(entry, folder, notices.append)
        except GradeError:
            if is_alone:
                raise
            inside = []  # It is reported as that student's.
        class_files = _with_class_zips_opened(inside, hints, notices.append, depth + 1)
        if _holds_a_class(class_files, hints, is_alone=is_alone):
            found += class_files
            for notice in notices:
                notify(notice)
        else:
            found.append(entry)
    return sorted(found, key=lambda entry: entry.path)


def _holds_a_class(entries: Sequence[Entry], hints: Hints, *, is_alone: bool) -> bool:
    """Say whether a zip holds the submissions of a whole class, and not one student's work.

    `is_alone` is true if there are no other submissions beside the zip.
    """
    layout, placements = _place(entries, None, hints)
    students = {placement.student for placement in placements}
    if layout == "canvas" and len(students) == 1:  # It may be a student's own run_1_2_final.py.
        return placements[0].student in hints.canvas_ids or placements[0].upload > 999
    if layout != "plain":
        return True
    return is_alone and plain.is_work_of_several(placements, hints.own_names)


def _place(
    entries: Sequence[Entry], layout: str | None, hints: Hints
) -> tuple[str, list[PlacedFile]]:
    """Find the owner of each file, and return the layout's name with the files and their owners.

    If `layout` is None, use the first LMS whose naming scheme fits at least half of the scripts,
    notebooks and zips, or else "plain".
    """
    if layout:
        return layout, _place_as(layout, entries, hints)
    work = [entry.path for entry in entries if is_work(entry.path)]
    for name in _LMS_LAYOUTS:
        placements = _place_as(name, entries, hints)
        if name == "canvas" and not layouts.is_likely_canvas(placements, hints.canvas_ids):
            continue
        known = {placement.entry.path for placement in placements}
        if placements and 2 * sum(path in known for path in work) >= len(work):
            return name, placements
    return "plain", _place_as("plain", entries, hints)


def _place_as(layout: str, entries: Sequence[Entry], hints: Hints) -> list[PlacedFile]:
    """List the files whose names follow the naming scheme `layout`, each with its owner."""
    if layout == "gradescope":
        return list(layouts.gradescope(entries))
    if layout == "moodle":
        return list(layouts.moodle(entries))
    if layout == "blackboard":
        return list(layouts.blackboard(entries, hints.is_listed))
    if layout == "brightspace":
        return list(layouts.brightspace(entries))
    if layout == "canvas":
        return layouts.canvas(entries, hints.canvas_ids, hints.own_names)
    return plain.placements(entries, hints.own_names, has_questions=hints.has_questions)


def _student(placements: list[PlacedFile], uploads: list[int], notify: Notify) -> Student:
    """Make a `Student` from one student's files, keeping only their most recent attempt.

    Canvas numbers files in the order of upload. `uploads` holds those numbers for the whole class,
    sorted, and is used to tell which of this student's files were uploaded together.
    """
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
        notify(Notice("attempts", f"{student} made {len(attempts)} attempts; the last counts."))
    latest = _uploaded_together(counted, uploads)
    since = min(placement.upload for placement in latest)
    for placement in sorted(
        counted,
        key=lambda placement: (
            placement.upload < since,
            not is_code(placement.file),
            placement.entry.path,
        ),
    ):
        student.feedback = student.feedback or placement.feedback
        if placement.file:
            add_file(student.work, placement.file, placement.entry)
    if len(latest) < len(counted):
        student.last_upload = {
            placement.file: placement.entry for placement in latest if placement.file
        }
    return student


def _uploaded_together(theirs: list[PlacedFile], uploads: list[int]) -> list[PlacedFile]:
    """Return the files of one student's latest upload, out of all their files, `theirs`.

    Canvas numbers files in order of upload, and `uploads` lists the whole class's numbers, sorted.
    Files count as one upload if no other student's file has a number between theirs.
    """
    ranks = {bisect_left(uploads, placement.upload) for placement in theirs}
    first = max(ranks)
    while first - 1 in ranks:
        first -= 1
    return [placement for placement in theirs if bisect_left(uploads, placement.upload) >= first]


def add_file(work: dict[str, Entry], name: str, entry: Entry) -> None:
    """Store the file `entry` as `work[name]`, without overwriting a file that is already there.

    If the file already there is identical, do nothing. If it differs, store `entry` under the name
    that it has in the download instead.
    """
    if name not in work:
        work[name] = entry
    elif not entry.is_same_as(work[name]):
        other = posixpath.basename(entry.path)
        work[entry.path if other in work else other] = entry


def _order(placement: PlacedFile) -> float | None:
    """Return a number for sorting a student's files by when they were handed in.

    It is the file's timestamp, or failing that its attempt number, or failing that None.
    """
    if placement.time:
        return placement.time.timestamp()
    return int(placement.attempt) if placement.attempt.isdecimal() else None
