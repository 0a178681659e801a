"""Reads the late policy, and works out when each student's work was due and how late it was."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from grader.classroom.batch.class_list import ClassList
from grader.classroom.batch.instructions import Extension, read_settings
from grader.classroom.lms.dates import parse_time, parse_zone, spelled_out
from grader.classroom.lms.student import Student
from grader.errors import GradeError

_SETTINGS = (
    *("due", "percent per day", "grace minutes", "zero after days", "time zone"),
    *("canvas deducts", "moodle deducts", "due is right"),
)


@dataclass
class LatePolicy:
    """The settings of late-policy.txt, and the arithmetic of lateness under them."""

    due: datetime | None = None
    zone: tzinfo | None = None
    percent_per_day: float = 0
    grace_minutes: float = 0
    zero_after_days: float = math.inf
    is_set: bool = False
    lms_deducts: bool | None = None  # whether it has a late policy of its own; None if unknown
    due_is_right: bool = False

    def in_zone(self, time: datetime) -> datetime:
        """Convert a time to the policy's time zone, if it has one."""
        if time.tzinfo and self.zone:
            return time.astimezone(self.zone)
        return time.replace(tzinfo=time.tzinfo or self.zone)

    def after(self, due: datetime, time: datetime) -> timedelta:
        """Return `time` minus `due` in whole minutes, which is negative if `time` is earlier.

        Seconds are dropped, so work at 23:59:30 meets a deadline of 23:59.
        """
        if (self.in_zone(due).tzinfo is None) != (self.in_zone(time).tzinfo is None):
            raise GradeError(
                f"Only one of the times {due:%Y-%m-%d %H:%M%z} and {time:%Y-%m-%d %H:%M%z} has a "
                "time zone. Set `time zone` in late-policy.txt."
            )
        # Where a change of the clocks leaves doubt, the student has the benefit of it.
        return min(self._instants(time)) - max(self._instants(due))

    def days_late(self, due: datetime, time: datetime) -> int:
        """Count the days by which `time` is after `due`, rounding up.

        Return 0 within the grace period. Each day ends at the same clock time as `due`, so when the
        clocks change, a day may last 23 or 25 hours.
        """
        over = self.after(due, time)
        if over <= timedelta(minutes=self.grace_minutes):
            return 0
        clock = self.in_zone(due).replace(tzinfo=None if self.zone else due.tzinfo)
        days = max(1, over.days - 1)
        while self.after(clock + timedelta(days=days), time) > timedelta():
            days += 1
        return days

    def percent_off(self, days: int) -> float:
        """Return the percentage of full marks that this many days of lateness cost."""
        return 100 if days > self.zero_after_days else min(100, days * self.percent_per_day)

    def _instants(self, time: datetime) -> list[datetime]:
        """List the moments that a local time may mean, ignoring seconds.

        When the clocks go back, a time such as 01:30 happens twice, so there are two different
        moments.
        """
        time = time.replace(second=0, microsecond=0)
        if time.tzinfo and not isinstance(time.tzinfo, ZoneInfo):
            return [time]
        zone = time.tzinfo or self.zone or timezone.utc
        return [time.replace(tzinfo=zone, fold=fold).astimezone(timezone.utc) for fold in (0, 1)]


def read_late_policy(path: Path, *, needs_due: bool = True) -> LatePolicy:
    """Read late-policy.txt.

    Raise GradeError if it has a due date but no penalty or, when `needs_due` is true, a penalty but
    no due date.
    """
    settings, policy = read_settings(path, _SETTINGS), LatePolicy()
    for name, setting in settings.items():
        if name == "due":
            policy.due = parse_time(*setting)
        elif name == "time zone":
            policy.zone = parse_zone(*setting)
        elif name in ("canvas deducts", "moodle deducts"):
            policy.lms_deducts = setting.is_yes()
        elif name == "due is right":
            policy.due_is_right = setting.is_yes()
        else:
            setattr(policy, name.replace(" ", "_"), setting.number())
    if policy.due and isinstance(policy.due.tzinfo, ZoneInfo):
        policy.zone = policy.zone or policy.due.tzinfo
    policy.is_set = "percent per day" in settings or "zero after days" in settings
    if bool(policy.due) != policy.is_set and (policy.due or needs_due):
        raise GradeError(
            f"{path} needs both `due` and either `percent per day` or `zero after days`."
        )
    return policy


