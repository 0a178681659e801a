"""Finds which of the author's listed mistakes behaves as a student's function does."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from grader.checks.key import Behaviour, KnownMistake, Seen, Symptom
from grader.grading.feedback.sizes import SizeBudget, size_of
from grader.grading.feedback.targets import ValueTargets, alike
from grader.grading.marking.verdict import CheckVerdict
from grader.reason import Reason
from grader.values import summary, tree
from grader.values.arrays import is_numbers

_NUMBER = re.compile(r"-?\d[\d.]*(?:e[-+]\d+)?(?<!\.)")
# Keys of 0.2.0 and 0.3.0 hold sentences. For the codes whose facts are too few to tell one such
# sentence from another, this is a phrase that it had. It must stay as it is.
_STORED_PHRASES = {
    "assertion": "that does not hold",
    "attribute_not_set": "should set `self.",
    "changes_argument": "in place",
    "constant": "not worked out from the input",
    "differs_in_kind": "and yours is",
    "minimum_not_finite": "Minimising your",
    "missing_result": "returned no",
    "not_data": "is not data",
    "not_finite": " holds ",
    "not_numbers": "numbers alone",
    "returned_none": "returned None",
    "unfit_for_rule": "not in the form",
    "wrong_shape": "here, and yours is",
    "wrong_type": "and yours is",
}


class _OverBudget(Exception):
    """Raised when comparing a student's answers with known mistakes would take too long."""


def recognise(
    part: str,
    behaviour: Behaviour,
    targets: ValueTargets,
    known: Sequence[KnownMistake],
    budget: SizeBudget,
) -> KnownMistake | None:
    """Find the author's listed mistake whose answers match the student's on every case.

    `part` names the result to compare, and `behaviour` holds the student's answers. Return None if
    no mistake matches, if different mistakes match equally well, or if `budget` runs out.
    """
    ranked = []
    try:
        for mistake in known:
            if not _matches(mistake, part, behaviour, targets, budget):
                continue
            others = [other for other in targets if other != part]
            also = sum(_matches(mistake, other, behaviour, targets, budget) for other in others)
            ranked.append(((mistake.far_end is None, also), mistake))
    except _OverBudget:
        return None
    best = max((rank for rank, _ in ranked), default=None)
    return _only([mistake for rank, mistake in ranked if rank == best])


def recognise_by_symptoms(
    symptoms: Mapping[str, Symptom], known: Sequence[KnownMistake]
) -> KnownMistake | None:
    """Find the listed mistake that fails the same checks in the same way as the student's code.

    Return None if no mistake does, or if differently named mistakes do.
    """
    return _only([mistake for mistake in known if has_symptoms(mistake, symptoms)])


def symptoms_of(checks: Sequence[CheckVerdict]) -> dict[str, Symptom]:
    """Map each failed check's id to a summary of how it failed, to match with known mistakes.

    Return an empty dict if any failed check raised an exception or did not finish. Do the same if
    any failed check is one that compares a result with the reference's answer.
    """
    symptoms = {}
    for checked in checks:
        if checked.passed:
            continue
        if checked.check.kind == "value" or checked.raised or checked.status != "failed":
            return {}
        if checked.failure:
            symptoms[checked.check.id] = _symptom(checked.failure.reason)
    return symptoms


def has_symptoms(mistake: KnownMistake, symptoms: Mapping[str, Symptom]) -> bool:
    """Say whether the student's function fails in just the way that a known mistake does.

    `symptoms` says how the function failed each check. The mistake must fail exactly the same
    checks, for the same reasons.
    """
    if not mistake.sentences:
        return (mistake.symptoms or {}) == symptoms
    if mistake.sentences.keys() != symptoms.keys():
        return False
    return all(_is_told_by(mistake.sentences[check], symptoms[check]) for check in symptoms)


def _only(mistakes: Sequence[KnownMistake]) -> KnownMistake | None:
    """If all these mistakes have the same name, return the last. Otherwise return None."""
    names = {mistake.name for mistake in mistakes}
    return mistakes[-1] if len(names) == 1 else None


