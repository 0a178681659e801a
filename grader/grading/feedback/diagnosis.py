"""Finds out more about a wrong result: a listed mistake, a pattern in it, or a smaller example."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.checks import draw
from grader.checks.case import Case
from grader.checks.check import Property, Value
from grader.checks.failure import Failure
from grader.checks.key import KnownMistake
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.recognition import recognise, recognise_by_symptoms, symptoms_of
from grader.grading.feedback.sizes import ALWAYS_ALLOWED, size_of
from grader.grading.feedback.targets import Target
from grader.submission.module import Module
from grader.submission.names import Declaration, Import
from grader.values import tree
from grader.values.arrays import Array, close, is_numbers
from grader.values.show import number
from grader.values.tensors import FRAMEWORKS

_MOST_TRIES = 100  # for a smaller example
_FEWEST_TRIES = 10  # that are worth beginning
_SHRINKING_BUDGET = ALWAYS_ALLOWED / 10  # the total size of the large cases that it may draw
_MOST_CACHED = 1000  # smaller examples


@dataclass(frozen=True)
class Diagnosis:
    """The likely cause of a wrong result: a mistake the author listed, a hint, or nothing."""

    mistake: KnownMistake | None = None
    hint: str = ""
    is_own_fault: bool = False  # and cannot be that of a helper


def diagnose(experiments: Experiments, part: str) -> Diagnosis:
    """Work out why the result named `part` is wrong.

    Look first for a mistake that the author listed. Failing that, give a hint from the first
    general pattern that fits, such as a transposed answer.
    """
    if experiments.verdict.faulty_helpers and not experiments.is_independent_of_helpers(part):
        return Diagnosis()
    if known := experiments.known_mistakes:
        budget = experiments.work.budgets.diagnosis
        if mistake := recognise(part, experiments.behaviour, experiments.targets, known, budget):
            # Its own words frame the whole message, and no lesser guess should follow them.
            return Diagnosis(mistake, is_own_fault=True)
    for detect in (  # the most telling first
        _transposed,
        _regular_error,
        _right_in_one_situation,
        _wrong_on_an_edge,
        _reads_a_global,
        _helper_alters_an_argument,
    ):
        if hint := detect(experiments, part):
            return Diagnosis(hint=hint, is_own_fault=True)
    return Diagnosis(is_own_fault=True)


def diagnose_rules(experiments: Experiments) -> Diagnosis:
    """Look for a mistake listed by the author that fails checks as the student's function does.

    This is for a function that passes every check that compares values, but fails a rule. The
    `Diagnosis` is empty if no mistake fits, or if the function calls a faulty helper.
    """
    symptoms = symptoms_of(experiments.attempt.checks)
    if experiments.verdict.faulty_helpers or not symptoms:
        return Diagnosis()
    return Diagnosis(recognise_by_symptoms(symptoms, experiments.known_mistakes))


def _transposed(experiments: Experiments, part: str) -> str | None:
    """Return a hint if every wrong answer is the right one transposed."""
    for index, target in enumerate(experiments.targets[part]):
        if experiments.is_right(part, index):
            continue
        shape = getattr(target.expected[0], "shape", None)
        if shape is None:
            return None
        answer = experiments.behaviour[part][index].value
        if not is_numbers(answer) or answer.T.shape != shape:
            return None
        if not target.check.accepts(answer.T, target.expected):
            return None
    return "Yours is the right answer transposed: its rows should be its columns."


def _regular_error(experiments: Experiments, part: str) -> str | None:
    """Return a hint if the result named `part` is wrong in the same simple way on every case.

    Examples are the opposite sign, a constant factor, a constant offset and one wrong entry.
    """
    targets = experiments.targets[part]
    if targets[0].check.measure or targets[0].check.comparison.up_to:
        return None
    if any(target.is_slow_to_read and not _arrays_in(target.expected) for target in targets):
        return None
    answers = experiments.behaviour[part]
    if not all(seen.well_shaped for seen in answers):
        return None
    results = [seen.value for seen in answers]
    for accepted in range(len(targets[0].expected)):
        right = [target.expected[min(accepted, len(target.expected) - 1)] for target in targets]
        if text := _relation(results, right, targets):
            return f"On every input {text}."
    return None


def _relation(results: Sequence[Any], right: Sequence[Any], targets: list[Target[Value]]) -> str:
    """Describe a simple pattern in wrong results, such as "yours is 2 times the right answer".

    Return "" if there is none. Only arrays of real numbers are compared, including those inside
    dicts and lists.
    """
    their_arrays, our_arrays = _arrays_in(results), _arrays_in(right)
    their_shapes = {path: array.shape for path, array in their_arrays.items()}
    our_shapes = {path: array.shape for path, array in our_arrays.items()}
    if not their_shapes or their_shapes != our_shapes:
        return ""
    theirs = np.concatenate([their_arrays[path].ravel() for path in our_arrays])
    ours = np.concatenate([array.ravel() for array in our_arrays.values()])
    comparisons = [target.comparison for target in targets]
    atols = [
        np.broadcast_to(comparisons[path[0]].atol_for(array), array.shape).ravel()
        for path, array in our_arrays.items()
    ]
    atol = np.concatenate(atols)

    def agree(these: Array, entries: Any = slice(None)) -> bool:
        return close(these[entries], ours[entries], comparisons[0].rtol, atol[entries])

    factor, offset = theirs @ ours / (ours @ ours), np.mean(theirs - ours)
    if agree(-theirs):
        return "yours has the right size and the opposite sign"
    if agree(theirs / factor):
        return f"yours is {factor:.4g} times the right answer"
    if agree(theirs - offset):
        amount = number(round(abs(offset), 4) or abs(offset))
        return f"yours is too {'large' if offset > 0 else 'small'} by {amount}"
    are_vectors = all(is_numbers(answer) and answer.ndim == 1 for answer in right)
    if not are_vectors or ours.size <= 2 * len(right):
        return ""
    is_first = np.concatenate([np.arange(answer.size) == 0 for answer in right])
    for entries, text in (
        (~is_first, "only entry 0 differs; all the others are right"),
        (~np.roll(is_first, -1), "only the last entry differs; all the others are right"),
        (is_first, "entry 0 is right; the fault is in the others"),
    ):
        if agree(theirs, entries):
            return text
    return ""


def _arrays_in(values: Sequence[Any]) -> dict[tree.Path, Array]:
    """Map the path of each numeric array nested in `values` to that array.

    Return an empty dict if the nested lists and dicts hold anything other than numeric arrays.
    """
    arrays = {}
    for path, leaf in tree.leaves(list(values)):
        if not is_numbers(leaf):
            return {}
        arrays[path] = leaf
    return arrays


def _right_in_one_situation(experiments: Experiments, part: str) -> str | None:
    """Return a hint such as "It is right when lambda is 0, but not in general.", or None.

    `part` names the result to examine. The conditions that are tried, such as "lambda is 0", are
    those that the author listed for the task.
    """
    for words, applies in experiments.task.situations.items():
        inside: list[bool] = []
        outside: list[bool] = []
        for index, target in enumerate(experiments.targets[part]):
            side = inside if applies(target.case) else outside
            side.append(experiments.is_right(part, index))
        if inside and all(inside) and sum(outside) <= len(outside) / 5:  # A few may be lucky.
            return f"It is right when {words}, but not in general."
    return None


def _wrong_on_an_edge(experiments: Experiments, part: str) -> str | None:
    """Return a hint if the result named `part` is wrong only on edge cases, or else None."""
    checks = {target.check for target in experiments.targets[part]}
    lost = [checked for checked in experiments.lost if checked.check in checks]
    if lost and all(checked.edge for checked in lost):
        return f"It is right in general, but not when {lost[0].edge}. Only such calls lose points."
    return None


def _reads_a_global(experiments: Experiments, part: str) -> str | None:
    """Return a hint for the student if the function reads a global that holds data, or None.

    Functions, modules and constants such as EPSILON do not count as data. `part` is not used.
    """
    function, module = experiments.definition.function, experiments.definition.module
    if function is None:
        return None
    read = module.uses(function).names
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and node.id in read and _is_variable(module, node.id):
            return (
                f"It reads the global `{node.id}` ({module.source.place(node.lineno)}), which does "
                "not follow the arguments that it is given."
            )
    return None


def _is_variable(module: Module, name: str) -> bool:
    """Say whether the global `name` seems to hold data, such as a training set.

    Functions, classes, imports and aliases do not count. Nor does a constant, which is recognised
    by an upper-case name, or by a word such as `eps` or `1e-9` in the line that sets it. Nor
    does a setting of PyTorch's or JAX's, such as the device, a loss layer or a compiled function.
    """
    setter = module.bindings.get(name)
    if setter is None or isinstance(setter, Declaration | Import):
        return False
    if isinstance(getattr(setter, "value", None), ast.Lambda | ast.Attribute | ast.Name):
        return False
    code = module.source.place(setter.lineno).code.lower()
    if re.search(r"\b(device|cuda|dtype|nn\.\w+|jit|vmap|(jax\.|_and_)grad)\b", code):
        return False
    return not (re.search(r"(?<![a-z])eps|\d\.?e-\d", code) or (name.isupper() and len(name) > 1))


def _helper_alters_an_argument(experiments: Experiments, part: str) -> str | None:
    """Return a hint if the function calls a helper that changes an argument in place."""
    for name in experiments.verdict.helpers:
        helper = experiments.verdicts[name].attempt
        if helper is None or name in experiments.attempt.stood_in:
            continue
        if any(outcome.changed for outcome in helper.outcomes.values()):
            return (
                f"It calls `{helper.compiled.definition.title}`, which changes an argument in "
                "place, so look there first."
            )
    return None


class Shrinker:
    """Finds smaller inputs on which a function still breaks a rule, to show to the student.

    The inputs are cached, and reused for other students whose function fails in the same way.
    """

    def __init__(self) -> None:
        self._found: dict[tuple[str, str], draw.Inputs | None] = {}  # by check and fingerprint

    def smaller_failures(self, experiments: Experiments, fingerprint: str) -> dict[str, Failure]:
        """Find a smaller, easier-to-read failing input for the first property check that failed.

        Return `{check id: failure}`, or an empty dict if none is found. `fingerprint` is a hash of
        the function's wrong answers, and is used for caching the search.
        """
        if set(FRAMEWORKS).intersection(experiments.work.session.assignment.preload):
            return {}  # A new case would lack its weights, and JAX hangs in a batch's forked jobs.
        for checked in experiments.attempt.checks:
            check, failure = checked.check, checked.failure
            if isinstance(check, Property) and failure and not failure.fault:
                smaller = self._shrink(experiments, check, failure.case, fingerprint)
                return {check.id: smaller} if smaller else {}
        return {}

    def _shrink(
        self, experiments: Experiments, check: Property, failing: Case, fingerprint: str
    ) -> Failure | None:
        frozen = experiments.suite[check.id]
        tries = _MOST_TRIES
        if largest := max(map(size_of, frozen.inputs)):  # Each try may draw a case as large.
            tries = min(tries, int(_SHRINKING_BUDGET / largest))
        if tries < _FEWEST_TRIES:
            return None
        proxy = experiments.proxy(check.seconds, frozen.recordings)

        def violation(inputs: draw.Inputs) -> Failure | None:
            try:
                failure = check.judge(proxy, Case(**inputs), [])
            except Exception:
                return None
            return None if failure and failure.fault else failure

        if (check.id, fingerprint) not in self._found:
            if len(self._found) > _MOST_CACHED:
                self._found.clear()
            found = draw.shrink(check.cases, lambda inputs: bool(violation(inputs)), tries)
            self._found[check.id, fingerprint] = found
        inputs = self._found.get((check.id, fingerprint))
        if inputs and draw.complexity(inputs) <= draw.complexity(vars(failing)):
            return violation(inputs)
        return None
