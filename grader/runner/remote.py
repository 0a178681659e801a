"""The interface to a function in a worker: requests, time budgets, and wrappers such as a cache."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import msgspec

from grader.reason import Reason
from grader.runner import protocol
from grader.runner.protocol import MEGABYTE, Action, Evaluate, Keep, Outcome, Raised
from grader.values import summary

LOAD_SECONDS = 20.0  # Importing a large library with no compiled files can take several.
Outcomes = Mapping[tuple[Action, bytes], Outcome]  # in the order in which the calls were made
_MOST_REMEMBERED = 64 * MEGABYTE
_SMALL_CALL = 4096  # bytes
_MOST_NOTED = 500


@dataclass(eq=False)
class Stopped(Exception):
    """The function broke a limit, and its worker is gone."""

    reason: Reason
    status: Literal["timeout", "crashed", "failed"] = "crashed"
    raised: Raised | None = None

    def of(self, function: str) -> "Stopped":
        """Return a copy whose reason names the function."""
        reason = Reason(self.reason.code, {**self.reason.data, "function": function})
        return Stopped(reason, self.status, self.raised)


@dataclass(eq=False)
class NotRecorded(Exception):
    """A replay has no answer to this call."""

    function: str


@dataclass(eq=False)
class Budget:
    """The time for one check, shared by all the requests that carry it."""

    seconds: float  # of CPU time, and as long again asleep
    load_seconds: float = LOAD_SECONDS  # for loading a program, which is counted apart
    used: float = 0
    asleep: float = 0
    waited: float = 0
    stopped: Stopped | None = None  # After one stop, no request with this budget is run.


class Request(msgspec.Struct, frozen=True):
    arguments: Sequence[bytes]  # an encoded argument list, or plan, for each call
    budget: Budget
    action: Action = Evaluate()


class Remote(Protocol):
    """One function, somewhere else. The runner makes these, and wrappers stand in front of them."""

    def send(self, request: Request) -> list[Outcome]:
        """An outcome for each call. Raises Stopped, or NotRecorded."""


class Cached:
    """Answers a call that has been made before from memory, unless it involves a kept object."""

    def __init__(self, remote: Remote, known: Outcomes | None = None) -> None:
        self.outcomes = dict(known or {})
        self._remote = remote
        self._room = _MOST_REMEMBERED

    def send(self, request: Request) -> list[Outcome]:
        action, known = request.action, self.outcomes
        new = list(request.arguments)
        if not isinstance(action, Keep):
            try:
                return [known[action, call] for call in new]
            except KeyError:
                new = [call for call in new if (action, call) not in known]
        new = list(dict.fromkeys(new))
        outcomes = self._remote.send(Request(new, request.budget, action))
        fresh = dict(zip(new, outcomes, strict=True))
        for call, outcome in fresh.items():
            self._room -= summary.size(outcome.value) + (
                summary.size(outcome.left) if outcome.left else 0
            )
            if self._room > 0:
                known[action, call] = outcome
        return [fresh.get(call) or known[action, call] for call in request.arguments]


class Noted(msgspec.Struct, frozen=True):
    """Lists the small, plain calls, so that a student can later be asked them in one message."""

    remote: Remote
    calls: list[bytes]

    def send(self, request: Request) -> list[Outcome]:
        if request.action == Evaluate() and len(self.calls) < _MOST_NOTED:
            for call in request.arguments:
                if len(call) < _SMALL_CALL and call not in self.calls:
                    self.calls.append(call)
        return self.remote.send(request)


class OtherArguments(msgspec.Struct, frozen=True):
    remote: Remote
    adapt: Callable[[list[Any]], list[Any]]

    def send(self, request: Request) -> list[Outcome]:
        arguments = [protocol.adapted(call, self.adapt) for call in request.arguments]
        return self.remote.send(Request(arguments, request.budget, request.action))
