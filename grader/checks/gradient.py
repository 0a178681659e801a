"""The check that a gradient is the slope of the student's own cost.

The slope is measured by Richardson's extrapolation on central differences. That is wrong where a
kink, such as a ReLU's, lies within the step. There the gradient is instead averaged along the step,
which must give the change in the cost whether or not it has kinks.
"""

import operator
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.checks.case import Case, FrozenCase, once
from grader.checks.check import Check, Rule, scales_in
from grader.checks.failure import CallFault, Failure
from grader.checks.function import apply
from grader.checks.proxy import FunctionProxy
from grader.errors import AuthorError
from grader.reason import because
from grader.result import Entry
from grader.values import codec, tensors, tree
from grader.values.arrays import ATOL, RTOL, Array, rounding_unit
from grader.values.kinds import other_keys, wrong_type
from grader.values.scale import Parts, Scales, atol_in_a_rule, floats_in
from grader.values.show import entry_name, in_words, number
from grader.values.tensors import TensorData

_STEP = 0.01  # Large, so that float32 arithmetic passes; Richardson's step removes the bias.
_WIDE_STEP = 0.1  # for costs that have been rounded
_DECIMALS = 4  # the fewest to which a cost may be rounded
_BLUR = 1.5  # Rounding to a unit u moves the measured slope by at most this times u / step.
_INTERVALS = 32  # into which the step is cut, to average the gradient along it
_MOST_KINKS = 8  # in one step. Any more jumps are noise, and excuse nothing.
Index = tuple[int, ...]


