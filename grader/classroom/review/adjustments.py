"""Finds a marker's adjustments to a function that no longer fit its code or its checks."""

from collections.abc import Mapping

from grader.classroom.doubt import Doubt
from grader.classroom.review.parts import Parts, mark_of
from grader.classroom.review.records import Code, Mark, Part, Topic
from grader.grading.report.words import points

_STEP = (
    'Run `grade review`, and open each link under "Adjustments to check" on its first page. '
    "Adjust the function again, or keep its mark."
)


def change_by(mark: Mark | None, topic: Topic, code: Code) -> float:
    """Return the adjustment, limited to leave the function between no points and all of them."""
    wanted = code.score + ((mark and mark.points) or 0)
    return round(min(max(wanted, 0), topic.points) - code.score, 6)


def doubt_about(
    topic: Topic, part: Part, code: Code, marks: Mapping[str, Mark], parts: Parts
) -> Doubt | None:
    name = topic.name
    if mark := mark_of(part, marks):
        out_of = mark.out_of or (topic.declared or topic).points
        if not mark.points or (mark.automatic, out_of) == (code.score, topic.points):
            return None
        why = f"The checks give `{name}` other points than when a marker adjusted it."
        then, now = points(mark.automatic or 0), points(code.score)
        if out_of != topic.points:
            then, now = f"{then} of {points(out_of)}", f"{now} of {points(topic.points)}"
        detail = (
            f"A marker changed `{name}` by {mark.points:+g} when the checks gave it {then}. "
            f"They now give {now}."
        )
        return Doubt("marking", why, _STEP, detail=detail)
    old = parts.last_marked(part, marks) if marks else None
    if old and change_by(old[0], topic, code):
        why = f"`{name}` has changed since a marker adjusted it."
        detail = f"A marker's {old[0].points:+g} for `{name}` no longer applies."
        return Doubt("marking", why, _STEP, detail=detail)
    return None


def to_check(topic: Topic, marks: Mapping[str, Mark], parts: Parts) -> dict[str, Part]:
    """Return the key of each mark that is in doubt, with one student's work that has it."""
    adjusted = {key for key, mark in marks.items() if mark.points}
    scores: dict[str, set[float]] = {}
    doubted = []
    for student in parts.students_with(topic.name, adjusted) if adjusted else ():
        part, code = parts.of_student(student).get(topic.name, (None, None))
        if part and isinstance(code, Code):
            scores.setdefault(part.shared, set()).add(code.score)
            if doubt_about(topic, part, code, marks, parts):
                doubted.append(part)
    found: dict[str, Part] = {}
    for part in doubted:
        # New checks may tell a group's members apart, and one adjustment then cannot fit all.
        is_with_group = part.own not in marks and len(scores[part.shared]) == 1
        found.setdefault(part.shared if is_with_group and part.shared in marks else part.own, part)
    return found
