"""The accuracy check: a figure that an author's rule measures, and the points that it earns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple

from grader.checks.case import Case
from grader.checks.check import Check, Rule
from grader.checks.failure import CallFault, Failure
from grader.checks.function import Function, apply
from grader.checks.proxy import FunctionProxy
from grader.errors import AuthorError
from grader.reason import because
from grader.result import Measurement, Tier

_ROUNDING = 1e-6  # relative; a float32 has seven digits
_TIERS = "tiers={0.90: 4, 0.95: 7, 0.98: 10}"


class NoTierReached(AuthorError):
    """The reference reaches none of a check's fixed thresholds on a case."""


@dataclass(frozen=True)
class Goal:
    """What a figure must reach: fixed `tiers`, or else the reference's figure less `margin`."""

    points: float  # the most that can be earned
    margin: float = 0
    tiers: tuple[Tier, ...] = ()  # the easiest first
    lower_is_better: bool = False

    @property
    def is_open_ended(self) -> bool:
        """Whether it may ask for something else than to do about as well as the reference."""
        return bool(self.tiers) or self.margin < 0

    def reaches(self, figure: float, tier: Tier) -> bool:
        return figure <= tier.threshold if self.lower_is_better else figure >= tier.threshold


class Assessment(NamedTuple):
    """What one run of an accuracy check found.

    Missing only tiers that the reference misses too costs their points, but is no failure.
    """

    score: float
    measured: Measurement | None
    failure: Failure | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Accuracy(Check):
    """A check that a figure, worked out by an author's rule, reaches a threshold.

    A key stores `[the reference's figure less the margin, the reference's figure]`, and thresholds
    are worked out from the second, so that checks.py has the last word. Earlier keys have only the
    first.
    """

    kind = "accuracy"
    rule: Rule
    goal: Goal
    metric: str

    def expected(self, reference: FunctionProxy, case: Case) -> list[Any]:
        figure = apply(self._figure, reference, case)
        if not math.isfinite(figure):
            raise AuthorError(f"the reference's {self.metric} is {figure}")
        expected = [figure - self.goal.margin, figure]
        if self.goal.tiers and len(self.beyond_reference(expected)) == len(self.goal.tiers):
            raise NoTierReached(
                f"the reference's {self.metric} is {figure:g}, which reaches no threshold: the "
                f"easiest is {self._bound} {self.goal.tiers[0].threshold:g}. Ease that, or add a "
                "tier that the reference reaches"
            )
        return expected

    def beyond_reference(self, expected: list[Any]) -> list[Tier]:
        """List the tiers that the reference does not reach, given what the key stores."""
        tiers = self._tiers(expected)
        figure = _settled(expected[-1], tiers)
        return [tier for tier in tiers if not self.goal.reaches(figure, tier)]

    def judge(self, proxy: FunctionProxy, case: Case, expected: list[Any]) -> Failure | None:
        return self.assess(proxy, case, expected).failure

    def assess(self, proxy: FunctionProxy, case: Case, expected: list[Any]) -> Assessment:
        """Run the rule once, and return the figure with the points that it earns."""
        tiers = self._tiers(expected)
        try:
            figure = _settled(apply(self._figure, proxy, case), tiers)
        except AssertionError as unmet:
            return Assessment(0, None, Failure(Case(), self._broken(unmet)))
        except CallFault as fault:
            return Assessment(0, None, self._faulted(proxy, case, fault, None))
        if not math.isfinite(figure):
            return Assessment(0, None, self._short_of(tiers[0], figure, 0))
        score = max((tier.points for tier in tiers if self.goal.reaches(figure, tier)), default=0)
        missed = next((tier for tier in tiers if not self.goal.reaches(figure, tier)), None)
        measured = Measurement(self.metric, figure, self.goal.lower_is_better, missed)
        if missed is None:
            return Assessment(score, measured, None)
        # The easiest of fixed thresholds is always within reach, whatever an older key says.
        is_required = bool(self.goal.tiers) and not score
        if not is_required and missed in self.beyond_reference(expected):
            return Assessment(score, measured, None)
        return Assessment(score, measured, self._short_of(missed, figure, score))

    @property
    def _bound(self) -> str:
        return "at most" if self.goal.lower_is_better else "at least"

    def _tiers(self, expected: list[Any]) -> tuple[Tier, ...]:
        if self.goal.tiers:
            return self.goal.tiers
        least = expected[1] - self.goal.margin if len(expected) > 1 else expected[0]
        return (Tier(_six_digits(least), self.points),)

    def _figure(self, f: Function, case: Case) -> float:
        figure = self.rule(f, case)
        if figure is None:
            raise AuthorError("an accuracy check must return its score. Is `return` missing?")
        return float(figure)

    def _short_of(self, tier: Tier, figure: float, score: float) -> Failure:
        is_brief = not self.goal.tiers and f"{figure:.3g}" != f"{tier.threshold:.3g}"
        digits = 3 if is_brief else 6
        actual, wanted = f"{figure:.{digits}g}", f"{tier.threshold:.{digits}g}"
        if len(self.goal.tiers) > 1:
            reason = because(
                "lower_tier",
                metric=self.metric,
                actual=actual,
                score=score,
                most=self.points,
                bound_text=self._bound,
                expected=wanted,
                points=tier.points,
            )
        elif self.goal.lower_is_better:
            reason = because("high_loss", metric=self.metric, expected=wanted, actual=actual)
        else:
            reason = because("low_accuracy", metric=self.metric, expected=wanted, actual=actual)
        return Failure(Case(), reason, f"{self._bound} {wanted}", actual)


