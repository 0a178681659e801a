"""Starts workers: forked from a warm host on Linux, spawned afresh elsewhere.

This module imports nothing heavy, so that the host warms up while the grader is still importing.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from grader.errors import GraderFault
from grader.files import PACKAGE, remove_tree
from grader.worker.confinement import Confinement

# What Python and its numerical libraries need in order to start; nothing else is passed on.
_INHERITED = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SYSTEMROOT", "OPENBLAS_CORETYPE")
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OPENBLAS", "OMP", "MKL")}
_SETTINGS = {"PYTHONHASHSEED": "0", "MPLBACKEND": "Agg", "JOBLIB_MULTIPROCESSING": "0"}
# Or glibc hands each large temporary array back to the kernel, and has it zeroed again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}
# In a Windows virtual environment, sys.executable only starts the real one as a second process.
_PYTHON = vars(sys)["_base_executable"] if sys.platform == "win32" else sys.executable
_BOOTSTRAP = (
    "import gc, json, sys; gc.disable(); settings = json.loads(sys.argv.pop());"
    "sys.path[:] = settings['path']; from grader.worker.host import main; main(settings)"
)


class Process(NamedTuple):
    pid: int
    connection: socket.socket
    stop: Callable[[], int]  # kills it, and gives its exit status


class Launcher:
    """Safe to share between threads, and with processes forked from this one.

    With `rules`, workers refuse what confinement would, whether or not they are confined.
    """

    def __init__(self, confinement: Confinement | None = None, *, rules: bool = True) -> None:
        self.rules = rules
        self.scratch_root = tempfile.mkdtemp(prefix="grade-")
        self.confinement = confinement
        self._host: subprocess.Popen[bytes] | None = None
        if sys.platform == "linux" and os.environ.get("GRADE_START_METHOD") != "spawn":
            self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            self._host = self._run(theirs, "host")

    def preload(self, modules: Sequence[str]) -> None:
        """Have the host import libraries once, on behalf of every later worker."""
        if self._host and modules:
            self._control.send(" ".join(modules).encode())

    def start(self) -> Process:
        ours, theirs = socket.socketpair()
        if self._host is None:
            process = self._run(theirs, "worker")
            return Process(process.pid, ours, lambda: _kill(process))
        # The host kills the worker when the leash is let go, even by a grader that was killed.
        leash, far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        try:
            with theirs, far_end:
                socket.send_fds(self._control, [b"fork"], [theirs.fileno(), far_end.fileno()])
            pid = int(leash.recv(32))
        except (OSError, ValueError) as error:
            raise GraderFault("The process that starts workers has stopped.") from error

        with suppress(OSError):
            os.sched_setaffinity(pid, os.sched_getaffinity(0))

        def stop() -> int:
            with leash:
                leash.shutdown(socket.SHUT_WR)
                if not (status := leash.recv(32)):
                    raise GraderFault("The process that starts workers has stopped.")
                return int(status)

        return Process(pid, ours, stop)

    def _run(self, connection: socket.socket, role: str) -> "subprocess.Popen[bytes]":
        # A student's own random.py or numpy.py, here in the working folder, must shadow nothing.
        path = [entry for entry in sys.path if entry not in ("", os.getcwd())]
        settings = {
            "role": role,
            "path": [*path, str(PACKAGE.parent)],
            "socket": connection.fileno(),
            "parent": os.getpid(),
            "scratch_root": self.scratch_root,
            "confinement": self.confinement,
        }
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        with connection:
            process = subprocess.Popen(
                [_PYTHON, "-c", _BOOTSTRAP, json.dumps(settings)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                cwd=self.scratch_root,
                env={**environment, **ONE_THREAD, **_SETTINGS, **_KEEP_MEMORY},
                pass_fds=[] if sys.platform == "win32" else [connection.fileno()],
                start_new_session=True,
                bufsize=0,
            )
            if sys.platform == "win32":
                assert process.stdin
                process.stdin.write(connection.share(process.pid).hex().encode() + b"\n")
        return process

    def __enter__(self) -> "Launcher":
        return self

    def __exit__(self, *_: Any) -> None:
        if self._host:
            self._control.close()
            _kill(self._host)
        remove_tree(self.scratch_root)


def _kill(process: "subprocess.Popen[bytes]") -> int:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    assert process.stdin
    process.stdin.close()
    return process.wait()
