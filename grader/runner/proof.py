"""Trial workers, which run no student's code: is one shut in, and does it get what it needs?"""

import marshal
import os
import tempfile

from grader.errors import GradeError
from grader.files import PACKAGE
from grader.runner.launcher import Launcher
from grader.runner.machine import short_of, with_retries
from grader.runner.request import LOAD_SECONDS, Budget, Request
from grader.runner.supervisor import Supervisor
from grader.values import codec
from grader.worker.messages import Limits, Program, Resource, Step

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


def prove_available(resource: Resource, launcher: Launcher, limits: Limits) -> None:
    """Raises MachineFault unless a fresh worker gets as much of this as the limits allow."""
    supervisor = Supervisor(launcher, limits, None, {}, rules=False)
    try:
        supervisor.start()
        if not supervisor.can_use(resource):
            raise short_of(resource)
    finally:
        supervisor.close()


def prove(launcher: Launcher, limits: Limits) -> None:
    """Raises MachineFault if workers cannot start, and GradeError if one can do what it may not."""
    with_retries(lambda: _prove_confined(launcher, limits))


def _prove_confined(launcher: Launcher, limits: Limits) -> None:
    confinement = launcher.confinement
    attempts: dict[str, str] = {}
    if confinement and confinement.landlock:
        attempts |= _AGAINST_LANDLOCK
    if confinement and confinement.seccomp:
        attempts |= _AGAINST_SECCOMP
    # Without the rules, so that only the kernel stands in the way.
    supervisor = Supervisor(launcher, limits, None, {}, rules=False)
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
    step = Step(marshal.dumps(compile(source, "trial", "exec")), 1, ["attempt"])
    program, budget = Program("trial", "attempt", {"trial": [step]}, {}, []), Budget(LOAD_SECONDS)
    supervisor.load(program, budget, [])
    [outcome] = supervisor.call(program, Request([codec.encode(paths)], budget))
    return outcome.raised is not None and outcome.raised.type == "PermissionError"
