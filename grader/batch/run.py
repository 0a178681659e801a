"""One run of a batch, from the download to the files that the instructor uploads."""

import secrets
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

from grader import course, key
from grader.batch import keys, outputs
from grader.batch.policy import Policy
from grader.batch.record import Graded, Work, grade_one, ungraded
from grader.batch.store import Store
from grader.batch.summary import Summary
from grader.errors import GradeError
from grader.files import digest, own_code, write
from grader.grading.grader import Grader, with_private_checks
from grader.keymaking.private import out_of
from grader.lms import archive
from grader.lms.gradebook import Gradebook
from grader.lms.roster import Student, roster
from grader.report import html
from grader.runner.launcher import Launcher
from grader.runner.probe import NOTHING, probe
from grader.runner.supervisor import try_out
from grader.solutions import solutions_folder


@dataclass(frozen=True)
class Request:
    assignment: str
    input: Path
    out: Path
    gradebook: Path | None
    column: str | None
    points: float | None
    layout: str | None
    key: Path | None
    jobs: int | None
    scheduler: str | None
    no_sandbox: bool
    regrade: bool
    no_search: bool


class Batch:
    """Every input is read, and every slip in one reported, before any grading starts."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._cleanup = ExitStack()
        self.notices: list[str] = []
        self.written: list[Path] = []
        self.newly_graded = 0
        self.assignment = course.load(request.assignment, Path.cwd())
        self._offer = NOTHING if request.no_sandbox else probe()
        if not (request.no_sandbox or request.scheduler) and (missing := self._offer.missing()):
            raise GradeError(
                f"Student code cannot be confined here: {missing}. With --no-sandbox it runs "
                "anyway, and can do whatever you can."
            )
        notice, name = self.notices.append, self.assignment.name
        if request.out.resolve() == request.input.resolve():
            raise GradeError("--out must be another folder than the input.")
        stems = {
            name,
            *(spelling for task in self.assignment.graded for spelling in task.spellings),
        }
        entries = archive.entries(request.input, notice, skip=request.out)
        self.layout, students = roster(entries, request.layout, stems, notice)
        self.students = {student.id: student for student in students}
        self._gradebook = None
        if request.gradebook:
            titles = name, self.assignment.title
            self._gradebook = Gradebook(request.gradebook, titles, request.column, request.points)
            self._gradebook.match(students, self.layout, notice)
        self._out_of = out_of(
            self.assignment, key.read(self.assignment, request.key, current=False)
        )
        self._store = Store(request.out, name, list(self.students))
        self._policy = Policy(request.out, students, self._out_of, notice)
        self.summary = Summary(self.assignment, self._store)
        self._fingerprints: dict[str, str] = {}

    def run(self, advance: Callable[[], None]) -> None:
        with self._store.opened(), self._cleanup:
            self.key = keys.choose(
                self.assignment,
                self._store,
                self._request.key,
                lambda: self._launcher,
                self.notices.append,
            )
            self.summary = Summary(with_private_checks(self.assignment, self.key), self._store)
            if self.summary.out_of != self._out_of:
                raise GradeError(
                    f"This batch's key is out of {self.summary.out_of:g}, and the assignment is "
                    f"out of {self._out_of:g}. Give a new private key with --key."
                )
            queue = self._changed_work(advance)
            if first := next(queue, None):  # With nothing to grade, nothing is started.
                with closing(self._grade(chain([first], queue))) as results:
                    for graded in results:
                        self._keep(graded, advance)
            self._write_outputs()

    def facts(self) -> list[str]:
        confinement = ", ".join(sorted(self.summary.confinements - {""})) or "nothing was run"
        return [
            f"Layout: {self.layout}.",
            f"Key: private, with hidden cases, kept in {self._store.key_path.parent.name}/."
            if self.key.hidden
            else "Key: public. Students hold it too, so answers copied out of it would pass. For "
            "hidden cases, run this beside solutions/, or give --key.",
            f"Confinement: {confinement}.",
        ]

    @cached_property
    def _secrets(self) -> list[str]:
        request, solutions = self._request, solutions_folder(self.assignment, Path.cwd())
        paths = [request.input, request.out, request.key, request.gradebook, self.assignment.folder]
        return [str(path.resolve()) for path in (*paths, solutions and solutions.parent) if path]

    @cached_property
    def _launcher(self) -> Launcher:
        confinement = None if self._offer.missing() else self._offer.confinement(self._secrets)
        launcher = self._cleanup.enter_context(Launcher(confinement, rules=confinement is not None))
        launcher.preload(self.assignment.preload)
        return launcher

    def _changed_work(self, advance: Callable[[], None]) -> Iterator[Work]:
        """Yields what must be graded, and counts in the rest as it goes by."""
        setting = digest({**own_code(), **course.files_of(self.assignment), "": key.dump(self.key)})
        setting += " --no-search" * self._request.no_search
        for student in self.students.values():
            work, problem = self._read(student)
            fingerprint = digest({**work.files, "": f"{setting} {work.name} {problem}".encode()})
            record = None if self._request.regrade else self._store.load(student.id)
            if record and record.fingerprint == fingerprint and record.status != "grader_error":
                if (made := self._policy.adjustments(student, record.score)) != record.adjustments:
                    record = self._store.readjust(student.id, made)
                self.summary.add(student, record)
                advance()
                continue
            self._fingerprints[student.id] = fingerprint
            if problem:
                self._keep(ungraded(work, self.assignment.name, "unreadable", problem), advance)
            else:
                yield work

    def _read(self, student: Student) -> tuple[Work, str]:
        try:
            files = archive.contents(
                student.work, lambda text: self.notices.append(f"{student}: {text}")
            )
        except GradeError as error:
            return Work(student.id, str(student), {}), str(error)
        return Work(student.id, str(student), files), student.problem

    def _grade(self, queue: Iterator[Work]) -> Generator[Graded, None, None]:
        request, name = self._request, self.assignment.name
        lost = partial(
            ungraded, assignment=name, status="grader_error", problem="The grader crashed."
        )
        if request.scheduler:
            from grader.batch import cluster

            files, confined = course.files_of(self.assignment), not request.no_sandbox
            job = cluster.Job(
                secrets.token_hex(8),
                name,
                files,
                key.dump(self.key),
                cluster.version(),
                confined,
                self._secrets,
                search=not request.no_search,
            )
            with cluster.connect(request.scheduler) as client:
                yield from cluster.grade_all(client, job, queue, lost)
            return
        from grader.batch import pool

        grader = Grader(self.assignment, self.key, self._launcher, search=not request.no_search)
        html.warm_up()
        try_out(self._launcher, self.assignment.limits)
        jobs = min(request.jobs or pool.cores(), len(self.students))
        yield from pool.grade_all(partial(grade_one, grader, str(self._offer)), queue, jobs, lost)

    def _keep(self, graded: Graded, advance: Callable[[], None]) -> None:
        student = self.students[graded.student]
        result = graded.result | {"fingerprint": self._fingerprints.pop(student.id)}
        made = self._policy.adjustments(student, graded.result["score"])
        self.summary.add(student, self._store.save(student.id, result, graded.report, made))
        self.newly_graded += 1
        advance()

    def _write_outputs(self) -> None:
        out, summary, source = self._request.out, self.summary, self._request.gradebook
        notice = self.notices.append
        if strangers := self._store.strangers():
            notice(f"Left out, as they are not in this input: {', '.join(strangers)}.")
        tables = {"grades.csv": outputs.grades_csv(summary)}
        if self._gradebook and source:
            scores = {student: line.score for student, line in summary.lines.items()}
            tables[f"upload-{source.name}"] = self._gradebook.filled(scores, summary.out_of, notice)
        for old in {path.name for path in out.glob("upload-*")} - tables.keys():
            notice(f"{old} is from an earlier run. Give --gradebook to renew it.")
        self.written = [self._store.write_table(*table, notice) for table in tables.items()]
        self.notices.sort()
        write(out / "index.html", outputs.class_page(summary, self.notices, self.facts()))
        self.written.append(out / "index.html")
        if outputs.write_feedback_zip(summary, self._store):
            self.written.append(out / "feedback.zip")
