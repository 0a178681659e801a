"""The interface through which a function in a worker is called, and wrappers such as a cache.

A "remote" is any object with that interface: it takes a request, and gives the outcomes.
"""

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
_MOST_CACHED = 64 * MEGABYTE
_SMALL_CALL = 4096  # bytes
_MOST_LOGGED = 500


@dataclass(eq=False)
class Stopped(Exception):
    """The student's function broke a limit or crashed, and its worker is gone."""

    reason: Reason
    status: Literal["timeout", "crashed", "failed"] = "crashed"
    raised: Raised | None = None

    def of(self, function: str) -> "Stopped":
        """Return a copy of this exception whose reason names the function that was stopped."""
        reason = Reason(self.reason.code, {**self.reason.data, "function": function})
        return Stopped(reason, self.status, self.raised)


@dataclass(eq=False)
class NotRecorded(Exception):
    """The key holds no recorded answer to this call of the reference's function."""

    function: str


@dataclass(eq=False)
class Budget:
    """The time that one check may take, and how much of that time has been used so far."""

    seconds: float  # of CPU time, and as long again asleep
    load_seconds: float = LOAD_SECONDS  # for loading a program, which is counted apart
    used: float = 0
    asleep: float = 0
    waited: float = 0
    stopped: Stopped | None = None  # After one stop, no request with this budget is run.


class Request(msgspec.Struct, frozen=True):
    """A batch of calls to make of one function, and the time that they may take."""

    arguments: Sequence[bytes]  # an encoded argument list, or plan, for each call
    budget: Budget
    action: Action = Evaluate()


class Remote(Protocol):
    """A function that runs elsewhere, usually in a worker, and is called by sending requests."""

    def send(self, request: Request) -> list[Outcome]:
        """Make the calls in `request`, and return an outcome for each.

        Raise Stopped if the function breaks a limit or crashes its worker. Raise NotRecorded if a
        call is to be answered from the key, and the key has no answer for it.
        """


class Cached:
    """A connection to a worker that caches outcomes, so that a repeated call is not run again.

    A call that creates or uses an object kept in the worker is always run. `known` holds outcomes
    to start the cache with.
    """

    def __init__(self, remote: Remote, known: Outcomes | None = None) -> None:
        self.outcomes = dict(known or {})
        self._remote = remote
        self._room = _MOST_CACHED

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
            self._room -= summary.size(outcome.value)
            if outcome.left:
                self._room -= summary.size(outcome.left)
            if self._room > 0:
                known[action, call] = outcome
        return [fresh.get(call) or known[action, call] for call in request.arguments]


class Logged(msgspec.Struct, frozen=True):
    """A wrapper that sends calls on to a function in a worker, and logs them in `calls`.

    The key stores this log, so that the same calls can later be sent to a student's function in one
    message. Calls with large arguments or special options are not logged.
    """

    remote: Remote
    calls: list[bytes]

    def send(self, request: Request) -> list[Outcome]:
        if request.action == Evaluate() and len(self.calls) < _MOST_LOGGED:
            for call in request.arguments:
                if len(call) < _SMALL_CALL and call not in self.calls:
                    self.calls.append(call)
        return self.remote.send(request)


class OtherArguments(msgspec.Struct, frozen=True):
    """A wrapper that changes the arguments of each call with `adapt`, before passing it on."""

    remote: Remote
    adapt: Callable[[list[Any]], list[Any]]

    def send(self, request: Request) -> list[Outcome]:
        arguments = [protocol.adapted(call, self.adapt) for call in request.arguments]
        return self.remote.send(Request(arguments, request.budget, request.action))
