"""Counts what a class got right, and groups its faults into the lessons of "What to reteach"."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from grader.classroom.batch.student_results import StoredCheck, StoredResult
from grader.classroom.lms.cells import natural
from grader.result import Repair

_TITLES = {
    "forbidden_call": "a forbidden call",
    "hidden_case": "a fault that only hidden cases show",
    "convention": "another name or way of calling",
    "not_attempted": "no attempt",
    "timeout": "running out of time",
    "crashed": "a crash",
    "raised": "an error",
    "wrong": "a wrong result",
}
# A message's opening names the error. Its names, numbers and places differ between students.
_PARTICULARS = re.compile(r"`[^`]*`|\([^()]*\)|[-\d.]*\d|(?:[.:?] | at ).*", re.DOTALL)


class Lesson(NamedTuple):
    """A fault that cost students points, with one of them as its example."""

    function: str
    title: str
    students: list[str]
    example: str  # a student's id
    message: str
    code: str
    repair: Repair | None


class _Fault(NamedTuple):
    """Identifies a fault, so that students who lost points in the same way are counted together."""

    function: str
    kind: str
    detail: str = ""  # what tells it from others of its kind, such as the name of a mistake


class _Loss(NamedTuple):
    """One student's instance of a fault."""

    student: str
    check: StoredCheck  # the first that it failed
    code: str
    repair: Repair | None


class Summary:
    """Gathers what the class got right and wrong, one student at a time, for the class page."""

    def __init__(self) -> None:
        self.passes: Counter[str] = Counter()  # by check
        self.confinements: set[str] = set()
        self._losses: dict[_Fault, list[_Loss]] = defaultdict(list)

    def add(self, result: StoredResult, repairs: Mapping[str, Repair]) -> None:
        """Count one student's passed checks and faults. `repairs` are by the id of a check."""
        self.confinements.add(result.confinement)
        if result.status != "graded":
            return
        for check in result.checks:
            if check.status == "passed" and check.score == check.max_score:
                self.passes[check.id] += 1
        functions = {function.name: function for function in result.functions}
        losses: dict[_Fault, _Loss] = {}
        for check in _own_failures(result):
            function = functions[check.function]
            loss = _Loss(result.student, check, function.code, repairs.get(check.id))
            losses.setdefault(_fault_of(loss, function.behaviour), loss)
        for fault, loss in losses.items():
            self._losses[fault].append(loss)

    def lessons(self) -> list[Lesson]:
        """List the faults in the class's work, the most common first."""
        grouped: dict[_Fault, list[_Loss]] = defaultdict(list)
        for fault, losses in self._losses.items():
            grouped[_by_repair(fault, losses)] += losses
        lessons = [_lesson(grouped[fault]) for fault in sorted(grouped)]
        return sorted(lessons, key=lambda lesson: -len(lesson.students))


def _own_failures(result: StoredResult) -> list[StoredCheck]:
    """List the failed checks that no other failure explains, nor the grading machine."""
    obstructed = {check.function for check in result.checks if check.obstacle}
    failures = []
    for check in result.checks:
        if check.status == "passed" or check.function in obstructed:
            continue
        is_left_out = check.status == "not_attempted"
        if is_left_out and check.extra:
            continue
        if not check.cause or (is_left_out and not check.cause.startswith(f"{check.function}.")):
            failures.append(check)
    return failures


def _fault_of(loss: _Loss, behaviour: str | None) -> _Fault:
    """Return the cause of a loss. `behaviour` is a digest of the function's wrong answers."""
    check = loss.check
    function, kind = check.function, _kind_of(check)
    if kind == "mistake":
        return _Fault(function, kind, check.mistake or "")
    if kind in ("forbidden_call", "hidden_case") or check.status not in ("failed", "blocked"):
        return _Fault(function, kind)
    if behaviour:
        return _Fault(function, "behaviour", behaviour)
    if loss.repair:
        return _repaired_by(loss, loss.repair)
    if check.reason in ("raised", None):  # Older results have no reason.
        return _Fault(function, "error", _PARTICULARS.sub("", check.message))
    return _Fault(function, "reason", f"{check.id} {check.reason}")


def _by_repair(fault: _Fault, losses: list[_Loss]) -> _Fault:
    """Return the fault under which to count students who gave the same wrong answers.

    They stay together. If they have a repair, they also join all others who need that repair.
    """
    repaired = Counter(_repaired_by(loss, loss.repair) for loss in losses if loss.repair)
    if fault.kind != "behaviour" or not repaired:
        return fault
    return max(sorted(repaired), key=repaired.__getitem__)


def _repaired_by(loss: _Loss, repair: Repair) -> _Fault:
    return _Fault(loss.check.function, "repair", f"{loss.check.id} {repair.change}")


def _lesson(losses: list[_Loss]) -> Lesson:
    """Make one lesson of these losses. Its example is the same whatever the order of grading."""
    example = min(losses, key=lambda loss: (loss.repair is None, natural(loss.student)))
    check, kind = example.check, _kind_of(example.check)
    is_plain = kind in ("mistake", "not_attempted")  # The title says all there is to say.
    return Lesson(
        check.function,
        title=str(check.mistake) if kind == "mistake" else _TITLES[kind],
        students=sorted({loss.student for loss in losses}, key=natural),
        example=example.student,
        message=check.message,
        code="" if is_plain else example.code,
        repair=example.repair if kind in ("raised", "wrong") else None,
    )


def _kind_of(check: StoredCheck) -> str:
    """Return the key in _TITLES for a failure, or "mistake" if it is one that the author listed."""
    if check.forbidden:
        return "forbidden_call"
    if check.hidden:
        return "hidden_case"
    if check.mistake:
        return "mistake"
    if check.convention:
        return "convention"
    if check.status in ("not_attempted", "timeout", "crashed"):
        return check.status
    return "raised" if check.reason == "raised" else "wrong"
