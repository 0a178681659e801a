"""Which files make up a submission."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from grader.errors import GradeError

MAX_FILE_MB = 100
MAX_CODE_FILES = 200
CODE_SUFFIXES = (".py", ".ipynb")
_MAX_DEPTH = 5
_NOT_WORK = {"__macosx", "__pycache__", "venv", "site-packages", "node_modules"}
_EXERCISE = re.compile(r"(?<![a-z])ex(?:ercise)?[ _.-]*0*(\d+)(?:[ _.-]*(reg))?")


@dataclass(frozen=True)
class Submission:
    """Files that stay in a folder of this machine, or that are held in memory."""

    name: str
    candidates: tuple[str, ...]  # where to look for graded functions; other files may be imported
    folder: Path | None = None
    files: dict[str, bytes] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for path in (*self.candidates, str(self.folder)):
            if path != path.encode(errors="replace").decode():
                raise GradeError(f"The name {path} is not in UTF-8. Rename it.")

    def read(self, path: str) -> bytes:
        if self.folder is None or path in self.files:
            return self.files[path]
        return read_limited(self.folder / path)

    def listing(self, directory: str) -> list[str]:
        """The names in one of its directories, given as "" or "a/b/"."""
        if self.folder is None:
            inside = (path[len(directory) :] for path in self.files if path.startswith(directory))
            return sorted({path.split("/")[0] for path in inside})
        return sorted(os.listdir(self.folder / directory))

    def is_directory(self, path: str) -> bool:
        return path not in self.files if self.folder is None else (self.folder / path).is_dir()


def read_limited(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise GradeError(f"There is no file {path}.")
        if path.stat().st_size > MAX_FILE_MB << 20:
            raise GradeError(f"{path.name} is larger than the limit of {MAX_FILE_MB} MB.")
        return path.read_bytes()
    except OSError as error:
        raise GradeError(f"Cannot read {path}: {error.strerror}.") from error


def is_clutter(name: str) -> bool:
    """Whether a tool, and not the student, made this file or folder."""
    return (name.startswith(".") and name != "..") or name.lower() in _NOT_WORK


def is_code(path: str) -> bool:
    return path.lower().endswith(CODE_SUFFIXES)


def exercises_named(path: str) -> set[str]:
    """`Exercise 2 (1).ipynb` names ex2."""
    found = _EXERCISE.findall(path.lower())
    return {f"ex{number}" + ("_reg" if reg else "") for number, reg in found}


def from_memory(name: str, files: dict[str, bytes]) -> Submission:
    return Submission(name, _checked(name, [path for path in files if is_code(path)]), None, files)


def from_path(path: Path) -> Submission:
    if path.is_dir():
        folder = path.resolve()
        return Submission(folder.name, _checked(str(path), _code_under(folder)), folder)
    if not path.exists():
        raise GradeError(f"There is no file {path}.")
    if not is_code(path.name):
        raise GradeError(f"{path} is not a .py file, an .ipynb notebook or a folder.")
    return Submission(path.name, (path.name,), path.absolute().parent)


def find_here(assignment: str, folder: Path) -> Submission:
    """The work that `grade NAME` means when it is given no path."""
    here = sorted(name for name in os.listdir(folder) if is_code(name) and not is_clutter(name))
    names = [name for name in here if PurePosixPath(name).stem.lower() == assignment.lower()]
    # A renamed copy joins them, so that work done in it is not passed over for an untouched stub.
    names += [name for name in here if name not in names and assignment in exercises_named(name)]
    if names:
        return Submission(", ".join(names), tuple(names), folder)
    in_course = folder / "assignments" / assignment / f"{assignment}.py"
    if in_course.is_file():
        return from_path(in_course)
    raise GradeError(
        f"There is no {assignment}.py or {assignment}.ipynb here. Start one with "
        f"`grade init {assignment}`, or name yours: `grade {assignment} PATH`."
    )


def _code_under(folder: Path) -> Iterator[str]:
    for directory, children, names in os.walk(folder):
        here = Path(directory).relative_to(folder)
        descend = len(here.parts) < _MAX_DEPTH and "pyvenv.cfg" not in names
        children[:] = [name for name in children if descend and not is_clutter(name)]
        yield from ((here / n).as_posix() for n in names if is_code(n) and not is_clutter(n))


def _checked(name: str, paths: "Iterator[str] | list[str]") -> tuple[str, ...]:
    found = []
    for path in paths:
        found.append(path)
        if len(found) > MAX_CODE_FILES:
            raise GradeError(f"{name} holds more than {MAX_CODE_FILES} code files.")
    if not found:
        raise GradeError(f"{name} holds no .py file and no .ipynb notebook.")
    return tuple(sorted(found))
