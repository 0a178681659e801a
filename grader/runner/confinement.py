"""Finds which sandboxing the kernel supports, and proves on trial workers that it holds."""

import marshal
import os
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from grader.errors import GradeError
from grader.files import PACKAGE
from grader.runner.launcher import Confinement, Launcher
from grader.runner.machine import short_of, with_retries
from grader.runner.protocol import Importable, ImportTable, Limits, Program, Resource, Statement
from grader.runner.remote import LOAD_SECONDS, Budget, Request
from grader.runner.supervisor import Supervisor
from grader.values import codec

# Each is harmless if it is allowed. `other` lies beside the worker's own folder.
_AGAINST_LANDLOCK = {
    "read another worker's files": "open(other).close()",
    "write outside its folder": "open(other, 'w').close()",
    "read the grader's own files": "open(package).close()",
}
_AGAINST_SECCOMP = {
    "open a socket": "socket.socket().close()",
    "start a process": "os.fork() or os._exit(0)",
    "send a signal": "os.kill(os.getpid(), 0)",
}


class Protections(NamedTuple):
    """The protections that workers can be given on this machine."""

    landlock: int  # its ABI version, or 0
    seccomp: bool
    guards: bool = True  # They need nothing of the kernel.

    def missing(self) -> str:
        """Describe the first protection that the kernel lacks, or return "" if it has them all."""
        if sys.platform != "linux":
            return "confinement needs Linux"
        if not self.landlock:
            return "Landlock is not available (it needs Linux 5.13 or later, with it switched on)"
        return "" if self.seccomp else "seccomp is not available (is libseccomp installed?)"

    def launcher(self, secrets: Sequence[str], user: int | None = None) -> Launcher:
        """Make a launcher whose workers have these protections, and cannot read `secrets`.

        `secrets` holds paths of files and folders. `user` is the id of the user that workers switch
        to when the grader runs as root.
        """
        if not (self.landlock or self.seccomp or user):
            return Launcher(guards=self.guards)
        return Launcher(Confinement(self.landlock, self.seccomp, secrets, user), guards=self.guards)

    def __str__(self) -> str:
        names = []
        if self.landlock:
            names.append(f"Landlock ABI {self.landlock}")
        if self.seccomp:
            names.append("seccomp")
        return " and ".join(names) or "none"


def in_force(*, no_sandbox: bool) -> Protections:
    """Return the sandbox protections to use when grading a batch of submissions.

    Normally these are all that the kernel supports. `no_sandbox` switches them all off, including
    the guards written in Python, but only on a kernel that supports every protection. On a kernel
    that lacks any, `no_sandbox` is ignored.
    """
    protections = probe()
    return (
        Protections(0, False, guards=False)
        if no_sandbox and not protections.missing()
        else protections
    )


def probe() -> Protections:
    """Ask the kernel whether it supports Landlock and seccomp."""
    landlock, seccomp = 0, False
    if sys.platform == "linux":
        from py_landlock import LandlockError
        from py_landlock.landlock_sys import get_abi_version

        with suppress(LandlockError, OSError):
            landlock = int(get_abi_version())
        with suppress(OSError, RuntimeError):
            import pyseccomp

            seccomp = pyseccomp.get_api() >= 2  # Level 1 is also what a kernel without it gives.
    return Protections(landlock, seccomp)


def prove_available(resource: Resource, launcher: Launcher, limits: Limits) -> None:
    """Raise MachineFault unless a new worker can use as much `resource` as the limits allow.

    A resource is memory, disk space, open files or threads.
    """
    supervisor = Supervisor(launcher, limits, None, {}, guards=False)
    try:
        supervisor.start()
        if not supervisor.can_use(resource):
            raise short_of(resource)
    finally:
        supervisor.close()


def prove(launcher: Launcher, limits: Limits) -> None:
    """Test the sandbox, by having a trial worker attempt actions that should be blocked.

    Raise GradeError if any action is not blocked, and MachineFault if no worker can start.
    """
    with_retries(lambda: _prove_confined(launcher, limits))


def _prove_confined(launcher: Launcher, limits: Limits) -> None:
    confinement = launcher.confinement
    attempts: dict[str, str] = {}
    if confinement and confinement.landlock:
        attempts |= _AGAINST_LANDLOCK
    if confinement and confinement.seccomp:
        attempts |= _AGAINST_SECCOMP
    # Without the guards, so that only the kernel stands in the way.
    supervisor = Supervisor(launcher, limits, None, {}, guards=False)
    allowed = []
    try:
        supervisor.start()
        with tempfile.NamedTemporaryFile(dir=launcher.scratch_root) as other:
            os.chmod(other.name, 0o666)  # Or a worker that changes user is refused in any case.
            paths = [other.name, str(PACKAGE / "__init__.py")]
            for words, code in attempts.items():
                if not _is_refused(supervisor, code, paths):
                    allowed.append(words)
    finally:
        supervisor.close()
    if allowed:
        raise GradeError(
            "Student code cannot be confined here: a trial worker was not stopped when it tried "
            f"to {', or '.join(allowed)}. No student's code was run."
        )


def _is_refused(supervisor: Supervisor, code: str, paths: list[str]) -> bool:
    source = f"import os, socket\ndef attempt(other, package): {code}"
    statement = Statement(marshal.dumps(compile(source, "trial", "exec")), 1, ["attempt"])
    imports = ImportTable({"trial": Importable("trial")})
    program = Program("trial", "attempt", {"trial": [statement]}, imports, [])
    budget = Budget(LOAD_SECONDS)
    supervisor.load(program, budget, [])
    [outcome] = supervisor.call(program, Request([codec.encode(paths)], budget))
    return outcome.raised is not None and outcome.raised.type == "PermissionError"
