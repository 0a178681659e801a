"""Marks a task's imported tests, by the rules of the tool that they were written for."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

import msgspec

from grader.checks.case import Case
from grader.checks.failure import CallFault, Failure
from grader.checks.imported import ImportedTest
from grader.checks.notebook_task import NotebookTask
from grader.grading.marking.checking import failed
from grader.grading.marking.verdict import CheckVerdict
from grader.grading.notebook.running import NotebookRun, Visit
from grader.grading.notebook.verdicts import TaskVerdict
from grader.reason import because
from grader.runner.notebook_protocol import RunTest, TestOutcome
from grader.runner.remote import Stopped

# By test, what it may do with the student's objects. None, for the reference, permits anything.
Permits = Mapping[str, list[str]] | None
Ran = tuple[CheckVerdict, TestOutcome | None]


def visits(task: NotebookTask, end: int, permits: Permits, public: Collection[str]) -> list[Visit]:
    """List a visit for each of a task's tests, in order. `public` has the ids of the visible ones.

    nbgrader runs a cell's visible and hidden parts as one, so the visible part is not run twice.
    """
    tests = [check for check in task.checks if isinstance(check, ImportedTest)]
    included = {test.stored.includes for test in tests}
    found = []
    for test in sorted(tests, key=lambda test: test.stored.number):
        if test.stored.number not in included:
            code = test.stored.code
            look = partial(_run, test, permits, test.id not in public)
            # The cells below may need what this one sets before the call that never ends.
            instead = Visit(end, partial(look, is_cut_short=True)) if code.form == "cell" else None
            found.append(Visit(end, look, code.students, instead))
    return found


def verdict(task: NotebookTask, end: int, ran: list[Ran]) -> TaskVerdict:
    """Combine the results of a task's tests into its verdict.

    The visible part of an nbgrader cell passes if the whole cell did. If the cell failed, that part
    is left out here, and a second run judges it.
    """
    checks = [checked for checked, _ in ran]
    for checked, _ in ran:
        assert isinstance(checked.check, ImportedTest)
        for part in task.checks if checked.passed else ():
            if (
                isinstance(part, ImportedTest)
                and part.stored.number == checked.check.stored.includes
            ):
                checks.insert(0, CheckVerdict(part, "passed", part.points))
    outcomes = {checked.check.id: outcome for checked, outcome in ran if outcome}
    return TaskVerdict(task, end, tuple(checks), outcomes)


def all_or_nothing(marked: TaskVerdict) -> TaskVerdict:
    """Take away the points of a task's other tests, if it must pass them all and has not."""
    if not (marked.task.all_or_nothing and marked.lost):
        return marked
    failure = Failure(Case(), because("all_or_nothing", name=marked.task.name))
    checks = []
    for checked in marked.checks:
        is_unpaid = checked.passed and checked.score
        checks.append(
            replace(checked, status="failed", score=0, failure=failure) if is_unpaid else checked
        )
    return replace(marked, checks=tuple(checks))


def request_for(test: ImportedTest, permits: Permits, run: NotebookRun) -> RunTest:
    """Return the message that has the tester run a test on this notebook."""
    code = test.stored.code
    left = [name for name in code.left if name in run.notebook.read_names]
    allowed = None if permits is None else permits.get(test.id, [])
    return RunTest(test.id, msgspec.structs.replace(code, left=left), allowed)


def judge(test: ImportedTest, outcome: TestOutcome) -> CheckVerdict:
    """Turn what came of a test into a verdict."""
    code = test.stored.code
    if outcome.passed:
        number = outcome.number
        if number is None or not 0 <= number < test.points:
            return CheckVerdict(test, "passed", test.points)
        reason = because("partly_right", score=number, most=test.points)
        return CheckVerdict(test, "failed", round(number, 6), Failure(Case(), reason))
    if outcome.printed is not None:
        expected, actual = (text.rstrip() or "nothing" for text in (code.output, outcome.printed))
        return failed(test, Failure(Case(), because("other_output"), expected, actual))
    if outcome.unset:
        return failed(test, Failure.of(CallFault(because("not_set", name=outcome.unset[:80]))))
    lines = code.source.split("\n")
    line = lines[outcome.line - 1].strip()[:200] if 0 < outcome.line <= len(lines) else ""
    reason = because("fails_test", line=line, error_text=outcome.error.rstrip("."))
    return failed(test, Failure.of(CallFault(reason, raised=outcome.raised)))


def _run(
    test: ImportedTest,
    permits: Permits,
    is_private: bool,
    run: NotebookRun,
    *,
    is_cut_short: bool = False,
) -> Ran:
    seconds = run.seconds_for(test.stored.code.students)
    request = request_for(test, permits, run)
    request.is_cut_short = is_cut_short
    try:
        outcome = run.workers.run_test(request, seconds)
    except Stopped as stop:
        run.has_seen_secrets |= is_private
        called = [
            name for name in test.stored.code.students if name in run.notebook.module.functions
        ]
        stop = stop.of(called[0] if called else test.id.rpartition(".")[0])
        fault = CallFault(stop.reason, stop.status, stopped=True)
        return replace(failed(test, Failure.of(fault)), private=is_private), None
    run.has_seen_secrets |= is_private and outcome.sent_values
    return replace(judge(test, outcome), private=is_private), outcome
