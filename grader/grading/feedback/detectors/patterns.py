"""What the wrong numbers have in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.checks.key import Seen
from grader.grading.feedback.behaviour import Probe
from grader.grading.feedback.experiments import Experiments
from grader.values import tree
from grader.values.arrays import Array, close, is_numbers
from grader.values.show import number


def transposed(experiments: Experiments, part: str) -> str | None:
    pairs = zip(experiments.probes[part], experiments.behaviour[part], strict=True)
    if all(probe.passes(seen) or _is_transposed(probe, seen) for probe, seen in pairs):
        return "Yours is the right answer transposed: its rows should be its columns."
    return None


def regular_error(experiments: Experiments, part: str) -> str | None:
    probes, seen = experiments.probes[part], experiments.behaviour[part]
    if probes[0].check.measure or not all(one.well_shaped for one in seen):
        return None
    if probes[0].check.comparison.up_to:
        return None
    theirs = [one.value for one in seen]
    for accepted in range(len(probes[0].expected)):
        answers = [probe.expected[min(accepted, len(probe.expected) - 1)] for probe in probes]
        if text := _relation(theirs, answers, probes):
            return f"On every input {text}."
    return None


def right_in_one_situation(experiments: Experiments, part: str) -> str | None:
    pairs = list(zip(experiments.probes[part], experiments.behaviour[part], strict=True))
    for words, applies in experiments.task.situations.items():
        inside = [probe.passes(seen) for probe, seen in pairs if applies(probe.case)]
        outside = [probe.passes(seen) for probe, seen in pairs if not applies(probe.case)]
        if inside and all(inside) and sum(outside) <= len(outside) / 5:  # A few may be lucky.
            return f"It is right when {words}, but not in general."
    return None


def wrong_on_an_edge(experiments: Experiments, part: str) -> str | None:
    checks = {probe.check for probe in experiments.probes[part]}
    lost = [one for one in experiments.attempt.checks if one.check in checks and not one.passed]
    if lost and all(one.edge for one in lost):
        return f"It is right in general, but not when {lost[0].edge}. Only such calls lose points."
    return None


def _is_transposed(probe: Probe, seen: Seen) -> bool:
    if not is_numbers(seen.value) or seen.value.T.shape != getattr(
        probe.expected[0], "shape", None
    ):
        return False
    return probe.check.accepts(seen.value.T, probe.expected)


def _relation(results: Sequence[Any], answers: Sequence[Any], probes: Sequence[Probe]) -> str:
    """Of results that are arrays of real numbers, or dicts and lists of them."""
    paired = _arrays(results), _arrays(answers)
    shapes = [{path: array.shape for path, array in side.items()} for side in paired]
    if not shapes[0] or shapes[0] != shapes[1]:
        return ""
    theirs, ours = (np.concatenate([side[p].ravel() for p in paired[1]]) for side in paired)
    comparisons = [probe.comparison for probe in probes]
    atols = [
        np.broadcast_to(comparisons[path[0]].atol_for(array), array.shape).ravel()
        for path, array in paired[1].items()
    ]
    atol = np.concatenate(atols)

    def agree(these: Array, entries: Any = slice(None)) -> bool:
        return close(these[entries], ours[entries], comparisons[0].rtol, atol[entries])

    factor, offset = theirs @ ours / (ours @ ours), np.mean(theirs - ours)
    if agree(-theirs):
        return "yours has the right size and the opposite sign"
    if agree(theirs / factor):
        return f"yours is {factor:.4g} times the right answer"
    if agree(theirs - offset):
        amount = number(round(abs(offset), 4) or abs(offset))
        return f"yours is too {'large' if offset > 0 else 'small'} by {amount}"
    if not all(is_numbers(one) and one.ndim == 1 for one in answers) or ours.size <= 2 * len(
        answers
    ):
        return ""
    first = np.concatenate([np.arange(answer.size) == 0 for answer in answers])
    for entries, text in (
        (~first, "only entry 0 differs; all the others are right"),
        (~np.roll(first, -1), "only the last entry differs; all the others are right"),
        (first, "entry 0 is right; the fault is in the others"),
    ):
        if agree(theirs, entries):
            return text
    return ""


def _arrays(values: Sequence[Any]) -> dict[tree.Path, Array]:
    """None of them, if anything else is there."""
    found = dict(tree.leaves(list(values)))
    return found if all(map(is_numbers, found.values())) else {}
