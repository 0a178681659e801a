"""Which of the author's listed mistakes behaves as a student's function does."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from grader.checks.key import Behaviour, KnownMistake, Seen, Symptom
from grader.grading.feedback.behaviour import Probes, alike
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


def recognise(
    part: str, behaviour: Behaviour, probes: Probes, known: Sequence[KnownMistake]
) -> KnownMistake | None:
    """The one mistake that explains this result on every probe. In doubt, none."""
    ranked = []
    for mistake in known:
        if _matches(mistake, part, behaviour, probes):
            explained = sum(_matches(mistake, other, behaviour, probes) for other in probes)
            ranked.append(((mistake.far_end is None, explained), mistake))
    best = max((rank for rank, _ in ranked), default=None)
    winners = {mistake.name: mistake for rank, mistake in ranked if rank == best}
    return winners.popitem()[1] if len(winners) == 1 else None


def recognise_by_symptoms(
    symptoms: Mapping[str, Symptom], known: Sequence[KnownMistake]
) -> KnownMistake | None:
    """Find the one mistake that fails the same checks in the same way. In doubt, find none."""
    winners = {mistake.name: mistake for mistake in known if has_symptoms(mistake, symptoms)}
    return winners.popitem()[1] if len(winners) == 1 else None


def symptoms_of(checks: Sequence[CheckVerdict]) -> dict[str, Symptom]:
    """Describe each lost check, unless a value check or an exception says more of the mistake."""
    symptoms = {}
    for one in checks:
        if one.passed:
            continue
        if one.check.kind == "value" or one.raised or one.status != "failed":
            return {}
        if one.failure:
            symptoms[one.check.id] = _symptom(one.failure.reason)
    return symptoms


def has_symptoms(mistake: KnownMistake, symptoms: Mapping[str, Symptom]) -> bool:
    """Say whether a key records just these symptoms for a mistake."""
    if not mistake.sentences:
        return (mistake.symptoms or {}) == symptoms
    if mistake.sentences.keys() != symptoms.keys():
        return False
    return all(_is_told_by(mistake.sentences[check], symptoms[check]) for check in symptoms)


def _symptom(reason: Reason) -> Symptom:
    facts: list[str] = []
    for one in reason.chain():
        for name, datum in one.data.items():
            if name in ("title", "up_to") or isinstance(datum, Reason | bool):
                continue  # The first two belong to the check, and not to the failure.
            if name.endswith("_text"):
                facts += _NUMBER.findall(str(datum))
            else:
                facts += datum if isinstance(datum, list) else [str(datum)]
    return Symptom([one.code for one in reason.chain()], [fact for fact in facts if fact])


def _is_told_by(sentence: str, symptom: Symptom) -> bool:
    """Say whether a sentence from an earlier key states every fact of a symptom."""
    if any(_STORED_PHRASES.get(code, "") not in sentence for code in symptom.codes):
        return False
    numbers = _NUMBER.findall(sentence)
    for fact in symptom.facts:
        if fact not in (numbers if _NUMBER.fullmatch(fact) else sentence):
            return False
    return True


def _matches(mistake: KnownMistake, part: str, behaviour: Behaviour, probes: Probes) -> bool:
    theirs, known = behaviour[part], mistake.behaviour.get(part)
    if known is None:
        return False
    if mistake.far_end:
        known = _nearest_between(theirs, known, mistake.far_end[part])
    # Raising errors or returning NaN throughout is what a great many bugs do.
    if not any(_says_something(seen.value) for seen in known):
        return False
    sometimes_right_shape = any(seen.well_shaped for seen in known)
    for probe, their, our in zip(probes[part], theirs, known, strict=True):
        if their.well_shaped != our.well_shaped:
            return False
        if sometimes_right_shape and not our.well_shaped:
            continue
        if not alike(their, our, probe):
            return False
    return True


def _says_something(value: Any) -> bool:
    if is_numbers(value) and value.size:
        return bool(np.isfinite(value).any())
    return value is not None


def _nearest_between(theirs: list[Seen], near: list[Seen], far: list[Seen]) -> list[Seen]:
    sides = [[seen.value for seen in side] for side in (theirs, near, far)]
    is_comparable = len({summary.outline(side) for side in sides}) == 1
    if not (is_comparable and all(seen.well_shaped for seen in (*theirs, *near, *far))):
        return near
    target, start, end = (
        np.nan_to_num(summary.numbers_in(side), posinf=0, neginf=0) for side in sides
    )
    length = (end - start) @ (end - start)
    share = np.clip((target - start) @ (end - start) / length, 0, 1) if length else 0
    ends = (leaf for _, leaf in tree.leaves(sides[2]))

    def moved(leaf: Any) -> Any:
        other = next(ends)
        is_real = is_numbers(leaf) or isinstance(leaf, float)
        return np.asarray(leaf + share * (other - leaf)) if is_real else leaf

    return [Seen(value, True) for value in tree.mapped(sides[1], moved)]
