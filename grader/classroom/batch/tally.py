"""Decides whose work has to be graded again, saves each result, and enters each student's mark."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from grader.checks.assignment import Assignment
from grader.classroom.batch.class_list import ClassList
from grader.classroom.batch.concerns import concerns
from grader.classroom.batch.doubts import DoubtFinder
from grader.classroom.batch.machines import Work
from grader.classroom.batch.marks import Marks, StudentMark, mark_from
from grader.classroom.batch.policy import Policy
from grader.classroom.batch.student_results import (
    Decision,
    GradedWork,
    ResultLabel,
    Status,
    StoredResult,
)
from grader.classroom.batch.summary import Summary
from grader.classroom.doubt import Doubt, Notice, Notify
from grader.classroom.lms import archive
from grader.classroom.lms.dates import spelled_out
from grader.classroom.lms.student import Student
from grader.classroom.review.intake import Intake
from grader.classroom.review.material import MarkingMaterial
from grader.classroom.review.scoring import Review, Scorer
from grader.errors import GradeError
from grader.files import digest
from grader.result import SCHEMA


@dataclass
class Tally:
    """Brings each student's stored result up to date, and records their mark in `marks`.

    It does no grading itself. The caller grades each submission from the method `changed_work`, and
    passes the result to the method `keep`.
    """

    assignment: Assignment
    class_list: ClassList
    policy: Policy
    doubt_finder: DoubtFinder
    key_doubt: Doubt | None
    intake: Intake
    scorer: Scorer
    marks: Marks
    setting: str  # stands for all that decides a result, other than the work
    regrade: bool  # whether to grade unchanged work too
    notify: Notify
    advance: Callable[[], None]  # is called after each student

    def __post_init__(self) -> None:
        self.summary = Summary()
        self.one_of_each_team: dict[str, Student] = {}
        self.newly_graded = 0
        # For work that is being graded: who needs its result, and a digest of its files.
        self._waiting: dict[str, tuple[list[Student], str]] = {}

    def changed_work(self) -> Iterator[Work]:
        """Yield each submission that has to be graded, because it has no up-to-date result.

        The marks of all other students are added to `self.marks` during the iteration.
        """
        teams = defaultdict(list)  # Students who share their files are graded once.
        for student in self.class_list.students:
            if not student.handed_in:
                self._keep_absent(student)
                continue
            paths = sorted((name, entry.path) for name, entry in student.work.items())
            shared = (student.problem, *paths) if paths else student.id
            teams[shared].append(student)
        for team in teams.values():
            self.one_of_each_team[team[0].id] = team[0]
            work, problem = self._read(team)
            about_files = f"{problem} {sorted(work.last_upload or ())}"
            work_digest = digest({**work.files, "": about_files.encode()})
            stale = [student for student in team if not self._reuse(student, work_digest)]
            if not stale:
                continue
            self._waiting[work.student] = stale, work_digest
            if problem:
                self.keep(GradedWork(work.student, "unreadable", problem))
            else:
                yield work

    def keep(self, graded: GradedWork) -> None:
        """Save a new result for each student who shares this submission, and record their marks."""
        team, work_digest = self._waiting.pop(graded.student)
        for student in team:
            fingerprint = self._fingerprint(student, work_digest)
            self.intake.add(student, fingerprint, graded.material or MarkingMaterial({}, {}))
            review, marking_doubts = self.scorer.review(student.id)
            decision = self.policy.decide(student, graded.score, graded.bonus, review)
            label = self._label(student, fingerprint)
            files = self.class_list.files(student)
            result = files.save(graded, label, decision, review)
            self._enter(student, result, decision, work_digest, marking_doubts)
            self.newly_graded += 1

    def _read(self, team: list[Student]) -> tuple[Work, str]:
        """Read the submission that these students share.

        Return its files, and the reason why it cannot be graded, which is "" if it can.
        """
        student = team[0]
        unread: list[str] = []
        try:
            files = archive.contents(
                student.work,
                unread.append,
                notes=bool(self.assignment.questions),
                on_large_data=lambda text: self.notify(Notice("large_data", f"{student}: {text}")),
            )
            last = archive.contents(student.last_upload, lambda _: None)
        except GradeError as error:
            return Work(student.id, {}), str(error)
        finally:
            for text in unread:
                self.notify(Notice("unread_file", f"{student}: {text}"))
        for member in team:
            member.unread = [*member.unread, *unread]
        return Work(student.id, files, last), student.problem

    def _fingerprint(self, student: Student, work_digest: str) -> str:
        """Return a digest of everything that decides this student's result and report."""
        return digest({"": f"{self.setting} {work_digest} {student.heading}".encode()})

    def _reuse(self, student: Student, work_digest: str) -> bool:
        """Record a student's mark from their stored result, and say whether that was possible.

        It is not if the result is missing or out of date. `work_digest` is a digest of their files.
        """
        files = self.class_list.files(student)
        result = None if self.regrade else files.read_result()
        if not result or result.fingerprint != self._fingerprint(student, work_digest):
            return False
        if result.status == "grader_error" or not files.is_whole(result):
            return False
        if not self.intake.has(student, result.fingerprint):
            return False
        review, marking_doubts = self.scorer.review(student.id)
        decision = self.policy.decide(student, result.score, result.bonus, review)
        stored = result.adjustments, result.lateness, result.review
        if (decision.adjustments, decision.lateness, review) != stored:
            result = files.readjust(result, decision, review)
            if result is None:
                return False
        self._enter(student, result, decision, work_digest, marking_doubts)
        return True

    def _keep_absent(self, student: Student) -> None:
        """Add a student who handed in nothing to the class's marks, as missing or excused.

        A report is written only if an override gives the student a mark.
        """
        status: Status = "excused" if student.excused else "missing"
        files = self.class_list.files(student)
        decision = self.policy.decide(student, None, 0, Review())
        if decision.adjustments:
            nothing = GradedWork(student.id, status, "No work of yours was found.")
            result = files.save(nothing, self._label(student, ""), decision, Review())
        else:
            files.remove_if_absent()
            result = StoredResult(SCHEMA, status, None, "", "", [], student.id)
        self._enter(student, result, decision, "", [])

    def _label(self, student: Student, fingerprint: str) -> ResultLabel:
        name, title = self.assignment.name, self.assignment.title
        return ResultLabel(name, title, self.marks.out_of, student.heading, fingerprint, student.id)

    def _enter(
        self,
        student: Student,
        result: StoredResult,
        decision: Decision,
        work_digest: str,
        marking_doubts: list[Doubt],
    ) -> None:
        """Add a student's mark, with its doubts, to the class's marks and the summary.

        `work_digest` is a digest of the student's files. `decision` holds the adjustments that lead
        to the final mark. `marking_doubts` are the doubts about marking by hand.
        """
        mark = mark_from(result, self.class_list.folders[student.id])
        mark.name, mark.aliases, mark.group = student.listed_name, student.aliases, student.group
        mark.work = work_digest
        if result.status == "graded":
            measured = self.class_list.files(student).measurements(result)
            mark.measured = {check: found.value for check, found in measured.items()}
        mark.canvas_id, mark.canvas_terms = self.class_list.canvas_id(student), student.canvas_terms
        mark.excused = student.excused
        mark.is_default_zero = decision.is_default_zero
        all_concerns = filter(None, [*concerns(result), decision.concern])
        mark.concern = " ".join(dict.fromkeys(all_concerns))
        self._note_times(student, mark)
        if self.key_doubt:
            marking_doubts = [self.key_doubt, *marking_doubts]
        mark.doubts = self.doubt_finder.doubts(student, result, mark, marking_doubts)
        self.marks.students[student.id] = mark
        self.summary.add(result, self.class_list.files(student).repairs(result))
        self.advance()

    def _note_times(self, student: Student, mark: StudentMark) -> None:
        """Record on `mark` the due date, the hand-in time, and whether lateness was penalised."""
        timing = self.policy.deadlines.timings[student.id]
        if timing.submitted:
            mark.submitted = spelled_out(timing.submitted)
        if timing.due:
            mark.due = spelled_out(timing.due)
        mark.is_penalised = timing.days > 0 and not self.policy.is_overridden(student)
        mark.is_taken_as_on_time = self.policy.is_taken_as_on_time(student)
        row = self.policy.deadlines.extensions.get(student.id)
        if row and row.submitted:
            mark.time_given = row.submitted.isoformat()
        if student.people and not student.draft and student.people[0].submitted:
            mark.time_listed = student.people[0].submitted.isoformat()
