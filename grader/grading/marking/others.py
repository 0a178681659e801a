"""Answers a check's `f.using(task)`, from the verdicts that are already made."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from grader.checks.failure import blocked
from grader.checks.proxy import FunctionProxy, Version
from grader.checks.recording import Recording, Replayed
from grader.checks.task import Task
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import Attempt, Verdict, Verdicts
from grader.runner.remote import Budget, Remote


@dataclass
class OtherFunctions:
    """Supplies the proxies through which a check calls the functions of other tasks.

    If a check asks for a working function and the student's is faulty, the proxy answers from
    `recordings`, the reference's stored answers. With `recorded_only`, it does so even if the
    student's function is right. With `isolated`, the calls do not run in the shared worker.

    `used_working` and `used_faulty` collect the names of the student's functions that were
    supplied.
    """

    session: Session
    verdicts: Verdicts
    recordings: Sequence[Recording] = ()
    isolated: bool = False
    recorded_only: bool = False  # The reference's answers take the place of working functions too.
    used_working: list[str] = field(default_factory=list, init=False)
    used_faulty: list[str] = field(default_factory=list, init=False)

    def __call__(self, name: str, version: Version, budget: Budget) -> FunctionProxy:
        task, verdict = self.session.assignment.tasks[name], self.verdicts.get(name)
        replayed = FunctionProxy(task.signature, Replayed(name, self.recordings), budget, self)
        if version == "reference":
            return replayed
        if verdict is None:
            return self._not_marked_yet(task, version, budget)
        if version == "working" and (self.recorded_only or not self._is_sound(verdict)):
            return replayed
        if not (verdict.attempt and verdict.attempt.usable):
            raise blocked(name)
        if not verdict.works:
            self.used_faulty.append(name)
        elif version == "working":
            self.used_working.append(name)
        return self.proxy(task, verdict.attempt, budget)

    def proxy(self, task: Task, attempt: Attempt, budget: Budget) -> FunctionProxy:
        """Make a proxy for a task's function, which runs the same program that `attempt` ran."""
        remote = self.session.runner.remote(
            attempt.program, isolated=self.isolated or attempt.isolated, known=attempt.outcomes
        )
        logged = self.session.logged(task, attempt.program, remote)
        return FunctionProxy(
            task.signature,
            logged,
            budget,
            self,
            attempt.screening.constant,
            attempt.program.from_reference,
        )

    def _is_sound(self, verdict: Verdict) -> bool:
        """Say whether a student's function passed its checks, and can be trusted on new inputs.

        It cannot be trusted if it calls a faulty helper, or if it passed with the aid of answers
        from the key or the reference.
        """
        if not (verdict.attempt and verdict.works) or verdict.faulty_helpers:
            return False
        if verdict.attempt.program.from_reference:
            return False
        return all(self.verdicts[name].task.stand_in for name in verdict.stand_ins)

    def _not_marked_yet(self, task: Task, version: Version, budget: Budget) -> FunctionProxy:
        """Make a proxy for the function of a later task, which has not been marked yet.

        The proxy calls the student's function. But if `version` is "working", meaning that the
        check wants correct answers, the proxy first looks for the reference's recorded answer to
        each call.
        """
        remote: Remote | None = None
        for definition in self.session.definitions(task)[:1]:
            program = self.session.slice(definition).program
            remote = self.session.runner.remote(program, isolated=self.isolated)
        if version == "working":
            remote = Replayed(task.name, self.recordings, otherwise=remote)
        if remote is None:
            raise blocked(task.name)
        return FunctionProxy(task.signature, remote, budget, self)
