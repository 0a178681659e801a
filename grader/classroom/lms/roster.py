"""Reads the class list, and finds each submission's rows in it.

The class list is an LMS's gradebook, or any table of ids and names. Where it is not certain whose a
submission is, it gets no row and a doubt is raised.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from grader.classroom.doubt import Doubt
from grader.classroom.lms import moodle
from grader.classroom.lms.cells import (
    identifier,
    is_same_name,
    is_summary,
    label,
    name_orders,
    words,
)
from grader.classroom.lms.student import ListedPerson, Student
from grader.classroom.lms.table import Row, Table
from grader.errors import GradeError

_GIVEN = ("firstname", "givenname", "first", "vorname")
_FAMILY = ("lastname", "familyname", "surname", "last", "nachname")
_WHOLE_NAME = ("name", "studentname", *moodle.NAME)
_SAY_WHOSE = (
    "Add a line to groups.csv, with the submission's id as `group` and its owner as `student`."
)
_NO_ROW = Doubt("owner", "This work has no row in the class list.", _SAY_WHOSE, "unlisted students")
_ANONYMOUS = Doubt(
    "owner",
    "This work is anonymous, so it matches nobody in the class list.",
    "Turn off anonymous grading in Canvas, and download the work again.",
)
_SAME_GROUP_NAME = Doubt(
    "owner", "More than one group has this name.", "Rename one in Moodle, and download both again."
)
_SEPARATOR = re.compile(r"[-_ .]")


@dataclass(frozen=True)
class Format:
    """One format of class list: which LMS exports it, and which columns may hold student ids."""

    name: str
    ids: tuple[str, ...]  # headings under which a student's id may stand, the LMS's own first


CANVAS = Format("Canvas", ("id", "sisuserid", "sisloginid"))
MOODLE = Format("Moodle", (*moodle.ID, *moodle.OTHER_IDS))
BLACKBOARD = Format("Blackboard", ("username", "studentid"))
BRIGHTSPACE = Format("Brightspace", ("orgdefinedid", "username", "email"))
OTHER = Format(
    "a roster",
    (
        *("id", "studentid", "sid", "studentnumber", "identifier", "userid", "orgdefinedid"),
        *("username", "login", "loginid", "netid", "githubusername", "sisuserid", "sisloginid"),
        *("idnumber", "email", "emailaddress"),
    ),
)


def format_of(labels: list[str]) -> Format | None:
    """Recognise which LMS wrote a table with these headings, or return None."""
    found = set(labels)
    if {"id", "section"} <= found and found & {"student", "lastname"}:
        return CANVAS
    if found & {"orgdefinedid", "username"} and any("pointsgrade" in name for name in labels):
        return BRIGHTSPACE
    is_moodle = found.intersection(moodle.ID) and len(labels) > 2
    if is_moodle and found.intersection(moodle.GRADE):
        return MOODLE
    if "username" in found and len(labels) > 1:
        return BLACKBOARD
    return MOODLE if is_moodle else None


def is_canvas_test_student(name: str, login: str, sis_id: str) -> bool:
    """Say whether a user is the one that Canvas's Student View makes.

    That user's name is translated in other languages, but its login is always a hash.
    """
    is_named = label(name) in ("studenttest", "teststudent")
    return not sis_id and (is_named or bool(re.fullmatch(r"[0-9a-f]{40}", login)))


class Roster:
    """The people in a class list, without its totals and other rows that are not people."""

    def __init__(self, table: Table, kind: Format) -> None:
        self.format = kind
        self.table = table
        self.id_columns = table.columns(kind.ids)
        self.name_columns = self._find_name_columns()
        self.id_columns = self.id_columns or table.columns(["student"]) or self.name_columns[:1]
        self.test_student = ""  # Canvas's id for it, once its row has been passed over
        self.rows = {row.line: row for row in table.rows if self._is_a_person(row)}
        if not self.rows:
            raise GradeError(f"{table.path} has a header, but lists no students.")
        self.people = [self._person(row) for row in self.rows.values()]
        if kind is MOODLE:
            self.people = moodle.with_details(table, list(self.rows.values()), self.people)

    def _find_name_columns(self) -> list[int]:
        table = self.table
        if parts := table.columns(_GIVEN)[:1] + table.columns(_FAMILY)[:1]:
            return parts
        whole = table.columns(_WHOLE_NAME)
        if not whole and self.id_columns:  # With no column of ids, `student` holds the ids.
            whole = table.columns(["student"])
        return whole[:1]

    def _is_a_person(self, row: Row) -> bool:
        if self.format is CANVAS:
            sis_id, login = (row[self.table.column(name)] for name in ("sisuserid", "sisloginid"))
            if is_canvas_test_student(self._name(row), login, sis_id):
                self.test_student = row[self.id_columns[0]]
                return False
        if any(label(cell) == "pointspossible" for cell in row.cells[:8]):
            return False
        if is_summary(row[column] for column in sorted({*self.id_columns, *self.name_columns})):
            return False
        return any(row[column] for column in self.id_columns)

    def _person(self, row: Row) -> ListedPerson:
        ids = [row[column].lstrip("#'") for column in self.id_columns]
        if self.format is MOODLE:
            ids[0] = moodle.participant(ids[0])
        return ListedPerson(
            row.line, next(filter(None, ids), ""), self._name(row), (*map(identifier, ids),)
        )

    def _name(self, row: Row) -> str:
        return " ".join(filter(None, (row[column] for column in self.name_columns)))


def read_roster(path: Path) -> Roster:
    """Read the class list that was given with --roster."""
    known = {*OTHER.ids, *_WHOLE_NAME, "student"}
    table = Table(
        path,
        lambda labels: bool(format_of(labels) or known.intersection(labels)),
        "a column such as student, id, username or email",
    )
    kind = format_of(table.labels)
    # Any table may have a column called ID or Username.
    is_worksheet = kind is MOODLE and table.columns(moodle.GRADE)
    if kind and (kind is CANVAS or is_worksheet):
        return Roster(table, kind)
    return Roster(table, OTHER)


class _RowMatch(NamedTuple):
    """The people in the class list whom one submission belongs to, and any doubt about that."""

    people: list[ListedPerson]
    is_group: bool = False
    doubt: Doubt | None = None


def match_students(
    students: Sequence[Student], roster: Roster, layout: str, assignment: str
) -> None:
    """Link each student to their rows of the class list, or add a doubt if that cannot be done.

    `layout` is the download's naming scheme, such as "canvas". `assignment` is the assignment's
    name, which may be part of each file's name.
    """
    finder = _RowFinder(roster, layout, students)
    found = {student.id: finder.find(student) for student in students}
    if layout == "plain":
        unmatched = [name for name, rows in found.items() if not (rows.people or rows.doubt)]
        found |= finder.without_shared_part(unmatched, len(students), assignment)
    claims = Counter(person.line for rows in found.values() for person in rows.people)
    for student in students:
        people, is_group, doubt = found[student.id]
        if contested := [person for person in people if claims[person.line] > 1]:
            why = "More than one submission matches the same row of the class list."
            step = "Leave one of them in the input."
            student.doubts.append(Doubt("owner", why, step, detail=f"The row is {contested[0]}."))
        elif not people:
            student.doubts.append(doubt or _NO_ROW)
        else:
            student.is_group = is_group
            tie_to_rows(student, people)


def make_is_listed(roster: Roster) -> Callable[[str], bool]:
    """Return a function that says whether a file or folder name matches somebody in `roster`."""
    finder = _RowFinder(roster, "plain", [])

    def is_listed(name: str) -> bool:
        found = finder.find(Student(name))
        return bool(found.people or found.doubt)

    return is_listed


def tie_to_rows(student: Student, people: list[ListedPerson]) -> None:
    """Store `people`, a student's rows of the class list, on the student, and copy their details.

    The name, hand-in time and due date are copied only where the student has none yet.
    """
    student.people = people
    student.name = student.name or _name_for(student, people[0])
    student.submitted = student.submitted or people[0].submitted
    student.due = student.due or people[0].due
    student.unreadable_due = people[0].unreadable_due
    student.unreadable_time = people[0].unreadable_time
    student.draft = student.draft or any(person.draft for person in people)
    student.excused = student.excused or all(person.excused for person in people)


def _name_for(student: Student, person: ListedPerson) -> str:
    """Return the name in the class list row `person`, for a student whose name is unknown.

    If the row has no name, return the row's id, because GitHub Classroom's roster may use names as
    ids. Return "" if that id just repeats `student.id`.
    """
    if person.name:
        return person.name
    return person.id if identifier(person.id) != identifier(student.id) else ""


class _RowFinder:
    """Finds a student's rows in a class list, from the ids and names that the download gives.

    `layout` is the download's naming scheme, such as "moodle", which decides how they are matched.
    """

    def __init__(self, roster: Roster, layout: str, students: Sequence[Student]) -> None:
        self._roster = roster
        self._layout = layout
        people = roster.people
        self._by_own_id = _index(people, lambda person: person.ids[:1])
        self._by_any_id = _index(people, lambda person: person.ids)
        self._by_name = _index(people, lambda person: _name_keys(person.name))
        self._by_group = _index(people, lambda person: [words(person.group), label(person.group)])
        # With nothing else to go on, numbers count if every one of them is in the list.
        numbered = {
            student.id: self._by_own_id.get(identifier(student.id), []) for student in students
        }
        is_bare = not (any(person.name for person in people) or roster.table.columns(["username"]))
        self._nameless = numbered if is_bare and all(numbered.values()) else {}

    def find(self, student: Student) -> _RowMatch:
        """Find the rows of the class list that belong to this student.

        If the rows cannot be identified with confidence, the result holds a doubt.
        """
        if student.anonymous:
            return _RowMatch([], doubt=_ANONYMOUS)
        if self._layout == "moodle":
            return self._from_moodle(student)
        if self._layout == "brightspace":
            return self._from_brightspace(student)
        if self._layout == self._roster.format.name.lower():
            return _if_one_person(self._by_own_id.get(identifier(student.id), []))
        # An id from another system may equal a stranger's, so the names must not disagree.
        ids = identifier(student.id), identifier(student.email)
        listed = [person for key in ids for person in self._by_any_id.get(key, [])]
        agreeing = [person for person in listed if _could_be(student.name, person.name)]
        return _if_one_person(agreeing or self._named(student.name or student.id))

    def without_shared_part(
        self, names: Sequence[str], class_size: int, assignment: str
    ) -> dict[str, _RowMatch]:
        """Match names such as hw2-ann or ann_ex2 to roster rows, ignoring the "hw2" or "ex2".

        A prefix or suffix is ignored only if it is the assignment's name, or if over half of the
        class uses it.
        """
        options: dict[tuple[str, str], dict[str, _RowMatch]] = defaultdict(dict)
        for name in names:
            for cut in _SEPARATOR.finditer(name):
                start, end = name[: cut.start()], name[cut.end() :]
                for shared, own in ((start, ""), end), (("", end), start):
                    found = self.find(Student(own))
                    if found.people or found.doubt:
                        options[shared][name] = found
        believable = []
        for shared, matched in options.items():
            is_most_of_class = 2 * len(matched) > max(class_size, 2)
            if is_most_of_class or label("".join(shared)) == label(assignment):
                believable.append(matched)
        believable.sort(key=len, reverse=True)
        if len(believable) > 1 and len(believable[0]) == len(believable[1]):
            return {}
        return believable[0] if believable else {}

    def _from_moodle(self, student: Student) -> _RowMatch:
        """Find the class list's rows for the student or group that made a Moodle submission.

        Groups are looked up first, by name, since a group and a student can have the same number.
        """
        name = student.name
        members = self._by_group.get(words(name)) or self._by_group.get(label(name)) or []
        if len({(person.group, person.submitted) for person in members}) > 1:
            return _RowMatch([], doubt=_SAME_GROUP_NAME)
        if members:
            return _RowMatch(members, is_group=True)
        if self._roster.format is not MOODLE:
            return _if_one_person(self._named(name))
        numbered = self._by_own_id.get(identifier(student.id), [])
        return _if_one_person([person for person in numbered if self._is_participant(name, person)])

    def _is_participant(self, name: str, person: ListedPerson) -> bool:
        """Say whether `name`, the name on a Moodle submission, could be that of `person`.

        This confirms a pairing that was made by participant number. The words of the name may be in
        any order, and an anonymous label such as "Participant 501" is accepted too.
        """
        cells = [*self._roster.rows[person.line].cells, ""]
        if any(label(cell) == label(name) + person.id for cell in cells):  # "Participant 501"
            return not person.group
        if person.group and label(name).startswith(label(person.group)):  # Group-First Last
            name = label(name).removeprefix(label(person.group))
        if self._roster.table.columns(moodle.GRADE) and not person.group:
            # Its language is known, and it has no groups. So a family name is enough.
            own = words(person.name)
            return not own or is_same_name(name, person.name) or own[-1:] == words(name)[1:][-1:]
        return is_same_name(name, person.name or cells[1])

    def _from_brightspace(self, student: Student) -> _RowMatch:
        """Find a Brightspace student's rows in the class list, by their name or username.

        The id number in Brightspace's download usually differs from the id in its gradebook.
        """
        parts = student.name.split()
        for username, rest in (parts[:1], parts[1:]), (parts[-1:], parts[:-1]):
            word, name = "".join(username).strip("(),"), " ".join(rest)
            listed = self._by_any_id.get(identifier(word), [])
            # With no names to confirm it, a first name may equal somebody else's username.
            own = [person for person in listed if is_same_name(name, person.name)]
            is_a_username = not word.isalpha() or (word.islower() and not name.islower())
            own = own or [
                person for person in listed if not (person.name and name) and is_a_username
            ]
            if own:
                return _if_one_person(own)
        named = self._named(student.name)
        has_username = len(parts) > 2 and not parts[0].istitle() and parts[1].istitle()
        if not named and has_username and not self._roster.table.columns(["username"]):
            named = self._named(" ".join(parts[1:]))
        return _if_one_person(named or self._nameless.get(student.id, []))

    def _named(self, name: str) -> list[ListedPerson]:
        keys = label(name), tuple(sorted(words(name)))
        return [person for key in keys for person in self._by_name.get(key, [])]


def _if_one_person(people: list[ListedPerson]) -> _RowMatch:
    """Accept `people`, rows of the class list, as a submission's owner if they are one person.

    One person may have several rows, for example if they are in two sections. If the rows differ in
    name or ids, the result holds a doubt and no rows.
    """
    people = list(dict.fromkeys(people))
    if len({(person.name, person.ids) for person in people}) < 2:
        return _RowMatch(people)
    listed = " or ".join(f"{person} on line {person.line}" for person in people[:3])
    why = "This work matches more than one person in the class list."
    return _RowMatch([], doubt=Doubt("owner", why, _SAY_WHOSE, detail=f"It could be {listed}."))


def _name_keys(name: str) -> list[Hashable]:
    return [*name_orders(name), tuple(sorted(words(name)))]


def _could_be(name: str, other: str) -> bool:
    """Say whether two names could be the same person's: they share a word, or one is empty."""
    return (
        not (name and other) or is_same_name(name, other) or bool({*words(name)} & {*words(other)})
    )


def _index(
    people: Sequence[ListedPerson], keys: Callable[[ListedPerson], Iterable[Hashable]]
) -> dict[Hashable, list[ListedPerson]]:
    """Return a dictionary from each value that `keys(person)` yields to the people who have it."""
    index = defaultdict(list)
    for person in people:
        for key in filter(None, set(keys(person))):
            index[key].append(person)
    return dict(index)
