"""Pairs each check with its cases, and describes what a function does on them.

A target is one case of one check. A function's behaviour is its answers on the targets of the
value checks. Keys record the behaviour of each listed mistake.
"""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np

from grader.checks.case import Case
from grader.checks.check import Check, Unchanged, Value
from grader.checks.failure import CallFault
from grader.checks.key import Behaviour, Seen, Suite
from grader.checks.proxy import FunctionProxy
from grader.checks.task import Task
from grader.grading.feedback.sizes import LARGE, size_of
from grader.runner.protocol import Outcome
from grader.values import codec, summary
from grader.values.arrays import ATOL, close, excess, is_finite, is_numbers
from grader.values.difference import Comparison
from grader.values.special import NotPlain

Judgement = Literal["right", "wrong", "unfit"]  # What is unfit is not even of the right shape.
CheckType = TypeVar("CheckType", bound=Check, covariant=True)


class Answer(NamedTuple):
    """How a function did on one case, and the value that was compared, if there was one."""

    judgement: Judgement
    value: Any = None


@dataclass(frozen=True, eq=False)
class Target(Generic[CheckType]):
    """One case of one check, together with the answers that count as right for that case."""

    check: CheckType
    case: Case
    expected: list[Any]

    @property
    def part(self) -> str | None:
        """The name of the function's output that is compared with the reference's on this case.

        It is None if the check runs an author's rule, and not a direct comparison.
        """
        return part_of(self.check)

    @property
    def comparison(self: "Target[Value]") -> Comparison:
        """The `Comparison`, with its tolerances, by which an answer to this case is judged."""
        return self.check.comparison_for(self.expected)

    @cached_property
    def size(self) -> float:
        """An estimate of how much data is in this case's inputs and expected answers.

        It is used to limit the time that feedback spends on large cases, and is 0 for a small case.
        """
        return size_of(vars(self.case)) + size_of(self.expected)

    @property
    def is_large(self) -> bool:
        """Whether the case is so large that feedback avoids rerunning it, to save time."""
        return self.size >= LARGE

    @property
    def is_slow_to_read(self) -> bool:
        """Whether the expected answer is slow to compare: it is large, and not a numeric array."""
        return size_of(self.expected) >= LARGE and not is_numbers(self.expected[0])

    def accepts(self: "Target[Value]", seen: Seen) -> bool:
        """Say whether `seen`, an answer that a function already gave, is right for this case."""
        return seen.well_shaped and self.check.accepts(seen.value, self.expected)

    def judge(self, proxy: FunctionProxy) -> Judgement:
        """Call a function on this case, and return "right", "wrong" or "unfit".

        "unfit" means that the answer was missing or had the wrong shape, or that the function or
        the author's rule raised an exception.
        """
        return self.answer(proxy).judgement

    def answer(self, proxy: FunctionProxy) -> Answer:
        """Call a function on this case, and return the judgement with the value behind it."""
        try:
            if isinstance(self.check, Value):  # No words are needed, and they take time.
                return self._compared(self.check.observe(proxy, self.case))
            failure = self.check.judge(proxy, self.case, self.expected)
        except CallFault as fault:
            return Answer("wrong" if fault.well_shaped else "unfit", fault.got)
        except Exception:  # An author's rule need not cope with whatever comes of a guess.
            return Answer("unfit")
        if failure is None:
            return Answer("right")
        return Answer("unfit" if failure.fault else "wrong")

    def answer_in(self, outcome: Outcome, proxy: FunctionProxy) -> Answer:
        """Judge a call that has returned. The check must compare a result directly."""
        assert self.part
        try:
            kind = proxy.signature.kind(self.part, self.case)
            return self._compared(proxy.result(self.part, kind, outcome))
        except CallFault as fault:
            return Answer("wrong" if fault.well_shaped else "unfit", fault.got)

    def _compared(self, actual: Any) -> Answer:
        assert isinstance(self.check, Value)
        return Answer("right" if self.check.accepts(actual, self.expected) else "wrong", actual)


AnyTarget = Target[Check]
ValueTargets = dict[str, list[Target[Value]]]  # by the result that they look at


def targets_of(checks: Iterable[CheckType], suite: Suite) -> list[Target[CheckType]]:
    """List every case of these checks, in order."""
    targets = []
    for check in checks:
        frozen = suite[check.id]
        for case, expected in zip(frozen.cases, frozen.answers, strict=True):
            targets.append(Target(check, case, expected))
    return targets


def value_targets(task: Task, suite: Suite) -> ValueTargets:
    """Map each result's name to the cases on which it is compared with the reference's result."""
    targets: ValueTargets = {}
    for check in task.checks:
        if isinstance(check, Value):
            targets.setdefault(check.part, []).extend(targets_of([check], suite))
    return targets


def affordable(targets: Sequence[AnyTarget]) -> list[AnyTarget]:
    """Return the cases in `targets` that are small enough for feedback to run cheaply.

    If all are large, return a list of just the smallest.
    """
    kept = [target for target in targets if not target.is_large]
    return kept or sorted(targets, key=lambda target: target.size)[:1]


def part_of(check: Check) -> str | None:
    """Return the name of the result, such as "grad", that a check compares with the reference's.

    Return None if the check makes no such direct comparison, as when it runs an author's rule.
    """
    if isinstance(check, Value) and not check.measure:
        return check.part
    return None


