"""Remarks that cost nothing."""

from collections.abc import Sequence

from grader.checks.check import Unchanged
from grader.checks.failure import CallFault
from grader.checks.function import Function
from grader.checks.proxy import FunctionProxy
from grader.checks.task import Note, Task
from grader.grading.feedback.experiments import Experiments
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import Verdicts
from grader.runner.protocol import MEGABYTE, Keep
from grader.submission.files import is_code

_ARITHMETIC = ("OverflowError", "ZeroDivisionError", "FloatingPointError", "ValueError")


def on_the_files(session: Session, tasks: Sequence[Task]) -> list[str]:
    notes = session.project.remarks()
    for task in tasks:
        for chosen in session.definitions(task)[:1]:
            notes += session.locator.passed_over(task.spellings, chosen)
    submission = session.submission
    if submission.folder is None:
        copied = submission.copy(session.assignment.limits.scratch_mb * MEGABYTE)
        left_out = sorted(name for name in submission.files.keys() - copied if not is_code(name))
        notes += [f"{name} was too large to be there for your code to open." for name in left_out]
    return notes


def on_a_function(experiments: Experiments) -> list[str]:
    name, notes = experiments.definition.title, []
    signature, changed = experiments.task.signature, set()
    for (action, _), outcome in experiments.attempt.outcomes.items():
        if not isinstance(action, Keep):  # Those may be calls to other methods.
            changed.update(outcome.changed)
    is_marked = any(isinstance(check, Unchanged) for check in experiments.task.checks)
    for position, argument in enumerate(signature.parameters):
        is_meant = argument in signature.sets and not signature.owner
        if position in changed and not (is_meant or is_marked):
            notes.append(
                f"`{name}` changes the caller's `{argument}` in place, which can upset the code "
                "that calls it. Work on a copy."
            )
    if experiments.attempt.passed:
        for message, rule in experiments.task.notes:
            if _applies(rule, experiments):
                notes.append(f"`{name}`: {message}")
    return notes


def on_stand_ins(verdicts: Verdicts, tasks: Sequence[Task]) -> list[str]:
    callers: dict[tuple[str, bool], list[str]] = {}  # by the helper, and whether it is missing
    for verdict in (verdicts[task.name] for task in tasks):
        for helper in verdict.stand_ins:
            assert verdict.attempt
            name = verdict.attempt.compiled.definition.title
            callers.setdefault((helper, helper in verdict.missing), []).append(f"`{name}`")
    notes = []
    for (helper, is_missing), names in callers.items():
        who = f"{', '.join(names[:-1])} and {names[-1]} were" if names[1:] else f"{names[0]} was"
        graded = f"so {who} graded with a correct one."
        if is_missing:
            notes.append(f"`{helper}` is missing, {graded} To run your code, define or import it.")
        elif verdicts[helper].works:
            notes.append(f"Your `{helper}` rounds its result, {graded}")
        elif verdicts[helper].faulty_helpers:
            notes.append(f"`{helper}` does not pass yet, {graded}")
        else:
            notes.append(f"Your `{helper}` is not right yet, {graded}")
    return notes


def _applies(rule: Note, experiments: Experiments) -> bool:
    objection = _objection(rule, experiments.proxy())
    raised = objection.raised if isinstance(objection, CallFault) else None
    if raised and raised.type not in _ARITHMETIC:  # Another function may have damaged the worker.
        objection = _objection(rule, experiments.proxy(isolated=True))
    return objection is not None


def _objection(rule: Note, proxy: FunctionProxy) -> Exception | None:
    try:
        rule(Function(proxy))
    except AssertionError as unmet:
        return unmet
    except CallFault as fault:
        return None if fault.stopped else fault
    except Exception:
        return None  # An author's slip, which `grade validate` reports.
    return None
