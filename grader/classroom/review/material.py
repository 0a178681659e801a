"""Prepares what markers are shown: the questions and functions, and each student's code."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from grader.checks.assignment import Assignment, Question
from grader.classroom.review.records import (
    NOTHING_EARNED,
    OTHER_CODE,
    Markable,
    RubricItem,
    StoredCode,
)
from grader.files import digest
from grader.grading.answers.finding import Answer
from grader.result import FunctionResult, Place, Result
from grader.submission.module import Module

MOST_OTHER_LINES = 500


class MarkingMaterial(NamedTuple):
    """The parts of one submission that are stored in the database for marking by hand.

    They are the written answers, the functions' code, and the hashes by which similar work is
    found.
    """

    answers: dict[str, Answer]
    functions: dict[str, StoredCode]
    features: bytes = b""  # an encoded `FeatureSet`, for finding similar work


def markables_of(assignment: Assignment, model_answers: Mapping[str, str]) -> Iterator[Markable]:
    """Yield a `Markable` for each of the assignment's questions, and then for each graded task.

    A final `Markable`, worth no points, stands for the student's code outside the graded functions.
    """
    for name, question in assignment.questions.items():
        starts_from_full = max(question.rubric.values()) <= 0
        yield Markable(
            name=name,
            kind="question",
            points=question.points,
            prompt=question.prompt,
            model_answer=model_answers.get(name, ""),
            starts_from_full=starts_from_full,
            rubric=_rubric_of(question, starts_from_full),
        )
    for name in assignment.graded_names:
        task, other = assignment.tasks.get(name), assignment.notebook_tasks.get(name)
        checks = [*(task.checks if task else ()), *(other.checks if other else ())]
        points = round(sum(check.points for check in checks), 6)
        yield Markable(
            name=name, kind="function", points=points, is_extra=bool(task and task.extra)
        )
    yield Markable(name=OTHER_CODE, kind="function", points=0)


def code_of(result: Result, modules: Sequence[Module]) -> dict[str, StoredCode]:
    """Return each graded function's code and result, by the function's name.

    One more entry, named OTHER_CODE, holds the lines of `modules` that belong to no graded
    function. `modules` are the student's files that define the graded functions, and the files
    imported by those files.
    """
    others = _other_lines(result, modules)
    found = {function.name: _code(result, function, others) for function in result.functions}
    return found | {OTHER_CODE: StoredCode(others, _digest_of(others))}


def _rubric_of(question: Question, starts_from_full: bool) -> tuple[RubricItem, ...]:
    """Return the author's rubric items for a question, followed by an item for "No answer".

    `starts_from_full` means that the items are deductions from full marks. In that case an item
    called "Right", worth 0, is put first, unless the author already has an item worth 0.
    """
    items = []
    if starts_from_full and 0 not in question.rubric.values():
        items.append(RubricItem(1, "Right", 0, is_alone=True))
    for text, points in question.rubric.items():
        items.append(RubricItem(len(items) + 1, text, points))
    no_answer = RubricItem(NOTHING_EARNED, "No answer, or none that earns points", 0, is_alone=True)
    return *items, no_answer


def _other_lines(result: Result, modules: Sequence[Module]) -> tuple[Place, ...]:
    """Return the location of each non-blank line in `modules` that is outside the graded functions.

    At most MOST_OTHER_LINES are returned.
    """
    shown: set[tuple[str, int | None, int]] = set()
    for function in result.functions:
        if function.listing:
            # A docstring is not in the listing, but lies between these, so it is left out too.
            first, last = function.listing[0], function.listing[-1]
            for number in range(first.line, last.line + 1):
                shown.add((first.file, first.cell, number))
    others: list[Place] = []
    for module in modules:
        source = module.source
        for number, (origin, line) in enumerate(zip(source.origins, source.lines, strict=True), 1):
            if line.strip() and origin not in shown and len(others) < MOST_OTHER_LINES:
                others.append(source.place(number))
    return tuple(others)


def _code(result: Result, function: FunctionResult, others: tuple[Place, ...]) -> StoredCode:
    lead = result.lead_for(function.name)
    identity = _digest_of(function.listing or others)  # A misnamed function is among the others.
    if lead is None:
        return StoredCode(function.listing, identity, function.score)
    checks = [check for check in result.checks if check.function == function.name]
    failed = [check.id for check in checks if check.status != "passed"]
    # An error, a rule or another function's fault says nothing of how good the rest of the code
    # is, so such functions are grouped only if their code is the same.
    is_telling = lead.function == function.name and lead.evidence and not lead.evidence.traceback
    grouped_by = function.behaviour if is_telling and function.behaviour else identity
    fault = digest({grouped_by: f"{function.score} {failed}".encode()})
    return StoredCode(function.listing, identity, function.score, lead.message, lead.marked, fault)


def _digest_of(lines: Sequence[Place]) -> str:
    """Return a hash of these lines of code, ignoring blank lines and trailing spaces."""
    text = "\n".join(place.code.rstrip() for place in lines if place.code.strip())
    return digest({"": text.encode(errors="replace")})
