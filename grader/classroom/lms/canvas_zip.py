"""How Canvas names the files in its download: NAME[_LATE]_USER_UPLOAD_FILE."""

import posixpath
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from grader.classroom.lms.archive import Entry
from grader.classroom.lms.cells import identifier, label, name_orders
from grader.classroom.lms.student import Placement
from grader.grading.answers.cells import PICTURE_TYPES
from grader.submission.files import without_added_suffix

_ANONYMOUS = re.compile(r"(LATE_)?anon_([A-Za-z0-9]+)_(?:(\d{1,20})_|(?=(?:text|link)\.html$))(.+)")
_IDS = re.compile(r"(?<=.)_(?=(\d{1,20})_(\d{1,20})_(.+))")
_TYPED = re.compile(r"(.+?)(_LATE)?_(\d+)_(?:text|link)\.html")
_REPEAT = re.compile(r"-(?:[1-7]|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=\.)")

Names = Mapping[str, str]  # by Canvas's user id, from a gradebook


def placements(entries: Sequence[Entry], known: Names, graded: set[str]) -> list[Placement]:
    by_student = defaultdict(list)
    for placement in _placed(entries, known):
        by_student[placement.student].append(placement)
    return [one for theirs in by_student.values() for one in _in_attempts(theirs, graded)]


def is_likely(placed: Sequence[Placement], known: Names) -> bool:
    """The pattern is loose enough for alice_2026_03_work.py, in a folder for each student."""
    people = {(one.student, one.name) for one in placed}
    if 2 * sum(identifier(student) in known for student, _ in people) > len(people):
        return True
    folders = defaultdict(set)
    for one in placed:
        folders[_folder(one)].add(one.student)
    is_flat = len(folders) == 1 or any(
        len(students) > 1 or label(posixpath.basename(folder)).startswith("submissions")
        for folder, students in folders.items()
    )
    return is_flat and len(people) == len(dict(people))


def _placed(entries: Sequence[Entry], known: Names) -> Iterator[Placement]:
    names = [posixpath.basename(entry.path) for entry in entries]
    readings = [list(_IDS.finditer(name)) for name in names]
    sure = [found[0] for found in readings if len(found) == 1]
    usual = [statistics.median(len(match[i]) for match in sure) for i in (1, 2)] if sure else []
    for entry, name, found in zip(entries, names, readings, strict=True):
        best = min(found, key=lambda match: _oddness(match, known, usual), default=None)
        typed = _TYPED.fullmatch(name)
        if match := _ANONYMOUS.fullmatch(name):
            one = Placement(entry, match[2], "", name, late=bool(match[1]), anonymous=True)
            yield _uploaded(one, match[3], match[4]) if match[3] else one
        elif typed and not (best and _is_beyond_doubt(best, known, usual)):
            yield Placement(entry, typed[3], typed[1], name, late=bool(typed[2]))
        elif best:
            person = name[: best.start()]
            late = person.endswith("_LATE")
            one = Placement(entry, best[1], person.removesuffix("_LATE"), name, late=late)
            yield _uploaded(one, best[2], best[3])


def _uploaded(one: Placement, upload: str, file: str) -> Placement:
    feedback = one.file.removesuffix(file) + "report.html"
    return replace(one, file=file, upload=int(upload), feedback=feedback)


def _oddness(match: re.Match[str], known: Names, usual: list[float]) -> tuple[float, ...]:
    """A group's name may end in a number, and a file's may begin with one: team_1_101_9001_2_a.py.

    The gradebook decides, and then the lengths that are usual. Of equals, the first is taken.
    """
    user, person = identifier(match[1]), match.string[: match.start()].removesuffix("_LATE")
    lengths = len(match[1]), len(match[2])
    return (
        user not in known,
        label(person) not in name_orders(known.get(user, "")),
        sum(abs(length - common) for length, common in zip(lengths, usual, strict=False)),
        min(lengths) < 3,
    )


def _is_beyond_doubt(match: re.Match[str], known: Names, usual: list[float]) -> bool:
    is_stranger, _, unusual, _ = _oddness(match, known, usual)
    return not is_stranger if known else bool(usual) and not unusual


def _in_attempts(theirs: list[Placement], graded: set[str]) -> Iterator[Placement]:
    """A download holds one attempt, but two downloads may have been put together."""
    newest = {_folder(one): one.upload for one in sorted(theirs, key=lambda one: one.upload)}
    attempt: list[Placement] = []
    seen = set()
    for one in sorted(theirs, key=lambda one: (-newest[_folder(one)], _folder(one), -one.upload)):
        is_in_both = one.upload in seen
        seen.add(one.upload)
        if not is_in_both:
            is_earlier = any(_replaces(later, one, graded) for later in attempt)
            attempt = [one] if is_earlier else [*attempt, one]
        file = "" if is_in_both else own_name(one.file)
        yield replace(one, file=file, attempt=str(attempt[0].upload))


def _folder(one: Placement) -> str:
    return posixpath.dirname(one.entry.path)


def own_name(file: str) -> str:
    """Without the number that Canvas adds to a name which it has seen before."""
    return _REPEAT.sub("", file)


def _replaces(later: Placement, earlier: Placement, graded: set[str]) -> bool:
    if later.late != earlier.late or _folder(later) != _folder(earlier):
        return True
    if _plain_name(later.file) != _plain_name(earlier.file):
        return False
    if later.file.lower().endswith(tuple(PICTURE_TYPES)):  # plot-1.png goes with plot-2.png.
        return False
    new, old = later.entry.defined_names(), earlier.entry.defined_names()
    # The student may have numbered them: part-1.py and part-2.py each have work of their own.
    if _REPEAT.search(earlier.file) and later.file != earlier.file and (old - new) & graded:
        return False
    return not (new and old and new.isdisjoint(old))


def _plain_name(file: str) -> str:
    """Without a browser's number for a second copy, either."""
    return re.sub(r" ?\(\d+\)(?=\.)", "", without_added_suffix(own_name(file))).casefold()
