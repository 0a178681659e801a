"""When each student's work was due, when it came, and whether the two make sense."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from grader.batch.class_list import ClassList
from grader.batch.lateness import read_late_policy
from grader.errors import GradeError
from grader.lms.archive import Notice
from grader.lms.student import Student
from grader.lms.times import parse_zone, spelled_out

_FAR = timedelta(days=21)
_ANOTHER_YEAR = timedelta(days=300)


class Extension(NamedTuple):
    """A row of extensions.csv."""

    due: datetime | None
    submitted: datetime | None
    where: str


class Timing(NamedTuple):
    due: datetime | None = None
    submitted: datetime | None = None
    is_extended: bool = False
    days: int = 0
    doubt: str = ""


class Deadlines:
    def __init__(
        self, path: Path, who: ClassList, extensions: Mapping[str, Extension], notice: Notice
    ) -> None:
        self._notice = notice
        pull = who.pull
        policy = self.policy = read_late_policy(path, needs_due=pull is None)
        self._follows_canvas = pull is not None and policy.due is None
        if pull:
            with suppress(GradeError):
                policy.zone = policy.zone or parse_zone(pull.time_zone, "")
            if policy.due and pull.due and policy.after(policy.due, pull.due):
                theirs = spelled_out(policy.in_zone(pull.due))
                notice(f"Canvas has the due date {theirs}. The one in {path.name} is used.")
            policy.due = policy.due or pull.due
            policy.canvas_deducts = policy.canvas_deducts if pull.deducts is None else pull.deducts
        self.applies = policy.is_set and not policy.canvas_deducts
        students = [student for student in who.students if student.handed_in]
        # A group's members share their work, and so the time at which it came.
        self._corrected = {
            one.group: extensions[one.id].submitted
            for one in students
            if one.group and one.id in extensions and extensions[one.id].submitted
        }
        self.timings = {one.id: self._timing(one, extensions.get(one.id)) for one in who.students}
        if self.applies:
            self._question_the_due_date(path, students)
            self._question_the_rest(students, goes_to_canvas=who.goes_to_canvas)
        elif not policy.canvas_deducts and (late := sum(bool(one.late) for one in students)):
            notice(f"Canvas has {late} submissions as late, and {path.name} sets no penalty.")

    def facts(self) -> list[str]:
        policy = self.policy
        if policy.canvas_deducts:
            unused = ", and late-policy.txt is not applied" * policy.is_set
            return [f"Late work: Canvas makes its own deduction from each mark{unused}."]
        if not (self.applies and policy.due):
            return []
        late = sum(timing.days > 0 for timing in self.timings.values())
        return [f"Due: {spelled_out(policy.in_zone(policy.due))}. Late: {late}."]

    def _timing(self, student: Student, extension: Extension | None) -> Timing:
        policy = self.policy
        submitted = extension.submitted if extension else None
        submitted = submitted or self._corrected.get(student.group) or student.submitted
        if extension and student.handed_in and not self.applies:
            why = "late-policy.txt sets no due date"
            why = "Canvas makes the deduction, so grant it there" if policy.canvas_deducts else why
            self._notice(f"{extension.where} has no effect: {why}.")
        if not self.applies or student.waived:
            due = (extension.due if extension else None) or student.due or policy.due
            due = None if student.waived else due
            return Timing(due and policy.in_zone(due), submitted and policy.in_zone(submitted))
        due, is_extended = self._due(student, extension)
        timing = Timing(
            due and policy.in_zone(due), submitted and policy.in_zone(submitted), is_extended
        )
        if due and student.handed_in:
            return self._with_days(
                student, timing, due, submitted, is_settled=bool(extension and extension.due)
            )
        return timing

    def _with_days(
        self,
        student: Student,
        timing: Timing,
        due: datetime,
        submitted: datetime | None,
        *,
        is_settled: bool,
    ) -> Timing:
        policy, is_extended = self.policy, timing.is_extended
        if submitted is None and student.late:
            counted = "no days, given the extension" if is_extended else "one day"
            self._notice(f"{student} is marked late, with no time; that counts as {counted}.")
            return timing._replace(days=0 if is_extended else 1)
        if submitted is None and student.unreadable_time:
            doubt = (
                f"Moodle's time for this work, '{student.unreadable_time}', cannot be read. Put it "
                "in extensions.csv, under `submitted`."
            )
            return timing._replace(doubt=doubt)
        days = policy.days_late(due, submitted) if submitted else 0
        if days and student.unreadable_due and not is_settled:
            doubt = (
                f"Moodle granted an extension until '{student.unreadable_due}', which cannot be "
                "read. Put it in extensions.csv."
            )
            return timing._replace(doubt=doubt)
        return timing._replace(days=days)

    def _due(self, student: Student, extension: Extension | None) -> tuple[datetime | None, bool]:
        """The latest that anybody has granted."""
        policy = self.policy
        due = (student.due if self._follows_canvas else None) or policy.due
        is_extended = False
        if due and student.due and policy.after(due, student.due) > timedelta():
            due, is_extended = student.due, True
        if not extension or not due:
            return due, is_extended
        for time in filter(None, (extension.due, extension.submitted)):
            if abs(policy.after(due, time)) > _ANOTHER_YEAR and time is extension.submitted:
                raise GradeError(
                    f"{extension.where}: {spelled_out(time)} is far from the due date."
                )
            if policy.after(due, time) > _ANOTHER_YEAR:
                self._notice(f"{extension.where}: is {spelled_out(time)} really meant?")
        if extension.due and policy.after(due, extension.due) < timedelta():
            self._notice(
                f"{extension.where}: {spelled_out(extension.due)} is before the due date, which "
                "stands."
            )
        elif extension.due:
            return extension.due, True
        return due, is_extended

    def _question_the_due_date(self, path: Path, students: Sequence[Student]) -> None:
        policy = self.policy
        times = [time for one in students if (time := self.timings[one.id].submitted)]
        if not (policy.due and times) or policy.due_is_right or self._follows_canvas:
            return
        gaps = [policy.after(policy.due, time) for time in times]
        nearest = min(map(abs, gaps))
        if nearest <= _FAR:
            return
        question = (
            f"{path}: the due date is read as {spelled_out(policy.in_zone(policy.due))}, which is "
            f"{nearest.days} days from the nearest submission. Correct it, or add the line "
            "`due is right = yes`."
        )
        # One or two students may well be weeks late, but not a class.
        if min(gaps) > _ANOTHER_YEAR or (min(gaps) > _FAR and len(gaps) > 2):
            raise GradeError(question)
        self._notice(question)

    def _question_the_rest(self, students: Sequence[Student], *, goes_to_canvas: bool) -> None:
        untimed = [
            one
            for one in students
            if one.late is None and not (self.timings[one.id].submitted or one.unreadable_time)
        ]
        if untimed:
            self._notice(
                f"{len(untimed)} submissions carry no time, so the late policy could not be "
                "applied to them. The `submitted` column of extensions.csv can supply one."
            )
        is_anybody_late = any(timing.days for timing in self.timings.values())
        if goes_to_canvas and is_anybody_late and self.policy.canvas_deducts is None:
            self._notice(
                "Canvas's own late policy, if the course has one, would deduct a second time from "
                "these marks. Look under Gradebook, Settings, Late Policies, and put `canvas "
                "deducts = yes` or `no` in late-policy.txt before you upload."
            )