def declare_goal(
    points: float | None,
    margin: float | None,
    at_least: float | None,
    at_most: float | None,
    tiers: Mapping[float, float] | None,
) -> Goal:
    """Make the goal that the arguments of `Task.accuracy` describe, or raise AuthorError."""
    ways = {"margin": margin, "at_least": at_least, "at_most": at_most, "tiers": tiers}
    given = [name for name, value in ways.items() if value is not None]
    if len(given) != 1:
        instead = f", not {' and '.join(given)}" if given else ""
        raise AuthorError(f"give one of margin, at_least, at_most and tiers{instead}")
    if tiers is not None:
        if points is not None:
            raise AuthorError("tiers say what each threshold earns, so leave out points")
        return _tiered(tiers)
    if points is None:
        raise AuthorError(f"{given[0]} needs points too, such as points=10")
    number = _number(ways[given[0]], given[0])
    if margin is not None:
        return Goal(points, margin=number)
    tier = Tier(_six_digits(number), points)
    return Goal(points, tiers=(tier,), lower_is_better=at_most is not None)


def _tiered(declared: Mapping[float, float]) -> Goal:
    if not isinstance(declared, Mapping):
        raise AuthorError(f"tiers must map each threshold to its points: {_TIERS}")
    if len(declared) < 2:
        raise AuthorError("tiers needs two thresholds or more. For one, give at_least or at_most")
    tiers = []
    for threshold, points in declared.items():
        rounded = _six_digits(_number(threshold, "a tier's threshold"))
        tiers.append(Tier(rounded, _number(points, "what a tier earns")))
    tiers.sort(key=lambda tier: tier.points)
    if tiers[0].points <= 0:
        raise AuthorError("each tier must earn more than 0 points")
    steps = list(pairwise(tiers))
    rises = all(easier.threshold < harder.threshold for easier, harder in steps)
    falls = all(easier.threshold > harder.threshold for easier, harder in steps)
    if not (rises or falls) or any(easier.points == harder.points for easier, harder in steps):
        raise AuthorError(
            f"each tier must earn more than the one before, as its points are the total: {_TIERS}"
        )
    return Goal(tiers[-1].points, tiers=tuple(tiers), lower_is_better=falls)


def _number(value: object, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise AuthorError(f"{what} must be a finite number, not {value!r}")
    return float(value)


def _settled(figure: float, tiers: tuple[Tier, ...]) -> float:
    """Round a figure to what is both shown and judged, so that the two cannot disagree."""
    for tier in tiers:
        if math.isclose(figure, tier.threshold, rel_tol=_ROUNDING, abs_tol=1e-15):
            return tier.threshold
    return _six_digits(figure)


def _six_digits(number: float) -> float:
    return float(f"{number:.6g}")
