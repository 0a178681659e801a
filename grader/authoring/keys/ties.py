"""Finds the cases whose answer hangs on a tie, which right answers may break either way."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from grader.authoring.keys.last_wins import last_wins
from grader.authoring.keys.maker import KeyMaker
from grader.authoring.keys.solution import Solution
from grader.checks.assignment import Assignment
from grader.checks.case import Case
from grader.checks.check import Expected, Value
from grader.checks.draw import Inputs
from grader.checks.failure import CallFault
from grader.checks.key import Suite
from grader.checks.proxy import FunctionProxy
from grader.checks.task import Task
from grader.runner.remote import OtherArguments
from grader.values import tree
from grader.values.arrays import is_numbers
from grader.values.scale import Scales

Drawn = dict[str, list[Inputs]]  # by check
Variant = Callable[[Task, float | None], FunctionProxy]  # given a check's seconds


def without_ties(
    assignment: Assignment, maker: KeyMaker, source: str, drawn: Drawn, public: Suite
) -> Drawn:
    """The cases on which the reference, `source`, gives one answer however ties are broken."""
    kept, backwards = dict(drawn), last_wins(source)
    with ExitStack() as stack, np.errstate(all="ignore"):
        reference = stack.enter_context(maker.solution(source))
        variants: list[Variant] = [partial(_on_nudged_inputs, reference)]
        if backwards:
            variants.append(stack.enter_context(maker.solution(backwards)).proxy)
        for task, variant in product(assignment.graded, variants):
            for check in task.checks:
                if isinstance(check, Value) and check.id in drawn:
                    cases, scales = kept[check.id], public[check.id].scales_in_force
                    with maker.authors_code(check):
                        kept[check.id] = _agreed(task, check, cases, scales, reference, variant)
    return kept


def _agreed(
    task: Task,
    check: Value,
    cases: list[Inputs],
    scales: Scales,
    reference: Solution,
    variant: Variant,
) -> list[Inputs]:
    agreed: list[Inputs] = []
    for number, inputs in enumerate(cases):
        right = replace(reference.proxy(task, check.seconds), common_seed=True)
        other, case = replace(variant(task, check.seconds), common_seed=True), Case(**inputs)
        try:
            expected = Expected(check.expected(right, case), scales)
            if not check.accepts(check.observe(other, case), expected):
                continue
        except CallFault as fault:
            if fault.status == "timeout":  # The change made a loop endless.
                return agreed + cases[number:]
        agreed.append(inputs)
    return agreed


def _on_nudged_inputs(reference: Solution, task: Task, seconds: float | None) -> FunctionProxy:
    proxy = reference.proxy(task, seconds)
    return replace(proxy, remote=OtherArguments(proxy.remote, _nudged))


def _nudged(arguments: list[Any]) -> Any:
    """By as much as rounding might. Equal numbers stay equal, and labels stay whole."""

    def nudge(leaf: Any) -> Any:
        if not is_numbers(leaf) or np.array_equal(leaf, leaf.round()):
            return leaf
        return leaf * (1 + 1e-12 * np.sin(1000 * leaf + 1))

    return tree.mapped(arguments, nudge)
