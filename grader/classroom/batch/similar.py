"""Compares a class's work, and makes similar.csv and similar.html from what is unusually alike."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from grader.authoring.solutions import load_solutions, solutions_folder
from grader.checks import course
from grader.checks.assignment import Assignment
from grader.classroom.batch.marks import Marks
from grader.classroom.doubt import Notice, Notify
from grader.classroom.lms import archive, download
from grader.classroom.lms.cells import not_a_formula
from grader.classroom.lms.student import Student
from grader.classroom.review import database
from grader.classroom.similarity.features import FeatureSet, feature_set_of
from grader.classroom.similarity.matches import ComparedWork, Group, Match, groups_of, matches
from grader.errors import GradeError, trace
from grader.grading.report import html
from grader.grading.report.words import printable
from grader.submission.files import from_memory
from grader.submission.locate import Locator
from grader.submission.project import Project
from grader.values.show import counted

MOST_SHOWN = 200  # groups on the page
MOST_LINKS_SHOWN = 10  # of a group's pairs, side by side
_COLUMNS = """student_a student_b strength name_a name_b percent_alike rare_lines functions
    same_wrong_answers same_comments same_names similar_group""".split()  # noqa: SIM905


class Comparison:
    """Compares a class's submissions with each other, the reference, and earlier terms' work.

    `earlier` has a download or a results folder for each earlier term. The constructor reads them,
    so that a wrong path stops the run before grading starts.
    """

    def __init__(self, assignment: Assignment, earlier: Sequence[Path], notify: Notify) -> None:
        self._assignment = assignment
        self._names = course.names_of(assignment)
        self._others: list[ComparedWork] = []
        for label, path in _labelled(earlier).items():
            for entry in self._earlier(path, notify):
                self._others.append(entry._replace(id=f"{label}/{entry.id}"))
        self._count = 0
        self.found: list[Match] = []
        self.groups: list[Group] = []

    def compare(self, students: Iterable[tuple[Student, bytes]]) -> None:
        """Find the pairs and clusters of students whose code is suspiciously alike.

        Each student comes with the encoded hashes of their code. For students who worked as a
        group, pass only the first member.
        """
        assignment, others = self._assignment, list(self._others)
        if solutions_folder(assignment, Path.cwd()):
            reference = load_solutions(assignment, Path.cwd()).reference
            profile = self.profile({path: text.encode() for path, text in reference.items()})
            others.append(ComparedWork("(the reference)", "", msgspec.msgpack.encode(profile)))
        modules = course.stub_of(assignment) or {assignment.stub.name: ""}
        stub = {path: text.encode() for path, text in modules.items()}
        entries = [
            ComparedWork(student.id, student.group or student.listed_name, packed, student.group)
            for student, packed in students
        ]
        self.found = matches(entries, others, self.profile(stub))
        self.groups = groups_of(self.found)
        self._count = len(entries)

    def summary(self) -> str:
        """Describe what was found, such as "2 pairs and a group of 6", or return "" for nothing."""
        sizes = [len(group.members) for group in self.groups]
        larger = [size for size in sizes if size > 2]
        parts = [counted(sizes.count(2), "pair")] if 2 in sizes else []
        if len(larger) == 1:
            parts.append(f"a group of {larger[0]}")
        elif larger:
            parts.append(f"{len(larger)} groups of up to {max(larger)}")
        return " and ".join(parts)

    def table(self) -> bytes:
        """Return similar.csv, which has a row for each similar pair."""
        buffer = io.StringIO()
        writer = csv.writer(buffer)
        writer.writerow(_COLUMNS)
        numbers = {}
        for number, group in enumerate(self.groups, 1):
            for member in group.members:
                numbers[member.id] = number
        for pair in self.found:
            cells: list[object] = [pair.first.id, pair.second.id, round(pair.strength, 1)]
            cells += [pair.first.name, pair.second.name, round(100 * pair.likeness), pair.lines]
            cells += [
                " ".join(pair.functions),
                " ".join(pair.wrong_answers),
                pair.comments,
                pair.names,
            ]
            cells.append(numbers[pair.first.id])
            writer.writerow(
                not_a_formula(printable(" ".join(str(cell).splitlines()))) for cell in cells
            )
        return buffer.getvalue().encode()

    def page(self, marks: Marks) -> str:
        """Return similar.html, which shows similar work side by side, with links to the reports."""
        return html.render(
            "similar.html",
            assignment=self._assignment,
            students=marks.students,
            count=self._count,
            summary=self.summary(),
            found=len(self.groups),
            shown=self.groups[:MOST_SHOWN],
            most_links=MOST_LINKS_SHOWN,
        )

    def _earlier(self, path: Path, notify: Notify) -> list[ComparedWork]:
        """Read an earlier term's work, from its results folder or from its download."""
        is_results = (path / "private" / "batch.json").is_file()
        found = list(self._from_results(path) if is_results else self._from_download(path, notify))
        if not any(
            msgspec.msgpack.decode(entry.features, type=FeatureSet).packed for entry in found
        ):
            raise GradeError(f"{path} holds no work on {self._assignment.name} to compare with.")
        return found

    def _from_results(self, path: Path) -> Iterator[ComparedWork]:
        if not database.path_in(path).is_file():
            raise GradeError(f"The results in {path} keep no code. Give that term's download.")
        with database.opened(path) as connection:
            if database.fact(connection, "assignment") == self._assignment.name:
                query = "SELECT id, name, profile FROM students WHERE length(profile)"
                yield from (ComparedWork(*row) for row in connection.execute(query))

    def _from_download(self, path: Path, notify: Notify) -> Iterator[ComparedWork]:
        """Yield each student's work from an earlier term's download, without running it."""
        own_names = {self._assignment.name}
        for spellings in self._names.functions:
            own_names.update(spellings)
        entries = archive.entries(path, lambda _: None)
        try:
            hints = download.Hints(own_names, {})
            students = download.sort(entries, None, hints, lambda _: None).students
        except GradeError as error:
            raise GradeError(f"{path}: {error}") from error
        for student in students:
            try:
                profile = self.profile(archive.contents(student.work, lambda _: None))
                yield ComparedWork(student.id, student.name, msgspec.msgpack.encode(profile))
            except Exception as error:  # One odd file from another year must not stop this batch.
                trace(error)
                notify(Notice("not_compared", f"{student}, in {path}, was not compared. {error}"))

    def profile(self, files: dict[str, bytes]) -> FeatureSet:
        """Return hashes of the pieces of code in these files, for detecting copied work."""
        project = Project(from_memory("It", files))
        return feature_set_of(self._assignment, project, Locator(project, self._names))


def _labelled(paths: Sequence[Path]) -> dict[str, Path]:
    """Label each path with enough of its last components to be unique, as in 2025/submissions."""
    different, length = {path.resolve(): path for path in paths}, 1
    while len({whole.parts[-length:] for whole in different}) < len(different):
        length += 1
    return {"/".join(whole.parts[-length:]): path for whole, path in different.items()}
