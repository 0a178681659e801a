"""Decides which files make up a submission, and reads them within the limits on size."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

from grader.decoding import without_surrogates
from grader.errors import GradeError
from grader.submission.naming import Names, tops_of

MAX_FILE_MB = 100
MAX_CODE_FILES = 200
MAX_FILES = 2_000
MAX_DATA_FILE_MB = 8  # Larger data files are not copied; graded functions should need none.
TOO_LARGE = " (too large)"  # after the name of such a file, where a note stands in its place
CODE_SUFFIXES = (".py", ".ipynb")
_MAX_DEPTH = 5
_NOT_WORK = {"__macosx", "__pycache__", "venv", "site-packages", "node_modules"}
# What a browser or an editor adds on saving, as in work.py.txt and work.ipynb (1).json.
_ADDED_SUFFIX = re.compile(r"(?is)(.+\.(?:py|ipynb))(?: ?\(\d+\)|-\d)?\.(txt|json|html?|pdf)")


@dataclass(frozen=True)
class Submission:
    """One student's files, which either lie in a folder or are held in memory."""

    name: str
    candidates: tuple[str, ...]  # where to look for graded functions; other files may be imported
    folder: Path | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    beside: tuple[str, ...] = ()  # where to look for a function that the candidates lack
    packages: frozenset[str] = frozenset()  # names of folders that are known to be packages
    is_history: bool = False  # Its cells are all that a kernel has run, old versions included.

    def __post_init__(self) -> None:
        for path in (*self.candidates, str(self.folder)):
            if path != without_surrogates(path):
                raise GradeError(f"The name {path} is not in UTF-8. Rename it.")

    def read(self, path: str) -> bytes:
        """Return the content of one of the files."""
        if self.folder is None or path in self.files:
            return self.files[path]
        return read_limited(self.folder / path)

    def size(self, path: str) -> int:
        """Return a file's size in bytes, or 0 if it cannot be read."""
        if self.folder is None or path in self.files:
            return len(self.files[path])
        try:
            return (self.folder / path).stat().st_size
        except OSError:
            return 0

    def listing(self, directory: str) -> list[str]:
        """List the names in one of the directories, which is given as "" or "a/b/"."""
        if self.folder is not None:
            return sorted(os.listdir(self.folder / directory))
        inside = [path[len(directory) :] for path in self.files if path.startswith(directory)]
        return sorted({path.partition("/")[0] for path in inside})

    def is_directory(self, path: str) -> bool:
        """Say whether `path`, which must exist in the submission, is a directory."""
        if self.folder is None:
            return path not in self.files
        return (self.folder / path).is_dir()

    def copy(self, room: int) -> dict[str, bytes]:
        """Read as many files as fit in `room` bytes, smallest first, and return them by path."""
        copied = {}
        for name, size in sorted(self._sizes.items(), key=lambda item: item[1]):
            room -= size
            if room < 0:
                break
            with suppress(GradeError):
                copied[name] = self.read(name)
        return copied

    @cached_property
    def _sizes(self) -> dict[str, int]:
        """The size in bytes of each submitted file that the student's code may read, by name."""
        if self.folder is None:
            return {name: len(content) for name, content in self.files.items()}
        sizes = {name: self.size(name) for name in islice(files_under(self.folder), MAX_FILES)}
        return {name: size for name, size in sizes.items() if size <= MAX_DATA_FILE_MB << 20}


def read_limited(path: Path) -> bytes:
    """Read a file, or raise a GradeError if it is missing, unreadable or too large."""
    try:
        if not path.is_file():
            raise GradeError(f"There is no file {path}.")
        if path.stat().st_size > MAX_FILE_MB << 20:
            raise GradeError(f"{path.name} is larger than the limit of {MAX_FILE_MB} MB.")
        return path.read_bytes()
    except OSError as error:
        raise GradeError(f"Cannot read {path}: {error.strerror}.") from error


def is_clutter(name: str) -> bool:
    """Say whether a tool, and not the student, made the file or folder of this name."""
    return (name.startswith(".") and name != "..") or name.lower() in _NOT_WORK


def is_code(path: str) -> bool:
    """Say whether a file is named as a Python script or a notebook."""
    return path.lower().endswith(CODE_SUFFIXES)


def without_added_suffix(path: str) -> str:
    """Return a code file's name without any suffix added in saving: a.py for a.py.txt."""
    found = _ADDED_SUFFIX.fullmatch(path)
    return found[1] if found else path


def is_code_saved_as_text(path: str) -> bool:
    """Say whether a file is a script or a notebook with .txt or .json added to its name."""
    return without_added_suffix(path) != path and path.lower().endswith((".txt", ".json"))


