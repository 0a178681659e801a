"""Tells a student which marks have changed since their last run, whose report holds them."""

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
    """Each function's score, stored in the HTML report so that the next run can show changes."""

    version: Literal[1]
    work: str  # a digest of what was graded, and where it lies
    scores: dict[str, float]  # by function

    def __str__(self) -> str:
        return msgspec.json.encode(self).decode()


def identity(result: Result, folder: Path | None) -> str:
    """Identify a submission by a hash of its assignment, its name and its folder."""
    place = os.fsencode(folder.resolve()) if folder else b""
    return digest({f"{result.assignment} {result.submission}": place})


def last_marks(report: Path, work: str) -> dict[str, float]:
    """Read each function's mark from the previous HTML report.

    Return an empty dict if the report cannot be read, or is not about the submission that the hash
    `work` identifies.
    """
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
        if not report.is_file():
            return {}
        with report.open("rb") as file:
            found = _IN_A_REPORT.search(file.read(_HEAD))
        if found:
            last = msgspec.json.decode(html.unescape(found[1].decode()), type=Marks)
            if last.work == work:
                return last.scores
    return {}


def marks_now(result: Result, work: str, last: dict[str, float]) -> Marks:
    """Return each function's mark, to be saved so that the next report can show what has changed.

    `work` is a hash that identifies the submission. A function that was not graded this time keeps
    its mark from `last`, the previous report's marks.
    """
    scores = dict(last)
    if result.score is not None:
        scores.update({function.name: function.score for function in result.functions})
    return Marks(1, work, scores)


def in_words(result: Result, last: dict[str, float]) -> str:
    """Return a sentence on how the marks differ from `last`, the previous run's marks by function.

    Return "" if there is nothing to compare.
    """
    compared = [function for function in result.functions if function.name in last]
    if result.score is None or not compared:
        return ""
    changes = []
    for function in compared:
        before, now = last[function.name], function.score
        if now != before:
            way = "up" if now > before else "down"
            changes.append(f"`{function.name}` went {way} from {points(before)} to {points(now)}")
    if not changes:
        return "Since the last run, no mark has changed."
    return f"Since the last run, {'; '.join(changes)}."
