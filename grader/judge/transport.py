"""The ways in which a check's calls get answered: by a worker, or from the key."""

import re
from typing import Any

import numpy as np

from grader.authoring.function import Fault, Transport
from grader.key import Borrowed
from grader.worker import wire
from grader.worker.client import Stopped, Worker
from grader.worker.wire import Outcome, Program

_ADDRESS = re.compile(r"\bat 0x[0-9a-f]+")
_SCRIPTED_BYTES = 4096
_MEMO_BYTES = 64 * wire.MEGABYTE


class Remote:
    """Calls one program in a worker. No call is made twice, and none after a final fault."""

    def __init__(self, worker: Worker, program: Program, limits: wire.Limits) -> None:
        self._worker = worker
        self._program = program
        self._limits = limits
        self._memos: dict[tuple[Any, ...], dict[bytes, Outcome]] = {}
        self._memo_from = worker.bytes_received
        self.final: Fault | None = None
        self.printed = ""  # by the first call that printed anything
        self.changed: set[int] = set()

    def __call__(self, calls: list[list[Any]], **how: Any) -> list[Outcome]:
        return self.fetch([wire.encode(call) for call in calls], **how)

    def fetch(self, calls: list[bytes], **how: Any) -> list[Outcome]:
        if self._worker.bytes_received - self._memo_from > _MEMO_BYTES:
            self._memos, self._memo_from = {}, self._worker.bytes_received
        memo = self._memos.setdefault(tuple(how.items()), {})
        if new := list(dict.fromkeys([call for call in calls if call not in memo])):
            memo.update(zip(new, self._ask(new, how), strict=True))
        return [memo[call] for call in calls]

    def _ask(self, arguments: list[bytes], how: dict[str, Any]) -> list[Outcome]:
        if self.final:
            raise self.final
        try:
            outcomes = self._worker.call(self._program, arguments, **how)
        except Stopped as stopped:
            raise self._end(str(stopped), "timeout" if stopped.timeout else "crashed") from None
        for outcome in outcomes:
            if outcome.printed and not self.printed:
                self.printed = _ADDRESS.sub("at 0x…", outcome.printed[:2100])
            self.changed.update(outcome.changed)
            if raised := outcome.raised:
                raised.message = _ADDRESS.sub("at 0x…", raised.message[:500])
                if raised.type == "MemoryError":
                    memory = f"needed more than {self._limits.memory_mb} MB of memory"
                    raise self._end(memory, "crashed", raised)
                if raised.type == "Refused":
                    status = "crashed" if raised.message.startswith("printed") else "failed"
                    raise self._end(raised.message, status, raised)
        if len(outcomes) != len(arguments):
            raise self._end("interfered with its connection to the grader", "crashed")
        return outcomes

    def _end(self, clause: str, status: Any, raised: wire.Raised | None = None) -> Fault:
        self._worker.close()
        ending = "" if clause.endswith("?") else "."
        self.final = Fault(f"`{self._program.name}` {clause}{ending}", status, raised, final=True)
        return self.final


def recording(transport: Transport, function: str, into: list[Borrowed]) -> Transport:
    def record(calls: list[list[Any]], **how: Any) -> list[Outcome]:
        outcomes = transport(calls, **how)
        for call, outcome in zip(calls, outcomes, strict=True):
            into.append(Borrowed(function, _checksum(call, how), outcome.value))
        return outcomes

    return record


def scripting(transport: Transport, into: list[bytes]) -> Transport:
    """Notes the small, plain calls, which students' functions will be asked in one message."""

    def note(calls: list[list[Any]], **how: Any) -> list[Outcome]:
        encoded = [] if how else map(wire.encode, calls)
        into.extend(call for call in encoded if len(call) < _SCRIPTED_BYTES and call not in into)
        return transport(calls, **how)

    return note


def replaying(function: str, borrowed: list[Borrowed]) -> Transport:
    def replay(calls: list[list[Any]], **how: Any) -> list[Outcome]:
        outcomes = []
        for checksum in (_checksum(call, how) for call in calls):
            gaps = [(abs(b.checksum - checksum), b) for b in borrowed if b.function == function]
            gap, nearest = min(gaps, key=lambda pair: pair[0], default=(0, None))
            if nearest is None or not gap <= 1e-10 * (1 + abs(checksum)):
                raise blocked(function)
            outcomes.append(Outcome(nearest.value))
        return outcomes

    return replay


def blocked(function: str) -> Fault:
    return Fault(f"This needs a working `{function}`.", "blocked", blocked_by=function)


def _checksum(call: list[Any], how: dict[str, Any]) -> float:
    """Unlike a hash, it survives the last-digit differences between machines."""
    numbers = np.concatenate([np.ravel(a) for a in (*call, len(how)) if not isinstance(a, str)])
    return float(numbers @ np.cos(np.arange(numbers.size)))
