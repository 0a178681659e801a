"""Whether a key still says what the checks and solutions say.

The key's own inputs are replayed, and compared within tolerance, so that neither Hypothesis's
draws nor the last digits of a BLAS come into it.
"""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from grader import private_checks
from grader.authoring.assignment import Assignment
from grader.authoring.checks import Check, Value
from grader.feedback import behaviour
from grader.key import Behaviour, Key, KnownMistake
from grader.keymaking import stubs
from grader.keymaking.maker import KeyMaker
from grader.solutions import Solutions
from grader.values.difference import Comparison

_SCORE_TOLERANCE = 0.006  # An optimiser's last digits can tip a few held-out examples.


def differences(
    key: Key, assignment: Assignment, solutions: Solutions, maker: KeyMaker
) -> Iterator[str]:
    for what in chain(
        _changes_around(key, assignment, solutions), _changes(key, assignment, maker)
    ):
        yield f"The key is stale: {what}. Run `grade key {assignment.name}`."
        return


def _changes_around(key: Key, assignment: Assignment, solutions: Solutions) -> Iterator[str]:
    if key.hidden:
        yield "it is a private key, with hidden cases"
    if private_checks.withheld(assignment, solutions.whole) != (key.withheld or {}):
        yield "the private checks' points have changed"
    for name, text in stubs.due(assignment, solutions).items():
        if stubs.on_disk(assignment, name) != text:
            yield f"{name} is no longer the reference without its solutions"


def _changes(key: Key, assignment: Assignment, maker: KeyMaker) -> Iterator[str]:
    for check_id, digest in maker.recipe().items():
        if key.recipe.get(check_id) != digest:
            yield f"{check_id} now draws other cases"
    formulas = {task.name: task.formula for task in assignment.tasks.values() if task.formula}
    if formulas != {name: latex for name, (latex, _) in key.formulas.items()}:
        yield "a formula has changed"
    replayed = maker.suite({check_id: frozen.inputs for check_id, frozen in key.public.items()})
    for check in assignment.checks:
        now, then = replayed[check.id], key.public[check.id]
        if len(now.recordings) != len(then.recordings) or not all(
            _same_answers(check, *pair) for pair in zip(now.expected, then.expected, strict=True)
        ):
            yield f"the reference now answers {check.id} differently"
    mistakes = maker.mistakes(key.public)
    if list(map(_wording, mistakes)) != list(map(_wording, key.mistakes)):
        yield "the mistakes, or their hints, have changed"
    for new, old in zip(mistakes, key.mistakes, strict=False):
        probes = behaviour.probes_of(assignment.tasks[new.function], key.public)
        ends = (new.behaviour, old.behaviour), (new.far_end or {}, old.far_end or {})
        if not all(_same_behaviour(a, b, probes) for a, b in ends) or new.failures != old.failures:
            yield f"the mistake {new.name} now behaves differently"


def _same_answers(check: Check, now: list[Any], then: list[Any]) -> bool:
    comparison = Comparison(0, _SCORE_TOLERANCE)
    if isinstance(check, Value):
        own = check.comparison
        comparison = Comparison(own.rtol / 10, own.atol / 10, own.up_to)
    return len(now) == len(then) and not any(map(comparison.first, now, then))


def _wording(mistake: KnownMistake) -> tuple[str, ...]:
    return mistake.name, mistake.function, mistake.idea, mistake.question


def _same_behaviour(now: Behaviour, then: Behaviour, probes: behaviour.Probes) -> bool:
    return now.keys() == then.keys() and all(
        behaviour.alike(a, b, probe.check)
        for part in now
        for probe, a, b in zip(probes[part], now[part], then[part], strict=True)
    )
