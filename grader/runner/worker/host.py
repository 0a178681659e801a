"""The warm process from which workers are forked. It never sees a key or a submission."""

import ctypes
import gc
import importlib.util
import os
import selectors
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

import numpy as np

from grader.files import remove_tree
from grader.runner.launcher import FORK, Confinement
from grader.runner.worker import actions, frameworks, guards
from grader.runner.worker.serve import Confine, serve

_PR_SET_PDEATHSIG = 1
_POLL_SECONDS = 0.2
# SciPy copies every name in NumPy, which would run these, in a tenth of a student's whole wait.
_SELDOM_USED = ("numpy.f2py", "numpy.testing")


def main(settings: dict[str, Any]) -> None:
    """Run this process as a host or as a single worker, as the launcher's `settings` say."""
    sys.path.pop()  # It was only there so that this package could be found.
    sys.dont_write_bytecode = settings["confinement"] is not None
    # Or an interrupt from outside would look like an exception in student code.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    guards.libraries()  # once, for every worker
    if sys.platform == "win32":
        connection = socket.fromshare(bytes.fromhex(sys.stdin.readline()))
    else:
        connection = socket.socket(fileno=settings["socket"])
    confinement = settings["confinement"] and Confinement(*settings["confinement"])
    parent = os.getpid() if settings["role"] == "host" else settings["parent"]
    confine = _prepare_sandbox(confinement, settings["scratch_root"], parent)
    _preload(settings["preload"])
    if settings["role"] == "worker":
        _work(connection, confine)
    try:
        _fork_on_request(connection, partial(_work, confine=confine))
    finally:
        remove_tree(settings["scratch_root"])


def _preload(modules: list[str]) -> None:
    """Import an assignment's libraries. A missing one fails later, in the code that needs it."""
    for name in _SELDOM_USED:
        _import_on_first_use(name)
    for module in modules:
        with suppress(Exception):
            importlib.import_module(module)
    frameworks.prepare()
    actions.rehearse()


def _import_on_first_use(name: str) -> None:
    """Import a submodule of NumPy, but put off running its code until something in it is used."""
    spec = None if name in sys.modules else importlib.util.find_spec(name)
    if spec and spec.loader:
        spec.loader = importlib.util.LazyLoader(spec.loader)
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        setattr(np, name.removeprefix("numpy."), module)


def _prepare_sandbox(confinement: Confinement | None, scratch_root: str, parent: int) -> Confine:
    """Build the sandbox once, and return the function that each worker calls to enter it.

    That function also makes the worker exit when the process with the id `parent` does.
    """
    sandbox = None
    if confinement:
        from grader.runner.worker.sandbox import Sandbox

        sandbox = Sandbox(confinement, scratch_root)

    def confine(scratch: str) -> list[int]:
        if sandbox:
            sandbox.change_user(scratch)
        die_with(parent)  # A change of user would undo this, and the sandbox forbids it.
        return sandbox.enter(scratch) if sandbox else []

    return confine


def die_with(parent: int) -> None:
    """Arrange for this process to end when its parent, with the process id `parent`, ends."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)
    elif sys.platform != "win32":  # There a Job Object sees to it.
        threading.Thread(target=_exit_once_orphaned, args=[parent], daemon=True).start()


def _exit_once_orphaned(parent: int) -> NoReturn:
    """Wait until the parent process, whose id is `parent`, has ended, and then exit.

    This polls instead of waiting on a pipe, since a worker closes its spare file descriptors.
    """
    while os.getppid() == parent:
        time.sleep(_POLL_SECONDS)
    os._exit(1)


def _work(connection: socket.socket, confine: Confine) -> NoReturn:
    """Answer the runner's requests until it closes the connection, and then exit.

    `confine` is the function that puts this process in the sandbox.
    """
    gc.freeze()  # Or the first collection would copy every page that is shared with the host.
    gc.enable()
    try:
        serve(connection, confine)
    finally:
        os._exit(0)


def _fork_on_request(control: socket.socket, work: Callable[[socket.socket], NoReturn]) -> None:
    """Fork a worker for each request on the `control` socket, and kill workers on demand.

    Each new worker runs `work` with its connection to the runner.
    """
    selector = selectors.DefaultSelector()
    selector.register(control, selectors.EVENT_READ)
    while True:
        for ready, _ in selector.select():
            if ready.fileobj is not control:
                selector.unregister(ready.fileobj)
                _reap(*ready.data)
                continue
            request, descriptors, _, _ = socket.recv_fds(control, 4096, 2)
            if not request:
                return
            if request != FORK:
                _preload(request.decode().split())
                continue
            sockets = [socket.socket(fileno=number) for number in descriptors]
            try:
                connection, stop_socket = sockets
                pid = os.fork()
            except (ValueError, OSError):  # The machine is out of descriptors, or of processes.
                for unused in sockets:
                    unused.close()  # which tells the launcher so
                continue
            if pid == 0:
                _become_a_worker(selector, connection, work)
            connection.close()
            with suppress(OSError):
                stop_socket.send(b"%d" % pid)
            selector.register(stop_socket, selectors.EVENT_READ, (pid, stop_socket))


def _become_a_worker(
    selector: selectors.BaseSelector,
    connection: socket.socket,
    work: Callable[[socket.socket], NoReturn],
) -> NoReturn:
    os.setsid()
    for descriptor in selector.get_map():  # Or they would use up its open files.
        os.close(descriptor)  # type: ignore[arg-type]
    work(connection)


def _reap(pid: int, stop_socket: socket.socket) -> None:
    """Kill a worker, and send its exit status to the launcher."""
    for kill in (os.killpg, os.kill):
        with suppress(ProcessLookupError):
            kill(pid, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with stop_socket, suppress(OSError):
        stop_socket.send(b"%d" % status)
