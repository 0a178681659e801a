"""Chooses the edits that a search tries, their order and its budget, by the library in use."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from grader.checks.case import WEIGHTS, Case
from grader.grading.feedback.outline import Site
from grader.grading.feedback.search.additions import additions, rarer_additions
from grader.grading.feedback.search.edits import NUMPY, Edit, Rewrite, Scope
from grader.grading.feedback.search.insertions import (
    missing_endings,
    missing_statements,
    missing_updates,
)
from grader.grading.feedback.search.pytorch import expressions, steps
from grader.grading.feedback.search.pytorch.vocabulary import TENSORS
from grader.grading.feedback.search.replacements import replacements
from grader.grading.feedback.search.statements import restated, retargeted
from grader.grading.feedback.targets import AnyTarget
from grader.grading.feedback.tracing import Trace
from grader.values import tensors, tree
from grader.values.torch_objects import TorchObject

OfExpression = Callable[[Site, Scope], Iterable[Rewrite]]
OfStatement = Callable[[Scope], Iterable[Edit]]
Round = tuple[OfExpression, tuple[OfStatement, ...]]  # the edits that are tried at one time
Stage = tuple[Literal["likely", "every"], int]  # which statements, and which round of edits

_NAMES_TORCH = re.compile(r"(?:torch|nn)\.")
_NAMES_JAX = re.compile(r"(?:jax|jnp)\.")
# JAX's arrays cannot be changed, so a copy mends nothing.
_NEEDLESS_IN_JAX = ".copy()"


@dataclass(frozen=True)
class Tactics:
    """How to search code that uses one library. Costs are in `Effort`'s units."""

    framework: str | None
    rounds: tuple[Round, ...]
    stages: tuple[Stage, ...]
    later_stages: tuple[Stage, ...]  # for a thorough search
    at_once: int  # edits in one message
    of_a_call: float
    of_a_model: float  # more, for a call whose case holds one
    after_a_repair: float  # the most that is spent on looking for a second line
    most_together: int  # trials of several edits, of each of the two kinds
    most_leads: int  # edits that are judged on every case, to choose which to search on from
    of_a_rule: float = 0  # more, for a call that a rule makes
    share_of_the_time: float = 1  # of a check's, that one message of edits may take

    def cost_of_a_call(self, target: AnyTarget) -> float:
        """Return what a call on this case costs, before any of the student's code has run."""
        cost = self.of_a_call + (0 if target.part else self.of_a_rule)
        return cost + (self.of_a_model if self.of_a_model and _has_a_model(target.case) else 0)


def _has_a_model(case: Case) -> bool:
    """Say whether a case holds a module's weights, or an object such as a model or a loader."""
    has_objects = any(isinstance(leaf, TorchObject) for _, leaf in tree.leaves(vars(case)))
    return has_objects or WEIGHTS in vars(case)


def _in_jax(of_expression: OfExpression) -> OfExpression:
    """Make edits use JAX's functions in place of NumPy's, which fail under `grad` and `vmap`."""

    def translated(site: Site, scope: Scope) -> Iterator[Rewrite]:
        for slip, text in of_expression(site, scope):
            if not text.endswith(_NEEDLESS_IN_JAX):
                yield slip, NUMPY.sub("__import__('jax').numpy.", text)

    return translated


FOR_NUMPY = Tactics(
    framework=None,
    rounds=(
        (replacements, (restated, missing_endings)),
        (additions, (retargeted, missing_updates)),
        (rarer_additions, (missing_statements,)),
    ),
    stages=(("likely", 0), ("likely", 1), ("every", 0)),
    later_stages=(("likely", 2), ("every", 1), ("every", 2)),
    at_once=32,
    of_a_call=0,
    of_a_model=0,
    after_a_repair=float("inf"),
    most_together=400,
    most_leads=24,
)
FOR_PYTORCH = Tactics(
    framework=tensors.TORCH,
    rounds=(
        (expressions.commonest, (steps.commonest, missing_endings)),
        (expressions.general, (steps.general, missing_updates)),
        (expressions.forgotten_steps, ()),
        (expressions.forgotten_arithmetic, (steps.rarer, missing_statements)),
        (expressions.rarest, ()),
    ),
    stages=(("every", 0), ("likely", 1), ("likely", 2), ("every", 1), ("every", 2)),
    later_stages=(("likely", 3), ("every", 3), ("likely", 4)),
    at_once=8,
    of_a_call=5000,
    of_a_model=6000,
    after_a_repair=300_000,
    most_together=32,
    most_leads=8,
)
# An edit that makes a new shape is compiled afresh, which takes some tens of milliseconds.
FOR_JAX = replace(
    FOR_NUMPY,
    framework=tensors.JAX,
    rounds=tuple((_in_jax(first), second) for first, second in FOR_NUMPY.rounds),
    at_once=4,
    of_a_call=15_000,
    after_a_repair=400_000,
    most_together=16,
    most_leads=4,
    of_a_rule=100_000,  # It may take gradients, or draw thousands of numbers, with `jit` off.
    share_of_the_time=0.15,  # A check's is long, and an edit that makes a vast array uses it all.
)


def tactics_for(trace: Trace, case: Case, frameworks: list[str]) -> Tactics:
    """Choose the tactics for a failing call. `frameworks` are those that the assignment uses.

    A function that keeps to NumPy is searched as such, whatever the rest of the assignment uses.
    """
    if not frameworks:
        return FOR_NUMPY
    used = {tensors.TORCH} if _has_a_model(case) else set()
    for _, leaf in tree.leaves(vars(case)):
        if isinstance(leaf, tensors.TensorData):
            used.add(leaf.framework)
    for site, seen in trace.seen(trace.outline.sites).items():
        if seen.type in TENSORS or _NAMES_TORCH.match(site.text):
            used.add(tensors.TORCH)
        elif _NAMES_JAX.match(site.text):
            used.add(tensors.JAX)
    for tactics in (FOR_PYTORCH, FOR_JAX):
        if tactics.framework in used and tactics.framework in frameworks:
            return tactics
    return FOR_NUMPY
