"""Who is in a batch: the download, the gradebook or roster, and the groups, put together."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from grader.checks import course
from grader.checks.assignment import Assignment
from grader.classroom.batch import groups
from grader.classroom.batch.request import Request
from grader.classroom.batch.students import StudentFiles, folder_names, folders_in
from grader.classroom.doubt import Doubt
from grader.classroom.lms import archive, column, download, matching, pulled
from grader.classroom.lms.archive import Notice
from grader.classroom.lms.cells import identifier
from grader.classroom.lms.gradebook import Gradebook
from grader.classroom.lms.roster import CANVAS, MOODLE, Roster, read_roster
from grader.classroom.lms.student import Person, Student
from grader.errors import GradeError

_OTHER_NAME = Doubt(
    "owner",
    "The file has their Canvas id, but not their name. It may be a group's work, or no Canvas "
    "file at all.",
    "List each group's members in groups.csv. If the input is not Canvas's zip, give "
    "--layout plain.",
    accept="other names",
)
_MAY_HAVE_WORK = Doubt(
    "owner",
    "They seem to have handed in nothing, but some work has no certain owner, and may be theirs.",
    "Settle the doubt about that work.",
    accept="zeros despite stray work",
)


class ClassList:
    def __init__(self, request: Request, assignment: Assignment, notice: Notice) -> None:
        self._notice = notice
        self.gradebook: Gradebook | None = None
        self.roster: Roster | None = None
        self.pull = pulled.read(request.input) if request.layout in (None, "canvas") else None
        if request.gradebook and request.roster:
            raise GradeError("Give --gradebook or --roster, not both: either is the class list.")
        if request.gradebook:
            others = course.names_of(assignment).other_assignments
            canvas_id = self.pull.address.rpartition("/")[2] if self.pull else ""
            titles = column.Names(assignment.name, assignment.title, others, canvas_id)
            self.gradebook = Gradebook(request.gradebook, titles, request.column, request.points)
            self.roster = self.gradebook.roster
        elif request.roster:
            self.roster = read_roster(request.roster)
        found = self._download(request, assignment)
        self.layout, self.students, self.uploads = found.layout, found.students, found.uploads
        if self.roster:
            self._match(self.roster, assignment.name)
        self._form_groups(request.out / "groups.csv")
        self._out = request.out
        self.folders = folder_names([student.id for student in self.students])
        self._question_other_names()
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
    def lms_with_late_policy(self) -> str:
        """Canvas or Moodle, if the marks go to one of those two, which can deduct for lateness."""
        listed_by = self.roster.format if self.roster else None
        if listed_by in (CANVAS, MOODLE):
            return listed_by.name
        return {"canvas": "Canvas", "moodle": "Moodle"}.get(self.layout, "")

    def canvas_id(self, student: Student) -> str:
        if self.roster and self.roster.format is CANVAS and not student.is_group:
            return student.people[0].ids[0] if student.people else ""
        is_listed = self.layout == "canvas" and student.id in self._downloaded
        return student.id if is_listed and not student.anonymous else ""

    def doubt_about_zeros(self) -> Doubt | None:
        """Say why those who seem to have handed in nothing may have done so after all."""
        for sign, step in self._signs_of_stray_work():
            return replace(_MAY_HAVE_WORK, why=f"{_MAY_HAVE_WORK.why} {sign}", step=step)
        return None

    def _signs_of_stray_work(self) -> Iterator[tuple[str, str]]:
        """Yield each sign, with the step that removes it."""
        for path in self._stray_files:
            yield f"{path} was not graded.", "Put it with its owner's work, or take it out."
        for who, where in self._unknown:
            yield f"{who} matches nobody.", f"Correct {where}."
        present = set(self.folders.values())
        for name in [] if self.pull else folders_in(self._out):
            record = None if name in present else StudentFiles(self._out, name).record()
            if record and record.fingerprint and record.student not in self._downloaded:
                sign = f"students/{name} is from work that is not in this input."
                yield sign, "Add that work to the input, or delete that folder of the results."
        for student in self.students:
            if student.handed_in and any(doubt.kind == "owner" for doubt in student.doubts):
                yield f"It is not certain whose work {student} is.", _MAY_HAVE_WORK.step

    def _download(self, request: Request, assignment: Assignment) -> download.Download:
        left_out: list[str] = []
        entries = archive.entries(request.input, self._notice, skip=request.out, left_out=left_out)
        if self.pull:
            found = pulled.download(self.pull, entries)
        else:
            names = {assignment.name, *(s for task in assignment.graded for s in task.spellings)}
            listed = self.roster.people if self.roster and self.roster.format is CANVAS else []
            known = {person.ids[0]: person.name for person in listed}
            is_listed = matching.lister(self.roster) if self.roster else None
            hints = download.Hints(names, known, bool(assignment.questions), is_listed)
            found = download.sort(entries, request.layout, hints, self._notice)
        if not assignment.questions:  # With questions, any file may hold an answer.
            left_out = [path for path in left_out if archive.is_work(path) or path.endswith("/")]
        self._stray_files = [*found.unplaced, *_give_to_owners(left_out, found.students)]
        self._downloaded = {student.id for student in found.students}
        return found

    def _match(self, roster: Roster, assignment: str) -> None:
        if self.pull:
            for student in self.students:
                student.people = []
        if self.layout == "canvas":
            self.students = [one for one in self.students if one.id != roster.test_student]
        matching.match(self.students, roster, self.layout, assignment)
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
                why = f"{roster.format.name} has work of theirs that is not in this input."
                student.doubts.append(Doubt("work", why, "Download the submissions again."))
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
        is_whole_class = bool(self.roster or self.pull)
        self.students, self._unknown = groups.applied(
            listed, students, is_whole_class=is_whole_class
        )
        for who, where in self._unknown:
            self._notice(f"{where} was not applied: {who} is not in the class list.")

    def _question_vanished_work(self) -> None:
        """An input with only the late work must not turn everybody else's mark into a zero."""
        why = "An earlier run had work of theirs, and this input has none."
        step = "Add it to the input, or delete their folder in students/."
        for student in self.students:
            record = None if student.handed_in else self.files(student).record()
            if record and record.student == student.id and record.fingerprint:
                student.doubts.append(Doubt("work", why, step))

    def _question_other_names(self) -> None:
        """Doubt each file that Canvas's id ties to a row with another name, bar listed groups'."""
        sizes = Counter(one.group for one in self.students if one.group)
        # Canvas's zip has a group's work once only if the assignment gives each group one mark.
        has_groups = any(one.stands_for_a_group and sizes[one.group] > 1 for one in self.students)
        for student in self.students:
            if has_groups:
                student.shares_a_mark = sizes[student.group] > 1
                student.may_be_in_a_group = not (student.group or student.handed_in)
            if student.stands_for_a_group and not student.group:
                detail = f"The class list has {student.people[0]}."
                student.doubts.append(replace(_OTHER_NAME, detail=detail))
        if self.roster is None and (count := sum(one.anonymous for one in self.students)):
            self._notice(
                f"{count} submissions are anonymous, and Canvas's gradebook lacks those ids, so "
                "their marks cannot be uploaded. Turn off anonymous grading and download them "
                "again."
            )
        if self.gradebook and not any(one.people for one in self.students if one.handed_in):
            self._notice("No submission matches a row of the gradebook. Is it the right one?")


def _give_to_owners(paths: list[str], students: list[Student]) -> Iterator[str]:
    """Note each unread path on the student in whose folder it lies, and yield the rest."""
    folders: dict[str, Student | None] = {}
    for student in students if paths else []:
        for name, entry in student.work.items():
            folder = entry.path.removesuffix(name)
            is_shared = folders.get(folder, student) is not student
            folders[folder] = None if is_shared else student
    for path in paths:
        parents = (path[: end + 1] for end, letter in enumerate(path) if letter == "/")
        owners = [owner for parent in parents if (owner := folders.get(parent))]
        if owners:
            owners[-1].unread.append(f"{path} could not be read.")
        else:
            yield path


def _members(group: Student, taken: set[str]) -> Iterator[Student]:
    for person in group.people:
        member = Student(_free_id(person, taken), person.name, group=group.name)
        member.take_work_of(group)
        member.doubts = list(group.doubts)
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
