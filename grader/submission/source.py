"""One script or notebook, as numbered lines and top-level statements."""

import ast
import json
import re
import textwrap
from bisect import bisect_right
from dataclasses import dataclass, field

import msgspec

from grader.errors import GradeError
from grader.result import Place
from grader.submission.parsing import parse_tolerantly

MAX_CODE_CHARACTERS = 1_000_000
_PYTHON_CELL_MAGICS = ("%%time", "%%capture", "%%prun", "%%writefile", "%%file", "%%python")
_MAGIC_LINE = re.compile(r"^([ \t]*)[%!?]{1,2}[A-Za-z].*$", re.MULTILINE)
_RUN = re.compile(r"^%run +(?:-i +)?(?:\./)?(\w+)(?:\.py)? *$", re.MULTILINE)
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x1a]")
_PYLAB = re.compile(r"^%pylab\b.*$", re.MULTILINE)
_PYLAB_IMPORTS = (
    "import numpy, numpy as np; from numpy.linalg import *; from numpy.random import *; "
    "from numpy import *"
)
_TIME = re.compile(r"^([ \t]*(?:[\w, ]+=[ \t]*)?)%time +", re.MULTILINE)  # Its statement stays.


class _Cell(msgspec.Struct):
    cell_type: str = ""
    source: str | list[str] = ""


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


@dataclass(eq=False)
class Source:
    """A notebook's cells are laid end to end, so that one number locates any line."""

    path: str
    lines: list[str] = field(default_factory=list)
    statements: list[ast.stmt] = field(default_factory=list)
    cells: list[tuple[int, int]] = field(default_factory=list)  # (first line, cell number)

    def place(self, line: int) -> Place:
        line = max(1, min(line, len(self.lines)))
        code = self.lines[line - 1][:300] if self.lines else ""
        if not self.cells:
            return Place(self.path, None, line, code)
        first, cell = self.cells[bisect_right(self.cells, line, key=lambda cell: cell[0]) - 1]
        return Place(self.path, cell, line - first + 1, code)


def read_source(path: str, content: bytes) -> Source:
    # Code is ASCII, so a comment in a legacy encoding costs nothing by being garbled.
    text = content.decode(json.detect_encoding(content), "replace")
    if _is_binary(text):
        raise GradeError(f"{path} is not a text file. Save your code as plain text, in UTF-8.")
    if text.startswith(("{\\rtf", "%PDF", "<!DOCTYPE", "<!doctype", "<html")):
        raise GradeError(f"{path} is a formatted document, not code. Save it as plain text.")
    is_notebook = path.lower().endswith(".ipynb") or re.match(r'\s*\{\s*"(cells|metadata)"', text)
    cells = _code_cells(path, text) if is_notebook else {0: text}
    if sum(map(len, cells.values())) > MAX_CODE_CHARACTERS:
        raise GradeError(f"{path} holds more than {MAX_CODE_CHARACTERS:,} characters of code.")
    source = Source(path)
    for number, code in cells.items():
        code = code.replace("\r\n", "\n").replace("\r", "\n")
        offset = len(source.lines)
        source.lines += code.split("\n")
        if is_notebook:
            source.cells.append((offset + 1, number))
            code = textwrap.dedent(code)
        source.statements += _parse(code, offset)
    return source


def _is_binary(text: str) -> bool:
    sample = text[:20_000]
    plain = len(sample.encode("ascii", "ignore"))
    return "\0" in text or len(_CONTROL.findall(sample)) > 20 or plain < len(sample) / 10


def _code_cells(path: str, text: str) -> dict[int, str]:
    try:
        notebook = msgspec.convert(json.loads(text), _Notebook)  # Outputs may hold a NaN.
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise GradeError(
            f"{path} is not a notebook that Jupyter could open ({error}). Save it again."
        ) from error
    return {
        number: "".join(cell.source)
        for number, cell in enumerate(notebook.cells, 1)
        if cell.cell_type == "code"
    }


def _parse(code: str, offset: int) -> list[ast.stmt]:
    opening = code.lstrip()
    if opening.startswith("%%") and not opening.startswith(_PYTHON_CELL_MAGICS):
        return []
    return parse_tolerantly(code, offset, _without_magics)


def _without_magics(code: str) -> str:
    code = _PYLAB.sub(_PYLAB_IMPORTS, code)
    code = _TIME.sub(r"\1", code)
    code = _RUN.sub(r"from \1 import *", code)
    return _MAGIC_LINE.sub(r"\1pass", code)
