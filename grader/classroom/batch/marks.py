"""Defines private/marks.json: every student's mark after the last whole run, and its history.

The tables, the class page, a push and `grade show` all take their marks from here.
"""

import difflib
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

import msgspec

from grader.authoring.solutions import Solutions
from grader.checks import course
from grader.checks.assignment import Assignment
from grader.classroom.batch import instructions
from grader.classroom.batch.store import read_versioned
from grader.classroom.batch.student_results import (
    Adjustment,
    Status,
    StoredResult,
    StudentFiles,
    folders_in,
)
from grader.classroom.doubt import Doubt
from grader.classroom.lms.cells import label, name_and_id, natural, words
from grader.classroom.lms.student import Directory
from grader.classroom.review import database
from grader.decoding import without_surrogates
from grader.errors import GradeError
from grader.files import digest, write

VERSION = 2


class StudentMark(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One student's raw and final mark, with the steps between them and any open doubts."""

    id: str
    name: str = ""
    folder: str  # under students/
    status: Status
    raw: float | None
    final: float | None
    bonus: float = 0
    bonus_by_hand: float = 0
    functions: dict[str, float] = {}
    measured: dict[str, float] = {}  # by accuracy check
    answers: dict[str, float | None] = {}  # None until a person has marked it
    adjustments: list[Adjustment] = []
    report: str = ""  # a digest of their report
    work: str = ""  # a digest of their files
    aliases: list[str] = []
    group: str = ""
    submitted: str = ""
    due: str = ""
    concern: str = ""  # why a person should look
    doubts: list[Doubt] = []  # those that are still open
    is_default_zero: bool = False  # for handing in nothing, which replaces no mark in the LMS
    excused: bool = False
    canvas_id: str = ""
    canvas_terms: str = ""
    is_penalised: bool = False  # for lateness
    time_given: str = ""  # in extensions.csv
    time_listed: str = ""  # in the class list, which is downloaded apart from the work
    is_taken_as_on_time: bool = False  # under a late policy, although no time is known

    def __str__(self) -> str:
        return name_and_id(self.name, self.id)

    @property
    def all_names(self) -> list[str]:
        """Every id, email and name by which an instructor may refer to this student."""
        return list(filter(None, (self.id, self.name, *self.aliases)))

    @property
    def report_link(self) -> str:
        """The link to their report from a page in the results folder, or "" if they have none."""
        return f"students/{quote(self.folder)}/report.html" if self.report else ""

    @property
    def handed_in(self) -> bool:
        return self.status not in ("missing", "excused")

    @property
    def is_pending(self) -> bool:
        """Whether the work is graded, but an answer still waits for a marker."""
        return self.raw is not None and self.final is None

    @property
    def is_held_back(self) -> bool:
        """Whether the mark and its report are withheld from the LMS.

        They are if the mark is in doubt or waits for a marker, or if the student is excused.
        """
        return bool(self.doubts) or self.is_pending or self.excused

    @property
    def shown_status(self) -> str:
        """The status to show in tables: "pending", "held", or else the stored `status`.

        "pending" means that an answer awaits a marker, and "held" that there is a doubt about the
        mark.
        """
        if self.is_pending:
            return "pending"
        return "held" if self.doubts and self.final is not None else self.status


class GradebookState(msgspec.Struct):
    """A hash of a gradebook from the LMS, and when a file of marks was first made from it."""

    column: str = ""  # what tells our column from any other
    digest: str = ""
    used: datetime | None = None  # when the first upload was made from it


class UploadedMarks(msgspec.Struct, array_like=True):
    """The marks that have been written for one student in files for upload to the gradebook.

    They are scaled to the gradebook's maximum points.
    """

    marks: list[float]  # the oldest first, from the last that is known to have been imported
    download: datetime | None  # the `used` of the download from which the last was written
    posted: float | None  # the last mark that a push had given them by then


class Change(msgspec.Struct, array_like=True):
    """One change to a student's final mark, with the reason in words."""

    time: datetime
    student: str
    old: float | None
    new: float | None
    why: str
    is_first: bool = False  # It is their first mark, so it is not listed as a change.


class SourceFiles(msgspec.Struct):
    """Digests of the files on which a batch's marks were based, for detecting later edits."""

    folder: str = ""  # in which the batch was run
    digests: dict[str, str] = {}  # by path, from that folder if the file lies within it

    def edited(self) -> list[str]:
        """List the files that have changed since their digests were taken. Ignore missing files."""
        changed = []
        for name, then in self.digests.items():
            # The course may have been moved, or the results taken to another copy of it.
            places = [Path(self.folder, name), Path.cwd() / name]
            path = next(filter(Path.is_file, places), None)
            if path and digest({"": path.read_bytes()}) != then:
                changed.append(name)
        return changed


def note_source_files(assignment: Assignment, solutions: Solutions | None) -> SourceFiles:
    """Return a digest of each file that the marks depend on, so that a later change is noticed.

    The files are the checks, their data, the public key and the reference.
    """
    files = {
        assignment.folder.parent / name.removeprefix("assignments/"): content
        for name, content in course.files_of(assignment).items()
        if not name.endswith(".md")
    }
    if solutions:
        private = (solutions.folder / course.FOLDER).rglob("*")
        for path in [*map(solutions.file, solutions.reference), *private]:
            if path.is_file() and "__pycache__" not in path.parts:
                files[path] = path.read_bytes()
    here, noted = Path.cwd(), SourceFiles(without_surrogates(str(Path.cwd())))
    for path, content in files.items():
        name = str(path.relative_to(here) if path.is_relative_to(here) else path)
        noted.digests[without_surrogates(name)] = digest({"": content})
    return noted


class Marks(msgspec.Struct, kw_only=True):
    """The marks of a whole class, and all that must be remembered from one run to the next."""

    version: int = VERSION
    out_of: float = 0
    students: dict[str, StudentMark] = {}
    sources: dict[str, str] = {}  # digests of the checks, the key and the grader
    instructions: dict[str, str] | None = None  # digests of the instructor's files
    canvas: str = ""  # the address that the work was pulled from
    canvas_column: str = ""  # Canvas's number for the assignment, from the gradebook's heading
    # Lateness was left to the LMS's own policy.
    lms_deducts: bool = msgspec.field(default=False, name="canvas_deducts")
    has_late_policy: bool = False  # Lateness was dealt with here.
    entered: dict[str, UploadedMarks] = {}  # by the gradebook's id for the person
    download: GradebookState = msgspec.field(default_factory=GradebookState)
    # The share of full marks that each student had under a version that did not record its uploads.
    unrecorded: dict[str, float] = {}
    former: dict[str, list[str]] = {}  # the ids and names of those who are no longer in the input
    source_files: SourceFiles = msgspec.field(default_factory=SourceFiles)
    uploads: list[int] | None = None  # Canvas's numbers for the files that were graded
    reviewed: int = 0  # the last of the markers' actions that is counted
    history: list[Change] = []

    def in_order(self) -> list[StudentMark]:
        """List the students' marks by id, with s9 before s10."""
        return [self.students[student] for student in sorted(self.students, key=natural)]

    def needing_a_look(self) -> list[StudentMark]:
        """List the students whom the instructor should look at.

        Those whose mark is missing or withheld from the LMS come first.
        """
        flagged = [student for student in self.in_order() if student.concern]
        flagged.sort(key=lambda student: student.final is not None and not student.is_held_back)
        return flagged

    def find(self, who: str, folder: Path) -> StudentMark:
        """Return the mark of the student whose id, email or name is `who`.

        Part of a name is enough if it fits only one student. Otherwise raise GradeError, suggesting
        similar names. `folder` is the results folder, and is used only in error messages.
        """
        if who in self.students:
            return self.students[who]
        everyone, directory = self.students.values(), Directory()
        for student in everyone:
            directory.add(student.id, student.all_names)
        if found := directory.find(who, str(folder)):
            return self.students[found]
        near = self._partly_named(who)
        if len(near) == 1:
            return near[0]
        if not near:
            names = {student.name or student.id: student for student in everyone}
            near = [names[name] for name in difflib.get_close_matches(who, names)]
        advice = f" Is it {' or '.join(map(str, near[:6]))}?" if near else ""
        raise GradeError(f"{folder} has no one student called {who}.{advice}")

    def _partly_named(self, who: str) -> list[StudentMark]:
        """List the students whose names include every word of `who`.

        If there are none, list the members of the group that is called `who`.
        """
        wanted, by_name, by_group = set(words(who)), [], []
        for student in self.students.values():
            if wanted and wanted.issubset(words(" ".join(student.all_names))):
                by_name.append(student)
            if student.group and label(student.group) == label(who):
                by_group.append(student)
        return by_name or by_group

    def everyone_so_far(self) -> dict[str, list[str]]:
        """Map each student's id to all their ids and names, including students of earlier runs."""
        return self.former | {student.id: student.all_names for student in self.students.values()}

    def carry_on_from(self, before: "Marks") -> None:
        """Copy the record of uploaded marks, and the list of former students, from the last run."""
        self.entered, self.download = before.entered, before.download
        self.unrecorded = before.unrecorded
        everyone = before.everyone_so_far()
        self.former = {who: everyone[who] for who in everyone if who not in self.students}

    def edited_since(self, folder: Path) -> list[str]:
        """List the batch's input files that were edited after these marks were worked out.

        The list also has the string "the marking" if a marker has changed anything since then.
        `folder` is the results folder.
        """
        then, now = self.instructions, instructions.digests(folder)
        if then is None:
            return []
        edited = sorted(name for name in {*then, *now} if then.get(name) != now.get(name))
        edited += self.source_files.edited()
        if database.latest_action_in(folder) != self.reviewed:
            edited.append("the marking")
        return edited

    def rescaled(self, final: float, out_of: float) -> float:
        """Return a final mark on the scale of an LMS's column, which is worth `out_of`."""
        if not self.out_of:
            raise GradeError("The assignment is worth no points, so it has no marks to upload.")
        return round(final / self.out_of * out_of, 2)


class _HeldInVersion1(msgspec.Struct):
    held: str = ""


class _Version1(msgspec.Struct):
    """The part of a version 1 marks.json that gives the reason why each mark was withheld."""

    students: dict[str, _HeldInVersion1] = {}


def is_same_mark(first: float | None, second: float | None) -> bool:
    """Say whether two marks agree to the two decimals that an LMS keeps. None equals only None."""
    if first is None or second is None:
        return first is second
    return abs(first - second) < 0.005


def mark_from(result: StoredResult, folder: str) -> StudentMark:
    """Make a student's mark from their stored result, which is in students/`folder`."""
    is_graded = result.status == "graded"
    return StudentMark(
        id=result.student,
        folder=folder,
        status=result.status,
        raw=result.score,
        final=result.final,
        bonus=result.bonus,
        bonus_by_hand=sum(
            function.change for function in result.review.functions if function.extra
        ),
        functions={function.name: function.score for function in result.functions if is_graded},
        answers={answer.name: answer.score for answer in result.review.answers},
        adjustments=result.adjustments,
        report=result.report,
    )


def read(folder: Path) -> Marks:
    """Read the marks in a results folder, even if an older version of the grader wrote it.

    For a new folder, return an empty `Marks`.
    """
    loss = "The marks are worked out again, but their history is lost"
    marks = read_versioned(_path(folder), Marks, VERSION, loss)
    if marks is None:
        return _with_unrecorded(_from_the_results(folder))
    if marks.version == 1 and (old := read_versioned(_path(folder), _Version1, 1, loss)):
        for student, stored in old.students.items():
            if stored.held:
                marks.students[student].doubts = [
                    Doubt("work", stored.held, "Run the batch again.")
                ]
        return _with_unrecorded(marks)
    return marks


def _with_unrecorded(marks: Marks) -> Marks:
    """Note that each mark may already have been uploaded to the LMS, and return `marks`.

    Marks that were withheld are left out. This is for results from older versions of the grader,
    which kept no record of uploads.
    """
    for student in marks.students.values():
        if student.final is not None and marks.out_of and not student.is_held_back:
            marks.unrecorded[student.id] = student.final / marks.out_of
    return marks


def read_and_keep(folder: Path) -> Marks:
    """Return the marks from the previous grading run, and write marks.json if it is missing.

    If that file is missing, the marks are read from each student's result files. They must be saved
    now, because this run will overwrite those files.
    """
    marks = read(folder)
    if not _path(folder).exists():
        save(folder, marks)
    return marks


def save(folder: Path, marks: Marks) -> None:
    """Write the marks to private/marks.json."""
    write(_path(folder), msgspec.json.encode(marks), private=True)


def _path(folder: Path) -> Path:
    return folder / "private" / "marks.json"


def _from_the_results(folder: Path) -> Marks:
    """Read the marks from each student's result.json, for a folder written by version 0.1.0.

    That version of the grader kept no other record of the marks.
    """
    marks = Marks()
    for name in folders_in(folder):
        if result := StudentFiles(folder, name).read_result():
            student = marks.students[result.student] = mark_from(result, name)
            student.name = result.submission.removesuffix(f" ({student.id})")
            marks.out_of = result.max_score or marks.out_of
    return marks
