"""Each student's files: the report and result that they may see, and a private one."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from grader.classroom.batch.record import Adjustment, Graded, Record, final_mark
from grader.classroom.review.scoring import Review
from grader.files import digest, is_a_device, replacing, write
from grader.grading.assembly import HiddenFailure
from grader.grading.report import html
from grader.result import SCHEMA, Result

VERSION = 1
_HEADING = ("assignment", "title", "submission", "score", "max_score", "bonus", "max_bonus")
_UNREADABLE = (OSError, msgspec.DecodeError)
_records = msgspec.json.Decoder(Record)


class Private(msgspec.Struct):
    version: int
    fingerprint: str
    findings: str
    hidden: dict[str, HiddenFailure]


class StudentFiles:
    def __init__(self, results: Path, name: str) -> None:
        self.report = results / "students" / name / "report.html"
        self.result = self.report.with_name("result.json")
        self._private = results / "private" / "students" / f"{name}.json"

    def record(self) -> Record | None:
        try:
            record = _records.decode(self.result.read_bytes())
        except _UNREADABLE:
            return None
        return record if record.schema == SCHEMA else None

    def is_whole(self, record: Record) -> bool:
        return self._private.is_file() and self.read_report(record.report) is not None

    def read_report(self, expected: str) -> bytes | None:
        """None unless it has the `expected` digest."""
        try:
            content = self.report.read_bytes()
        except OSError:
            return None
        return content if digest({"": content}) == expected else None

    def private(self, fingerprint: str) -> Private | None:
        try:
            found = msgspec.json.decode(self._private.read_bytes(), type=Private)
        except _UNREADABLE:
            return None
        return found if (found.version, found.fingerprint) == (VERSION, fingerprint) else None

    def graded(self, record: Record) -> Graded | None:
        """All that was saved, so that it can be saved again with other adjustments."""
        if private := self.private(record.fingerprint):
            result = msgspec.json.decode(self.result.read_bytes())
            return Graded(record.student, result, private.findings, private.hidden)
        return None

    def remove_if_absent(self) -> None:
        """The report of somebody who handed in nothing lasts only as long as their mark."""
        if (record := self.record()) and not record.fingerprint:
            for path in (self.result, self.report, self._private):
                path.unlink(missing_ok=True)
            with suppress(OSError):
                self.report.parent.rmdir()

    def save(self, graded: Graded, made: list[Adjustment], review: Review) -> Record:
        result = graded.result
        totals: dict[str, Any] = {"bonus": 0, "max_bonus": 0} | result
        heading = Result(**{name: totals[name] for name in _HEADING}, checks=())
        page = html.framed(
            heading, graded.findings, problem=result["problem"], adjustments=made, review=review
        )
        content = page.encode(errors="replace")
        final = final_mark(result["score"], made, review)
        added: dict[str, Any] = {
            "adjustments": made,
            "final_score": final,
            "report": digest({"": content}),
        }
        added["review"] = review
        data = msgspec.json.encode(result | {"student": graded.student} | added)
        private = Private(VERSION, result["fingerprint"], graded.findings, graded.hidden or {})
        self.report.parent.mkdir(parents=True, exist_ok=True)
        self._private.parent.mkdir(mode=0o700, exist_ok=True)
        # All are written before any is moved into place, and result.json is moved last.
        with replacing(self.result) as file, replacing(self._private, private=True) as secret:
            file.write(data)
            secret.write(msgspec.json.encode(private))
            file.flush()
            secret.flush()
            write(self.report, content)
        return _records.decode(data)


def folder_names(students: Sequence[str]) -> dict[str, str]:
    spellings = Counter(student.casefold() for student in students)
    return {one: _folder_name(one, spellings[one.casefold()] > 1) for one in students}


def folders_in(results: Path) -> Iterator[str]:
    return (path.name for path in sorted(results.glob("students/*")) if path.is_dir())


def _folder_name(student: str, clashes: bool) -> str:
    safe = re.sub(r"[^\w .,@'()+-]", "_", student).strip(" .-")[:50]
    if safe == student and not clashes and not is_a_device(safe):
        return safe
    return f"{safe.replace('.', '_')}_{hashlib.sha256(student.encode()).hexdigest()[:8]}"
