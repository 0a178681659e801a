"""Draws the hidden cases, so that they are fair to right work and catch remembered answers."""

from grader.authoring.keys.ties import Drawn, without_ties
from grader.authoring.workspace import Workspace
from grader.checks.accuracy import Accuracy, NoTierReached
from grader.checks.check import Check, Value
from grader.checks.key import FrozenCases, Suite
from grader.errors import GradeError
from grader.values.scale import part_named, parts_of, sizes_of

_MOST_DRAWS = 20


def hidden_suite(workspace: Workspace, seed: str) -> Suite:
    """Draw hidden cases for every check from `seed`, and record the reference's answers.

    Cases that hang on a tie are left out, since nobody could see why one was lost. By chance, a
    check may have no other cases, or one guess such as 0 may pass them all. More are then drawn.
    """
    maker, public = workspace.maker, workspace.public_key.public
    drawn = maker.draw(seed, hidden=True)
    fair = _without_ties(workspace, drawn)
    # A check that never has anything but ties is meant to test them.
    hidden = _reachable(workspace, {name: fair[name] or drawn[name] for name in drawn}, seed)
    for number in range(1, _MOST_DRAWS):
        weak = []
        for check in workspace.assignment.checks:
            lucky = _guesses_passed(check, hidden[check.id])
            if not fair[check.id] or lucky - _guesses_passed(check, public[check.id]):
                weak.append(check)
        if not weak:
            break
        more = _without_ties(workspace, maker.draw(f"{seed}/{number}", hidden=True, checks=weak))
        for check in weak:  # Its time limit allows for no more than `count` cases.
            fair[check.id] = [*more[check.id], *fair[check.id]][: check.count]
        hidden |= maker.suite_like(public, {name: fair[name] for name in more if more[name]})
    return maker.with_helper_calls(hidden)


def _reachable(workspace: Workspace, drawn: Drawn, seed: str) -> Suite:
    """Record the reference's answers. If it misses a fixed threshold by chance, draw again."""
    maker, public = workspace.maker, workspace.public_key.public
    scored = [check for check in workspace.assignment.checks if isinstance(check, Accuracy)]
    for number in range(1, _MOST_DRAWS):
        try:
            return maker.suite_like(public, drawn)
        except GradeError as error:
            if not isinstance(error.__cause__, NoTierReached):
                raise
        drawn = drawn | maker.draw(f"{seed}/score {number}", hidden=True, checks=scored)
    return maker.suite_like(public, drawn)


def _without_ties(workspace: Workspace, drawn: Drawn) -> Drawn:
    reference, public = workspace.solutions.reference, workspace.public_key.public
    return without_ties(workspace.assignment, workspace.maker, reference, drawn, public)


def _guesses_passed(check: Check, frozen: FrozenCases) -> set[str]:
    """Describe each blind guess that would pass the check on all the cases in `frozen`.

    The guesses tried are returning the same answer every time ("a constant"), and returning 0 for a
    tiny result.
    """
    if not isinstance(check, Value):
        return set()
    guesses = set()
    first_answer = frozen.expected[0][0]
    if all(check.accepts(first_answer, accepted) for accepted in frozen.answers):
        guesses.add("a constant")
    for name, scale in frozen.scales_in_force.items():
        answers = [part_named(parts_of(accepted), name) for accepted in frozen.expected]
        if all(map(scale.accepts_zero_for, sizes_of(answers))):
            guesses.add(f"0 for the result{name}")
    return guesses
