"""When each student's work was due, when it came, and how many days late that makes it."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from grader.classroom.batch.class_list import ClassList
from grader.classroom.batch.lateness import read_late_policy
from grader.classroom.lms.student import Student
from grader.classroom.lms.times import parse_zone, spelled_out
from grader.errors import GradeError


class Extension(NamedTuple):
    """A row of extensions.csv."""

    due: datetime | None
    submitted: datetime | None
    where: str


class Timing(NamedTuple):
    due: datetime | None = None
    submitted: datetime | None = None
    is_extended: bool = False
    days: int = 0  # that the late policy charges for


class Deadlines:
    def __init__(self, path: Path, who: ClassList, extensions: Mapping[str, Extension]) -> None:
        pull = who.pull
        policy = self.policy = read_late_policy(path, needs_due=pull is None)
        self.follows_canvas = pull is not None and policy.due is None
        if pull:
            with suppress(GradeError):
                policy.zone = policy.zone or parse_zone(pull.time_zone, "")
            policy.due = policy.due or pull.due
            if pull.deducts is not None:
                policy.lms_deducts = pull.deducts
        self.applies = policy.is_set and not policy.lms_deducts
        self.extensions = extensions
        self._lms = who.lms_with_late_policy or "The LMS"
        # A group's members share their work, and so the time at which it came.
        self._corrected = {
            one.group: extensions[one.id].submitted
            for one in who.students
            if one.handed_in and one.group and one.id in extensions and extensions[one.id].submitted
        }
        self.timings = {one.id: self.timing(one, extensions.get(one.id)) for one in who.students}

    def facts(self) -> list[str]:
        policy = self.policy
        if policy.lms_deducts:
            unused = ", and late-policy.txt is not applied" * policy.is_set
            return [f"Late work: {self._lms} makes its own deduction from each mark{unused}."]
        if not (self.applies and policy.due):
            return []
        late = sum(timing.days > 0 for timing in self.timings.values())
        return [f"Due: {spelled_out(policy.in_zone(policy.due))}. Late: {late}."]

    def timing(self, student: Student, extension: Extension | None) -> Timing:
        """Work out a student's times, as they would be with this row of extensions.csv."""
        policy = self.policy
        submitted = extension.submitted if extension else None
        submitted = submitted or self._corrected.get(student.group) or student.submitted
        shown = submitted and policy.in_zone(submitted)
        if student.waived:
            return Timing(None, shown)
        if not self.applies:
            due = (extension.due if extension else None) or student.due or policy.due
            return Timing(due and policy.in_zone(due), shown)
        due, is_extended = self._latest_due_date(student, extension)
        days = 0
        if due and submitted and student.handed_in:
            days = policy.days_late(due, submitted)
        elif due and student.late and not is_extended:
            days = 1  # Canvas's zip says only that the work is late, so this mark is held.
        return Timing(due and policy.in_zone(due), shown, is_extended, days)

    def is_late_in_lms(self, student: Student) -> bool:
        """Say whether the LMS has the work as late. It knows nothing of extensions.csv."""
        if student.late is not None:
            return student.late
        due = student.due or self.policy.due
        if not (due and student.submitted and student.handed_in):
            return False
        return self.policy.after(due, student.submitted) > timedelta()

    def _latest_due_date(
        self, student: Student, extension: Extension | None
    ) -> tuple[datetime | None, bool]:
        """Find the latest date that anybody has granted, and whether that is an extension."""
        policy = self.policy
        due = (student.due if self.follows_canvas else None) or policy.due
        if due is None:
            return None, False
        is_extended = False
        if student.due and policy.after(due, student.due) > timedelta():
            due, is_extended = student.due, True
        if extension and extension.due and policy.after(due, extension.due) >= timedelta():
            due, is_extended = extension.due, True
        return due, is_extended
