"""Private keys: the public key with hidden cases added, so that feedback is the same under both."""

import secrets
from pathlib import Path

from msgspec.structs import replace

from grader import key
from grader.authoring.assignment import Assignment
from grader.errors import GradeError
from grader.grading.grader import Grader
from grader.key import Key
from grader.keymaking.maker import KeyMaker
from grader.keymaking.solution import as_submission
from grader.runner.launcher import Launcher
from grader.solutions import Solutions, load_solutions


def new_seed() -> str:
    return secrets.token_hex(16)


def private_key(assignment: Assignment, here: Path, launcher: Launcher, seed: str | None) -> Key:
    public, solutions = key.read(assignment), load_solutions(assignment, here)
    # Or the two halves would want different answers, and nobody could pass both.
    if check := lost_by_reference(assignment, solutions, public, launcher):
        raise GradeError(
            f"The public key is stale: the reference fails {check} on it. "
            f"Run `grade key {assignment.name}`."
        )
    maker = KeyMaker(assignment, solutions, launcher)
    return replace(public, hidden=maker.suite(maker.draw(seed or new_seed(), hidden=True)))


def lost_by_reference(
    assignment: Assignment, solutions: Solutions, chosen: Key, launcher: Launcher
) -> str | None:
    """The first check on which a key contradicts the reference as it is now."""
    grader = Grader(assignment, chosen, launcher, feedback="off")
    result = grader.grade(as_submission(assignment, solutions.reference))
    lost = (check.id for check in result.checks if check.status not in ("passed", "grader_error"))
    return next(lost, None)
