"""Formats the phrases and numbers that every output shares."""

import re
import shlex
import subprocess
import sys

from grader.result import CheckResult, Evidence, FunctionResult, Place, Result

STATUS = {
    "passed": ("✓", "passed"),
    "right_form": ("?", "right type and shape"),
    "can_do_better": ("↑", "can do better"),
    "failed": ("✗", "failed"),
    "not_attempted": ("○", "not attempted"),
    "blocked": ("–", "blocked"),
    "raised": ("↯", "raised an error"),
    "crashed": ("↯", "crashed"),
    "timeout": ("∞", "out of time"),
    "grader_error": ("!", "grader error"),
}
BLOCKED = "it can be checked once another function works"
_MOST_ENTRIES = 8  # of a gradient
# Control characters, the marks that reverse text, and what no encoding can hold.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Replace control characters, and any others that could garble a terminal or a page."""
    if text.replace("\n", "").isprintable():  # usual, and far quicker to see
        return text
    return _UNPRINTABLE.sub("\ufffd", text)


def command(*words: object) -> str:
    """Join words into a command, quoted as it would be typed in this system's shell."""
    texts = list(map(str, words))
    return subprocess.list2cmdline(texts) if sys.platform == "win32" else shlex.join(texts)


def points(value: float) -> str:
    """Format points to at most two decimal places, with no trailing zeros."""
    return f"{round(value, 2):g}"


def mark(result: Result) -> str:
    """Describe a result's whole score, such as "70/80, 20 more for a person to mark"."""
    if result.score is None:
        return "not graded"
    bonus = f"bonus {points(result.bonus)}/{points(result.max_bonus)}"
    if result.max_bonus and not result.max_score:
        return bonus
    total = f"{points(result.score)}/{points(result.max_score)}"
    if result.not_yet_graded and not result.max_score:
        total = "ready" if result.full_marks else "not ready"
        later = f"to be graded out of {points(result.not_yet_graded)} once it is handed in"
        return ", ".join(filter(None, [total, later, by_hand(result.points_by_hand)]))
    parts = [total, not_yet_graded(result.not_yet_graded), by_hand(result.points_by_hand)]
    if result.max_bonus:
        parts.append(bonus)
    return ", ".join(filter(None, parts))


def not_yet_graded(withheld: float) -> str:
    """Describe the points of private checks that were not run, or return "" if there are none."""
    return f"{points(withheld)} more not yet graded" if withheld else ""


def by_hand(more: float) -> str:
    """Return text such as "5 more for a person to mark", or "" if `more`, the points, is 0."""
    return f"{points(more)} more for a person to mark" if more else ""


def outcome(check: CheckResult) -> str:
    """Return the key in STATUS for one check. It tells an exception from a wrong result."""
    if check.status == "failed" and check.reason == "raised":
        return "raised"
    return "can_do_better" if check.can_do_better else check.status


def overall(checks: list[CheckResult]) -> str:
    """Return the key in STATUS for some checks: the outcome of the first that did not pass.

    If all did, it is "passed", or "can_do_better" if a tier is still to be reached.
    """
    for check in checks:
        if check.status != "passed":
            return outcome(check)
    return "can_do_better" if any(check.can_do_better for check in checks) else "passed"


def standing(result: Result, function: FunctionResult) -> str:
    """Return the key in STATUS for a task. A variable whose value is unchecked has not passed."""
    checks = [check for check in result.checks if check.function == function.name]
    is_unchecked = function.not_yet_graded and {check.kind for check in checks} == {"form"}
    return "right_form" if is_unchecked and overall(checks) == "passed" else overall(checks)


def out_of(function: FunctionResult) -> str:
    """Give a task's score as "2/3", or as "?/3" if all its points come after handing in."""
    if function.not_yet_graded and not function.max_score:
        return f"?/{points(function.not_yet_graded)}"
    return f"{points(function.score)}/{points(function.max_score)}"


def measured(check: CheckResult) -> str:
    """Give an accuracy check's figure, what it earns and the next tier, or "" if it has none."""
    found = check.measured
    if found is None:
        return ""
    opening = "On hidden data your" if found.hidden else "Your"
    earned = f"{points(check.score)} of {points(check.max_score)} points"
    said = f"{opening} {found.metric} is {found.value:g}, which earns {earned}."
    if tier := found.next_tier:
        bound = "at most" if found.lower_is_better else "at least"
        said += f" The next tier is {bound} {tier.threshold:g}, for {points(tier.points)}."
    return said


def details(check: CheckResult) -> list[str]:
    """Return the lines of text to show under a failed check's message.

    They say where in the code to look, and then give the evidence of the failure.
    """
    return where_to_look(check) + evidence(check.evidence, check.suspects)


def where_to_look(check: CheckResult) -> list[str]:
    """Return a "Look at …" message for each line of code that may have made the check fail."""
    lines = []
    for index, place in enumerate(check.suspects):
        lines.append(f"{lead_in(check, index)} {place}: {place.code.strip()}")
    return lines


def lead_in(check: CheckResult, index: int) -> str:
    """Return the words before the place of one of a check's suspects, such as "Look at"."""
    gaps = [clue.gap for clue in check.clues] + [None] * (index + 1)  # A line that raised has none.
    if gaps[index]:
        return f"{'Or something' if index else 'Something'} is missing {gaps[index]}"
    if index == 0:
        return "Look at"
    return "Or look at" if gaps[index - 1] else "Or at"


def evidence(found: Evidence | None, suspects: tuple[Place, ...] = ()) -> list[str]:
    """Return the report's lines about a failing call: its traceback, inputs and results.

    Both the expected result and the student's are shown. The traceback is left out if it would only
    repeat `suspects`, the lines of code that the student is already told to look at.
    """
    if not found:
        return []
    lines = []
    if found.traceback != suspects:
        for place in found.traceback:
            how = "raised at" if place is found.traceback[-1] else "called from"
            lines.append(f"{how} {place}: {place.code.strip()}")
    values: dict[str, str | None] = {**found.inputs, **({"test": found.test} if found.test else {})}
    values |= {"expected": found.expected, "yours": found.actual}
    for name, value in values.items():
        if value is not None:
            first, *rest = value.split("\n")
            lines += [f"{name:>9} = {first}", *(" " * 12 + row for row in rest)]
    wrong = [entry for entry in found.entries if not entry.agrees]
    for entry in wrong[:_MOST_ENTRIES]:
        lines.append(f"{entry.name}: yours {entry.analytic}, measured {entry.numerical}")
    return lines
