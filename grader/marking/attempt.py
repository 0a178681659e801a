"""Puts one program through its task's checks.

The shared worker is only a short cut. Another function may have damaged it, in any way at all,
so only a pass counts there. Every loss is decided by running the program again, alone.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from types import MappingProxyType

from grader.authoring.callee import Callee, Fault
from grader.authoring.case import Case
from grader.authoring.checks import Check, Failure
from grader.authoring.task import Task
from grader.key import Suite
from grader.marking.checking import failed, run_check
from grader.marking.others import OtherFunctions
from grader.marking.screening import screen
from grader.marking.session import Session
from grader.marking.verdict import Attempt, CheckVerdict, Screening, Verdicts
from grader.runner.request import Budget, Request, Stopped
from grader.submission.reading import Reading
from grader.worker.messages import Program

_SHARED_PART = 1 / 8  # of the time, so that an endless loop is not waited for twice


@dataclass(frozen=True)
class Marker:
    """Marks one task. `earlier` holds the verdicts on the tasks above it."""

    session: Session
    task: Task
    suite: Suite
    earlier: Verdicts

    def attempt(self, reading: Reading, program: Program) -> Attempt:
        if self.has_short_cut(program):
            shared = self._attempt(reading, program, alone=False)
            if shared.passed or not shared.attempted:
                return shared
        return self._attempt(reading, program, alone=True)

    def has_short_cut(self, program: Program) -> bool:
        """A whole file is always run alone, and where sharing is safe one run does for both."""
        return not (program.script or self.session.runner.is_safe_to_share(program))

    def checks(
        self, checks: Sequence[Check], program: Program, screening: Screening, *, alone: bool
    ) -> list[CheckVerdict]:
        """In the shared worker, these end at the first that does not pass."""
        verdicts: list[CheckVerdict] = []
        for index, check in enumerate(checks):
            if index == 1 and verdicts[0].passed:
                self.ask_ahead(checks[1:], program, alone=alone)
            verdict = self._check(check, program, screening, verdicts, alone=alone)
            verdicts.append(verdict)
            if self._is_stopped(verdict):
                return verdicts + _skipped(checks[index + 1 :])
            if not (verdict.passed or alone):
                break
        return verdicts

    def ask_ahead(self, checks: Sequence[Check], program: Program, *, alone: bool) -> None:
        """One message is cheaper than one for each check. They will find the answers remembered."""
        runner = self.session.runner
        if alone and not runner.is_safe_to_share(program):
            return  # It may be here for being slow.
        calls = [call for check in checks for call in self.suite[check.id].calls]
        with suppress(Stopped):
            runner.remote(program).send(Request(calls, Budget(runner.limits.seconds / 4)))

    def _budget(self, check: Check, *, alone: bool) -> Budget:
        budget = self.session.runner.budget(check.seconds)
        if alone:
            return budget
        return Budget(budget.seconds * _SHARED_PART, budget.load_seconds * 2 * _SHARED_PART)

    def _check(
        self,
        check: Check,
        program: Program,
        screening: Screening,
        earlier: list[CheckVerdict],
        *,
        alone: bool,
    ) -> CheckVerdict:
        examples = self.suite[check.id]

        def run(others: OtherFunctions) -> CheckVerdict:
            callee = self._callee(check, program, others, screening)
            verdict = run_check(self.task, check, callee, examples, earlier)
            faulty = tuple(dict.fromkeys(others.used_faulty))
            return replace(verdict, used_faulty=faulty) if faulty else verdict

        others = OtherFunctions(self.session, self.earlier, examples.recordings, alone)
        verdict = run(others)
        fault = verdict.fault
        if not (alone and fault and fault.task in self.earlier and not verdict.used_faulty):
            return verdict
        # An earlier function passed its own checks, and has broken down in this one.
        again = run(replace(others, recorded_only=True))
        if again.status == "blocked":
            return verdict
        return replace(again, let_down_by=fault)

    def _is_stopped(self, verdict: CheckVerdict) -> bool:
        fault = verdict.fault
        return fault is not None and fault.stopped and fault.task == self.task.name

    def _attempt(self, reading: Reading, program: Program, *, alone: bool) -> Attempt:
        task, screening = self.task, Screening()
        others = OtherFunctions(self.session, self.earlier, alone=alone)
        callee = self._callee(task.checks[0], program, others, screening)
        try:
            screening = screen(task, reading.definition, callee, self.suite)
        except Fault as fault:
            verdicts = _given_up(task.checks, fault)
        else:
            verdicts = self.checks(task.checks, program, screening, alone=alone)
        answers = MappingProxyType(dict(self.session.runner.remote(program, alone=alone).answers))
        stopped = any(map(self._is_stopped, verdicts))
        return Attempt(reading, program, alone, screening, tuple(verdicts), answers, stopped)

    def _callee(
        self, check: Check, program: Program, others: OtherFunctions, screening: Screening
    ) -> Callee:
        budget = self._budget(check, alone=others.alone)
        remote = self.session.runner.remote(program, alone=others.alone)
        return Callee(self.task.signature, remote, budget, others, screening.constant)


def _given_up(checks: Sequence[Check], fault: Fault) -> list[CheckVerdict]:
    failure = Failure(Case(), fault.message, fault=fault)
    if fault.status == "not_attempted":
        return [failed(check, failure) for check in checks]
    return [failed(checks[0], failure), *_skipped(checks[1:])]


def _skipped(checks: Sequence[Check]) -> list[CheckVerdict]:
    fault = Fault("Skipped, because of the fault above.", "blocked")
    return [failed(check, Failure(Case(), fault.message, fault=fault)) for check in checks]
