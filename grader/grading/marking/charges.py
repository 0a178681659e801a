"""Faults that a function's own checks cannot charge for. Each costs one check, once."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from grader.checks.failure import Failure
from grader.grading.marking.verdict import CheckVerdict, Verdict, Verdicts


def charge_for_given(verdict: Verdict, earlier: Sequence[Verdict]) -> Verdict:
    """A given function has no marks, so breaking it costs the first check that it upsets."""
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
    return any(check.charged_for == given for verdict in verdicts for check in verdict.checks)


def charge_for_breakdowns(verdicts: Verdicts) -> dict[str, Verdict]:
    """A function that passes its checks, and fails when another task's check calls it, loses its
    own last check. The other task loses nothing."""
    charged = dict(verdicts)
    for verdict in verdicts.values():
        for one in verdict.checks:
            fault = one.let_down_by
            if fault and fault.task and charged[fault.task].works:
                culprit, failure = charged[fault.task], Failure.of(fault)
                last = culprit.task.checks[-1]
                lost = CheckVerdict(last, fault.status, 0, failure, broke_down_in=one.check)
                charged[fault.task] = _with(culprit, lost)
    return charged


def _first_upset(verdict: Verdict) -> CheckVerdict | None:
    """The first check that passes only with the stand-in."""
    for index, check in enumerate(verdict.checks):
        if check.passed and not (verdict.as_written and verdict.as_written.checks[index].passed):
            return check
    return None


def _with(verdict: Verdict, new: CheckVerdict) -> Verdict:
    checks = tuple(new if one.check is new.check else one for one in verdict.checks)
    return replace(verdict, checks=checks)
