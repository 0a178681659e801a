"""Finds each submission's rows in the class list. Where that is not certain, it finds none."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from grader.classroom.doubt import Doubt
from grader.classroom.lms import moodle
from grader.classroom.lms.cells import identifier, is_same_name, label, name_orders, words
from grader.classroom.lms.roster import MOODLE, Roster
from grader.classroom.lms.student import Person, Student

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


class _Found(NamedTuple):
    people: list[Person]
    is_group: bool = False
    doubt: Doubt | None = None


def match(students: Sequence[Student], roster: Roster, layout: str, assignment: str) -> None:
    """Tie each student to their rows of the class list, or record why that cannot be done."""
    finder = _Finder(roster, layout, students)
    found = {student.id: finder.find(student) for student in students}
    if layout == "plain":
        unmatched = [name for name, one in found.items() if not (one.people or one.doubt)]
        found |= finder.without_shared_part(unmatched, len(students), assignment)
    claims = Counter(person.line for one in found.values() for person in one.people)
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
            learn(student, people)


def lister(roster: Roster) -> Callable[[str], bool]:
    """Make a function that says whether a file's or folder's name is that of a listed person."""
    finder = _Finder(roster, "plain", [])

    def is_listed(name: str) -> bool:
        found = finder.find(Student(name))
        return bool(found.people or found.doubt)

    return is_listed


def learn(student: Student, people: list[Person]) -> None:
    """Copy to the student what the class list knows, and the download does not."""
    student.people = people
    student.name = student.name or _name_for(student, people[0])
    student.submitted = student.submitted or people[0].submitted
    student.due = student.due or people[0].due
    student.unreadable_due = people[0].unreadable_due
    student.unreadable_time = people[0].unreadable_time
    student.draft = student.draft or any(person.draft for person in people)
    student.excused = student.excused or all(person.excused for person in people)


def _name_for(student: Student, person: Person) -> str:
    """GitHub Classroom's roster may have no names, and the person's name as their first id."""
    is_another_id = identifier(person.id) != identifier(student.id)
    return person.name or (person.id if is_another_id else "")


class _Finder:
    def __init__(self, roster: Roster, layout: str, students: Sequence[Student]) -> None:
        self._roster = roster
        self._layout = layout
        people = roster.people
        self._by_own_id = _index(people, lambda person: person.ids[:1])
        self._by_any_id = _index(people, lambda person: person.ids)
        self._by_name = _index(people, lambda person: _name_keys(person.name))
        self._by_group = _index(people, lambda one: [words(one.group), label(one.group)])
        # With nothing else to go on, numbers count if every one of them is in the list.
        numbered = {one.id: self._by_own_id.get(identifier(one.id), []) for one in students}
        is_bare = not (any(one.name for one in people) or roster.table.columns(["username"]))
        self._nameless = numbered if is_bare and all(numbered.values()) else {}

    def find(self, student: Student) -> _Found:
        if student.anonymous:
            return _Found([], doubt=_ANONYMOUS)
        if self._layout == "moodle":
            return self._from_moodle(student)
        if self._layout == "brightspace":
            return self._from_brightspace(student)
        if self._layout == self._roster.format.name.lower():
            return _one(self._by_own_id.get(identifier(student.id), []))
        # An id from another system may equal a stranger's, so the names must not disagree.
        ids = identifier(student.id), identifier(student.email)
        listed = [person for one in ids for person in self._by_any_id.get(one, [])]
        agreeing = [person for person in listed if _could_be(student.name, person.name)]
        return _one(agreeing or self._named(student.name or student.id))

    def without_shared_part(
        self, names: Sequence[str], class_size: int, assignment: str
    ) -> dict[str, _Found]:
        """Match names such as hw2-HANDLE or ann_ex2, by dropping the part that the class shares."""
        options: dict[tuple[str, str], dict[str, _Found]] = defaultdict(dict)
        for name in names:
            for cut in _SEPARATOR.finditer(name):
                start, end = name[: cut.start()], name[cut.end() :]
                for shared, own in ((start, ""), end), (("", end), start):
                    found = self.find(Student(own))
                    if found.people or found.doubt:
                        options[shared][name] = found
        believable = [
            found
            for shared, found in options.items()
            if 2 * len(found) > max(class_size, 2) or label("".join(shared)) == label(assignment)
        ]
        believable.sort(key=len, reverse=True)
        if len(believable) > 1 and len(believable[0]) == len(believable[1]):
            return {}
        return believable[0] if believable else {}

    def _from_moodle(self, student: Student) -> _Found:
        """The number is a participant's or a group's, and the two are counted separately."""
        name = student.name
        members = self._by_group.get(words(name)) or self._by_group.get(label(name)) or []
        if len({(person.group, person.submitted) for person in members}) > 1:
            return _Found([], doubt=_SAME_GROUP_NAME)
        if members:
            return _Found(members, is_group=True)
        if self._roster.format is not MOODLE:
            return _one(self._named(name))
        numbered = self._by_own_id.get(identifier(student.id), [])
        return _one([person for person in numbered if self._is_participant(name, person)])

    def _is_participant(self, name: str, person: Person) -> bool:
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

    def _from_brightspace(self, student: Student) -> _Found:
        """Its number is not the gradebook's. The name may have a username before or after it."""
        parts = student.name.split()
        for username, rest in (parts[:1], parts[1:]), (parts[-1:], parts[:-1]):
            word, name = "".join(username).strip("(),"), " ".join(rest)
            listed = self._by_any_id.get(identifier(word), [])
            # With no names to confirm it, a first name may equal somebody else's username.
            own = [one for one in listed if is_same_name(name, one.name)]
            is_plainly_one = not word.isalpha() or (word.islower() and not name.islower())
            own = own or [one for one in listed if not (one.name and name) and is_plainly_one]
            if own:
                return _one(own)
        named = self._named(student.name)
        has_username = len(parts) > 2 and not parts[0].istitle() and parts[1].istitle()
        if not named and has_username and not self._roster.table.columns(["username"]):
            named = self._named(" ".join(parts[1:]))
        return _one(named or self._nameless.get(student.id, []))

    def _named(self, name: str) -> list[Person]:
        keys = label(name), tuple(sorted(words(name)))
        return [person for key in keys for person in self._by_name.get(key, [])]


def _one(people: list[Person]) -> _Found:
    """A student in two sections has two rows, which are alike."""
    people = list(dict.fromkeys(people))
    if len({(person.name, person.ids) for person in people}) < 2:
        return _Found(people)
    listed = " or ".join(f"{person} on line {person.line}" for person in people[:3])
    why = "This work matches more than one person in the class list."
    return _Found([], doubt=Doubt("owner", why, _SAY_WHOSE, detail=f"It could be {listed}."))


def _name_keys(name: str) -> list[Hashable]:
    return [*name_orders(name), tuple(sorted(words(name)))]


def _could_be(one: str, other: str) -> bool:
    return not (one and other) or is_same_name(one, other) or bool({*words(one)} & {*words(other)})


def _index(
    people: Sequence[Person], keys: Callable[[Person], Iterable[Hashable]]
) -> dict[Hashable, list[Person]]:
    index = defaultdict(list)
    for person in people:
        for key in filter(None, set(keys(person))):
            index[key].append(person)
    return dict(index)
