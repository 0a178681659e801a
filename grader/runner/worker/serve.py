"""A worker's life: take on the limits, then load and call student functions on request."""

import gc
import os
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from msgspec.structs import replace

from grader.files import is_a_device
from grader.runner.notebook_protocol import WORKER_MODULE, ToWorker
from grader.runner.protocol import (
    MEGABYTE,
    MOST_OPEN_FILES,
    Call,
    HelperCall,
    Limits,
    Load,
    Outcome,
    Raised,
    Reply,
    ResourceTest,
    Setup,
    frame,
    read_frame,
)
from grader.runner.worker import (
    exceptions,
    frameworks,
    guards,
    shortages,
    stray_paths,
    surroundings,
)
from grader.runner.worker.caller import Caller
from grader.runner.worker.loader import LoadedProgram
from grader.runner.worker.stand_ins import Ask
from grader.runner.worker.surroundings import Output
from grader.values import codec

if sys.platform == "linux":
    import resource
if TYPE_CHECKING:
    from grader.runner.worker.notebook.requests import NotebookRequests

_requests = codec.decoder(Setup | Load | Call | ResourceTest | ToWorker)
_answers = msgspec.msgpack.Decoder(list[bytes | None])
_asking = threading.Lock()  # A student's threads may each call a helper.
_MAX_FOLDER_DEPTH = 100
Confine = Callable[[str], list[int]]  # from the scratch folder to descriptors that must stay open


def serve(connection: socket.socket, confine: Confine) -> None:
    """Set this process up as a worker, and answer the runner's requests until it disconnects.

    `confine` is the function that puts this process in the sandbox.
    """

    def reply(outcomes: list[Outcome], reached: tuple[str, int] | None = None) -> None:
        noticed = shortages.take_noticed()
        connection.sendall(frame(Reply(outcomes, time.process_time(), reached, noticed)))

    def ask(call: HelperCall) -> bytes | None:
        with _asking:
            connection.sendall(frame(Reply([], time.process_time(), asks=call)))
            return _answers.decode(read_frame(connection) or b"")[0]

    def interject(content: bytes) -> bytes:
        reply([Outcome(content)])
        return bytes(_requests.decode(read_frame(connection) or b"").content)

    if not (message := read_frame(connection)):
        return
    setup: Setup = _requests.decode(message)
    try:
        _set_up(setup, connection.fileno(), confine)
    except Exception as error:
        shortages.notice(error, str(error))
        reply([Outcome(raised=Raised(type(error).__name__, str(error)))])
        return
    reply([Outcome(frameworks.memory_held)])
    worker = _Worker(setup, reply, ask, interject)
    while message := read_frame(connection):
        reply(worker.answer(_requests.decode(message)))


class _Worker:
    """Keeps the programs that have been loaded, and carries out each request.

    The three functions talk to the runner in the middle of a request.
    """

    def __init__(
        self,
        setup: Setup,
        reply: Callable[[list[Outcome], tuple[str, int]], None],
        ask: Ask,
        interject: Callable[[bytes], bytes],
    ) -> None:
        self._setup = setup
        self._reply, self._ask, self._interject = reply, ask, interject
        self._output = Output(setup.limits.output_mb)
        self._callers: dict[int, Caller] = {}

    @cached_property
    def _notebooks(self) -> "NotebookRequests":
        """The handler for notebooks, which only the assignments that need it have preloaded."""
        handler: NotebookRequests = import_module(WORKER_MODULE).NotebookRequests(self._interject)
        return handler

    def answer(self, request: Load | Call | ResourceTest | ToWorker) -> list[Outcome]:
        sys.stdout = sys.stderr = self._output
        np.seterr(all="ignore")
        if isinstance(request, Call):
            caller = self._callers[request.slot]
            with caller.program.around_calls():
                return _call_each(caller, request, self._output)
        if isinstance(request, ResourceTest):
            return [Outcome(shortages.try_to_use(request.resource, self._setup.limits))]
        outcomes = (
            self._load(request) if isinstance(request, Load) else [self._notebooks.answer(request)]
        )
        self._output.take()
        return outcomes

    def _load(self, request: Load) -> list[Outcome]:
        surroundings.seed(0)
        exceptions.latest.clear()
        program: LoadedProgram
        if request.program.is_run_in_steps:
            program = self._notebooks.load(request)
        else:
            program = LoadedProgram(request, lambda *place: self._reply([], place), self._ask)
        self._callers[request.slot] = Caller(program, self._setup)
        return [Outcome(raised=raised) for raised in exceptions.latest]


