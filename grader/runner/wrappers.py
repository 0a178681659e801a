"""Remotes that stand in front of another, each for one purpose."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from grader.runner.request import Remote, Request
from grader.values import codec, summary
from grader.worker.messages import MEGABYTE, Action, Evaluate, Outcome

Outcomes = Mapping[tuple[Action, bytes], Outcome]  # in the order in which the calls were made
_MOST_REMEMBERED = 64 * MEGABYTE
_SMALL_CALL = 4096  # bytes


class Remembered:
    """Answers a call that has been made before from memory."""

    def __init__(self, remote: Remote, known: Outcomes | None = None) -> None:
        self.outcomes = dict(known or {})
        self._remote = remote
        self._room = _MOST_REMEMBERED

    def send(self, request: Request) -> list[Outcome]:
        action, known = request.action, self.outcomes
        new = [call for call in request.arguments if (action, call) not in known]
        if not new:
            return [known[action, call] for call in request.arguments]
        new = list(dict.fromkeys(new))
        outcomes = self._remote.send(Request(new, request.budget, action))
        fresh = dict(zip(new, outcomes, strict=True))
        for call, outcome in fresh.items():
            self._room -= summary.size(outcome.value)
            if self._room > 0:
                known[action, call] = outcome
        return [fresh.get(call) or known[action, call] for call in request.arguments]


@dataclass(frozen=True)
class Noted:
    """Lists the small, plain calls, so that a student can later be asked them in one message."""

    remote: Remote
    calls: list[bytes]

    def send(self, request: Request) -> list[Outcome]:
        if request.action == Evaluate():
            for call in request.arguments:
                if len(call) < _SMALL_CALL and call not in self.calls:
                    self.calls.append(call)
        return self.remote.send(request)


@dataclass(frozen=True)
class OtherArguments:
    """Calls the function under another convention."""

    remote: Remote
    adapt: Callable[[list[Any]], list[Any]]
    matrices: bool = False

    def send(self, request: Request) -> list[Outcome]:
        arguments = [codec.encode(self.adapt(codec.decode(call))) for call in request.arguments]
        action = Evaluate(matrices=True) if self.matrices else request.action
        return self.remote.send(replace(request, arguments=arguments, action=action))


@dataclass(frozen=True)
class OtherResults:
    """Reads the function's results under another convention."""

    remote: Remote
    adapt: Callable[[Any], Any]

    def send(self, request: Request) -> list[Outcome]:
        outcomes = self.remote.send(request)
        return [Outcome(self.adapt(outcome.value), outcome.raised) for outcome in outcomes]
