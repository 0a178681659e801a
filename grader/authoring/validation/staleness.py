"""Whether a key still says what the checks and solutions say."""

from collections.abc import Iterator
from itertools import chain

from grader.authoring.keys import outdated
from grader.authoring.keys.maker import KeyMaker
from grader.authoring.solutions import Solutions
from grader.authoring.stubs import generate
from grader.checks import course
from grader.checks.assignment import Assignment
from grader.checks.key import Behaviour, Key, KnownMistake
from grader.grading.feedback import targets
from grader.grading.feedback.recognition import has_symptoms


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
    if course.withheld(assignment, solutions.whole) != (key.withheld or {}):
        yield "the private checks' points have changed"
    for name, text in generate.due(assignment, solutions).items():
        if generate.on_disk(assignment, name) != text:
            yield f"{name} is no longer the reference without its solutions"


def _changes(key: Key, assignment: Assignment, maker: KeyMaker) -> Iterator[str]:
    yield from outdated.other_cases(key.recipe, maker.recipe())
    formulas = {task.name: task.formula for task in assignment.tasks.values() if task.formula}
    if formulas != {name: latex for name, (latex, _) in key.formulas.items()}:
        yield "a formula has changed"
    yield from outdated.other_answers(key.public, assignment, maker)
    mistakes = maker.mistakes(key.public)
    if list(map(_wording, mistakes)) != list(map(_wording, key.mistakes)):
        yield "the mistakes, or their hints, have changed"
    for new, old in zip(mistakes, key.mistakes, strict=False):
        cases = targets.value_targets(assignment.tasks[new.function], key.public)
        ends = (new.behaviour, old.behaviour), (new.far_end or {}, old.far_end or {})
        has_same_values = all(_same_behaviour(a, b, cases) for a, b in ends)
        if not (has_same_values and has_symptoms(old, new.symptoms or {})):
            yield f"the mistake {new.name} now behaves differently"


def _wording(mistake: KnownMistake) -> tuple[str, ...]:
    return mistake.name, mistake.function, mistake.idea, mistake.question


def _same_behaviour(now: Behaviour, then: Behaviour, cases: targets.ValueTargets) -> bool:
    return now.keys() == then.keys() and all(
        targets.alike(a, b, target)
        for part in now
        for target, a, b in zip(cases[part], now[part], then[part], strict=True)
    )
