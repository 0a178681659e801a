"""Whom a mark is for: as a download knows them, and as a class list does."""

from dataclasses import dataclass, field
from datetime import datetime

from grader.classroom.doubt import Doubt
from grader.classroom.lms.archive import Entry
from grader.classroom.lms.cells import is_same_name, name_and_id


@dataclass(frozen=True, slots=True)
class Placement:
    """Whose an entry of a download is."""

    entry: Entry
    student: str = ""  # none for a file of the LMS's own
    name: str = ""
    file: str = ""  # its name within the submission; none if it is not part of the work
    attempt: str = ""
    time: datetime | None = None
    late: bool | None = None
    email: str = ""
    feedback: str = ""  # the name under which the LMS takes a report back
    group: str = ""
    upload: int = 0  # Canvas's number for the file, which is higher for later ones
    anonymous: bool = False


@dataclass(frozen=True, slots=True)
class Person:
    """One row of a gradebook or a roster."""

    line: int
    id: str
    name: str
    ids: tuple[str, ...]  # all of them, the LMS's own first, as `identifier` gives them
    group: str = ""
    submitted: datetime | None = None
    due: datetime | None = None  # their own, if the LMS gives it
    unreadable_due: str = ""  # an extension that is written in an unknown way
    unreadable_time: str = ""  # likewise, of their submission
    has_work: bool = False
    draft: bool = False
    excused: bool = False

    def __str__(self) -> str:
        return name_and_id(self.name, self.id)


@dataclass(slots=True)
class Student:
    """One line of the results. A Moodle group is one too, since Moodle gives it one mark."""

    id: str
    name: str = ""
    email: str = ""
    submitted: datetime | None = None
    late: bool | None = None  # Canvas's own word on that
    due: datetime | None = None  # their own, from the LMS
    waived: bool = False  # The LMS has been told that the work is not late.
    canvas_terms: str = ""  # their due date and status, as they were pulled
    feedback: str = ""
    work: dict[str, Entry] = field(default_factory=dict)
    last_upload: dict[str, Entry] = field(default_factory=dict)  # counts if the work disagrees
    handed_in: bool = True
    attempts: int = 1
    problem: str = ""  # why the work cannot be graded
    unread: list[str] = field(default_factory=list)  # why any file that may hold code was left
    people: list[Person] = field(default_factory=list)  # their rows in the class list
    is_group: bool = False
    group: str = ""  # whose work they share
    anonymous: bool = False
    excused: bool = False
    draft: bool = False
    unreadable_due: str = ""
    unreadable_time: str = ""
    shares_a_mark: bool = False  # Canvas gives the mark of any member to their whole group.
    may_be_in_a_group: bool = False  # of that kind, although none is known
    has_borrowed_work: bool = False  # It is a group mate's, and the LMS does not know of the group.
    doubts: list[Doubt] = field(default_factory=list)  # about who they are, or which work is theirs

    def __str__(self) -> str:
        return name_and_id(self.name, self.id)

    @property
    def listed_name(self) -> str:
        """Their name as the class list spells it, since a download may run the words together."""
        is_in_doubt = any(doubt.kind == "owner" for doubt in self.doubts)
        if self.is_group or is_in_doubt or not self.people:
            return self.name
        return self.people[0].name or self.name

    @property
    def heading(self) -> str:
        """Whom the report names. Members who share a mark can then share one report."""
        return self.group if self.shares_a_mark else str(self)

    @property
    def aliases(self) -> list[str]:
        """All that an instructor may call them."""
        listed = [] if self.is_group else self.people
        more = [alias for person in listed for alias in (person.name, *person.ids)]
        return list(dict.fromkeys(filter(None, (self.id, self.email, self.name, *more))))

    @property
    def stands_for_a_group(self) -> bool:
        """Whether the file has another name than its row, as a group's has in Canvas's zip."""
        names = [person.name for person in self.people if person.name]
        is_canvas = self.late is not None and self.feedback
        if not (is_canvas and names):
            return False
        without_accented = names[0].encode("ascii", "ignore").decode()  # as some zips have it
        return not (is_same_name(self.name, names[0]) or is_same_name(self.name, without_accented))

    def take_work_of(self, other: "Student") -> None:
        self.work, self.problem, self.handed_in = other.work, other.problem, True
        self.submitted, self.late, self.attempts = other.submitted, other.late, other.attempts
        self.draft, self.last_upload, self.unread = other.draft, other.last_upload, other.unread
