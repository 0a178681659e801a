"""Builds and checks private keys.

A private key is the public key with hidden cases added, so that feedback is the same under both.
"""

import secrets
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from grader.authoring.keys import notebook_keys
from grader.authoring.keys.hidden import hidden_suite
from grader.authoring.solutions import Solutions
from grader.authoring.workspace import Workspace
from grader.checks import course, key
from grader.checks.assignment import Assignment
from grader.checks.key import Key, PrivateChecks
from grader.errors import GradeError
from grader.grading.grader import examine_for_good
from grader.result import CheckResult
from grader.runner.launcher import Launcher
from grader.runner.machine import with_retries


def private_key(assignment: Assignment, here: Path, launcher: Launcher, seed: str | None) -> Key:
    """Build a private key, with hidden cases drawn from `seed`, or from a random seed if None.

    Raise GradeError if the public key is stale. `here` is the working folder, in which the
    solutions are looked for if the assignment's course does not have them.
    """
    workspace = Workspace.load(assignment, here, launcher)
    public, solutions = workspace.public_key, workspace.solutions
    for problem in notebook_keys.left_out(solutions):  # The total would be wrong without it.
        raise GradeError(problem)
    # Otherwise the two halves would want different answers, and nobody could pass both.
    if check := lost_by_reference(assignment, solutions, public, launcher):
        raise GradeError(
            f"The public key is stale: the reference fails {check} on it. "
            f"Run `grade key {assignment.name}`."
        )
    if course.withheld(assignment, solutions.whole) != (public.withheld or {}):
        raise GradeError(
            "The public key is stale: the private checks' points have changed. "
            f"Run `grade key {assignment.name}`."
        )
    chosen = seed or new_seed()
    return with_retries(lambda: _with_hidden_cases(workspace, chosen))


def new_seed() -> str:
    """Make a random seed that nobody could guess."""
    return secrets.token_hex(16)


def _with_hidden_cases(workspace: Workspace, seed: str) -> Key:
    """Add hidden cases and the private checks to a copy of the public key."""
    public, solutions, maker = workspace.public_key, workspace.solutions, workspace.maker
    made = replace(with_notebook_secrets(workspace, seed), hidden=hidden_suite(workspace, seed))
    if private := maker.private_checks(public.public):
        maker = maker.with_private_checks()
        suite = maker.measured_suite(maker.draw(seed, checks=private))
        made.private = PrivateChecks(solutions.private_files, maker.with_helper_calls(suite))
    return made


def with_notebook_secrets(workspace: Workspace, seed: str) -> Key:
    """Return the public key, with the values and the private checks for the notebook tasks."""
    public, solutions = workspace.public_key, workspace.solutions
    if not public.notebook:
        return public
    hidden = notebook_keys.hidden_key(solutions, workspace.launcher, seed)
    private = PrivateChecks(solutions.private_files, {}) if solutions.private_files else UNSET
    return replace(public, hidden_notebook=hidden, private=private)


def read_for_gradescope(workspace: Workspace, path: Path) -> Key:
    """Read a private key from a file, for use in a Gradescope autograder.

    Raise GradeError if the key is public, if the current reference fails a check under the key, or
    if the private checks have changed since the key was made.
    """
    assignment, solutions = workspace.assignment, workspace.solutions
    chosen = key.read(assignment, path)
    if check := lost_by_reference(assignment, solutions, chosen, workspace.launcher):
        raise GradeError(f"{path} is stale: the reference fails {check} on it.")
    if not chosen.is_private:
        raise GradeError(f"{path} is a public key, and Gradescope needs a private one.")
    private_files = chosen.private.files if chosen.private else {}
    if private_files != solutions.private_files:
        raise GradeError(f"{path} is stale: the private checks have changed.")
    return chosen


def out_of(assignment: Assignment, chosen: Key) -> float:
    """Return the highest possible mark under the key `chosen`, counting its private checks."""
    withheld = chosen.withheld or {}
    more = [withheld.get(task.name, 0) for task in assignment.graded if not task.extra]
    others = assignment.notebook_tasks.keys() - {task.name for task in assignment.graded}
    return round(assignment.max_score + sum(more) + sum(withheld.get(n, 0) for n in others), 6)


def lost_by_reference(
    assignment: Assignment, solutions: Solutions, chosen: Key, launcher: Launcher
) -> str | None:
    """Grade the current reference with the key `chosen`, to see whether the key is stale.

    Return the id of the first check that the reference fails, or None if it fails none.
    """
    grader = Workspace(assignment, solutions, launcher).grader(chosen, "off")
    result = examine_for_good(grader, notebook_keys.reference_work(assignment, solutions)).result
    lost = [check for check in result.checks if check.status not in ("passed", "grader_error")]
    for check in lost:
        _refuse_if_the_machine_differs(check)
    return lost[0].id if lost else None


def _refuse_if_the_machine_differs(check: CheckResult) -> None:
    """Raise GradeError if the reference failed this check because of this machine's libraries.

    A library may be missing, or differ in version from the author's. The key is then not stale, and
    a new key would not help.
    """
    opening = f"The reference fails {check.id} on this machine, which"
    for cause in check.circumstances:
        if cause.kind == "missing_module" and cause.name:
            raise GradeError(f"{opening} lacks the module {cause.name}. Install it.")
        if cause.kind == "version" and cause.authors:
            raise GradeError(
                f"{opening} has {cause.title} {cause.installed}. "
                f"Install the author's {cause.authors}."
            )
