"""The class as a whole, gathered one student at a time."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote

from grader.authoring.assignment import Assignment
from grader.batch.record import Record
from grader.batch.store import Store
from grader.lms.roster import Student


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
        self.groups: dict[tuple[str, str], Group] = {}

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
                group = self.groups.setdefault(key, Group(function.name, check.mistake))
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
        if student.attempts > 1 and not record.score:
            concerns.append("Only the last attempt was graded; an earlier one may hold the work.")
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