def _set_up(setup: Setup, connection: int, confine: Confine) -> None:
    """Prepare a new worker: apply its limits, confine it, and write the student's files.

    `connection` is the socket's file descriptor, which stays open. `confine` is the function that
    puts this process in the sandbox.
    """
    null = os.open(os.devnull, os.O_RDWR)
    for standard in range(3):
        os.dup2(null, standard)
    for name in ("HOME", "USERPROFILE", "TMPDIR", "TEMP", "MPLCONFIGDIR"):
        os.environ[name] = setup.scratch
    os.environ["GRADE_WORKER"] = "1"
    tempfile.tempdir = setup.scratch  # It may have looked at the environment already, in the host.
    os.chdir(setup.folder or setup.scratch)
    if sys.platform == "linux":
        _limit_resources(setup.limits)
    frameworks.begin_worker()
    kept = sorted({connection, *confine(setup.scratch)})
    if sys.platform != "win32":
        for low, high in zip([2, *kept], [*kept, 1 << 16], strict=True):
            os.closerange(low + 1, high)
    shortages.begin(setup.limits)
    for name, content in setup.files.items():
        _put_file(name, content, setup.limits)
    exceptions.ignore_warnings()
    surroundings.switch_off_debuggers()
    surroundings.keep_room_to_recurse()
    surroundings.replace_entropy()
    if setup.finds_stray_paths:
        stray_paths.redirect(setup.folder or setup.scratch)
    if setup.guards:
        guards.enforce([setup.scratch, setup.folder or setup.scratch])


def _put_file(name: str, content: bytes, limits: Limits) -> None:
    if name.count("/") >= _MAX_FOLDER_DEPTH:
        return
    if sys.platform == "win32" and is_a_device(Path(name).name):
        return
    try:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)
    except (OSError, ValueError) as error:
        # A name or a size that is refused costs only that file.
        if shortages.lacking(error) and len(content) <= limits.scratch_mb * MEGABYTE:
            raise


def _limit_resources(limits: Limits) -> None:
    # If the machine runs short, this process should be the one to go.
    with suppress(OSError), open("/proc/self/oom_score_adj", "wb", 0) as score:
        score.write(b"1000")
    with open("/proc/self/statm", "rb", 0) as sizes:
        mapped = int(sizes.read(100).split()[0]) * resource.getpagesize()
    for kind, most in (
        (resource.RLIMIT_AS, mapped + limits.memory_mb * MEGABYTE),
        (resource.RLIMIT_FSIZE, limits.scratch_mb * MEGABYTE),
        (resource.RLIMIT_NOFILE, MOST_OPEN_FILES),
        (resource.RLIMIT_CORE, 0),
    ):
        with suppress(ValueError):  # It is lower already.
            resource.setrlimit(kind, (most, most))


def _call_each(caller: Caller, call: Call, output: Output) -> list[Outcome]:
    """Make each call in turn, stopping after one that breaks a limit."""
    outcomes = []
    for index, encoded in enumerate(call.arguments):
        outcome = caller.outcome(encoded, call.action, index)
        if printed := output.take():
            outcome = replace(outcome, printed=exceptions.without_addresses(printed))
        stand_ins = caller.program.stand_ins
        if stand_ins.answered or stand_ins.unanswered:
            answered, unanswered = stand_ins.take_tasks()
            outcome = replace(outcome, stood_in=answered, unanswered=unanswered)
        if recorded := stand_ins.take_recorded():
            outcome = replace(outcome, recorded=recorded)
        if libraries := caller.program.watch.take():
            outcome = replace(outcome, libraries=libraries)
        if exceptions.take_chained_assignment():
            outcome = replace(outcome, chained_assignment=True)
        if outcome.raised and outcome.raised.kind == "forbidden":
            gc.collect()  # Or the pipes of each refused pool add up to the limit on open files.
        outcomes.append(outcome)
        if outcome.raised and outcome.raised.kind in ("memory", "output", "result", "grader"):
            break
    return outcomes
