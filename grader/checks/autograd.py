"""The check that automatic differentiation gives the reference's gradients."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any

import numpy as np

from grader.checks.check import Check, Value
from grader.checks.draw import Draw, Generator, Inputs
from grader.reason import Reason, because
from grader.values import torch_objects, tree
from grader.values.tensors import TensorData, from_parts

_MOST_MOVED = 0.02  # of the way from an entry to a point among the entries


@dataclass(frozen=True, kw_only=True, eq=False)
class Autograd(Value):
    """A check that the gradients through a function, by its inputs or parameters, are right."""

    def _how_wrong(self, actual: Any, expected: list[Any]) -> Reason:
        comparison, ours = self.comparison_for(expected), expected[0]
        wrong = [name for name in ours if comparison.first(actual.get(name), ours[name])]
        if not wrong:
            return super()._how_wrong(actual, expected)
        for name in wrong:
            if not np.any(actual.get(name, 0)):
                return because("cut_graph", name=name)
        where, how, _ = next(comparison.differences(actual[wrong[0]], ours[wrong[0]]))
        return because("wrong_autograd", name=wrong[0], where=where, how=how)


def off_the_grid(cases: Generator, wrt: Sequence[str]) -> Generator:
    """Wrap a generator so that the tensors to differentiate by hold no round or equal entries.

    At a kink, as ReLU has at 0 and a maximum has at a tie, right answers give different gradients.
    """

    @wraps(cases)
    def moved(draw: Draw) -> Inputs:
        inputs: Inputs = torch_objects.stored(cases(draw))
        for name in inputs if isinstance(inputs, dict) else ():
            if name in wrt or (not wrt and torch_objects.is_trained(inputs[name])):
                inputs[name] = tree.mapped(inputs[name], _moved)
        return inputs

    return moved


def as_in_a_network(checks: Sequence[Check], cases: list[Inputs]) -> list[Inputs]:
    """If a task's checks differentiate it, have its tensors arrive as a layer's inputs do.

    Those are no leaves of the graph, so right work may change them in place.
    """
    if not any(isinstance(check, Autograd) for check in checks):
        return cases
    marked = copy.deepcopy(cases)
    for _, leaf in tree.leaves(marked):
        if isinstance(leaf, TensorData):
            leaf.is_computed = leaf.requires_grad and not leaf.is_parameter
    return marked


def _moved(leaf: Any) -> Any:
    if not (isinstance(leaf, TensorData) and leaf.dtype.kind == "f" and leaf.size):
        return leaf
    entries = np.array(leaf, float)
    finite = np.isfinite(entries)
    if finite.any():
        # They stay between the least and the greatest, so that a probability remains one.
        numbers = entries[finite]
        centre = numbers.min() + (numbers.max() - numbers.min()) * (2**0.5 - 1)
        shares = np.random.RandomState(0).uniform(_MOST_MOVED / 4, _MOST_MOVED, numbers.size)
        entries[finite] += shares * (centre - numbers)
    return from_parts([entries.astype(leaf.dtype), *leaf.parts()[1:]])
