"""Raises the doubts about marks whose late penalty may be wrong."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from msgspec.structs import replace

from grader.classroom.batch.class_list import ClassList
from grader.classroom.batch.deadlines import Deadlines, Timing
from grader.classroom.batch.instructions import Extension, doubt_about_unknown_name
from grader.classroom.batch.marks import StudentMark
from grader.classroom.doubt import Doubt, Notice, Notify
from grader.classroom.lms.dates import spelled_out
from grader.classroom.lms.student import Student
from grader.errors import GradeError

_FAR = timedelta(days=21)
_ANOTHER_YEAR = timedelta(days=300)
_WHERE_TO_LOOK = {
    "Canvas": "Gradebook, Settings, Late Policies",
    "Moodle": "the assignment's settings, Grade penalties",
}

_LATE_WITHOUT_A_TIME = Doubt(
    "lateness",
    "Canvas's zip says that their work is late, but not how late. It is counted as one day, or "
    "as none with an extension.",
    "Grade the folder that `grade canvas pull` writes, which has the times. Or put each time in "
    "extensions.csv, under `submitted`.",
    accept="one day late",
)
_NO_TIME = Doubt(
    "lateness",
    "There is a late policy, but their work carries no time. It is counted as on time.",
    "Put each time in extensions.csv, under `submitted`.",
    accept="work without a time",
)
_UNREADABLE_TIME = Doubt(
    "lateness",
    "Moodle's time for their work cannot be read.",
    "Download the worksheet in English, or put each time in extensions.csv, under `submitted`.",
)
_UNREADABLE_DUE = Doubt(
    "lateness",
    "Moodle gives them a due date that cannot be read.",
    "Download the worksheet in English, or put each date in extensions.csv, under `due`.",
)
_TIME_OF_OTHER_WORK = Doubt(
    "lateness",
    "Their work has changed since its time was put in extensions.csv.",
    "Correct or clear that time, under `submitted`.",
    accept="new work at the old time",
)
_HANDED_IN_AGAIN = Doubt(
    "work",
    "The worksheet shows that they have handed in again, but the input has the same work.",
    "Download the submissions again.",
    accept="the same work again",
)
_EARLY_EXTENSION = Doubt(
    "lateness",
    "They are penalised, and their extension ends before their due date, so it has no effect.",
    "Correct that row of extensions.csv, or delete it.",
)
_DISTANT_EXTENSION = Doubt(
    "lateness",
    "They are spared a penalty by an extension that may be in the wrong year.",
    "Correct that row of extensions.csv.",
    accept="distant extensions",
)


class LateDoubts:
    """Finds the doubts about each student's lateness.

    `ownerless` has the rows of extensions.csv that match no student, keyed by the name written in
    the row. The constructor raises GradeError for a date that is too far off to be right.
    """

    def __init__(
        self, deadlines: Deadlines, class_list: ClassList, ownerless: Mapping[str, Extension]
    ) -> None:
        self._deadlines = deadlines
        self._policy = deadlines.policy
        self._class_list = class_list
        self._lms = class_list.lms_with_late_policy
        self._ownerless = ownerless
        self._refuse_distant_times()
        self._far_due_date = self._doubt_about_due_date()

    def of(self, student: Student) -> list[Doubt]:
        """List the doubts about the lateness of a student who handed in work."""
        if student.waived:
            return []
        doubts = list(self._about_the_lms(student))
        if self._deadlines.applies:
            timing = self._deadlines.timings[student.id]
            doubts += self._about_the_time(student, timing)
            doubts += self._about_the_due_date(student, timing)
            doubts += self._about_their_extension(student, timing)
        return doubts + self.about_ownerless_rows(student)

    def about_ownerless_rows(self, student: Student) -> list[Doubt]:
        """List a doubt for each row of extensions.csv that may have been meant for `student`.

        Such a row has a name that matches nobody, and would change this student's mark if it were
        applied to them.
        """
        return [
            doubt_about_unknown_name("lateness", name, row.where)
            for name, row in self._ownerless.items()
            if self._would_change(student, row)
        ]

    def about_changed_work(self, now: StudentMark, before: StudentMark | None) -> Iterator[Doubt]:
        """Yield a doubt if a student's files changed but their hand-in time did not, or vice versa.

        New files with the old time, or a new time with the old files, suggest that the download or
        the list of times is out of date. `now` and `before` are the student's marks in this run and
        the last.
        """
        if before is None or not before.work:
            return
        is_same_work = before.work == now.work
        if now.time_given and now.time_given == before.time_given:
            is_in_doubt = not is_same_work or _TIME_OF_OTHER_WORK.is_among(before.doubts)
            if is_in_doubt and self._deadlines.applies:
                yield _TIME_OF_OTHER_WORK
        has_moved = before.time_listed and now.time_listed not in ("", before.time_listed)
        if is_same_work and (has_moved or _HANDED_IN_AGAIN.is_among(before.doubts)):
            yield _HANDED_IN_AGAIN

    def give_notices(self, notify: Notify) -> None:
        """Warn the instructor if there are late submissions or extensions, but no late policy."""
        if self._deadlines.applies or self._policy.lms_deducts:
            return
        if late := sum(bool(student.late) for student in self._class_list.students):
            notify(
                Notice(
                    "no_late_penalty",
                    f"Canvas has {late} submissions as late, and late-policy.txt sets no penalty.",
                )
            )
        for student in self._class_list.students:
            if student.handed_in and (row := self._deadlines.extensions.get(student.id)):
                notify(
                    Notice(
                        "extension_unused",
                        f"{row.where} has no effect: late-policy.txt sets no due date.",
                    )
                )

    def _would_change(self, student: Student, row: Extension) -> bool:
        """Say whether applying the extension `row` to this student would change their mark."""
        deadlines = self._deadlines
        if not student.handed_in:  # They would get no zero while their time has not run out.
            return bool(row.due and row.due > datetime.now(row.due.tzinfo))
        if self._policy.lms_deducts:
            return deadlines.is_late_in_lms(student)
        if own := deadlines.extensions.get(student.id):
            row = Extension(row.due or own.due, row.submitted or own.submitted, row.where)
        days, days_with_it = deadlines.timings[student.id].days, deadlines.timing(student, row).days
        is_another_time = row.submitted != (own.submitted if own else None)
        return days_with_it < days or (days_with_it > days and is_another_time)

    def _about_the_lms(self, student: Student) -> Iterator[Doubt]:
        """Yield a doubt for each way in which the LMS's late deduction may be wrong for a student.

        The LMS may deduct on top of the grader's own penalty, miss a group's late work, or not know
        of the student's extension.
        """
        lms, deadlines = self._lms, self._deadlines
        is_late = deadlines.is_late_in_lms(student)
        is_unknown = lms and self._policy.lms_deducts is None
        is_dealt_with_here = deadlines.applies or student.id in deadlines.extensions
        if is_unknown and is_dealt_with_here and (is_late or deadlines.timings[student.id].days):
            question = f"Look in {lms} under {_WHERE_TO_LOOK[lms]}."
            if self._class_list.layout != lms.lower():
                question += f" It deducts only if the work was handed in to {lms} itself."
            yield Doubt(
                "lms_penalty",
                f"Their work is late, and {lms} may deduct a second time under its own policy.",
                f"{question} Then add `{lms.lower()} deducts = yes` or `{lms.lower()} deducts = "
                "no` to late-policy.txt.",
            )
        if self._policy.lms_deducts and is_late and student.has_borrowed_work:
            yield Doubt(
                "lateness",
                f"Their group's work is late, but {lms or 'the LMS'} has no work of their own to "
                "deduct from.",
                "Give an override that includes the deduction.",
                accept="no deduction for partners",
            )
        may_be_late = is_late or (student.late is None and not (student.due or self._policy.due))
        if self._policy.lms_deducts and may_be_late and student.id in deadlines.extensions:
            yield Doubt(
                "lms_penalty",
                f"{lms or 'The LMS'} makes the late deduction, and does not know of their row in "
                "extensions.csv.",
                "Grant the extension there, delete the row, and download or pull the work again.",
            )

    def _about_the_time(self, student: Student, timing: Timing) -> Iterator[Doubt]:
        """Yield a doubt if it is not known when the work was handed in."""
        if timing.submitted or timing.due is None:
            return
        policy = self._policy
        if student.late:
            costs_everything = policy.percent_off(timing.days) == 100 and not policy.grace_minutes
            if not costs_everything:
                yield _LATE_WITHOUT_A_TIME
        elif student.unreadable_time:
            yield replace(_UNREADABLE_TIME, detail=f"It says '{student.unreadable_time}'.")
        elif student.late is None:
            yield _NO_TIME

    def _about_the_due_date(self, student: Student, timing: Timing) -> Iterator[Doubt]:
        """Yield a doubt if the due date is unreadable, implausible or at odds with Canvas's."""
        policy, pull = self._policy, self._class_list.pull
        row = self._deadlines.extensions.get(student.id)
        if timing.days and student.unreadable_due and not (row and row.due):
            yield replace(_UNREADABLE_DUE, detail=f"It says '{student.unreadable_due}'.")
        if self._far_due_date and timing.submitted:
            yield self._far_due_date
        if policy.due_is_right or self._deadlines.follows_canvas or timing.is_extended:
            return
        if not (pull and timing.submitted):
            return
        theirs = student.due or pull.due
        if theirs and policy.days_late(theirs, timing.submitted) != timing.days:
            yield Doubt(
                "lateness",
                f"Their due date in Canvas is {spelled_out(policy.in_zone(theirs))}, and the one "
                "in late-policy.txt gives them another penalty.",
                "Take `due` out of late-policy.txt, or add the line `due is right = yes`.",
            )

    def _about_their_extension(self, student: Student, timing: Timing) -> Iterator[Doubt]:
        """Yield a doubt if the student's extension looks like a typing mistake.

        It does if it ends before the usual due date, or about a year or more after it.
        """
        row = self._deadlines.extensions.get(student.id)
        usual = self._deadlines.timing(student, None).due
        if not (row and row.due and usual):
            return
        detail = f"{row.where} says {spelled_out(row.due)}."
        later_by = self._policy.after(usual, row.due)
        if later_by < timedelta() and timing.days:
            yield replace(_EARLY_EXTENSION, detail=detail)
        if later_by > _ANOTHER_YEAR and self._deadlines.timing(student, None).days:
            yield replace(_DISTANT_EXTENSION, detail=detail)

    def _refuse_distant_times(self) -> None:
        """Raise GradeError if extensions.csv has a hand-in time over 300 days from the deadline."""
        due = self._policy.due
        if not (due and self._deadlines.applies):
            return
        for row in self._deadlines.extensions.values():
            if row.submitted and abs(self._policy.after(due, row.submitted)) > _ANOTHER_YEAR:
                time = spelled_out(row.submitted)
                raise GradeError(f"{row.where}: {time} is far from the due date.")

    def _doubt_about_due_date(self) -> Doubt | None:
        """Return a doubt if the due date looks mistyped: no work was handed in within weeks of it.

        Raise GradeError instead if the date is so early that it cannot be right.
        """
        policy, deadlines = self._policy, self._deadlines
        if not (deadlines.applies and policy.due):
            return None
        if policy.due_is_right or deadlines.follows_canvas:
            return None
        times = [
            deadlines.timings[student.id].submitted
            for student in self._class_list.students
            if student.handed_in
        ]
        gaps = [policy.after(policy.due, time) for time in times if time]
        nearest = min(map(abs, gaps), default=timedelta())
        if nearest <= _FAR:
            return None
        due = spelled_out(policy.in_zone(policy.due))
        why = (
            f"The due date in late-policy.txt is read as {due}, which is {nearest.days} days "
            "from the nearest submission."
        )
        step = "Correct it, or add the line `due is right = yes`."
        # One or two students may well be weeks late, but not a class.
        if min(gaps) > _ANOTHER_YEAR or (min(gaps) > _FAR and len(gaps) > 2):
            raise GradeError(f"{why} {step}")
        return Doubt("lateness", why, step)
