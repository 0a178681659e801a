"""From a raw mark to a final one: markers' points, the bonus, lateness and overrides, in turn."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader.classroom.batch import hand_marks, holds, instructions, marks
from grader.classroom.batch.class_list import ClassList
from grader.classroom.batch.deadlines import Deadlines
from grader.classroom.batch.late_doubts import LateDoubts
from grader.classroom.batch.marks import Standing
from grader.classroom.batch.record import Adjustment, adjusted
from grader.classroom.batch.student_rows import Override, StudentRows
from grader.classroom.doubt import Doubt
from grader.classroom.lms.archive import Notice
from grader.classroom.lms.cells import label
from grader.classroom.lms.student import Student
from grader.classroom.review.scoring import Review
from grader.errors import GradeError
from grader.grading.report.words import points

_SETTINGS = ("add bonus", "cap", "zero for no work", "accept ...")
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


class Decision(NamedTuple):
    adjustments: list[Adjustment]
    concern: str = ""  # why a person should look, although the mark is not in doubt
    is_default_zero: bool = False


class Policy:
    def __init__(self, folder: Path, who: ClassList, out_of: float, notice: Notice) -> None:
        self._out_of = out_of
        self._lms = who.lms_with_late_policy or "The LMS"
        settings = instructions.read_settings(folder / "mark-policy.txt", _SETTINGS)
        self._cap = settings["cap"].number() if "cap" in settings else out_of
        if self._cap < out_of:
            raise GradeError(f"{settings['cap'].where}: the cap is below {points(out_of)}.")
        self._chosen = {name for name, one in settings.items() if name != "cap" and one.is_yes()}
        self._accepted = {
            label(name.removeprefix("accept")) for name in self._chosen if name.startswith("accept")
        }
        last_run = marks.read(folder)
        self._has_new_total = last_run.out_of not in (0, out_of)
        rows = StudentRows(who, last_run.everyone_so_far(), notice)
        extensions, ownerless = rows.extensions(folder / "extensions.csv")
        self.deadlines = Deadlines(folder / "late-policy.txt", who, extensions)
        self._late_doubts = LateDoubts(self.deadlines, who, ownerless)
        self._late_doubts.give_notices(notice)
        self._overrides, self._ownerless = rows.overrides(folder / "overrides.csv", self._cap)
        self._unread_files = list(instructions.look_alikes(folder))
        for student in who.students:  # A doubt that is accepted must not go on to hold the zeros.
            student.doubts = holds.still_open(student.doubts, self._accepted, is_overridden=False)
        self._about_zeros = who.doubt_about_zeros() if "zero for no work" in self._chosen else None

    def decide(self, student: Student, raw: float | None, bonus: float, review: Review) -> Decision:
        """Work out the steps from a student's raw mark to their final one."""
        if raw is not None and review.unmarked:
            if not self.is_overridden(student):
                return Decision([])
            raw = None
        decision = self._decide(student, raw, bonus, review)
        final = adjusted(raw, decision.adjustments)
        if final is not None and self._is_deducted_by_lms(student):
            reason = f"Late: {self._lms} takes its own deduction from this mark"
            decision.adjustments.append(Adjustment(reason, final))
        return decision

    def doubts(self, student: Student, now: Standing, before: Standing | None) -> list[Doubt]:
        """List the doubts that come from the class list and the instructor's files."""
        doubts = list(student.doubts)
        if student.handed_in and student.draft:
            doubts.append(_DRAFT)
        if now.raw is not None:
            doubts += self._late_doubts.of(student)
            doubts += self._late_doubts.about_changed_work(now, before)
        if now.is_default_zero:
            doubts += self._late_doubts.about_ownerless_rows(student)
            doubts += filter(None, [self._about_zeros])
        if now.final is not None:
            doubts += self._unread_files
            doubts += self._ownerless
            doubts += [_MAY_BE_IN_A_GROUP] if student.may_be_in_a_group else []
        if self.is_overridden(student):
            doubts += self._about_the_override(student, now, before)
        return doubts

    def still_open(self, student: Student, doubts: Iterable[Doubt]) -> list[Doubt]:
        """Drop those of a student's doubts that the instructor has settled."""
        return holds.still_open(doubts, self._accepted, is_overridden=self.is_overridden(student))

    def is_overridden(self, student: Student) -> bool:
        """Say whether the instructor has given the student's whole mark."""
        override = self._overrides.get(student.id)
        return override is not None and not override.is_relative

    def is_taken_as_on_time(self, student: Student) -> bool:
        """Say whether the late policy passed the student over for want of a time."""
        timing = self.deadlines.timings[student.id]
        if not self.deadlines.applies or self.is_overridden(student):
            return False
        return student.handed_in and not (timing.submitted or timing.days or timing.is_extended)

    def _is_deducted_by_lms(self, student: Student) -> bool:
        is_late = self.deadlines.is_late_in_lms(student) and not student.has_borrowed_work
        return bool(self.deadlines.policy.lms_deducts) and is_late

    def _about_the_override(
        self, student: Student, now: Standing, before: Standing | None
    ) -> Iterator[Doubt]:
        amount = self._overrides[student.id].amount
        if amount and self._is_deducted_by_lms(student):
            yield Doubt(
                "lms_penalty",
                f"{self._lms} will take its late deduction from their override.",
                "Waive their lateness there, and download or pull the work again.",
                accept="deductions from overrides",
            )
        if before is None or before.final != amount:  # The override is new.
            return
        if amount and (self._has_new_total or _FOR_ANOTHER_TOTAL in before.doubts):
            yield _FOR_ANOTHER_TOTAL
        without = _mark_before_override(now)
        if without is None or without <= amount:
            return
        was_in_doubt = any(doubt.accept == _OVERTAKEN.accept for doubt in before.doubts)
        if was_in_doubt or (_mark_before_override(before) or 0) <= amount:
            detail = f"It is {points(amount)}, and they would have {points(without)} without it."
            yield replace(_OVERTAKEN, detail=detail)

    def _decide(
        self, student: Student, raw: float | None, bonus: float, review: Review
    ) -> Decision:
        made: list[Adjustment] = []
        if raw is not None:
            made, bonus = hand_marks.steps(review, raw, bonus)
            made += self._bonus_and_lateness(student, made[-1].score if made else raw, bonus)
        mark, override = adjusted(raw, made), self._overrides.get(student.id)
        is_zero = not self.is_overridden(student) and self._gets_zero(student)
        if is_zero:
            made, mark = [Adjustment("Nothing was handed in", 0)], 0
        if override is None:
            return Decision(made, is_default_zero=is_zero)
        if override.is_relative:
            return self._changed_by(override, made, mark)._replace(is_default_zero=is_zero)
        made.append(Adjustment(f"Set by the instructor{override.ending}", override.amount))
        if mark is None or override.amount >= mark:
            return Decision(made)
        concern = (
            f"The override of {points(override.amount)} is below the {points(mark)} that they "
            "would have without it."
        )
        return Decision(made, concern)

    def _changed_by(self, change: Override, made: list[Adjustment], mark: float | None) -> Decision:
        if mark is None:
            concern = f"The override of {change.amount:+g} has no mark to change. Give a whole one."
            return Decision(made, concern)
        final = round(min(max(mark + change.amount, 0), self._cap), 2)
        how = "Raised" if change.amount >= 0 else "Lowered"
        limit = f", up to the cap of {points(self._cap)}" * (mark + change.amount > self._cap)
        reason = f"{how} by the instructor, by {points(abs(change.amount))}{limit}{change.ending}"
        return Decision([*made, Adjustment(reason, final)])

    def _bonus_and_lateness(self, student: Student, mark: float, bonus: float) -> list[Adjustment]:
        made, timing = [], self.deadlines.timings[student.id]
        if bonus and "add bonus" in self._chosen:
            limit = f", up to the cap of {points(self._cap)}" * (mark + bonus > self._cap)
            mark = round(min(mark + bonus, self._cap), 2)
            made.append(Adjustment(f"Bonus of {points(bonus)} added{limit}", mark))
        if timing.is_extended:
            made.append(Adjustment(f"Extension until {timing.due:%Y-%m-%d %H:%M}", mark))
        if days := timing.days:
            percent = self.deadlines.policy.percent_off(days)
            reason = f"{days} day{'s' * (days > 1)} late: {points(percent)}% of full marks off"
            left = 0 if percent == 100 else max(0, mark - self._out_of * percent / 100)
            made.append(Adjustment(reason, round(left, 2)))
        return made

    def _gets_zero(self, student: Student) -> bool:
        if student.handed_in or student.excused or student.waived or student.doubts:
            return False
        dues = filter(None, (student.due, self.deadlines.timings[student.id].due))
        has_time = student.unreadable_due or any(due > datetime.now(due.tzinfo) for due in dues)
        return "zero for no work" in self._chosen and not has_time


def _mark_before_override(standing: Standing) -> float | None:
    """Go back through the steps, to the last mark that differs from the final one."""
    for mark in reversed([standing.raw, *(step.score for step in standing.adjustments)]):
        if mark != standing.final:
            return mark
    return standing.final
