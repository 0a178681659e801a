"""Which of the author's listed mistakes behaves as a student's function does."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from grader.checks.key import Behaviour, KnownMistake, Seen
from grader.grading.feedback.behaviour import Probes, alike
from grader.values import summary, tree
from grader.values.arrays import is_numbers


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


def recognise_by_failures(
    failures: Mapping[str, str], known: Sequence[KnownMistake]
) -> KnownMistake | None:
    """For work whose values are right: the one mistake that fails in the very same words."""
    winners = {mistake.name: mistake for mistake in known if mistake.failures == failures}
    return winners.popitem()[1] if len(winners) == 1 else None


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
