"""Marks a submission on the public cases. Start reading here."""

from collections.abc import Sequence
from dataclasses import replace
from types import MappingProxyType

from grader.checks.key import Suite
from grader.checks.task import Task
from grader.grading.marking.attempt import Marker
from grader.grading.marking.charges import charge_for_breakdowns, charge_for_given
from grader.grading.marking.helpers import mark_reading
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import CheckVerdict, Verdict, Verdicts
from grader.result import Status
from grader.submission.definition import Definition
from grader.submission.whole_file import compile_whole_files, may_differ


def mark_public(
    session: Session,
    suite: Suite,
    selected: Sequence[Task],
) -> Verdicts:
    """A verdict on each selected task, and on the earlier ones that it depends on."""
    verdicts: dict[str, Verdict] = {}
    for task in _needed(session, suite, selected):
        verdict = _mark_task(Marker(session, task, suite, MappingProxyType(dict(verdicts))))
        if task in selected:
            verdict = charge_for_given(verdict, list(verdicts.values()))
        verdicts[task.name] = verdict
    return MappingProxyType(charge_for_breakdowns(verdicts))


def _mark_task(marker: Marker) -> Verdict:
    """A function may be there under several of its names. The first that is attempted counts."""
    session, task = marker.session, marker.task
    untouched = []
    for definition in session.definitions(task):
        verdict = _mark_definition(marker, definition)
        if _is_attempted(verdict):
            return verdict
        untouched.append(verdict)
    if untouched:
        return untouched[0]
    for found in session.locator.made_when_run(task.spellings):
        definition = replace(found, method=task.signature.method)
        verdict = mark_reading(marker, compile_whole_files(session.project, definition)[0])
        if _is_attempted(verdict):
            return verdict
    return _missing(session, task)


def _mark_definition(marker: Marker, definition: Definition) -> Verdict:
    """By its slice; and if that loses anything, by running the whole file."""
    project, sliced = marker.session.project, marker.session.slice(definition)
    best = mark_reading(marker, sliced)
    if best.works or not (_lacks_a_file(best) or may_differ(project, sliced)):
        return best
    for compiled in compile_whole_files(project, definition):
        best = max(best, mark_reading(marker, compiled), key=_merit)
        if best.works:
            break
    return best


def _lacks_a_file(verdict: Verdict) -> bool:
    """The script might have made it, or have shown the way to it."""
    causes = [check.raised.root() for check in verdict.checks if check.raised]
    return any(cause.kind == "import" or cause.type == "FileNotFoundError" for cause in causes)


def _merit(verdict: Verdict) -> tuple[float, bool, bool, bool]:
    """The mark; and between equal marks, which has more to tell the student."""
    assert verdict.attempt
    raised = [check.raised for check in verdict.checks if check.raised]
    is_unexplained = any(error.type == "NameError" and not error.because for error in raised)
    attempt = verdict.attempt
    return attempt.score, attempt.usable, attempt.attempted, not is_unexplained


def _is_attempted(verdict: Verdict) -> bool:
    return verdict.attempt is not None and verdict.attempt.attempted


def _missing(session: Session, task: Task) -> Verdict:
    lookalike = session.locator.likely_meant(task.spellings, len(task.signature.takes))
    status: Status = "failed" if lookalike and not task.extra else "not_attempted"
    checks = tuple(CheckVerdict(check, status) for check in task.checks)
    return Verdict(task, checks, lookalike=lookalike)


def _needed(session: Session, suite: Suite, selected: Sequence[Task]) -> list[Task]:
    tasks = [task for task in session.assignment.tasks.values() if task.checks]
    if len(selected) == len(session.assignment.graded):
        return tasks
    needed = set(selected)
    for index, task in reversed(list(enumerate(tasks))):
        if task in needed:
            needed.update(t for t in tasks[:index] if _may_use(session, suite, task, t))
    return [task for task in tasks if task in needed]


def _may_use(session: Session, suite: Suite, task: Task, earlier: Task) -> bool:
    if task.signature.reaches(earlier.signature):
        return True
    for check in task.checks:
        uses = suite[check.id].uses
        if uses is None or earlier.name in uses:
            return True
    names = {*earlier.spellings, *(one.name for one in session.definitions(earlier))}
    for definition in session.definitions(task):
        sliced = session.slice(definition)
        if any(map(sliced.files_using, names)) or may_differ(session.project, sliced):
            return True
    return not session.definitions(task)
