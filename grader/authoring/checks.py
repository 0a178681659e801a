"""The kinds of check: what each asks of the reference, and how each judges one case."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from grader.authoring.callee import Callee, Fault
from grader.authoring.case import Case
from grader.authoring.draw import Generator
from grader.authoring.expect import Unmet
from grader.authoring.function import Function
from grader.result import Entry, Kind
from grader.values.arrays import Array
from grader.values.compare import ATOL, RTOL, close, excess, rounding_unit, worst_entry
from grader.values.show import entry_name, number, show

Rule = Callable[[Function, Case], Any]


@dataclass(frozen=True)
class Failure:
    case: Case
    message: str = ""
    expected: str | None = None
    actual: str | None = None
    entries: tuple[Entry, ...] = ()
    fault: Fault | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Check:
    kind: ClassVar[Kind]
    id: str
    title: str
    points: float
    cases: Generator
    count: int
    seconds: float | None = None

    def expected(self, reference: Callee, case: Case) -> list[Any]:
        """What the key records for one case."""
        return []

    def judge(self, callee: Callee, case: Case, expected: list[Any]) -> Failure | None:
        """None if the function passes on this case."""
        try:
            return self._compare(callee, case, expected)
        except Fault as fault:
            return Failure(
                case, fault.message, show(expected[0]) if expected else None, fault=fault
            )

    def _compare(self, callee: Callee, case: Case, expected: list[Any]) -> Failure | None:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True, eq=False)
class Value(Check):
    kind = "value"
    part: str
    measure: Rule | None = None  # compared in place of the result itself
    also: Rule | None = None
    rtol: float = RTOL
    atol: float = ATOL
    decimals: int | None = None  # to which a result may be rounded, whatever the tolerance

    def observe(self, callee: Callee, case: Case) -> Array:
        if self.measure:
            return np.asarray(self.measure(Function(callee), case), float)
        result: Array = getattr(callee.answers([case])[0], self.part)
        return result

    def expected(self, reference: Callee, case: Case) -> list[Any]:
        others = [np.asarray(self.also(Function(reference), case), float)] if self.also else []
        return [self.observe(reference, case), *others]

    def accepts(self, actual: Array, expected: list[Any]) -> bool:
        if any(close(actual, answer, self.rtol, self.atol) for answer in expected):
            return True
        if self.decimals is None:
            return False
        atol = self.atol + rounding_unit(actual, self.decimals) / 2
        return any(close(actual, answer, self.rtol, atol) for answer in expected)

    def _compare(self, callee: Callee, case: Case, expected: list[Any]) -> Failure | None:
        actual = self.observe(callee, case)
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
class Property(Check):
    kind = "property"
    rule: Rule

    def _compare(self, callee: Callee, case: Case, expected: list[Any]) -> Failure | None:
        try:
            verdict = self.rule(Function(callee), case)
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

    def expected(self, reference: Callee, case: Case) -> list[Any]:
        return [float(self.rule(Function(reference), case)) - self.margin]

    def _compare(self, callee: Callee, case: Case, expected: list[Any]) -> Failure | None:
        score = float(self.rule(Function(callee), case))
        if score >= expected[0]:
            return None
        digits = 3 if f"{score:.3g}" != f"{expected[0]:.3g}" else 6
        theirs, least = f"{score:.{digits}g}", f"at least {expected[0]:.{digits}g}"
        message = f"On held-out data your {self.metric} is {theirs}, and it should be {least}."
        return Failure(Case(), message, least, theirs)
