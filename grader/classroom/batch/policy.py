"""Turns a raw mark into a final one, by markers' points, the bonus, lateness and any override."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path

from grader.classroom.batch import instructions
from grader.classroom.batch.class_list import ClassList
from grader.classroom.batch.deadlines import Deadlines, Timing
from grader.classroom.batch.instructions import Override, StudentRows
from grader.classroom.batch.student_results import Adjustment, Decision, adjusted
from grader.classroom.doubt import Doubt, Notify
from grader.classroom.lms.cells import label
from grader.classroom.lms.dates import spelled_out
from grader.classroom.lms.student import Student
from grader.classroom.review.scoring import Review
from grader.errors import GradeError
from grader.grading.report.words import points

_SETTINGS = ("add bonus", "cap", "zero for no work", "accept ...")
# An override says what the mark is. It cannot say whose it is, or what the LMS will do with it.
_OUTLAST_AN_OVERRIDE = ("owner", "override", "lms_penalty", "overwrite")


class Policy:
    """The instructor's marking settings, deadlines and overrides, read from the results folder.

    `earlier` maps the id of each student in an earlier run to their names, so that an extension or
    override for somebody who has since left can be recognised.
    """

    def __init__(
        self,
        folder: Path,
        class_list: ClassList,
        out_of: float,
        earlier: Mapping[str, list[str]],
        notify: Notify,
    ) -> None:
        self.out_of = out_of
        settings = instructions.read_settings(folder / "mark-policy.txt", _SETTINGS)
        cap = settings.pop("cap", None)
        self._cap = cap.number() if cap else out_of
        if cap and self._cap < out_of:
            raise GradeError(f"{cap.where}: the cap is below {points(out_of)}.")
        chosen = {name for name, setting in settings.items() if setting.is_yes()}
        self._adds_bonus = "add bonus" in chosen
        self.gives_zeros = "zero for no work" in chosen
        self._accepted = {
            label(name.removeprefix("accept")) for name in chosen if name.startswith("accept")
        }
        rows = StudentRows(class_list.students, earlier, notify)
        extensions, self.ownerless_extensions = rows.extensions(folder / "extensions.csv")
        self.deadlines = Deadlines(folder / "late-policy.txt", class_list, extensions)
        self.overrides, self.ownerless_overrides = rows.overrides(
            folder / "overrides.csv", self._cap
        )
        for student in class_list.students:
            # A doubt that is accepted must not go on to withhold a zero for no work.
            student.doubts = self._not_accepted(student.doubts)

    def decide(self, student: Student, raw: float | None, bonus: float, review: Review) -> Decision:
        """Work out the adjustments that turn a student's raw mark into their final mark.

        `raw` is the mark from the checks, or None if nothing was graded. `bonus` is the points from
        extra tasks, and `review` has the points that markers gave by hand.
        """
        if raw is not None and review.unmarked:
            if not self.is_overridden(student):
                return Decision([])
            raw = None
        steps: list[Adjustment] = []
        if raw is not None:
            steps, bonus = _from_markers(review, raw, bonus)
            steps += self._bonus_and_lateness(student, steps[-1].score if steps else raw, bonus)
        is_zero = self._gets_zero(student)
        if is_zero:
            steps = [Adjustment("Nothing was handed in", 0)]
        concern = ""
        if override := self.overrides.get(student.id):
            mark = adjusted(raw, steps)
            concern = _concern_about(override, mark)
            if not override.is_relative:
                steps.append(_set_by(override))
            elif mark is not None:
                steps.append(self._changed_by(override, mark))
        final = adjusted(raw, steps)
        is_deducted_by_lms = self.deadlines.is_deducted_by_lms(student)
        if final is not None and is_deducted_by_lms:
            reason = f"Late: {self.deadlines.lms} takes its own deduction from this mark"
            steps.append(Adjustment(reason, final))
        timing = self.deadlines.timings[student.id]
        lateness = _times(timing) if steps and (timing.days or is_deducted_by_lms) else ""
        return Decision(steps, concern, is_zero, lateness)

    def still_open(self, student: Student, doubts: Iterable[Doubt]) -> list[Doubt]:
        """Return the doubts about a student that the instructor has not settled.

        A doubt is settled by an `accept` line in mark-policy.txt or, for most doubts, by an
        override that replaces the mark.
        """
        remaining = self._not_accepted(doubts)
        if self.is_overridden(student):
            return [doubt for doubt in remaining if doubt.kind in _OUTLAST_AN_OVERRIDE]
        return remaining

    def is_overridden(self, student: Student) -> bool:
        """Say whether overrides.csv sets the student's mark outright, not by a change like +5."""
        override = self.overrides.get(student.id)
        return override is not None and not override.is_relative

    def whole_overrides(self) -> set[Adjustment]:
        """Return an `Adjustment` for each mark that the instructor has replaced with a fixed value.

        Relative overrides, such as +5, are left out.
        """
        overrides = self.overrides.values()
        return {_set_by(override) for override in overrides if not override.is_relative}

    def is_taken_as_on_time(self, student: Student) -> bool:
        """Say whether a student gets no late penalty only because their hand-in time is unknown."""
        timing = self.deadlines.timings[student.id]
        if not self.deadlines.applies or self.is_overridden(student):
            return False
        return student.handed_in and not (timing.submitted or timing.days or timing.is_extended)

    def _not_accepted(self, doubts: Iterable[Doubt]) -> list[Doubt]:
        """Return the distinct doubts that the instructor has not dismissed in mark-policy.txt."""
        remaining = []
        for doubt in dict.fromkeys(doubts):
            if not (doubt.accept and label(doubt.accept) in self._accepted):
                remaining.append(doubt)
        return remaining

    def _bonus_and_lateness(self, student: Student, mark: float, bonus: float) -> list[Adjustment]:
        """Return the adjustments to `mark` for the bonus, any extension and any late penalty."""
        steps, timing = [], self.deadlines.timings[student.id]
        if bonus and self._adds_bonus:
            reason = f"Bonus of {points(bonus)} added{self._cap_note(mark + bonus)}"
            mark = round(min(mark + bonus, self._cap), 2)
            steps.append(Adjustment(reason, mark))
        if timing.is_extended:
            steps.append(Adjustment(f"Extension until {timing.due:%Y-%m-%d %H:%M}", mark))
        if timing.days:
            percent = self.deadlines.policy.percent_off(timing.days)
            days = "1 day" if timing.days == 1 else f"{timing.days} days"
            reason = f"{days} late: {points(percent)}% of full marks off"
            left = 0 if percent == 100 else max(0, mark - self.out_of * percent / 100)
            steps.append(Adjustment(reason, round(left, 2)))
        return steps

    def _gets_zero(self, student: Student) -> bool:
        """Say whether the student gets a zero for handing in nothing by their due date."""
        if not self.gives_zeros or student.handed_in or self.is_overridden(student):
            return False
        if student.excused or student.waived or student.doubts or student.unreadable_due:
            return False
        dues = filter(None, (student.due, self.deadlines.timings[student.id].due))
        return not any(due > datetime.now(due.tzinfo) for due in dues)

    def _changed_by(self, change: Override, mark: float) -> Adjustment:
        """Return the adjustment for an override that raises or lowers `mark`, such as +5."""
        wanted = mark + change.amount
        how = "Raised" if change.amount >= 0 else "Lowered"
        reason = f"{how} by the instructor, by {points(abs(change.amount))}{self._cap_note(wanted)}"
        return Adjustment(_with_comment(reason, change), round(min(max(wanted, 0), self._cap), 2))

    def _cap_note(self, wanted: float) -> str:
        """Return text such as ", up to the cap of 100" if `wanted` exceeds the cap, or else "".

        `wanted` is a mark before capping, and the cap is the highest mark allowed.
        """
        return f", up to the cap of {points(self._cap)}" if wanted > self._cap else ""


