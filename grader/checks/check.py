"""The kinds of check: what each asks of the reference, and how each judges one case."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from grader.checks.case import Case
from grader.checks.draw import Generator
from grader.checks.expect import noting_values, with_scales
from grader.checks.failure import CallFault, Failure, Unmet
from grader.checks.function import Function, apply
from grader.checks.proxy import FunctionProxy
from grader.errors import AuthorError
from grader.reason import Reason, because
from grader.result import CheckKind
from grader.values import codec, tables, tensors
from grader.values.arrays import close, is_finite, is_numbers, rounding_unit, unmasked
from grader.values.difference import Comparison
from grader.values.scale import TINY, Parts, Scales, floats_in, parts_of
from grader.values.show import show
from grader.values.side_by_side import plainest_difference, side_by_side
from grader.values.special import NotPlain

Rule = Callable[[Function, Case], Any]
_FEWEST_PLACES, _MOST_PLACES = 4, 15  # to which a small result may be rounded


class Expected(list[Any]):
    """The list of accepted answers for one case.

    `scales` holds the tighter tolerances that are used where the answers are very close to zero.
    """

    def __init__(self, answers: Iterable[Any], scales: Scales):
        super().__init__(answers)
        self.scales = scales


@dataclass(frozen=True, kw_only=True, eq=False)
class Check:
    """One thing that a function is tested for, and the points that it is worth."""

    kind: ClassVar[CheckKind]
    id: str
    title: str
    points: float
    cases: Generator
    count: int
    where: str  # the file and line that declare it
    seconds: float | None = None

    def expected(self, reference: FunctionProxy, case: Case) -> list[Any]:
        """Run the reference on one case, and return the accepted answers to store in the key."""
        return []

    def compared(self, reference: FunctionProxy, case: Case) -> Parts:
        """Return the floats that this check compares when it runs the reference on `case`.

        The floats are keyed by name, and are used to choose tighter tolerances for results that are
        very close to zero. This base version returns {}, and subclasses override it.
        """
        return {}

    def judge(self, proxy: FunctionProxy, case: Case, expected: list[Any]) -> Failure | None:
        """Test the function on one case, and return the failure, or None if it passes."""
        try:
            return self._compare(proxy, case, expected)
        except CallFault as fault:
            return self._faulted(proxy, case, fault, show(expected[0]) if expected else None)

    def _faulted(
        self, proxy: FunctionProxy, case: Case, fault: CallFault, answer: str | None
    ) -> Failure:
        """Make the Failure for a call that gave no result, with the inputs that it really had."""
        if fault.case is not None and fault.task == proxy.signature.name:
            case = Case(**vars(case) | vars(fault.case))
        return Failure(case, fault.reason, answer, fault=fault)

    def _compare(self, proxy: FunctionProxy, case: Case, expected: list[Any]) -> Failure | None:
        raise NotImplementedError

    def _broken(self, unmet: AssertionError) -> Reason:
        """Make the Reason for an author's rule that failed an `expect` call or a plain `assert`."""
        if isinstance(unmet, Unmet):
            return because("breaks_rule", title=self.title, how=unmet.reason)
        how = because("assertion", message=str(unmet).rstrip())
        return because("breaks_rule", title=self.title, how=how)