class Timing(NamedTuple):
    """When one student's work was due and was handed in, and how many days late it counts as."""

    due: datetime | None = None
    submitted: datetime | None = None
    is_extended: bool = False
    days: int = 0  # that the late policy charges for


class Deadlines:
    """Works out when each student's work was due, when it was handed in, and how late it is.

    It uses the late policy in the file `path`, the dates from the LMS, and the students'
    extensions.
    """

    def __init__(
        self, path: Path, class_list: ClassList, extensions: Mapping[str, Extension]
    ) -> None:
        pull = class_list.pull
        policy = self.policy = read_late_policy(path, needs_due=pull is None)
        self.follows_canvas = pull is not None and policy.due is None  # for each due date
        if pull:
            with suppress(GradeError):
                policy.zone = policy.zone or parse_zone(pull.time_zone, "")
            policy.due = policy.due or pull.due
            if pull.deducts is not None:
                policy.lms_deducts = pull.deducts
        self.applies = policy.is_set and not policy.lms_deducts  # We make the deductions.
        self.extensions = extensions
        self.lms = class_list.lms_with_late_policy or "The LMS"  # as a sentence begins
        # A group's members share their work, and so the time at which it came.
        self._group_times: dict[str, datetime] = {}
        for student in class_list.students:
            row = extensions.get(student.id)
            if student.handed_in and student.group and row and row.submitted:
                self._group_times[student.group] = row.submitted
        self.timings = {
            student.id: self.timing(student, extensions.get(student.id))
            for student in class_list.students
        }

    def facts(self) -> list[str]:
        """Return the lines about lateness for the batch's summary."""
        policy = self.policy
        if policy.lms_deducts:
            unused = ", and late-policy.txt is not applied" if policy.is_set else ""
            return [f"Late work: {self.lms} makes its own deduction from each mark{unused}."]
        if not (self.applies and policy.due):
            return []
        late = sum(timing.days > 0 for timing in self.timings.values())
        return [f"Due: {spelled_out(policy.in_zone(policy.due))}. Late: {late}."]

    def timing(self, student: Student, extension: Extension | None) -> Timing:
        """Return when a student's work was due and was handed in, and how many days late it is.

        `extension` is the row of extensions.csv to apply, if any.
        """
        policy = self.policy
        submitted = self._group_times.get(student.group, student.submitted)
        if extension and extension.submitted:
            submitted = extension.submitted
        shown = policy.in_zone(submitted) if submitted else None
        if student.waived:
            return Timing(None, shown)
        if not self.applies:
            due = student.due or policy.due
            if extension and extension.due:
                due = extension.due
            return Timing(policy.in_zone(due) if due else None, shown)
        due, is_extended = self._latest_due_date(student, extension)
        days = 0
        if due and submitted and student.handed_in:
            days = policy.days_late(due, submitted)
        elif due and student.late and not is_extended:
            days = 1  # Canvas's zip says only that the work is late, so this mark is held.
        return Timing(policy.in_zone(due) if due else None, shown, is_extended, days)

    def is_late_in_lms(self, student: Student) -> bool:
        """Say whether the LMS counts the student's submission as late, ignoring extensions.csv."""
        if student.late is not None:
            return student.late
        due = student.due or self.policy.due
        if not (due and student.submitted and student.handed_in):
            return False
        return self.policy.after(due, student.submitted) > timedelta()

    def is_deducted_by_lms(self, student: Student) -> bool:
        """Say whether the LMS will take its own late deduction from this student's mark."""
        is_late = self.is_late_in_lms(student) and not student.has_borrowed_work
        return bool(self.policy.lms_deducts) and is_late

    def _latest_due_date(
        self, student: Student, extension: Extension | None
    ) -> tuple[datetime | None, bool]:
        """Return the student's due date, and whether it comes from an extension.

        It is the latest of the usual date, their date in the LMS and their date in extensions.csv.
        """
        policy = self.policy
        due = student.due if self.follows_canvas and student.due else policy.due
        if due is None:
            return None, False
        is_extended = False
        if student.due and policy.after(due, student.due) > timedelta():
            due, is_extended = student.due, True
        if extension and extension.due and policy.after(due, extension.due) >= timedelta():
            due, is_extended = extension.due, True
        return due, is_extended
