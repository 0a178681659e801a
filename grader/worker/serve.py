"""A worker's life: take on the limits, then load and call student functions on request."""

import os
import random
import socket
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import numpy.random

from grader.values import codec
from grader.values.plain import plain
from grader.worker import actions, rules, surroundings
from grader.worker.exceptions import without_addresses
from grader.worker.loader import LoadedProgram
from grader.worker.messages import (
    MEGABYTE,
    Call,
    Limits,
    Load,
    Outcome,
    Raised,
    Reply,
    Setup,
    frame,
    read_frame,
)
from grader.worker.output import Output

if sys.platform == "linux":
    import resource

_requests = codec.decoder(Setup | Load | Call)
_MAX_FOLDER_DEPTH = 100
ShutIn = Callable[[str], list[int]]  # from the scratch folder to descriptors that must stay open


def serve(connection: socket.socket, shut_in: ShutIn) -> None:
    def reply(outcomes: list[Outcome], reached: tuple[str, int] | None = None) -> None:
        connection.sendall(frame(Reply(outcomes, time.process_time(), reached)))

    if not (message := read_frame(connection)):
        return
    setup: Setup = _requests.decode(message)
    try:
        _settle(setup, connection.fileno(), shut_in)
    except Exception as error:
        reply([Outcome(raised=Raised(type(error).__name__, str(error)))])
        return
    reply([])
    output = Output(setup.limits.output_mb)
    programs: dict[int, LoadedProgram] = {}
    while message := read_frame(connection):
        request = _requests.decode(message)
        sys.stdout = sys.stderr = output
        np.seterr(all="ignore")
        if isinstance(request, Call):
            reply(_call_each(programs[request.slot], request, setup.limits, output))
            continue
        # Work that starts from random numbers gets the same mark every time.
        random.seed(0)
        np.random.seed(0)
        programs[request.slot] = LoadedProgram(request, lambda *place: reply([], place))
        output.take()
        reply([])


def _settle(setup: Setup, connection: int, shut_in: ShutIn) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    for standard in range(3):
        os.dup2(null, standard)
    for name in ("HOME", "USERPROFILE", "TMPDIR", "TEMP", "MPLCONFIGDIR"):
        os.environ[name] = setup.scratch
    os.chdir(setup.folder or setup.scratch)
    if sys.platform == "linux":
        _limit_resources(setup.limits)
    kept = sorted({connection, *shut_in(setup.scratch)})
    if sys.platform != "win32":
        for low, high in zip([2, *kept], [*kept, 1 << 16], strict=True):
            os.closerange(low + 1, high)
    for name, content in setup.files.items():
        if name.count("/") < _MAX_FOLDER_DEPTH:
            with suppress(OSError, ValueError):  # A name that is refused costs only that file.
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                Path(name).write_bytes(content)
    warnings.simplefilter("ignore")
    surroundings.switch_off_debuggers()
    surroundings.keep_room_to_recurse()
    if setup.rules:
        rules.enforce([setup.scratch, setup.folder or setup.scratch])


def _limit_resources(limits: Limits) -> None:
    # If the machine runs short, this process should be the one to go.
    with suppress(OSError), open("/proc/self/oom_score_adj", "wb", 0) as score:
        score.write(b"1000")
    with open("/proc/self/statm", "rb", 0) as sizes:
        mapped = int(sizes.read(100).split()[0]) * resource.getpagesize()
    for kind, most in (
        (resource.RLIMIT_AS, mapped + limits.memory_mb * MEGABYTE),
        (resource.RLIMIT_FSIZE, limits.scratch_mb * MEGABYTE),
        (resource.RLIMIT_NOFILE, 64),
        (resource.RLIMIT_CORE, 0),
    ):
        with suppress(ValueError):  # It is lower already.
            resource.setrlimit(kind, (most, most))


def _call_each(program: LoadedProgram, call: Call, limits: Limits, output: Output) -> list[Outcome]:
    outcomes = []
    for encoded in call.arguments:
        arguments = codec.decode(encoded)
        before = [_state(argument) for argument in arguments]
        value = raised = None
        try:
            result = actions.perform(call.action, program.function(), arguments, program.owns)
            value = plain(result, limits.result_mb)
        except BaseException as error:
            raised = program.describe(error)
        changed = [i for i, state in enumerate(before) if state != _state(arguments[i])]
        if printed := output.take():
            printed = without_addresses(printed)
        outcomes.append(Outcome(value, raised, printed, changed, sorted(program.stood_in)))
        if raised and raised.kind in ("memory", "output", "result"):
            break
    return outcomes


def _state(argument: Any) -> bytes | None:
    return argument.tobytes() if isinstance(argument, np.ndarray) else None
