"""Runs a function with one edit after another, and judges each by the public checks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from grader.authoring.callee import Callee
from grader.authoring.checks import Value
from grader.authoring.fault import Fault
from grader.feedback.experiments import Experiments
from grader.feedback.rewriting import programs
from grader.feedback.rewriting.outline import Outline
from grader.feedback.search.edits import Edit
from grader.feedback.targets import Target, ask_ahead
from grader.runner.request import Budget, Remote, Request
from grader.runner.wrappers import Remembered
from grader.worker.messages import Allowance, Outcome, Watch, WithEdits

NO_EDIT = (-1, "")
_AT_ONCE = 48  # edits in one message


@dataclass
class Effort:
    """What is left to spend. It is counted, and not timed, so that a search repeats exactly."""

    calls: int
    work: int
    backstop: Budget  # for a library call that does not come back

    @property
    def is_spent(self) -> bool:
        return self.calls <= 0 or self.work <= 0 or self.backstop.stopped is not None


@dataclass
class Edited:
    """Makes each call with the next of the edits; or all of them with the one edit."""

    remote: Remote
    edits: Sequence[tuple[int, str]]
    allowance: Allowance
    effort: Effort

    def send(self, request: Request) -> list[Outcome]:
        assert not isinstance(request.action, Watch | WithEdits)
        count = len(request.arguments)
        edits = self.edits if len(self.edits) == count else [self.edits[0]] * count
        action = WithEdits(request.action, edits, self.allowance)
        outcomes = self.remote.send(Request(request.arguments, request.budget, action))
        self.effort.calls -= count
        self.effort.work -= sum(max(0, outcome.work) for outcome in outcomes)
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

    def that_pass(
        self, edits: Sequence[Edit], target: Target, allowance: Allowance
    ) -> Iterator[Edit]:
        for start in range(0, len(edits), _AT_ONCE):
            some = edits[start : start + _AT_ONCE]
            if self._effort.is_spent:
                return
            if target.part:
                yield from self._screened(some, target, allowance)
                continue
            for edit in some:
                if not self._effort.is_spent and self.passes(edit, [target], allowance):
                    yield edit

    def passes(self, edit: Edit, targets: Sequence[Target], allowance: Allowance) -> bool:
        callee = self._through(Remembered(self._edited([edit], allowance)))
        if targets[-1].judge(callee) != "right":  # The largest case leaves the least to chance.
            return False
        ask_ahead(callee, targets)
        return all(target.judge(callee) == "right" for target in targets[:-1])

    def _screened(
        self, edits: Sequence[Edit], target: Target, allowance: Allowance
    ) -> Iterator[Edit]:
        """One message serves them all."""
        assert isinstance(target.check, Value)
        callee, part = self._through(self._edited(edits, allowance)), target.check.part
        kind = callee.signature.kind(part, target.case)
        try:
            outcomes = callee.send([callee.encode(target.case)] * len(edits))
        except Fault:
            return
        for edit, outcome in zip(edits, outcomes, strict=True):
            try:
                if not outcome.raised and target.check.accepts(
                    callee.result(part, kind, outcome), target.expected
                ):
                    yield edit
            except Fault:
                continue

    def _through(self, remote: Remote) -> Callee:
        return self._experiments.through(remote, self._effort.backstop)

    def _edited(self, edits: Sequence[Edit], allowance: Allowance) -> Edited:
        return Edited(self._remote, [self._choices[id(e)] for e in edits], allowance, self._effort)
