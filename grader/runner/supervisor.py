"""Talks to one worker and holds it to the limits. It trusts nothing that comes back."""

import math
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

import msgspec

from grader.errors import GraderFault
from grader.reason import Reason, because
from grader.runner.launcher import Launcher, Process
from grader.runner.machine import MachineFault, short_of
from grader.runner.notebook_protocol import Relay, ToWorker
from grader.runner.protocol import (
    LENGTH,
    MEGABYTE,
    MOST_THREADS,
    NEEDED_STATEMENT,
    Call,
    HelperCall,
    Limits,
    Load,
    Outcome,
    Program,
    Raised,
    Reply,
    Resource,
    ResourceTest,
    Setup,
    frame,
)
from grader.runner.remote import LOAD_SECONDS, Budget, Request, Stopped
from grader.runner.scratch import Scratch
from grader.values import codec
from grader.values.unpacking import is_shallow

_TICK = 0.05
_MOST_ERRORS = 100
_SLOW_START_SECONDS = 120  # The first import of PyTorch may have to compile all of its Python.
_PYTHONS_SHARE = 256 * MEGABYTE
_ASKS_BETWEEN_LOOKS = 1000
# The signals that a process brings upon itself. Any other was sent from outside.
_OWN_SIGNALS = {
    getattr(signal, f"SIG{name}", None)
    for name in "SEGV ABRT BUS FPE ILL TRAP SYS PIPE XFSZ ALRM VTALRM PROF".split()  # noqa: SIM905
}
_WINDOWS_CRASHES, _WINDOWS_ACCESS_VIOLATION = 0x80000000, 0xC0000005  # exit statuses
_INTERFERED = because("interfered")
_replies = codec.untrusted_decoder(Reply)
_NONSENSE = (
    msgspec.DecodeError,
    RecursionError,
    UnicodeDecodeError,
    TypeError,
    ValueError,
    ImportError,
)


