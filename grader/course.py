"""Finds and loads assignments, and the solutions that an instructor keeps beside them."""

import ast
import difflib
import hashlib
import importlib
import os
import sys
import traceback
from pathlib import Path
from types import ModuleType

from grader.authoring.assignment import Assignment
from grader.errors import GradeError
from grader.files import BUNDLED
from grader.submission.naming import Names

SHARED = "shared"  # the folder of assignments/ that every assignment may import from


def available(here: Path) -> dict[str, Path]:
    """Each assignment's folder. A course's own come before the bundled ones."""
    found: dict[str, Path] = {}
    for root in (here, BUNDLED):
        for checks in sorted((root / "assignments").glob("*/checks.py")):
            found.setdefault(checks.parent.name, checks.parent)
    return found


def load(name: str, here: Path) -> Assignment:
    folders = available(here)
    if folder := folders.get(name) or folders.get(name.lower()):
        return load_folder(folder)
    nearest = difflib.get_close_matches(name.lower(), folders, n=1, cutoff=0.4)
    advice = f"Did you mean {nearest[0]}?" if nearest else f"There are: {', '.join(folders)}."
    raise GradeError(f"There is no assignment called {name}. {advice}")


def names_of(assignment: Assignment) -> Names:
    others = [
        name for name in available(assignment.folder.parent.parent) if name != assignment.name
    ]
    return Names(assignment.name, [task.spellings for task in assignment.tasks.values()], others)


def select(here: Path, names: list[str]) -> list[Assignment]:
    """Those named; or else all of this course's own."""
    own = [name for name, folder in available(here).items() if folder.parent.parent == here]
    if not (names or own):
        raise GradeError("There is no assignments/ folder here. Run this in the course's folder.")
    return [load(name, here) for name in names or own]


def load_folder(folder: Path) -> Assignment:
    module = import_file(folder / "checks.py")
    found = [value for value in vars(module).values() if isinstance(value, Assignment)]
    if len(found) != 1:
        raise GradeError(f"{folder / 'checks.py'} must make one Assignment, not {len(found)}.")
    for task in found[0].tasks.values():
        for where in task.unapplied.values():
            raise GradeError(f"{where}: this decorates nothing. Is its `@` missing?")
        if not task.checks:
            raise GradeError(f"{folder / 'checks.py'} has no check for the task {task.name}.")
    if not found[0].max_score:
        raise GradeError(f"{folder / 'checks.py'} declares no task that counts toward the mark.")
    return found[0]


def files_of(assignment: Assignment) -> dict[str, bytes]:
    """What is needed to load an assignment elsewhere, by path within a course."""
    root = assignment.folder.parent
    paths = [*assignment.folder.rglob("*"), *(root / SHARED).rglob("*"), *root.glob("*.py")]
    relative = [path.relative_to(root) for path in sorted(paths) if path.is_file()]
    return {
        f"assignments/{path.as_posix()}": (root / path).read_bytes()
        for path in relative
        if not any(part.startswith((".", "__pycache__")) for part in path.parts)
    }


def read_text(path: Path) -> str:
    if not path.is_file():
        raise GradeError(f"There is no file {path}.")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise GradeError(f"{path} is not in UTF-8. Save it again in that encoding.") from error


def read_code(path: Path) -> str:
    """An author's file, which unlike a student's must parse whole."""
    source = read_text(path)
    try:
        ast.parse(source)
    except (SyntaxError, ValueError) as error:
        line, reason = getattr(error, "lineno", 1), getattr(error, "msg", error)
        raise GradeError(f"{path}, line {line}: {reason}.") from error
    return source


def blame(error: BaseException, root: Path) -> str:
    """An author's slip, with the line of their own code at which it showed."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    message = str(error)
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
        message = error.msg
    own = [place for place in places if place[0].startswith(f"{root}{os.sep}")]
    where = "{}, line {}: ".format(*own[-1]) if own else ""
    return f"{where}{type(error).__name__}: {message}"


def import_file(file: Path) -> ModuleType:
    """Import ROOT/NAME/FILE.py with ROOT as a package, so that `from ..shared import` works."""
    root = file.resolve().parent.parent
    package = f"_course_{hashlib.sha256(os.fsencode(root)).hexdigest()[:12]}"
    if package not in sys.modules:
        sys.modules[package] = ModuleType(package)
        sys.modules[package].__path__ = [str(root)]
    try:
        return importlib.import_module(f"{package}.{file.parent.name}.{file.stem}")
    except Exception as error:
        raise GradeError(blame(error, root)) from error
