"""A notebook or a Markdown file, as cells with their text, their pictures and what they printed."""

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
_NOT_SHOWN = "(An HTML or interactive output, which is not shown.)"


class Picture(msgspec.Struct, frozen=True):
    type: str
    content: bytes


class Cell(NamedTuple):
    text: str
    is_code: bool = False
    made_for: str = ""  # the question that its id names
    copied_from: str = ""  # the one that its metadata names, which a copy of the cell keeps
    pictures: tuple[Picture, ...] = ()
    printed: str = ""
    unshown: str = ""  # a digest of any outputs or attachments that cannot be shown
    file: str = ""
    is_unicode: bool = True  # or else its file's encoding is only a guess

    @property
    def may_be_garbled(self) -> bool:
        has_guesses = not self.is_unicode and not self.text.isascii()
        return has_guesses or "\0" in self.text or "\N{REPLACEMENT CHARACTER}" in self.text


class _Output(msgspec.Struct):
    data: dict[str, Any] = {}
    text: Any = ""
    ename: Any = ""
    evalue: Any = ""


def cells_in(path: str, content: bytes) -> list[Cell]:
    """Raises GradeError for a notebook that Jupyter could not open."""
    if path.lower().endswith(".ipynb"):
        notebook = notebook_in(path, decode_code(path, content))
        return [_cell(cell)._replace(file=path) for cell in cells_of(notebook)]
    decoded = decode_text(content)
    return [Cell(tidied(decoded.text), file=path, is_unicode=decoded.is_unicode)]


def _cell(saved: NotebookCell) -> Cell:
    metadata = saved.metadata
    if saved.kind == "code":
        cell = _code(saved.source, saved.outputs)
    else:
        cell = _markdown(saved.source, saved.attachments)
    identifier = str(saved.id or metadata.get("id"))  # Colab keeps it in the metadata.
    made_for = identifier.removeprefix(CELL_ID) if identifier.startswith(CELL_ID) else ""
    return cell._replace(made_for=made_for, copied_from=str(metadata.get(CELL_METADATA, "")))


def _markdown(text: str, attachments: dict[str, Any]) -> Cell:
    pictures, unshown = [], []
    for data in attachments.values():
        pictures += (attached := _pictures(_mapping(data)))
        if not attached:
            unshown.append(data)
    return Cell(tidied(text), pictures=tuple(pictures), unshown=_digest_of(unshown))


def _code(text: str, outputs: Any) -> Cell:
    pictures, printed, unshown = [], [], []
    for saved in outputs if isinstance(outputs, list) else ():
        try:
            output = msgspec.convert(saved, _Output)
        except msgspec.ValidationError:
            unshown.append(saved)
            continue
        pictures += (drawn := _pictures(output.data))
        if not drawn:
            printed.append(_in_words(output))
            if output.data.keys() - {"text/plain"}:
                unshown.append(output.data)
    words = "\n".join(filter(None, printed))
    cell = Cell(tidied(text), is_code=True, pictures=tuple(pictures), printed=words)
    return cell._replace(unshown=_digest_of(unshown))


def _digest_of(saved: list[Any]) -> str:
    return digest({"": json.dumps(saved).encode()}) if saved else ""


def _in_words(output: _Output) -> str:
    if output.ename:
        return f"{output.ename}: {output.evalue}"
    plain = _joined(output.data.get("text/plain", output.text)).rstrip()
    is_rich = output.data.keys() - {"text/plain", "text/latex", "text/markdown"}
    return f"{_NOT_SHOWN}\n{plain}".strip() if is_rich else plain


def _pictures(data: dict[str, Any]) -> list[Picture]:
    """One output may be saved in several forms, and the first is enough."""
    for kind in PICTURE_TYPES.values():
        if saved := _joined(data.get(kind)):
            if kind == PICTURE_TYPES[".svg"] and "<" in saved:
                return [Picture(kind, saved.encode(errors="replace"))]
            return _decoded(kind, saved)
    return embedded_in(_joined(data.get("text/html")))


def embedded_in(text: str) -> list[Picture]:
    return [one for found in _EMBEDDED.findall(text) for one in _decoded(*found)]


def _decoded(kind: str, encoded: str) -> list[Picture]:
    with suppress(binascii.Error, ValueError):
        if kind in PICTURE_TYPES.values() and (content := base64.b64decode(encoded)):
            return [Picture(kind, content)]
    return []


def _joined(text: Any) -> str:
    lines = text if isinstance(text, list) else [text]
    return "".join(line for line in lines if isinstance(line, str))


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
