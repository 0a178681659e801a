"""IPython's syntax, written as the calls that IPython makes of it and that an export holds."""

import ast
import re
import shlex
from typing import NamedTuple

from grader.submission.lines import MAGIC, logical_starts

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
    name: str
    line: str  # what follows the name
    body: str | None = None  # of a cell magic


def as_typed_in_a_cell(code: str) -> str:
    """Jupyter takes pasted prompts, and a lone magic without its %."""
    if _PROMPT.match(code.lstrip("\n")):
        lines = code.split("\n")
        return "\n".join(line[m.end() :] if (m := _PROMPT.match(line)) else line for line in lines)
    if len(code) < 1000 and _WITHOUT_PERCENT.fullmatch(code):
        return re.sub(r"(?=\S)", "%", code, count=1)
    return code


def cell_magic(code: str) -> Magic | None:
    opening, _, body = code.lstrip().partition("\n")
    if not opening.startswith("%%"):
        return None
    name, _, line = opening[2:].partition(" ")
    return Magic(name.strip(), line.strip(), body)


def as_calls(code: str) -> str:
    """Every line keeps its number."""
    if not any(sign in code for sign in "%!?"):
        return code
    lines = code.split("\n")
    for index in list(logical_starts(lines)):
        if asked := _HELP.fullmatch(lines[index]):
            lines[index] = f"{asked[1]}pass"
        elif found := MAGIC.match(lines[index]):
            indent, target, sign = found.groups()
            name, _, line = _take_continued(lines, index)[found.end() :].partition(" ")
            call = f"run_line_magic({name!r}, {line.strip()!r})" if sign == "%" else "system('')"
            lines[index] = f"{indent}{f'{target}= ' if target else ''}get_ipython().{call}"
    return "\n".join(lines)


def _take_continued(lines: list[str], index: int) -> str:
    parts = [lines[index]]
    while parts[-1].endswith("\\") and index + 1 < len(lines):
        index += 1
        parts[-1] = parts[-1][:-1]
        parts.append(lines[index])
        lines[index] = ""
    return " ".join(parts)


def called_in(statement: ast.stmt) -> Magic | None:
    """The magic that this statement runs, if it is such a call."""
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
    """What a line magic does that can bear on a function."""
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
    try:
        return shlex.split(line[:1000].replace("\\", "/"), comments=True)
    except ValueError:
        return []
