"""Which of the author's listed mistakes behaves as a student's function does."""

from collections.abc import Sequence

import numpy as np

from grader.feedback.behaviour import Probes, alike
from grader.key import Behaviour, KnownMistake, Seen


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


def _matches(mistake: KnownMistake, part: str, behaviour: Behaviour, probes: Probes) -> bool:
    theirs, known = behaviour[part], mistake.behaviour.get(part)
    if known is None:
        return False
    if mistake.far_end:
        known = _nearest_between(theirs, known, mistake.far_end[part])
    # Raising errors or returning NaN throughout is what a great many bugs do.
    if not any(seen.value is not None and np.isfinite(seen.value).all() for seen in known):
        return False
    sometimes_right_shape = any(seen.well_shaped for seen in known)
    for probe, their, our in zip(probes[part], theirs, known, strict=True):
        if their.well_shaped != our.well_shaped:
            return False
        if sometimes_right_shape and not our.well_shaped:
            continue
        if not alike(their, our, probe.check):
            return False
    return True


def _nearest_between(theirs: list[Seen], near: list[Seen], far: list[Seen]) -> list[Seen]:
    if not all(seen.well_shaped for seen in (*theirs, *near, *far)):
        return near
    target, start, end = (
        np.concatenate([s.value.ravel() for s in side]) for side in (theirs, near, far)
    )
    length = (end - start) @ (end - start)
    share = np.clip((target - start) @ (end - start) / length, 0, 1) if length else 0
    return [
        Seen(a.value + share * (b.value - a.value), True) for a, b in zip(near, far, strict=True)
    ]
