"""One run of a batch, from the download to the files that the instructor uploads."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from grader import course, key
from grader.authoring.assignment import Assignment
from grader.batch import changes, instructions, marks, outputs
from grader.batch.class_list import ClassList
from grader.batch.keys import KeyChooser
from grader.batch.machines import Machines
from grader.batch.marks import Change, Marks
from grader.batch.policy import Policy
from grader.batch.record import Graded, Record, Status, Work, ungraded
from grader.batch.request import Request
from grader.batch.store import Store
from grader.batch.students import StudentFiles, folder_names, folders_in
from grader.batch.summary import Summary, concerns
from grader.errors import GradeError
from grader.files import digest, own_code, write
from grader.grading.grader import with_private_checks
from grader.keymaking.private import out_of
from grader.lms import archive
from grader.lms.cells import natural
from grader.lms.student import Student
from grader.lms.times import spelled_out
from grader.report.words import points
from grader.result import SCHEMA


class Batch:
    """Every input is read, and every slip in one reported, before any grading starts."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.notices: list[str] = []
        self.written: list[Path] = []
        self.facts: list[str] = []
        self.changes: list[Change] = []
        self.newly_graded = 0
        self.assignment = course.load(request.assignment, Path.cwd())
        self._machines = Machines(request, self.assignment)
        if request.out.resolve() == request.input.resolve():
            raise GradeError("--out must be another folder than the input.")
        self._instructions = instructions.digests(request.out)
        self.who = ClassList(request, self.assignment, self.notices.append)
        self._folders = folder_names([student.id for student in self.who.students])
        self._question_vanished_work()
        total = out_of(self.assignment, key.read(self.assignment, request.key, current=False))
        self._policy = Policy(request.out, self.who, total, self.notices.append)
        self._store = Store(request.out, self.assignment.name)
        self._summary = Summary()
        self.marks = Marks(out_of=total, instructions=self._instructions)
        self._waiting: dict[str, tuple[list[Student], str]] = {}  # with a digest of their work

    def run(self, advance: Callable[[], None]) -> None:
        self._advance, out = advance, self._request.out
        with self._store.opened(), self._machines as machines:
            before = marks.read(out)
            marks.save(out, before)  # Until this run ends, those are the marks to compare with.
            chooser = KeyChooser(
                self.assignment, self._store, lambda: machines.launcher, self.notices.append
            )
            chosen = chooser.choose(self._request.key)
            whole = with_private_checks(self.assignment, chosen)
            if whole.max_score != self.marks.out_of:
                raise GradeError(
                    f"This batch's key is out of {whole.max_score:g}, and the assignment is "
                    f"out of {self.marks.out_of:g}. Give a new private key with --key."
                )
            self._note_sources(chosen)
            queue = self._changed_work()
            if first := next(queue, None):  # With nothing to grade, nothing is started.
                size = len(self.who.students)
                with closing(machines.grade(chain([first], queue), chosen, size)) as results:
                    for graded in results:
                        self._keep(graded)
            self.changes = changes.between(before, self.marks)
            self.marks.history = before.history + self.changes
            marks.save(out, self.marks)
            self.facts = self._facts(chosen, chooser.warning)
            self._write_outputs(whole)

    def _files(self, student: Student) -> StudentFiles:
        return StudentFiles(self._request.out, self._folders[student.id])

    def _question_vanished_work(self) -> None:
        """An input with only the late work must not turn everybody else's mark into a zero."""
        for student in self.who.students:
            record = None if student.handed_in else self._files(student).record()
            if record and record.student == student.id and record.fingerprint:
                student.doubt = student.doubt or (
                    "An earlier run had work of theirs, and this input has none. Add it to the "
                    f"input, or delete students/{self._folders[student.id]}."
                )

    def _note_sources(self, chosen: key.Key) -> None:
        files = course.files_of(self.assignment)
        checks = {name: content for name, content in files.items() if not name.endswith(key.PUBLIC)}
        private = chosen.private.files if chosen.private else {}
        self.marks.sources = {
            "checks": digest(checks | private),
            "key": digest({"": key.dump(chosen)}),
            "grader": digest(own_code()),
        }
        self._setting = f"{self.marks.sources}{' --no-search' * self._request.no_search}"
        self.marks.canvas = self.who.pull.address if self.who.pull else ""
        self.marks.uploads = sorted(self.who.uploads) if self.who.layout == "canvas" else None

    def _changed_work(self) -> Iterator[Work]:
        """Yields what must be graded, and counts in the rest as it goes by."""
        sharing = defaultdict(list)  # A group's work is graded once.
        for student in self.who.students:
            if not student.handed_in:
                self._keep_absent(student)
            else:
                paths = sorted((name, entry.path) for name, entry in student.work.items())
                sharing[(student.problem, *paths) if paths else student.id].append(student)
        for team in sharing.values():
            work, problem = self._read(team[0])
            state = digest({**work.files, "": problem.encode()})
            if not (stale := [one for one in team if not self._reuse(one, state)]):
                continue
            self._waiting[work.student] = stale, state
            if problem:
                self._keep(ungraded(work, "unreadable", problem))
            else:
                yield work

    def _read(self, student: Student) -> tuple[Work, str]:
        name = student.group or str(student)
        try:
            files = archive.contents(student.work, lambda t: self.notices.append(f"{name}: {t}"))
        except GradeError as error:
            return Work(student.id, name, {}), str(error)
        return Work(student.id, name, files), student.problem

    def _fingerprint(self, student: Student, state: str) -> str:
        return digest({"": f"{self._setting} {state} {student}".encode()})

    def _reuse(self, student: Student, state: str) -> bool:
        files = self._files(student)
        record = None if self._request.regrade else files.record()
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

    def _keep(self, graded: Graded) -> None:
        team, state = self._waiting.pop(graded.student)
        for student in team:
            record = self._save(student, graded, self._fingerprint(student, state))
            self._count(student, record, state)
            self.newly_graded += 1

    def _keep_absent(self, student: Student) -> None:
        status: Status = "excused" if student.excused else "missing"
        graded = ungraded(Work(student.id, "", {}), status, "No work of yours was found.")
        if self._policy.decide(student, None).adjustments:
            record = self._save(student, graded, "")
        else:  # With no mark, there is nothing to hand back.
            self._files(student).remove_if_absent()
            record = Record(SCHEMA, status, None, "", "", [], student.id)
        self._count(student, record, "")

    def _save(self, student: Student, graded: Graded, fingerprint: str) -> Record:
        assignment, result = self.assignment, graded.result
        made = self._policy.decide(student, result["score"], result.get("bonus", 0)).adjustments
        heading = {"assignment": assignment.name, "title": assignment.title}
        own = {"max_score": self.marks.out_of, "submission": str(student)}
        result = result | heading | own | {"fingerprint": fingerprint}
        return self._files(student).save(graded._replace(student=student.id, result=result), made)

    def _count(self, student: Student, record: Record, state: str) -> None:
        decision = self._policy.decide(student, record.score, record.bonus)
        timing = self._policy.deadlines.timings[student.id]
        doubts = [*concerns(record), decision.concern, student.doubt, decision.held]
        if student.attempts > 1 and not record.score:
            doubts.append("Only the last attempt was graded; an earlier one may hold the work.")
        one = marks.standing_of(record, self._folders[student.id])
        one.name, one.aliases, one.group = student.name, student.aliases, student.group
        one.work, one.canvas_id = state, self.who.canvas_id(student)
        one.submitted = spelled_out(timing.submitted) if timing.submitted else ""
        one.due = spelled_out(timing.due) if timing.due else ""
        one.concern = " ".join(dict.fromkeys(filter(None, doubts)))
        one.held, one.is_default_zero = decision.held, decision.is_default_zero
        one.is_penalised = timing.days > 0
        self.marks.students[student.id] = one
        self._summary.add(record)
        self._advance()

    def _facts(self, chosen: key.Key, warning: str) -> list[str]:
        confinement = ", ".join(sorted(self._summary.confinements - {""})) or "nothing was run"
        return [
            f"Layout: {self.who.layout}.",
            f"Key: private, with hidden cases, kept in {self._store.key_path.parent.name}/."
            if chosen.hidden
            else "Key: public. Students hold it too, so answers copied out of it would pass. For "
            "hidden cases, run this beside solutions/, or give --key.",
            *([warning] if warning else []),
            f"Confinement: {confinement}.",
            *self._policy.deadlines.facts(),
        ]

    def _write_outputs(self, whole: Assignment) -> None:
        out, source, notice = self._request.out, self._request.gradebook, self.notices.append
        students, book = self.who.students, self.who.gradebook
        if strangers := sorted(set(folders_in(out)) - set(self._folders.values())):
            notice(f"Left out, as they are not in this input: {', '.join(strangers)}.")
        tables = {"grades.csv": outputs.grades_csv(whole, self.marks)}
        if book and source:
            filled, rows = outputs.fill(book, students, self.marks, notice), len(book.roster.people)
            tables[f"upload-{source.name}"] = book.to_bytes()
            self.facts.append(
                f"Upload: {filled} of {rows} rows are filled in under '{book.heading}', out of "
                f"{points(book.points)}."
            )
        for old in {path.name for path in out.glob("upload-*")} - tables.keys():
            notice(f"{old} is from an earlier run. Give --gradebook to renew it.")
        self.written = [self._store.write_table(*table, notice) for table in tables.items()]
        has_feedback = outputs.write_feedback_zip(out, students, self.marks, notice)
        self.notices[:] = sorted(set(self.notices), key=natural)
        page = outputs.class_page(whole, self.marks, self._summary, self.notices, self.facts)
        write(out / "index.html", page)
        self.written += [out / "index.html", *[out / "feedback.zip"] * has_feedback]
