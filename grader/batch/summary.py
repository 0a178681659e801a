"""The class as a whole, gathered one student at a time, and the files made from it."""

import base64
import csv
import hashlib
import io
import statistics
import zipfile
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from grader.authoring.assignment import Assignment
from grader.batch.record import Record
from grader.batch.store import Store
from grader.files import BUNDLED, digest, replacing
from grader.lms.cells import as_text
from grader.lms.roster import Student
from grader.plot import Plot
from grader.report import html
from grader.report.words import points, printable


class Line(NamedTuple):
    student: Student
    link: str
    status: str
    score: float | None
    raw: float | None
    bonus: float
    by_function: dict[str, float]
    adjustments: str
    concern: str  # why a person should look
    fingerprint: str


@dataclass
class Group:
    """Students who are wrong in the same way."""

    function: str
    mistake: str | None
    message: str = ""
    code: str = ""
    example: str | None = None
    students: list[str] = field(default_factory=list)


class Summary:
    def __init__(self, assignment: Assignment, store: Store) -> None:
        self.assignment = assignment
        self.out_of = assignment.max_score
        self._store = store
        self.lines: dict[str, Line] = {}
        self.passes: Counter[str] = Counter()
        self.confinements: set[str] = set()
        self._groups: dict[tuple[str, str], Group] = {}

    def add(self, student: Student, record: Record) -> None:
        functions = {function.name: function for function in record.functions}
        concerns = [record.problem] if record.problem else []
        joined = set()
        for check in record.checks if record.status == "graded" else ():
            self.passes[check.id] += check.status == "passed"
            if check.status in ("passed", "not_attempted") or check.cause:
                continue
            function = functions[check.function]
            if check.hidden:
                concerns.append(f"`{function.name}` passes public cases and fails hidden ones.")
            elif check.status in ("crashed", "timeout"):
                concerns.append(check.message)
            elif (
                key := (function.name, check.mistake or function.behaviour or check.message)
            ) not in joined:
                joined.add(key)
                group = self._groups.setdefault(key, Group(function.name, check.mistake))
                group.students.append(student.id)
                if (
                    group.example is None or student.id < group.example
                ):  # whatever the order of grading
                    group.example, group.message, group.code = (
                        student.id,
                        check.message,
                        function.code,
                    )
        if record.score == 0 and not joined and not concerns:
            concerns.append("Nothing is attempted. Is it the right file?")
        self.confinements.add(record.confinement)
        self.lines[student.id] = Line(
            student,
            f"students/{quote(self._store.names[student.id])}/report.html",
            record.status,
            record.final,
            record.score,
            record.bonus,
            {name: f.score for name, f in functions.items() if record.status == "graded"},
            "; ".join(adjustment.reason for adjustment in record.adjustments),
            " ".join(concerns),
            record.fingerprint,
        )

    def in_order(self) -> list[Line]:
        return [line for _, line in sorted(self.lines.items())]

    def grades_csv(self) -> bytes:
        names = [task.name for task in self.assignment.graded]
        buffer = io.StringIO()
        writer = csv.writer(buffer)
        writer.writerow(
            [
                "student",
                "score",
                "max_score",
                "status",
                "name",
                "raw_score",
                "bonus",
                *names,
                "adjustments",
                "needs_a_look",
            ]
        )
        for line in self.in_order():
            bonus = None if line.raw is None else line.bonus
            cells = [
                line.student.id,
                line.score,
                self.out_of,
                line.status,
                line.student.name,
                line.raw,
                bonus,
            ]
            cells += [*map(line.by_function.get, names), line.adjustments, line.concern]
            writer.writerow(map(_cell, cells))
        return buffer.getvalue().encode()

    def page(self, notices: list[str], facts: list[str]) -> str:
        lines = self.in_order()
        scores = [line.score for line in lines if line.score is not None]
        # Full marks get a bar of their own.
        tenths = np.bincount((np.array(scores) * 10 / self.out_of + 1e-9).astype(int), minlength=11)
        names = [points(self.out_of * tenth / 10) for tenth in range(11)]
        counts = ", ".join(
            f"{count} at {name}" for name, count in zip(names, tenths, strict=True) if count
        )
        script = (BUNDLED / "templates" / "sort.js").read_text("utf-8")
        return html.render(
            "class.html",
            summary=self,
            lines=lines,
            graded=sum(line.status == "graded" for line in lines),
            averages=(statistics.mean(scores), statistics.median(scores)) if scores else None,
            histogram=Plot(
                f"Students by mark, rounded down to a tenth: {counts}.", "mark", "students"
            ).bars(names, tenths),
            groups=[
                g
                for _, g in sorted(
                    self._groups.items(), key=lambda item: (-len(item[1].students), item[0])
                )
            ],
            notices=notices,
            facts=facts,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )

    def write_feedback_zip(self) -> bool:
        """Reports under the names by which Canvas or Moodle takes them back."""
        lines = {line.student.feedback: line for line in self.in_order() if line.student.feedback}
        path = self._store.folder / "feedback.zip"
        state = digest({name: repr(line[2:]).encode() for name, line in lines.items()}).encode()
        with suppress(FileNotFoundError, zipfile.BadZipFile), zipfile.ZipFile(path) as existing:
            if existing.comment == state:
                return True
        if lines:
            with (
                replacing(path) as file,
                zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            ):
                archive.comment = state
                for name, line in lines.items():
                    archive.write(self._store.report_path(line.student.id), name)
        return bool(lines)


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return points(value)
    return as_text(printable(" ".join(str(value or "").splitlines())))
