"""Records what a function answers, and gives those answers again without it."""

from collections.abc import Sequence
from typing import Any

import msgspec

from grader.runner import protocol
from grader.runner.protocol import Action, Evaluate, ListCalls, Minimise, Outcome
from grader.runner.remote import NotRecorded, Remote, Request
from grader.values import codec, summary


class Recording(msgspec.Struct, array_like=True, omit_defaults=True):
    """One call and its answer. Keys store these."""

    function: str
    checksum: float  # of the arguments' numbers
    value: Any
    outline: str = ""  # of all else about the call; version 0.1.0 kept none
    left: dict[str, Any] = {}


class Recorded(msgspec.Struct, frozen=True):
    """A repeated call is recorded only if its answer differs from the first one's."""

    remote: Remote
    function: str
    recordings: dict[tuple[str, float, str], Recording]

    def send(self, request: Request) -> list[Outcome]:
        outcomes = self.remote.send(request)
        for call, outcome in zip(request.arguments, outcomes, strict=True):
            checksum, outlines = _identify(call, request.action)
            first = self.recordings.get((self.function, checksum, outlines[-1]))
            answer = [outcome.value, outcome.left]
            if first is None or codec.encode([first.value, first.left]) != codec.encode(answer):
                self.recordings[self.function, checksum, outlines[0]] = Recording(
                    self.function, checksum, outcome.value, outlines[0], outcome.left
                )
        return outcomes


class Replayed(msgspec.Struct, frozen=True):
    """A call that was not recorded goes to `otherwise`, if there is one."""

    function: str
    recordings: Sequence[Recording]
    otherwise: Remote | None = None

    def send(self, request: Request) -> list[Outcome]:
        found = [self._find(*_identify(call, request.action)) for call in request.arguments]
        if all(found):
            return [Outcome(one.value, left=one.left) for one in found if one]
        if self.otherwise is None:
            raise NotRecorded(self.function)
        return self.otherwise.send(request)

    def _find(self, checksum: float, outlines: list[str]) -> Recording | None:
        return next(filter(None, (self._nearest(checksum, one) for one in outlines)), None)

    def _nearest(self, checksum: float, outline: str) -> Recording | None:
        best, least = None, 1e-10 * (1 + abs(checksum))
        for recording in self.recordings:
            if recording.function == self.function and recording.outline in (outline, ""):
                gap = abs(recording.checksum - checksum)
                if gap <= least:
                    best, least = recording, gap
        return best


def _identify(call: bytes, action: Action) -> tuple[float, list[str]]:
    """Its checksum and outline; then, for a repeat, the first call's outline.

    Keys store these, so they may not change.
    """
    arguments, variant = protocol.decode(call), ""
    if isinstance(arguments, protocol.Plan):
        if arguments.repeat or arguments.seed != "own":
            variant = f"{arguments.seed} {arguments.repeat}"
        arguments = [one for step in arguments.steps for one in codec.decode(step.arguments)]
    checksum = summary.checksum([*arguments, not isinstance(action, Evaluate)])
    if isinstance(action, Minimise | ListCalls):
        arguments.append(f"{type(action).__name__.lower()} {action.position}")
    first = summary.outline(arguments)
    return checksum, [f"{first} {variant}", first] if variant else [first]