@dataclass(frozen=True, kw_only=True, eq=False)
class Gradient(Check):
    """A check that compares a gradient with the measured slope of a cost."""

    kind = "gradient"
    wrt: Mapping[str, str]  # input -> the result that is its gradient
    cost: str | None = None  # the task whose first result is differentiated, if another
    implied: Rule | None = None
    upstream: str | None = None  # the input that weighs the entries of that result

    def compared(self, reference: FunctionProxy, case: Case) -> Parts:
        """Return the reference's gradient with respect to each input, by the input's name."""
        gradients = self._gradients(reference, case)
        return {_label(path): floats_in(analytic) for path, _, analytic in gradients}

    def _gradients(
        self, proxy: FunctionProxy, case: Case
    ) -> Iterator[tuple[tree.Path, str, Array]]:
        """Call the function, and yield its gradient for each input array that is being checked.

        Each item is (path, name, gradient). The path says where the array is among the case's
        inputs, and the name is what messages call the gradient.
        """
        answer = None if self.implied else proxy.answers([case])[0]
        for argument, part in self.wrt.items():
            whole = apply(self.implied, proxy, case) if self.implied else getattr(answer, part)
            yield from _by_array(proxy, getattr(case, argument), whole, part, (argument,))

    def _compare(self, proxy: FunctionProxy, case: Case, expected: list[Any]) -> Failure | None:
        scales = scales_in(expected)
        failure = self._against_a_cost(proxy, case, scales)
        if failure and _draws_at_random(proxy, case):  # Then its cost has no slope.
            return self._against_a_cost(replace(proxy, common_seed=True), case, scales)
        return failure

    def _against_a_cost(self, proxy: FunctionProxy, case: Case, scales: Scales) -> Failure | None:
        if self.cost is None:
            return self._against(proxy, proxy, case, scales)
        failure = self._against(proxy, proxy.other(self.cost, "working"), case, scales)
        if not failure:
            return None
        # A cost may be close enough to pass its own checks, and still too rough to have a slope.
        if not self._against(proxy, proxy.other(self.cost, "reference"), case, scales):
            return None
        # Handed the cache of a wrong forward pass, a right backward pass gives that one's slope.
        if any(earlier.name == self.cost for earlier in proxy.signature.after):
            with suppress(CallFault):
                if not self._against(proxy, proxy.other(self.cost, "as_written"), case, scales):
                    return None
        return failure

    def _against(
        self, proxy: FunctionProxy, cost: FunctionProxy, case: Case, scales: Scales
    ) -> Failure | None:
        """Compare the gradient from `proxy` with the numerical slope of `cost`, entry by entry.

        Return a Failure, or None if all entries agree. `scales` holds tolerances for tiny
        gradients.
        """
        cost = replace(cost, common_seed=proxy.common_seed)
        measured, is_wrong = [], False
        for path, name, analytic in self._gradients(proxy, case):
            atol = atol_in_a_rule(scales.get(_label(path)), analytic)
            moving = _Moving(cost, case, path, self.upstream, atol)
            slope = _slope(moving, _STEP)
            agrees = np.array(_agreeing(analytic, slope, moving))
            for index in np.ndindex(agrees.shape):
                if not (agrees[index] or is_wrong):  # One wrong entry is enough to decide.
                    value = float(analytic[index])
                    agrees[index] = self._is_at_a_kink(proxy, moving, slope, index, value)
                    is_wrong = not agrees[index]
            measured.append((name, analytic, slope.values, agrees))
        if not measured:
            raise AuthorError(f"{' and '.join(self.wrt)} holds no numbers to take a slope by")
        if not is_wrong:
            return None
        entries = []
        for name, analytic, numerical, agrees in measured:
            for index in np.ndindex(numerical.shape):
                values = number(analytic[index]), number(numerical[index])
                entries.append(Entry(entry_name(name, index), *values, bool(agrees[index])))
        return self._failure(case, entries)

    def _is_at_a_kink(
        self, proxy: FunctionProxy, moving: "_Moving", slope: "_Slope", index: Index, value: float
    ) -> bool:
        """Say whether a gradient entry seems wrong only because the cost has a kink there.

        A kink is a sharp corner, such as ReLU has at 0, where a numerical slope is unreliable.
        `value` is the student's gradient at `index`, and `slope` is the numerical estimate.
        `moving` holds the cost function, the case, and which input array to vary.
        """
        blur = _BLUR * rounding_unit(slope.costs, _DECIMALS) / _STEP
        error, allowed = abs(value - slope.values[index]), slope.tolerance[index] + blur
        if slope.bend[index] <= allowed:
            # The cost looks smooth, so three calls may show that no kink could explain so much.
            ends = self._along(proxy, moving, index, _STEP, intervals=2)
            if ends is None or error > allowed + 2 * np.abs(ends - value).sum():
                return False
        if _agrees_across_kinks(value, slope, index, self._along(proxy, moving, index, _STEP)):
            return True
        if error > allowed:
            return False
        # The cost is rounded, so it was the wide step that decided, and the kink may lie in that.
        wide = _slope(moving, _WIDE_STEP)
        return _agrees_across_kinks(
            value, wide, index, self._along(proxy, moving, index, wide.step)
        )

    def _along(
        self,
        proxy: FunctionProxy,
        moving: "_Moving",
        index: Index,
        step: float,
        intervals: int = _INTERVALS,
    ) -> Array | None:
        """Return the student's gradient for one input entry, at several values of that entry.

        The entry is at `index` in the input array that `moving` identifies. Its values run from
        `step` below the original to `step` above, in `intervals` equal steps. Return None if a call
        fails.
        """
        label = moving.path, index, step, intervals
        cases = once(moving.case, label, lambda: moving.across_step(index, step, intervals))
        values = []
        try:
            if not self.implied:
                proxy.outcomes(cases)  # One message fills the cache.
            for case in cases:
                gradients = {path: found for path, _, found in self._gradients(proxy, case)}
                values.append(gradients[moving.path][index])
        except CallFault as fault:
            if fault.stopped:
                raise
            return None
        return np.array(values)

    def _failure(self, case: Case, entries: list[Entry]) -> Failure:
        wrong = [entry for entry in entries if not entry.agrees]
        reason = because(
            "wrong_gradient",
            wrong=len(wrong),
            entries=len(entries),
            name=wrong[0].name,
            analytic=wrong[0].analytic,
            numerical=wrong[0].numerical,
        )
        if self.upstream:
            reason.data.update(upstream=self.upstream, cost=str(self.cost))
        return Failure(case, reason, entries=tuple(entries))


def _label(path: tree.Path) -> str:
    return tree.path_name(path[0], path[1:])


