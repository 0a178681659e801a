"""Grades mutants of the reference, to show what the checks miss.

A mutant that keeps full marks is then compared with the reference on many more inputs. If the two
differ, the mutant survives, and the checks have a gap.
"""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from grader.authoring import ownership
from grader.authoring.keys.solution import Solution
from grader.authoring.validation.mutants import Mutant, mutants
from grader.authoring.validation.requirements import Validation
from grader.checks import course
from grader.checks.case import WEIGHTS, Case
from grader.checks.check import Value
from grader.checks.draw import Inputs, draw_seeded
from grader.checks.failure import CallFault
from grader.checks.function import Function
from grader.checks.key import Suite
from grader.checks.layout import Sources
from grader.checks.mistake import Waiver
from grader.checks.proxy import FunctionProxy
from grader.checks.source import Code
from grader.checks.task import Task
from grader.values import summary, tables
from grader.values.difference import Comparison
from grader.values.scale import Scale

_FRESH_CASES = 30  # for each generator

Judged = tuple[Mutant, list[Task]]  # with the tasks that answer for its function, closest first


@dataclass
class Tally:
    """The results of grading an assignment's mutants (copies of the reference with one change)."""

    caught: int = 0
    equivalent: int = 0  # They keep full marks, but no difference from the reference was found.
    waived: int = 0
    survivors: list[Judged] = field(default_factory=list)
    idle: list[Waiver] = field(default_factory=list)  # the waivers that waive nothing


def mutants_of(validation: Validation) -> list[Judged]:
    """List copies of the reference, each with one deliberate bug, for testing the checks.

    Bugs are put in the tasks, in what they call, and in the rest of the classes that they use,
    unless the stub supplies that rest.
    """
    assignment, reference = validation.assignment, Code(validation.solutions.reference)
    supplied = Code(course.stub_of(assignment)).functions
    tasks = ownership.answerable(assignment, reference, loosely=False)
    for function, more in ownership.answerable(assignment, reference, loosely=True).items():
        in_stub = supplied.get((function.path, function.name))
        if in_stub is None or ast.dump(in_stub.node) != ast.dump(function.node):
            tasks.setdefault(function, more)
    made = []
    for path in reference.sources:
        by_name = {function.name: its for function, its in tasks.items() if function.path == path}
        made += [(one, by_name[one.name]) for one in mutants(reference.sources, path, by_name)]
    return made


def mutate(validation: Validation, made: list[Judged], advance: Callable[[], None]) -> Tally:
    """Grade each mutant (a slightly altered reference), to see whether the checks catch it.

    Each mutant in `made` is tallied as caught (it loses points), waived (the author has excused
    it), surviving (it is wrong, yet loses nothing) or equivalent (no difference was found).
    `advance` is called after each mutant, to move a progress bar.
    """
    solutions = validation.solutions
    tally, reference = Tally(idle=list(solutions.waivers)), Code(solutions.reference)
    for mutant, answerable in made:
        tasks = ownership.affected(solutions.whole, answerable)
        if any(_loses_points(validation, task, mutant.source) for task in tasks):
            tally.caught += 1
        elif waivers := [w for w in solutions.waivers if _waives(w, mutant, answerable, reference)]:
            tally.waived += 1
            tally.idle = [waiver for waiver in tally.idle if waiver not in waivers]
        elif any(_differs(validation, task, mutant.source) for task in tasks):
            tally.survivors.append((mutant, answerable))
        else:
            tally.equivalent += 1
        advance()
    return tally


def _loses_points(validation: Validation, task: Task, source: Sources) -> bool:
    result = validation.grade(source, validation.public, "off", only=task.name)
    return any(check.status != "passed" for check in result.checks)


def _waives(waiver: Waiver, mutant: Mutant, tasks: list[Task], reference: Code) -> bool:
    """Say whether `waiver` is the author's permission for the checks to miss this mutant.

    A mutant is the reference with one deliberate bug. The waiver must name the mutant's function,
    or one of the `tasks` that answer for it, and quote its changed line. Spacing and the style of
    quotation marks are ignored.
    """

    def plain(line: str) -> str:
        return re.sub(r"^\+|\s", "", line).replace('"', "'")

    is_named = any(task.name == waiver.function for task in tasks)
    is_named |= reference.function(waiver.function) == reference.functions[mutant.path, mutant.name]
    return is_named and plain(waiver.line) == plain(mutant.after)


def _differs(validation: Validation, task: Task, source: Sources) -> bool:
    """Say whether a mutant (an altered reference) differs from the reference on new inputs.

    `source` is the mutant's code, and only its function for `task` is compared.
    """
    maker = validation.maker
    with (
        maker.solution(validation.solutions.reference) as right,
        maker.solution(source) as altered,
        np.errstate(all="ignore"),
    ):
        for inputs in _fresh_inputs(task):
            reference, mutant = right.proxy(task), altered.proxy(task)
            case = Case(**right.with_weights(task, inputs))
            for part in task.signature.parts:
                if _part_differs(validation.public, task, part, reference, mutant, case):
                    return True
            if _changes_more_arguments(reference, mutant, case):
                return True
            if _gradients_differ(reference, mutant, case):
                return True
        # An instance may go wrong only on a later call, which none but a rule makes.
        return bool(task.signature.owner) and _fails_on_fresh_cases(task, right, altered)


