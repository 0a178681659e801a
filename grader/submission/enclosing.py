"""Widens a submission whose path lies inside one of the student's packages.

`grade ex2 src/ex2.py` starts in `src/`. If the code says `from src.utils import f`, Python runs it
from the folder above, so the submission must start there too.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from grader.decoding import decode_code
from grader.errors import GradeError
from grader.submission.files import Submission
from grader.submission.imports import is_library

# The dots and the first two names of an import: `from ..a import b`, `from a.b`, or `import a.b`.
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from|import) +(\.*)(\w*)(?:\.| +import[ (]+)?(\w*)")


def with_enclosing_package(submission: Submission) -> Submission:
    """Return a submission that starts above any package which encloses it and which it imports.

    The same files are graded. If there is no such package, the submission is returned unchanged.
    """
    assert submission.folder
    folder = submission.folder.resolve()
    packages = list(_enclosing_packages(submission, folder))
    if not packages:
        return submission
    top = min(packages, key=lambda package: len(package.parts)).parent
    prefix = f"{folder.relative_to(top).as_posix()}/"
    return replace(
        submission,
        folder=top,
        candidates=tuple(prefix + path for path in submission.candidates),
        beside=tuple(prefix + path for path in submission.beside),
    )


def _enclosing_packages(submission: Submission, folder: Path) -> Iterator[Path]:
    """Yield the submission's `folder`, or one above it, for each import that means that folder."""
    by_name = {one.name: one for one in reversed([folder, *folder.parents]) if one.name}
    for path in _scripts(submission, folder):
        around = (folder / path).parents
        for dots, first, second in _imports_in(submission, path):
            if dots:
                if len(dots) < len(around) and around[len(dots) - 1] in folder.parents:
                    yield around[len(dots) - 1]
                continue
            package = by_name.get(first)
            if package is None or _holds(folder, first) or is_library(first):
                continue
            # A folder may only happen to be named after a library that is not installed.
            if _holds(package, "__init__") or _holds(package, second):
                yield package


def _scripts(submission: Submission, folder: Path) -> set[str]:
    """Return the paths of the graded .py files, and of their neighbours in a package."""
    paths = {*submission.candidates, *submission.beside}
    if _holds(folder, "__init__"):
        paths.update(submission.listing(""))
    return {path for path in paths if path.endswith(".py")}


def _imports_in(submission: Submission, path: str) -> list[tuple[str, str, str]]:
    with suppress(GradeError):  # That is reported when the file is graded.
        return _IMPORT.findall(decode_code(path, submission.read(path)))
    return []


def _holds(folder: Path, name: str) -> bool:
    """Say whether a folder holds a module or a subfolder of this name."""
    return bool(name) and ((folder / f"{name}.py").is_file() or (folder / name).is_dir())
