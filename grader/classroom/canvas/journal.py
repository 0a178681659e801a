"""Keeps private/canvas.jsonl, the record of what has been sent to Canvas.

Each mark is noted before it is sent and again once it has arrived, so a push can be killed at any
point and run again.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from grader import stored

VERSION = 1


class _Line(msgspec.Struct):
    """One line of the journal: a mark or report that is about to be sent, or that has arrived."""

    version: int
    address: str
    user: int
    points: float | None
    report: str
    arrived: bool


@dataclass
class Sent:
    """What has been sent to Canvas for one student."""

    points: float | None = None  # the last that is known to have arrived
    perhaps: set[float] = field(default_factory=set)  # sent since, with no answer
    report: str = ""  # the last that is known to have arrived


class Journal:
    """The record of what one results folder has sent to one Canvas assignment."""

    def __init__(self, results: Path, address: str) -> None:
        self._path = _path(results)
        self._address = address
        self._sent: dict[int, Sent] = {}
        for line in _lines(results):
            if line.address == address:
                self._apply(line)

    def to(self, user: int) -> Sent:
        """Return the record of the marks and report sent to Canvas for this user so far."""
        return self._sent.setdefault(user, Sent())

    def note(self, user: int, points: float | None, report: str, *, arrived: bool) -> None:
        """Record on disk that a mark or report is about to be sent to Canvas, or has arrived.

        `points` is the mark, or None for no mark. `report` is the report's id, or "" for no report.
        """
        line = _Line(VERSION, self._address, user, points, report, arrived)
        with open(self._path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(b"\n" + msgspec.json.encode(line))
            file.flush()
            os.fsync(file.fileno())
        self._apply(line)

    def _apply(self, line: _Line) -> None:
        sent = self.to(line.user)
        if line.report:
            sent.report = line.report if line.arrived else ""
        if line.points is not None and line.arrived:
            sent.points, sent.perhaps = line.points, set()
        elif line.points is not None:
            sent.perhaps.add(line.points)


def last_posted(results: Path, assignment: str) -> dict[str, float]:
    """Return the last mark that Canvas is known to have received for each user id.

    `results` is the results folder, and `assignment` is Canvas's number for the assignment.
    """
    return {
        str(line.user): line.points
        for line in _lines(results)
        if line.arrived and line.points is not None and line.address.endswith(f"/{assignment}")
    }


def _path(results: Path) -> Path:
    return results / "private" / "canvas.jsonl"


def _lines(results: Path) -> Iterator[_Line]:
    path = _path(results)
    for text in path.read_bytes().splitlines() if path.exists() else []:
        try:
            yield stored.from_json(text, _Line, VERSION, path)
        except msgspec.DecodeError:
            continue  # It was cut short, so nothing was sent after it.
