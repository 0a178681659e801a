"""Grades on all of this machine's cores."""

import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from itertools import islice

from grader.classroom.batch.record import Graded, Work
from grader.runner.worker.host import die_with

Grade = Callable[[Work], Graded]
_grade: Grade  # set in each forked job, which inherits it ready to use


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def grade_all(grade: Grade, queue: Iterator[Work], jobs: int, lost: Grade) -> Iterator[Graded]:
    """`lost` gives the result for work that ends the job which is grading it."""
    while True:
        running: dict[futures.Future[Graded], Work] = {}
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
    submit: Callable[[Work], "futures.Future[Graded]"],
    queue: Iterable[Work],
    running: "dict[futures.Future[Graded], Work]",
    window: int,
) -> Iterator[Graded]:
    """Only a few submissions are in memory at once, however large the class."""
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
def _pool(grade: Grade, jobs: int) -> Iterator[Callable[[Work], "futures.Future[Graded]"]]:
    pool: futures.Executor
    task: Grade
    if sys.platform == "linux":
        context = multiprocessing.get_context("fork")
        seats = context.SimpleQueue()
        everywhere = os.sched_getaffinity(0)
        # A job and its worker take turns. With a core for each pair, the turns cost less.
        is_pinned = jobs == len(everywhere)
        for seat in range(jobs):
            seats.put({sorted(everywhere)[seat]} if is_pinned else everywhere)
        pool = futures.ProcessPoolExecutor(jobs, context, _begin, (grade, os.getpid(), seats.get))
        task = _run
    else:  # Starting the workers is most of the cost there, and threads do that side by side.
        pool, task = futures.ThreadPoolExecutor(jobs), grade

    def submit(work: Work) -> "futures.Future[Graded]":
        try:
            return pool.submit(task, work)
        except BrokenProcessPool as error:
            failed: futures.Future[Graded] = futures.Future()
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


def _begin(grade: Grade, parent: int, seat: Callable[[], set[int]]) -> None:
    global _grade
    _grade = grade
    gc.freeze()  # Or a collection would copy every page that is shared with the parent.
    die_with(parent)
    os.sched_setaffinity(0, seat())
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _run(work: Work) -> Graded:
    return _grade(work)
