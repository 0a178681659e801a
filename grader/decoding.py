"""Turns the bytes of a user's file into text: one function for code, and one for other text."""

import json
from typing import NamedTuple

from grader.errors import GradeError

_BYTE_ORDER_MARKS = b"\xef\xbb\xbf\xff\xfe"


class Decoded(NamedTuple):
    """A file's text, and the encoding that it was read in."""

    text: str
    encoding: str

    @property
    def is_unicode(self) -> bool:
        """Whether the file is in UTF-8, UTF-16 or UTF-32. Any other encoding is only a guess."""
        return self.encoding.lower().startswith("utf")


def decode_code(path: str, content: bytes) -> str:
    """Decode a script or a notebook, as Python or Jupyter would.

    A byte that cannot be read becomes U+FFFD, which does no harm in a comment.
    """
    from parso.utils import python_bytes_to_unicode

    default = json.detect_encoding(content)  # UTF-8, unless an editor saved it as UTF-16 or -32
    if path.lower().endswith(".ipynb"):  # A coding line in a cell says nothing about the file.
        return content.decode(default, "replace")
    try:
        return python_bytes_to_unicode(content, default, "replace").removeprefix("\ufeff")
    except UnicodeError as error:
        raise GradeError(f"{path} is not in the encoding that it declares.") from error


def decode_text(content: bytes) -> Decoded:
    """Decode a table, a written answer or any other text that is not code.

    Latin-1 is the last resort, used only if the file is neither Unicode nor Windows-1252.
    """
    if not content.strip(_BYTE_ORDER_MARKS):  # The library misreads an empty file.
        return Decoded("", "utf-8")
    from bs4.dammit import UnicodeDammit  # slow to import, and grading code does not need it

    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"])
    return Decoded(decoded.unicode_markup or "", decoded.original_encoding or "utf-8")


def without_surrogates(text: str) -> str:
    """Replace each character that UTF-8 cannot hold with "?", so that the text can be stored.

    Python uses such characters for the bytes of a file's name that it could not decode.
    """
    return text.encode(errors="replace").decode()
