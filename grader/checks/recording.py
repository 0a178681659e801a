"""The reference's answers that a key stores, for use in place of a student's faulty function.

A `Recording` answers a check that calls another task. `HelperAnswers` answers a student's own code.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from grader.checks.task import Task
from grader.runner import protocol
from grader.runner.protocol import (
    SINGLE_PRECISION,
    SKETCH_WIDTH,
    Action,
    Evaluate,
    HelperCall,
    ListCalls,
    Minimise,
    Outcome,
    RecordedCall,
)
from grader.runner.remote import NotRecorded, Remote, Request
from grader.values import codec, summary
from grader.values.arrays import Array

# Of a sketch's largest number. Single precision passes, and no step of a wrong method does.
_SAME_CALL = 1e-5
_SAME_TENSORS = 2e-4  # Their rounding errors have built up through layers, and through steps.
_BySketch = dict[bytes, bytes | None]  # the answer to each call


class Recording(msgspec.Struct, array_like=True, omit_defaults=True):
    """One call of a reference function and what it returned, as stored in a key."""

    function: str
    checksum: float  # of the arguments' numbers
    value: Any
    outline: str = ""  # of all else about the call; version 0.1.0 kept none
    left: dict[str, Any] = {}


class Recorded(msgspec.Struct, frozen=True):
    """A wrapper that sends calls on to `remote`, and stores each call and its answer.

    Calls and answers go in `recordings`. A repeated call is stored again only if its answer differs
    from the first answer.
    """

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
    """A replacement for a worker, which answers calls from the reference's recorded answers.

    If any call in a request was not recorded, the request is passed to the fallback, `otherwise`.
    With no fallback, NotRecorded is raised.
    """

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
    """Return `(checksum, descriptions)`, by which a call's recorded answer is found in the key.

    `checksum` covers the numbers in the arguments, and each description is a string that covers the
    rest of the call. Usually there is one description. A call that is repeated, or that has a
    special random seed, gets a second to fall back on, which ignores the repetition and the seed.

    Keys store these values, so the way in which they are computed must not change.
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


class HelperAnswers:
    """The reference's recorded answers to calls of helpers, for stand-ins to return.

    The answers stay in the grader's process. A worker gets an answer only by making the matching
    call, so student code learns nothing that a correct helper would not have returned.
    """

    def __init__(self, by_check: Mapping[str, bytes]) -> None:
        self._encoded = by_check

    def covers(self, task: Task, helper: Task) -> bool:
        """Say whether any call of this helper was recorded during the task's checks."""
        for check in task.checks:
            if any(one.call.task == helper.name for one in self._calls.get(check.id, [])):
                return True
        return False

    def look_up(self, call: HelperCall) -> bytes | None:
        """Return the reference's encoded answer to a call of a helper, or None if it is unknown.

        If that exact call was not recorded, use the recorded call with the closest arguments,
        provided that they differ by no more than a small tolerance.
        """
        found = self._tables.get((call.task, call.outline, len(call.sketch)))
        if found is None:
            return None
        sketches, tolerances, answers = found
        if call.sketch in answers:  # as it usually is, and this saves the search below
            return answers[call.sketch]
        distances = (np.abs(sketches - _rows(call.sketch)) / tolerances).max(axis=(1, 2), initial=0)
        nearest = int(distances.argmin())
        return list(answers.values())[nearest] if distances[nearest] <= 1 else None

    @cached_property
    def _calls(self) -> dict[str, list[RecordedCall]]:
        decoder = msgspec.msgpack.Decoder(list[RecordedCall])
        return {check: decoder.decode(data) for check, data in self._encoded.items() if data}

    @cached_property
    def _tables(self) -> dict[tuple[str, str, int], tuple[Array, Array, _BySketch]]:
        """Lookup tables for finding the recorded answer to a call of a helper.

        Calls share a table if they are to the same task, and their arguments differ only in their
        numbers. Each table is (checksums, tolerances, answers), with one entry per distinct call.
        The checksums summarise a call's numbers, and the tolerances say how close another call's
        checksums must be to match.
        """
        groups: dict[tuple[str, str, int], _BySketch] = {}
        for recorded in self._calls.values():
            for entry in recorded:
                call, answer = entry.call, entry.answer
                answers = groups.setdefault((call.task, call.outline, len(call.sketch)), {})
                if answers.setdefault(call.sketch, answer) != answer:
                    answers[call.sketch] = None  # It depends on more than the call shows.
        tables = {}
        for label, answers in groups.items():
            sketches = np.array([_rows(sketch) for sketch in answers])
            share = _SAME_TENSORS if label[1].startswith(SINGLE_PRECISION) else _SAME_CALL
            tolerances = share * np.abs(sketches).max(axis=2, keepdims=True) + 1e-30
            tables[label] = sketches, tolerances, answers
        return tables


def _rows(sketch: bytes) -> Array:
    """Decode `sketch`, the bytes that summarise a call's arguments, into a 2-D array.

    There is one row for each array or number among the arguments.
    """
    return np.frombuffer(sketch, "<f4").astype(float).reshape(-1, SKETCH_WIDTH)
