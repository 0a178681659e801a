"""A submission's modules, and which of them each import means."""

import ast
import importlib.machinery
import posixpath
import sys

from grader.errors import GradeError
from grader.submission.files import Submission
from grader.submission.module import Module
from grader.submission.names import Import
from grader.submission.parsing import MIXED_TABS
from grader.submission.source import Source, read_source


class Project:
    def __init__(self, submission: Submission) -> None:
        self._submission = submission
        self._modules: dict[str, Module] = {}
        self.unreadable: dict[str, GradeError] = {}
        candidates = [self.module(path) for path in submission.candidates]
        self.candidates = [module for module in candidates if module.path not in self.unreadable]

    def module(self, path: str) -> Module:
        """A file's module. A folder's path ends with a slash, and stands for its __init__.py."""
        if path not in self._modules:
            file = self._file_in(path, "__init__") if _is_folder(path) else path
            try:
                source = read_source(file, self._submission.read(file)) if file else Source(path)
                source.path = path
                self._modules[path] = Module(source)
            except (GradeError, RecursionError) as error:
                if isinstance(error, RecursionError):
                    error = GradeError(f"{path} is nested too deeply to be read.")
                self.unreadable[path] = error
                self._modules[path] = Module(Source(path))
        return self._modules[path]

    def remarks(self) -> list[str]:
        return [f"{error} It was left out." for error in self.unreadable.values()] + [
            f"{path} mixes tabs and spaces, which Python refuses. Indent with spaces alone."
            for path, module in self._modules.items()
            if any(hasattr(statement, MIXED_TABS) for statement in module.source.statements)
        ]

    def loaded(self, path: str) -> Module | None:
        return self._modules.get(path)

    def resolve(self, importer: str, name: str) -> str | None:
        """The student's own file or folder that a top-level import means, if any."""
        folder = _folder_of(importer)
        if not name:  # from . import x
            return folder
        places: list[str | None] = []
        for added in self.module(importer).added_to_path:
            places.append(folder)
            for part in added.split("/"):
                places[-1] = places[-1] and self.child(places[-1], part)
        places.append(folder)
        while folder != "./":
            places.append(folder := _folder_of(folder.rstrip("/")))
        for place in filter(None, places):
            if (found := self.child(place, name)) and found != importer:
                # As in Python, a bare folder or another letter case hides no library.
                exact = found.endswith(f"{name}.py") or (
                    _is_folder(found) and self._file_in(found, "__init__")
                )
                return found if exact or not _is_installed(name) else None
        return None

    def child(self, folder: str, name: str) -> str | None:
        if not _is_folder(folder):
            return None
        if file := self._file_in(folder, name):
            return file
        inside = folder.removeprefix("./")
        if name in self._submission.listing(inside) and self._submission.is_directory(
            inside + name
        ):
            return f"{inside}{name}/"
        return None

    def with_siblings(self, modules: list[Module]) -> list[Module]:
        """These modules, and the student's own modules that they import."""
        found = list(modules)
        for module in found:
            for statement in module.imports:
                for name in imported_modules(statement):
                    path = self.resolve(module.path, name.split(".")[0])
                    if path and self.module(path) not in found:
                        found.append(self.module(path))
        return found

    def _file_in(self, folder: str, name: str) -> str | None:
        inside = folder.removeprefix("./")
        entries = self._submission.listing(inside)
        wanted = f"{name}.py"
        matches = [entry for entry in entries if entry.lower() == wanted.lower()]
        return inside + min(matches, key=lambda entry: entry != wanted) if matches else None


def imported_modules(statement: Import) -> list[str]:
    if isinstance(statement, ast.ImportFrom):
        return [statement.module or ""]
    return [alias.name for alias in statement.names]


def _is_installed(name: str) -> bool:
    spec = importlib.machinery.PathFinder.find_spec(name)
    return name in sys.stdlib_module_names or bool(spec and spec.origin)


def _is_folder(path: str) -> bool:
    return path.endswith("/")


def _folder_of(path: str) -> str:
    return (posixpath.dirname(path) or ".") + "/"
