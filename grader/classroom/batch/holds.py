"""Settles the doubts that the instructor has answered, and groups the rest for showing."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from grader.classroom.batch.marks import Marks, Standing
from grader.classroom.doubt import Doubt
from grader.classroom.lms.cells import label
from grader.classroom.lms.student import Student
from grader.grading.report.words import points

# An override says what the mark is. It cannot say whose it is, or what the LMS will do with it.
_OUTLAST_AN_OVERRIDE = ("owner", "override", "lms_penalty", "overwrite")
_MARKS_DIFFER = Doubt(
    "owner",
    "Canvas gives a group one mark, and the members' marks differ.",
    "Set the assignment to grade students individually in Canvas, and download or pull it again. "
    "Or give the members the same adjustments.",
)
A_MEMBER_IS_HELD = Doubt(
    "owner",
    "Canvas gives a group one mark, and another member's is held.",
    "Settle the doubt about that member.",
)


@dataclass
class Hold:
    """One doubt, with every student whose mark it holds, and what is particular to each."""

    doubt: Doubt
    students: list[tuple[Standing, str]] = field(default_factory=list)


def still_open(
    doubts: Iterable[Doubt], accepted: Collection[str], *, is_overridden: bool
) -> list[Doubt]:
    """Drop the doubts that an `accept` line or an override with a whole mark has settled."""
    remaining = []
    for doubt in dict.fromkeys(doubts):
        if doubt.accept and label(doubt.accept) in accepted:
            continue
        if is_overridden and doubt.kind not in _OUTLAST_AN_OVERRIDE:
            continue
        remaining.append(doubt)
    return remaining


def question_shared_marks(students: Iterable[Student], marks: Marks) -> None:
    """Hold a whole Canvas group, unless the one mark that it will get is right for each member."""
    groups = defaultdict(list)
    for student in students:
        if student.shares_a_mark and not student.excused:
            groups[student.group].append(marks.students[student.id])
    for members in groups.values():
        cleared = [one for one in members if one.final is not None and not one.is_held_back]
        if any(one.doubts for one in members):
            doubt = A_MEMBER_IS_HELD
        elif len({one.final for one in members}) > 1:
            doubt = _MARKS_DIFFER
        else:
            continue
        for one in cleared:
            one.doubts.append(replace(doubt, detail=f"In {one.group}."))


def as_an_override(found: float | None, scale: float, out_of: float) -> str:
    """Say which override would keep a mark in the LMS, which may be to another scale."""
    if found is None or math.isnan(found):
        return ""
    amount = points(round(found / scale * out_of, 2))
    cap = f", with `cap = {amount}` in mark-policy.txt" if found > scale else ""
    return f" An override of {amount} would keep theirs{cap}."


def grouped(doubts: Iterable[tuple[Standing, Doubt]]) -> list[Hold]:
    """Put students under their doubts, beginning with the doubt that holds the most marks."""
    holds: dict[Doubt, Hold] = {}
    for student, doubt in doubts:
        shared = replace(doubt, detail="")
        holds.setdefault(shared, Hold(shared)).students.append((student, doubt.detail))
    return sorted(holds.values(), key=lambda hold: -len(hold.students))


def of_class(marks: Marks) -> list[Hold]:
    return grouped((student, doubt) for student in marks.in_order() for doubt in student.doubts)
