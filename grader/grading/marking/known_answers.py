"""Spares a class the same comparisons, student after student.

Right answers are often equal to the last bit. Every call is still made; but a check that has passed
on these very answers, and asked for nothing else, would only do so again.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from grader.checks.check import Check
from grader.checks.key import FrozenCases
from grader.checks.proxy import FunctionProxy, Version
from grader.runner.protocol import Evaluate, Outcome
from grader.runner.remote import Budget, Request
from grader.values import codec
from grader.values.special import NotPlain

_MOST_KNOWN = 500  # for one check


class Answers:
    """A student's answers to one check, used to skip the check if the same answers passed before.

    The answers are the function's results on the calls that the key lists for the check. If the
    check makes any other call, its pass is not remembered, since it depended on more than these
    answers.
    """

    def __init__(self, check: Check, proxy: FunctionProxy, frozen: FrozenCases) -> None:
        self._proxy = proxy
        self._frozen = frozen
        self._listed = set(frozen.calls)
        digest = _digest(proxy.send(frozen.calls))
        self._label = check, proxy.signature, proxy.constant, digest
        self._are_all_that_counts = bool(frozen.calls and digest)

    def are_known_to_pass(self) -> bool:
        """Say whether identical answers, as from another student, have passed this check before."""
        return self._label in self._frozen.passed

    def watched(self) -> FunctionProxy:
        """Return a proxy for the student's function that detects calls not listed in the key.

        A check's pass is reused for other students with the same answers only if the check made no
        such call.
        """
        return replace(self._proxy, remote=self, others=self._other)

    def note_a_pass(self) -> None:
        """Remember that these answers passed the check, so that identical ones need no judging.

        Only the answers to the calls listed in the key are compared. So do nothing if the check
        made any other call, since the pass may have depended on that call too.
        """
        if self._are_all_that_counts and len(self._frozen.passed) < _MOST_KNOWN:
            self._frozen.passed.add(self._label)

    def send(self, request: Request) -> list[Outcome]:
        if request.action != Evaluate() or not self._listed.issuperset(request.arguments):
            self._are_all_that_counts = False
        return self._proxy.remote.send(request)

    def _other(self, task: str, version: Version, budget: Budget) -> FunctionProxy:
        self._are_all_that_counts = False
        return self._proxy.others(task, version, budget)


def _digest(outcomes: Sequence[Outcome]) -> bytes | None:
    """Return a hash of what the calls returned, and of the arguments and attributes they set.

    Return None if any call raised an exception, or if the values are too large to encode.
    """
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
