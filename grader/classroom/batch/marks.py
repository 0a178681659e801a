"""private/marks.json: where every student stood after the last run, and each change until then."""

from datetime import datetime
from pathlib import Path

import msgspec

from grader.classroom.batch import instructions
from grader.classroom.batch.directory import Directory
from grader.classroom.batch.record import Adjustment, Record, Status
from grader.classroom.batch.sources import SourceFiles
from grader.classroom.batch.store import read_versioned
from grader.classroom.batch.students import StudentFiles, folders_in
from grader.classroom.doubt import Doubt
from grader.classroom.lms.cells import name_and_id, natural
from grader.classroom.review import database
from grader.files import write

VERSION = 2


class Standing(msgspec.Struct, kw_only=True, omit_defaults=True):
    id: str
    name: str = ""
    folder: str  # under students/
    status: Status
    raw: float | None
    final: float | None
    bonus: float = 0
    bonus_by_hand: float = 0
    functions: dict[str, float] = {}
    answers: dict[str, float | None] = {}  # None until a person has marked it
    adjustments: list[Adjustment] = []
    report: str = ""  # a digest
    work: str = ""  # likewise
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
    def handed_in(self) -> bool:
        return self.status not in ("missing", "excused")

    @property
    def is_pending(self) -> bool:
        """Only a marker stands between them and a mark."""
        return self.raw is not None and self.final is None

    @property
    def is_held_back(self) -> bool:
        """Whether the mark and its report must stay out of the upload, feedback.zip and a push."""
        return bool(self.doubts) or self.is_pending or self.excused

    @property
    def shown_status(self) -> str:
        if self.is_pending:
            return "pending"
        return "held" if self.doubts and self.final is not None else self.status


class Download(msgspec.Struct):
    """The gradebook that was last given."""

    column: str = ""  # what tells our column from any other
    digest: str = ""
    used: datetime | None = None  # when the first upload was made from it


class Entered(msgspec.Struct, array_like=True):
    """What uploads have given one person, to the gradebook's scale."""

    marks: list[float]  # the oldest first, from the last that is known to have been imported
    download: datetime | None  # the `used` of the download from which the last was written
    posted: float | None  # the last mark that a push had given them by then


class Change(msgspec.Struct, array_like=True):
    time: datetime
    student: str
    old: float | None
    new: float | None
    why: str
    is_first: bool = False  # It is from the first run, and so changes nothing.


class Marks(msgspec.Struct, kw_only=True):
    version: int = VERSION
    out_of: float = 0
    students: dict[str, Standing] = {}
    sources: dict[str, str] = {}  # digests of the checks, the key and the grader
    instructions: dict[str, str] | None = None  # and of the instructor's files
    canvas: str = ""  # the address that the work was pulled from
    canvas_column: str = ""  # Canvas's number for the assignment, from the gradebook's heading
    # Lateness was left to the LMS's own policy.
    lms_deducts: bool = msgspec.field(default=False, name="canvas_deducts")
    has_late_policy: bool = False  # Lateness was dealt with here.
    entered: dict[str, Entered] = {}  # by the gradebook's id for the person
    download: Download = msgspec.field(default_factory=Download)
    # The share of full marks that each student had under a version that did not record its uploads.
    unrecorded: dict[str, float] = {}
    former: dict[str, list[str]] = {}  # the ids and names of those who are no longer in the input
    source_files: SourceFiles = msgspec.field(default_factory=SourceFiles)
    uploads: list[int] | None = None  # Canvas's numbers for the files that were graded
    reviewed: int = 0  # the last of the markers' actions that is counted
    history: list[Change] = []

    def in_order(self) -> list[Standing]:
        return [self.students[student] for student in sorted(self.students, key=natural)]

    def directory(self) -> Directory:
        directory = Directory()
        for one in self.students.values():
            directory.add(one.id, filter(None, (one.id, one.name, *one.aliases)))
        return directory

    def everyone_so_far(self) -> dict[str, list[str]]:
        """Give the ids and names of everybody who has been in any run."""
        present = {one.id: [one.id, one.name, *one.aliases] for one in self.students.values()}
        return self.former | {who: list(filter(None, names)) for who, names in present.items()}

    def carry_on_from(self, before: "Marks") -> None:
        """Take over what must be remembered from one run to the next."""
        self.entered, self.download = before.entered, before.download
        self.unrecorded = before.unrecorded
        everyone = before.everyone_so_far()
        self.former = {who: everyone[who] for who in everyone if who not in self.students}

    def edited_since(self, folder: Path) -> list[str]:
        """Name whatever has been edited since the batch, and may change its marks."""
        then, now = self.instructions, instructions.digests(folder)
        if then is None:
            return []
        edited = sorted(name for name in {*then, *now} if then.get(name) != now.get(name))
        edited += self.source_files.edited()
        return edited + ["the marking"] * (database.latest_action_in(folder) != self.reviewed)


class _HeldInVersion1(msgspec.Struct):
    held: str = ""


class _Version1(msgspec.Struct):
    """What version 1 had in place of doubts: one sentence, for each mark that was held."""

    students: dict[str, _HeldInVersion1] = {}


def is_same_mark(one: float | None, other: float | None) -> bool:
    """Compare two marks to the two decimals that an LMS keeps."""
    return one is other if one is None or other is None else abs(one - other) < 0.005


def standing_of(record: Record, folder: str) -> Standing:
    is_graded = record.status == "graded"
    return Standing(
        id=record.student,
        folder=folder,
        status=record.status,
        raw=record.score,
        final=record.final,
        bonus=record.bonus,
        bonus_by_hand=sum(one.change for one in record.review.functions if one.extra),
        functions={one.name: one.score for one in record.functions if is_graded},
        answers={answer.name: answer.score for answer in record.review.answers},
        adjustments=record.adjustments,
        report=record.report,
    )


def read(folder: Path) -> Marks:
    loss = "The marks are worked out again, but their history is lost"
    marks = read_versioned(_path(folder), Marks, VERSION, loss)
    if marks is None:
        return _with_unrecorded(_from_the_results(folder))
    if marks.version == 1 and (old := read_versioned(_path(folder), _Version1, 1, loss)):
        for student, one in old.students.items():
            if one.held:
                marks.students[student].doubts = [Doubt("work", one.held, "Run the batch again.")]
        return _with_unrecorded(marks)
    return marks


def _with_unrecorded(marks: Marks) -> Marks:
    """Take each mark as one that may have been uploaded."""
    for one in marks.students.values():
        if one.final is not None and marks.out_of and not one.is_held_back:
            marks.unrecorded[one.id] = one.final / marks.out_of
    return marks


def fixed(folder: Path) -> Marks:
    """The marks to compare with, saved first, since a run that is killed changes some results."""
    marks = read(folder)
    if not _path(folder).exists():
        save(folder, marks)
    return marks


def save(folder: Path, marks: Marks) -> None:
    write(_path(folder), msgspec.json.encode(marks), private=True)


def _path(folder: Path) -> Path:
    return folder / "private" / "marks.json"


def _from_the_results(folder: Path) -> Marks:
    """Read the marks from each result.json, which is all that version 0.1.0 kept."""
    marks = Marks()
    for name in folders_in(folder):
        if record := StudentFiles(folder, name).record():
            one = marks.students[record.student] = standing_of(record, name)
            one.name = record.submission.removesuffix(f" ({one.id})")
            marks.out_of = record.max_score or marks.out_of
    return marks