class Supervisor:
    """Sends requests to one worker, and stops it if it breaks a limit.

    The worker is started when it is first needed, and again whenever it has been lost.
    """

    def __init__(
        self,
        launcher: Launcher,
        limits: Limits,
        folder: str | None,
        files: dict[str, bytes],
        *,
        guards: bool,
        seeds_each_call: bool = True,
        finds_stray_paths: bool = False,
        largest_reply_mb: float = 0,
    ) -> None:
        self._launcher = launcher
        self._limits = limits
        self._folder = folder
        self._files = files
        self._guards = guards
        self._seeds_each_call = seeds_each_call
        self._finds_stray_paths = finds_stray_paths
        self._largest_reply_mb = max(largest_reply_mb, 2 * limits.result_mb + 1)
        self._process: Process | None = None
        self._slots: dict[Program, int] = {}
        self._cpu_seconds = self._cpu_last_seen = 0.0
        self._own_share: float = math.inf  # of the worker's memory, which the limit leaves out
        self.reached: tuple[str, int] | None = None  # the last statement of a whole file begun
        self.suspected: set[Resource] = set()  # whose lack would explain an error or a crash
        self.on_wait: Callable[[], None] = lambda: None
        self.answer_helper: Callable[[HelperCall], bytes | None] = lambda _: None

    def start(self) -> None:
        """Start the worker, in a new scratch folder. Raises MachineFault if that fails."""
        room = self._limits.scratch_mb * MEGABYTE
        self._launcher.restart_if_lost()
        self._scratch = Scratch(self._launcher.scratch_root, room, self._files)
        try:
            self._process = self._launcher.start(self._limits.memory_mb)
        except BaseException:
            self._scratch.remove()
            raise
        largest = self._largest_reply_mb * MEGABYTE
        self._connection = _Connection(self._process.connection, _TICK, largest)
        self._cpu_seconds = 0
        setup = Setup(
            self._limits,
            self._scratch.path,
            self._folder,
            self._files,
            self._guards,
            self._seeds_each_call,
            self._finds_stray_paths,
        )
        seconds = _SLOW_START_SECONDS if self._launcher.starts_slowly else LOAD_SECONDS
        try:
            reply = self._ask(setup, Budget(seconds))
        except Stopped as stopped:
            raise MachineFault(f"A worker did not start ({stopped.reason.code}).") from stopped
        if reply.shortages:
            self._stop(short_of(reply.shortages[0]))
        if reply.outcomes and (raised := reply.outcomes[0].raised):
            self._stop(MachineFault(f"A worker did not start: {raised.message}."))
        self._own_share = _PYTHONS_SHARE + reply.outcomes[0].value  # No student code has run yet.
        self._scratch.mark_untouched()

    def can_use(self, resource: Resource) -> bool:
        """Test whether the worker can get as much of a resource, such as memory, as it is allowed.

        Call this only on a worker that has run no student code, since student code could fake the
        answer.
        """
        try:
            return bool(self._ask(ResourceTest(resource), Budget(LOAD_SECONDS)).outcomes[0].value)
        except Stopped:
            return False

    def holds(self, program: Program) -> bool:
        """Say whether the program is loaded in the worker."""
        return program in self._slots

    def load(
        self, program: Program, budget: Budget, leave_out: list[tuple[str, int]]
    ) -> list[Raised]:
        """Load a program, and return the errors of its top-level statements that failed.

        `leave_out` lists the file and line of each statement to skip.
        """
        if self._process is None:
            self.start()
        self.reached = None
        seconds = max(budget.load_seconds, budget.seconds)
        load = Load(len(self._slots), program, budget.load_seconds, leave_out)
        reply = self._ask(load, Budget(seconds))
        last_moment = time.monotonic() + seconds + _backstop(self._limits.seconds)
        while reply.reached and program.runs_whole_files:
            # A statement that may be left out has only as long as a check.
            self.reached = None if reply.reached == NEEDED_STATEMENT else reply.reached
            reply = self._ask(None, Budget(self._limits.seconds if self.reached else seconds))
            if time.monotonic() > last_moment:
                self._stop(Stopped(because("slow_file"), "timeout"))
        self._slots[program] = load.slot
        return [outcome.raised for outcome in reply.outcomes[:_MOST_ERRORS] if outcome.raised]

    def unload(self) -> None:
        """Forget which programs are loaded, so that each is loaded again before it is called."""
        self._slots.clear()

    def call(self, program: Program, request: Request) -> list[Outcome]:
        """Run the calls in `request` on a loaded program's function, and return their outcomes."""
        call = Call(self._slots[program], request.action, request.arguments)
        outcomes = self._ask(call, request.budget).outcomes
        if outcomes and outcomes[-1].raised:
            self._check_raised(outcomes[-1].raised)
        values = [outcome.value for outcome in outcomes]
        for outcome in outcomes:
            values += outcome.left.values()
        if len(outcomes) != len(request.arguments) or not is_shallow(values):
            self._stop(Stopped(_INTERFERED))
        if self._scratch.is_due(_TICK):
            self._check_scratch()
        return outcomes

    def request(self, message: ToWorker, budget: Budget) -> Outcome:
        """Send one request about a notebook, and return its outcome."""
        if self._process is None:
            self.start()
        outcomes = self._ask(message, budget).outcomes
        if len(outcomes) != 1:
            self._stop(Stopped(_INTERFERED))
        if self._scratch.is_touched() and not isinstance(message, Relay):
            self._check_scratch()
        return outcomes[0]

    def close(self) -> int:
        """Stop the worker and delete its scratch folder. Return its exit status."""
        if self._process is None:
            return 0
        process, self._process = self._process, None
        self._slots.clear()
        try:
            return process.stop()
        finally:
            process.connection.close()
            self._scratch.remove()

    def _ask(self, message: Any, budget: Budget) -> Reply:
        """Send a message to the worker and return its final reply.

        A stand-in in the worker may first send requests for a helper's recorded results. Each
        request is answered while waiting.
        """
        reply, count = self._exchange(message, budget), 0
        while reply.asks:
            count += 1
            if count % _ASKS_BETWEEN_LOOKS == 0:  # It never seems slow, and may lie about its time.
                self._check_cpu(self._measured_cpu_seconds(), budget)
            reply = self._exchange([self.answer_helper(reply.asks)], budget)
        return reply

    def _measured_cpu_seconds(self) -> float:
        import psutil

        assert self._process
        with suppress(psutil.NoSuchProcess):
            return sum(psutil.Process(self._process.pid).cpu_times()[:2])
        return self._cpu_seconds

    def _exchange(self, message: Any, budget: Budget) -> Reply:
        """Send `message` unless it is None, and return the worker's next reply.

        The CPU time that the worker used is added to `budget`.
        """
        watch = partial(self._watch, budget)
        try:
            if message is not None:
                self._connection.send(message, watch)
            reply: Reply = _replies.decode(self._connection.receive(watch))
        except (EOFError, ConnectionError):
            self._find_why_it_ended(budget)
        except _TooLarge:
            self._stop(Stopped(because("reply_too_large")))
        except _NONSENSE:
            self.suspected.add("memory")  # The grader's own may have run out.
            self._stop(Stopped(_INTERFERED))
        self.suspected.update(reply.shortages)
        if not math.isfinite(reply.cpu_seconds):
            self._stop(Stopped(_INTERFERED))
        self._check_cpu(reply.cpu_seconds, budget)
        budget.used += reply.cpu_seconds - self._cpu_seconds
        self._cpu_seconds = reply.cpu_seconds
        return reply

    def _find_why_it_ended(self, budget: Budget) -> NoReturn:
        """Wait for a worker that has disconnected to exit, and raise an error that says why.

        The error is Stopped if it exited or crashed by itself, and MachineFault if it was killed
        from outside.
        """
        # Let it end by itself. Our own kill could not be told from somebody else's.
        with suppress(EOFError):
            while True:
                self._watch(budget)
                time.sleep(_TICK)
        status = self.close()
        if status < 0 and -status not in _OWN_SIGNALS:
            raise MachineFault(
                "The process for student code was killed from outside, as happens when the "
                "grading machine is out of memory."
            ) from None
        self.suspected.add("memory")  # Compiled libraries crash, or exit, for want of it.
        if -status == getattr(signal, "SIGBUS", None):  # A mapped file could not grow.
            self.suspected.add("disk")
        raise Stopped(_cause_of_death(status)) from None

    def _watch(self, budget: Budget) -> None:
        """Stop the worker and raise an error if it has exceeded a limit, such as time or memory.

        This is called regularly while waiting for a reply. Time that the worker spends waiting for
        a CPU does not count against the student.
        """
        import psutil

        assert self._process
        self.on_wait()
        try:
            process = psutil.Process(self._process.pid)
            with process.oneshot():
                status, cpu_seconds = process.status(), sum(process.cpu_times()[:2])
                memory, threads = process.memory_info().rss, process.num_threads()
        except psutil.NoSuchProcess:
            raise EOFError from None
        if status == psutil.STATUS_ZOMBIE:  # A child of its own may hold the connection open.
            raise EOFError
        if status == psutil.STATUS_STOPPED:
            self._stop(MachineFault("The process for student code was paused from outside."))
        if _is_asleep(status, cpu_seconds - self._cpu_last_seen):
            budget.asleep += _TICK
        self._cpu_last_seen = cpu_seconds
        budget.waited += _TICK
        self._check_cpu(cpu_seconds, budget)
        if budget.asleep > budget.seconds:
            self._stop(Stopped(because("still_waiting", seconds=budget.seconds), "timeout"))
        if budget.waited > _backstop(budget.seconds):  # It has neither run nor slept that long.
            self._stop(MachineFault("The grading machine is too busy to run student code."))
        if memory > self._limits.memory_mb * MEGABYTE + self._own_share:
            self._stop(self._out_of_memory(None))
        if threads > MOST_THREADS:
            self._stop(Stopped(because("too_many_threads", most=MOST_THREADS)))
        self._check_scratch()

    def _check_cpu(self, cpu_seconds: float, budget: Budget) -> None:
        if budget.used + cpu_seconds - self._cpu_seconds > budget.seconds:
            self._stop(Stopped(because("still_running", seconds=budget.seconds), "timeout"))

    def _check_raised(self, raised: Raised) -> None:
        """If `raised` shows that the worker hit a limit, stop the worker and raise Stopped.

        The limits are on memory, on printed output and on the size of a result.
        """
        if raised.kind == "grader":
            self.close()
            # The worker's own words might quote a hidden case, so they are only for GRADE_DEBUG.
            fault = GraderFault("A value could not be passed to or from the graded code.")
            raise fault from RuntimeError(raised.message)
        if raised.kind == "memory":
            self._stop(self._out_of_memory(raised))
        if raised.kind == "output":
            reason = because("too_much_output", megabytes=self._limits.output_mb)
            self._stop(Stopped(reason, "crashed", raised))
        if raised.kind == "result":
            reason = because("result_too_large", result_text=raised.message[:200])
            self._stop(Stopped(reason, "failed", raised))

    def _check_scratch(self) -> None:
        if self._scratch.is_overfull():
            self._stop(Stopped(because("too_many_files", megabytes=self._limits.scratch_mb)))
        # A write that fails need not raise: a file that is never closed is just left short.
        if self._scratch.is_touched() and self._scratch.is_on_a_full_disk():
            self._stop(short_of("disk"))

    def _out_of_memory(self, raised: Raised | None) -> Stopped:
        return Stopped(
            because("out_of_memory", megabytes=self._limits.memory_mb), "crashed", raised
        )

    def _stop(self, reason: Stopped | MachineFault) -> NoReturn:
        self.close()
        raise reason from None


