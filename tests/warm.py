"""Starts the command, and a launcher's host, by forking a process that has done its imports.

Importing NumPy and SciPy twice over is most of what a short run of the command costs. A forked
command still runs `python -m grader` in a process of its own, with its own folder, environment,
streams and exit status. Whatever a fork cannot honour is started cold, and so is everything in a
test marked `cold`, and everything on systems other than Linux.
"""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from unittest import mock

from grader.runner import launcher
from tests import fork_server

ENCODING = {"PYTHONIOENCODING": "utf-8"}
# Variables that nothing reads while it is being imported. Any other change needs a cold start.
_READ_LATE = {"CANVAS_TOKEN", "GRADE_DEBUG", "PYTEST_CURRENT_TEST"}
_READ_LATE |= {"KMP_DUPLICATE_LIB_OK", "KMP_INIT_AT_FORK"}  # Importing scikit-learn sets these.
_HOST_BOOTSTRAP = (
    "import gc, json, sys; gc.disable(); settings = json.loads(sys.argv.pop());"
    "sys.path[:] = settings['path']; server = {};"
    "exec(open(settings['server']).read(), server); server['serve_hosts'](settings['socket'])"
)
_COMMAND_BOOTSTRAP = (
    "import sys; from tests.fork_server import serve_commands;"
    "serve_commands(int(sys.argv[1]), *sys.argv[2:])"
)
_ColdHost = launcher.Spawned
# Two servers take turns, so that one command and the next hash their strings differently.
_turns = itertools.cycle(range(2))
_servers = ExitStack()
_usual_environment = {}
_is_on = False
_host_server = None  # its address, once there is one
_shared_folder = None  # where all the commands of a run keep their keys


def begin(shared_folder=None):
    """Allow warm starts, for as long as the environment stays as it is now."""
    global _is_on, _shared_folder
    _shared_folder = shared_folder
    if sys.platform == "linux" and not os.environ.get("GRADE_TEST_COLD"):
        _is_on = True
        _usual_environment.update(os.environ)
        launcher.Spawned = _start_host


def end():
    _servers.close()


@contextmanager
def switched_off():
    """Start everything cold within this block."""
    with mock.patch(f"{__name__}._is_on", False):
        yield


def fork_hosts_from(address):
    """Have the launchers of a forked command use the host server that pytest started."""
    global _host_server
    _host_server = address
    begin()


def can_fork(variables):
    """Say whether a process that is also given these variables would start as the servers did."""
    changed = {name for name, _ in {**os.environ, **variables}.items() ^ _usual_environment.items()}
    return _is_on and changed <= _READ_LATE


class Command:
    """The command, running in a forked process. It has the parts of `Popen` that tests use."""

    def __init__(self, words, *, cwd, env, streams):
        umask = os.umask(0)
        os.umask(umask)
        request = {"words": words, "cwd": os.path.abspath(cwd), "env": env, "umask": umask}
        self._leash = _ask(_commands(next(_turns)), request, streams)
        self.pid = int(self._leash.recv(32))
        self.returncode = None
        self.stdout = None

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def wait(self, timeout=None):
        """Return the exit status. If the wait times out or is interrupted, kill the command."""
        if self.returncode is None:
            with self._leash:
                self._leash.settimeout(timeout)
                self.returncode = int(self._leash.recv(32))
        return self.returncode

    def communicate(self):
        with self.stdout:
            printed = self.stdout.read()
        self.wait()
        return printed, None


def start(words, *, cwd, env):
    """Start the command in a forked process, with a pipe for what it prints."""
    reading, writing = os.pipe()
    with open(os.devnull) as nothing, open(writing, "w") as pipe:
        command = Command(words, cwd=cwd, env=env, streams=[nothing, pipe, sys.__stderr__])
    command.stdout = open(reading, encoding="utf-8")  # noqa: SIM115
    return command


def run(words, *, cwd, env, typed, timeout):
    """Run the command in a forked process, and return what `subprocess.run` would."""
    with ExitStack() as stack:
        streams = [
            stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8")) for _ in range(3)
        ]
        streams[0].write(typed)
        streams[0].seek(0)
        status = Command(words, cwd=cwd, env=env, streams=streams).wait(timeout)
        for stream in streams:
            stream.seek(0)
        return subprocess.CompletedProcess(words, status, streams[1].read(), streams[2].read())


class _WarmHost:
    """Takes the place of `Spawned` for a host."""

    def __init__(self, connection, settings):
        path = [entry for entry in sys.path if entry not in ("", os.getcwd())]
        path.append(str(launcher.PACKAGE.parent))
        with connection:
            self._leash = _ask(_hosts(), {**settings, "path": path}, [connection])

    def stop(self):
        with self._leash:
            self._leash.shutdown(socket.SHUT_WR)
            while self._leash.recv(32):  # The far end is closed once the host is dead.
                pass


def _start_host(connection, settings, memory_mb):
    if settings["role"] == "host" and can_fork({}):
        return _WarmHost(connection, settings)
    return _ColdHost(connection, settings, memory_mb)


def _ask(address, request, files):
    """Send a request to a server, and return the leash of the process that it forks."""
    leash, far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with far_end:
        fork_server.send(address, request, [file.fileno() for file in (far_end, *files)])
    return leash


@cache
def _folder():
    folder = tempfile.mkdtemp(prefix="warm-")
    _servers.callback(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _hosts():
    """Return the host server's address. It is started as a host is, with the same environment."""
    global _host_server
    if _host_server is None:
        _host_server = f"{_folder()}/hosts"
        settings = {"scratch_root": _folder(), "server": fork_server.__file__}
        with mock.patch.object(launcher, "_BOOTSTRAP", _HOST_BOOTSTRAP):
            _servers.callback(_ColdHost(fork_server.listen(_host_server), settings, 0).stop)
    return _host_server


@cache
def _commands(turn):
    """Start a command server, and return its address."""
    address = f"{_folder()}/commands-{turn}"
    with fork_server.listen(address) as listener:
        arguments = str(listener.fileno()), _hosts(), _shared_folder
        server = subprocess.Popen(
            [sys.executable, "-c", _COMMAND_BOOTSTRAP, *arguments],
            cwd=Path(__file__).parent.parent,
            env=_usual_environment | ENCODING,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,  # Or a child could not put a pipe in its place.
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
    _servers.enter_context(server)
    _servers.callback(server.kill)
    return address
