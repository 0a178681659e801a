"""A submission's modules, and which of them each import means."""

import ast
import importlib.machinery
import posixpath
import sys
from collections.abc import Sequence
from functools import cache

from grader.errors import GradeError
from grader.result import Place
from grader.submission.files import Submission
from grader.submission.module import Module
from grader.submission.names import Import
from grader.submission.parsing import MIXED_TABS
from grader.submission.source import Cells, Source, read_source
from grader.submission.text import code_in

MAX_CHARACTERS = 1_000_000  # of code in one file
MAX_CHARACTERS_IN_ALL = 3_000_000
_NOTEBOOK_IMPORTERS = ("ipynb.fs.full.", "ipynb.fs.defs.")


class Project:
    def __init__(self, submission: Submission) -> None:
        self._submission = submission
        self._listing = cache(submission.listing)
        self._modules: dict[str, Module] = {}
        self._written: dict[str, str] = {}  # by `%%writefile`: the path, and its module's
        self._room = MAX_CHARACTERS_IN_ALL
        self.unreadable: dict[str, GradeError] = {}
        # The smallest first, so that it is the bulky files which are left out for want of room.
        for path in sorted(submission.candidates, key=submission.size):
            self.module(path)
        readable = [path for path in submission.candidates if path not in self.unreadable]
        self.candidates = [self.module(path) for path in readable]
        self.written = [self.module(path) for path in self._written.values()]
        self.beside = [self.module(path) for path in submission.beside]

    def module(self, path: str) -> Module:
        """A file's module. A folder's path ends with a slash, and stands for its __init__.py."""
        if path not in self._modules:
            try:
                self._add(self._read(path))
            except (GradeError, RecursionError) as error:
                if isinstance(error, RecursionError):
                    error = GradeError(f"{path} is nested too deeply to be read.")
                self.unreadable[path] = error
                self._add(Source(path))
        return self._modules[path]

    def loaded(self, path: str) -> Module | None:
        return self._modules.get(path)

    def places(self, frames: Sequence[tuple[str, int]]) -> tuple[Place, ...]:
        """The last few of a traceback. The worker is not trusted to name real files."""
        found = [(self.loaded(path), line) for path, line in frames[-8:]]
        return tuple(module.source.place(line) for module, line in found if module)

    def remarks(self) -> list[str]:
        remarks = [f"{error} It was left out." for error in self.unreadable.values()]
        for path, module in self._modules.items():
            if any(hasattr(statement, MIXED_TABS) for statement in module.source.statements):
                remarks.append(
                    f"{path} mixes tabs and spaces, which Python refuses. Indent with spaces alone."
                )
        return remarks

    def resolve(self, importer: str, name: str) -> str | None:
        """The student's own file or folder that a top-level import, or a `%run`, means."""
        folder = _folder_of(importer)
        if not name:  # from . import x
            return folder
        if name.startswith("./"):
            return self._to_run(folder, name)
        for place in self._search_path(importer):
            found = self.child(place, name)
            if found and found != importer:
                return found if self._hides_a_library(found, name) or not _exists(name) else None
        return None

    def child(self, folder: str, name: str) -> str | None:
        if not _is_folder(folder):
            return None
        inside = folder.removeprefix("./")
        if script := self._file_in(folder, f"{name}.py"):
            return script
        if name in self._listing(inside) and self._submission.is_directory(inside + name):
            return f"{inside}{name}/"
        return self._file_in(folder, f"{name}.ipynb")

    def with_imported(self, modules: list[Module]) -> list[Module]:
        """These modules, and the student's own modules that they import."""
        found = list(dict.fromkeys(modules))
        for module in found:
            imported = [name for node in module.imports for name in imported_modules(node)]
            for name in dict.fromkeys(imported):
                path = self.resolve(module.path, first_part(name)[0])
                if path and self.module(path) not in found:
                    found.append(self.module(path))
        return found

    def _read(self, path: str) -> Source:
        file = self._file_in(path, "__init__.py") if _is_folder(path) else path
        if file is None:
            return Source(path)
        source = read_source(file, self._code(file), self._open_to_run)
        source.path = path
        return source

    def _add(self, source: Source) -> None:
        module = self._modules[source.path] = Module(source)
        for node in module.imports:
            if isinstance(node, ast.ImportFrom) and node.module:
                for prefix in _NOTEBOOK_IMPORTERS:
                    node.module = node.module.removeprefix(prefix)
        for name, written in source.written.items():
            self._written[posixpath.join(posixpath.dirname(source.path), name)] = written.path
            self._add(written)

    def _code(self, path: str) -> Cells:
        cells = code_in(path, self._submission.read(path))
        size = sum(map(len, cells.values()))
        if size > MAX_CHARACTERS:
            raise GradeError(f"{path} holds more than {MAX_CHARACTERS:,} characters of code.")
        if size > self._room:
            limit = f"{MAX_CHARACTERS_IN_ALL:,} characters of code"
            raise GradeError(f"{path} takes the submission past its limit of {limit}.")
        self._room -= max(size, 1000)  # so that files which run one another soon come to an end
        return cells

    def _open_to_run(self, folder: str, name: str) -> tuple[str, Cells] | None:
        path = self._to_run(f"{folder or '.'}/", name)
        if path is None or path in self._written.values():
            return None
        try:
            return path, self._code(path)
        except GradeError as error:
            self.unreadable[path] = error
            return None

    def _to_run(self, folder: str, name: str) -> str | None:
        *folders, file = posixpath.normpath(name).split("/")
        place = self._descend(folder, folders)
        if place is None:
            return None
        return self._file_in(place, file) or self._file_in(place, f"{file}.py")

    def _search_path(self, importer: str) -> list[str]:
        folder = _folder_of(importer)
        added = dict.fromkeys(self.module(importer).added_to_path)
        places = [self._descend(folder, entry.split("/")) for entry in added]
        places.append(folder)
        while folder != "./":
            places.append(folder := _folder_of(folder.rstrip("/")))
        return [place for place in places if place]

    def _descend(self, folder: str, parts: list[str]) -> str | None:
        for part in parts:
            inside = folder.removeprefix("./")
            if part == ".." and inside:
                folder = _folder_of(folder.rstrip("/"))
            elif part in self._listing(inside) and self._submission.is_directory(inside + part):
                folder = f"{inside}{part}/"
            else:
                return None
        return folder

    def _hides_a_library(self, path: str, name: str) -> bool:
        """As in Python, a bare folder, a notebook or another letter case hides none."""
        if _is_folder(path):
            return self._file_in(path, "__init__.py") is not None
        return path.endswith(f"{name}.py")

    def _file_in(self, folder: str, name: str) -> str | None:
        inside = folder.removeprefix("./")
        if inside + name in self._written:
            return self._written[inside + name]
        matches = [entry for entry in self._listing(inside) if entry.lower() == name.lower()]
        if not matches:
            return None
        path = inside + (name if name in matches else matches[0])
        return None if self._submission.is_directory(path) else path


def imported_modules(statement: Import) -> list[str]:
    if isinstance(statement, ast.ImportFrom):
        return [statement.module or ""]
    return [alias.name for alias in statement.names]


def first_part(module: str) -> tuple[str, list[str]]:
    """A dotted name's first part, and the rest. The path of a `%run` is all one part."""
    first, *rest = [module] if module.startswith("./") else module.split(".")
    return first, rest


def _exists(library: str) -> bool:
    spec = importlib.machinery.PathFinder.find_spec(library)
    return library in sys.stdlib_module_names or bool(spec and spec.origin)


def _is_folder(path: str) -> bool:
    return path.endswith("/")


def _folder_of(path: str) -> str:
    return (posixpath.dirname(path) or ".") + "/"
