"""Whom an instructor means by an id, an email or a name."""

from collections import defaultdict
from collections.abc import Iterable

from grader.classroom.lms.cells import identifier, label, name_orders, natural
from grader.classroom.lms.student import Student
from grader.errors import GradeError


class Directory:
    def __init__(self) -> None:
        self._by_id: dict[str, set[str]] = defaultdict(set)
        self._by_name: dict[str, set[str]] = defaultdict(set)

    @classmethod
    def of(cls, students: Iterable[Student]) -> "Directory":
        directory, students = cls(), list(students)
        taken = {identifier(student.id) for student in students if student.handed_in}
        for student in students:
            aliases = student.aliases
            if not student.handed_in:  # A Moodle group's number stays the group's.
                aliases = [alias for alias in aliases if identifier(alias) not in taken]
            directory.add(student.id, [student.id, *aliases])
        return directory

    def add(self, student: str, aliases: Iterable[str]) -> None:
        for alias in aliases:
            self._by_id[identifier(alias)].add(student)
            self._by_name[label(alias)].add(student)

    def find(self, who: str, where: str) -> str | None:
        found = self._by_id.get(identifier(who), set())
        if not found and any(map(str.isalpha, who)):
            found = found.union(*(self._by_name.get(order, ()) for order in name_orders(who)))
        if len(found) > 1:
            raise GradeError(f"{where}: {who} could be {' or '.join(sorted(found, key=natural))}.")
        return next(iter(found), None)
