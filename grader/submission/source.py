"""Reads one script or notebook into numbered lines and top-level statements."""

import ast
import posixpath
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import count, repeat

from grader.result import Place
from grader.runner.protocol import RUN_PREFIX
from grader.submission import magics, names
from grader.submission.magics import Magic
from grader.submission.parsing import parse_tolerantly

Cells = dict[int | None, str]
# From the file that has a `%run`, and the name after it, to the named file's path and code.
Opener = Callable[[str, str], tuple[str, Cells] | None]

_VARIABLE = re.compile(r"\$(\w+)|\{(\w+)\}")
_DEEPEST = 20  # magics within magics


@dataclass(frozen=True)
class _Start:
    """The place in the student's files at which a piece of code begins."""

    file: str
    cell: int | None = None
    line: int = 1
    is_quoted: bool = False  # All of it lies on that one line, inside a string.


@dataclass(eq=False)
class Source:
    """The lines and statements of a script or a notebook.

    A notebook's cells are laid end to end, so that one number locates any line.
    """

    path: str
    lines: list[str] = field(default_factory=list)
    origins: list[tuple[str, int | None, int]] = field(default_factory=list)  # of each line
    statements: list[ast.stmt] = field(default_factory=list)
    written: dict[str, "Source"] = field(default_factory=dict)  # by `%%writefile`, by name

    def place(self, line: int) -> Place:
        """Convert a line number in this Source to the file, cell and line that the student sees."""
        if not self.lines:
            return Place(self.path, None, 1, "")
        index = max(1, min(line, len(self.lines))) - 1
        return Place(*self.origins[index], self.lines[index][:300])


def read_cell(code: str) -> Source:
    """Parse one notebook cell alone. A file that it runs with `%run` is not opened."""
    return read_source("cell.ipynb", {1: code}, lambda *_: None)


def read_source(path: str, cells: Cells, opener: Opener) -> Source:
    """Parse a file's cells into a Source. `opener` reads any file that a `%run` names."""
    source = Source(path)
    source.statements = _Reader(source, opener).file(path, cells)
    return source


