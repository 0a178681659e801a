"""Finds the files that go with a master notebook: those that it lists, and those that it names."""

import ast
import glob
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from grader.authoring.importing.found import Found
from grader.authoring.stubs import solution_markers
from grader.authoring.stubs.master import Cell
from grader.decoding import decode_code
from grader.errors import GradeError
from grader.files import is_litter
from grader.submission import names
from grader.submission.files import MAX_FILE_MB, MAX_FILES
from grader.submission.imports import imported_modules
from grader.submission.source import read_cell

_MOST_MB = 500  # in all
_WRITES = re.compile(r"save\w*|dump|write\w*|to_(?!datetime|numeric)\w+|imsave|urlretrieve")
_LINK = re.compile(r"""\]\(([^)\s]+)[^)]*\)|src\s*=\s*["']([^"']+)["']""")
_TOOLS_OWN = ("nbgrader_config.py", "autotests.yml", "gradebook.db")


@dataclass
class DataFiles:
    """Files by their paths beside the notebook. Only the tests may read the `hidden` ones."""

    public: dict[str, bytes] = field(default_factory=dict)
    hidden: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # The public files that came only with a folder that the notebook names, by that folder.
    unnamed: dict[str, set[str]] = field(default_factory=dict)

    def hiding(self, paths: Collection[str]) -> "DataFiles":
        """Return a copy in which only the tests may read these public files."""
        public = {path: data for path, data in self.public.items() if path not in paths}
        hidden = self.hidden | {path: self.public[path] for path in paths}
        return replace(self, public=public, hidden=hidden)


def collect(notebook: Path, found: Found, settings: dict[str, Any]) -> DataFiles:
    """Read the files for students, and those for the hidden tests."""
    collector = _Collector(notebook, _subscripts(found))
    files = collector.files
    for setting, into in (("autograder_files", files.hidden), ("files", files.public)):
        listed = settings.get(setting) or []
        for name in listed if isinstance(listed, list) else [listed]:
            if not collector.add(str(name), into):
                files.notes.append(f"Otter's `{setting}` lists {name}, which is not there.")
    collector.for_tests_alone = _named_only_in_hidden_tests(found)
    collector.takes_folders = not settings.get("files")  # If so, the author has said which to take.
    _add_for_students(found, collector)
    text = _in_the_open(found)
    for folder, paths in collector.in_folders.items():
        if unnamed := {path for path in paths if PurePosixPath(path).name not in text}:
            files.unnamed[folder] = unnamed
    collector.for_tests_alone, collector.takes_folders = set(), True
    for test in found.tests:
        if test.is_hidden:
            collector.add_named_in(test.source, files.hidden)
    if found.tool == "nbgrader" and notebook.resolve().parent.parent.name == "source":
        collector.add(".", files.public)  # nbgrader hands out all of an assignment's folder.
        files.unnamed.clear()
    return files


def _add_for_students(found: Found, collector: "_Collector") -> None:
    """Add the files that the notebook's code, its links and its visible tests name."""
    public = collector.files.public
    for cell in found.cells:
        if cell.kind == "code":
            collector.add_named_in(_code_of(cell), public)
        elif not cell.is_answer:
            for link in _LINK.findall(solution_markers.text_for_students(cell.text, cell.place)):
                collector.add(unquote(link[0] or link[1]), public, may_be_a_folder=False)
    for test in found.tests:
        if not test.is_hidden:
            collector.add_named_in(test.source, public)


def _subscripts(found: Found) -> set[str]:
    """Return the strings in square brackets, as in `table["results"]`, which name no folder."""
    keys: set[str] = set()
    for cell in found.cells:
        for node in ast.walk(_parsed(_code_of(cell) if cell.kind == "code" else "")):
            if isinstance(node, ast.Subscript):
                keys.update(_strings_in(node.slice))
    return keys


def _code_of(cell: Cell) -> str:
    return solution_markers.joined(solution_markers.without_staff_lines(cell.text, cell.place))


def _in_the_open(found: Found) -> str:
    """Return the text of the notebook and of its visible tests."""
    visible = [test.source for test in found.tests if not test.is_hidden]
    return "\n".join([*map(_code_of, found.cells), *visible])


def _named_only_in_hidden_tests(found: Found) -> set[str]:
    """Return the last part of each path that a hidden test names, and that nothing else does."""
    named: set[str] = set()
    for test in found.tests:
        if test.is_hidden:
            named.update(PurePosixPath(text).name for text in _strings_in(_parsed(test.source)))
    text = _in_the_open(found)
    return {name for name in named if name not in text}


