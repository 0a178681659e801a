"""What has been sent to Canvas, noted before it is sent, so that a kill at any point is safe."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from grader import stored

VERSION = 1


class _Line(msgspec.Struct):
    version: int
    address: str
    user: int
    points: float | None
    report: str
    arrived: bool


@dataclass
class Sent:
    """To one student."""

    points: float | None = None  # the last that is known to have arrived
    perhaps: set[float] = field(default_factory=set)  # sent since, with no answer
    report: str = ""  # the last that is known to have arrived


class Journal:
    def __init__(self, results: Path, address: str) -> None:
        self._path = results / "private" / "canvas.jsonl"
        self._address = address
        self._sent: dict[int, Sent] = {}
        for text in self._path.read_bytes().splitlines() if self._path.exists() else []:
            try:
                line = stored.from_json(text, _Line, VERSION, self._path)
            except msgspec.DecodeError:
                continue  # It was cut short, so nothing was sent after it.
            if line.address == address:
                self._apply(line)

    def to(self, user: int) -> Sent:
        return self._sent.setdefault(user, Sent())

    def note(self, user: int, points: float | None, report: str, *, arrived: bool) -> None:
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