def from_memory(name: str, files: dict[str, bytes]) -> Submission:
    """Make a submission called `name` from the contents of its files, keyed by path.

    Code that was saved as text, such as a.py.txt, is also added as a.py. If the student handed in
    real code files too, and none is a.py or a.ipynb, the added file is searched only for functions
    that the real files lack.
    """
    stems = {posixpath.splitext(path)[0] for path in files if is_code(path)}
    files, beside = dict(files), []
    for path in [path for path in files if is_code_saved_as_text(path)][:MAX_CODE_FILES]:
        stem, suffix = posixpath.splitext(without_added_suffix(path))
        own = stem + suffix
        if own in files:
            own = f"{stem} (saved as text){suffix}"
        files[own] = files[path]
        if stems and stem not in stems:
            beside.append(own)
    candidates = code_files(name, [path for path in files if path not in beside])
    return Submission(name, candidates, None, files, tuple(beside))


def from_path(path: Path) -> Submission:
    """Make a submission from a code file or a folder on this machine."""
    if path.is_dir():
        folder = path.resolve()
        return Submission(folder.name, code_files(str(path), files_under(folder)), folder)
    if not path.exists():
        raise GradeError(f"There is no file {path}.")
    if not (is_code(path.name) or is_code_saved_as_text(path.name)):
        raise GradeError(f"{path} is not a .py file, an .ipynb notebook or a folder.")
    return Submission(path.name, (path.name,), path.absolute().parent)


def find_here(names: Names, folder: Path) -> Submission:
    """Find the student's files in `folder`, for when `grade NAME` is run without a path."""
    assignment = names.assignment
    here = sorted(name for name in os.listdir(folder) if is_code(name) and not is_clutter(name))
    # A renamed copy joins in, so that work done in it is not passed over for an untouched stub.
    chosen = [name for name in here if names.is_assignment(name)]
    chosen.sort(key=lambda name: PurePosixPath(name).stem.lower() != assignment.lower())
    one_function = tuple(name for name in here if names.is_function(PurePosixPath(name).stem))
    if chosen:
        return Submission(", ".join(chosen), tuple(chosen), folder, beside=one_function)
    in_course = folder / "assignments" / assignment / f"{assignment}.py"
    if in_course.is_file():
        return from_path(in_course)
    if one_function:
        return Submission(", ".join(one_function), one_function, folder)
    wanted = " or ".join(tops_of(names.modules)) or f"{assignment}.py or {assignment}.ipynb"
    raise GradeError(
        f"There is no {wanted} here. Start one with "
        f"`grade init {assignment}`, or name yours: `grade {assignment} PATH`."
    )


def files_under(folder: Path) -> Iterator[str]:
    """Yield the relative paths of the student's files in a folder, the shallowest first."""
    directories = [""]
    for directory in directories:
        try:
            entries = sorted(os.scandir(folder / directory), key=lambda entry: entry.name)
        except OSError:
            continue
        is_environment = any(entry.name == "pyvenv.cfg" for entry in entries)
        for entry in entries:
            if is_clutter(entry.name):
                continue
            if not entry.is_dir():
                yield directory + entry.name
            elif directory.count("/") < _MAX_DEPTH and not (is_environment or _leads_away(entry)):
                directories.append(f"{directory}{entry.name}/")


def _leads_away(folder: os.DirEntry[str]) -> bool:
    """Say whether a folder is a link or another disk, such as the whole of a student's Drive."""
    return folder.is_symlink() or os.path.ismount(folder)


def code_files(name: str, paths: Iterable[str]) -> tuple[str, ...]:
    """Return the .py and .ipynb files among `paths`. Raise GradeError if none, or too many.

    `name` is the submission's name, for the error message.
    """
    code, others = [], []
    for path in paths:
        if is_code(path):
            code.append(path)
        else:
            others.append(path)
        if len(code) > MAX_CODE_FILES:
            raise GradeError(f"{name} holds more than {MAX_CODE_FILES} code files.")
    if not code:
        raise GradeError(f"{name} holds no .py file and no .ipynb notebook{_hint_from(others)}.")
    return tuple(sorted(code))


def _hint_from(paths: list[str]) -> str:
    """Return text to append to the error message that says a submission has no code.

    `paths` are the files that were handed in. Examples are ". Rename a.py.txt to a.py" and ", only
    notes.pdf".
    """
    for path in paths:
        if is_code_saved_as_text(path):
            return f". Rename {path} to {without_added_suffix(path)}"
        if (original := without_added_suffix(path)) != path:
            return f". {path} is a page that shows code, and {original} itself is needed"
    if not paths:
        return ""
    more = f" and {len(paths) - 3} more" if len(paths) > 3 else ""
    return f", only {', '.join(paths[:3])}{more}"
