"""Spares a class the same comparisons, student after student.

Right answers are often equal to the last bit. Every call is still made; but a check that has passed
on these very answers, and asked for nothing else, would only do so again.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from grader.authoring.callee import Callee, Version
from grader.authoring.checks import Check
from grader.key import FrozenCases
from grader.runner.request import Budget, Request
from grader.values import codec
from grader.values.special import NotPlain
from grader.worker.messages import Evaluate, Outcome

_MOST_KNOWN = 500  # for one check


class Answers:
    """One function's answers to the calls that the key lists for one check."""

    def __init__(self, check: Check, callee: Callee, frozen: FrozenCases) -> None:
        self._callee = callee
        self._frozen = frozen
        self._listed = set(frozen.calls)
        digest = _digest(callee.send(frozen.calls))
        self._label = check, callee.signature, callee.constant, digest
        self._are_all_that_counts = bool(frozen.calls and digest)

    def are_known_to_pass(self) -> bool:
        return self._label in self._frozen.passed

    def watched(self) -> Callee:
        """For the check to call, so that it shows if the check asks for more."""
        return replace(self._callee, remote=self, others=self._other)

    def note_a_pass(self) -> None:
        if self._are_all_that_counts and len(self._frozen.passed) < _MOST_KNOWN:
            self._frozen.passed.add(self._label)

    def send(self, request: Request) -> list[Outcome]:
        if request.action != Evaluate() or not self._listed.issuperset(request.arguments):
            self._are_all_that_counts = False
        return self._callee.remote.send(request)

    def _other(self, task: str, version: Version, budget: Budget) -> Callee:
        self._are_all_that_counts = False
        return self._callee.others(task, version, budget)


def _digest(outcomes: Sequence[Outcome]) -> bytes | None:
    """Of all that a check can see of them."""
    values, extras = [], []
    for index, outcome in enumerate(outcomes):
        if outcome.raised:
            return None
        values.append(outcome.value)
        if outcome.left or outcome.changed:
            extras.append([index, outcome.left, outcome.changed])
    try:
        return hashlib.sha256(codec.encode([values, extras])).digest()
    except NotPlain:  # Together they are too large.
        return None
