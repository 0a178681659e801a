"""Runs a marked function again, to learn more about it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from grader.checks.case import Case
from grader.checks.failure import CallFault
from grader.checks.instance import instances_in
from grader.checks.key import Behaviour, Key
from grader.checks.proxy import FunctionProxy
from grader.checks.recording import Recording
from grader.grading.feedback import behaviour
from grader.grading.feedback.watching import Watcher
from grader.grading.marking.helpers import with_stand_ins
from grader.grading.marking.others import OtherFunctions
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import Attempt, Verdict, Verdicts
from grader.reason import because
from grader.result import MOST_PRINTED
from grader.runner.remote import Budget, Remote, Stopped


class Experiments:
    """`adapt` stands in front of the function, to call it under another convention."""

    def __init__(
        self,
        session: Session,
        key: Key,
        verdicts: Verdicts,
        verdict: Verdict,
        attempt: Attempt,
        adapt: Callable[[Remote], Remote] = lambda remote: remote,
    ) -> None:
        self.session = session
        self.key = key
        self.verdicts = verdicts
        self.verdict = verdict
        self.attempt = attempt
        self.adapt = adapt
        self.task = verdict.task
        self.definition = attempt.compiled.definition

    def proxy(
        self,
        seconds: float | None = None,
        recordings: Sequence[Recording] = (),
        *,
        isolated: bool = False,
    ) -> FunctionProxy:
        """With a budget of its own. One that broke a limit answers only from memory."""
        budget = self.session.runner.budget(seconds)
        if self.attempt.stopped:
            budget.stopped = Stopped(because("not_run_again", function=self.definition.title))
        others = OtherFunctions(
            self.session, self.verdicts, recordings, isolated or self.attempt.isolated
        )
        proxy = others.proxy(self.task, self.attempt, budget)
        return replace(proxy, remote=self.adapt(proxy.remote))

    def through(self, remote: Remote, budget: Budget) -> FunctionProxy:
        """For another program that takes the function's place."""
        others = OtherFunctions(self.session, self.verdicts, self.recordings, self.attempt.isolated)
        from_reference = self.attempt.program.from_reference
        return FunctionProxy(
            self.task.signature, self.adapt(remote), budget, others, from_reference=from_reference
        )

    @cached_property
    def as_written(self) -> "Experiments":
        """With the student's own helpers, where this has stand-ins."""
        if self.verdict.as_written is None:
            return self
        return Experiments(
            self.session, self.key, self.verdicts, self.verdict, self.verdict.as_written
        )

    @cached_property
    def watcher(self) -> Watcher:
        return Watcher(self.session, self.attempt, self.through)

    def printed(self, case: Case) -> str:
        """By the call on this very case."""
        is_silent = not any(outcome.printed for outcome in self.attempt.outcomes.values())
        if is_silent or instances_in(case) or not self.task.signature.can_take(vars(case)):
            return ""
        try:
            return self.proxy(recordings=self.recordings).outcomes([case])[0].printed[:MOST_PRINTED]
        except CallFault:
            return ""

    @cached_property
    def probes(self) -> behaviour.Probes:
        return behaviour.probes_of(self.task, self.key.public)

    @cached_property
    def behaviour(self) -> Behaviour:
        proxy = self.proxy(recordings=self.recordings)
        return {part: behaviour.observe(proxy, probes) for part, probes in self.probes.items()}

    def fingerprint(self) -> str | None:
        """Equal for students who are wrong in the same way."""
        lost = [one for one in self.attempt.checks if one.failure]
        if not lost or not self.attempt.usable:
            return None
        errors = [one.raised.type for one in lost if one.raised]
        values = [one for one in lost if one.check.kind == "value"]
        checks = [one.check.id for one in values or lost]
        return behaviour.fingerprint(self.behaviour, self.probes, [*errors[:1], *checks])

    def is_independent_of_helpers(self, part: str) -> bool:
        """Whether this result stays as it is when the faulty helpers are taken away."""
        names = (*self.verdict.stand_ins, *self.verdict.faulty_helpers)
        helpers = [self.verdicts[name] for name in names]
        after = {earlier.name for earlier in self.task.signature.after}
        if any(h.task.signature.owner or h.task.name in after for h in helpers):
            return False  # Those cannot be taken away.
        program = with_stand_ins(self.session, self.attempt.compiled, helpers, zeros=True)
        proxy = self.proxy(recordings=self.recordings)
        remote = self.adapt(self.session.runner.remote(program))
        probes = self.probes[part]
        without = behaviour.observe(
            FunctionProxy(proxy.signature, remote, proxy.budget, proxy.others), probes
        )
        return all(
            one.well_shaped and behaviour.alike(one, other, probe)
            for probe, one, other in zip(probes, self.behaviour[part], without, strict=True)
        )

    @cached_property
    def recordings(self) -> list[Recording]:
        return [one for check in self.task.checks for one in self.key.public[check.id].recordings]
