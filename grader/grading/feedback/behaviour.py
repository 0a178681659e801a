"""What a function does on the value checks' cases."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.checks.case import Case
from grader.checks.check import Value
from grader.checks.failure import CallFault
from grader.checks.key import Behaviour, Seen, Suite
from grader.checks.proxy import FunctionProxy
from grader.checks.task import Task
from grader.values import summary
from grader.values.arrays import ATOL, close, excess, is_finite, is_numbers
from grader.values.difference import Comparison


@dataclass(frozen=True)
class Probe:
    """One case of a value check, with the answers that are accepted."""

    check: Value
    case: Case
    expected: list[Any]

    @property
    def comparison(self) -> Comparison:
        return self.check.comparison_for(self.expected)

    def passes(self, seen: Seen) -> bool:
        return seen.well_shaped and self.check.accepts(seen.value, self.expected)


Probes = dict[str, list[Probe]]  # by the result that they look at


def probes_of(task: Task, suite: Suite) -> Probes:
    probes: Probes = {}
    for check in task.checks:
        if isinstance(check, Value):
            frozen = suite[check.id]
            pairs = zip(frozen.inputs, frozen.answers, strict=True)
            probes.setdefault(check.part, []).extend(Probe(check, Case(**i), e) for i, e in pairs)
    return probes


def observe(proxy: FunctionProxy, probes: Sequence[Probe]) -> list[Seen]:
    seen = []
    with suppress(CallFault):  # one message for them all; a fault shows again below
        proxy.outcomes([probe.case for probe in probes if not probe.check.measure])
    for probe in probes:
        try:
            seen.append(Seen(probe.check.observe(proxy, probe.case), True))
        except CallFault as fault:
            seen.append(Seen(fault.got, fault.well_shaped))
    return seen


def alike(one: Seen, other: Seen, probe: Probe) -> bool:
    if one.value is None or other.value is None:
        return one.value is other.value
    comparison = probe.comparison
    if comparison.up_to or not (is_numbers(one.value) and is_numbers(other.value)):
        return not comparison.first(one.value, other.value)
    if one.value.squeeze().shape != other.value.squeeze().shape:
        return False
    # Behind a measure, a misshapen result's entries differ between right ways of working.
    if probe.check.measure and not one.well_shaped:
        return True
    atol = _atol_by_position(probe, other.value.squeeze().shape)
    if is_finite(one.value) and is_finite(other.value):
        return close(one.value.squeeze(), other.value.squeeze(), comparison.rtol, atol)
    # Whether a division by zero ends as inf or as NaN depends on the order of the arithmetic.
    a, b = (np.where(np.isfinite(s.value), s.value, np.nan).squeeze() for s in (one, other))
    return np.allclose(a, b, comparison.rtol, atol, equal_nan=True)


def _atol_by_position(probe: Probe, shape: tuple[int, ...]) -> Any:
    """Two wrong answers are compared with the tolerance that each entry of the right one has."""
    comparison, right = probe.comparison, probe.expected[0]
    if is_numbers(right) and right.squeeze().shape == shape:
        return comparison.atol_for(right.squeeze())
    return comparison.atol


def margin(behaviour: Behaviour, probes: Probes) -> float:
    """How many tolerances the worst answer lies from the nearest accepted one."""
    worst = 0.0
    for part, seen in behaviour.items():
        for probe, one in zip(probes[part], seen, strict=True):
            if not one.well_shaped:
                return np.inf
            worst = max(worst, min(_distance(one.value, e, probe) for e in probe.expected))
    return worst


def _distance(actual: Any, expected: Any, probe: Probe) -> float:
    comparison = probe.comparison
    found = max((one.excess for one in comparison.differences(actual, expected)), default=0)
    is_plain = is_numbers(actual) and np.shape(actual) == np.shape(expected)
    if found or comparison.up_to or not is_plain:
        return found
    errors = excess(actual, expected, comparison.rtol, comparison.atol_for(expected))
    return float(np.nan_to_num(errors).max(initial=0))


def fingerprint(behaviour: Behaviour, probes: Probes, errors: Sequence[str]) -> str:
    digest = hashlib.sha256(repr(errors).encode())
    for part, seen in behaviour.items():
        for probe, one in zip(probes[part], seen, strict=True):
            numbers = one.value
            if numbers is not None and not is_numbers(numbers):
                digest.update(summary.outline(numbers).encode())
                numbers = summary.numbers_in(numbers)
            if numbers is not None and not probe.check.has_own_atol:
                # Small answers are enlarged first, or they would all round to zero.
                numbers = numbers / (probe.comparison.atol / ATOL)
            digest.update(b"-" if numbers is None else (np.round(numbers, 3) + 0.0).tobytes())
    return digest.hexdigest()[:12]