class _Reader:
    """Parses a student's code into a `Source`, turning IPython magics such as `%run` into Python.

    It keeps track of the file, cell and line that each statement came from.
    """

    def __init__(self, source: Source, opener: Opener, depth: int = 0) -> None:
        self._source = source
        self._opener = opener
        self._depth = depth
        self._open_files: set[str] = set()
        self._folder = ""  # where `%cd` has gone
        self._texts: dict[str, str] = {}  # variables that hold a string, for `%run $name`

    def file(self, path: str, cells: Cells) -> list[ast.stmt]:
        """Add a file's cells to the source code being collected, and return their statements."""
        self._open_files.add(path)
        statements = []
        for number, code in cells.items():
            if number is None and not code.startswith("%%"):
                statements += self.python(code, _Start(path))
            else:
                statements += self.cell(code, _Start(path, number))
        self._open_files.remove(path)
        return statements

    def cell(self, code: str, origin: _Start) -> list[ast.stmt]:
        """Parse a notebook cell, add its code to the text read so far, and return its statements.

        The cell may begin with a magic such as `%%time`. `origin` is where the cell begins in the
        student's files.
        """
        code = magics.as_typed_in_a_cell(code)
        magic = magics.cell_magic(code)
        if magic is None:
            return self.python(code, origin, dedent=True)
        above = code[: code.index("%%")].count("\n") + 1
        body = origin if origin.is_quoted else replace(origin, line=origin.line + above)
        return self._expand(magic, body) or []

    def python(self, code: str, origin: _Start, *, dedent: bool = False) -> list[ast.stmt]:
        """Add Python code, which may hold `%` magics, to the Source and return its statements.

        `origin` is where the code begins in the student's files.
        """
        source, lines = self._source, code.split("\n")
        offset = len(source.lines)
        numbers = repeat(origin.line) if origin.is_quoted else count(origin.line)
        source.lines += lines
        source.origins += [(origin.file, origin.cell, next(numbers)) for _ in lines]
        statements = parse_tolerantly(textwrap.dedent(code) if dedent else code, offset)
        for statement in statements:
            match statement:
                case ast.Assign([ast.Name(name)], ast.Constant(str(text))):
                    self._texts[name] = text
        if "%" in code or "get_ipython" in code:
            self._expand_calls(statements)
        return statements

    def _expand_calls(self, statements: list[ast.stmt]) -> None:
        """Replace, in place, each IPython magic in these statements with the code it runs."""
        pending = [(statements, False)]
        for block, in_function in pending:
            expanded = []
            for statement in block:
                is_inside = in_function or isinstance(statement, names.Declaration)
                pending += [(inner, is_inside) for inner in names.blocks(statement)]
                expanded += self._in_place_of(statement, in_function)
            block[:] = expanded

    def _in_place_of(self, statement: ast.stmt, in_function: bool) -> list[ast.stmt]:
        """Replace an IPython magic with the statements that it would run, and return them.

        Any other statement is returned unchanged, in a list. Inside a function, the only magics
        replaced are those that just run the code after them, such as `%time`.
        """
        magic = magics.called_in(statement)
        if magic is None:
            return [statement]
        if in_function and (magic.name not in magics.RUN_THEIR_CODE or magic.body):
            return [statement]
        origin = _Start(*self._source.origins[statement.lineno - 1], is_quoted=True)
        if magic.body is not None or magic.name == "run":
            return self._expand(magic, origin) or [statement]
        if magic.name == "cd":
            self._folder = posixpath.join(self._folder, *magics.words(magic.line)[-1:])
        inner = parse_tolerantly(magics.as_python(magic), 0)
        inner = [names.located(parsed, statement.lineno) for parsed in inner]
        if isinstance(statement, ast.Assign) and inner and isinstance(inner[-1], ast.Expr):
            statement.value = inner[-1].value
            return [*inner[:-1], statement]
        return inner if inner and isinstance(statement, ast.Expr) else [statement]

    def _expand(self, magic: Magic, origin: _Start) -> list[ast.stmt] | None:
        """Return the statements that an IPython `%%` cell magic or `%run` line would execute.

        Return None if there are none to run here, as for `%%writefile helpers.py`. `origin` is the
        magic's position in the student's files.
        """
        if self._depth == _DEEPEST:
            return None
        self._depth += 1
        try:
            if magic.body is None:
                return self._run(magic.line, origin)
            if magic.name in magics.RUN_THEIR_CODE:
                return self.cell(magic.body, origin)
            return self._write(magic, origin)
        finally:
            self._depth -= 1

    def _run(self, line: str, origin: _Start) -> list[ast.stmt] | None:
        """Return the Python statements that replace the IPython magic `%run <line>`.

        Running a notebook becomes that notebook's statements, and running a script becomes `from
        script import *`. `origin` is where the magic is in the student's files. Return None if a
        file would end up running itself.
        """
        words = magics.words(_VARIABLE.sub(lambda m: self._texts.get(m[1] or m[2], m[0]), line))
        name = next((word for word in words if word[:1] != "-" and not word.isdigit()), "")
        if "-m" not in words:
            name = posixpath.join(self._folder, name)
        opened = self._opener(self._source.path, name)
        if opened and opened[0] in self._open_files:
            return None
        if opened and (opened[0].lower().endswith(".ipynb") or "-i" in words):
            return self.file(*opened)  # These share their names with the notebook that runs them.
        self.python("", origin)
        module = name if "-m" in words else RUN_PREFIX + name
        statement = ast.ImportFrom(module, [ast.alias("*")], 0, lineno=len(self._source.lines))
        return [names.located(statement, statement.lineno)]

    def _write(self, magic: Magic, origin: _Start) -> list[ast.stmt] | None:
        """Read a cell such as `%%writefile` or `%%python`, whose body the notebook does not run.

        If the body is Python code, store it as a separate module and return None. If the cell
        writes a data file, return a list of one statement that writes that file. Otherwise return
        None.
        """
        words, body = magics.words(magic.line), magic.body or ""
        is_file = magic.name in ("writefile", "file") and bool(words)
        name = words[-1].removeprefix("./") if is_file else f"line {len(self._source.lines)}.py"
        if name.endswith(".py") and (is_file or magic.name.startswith("python")):
            written = self._source.written
            if "-a" not in words or name not in written:
                written[name] = Source(f"{self._source.path}: {posixpath.basename(name)}")
            reader = _Reader(written[name], self._opener, self._depth)
            written[name].statements += reader.python(body, origin)
            return None
        if not is_file or origin.is_quoted:
            return None
        call = f"get_ipython().run_cell_magic('file', {magic.line!r}, {body!r})"
        return self.python(call, replace(origin, is_quoted=True))  # It writes a data file.
