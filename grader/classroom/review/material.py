"""To be written."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from grader.checks.assignment import Assignment, Question
from grader.classroom.review.records import NOTHING_EARNED, OTHER_CODE, Code, Item, Topic
from grader.files import digest
from grader.grading.answers.finding import Answer
from grader.result import FunctionResult, Place, Result
from grader.submission.module import Module

MOST_OTHER_LINES = 500


def markables_of(assignment: Assignment, model_answers: Mapping[str, str]) -> Iterator[Topic]:
    for name, question in assignment.questions.items():
        starts_from_full = max(question.rubric.values()) <= 0
        yield Topic(
            name=name,
            kind="question",
            points=question.points,
            prompt=question.prompt,
            model_answer=model_answers.get(name, ""),
            starts_from_full=starts_from_full,
            rubric=_rubric(question, starts_from_full),
        )
    for task in assignment.graded:
        points = round(sum(check.points for check in task.checks), 6)
        yield Topic(name=task.name, kind="function", points=points, is_extra=task.extra)
    yield Topic(name=OTHER_CODE, kind="function", points=0)


def _rubric(question: Question, starts_from_full: bool) -> tuple[Item, ...]:
    """One key gives full marks where the rest deduct, and one always gives none."""
    items = []
    if starts_from_full and 0 not in question.rubric.values():
        items.append(Item(1, "Right", 0, is_alone=True))
    for text, points in question.rubric.items():
        items.append(Item(len(items) + 1, text, points))
    return *items, Item(NOTHING_EARNED, "No answer, or none that earns points", 0, is_alone=True)


class MarkingMaterial(NamedTuple):
    answers: dict[str, Answer]
    functions: dict[str, Code]
    profile: bytes = b""  # for comparing it with others


def code_of(result: Result, modules: Sequence[Module]) -> dict[str, Code]:
    """By topic. `modules` are those that hold the graded functions, and those that they import."""
    others = _other_lines(result, modules)
    found = {function.name: _code(result, function, others) for function in result.functions}
    return found | {OTHER_CODE: Code(others, _identity(others))}


def _other_lines(result: Result, modules: Sequence[Module]) -> tuple[Place, ...]:
    shown: set[tuple[str, int | None, int]] = set()
    for listing in (function.listing for function in result.functions if function.listing):
        first, last = listing[0], listing[-1]  # A docstring between them is left out of both.
        shown.update((first.file, first.cell, line) for line in range(first.line, last.line + 1))
    others: list[Place] = []
    for source in (module.source for module in modules):
        for number, (origin, line) in enumerate(zip(source.origins, source.lines, strict=True), 1):
            if line.strip() and origin not in shown and len(others) < MOST_OTHER_LINES:
                others.append(source.place(number))
    return tuple(others)


def _code(result: Result, function: FunctionResult, others: tuple[Place, ...]) -> Code:
    lead = result.lead_for(function.name)
    identity = _identity(function.listing or others)  # If it is misnamed, it is among those.
    if lead is None:
        return Code(function.listing, identity, function.score)
    lost = [c.id for c in result.checks if c.function == function.name and c.status != "passed"]
    # An error, a rule or another function's fault says nothing of how good the rest of it is.
    is_telling = lead.function == function.name and lead.evidence and not lead.evidence.traceback
    way = (is_telling and function.behaviour) or identity
    fault = digest({way: f"{function.score} {lost}".encode()})
    return Code(function.listing, identity, function.score, lead.message, lead.marked, fault)


def _identity(lines: Sequence[Place]) -> str:
    text = "\n".join(place.code.rstrip() for place in lines if place.code.strip())
    return digest({"": text.encode(errors="replace")})
