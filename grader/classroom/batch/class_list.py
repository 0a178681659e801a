"""Works out who is in a batch, from the download, the gradebook or roster, and groups.csv."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from grader.checks import course
from grader.checks.assignment import Assignment
from grader.classroom.batch import groups
from grader.classroom.batch.instructions import BatchOptions
from grader.classroom.batch.student_results import StudentFiles, folder_names, folders_in
from grader.classroom.doubt import Doubt, Notice, Notify
from grader.classroom.lms import archive, download, gradebook, pulled
from grader.classroom.lms.cells import identifier
from grader.classroom.lms.gradebook import Gradebook
from grader.classroom.lms.roster import (
    CANVAS,
    MOODLE,
    Roster,
    make_is_listed,
    match_students,
    read_roster,
    tie_to_rows,
)
from grader.classroom.lms.student import ListedPerson, Student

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
    """Every student in a batch with their work, including those who handed in nothing."""

    def __init__(self, options: BatchOptions, assignment: Assignment, notify: Notify) -> None:
        self._notify = notify
        self.gradebook: Gradebook | None = None
        self.roster: Roster | None = None
        self.pull = pulled.read(options.input) if options.layout in (None, "canvas") else None
        if options.gradebook:
            others = course.names_of(assignment).other_assignments
            canvas_id = self.pull.address.rpartition("/")[2] if self.pull else ""
            titles = gradebook.AssignmentNames(assignment.name, assignment.title, others, canvas_id)
            self.gradebook = Gradebook(options.gradebook, titles, options.column, options.points)
            self.roster = self.gradebook.roster
        elif options.roster:
            self.roster = read_roster(options.roster)
        found = self._download(options, assignment)
        self.layout, self.students, self.uploads = found.layout, found.students, found.uploads
        if self.roster:
            self._match(self.roster, assignment.name)
        self._form_groups(options.out / "groups.csv")
        self._out = options.out
        self.folders = folder_names([student.id for student in self.students])
        self._doubt_other_names()
        self._doubt_vanished_work()

    def files(self, student: Student) -> StudentFiles:
        """Return an object for reading and writing the student's report and result files."""
        return StudentFiles(self._out, self.folders[student.id])

    @property
    def source(self) -> str:
        """The name of whatever lists the class, such as "the gradebook", for use in a message."""
        if self.roster:
            return "the gradebook" if self.gradebook else "the roster"
        return "Canvas" if self.pull else "groups.csv"

    @property
    def lms_with_late_policy(self) -> str:
        """The name of the LMS if it is Canvas or Moodle, and otherwise "".

        Only those two can make their own deduction for lateness.
        """
        listed_by = self.roster.format if self.roster else None
        if listed_by in (CANVAS, MOODLE):
            return listed_by.name
        return {"canvas": "Canvas", "moodle": "Moodle"}.get(self.layout, "")

    def canvas_id(self, student: Student) -> str:
        """Return the student's user id in Canvas, or "" if it is not known."""
        if self.roster and self.roster.format is CANVAS and not student.is_group:
            return student.people[0].ids[0] if student.people else ""
        is_listed = self.layout == "canvas" and student.id in self._downloaded
        return student.id if is_listed and not student.anonymous else ""

    def doubt_about_zeros(self) -> Doubt | None:
        """Return a doubt if some submission has no known owner, and otherwise None.

        The doubt applies to students who get a zero for handing in nothing, since that submission
        may belong to one of them.
        """
        for sign, step in self._signs_of_stray_work():
            return replace(_MAY_HAVE_WORK, why=f"{_MAY_HAVE_WORK.why} {sign}", step=step)
        return None

    def _signs_of_stray_work(self) -> Iterator[tuple[str, str]]:
        """Yield (problem, advice) for each sign that a student's work may have been missed.

        Examples are a file that belongs to no student, and a submission whose owner is uncertain.
        """
        for path in self._stray_files:
            yield f"{path} was not graded.", "Put it with its owner's work, or take it out."
        for who, where in self._unknown:
            yield f"{who} matches nobody.", f"Correct {where}."
        if not self.pull:  # A pull has everybody's work.
            for name in self._folders_of_absent_work():
                sign = f"students/{name} is from work that is not in this input."
                yield sign, "Add that work to the input, or delete that folder of the results."
        for student in self.students:
            if student.handed_in and any(doubt.kind == "owner" for doubt in student.doubts):
                yield f"It is not certain whose work {student} is.", _MAY_HAVE_WORK.step

    def _folders_of_absent_work(self) -> Iterator[str]:
        """Yield the folder name of each student graded before who is not in this download."""
        present = set(self.folders.values())
        for name in folders_in(self._out):
            if name in present:
                continue
            result = StudentFiles(self._out, name).read_result()
            if result and result.fingerprint and result.student not in self._downloaded:
                yield name

    def _download(self, options: BatchOptions, assignment: Assignment) -> download.Download:
        """Read the input and sort it into students, noting any files that belong to nobody."""
        left_out: list[str] = []
        entries = archive.entries(options.input, self._notify, skip=options.out, left_out=left_out)
        if self.pull:
            found = pulled.download(self.pull, entries)
        else:
            names = {assignment.name}
            for task in assignment.graded:
                names.update(task.spellings)
            listed = self.roster.people if self.roster and self.roster.format is CANVAS else []
            known = {person.ids[0]: person.name for person in listed}
            is_listed = make_is_listed(self.roster) if self.roster else None
            hints = download.Hints(names, known, bool(assignment.questions), is_listed)
            found = download.sort(entries, options.layout, hints, self._notify)
        if not assignment.questions:  # With questions, any file may hold an answer.
            left_out = [path for path in left_out if archive.is_work(path) or path.endswith("/")]
        self._stray_files = [*found.unplaced, *_give_to_owners(left_out, found.students)]
        self._downloaded = {student.id for student in found.students}
        return found

    def _match(self, roster: Roster, assignment: str) -> None:
        """Find each student's rows in the roster, and add the people who handed in nothing.

        Each such person becomes a new entry in `self.students`.
        """
        if self.pull:
            for student in self.students:
                student.people = []
        if self.layout == "canvas":
            self.students = [
                student for student in self.students if student.id != roster.test_student
            ]
        match_students(self.students, roster, self.layout, assignment)
        claimed = {person.line for student in self.students for person in student.people}
        others: dict[tuple[object, ...], list[ListedPerson]] = {}
        for person in roster.people:
            if person.line not in claimed:
                others.setdefault((person.name, person.ids), []).append(person)
        taken = {identifier(student.id) for student in self.students}
        for people in others.values():
            student = Student(_free_id(people[0], taken), people[0].name, handed_in=False)
            tie_to_rows(student, people)
            student.group = people[0].group
            if people[0].has_work:
                why = f"{roster.format.name} has work of theirs that is not in this input."
                student.doubts.append(Doubt("work", why, "Download the submissions again."))
            self.students.append(student)

    def _form_groups(self, path: Path) -> None:
        """Read groups.csv at `path`, and give the members of each group the same submitted work.

        Moodle may supply a whole group as a single student. That entry is first split into one
        student per member, if groups.csv lists any groups or if the members have different due
        dates.
        """
        listed = groups.read(path)
        taken = {identifier(student.id) for student in self.students if not student.is_group}
        students: list[Student] = []
        for student in self.students:
            terms = {(person.due, person.unreadable_due) for person in student.people}
            if student.is_group and (listed or len(terms) > 1):
                students += _members(student, taken)
            else:
                students.append(student)
        is_whole_class = bool(self.roster or self.pull)
        self.students, self._unknown = groups.share_work(
            listed, students, is_whole_class=is_whole_class
        )
        for who, where in self._unknown:
            self._notify(
                Notice(
                    "group_member_unknown",
                    f"{where} was not applied: {who} is not in the class list.",
                )
            )

    def _doubt_vanished_work(self) -> None:
        """Add a doubt to each student who had work in an earlier run, and has none now.

        Otherwise an instructor who graded only the late submissions would give everybody else a
        zero.
        """
        why = "An earlier run had work of theirs, and this input has none."
        step = "Add it to the input, or delete their folder in students/."
        for student in self.students:
            result = None if student.handed_in else self.files(student).read_result()
            if result and result.student == student.id and result.fingerprint:
                student.doubts.append(Doubt("work", why, step))

    def _doubt_other_names(self) -> None:
        """Add a doubt to each student whose Canvas file has their id but a different name.

        The name may be a group's, so no doubt is added if groups.csv puts the student in a group.
        Also warn the instructor if the submissions are anonymous, or if no submission matches a row
        of the gradebook.
        """
        sizes = Counter(student.group for student in self.students if student.group)
        # Canvas's zip has a group's work once only if the assignment gives each group one mark.
        has_groups = any(
            student.has_a_groups_name and sizes[student.group] > 1 for student in self.students
        )
        for student in self.students:
            if has_groups:
                student.shares_a_mark = sizes[student.group] > 1
                student.may_be_in_a_group = not (student.group or student.handed_in)
            if student.has_a_groups_name and not student.group:
                detail = f"The class list has {student.people[0]}."
                student.doubts.append(replace(_OTHER_NAME, detail=detail))
        if self.roster is None and (count := sum(student.anonymous for student in self.students)):
            self._notify(
                Notice(
                    "anonymous_work",
                    f"{count} submissions are anonymous, and Canvas's gradebook lacks those ids, "
                    "so their marks cannot be uploaded. Turn off anonymous grading and "
                    "download them again.",
                )
            )
        if self.gradebook and not any(
            student.people for student in self.students if student.handed_in
        ):
            self._notify(
                Notice(
                    "wrong_gradebook",
                    "No submission matches a row of the gradebook. Is it the right one?",
                )
            )


def _give_to_owners(paths: list[str], students: list[Student]) -> Iterator[str]:
    """Add each path in `paths`, which could not be read, to its owner's list of unread files.

    The owner is the student whose folder contains the path. Yield the paths that have no single
    owner.
    """
    if not paths:
        return
    folders: dict[str, Student | None] = {}  # None for a folder that several students share
    for student in students:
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
    """Yield a `Student` for each member of a Moodle group, each with the group's submission.

    `taken` has the student ids that are already in use. The members' ids are added to it.
    """
    for person in group.people:
        member = Student(_free_id(person, taken), person.name, group=group.name)
        member.take_work_of(group)
        member.doubts = list(group.doubts)
        tie_to_rows(member, [person])
        yield member


def _free_id(person: ListedPerson, taken: set[str]) -> str:
    """Choose a unique id for a person on the class list, add it to `taken`, and return it.

    Use `person.id` or, if that is already in `taken`, the name and id together, such as "Ann Lee
    123".
    """
    chosen = person.id
    if identifier(chosen) in taken:
        chosen = f"{person.name or 'student'} {person.id}"
    if identifier(chosen) in taken:
        chosen = f"{chosen}, line {person.line}"
    taken.add(identifier(chosen))
    return chosen
