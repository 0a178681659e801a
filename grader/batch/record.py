"""What is kept for each student, and the function that makes it on any machine."""

from typing import Any, Literal, NamedTuple

import msgspec

from grader.batch.policy import Adjustment
from grader.errors import GradeError, trace
from grader.grading.grader import Grader
from grader.report import html
from grader.result import SCHEMA
from grader.submission.files import from_memory

Status = Literal["graded", "unreadable", "grader_error"]


class Work(NamedTuple):
    student: str
    name: str
    files: dict[str, bytes]


class Graded(NamedTuple):
    student: str
    result: dict[str, Any]
    report: str


class StoredCheck(msgspec.Struct, gc=False):
    id: str
    function: str
    status: str
    message: str
    mistake: str | None
    cause: str | None
    hidden: bool
    obstacle: str | None = None


class StoredFunction(msgspec.Struct, gc=False):
    name: str
    score: float
    behaviour: str | None
    code: str


class Record(msgspec.Struct):
    """The part of a student's result.json that the class's outputs are made from."""

    schema: int
    status: Status
    score: float | None  # before any adjustment
    fingerprint: str
    confinement: str
    adjustments: list[Adjustment]
    problem: str = ""
    bonus: float = 0
    checks: list[StoredCheck] = []
    functions: list[StoredFunction] = []

    @property
    def final(self) -> float | None:
        return self.adjustments[-1].score if self.adjustments else self.score


def grade_one(grader: Grader, confinement: str, work: Work) -> Graded:
    """Never raises for one student's sake, and never turns a fault into a zero."""
    name = grader.assignment.name
    try:
        result = grader.grade(from_memory(work.name, work.files))
        problem = next((c.message for c in result.checks if c.status == "grader_error"), "")
        status = "grader_error" if problem else "graded"
        extra = {"status": status, "problem": problem, "confinement": confinement}
        return Graded(work.student, result.to_dict() | extra, html.report(result))
    except GradeError as error:
        return ungraded(work, name, "unreadable", str(error))
    except Exception as error:
        trace(error)
        # The type alone: its text might hold something from a hidden case.
        return ungraded(work, name, "grader_error", f"The grader failed ({type(error).__name__}).")


def ungraded(work: Work, assignment: str, status: Status, problem: str) -> Graded:
    result = {
        "schema": SCHEMA,
        "assignment": assignment,
        "score": None,
        "status": status,
        "problem": problem,
        "confinement": "",
    }
    page = html.render("ungraded.html", assignment=assignment, who=work.name, problem=problem)
    return Graded(work.student, result, page)