def deciding_checks(task: Task) -> list[Check]:
    """List the checks that decide whether a trial change makes the student's function right.

    They are the checks that compare results with the reference's, and those that test that
    arguments are left unchanged. If no check compares results, list every check except the accuracy
    checks.
    """
    if any(map(part_of, task.checks)):
        return [check for check in task.checks if isinstance(check, Value | Unchanged)]
    return [check for check in task.checks if check.kind != "accuracy"]


def prefetch(proxy: FunctionProxy, targets: Sequence[AnyTarget]) -> None:
    """Call the function on many cases in one message to the worker, to cache the results.

    Each of `targets` holds a case and its check. A case is sent only if its check compares a result
    directly with the reference's.
    """
    with suppress(CallFault):  # A fault shows again when its own call is made.
        proxy.outcomes([target.case for target in targets if target.part])


def observe(proxy: FunctionProxy, targets: Sequence[Target[Value]]) -> list[Seen]:
    """Call a function on each of these cases, and return its answers."""
    seen = []
    prefetch(proxy, [target for target in targets if not target.is_large])
    for target in targets:
        try:
            seen.append(Seen(target.check.observe(proxy, target.case), True))
        except CallFault as fault:
            seen.append(Seen(fault.got, fault.well_shaped))
    return seen


def alike(first: Seen, second: Seen, target: Target[Value]) -> bool:
    """Say whether two answers to one case agree within its tolerance, be they right or wrong."""
    if first.value is None or second.value is None:
        return first.value is second.value
    comparison = target.comparison
    if comparison.up_to or not (is_numbers(first.value) and is_numbers(second.value)):
        return not comparison.first(first.value, second.value)
    a, b = first.value.squeeze(), second.value.squeeze()
    if a.shape != b.shape:
        return False
    # Behind a measure, a misshapen result's entries differ between right ways of working.
    if target.check.measure and not first.well_shaped:
        return True
    atol = _atol_by_position(target, b.shape)
    if is_finite(a) and is_finite(b):
        return close(a, b, comparison.rtol, atol)
    # Whether a division by zero ends as inf or as NaN depends on the order of the arithmetic.
    a, b = np.where(np.isfinite(a), a, np.nan), np.where(np.isfinite(b), b, np.nan)
    return np.allclose(a, b, comparison.rtol, atol, equal_nan=True)


def _atol_by_position(target: Target[Value], shape: tuple[int, ...]) -> Any:
    """Return the absolute tolerance for deciding whether two wrong answers are equal.

    `shape` is the shape of those answers. If the expected answer has the same shape, use the
    tolerances that the check applies to it, which may differ from entry to entry. Otherwise use the
    check's single default tolerance.
    """
    comparison, right = target.comparison, target.expected[0]
    if is_numbers(right) and right.squeeze().shape == shape:
        return comparison.atol_for(right.squeeze())
    return comparison.atol


def margin(behaviour: Behaviour, targets: ValueTargets) -> float:
    """Return the largest error among a function's answers, as a multiple of the tolerance.

    Each error is measured from the nearest accepted answer. A misshapen answer gives infinity.
    """
    worst = 0.0
    for part, answers in behaviour.items():
        for target, seen in zip(targets[part], answers, strict=True):
            if not seen.well_shaped:
                return np.inf
            distances = [_distance(seen.value, expected, target) for expected in target.expected]
            worst = max(worst, min(distances))
    return worst


def _distance(actual: Any, expected: Any, target: Target[Value]) -> float:
    comparison = target.comparison
    differences = comparison.differences(actual, expected)
    found = max((difference.excess for difference in differences), default=0)
    is_plain = is_numbers(actual) and np.shape(actual) == np.shape(expected)
    if found or comparison.up_to or not is_plain:
        return found
    errors = excess(actual, expected, comparison.rtol, comparison.atol_for(expected))
    return float(np.nan_to_num(errors).max(initial=0))


def fingerprint(behaviour: Behaviour, targets: ValueTargets, facts: Sequence[str]) -> str:
    """Return a hash that is the same for functions that are wrong in the same way.

    It covers the function's answers, `behaviour`, after rounding. It also covers `facts`, which are
    further details of the failure, such as the ids of the failed checks.
    """
    hashed = hashlib.sha256(repr(facts).encode())
    for part, answers in behaviour.items():
        for target, seen in zip(targets[part], answers, strict=True):
            hashed.update(_rounded_bytes(seen.value, target))
    return hashed.hexdigest()[:12]


def _rounded_bytes(answer: Any, target: Target[Value]) -> bytes:
    if answer is None:
        return b"-"
    outline, numbers = b"", answer
    if not is_numbers(answer):
        outline, numbers = summary.outline(answer).encode(), summary.numbers_in(answer)
    if not target.check.has_own_atol:
        # Small answers are enlarged first, or they would all round to zero.
        numbers = numbers / (target.comparison.atol / ATOL)
    return outline + bytes((np.round(numbers, 3) + 0.0).tobytes())


def digest(outcome: Outcome) -> bytes:
    """Return a hash of a call's result and of the changes that the call made in place.

    Return b"" if these are not plain data, and so cannot be encoded.
    """
    try:
        return hashlib.sha256(codec.encode([outcome.value, outcome.left, outcome.changed])).digest()
    except NotPlain:
        return b""
