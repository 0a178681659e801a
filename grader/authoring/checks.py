"""The four kinds of check: what each asks of the reference, and how each judges a student."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from grader.authoring.draw import Generator, complexity
from grader.authoring.expect import ATOL, RTOL, Unmet, close, excess, worst_entry
from grader.authoring.function import Array, Case, Fault, Function, Named
from grader.authoring.show import entry_name, number, show
from grader.result import Entry, Kind

Rule = Callable[[Function, Case], Any]
_STEP = 1e-2  # Large, so that float32 arithmetic passes; Richardson's step removes the bias.


@dataclass(frozen=True)
class Failure:
    case: Case
    message: str = ""
    expected: str | None = None
    actual: str | None = None
    entries: tuple[Entry, ...] = ()
    fault: Fault | None = None
    shrunk: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Check:
    kind: ClassVar[Kind]
    id: str
    title: str
    points: float
    cases: Generator
    count: int
    seconds: float | None = None

    def expected(self, reference: Function, case: Case) -> list[Any]:
        """What the key records for one case."""
        return []

    def judge_case(self, f: Function, case: Case, expected: list[Any]) -> Failure | None:
        raise NotImplementedError

    def judge(
        self, f: Function, cases: Sequence[Case], expected: Sequence[list[Any]]
    ) -> Failure | None:
        """The first failure. A key lists its cases smallest first."""
        for case, answers in zip(cases, expected, strict=True):
            try:
                if failure := self.judge_case(f, case, answers):
                    return failure
            except Fault as fault:
                return Failure(
                    case, fault.message, show(answers[0]) if answers else None, fault=fault
                )
        return None


@dataclass(frozen=True, kw_only=True, eq=False)
class Value(Check):
    kind = "value"
    part: str
    measure: Rule | None = None  # compared in place of the result itself
    also: Rule | None = None
    rtol: float = RTOL
    atol: float = ATOL

    def observe(self, f: Function, case: Case) -> Array:
        if self.measure:
            return np.asarray(self.measure(f, case), float)
        result: Array = getattr(f._answers([case])[0], self.part)
        return result

    def expected(self, reference: Function, case: Case) -> list[Any]:
        others = [np.asarray(self.also(reference, case), float)] if self.also else []
        return [self.observe(reference, case), *others]

    def accepts(self, actual: Array, expected: list[Any]) -> bool:
        return any(close(actual, answer, self.rtol, self.atol) for answer in expected)

    def judge_case(self, f: Function, case: Case, expected: list[Any]) -> Failure | None:
        actual = self.observe(f, case)
        if self.accepts(actual, expected):
            return None
        index = worst_entry(excess(actual, expected[0], self.rtol, self.atol))
        ours, theirs = number(expected[0][index]), number(actual[index])
        what = f"On this input `{entry_name(self.part, index)}`"
        if self.measure:
            where = f", at entry {entry_name('', index)}," if index else ""
            what = f"{self.title} Here the {self.part.replace('_', ' ')}{where}"
        message = f"{what} should be {ours}, and yours is {theirs}."
        return Failure(case, message, show(expected[0]), show(actual))


@dataclass(frozen=True, kw_only=True, eq=False)
class Gradient(Check):
    kind = "gradient"
    wrt: Mapping[str, str]  # argument -> the result that is its gradient
    cost: Named | None = None  # the task whose first result is differentiated, if another
    implied: Rule | None = None

    def judge_case(self, f: Function, case: Case, expected: list[Any]) -> Failure | None:
        entries = []
        for argument, part in self.wrt.items():
            analytic = self.implied(f, case) if self.implied else getattr(f(case), part)
            numerical, size = _slope(f.using(self.cost) if self.cost else f, case, argument)
            # Rounding in a difference of costs grows with the costs.
            agrees = excess(analytic, numerical, RTOL, ATOL * max(1, size)) <= 1
            if agrees.all() and len(self.wrt) == 1:
                return None
            entries += [
                Entry(
                    entry_name(part, i), number(analytic[i]), number(numerical[i]), bool(agrees[i])
                )
                for i in np.ndindex(numerical.shape)
            ]
        wrong = [entry for entry in entries if not entry.agrees]
        if not wrong:
            return None
        message = (
            f"Your gradient is not the slope of your own cost in {len(wrong)} of {len(entries)} "
            f"entries: `{wrong[0].name}` is {wrong[0].analytic}, but the cost changes at a rate "
            f"of {wrong[0].numerical}."
        )
        return Failure(case, message, entries=tuple(entries))


def _slope(cost: Function, case: Case, argument: str) -> tuple[Array, float]:
    """The cost's numerical gradient, and its size."""
    point = np.asarray(getattr(case, argument), float)
    nudges = np.eye(point.size).reshape(point.size, *point.shape)
    moved = [
        Case(**{**vars(case), argument: point + step * nudge})
        for nudge in nudges
        for step in (_STEP, -_STEP, _STEP / 2, -_STEP / 2)
    ]
    part = next(iter(cost._signature.returns))
    costs = np.reshape([getattr(answer, part) for answer in cost._answers(moved)], (-1, 4))
    coarse = (costs[:, 0] - costs[:, 1]) / (2 * _STEP)
    fine = (costs[:, 2] - costs[:, 3]) / _STEP
    return np.reshape((4 * fine - coarse) / 3, point.shape), float(np.abs(costs).min())


@dataclass(frozen=True, kw_only=True, eq=False)
class Property(Check):
    kind = "property"
    rule: Rule

    def judge_case(self, f: Function, case: Case, expected: list[Any]) -> Failure | None:
        try:
            verdict = self.rule(f, case)
        except Unmet as unmet:
            return Failure(case, f"{self.title} {unmet}", unmet.expected, unmet.actual)
        except AssertionError as unmet:
            return Failure(case, f"{self.title} Here that does not hold. {unmet}".strip())
        if verdict is not None:
            raise TypeError("an invariant returns nothing: call expect(), or assert")
        return None


@dataclass(frozen=True, kw_only=True, eq=False)
class Accuracy(Check):
    kind = "accuracy"
    rule: Rule
    margin: float
    metric: str

    def expected(self, reference: Function, case: Case) -> list[Any]:
        return [float(self.rule(reference, case)) - self.margin]

    def judge_case(self, f: Function, case: Case, expected: list[Any]) -> Failure | None:
        score = float(self.rule(f, case))
        if score >= expected[0]:
            return None
        digits = 3 if f"{score:.3g}" != f"{expected[0]:.3g}" else 6
        theirs, least = f"{score:.{digits}g}", f"at least {expected[0]:.{digits}g}"
        message = f"On held-out data your {self.metric} is {theirs}, and it should be {least}."
        return Failure(Case(), message, least, theirs)


def smallest_first(cases: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(cases, key=lambda inputs: complexity(inputs)[0])
