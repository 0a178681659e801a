"""Charges one check, once, for a fault that the faulty function's own checks cannot charge for."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from grader.checks.failure import Failure
from grader.grading.marking.verdict import CheckVerdict, Verdict, Verdicts


def charge_for_given(verdict: Verdict, earlier: Sequence[Verdict]) -> Verdict:
    """Fail one check of this task if the student broke a supplied helper that the task calls.

    A helper from the starter file (a `given` task) has no points to lose. So the first check that
    passes only with the helper's stand-in is failed. `earlier` holds the verdicts on earlier tasks:
    if one of those tasks has already lost a check for the helper, this task loses nothing.
    """
    for helper in earlier:
        name = helper.task.name
        was_replaced = name in verdict.stand_ins and name not in verdict.missing
        if not (helper.task.given and was_replaced) or helper.works or is_charged(name, earlier):
            continue
        upset = _first_upset(verdict)
        if upset is None:
            continue
        fault = next(check for check in helper.checks if not check.passed)
        status = "failed" if fault.status in ("not_attempted", "blocked") else fault.status
        charged = CheckVerdict(upset.check, status, 0, fault.failure, charged_for=name)
        verdict = _with(verdict, charged)
    return verdict


def is_charged(given: str, verdicts: Iterable[Verdict]) -> bool:
    """Say whether a check was already failed because the supplied function `given` is broken."""
    for verdict in verdicts:
        if any(check.charged_for == given for check in verdict.checks):
            return True
    return False


def charge_for_breakdowns(verdicts: Verdicts) -> dict[str, Verdict]:
    """Return the verdicts, with a penalty for each function that made another task's check fail.

    This applies to a function that passed all of its own checks: its last check is now failed. The
    task whose check called the function loses nothing.
    """
    charged = dict(verdicts)
    for verdict in verdicts.values():
        for marked in verdict.checks:
            fault = marked.let_down_by
            if fault and fault.task and charged[fault.task].works:
                culprit, failure = charged[fault.task], Failure.of(fault)
                last = culprit.task.checks[-1]
                lost = CheckVerdict(last, fault.status, 0, failure, broke_down_in=marked.check)
                charged[fault.task] = _with(culprit, lost)
    return charged


def _first_upset(verdict: Verdict) -> CheckVerdict | None:
    """Return the first check that passes with stand-ins but not with the student's own helpers."""
    for index, check in enumerate(verdict.checks):
        if check.passed and not (verdict.as_written and verdict.as_written.checks[index].passed):
            return check
    return None


def _with(verdict: Verdict, new: CheckVerdict) -> Verdict:
    """Return a copy of a task's verdict, with `new` replacing the old verdict on the same check."""
    checks = tuple(new if marked.check is new.check else marked for marked in verdict.checks)
    return replace(verdict, checks=checks)
