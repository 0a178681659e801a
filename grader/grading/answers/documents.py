"""Reads a notebook or a text file as cells, each with its text, pictures and printed output."""

import base64
import binascii
import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from grader.decoding import decode_code, decode_text
from grader.files import digest
from grader.grading.answers.places import CELL_ID, CELL_METADATA
from grader.grading.kernel.cells import without_arguments
from grader.submission.text import NotebookCell, cells_of, notebook_in, tidied

PICTURE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}
IMAGE_LINK = re.compile(
    r"!\[[^\[\]\n]{0,200}\]\(<?([^()<>\"\n]+)>? ?(?:\"[^\"\n]*\")?\)"
    r"|<img\s[^<>]{0,200}?src=[\"']([^\"'<>]+)[\"'][^<>]*>"
)
_EMBEDDED = re.compile(r"data:(image/[a-z+]+);base64,([A-Za-z0-9+/=]+)")
_INTERACTIVE = re.compile("plotly|vega|bokeh")  # Altair draws with Vega.
_NOT_SHOWN = "(An HTML or interactive output, which is not shown.)"


class Picture(msgspec.Struct, frozen=True):
    """An image in an answer: its media type, and its bytes."""

    type: str
    content: bytes


class DocumentCell(NamedTuple):
    """A notebook's cell, or a whole text file, as it is searched for answers."""

    text: str
    is_code: bool = False
    made_for: str = ""  # the question that the cell's id names
    copied_from: str = ""  # the question that its metadata names, which a copy of the cell keeps
    pictures: tuple[Picture, ...] = ()
    printed: str = ""
    unshown: str = ""  # a digest of any outputs or attachments that cannot be shown
    interactive_plot: str = ""  # the library that drew an output which is no picture
    file: str = ""
    is_unicode: bool = True  # or else its file's encoding is only a guess

    @property
    def may_be_garbled(self) -> bool:
        """Whether some of the text may have been read in the wrong encoding."""
        has_guesses = not self.is_unicode and not self.text.isascii()
        return has_guesses or "\0" in self.text or "\N{REPLACEMENT CHARACTER}" in self.text


class _Output(msgspec.Struct):
    """One saved output of a code cell, with the fields that Jupyter gives it."""

    data: dict[str, Any] = {}
    text: Any = ""
    ename: Any = ""
    evalue: Any = ""


def cells_in(path: str, content: bytes) -> list[DocumentCell]:
    """Return a notebook's cells, or any other file's text as one cell.

    A notebook that Jupyter could not open raises GradeError.
    """
    if path.lower().endswith(".ipynb"):
        notebook = notebook_in(path, decode_code(path, content))
        return [_read_cell(cell)._replace(file=path) for cell in cells_of(notebook)]
    decoded = decode_text(content)
    text = tidied(decoded.text)
    if path.lower().endswith(".py"):  # It may have been exported from a released notebook.
        text = without_arguments(text)
    return [DocumentCell(text, file=path, is_unicode=decoded.is_unicode)]


def embedded_in(text: str) -> list[Picture]:
    """Return the pictures that this text holds as `data:` URLs."""
    pictures = []
    for kind, encoded in _EMBEDDED.findall(text):
        pictures += _from_base64(kind, encoded)
    return pictures


def _read_cell(saved: NotebookCell) -> DocumentCell:
    cell = _code_cell(saved) if saved.kind == "code" else _markdown_cell(saved)
    identifier = str(saved.id or saved.metadata.get("id"))  # Colab keeps it in the metadata.
    if identifier.startswith(CELL_ID):
        cell = cell._replace(made_for=identifier.removeprefix(CELL_ID))
    return cell._replace(copied_from=str(saved.metadata.get(CELL_METADATA, "")))


def _markdown_cell(saved: NotebookCell) -> DocumentCell:
    pictures, unshown = [], []
    for data in saved.attachments.values():
        if isinstance(data, dict) and (attached := _pictures(data)):
            pictures += attached
        else:
            unshown.append(data)
    return DocumentCell(tidied(saved.source), pictures=tuple(pictures), unshown=_digest_of(unshown))


def _code_cell(saved: NotebookCell) -> DocumentCell:
    pictures, printed, unshown, interactive = [], [], [], ""
    for saved_output in saved.outputs:
        try:
            output = msgspec.convert(saved_output, _Output)
        except msgspec.ValidationError:
            unshown.append(saved_output)
            continue
        if drawn := _pictures(output.data):
            pictures += drawn
            continue
        printed.append(_output_text(output))
        if output.data.keys() - {"text/plain"}:
            unshown.append(output.data)
            interactive = interactive or _plotting_library(output.data)
    return DocumentCell(
        without_arguments(tidied(saved.source)),
        is_code=True,
        pictures=tuple(pictures),
        printed="\n".join(filter(None, printed)),
        unshown=_digest_of(unshown),
        interactive_plot=interactive,
    )


def _plotting_library(data: dict[str, Any]) -> str:
    """Return "plotly", "vega" or "bokeh" if an output is an interactive plot, or else ""."""
    found = _INTERACTIVE.search(" ".join([*data, _joined(data.get("text/html"))]).lower())
    return found[0] if found else ""


def _digest_of(saved: list[Any]) -> str:
    return digest({"": json.dumps(saved).encode()}) if saved else ""


def _output_text(output: _Output) -> str:
    if output.ename:
        return f"{output.ename}: {output.evalue}"
    plain = _joined(output.data.get("text/plain", output.text)).rstrip()
    is_rich = output.data.keys() - {"text/plain", "text/latex", "text/markdown"}
    return f"{_NOT_SHOWN}\n{plain}".strip() if is_rich else plain


def _pictures(data: dict[str, Any]) -> list[Picture]:
    """Return the pictures in one notebook output or attachment, whose `data` is by media type.

    If a picture is saved in several formats, only one is returned.
    """
    for kind in PICTURE_TYPES.values():
        if saved := _joined(data.get(kind)):
            if kind == PICTURE_TYPES[".svg"] and "<" in saved:
                return [Picture(kind, saved.encode(errors="replace"))]
            return _from_base64(kind, saved)
    return embedded_in(_joined(data.get("text/html")))


def _from_base64(kind: str, encoded: str) -> list[Picture]:
    """Decode a base64 picture of the media type `kind`, and return it in a list.

    The list is empty if the picture is damaged or its type is unknown.
    """
    with suppress(binascii.Error, ValueError):
        if kind in PICTURE_TYPES.values() and (content := base64.b64decode(encoded)):
            return [Picture(kind, content)]
    return []


def _joined(text: Any) -> str:
    """Return the text of a notebook's field, which may be a string or a list of lines."""
    lines = text if isinstance(text, list) else [text]
    return "".join(line for line in lines if isinstance(line, str))
