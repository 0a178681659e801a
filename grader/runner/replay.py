"""Records what a function answers, and gives those answers again without it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from grader.runner.request import NotRecorded, Remote, Request
from grader.values import codec, summary
from grader.worker.messages import Action, Evaluate, Minimise, Outcome


class Recording(msgspec.Struct, array_like=True, omit_defaults=True):
    """One call and its answer. Keys store these."""

    function: str
    checksum: float  # of the arguments' numbers
    value: Any
    outline: str = ""  # of all else about the call; version 0.1.0 kept none


@dataclass(frozen=True)
class Recorded:
    remote: Remote
    function: str
    recordings: dict[tuple[str, float, str], Recording]  # each call once

    def send(self, request: Request) -> list[Outcome]:
        outcomes = self.remote.send(request)
        for call, outcome in zip(request.arguments, outcomes, strict=True):
            checksum, outline = _identify(call, request.action)
            recording = Recording(self.function, checksum, outcome.value, outline)
            self.recordings[self.function, checksum, outline] = recording
        return outcomes


@dataclass(frozen=True)
class Replayed:
    """A call that was not recorded goes to `otherwise`, if there is one."""

    function: str
    recordings: Sequence[Recording]
    otherwise: Remote | None = None

    def send(self, request: Request) -> list[Outcome]:
        found = [self._nearest(*_identify(call, request.action)) for call in request.arguments]
        if all(found):
            return [Outcome(recording.value) for recording in found if recording]
        if self.otherwise is None:
            raise NotRecorded(self.function)
        return self.otherwise.send(request)

    def _nearest(self, checksum: float, outline: str) -> Recording | None:
        best, least = None, 1e-10 * (1 + abs(checksum))
        for recording in self.recordings:
            if recording.function == self.function and recording.outline in (outline, ""):
                gap = abs(recording.checksum - checksum)
                if gap <= least:
                    best, least = recording, gap
        return best


def _identify(call: bytes, action: Action) -> tuple[float, str]:
    """Keys store both, so neither may change."""
    arguments = codec.decode(call)
    checksum = summary.checksum([*arguments, not isinstance(action, Evaluate)])
    if isinstance(action, Minimise):
        arguments.append(f"minimise {action.position}")
    return checksum, summary.outline(arguments)
