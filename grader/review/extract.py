"""What markers are shown of one submission. It is made where the submission is graded."""

from collections.abc import Sequence
from typing import NamedTuple

from grader.answers.finding import Answer
from grader.files import digest
from grader.result import FunctionResult, Place, Result
from grader.review.records import OTHER_CODE, Code
from grader.submission.module import Module

MOST_OTHER_LINES = 500


class Extract(NamedTuple):
    answers: dict[str, Answer]
    functions: dict[str, Code]
    profile: bytes = b""  # for comparing it with others


def code_of(result: Result, modules: Sequence[Module]) -> dict[str, Code]:
    """By topic. `modules` are those that hold the graded functions, and those that they import."""
    found = {function.name: _code(result, function) for function in result.functions}
    shown: set[tuple[str, int | None, int]] = set()
    for listing in (code.listing for code in found.values() if code.listing):
        first, last = listing[0], listing[-1]  # A docstring between them is left out of both.
        shown.update((first.file, first.cell, line) for line in range(first.line, last.line + 1))
    others: list[Place] = []
    for source in (module.source for module in modules):
        for number, (origin, line) in enumerate(zip(source.origins, source.lines, strict=True), 1):
            if line.strip() and origin not in shown and len(others) < MOST_OTHER_LINES:
                others.append(source.place(number))
    return found | {OTHER_CODE: Code(tuple(others))}


def _code(result: Result, function: FunctionResult) -> Code:
    lead = result.lead_for(function.name)
    if lead is None:
        return Code(function.listing, function.score)
    lost = [c.id for c in result.checks if c.function == function.name and c.status != "passed"]
    traceback = lead.evidence.traceback if lead.evidence else ()
    if traceback:  # A type of exception alone is no sign of the same fault.
        way = f"{lead.message} {''.join(traceback[-1].code.split())}"
    elif lead.forbidden:
        way = str([(use.rule, use.called) for use in result.libraries if use.forbidden])
    else:
        way = function.behaviour or ""
    is_untouched = lead.is_untouched and lead.function == function.name
    if is_untouched:
        way = " ".join(" ".join(place.code.split()) for place in function.listing) or "missing"
    fault = digest({"": f"{way} {function.score} {lost}".encode(errors="replace")}) if way else ""
    return Code(function.listing, function.score, lead.message, lead.marked, fault)
