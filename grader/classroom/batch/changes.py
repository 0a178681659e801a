"""Finds which final marks differ between two runs, and says why."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal

from grader.classroom.batch.marks import Change, Marks, StudentMark
from grader.classroom.batch.student_results import Adjustment
from grader.classroom.lms.cells import natural
from grader.grading.report.words import points

# Why the checks gave another mark. The first three are also the keys of `Marks.sources`.
_Cause = Literal["checks", "key", "grader", "work", "regrade"]
_CAUSES: dict[_Cause, str] = {
    "checks": "The checks were edited",
    "key": "The key changed",
    "grader": "Graded by another version of grade",
    "work": "The work changed",
    "regrade": "The same work was graded again",
}
_WITHOUT_A_MARK = {
    "unreadable": "it cannot be read",
    "grader_error": "the grader failed on it",
    "missing": "nothing is handed in",
    "excused": "nothing is handed in",
}


def between(before: Marks, now: Marks, overrides: Collection[Adjustment]) -> list[Change]:
    """List the changes in students' final marks from the run `before` to the run `now`.

    `overrides` are the adjustments from overrides.csv that set a mark outright. They are used in
    explaining each change.
    """
    time = datetime.now().astimezone().replace(microsecond=0)
    cause = _cause_for_class(before, now)
    had_a_mark = {change.student for change in before.history}
    changes = []
    for student in sorted(before.students.keys() | now.students.keys(), key=natural):
        old, new = before.students.get(student), now.students.get(student)
        old_mark = old.final if old else None
        new_mark = new.final if new else None
        if old_mark == new_mark:
            continue
        why = " ".join(f"{text.rstrip('.')}." for text in _why(old, new, cause, overrides))
        was_waiting = old is not None and old.is_pending and student not in had_a_mark
        is_first = was_waiting or not before.students
        changes.append(Change(time, student, old_mark, new_mark, why, is_first))
    return changes


def in_words(change: Change) -> str:
    """Describe a change to a student's mark in one line: "OLD → NEW. Reason"."""
    return f"{points_or_none(change.old)} → {points_or_none(change.new)}. {change.why}"


def points_or_none(mark: float | None) -> str:
    """Write a mark as a number, or as "none" if there is no mark."""
    return "none" if mark is None else points(mark)


def _cause_for_class(before: Marks, now: Marks) -> _Cause:
    """Name what has changed for the whole class since the last run, to explain changed marks.

    Return "checks" if the checks changed, or else "key" if the key did, or else "grader" if the
    grader did. Return "regrade" if none of them changed.
    """
    if not before.sources:  # The first release did not record them.
        return "grader"
    # A new key follows from edited checks, so only the first cause is given.
    for source in ("checks", "key", "grader"):
        if before.sources.get(source) != now.sources[source]:
            return source
    return "regrade"


def _why(
    old: StudentMark | None,
    new: StudentMark | None,
    cause: _Cause,
    overrides: Collection[Adjustment],
) -> list[str]:
    """Return the sentences that explain one student's change of mark."""
    if new is None:
        return ["No longer in the input"]
    sentences = []
    if old is None or (new.handed_in and not old.handed_in):
        if new.raw is not None:
            sentences.append("Graded for the first time")
    elif (old.raw, old.bonus) != (new.raw, new.bonus):
        if old.work and old.work != new.work:
            cause = "work"
        sentences.append(f"{_CAUSES[cause]}: {_by_function(old, new)}")
    if new.is_pending:
        return [*sentences, "An answer is waiting for a marker"]
    return sentences + _changed_steps(old.adjustments if old else [], new.adjustments, overrides)


def _changed_steps(
    old: list[Adjustment], new: list[Adjustment], overrides: Collection[Adjustment]
) -> list[str]:
    """Return a line of text for each adjustment to a student's mark that was added or removed.

    `old` and `new` are the adjustments before and after, and are compared by their reasons. An
    adjustment whose amount alone has changed gets a line only if it is in `overrides`.
    """
    old_reasons = [step.reason for step in old]
    new_reasons = [step.reason for step in new]
    lines = []
    for step in new:
        if step.reason not in old_reasons or (step in overrides and step not in old):
            lines.append(step.reason)
    for reason in old_reasons:
        if reason not in new_reasons:
            lines.append(f"No longer applies: {reason}")
    return lines


def _by_function(old: StudentMark, new: StudentMark) -> str:
    """Describe how each function's points changed, such as "cost 10 → 20"."""
    if new.raw is None:
        return _WITHOUT_A_MARK[new.status]
    if old.raw is None:
        return "it can now be marked"
    differences = []
    for name in new.functions | old.functions:
        before, after = old.functions.get(name), new.functions.get(name)
        if before != after:
            differences.append(f"{name} {points_or_none(before)} → {points_or_none(after)}")
    return ", ".join(differences)
