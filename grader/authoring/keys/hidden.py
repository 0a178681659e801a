"""Draws the hidden cases, so that they are fair to right work and catch remembered answers."""

from collections.abc import Sequence

from grader.authoring.keys.ties import without_ties
from grader.authoring.workspace import Workspace
from grader.checks.check import Check, Value
from grader.checks.key import FrozenCases, Suite
from grader.values.scale import part_named, parts_of, sizes_of

_MOST_DRAWS = 20


def hidden_suite(workspace: Workspace, seed: str) -> Suite:
    """Draw hidden cases for every check from `seed`, and record the reference's answers.

    If by chance one constant answer, such as 0, would pass all of a check's hidden cases but not
    its public ones, those hidden cases are drawn again. Otherwise a student could pass by
    hard-coding the public answers and returning that constant for any other input.
    """
    public = workspace.public_key.public
    hidden = _drawn(workspace, seed, workspace.assignment.checks)
    for number in range(1, _MOST_DRAWS):
        weak = []
        for check in workspace.assignment.checks:
            if _guesses_passed(check, hidden[check.id]) - _guesses_passed(check, public[check.id]):
                weak.append(check)
        if not weak:
            break
        hidden |= _drawn(workspace, f"{seed}/{number}", weak)
    return workspace.maker.with_helper_calls(hidden)


def _drawn(workspace: Workspace, seed: str, checks: Sequence[Check]) -> Suite:
    maker, public = workspace.maker, workspace.public_key.public
    drawn = maker.draw(seed, hidden=True, checks=checks)
    # Nobody could see why a hidden tie was lost. A check of nothing but ties is meant as one.
    fair = without_ties(workspace.assignment, maker, workspace.solutions.reference, drawn, public)
    return maker.suite_like(public, {name: fair[name] or drawn[name] for name in drawn})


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
