"""Finds the results that an instructor should read, which are listed under "Needs a look"."""

from collections.abc import Iterator

from grader.classroom.batch.student_results import StoredCheck, StoredResult

_OBSTACLES = {
    "confinement": "lost points for something that confinement refuses",
    "missing_package": "lost points for an import that failed",
}


def concerns(result: StoredResult) -> list[str]:
    """List the reasons why the instructor should look at this student's result.

    Examples are points lost through what may not be the student's fault, and signs of cheating.
    """
    if result.status in ("missing", "excused"):
        return []
    if result.status != "graded":
        return [result.problem]
    found = [result.problem] if result.problem else []
    found += _concerns_about_checks(result.checks)
    is_wrong = any(check.status in ("failed", "blocked") for check in result.checks)
    has_passed = any(check.status == "passed" for check in result.checks)  # but reached no tier
    if result.score == 0 and not (found or is_wrong or has_passed):
        found.append("Nothing is attempted. Is it the right file?")
    return found + [f"{use}." for use in result.libraries if not use.forbidden]


def _concerns_about_checks(checks: list[StoredCheck]) -> Iterator[str]:
    """Yield a sentence about each failed check that the instructor should look at.

    These are failed imports, actions that the sandbox refused, failures on hidden cases alone,
    crashes and timeouts.
    """
    failing = {check.function for check in checks if check.status != "passed" and not check.hidden}
    obstructed = set()
    for check in checks:
        if check.obstacle and check.function not in obstructed:
            obstructed.add(check.function)
            yield f"`{check.function}` {_OBSTACLES[check.obstacle]}. {check.message}"
        elif check.hidden and not check.cause:
            where = f", in {check.id}" if check.function in failing else ""
            yield f"`{check.function}` passes public cases and fails hidden ones{where}."
        elif check.status in ("crashed", "timeout") and not check.cause:
            yield check.message