def _symptom(reason: Reason) -> Symptom:
    facts: list[str] = []
    for link in reason.chain():
        for name, datum in link.data.items():
            if name in ("title", "up_to") or isinstance(datum, Reason | bool):
                continue  # The first two belong to the check, and not to the failure.
            if name.endswith("_text"):
                facts += _NUMBER.findall(str(datum))
            elif isinstance(datum, list):
                facts += datum
            else:
                facts.append(str(datum))
    return Symptom([link.code for link in reason.chain()], [fact for fact in facts if fact])


def _is_told_by(sentence: str, symptom: Symptom) -> bool:
    """Say whether a failure message describes the same failure as `symptom`.

    The message must contain all the names and numbers in `symptom`. This is needed for keys from
    older versions of the grader, which store only the message.
    """
    if any(_STORED_PHRASES.get(code, "") not in sentence for code in symptom.codes):
        return False
    numbers = _NUMBER.findall(sentence)
    for fact in symptom.facts:
        is_told = fact in numbers if _NUMBER.fullmatch(fact) else fact in sentence
        if not is_told:
            return False
    return True


def _matches(
    mistake: KnownMistake,
    part: str,
    behaviour: Behaviour,
    targets: ValueTargets,
    budget: SizeBudget,
) -> bool:
    """Say whether the student's code gives the same answers as the author's known `mistake`.

    Only the result named `part` is compared. `behaviour` holds the student's answers on each case.
    """
    theirs, known = behaviour[part], mistake.behaviour.get(part)
    if known is None:
        return False
    sizes = [size_of(target.expected) for target in targets[part]]
    if mistake.far_end:
        if any(target.is_slow_to_read for target in targets[part]):
            return False
        _charge(budget, sum(sizes))
        known = _nearest_between(theirs, known, mistake.far_end[part])
    # Raising errors or returning NaN throughout is what a great many bugs do.
    if not any(_says_something(seen.value) for seen in known):
        return False
    sometimes_right_shape = any(seen.well_shaped for seen in known)
    cases = zip(sizes, targets[part], theirs, known, strict=True)
    for size, target, their, our in sorted(cases, key=lambda case: case[0]):
        if their.well_shaped != our.well_shaped:
            return False
        if sometimes_right_shape and not our.well_shaped:
            continue
        _charge(budget, size / 2)  # Nothing is sent or received.
        if not alike(their, our, target):
            return False
    return True


def _charge(budget: SizeBudget, size: float) -> None:
    if not budget.spend(size):
        raise _OverBudget


def _says_something(value: Any) -> bool:
    if is_numbers(value) and value.size:
        return bool(np.isfinite(value).any())
    return value is not None


def _nearest_between(theirs: list[Seen], near: list[Seen], far: list[Seen]) -> list[Seen]:
    """Return the point on the line from `near` to `far` that is closest to `theirs`.

    Each list of answers is treated as one vector, and `theirs` is the student's. This recognises a
    mistake that can be large or small, such as a wrong constant factor: `near` and `far` are the
    answers that it gives at its two extremes. Return `near` if the lists cannot be compared.
    """
    sides = [_values(theirs), _values(near), _values(far)]
    is_comparable = len({summary.outline(side) for side in sides}) == 1
    if not (is_comparable and all(seen.well_shaped for seen in (*theirs, *near, *far))):
        return near
    point, start, end = (
        np.nan_to_num(summary.numbers_in(side), posinf=0, neginf=0) for side in sides
    )
    length = (end - start) @ (end - start)
    share = np.clip((point - start) @ (end - start) / length, 0, 1) if length else 0
    far_leaves = (leaf for _, leaf in tree.leaves(_values(far)))

    def moved(leaf: Any) -> Any:
        other = next(far_leaves)
        is_real = is_numbers(leaf) or isinstance(leaf, float)
        return np.asarray(leaf + share * (other - leaf)) if is_real else leaf

    return [Seen(value, True) for value in tree.mapped(_values(near), moved)]


def _values(answers: list[Seen]) -> list[Any]:
    return [seen.value for seen in answers]
