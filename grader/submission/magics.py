"""Translates IPython's syntax into Python, and finds where statements begin in such code.

A magic first becomes the `get_ipython()` call that an exported notebook would hold.
"""

import ast
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_TOKEN = re.compile(r"""#|\"\"\"|'''|"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|[][(){}]""")
_CLOSERS = {quote: re.compile(rf"(?:[^\\]|\\.)*?{quote}") for quote in ('"""', "'''")}
# No bracket can hold these, so one that is still open was never closed.
_STATEMENT = re.compile(
    r"\s*(?:def|class|import|return|try|except|finally|while|with|pass|del|global|assert)\b"
)
# IPython's `%magic`, `!command` and `?help`, perhaps assigned to something.
_MAGIC = re.compile(r"([ \t]*)(?:(\w[\w.,\[\] ]*)=[ \t]*)?(%%?(?=[A-Za-z])|!!?|\?\??)")
_HELP = re.compile(r"([ \t]*)[\w.*\[\]]+\?\??\s*")
_PROMPT = re.compile(r"(?:>>>|\.\.\.|In \[\d+\]:| *\.\.\.+:)(?: |$)")
_WITHOUT_PERCENT = re.compile(r"\s*(?:run|time|pylab) +[\w\"'./-].*\s*")  # alone in a cell
RUN_THEIR_CODE = ("time", "prun", "capture")  # Any other magic, `timeit` too, defines nothing.
_OPTIONS = re.compile(r"(?:(?:-[lsTD] +\S+|--?[a-z][a-z-]*) +)*")
_PYLAB = (
    "import numpy, numpy as np; from numpy.linalg import *; from numpy.random import *; "
    "from numpy import *"
)


class Magic(NamedTuple):
    """One use of an IPython magic, such as `%run helpers.py`."""

    name: str
    line: str  # what follows the name
    body: str | None = None  # of a cell magic


def as_typed_in_a_cell(code: str) -> str:
    """Tidy a cell as Jupyter does before running it.

    Pasted prompts such as `>>>` are removed, and a cell of just `run x.py` becomes `%run x.py`.
    """
    if _PROMPT.match(code.lstrip("\n")):
        return "\n".join(map(_without_prompt, code.split("\n")))
    if len(code) < 1000 and _WITHOUT_PERCENT.fullmatch(code):
        return re.sub(r"(?=\S)", "%", code, count=1)
    return code


def _without_prompt(line: str) -> str:
    prompt = _PROMPT.match(line)
    return line[prompt.end() :] if prompt else line


def cell_magic(code: str) -> Magic | None:
    """Return the `%%` magic that a cell begins with, if there is one."""
    opening, _, body = code.lstrip().partition("\n")
    if not opening.startswith("%%"):
        return None
    name, _, line = opening[2:].partition(" ")
    return Magic(name.strip(), line.strip(), body)


def as_calls(code: str) -> str:
    """Replace line magics, `!` commands and `?` queries with Python, keeping line numbers."""
    if not any(sign in code for sign in "%!?"):
        return code
    lines = code.split("\n")
    for index in list(logical_starts(lines)):
        if asked := _HELP.fullmatch(lines[index]):
            lines[index] = f"{asked[1]}pass"
        elif found := _MAGIC.match(lines[index]):
            indent, target, sign = found.groups()
            name, _, line = _take_continued(lines, index)[found.end() :].partition(" ")
            call = f"run_line_magic({name!r}, {line.strip()!r})" if sign == "%" else "system('')"
            assignment = f"{target}= " if target else ""
            lines[index] = f"{indent}{assignment}get_ipython().{call}"
    return "\n".join(lines)


def _take_continued(lines: list[str], index: int) -> str:
    """Return `lines[index]` joined to its backslash continuation lines, which are blanked."""
    parts = [lines[index]]
    while parts[-1].endswith("\\") and index + 1 < len(lines):
        index += 1
        parts[-1] = parts[-1][:-1]
        parts.append(lines[index])
        lines[index] = ""
    return " ".join(parts)


def called_in(statement: ast.stmt) -> Magic | None:
    """Return the magic that a statement runs through `get_ipython()`, if it runs one."""
    match getattr(statement, "value", None):
        case ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")), method), arguments):
            texts = [getattr(argument, "value", None) for argument in arguments]
        case _:
            return None
    match method, texts:
        case "run_line_magic", [str(name), str(line)]:
            return Magic(name, line)
        case "run_cell_magic", [str(name), str(line), str(body)]:
            return Magic(name, line, body)
        case "magic", [str(text)]:  # in older exports
            name, _, line = text.lstrip("%").partition(" ")
            return Magic(name, line)
    return None


def as_python(magic: Magic) -> str:
    """Return Python code that does what an IPython line magic does.

    Return "" for a magic that cannot affect the student's functions, such as `%matplotlib`.
    """
    if magic.name in RUN_THEIR_CODE:
        return _OPTIONS.sub("", magic.line, count=1)
    if magic.name == "pylab":
        return _PYLAB
    if magic.name == "aimport":
        return f"import {magic.line}"
    if magic.name == "cd":
        folder = "".join(words(magic.line)[-1:])
        return f"import os, sys; sys.path.append({folder!r}); os.chdir({folder!r})"
    if magic.name == "env" and (setting := re.match(r"(\w+) *[= ] *(.*)", magic.line[:1000])):
        return f"import os; os.environ[{setting[1]!r}] = {setting[2]!r}"
    return ""


def words(line: str) -> list[str]:
    """Split a magic's arguments as a shell would. Unbalanced quotes give no words."""
    try:
        return shlex.split(line[:1000].replace("\\", "/"), comments=True)
    except ValueError:
        return []


def logical_starts(lines: Sequence[str], first: int = 0) -> Iterator[int]:
    """Yield the index of each line on which a statement begins, in code that may not parse.

    The search starts at index `first`. Blank lines, comments, and lines that continue a string or a
    bracket are skipped.
    """
    depth, quote, continued, in_magic = 0, "", False, False
    for index in range(first, len(lines)):
        line = lines[index]
        if depth and not quote and _STATEMENT.match(line):
            depth = 0
        if not (depth or quote or continued):
            in_magic = bool(_MAGIC.match(line))
            if line.lstrip()[:1] not in ("", "#"):
                yield index
        in_comment = False
        if not in_magic:
            depth, quote, in_comment = _scan(line, depth, quote)
        continued = line.endswith("\\") and not in_comment


def _scan(line: str, depth: int, quote: str) -> tuple[int, str, bool]:
    """Return the bracket depth and open triple quote after a line, and whether it has a comment.

    `depth` is the number of brackets open before the line, and `quote` is the triple quote that is
    open before the line, or "".
    """
    position = 0
    while True:
        found = _CLOSERS[quote].match(line, position) if quote else _TOKEN.search(line, position)
        if found is None:
            return depth, quote, False
        position, token = found.end(), found[0]
        if quote:
            quote = ""
        elif token == "#":
            return depth, quote, True
        elif token in _CLOSERS:
            quote = token
        elif token in "([{":
            depth += 1
        elif token in ")]}":
            depth = max(0, depth - 1)
