"""Grades mutants of the reference, to show what the checks miss."""

import ast
from dataclasses import dataclass, field

import numpy as np

from grader.authoring.callee import Callee, Fault
from grader.authoring.case import Case
from grader.authoring.checks import Value
from grader.authoring.draw import Inputs, draw_seeded
from grader.authoring.function import Function
from grader.authoring.task import Task
from grader.keymaking.solution import Solution
from grader.validation.mutants import Mutant, mutants
from grader.validation.rules import Validation
from grader.values.arrays import Array
from grader.values.compare import ATOL, RTOL, close

_FRESH_CASES = 30  # for each generator


@dataclass
class Tally:
    caught: int = 0
    equivalent: int = 0
    survivors: list[Mutant] = field(default_factory=list)


def mutate(validation: Validation) -> Tally:
    tally, reference = Tally(), validation.solutions.reference
    for mutant in mutants(reference, _judged_by(validation)):
        result = validation.marks(mutant.source, mutant.function)
        if any(check.status != "passed" for check in result.checks):
            tally.caught += 1
        elif _differs(validation, validation.assignment.tasks[mutant.function], mutant.source):
            tally.survivors.append(mutant)
        else:
            tally.equivalent += 1
    return tally


def _judged_by(validation: Validation) -> dict[str, str]:
    """Each graded function answers for itself, and for the helpers that it is first to call."""
    body = ast.parse(validation.solutions.reference).body
    functions = {node.name: node for node in body if isinstance(node, ast.FunctionDef)}
    judged = {task.name: task.name for task in validation.assignment.graded}
    pending = list(judged)
    for name in pending:
        for node in ast.walk(functions[name]):
            helper = node.id if isinstance(node, ast.Name) else ""
            if helper in functions.keys() - judged.keys() - validation.assignment.tasks.keys():
                judged[helper] = judged[name]
                pending.append(helper)
    return judged


def _differs(validation: Validation, task: Task, source: str) -> bool:
    assignment, launcher = validation.assignment, validation.launcher
    with (
        Solution(assignment, validation.solutions.reference, launcher) as right,
        Solution(assignment, source, launcher) as altered,
    ):
        for inputs in _fresh_inputs(task):
            reference, mutant = right.callee(task), altered.callee(task)
            case = Case(**inputs)
            for part in task.signature.returns:
                if _part_differs(task, part, reference, mutant, case):
                    return True
    return False


def _part_differs(task: Task, part: str, reference: Callee, mutant: Callee, case: Case) -> bool:
    def answer(callee: Callee) -> Array:
        result: Array = getattr(callee.answers([case])[0], part)
        return result

    values = [check for check in task.checks if isinstance(check, Value)]
    try:
        accepted = [answer(reference)]
        accepted += [
            np.asarray(c.also(Function(reference), case))
            for c in values
            if c.also and c.part == part
        ]
    except Fault:
        return False  # The case has been moved out of the function's domain.
    # The tolerances are not the checks' own, which may be the very thing that is too loose.
    # Only where right answers are known to differ, behind a measure, are they widened.
    scale = 20 if any(check.measure for check in values) else 1
    try:
        return not any(close(answer(mutant), one, scale * RTOL, scale * ATOL) for one in accepted)
    except Fault:
        return True


def _fresh_inputs(task: Task) -> list[Inputs]:
    """New draws, then the same moved off their grid, so that a generator's blind spots show."""
    state = np.random.RandomState(0)
    drawn = [
        inputs
        for generator in dict.fromkeys(c.cases for c in task.checks if c.kind != "accuracy")
        for inputs in draw_seeded(generator, _FRESH_CASES, "mutation")
        if inputs.keys() >= set(task.signature.takes)
    ]
    movable = {name for name in task.signature.takes if not _are_labels([d[name] for d in drawn])}
    moved = [{n: _moved(v, state) if n in movable else v for n, v in d.items()} for d in drawn]
    return drawn + moved


def _are_labels(values: list[object]) -> bool:
    numbers = np.concatenate(
        [np.zeros(0), *(np.ravel(np.asarray(v)) for v in values if not isinstance(v, str))]
    )
    whole = np.array_equal(numbers, numbers.round()) and numbers.min(initial=0) >= 0
    return bool(whole and len(np.unique(numbers)) > 1 and np.ndim(np.asarray(values[0])) == 1)


def _moved(value: object, state: np.random.RandomState) -> object:
    if isinstance(value, float):
        return value * state.uniform(0.5, 1.5) + state.uniform(0, 0.25)
    if not isinstance(value, np.ndarray) or value.dtype.kind != "f":
        return value
    noise = state.uniform(-0.5, 0.5, value.shape)
    if value.ndim == 2:
        noise *= ~(value == 1).all(axis=0)  # A column of ones is part of the contract.
    return value + noise
