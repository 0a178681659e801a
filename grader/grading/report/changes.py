"""What has changed since the last run, whose report holds its marks."""

import html
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from grader.files import digest
from grader.grading.report.words import points
from grader.result import Result

_IN_A_REPORT = re.compile(rb'<meta name="marks" content="([^"]*)">')
_HEAD = 65536  # bytes


class Marks(msgspec.Struct, frozen=True):
    version: Literal[1]
    work: str  # a digest of what was graded, and where it lies
    scores: dict[str, float]  # by function

    def __str__(self) -> str:
        return msgspec.json.encode(self).decode()


def identity(result: Result, folder: Path | None) -> str:
    place = os.fsencode(folder.resolve()) if folder else b""
    return digest({f"{result.assignment} {result.submission}": place})


def last_marks(report: Path, work: str) -> dict[str, float]:
    """Nothing, unless that report is on the same work."""
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
        if report.is_file():
            with report.open("rb") as file:
                found = _IN_A_REPORT.search(file.read(_HEAD))
            last = msgspec.json.decode(
                html.unescape(found[1].decode()) if found else "", type=Marks
            )
            if last.work == work:
                return last.scores
    return {}


def marks_now(result: Result, work: str, last: dict[str, float]) -> Marks:
    """A function that was left out of this run keeps its last mark."""
    now = {} if result.score is None else {one.name: one.score for one in result.functions}
    return Marks(1, work, last | now)


def in_words(result: Result, last: dict[str, float]) -> str:
    compared = [function for function in result.functions if function.name in last]
    if result.score is None or not compared:
        return ""
    changes = [
        f"`{one.name}` went {'up' if one.score > last[one.name] else 'down'} from "
        f"{points(last[one.name])} to {points(one.score)}"
        for one in compared
        if one.score != last[one.name]
    ]
    return f"Since the last run, {'; '.join(changes) or 'no mark has changed'}."
