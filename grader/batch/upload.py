"""Decides which cells of a gradebook are filled in. None that holds somebody else's mark is."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from grader.batch.marks import Entered, Marks, Standing, is_same_mark
from grader.batch.policy import Policy
from grader.doubt import Doubt
from grader.lms.archive import Notice
from grader.lms.gradebook import Gradebook
from grader.lms.roster import CANVAS, MOODLE
from grader.lms.student import Person, Student
from grader.report.words import points

_TRUSTED_FOR = timedelta(days=1)  # a download, once an upload has been made from it

_SOMEBODY_ELSES = Doubt(
    "overwrite",
    "The gradebook has a mark for them that is not the last one from these results.",
    "To keep such a mark, give it as an override. To replace them all, run the batch once with "
    "--replace-marks.",
)
_A_ZERO = Doubt(
    "overwrite",
    "The gradebook has a 0 for them. It may be automatic, for work that was missing at the time.",
    "To keep a 0 that somebody gave, give it as an override.",
    accept="replacing zeros",
)
_OLD_DOWNLOAD = Doubt(
    "overwrite",
    "An upload was made from this gradebook over a day ago, so it cannot show what has been "
    "changed in the LMS since.",
    "Download the gradebook again.",
)
_LOCKED = Doubt(
    "overwrite",
    "Their mark is locked in Moodle.",
    "Unlock it, and download the worksheet again.",
)
_ABOVE_THE_MAXIMUM = Doubt(
    "overwrite",
    "Moodle skips a mark above the maximum.",
    "Lower the cap in mark-policy.txt, and any override above it.",
)


class Upload:
    def __init__(self, book: Gradebook, before: Marks, marks: Marks, *, replaces: bool) -> None:
        """With `replaces`, marks that came from elsewhere give way to ours."""
        self._book = book
        self._before = before
        self._marks = marks
        self._replaces = replaces
        self._now = datetime.now().astimezone()
        self._downloaded = datetime.fromtimestamp(book.path.stat().st_mtime).astimezone()
        self._cells: dict[Person, float] = {}
        self.already_there = 0
        marks.column = book.column_digest()

    def question(self, students: Sequence[Student], policy: Policy) -> None:
        """Add a doubt to each mark that would undo somebody else's work, or would be skipped."""
        for student, person, standing, mark in self._rows(students):
            if doubt := self._doubt(student, person, standing, mark):
                standing.doubts = policy.still_open(student, [*standing.doubts, doubt])

    def fill(self, students: Sequence[Student], notice: Notice) -> None:
        """Choose the cells to upload, and note them in the marks for the next run."""
        for student in students:
            if student.handed_in and (
                student.excused or any(one.excused for one in student.people)
            ):
                notice(f"{student} is left out of the upload: the LMS has them as excused.")
        for student, person, standing, mark in self._rows(students):
            if standing.is_held_back:
                continue
            found = self._book.mark_of(person)
            if self._is_there(student, person, mark):
                self._marks.entered[person.id] = Entered(mark)
                self.already_there += 1
            elif standing.is_default_zero and not self._may_replace(person, standing):
                notice(f"{person} has a mark in the gradebook, which no zero for no work replaces.")
            else:
                self._cells[person] = mark
                since = self._first_upload_from_this_download(person) or self._now
                self._marks.entered[person.id] = Entered(mark, found, since)

    def content(self) -> bytes:
        return self._book.upload(self._cells)

    def fact(self) -> str:
        book = self._book
        there = f" {self.already_there} more have the right mark already." * bool(
            self.already_there
        )
        return (
            f"Upload: {len(self._cells)} of {len(book.roster.people)} rows are filled in under "
            f"'{book.heading}', out of {points(book.points)}.{there}"
        )

    def _rows(
        self, students: Sequence[Student]
    ) -> Iterator[tuple[Student, Person, Standing, float]]:
        """Yield each row of the gradebook that has a mark here, with that mark to its scale."""
        for student in students:
            standing = self._marks.students[student.id]
            for person in student.people:
                if standing.final is not None and not person.excused:
                    yield student, person, standing, self._scaled(standing.final, self._marks)

    def _scaled(self, mark: float, marks: Marks) -> float:
        return round(mark / marks.out_of * self._book.points, 2)

    def _doubt(
        self, student: Student, person: Person, standing: Standing, mark: float
    ) -> Doubt | None:
        book = self._book
        if self._is_there(student, person, mark):
            return None
        may_replace = self._may_replace(person, standing)
        if standing.is_default_zero and not may_replace:
            return None  # It is left out in any case.
        if book.is_locked(person):
            return _LOCKED
        if book.roster.format is MOODLE and mark > book.points:
            return _ABOVE_THE_MAXIMUM
        if self._replaces:
            return None
        if not may_replace:
            is_first_zero = book.mark_of(person) == 0 and person.id not in self._before.entered
            if is_first_zero:
                return _A_ZERO
            there = f"{book.cell(person)} there, and {points(mark)} here"
            as_override = (book.mark_of(person) or 0) / book.points * self._marks.out_of
            if as_override >= 0:  # It is NaN for a cell that holds no number.
                there += f". As an override, that is {points(round(as_override, 2))}"
            return replace(_SOMEBODY_ELSES, detail=f"{there}.")
        since = self._first_upload_from_this_download(person)
        # Moodle's own import skips a row that has been marked since the download.
        if since and self._now - since > _TRUSTED_FOR and book.roster.format is not MOODLE:
            return _OLD_DOWNLOAD
        return None

    def _is_there(self, student: Student, person: Person, mark: float) -> bool:
        """Say whether the gradebook has this mark already."""
        found, last = self._book.mark_of(person), self._before.entered.get(person.id)
        if is_same_mark(found, mark):
            return True
        # Canvas's gradebook shows what is left after its own late deduction.
        is_deducted = (
            self._book.roster.format is CANVAS and self._marks.lms_deducts and student.late
        )
        if not (is_deducted and last and found is not None):
            return False
        is_new_in_the_cell = not is_same_mark(found, last.replaced)
        return is_same_mark(last.mark, mark) and found < mark and is_new_in_the_cell

    def _may_replace(self, person: Person, standing: Standing) -> bool:
        """Say whether the cell is empty, or holds the last mark that came from these results."""
        found, before = self._book.mark_of(person), self._before
        if found is None:
            return True
        if last := before.entered.get(person.id):
            # If no mark in the column has changed, the last upload has not been imported.
            is_not_imported = before.column == self._marks.column
            if is_not_imported and is_same_mark(found, last.replaced):
                return True
            return is_same_mark(found, last.mark)
        # With no upload on record, the last run's mark may have gone by a push.
        old = before.students.get(standing.id)
        if old is None or old.final is None or old.is_held_back:
            return False
        return is_same_mark(found, self._scaled(old.final, before))

    def _first_upload_from_this_download(self, person: Person) -> datetime | None:
        last = self._before.entered.get(person.id)
        if last and last.time and last.time > self._downloaded:
            return last.time
        return None
