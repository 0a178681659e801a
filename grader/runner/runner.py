"""Runs one submission's programs, and decides which worker each of them gets."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

import msgspec

from grader.runner.confinement import prove_available
from grader.runner.launcher import Launcher
from grader.runner.machine import MachineFault, short_of
from grader.runner.protocol import (
    MEGABYTE,
    HelperCall,
    Limits,
    Outcome,
    Program,
    Raised,
    Resource,
    WithEdits,
)
from grader.runner.remote import LOAD_SECONDS, Budget, Cached, Outcomes, Request, Stopped
from grader.runner.supervisor import Supervisor
from grader.runner.worker.shortages import lacking
from grader.values.packing import MOST_MB

_MOST_ISOLATED_WORKERS = 3
_MOST_LEFT_OUT = 3  # statements of a whole file
T = TypeVar("T")


class SubmissionFiles(Protocol):
    """The files of a submission, which student code can open from its working folder."""

    @property
    def folder(self) -> Path | None:
        """The folder that contains the files, or None if they are only in memory."""

    def copy(self, room: int) -> dict[str, bytes]:
        """Return the contents of as many of the files as fit in `room` bytes, by path."""


class Runner:
    """Runs one submission's programs, either in one shared worker or each in an isolated worker.

    The shared worker is quicker, but one program may disturb another there. `handed_out` holds the
    assignment's files, which are supplied where the submission lacks them.

    After a MachineFault, every later request raises the fault again, and so does `close`. This
    ensures that no mark is produced, even if some caller catches the fault.
    """

    def __init__(
        self,
        launcher: Launcher,
        limits: Limits,
        submission: SubmissionFiles,
        handed_out: Mapping[str, bytes] | None = None,
        *,
        seeds_each_call: bool = True,
        finds_stray_paths: bool = False,
    ) -> None:
        self.limits = limits
        self.on_work: Callable[[str], None] | None = None  # told often which function is running
        self.answer_helper: Callable[[HelperCall], bytes | None] = lambda _: None
        self._new_supervisor = partial(
            Supervisor,
            launcher,
            limits,
            seeds_each_call=seeds_each_call,
            finds_stray_paths=finds_stray_paths,
        )
        self._finds_stray_paths = finds_stray_paths
        self._launcher = launcher
        self._seeds_each_call = seeds_each_call
        self._submission = submission
        self._handed_out = handed_out or {}
        self._shared = self._supervisor(on_a_copy=False)
        self._is_shared_sound = True  # All that has run there only calculates.
        self._isolated: dict[Program, Supervisor] = {}  # least recently used first
        self._remotes: dict[tuple[Program, bool], Cached] = {}
        self._left_out: list[tuple[str, int]] = []
        self.stopped_while_loading: set[Program] = set()
        self.suspected: set[Resource] = set()  # They seemed to be lacking, and a trial found them.
        self.load_errors: dict[tuple[str, int], Raised] = {}  # by the file and line that failed
        self._has_started_afresh = False
        self._fault: MachineFault | None = None

    def more_patient(self, times: float) -> "Runner":
        """Make another runner for this submission, with its time limit multiplied by `times`."""
        limits = msgspec.structs.replace(self.limits, seconds=self.limits.seconds * times)
        other = Runner(
            self._launcher,
            limits,
            self._submission,
            self._handed_out,
            seeds_each_call=self._seeds_each_call,
            finds_stray_paths=self._finds_stray_paths,
        )
        other.on_work, other._left_out = self.on_work, list(self._left_out)
        other.answer_helper = self.answer_helper
        return other

    def budget(self, seconds: float | None = None) -> Budget:
        """Make a time budget of `seconds`, by default the assignment's limit for one check."""
        return Budget(seconds or self.limits.seconds, LOAD_SECONDS)

    def would_start_a_worker(self, program: Program) -> bool:
        """Say whether this program would need a separate worker to be isolated from other code.

        It would if it may have side effects, or if a program that may have them has already run in
        the shared worker.
        """
        return not (self._is_shared_sound and program.only_calculates)

    def shared_then_isolated(
        self,
        program: Program,
        run: Callable[[bool], T],
        *,
        is_final: Callable[[T], bool],
        isolated: bool = False,
    ) -> T:
        """Return the result of `run`, trying the shared worker first and then an isolated worker.

        `run(False)` uses the shared worker, and its result is returned if `is_final` accepts it.
        Otherwise `run(True)` uses an isolated worker, since another function may have caused the
        failure in the shared one. With `isolated`, only `run(True)` is called.
        """
        if not (isolated or program.runs_whole_files) and self.would_start_a_worker(program):
            shared = run(False)
            if is_final(shared):
                return shared
        return run(True)

    def remote(
        self, program: Program, *, isolated: bool = False, known: Outcomes | None = None
    ) -> Cached:
        """Return an object that calls the program's function in a worker, and caches outcomes.

        `isolated` asks for a worker that no other program can have disturbed. If the object has to
        be created, its cache starts with the outcomes in `known`.
        """
        remote = self.uncached_remote(program, isolated=isolated)
        if (program, remote.isolated) not in self._remotes:
            self._remotes[program, remote.isolated] = Cached(remote, known)
        return self._remotes[program, remote.isolated]

    def uncached_remote(self, program: Program, *, isolated: bool = False) -> "_InWorker":
        """Return a Remote that calls the program without caching, so that every call really runs.

        `isolated` asks for a worker that no other program can have disturbed.
        """
        is_apart = isolated or program.runs_whole_files or program.is_a_guess
        return _InWorker(self, program, is_apart and self.would_start_a_worker(program))

    def send(self, program: Program, isolated: bool, request: Request) -> list[Outcome]:
        """Run the calls in `request` on the program's function, and return their outcomes.

        With `isolated`, they run in a separate worker for this program, and otherwise in the shared
        worker.
        """
        if request.budget.stopped and not self._fault:
            raise request.budget.stopped
        with self._noting_faults():  # Copying the submission's files can fail too.
            supervisor = self._isolated_supervisor(program) if isolated else self._shared
        if not (isolated or program.only_calculates):
            self._is_shared_sound = False
        supervisor.answer_helper = self.answer_helper
        title = program.title or program.name
        with self.watching(
            supervisor, title, decides_a_mark=not isinstance(request.action, WithEdits)
        ):
            try:
                if not supervisor.holds(program):
                    self._load(supervisor, program, request.budget)
                return supervisor.call(program, request)
            except Stopped as stopped:
                request.budget.stopped = stopped.of(title)
                raise request.budget.stopped from None

    def supervisor_with(self, files: Mapping[str, bytes]) -> Supervisor:
        """Make a supervisor for a notebook's worker, which has just these files. Close it after."""
        return self._new_supervisor(
            None, dict(files), guards=True, finds_stray_paths=True, largest_reply_mb=2 * MOST_MB
        )

    @contextmanager
    def watching(
        self, supervisor: Supervisor, title: str, *, decides_a_mark: bool = True
    ) -> Iterator[None]:
        """Raise MachineFault if the machine fails, or has failed, while a worker runs `title`."""
        with self._noting_faults():
            if self.on_work:
                supervisor.on_wait = partial(self.on_work, title)
                supervisor.on_wait()
            try:
                yield
            finally:
                suspected, supervisor.suspected = supervisor.suspected, set()
                if suspected and decides_a_mark:
                    self._rule_out(suspected)

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        if self._fault:
            raise self._fault
        try:
            yield
        except MachineFault as fault:
            self._fault = fault
            raise
        except (OSError, MemoryError) as error:  # in the grader's own process
            resource = lacking(error)
            failed = MachineFault(f"The grading machine failed ({type(error).__name__}).")
            self._fault = short_of(resource) if resource else failed
            raise self._fault from error

    def _rule_out(self, shortages: set[Resource]) -> None:
        """Raise MachineFault if the machine really is short of any resource in `shortages`.

        `shortages` holds resources, such as memory, that seemed to run out in the student's code.
        Each is tested in a new worker, unless it has passed that test before.
        """
        for resource in sorted(shortages - self.suspected):
            prove_available(resource, self._launcher, self.limits)
            self.suspected.add(resource)

    def start_afresh(self) -> None:
        """Discard all loaded programs and cached outcomes, so that later calls start afresh."""
        self._has_started_afresh = True
        self._remotes.clear()
        self._shared.unload()
        while self._isolated:
            self._isolated.popitem()[1].close()

    def close(self) -> None:
        """Stop every worker. If a MachineFault occurred earlier, raise it again."""
        self.start_afresh()
        self._shared.close()
        if self._fault:
            raise self._fault

    def _load(self, supervisor: Supervisor, program: Program, budget: Budget) -> None:
        """Load a program in a worker, retrying without any optional statement that stops it.

        A top-level statement stops the load if it hangs or crashes the worker.
        """
        while True:
            try:
                return self._note_load_errors(supervisor.load(program, budget, self._left_out))
            except Stopped:
                if not (supervisor.reached and self._leave_out(program, supervisor.reached)):
                    self.stopped_while_loading.add(program)
                    raise

    def _leave_out(self, program: Program, place: tuple[str, int]) -> bool:
        """Skip a top-level statement that hung or crashed, and say whether to retry the load.

        `place` is the statement's file and line, and it is skipped in all later loads. Once several
        have been skipped, skip instead every statement that the function can do without. Return
        False if all of those were being skipped already.
        """
        if len(self._left_out) < _MOST_LEFT_OUT:
            self._left_out.append(place)
            return True
        count = len(self._left_out)
        for path, lines in program.optional.items():
            self._left_out += [(path, line) for line in lines if (path, line) not in self._left_out]
        return len(self._left_out) > count

    def _note_load_errors(self, load_errors: list[Raised]) -> None:
        """Add the errors raised by a program's top-level statements to `self.load_errors`.

        Do nothing once hidden cases may have been run (that is, after `start_afresh`), since an
        error's message could reveal one to the student.
        """
        if self._has_started_afresh:  # By now a worker may have seen hidden cases.
            return
        for raised in load_errors:
            if raised.frames:
                self.load_errors.setdefault(raised.frames[0], raised)

    def _isolated_supervisor(self, program: Program) -> Supervisor:
        """Return the supervisor of the program's isolated worker, making one if there is none.

        If there are too many isolated workers, the least recently used is closed.
        """
        supervisor = self._isolated.pop(program, None)
        if len(self._isolated) == _MOST_ISOLATED_WORKERS:
            self._isolated.pop(next(iter(self._isolated))).close()
        on_a_copy = program.runs_whole_files or program.is_a_guess
        self._isolated[program] = supervisor or self._supervisor(on_a_copy=on_a_copy)
        return self._isolated[program]

    def _supervisor(self, *, on_a_copy: bool) -> Supervisor:
        """Make a supervisor, which starts a worker and enforces its limits.

        The worker runs in the student's folder, if there is one. With `on_a_copy`, it runs on a
        copy of the files instead, and cannot use the network. That is for whole scripts, which may
        write files or send data to a server.
        """
        launcher, folder = self._launcher, self._submission.folder
        if folder and not on_a_copy:
            return self._new_supervisor(str(folder), {}, guards=launcher.guards)
        files = self._submission.copy(self.limits.scratch_mb * MEGABYTE)
        files = {**self._handed_out, **files}
        return self._new_supervisor(None, files, guards=launcher.guards or on_a_copy)


class _InWorker(msgspec.Struct, frozen=True):
    """A connection that sends one program's calls to a worker, without caching their outcomes."""

    runner: Runner
    program: Program
    isolated: bool

    def send(self, request: Request) -> list[Outcome]:
        return self.runner.send(self.program, self.isolated, request)