def _draws_at_random(proxy: FunctionProxy, case: Case) -> bool:
    """Say whether the same call, made twice, gives two answers."""
    outcomes = proxy.send([proxy.encode(case), proxy.encode(case, repeat=1)])
    return len({codec.encode([outcome.value, outcome.left]) for outcome in outcomes}) > 1


def _by_array(
    proxy: FunctionProxy, point: Any, gradient: Any, name: str, path: tree.Path
) -> Iterator[tuple[tree.Path, str, Array]]:
    """Yield (path, name, gradient) for each array in `point`, an input of the function.

    `point` is an array, or a dict or list of arrays, and `gradient` must be laid out the same way.
    In a dict, the gradient for "W" may be under "W" or "dW".

    `path` locates `point` among the case's inputs, and `name` is the name of `gradient` in
    messages. Both are extended with each array's key or index before they are yielded.
    """
    if isinstance(point, dict):
        if not isinstance(gradient, dict):
            raise proxy.fault(wrong_type(name, dict, in_words(gradient)))
        prefixed = all(key not in gradient and f"d{key}" in gradient for key in point)
        keys = {f"d{key}" if prefixed else key: key for key in point}
        how = other_keys(gradient, keys)
        if how and how.code == "missing_key":  # Further gradients do no harm.
            raise proxy.fault(because("wrong_keys", name=name, how=how), got=gradient)
        for theirs, key in keys.items():
            inner = tree.path_name(name, (theirs,))
            yield from _by_array(proxy, point[key], gradient[theirs], inner, (*path, key))
    elif isinstance(point, list | tuple) and not all(isinstance(p, float | int) for p in point):
        items = proxy.fit(name, gradient, [Any] * len(point))
        for index, item in enumerate(items):
            yield from _by_array(proxy, point[index], item, f"{name}[{index}]", (*path, index))
    else:
        yield path, name, proxy.fit(name, gradient, np.shape(point))


class _Moving(NamedTuple):
    """A cost function and a case, with one input array to vary in order to measure the slope.

    `path` locates that array among the case's inputs. The other inputs stay fixed.
    """

    cost: FunctionProxy
    case: Case
    path: tree.Path
    upstream: str | None
    atol: float  # to suit the size of its gradient

    def point(self) -> Array:
        """Return the case's original value of the input array that the gradient check varies."""
        return np.asarray(reduce(operator.getitem, self.path, vars(self.case)), float)

    def _at(self, point: Any) -> Case:
        """Return a copy of the case in which the input array has this value."""
        inputs = vars(self.case)
        if isinstance(old := reduce(operator.getitem, self.path, inputs), TensorData):
            point = tensors.like(np.asarray(point), old)
        return FrozenCase(**tree.replaced(inputs, self.path, point))

    def _moved(self, step: float) -> list[Case]:
        point = self.point()
        return [
            self._at(point + distance * nudge)
            for nudge in np.eye(point.size).reshape(point.size, *point.shape)
            for distance in (step, -step, step / 2, -step / 2)
        ]

    def across_step(self, index: Index, step: float, intervals: int) -> list[Case]:
        """Make copies of the case, each with a different offset added to the array entry `index`.

        The offsets run from `-step` to `step` in `intervals` equal intervals.
        """
        cases: list[Case] = []
        for position in range(intervals + 1):
            point = self.point().copy()
            point[index] += step * (2 * position / intervals - 1)
            cases.append(self._at(point[()]))
        return cases

    def costs(self, step: float) -> list[Any]:
        """Evaluate the cost at points near the input array, to estimate the gradient from.

        Each entry in turn is moved by `step`, `-step`, `step / 2` and `-step / 2`, giving four
        costs.
        """
        cases = once(self.case, (self.path, step), lambda: self._moved(step))
        part = self.cost.signature.parts[0]
        results = self.cost.results(part, cases)
        if self.upstream:
            weights = getattr(self.case, self.upstream)
            fitted = [self.cost.fit(part, result, np.shape(weights)) for result in results]
            return [np.sum(result * weights) for result in fitted]
        if results and np.size(results[0]) != 1:
            raise AuthorError(
                f"{part} is not one number, so it is no cost. Give upstream=, the input that "
                "holds the gradient with respect to it"
            )
        return results


