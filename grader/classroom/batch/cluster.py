"""Grades on a Dask cluster. Everything travels in messages, so no file system is shared."""

import shutil
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from grader.checks import course, key
from grader.classroom.batch.pool import Grade
from grader.classroom.batch.record import Graded, Work, grade_one, ungraded
from grader.errors import GradeError
from grader.files import digest, own_code, write_new
from grader.grading.grader import Grader
from grader.runner import machine
from grader.runner.confinement import Offer, in_force, probe, prove
from grader.runner.machine import MachineFault
from grader.version import __version__

_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 600
_SCHEDULER_LOST = "The scheduler was lost. Run this again to grade the rest."


class Job(NamedTuple):
    id: str
    assignment: str
    files: dict[str, bytes]
    key: bytes
    version: str
    confined: bool
    secrets: list[str]
    fingerprints: list[str]  # of what the workers had installed at the start
    search: bool
    compares: bool


def version() -> str:
    return f"{__version__} ({digest(own_code())[:8]})"


def connect(address: str) -> Any:
    try:
        import distributed
    except ImportError as error:
        raise GradeError("--scheduler needs Dask: python -m pip install distributed") from error
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, RuntimeError) as error:
        raise GradeError(f"No Dask scheduler answers at {address}.") from error


def grade_all(client: Any, job: Job, queue: Iterator[Work], lost: Grade) -> Iterator[Graded]:
    """Grade on the cluster. Work on which the grader fails is tried again on another worker."""
    try:
        # As a task, and not scattered data, it can be made again if its worker is lost.
        shared = client.submit(Job._make, tuple(job), key=f"job-{job.id}")
        faulty: set[str] = set()
        failed: list[tuple[Work, Graded]] = []
        for work, address, graded in _results(client, shared, queue, lost):
            if address and graded.result["status"] == "grader_error":
                faulty.add(address)
                failed.append((work, graded))
            else:
                yield graded
        while failed and (others := sorted(client.nthreads().keys() - faulty)):
            # One for each worker, or the idle faulty ones would steal the work back.
            wave, failed = failed[: len(others)], failed[len(others) :]
            again = (work for work, _ in wave)
            yield from (graded for _, _, graded in _results(client, shared, again, lost, others))
        yield from (graded for _, graded in failed)
    except (OSError, CancelledError) as error:
        raise GradeError(_SCHEDULER_LOST) from error
    finally:
        with suppress(Exception):
            client.run(_close, job.id, on_error="ignore")


def _results(
    client: Any, job: Any, queue: Iterator[Work], lost: Grade, workers: list[str] | None = None
) -> Iterator[tuple[Work, str, Graded]]:
    """Yield each piece of work with its worker's address and its result, as they come."""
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


def admit_workers(client: Any, *, confined: bool) -> list[str]:
    """Refuse a cluster with an unfit worker. Gives the fingerprints of what they have installed."""
    try:
        _refuse_unfit_workers(client, confined)
        return sorted(set(client.run(machine.fingerprint).values()))
    except (OSError, CancelledError) as error:
        raise GradeError(_SCHEDULER_LOST) from error


def _refuse_unfit_workers(client: Any, confined: bool) -> None:
    try:
        client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
    except TimeoutError as error:
        raise GradeError(f"No worker joined the cluster in {_FIRST_WORKER_SECONDS} s.") from error
    workers = client.scheduler_info(n_workers=-1)["workers"]
    # By `eval`, so that a worker without this package can say so.
    module = "__import__('grader.classroom.batch.cluster', fromlist='_')"
    question = f"{module}.objection({version()!r}, {confined})"
    refusals = [
        f"{workers.get(address, {}).get('name', address)} ({address}): "
        + (answer if isinstance(answer, str) else f"it cannot load grade ({answer!r})")
        for address, answer in client.run(eval, question, on_error="return").items()
        if answer
    ]
    if refusals:
        raise GradeError(f"Refused the worker {'; '.join(refusals)}.")


# What follows runs on the cluster's workers.


def objection(wanted: str, confined: bool) -> str:
    if version() != wanted:
        return f"it has grade {version()}, and this machine has {wanted}"
    missing = probe().missing() if confined else ""
    return f"it cannot confine student code, since {missing}" if missing else ""


class _Post(NamedTuple):
    grader: Grader
    offer: Offer
    cleanup: ExitStack


_SETTING_UP = threading.Lock()


def _posts() -> dict[str, _Post]:
    from distributed import get_worker

    posts: dict[str, _Post] = vars(get_worker()).setdefault("grade_posts", {})
    return posts


def _grade(job: Job, work: Work) -> tuple[str, Graded]:
    """Gives this worker's address too."""
    from distributed import get_worker

    worker = get_worker()
    try:
        with _SETTING_UP:
            if job.id not in _posts():
                _posts()[job.id] = _set_up(job)
    except (MachineFault, OSError) as error:
        problem = f"The cluster's worker {worker.name} could not begin: {error}"
        return worker.address, ungraded(work, "grader_error", problem)
    post = _posts()[job.id]
    return worker.address, grade_one(post.grader, str(post.offer), work, compares=job.compares)


def _set_up(job: Job) -> _Post:
    from distributed import get_worker

    if reason := objection(job.version, job.confined):  # It may have joined after the start.
        raise GradeError(f"Refused the worker {get_worker().name}: {reason}.")
    if machine.fingerprint() not in job.fingerprints:  # A rerun could not tell its results apart.
        raise MachineFault("It has other libraries than the workers that the run began with.")
    machine.forget()
    offer = in_force(no_sandbox=not job.confined)
    with ExitStack() as cleanup:
        folder = Path(tempfile.mkdtemp(prefix="grade-course-"))
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        launcher = cleanup.enter_context(offer.launcher(job.secrets))
        write_new(folder, job.files)
        assignment = course.load(job.assignment, folder)
        launcher.preload(assignment.preload)
        prove(launcher, assignment.limits)
        sent = key.parse(job.key, "that was sent", assignment)
        grader = Grader(assignment, sent, launcher, search=job.search)
        return _Post(grader, offer, cleanup.pop_all())


def _close(job: str, dask_worker: Any) -> None:
    if post := vars(dask_worker).get("grade_posts", {}).pop(job, None):
        post.cleanup.close()
