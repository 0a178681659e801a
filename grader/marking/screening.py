"""Finds out whether there is any work in a function, before consistency can earn it points."""

from collections.abc import Sequence
from typing import Any

from grader.authoring.callee import Callee, Fault
from grader.authoring.case import Case
from grader.authoring.checks import Value
from grader.authoring.task import Task
from grader.key import Suite
from grader.marking.verdict import Screening
from grader.submission.definition import Definition
from grader.values import compare
from grader.values.arrays import Array, as_array, split
from grader.worker.messages import Outcome

_FEWEST_TO_TELL = 3  # answers


def screen(task: Task, definition: Definition, callee: Callee, suite: Suite) -> Screening:
    """Raises a Fault if the function is not attempted, or breaks a limit."""
    cases = _first_cases(task, suite)
    outcomes = callee.outcomes(cases)
    _refuse_if_untouched(definition, outcomes)
    answered = [pair for pair in zip(cases, outcomes, strict=True) if not pair[1].raised]
    calls = [task.signature.arguments(case) for case, _ in answered]
    results = _by_part(task, [outcome.value for _, outcome in answered])
    constant = _constant(task, calls, results)
    if constant == set(task.signature.returns) and not definition.does_arithmetic():
        reason = "its answer is not worked out from its input"
        raise Fault(f"`{definition.name}` is not attempted: {reason}.", "not_attempted")
    return Screening(bool(answered) or not cases, frozenset(constant), _rounds(task, results))


def _first_cases(task: Task, suite: Suite) -> list[Case]:
    kinds = [check.kind for check in task.checks]
    kind = "value" if "value" in kinds else kinds[0]
    cases = []
    for check in task.checks:
        if check.kind == kind:
            cases += suite[check.id].inputs
    return [Case(**inputs) for inputs in cases if inputs.keys() >= set(task.signature.takes)]


def _refuse_if_untouched(definition: Definition, outcomes: Sequence[Outcome]) -> None:
    opening = f"`{definition.name}` is not attempted"
    raised = [outcome.raised for outcome in outcomes if outcome.raised]
    if raised and len(raised) == len(outcomes):
        if all(error.type == "NotImplementedError" for error in raised):
            message = f"{opening}: it still raises NotImplementedError."
            raise Fault(message, "not_attempted", raised[0])
        if all(error.kind == "undefined" and not error.because for error in raised):
            raise Fault(f"{opening}: no function has that name.", "not_attempted")
    if definition.is_empty() and not raised and all(o.value is None for o in outcomes):
        raise Fault(f"{opening}.", "not_attempted")


def _by_part(task: Task, values: list[Any]) -> dict[str, list[Array]]:
    """Each result over all the calls, where it is always an array."""
    parts = task.signature.returns
    rows = [split(value, len(parts)) for value in values]
    results = {}
    for index, part in enumerate(parts):
        column = [as_array(row[index]) for row in rows if index < len(row)]
        arrays = [array for array in column if array is not None]
        if len(arrays) == len(values) >= _FEWEST_TO_TELL:
            results[part] = arrays
    return results


def _constant(task: Task, calls: list[list[Any]], results: dict[str, list[Array]]) -> set[str]:
    """The results that are always the same, or are an argument handed back."""
    constant = set()
    for part, arrays in results.items():
        echoes = any(compare.identical(arrays, given) for given in zip(*calls, strict=True))
        if echoes or compare.all_the_same(arrays):
            constant.add(part)
    if not constant:
        return constant
    # A descent that never moves its parameters still fills its history, with one cost throughout.
    flat = {part for part, arrays in results.items() if compare.all_flat(arrays)}
    return constant | flat if constant | flat == set(task.signature.returns) else constant


def _rounds(task: Task, results: dict[str, list[Array]]) -> bool:
    for check in task.checks:
        if isinstance(check, Value) and check.decimals is not None and check.part in results:
            places = check.decimals
            if all(compare.rounding_unit(array, places) for array in results[check.part]):
                return True
    return False
