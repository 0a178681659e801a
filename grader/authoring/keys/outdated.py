"""Finds out whether a key is stale: whether the checks or the solutions have changed since.

The key's own inputs are replayed, and compared within tolerance, so that neither Hypothesis's
draws nor the last digits of a BLAS come into it.
"""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from grader.authoring.keys import notebook_keys
from grader.authoring.keys.maker import KeyMaker
from grader.authoring.keys.recipe import are_same
from grader.authoring.stubs import generate
from grader.authoring.workspace import Workspace
from grader.checks import course
from grader.checks.accuracy import Accuracy
from grader.checks.assignment import Assignment
from grader.checks.check import Check, Value
from grader.checks.key import Behaviour, KnownMistake, Suite
from grader.grading.feedback import targets
from grader.grading.feedback.recognition import has_symptoms
from grader.runner.machine import with_retries
from grader.values.difference import Comparison

_SCORE_TOLERANCE = 0.006  # An optimiser's last digits can tip a few held-out examples.


def why_stale(workspace: Workspace) -> str | None:
    """Describe the first change that makes the public key stale. Return None if it is current."""
    return next(chain(_changes_around_cases(workspace), _changes_in_results(workspace)), None)


def other_cases(then: dict[str, str], now: dict[str, str]) -> Iterator[str]:
    """Yield a message for each check whose generator of cases has changed.

    `then` and `now` map each check's id to the old and the new digest of its generator.
    """
    for check_id, digest in now.items():
        if not are_same(then.get(check_id, ""), digest):
            yield f"{check_id} now draws other cases"


def other_answers(suite: Suite, assignment: Assignment, maker: KeyMaker) -> Iterator[str]:
    """Yield a message for each check whose stored answers no longer match the reference's."""
    inputs = {check_id: frozen.inputs for check_id, frozen in suite.items()}
    replayed = with_retries(lambda: maker.suite(inputs))
    for check in assignment.checks:
        now, then = replayed[check.id], suite[check.id]
        pairs = zip(now.expected, then.answers, strict=True)
        is_same = all(_same_answers(check, *pair) for pair in pairs)
        if not is_same or len(now.recordings) != len(then.recordings):
            yield f"the reference now answers {check.id} differently"


def _changes_around_cases(workspace: Workspace) -> Iterator[str]:
    """Yield a message for each sign that the public key is out of date.

    Only signs that can be found without running the reference are covered, such as a changed
    formula or generator of cases.
    """
    key, assignment, solutions = workspace.public_key, workspace.assignment, workspace.solutions
    if key.is_private:
        yield "it is a private key, with hidden cases"
    if course.withheld(assignment, solutions.whole) != (key.withheld or {}):
        yield "the private checks' points have changed"
    stubs = generate.due(assignment, solutions)
    for name, text in stubs.items():
        if generate.on_disk(assignment, name) != text:
            yield f"{name} is no longer the reference without its solutions"
    for name in generate.obsolete(assignment, stubs):
        yield f"{name} no longer belongs in the stub"
    yield from other_cases(key.recipe, workspace.maker.recipe())
    formulas = {task.name: task.formula for task in assignment.tasks.values() if task.formula}
    if formulas != {name: latex for name, (latex, _) in key.formulas.items()}:
        yield "a formula has changed"


def _changes_in_results(workspace: Workspace) -> Iterator[str]:
    """Yield a message for each way in which the public key's stored results are out of date.

    The reference and the author's example mistakes are run again, and compared with the key.
    """
    key, assignment, maker = workspace.public_key, workspace.assignment, workspace.maker
    yield from other_answers(key.public, assignment, maker)
    if key.notebook and (now := maker.notebook_key()):
        yield from notebook_keys.changes(key.notebook, now)
    mistakes = maker.mistakes(key.public)
    if list(map(_wording, mistakes)) != list(map(_wording, key.mistakes)):
        yield "the mistakes, or their hints, have changed"
    for new, old in zip(mistakes, key.mistakes, strict=False):
        cases = targets.value_targets(assignment.tasks[new.function], key.public)
        ends = (new.behaviour, old.behaviour), (new.far_end or {}, old.far_end or {})
        has_same_values = all(_same_behaviour(now, then, cases) for now, then in ends)
        if not (has_same_values and has_symptoms(old, new.symptoms or {})):
            yield f"the mistake {new.name} now behaves differently"


def _wording(mistake: KnownMistake) -> tuple[str, ...]:
    return mistake.name, mistake.function, mistake.idea, mistake.question


def _same_behaviour(now: Behaviour, then: Behaviour, cases: targets.ValueTargets) -> bool:
    """Say whether two sets of a known mistake's answers, `now` and `then`, match on every case."""
    if now.keys() != then.keys():
        return False
    for part in now:
        for target, new, old in zip(cases[part], now[part], then[part], strict=True):
            if not targets.alike(new, old, target):
                return False
    return True


def _same_answers(check: Check, now: list[Any], then: list[Any]) -> bool:
    """Say whether the answers to a case are the same `now` as they were `then`.

    Small numerical differences are allowed: for a check that compares values, up to a tenth of the
    check's own tolerance.
    """
    comparison = Comparison(0, _SCORE_TOLERANCE)
    if isinstance(check, Accuracy):  # An earlier key stores fewer numbers.
        now, comparison = now[: len(then)], comparison.times(max(1, abs(then[0])))
    if isinstance(check, Value):
        comparison = check.comparison_for(then).times(0.1)
    return len(now) == len(then) and not any(map(comparison.first, now, then))
