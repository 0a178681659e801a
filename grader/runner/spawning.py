"""Starts a fresh Python, as a host or as one worker, and ends it with all that it has started."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from typing import Any

from grader.files import PACKAGE

ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OPENBLAS", "OMP", "MKL")}
_SETTINGS = {"PYTHONHASHSEED": "0", "MPLBACKEND": "Agg", "JOBLIB_MULTIPROCESSING": "0"}
# Or glibc hands each large temporary array back to the kernel, and has it zeroed again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}
# What Python and its numerical libraries need in order to start; nothing else is passed on.
_INHERITED = ["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "OPENBLAS_CORETYPE"]
_BOOTSTRAP = (
    "import gc, json, sys; gc.disable(); settings = json.loads(sys.argv.pop());"
    "sys.path[:] = settings['path']; from grader.worker.host import main; main(settings)"
)

if sys.platform == "win32":
    from grader.runner.windows_job import Job

    _INHERITED += ["PATH", "SYSTEMROOT", "WINDIR", "PROCESSOR_ARCHITECTURE"]
    _OWN_SHARE_MB = 512  # what Python and its libraries reserve


class Spawned:
    """It takes over `connection`. Where a worker can limit its own memory, it does."""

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
            "env": {**inherited, **ONE_THREAD, **_SETTINGS, **_KEEP_MEMORY},
            "bufsize": 0,
        }
        with connection:
            if sys.platform == "win32":
                # In a virtual environment, sys.executable only starts this as a second process.
                command = [vars(sys)["_base_executable"], *arguments]
                apart = subprocess.DETACHED_PROCESS  # from the console, and so from Ctrl-C
                self._process = subprocess.Popen(command, creationflags=apart, **options)
                self._job = Job(self._process.pid, (memory_mb + _OWN_SHARE_MB) << 20)
                # It waits for this line, so no student code runs outside the job.
                assert self._process.stdin
                self._process.stdin.write(f"{connection.share(self._process.pid).hex()}\n".encode())
            else:
                options |= {"pass_fds": [connection.fileno()], "start_new_session": True}
                self._process = subprocess.Popen([sys.executable, *arguments], **options)
        self.pid = self._process.pid

    def stop(self) -> int:
        """Kills it, and gives its exit status."""
        if sys.platform == "win32":
            self._job.end()
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
        assert self._process.stdin
        self._process.stdin.close()
        return self._process.wait()
