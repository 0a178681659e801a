"""Finds out whether there is any work in a function, before consistency can earn it points."""

from collections.abc import Sequence
from typing import Any

from msgspec import UNSET

from grader.checks.case import Case
from grader.checks.check import Value
from grader.checks.failure import CallFault
from grader.checks.key import Suite
from grader.checks.proxy import FunctionProxy
from grader.checks.task import Task
from grader.grading.marking.verdict import Screening
from grader.reason import because
from grader.runner.protocol import Outcome
from grader.submission.definition import Definition
from grader.values import tables
from grader.values.arrays import (
    Array,
    all_flat,
    all_the_same,
    as_array,
    identical,
    is_numbers,
    rounding_unit,
    split,
)
from grader.values.difference import Comparison

_FEWEST_TO_TELL = 3  # answers


def screen(task: Task, definition: Definition, proxy: FunctionProxy, suite: Suite) -> Screening:
    """Try a function on some cases, to tell a real attempt from an untouched stub.

    Return what was learnt, such as which results never change with the input. Raise CallFault if
    the student has not attempted the function, or if it exceeds a limit such as time.
    """
    cases = _first_cases(task, suite)
    outcomes = proxy.outcomes(cases)
    _refuse_if_untouched(task, definition, outcomes)
    if outcomes and all(outcome.raised and outcome.raised.earlier for outcome in outcomes):
        proxy.refuse_if_raised(outcomes[0])
    calls, results = _answered(task, cases, outcomes)
    constant = _constant(task, calls, results).difference(suite[task.checks[0].id].constant or ())
    if constant and constant == set(task.signature.parts) and not definition.does_arithmetic():
        raise CallFault(because("ignores_input", function=definition.title), "not_attempted")
    constant = {part for part in constant if not _is_meant_as_zero(task, part, suite)}
    return Screening(bool(calls) or not cases, frozenset(constant), _rounds(task, results))


def constant_in_reference(task: Task, reference: FunctionProxy, suite: Suite) -> list[str]:
    """List by name the reference's results that never vary, or that just copy an input.

    An example is a bias that always starts at zero. Such a result from a student's function is no
    sign that the function is unwritten.
    """
    cases = _first_cases(task, suite)
    return sorted(_constant(task, *_answered(task, cases, reference.outcomes(cases))))


def _is_meant_as_zero(task: Task, part: str, suite: Suite) -> bool:
    """Say whether 0 is an accepted value of the result named `part` in every case.

    If so, a student's function may rightly return a constant for that result.
    """
    checks = [one for one in task.checks if isinstance(one, Value) and one.part == part]
    for check in checks:
        frozen = suite[check.id]
        if frozen.scales is UNSET:  # Nothing has shown that its tiny answers are not real.
            return False
        for answers in frozen.answers:
            if not (is_numbers(answers[0]) and check.accepts(0 * answers[0], answers)):
                return False
    return bool(checks)


def _first_cases(task: Task, suite: Suite) -> list[Case]:
    """List the cases on which to test whether a function has been attempted.

    Take the cases of every check whose `kind` is "value" (it compares values with the reference's).
    If the task has no such check, take those of every check with the same `kind` as its first
    check.
    """
    kinds = [check.kind for check in task.checks]
    kind = "value" if "value" in kinds else kinds[0]
    cases = []
    for check in task.checks:
        if check.kind == kind:
            cases += suite[check.id].cases
    return [case for case in cases if task.signature.can_take(vars(case))]


def _refuse_if_untouched(task: Task, definition: Definition, outcomes: Sequence[Outcome]) -> None:
    """Raise a CallFault if the function is undefined, empty or only raises NotImplementedError."""
    title = definition.title
    raised = [outcome.raised for outcome in outcomes if outcome.raised]
    if raised and len(raised) == len(outcomes):
        if all(error.type == "NotImplementedError" and not error.earlier for error in raised):
            raise CallFault(because("not_implemented", function=title), "not_attempted", raised[0])
        if all(
            error.kind == "undefined" and not (error.because or error.earlier) for error in raised
        ):
            noun = "method" if definition.method else "function"
            raise CallFault(because("undefined", function=title, noun=noun), "not_attempted")
    is_silent = all(outcome.raised or outcome.value is None for outcome in outcomes)
    # Where only rules can call it, there are no outcomes, and the text alone decides.
    is_telling = outcomes or (definition.function and not task.signature.owner)
    is_own = definition.function or not definition.method
    if definition.is_empty() and is_silent and is_telling and is_own:
        raise CallFault(because("empty", function=title), "not_attempted")


def _answered(
    task: Task, cases: Sequence[Case], outcomes: Sequence[Outcome]
) -> tuple[list[list[Any]], dict[str, list[Any]]]:
    """Return `(arguments, results)` for the calls that did not raise an exception.

    `arguments` has one list per call. `results` maps the name of each of the task's outputs to its
    values, one per call. An output is left out unless every call gave it. With fewer than three
    calls, `results` is empty.
    """
    signature, calls, rows = task.signature, [], []
    for case, outcome in zip(cases, outcomes, strict=True):
        if not outcome.raised:
            calls.append([vars(case).get(name) for name in signature.takes])
            returned = split(outcome.value, len(signature.returns))
            rows.append(dict(zip(signature.returns, returned, strict=False)) | outcome.left)
    if len(rows) < _FEWEST_TO_TELL:
        return calls, {}
    results = {}
    for part in signature.parts:
        column = [row.get(part) for row in rows]
        arrays = [None if tables.is_table(value) else as_array(value) for value in column]
        if all(array is not None for array in arrays):
            results[part] = arrays
        elif all(value is not None for value in column) and not _is_numbers(task, part, cases[0]):
            results[part] = column
    return calls, results


def _is_numbers(task: Task, part: str, case: Case) -> bool:
    """Say whether the result named `part` is declared as a number or an array of numbers."""
    try:
        return isinstance(task.signature.kind(part, case), tuple)
    except AttributeError:
        return True


def _constant(task: Task, calls: list[list[Any]], results: dict[str, list[Any]]) -> set[str]:
    """Return the names of the results that are the same in every call, or just echo an argument.

    `calls` holds each call's arguments, and `results` holds each result's values across the calls.
    """
    constant = set()
    for part, values in results.items():
        arguments = list(zip(*calls, strict=True))
        if not all(map(is_numbers, values)):
            others = [*arguments, [values[0]] * len(values)]
            if any(all(map(_is_same, values, other)) for other in others):
                constant.add(part)
        elif all_the_same(values) or any(_echoes(values, given) for given in arguments):
            constant.add(part)
    if not constant:
        return constant
    # A descent that never moves its parameters still fills its history, with one cost throughout.
    numeric = {part: values for part, values in results.items() if all(map(is_numbers, values))}
    flat = {part for part, arrays in numeric.items() if all_flat(arrays)}
    return constant | flat if constant | flat == set(task.signature.parts) else constant


def _echoes(arrays: Sequence[Array], given: Sequence[Any]) -> bool:
    return identical(arrays, map(as_array, given))


def _is_same(value: Any, other: Any) -> bool:
    return type(value) is type(other) and not Comparison(0, 0).first(value, other)


def _rounds(task: Task, results: dict[str, list[Any]]) -> bool:
    """Say whether the student's function rounds one of its results in every case.

    Only rounding that a check permits, with its `decimals` option, counts.
    """
    for check in task.checks:
        if isinstance(check, Value) and check.decimals is not None and check.part in results:
            places, values = check.decimals, results[check.part]
            if all(is_numbers(one) and rounding_unit(one, places) for one in values):
                return True
    return False
