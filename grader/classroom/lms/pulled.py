"""Reads the folder that `grade canvas pull` writes: canvas.json, and the uploads under files/."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from grader import stored
from grader.classroom.doubt import Doubt
from grader.classroom.lms.archive import Entry, is_work
from grader.classroom.lms.download import Download, add_file
from grader.classroom.lms.layouts import without_repeat_number
from grader.classroom.lms.student import ListedPerson, Student
from grader.errors import GradeError
from grader.files import is_a_device
from grader.submission.files import read_limited

VERSION = 1
INDEX = "canvas.json"
_CHANGED_GROUP = Doubt(
    "work",
    "Somebody joined their group after its work was handed in. They have the mark for that work.",
    "If that is a mistake, put the groups right in Canvas, and pull again.",
    accept="changed groups",
)


class PulledFile(msgspec.Struct, frozen=True):
    """One file that a student uploaded to Canvas, as canvas.json lists it."""

    id: int
    name: str
    problem: str = ""  # why it was not fetched

    @property
    def file(self) -> str:
        """The file's name, changed so that it is safe on any system."""
        safe = re.sub(r'[\\/:*?"<>|\0-\x1f\ud800-\udfff]', "_", self.name).strip(". ")
        safe = safe.encode()[-200:].decode(errors="ignore") or "file"
        return f"_{safe}" if is_a_device(safe) else safe

    @property
    def path(self) -> str:
        """Where the file lies within the pulled folder."""
        return f"files/{self.id}/{self.file}"


class PulledStudent(msgspec.Struct, kw_only=True):
    """One student's entry in canvas.json: what Canvas said of their submission."""

    id: int
    name: str
    other_ids: list[str] = []
    group: str = ""  # the one that they are in now
    has_moved: bool = False  # Their submission was saved under another group, or under none.
    submitted: datetime | None = None
    due: datetime | None = None
    late: bool = False
    waived: bool = False  # Somebody has set its status in Canvas, so that it is not late.
    terms: str = ""  # their due date and late status as text, so that a change is noticed
    excused: bool = False
    uploads: list[PulledFile] = []

    @property
    def handed_in(self) -> bool:
        return bool(self.submitted or self.uploads)


class Pull(msgspec.Struct, kw_only=True):
    """The content of canvas.json: an assignment's settings and submissions when it was pulled."""

    version: int = VERSION
    address: str
    is_whole: bool = False
    due: datetime | None = None
    time_zone: str = ""
    deducts: bool | None = None  # whether Canvas has a late policy of its own; None if unknown
    one_mark_a_group: bool = False
    students: list[PulledStudent] = []

    def counts(self) -> dict[str, int]:
        """Return totals for this download from Canvas, such as {"handed in": 30, "late": 2}."""
        students = self.students
        return {
            "handed in": sum(student.handed_in for student in students),
            "late": sum(student.late for student in students),
            "with a due date of their own": sum(student.due != self.due for student in students),
            "excused": sum(student.excused for student in students),
            "groups": len({student.group for student in students} - {""}),
        }

    def problems(self) -> list[str]:
        """Describe each file that could not be fetched."""
        problems = []
        for student in self.students:
            for file in student.uploads:
                if file.problem:
                    problems.append(f"{student.name} ({student.id}), {file.name}: {file.problem}")
        return problems


class _Header(msgspec.Struct):
    """The fields that identify a canvas.json as written by `grade canvas pull`."""

    version: int
    address: str


def read(folder: Path) -> Pull | None:
    """Read the canvas.json that `grade canvas pull` wrote in `folder`.

    Return None if that command did not write the folder.
    """
    path = folder / INDEX
    if not path.is_file():
        return None
    content = read_limited(path)
    try:
        msgspec.json.decode(content, type=_Header)  # A student's file may have this name too.
        return stored.from_json(content, Pull, VERSION, path)
    except msgspec.DecodeError as error:
        if not (folder / "files").is_dir():
            return None
        raise GradeError(f"{path} is damaged. Pull again, into a new folder.") from error


def download(pull: Pull, entries: Sequence[Entry]) -> Download:
    """Convert what `grade canvas pull` fetched into a `Download`: students with their files.

    `pull` lists the students, and `entries` are the fetched files. Raise GradeError if the pull did
    not finish.
    """
    if not pull.is_whole:
        raise GradeError("That pull did not finish. Run `grade canvas pull` again.")
    files = {entry.path: entry for entry in entries}
    students = [_student(pulled, pull, files) for pulled in pull.students]
    groups = defaultdict(list)
    for pulled, student in zip(pull.students, students, strict=True):
        groups[pulled.group].append((pulled, student))
    for name, members in groups.items():
        if name and len(members) > 1:
            _form_group(name, members, pull)
    uploads = {upload.id for pulled in pull.students for upload in pulled.uploads}
    return Download("canvas", students, uploads)


def _form_group(name: str, members: list[tuple[PulledStudent, Student]], pull: Pull) -> None:
    """Put these students in one group, and share its work with any member who lacks it.

    Canvas gives all members the same files, unless somebody joined after they were handed in.
    """
    for _, student in members:
        student.group, student.shares_a_mark = name, pull.one_mark_a_group
    copies = Counter(tuple(pulled.uploads) for pulled, _ in members)
    with_work = [(pulled, student) for pulled, student in members if student.handed_in]
    if len(copies) == 1 or not with_work:
        return

    def typicality(member: tuple[PulledStudent, Student]) -> tuple[bool, int]:
        pulled, _ = member
        return not pulled.has_moved, copies[tuple(pulled.uploads)]

    _, source = max(with_work, key=typicality)
    for pulled, student in members:
        if pull.one_mark_a_group or not student.handed_in:
            student.take_work_of(source)
            if not pulled.excused:
                student.doubts.append(replace(_CHANGED_GROUP, detail=f"In {name}."))


def _student(pulled: PulledStudent, pull: Pull, files: dict[str, Entry]) -> Student:
    """Build a Student from their record in canvas.json and the files fetched from Canvas."""
    student = Student(str(pulled.id), pulled.name, submitted=pulled.submitted, late=pulled.late)
    student.people = [ListedPerson(0, student.id, pulled.name, (student.id, *pulled.other_ids))]
    student.excused, student.waived = pulled.excused, pulled.waived
    student.canvas_terms = pulled.terms
    student.handed_in = pulled.handed_in
    student.due = pulled.due if pulled.due != pull.due else None
    # Somebody with no due date in Canvas, where others have one, cannot be late.
    student.waived |= bool(pull.due and not pulled.due)
    for upload in pulled.uploads:
        if entry := files.get(upload.path):
            add_file(student.work, without_repeat_number(upload.file), entry)
        elif not upload.problem or is_work(upload.file):
            reason = upload.problem or "it is no longer in the folder. Pull again."
            student.problem = f"{upload.name} was not fetched: {reason}"
    return student