def _parsed(code: str) -> ast.Module:
    return ast.Module(read_cell(code).statements, [])


class _Collector:
    """Reads files from around a notebook, each of them once, within the limits on size."""

    def __init__(self, notebook: Path, keys: set[str]) -> None:
        self.files = DataFiles()
        self.for_tests_alone: set[str] = set()  # the names of files to leave out of any folder
        self.takes_folders = True  # that a string names
        self.in_folders: dict[str, set[str]] = {}  # the files that each such string has added
        self._keys = keys
        self._folder = notebook.parent
        self._room = _MOST_MB << 20
        self._written: set[str] = set()  # by the reference, so an old copy may be an answer

    def add_named_in(self, code: str, into: dict[str, bytes]) -> None:
        """Add each file, folder or module that some code names, unless it is one that it writes."""
        tree = _parsed(code)
        self._written.update(_written_in(tree))
        for name in _modules_in(tree.body):
            before = set(into)
            self.add(f"{name}.py", into) or self.add(name, into, only=".py")
            for path in [path for path in into if path not in before]:
                self.add_named_in(decode_code(path, into[path]), into)
        for text in _strings_in(tree):
            if text not in self._written and re.search(r"\w", text) and not text.startswith("/"):
                may_be_a_folder = self.takes_folders and text not in self._keys
                before = set(into)
                if self.add(text, into, may_be_a_folder=may_be_a_folder) and "*" not in text:
                    self.in_folders.setdefault(text, set()).update(into.keys() - before)

    def add(
        self, name: str, into: dict[str, bytes], *, may_be_a_folder: bool = True, only: str = ""
    ) -> bool:
        """Add a file, a folder's files, or a pattern's matches. Say whether there were any."""
        if len(name) > 200 or "\n" in name or "\0" in name or PurePosixPath(name).is_absolute():
            return False
        matches = [name] if _exists(self._folder / name) else []
        if not matches and re.search(r"\*\.\w+$", name):
            matches = glob.glob(name, root_dir=self._folder)
        for match in matches:
            if (self._folder / match).is_dir() and may_be_a_folder:
                for inner in sorted((self._folder / match).rglob(f"*{only}")):
                    self._add_file(inner.relative_to(self._folder).as_posix(), into)
            else:
                self._add_file(match, into)
        return bool(matches)

    def _add_file(self, name: str, into: dict[str, bytes]) -> None:
        file, parts = self._folder / name, PurePosixPath(name.replace("\\", "/")).parts
        path = "/".join(part for part in parts if part != "..")
        is_taken = path in self.files.public or path in self.files.hidden
        is_a_tools = path.lower().endswith(".ipynb") or file.name in _TOOLS_OWN
        is_taken |= file.name in self.for_tests_alone
        if is_taken or is_a_tools or is_litter(path) or not file.is_file():
            return
        size = file.stat().st_size
        self._room -= size
        if size > MAX_FILE_MB << 20 or self._room < 0 or len(into) >= MAX_FILES:
            raise GradeError(
                f"{file} takes the data past its limit: {MAX_FILE_MB} MB for a file, and "
                f"{MAX_FILES:,} files or {_MOST_MB} MB in all."
            )
        into[path] = file.read_bytes()
        if ".." in parts and into is self.files.public:
            self.files.notes.append(
                f"{name} lies outside the notebook's folder, so students get it as {path}. "
                "Move it there, and change the path in the notebook."
            )


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except (OSError, ValueError):  # The text is no path at all.
        return False


def _strings_in(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def _written_in(tree: ast.AST) -> Iterator[str]:
    """Yield the strings in each call that writes a file, such as `df.to_csv("answer.csv")`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            given = [*node.args, *(keyword.value for keyword in node.keywords)]
            texts = [text for argument in given for text in _strings_in(argument)]
            is_opened_to_write = names.last_name(node.func) == "open" and {"w", "wb"} & set(texts)
            if is_opened_to_write or _WRITES.fullmatch(names.last_name(node.func)):
                yield from texts


def _modules_in(statements: list[ast.stmt]) -> Iterable[str]:
    """List the top-level names of what some code imports, or runs with `%run`."""
    found = []
    for statement in names.all_statements(statements):
        if isinstance(statement, names.Import):
            for module in imported_modules(statement):
                found.append(module.removeprefix("./").partition(".")[0])
    return filter(None, dict.fromkeys(found))
