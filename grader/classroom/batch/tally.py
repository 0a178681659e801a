"""Brings each student's stored result up to date, and counts it into the class's marks."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from grader.checks.assignment import Assignment
from grader.classroom.batch import marks
from grader.classroom.batch.class_list import ClassList
from grader.classroom.batch.marks import Marks
from grader.classroom.batch.policy import Decision, Policy
from grader.classroom.batch.questioning import Questioning
from grader.classroom.batch.record import Graded, Record, Status, Work, ungraded
from grader.classroom.batch.summary import Summary, concerns
from grader.classroom.doubt import Doubt
from grader.classroom.lms import archive
from grader.classroom.lms.archive import Notice
from grader.classroom.lms.student import Student
from grader.classroom.lms.times import spelled_out
from grader.classroom.review.intake import Intake
from grader.classroom.review.material import MarkingMaterial
from grader.classroom.review.scoring import Review, Scorer
from grader.errors import GradeError
from grader.files import digest
from grader.result import SCHEMA


class Tally:
    def __init__(
        self,
        assignment: Assignment,
        who: ClassList,
        policy: Policy,
        into: Marks,
        notice: Notice,
        *,
        regrade: bool,
    ) -> None:
        self._assignment = assignment
        self._who = who
        self._policy = policy
        self._marks = into
        self._notice = notice
        self._regrade = regrade
        self._waiting: dict[str, tuple[list[Student], str]] = {}  # with a digest of their work
        self._marking_doubts: dict[str, list[Doubt]] = {}
        self.summary = Summary()
        self.one_of_each_team: dict[str, Student] = {}
        self.newly_graded = 0
        self.on_each: Callable[[], None] = lambda: None

    def changed_work(
        self, setting: str, intake: Intake, scorer: Scorer, questioning: Questioning
    ) -> Iterator[Work]:
        """Yields what must be graded, and counts in the rest as it goes by.

        `setting` stands for all that decides a result, other than the work.
        """
        self._setting, self._intake, self._scorer = setting, intake, scorer
        self._questioning = questioning
        sharing = defaultdict(list)  # A group's work is graded once.
        for student in self._who.students:
            if not student.handed_in:
                self._keep_absent(student)
            else:
                paths = sorted((name, entry.path) for name, entry in student.work.items())
                sharing[(student.problem, *paths) if paths else student.id].append(student)
        for team in sharing.values():
            self.one_of_each_team[team[0].id] = team[0]
            work, problem = self._read(team)
            state = digest(
                {**work.files, "": f"{problem} {sorted(work.last_upload or ())}".encode()}
            )
            if not (stale := [one for one in team if not self._reuse(one, state)]):
                continue
            self._waiting[work.student] = stale, state
            if problem:
                self.keep(ungraded(work, "unreadable", problem))
            else:
                yield work

    def _read(self, team: list[Student]) -> tuple[Work, str]:
        """Read the files that these students share, or say why that cannot be done."""
        student, unread = team[0], list[str]()
        try:
            files = archive.contents(
                student.work,
                unread.append,
                notes=bool(self._assignment.questions),
                bulky=lambda text: self._notice(f"{student}: {text}"),
            )
            last = archive.contents(student.last_upload, lambda _: None)
        except GradeError as error:
            return Work(student.id, {}), str(error)
        finally:
            for text in unread:
                self._notice(f"{student}: {text}")
        for member in team:
            member.unread = [*member.unread, *unread]
        return Work(student.id, files, last), student.problem

    def _fingerprint(self, student: Student, state: str) -> str:
        return digest({"": f"{self._setting} {state} {student.heading}".encode()})

    def _reuse(self, student: Student, state: str) -> bool:
        files = self._who.files(student)
        record = None if self._regrade else files.record()
        if not record or record.fingerprint != self._fingerprint(student, state):
            return False
        if record.status == "grader_error" or not files.is_whole(record):
            return False
        if not self._intake.has(student, record.fingerprint):
            return False
        decision, review = self._decide(student, record.score, record.bonus)
        if (decision.adjustments, review) != (record.adjustments, record.review):
            if not (graded := files.graded(record)):
                return False
            record = files.save(graded, decision.adjustments, review)
        self._count(student, record, decision, state)
        return True

    def keep(self, graded: Graded) -> None:
        team, state = self._waiting.pop(graded.student)
        for student in team:
            fingerprint, result = self._fingerprint(student, state), graded.result
            self._intake.add(student, fingerprint, graded.extract or MarkingMaterial({}, {}))
            decision, review = self._decide(student, result["score"], result.get("bonus", 0))
            record = self._save(student, graded, fingerprint, decision, review)
            self._count(student, record, decision, state)
            self.newly_graded += 1

    def _decide(self, student: Student, raw: float | None, bonus: float) -> tuple[Decision, Review]:
        review, self._marking_doubts[student.id] = self._scorer.review(student.id)
        return self._policy.decide(student, raw, bonus, review), review

    def _keep_absent(self, student: Student) -> None:
        status: Status = "excused" if student.excused else "missing"
        graded = ungraded(Work(student.id, {}), status, "No work of yours was found.")
        decision = self._policy.decide(student, None, 0, Review())
        if decision.adjustments:
            record = self._save(student, graded, "", decision, Review())
        else:  # With no mark, there is nothing to hand back.
            self._who.files(student).remove_if_absent()
            record = Record(SCHEMA, status, None, "", "", [], student.id)
        self._count(student, record, decision, "")

    def _save(
        self, student: Student, graded: Graded, fingerprint: str, decision: Decision, review: Review
    ) -> Record:
        assignment, result = self._assignment, graded.result
        heading = {"assignment": assignment.name, "title": assignment.title}
        own = {"max_score": self._marks.out_of, "submission": student.heading}
        result = result | heading | own | {"fingerprint": fingerprint}
        return self._who.files(student).save(
            graded._replace(student=student.id, result=result), decision.adjustments, review
        )

    def _count(self, student: Student, record: Record, decision: Decision, state: str) -> None:
        timing = self._policy.deadlines.timings[student.id]
        one = marks.standing_of(record, self._who.folders[student.id])
        one.name, one.aliases, one.group = student.listed_name, student.aliases, student.group
        one.work, one.canvas_id = state, self._who.canvas_id(student)
        one.submitted = spelled_out(timing.submitted) if timing.submitted else ""
        one.due = spelled_out(timing.due) if timing.due else ""
        one.concern = " ".join(dict.fromkeys(filter(None, [*concerns(record), decision.concern])))
        one.is_default_zero = decision.is_default_zero
        one.excused, one.canvas_terms = student.excused, student.canvas_terms
        one.is_penalised = timing.days > 0 and not self._policy.is_overridden(student)
        one.is_taken_as_on_time = self._policy.is_taken_as_on_time(student)
        row = self._policy.deadlines.extensions.get(student.id)
        one.time_given = row.submitted.isoformat() if row and row.submitted else ""
        listed = student.people[0].submitted if student.people and not student.draft else None
        one.time_listed = listed.isoformat() if listed else ""
        by_markers = self._marking_doubts.pop(student.id, [])
        one.doubts = self._questioning.doubts(student, record, one, by_markers)
        self._marks.students[student.id] = one
        self.summary.add(record)
        self.on_each()