@dataclass(frozen=True, kw_only=True, eq=False)
class Value(Check):
    """A check that a result, or something measured from it, equals the reference's."""

    kind = "value"
    part: str
    measure: Rule | None = None  # compared in place of the result itself
    what: str = ""  # the words for that
    explain: Callable[[Any, Any], str] | None = None  # from what is measured and what should be
    also: Rule | None = None
    comparison: Comparison = field(default_factory=Comparison)
    has_own_atol: bool = False  # The author gave one, so it is never scaled.
    decimals: int | None = None  # to which a result may be rounded, whatever the tolerance

    def observe(self, proxy: FunctionProxy, case: Case) -> Any:
        """Call the function on a case, and return the value to compare with the expected answer.

        That is one of the function's results or, if the author gave a `measure` function, the value
        that it computes.
        """
        if not self.measure:
            return proxy.results(self.part, [case])[0]
        try:
            return apply(self._measured, proxy, case)
        except AssertionError as unmet:
            raise proxy.fault(self._broken(unmet)) from unmet

    def _measured(self, f: Function, case: Case) -> Any:
        assert self.measure
        return _as_data(self.measure(f, case))

    def expected(self, reference: FunctionProxy, case: Case) -> list[Any]:
        answer = self.observe(reference, case)
        if self.measure and answer is None:
            raise AuthorError("a measure must return what it measures. Is `return` missing?")
        if not self.also:
            return [answer]
        other = apply(self.also, reference, case)
        return [answer, np.asarray(other, float) if is_numbers(answer) else other]

    def compared(self, reference: FunctionProxy, case: Case) -> Parts:
        return parts_of(self.expected(reference, case))

    def comparison_for(self, expected: list[Any], unit: float = 0) -> Comparison:
        """Return the Comparison, with its tolerances, for judging a result against `expected`.

        `unit` is the precision to which the student's result seems to be rounded, such as 0.0001.
        It is 0 if the result is not rounded.
        """
        if self.has_own_atol:
            return self.comparison
        return self.comparison.scaled(scales_in(expected), expected, unit)

    def accepts(self, actual: Any, expected: list[Any]) -> bool:
        """Say whether `actual` is within the check's tolerance of any answer in `expected`.

        The tolerance may be widened if `actual` seems to have been rounded.
        """
        comparison = self.comparison_for(expected)
        for answer in expected:
            if _agree(actual, answer, comparison):
                return True
        if comparison is not self.comparison and (unit := _rounded_to(actual)):
            rounded = self.comparison_for(expected, unit)
            if any(_agree(actual, answer, rounded) for answer in expected):
                return True
        if self.decimals is None or not is_numbers(actual):
            return False
        unit = rounding_unit(actual, self.decimals)
        if not unit:
            return False
        wider = replace(comparison, atol=comparison.atol + unit / 2, finer={})
        return any(_agree(actual, answer, wider) for answer in expected)

    def _compare(self, proxy: FunctionProxy, case: Case, expected: list[Any]) -> Failure | None:
        actual = self.observe(proxy, case)
        if self.accepts(actual, expected):
            return None
        if self.explain and (words := self.explain(actual, expected[0])):
            return Failure(case, because("explained_by_author", message=words))
        shown = side_by_side(actual, expected[0], self.comparison_for(expected))
        return Failure(case, self._how_wrong(actual, expected), *shown)

    def _how_wrong(self, actual: Any, expected: list[Any]) -> Reason:
        where, how, _ = plainest_difference(actual, expected[0], self.comparison_for(expected))
        up_to = sorted(self.comparison.up_to)
        if not self.measure:
            return because("wrong_value", name=self.part, where=where, how=how, up_to=up_to)
        what = self.what or "what is measured"
        place = {"entry" if is_numbers(actual) else "at": where}
        return because("wrong_measure", title=self.title, what=what, how=how, up_to=up_to, **place)


@dataclass(frozen=True, kw_only=True, eq=False)
class Property(Check):
    """A check that an author's rule holds on every case. `Task.invariant` declares one."""

    kind = "property"
    rule: Rule

    def compared(self, reference: FunctionProxy, case: Case) -> Parts:
        with noting_values() as values:
            apply(self.rule, reference, case)
        return {what: floats_in(found) for what, found in values.items()}

    def _compare(self, proxy: FunctionProxy, case: Case, expected: list[Any]) -> Failure | None:
        try:
            with with_scales(scales_in(expected)):
                verdict = apply(self.rule, proxy, case)
        except Unmet as unmet:
            return Failure(unmet.case or case, self._broken(unmet), unmet.expected, unmet.actual)
        except AssertionError as unmet:
            return Failure(case, self._broken(unmet))
        if verdict is not None:
            raise AuthorError("an invariant returns nothing: call expect(), or assert")
        return None


@dataclass(frozen=True, kw_only=True, eq=False)
class Unchanged(Check):
    """A check that a call leaves its arguments as they were."""

    kind = "property"

    def _compare(self, proxy: FunctionProxy, case: Case, expected: list[Any]) -> Failure | None:
        signature, [outcome] = proxy.signature, proxy.outcomes([case])
        proxy.refuse_if_raised(outcome)
        for position, name in enumerate(signature.parameters):
            if position in outcome.changed and (signature.owner or name not in signature.sets):
                return Failure(case, because("changes_argument", name=name))
        list(proxy.answer(case, outcome))  # Doing nothing at all earns nothing.
        return None


def scales_in(expected: list[Any]) -> Scales:
    """Return `expected.scales`, the tighter tolerances for expected answers that are near zero.

    Return {} if `expected` is a plain list, which has no such attribute.
    """
    return expected.scales if isinstance(expected, Expected) else {}


def _rounded_to(result: Any) -> float:
    """Return the precision, such as 0.0001, to which a result's near-zero numbers are rounded.

    Return 0 if they are not rounded.
    """
    numbers = floats_in(result)
    tiny = numbers[np.abs(numbers) < 2 * TINY]
    return rounding_unit(tiny, _FEWEST_PLACES, _MOST_PLACES - _FEWEST_PLACES)


def _agree(actual: Any, expected: Any, comparison: Comparison) -> bool:
    is_plain = is_numbers(actual) and is_numbers(expected) and actual.shape == expected.shape
    if is_plain and close(actual, expected, comparison.rtol, comparison.atol_for(expected)):
        return True
    if is_plain and not comparison.up_to and is_finite(expected):
        return False
    return not comparison.first(actual, expected)


def _as_data(measured: Any) -> Any:
    """Convert a value that an author's rule measured to the form in which a key stores it.

    Numbers become an array of floats. Anything else is encoded and decoded again.
    """
    measured = unmasked(tensors.as_arrays(measured))
    try:
        if not tables.is_table(measured) and np.asarray(measured).dtype.kind in "fiub":
            return np.asarray(measured, float)
    except ValueError:  # Its rows differ in length.
        pass
    try:
        return codec.decode(codec.encode(measured))
    except NotPlain as error:
        raise TypeError(f"a measure cannot return {error}") from None
