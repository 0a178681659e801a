"""Reads a submission's code files into modules, each one once, within the limits on size."""

import posixpath
from collections.abc import Sequence
from functools import cache, cached_property

from grader.errors import GradeError
from grader.result import Place
from grader.submission.files import Submission
from grader.submission.folders import Folders, folder_of
from grader.submission.imports import Imports
from grader.submission.module import Module
from grader.submission.names import Import
from grader.submission.parsing import MIXED_TABS
from grader.submission.source import Cells, Source, read_source
from grader.submission.text import code_in

MAX_CHARACTERS = 1_000_000  # of code in one file
MAX_CHARACTERS_IN_ALL = 3_000_000


class Project:
    """A submission's parsed files, and the imports between them.

    The files are in three lists, which are searched for graded functions in this order:
    `candidates` has the main code files, `beside` has fallback files, and `written` has the files
    that `%%writefile` cells create.
    """

    def __init__(self, submission: Submission) -> None:
        self._submission = submission
        self._folders = Folders(submission)
        self._modules: dict[str, Module] = {}
        self._characters_left = MAX_CHARACTERS_IN_ALL
        self._imports = cache(self._follow_imports)
        self.unreadable: dict[str, GradeError] = {}
        # The smallest first, so that it is the bulky files which are left out for want of room.
        for path in sorted(submission.candidates, key=submission.size):
            self.module(path)
        readable = [path for path in submission.candidates if path not in self.unreadable]
        self.candidates = [self.module(path) for path in readable]
        self.written = [self.module(path) for path in self._folders.written.values()]
        self.beside = [self.module(path) for path in submission.beside]

    def module(self, path: str) -> Module:
        """Return a file's module, reading it if need be. An unreadable file gives an empty one."""
        if path not in self._modules:
            try:
                self._add(read_source(path, self._code(path), self._open_to_run))
            except (GradeError, RecursionError) as error:
                if isinstance(error, RecursionError):
                    error = GradeError(f"{path} is nested too deeply to be read.")
                self.unreadable[path] = error
                self._add(Source(path))
        return self._modules[path]

    def loaded(self, path: str) -> Module | None:
        """Return a file's module if it has been read already."""
        return self._modules.get(path)

    def places(self, frames: Sequence[tuple[str, int]]) -> tuple[Place, ...]:
        """Convert a traceback's last few (path, line) frames to locations in the student's files.

        A worker is not trusted to name real files, so frames with unknown paths are dropped.
        """
        found = [(self.loaded(path), line) for path, line in frames[-8:]]
        return tuple(module.source.place(line) for module, line in found if module)

    def remarks(self) -> list[str]:
        """List notes for the student on files that were left out, or that mix tabs and spaces."""
        remarks = [f"{error} It was left out." for error in self.unreadable.values()]
        for path, module in self._modules.items():
            if any(hasattr(statement, MIXED_TABS) for statement in module.source.statements):
                remarks.append(
                    f"{path} mixes tabs and spaces, which Python refuses. Indent with spaces alone."
                )
        return remarks

    def imports_from(self, script: Module, others: Sequence[Module] = ()) -> Imports:
        """Work out which of the student's files each import loads when Python runs `script`.

        `others` are files that must be importable too, even if the script never imports them.
        """
        imports = self._imports(script)
        missing = [module for module in others if module.path not in imports.files]
        return self._imports(script, *missing) if missing else imports

    def imports_around(self, module: Module, name: str = "") -> Imports:
        """Work out which of the student's files each import statement loads when `module` is used.

        Imports are resolved relative to the main script, so one must be chosen. If `module` is in a
        package, choose a script that imports the package, preferably one that imports `name` from
        `module`. Otherwise take `module` itself as the main script.
        """
        importers = []
        if folder_of(module.path):
            importers = [found for found in self.package_users if module.path in found.packaged]

        def preference(imports: Imports) -> tuple[bool, int]:
            script = imports.script.path
            return imports.origin(script, name) is module, -script.count("/")

        return max(importers, key=preference) if importers else self.imports_from(module)

    @cached_property
    def package_users(self) -> list[Imports]:
        """What each script imports, for the scripts that import one of the student's packages.

        A file that is itself inside a package does not count as a script.
        """
        every: list[Imports] = []
        packaged: set[str] = set()
        # Scripts lie above their packages, whose many files can then be passed over.
        for module in sorted(self.candidates, key=lambda module: module.path.count("/")):
            if module.path not in packaged:
                every.append(self.imports_from(module))
                packaged |= every[-1].packaged
        return [found for found in every if found.packaged and found.script.path not in packaged]

    def is_own_import(self, module: Module, statement: Import, dotted: str) -> bool:
        """Say whether the imported module `dotted` is a student's file, and not a library."""
        return bool(self.imports_around(module).route(module.path, statement, dotted))

    def with_imported(self, modules: list[Module]) -> list[Module]:
        """List these modules, then any of the student's modules that importing them may load."""
        found = dict.fromkeys(modules)
        for imports in dict.fromkeys(map(self.imports_around, modules)):
            found.update(dict.fromkeys(imports.files.values()))
        return list(found)

    def _follow_imports(self, script: Module, *others: Module) -> Imports:
        return Imports(self._folders, self.module, script, others)

    def _add(self, source: Source) -> None:
        self._modules[source.path] = Module(source)
        for name, written in source.written.items():
            self._folders.written[posixpath.join(folder_of(source.path), name)] = written.path
            self._add(written)

    def _code(self, path: str) -> Cells:
        """Read a file's code by cell. Raise GradeError if the file or submission is too long."""
        cells = code_in(path, self._submission.read(path))
        size = sum(map(len, cells.values()))
        if size > MAX_CHARACTERS:
            raise GradeError(f"{path} holds more than {MAX_CHARACTERS:,} characters of code.")
        if size > self._characters_left:
            limit = f"{MAX_CHARACTERS_IN_ALL:,} characters of code"
            raise GradeError(f"{path} takes the submission past its limit of {limit}.")
        # Each file counts for something, so that files which run one another soon come to an end.
        self._characters_left -= max(size, 1000)
        return cells

    def _open_to_run(self, runner: str, name: str) -> tuple[str, Cells] | None:
        """Find the file that `%run name` refers to, and return its path and its code, or None.

        `runner` is the path of the file that contains the `%run` line.
        """
        path = self._folders.file_to_run(folder_of(runner), name)
        if path is None or path in self._folders.written.values():
            return None
        try:
            return path, self._code(path)
        except GradeError as error:
            self.unreadable[path] = error
            return None
