"""Grades submissions in parallel with student code confined, on this machine or on a cluster."""

import gc
import multiprocessing
import os
import secrets
import signal
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from grader.authoring.solutions import solutions_folder
from grader.checks import course, key
from grader.checks.assignment import Assignment
from grader.classroom.batch.instructions import BatchOptions
from grader.classroom.batch.student_results import GradedWork
from grader.classroom.confined import ConfinedGrading
from grader.classroom.review.material import MarkingMaterial, code_of
from grader.classroom.similarity.features import feature_set_of
from grader.errors import GradeError, trace
from grader.grading.grader import Examined, Grader, examine_for_good
from grader.grading.report import html
from grader.runner import machine
from grader.runner.confinement import in_force
from grader.runner.machine import MachineFault
from grader.runner.worker.host import die_with
from grader.submission.files import Submission, from_memory
from grader.values.tensors import JAX

_ELSEWHERE = {
    "win32": " Run this in WSL 2, or on a Linux server.",
    "darwin": " Run this in a Linux virtual machine, or on a Linux server.",
}
_Grade = Callable[["Work"], GradedWork]
_Submit = Callable[["Work"], "futures.Future[GradedWork]"]
_grade_in_this_job: _Grade  # set in each forked job, which inherits it ready to use


class Work(NamedTuple):
    """One submission's files, ready to be sent to whichever process will grade them."""

    student: str
    files: dict[str, bytes]
    last_upload: dict[str, bytes] | None = None  # graded instead, if `files` cannot be


class Machines(ExitStack):
    """The machines on which a batch grades: this one, or a cluster if --scheduler is given.

    Nothing is started until it is needed, and everything is stopped when this is closed.
    """

    def __init__(self, options: BatchOptions, assignment: Assignment) -> None:
        super().__init__()
        self._options = options
        self._assignment = assignment
        protections = in_force(no_sandbox=options.no_sandbox)
        if not (options.no_sandbox or options.scheduler) and (missing := protections.missing()):
            elsewhere = _ELSEWHERE.get(sys.platform, "")
            raise GradeError(
                f"Student code cannot be confined here: {missing}.{elsewhere} With --no-sandbox it "
                "runs anyway, under what this machine does offer, and a determined student can "
                "read and change whatever you can."
            )
        self._secrets = _secret_paths(options, assignment)
        self.local = self.enter_context(ConfinedGrading(assignment, protections, self._secrets))

    @cached_property
    def fingerprint(self) -> str:
        """A string that changes with the Python, libraries or sandbox used for grading."""
        if self._options.scheduler:
            found = self._workers_fingerprints
        else:
            found = [machine.fingerprint(self._assignment.preload)]
        return f"{found} {self._options.no_sandbox}"

    def grade(
        self, queue: Iterator[Work], chosen: key.Key, at_most: int
    ) -> Generator[GradedWork, None, None]:
        """Grade each submission in `queue` with the key `chosen`, and yield results as they finish.

        `at_most` limits the number of parallel jobs on this machine.
        """
        options = self._options
        if options.scheduler:
            yield from self._grade_on_cluster(queue, chosen)
            return
        grader = self.local.grader(chosen, search=not options.no_search)
        html.warm_up()
        jobs = min(options.jobs or _cores(), at_most)
        grade = partial(
            grade_one, grader, str(self.local.protections), compares=not options.no_similar
        )
        yield from _grade_in_pool(grade, queue, jobs)

    def _grade_on_cluster(self, queue: Iterator[Work], chosen: key.Key) -> Iterator[GradedWork]:
        from grader.classroom.batch import cluster

        job = cluster.Job(
            id=secrets.token_hex(8),
            assignment=self._assignment.name,
            files=course.files_of(self._assignment),
            key=key.dump(chosen),
            version=cluster.version(),
            confined=not self._options.no_sandbox,
            secrets=self._secrets,
            fingerprints=self._workers_fingerprints,
            preload=self._assignment.preload,
            search=not self._options.no_search,
            compares=not self._options.no_similar,
        )
        return cluster.grade_on_cluster(self._client, job, queue)

    @cached_property
    def _client(self) -> Any:
        from grader.classroom.batch import cluster

        return self.enter_context(cluster.connect(str(self._options.scheduler)))

    @cached_property
    def _workers_fingerprints(self) -> list[str]:
        from grader.classroom.batch import cluster

        confined = not self._options.no_sandbox
        return cluster.admit_workers(self._client, self._assignment.preload, confined=confined)


def _secret_paths(options: BatchOptions, assignment: Assignment) -> list[str]:
    """List the files and folders that student code must not be able to read."""
    paths = [options.input, options.out, options.key, options.gradebook, options.roster]
    paths += [*options.compare, assignment.folder]
    if solutions := solutions_folder(assignment, Path.cwd()):
        paths.append(solutions.parent)
    return [str(path.resolve()) for path in paths if path]


def grade_one(grader: Grader, confinement: str, work: Work, *, compares: bool = True) -> GradedWork:
    """Grade one submission. If grading fails, return a result that has no mark and says why.

    No exception is raised, and a failure is never recorded as a zero. `confinement` describes the
    sandbox, and is recorded in the result. If `compares` is true, also extract the features that
    are used to find similar submissions.
    """
    try:
        examined = examine_for_good(grader, from_memory("The submission", work.files))
        return _graded(work, examined, grader.assignment, confinement, compares=compares)
    except GradeError as error:
        if work.last_upload:
            later = Work(work.student, work.last_upload)
            last = grade_one(grader, confinement, later, compares=compares)
            if last.status == "grader_error":
                return last
            if last.score:
                return last._replace(problem=f"{error} So the later upload was graded.")
        answers = grader.finder.answers(Submission("", (), None, work.files))
        return GradedWork(
            work.student, "unreadable", str(error), material=MarkingMaterial(answers, {})
        )
    except MachineFault as fault:
        return GradedWork(work.student, "grader_error", str(fault))
    except Exception as error:
        trace(error)
        # The type alone: its text might hold something from a hidden case.
        problem = f"The grader failed ({type(error).__name__})."
        return GradedWork(work.student, "grader_error", problem)


