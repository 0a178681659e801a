"""The plain layout, in which each file, zip or folder is named after its student."""

import posixpath
from collections.abc import Iterator, Sequence

from grader.classroom.lms.archive import Entry, is_work
from grader.classroom.lms.student import Placement
from grader.submission.files import without_added_suffix
from grader.submission.naming import squashed


def placements(
    entries: Sequence[Entry], own_names: set[str], *, has_questions: bool
) -> list[Placement]:
    found = list(_work(entries, own_names))
    if has_questions:
        found += list(_beside(entries, found))
    return found


def _work(entries: Sequence[Entry], own_names: set[str]) -> Iterator[Placement]:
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
