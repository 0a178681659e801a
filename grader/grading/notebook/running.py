"""Runs a notebook from the top, past any error, and stops at given positions to look at it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from grader.checks.imported import Seed
from grader.checks.notebook_task import NotebookTask
from grader.grading.marking.session import Session
from grader.runner.notebook import NotebookWorkers
from grader.runner.notebook_protocol import RunStatement
from grader.runner.protocol import MEGABYTE, Raised
from grader.runner.remote import Budget, Stopped
from grader.submission.notebook import Notebook

_MOST_STOPS = 25


@dataclass(frozen=True, eq=False)
class Visit:
    """Something to do once the notebook has run as far as `position`, such as running a test."""

    position: int
    look: Callable[["NotebookRun"], Any]
    reads: Collection[str] = ()  # the globals that it uses
    instead: "Visit | None" = None  # for the runs after this one has stopped a worker


class NotebookRun:
    """One run of a notebook. Closing it stops its workers.

    If a statement or a test hangs, or ends the worker, the run starts again without it.
    """

    def __init__(
        self,
        session: Session,
        notebook: Notebook,
        data: Mapping[str, bytes],
        *,
        testers_files: Mapping[str, bytes] | None = None,
        seed: Seed | None = None,
    ) -> None:
        self.session = session
        self.notebook = notebook
        self.errors: dict[int, Raised] = {}  # by the index of the step
        self.stops: dict[int, Stopped] = {}  # likewise
        self.has_seen_secrets = False  # Student code has had something of a private check's.
        self.has_errors_since = False  # whose messages might therefore hold that
        self._seed = seed
        self._program = notebook.program()
        self._files = _students_files(session, notebook, data)
        self._testers_files = {**data, **(testers_files or {})}
        self._slow_functions: set[str] = set()
        self.workers = self._new_workers()

    def visit(self, visits: Sequence[Visit]) -> dict[Visit, Any]:
        """Run the notebook as far as the last of the visits, and return what each of them found."""
        found: dict[Visit, Any] = {}
        pending = sorted(visits, key=lambda visit: visit.position)
        for _ in range(_MOST_STOPS):
            if self._run_once(pending, found):
                return found
            self.workers = self._new_workers()
        self.workers.close()
        return {visit: visit.look(self) for visit in pending if visit not in found} | found

    def seconds_for(self, reads: Collection[str]) -> float:
        """Return the time limit for code that uses these globals.

        A function that has hung once is not waited for so long again.
        """
        limits = self.session.runner.limits
        if self._slow_functions.isdisjoint(reads):
            return limits.cell_seconds
        return min(limits.cell_seconds, max(limits.seconds, limits.cell_seconds / 5))

    def _run_once(self, pending: list[Visit], found: dict[Visit, Any]) -> bool:
        """Run the notebook from the top, and put each visit's result in `found`.

        Return False if a hang or a crash means that it must be run again. A visit that caused one
        is taken out of `pending`.
        """
        done = 0
        for visit in pending:
            for index in range(done, visit.position):
                if not self._run_step(index):
                    return False
            done = visit.position
            found[visit] = visit.look(self)
            if self.workers.is_over:
                is_last, at = visit is pending[-1], pending.index(visit)
                pending[at : at + 1] = [visit.instead] if visit.instead else []
                self._note_slow(visit.reads)
                return is_last or pending[-1] in found
        return True

    def _run_step(self, index: int) -> bool:
        """Run one statement, unless it has stopped a worker before. Say whether this one lasted."""
        if index in self.stops:
            return True
        notebook, seed = self.notebook, self._seed
        step = notebook.steps[index]
        request = RunStatement(
            notebook.module.compile(step.statement), notebook.starts_a_cell(index)
        )
        if seed:
            request.seed_variable, request.seed = seed.variable, seed.value
        self.errors.pop(index, None)
        try:
            raised = self.workers.run_statement(request, Budget(self.seconds_for(step.reads)))
        except Stopped as stopped:
            self.stops[index] = stopped
            self._note_slow(step.reads)
            return False
        if raised:
            self.errors[index] = raised
            self.has_errors_since |= self.has_seen_secrets
        return True

    def _note_slow(self, reads: Collection[str]) -> None:
        self._slow_functions.update(self.notebook.module.functions.keys() & set(reads))

    def _new_workers(self) -> NotebookWorkers:
        return NotebookWorkers(self.session.runner, self._program, self._files, self._testers_files)

    def __enter__(self) -> "NotebookRun":
        return self

    def __exit__(self, *_: Any) -> None:
        self.workers.close()


def ends_of_answers(notebook: Notebook, tasks: Iterable[NotebookTask]) -> dict[str, int]:
    """Return the position at which each notebook task is graded, by its name."""
    ends: dict[str, int] = {}
    later: set[str] = set()
    for task in reversed(list(tasks)):
        ends[task.name] = notebook.end_of_answer(task.name, task.names, later)
        later.update(task.names)
    return ends


def _students_files(
    session: Session, notebook: Notebook, data: Mapping[str, bytes]
) -> dict[str, bytes]:
    """Return the files to run the notebook among: the student's, and the course's beside it.

    The course's data replaces the student's copy, which may be old, or altered by an earlier run.
    """
    folder = notebook.module.path.rpartition("/")[0]
    files = dict(session.submission.copy(session.runner.limits.scratch_mb * MEGABYTE))
    for path, content in data.items():
        beside = f"{folder}/{path}" if folder else path
        if not (path.endswith(".py") and beside in files):
            files[beside] = content
    # In place of the notebook itself, so that a test can read a function with `inspect.getsource`.
    return files | {notebook.module.path: "\n".join(notebook.module.source.lines).encode()}