class _Slope(NamedTuple):
    """The numerical derivative of a cost with respect to each entry of an input array."""

    step: float
    values: Array
    secant: Array  # the change in the cost across the whole step, divided by its length
    tolerance: Array
    bend: Array  # how far the two steps' estimates lie apart
    costs: Array


def _agreeing(analytic: Array, slope: _Slope, moving: _Moving) -> NDArray[np.bool_]:
    """Say of each entry of the student's gradient, `analytic`, whether it is close to `slope`.

    `slope` is the finite-difference gradient of the student's cost function, with a tolerance. If
    the costs seem to have been rounded, allow a larger error, but also compare with a slope
    measured over a wider step. `moving` computes the cost at any input, for that second
    measurement.
    """
    error = np.abs(analytic - slope.values)
    agrees = error <= slope.tolerance
    if agrees.all():
        return agrees
    unit = rounding_unit(slope.costs, _DECIMALS)
    if not unit:
        return agrees
    # A wider step narrows the blur, at the price of the cost's curvature.
    blur = _BLUR * unit
    could_agree = error <= slope.tolerance + blur / _STEP
    with suppress(CallFault):  # The wide step may leave the cost's domain.
        wide = _slope(moving, _WIDE_STEP)
        allowed = wide.tolerance + blur / _WIDE_STEP + wide.bend
        could_agree &= np.abs(analytic - wide.values) <= allowed
    return agrees | could_agree


def _agrees_across_kinks(value: float, slope: _Slope, index: Index, along: Array | None) -> bool:
    """Say whether one gradient entry is right where the cost has a kink, as `abs` has at 0.

    `value` is entry `index` of the student's gradient. `along` holds that entry again as the input
    moves in small steps from just below its value to just above, or is None if a call failed. To
    pass, `along` must have a jump, and its average must equal the cost's slope across that range,
    which is in `slope`.
    """
    tolerance, middle = slope.tolerance[index], _INTERVALS // 2
    if along is None or abs(along[middle] - value) > tolerance:
        return False  # It is wrong on the case as given, which may hold integers.
    from_below = 2 * along[middle - 1] - along[middle - 2]
    from_above = 2 * along[middle + 1] - along[middle + 2]
    if abs(from_above - from_below) <= tolerance < abs(value - from_below) / 2:
        return False  # No kink lies at the case itself, so there it has only one right value.
    along = along.copy()
    along[middle] = (along[middle - 1] + along[middle + 1]) / 2  # One point has no area.
    changes = np.diff(along)
    jumps = np.sort(np.abs(changes - np.median(changes)))[-_MOST_KINKS:]
    if jumps[-1] <= tolerance / 4:
        return False
    # The trapezium rule cannot tell where in its interval a jump lies.
    allowed = tolerance + jumps.sum() / (2 * _INTERVALS)
    allowed += rounding_unit(slope.costs, _DECIMALS) / (2 * slope.step)
    average = (along[:-1] + along[1:]).mean() / 2
    return bool(abs(average - slope.secant[index]) <= allowed)


def _slope(moving: _Moving, step: float) -> _Slope:
    """Estimate the gradient of a cost with respect to one input array, by central differences.

    `moving` evaluates the cost as entries of that array are changed. For accuracy, the estimates
    with `step` and with `step / 2` are combined.
    """
    point = moving.point()
    costs = np.reshape(moving.costs(step), (-1, 4))
    coarse = np.reshape((costs[:, 0] - costs[:, 1]) / (2 * step), point.shape)
    fine = np.reshape((costs[:, 2] - costs[:, 3]) / step, point.shape)
    values = (4 * fine - coarse) / 3
    bend = np.abs(fine - coarse)
    # The error in a difference of costs grows with the costs.
    usual = ATOL * max(1, np.abs(costs).min(initial=np.inf))
    # A tiny gradient gets less, but never less than the error of measuring it.
    rounding = ATOL * np.reshape(np.abs(costs).max(axis=1), point.shape)
    tolerance = np.minimum(usual, moving.atol + rounding + bend) + RTOL * np.abs(values)
    return _Slope(step, values, coarse, tolerance, bend, costs)
