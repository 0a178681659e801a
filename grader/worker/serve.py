"""A worker's life: take on the limits, then load and call student functions on request."""

import io
import os
import random
import socket
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np
import numpy.random

from grader.worker import wire
from grader.worker.loader import LoadedProgram
from grader.worker.plain import Refused, plain

_PRINTED_CHARACTERS = 2000
_requests = wire.decoder(wire.Setup | wire.Load | wire.Call)


class _Output(io.TextIOBase):
    """Keeps the start of what one call prints, and stops a flood."""

    encoding = "utf-8"

    def __init__(self, limit_mb: float) -> None:
        self._limit_mb = limit_mb
        self._kept = ""
        self._size = 0

    def write(self, text: str) -> int:
        if self._size < _PRINTED_CHARACTERS:
            self._kept += text[: _PRINTED_CHARACTERS - self._size]
        self._size += len(text)
        if self._size > self._limit_mb * wire.MEGABYTE:
            raise Refused(f"printed more than {self._limit_mb:g} MB. Remove or shorten its prints")
        return len(text)

    def take(self) -> str:
        if not self._size:
            return ""
        text = self._kept + ("\n… (cut short)" if self._size > _PRINTED_CHARACTERS else "")
        self._kept, self._size = "", 0
        return text.encode(errors="replace").decode()


def serve(connection: socket.socket, shut_in: Callable[[str], None]) -> None:
    if not (message := wire.read_frame(connection)):
        return
    setup: wire.Setup = _requests.decode(message)
    try:
        _settle(setup, connection.fileno(), shut_in)
    except Exception as error:
        failure = wire.Outcome(raised=wire.Raised(type(error).__name__, str(error)))
        connection.sendall(wire.frame(wire.Reply([failure], 0)))
        return
    output = _Output(setup.limits.output_mb)
    programs: dict[int, LoadedProgram] = {}
    outcomes: list[wire.Outcome] = []
    while True:
        connection.sendall(wire.frame(wire.Reply(outcomes, time.process_time())))
        if not (message := wire.read_frame(connection)):
            return
        request = _requests.decode(message)
        sys.stdout = sys.stderr = output
        np.seterr(all="ignore")
        if isinstance(request, wire.Load):
            # Work that starts from random numbers gets the same mark every time.
            random.seed(0)
            np.random.seed(0)
            programs[request.slot] = LoadedProgram(request.program)
            output.take()
            outcomes = []
            continue
        outcomes = []
        for arguments in request.arguments:
            outcome = _call(programs[request.slot], request, arguments, setup.limits)
            outcome.printed = output.take()
            outcomes.append(outcome)
            if outcome.raised and outcome.raised.type in ("Refused", "MemoryError"):
                break


def _settle(setup: wire.Setup, connection: int, shut_in: Callable[[str], None]) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    for standard in range(3):
        os.dup2(null, standard)
    for name in ("HOME", "USERPROFILE", "TMPDIR", "TEMP", "MPLCONFIGDIR"):
        os.environ[name] = setup.scratch
    os.chdir(setup.folder or setup.scratch)
    if sys.platform == "linux":
        _limit_resources(setup.limits)
    shut_in(setup.scratch)
    if sys.platform != "win32":
        os.closerange(3, connection)
        os.closerange(connection + 1, 1 << 16)
    for name, content in setup.files.items():
        with suppress(OSError):  # A name that this file system refuses costs only that file.
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)
    warnings.simplefilter("ignore")


def _limit_resources(limits: wire.Limits) -> None:
    import resource

    with suppress(OSError):  # If the machine runs short, this process should be the one to go.
        Path("/proc/self/oom_score_adj").write_bytes(b"1000")
    mapped = int(Path("/proc/self/statm").read_bytes().split()[0]) * resource.getpagesize()
    for kind, most in (
        (resource.RLIMIT_AS, mapped + limits.memory_mb * wire.MEGABYTE),
        (resource.RLIMIT_FSIZE, limits.scratch_mb * wire.MEGABYTE),
        (resource.RLIMIT_NOFILE, 64),
        (resource.RLIMIT_CORE, 0),
    ):
        with suppress(ValueError):  # It is lower already.
            resource.setrlimit(kind, (most, most))


def _call(
    program: LoadedProgram, request: wire.Call, encoded: bytes, limits: wire.Limits
) -> wire.Outcome:
    arguments = wire.decode(encoded)
    try:
        function = program.function()
        if request.matrices:
            arguments = [np.asmatrix(a) if isinstance(a, np.ndarray) else a for a in arguments]
        if request.count_lines:
            function = partial(_count_lines, function, program)
        elif request.minimise is not None:
            function = partial(_minimise, function, request.minimise)
        before = [_state(argument) for argument in arguments]
        value = plain(function(*arguments), limits.result_mb)
        changed = [i for i, state in enumerate(before) if state != _state(arguments[i])]
        return wire.Outcome(value, changed=changed)
    except BaseException as error:
        return wire.Outcome(raised=program.describe(error))


def _state(argument: Any) -> bytes | None:
    return argument.tobytes() if isinstance(argument, np.ndarray) else None


def _count_lines(function: Callable[..., Any], program: LoadedProgram, *arguments: Any) -> int:
    count = 0
    counted: set[FrameType] = set()

    def trace(frame: FrameType, event: str, _: Any) -> Any:
        nonlocal count
        # Its own lines and its comprehensions', and not those of functions that it calls.
        inline = frame.f_code.co_name.startswith("<") and frame.f_back in counted
        if program.owns(frame) and (inline or not counted or frame in counted):
            counted.add(frame)
            count += 1
            return trace
        return None

    sys.settrace(trace)
    try:
        function(*arguments)
    finally:
        sys.settrace(None)
    return count


def _minimise(function: Callable[..., Any], position: int, *arguments: Any) -> Any:
    """Run here because it makes many calls; the grader judges the point that comes back."""
    from scipy.optimize import minimize

    def objective(point: Any) -> tuple[float, Any]:
        given = [*arguments[:position], point, *arguments[position + 1 :]]
        cost, gradient, *_ = function(
            *(a.copy() if isinstance(a, np.ndarray) else a for a in given)
        )
        if isinstance(gradient, list | tuple):
            gradient = np.concatenate([np.ravel(entry) for entry in gradient])
        return np.asarray(cost, float).item(), np.asarray(gradient, float).ravel()

    start = arguments[position]
    return minimize(
        objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 200, "ftol": 1e-7}
    ).x
