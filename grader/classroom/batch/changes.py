"""Which final marks differ between two runs, and why."""

from collections.abc import Iterator
from datetime import datetime

from grader.classroom.batch.marks import Change, Marks, Standing
from grader.classroom.lms.cells import natural
from grader.grading.report.words import points

_SOURCES = {
    "checks": "The checks were edited",
    "key": "The key changed",
    "grader": "Graded by another version of grade",
}
_WITHOUT_A_MARK = {
    "unreadable": "it cannot be read",
    "grader_error": "the grader failed on it",
    "missing": "nothing is handed in",
    "excused": "nothing is handed in",
}


def between(before: Marks, now: Marks) -> list[Change]:
    time = datetime.now().astimezone().replace(microsecond=0)
    # A new key follows from edited checks, so only the first cause is given.
    differing = (name for name in _SOURCES if before.sources.get(name) != now.sources[name])
    cause = _SOURCES.get(next(differing, ""), "The same work was graded again")
    cause = cause if before.sources else _SOURCES["grader"]
    changes, had_a_mark = [], {change.student for change in before.history}
    for student in sorted(before.students.keys() | now.students.keys(), key=natural):
        old, new = before.students.get(student), now.students.get(student)
        was, has = old.final if old else None, new.final if new else None
        if was != has:
            why = " ".join(f"{sentence.rstrip('.')}." for sentence in _why(old, new, cause))
            was_waiting = old is not None and old.is_pending and student not in had_a_mark
            is_first = was_waiting or not before.students
            changes.append(Change(time, student, was, has, why, is_first))
    return changes


def in_words(change: Change) -> str:
    return f"{mark(change.old)} → {mark(change.new)}. {change.why}"


def mark(value: float | None) -> str:
    return "none" if value is None else points(value)


def _why(old: Standing | None, new: Standing | None, cause: str) -> Iterator[str]:
    if new is None:
        yield "No longer in the input"
        return
    if old is None or (new.handed_in and not old.handed_in):
        yield from ["Graded for the first time"] if new.raw is not None else []
    elif (old.raw, old.bonus) != (new.raw, new.bonus):
        is_other_work = old.work and old.work != new.work
        yield f"{'The work changed' if is_other_work else cause}: {_by_function(old, new)}"
    if new.is_pending:
        yield "An answer is waiting for a marker"
        return
    reasons = [one.reason for one in old.adjustments] if old else []
    for one in new.adjustments:
        is_reset = old and one not in old.adjustments and one.reason.startswith("Set by")
        if one.reason not in reasons or is_reset:
            yield one.reason
    for reason in reasons:
        if reason not in [one.reason for one in new.adjustments]:
            yield f"No longer applies: {reason}"


def _by_function(old: Standing, new: Standing) -> str:
    if new.raw is None:
        return _WITHOUT_A_MARK[new.status]
    if old.raw is None:
        return "it can now be marked"
    names = dict.fromkeys([*new.functions, *old.functions])
    scores = [(name, old.functions.get(name), new.functions.get(name)) for name in names]
    return ", ".join(f"{name} {mark(a)} → {mark(b)}" for name, a, b in scores if a != b)
