"""Grades mutants of the reference, to show what the checks miss."""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from grader.authoring.validation.mutants import Mutant, mutants
from grader.authoring.validation.rules import Validation
from grader.checks.assignment import Assignment
from grader.checks.case import Case
from grader.checks.check import Value
from grader.checks.draw import Inputs, draw_seeded
from grader.checks.failure import CallFault
from grader.checks.mistake import Waiver
from grader.checks.proxy import FunctionProxy
from grader.checks.source import definitions, reached
from grader.checks.task import Task
from grader.values import summary
from grader.values.difference import Comparison
from grader.values.scale import Scale

_FRESH_CASES = 30  # for each generator


@dataclass
class Tally:
    caught: int = 0
    equivalent: int = 0
    waived: int = 0
    survivors: list[Mutant] = field(default_factory=list)
    idle: list[Waiver] = field(default_factory=list)  # those that waive nothing


def mutants_of(validation: Validation) -> list[Mutant]:
    return list(mutants(validation.solutions.reference, _judged_by(validation)))


def mutate(validation: Validation, made: list[Mutant], advance: Callable[[], None]) -> Tally:
    solutions = validation.solutions
    tally = Tally(idle=list(solutions.waivers))
    for mutant in made:
        tasks = _affected(solutions.whole, mutant.function)
        results = (validation.marks(mutant.source, task.name) for task in tasks)
        if any(check.status != "passed" for result in results for check in result.checks):
            tally.caught += 1
        elif waivers := [waiver for waiver in solutions.waivers if _waives(waiver, mutant)]:
            tally.waived += 1
            tally.idle = [waiver for waiver in tally.idle if waiver not in waivers]
        elif any(_differs(validation, task, mutant.source) for task in tasks):
            tally.survivors.append(mutant)
        else:
            tally.equivalent += 1
        advance()
    return tally


def _judged_by(validation: Validation) -> dict[str, str]:
    """Each task answers for itself, and for the helpers that it is first to call."""
    found = definitions(ast.parse(validation.solutions.reference))
    tasks = [task for task in validation.assignment.tasks.values() if not task.given]
    judged = {task.name: task.name for task in tasks}
    for task in tasks:
        for helper in reached(found, task.name, validation.assignment.tasks):
            judged.setdefault(helper, task.name)
    for task in tasks:
        if task.checks and not task.signature.methods:  # A class is then marked as a whole.
            own = [name for name in found if name.startswith(f"{task.name}.")]
            judged |= dict.fromkeys(own, task.name)
    return judged


def _affected(assignment: Assignment, name: str) -> list[Task]:
    """What a task keeps in the worker shows only in the tasks that come after it."""
    own = assignment.tasks[name].signature
    keeps = bool(own.owner or own.kept)
    return [t for t in assignment.graded if t.name == name or (keeps and own in t.signature.after)]


def _waives(waiver: Waiver, mutant: Mutant) -> bool:
    written, made = (
        re.sub(r"^\+|\s", "", line).replace('"', "'") for line in (waiver.line, mutant.after)
    )
    return waiver.function == mutant.function and written == made


def _differs(validation: Validation, task: Task, source: str) -> bool:
    maker = validation.whole_maker
    with (
        maker.solution(validation.solutions.reference) as right,
        maker.solution(source) as altered,
        np.errstate(all="ignore"),
    ):
        for inputs in _fresh_inputs(task):
            reference, mutant = right.proxy(task), altered.proxy(task)
            case = Case(**inputs)
            for part in task.signature.parts:
                if _part_differs(validation, task, part, reference, mutant, case):
                    return True
        # An instance may go wrong only on a later call, which none but a rule makes.
        for check in task.checks if task.signature.owner else ():
            for inputs in draw_seeded(check.cases, check.count * 3, "mutation"):
                case = Case(**inputs)
                with suppress(CallFault):
                    expected = check.expected(right.proxy(task, check.seconds), case)
                    if check.judge(altered.proxy(task, check.seconds), case, expected):
                        return True
    return False


def _part_differs(
    validation: Validation,
    task: Task,
    part: str,
    reference: FunctionProxy,
    mutant: FunctionProxy,
    case: Case,
) -> bool:
    def answer(proxy: FunctionProxy) -> Any:
        return getattr(proxy.answers([case])[0], part)

    values = [check for check in task.checks if isinstance(check, Value)]
    own = [check for check in values if check.part == part]
    try:
        accepted = [answer(reference)]
        accepted += [check.expected(reference, case)[1] for check in own if check.also]
    except CallFault:
        return False  # The case has been moved out of the function's domain.
    # The tolerances are not the checks' own, which may be the very thing that is too loose.
    # Only where right answers are known to differ, behind a measure, are they widened.
    factor = 20 if any(check.measure for check in values) else 1
    up_to = frozenset().union(*(check.comparison.up_to for check in own))
    scales: dict[str, Scale] = {}
    for check in own:
        scales |= validation.public[check.id].scales_in_force
    comparison = Comparison(up_to=up_to).scaled(scales, accepted).times(factor)
    try:
        return all(comparison.first(answer(mutant), one) for one in accepted)
    except CallFault:
        return True


def _fresh_inputs(task: Task) -> list[Inputs]:
    """New draws, then the same moved off their grid, so that a generator's blind spots show."""
    state = np.random.RandomState(0)
    drawn = [
        inputs
        for generator in dict.fromkeys(c.cases for c in task.checks if c.kind != "accuracy")
        for inputs in draw_seeded(generator, _FRESH_CASES, "mutation")
        if task.signature.can_take(inputs)
    ]
    movable = {n for n in task.signature.inputs if not _are_labels([d[n] for d in drawn if n in d])}
    moved = [{n: _moved(v, state) if n in movable else v for n, v in d.items()} for d in drawn]
    return drawn + moved


def _are_labels(values: list[object]) -> bool:
    if not (values and isinstance(values[0], np.ndarray) and values[0].ndim == 1):
        return False
    numbers = summary.numbers_in(values)
    whole = np.array_equal(numbers, numbers.round()) and numbers.min(initial=0) >= 0
    return bool(whole and len(np.unique(numbers)) > 1)


def _moved(value: object, state: np.random.RandomState) -> object:
    if isinstance(value, dict):
        return {name: _moved(item, state) for name, item in value.items()}
    if isinstance(value, float):
        return value * state.uniform(0.5, 1.5) + state.uniform(0, 0.25)
    if not isinstance(value, np.ndarray) or value.dtype.kind != "f":
        return value
    noise = state.uniform(-0.5, 0.5, value.shape)
    if value.ndim == 2:
        noise *= ~(value == 1).all(axis=0)  # A column of ones is part of the contract.
    return value + noise
