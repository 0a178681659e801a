"""Decides which cells of a gradebook to fill in, so that nobody else's mark is overwritten."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from msgspec.structs import replace

from grader.classroom.batch.doubts import as_an_override
from grader.classroom.batch.marks import (
    GradebookState,
    Marks,
    StudentMark,
    UploadedMarks,
    is_same_mark,
)
from grader.classroom.batch.policy import Policy
from grader.classroom.doubt import Doubt, Notice, Notify
from grader.classroom.lms.gradebook import Gradebook
from grader.classroom.lms.roster import CANVAS, MOODLE
from grader.classroom.lms.student import ListedPerson, Student
from grader.files import digest
from grader.grading.report.words import points

_TRUSTED_FOR = timedelta(days=1)  # a download, once an upload has been made from it
_TOO_MANY_TO_PUT_BACK = 3  # marks, if not one change from the last upload shows

_SOMEBODY_ELSES = Doubt(
    "overwrite",
    "The gradebook has a mark for them that did not come from these results.",
    "Put each mark that should stay in overrides.csv. To replace the rest, run the batch once "
    "with `--replace-marks`.",
)
_EARLIER = Doubt(
    "overwrite",
    "The gradebook has an earlier mark from these results. Either the last upload was not "
    "imported, or somebody has put the mark back.",
    "Put each mark that should stay in overrides.csv.",
    accept="replacing earlier marks",
)
_DEDUCTED = Doubt(
    "overwrite",
    "Their mark has changed. The gradebook shows the old one after Canvas's late deduction, so it "
    "cannot show whether somebody has changed that by hand.",
    "Post it with `grade canvas push` from a run without --gradebook, which can tell.",
    accept="replacing deducted marks",
)
_A_ZERO = Doubt(
    "overwrite",
    "The gradebook has a 0 for them. It may be automatic, for work that was missing at the time.",
    "Put each 0 that should stay in overrides.csv.",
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

# Where the mark that a cell has now came from.
Content = Literal["nothing", "ours", "earlier", "deducted", "somebody else's"]


@dataclass
class _Cell:
    """One student's cell in the gradebook: the mark that it has, and the mark it should have.

    Marks here are scaled to the gradebook's maximum points.
    """

    student: Student
    person: ListedPerson
    mark: StudentMark
    wanted: float | None  # what it should hold
    found: float | None  # what the gradebook has
    issued: list[float]  # by these results, the oldest first
    is_in_an_upload: bool  # that was made from this very download
    content: Content = "nothing"

    @property
    def is_right_already(self) -> bool:
        """Whether this gradebook cell is known to hold the mark that would be uploaded to it."""
        if self.is_in_an_upload:  # The download is older than that upload, so it cannot show.
            return False
        if self.content == "deducted":
            return is_same_mark(self.issued[-1], self.wanted)
        return self.found is not None and is_same_mark(self.found, self.wanted)


class Upload:
    """The file of marks that the instructor will import into the LMS's gradebook.

    `before` has the marks from the last run, and `marks` has those from this run. `posted` has the
    last mark that `grade canvas push` sent for each person. To make the file, call `add_doubts`,
    then `fill`, then `content`.
    """

    def __init__(
        self,
        book: Gradebook,
        students: Sequence[Student],
        before: Marks,
        marks: Marks,
        posted: Mapping[str, float],
    ) -> None:
        self._book, self._before, self._marks, self._posted = book, before, marks, posted
        self._now = datetime.now().astimezone()
        last = before.download
        marks.download = GradebookState(book.column_id, digest({"": book.path.read_bytes()}))
        saved = datetime.fromtimestamp(book.path.stat().st_mtime).astimezone()
        if last.used and last.used > saved and replace(last, used=None) == marks.download:
            marks.download = last
        marks.entered = dict(before.entered) if last.column == book.column_id else {}
        self._cells: list[_Cell] = []
        for student in students:
            self._cells += [self._cell(student, person) for person in student.people]
        self._allow_for_an_upload_not_imported()
        self._filled: dict[ListedPerson, float] = {}
        self._right_already = 0

    def add_doubts(self, policy: Policy, *, replaces: bool) -> None:
        """Add a doubt to each mark that the LMS might ignore, or that might undo an edit there.

        The LMS may ignore a mark if the grade is locked or the mark is above the maximum. An
        example of an edit is a mark that somebody typed into the LMS. If `replaces` is true,
        undoing an edit causes no doubt.
        """
        for cell in self._cells:
            if not self._is_to_be_written(cell):
                continue
            doubt = self._why_skipped(cell)
            if doubt is None and not replaces:
                doubt = self._why_overwriting(cell)
            if doubt:
                found = [*cell.mark.doubts, doubt]
                cell.mark.doubts = policy.still_open(cell.student, found)

    def fill(self, notify: Notify) -> None:
        """Choose which marks go in the upload file, and record them for the next run."""
        for cell in self._cells:
            is_released = cell.wanted is not None and not cell.mark.is_held_back
            if is_released and self._is_to_be_written(cell):
                self._write(cell)
            elif is_released and cell.is_right_already and cell.wanted is not None:
                self._right_already += 1
                self._note(cell, [cell.wanted])
            elif why := self._what_to_say(cell):
                notify(
                    Notice("left_out_of_upload", f"{cell.person} is left out of the upload. {why}")
                )

    def content(self) -> bytes:
        """Return the file to upload, in the same form as the gradebook that was downloaded."""
        return self._book.upload(self._filled)

    def fact(self) -> str:
        """Return a line for the batch's summary, saying how many gradebook rows were filled in."""
        book, count = self._book, self._right_already
        there = f" The gradebook has the right mark already for {count} more." if count else ""
        return (
            f"Upload: {len(self._filled)} of {len(book.roster.people)} rows are filled in under "
            f"'{book.heading}', out of {points(book.points)}.{there}"
        )

    def _cell(self, student: Student, person: ListedPerson) -> _Cell:
        """Return a person's current gradebook mark, who entered it, and the mark to upload."""
        book, marks = self._book, self._marks
        mark, last = marks.students[student.id], marks.entered.get(person.id)
        wanted = None
        if mark.final is not None and not (person.excused or student.excused):
            wanted = marks.rescaled(mark.final, book.points)
        is_in_an_upload = bool(last and last.download and last.download == marks.download.used)
        issued = self._issued(student, person, last)
        cell = _Cell(student, person, mark, wanted, book.mark_of(person), issued, is_in_an_upload)
        cell.content = self._content(cell)
        return cell

    def _issued(
        self, student: Student, person: ListedPerson, last: UploadedMarks | None
    ) -> list[float]:
        """List the marks already sent to the LMS for this person, oldest first.

        They were sent in an upload file or by `grade canvas push`. `last` is the record of the
        person's earlier uploads, if there is one.
        """
        issued = list(last.marks) if last else []
        if not last and (share := self._before.unrecorded.get(student.id)) is not None:
            issued.append(round(share * self._book.points, 2))
        posted = self._posted.get(person.id)
        if posted is not None and not (last and last.posted == posted):
            issued.append(posted)
        return issued

    def _content(self, cell: _Cell) -> Content:
        """Return where the mark now in a gradebook cell came from.

        The answer is "nothing" (the cell is empty), "ours", "earlier" (an older mark of ours),
        "deducted" (ours, less Canvas's late penalty) or "somebody else's".
        """
        if cell.found is None:
            return "nothing"
        if cell.is_in_an_upload:  # It was found fit to replace then.
            return "ours"
        is_canvas = self._book.roster.format is CANVAS
        if is_canvas and self._marks.lms_deducts and cell.student.late and cell.issued:
            return "deducted" if cell.found <= cell.issued[-1] else "somebody else's"
        if cell.issued and is_same_mark(cell.found, cell.issued[-1]):
            return "ours"
        if any(is_same_mark(cell.found, mark) for mark in cell.issued):
            return "earlier"
        return "somebody else's"

    def _allow_for_an_upload_not_imported(self) -> None:
        """Let our earlier marks be overwritten, if the LMS seems to have missed our last upload.

        Otherwise an earlier mark in the gradebook would be taken for somebody's deliberate change,
        and kept. The evidence comes from the students whose marks changed between our uploads: at
        least three still have an earlier mark, and none has the latest.
        """
        changed = [cell for cell in self._cells if len(cell.issued) > 1]
        earlier = [cell for cell in changed if cell.content == "earlier"]
        if len(earlier) >= _TOO_MANY_TO_PUT_BACK and all(
            cell.content != "ours" for cell in changed
        ):
            for cell in earlier:
                cell.content = "ours"

    def _is_to_be_written(self, cell: _Cell) -> bool:
        """Say whether a student's new mark should be written to their cell of the gradebook.

        It should not if the cell already has that mark, or if a zero for missing work would replace
        a mark from elsewhere. Doubts are not considered here.
        """
        if cell.wanted is None or cell.is_right_already:
            return False
        return cell.content in ("nothing", "ours") or not cell.mark.is_default_zero

    def _why_skipped(self, cell: _Cell) -> Doubt | None:
        """Return a doubt if the LMS would ignore the new mark for this gradebook cell.

        That happens if the cell is locked or, in Moodle, if the mark is above the maximum.
        """
        if self._book.is_locked(cell.person):
            return _LOCKED
        is_above = (cell.wanted or 0) > self._book.points
        return _ABOVE_THE_MAXIMUM if is_above and self._book.roster.format is MOODLE else None

    def _why_overwriting(self, cell: _Cell) -> Doubt | None:
        """Return a doubt if uploading a mark to this gradebook cell might undo a change in the LMS.

        For example, the cell may hold a mark that somebody else entered.
        """
        book, download = self._book, self._marks.download
        if cell.content in ("nothing", "ours"):
            # Moodle's own import skips a row that has been marked since the download.
            is_old = download.used and self._now - download.used > _TRUSTED_FOR
            return _OLD_DOWNLOAD if is_old and book.roster.format is not MOODLE else None
        if cell.found == 0 and not cell.issued:
            return _A_ZERO
        detail = f"It has {book.cell(cell.person)}, and ours is {points(cell.wanted or 0)}."
        if cell.content != "deducted":
            detail += as_an_override(cell.found, book.points, self._marks.out_of)
        if cell.content == "somebody else's":
            return replace(_SOMEBODY_ELSES, detail=detail)
        doubt = _EARLIER if cell.content == "earlier" else _DEDUCTED
        # An answer that is given for this download must not cover a later one.
        return replace(doubt, detail=detail, accept=f"{doubt.accept} {download.digest[:6]}")

    def _write(self, cell: _Cell) -> None:
        """Put one student's new mark in the gradebook upload, and in the record of sent marks."""
        assert cell.wanted is not None
        self._filled[cell.person] = cell.wanted
        download = self._marks.download
        download.used = download.used or self._now
        issued = cell.issued
        if issued and is_same_mark(cell.found, issued[-1]) and not cell.is_in_an_upload:
            issued = issued[-1:]  # That one has arrived, so the earlier ones are history.
        others = [mark for mark in issued if not is_same_mark(mark, cell.wanted)]
        self._note(cell, [*others, cell.wanted], download.used)

    def _note(self, cell: _Cell, marks: list[float], download: datetime | None = None) -> None:
        posted = self._posted.get(cell.person.id)
        self._marks.entered[cell.person.id] = UploadedMarks(marks, download, posted)

    def _what_to_say(self, cell: _Cell) -> str:
        """Return a sentence on why a student's mark is left out of the gradebook upload.

        The sentence is for the instructor. Return "" if no explanation is needed.
        """
        if cell.person.excused or cell.student.excused:
            return "The LMS has them as excused." if cell.student.handed_in else ""
        if cell.mark.is_default_zero and cell.content not in ("nothing", "ours"):
            return "They have a mark in the gradebook, which a zero for no work does not replace."
        if cell.content == "ours" and not is_same_mark(cell.found, cell.wanted):
            return f"The gradebook still has the {self._book.cell(cell.person)} of an earlier run."
        return ""
