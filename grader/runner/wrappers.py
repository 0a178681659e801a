"""Remotes that stand in front of another, each for one purpose."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from grader.runner.request import Remote, Request
from grader.values import summary
from grader.worker import plan
from grader.worker.messages import MEGABYTE, Action, Evaluate, Keep, Outcome

Outcomes = Mapping[tuple[Action, bytes], Outcome]  # in the order in which the calls were made
_MOST_REMEMBERED = 64 * MEGABYTE
_SMALL_CALL = 4096  # bytes
_MOST_NOTED = 500


class Remembered:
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
        arguments = [plan.adapted(call, self.adapt) for call in request.arguments]
        return self.remote.send(Request(arguments, request.budget, request.action))
