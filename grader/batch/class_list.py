"""Who is in a batch: the download, the gradebook or roster, and the groups, put together."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from grader import course
from grader.authoring.assignment import Assignment
from grader.batch import groups
from grader.batch.request import Request
from grader.batch.students import StudentFiles, folder_names, folders_in
from grader.errors import GradeError
from grader.lms import archive, column, download, matching, pulled
from grader.lms.archive import Notice
from grader.lms.cells import identifier
from grader.lms.gradebook import Gradebook
from grader.lms.roster import CANVAS, Roster, read_roster
from grader.lms.student import Person, Student


class ClassList:
    def __init__(self, request: Request, assignment: Assignment, notice: Notice) -> None:
        self._notice = notice
        self.gradebook: Gradebook | None = None
        self.roster: Roster | None = None
        if request.gradebook and request.roster:
            raise GradeError("Give --gradebook or --roster, not both: either is the class list.")
        if request.gradebook:
            others = course.names_of(assignment).other_assignments
            titles = column.Names(assignment.name, assignment.title, others)
            self.gradebook = Gradebook(request.gradebook, titles, request.column, request.points)
            self.roster = self.gradebook.roster
        elif request.roster:
            self.roster = read_roster(request.roster)
        self.pull = pulled.read(request.input) if request.layout in (None, "canvas") else None
        self.layout, self.students, self.uploads = self._download(request, assignment)
        if self.roster:
            self._match(self.roster)
        self._form_groups(request.out / "groups.csv")
        self._out = request.out
        self.folders = folder_names([student.id for student in self.students])
        self._present = set(self.folders.values())
        self._question()
        self._question_vanished_work()

    def files(self, student: Student) -> StudentFiles:
        return StudentFiles(self._out, self.folders[student.id])

    @property
    def source(self) -> str:
        """What says who is in the class."""
        if self.roster:
            return "the gradebook" if self.gradebook else "the roster"
        return "Canvas" if self.pull else "groups.csv"

    @property
    def goes_to_canvas(self) -> bool:
        return self.layout == "canvas" or bool(self.roster and self.roster.format is CANVAS)

    def canvas_id(self, student: Student) -> str:
        if self.roster and self.roster.format is CANVAS and not student.is_group:
            return student.people[0].ids[0] if student.people else ""
        is_listed = self.layout == "canvas" and student.id in self._downloaded
        return student.id if is_listed and not student.anonymous else ""

    def unclaimed_work(self) -> str:
        """Why those who seem to have handed in nothing may have done so after all."""
        for who, _ in self._unknown:
            return f"{who}, in groups.csv, may be one of them, misspelled"
        for name in folders_in(self._out):
            record = None if name in self._present else StudentFiles(self._out, name).record()
            if record and record.fingerprint and record.student not in self._downloaded:
                return f"students/{name} is from work that is not in this input"
        for student in self.students:
            if student.handed_in and student.doubt:
                return f"it is not certain whose work {student} is"
            if student.stands_for_a_group and not student.group:
                return f"{student} seems to be a group, and is not in groups.csv"
        return ""

    def _download(self, request: Request, assignment: Assignment) -> download.Download:
        entries = archive.entries(request.input, self._notice, skip=request.out)
        if self.pull:
            found = pulled.download(self.pull, entries)
        else:
            names = {assignment.name, *(s for task in assignment.graded for s in task.spellings)}
            listed = self.roster.people if self.roster and self.roster.format is CANVAS else []
            known = {person.ids[0]: person.name for person in listed}
            hints = download.Hints(names, known, bool(assignment.questions))
            found = download.sort(entries, request.layout, hints, self._notice)
        self._downloaded = {student.id for student in found.students}
        return found

    def _match(self, roster: Roster) -> None:
        if self.pull:
            for student in self.students:
                student.people = []
        matching.match(self.students, roster, self.layout)
        claimed = {person.line for student in self.students for person in student.people}
        others: dict[tuple[object, ...], list[Person]] = {}
        for person in roster.people:
            if person.line not in claimed:
                others.setdefault((person.name, person.ids), []).append(person)
        taken = {identifier(student.id) for student in self.students}
        for people in others.values():
            student = Student(_free_id(people[0], taken), people[0].name, handed_in=False)
            matching.learn(student, people)
            student.group = people[0].group
            if people[0].has_work:
                student.doubt = (
                    f"{roster.format.name} has work of theirs that is not in this input."
                )
            self.students.append(student)

    def _form_groups(self, path: Path) -> None:
        listed = groups.read(path)
        taken = {identifier(student.id) for student in self.students if not student.is_group}
        students: list[Student] = []
        for student in self.students:
            terms = {(one.due, one.unreadable_due) for one in student.people}
            if student.is_group and (listed or len(terms) > 1):
                students += _members(student, taken)
            else:
                students.append(student)
        with_work = {one.group: one for one in students if one.group and one.handed_in}
        for student in students:
            if self.pull and not student.handed_in and student.group in with_work:
                student.take_work_of(with_work[student.group])
        is_whole_class = bool(self.roster or self.pull)
        self.students, self._unknown = groups.applied(
            listed, students, is_whole_class=is_whole_class
        )
        for who, where in self._unknown:
            self._notice(f"{where} was not applied: {who} is not in the class list.")

    def _question_vanished_work(self) -> None:
        """An input with only the late work must not turn everybody else's mark into a zero."""
        for student in self.students:
            record = None if student.handed_in else self.files(student).record()
            if record and record.student == student.id and record.fingerprint:
                student.doubt = student.doubt or (
                    "An earlier run had work of theirs, and this input has none. Add it to the "
                    f"input, or delete students/{self.folders[student.id]}."
                )

    def _question(self) -> None:
        counts = Counter(
            kind
            for one in self.students
            for kind in ("anonymous" * one.anonymous, "group" * one.stands_for_a_group)
            if not one.group
        )
        if counts["anonymous"]:
            self._notice(
                f"{counts['anonymous']} submissions are anonymous, and Canvas's gradebook lacks "
                "those ids, so their marks cannot be uploaded. Turn off anonymous grading and "
                "download them again."
            )
        if counts["group"]:
            self._notice(
                f"{counts['group']} submissions have another name than their row, as a group's "
                "has. Only that one member gets the mark, unless groups.csv lists the others."
            )
        if self.gradebook and not any(one.people for one in self.students if one.handed_in):
            self._notice("No submission matches a row of the gradebook. Is it the right one?")


def _members(group: Student, taken: set[str]) -> Iterator[Student]:
    for person in group.people:
        member = Student(_free_id(person, taken), person.name, group=group.name)
        member.take_work_of(group)
        matching.learn(member, [person])
        yield member


def _free_id(person: Person, taken: set[str]) -> str:
    """A download's numbers are not always the class list's, and may coincide with them."""
    chosen = person.id
    if identifier(chosen) in taken:
        chosen = f"{person.name or 'student'} {person.id}"
    if identifier(chosen) in taken:
        chosen = f"{chosen}, line {person.line}"
    taken.add(identifier(chosen))
    return chosen
