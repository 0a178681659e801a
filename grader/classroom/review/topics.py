"""An assignment's questions and functions, as topics to mark."""

from collections.abc import Iterator, Mapping

from grader.checks.assignment import Assignment, Question
from grader.classroom.review.records import NOTHING_EARNED, OTHER_CODE, Item, Topic


def topics_of(assignment: Assignment, model_answers: Mapping[str, str]) -> Iterator[Topic]:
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
