"""Wording that every output shares."""

import re

from grader.result import CheckResult, Result

STATUS = {
    "passed": ("✓", "passed"),
    "failed": ("✗", "failed"),
    "not_attempted": ("○", "not attempted"),
    "blocked": ("–", "blocked"),
    "timeout": ("✗", "out of time"),
    "crashed": ("✗", "crashed"),
    "grader_error": ("!", "grader error"),
}
# Control characters, the marks that reverse text, and what no encoding can hold.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def points(value: float) -> str:
    return f"{round(value, 2):g}"


def mark(result: Result) -> str:
    if result.score is None:
        return "not graded"
    bonus = f"bonus {points(result.bonus)}/{points(result.max_bonus)}"
    if not result.max_score:
        return bonus
    total = f"{points(result.score)}/{points(result.max_score)}"
    parts = [total, not_yet_graded(result.not_yet_graded), bonus if result.max_bonus else ""]
    return ", ".join(filter(None, parts))


def not_yet_graded(withheld: float) -> str:
    return f"{points(withheld)} more not yet graded" if withheld else ""


def overall(checks: list[CheckResult]) -> str:
    """One status for a function: that of its first check that did not pass."""
    return next((check.status for check in checks if check.status != "passed"), "passed")


def details(check: CheckResult) -> list[str]:
    """A failure's evidence, as lines of plain text."""
    lines = []
    if evidence := check.evidence:
        lines += [f"{place}: {place.code.strip()}" for place in evidence.traceback]
        values = {**evidence.inputs, "expected": evidence.expected, "yours": evidence.actual}
        for name, value in values.items():
            if value is not None:
                first, *rest = value.split("\n")
                lines += [f"{name:>9} = {first}", *(" " * 12 + row for row in rest)]
        wrong = [entry for entry in evidence.entries if not entry.agrees][:8]
        lines += [f"{e.name}: yours {e.analytic}, measured {e.numerical}" for e in wrong]
    return lines
