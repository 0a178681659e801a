"""Finds the students inside zips or folders that each hold a whole section of the class."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from grader.classroom.lms import archive, plain
from grader.classroom.lms.archive import Entry, Notice, is_zip
from grader.classroom.lms.student import Placement
from grader.errors import GradeError
from grader.submission.naming import squashed

IsListed = Callable[[str], bool]  # whether the class list has somebody of this id or name


def opened(
    placements: list[Placement],
    own_names: set[str],
    is_listed: IsListed | None,
    notice: Notice,
    *,
    has_questions: bool,
) -> list[Placement]:
    """Replace each section in a plain layout with the students in it.

    A class list shows which names are students'. Without one, every zip or folder must look
    like a class, since a single student may well hand in two versions of a file.
    """
    by_folder = defaultdict(list)
    for placement in placements:
        by_folder[placement.student].append(placement)
    sections: dict[str, list[Placement]] = {}
    said: dict[str, list[str]] = defaultdict(list)
    for name, files in by_folder.items():
        if is_listed and is_listed(name):
            continue
        inside = _inside(files, own_names, said[name].append, has_questions=has_questions)
        if _is_a_section(inside, own_names, is_listed, sections.values()):
            sections[name] = inside
        elif is_listed is None:
            return placements
    # A section of one student looks like any other folder, unless a larger one lies beside it.
    has_a_class = any(repeat_the_work(inside, own_names) for inside in sections.values())
    if not has_a_class or (is_listed is None and len(sections) < 2):
        return placements
    for name in sections:
        for text in said[name]:
            notice(text)
    return [one for name, files in by_folder.items() for one in sections.get(name, files)]


def _inside(
    files: Sequence[Placement], own_names: set[str], notice: Notice, *, has_questions: bool
) -> list[Placement]:
    """Place the contents of one zip or folder as if they were a whole class."""
    if len(files) == 1 and is_zip(files[0].file):
        try:
            entries = archive.opened(files[0].entry, "", notice)
        except GradeError:
            return []  # It will be reported as one student's damaged work.
    else:
        entries = [replace(one.entry, path=one.file) for one in files]
    found = plain.placements(entries, own_names, has_questions=has_questions)
    placed = {one.entry.path for one in found}
    for entry in entries:
        if entry.path not in placed:
            notice(f"{entry.path} belongs to no student, so it was not graded.")
    return [replace(one, entry=_under(files[0].student, one.entry)) for one in found]


def _under(folder: str, entry: Entry) -> Entry:
    return replace(entry, path=f"{folder}/{entry.path}")


def _is_a_section(
    inside: Sequence[Placement],
    own_names: set[str],
    is_listed: IsListed | None,
    others: Iterable[Sequence[Placement]],
) -> bool:
    names = {one.student for one in inside}
    if is_listed:
        return 2 * sum(map(is_listed, names)) > len(names)
    if not repeat_the_work(inside, own_names):
        return False
    # Versions of one student's work are named alike by everybody: ex2_old.py, or v1.py.
    if any(one.student in names for section in others for one in section):
        return False
    return not any(squashed(own) in squashed(name) for own in own_names for name in names)


def repeat_the_work(placements: Iterable[Placement], own_names: set[str]) -> bool:
    """Tell a class, whose files repeat the functions, from one student, whose files do not."""
    defined: dict[str, set[str]] = defaultdict(set)
    for one in placements:
        names = one.entry.defined_names() & own_names
        defined[one.student] |= {".zip"} if is_zip(one.file) else names
    counts = Counter(name for names in defined.values() for name in names)
    return any(count > 1 for count in counts.values())
