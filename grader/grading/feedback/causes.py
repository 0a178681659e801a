"""Puts failures under the ones that explain them, so that one fault is one complaint."""

from collections.abc import Mapping
from dataclasses import replace

from grader.grading.feedback.advice import Explanation
from grader.grading.marking.verdict import CheckVerdict, Verdict, Verdicts

Explanations = Mapping[str, Explanation]  # by check


def with_causes(
    verdict: Verdict, own: Explanations, verdicts: Verdicts, earlier: Explanations, shown: set[str]
) -> dict[str, Explanation]:
    """`earlier` explains the tasks above this one, and `shown` names those in the result."""
    explanations = dict(own)
    is_named = any(explanation.mistake or explanation.convention for explanation in own.values())
    for one in verdict.checks:
        check = one.check.id
        if one.charged_for:
            _, theirs = _first(verdicts[one.charged_for], earlier)
            explanations[check] = _charged(one.charged_for, theirs)
        elif one.failure and not is_named and (helper := _culprit(verdict, one, verdicts)):
            lead, theirs = _first(helper, earlier)
            if helper.task.name in shown:
                explanations[check] = replace(own[check], cause=theirs.cause or lead)
            else:
                message = f"{own[check].message} As for `{helper.task.name}`: {theirs.message}"
                explanations[check] = replace(own[check], message=message)
    return _folded(verdict, explanations)


def _culprit(verdict: Verdict, one: CheckVerdict, verdicts: Verdicts) -> Verdict | None:
    """The first of the faulty functions that this check depended on."""
    names = {*verdict.faulty_helpers, *one.used_faulty}
    if one.fault and one.fault.blocked_by:
        names.add(one.fault.blocked_by)
    for name, other in verdicts.items():
        if other is verdict:
            break
        if name in names and not other.works:
            return other
    return None


def _first(helper: Verdict, earlier: Explanations) -> tuple[str, Explanation]:
    check = next(one.check.id for one in helper.checks if not (one.passed or one.charged_for))
    return check, earlier[check]


def _charged(helper: str, theirs: Explanation) -> Explanation:
    opening = f"The fault is in the `{helper}` that it calls, and costs this one check."
    return replace(theirs, message=f"{opening} {theirs.message}", cause=None)


def _folded(verdict: Verdict, explanations: dict[str, Explanation]) -> dict[str, Explanation]:
    """Each distinct named mistake is a complaint. Other failures go under the first complaint."""
    lost = [one for one in verdict.checks if not one.passed]
    loose = [one for one in lost if explanations[one.check.id].cause is None]
    first_named: dict[str | None, str] = {}
    leads = []
    for one in loose:
        mistake = _name(explanations[one.check.id])
        is_first = mistake and first_named.setdefault(mistake, one.check.id) == one.check.id
        # A crash is no consequence of a wrong value, and neither is the grader's own fault.
        if is_first or one.status in ("timeout", "crashed", "grader_error"):
            leads.append(one.check.id)
    leads = leads or [one.check.id for one in loose[:1]]
    for one in loose:
        if (check := one.check.id) not in leads:
            cause = first_named.get(_name(explanations[check]), leads[0])
            explanations[check] = replace(explanations[check], cause=cause)
    return explanations


def _name(explanation: Explanation) -> str | None:
    return "convention" if explanation.convention else explanation.mistake
