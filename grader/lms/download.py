"""Sorts a download's entries into students, and lists whatever cannot be placed."""

import posixpath
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from grader.errors import GradeError
from grader.lms import archive, canvas_zip, layouts
from grader.lms.archive import Entry, Notice, is_work, is_zip
from grader.lms.student import Placement, Student
from grader.submission.files import is_code, without_added_suffix
from grader.submission.naming import squashed

_MOST_CLASS_ZIPS = 10  # More than that are the students' own.
_BY_NAME = {
    "gradescope": layouts.gradescope,
    "moodle": layouts.moodle,
    "blackboard": layouts.blackboard,
    "brightspace": layouts.brightspace,
}


class Download(NamedTuple):
    layout: str
    students: list[Student]
    uploads: set[int]  # Canvas's numbers for the files in it


class Hints(NamedTuple):
    own_names: set[str]  # the stems and functions that mark one student's own files
    canvas_ids: canvas_zip.Names
    has_questions: bool = False


def sort(entries: Sequence[Entry], layout: str | None, hints: Hints, notice: Notice) -> Download:
    entries = _with_class_zips_opened(entries, hints, notice)
    layout, placements = _place(entries, layout, hints)
    placed = {placement.entry.path for placement in placements}
    for entry in entries:
        if entry.path not in placed:
            notice(f"{entry.path} belongs to no student, so it was not graded.")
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
    return Download(layout, students, set(uploads))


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
    # One student's files divide the functions between them, and a class's files repeat them.
    defined: dict[str, set[str]] = defaultdict(set)
    for one in placements:
        names = one.entry.defined_names() & hints.own_names
        defined[one.student] |= {".zip"} if is_zip(one.file) else names
    counts = Counter(name for names in defined.values() for name in names)
    return any(count > 1 for count in counts.values())


def _place(
    entries: Sequence[Entry], layout: str | None, hints: Hints
) -> tuple[str, list[Placement]]:
    work = [entry.path for entry in entries if is_work(entry.path)]
    for name in [layout] if layout else [*_BY_NAME, "canvas"]:
        if name in _BY_NAME:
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
    placements = list(_plain(entries, hints.own_names))
    return "plain", placements + list(_beside(entries, placements) if hints.has_questions else ())


def _plain(entries: Sequence[Entry], own_names: set[str]) -> Iterator[Placement]:
    work, wrapper = [entry.path for entry in entries if is_work(entry.path)], ""
    while inner := _wrapper([path[len(wrapper) :] for path in work], own_names):
        wrapper += inner
    for entry in entries:
        if not entry.path.startswith(wrapper):
            continue
        first, _, rest = entry.path[len(wrapper) :].partition("/")
        if rest:
            yield Placement(entry, first, file=rest)
        elif is_work(first):
            yield Placement(entry, _stem(first), file=first)


def _beside(entries: Sequence[Entry], placed: Sequence[Placement]) -> Iterator[Placement]:
    """Answers and pictures that are named after a file of work, such as ada-answers.md."""
    owners = {
        _stem(one.entry.path): one.student for one in placed if _stem(one.file) == one.student
    }
    taken = {one.entry.path for one in placed}
    for entry in (entry for entry in entries if entry.path not in taken):
        ends = [index for index, letter in enumerate(entry.path) if letter in ".-_ "]
        if stems := [entry.path[:end] for end in ends if entry.path[:end] in owners]:
            yield Placement(entry, owners[stems[-1]], file=posixpath.basename(entry.path))


def _stem(name: str) -> str:
    return posixpath.splitext(without_added_suffix(name))[0]


def _wrapper(paths: list[str], own_names: set[str]) -> str:
    """The one folder around a whole class, as opposed to the folder of a class of one."""
    tops = {path.partition("/")[0] for path in paths}
    if len(tops) != 1 or not all("/" in path for path in paths):
        return ""
    inside = {path.split("/")[1] for path in paths}
    stems = {squashed(_stem(name)) for name in inside}
    folders = [name for name in inside if not is_work(name)]
    own = stems.intersection(map(squashed, own_names))
    is_one_student = 2 * len(own) >= len(stems) or (len(inside) == 1 and not folders)
    return "" if is_one_student else f"{tops.pop()}/"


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
