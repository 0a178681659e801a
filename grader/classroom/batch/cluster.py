"""Grades on a Dask cluster. Everything travels in messages, so no file system is shared."""

import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from grader.checks import course, key
from grader.classroom.batch.machines import Work, grade_one, lost
from grader.classroom.batch.student_results import GradedWork
from grader.classroom.confined import ConfinedGrading
from grader.errors import GradeError
from grader.files import digest, own_code, write_new
from grader.grading.grader import Grader
from grader.runner import machine
from grader.runner.confinement import in_force, probe
from grader.runner.machine import MachineFault
from grader.version import __version__

_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 600
_SCHEDULER_LOST = "The scheduler was lost. Run this again to grade the rest."
_SETTING_UP = threading.Lock()


class Job(NamedTuple):
    """Everything that a machine in a cluster needs for grading: assignment, key and settings."""

    id: str
    assignment: str
    files: dict[str, bytes]
    key: bytes
    version: str
    confined: bool
    secrets: list[str]
    fingerprints: list[str]  # of what the workers had installed at the start
    preload: tuple[str, ...]  # the assignment's, on which those depend
    search: bool
    compares: bool


def version() -> str:
    """Return this package's version and a digest of its code. Every Dask worker must match it."""
    return f"{__version__} ({digest(own_code())[:8]})"


def connect(address: str) -> Any:
    """Connect to the Dask scheduler at this address, and return the client."""
    try:
        import distributed
    except ImportError as error:
        raise GradeError("--scheduler needs Dask: python -m pip install distributed") from error
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, RuntimeError) as error:
        raise GradeError(f"No Dask scheduler answers at {address}.") from error


def grade_on_cluster(client: Any, job: Job, queue: Iterator[Work]) -> Iterator[GradedWork]:
    """Grade the queue on the cluster, and yield the results as they finish.

    Work on which the grader fails is tried again on another worker.
    """
    try:
        # As a task, and not scattered data, it can be made again if its worker is lost.
        shared = client.submit(Job._make, tuple(job), key=f"job-{job.id}")
        faulty: set[str] = set()
        failed: list[tuple[Work, GradedWork]] = []
        for work, address, graded in _results(client, shared, queue):
            if address and graded.status == "grader_error":
                faulty.add(address)
                failed.append((work, graded))
            else:
                yield graded
        while failed and (others := sorted(client.nthreads().keys() - faulty)):
            # One for each worker, or the idle faulty ones would steal the work back.
            wave, failed = failed[: len(others)], failed[len(others) :]
            again = (work for work, _ in wave)
            yield from (graded for _, _, graded in _results(client, shared, again, others))
        yield from (graded for _, graded in failed)
    except (OSError, CancelledError) as error:
        raise GradeError(_SCHEDULER_LOST) from error
    finally:
        with suppress(Exception):
            client.run(_close, job.id, on_error="ignore")


def _results(
    client: Any, job: Any, queue: Iterator[Work], workers: list[str] | None = None
) -> Iterator[tuple[Work, str, GradedWork]]:
    """Send the submissions in `queue` to the cluster, and yield each result as it finishes.

    Each item is (submission, Dask worker's address, result). `workers` has the addresses of the
    Dask workers to prefer.
    """
    import distributed

    running: dict[Any, Work] = {}
    finished: Any = distributed.as_completed(loop=client.loop)  # type: ignore[no-untyped-call]
    # Not strictly, or it would wait for ever if those workers were lost.
    where = {"workers": workers, "allow_other_workers": True} if workers else {}
    while True:
        if len(running) % 16 == 0:
            window = 16 + 4 * sum(client.nthreads().values())
        for work in islice(queue, max(0, window - len(running))):
            future = client.submit(partial(_grade, work=work), job, pure=False, **where)
            running[future] = work
            finished.add(future)
        if not running:
            return
        work = running.pop(done := next(finished))
        try:
            address, graded = done.result()
        except distributed.KilledWorker:
            address, graded = "", lost(work)
        yield work, address, graded


def admit_workers(client: Any, preload: Sequence[str], *, confined: bool) -> list[str]:
    """Check each Dask worker, and list the different software set-ups that the workers have.

    Each set-up is given as a fingerprint string. Raise GradeError if a worker has a different
    version of the grader. If `confined` is true, also raise it if a worker cannot run student code
    in a sandbox.
    """
    try:
        _refuse_unfit_workers(client, confined)
        return sorted(set(client.run(machine.fingerprint, preload).values()))
    except (OSError, CancelledError) as error:
        raise GradeError(_SCHEDULER_LOST) from error


