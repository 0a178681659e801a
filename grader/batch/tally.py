"""Brings each student's stored result up to date, and counts it into the class's marks."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from grader.authoring.assignment import Assignment
from grader.batch import marks
from grader.batch.class_list import ClassList
from grader.batch.marks import Marks
from grader.batch.policy import Policy
from grader.batch.record import Graded, Record, Status, Work, ungraded
from grader.batch.summary import Summary, concerns
from grader.errors import GradeError
from grader.files import digest
from grader.lms import archive
from grader.lms.archive import Notice
from grader.lms.student import Student
from grader.lms.times import spelled_out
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
        self.summary = Summary()
        self.newly_graded = 0
        self.on_each: Callable[[], None] = lambda: None

    def changed_work(self, setting: str) -> Iterator[Work]:
        """Yields what must be graded, and counts in the rest as it goes by.

        `setting` stands for all that decides a result, other than the work.
        """
        self._setting = setting
        sharing = defaultdict(list)  # A group's work is graded once.
        for student in self._who.students:
            if not student.handed_in:
                self._keep_absent(student)
            else:
                paths = sorted((name, entry.path) for name, entry in student.work.items())
                sharing[(student.problem, *paths) if paths else student.id].append(student)
        for team in sharing.values():
            work, problem = self._read(team[0])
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

    def _read(self, student: Student) -> tuple[Work, str]:
        try:
            files = archive.contents(student.work, lambda t: self._notice(f"{student}: {t}"))
            last = archive.contents(student.last_upload, lambda _: None)
        except GradeError as error:
            return Work(student.id, {}), str(error)
        return Work(student.id, files, last), student.problem

    def _fingerprint(self, student: Student, state: str) -> str:
        return digest({"": f"{self._setting} {state} {student}".encode()})

    def _reuse(self, student: Student, state: str) -> bool:
        files = self._who.files(student)
        record = None if self._regrade else files.record()
        if not record or record.fingerprint != self._fingerprint(student, state):
            return False
        if record.status == "grader_error" or not files.is_whole(record):
            return False
        made = self._policy.decide(student, record.score, record.bonus).adjustments
        if made != record.adjustments:
            if not (graded := files.graded(record)):
                return False
            record = files.save(graded, made)
        self._count(student, record, state)
        return True

    def keep(self, graded: Graded) -> None:
        team, state = self._waiting.pop(graded.student)
        for student in team:
            record = self._save(student, graded, self._fingerprint(student, state))
            self._count(student, record, state)
            self.newly_graded += 1

    def _keep_absent(self, student: Student) -> None:
        status: Status = "excused" if student.excused else "missing"
        graded = ungraded(Work(student.id, {}), status, "No work of yours was found.")
        if self._policy.decide(student, None).adjustments:
            record = self._save(student, graded, "")
        else:  # With no mark, there is nothing to hand back.
            self._who.files(student).remove_if_absent()
            record = Record(SCHEMA, status, None, "", "", [], student.id)
        self._count(student, record, "")

    def _save(self, student: Student, graded: Graded, fingerprint: str) -> Record:
        assignment, result = self._assignment, graded.result
        made = self._policy.decide(student, result["score"], result.get("bonus", 0)).adjustments
        heading = {"assignment": assignment.name, "title": assignment.title}
        own = {"max_score": self._marks.out_of, "submission": str(student)}
        result = result | heading | own | {"fingerprint": fingerprint}
        return self._who.files(student).save(
            graded._replace(student=student.id, result=result), made
        )

    def _count(self, student: Student, record: Record, state: str) -> None:
        decision = self._policy.decide(student, record.score, record.bonus)
        timing = self._policy.deadlines.timings[student.id]
        doubts = [*concerns(record), decision.concern, student.doubt, decision.held]
        if student.attempts > 1 and not record.score:
            doubts.append("Only the last attempt was graded; an earlier one may hold the work.")
        one = marks.standing_of(record, self._who.folders[student.id])
        one.name, one.aliases, one.group = student.name, student.aliases, student.group
        one.work, one.canvas_id = state, self._who.canvas_id(student)
        one.submitted = spelled_out(timing.submitted) if timing.submitted else ""
        one.due = spelled_out(timing.due) if timing.due else ""
        one.concern = " ".join(dict.fromkeys(filter(None, doubts)))
        one.held, one.is_default_zero = decision.held, decision.is_default_zero
        one.excused, one.canvas_terms = student.excused, student.canvas_terms
        one.is_penalised = timing.days > 0
        self._marks.students[student.id] = one
        self.summary.add(record)
        self.on_each()
