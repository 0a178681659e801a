"""Finds and arranges the work on an assignment whose stub has several modules."""

import os
import posixpath
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path, PurePosixPath

from grader.submission.files import Submission, code_files, files_under, is_clutter
from grader.submission.naming import Names, dotted, tops_of


def find_around(names: Names, folder: Path) -> Submission | None:
    """Find work that is laid out as the stub is, in `folder` or in one above it.

    The stub itself is taken only if there is nothing else, as when its author tries it.
    """
    if not names.modules:
        return None
    stub = folder / "assignments" / names.assignment
    for root in (folder, *folder.parents):
        if (root.parent.name, root.name) == ("assignments", names.assignment):
            stub = root
        elif found := _work_in(names, root):
            return found
        if (root / "assignments" / names.assignment).is_dir():  # the top of the released folder
            break
    return _work_in(names, stub)


def _work_in(names: Names, root: Path) -> Submission | None:
    """Return the stub's packages in `root` and the code files beside them, or else None."""
    if not any(os.path.isfile(root / path) for path in names.modules):
        return None
    paths = [name for name in os.listdir(root) if (root / name).is_file() and not is_clutter(name)]
    for top in tops_of(names.modules):
        paths += [top + path for path in files_under(root / top)]
    found = _without_scripts(Submission("", code_files(str(root), paths), root), names)
    return replace(found, name=", ".join(tops_of(found.candidates)))


def arranged(submission: Submission, names: Names) -> Submission:
    """Return a submission as it is to be read, given that the stub may be a package."""
    for top in tops_of(names.modules):
        if top.endswith("/") and submission.folder is None:  # It has been handed in.
            submission = _completed(_in_its_folder(submission, names, top), names, top)
    inits = [PurePosixPath(path) for path in names.modules if path.endswith("/__init__.py")]
    outermost = [init for init in inits if init.parent.with_name(init.name) not in inits]
    packages = frozenset(init.parent.name for init in outermost)
    return replace(_without_scripts(submission, names), packages=packages)


def _in_its_folder(submission: Submission, names: Names, package: str) -> Submission:
    """Put a package's modules back in a folder of its name, if they were handed in without one.

    That happens when a student uploads the files one by one, or zips what is inside the folder.
    """
    if any(f"/{package}" in f"/{path}" for path in submission.candidates):
        return submission
    folders = _folders_like(submission, names, package)
    if not folders:
        return submission
    folder = max(folders, key=lambda one: (folders[one], -len(one)))
    inside = [path for path in submission.candidates if path.startswith(folder)]
    code = b"\n".join(map(submission.read, inside)).decode(errors="replace")
    imported = set(re.findall(r"(?m)^\s*(?:from|import) +(\.|\w+)", code))
    if imported.isdisjoint([".", package[:-1]]) or PurePosixPath(folder).name in imported:
        return submission  # They are loose scripts, or the student has renamed the package.
    moved = {}
    for path in inside:
        own = path.removeprefix(folder)
        is_loose = own in names.modules or (names.is_assignment(own) and "/" not in own)
        if package + own in names.modules or (own.endswith(".py") and not is_loose):
            moved[path] = folder + package + own
    return replace(
        submission,
        candidates=tuple(moved.get(path, path) for path in submission.candidates),
        files={moved.get(path, path): content for path, content in submission.files.items()},
    )


def _completed(submission: Submission, names: Names, package: str) -> Submission:
    """Add any module of a package that holds no task and is missing, as the stub has it.

    A student may well hand in only the files that they changed.
    """
    with_tasks = [f".{home.module}" for home in names.homes.values()]
    added, present = {}, set(map(str.lower, submission.files))
    for folder in _folders_like(submission, names, package):
        if not f"/{folder}".endswith(f"/{package}"):
            continue
        for path, text in names.modules.items():
            own = folder.removesuffix(package) + path
            is_supplied = not f".{dotted(path)}".endswith(tuple(with_tasks))
            if path.startswith(package) and is_supplied and own.lower() not in present:
                added[own] = text.encode()
    return replace(submission, files={**submission.files, **added}) if added else submission


def _folders_like(submission: Submission, names: Names, package: str) -> Counter[str]:
    """Count, for each of the submission's folders, how many of a package's modules it holds."""
    modules = [path.removeprefix(package) for path in names.modules if path.startswith(package)]
    return Counter(
        path.removesuffix(module)
        for path in submission.candidates
        for module in modules
        if f"/{path}".endswith(f"/{module}") and module != "__init__.py"
    )


def _without_scripts(submission: Submission, names: Names) -> Submission:
    """Return the submission with only the stub's packages and modules as its candidates.

    A package is meant to work by itself, so the tests and scripts that come with it are never run
    to set it up. They are searched only for a function that it lacks.
    """
    tops = [f"/{top.lower()}" for top in tops_of(names.modules)]
    in_stub = [one for one in submission.candidates if any(t in f"/{one.lower()}" for t in tops)]
    if not in_stub:
        return submission
    own, others = [], []
    for path in submission.candidates:
        if path in in_stub or names.is_assignment(posixpath.basename(path)):
            own.append(path)
        else:
            others.append(path)
    return replace(submission, candidates=tuple(own), beside=(*submission.beside, *others))
