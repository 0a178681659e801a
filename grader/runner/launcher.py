"""Starts workers: forked from a warm host on Linux, and spawned afresh elsewhere.

This module imports nothing heavy, so that the host warms up while the grader is still importing.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from grader.files import PACKAGE, remove_tree
from grader.runner.machine import MachineFault

FORK = b"+"  # asks for a worker; any other request names modules to preload
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OPENBLAS", "OMP", "MKL")}
_SETTINGS = {"PYTHONHASHSEED": "0", "MPLBACKEND": "Agg", "JOBLIB_MULTIPROCESSING": "0"}
# Or glibc hands each large temporary array back to the kernel, and has it zeroed again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}
# PyTorch and JAX compute on the CPU, without compilers or a pool of threads for each core.
FOR_FRAMEWORKS = {
    "CUDA_VISIBLE_DEVICES": "",
    "PYTORCH_JIT": "0",
    "TORCHDYNAMO_DISABLE": "1",
    "JAX_PLATFORMS": "cpu",
    "JAX_CPU_ENABLE_ASYNC_DISPATCH": "false",  # Nothing runs on after a call has returned.
    "PJRT_NPROC": "1",
    "MALLOC_ARENA_MAX": "1",  # Or each thread reserves 64 MB of the memory limit.
}
_FRAMEWORKS_SHARE_MB = 4096  # Windows counts all that PyTorch reserves against the memory limit.
# What Python and its numerical libraries need in order to start; nothing else is passed on.
_INHERITED = ["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "OPENBLAS_CORETYPE"]
_NO_WORKER = "The grading machine could not start a process for student code."
_BOOTSTRAP = (
    "import gc, json, sys; gc.disable(); settings = json.loads(sys.argv.pop());"
    "sys.path[:] = settings['path']; from grader.runner.worker.host import main; main(settings)"
)

if sys.platform == "win32":
    from grader.runner.windows_job import JobObject

    _INHERITED += ["PATH", "SYSTEMROOT", "WINDIR", "PROCESSOR_ARCHITECTURE"]
    _OWN_SHARE_MB = 512  # what Python and its libraries reserve


class Confinement(NamedTuple):
    """The settings of the kernel's sandbox for workers."""

    landlock: int  # its ABI version, or 0 to do without
    seccomp: bool
    secrets: Sequence[str] = ()  # unreadable even if they lie among the libraries
    user: int | None = None  # for root to become


class Process(NamedTuple):
    """A running worker: its process id, its socket, and the way to stop it."""

    pid: int
    connection: socket.socket
    stop: Callable[[], int]  # kills it, and gives its exit status


