"""Reads a file's bytes as the code of a script, or of a notebook's cells."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from grader.decoding import decode_code, without_surrogates
from grader.errors import GradeError
from grader.submission.files import Submission

_NOTEBOOK = re.compile(r'\s*\{\s*"(?:cells|metadata|nbformat|worksheets)"')
_DOCUMENTS = ("{\\rtf", "%PDF", "<!DOCTYPE", "<!doctype", "<html")
_VERSION = r"\d{1,4}(?:\.\d{1,4}){1,2}"
_PIN = re.compile(rf"\b([A-Za-z][\w.-]{{0,60}})==({_VERSION})")
_LANGUAGE = re.compile(rf'"language_info":\s*\{{.{{0,600}}?"version":\s*"({_VERSION})', re.DOTALL)
_PIP = re.compile(r"\bpip3? install [^\n\"]{0,500}")


class _Cell(msgspec.Struct):
    cell_type: str = ""
    source: str | list[str] = ""


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


class NotebookCell(NamedTuple):
    """One cell of a notebook. A field that is missing or of the wrong type is read as empty."""

    number: int  # counted from 1
    kind: str  # "code", "markdown" or "raw"
    source: str
    id: str
    metadata: dict[str, Any]
    attachments: dict[str, Any]
    outputs: list[Any]


def code_in(path: str, content: bytes) -> dict[int | None, str]:
    """Return the code in a file, by cell number. A script is one cell, numbered None."""
    text = decode_code(path, content)
    if path.lower().endswith(".ipynb"):
        return _cells(path, text)
    if "\0" in text or (b"\0" in content and "\n" not in text and " " not in text):
        raise GradeError(f"{path} is not a text file. Save your code as plain text, in UTF-8.")
    if text.startswith(_DOCUMENTS):
        raise GradeError(f"{path} is a formatted document, not code. Save it as plain text.")
    return _cells(path, text) if _NOTEBOOK.match(text) else {None: tidied(text)}


def notebook_in(path: str, text: str) -> Any:
    """Parse a notebook's JSON, and raise GradeError unless it has a list of cells."""
    try:
        data = json.loads(text)  # Outputs may hold a NaN, which msgspec refuses.
        if isinstance(data, dict) and "worksheets" in data:
            data = _upgraded(text)
        msgspec.convert(data, _Notebook)
    except (ValueError, RecursionError) as error:
        raise GradeError(
            f"{path} is not a notebook that Jupyter could open ({error}). Save it again."
        ) from error
    return data


def cells_of(notebook: dict[str, Any]) -> list[NotebookCell]:
    """Return the cells of a notebook that `notebook_in` has parsed."""
    return [
        NotebookCell(
            number,
            cell.get("cell_type", ""),
            "".join(cell.get("source", "")),
            _field(cell, "id", str),
            _field(cell, "metadata", dict),
            _field(cell, "attachments", dict),
            _field(cell, "outputs", list),
        )
        for number, cell in enumerate(notebook["cells"], 1)
    ]


def _field(cell: dict[str, Any], name: str, kind: type) -> Any:
    value = cell.get(name)
    return value if isinstance(value, kind) else kind()


def _cells(path: str, text: str) -> dict[int | None, str]:
    cells = cells_of(notebook_in(path, text))
    return {cell.number: tidied(cell.source) for cell in cells if cell.kind == "code"}


def _upgraded(text: str) -> Any:
    """Convert a notebook from one of Jupyter's older formats."""
    import nbformat  # slow to import, and only old notebooks need it

    try:
        return nbformat.convert(nbformat.reader.reads(text), 4)  # type: ignore[no-untyped-call]
    except Exception as error:  # It raises whatever a missing field leads to.
        raise ValueError("it is in an old format, and damaged") from error


def tidied(text: str) -> str:
    """Return text with Unix line endings, and with `?` in place of lone Unicode surrogates."""
    return without_surrogates(text).replace("\r\n", "\n").replace("\r", "\n")


def recorded_versions(submission: Submission, path: str) -> dict[str, str]:
    """Return the versions of Python and of libraries that a student's files say they used.

    They come from a notebook's metadata, `pip install` lines and a requirements.txt.
    """
    text = _text(submission, path)
    pins = [_text(submission, "requirements.txt"), *_PIP.findall(text)]
    found = dict(_PIN.findall("\n".join(pins)))
    if language := _LANGUAGE.search(text):
        found["python"] = language[1]
    return found


def _text(submission: Submission, path: str) -> str:
    """Return a file's text, or "" if it is missing or unreadable."""
    with suppress(GradeError, KeyError):
        return decode_code(path, submission.read(path))
    return ""
