"""Charges one check, once, for a fault that the faulty function's own checks cannot charge for."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from grader.checks.failure import Failure
from grader.grading.marking.verdict import CheckVerdict, Verdict, Verdicts


def charge_for_given(verdict: Verdict, earlier: Sequence[Verdict]) -> Verdict:
    """Return `verdict` with one check failed for each ready-made helper that the student broke.

    A ready-made helper comes complete in the stub, so it has no points of its own to lose. The
    check that is failed is the first that passes only with stand-ins. Each helper is penalised
    once, so it is skipped if a verdict in `earlier` already has its penalty.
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
    """Say whether the student has already been penalised for breaking a function in the stub.

    `given` is that function's name. It was handed out complete and has no points of its own, so the
    penalty is the loss of another task's check, in `verdicts`.
    """
    for verdict in verdicts:
        if any(check.charged_for == given for check in verdict.checks):
            return True
    return False


def charge_for_breakdowns(verdicts: Verdicts) -> dict[str, Verdict]:
    """Return the verdicts, after penalising each function that crashed in another task's check.

    For example, `cost` passes all its own checks, but raises when a check of `gradient` calls it.
    The last check of `cost` is then changed to a failure, and `gradient` loses nothing.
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
