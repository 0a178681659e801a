"""Gathers the doubts that hold students' marks, and groups them for showing.

Doubts about lateness come from late_doubts.py, and those about a gradebook's cells from upload.py.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from grader.classroom.batch import instructions
from grader.classroom.batch.class_list import ClassList
from grader.classroom.batch.instructions import doubt_about_unknown_name
from grader.classroom.batch.late_doubts import LateDoubts
from grader.classroom.batch.marks import Marks, StudentMark
from grader.classroom.batch.policy import Policy
from grader.classroom.batch.student_results import StoredResult
from grader.classroom.doubt import Doubt, Notify
from grader.classroom.lms.student import Student
from grader.grading.report.words import points
from grader.result import Circumstance

_UNREAD_FILES = Doubt(
    "work",
    "Part of what they handed in could not be read, and some functions were not found.",
    "Unpack or mend those files in the input.",
    accept="unread files",
)
_EMPTY_LAST_ATTEMPT = Doubt(
    "work",
    "Their last attempt earns nothing, and an earlier one may hold the work.",
    "To have an earlier attempt graded, take the last out of the input.",
    accept="last attempts",
)
_DRAFT = Doubt(
    "work",
    "Moodle has their work as a draft, which was never submitted.",
    "Give an override.",
    accept="drafts",
)
_MAY_BE_IN_A_GROUP = Doubt(
    "owner",
    "They handed in nothing, and are not in groups.csv. If they are in a group in Canvas, it would "
    "give their mark to all of its members.",
    "Bring groups.csv up to date with Canvas's groups.",
    accept="students in no group",
)
_FOR_ANOTHER_TOTAL = Doubt(
    "override",
    "The assignment's total has changed since their override was given.",
    "Give the override again, out of the new total.",
    accept="overrides from an earlier total",
)
_OVERTAKEN = Doubt(
    "override",
    "Their override used to raise their mark. After a change, it lowers it.",
    "Delete the override, or raise it.",
    accept="overtaken overrides",
)
_MARKS_DIFFER = Doubt(
    "owner",
    "Canvas gives a group one mark, and the members' marks differ.",
    "Set the assignment to grade students individually in Canvas, and download or pull it again. "
    "Or give the members the same adjustments.",
)
_A_MEMBER_IS_HELD = Doubt(
    "owner",
    "Canvas gives a group one mark, and another member's is held.",
    "Settle the doubt about that member.",
)


class DoubtFinder:
    """Finds the reasons to doubt each student's mark.

    `before` holds the marks from the previous time that the class was graded.
    """

    def __init__(
        self, folder: Path, class_list: ClassList, policy: Policy, before: Marks, notify: Notify
    ) -> None:
        self._policy = policy
        self._before = before
        self._late = LateDoubts(policy.deadlines, class_list, policy.ownerless_extensions)
        self._late.give_notices(notify)
        self._about_every_mark = list(instructions.doubts_about_file_names(folder))
        for name, where in policy.ownerless_overrides.items():
            self._about_every_mark.append(doubt_about_unknown_name("override", name, where))
        self._about_zeros = class_list.doubt_about_zeros() if policy.gives_zeros else None

    def doubts(
        self, student: Student, result: StoredResult, mark: StudentMark, about_marking: list[Doubt]
    ) -> list[Doubt]:
        """List the doubts about a student's mark that the instructor has not settled.

        `about_marking` has doubts, found by the caller, about the key and about marking by hand.
        They are included only if the student's submission was graded.
        """
        if student.excused:  # No mark of theirs goes to the LMS.
            return []
        found = self._about_the_student(student, mark) + _about_the_machine(result)
        if result.status == "graded":
            found += about_marking
            found += _about_the_files(student, result)
        return self._policy.still_open(student, found)

    def _about_the_student(self, student: Student, mark: StudentMark) -> list[Doubt]:
        """List the doubts about a mark that do not come from running the student's code.

        They concern matters such as whose work it is, lateness and overrides.
        """
        before = self._before.students.get(student.id)
        doubts = list(student.doubts)
        if student.handed_in and student.draft:
            doubts.append(_DRAFT)
        if mark.raw is not None:
            doubts += self._late.of(student)
            doubts += self._late.about_changed_work(mark, before)
        if mark.is_default_zero:
            doubts += self._late.about_ownerless_rows(student)
            if self._about_zeros:
                doubts.append(self._about_zeros)
        if mark.final is not None:
            doubts += self._about_every_mark
            if student.may_be_in_a_group:
                doubts.append(_MAY_BE_IN_A_GROUP)
        if self._policy.is_overridden(student):
            doubts += self._about_the_override(student, mark, before)
        return doubts

    def _about_the_override(
        self, student: Student, now: StudentMark, before: StudentMark | None
    ) -> Iterator[Doubt]:
        """Yield doubts if the instructor's override of a student's mark may no longer be right.

        For example, the student would now score more without the override. `now` and `before` are
        the student's marks in this run and the previous run.
        """
        policy = self._policy
        amount = policy.overrides[student.id].amount
        if amount and policy.deadlines.is_deducted_by_lms(student):
            yield Doubt(
                "lms_penalty",
                f"{policy.deadlines.lms} will take its late deduction from their override.",
                "Waive their lateness there, and download or pull the work again.",
                accept="deductions from overrides",
            )
        if before is None or before.final != amount:  # The override is new.
            return
        has_new_total = self._before.out_of not in (0, policy.out_of)
        if amount and (has_new_total or _FOR_ANOTHER_TOTAL.is_among(before.doubts)):
            yield _FOR_ANOTHER_TOTAL
        without = _mark_before_override(now)
        if without is None or without <= amount:
            return
        if _OVERTAKEN.is_among(before.doubts) or (_mark_before_override(before) or 0) <= amount:
            detail = f"It is {points(amount)}, and they would have {points(without)} without it."
            yield replace(_OVERTAKEN, detail=detail)


def _about_the_files(student: Student, result: StoredResult) -> Iterator[Doubt]:
    """Yield a doubt if the student's real work may not have been graded.

    One cause is an unreadable file, when a required check also counts as not attempted. The other
    is a last submission that scored nothing, when the student submitted more than once.
    """
    required = [check for check in result.checks if not check.extra]
    if student.unread and any(check.status == "not_attempted" for check in required):
        yield replace(_UNREAD_FILES, detail=student.unread[0])
    if student.attempts > 1 and not result.score:
        yield _EMPTY_LAST_ATTEMPT


def _mark_before_override(student: StudentMark) -> float | None:
    """Return the mark that the student would have without the instructor's override.

    The raw mark and each adjustment give a series of marks. Return the last of these that differs
    from the final mark, or the final mark if none differs.
    """
    for mark in reversed([student.raw, *(step.score for step in student.adjustments)]):
        if mark != student.final:
            return mark
    return student.final


def _about_the_machine(result: StoredResult) -> list[Doubt]:
    """List the reasons to think that the grading machine, and not the student, caused a loss."""
    if result.status == "grader_error":
        step = "Run the batch again. If that does not help, mend the cause or give an override."
        return [Doubt("machine", "Their work could not be graded.", step, detail=result.problem)]
    functions: dict[Circumstance, list[str]] = defaultdict(list)
    for check in result.checks:
        for circumstance in check.circumstances:
            functions[circumstance].append(f"`{check.function}`")
    doubts = []
    for circumstance, names in functions.items():
        where = f"In {', '.join(dict.fromkeys(names))}."
        if circumstance.kind == "missing_module":
            doubts.append(_about_missing_module(circumstance.name, where))
        elif circumstance.kind == "refusal":
            doubts.append(_about_refusal(circumstance.name, where))
        else:
            doubts.append(_about_version(circumstance, where))
    return doubts


def _about_missing_module(name: str, where: str) -> Doubt:
    if not name:
        why = "They lost points on hidden cases for a module that the grading machine lacks."
        step = "`grade show` names it. If you allow it, install it and run the batch again."
        return Doubt("machine", why, step, "missing modules on hidden cases", where)
    why = f"They lost points in code that uses `{name}`, a module that the grading machine lacks."
    # A student chose the name, and it may be a file of their own that they did not hand in.
    step = "If it is a library that you trust, install it and run the batch again."
    return Doubt("machine", why, step, f"missing module {name}", where)


def _about_refusal(action: str, where: str) -> Doubt:
    why = f"They lost points because graded code may not {action or 'make some system calls'}."
    step = "Read their report, and give an override if the work is right."
    return Doubt("machine", why, step, "refusals", where)


def _about_version(library: Circumstance, where: str) -> Doubt:
    why = f"They lost points in a way that another version of {library.title} may explain."
    if library.installed:
        why += f" The grading machine has {library.installed}."
    step = "Read their report, and give an override if the work is right under their version."
    if library.authors:
        authors = f"{library.title} {library.authors}"
        step = f"Run the batch again with the author's {authors}. Or {step.lower()}"
    detail = f"{where} Their files record {library.students}." if library.students else where
    return Doubt("version", why, step, f"version of {library.title}", detail)


def doubt_about_group(
    marks: Iterable[float | None], *, is_any_held: bool, if_they_differ: Doubt
) -> Doubt | None:
    """Return a doubt if a Canvas group's marks cannot be sent to Canvas, and otherwise None.

    Canvas copies any member's mark to the whole group. So the members' `marks` must all be equal,
    and none may be withheld (`is_any_held`). `if_they_differ` is the doubt to return for unequal
    marks.
    """
    if is_any_held:
        return _A_MEMBER_IS_HELD
    return if_they_differ if len(set(marks)) > 1 else None


def hold_uneven_groups(students: Iterable[Student], marks: Marks) -> None:
    """Hold a Canvas group's marks if they are not all equal, or if any one is in doubt.

    Each member's mark gets a doubt. Canvas copies one member's mark to the whole group, so it is
    not safe to upload any of them.
    """
    groups = defaultdict(list)
    for student in students:
        if student.shares_a_mark and not student.excused:
            groups[student.group].append(marks.students[student.id])
    for members in groups.values():
        doubt = doubt_about_group(
            [member.final for member in members],
            is_any_held=any(member.doubts for member in members),
            if_they_differ=_MARKS_DIFFER,
        )
        for member in members:
            if doubt and member.final is not None and not member.is_held_back:
                member.doubts.append(replace(doubt, detail=f"In {member.group}."))


def as_an_override(found: float | None, scale: float, out_of: float) -> str:
    """Return a sentence that tells the instructor which override would keep the LMS's mark.

    The LMS's mark is `found` out of `scale`, and overrides are out of `out_of`. So 80, 100 and 10
    give " An override of 8 would keep theirs." Return "" if `found` is None or NaN.
    """
    if found is None or math.isnan(found):
        return ""
    amount = points(round(found / scale * out_of, 2))
    cap = f", with `cap = {amount}` in mark-policy.txt" if found > scale else ""
    return f" An override of {amount} would keep theirs{cap}."


@dataclass
class Hold:
    """One doubt, and the students whose marks are withheld from the LMS because of it.

    Each item of `students` pairs a student's mark with the details of the doubt in their case.
    """

    doubt: Doubt
    students: list[tuple[StudentMark, str]] = field(default_factory=list)


def holds_of(doubted: Iterable[tuple[StudentMark, Iterable[Doubt]]]) -> list[Hold]:
    """Group students by doubt, with the doubt that affects the most students first.

    `doubted` pairs each student's mark with the doubts about it.
    """
    holds: dict[Doubt, Hold] = {}
    for student, doubts in doubted:
        for doubt in doubts:
            shared = replace(doubt, detail="")
            holds.setdefault(shared, Hold(shared)).students.append((student, doubt.detail))
    return sorted(holds.values(), key=lambda hold: -len(hold.students))


def holds_in_class(marks: Marks) -> list[Hold]:
    """Group a class's withheld marks by the doubt that keeps them out of the LMS."""
    return holds_of((student, student.doubts) for student in marks.in_order())
