"""Runs a marked function again, to learn more about it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from grader.authoring.callee import Callee
from grader.authoring.case import Case
from grader.authoring.fault import Fault
from grader.authoring.instance import instances_in
from grader.feedback import behaviour
from grader.feedback.watching import Watcher
from grader.key import Behaviour, Key
from grader.marking.helpers import with_stand_ins
from grader.marking.others import OtherFunctions
from grader.marking.session import Session
from grader.marking.verdict import Attempt, Verdict, Verdicts
from grader.result import MOST_PRINTED
from grader.runner.replay import Recording
from grader.runner.request import Budget, Remote, Stopped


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
        self.definition = attempt.reading.definition

    def callee(
        self,
        seconds: float | None = None,
        recordings: Sequence[Recording] = (),
        *,
        alone: bool = False,
    ) -> Callee:
        """With a budget of its own. One that broke a limit answers only from memory."""
        budget = self.session.runner.budget(seconds)
        if self.attempt.stopped:
            budget.stopped = Stopped("is not run again", function=self.definition.title)
        others = OtherFunctions(
            self.session, self.verdicts, recordings, alone or self.attempt.alone
        )
        callee = others.callee(self.task, self.attempt, budget)
        return replace(callee, remote=self.adapt(callee.remote))

    def through(self, remote: Remote, budget: Budget) -> Callee:
        """For another program that takes the function's place."""
        others = OtherFunctions(self.session, self.verdicts, self.recordings, self.attempt.alone)
        mended = self.attempt.program.mended
        return Callee(self.task.signature, self.adapt(remote), budget, others, mended=mended)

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
            return (
                self.callee(recordings=self.recordings).outcomes([case])[0].printed[:MOST_PRINTED]
            )
        except Fault:
            return ""

    @cached_property
    def probes(self) -> behaviour.Probes:
        return behaviour.probes_of(self.task, self.key.public)

    @cached_property
    def behaviour(self) -> Behaviour:
        callee = self.callee(recordings=self.recordings)
        return {part: behaviour.observe(callee, probes) for part, probes in self.probes.items()}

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
        program = with_stand_ins(self.session, self.attempt.reading, helpers)
        callee = self.callee(recordings=self.recordings)
        remote = self.adapt(self.session.runner.remote(program))
        probes = self.probes[part]
        without = behaviour.observe(
            Callee(callee.signature, remote, callee.budget, callee.others), probes
        )
        return all(
            one.well_shaped and behaviour.alike(one, other, probe)
            for probe, one, other in zip(probes, self.behaviour[part], without, strict=True)
        )

    @cached_property
    def recordings(self) -> list[Recording]:
        return [one for check in self.task.checks for one in self.key.public[check.id].recordings]
