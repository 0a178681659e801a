"""Runs a function with one edit after another, and judges each by the public checks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from grader.checks.check import Value
from grader.checks.failure import CallFault
from grader.checks.proxy import FunctionProxy
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.rewriting import programs
from grader.grading.feedback.rewriting.outline import Outline
from grader.grading.feedback.search.edits import Edit
from grader.grading.feedback.search.effort import Effort
from grader.grading.feedback.targets import Target, ask_ahead, digest
from grader.runner.protocol import Allowance, Outcome, Raised, Watch, WithEdits
from grader.runner.remote import LOAD_SECONDS, Budget, Cached, Remote, Request, Stopped

NO_EDIT = (-1, "")
_STOPPED = Outcome(raised=Raised("Stopped", ""))


@dataclass
class Edited:
    """Makes each call with the next of the edits; or all of them with the one edit."""

    remote: Remote
    edits: Sequence[tuple[int, str]]
    allowance: Allowance
    effort: Effort

    def send(self, request: Request) -> list[Outcome]:
        count = len(request.arguments)
        edits = self.edits if len(self.edits) == count else [self.edits[0]] * count
        if (outcomes := self._outcomes(request, edits)) is not None:
            return outcomes
        if count == 1 or len(self.edits) == 1:
            return [_STOPPED] * count
        # One of the edits stopped the worker, and the others deserve their turn.
        singles = [Request([call], request.budget, request.action) for call in request.arguments]
        found = [self._outcomes(one, [edit]) for one, edit in zip(singles, edits, strict=True)]
        return [one[0] if one else _STOPPED for one in found]

    def _outcomes(self, request: Request, edits: Sequence[tuple[int, str]]) -> list[Outcome] | None:
        assert not isinstance(request.action, Watch | WithEdits)
        if self.effort.stops <= 0:
            return None
        action = WithEdits(request.action, edits, self.allowance)
        budget = Budget(self.effort.seconds, LOAD_SECONDS)
        try:
            outcomes = self.remote.send(Request(request.arguments, budget, action))
        except Stopped:
            self.effort.stops -= 1
            return None
        self.effort.spend_on(outcomes)
        return outcomes


class Trials:
    """Holds one program, in which any of these edits can be switched on."""

    def __init__(
        self, experiments: Experiments, outline: Outline, edits: Sequence[Edit], effort: Effort
    ) -> None:
        self._experiments = experiments
        self._effort = effort
        first = len(outline.sites)  # Edits of statements are numbered on from the sites.
        changes = {first + i: edit.changes for i, edit in enumerate(edits) if not edit.site}
        self._choices = {
            id(edit): (edit.site.number if edit.site else first + i, edit.expression)
            for i, edit in enumerate(edits)
        }
        program = programs.editable(outline, {edit.site for edit in edits if edit.site}, changes)
        self._remote = experiments.session.runner.forgetful_remote(program)

    def hopeful(
        self, edits: Sequence[Edit], probe: Target, allowance: Allowance
    ) -> Iterator[tuple[Edit, bytes]]:
        """Those that give the probe's case an answer, and the right one where a check knows it.

        Each comes with a digest of that answer.
        """
        proxy = self._through(self._edited(edits, allowance))
        if not proxy.signature.can_take(vars(probe.case)):
            yield from ((edit, b"") for edit in edits)
            return
        outcomes = proxy.send([proxy.encode(probe.case)] * len(edits))
        for edit, outcome in zip(edits, outcomes, strict=True):
            if not outcome.raised and _is_accepted(outcome, probe, proxy):
                yield edit, b"" if probe.part else digest(outcome)

    def passes(self, edit: Edit, targets: Sequence[Target], allowance: Allowance) -> bool:
        proxy = self._through(Cached(self._edited([edit], allowance)))
        for index, target in enumerate(targets):
            if index == 1:  # Most fall at the first.
                ask_ahead(proxy, targets)
            self._effort.spend_on_judging(target)
            if self._effort.is_spent or target.judge(proxy) != "right":
                return False
        return True

    def _through(self, remote: Remote) -> FunctionProxy:
        return self._experiments.through(remote, self._experiments.session.runner.budget())

    def _edited(self, edits: Sequence[Edit], allowance: Allowance) -> Edited:
        return Edited(self._remote, [self._choices[id(e)] for e in edits], allowance, self._effort)


def _is_accepted(outcome: Outcome, probe: Target, proxy: FunctionProxy) -> bool:
    if not (probe.part and isinstance(probe.check, Value)):
        return True
    with suppress(CallFault):
        result = proxy.result(probe.part, proxy.signature.kind(probe.part, probe.case), outcome)
        return probe.check.accepts(result, probe.expected)
    return False
