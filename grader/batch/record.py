"""What is kept for each student, and the function that makes it on any machine."""

from typing import Any, Literal, NamedTuple

import msgspec

from grader.errors import GradeError, trace
from grader.grading.grader import Grader
from grader.grading.hidden_failures import HiddenFailure
from grader.report import html
from grader.result import SCHEMA
from grader.submission.files import from_memory

Status = Literal["graded", "unreadable", "grader_error", "missing", "excused"]


class Work(NamedTuple):
    student: str
    files: dict[str, bytes]
    last_upload: dict[str, bytes] | None = None


class Graded(NamedTuple):
    student: str
    result: dict[str, Any]
    findings: str = ""  # the part of the report that no adjustment changes
    hidden: dict[str, HiddenFailure] | None = None


class Adjustment(msgspec.Struct, frozen=True):
    reason: str
    score: float  # once it has been made


def adjusted(raw: float | None, made: list[Adjustment]) -> float | None:
    return made[-1].score if made else raw


class StoredCheck(msgspec.Struct, gc=False):
    id: str
    function: str
    status: str
    message: str
    mistake: str | None
    cause: str | None
    hidden: bool
    extra: bool = False
    convention: bool = False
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
    student: str = ""
    submission: str = ""
    report: str = ""  # a digest of report.html
    problem: str = ""
    max_score: float = 0
    bonus: float = 0
    checks: list[StoredCheck] = []
    functions: list[StoredFunction] = []

    @property
    def final(self) -> float | None:
        return adjusted(self.score, self.adjustments)


def grade_one(grader: Grader, confinement: str, work: Work) -> Graded:
    """Never raises for one student's sake, and never turns a fault into a zero."""
    try:
        result, _, hidden = grader.examine(from_memory("The submission", work.files))
        problem = next((c.message for c in result.checks if c.status == "grader_error"), "")
        status = "grader_error" if problem else "graded"
        extra = {"status": status, "problem": problem, "confinement": confinement}
        return Graded(work.student, result.to_dict() | extra, html.findings(result), hidden)
    except GradeError as error:
        if work.last_upload:
            last = grade_one(grader, confinement, Work(work.student, work.last_upload))
            if last.result["score"]:
                last.result["problem"] = f"{error} So the later upload was graded."
                return last
        return ungraded(work, "unreadable", str(error))
    except Exception as error:
        trace(error)
        # The type alone: its text might hold something from a hidden case.
        return ungraded(work, "grader_error", f"The grader failed ({type(error).__name__}).")


def ungraded(work: Work, status: Status, problem: str) -> Graded:
    result = {"schema": SCHEMA, "score": None, "status": status, "problem": problem}
    return Graded(work.student, result | {"confinement": ""})
