"""Finds and loads assignments, and the solutions that an instructor keeps beside them."""

import ast
import difflib
import hashlib
import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType

from grader.authoring.assignment import Assignment
from grader.authoring.slips import blame
from grader.errors import GradeError
from grader.files import BUNDLED
from grader.submission.naming import Names

SHARED = "shared"  # the folder of assignments/ that every assignment may import from


def available(here: Path) -> dict[str, Path]:
    """Each assignment's folder. A course's own come first, even from one of its subfolders."""
    found: dict[str, Path] = {}
    for root in (here, *here.absolute().parents, BUNDLED):
        for checks in sorted((root / "assignments").glob("*/checks.py")):
            found.setdefault(checks.parent.name, checks.parent)
    return found


def load(name: str, here: Path) -> Assignment:
    folders = available(here)
    if folder := folders.get(name) or folders.get(name.lower()):
        _refuse_if_a_strangers(folder, here)
        return load_folder(folder)
    nearest = difflib.get_close_matches(name.lower(), folders, n=1, cutoff=0.4)
    advice = f"Did you mean {nearest[0]}?" if nearest else f"There are: {', '.join(folders)}."
    raise GradeError(f"There is no assignment called {name}. {advice}")


def _refuse_if_a_strangers(folder: Path, here: Path) -> None:
    """Anybody may have put an assignments/ in a shared folder above this one, and it is code."""
    course = folder.parent.parent
    if course in (here, BUNDLED) or sys.platform == "win32":
        return
    if folder.stat().st_uid not in (0, os.getuid(), here.stat().st_uid):
        raise GradeError(f"{folder} belongs to another user. To use it, run this in {course}.")


def passed_over(assignment: Assignment, work: Path) -> Path | None:
    """Another version of the assignment, which lies beside or above the work."""
    for root in (work.resolve(), *work.resolve().parents):
        folder = root / "assignments" / assignment.name
        if (folder / "checks.py").is_file():
            return None if folder.resolve() == assignment.folder else folder
    return None


def names_of(assignment: Assignment) -> Names:
    others = [
        name for name in available(assignment.folder.parent.parent) if name != assignment.name
    ]
    spellings = dict.fromkeys(task.spellings for task in assignment.tasks.values())
    return Names(assignment.name, list(spellings), others)


def select(here: Path, names: list[str]) -> list[Assignment]:
    """Those named; or else all of this course's own."""
    own = [name for name, folder in available(here).items() if folder.parent.parent == here]
    if not (names or own):
        raise GradeError("There is no assignments/ folder here. Run this in the course's folder.")
    return [load(name, here) for name in names or own]


def load_folder(folder: Path) -> Assignment:
    return assignment_in(import_file(folder / "checks.py"), folder)


def assignment_in(module: ModuleType, folder: Path) -> Assignment:
    found = [value for value in vars(module).values() if isinstance(value, Assignment)]
    if len(found) != 1:
        raise GradeError(f"{folder / 'checks.py'} must make one Assignment, not {len(found)}.")
    for task in found[0].tasks.values():
        for where in task.unapplied.values():
            raise GradeError(f"{where}: this decorates nothing. Is its `@` missing?")
        if not (task.checks or task.signature.methods or (task.given and task.signature.method)):
            raise GradeError(f"{task.where}: there is no check for the task {task.name}.")
    if not found[0].max_score:
        raise GradeError(f"{folder / 'checks.py'} declares no task that counts toward the mark.")
    # Each worker would otherwise import it again, on the student's clock.
    if "pandas" in sys.modules and any(map(_is_from_pandas, vars(module).values())):
        found[0].preload = tuple(dict.fromkeys([*found[0].preload, "pandas"]))
    return found[0]


def _is_from_pandas(value: object) -> bool:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    return str(name).partition(".")[0] == "pandas"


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


def import_afresh(file: Path) -> ModuleType:
    """A second copy of a module, which may be changed without the first one knowing."""
    first = import_file(file)
    assert first.__spec__ and first.__spec__.loader
    module = importlib.util.module_from_spec(first.__spec__)
    first.__spec__.loader.exec_module(module)
    return module