def _from_markers(review: Review, raw: float, bonus: float) -> tuple[list[Adjustment], float]:
    """List the steps by which hand marking changes a mark, and return them with the new bonus.

    `raw` is the mark from the checks alone, and `bonus` is the bonus from the checks alone. There
    is a step for each function whose points a marker changed, and one for all the written answers.
    """
    steps, mark = [], raw
    for function in review.functions:
        if not function.change:
            continue
        reason = f"{function.name}: {function.change:+g} from a marker"
        if function.extra:
            bonus = round(bonus + function.change, 6)
            steps.append(Adjustment(f"{reason}, toward the bonus", mark))
        else:
            mark = round(mark + function.change, 6)
            steps.append(Adjustment(reason, mark))
    if review.answers:
        earned = sum(answer.score or 0 for answer in review.answers)
        most = sum(answer.max_score for answer in review.answers)
        reason = f"Answers, marked by a person: {points(earned)} of {points(most)}"
        steps.append(Adjustment(reason, round(mark + earned, 6)))
    return steps, bonus


def _times(timing: Timing) -> str:
    """Say when late work was handed in and when it was due, as far as those are known."""
    sentences = []
    if timing.submitted:
        came = timing.submitted
        if came.tzinfo and timing.due and timing.due.tzinfo:  # so that the two can be compared
            came = came.astimezone(timing.due.tzinfo)
        sentences.append(f"Handed in on {spelled_out(came)}.")
    if timing.due:
        sentences.append(f"Due on {spelled_out(timing.due)}.")
    return " ".join(sentences)


def _set_by(override: Override) -> Adjustment:
    """Return an `Adjustment` that sets the mark to the number in the instructor's override."""
    return Adjustment(_with_comment("Set by the instructor", override), override.amount)


def _with_comment(reason: str, override: Override) -> str:
    return f"{reason}: {override.comment}" if override.comment else reason


def _concern_about(override: Override, mark: float | None) -> str:
    """Return a warning if the instructor's override of `mark` looks mistaken, or else "".

    It looks mistaken if it replaces `mark` with a lower one, or if it is a change such as +2 and
    `mark` is None.
    """
    if override.is_relative and mark is None:
        return f"The override of {override.amount:+g} has no mark to change. Give a whole one."
    if not override.is_relative and mark is not None and override.amount < mark:
        return (
            f"The override of {points(override.amount)} is below the {points(mark)} that they "
            "would have without it."
        )
    return ""
