"""The grader's side of a worker. It trusts nothing that comes back, and watches the limits."""

import os
import shutil
import signal
import tempfile
import time
from contextlib import suppress
from typing import Any

import msgspec

from grader.errors import GraderFault
from grader.worker import wire
from grader.worker.launcher import Launcher, Process

_TICK = 0.05
_LOAD_SECONDS = 20  # Importing a large library with no compiled files can take several.
_MAX_THREADS = 200
_BLOCK = 4096
_replies = wire.decoder(wire.Reply)


class Stopped(Exception):
    """The worker is gone. The message finishes a sentence that starts with the function."""

    def __init__(self, message: str, *, timeout: bool = False) -> None:
        super().__init__(message)
        self.timeout = timeout


class Worker:
    """Calls programs in one process, and replaces that process whenever it is lost."""

    def __init__(
        self, launcher: Launcher, limits: wire.Limits, folder: str | None, files: dict[str, bytes]
    ) -> None:
        self._launcher = launcher
        self._limits = limits
        self._folder = folder
        self._files = files
        self._process: Process | None = None
        self._scratch = ""
        self._slots: dict[int, tuple[int, wire.Program]] = {}
        self._cpu_seconds = self._cpu_last_seen = self._scratch_checked = 0.0
        self.bytes_received = 0
        self.allow(None)

    def allow(self, seconds: float | None) -> None:
        """Start the clock for one check."""
        self._allowed = seconds or self._limits.seconds
        self._deadline = self._cpu_seconds + self._allowed
        self._waited = self._slept = 0.0

    def try_out(self) -> None:
        """Raise GraderFault now if workers cannot start, and not once for every student."""
        self._start()
        self.close()

    def call(self, program: wire.Program, arguments: list[bytes], **how: Any) -> list[wire.Outcome]:
        if id(program) not in self._slots:
            self._load(program)
        outcomes = self._ask(wire.Call(self._slots[id(program)][0], arguments, **how))
        if os.stat(self._scratch).st_mtime_ns or time.monotonic() > self._scratch_checked + _TICK:
            self._check_scratch()
        return outcomes

    def _load(self, program: wire.Program) -> None:
        allowed = self._allowed
        if self._process is None:
            self._start()
        self.allow(max(_LOAD_SECONDS, allowed))
        self._ask(wire.Load(len(self._slots), program))
        self._slots[id(program)] = len(self._slots), program
        self.allow(allowed)

    def _start(self) -> None:
        self._scratch = tempfile.mkdtemp(dir=self._launcher.scratch_root)
        self._process = self._launcher.start()
        self._process.connection.settimeout(_TICK)
        self._cpu_seconds = 0
        self.allow(_LOAD_SECONDS)
        try:
            failures = self._ask(wire.Setup(self._limits, self._scratch, self._folder, self._files))
        except Stopped as error:
            raise GraderFault(f"A worker did not start: it {error}.") from error
        if failures and failures[0].raised:
            self.close()
            raise GraderFault(f"A worker did not start: {failures[0].raised.message}.")
        os.utime(self._scratch, ns=(0, 0))  # so that it shows at a glance if a file is ever made

    def _ask(self, request: Any) -> list[wire.Outcome]:
        try:
            self._send(wire.frame(request))
            reply: wire.Reply = _replies.decode(self._receive())
        except (EOFError, ConnectionError):
            raise Stopped(_cause_of_death(self.close())) from None
        except (msgspec.DecodeError, RecursionError, UnicodeDecodeError, TypeError):
            raise self._stop("interfered with its connection to the grader") from None
        self._cpu_seconds = reply.cpu_seconds
        self._check_cpu(reply.cpu_seconds)
        return reply.outcomes

    def _send(self, data: bytes) -> None:
        assert self._process
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[self._process.connection.send(rest) :]
            except TimeoutError:
                self._watch()

    def _receive(self) -> memoryview:
        assert self._process
        data, size, chunks = bytearray(), wire.LENGTH.size, 0
        while len(data) < size:
            try:
                chunk = self._process.connection.recv(1 << 16)
            except TimeoutError:
                self._watch()
                continue
            if not chunk:
                raise EOFError
            data += chunk
            if (chunks := chunks + 1) % 64 == 0:  # A slow trickle must not stop the clock.
                self._watch()
            if len(data) >= wire.LENGTH.size:
                size = wire.LENGTH.size + wire.LENGTH.unpack_from(data)[0]
            if size > 2 * self._limits.result_mb * wire.MEGABYTE + wire.MEGABYTE:
                raise self._stop("sent back far more data than the answer needs")
        self.bytes_received += len(data)
        return memoryview(data)[wire.LENGTH.size :]

    def _watch(self) -> None:
        """Look at a slow worker. Waiting for a busy machine's CPU is not held against it."""
        import psutil

        assert self._process
        try:
            process = psutil.Process(self._process.pid)
            with process.oneshot():
                status, cpu_seconds = process.status(), sum(process.cpu_times()[:2])
                memory, threads = process.memory_info().rss, process.num_threads()
        except psutil.NoSuchProcess:
            raise EOFError from None
        if status == psutil.STATUS_ZOMBIE:  # A child of its own may hold the connection open.
            raise EOFError
        idle = status in (psutil.STATUS_SLEEPING, psutil.STATUS_STOPPED)
        if idle and cpu_seconds - self._cpu_last_seen < _TICK / 2:  # nor is another thread at work
            self._slept += _TICK
        self._cpu_last_seen = cpu_seconds
        self._waited += _TICK
        self._check_cpu(cpu_seconds)
        if self._slept > self._allowed or self._waited > 30 + 15 * self._allowed:
            raise self._stop(
                f"was still waiting after {self._allowed:g} s. Does it sleep, or wait for input?",
                timeout=True,
            )
        if memory > (self._limits.memory_mb + 256) * wire.MEGABYTE:  # Python's own share
            raise self._stop(f"needed more than {self._limits.memory_mb} MB of memory")
        if threads > _MAX_THREADS:
            raise self._stop(f"started more than {_MAX_THREADS} threads")
        self._check_scratch()

    def _check_cpu(self, cpu_seconds: float) -> None:
        if cpu_seconds > self._deadline:
            raise self._stop(
                f"was still running after {self._allowed:g} s. Is there a loop that never ends?",
                timeout=True,
            )

    def _check_scratch(self) -> None:
        self._scratch_checked = time.monotonic()
        room = self._limits.scratch_mb * wire.MEGABYTE
        room += sum(len(content) + 8 * _BLOCK for content in self._files.values())
        folders = [self._scratch]
        while folders and room >= 0:
            with suppress(FileNotFoundError), os.scandir(folders.pop()) as entries:
                for entry in entries:
                    room -= entry.stat(follow_symlinks=False).st_size + _BLOCK
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                        if len(entry.path) > 1000 or not os.access(entry, os.R_OK | os.X_OK):
                            room = -1  # What cannot be measured cannot be allowed.
        if room < 0:
            raise self._stop(f"wrote more than {self._limits.scratch_mb} MB of files")

    def _stop(self, message: str, *, timeout: bool = False) -> Stopped:
        self.close()
        return Stopped(message, timeout=timeout)

    def close(self) -> int:
        if self._process is None:
            return 0
        process, self._process = self._process, None
        self._slots.clear()
        try:
            return process.stop()
        finally:
            process.connection.close()
            with suppress(RecursionError):
                shutil.rmtree(self._scratch, ignore_errors=True)


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return "ended the whole program instead of returning. Does it call `os._exit`?"
    if status == -signal.SIGSEGV:
        return "crashed Python with a segmentation fault"
    return f"crashed Python ({signal.strsignal(-status)})"
