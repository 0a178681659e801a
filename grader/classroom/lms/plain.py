"""Finds the owners of files in the plain layout, where each is named after its student.

A student's work may be a file, a zip or a folder. A zip or a folder may also hold a whole section
of the class. `own_names` are the assignment's file and function names, which show that something is
one student's work.
"""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from grader.classroom.doubt import Notice, Notify
from grader.classroom.lms import archive
from grader.classroom.lms.archive import Entry, is_work, is_zip
from grader.classroom.lms.student import PlacedFile
from grader.errors import GradeError
from grader.submission.files import without_added_suffix
from grader.submission.naming import squashed

IsListed = Callable[[str], bool]  # whether the class list has somebody of this id or name


def placements(
    entries: Sequence[Entry], own_names: set[str], *, has_questions: bool
) -> list[PlacedFile]:
    """List the files with their owners, where each file or folder is named after its student.

    `own_names` has the names of the assignment and of its functions. If the assignment has written
    questions (`has_questions`), files such as ada-answers.md are included too.
    """
    found = list(_work(entries, own_names))
    if has_questions:
        found += list(_beside(entries, found))
    return found


def _work(entries: Sequence[Entry], own_names: set[str]) -> Iterator[PlacedFile]:
    """Yield each file of a class's download with its owner, whose name is in its path.

    Both ada.py and ada/hw.py belong to "ada". A folder that wraps the whole download is ignored.
    `own_names`, the names of the assignment and its functions, help to tell such a folder from one
    student's.
    """
    work, wrapper = [entry.path for entry in entries if is_work(entry.path)], ""
    while inner := _enclosing_folder([path[len(wrapper) :] for path in work], own_names):
        wrapper += inner
    for entry in entries:
        if not entry.path.startswith(wrapper):
            continue
        first, _, rest = entry.path[len(wrapper) :].partition("/")
        if rest:
            yield PlacedFile(entry, first, file=rest)
        elif is_work(first):
            yield PlacedFile(entry, _stem(first), file=first)


def _beside(entries: Sequence[Entry], placed: Sequence[PlacedFile]) -> Iterator[PlacedFile]:
    """Yield each extra file that is named after a student's submission, with its owner.

    For example, ada-answers.md belongs to the owner of ada.py. `placed` has the files whose owners
    are already known.
    """
    owners = {
        _stem(work.entry.path): work.student for work in placed if _stem(work.file) == work.student
    }
    taken = {work.entry.path for work in placed}
    for entry in (entry for entry in entries if entry.path not in taken):
        ends = [index for index, letter in enumerate(entry.path) if letter in ".-_ "]
        if stems := [entry.path[:end] for end in ends if entry.path[:end] in owners]:
            yield PlacedFile(entry, owners[stems[-1]], file=posixpath.basename(entry.path))


def _stem(name: str) -> str:
    return posixpath.splitext(without_added_suffix(name))[0]


def _enclosing_folder(paths: list[str], own_names: set[str]) -> str:
    """Return the top folder that contains all of `paths`, unless it is one student's work.

    Return "" if it is, or if there is no such folder. The folder is taken for one student's work if
    it holds just one code file, or if at least half of the names in it are in `own_names`, the
    names of the assignment and its functions.
    """
    tops = {path.partition("/")[0] for path in paths}
    if len(tops) != 1 or not all("/" in path for path in paths):
        return ""
    inside = {path.split("/")[1] for path in paths}
    stems = {squashed(_stem(name)) for name in inside}
    folders = [name for name in inside if not is_work(name)]
    own = stems.intersection(map(squashed, own_names))
    is_one_student = 2 * len(own) >= len(stems) or (len(inside) == 1 and not folders)
    return "" if is_one_student else f"{tops.pop()}/"


