"""The records of who handed in what, and a way to look a student up.

A download is first sorted into `PlacedFile`s, and those are gathered into `Student`s. Each student
is then tied to their `ListedPerson` in the class list.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from grader.classroom.doubt import Doubt
from grader.classroom.lms.archive import Entry
from grader.classroom.lms.cells import (
    identifier,
    is_same_name,
    label,
    name_and_id,
    name_orders,
    natural,
)
from grader.errors import GradeError


@dataclass(frozen=True, slots=True)
class PlacedFile:
    """One file of a download, with the owner and submission details read from its name."""

    entry: Entry
    student: str = ""  # empty for a file of the LMS's own
    name: str = ""
    file: str = ""  # its name within the submission; empty if it is not part of the work
    attempt: str = ""
    time: datetime | None = None
    late: bool | None = None
    email: str = ""
    feedback: str = ""  # the name under which the LMS takes a report back
    group: str = ""
    upload: int = 0  # Canvas's number for the file, which is higher for later ones
    anonymous: bool = False


@dataclass(frozen=True, slots=True)
class ListedPerson:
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
    """Somebody who is to get one mark, with their work and what the LMS says about it.

    A Moodle group counts as one student, since Moodle gives it one mark.
    """

    id: str
    name: str = ""
    email: str = ""
    submitted: datetime | None = None
    late: bool | None = None  # whether Canvas says so; None for other LMSs
    due: datetime | None = None  # their own, from the LMS
    waived: bool = False  # The LMS has been told that the work is not late.
    canvas_terms: str = ""  # their due date and status, as they were pulled
    feedback: str = ""  # the name under which the LMS takes their report back
    work: dict[str, Entry] = field(default_factory=dict)
    last_upload: dict[str, Entry] = field(default_factory=dict)  # graded if `work` is ambiguous
    handed_in: bool = True
    attempts: int = 1
    problem: str = ""  # why the work cannot be graded
    unread: list[str] = field(default_factory=list)  # why any file that may hold code was left
    people: list[ListedPerson] = field(default_factory=list)  # their rows in the class list
    is_group: bool = False  # This is a whole Moodle group.
    group: str = ""  # the name of the group whose work they share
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
        """The student's name as the class list spells it, or else as the download does.

        The class list is preferred because a download may have "lovelaceada" for "Ada Lovelace".
        """
        is_in_doubt = any(doubt.kind == "owner" for doubt in self.doubts)
        if self.is_group or is_in_doubt or not self.people:
            return self.name
        return self.people[0].name or self.name

    @property
    def heading(self) -> str:
        """The name at the top of their report.

        Members of a group who share a mark get the group's name, so that they can share one report.
        """
        return self.group if self.shares_a_mark else str(self)

    @property
    def aliases(self) -> list[str]:
        """Every id, email and name by which an instructor may refer to this student."""
        listed = [] if self.is_group else self.people
        more = [alias for person in listed for alias in (person.name, *person.ids)]
        return list(dict.fromkeys(filter(None, (self.id, self.email, self.name, *more))))

    @property
    def has_a_groups_name(self) -> bool:
        """Whether the Canvas file seems to be named after a group, and not after this student.

        Canvas gives a group's file the group's name and one member's id. So this is True if the
        name on the file differs from that member's name in the class list.
        """
        names = [person.name for person in self.people if person.name]
        is_canvas = self.late is not None and self.feedback
        if not (is_canvas and names):
            return False
        without_accented = names[0].encode("ascii", "ignore").decode()  # as some zips have it
        return not (is_same_name(self.name, names[0]) or is_same_name(self.name, without_accented))

    def take_work_of(self, other: "Student") -> None:
        """Replace this student's files and hand-in details, such as the time, with `other`'s."""
        self.work, self.problem, self.handed_in = other.work, other.problem, True
        self.submitted, self.late, self.attempts = other.submitted, other.late, other.attempts
        self.draft, self.last_upload, self.unread = other.draft, other.last_upload, other.unread


class Directory:
    """An index that finds a student's id from any id, email or name of theirs."""

    def __init__(self) -> None:
        self._by_id: dict[str, set[str]] = defaultdict(set)
        self._by_name: dict[str, set[str]] = defaultdict(set)

    @classmethod
    def of(cls, students: Iterable[Student]) -> "Directory":
        """Build an index that finds each of these students by id, email or name."""
        directory, students = cls(), list(students)
        taken = {identifier(student.id) for student in students if student.handed_in}
        for student in students:
            aliases = student.aliases
            if not student.handed_in:  # A Moodle group's number stays the group's.
                aliases = [alias for alias in aliases if identifier(alias) not in taken]
            directory.add(student.id, [student.id, *aliases])
        return directory

    def add(self, student: str, aliases: Iterable[str]) -> None:
        """Let the student with this id be found by each of `aliases`."""
        for alias in aliases:
            self._by_id[identifier(alias)].add(student)
            self._by_name[label(alias)].add(student)

    def find(self, who: str, where: str) -> str | None:
        """Return the id of the student whose id, email or name is `who`, or None.

        If several match, raise GradeError beginning with `where`, such as a file and line.
        """
        found = self._by_id.get(identifier(who), set())
        if not found and any(map(str.isalpha, who)):
            found = found.union(*(self._by_name.get(order, ()) for order in name_orders(who)))
        if len(found) > 1:
            raise GradeError(f"{where}: {who} could be {' or '.join(sorted(found, key=natural))}.")
        return next(iter(found), None)
