"""The check that a gradient is the slope of the student's own cost."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.authoring.callee import Callee, Fault
from grader.authoring.case import Case
from grader.authoring.checks import Check, Failure, Rule
from grader.authoring.function import Function
from grader.result import Entry
from grader.values.arrays import Array
from grader.values.compare import ATOL, RTOL, rounding_unit
from grader.values.show import entry_name, number

_STEP = 0.01  # Large, so that float32 arithmetic passes; Richardson's step removes the bias.
_WIDE_STEP = 0.1  # for costs that have been rounded
_DECIMALS = 4  # the fewest to which a cost may be rounded


@dataclass(frozen=True, kw_only=True, eq=False)
class Gradient(Check):
    kind = "gradient"
    wrt: Mapping[str, str]  # argument -> the result that is its gradient
    cost: str | None = None  # the task whose first result is differentiated, if another
    implied: Rule | None = None

    def _compare(self, callee: Callee, case: Case, expected: list[Any]) -> Failure | None:
        if self.cost is None:
            return self._against(callee, callee, case)
        failure = self._against(callee, callee.other(self.cost, "working"), case)
        # A cost may be close enough to pass its own checks, and still too rough to have a slope.
        if failure and not self._against(callee, callee.other(self.cost, "reference"), case):
            return None
        return failure

    def _against(self, callee: Callee, cost: Callee, case: Case) -> Failure | None:
        measured = []
        for argument, part in self.wrt.items():
            f = Function(callee)
            analytic = self.implied(f, case) if self.implied else getattr(f(case), part)
            measured.append((part, analytic, *_measure(analytic, cost, case, argument)))
        if all(agrees.all() for *_, agrees in measured):
            return None
        entries = [
            Entry(entry_name(part, i), number(analytic[i]), number(numerical[i]), bool(agrees[i]))
            for part, analytic, numerical, agrees in measured
            for i in np.ndindex(numerical.shape)
        ]
        wrong = [entry for entry in entries if not entry.agrees]
        message = (
            f"Your gradient is not the slope of your own cost in {len(wrong)} of {len(entries)} "
            f"entries: `{wrong[0].name}` is {wrong[0].analytic}, but the cost changes at a rate "
            f"of {wrong[0].numerical}."
        )
        return Failure(case, message, entries=tuple(entries))


class _Slope(NamedTuple):
    values: Array
    tolerance: Array
    bend: Array  # how far the two steps' estimates lie apart
    costs: Array


def _measure(
    analytic: Array, cost: Callee, case: Case, argument: str
) -> tuple[Array, NDArray[np.bool_]]:
    """The numerical gradient, and which entries agree with it."""
    slope = _slope(cost, case, argument, _STEP)
    error = np.abs(analytic - slope.values)
    agrees = error <= slope.tolerance
    if agrees.all():
        return slope.values, agrees
    unit = rounding_unit(slope.costs, _DECIMALS)
    if not unit:
        return slope.values, agrees
    # Rounding to a unit u moves Richardson's estimate by at most 1.5 u / step. A wider step
    # narrows that, at the price of the cost's curvature.
    blur = 1.5 * unit
    could_agree = error <= slope.tolerance + blur / _STEP
    with suppress(Fault):  # The wide step may leave the cost's domain.
        wide = _slope(cost, case, argument, _WIDE_STEP)
        allowed = wide.tolerance + blur / _WIDE_STEP + wide.bend
        could_agree &= np.abs(analytic - wide.values) <= allowed
    return slope.values, agrees | could_agree


def _slope(cost: Callee, case: Case, argument: str, step: float) -> _Slope:
    point = np.asarray(getattr(case, argument), float)
    moved = [
        Case(**{**vars(case), argument: point + distance * nudge})
        for nudge in np.eye(point.size).reshape(point.size, *point.shape)
        for distance in (step, -step, step / 2, -step / 2)
    ]
    part = next(iter(cost.signature.returns))
    costs = np.reshape([getattr(answer, part) for answer in cost.answers(moved)], (-1, 4))
    coarse = np.reshape((costs[:, 0] - costs[:, 1]) / (2 * step), point.shape)
    fine = np.reshape((costs[:, 2] - costs[:, 3]) / step, point.shape)
    values = (4 * fine - coarse) / 3
    # The error in a difference of costs grows with the costs.
    tolerance = ATOL * max(1, np.abs(costs).min()) + RTOL * np.abs(values)
    return _Slope(values, tolerance, np.abs(fine - coarse), costs)