def with_sections_opened(
    placements: list[PlacedFile],
    own_names: set[str],
    is_listed: IsListed | None,
    notify: Notify,
    *,
    has_questions: bool,
) -> list[PlacedFile]:
    """Return `placements`, with each zip or folder of several students' work split by student.

    Such a zip or folder is called a section, as in a section of a large class. `is_listed` says
    whether a name is in the class list. If `is_listed` is None, nothing is split unless every zip
    or folder looks like a section, since one student's two versions of a file could be mistaken for
    two students.

    `own_names` has the names of the assignment and of its functions. `has_questions` says whether
    the assignment has written questions.
    """
    by_folder = defaultdict(list)
    for placement in placements:
        by_folder[placement.student].append(placement)
    sections: dict[str, list[PlacedFile]] = {}
    notices: dict[str, list[Notice]] = defaultdict(list)
    for name, files in by_folder.items():
        if is_listed and is_listed(name):
            continue
        inside = _inside(files, own_names, notices[name].append, has_questions=has_questions)
        if _is_a_section(inside, own_names, is_listed, sections.values()):
            sections[name] = inside
        elif is_listed is None:
            return placements
    # A section of one student looks like any other folder, unless a larger one lies beside it.
    has_a_class = any(is_work_of_several(inside, own_names) for inside in sections.values())
    if not has_a_class or (is_listed is None and len(sections) < 2):
        return placements
    for name in sections:
        for notice in notices[name]:
            notify(notice)
    opened = []
    for name, files in by_folder.items():
        opened += sections.get(name, files)
    return opened


def _inside(
    files: Sequence[PlacedFile], own_names: set[str], notify: Notify, *, has_questions: bool
) -> list[PlacedFile]:
    """Treat one zip or folder as the work of many students, and find each file's owner.

    `files` is that zip, or the files of that folder. Return the files inside, each with its
    student. `own_names` has the names of the assignment and of its functions, by which a student's
    work is recognised. If `has_questions` is true, written answers such as ada-answers.md are
    included too.
    """
    if len(files) == 1 and is_zip(files[0].file):
        try:
            entries = archive.opened(files[0].entry, "", notify)
        except GradeError:
            return []  # It will be reported as one student's damaged work.
    else:
        entries = [replace(placed_file.entry, path=placed_file.file) for placed_file in files]
    found = placements(entries, own_names, has_questions=has_questions)
    placed = {placed_file.entry.path for placed_file in found}
    for entry in entries:
        if entry.path not in placed:
            notify(Notice("no_owner", f"{entry.path} belongs to no student, so it was not graded."))
    return [
        replace(placed_file, entry=_under(files[0].student, placed_file.entry))
        for placed_file in found
    ]


def _under(folder: str, entry: Entry) -> Entry:
    return replace(entry, path=f"{folder}/{entry.path}")


def _is_a_section(
    inside: Sequence[PlacedFile],
    own_names: set[str],
    is_listed: IsListed | None,
    others: Iterable[Sequence[PlacedFile]],
) -> bool:
    """Say whether a zip or folder holds several students' work, such as one section of a class.

    `inside` are its files. `own_names` has the names of the assignment and of its functions.
    `is_listed` says whether a name is in the class list. `others` has the files of each section
    that has already been found.
    """
    names = {file.student for file in inside}
    if is_listed:
        return 2 * sum(map(is_listed, names)) > len(names)
    if not is_work_of_several(inside, own_names):
        return False
    # Versions of one student's work are named alike by everybody: ex2_old.py, or v1.py.
    for section in others:
        if any(placed.student in names for placed in section):
            return False
    return not any(squashed(own) in squashed(name) for own in own_names for name in names)


def is_work_of_several(placements: Iterable[PlacedFile], own_names: set[str]) -> bool:
    """Say whether these files come from several students, and not from one.

    Each file comes with a guess at its owner. Return True if two different owners each have a zip,
    or if a function named in `own_names` is defined by two different owners. `own_names` has the
    names that the assignment asks for.
    """
    defined: dict[str, set[str]] = defaultdict(set)
    for placed in placements:
        if is_zip(placed.file):
            defined[placed.student].add(".zip")
        else:
            defined[placed.student] |= placed.entry.defined_names() & own_names
    counts = Counter(name for names in defined.values() for name in names)
    return any(count > 1 for count in counts.values())
