"""What is kept for each student, and the function that makes it on any machine."""

from typing import Any, Literal, NamedTuple

import msgspec

from grader.checks.assignment import Assignment
from grader.classroom.review.material import MarkingMaterial, code_of
from grader.classroom.review.scoring import Review
from grader.classroom.similarity.features import feature_set_of
from grader.errors import GradeError, trace
from grader.grading.assembly import HiddenFailure
from grader.grading.grader import Examined, Grader, examine_for_good
from grader.grading.report import html
from grader.result import SCHEMA, Circumstance, LibraryUse
from grader.runner.machine import MachineFault
from grader.submission.files import Submission, from_memory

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
    extract: MarkingMaterial | None = None


class Adjustment(msgspec.Struct, frozen=True):
    reason: str
    score: float  # once it has been made


def adjusted(raw: float | None, made: list[Adjustment]) -> float | None:
    return made[-1].score if made else raw


def final_mark(raw: float | None, made: list[Adjustment], review: Review) -> float | None:
    """While an answer waits for a marker, only an override makes one."""
    return adjusted(None if review.unmarked else raw, made)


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
    forbidden: bool = False
    obstacle: str | None = None
    circumstances: list[Circumstance] = []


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
    libraries: list[LibraryUse] = []
    review: Review = Review()

    @property
    def final(self) -> float | None:
        return final_mark(self.score, self.adjustments, self.review)


def grade_one(grader: Grader, confinement: str, work: Work, *, compares: bool = True) -> Graded:
    """Never raises for one student's sake, and never turns a fault into a zero."""
    try:
        examined = examine_for_good(grader, from_memory("The submission", work.files))
        result, hidden = examined.result, examined.hidden_failures
        problem = next((c.message for c in result.checks if c.status == "grader_error"), "")
        status = "grader_error" if problem else "graded"
        extra = {"status": status, "problem": problem, "confinement": confinement}
        extract = _extract(grader.assignment, examined, compares=compares)
        return Graded(
            work.student, result.to_dict() | extra, html.findings(result), hidden, extract
        )
    except GradeError as error:
        if work.last_upload:
            later = Work(work.student, work.last_upload)
            last = grade_one(grader, confinement, later, compares=compares)
            if last.result["status"] == "grader_error":
                return last
            if last.result["score"]:
                last.result["problem"] = f"{error} So the later upload was graded."
                return last
        answers = grader.finder.answers(Submission("", (), None, work.files))
        return ungraded(work, "unreadable", str(error))._replace(
            extract=MarkingMaterial(answers, {})
        )
    except MachineFault as fault:
        return ungraded(work, "grader_error", str(fault))
    except Exception as error:
        trace(error)
        # The type alone: its text might hold something from a hidden case.
        return ungraded(work, "grader_error", f"The grader failed ({type(error).__name__}).")


def _extract(assignment: Assignment, examined: Examined, *, compares: bool) -> MarkingMaterial:
    result, session, project = examined.result, examined.session, examined.session.project
    holders = [one.module for task in assignment.graded for one in session.definitions(task)[:1]]
    code = code_of(result, project.with_imported(holders or project.candidates))
    profile = b""
    try:
        if compares:
            profile = msgspec.msgpack.encode(
                feature_set_of(assignment, project, session.locator, result)
            )
    except Exception as error:  # Not even by failing may the comparison take a mark away.
        trace(error)
    return MarkingMaterial(examined.answers, code, profile)


def ungraded(work: Work, status: Status, problem: str) -> Graded:
    result = {"schema": SCHEMA, "score": None, "status": status, "problem": problem}
    return Graded(work.student, result | {"confinement": ""})