class _TooLarge(Exception):
    """A worker announced a reply that is larger than any result may be."""


class _Connection:
    """The grader's end of a worker's socket.

    While `send` or `receive` is waiting, it regularly calls its `watch` argument, which checks the
    worker's limits.
    """

    def __init__(self, connection: socket.socket, tick: float, largest: float) -> None:
        connection.settimeout(tick)
        self._socket = connection
        self._largest = largest
        self._unread = bytearray()

    def send(self, message: Any, watch: Callable[[], None]) -> None:
        rest = memoryview(frame(message))
        while rest:
            try:
                rest = rest[self._socket.send(rest) :]
            except TimeoutError:
                watch()

    def receive(self, watch: Callable[[], None]) -> bytes:
        """Wait for one message and return it, calling `watch` regularly in the meantime.

        Raises EOFError if the worker has gone.
        """
        size: int = LENGTH.unpack(self._read(LENGTH.size, watch))[0]
        if size > self._largest:
            raise _TooLarge
        return self._read(size, watch)

    def _read(self, size: int, watch: Callable[[], None]) -> bytes:
        chunks = 0
        while len(self._unread) < size:
            try:
                chunk = self._socket.recv(1 << 16)
            except TimeoutError:
                watch()
                continue
            if not chunk:
                raise EOFError
            self._unread += chunk
            chunks += 1
            if chunks % 64 == 0:  # A slow trickle must not stop the clock.
                watch()
        data = bytes(self._unread[:size])
        del self._unread[:size]
        return data


def _is_asleep(status: str, cpu_seconds: float) -> bool:
    """Say whether a process is idle, given its psutil status and its recent use of the CPU.

    `cpu_seconds` is the CPU time that the process has used since it was last checked.
    """
    import psutil

    if sys.platform == "linux":  # The time shows if another of its threads is at work.
        return status == psutil.STATUS_SLEEPING and cpu_seconds < _TICK / 2
    # Other systems call every process running. This one did nothing, though it had the chance.
    return psutil.cpu_percent() < 90 and cpu_seconds < _TICK / 10


def _backstop(seconds: float) -> float:
    """Return the wall-clock seconds to wait for code whose CPU time limit is `seconds`.

    If the code has neither finished nor used up its CPU time by then, the machine is too busy.
    """
    return 30 + 15 * seconds


def _cause_of_death(status: int) -> Reason:
    if status in (-signal.SIGSEGV, _WINDOWS_ACCESS_VIOLATION):
        return because("segmentation_fault")
    if status >= _WINDOWS_CRASHES:
        return because("crashed", cause_text=f"status 0x{status:X}")
    if status >= 0:
        return because("exited")
    return because("crashed", cause_text=str(signal.strsignal(-status)))
