"""Reads a CSV or TSV file as a spreadsheet saves it, and writes rows back in the same form."""

import csv
import io
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grader.classroom.lms.cells import label
from grader.decoding import decode_text
from grader.errors import GradeError
from grader.submission.files import read_limited

_HEADER_WITHIN = 30  # rows


@dataclass
class Row:
    """One row of a table. Indexing it gives a stripped cell, or "" if there is no such column."""

    line: int
    cells: list[str]
    text: str  # as it stands in the file

    def __getitem__(self, column: int | None) -> str:
        return self.cells[column].strip() if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class FileText:
    """A file's text, encoding and byte-order mark, so that new text can be saved in that form."""

    content: str
    encoding: str
    bom: bytes  # the byte-order mark, if there is one

    def encode(self, content: str) -> bytes:
        return self.bom + content.encode(self.encoding)


def read_text(path: Path) -> FileText:
    """Read a text file in any usual encoding. Raise GradeError if it is not text."""
    data = read_limited(path)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise GradeError(f"{path} is a workbook or a zip. Save it as CSV.")
    content, encoding = decode_text(data)
    if "\0" in content or encoding == "latin-1":
        raise GradeError(f"{path} is not text in a known encoding. Save it as CSV, in UTF-8.")
    bom = "\ufeff".encode(encoding, "ignore")
    return FileText(content, encoding, bom if data.startswith(bom) else b"")


class Table:
    """The header and rows of a CSV or TSV file.

    The separator is detected, and the header is the first row for which `is_header` returns True.
    If there is no such row, GradeError says that the file "has no header row with" the text
    `wanted`.
    """

    def __init__(self, path: Path, is_header: Callable[[list[str]], bool], wanted: str) -> None:
        self.path = path
        self._text = read_text(path)
        if not self._text.content.strip(',;" \t\r\n'):
            raise GradeError(f"{path} is empty.")
        for separator in ",;\t|":
            self.separator = separator
            try:
                rows = list(_rows(self._text.content, self.separator))
            except csv.Error:
                continue
            filled = [row for row in rows if any(cell.strip() for cell in row.cells)]
            for index, row in enumerate(filled[:_HEADER_WITHIN]):
                self.labels = [label(cell) for cell in row.cells]
                if is_header(self.labels):
                    self.header, self.rows = row, filled[index + 1 :]
                    return
        raise GradeError(f"{path} has no header row with {wanted}, or has a quote left open.")

    def column(self, *labels: str) -> int | None:
        """Return the index of the first of these headings that the table has, or None."""
        ours = self.labels
        found = next((name for name in labels if name in ours), None)
        if found and ours.count(found) > 1:
            raise GradeError(
                f"{self.path} has two columns called {self.header[ours.index(found)]}."
            )
        return ours.index(found) if found else None

    def columns(self, labels: Collection[str]) -> list[int]:
        """Return the index of each column whose heading is in `labels`, in `labels` order."""
        return [index for name in labels for index, own in enumerate(self.labels) if own == name]

    def where(self, row: Row) -> str:
        """Name the file and line of a row, for use in a message."""
        return f"{self.path}, line {row.line}"

    def in_same_form(self, rows: Iterable[Sequence[str]]) -> bytes:
        """Return `rows` as bytes in this table's encoding, separator, quoting and line endings."""
        line = self.header.text.rstrip("\r\n")
        ending = self.header.text[len(line) :] or "\n"
        is_all_quoted = line == self._join(self.header.cells, csv.QUOTE_ALL)
        quoting = csv.QUOTE_ALL if is_all_quoted else csv.QUOTE_MINIMAL
        return self._text.encode("".join(self._join(cells, quoting) + ending for cells in rows))

    def _join(self, cells: Sequence[str], quoting: Any) -> str:
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=self.separator, quoting=quoting).writerow(cells)
        return buffer.getvalue().removesuffix("\r\n")


def _rows(content: str, separator: str) -> Iterator[Row]:
    lines = io.StringIO(content, newline="").readlines()
    reader, start = csv.reader(lines, delimiter=separator, strict=True), 0
    for cells in reader:
        yield Row(start + 1, cells, "".join(lines[start : reader.line_num]))
        start = reader.line_num
