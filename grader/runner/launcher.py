"""Starts workers: forked from a warm host on Linux, spawned afresh elsewhere.

This module imports nothing heavy, so that the host warms up while the grader is still importing.
"""

import os
import socket
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from grader.errors import GraderFault
from grader.files import remove_tree
from grader.runner.spawning import Spawned
from grader.worker.confinement import Confinement

_HOST_STOPPED = "The process that starts workers has stopped."


class Process(NamedTuple):
    pid: int
    connection: socket.socket
    stop: Callable[[], int]  # kills it, and gives its exit status
    lacks: tuple[str, ...] = ()  # libraries that were to be preloaded


class _Fork(NamedTuple):
    """One that has been asked for."""

    connection: socket.socket
    leash: socket.socket  # The host kills the worker when this is let go, however that comes about.


class Launcher:
    """Safe to share between threads, and with processes forked from this one.

    With `rules`, workers refuse what confinement would, whether or not they are confined.
    """

    def __init__(self, confinement: Confinement | None = None, *, rules: bool = True) -> None:
        self.rules = rules
        self.scratch_root = tempfile.mkdtemp(prefix="grade-")
        self.confinement = confinement
        self.forks = sys.platform == "linux" and os.environ.get("GRADE_START_METHOD") != "spawn"
        self._preloaded: tuple[str, ...] = ()
        self._early: _Fork | None = None
        if self.forks:
            self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            self._host = self._spawn(theirs, "host")

    def preload(self, modules: Sequence[str], *, early_worker: bool = False) -> None:
        """Have the host import libraries once, on behalf of every later worker.

        An early worker is forked before that, so that one submission's grading can begin meanwhile.
        """
        self._preloaded = tuple(dict.fromkeys([*self._preloaded, *modules]))
        if self.forks and modules:
            self._early = self._ask_for_a_fork() if early_worker else None
            self._control.send(" ".join(modules).encode())

    def start(self, memory_mb: int) -> Process:
        if not self.forks:
            ours, theirs = socket.socketpair()
            spawned = self._spawn(theirs, "worker", memory_mb)
            return Process(spawned.pid, ours, spawned.stop, self._preloaded)
        if early := self._early:
            self._early = None
            return _forked(early)._replace(lacks=self._preloaded)
        return _forked(self._ask_for_a_fork())

    def _ask_for_a_fork(self) -> _Fork:
        ours, theirs = socket.socketpair()
        leash, far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        try:
            with theirs, far_end:
                socket.send_fds(self._control, [b"fork"], [theirs.fileno(), far_end.fileno()])
        except OSError as error:
            raise GraderFault(_HOST_STOPPED) from error
        return _Fork(ours, leash)

    def _spawn(self, connection: socket.socket, role: str, memory_mb: int = 0) -> Spawned:
        settings = {"scratch_root": self.scratch_root, "confinement": self.confinement}
        return Spawned(connection, {"role": role, **settings}, memory_mb)

    def __enter__(self) -> "Launcher":
        return self

    def __exit__(self, *_: Any) -> None:
        if self.forks:
            for one in (self._control, *(self._early or ())):
                one.close()
            self._host.stop()
        remove_tree(self.scratch_root)


def _forked(fork: _Fork) -> Process:
    try:
        pid = int(fork.leash.recv(32))
    except (OSError, ValueError) as error:
        raise GraderFault(_HOST_STOPPED) from error
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setaffinity(pid, os.sched_getaffinity(0))

    def stop() -> int:
        with fork.leash as leash:
            leash.shutdown(socket.SHUT_WR)
            if not (status := leash.recv(32)):
                raise GraderFault(_HOST_STOPPED)
            return int(status)

    return Process(pid, fork.connection, stop)