def _refuse_unfit_workers(client: Any, confined: bool) -> None:
    """Wait for a Dask worker to join, then raise GradeError if any worker is unfit to grade.

    A worker is unfit if it has a different version of this package, or if `confined` is true and
    the worker cannot sandbox student code.
    """
    try:
        client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
    except TimeoutError as error:
        raise GradeError(f"No worker joined the cluster in {_FIRST_WORKER_SECONDS} s.") from error
    workers = client.scheduler_info(n_workers=-1)["workers"]
    # By `eval`, so that a worker without this package can say so.
    module = f"__import__({__name__!r}, fromlist='_')"
    question = f"{module}.why_unfit({version()!r}, {confined})"
    refusals = []
    for address, answer in client.run(eval, question, on_error="return").items():
        if answer:
            name = workers.get(address, {}).get("name", address)
            why = answer if isinstance(answer, str) else f"it cannot load grade ({answer!r})"
            refusals.append(f"{name} ({address}): {why}")
    if refusals:
        raise GradeError(f"Refused the worker {'; '.join(refusals)}.")


# What follows runs on the cluster's workers.


def why_unfit(wanted: str, confined: bool) -> str:
    """Return the reason why this machine must not grade, or "" if there is none.

    It must have the version `wanted` of this package. If `confined` is true, it must also be able
    to run student code in a sandbox.
    """
    if version() != wanted:
        return f"it has grade {version()}, and this machine has {wanted}"
    missing = probe().missing() if confined else ""
    return f"it cannot confine student code, since {missing}" if missing else ""


class _SetUp(NamedTuple):
    """The grader that a Dask worker has prepared for a job, and reuses for each submission."""

    grader: Grader
    confinement: str
    cleanup: ExitStack


def _set_ups() -> dict[str, _SetUp]:
    """Return the graders that this Dask worker has prepared, by the id of their job."""
    from distributed import get_worker

    set_ups: dict[str, _SetUp] = vars(get_worker()).setdefault("grade_set_ups", {})
    return set_ups


def _grade(job: Job, work: Work) -> tuple[str, GradedWork]:
    """Grade one submission on this Dask worker, and return the worker's address with the result."""
    from distributed import get_worker

    worker = get_worker()
    try:
        with _SETTING_UP:
            if job.id not in _set_ups():
                _set_ups()[job.id] = _set_up(job)
    except (MachineFault, OSError) as error:
        problem = f"The cluster's worker {worker.name} could not begin: {error}"
        return worker.address, GradedWork(work.student, "grader_error", problem)
    set_up = _set_ups()[job.id]
    return worker.address, grade_one(set_up.grader, set_up.confinement, work, compares=job.compares)


def _set_up(job: Job) -> _SetUp:
    """Prepare this Dask worker for a job: write out the assignment's files, and make a grader.

    Raise an error if this machine is unfit for the job, as when it has the wrong library versions.
    """
    from distributed import get_worker

    if reason := why_unfit(job.version, job.confined):  # It may have joined after the start.
        raise GradeError(f"Refused the worker {get_worker().name}: {reason}.")
    # A rerun could not tell its results apart.
    if machine.fingerprint(job.preload) not in job.fingerprints:
        raise MachineFault("It has other libraries than the workers that the run began with.")
    machine.forget()
    protections = in_force(no_sandbox=not job.confined)
    with ExitStack() as cleanup:
        folder = Path(tempfile.mkdtemp(prefix="grade-course-"))
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        write_new(folder, job.files)
        assignment = course.load(job.assignment, folder)
        confined = cleanup.enter_context(ConfinedGrading(assignment, protections, job.secrets))
        grader = confined.grader(key.parse(job.key, "that was sent", assignment), search=job.search)
        return _SetUp(grader, str(protections), cleanup.pop_all())


def _close(job: str, dask_worker: Any) -> None:
    """Stop the grader that a Dask worker set up for `job`, and delete its temporary folder."""
    if set_up := vars(dask_worker).get("grade_set_ups", {}).pop(job, None):
        set_up.cleanup.close()