def lost(work: Work) -> GradedWork:
    """Return a "grader_error" result for a submission whose grading process died."""
    return GradedWork(work.student, "grader_error", "The grader crashed, or was killed.")


def _graded(
    work: Work, examined: Examined, assignment: Assignment, confinement: str, *, compares: bool
) -> GradedWork:
    """Return the result of a graded submission, with its report text and material for markers.

    `confinement` describes the sandbox that was used. If `compares` is true, include the hashes
    that are used to find similar submissions.
    """
    result = examined.result
    errors = [check.message for check in result.checks if check.status == "grader_error"]
    # Only the report needs the figures, and it is rendered here, so they need not travel.
    functions = tuple(replace(function, figures=(), blamed={}) for function in result.functions)
    return GradedWork(
        work.student,
        status="grader_error" if errors else "graded",
        problem=errors[0] if errors else "",
        result=replace(result, functions=functions),
        confinement=confinement,
        findings=html.findings(result),
        hidden=examined.hidden_failures,
        repairs=examined.repairs,
        material=_marking_material(assignment, examined, compares=compares),
    )


def _marking_material(
    assignment: Assignment, examined: Examined, *, compares: bool
) -> MarkingMaterial:
    """Return the answers and code that markers are shown for a graded submission.

    If `compares` is true, include the features that are used to find similar submissions.
    """
    result, session, project = examined.result, examined.session, examined.session.project
    holders = []
    for task in assignment.graded:
        if definitions := session.definitions(task):
            holders.append(definitions[0].module)
    code = code_of(result, project.with_imported(holders or project.candidates))
    profile = b""
    try:
        if compares:
            profile = msgspec.msgpack.encode(
                feature_set_of(assignment, project, session.locator, result)
            )
    except Exception as error:  # Not even by failing may the comparison take a mark away.
        trace(error)
    return MarkingMaterial(examined.answers, code, profile)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _grade_in_pool(grade: _Grade, queue: Iterator[Work], jobs: int) -> Iterator[GradedWork]:
    """Grade the queue in this many parallel jobs, and yield the results as they finish.

    If a job dies, the work that was running is tried again one piece at a time, so that only the
    piece that killed it goes ungraded.
    """
    while True:
        running: dict[futures.Future[GradedWork], Work] = {}
        try:
            with _pool(grade, jobs) as submit:
                yield from _drain(submit, queue, running, 3 * jobs)
            return
        except BrokenProcessPool:
            pass
        for work in running.values():  # One at a time, to find which of them it was.
            try:
                with _pool(grade, 1) as submit:
                    yield submit(work).result()
            except BrokenProcessPool:
                yield lost(work)


def _drain(
    submit: _Submit,
    queue: Iterable[Work],
    running: "dict[futures.Future[GradedWork], Work]",
    window: int,
) -> Iterator[GradedWork]:
    """Call `submit` on each submission in `queue`, and yield the results as they finish.

    At most `window` submissions are in progress at once, to save memory in a large class. This
    function keeps them in the dict `running`, keyed by their futures.
    """
    while True:
        for work in islice(queue, window - len(running)):
            running[submit(work)] = work
        if not running:
            return
        for done in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
            graded = done.result()
            del running[done]
            yield graded


@contextmanager
def _pool(grade: _Grade, jobs: int) -> Iterator[_Submit]:
    """Start `jobs` processes or threads that run `grade`, and yield a function to submit work."""
    pool: futures.Executor
    task: _Grade
    # Once JAX has computed, as it does for a key, it hangs in a forked copy of this process.
    if sys.platform == "linux" and JAX not in sys.modules:
        context = multiprocessing.get_context("fork")
        core_sets = context.SimpleQueue()
        everywhere = os.sched_getaffinity(0)
        # A job and its worker take turns. With a core for each pair, the turns cost less.
        is_pinned = jobs == len(everywhere)
        for index in range(jobs):
            core_sets.put({sorted(everywhere)[index]} if is_pinned else everywhere)
        pool = futures.ProcessPoolExecutor(
            jobs, context, _begin_job, (grade, os.getpid(), core_sets.get)
        )
        task = _run
    else:  # The workers' starting or compiling is most of the cost, and threads wait side by side.
        pool, task = futures.ThreadPoolExecutor(jobs), grade

    def submit(work: Work) -> "futures.Future[GradedWork]":
        try:
            return pool.submit(task, work)
        except BrokenProcessPool as error:
            failed: futures.Future[GradedWork] = futures.Future()
            failed.set_exception(error)
            return failed

    try:
        yield submit
    except BaseException:
        for job in multiprocessing.active_children():
            job.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _begin_job(grade: _Grade, parent: int, take_cores: Callable[[], set[int]]) -> None:
    """Prepare a newly forked process to grade submissions with the function `grade`.

    It will exit when the process `parent` does, and use the CPU cores that `take_cores` returns.
    """
    global _grade_in_this_job
    _grade_in_this_job = grade
    gc.freeze()  # Or a collection would copy every page that is shared with the parent.
    die_with(parent)
    os.sched_setaffinity(0, take_cores())
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _run(work: Work) -> GradedWork:
    return _grade_in_this_job(work)
