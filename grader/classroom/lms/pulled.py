"""The folder that `grade canvas pull` writes: canvas.json, and each upload under files/."""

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
from grader.classroom.lms.canvas_zip import own_name
from grader.classroom.lms.download import Download, add_file
from grader.classroom.lms.student import Person, Student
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


class Upload(msgspec.Struct, frozen=True):
    id: int
    name: str
    problem: str = ""  # why it was not fetched

    @property
    def file(self) -> str:
        """A name that is safe on any system."""
        safe = re.sub(r'[\\/:*?"<>|\0-\x1f\ud800-\udfff]', "_", self.name).strip(". ")
        safe = safe.encode()[-200:].decode(errors="ignore") or "file"
        return f"_{safe}" if is_a_device(safe) else safe

    @property
    def path(self) -> str:
        return f"files/{self.id}/{self.file}"


class Entrant(msgspec.Struct, kw_only=True):
    id: int
    name: str
    other_ids: list[str] = []
    group: str = ""  # the one that they are in now
    has_moved: bool = False  # Their submission was saved under another group, or under none.
    submitted: datetime | None = None
    due: datetime | None = None
    late: bool = False
    waived: bool = False  # Somebody has set its status in Canvas, so that it is not late.
    terms: str = ""  # by which a later change to those in Canvas is noticed
    excused: bool = False
    uploads: list[Upload] = []


class Pull(msgspec.Struct, kw_only=True):
    version: int = VERSION
    address: str
    is_whole: bool = False
    due: datetime | None = None
    time_zone: str = ""
    deducts: bool | None = None  # whether Canvas has a late policy of its own; None if unknown
    one_mark_a_group: bool = False
    students: list[Entrant] = []


class _Header(msgspec.Struct):
    version: int
    address: str


def read(folder: Path) -> Pull | None:
    """None if the folder is no pull."""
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
    if not pull.is_whole:
        raise GradeError("That pull did not finish. Run `grade canvas pull` again.")
    files = {entry.path: entry for entry in entries}
    students = [_student(one, pull, files) for one in pull.students]
    groups = defaultdict(list)
    for one, student in zip(pull.students, students, strict=True):
        groups[one.group].append((one, student))
    for name, members in groups.items():
        if name and len(members) > 1:
            _form_group(name, members, pull)
    uploads = {upload.id for one in pull.students for upload in one.uploads}
    return Download("canvas", students, uploads)


def _form_group(name: str, members: list[tuple[Entrant, Student]], pull: Pull) -> None:
    """Canvas gives all members the same files, unless somebody joined after they were handed in."""
    for _, student in members:
        student.group, student.shares_a_mark = name, pull.one_mark_a_group
    copies = Counter(tuple(one.uploads) for one, _ in members)
    with_work = [(one, student) for one, student in members if student.handed_in]
    if len(copies) == 1 or not with_work:
        return
    _, source = max(with_work, key=lambda m: (not m[0].has_moved, copies[tuple(m[0].uploads)]))
    for one, student in members:
        if pull.one_mark_a_group or not student.handed_in:
            student.take_work_of(source)
            if not one.excused:
                student.doubts.append(replace(_CHANGED_GROUP, detail=f"In {name}."))


def _student(one: Entrant, pull: Pull, files: dict[str, Entry]) -> Student:
    student = Student(str(one.id), one.name, submitted=one.submitted, late=one.late)
    student.people = [Person(0, student.id, one.name, (student.id, *one.other_ids))]
    student.excused, student.waived = one.excused, one.waived
    student.canvas_terms = one.terms
    student.handed_in = bool(one.submitted or one.uploads)
    student.due = one.due if one.due != pull.due else None
    # Somebody with no due date in Canvas, where others have one, cannot be late.
    student.waived |= bool(pull.due and not one.due)
    for upload in one.uploads:
        if entry := files.get(upload.path):
            add_file(student.work, own_name(upload.file), entry)
        elif not upload.problem or is_work(upload.file):
            reason = upload.problem or "it is no longer in the folder. Pull again."
            student.problem = f"{upload.name} was not fetched: {reason}"
    return student
