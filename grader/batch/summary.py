"""The class as a whole, gathered one student at a time."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote

from grader.authoring.assignment import Assignment
from grader.batch.record import Record, StoredCheck
from grader.batch.store import Store
from grader.lms.roster import Student

_OBSTACLES = {
    "confinement": "lost points for something that confinement refuses",
    "missing_package": "lost points for a module that this machine lacks",
}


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
        concerns = [record.problem] if record.problem else []
        lessons: dict[tuple[str, str], StoredCheck] = {}
        if record.status == "graded":
            self.passes.update(check.id for check in record.checks if check.status == "passed")
            concerns += _concerns(record)
            lessons = _lessons(record)
        for key, check in lessons.items():
            self._join(key, check, student, record)
        if record.score == 0 and not lessons and not concerns:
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
            {f.name: f.score for f in record.functions if record.status == "graded"},
            "; ".join(adjustment.reason for adjustment in record.adjustments),
            " ".join(concerns),
            record.fingerprint,
        )

    def _join(
        self, key: tuple[str, str], check: StoredCheck, student: Student, record: Record
    ) -> None:
        group = self.groups.setdefault(key, Group(check.function, check.mistake))
        group.students.append(student.id)
        if group.example is None or student.id < group.example:  # whatever the order of grading
            code = next(f.code for f in record.functions if f.name == check.function)
            group.example, group.message, group.code = student.id, check.message, code

    def in_order(self) -> list[Line]:
        return [line for _, line in sorted(self.lines.items())]


def _concerns(record: Record) -> list[str]:
    """Losses that may be no fault of the student's, or no honest one."""
    concerns, obstructed = [], set()
    failing = {one.function for one in record.checks if one.status != "passed" and not one.hidden}
    for check in record.checks:
        if check.obstacle and check.function not in obstructed:
            obstructed.add(check.function)
            concerns.append(f"`{check.function}` {_OBSTACLES[check.obstacle]}. {check.message}")
        elif check.hidden and not check.cause:
            concern = f"`{check.function}` passes public cases and fails hidden ones"
            concerns.append(
                f"{concern}, in {check.id}." if check.function in failing else f"{concern}."
            )
        elif check.status in ("crashed", "timeout") and not check.cause:
            concerns.append(check.message)
    return concerns


def _lessons(record: Record) -> dict[tuple[str, str], StoredCheck]:
    """The student's wrong answers, by function and by the way in which each is wrong."""
    behaviours = {function.name: function.behaviour for function in record.functions}
    lessons: dict[tuple[str, str], StoredCheck] = {}
    for check in record.checks:
        is_wrong = check.status in ("failed", "blocked")
        if is_wrong and not (check.cause or check.hidden or check.obstacle):
            way = check.mistake or behaviours[check.function] or check.message
            lessons.setdefault((check.function, way), check)
    return lessons
