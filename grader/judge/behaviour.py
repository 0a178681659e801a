"""What a function does on the value checks' cases, and which known mistake does the same."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.authoring.checks import Value
from grader.authoring.expect import excess
from grader.authoring.function import Case, Fault, Function, as_array, split
from grader.authoring.task import Task
from grader.key import Behaviour, KnownMistake, Seen, Suite


@dataclass(frozen=True)
class Probe:
    check: Value
    case: Case
    expected: list[Any]

    def passes(self, seen: Seen) -> bool:
        return seen.well_shaped and self.check.accepts(seen.value, self.expected)


Probes = dict[str, list[Probe]]  # by the result that they look at


def probes_of(task: Task, suite: Suite) -> Probes:
    probes: Probes = {}
    for check in task.checks:
        if isinstance(check, Value):
            examples = suite[check.id]
            pairs = zip(examples.inputs, examples.expected, strict=True)
            probes.setdefault(check.part, []).extend(Probe(check, Case(**i), e) for i, e in pairs)
    return probes


def observe(f: Function, probes: Sequence[Probe]) -> list[Seen]:
    seen = []
    with suppress(Fault):  # one message for them all; a fault shows again below
        f._transport([f._arguments(probe.case) for probe in probes if not probe.check.measure])
    for probe in probes:
        try:
            seen.append(Seen(probe.check.observe(f, probe.case), True))
        except Fault as fault:
            seen.append(Seen(fault.got, fault.well_shaped))
    return seen


def inert_results(task: Task, calls: list[list[Any]], values: list[Any]) -> set[str]:
    """The results that ignore the input: always the same, or an argument handed back."""
    parts = list(task.signature.returns)
    inert, flat = set(), set()
    for index, part in enumerate(parts):
        pieces = [split(value, len(parts))[index : index + 1] for value in values]
        arrays = [a for piece in pieces if piece and (a := as_array(piece[0])) is not None]
        if len(arrays) != len(values) or len(arrays) < 3:
            continue
        numbers = np.concatenate([array.ravel() for array in arrays])
        constant = (numbers == numbers[:1]).all() or all(
            np.array_equal(a, arrays[0]) for a in arrays
        )
        echoes = any(
            all(
                np.array_equal(array, call[position])
                for array, call in zip(arrays, calls, strict=True)
            )
            for position in range(len(calls[0]))
        )
        if echoes or (constant and np.isfinite(numbers).all()):
            inert.add(part)
        elif numbers.size > len(arrays) and all((a == a.flat[:1]).all() for a in arrays):
            flat.add(part)
    # A descent that never moves theta still fills its history, with one cost over and over.
    return inert | flat if inert and len(inert | flat) == len(parts) else inert


def recognise(
    part: str, behaviour: Behaviour, probes: Probes, known: Sequence[KnownMistake]
) -> KnownMistake | None:
    """The one mistake that explains this result on every probe. In doubt, none."""
    ranked = [
        (
            (mistake.far_end is None, sum(_matches(mistake, p, behaviour, probes) for p in probes)),
            mistake,
        )
        for mistake in known
        if _matches(mistake, part, behaviour, probes)
    ]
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


def alike(one: Seen, other: Seen, check: Value) -> bool:
    if one.value is None or other.value is None:
        return one.value is other.value
    if one.value.squeeze().shape != other.value.squeeze().shape:
        return False
    # Behind a measure, a misshapen result's entries differ between right ways of working.
    if check.measure and not one.well_shaped:
        return True
    # Whether a division by zero ends as inf or as NaN depends on the order of the arithmetic.
    a, b = (np.where(np.isfinite(s.value), s.value, np.nan).squeeze() for s in (one, other))
    return np.allclose(a, b, check.rtol, check.atol, equal_nan=True)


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


def margin(behaviour: Behaviour, probes: Probes) -> float:
    """How many tolerances the worst answer lies from the nearest accepted one."""
    worst = 0.0
    for part, seen in behaviour.items():
        for probe, one in zip(probes[part], seen, strict=True):
            if not one.well_shaped or not np.isfinite(one.value).all():
                return np.inf
            errors = [
                excess(one.value, e, probe.check.rtol, probe.check.atol) for e in probe.expected
            ]
            worst = max(worst, min(float(error.max()) for error in errors))
    return worst


def fingerprint(behaviour: Behaviour, errors: Sequence[str]) -> str:
    digest = hashlib.sha256(repr(errors).encode())
    for seen in behaviour.values():
        for one in seen:
            digest.update(b"-" if one.value is None else (np.round(one.value, 3) + 0.0).tobytes())
    return digest.hexdigest()[:12]
