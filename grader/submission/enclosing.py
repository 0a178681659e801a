"""Widens a submission whose path lies inside one of the student's packages.

`grade ex2 src/ex2.py` starts in `src/`. If the code says `from src.utils import f`, Python runs it
from the folder above, so the submission must start there too.
"""

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from grader.decoding import decode_code
from grader.errors import GradeError
from grader.submission.files import Submission
from grader.submission.imports import imported_modules, is_library
from grader.submission.module import Module
from grader.submission.names import Import, all_statements
from grader.submission.project import Project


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
    phrases = ["from ..", *(f"{word} {name}" for name in by_name for word in ("from", "import"))]
    for module in _modules_with(phrases, submission):
        around = (folder / module.path).parents
        for statement in _unguarded_imports(module):
            if dots := getattr(statement, "level", 0):
                if dots < len(around) and around[dots - 1] in folder.parents:
                    yield around[dots - 1]
                continue
            for dotted in imported_modules(statement):
                first, *rest = dotted.split(".")
                package = by_name.get(first)
                if package is None or _holds(folder, first) or is_library(first):
                    continue
                # A folder may only happen to be named after a library that is not installed.
                inside = ["__init__", *rest[:1], *(alias.name for alias in statement.names)]
                if any(_holds(package, name) for name in inside):
                    yield package


def _modules_with(phrases: list[str], submission: Submission) -> list[Module]:
    """Parse those graded files, and their neighbours in a package, that hold one of the phrases.

    Most work has none, and is then spared from being parsed twice.
    """
    paths = {*submission.candidates, *submission.beside}
    assert submission.folder
    if _holds(submission.folder, "__init__"):
        paths.update(file.name for file in submission.folder.glob("*.py"))
    chosen = []
    for path in sorted(paths):
        with suppress(GradeError):  # That is reported when the file is graded.
            text = decode_code(path, submission.read(path))
            if any(phrase in text for phrase in phrases):
                chosen.append(path)
    return Project(replace(submission, candidates=tuple(chosen), beside=())).candidates


def _unguarded_imports(module: Module) -> list[Import]:
    """List a file's imports that are outside any `try`. One inside may have a fallback."""
    guarded: set[ast.stmt] = set()
    for statement in all_statements(module.source.statements):
        if isinstance(statement, ast.Try) and statement not in guarded:
            guarded.update(all_statements([statement]))
    return [statement for statement in module.all_imports if statement not in guarded]


def _holds(folder: Path, name: str) -> bool:
    """Say whether a folder holds a module or a subfolder of this name."""
    return (folder / f"{name}.py").is_file() or (folder / name).is_dir()
