"""Private keys: the public key with hidden cases added, so that feedback is the same under both."""

import secrets
from pathlib import Path

from msgspec.structs import replace

from grader.authoring.keys.maker import KeyMaker
from grader.authoring.keys.solution import as_submission
from grader.authoring.keys.ties import without_ties
from grader.authoring.solutions import Solutions, load_solutions
from grader.checks import course, key
from grader.checks.assignment import Assignment
from grader.checks.key import Key, PrivateChecks
from grader.errors import GradeError
from grader.grading.grader import Grader, examine_for_good
from grader.result import CheckResult
from grader.runner.launcher import Launcher
from grader.runner.machine import with_retries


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
    if course.withheld(assignment, solutions.whole) != (public.withheld or {}):
        raise GradeError(
            "The public key is stale: the private checks' points have changed. "
            f"Run `grade key {assignment.name}`."
        )
    chosen = seed or new_seed()
    return with_retries(lambda: _with_hidden_cases(public, assignment, solutions, launcher, chosen))


def _with_hidden_cases(
    public: Key, assignment: Assignment, solutions: Solutions, launcher: Launcher, seed: str
) -> Key:
    maker = KeyMaker(assignment, solutions, launcher, public.version)
    drawn = maker.draw(seed, hidden=True)
    # Nobody could see why a hidden tie was lost. A check of nothing but ties is meant as one.
    fair = without_ties(assignment, maker, solutions.reference, drawn, public.public)
    hidden = maker.suite_like(public.public, {name: fair[name] or drawn[name] for name in drawn})
    made = replace(public, hidden=maker.with_helper_calls(hidden))
    if private := [check for check in solutions.whole.checks if check.id not in public.public]:
        maker = KeyMaker(solutions.whole, solutions, launcher, public.version)
        suite = maker.measured_suite(maker.draw(seed, checks=private))
        made.private = PrivateChecks(solutions.private_files, maker.with_helper_calls(suite))
    return made


def out_of(assignment: Assignment, chosen: Key) -> float:
    """The whole mark, private checks included."""
    withheld = chosen.withheld or {}
    more = [withheld.get(task.name, 0) for task in assignment.graded if not task.extra]
    return round(assignment.max_score + sum(more), 6)


def lost_by_reference(
    assignment: Assignment, solutions: Solutions, chosen: Key, launcher: Launcher
) -> str | None:
    """The first check on which a key contradicts the reference as it is now."""
    grader = Grader(assignment, chosen, launcher, feedback="off")
    result = examine_for_good(grader, as_submission(assignment, solutions.reference)).result
    lost = [check for check in result.checks if check.status not in ("passed", "grader_error")]
    for check in lost:
        _refuse_if_the_machine_differs(check)
    return lost[0].id if lost else None


def _refuse_if_the_machine_differs(check: CheckResult) -> None:
    """The key is then not stale, and a new one would not help."""
    opening = f"The reference fails {check.id} on this machine, which"
    for one in check.circumstances:
        if one.kind == "missing_module" and one.name:
            raise GradeError(f"{opening} lacks the module {one.name}. Install it.")
        if one.kind == "version" and one.authors:
            raise GradeError(
                f"{opening} has {one.title} {one.installed}. Install the author's {one.authors}."
            )
