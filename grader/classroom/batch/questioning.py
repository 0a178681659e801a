"""Gathers every doubt about one student's mark, from wherever it may come."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from grader.classroom.batch import environment
from grader.classroom.batch.marks import Marks, Standing
from grader.classroom.batch.policy import Policy
from grader.classroom.batch.record import Record
from grader.classroom.doubt import Doubt
from grader.classroom.lms.student import Student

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


@dataclass(frozen=True)
class Questioning:
    policy: Policy
    about_the_key: Doubt | None
    before: Marks  # from the last run

    def doubts(
        self, student: Student, record: Record, standing: Standing, by_markers: list[Doubt]
    ) -> list[Doubt]:
        """List the doubts about a student's mark that the instructor has not settled."""
        found = self.policy.doubts(student, standing, self.before.students.get(student.id))
        found += environment.doubts(record)
        if record.status == "graded":
            found += filter(None, [self.about_the_key])
            found += by_markers
            found += _about_the_files(student, record)
        if student.excused:  # No mark of theirs goes to the LMS.
            return []
        return self.policy.still_open(student, found)


def _about_the_files(student: Student, record: Record) -> Iterator[Doubt]:
    required = [check for check in record.checks if not check.extra]
    if student.unread and any(check.status == "not_attempted" for check in required):
        yield replace(_UNREAD_FILES, detail=student.unread[0])
    if student.attempts > 1 and not record.score:
        yield _EMPTY_LAST_ATTEMPT