def _part_differs(
    public: Suite,
    task: Task,
    part: str,
    reference: FunctionProxy,
    mutant: FunctionProxy,
    case: Case,
) -> bool:
    """Say whether a mutant, an altered copy of the reference, gives a wrong result on a case.

    Only the result named `part` is compared. The `public` suite supplies the tolerances for answers
    that are very close to zero.
    """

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
        scales |= public[check.id].scales_in_force
    comparison = Comparison(up_to=up_to).scaled(scales, accepted).times(factor)
    try:
        return all(comparison.first(answer(mutant), right) for right in accepted)
    except CallFault:
        return True


def _changes_more_arguments(reference: FunctionProxy, mutant: FunctionProxy, case: Case) -> bool:
    """Say whether a mutant overwrites an argument that the reference leaves as it was."""
    try:
        [right], [altered] = reference.outcomes([case]), mutant.outcomes([case])
    except CallFault:
        return False
    return not right.raised and not set(altered.changed) <= set(right.changed)


def _gradients_differ(reference: FunctionProxy, mutant: FunctionProxy, case: Case) -> bool:
    """Say whether a mutant's gradients, by tensors or by a module's weights, are wrong.

    A mutant that cuts the graph gives the right results, so nothing else would show it.
    """
    signature, values = reference.signature, vars(case)
    by = [name for name in signature.takes if getattr(values.get(name), "requires_grad", False)]
    if signature.method and values.get(WEIGHTS):
        by.append("self")
    if not by:
        return False
    try:
        right = Function(reference).gradients(case, wrt=by)
    except CallFault:
        return False
    try:
        return bool(Comparison().times(20).first(Function(mutant).gradients(case, wrt=by), right))
    except CallFault:
        return True


def _fails_on_fresh_cases(task: Task, reference: Solution, mutant: Solution) -> bool:
    """Say whether `mutant`, a deliberately altered reference, fails a check on newly drawn cases.

    Each of the task's checks is given three times its usual number of cases.
    """
    for check in task.checks:
        for inputs in draw_seeded(check.cases, check.count * 3, "mutation"):
            case = Case(**reference.with_weights(task, inputs, check))
            with suppress(CallFault):
                expected = check.expected(reference.proxy(task, check.seconds), case)
                if check.judge(mutant.proxy(task, check.seconds), case, expected):
                    return True
    return False


def _fresh_inputs(task: Task) -> list[Inputs]:
    """Generate new inputs for a task, plus altered copies of those inputs.

    The copies can reveal faults that the author's cases would miss. In a copy, noise is added to
    the floats, and a table with any missing value gets a missing value in every column.
    """
    drawn: list[Inputs] = []
    generators = [check.cases for check in task.checks if check.kind != "accuracy"]
    for generator in dict.fromkeys(generators):
        drawn += filter(task.signature.can_take, draw_seeded(generator, _FRESH_CASES, "mutation"))
    movable = set()
    for name in task.signature.inputs:
        if not _are_labels([inputs[name] for inputs in drawn if name in inputs]):
            movable.add(name)
    state, moved = np.random.RandomState(0), []
    for inputs in drawn:
        changes = {name: _moved(value, state) for name, value in inputs.items() if name in movable}
        moved.append(inputs | changes)
    return drawn + moved


def _are_labels(values: list[object]) -> bool:
    """Say whether one input's values, across several cases, look like arrays of class labels.

    They do if they are 1-D arrays of whole numbers, none negative and not all equal.
    """
    if not (values and isinstance(values[0], np.ndarray) and values[0].ndim == 1):
        return False
    numbers = summary.numbers_in(values)
    whole = np.array_equal(numbers, numbers.round()) and numbers.min(initial=0) >= 0
    return bool(whole and len(np.unique(numbers)) > 1)


def _moved(value: object, state: np.random.RandomState) -> object:
    """Return a case's input with random noise added to its floats.

    A table gets no noise, but may get more missing values.
    """
    if isinstance(value, dict):
        return {name: _moved(item, state) for name, item in value.items()}
    if isinstance(value, float):
        return value * state.uniform(0.5, 1.5) + state.uniform(0, 0.25)
    if tables.is_table(value):
        return _with_more_gaps(value, state)
    if not isinstance(value, np.ndarray) or value.dtype.kind != "f":
        return value
    noise = state.uniform(-0.5, 0.5, value.shape)
    if value.ndim == 2:
        noise *= ~(value == 1).all(axis=0)  # A column of ones is part of the contract.
    return value + noise


def _with_more_gaps(table: Any, state: np.random.RandomState) -> Any:
    """If a DataFrame has missing values, return a copy in which every column has at least one."""
    if table.ndim == 1 or not table.isna().any(axis=None):
        return table  # Nothing says that the function must cope with missing values.
    blanks = np.zeros(table.shape, bool)
    for column in np.flatnonzero(table.notna().all()):
        blanks[state.randint(len(table)), column] = True
    return table.mask(blanks)