class Launcher:
    """Starts workers. One launcher may be shared between threads, and with forked processes.

    With `guards`, each worker also blocks forbidden actions from within Python. So they are refused
    even on a machine that has no kernel sandbox.
    """

    def __init__(self, confinement: Confinement | None = None, *, guards: bool = True) -> None:
        self.guards = guards
        self.confinement = confinement
        self.forks = sys.platform == "linux" and os.environ.get("GRADE_START_METHOD") != "spawn"
        self._preloaded: tuple[str, ...] = ()
        self._restarting = threading.Lock()
        self._open()

    def _open(self) -> None:
        self.scratch_root = tempfile.mkdtemp(prefix="grade-")
        if self.forks:
            self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            self._host = self._spawn(theirs, "host")
        self._is_open = True

    def _close(self) -> None:
        if not self._is_open:
            return
        self._is_open = False
        if self.forks:
            self._control.close()
            self._host.stop()
        remove_tree(self.scratch_root)

    def restart_if_lost(self) -> None:
        """Restart the launcher if its host process died or its temporary folders were deleted.

        If this is called in a forked copy of the grader's process, that copy gets its own host.
        When the copy exits, its host deletes the new temporary folders.
        """
        with self._restarting:
            if self._is_open and os.path.isdir(self.scratch_root) and not self._has_lost_its_host():
                return
            self._close()
            self._open()

    def _has_lost_its_host(self) -> bool:
        if sys.platform != "linux" or not self.forks:
            return False
        try:
            self._control.recv(1, socket.MSG_DONTWAIT)  # A living host sends nothing here.
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        return True

    def preload(self, modules: Sequence[str]) -> None:
        """Import these libraries in advance for future workers, to save them the time."""
        modules = [module for module in modules if module not in self._preloaded]
        self._preloaded = tuple(dict.fromkeys([*self._preloaded, *modules]))
        if self.forks and modules:
            with suppress(ConnectionError):  # The host that replaces a lost one will import them.
                self._control.send(" ".join(modules).encode())

    @property
    def starts_slowly(self) -> bool:
        """Whether each worker must import PyTorch or JAX for itself, as it is not forked."""
        return not self.forks and not {"torch", "jax"}.isdisjoint(self._preloaded)

    def start(self, memory_mb: int) -> Process:
        """Start one worker."""
        if self.forks:
            return self._fork()
        ours, theirs = socket.socketpair()
        extra = _FRAMEWORKS_SHARE_MB if self.starts_slowly else 0
        spawned = self._spawn(theirs, "worker", memory_mb + extra)
        return Process(spawned.pid, ours, spawned.stop)

    def _fork(self) -> Process:
        ours, theirs = socket.socketpair()
        # The host kills the worker when this socket is closed, however that comes about.
        stop_socket, far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        try:
            with theirs, far_end:
                socket.send_fds(self._control, [FORK], [theirs.fileno(), far_end.fileno()])
            pid = int(stop_socket.recv(32))
        except (OSError, ValueError) as error:
            raise MachineFault(_NO_WORKER) from error
        if sys.platform == "linux":
            with suppress(OSError):
                os.sched_setaffinity(pid, os.sched_getaffinity(0))
        return Process(pid, ours, partial(_stop_forked, stop_socket))

    def _spawn(self, connection: socket.socket, role: str, memory_mb: int = 0) -> "Spawned":
        settings = {
            "role": role,
            "scratch_root": self.scratch_root,
            "confinement": self.confinement,
            "preload": self._preloaded,
        }
        return Spawned(connection, settings, memory_mb)

    def __enter__(self) -> "Launcher":
        return self

    def __exit__(self, *_: Any) -> None:
        self._close()


class Spawned:
    """A newly started Python process that runs a host or a worker.

    The process communicates through the socket `connection`. The memory limit `memory_mb` is
    applied here only on Windows. On other systems, each worker limits its own memory if it can.
    """

    def __init__(self, connection: socket.socket, settings: dict[str, Any], memory_mb: int) -> None:
        # A student's own random.py or numpy.py, here in the working folder, must shadow nothing.
        path = [entry for entry in sys.path if entry not in ("", os.getcwd())]
        path.append(str(PACKAGE.parent))
        settings = {**settings, "path": path, "socket": connection.fileno(), "parent": os.getpid()}
        arguments = ["-c", _BOOTSTRAP, json.dumps(settings)]
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        options: dict[str, Any] = {
            "stdin": subprocess.PIPE,
            "stdout": subprocess.DEVNULL,
            "cwd": settings["scratch_root"],
            "env": {**inherited, **ONE_THREAD, **_SETTINGS, **_KEEP_MEMORY, **FOR_FRAMEWORKS},
            "bufsize": 0,
        }
        with connection:
            if sys.platform == "win32":
                # In a virtual environment, sys.executable only starts this as a second process.
                command = [vars(sys)["_base_executable"], *arguments]
                apart = subprocess.DETACHED_PROCESS  # from the console, and so from Ctrl-C
                self._process = subprocess.Popen(command, creationflags=apart, **options)
                self._job = JobObject(self._process.pid, (memory_mb + _OWN_SHARE_MB) << 20)
                # It waits for this line, so no student code runs outside the job.
                assert self._process.stdin
                self._process.stdin.write(f"{connection.share(self._process.pid).hex()}\n".encode())
            else:
                options |= {"pass_fds": [connection.fileno()], "start_new_session": True}
                self._process = subprocess.Popen([sys.executable, *arguments], **options)
        self.pid = self._process.pid

    def stop(self) -> int:
        """Kill the process and all that it started, and return its exit status."""
        if sys.platform == "win32":
            self._job.end()
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
        assert self._process.stdin
        self._process.stdin.close()
        return self._process.wait()


def _stop_forked(stop_socket: socket.socket) -> int:
    """Ask the host, through `stop_socket`, to kill a worker. Return the worker's exit status."""
    with stop_socket, suppress(OSError, ValueError):
        stop_socket.shutdown(socket.SHUT_WR)
        return int(stop_socket.recv(32))
    return -signal.SIGKILL  # The host has gone, and its workers die with it.
