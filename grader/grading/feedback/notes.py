"""Makes the notes and the figures in a report, neither of which costs any points."""

import re
from collections.abc import Sequence
from contextlib import suppress

from grader.checks.case import Case, copy_of
from grader.checks.check import Unchanged
from grader.checks.failure import CallFault
from grader.checks.function import Function
from grader.checks.proxy import FunctionProxy
from grader.checks.task import Note, Task
from grader.grading.feedback.experiments import Experiments
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import Attempt, Verdicts
from grader.result import Figure
from grader.runner.protocol import MEGABYTE, Keep
from grader.submission.files import is_code
from grader.submission.naming import split_name
from grader.values.plot import Plot

_ARITHMETIC = ("OverflowError", "ZeroDivisionError", "FloatingPointError", "ValueError")
_MOST_BARS = 24
_KEY_IN_A_RESULT = re.compile(r'^\w+\["(.*?)"\]')  # An axis has room for W1[0], not grads["W1"][0].


def on_the_files(session: Session, verdicts: Verdicts, tasks: Sequence[Task]) -> list[str]:
    """Write notes on how the submission's files were read, and on any that were left out."""
    notes = session.project.remarks()
    for task in tasks:
        if attempt := verdicts[task.name].attempt:
            notes += session.locator.passed_over(task.spellings, attempt.compiled.definition)
    submission = session.submission
    if submission.folder is None:
        copied = submission.copy(session.assignment.limits.scratch_mb * MEGABYTE)
        left_out = sorted(name for name in submission.files.keys() - copied if not is_code(name))
        notes += [f"{name} was too large to be there for your code to open." for name in left_out]
    return notes


def on_stand_ins(verdicts: Verdicts, tasks: Sequence[Task]) -> list[str]:
    """Write a note for each helper that a stand-in replaced, naming the functions that call it."""
    callers: dict[tuple[str, bool], list[str]] = {}  # by the helper, and whether it is missing
    for task in tasks:
        verdict = verdicts[task.name]
        for helper in verdict.stand_ins:
            if helper in verdict.faulty_helpers:  # Its stand-in may have answered only some calls.
                continue
            assert verdict.attempt
            has_a_module = split_name(task.name)[0]  # The helper may then have its name.
            name = task.name if has_a_module else verdict.attempt.compiled.definition.title
            callers.setdefault((helper, helper in verdict.missing), []).append(f"`{name}`")
    notes = []
    for (helper, is_missing), names in callers.items():
        if len(names) == 1:
            graded = f"so {names[0]} was graded with a correct one."
        else:
            graded = f"so {', '.join(names[:-1])} and {names[-1]} were graded with a correct one."
        if is_missing:
            notes.append(f"`{helper}` is missing, {graded} To run your code, define or import it.")
        elif verdicts[helper].works:
            notes.append(f"Your `{helper}` rounds its result, {graded}")
        elif verdicts[helper].faulty_helpers:
            notes.append(f"`{helper}` does not pass yet, {graded}")
        else:
            notes.append(f"Your `{helper}` is not right yet, {graded}")
    return notes


def on_a_function(experiments: Experiments) -> list[str]:
    """Return the report's notes about one function, which do not affect its mark.

    One kind of note warns that the function changes an argument in place. It is omitted if the task
    asks for that change or has a check against it. The other kind is written by the author, with a
    rule that decides when it applies, and is given only if the function passes all its checks.
    """
    name, signature = experiments.definition.title, experiments.task.signature
    changed = set()
    for (action, _), outcome in experiments.attempt.outcomes.items():
        if not isinstance(action, Keep):  # Those may be calls to other methods.
            changed.update(outcome.changed)
    is_marked = any(isinstance(check, Unchanged) for check in experiments.task.checks)
    notes = []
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


def _applies(rule: Note, experiments: Experiments) -> bool:
    """Say whether the student's function fails `rule`, and so should get the rule's advice.

    A `Note` is an author's rule that only gives advice: failing it costs no points.
    """
    objection = _objection(rule, experiments.proxy())
    raised = objection.raised if isinstance(objection, CallFault) else None
    if raised and raised.type not in _ARITHMETIC:  # Another function may have damaged the worker.
        objection = _objection(rule, experiments.proxy(isolated=True))
    return objection is not None


def _objection(rule: Note, proxy: FunctionProxy) -> Exception | None:
    """Run an author's feedback-only test, and return the exception if the function fails it.

    Return None if the function passes, or if the test could not be finished.
    """
    try:
        rule(Function(proxy))
    except AssertionError as unmet:
        return unmet
    except CallFault as fault:
        return None if fault.stopped else fault
    except Exception:
        return None  # An author's error, which `grade validate` reports.
    return None


def figures(experiments: Experiments) -> tuple[Figure, ...]:
    """Return the figures that the report shows for one of the student's functions.

    They are a chart of the gradient, if that is wrong, and the plots that the author's plotting
    code draws from the function's results. A plot that cannot be drawn is left out.
    """
    drawn = _gradient_figures(experiments.attempt)
    if not experiments.attempt.usable:
        return tuple(drawn)
    for title, picture, check in experiments.task.figures:
        frozen = experiments.suite[check.id]
        f = Function(experiments.proxy(check.seconds, frozen.recordings))
        # Wrong results may be impossible to draw. `grade validate` sees that right ones are not.
        with suppress(Exception):
            plots = picture(f, copy_of(Case(**frozen.inputs[0])))
            drawn.append(Figure(title, (plots,) if isinstance(plots, Plot) else tuple(plots)))
    return tuple(drawn)


def _gradient_figures(attempt: Attempt) -> list[Figure]:
    for checked in attempt.checks:
        if checked.failure and (entries := checked.failure.entries[:_MOST_BARS]):
            names = [_KEY_IN_A_RESULT.sub(r"\1", entry.name) for entry in entries]
            plot = Plot("Each pair of bars should be level.", "entry", "slope")
            plot.bars(names, [float(entry.analytic) for entry in entries], "your gradient")
            plot.bars(names, [float(entry.numerical) for entry in entries], "slope of the cost")
            return [Figure("Your gradient beside the measured slope", (plot,))]
    return []
