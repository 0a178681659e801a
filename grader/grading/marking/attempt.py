"""Puts one program through its task's checks.

Another function may have damaged the shared worker, in any way at all. So a loss there never
counts: it is decided by running the program again, alone.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from types import MappingProxyType

import msgspec

from grader.checks.case import Case
from grader.checks.check import Check, Failure
from grader.checks.failure import Fault
from grader.checks.key import Suite
from grader.checks.proxy import FunctionProxy
from grader.checks.task import Task
from grader.grading.marking.checking import failed, run_check
from grader.grading.marking.others import OtherFunctions
from grader.grading.marking.screening import screen
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import Attempt, CheckVerdict, Screening, Verdicts
from grader.runner.protocol import Program
from grader.runner.remote import Budget, Request, Stopped
from grader.submission.compiled import Compiled


class Marker(msgspec.Struct, frozen=True):
    """Marks one task on one suite. `earlier` holds the verdicts on the tasks above it."""

    session: Session
    task: Task
    suite: Suite
    earlier: Verdicts

    def attempt(self, compiled: Compiled, program: Program) -> Attempt:
        """After a faulty task, also with the reference's results in place of that one's."""
        mended = self.mended(program)
        if mended is None:
            return self._undamaged(compiled, program)
        helped = self._undamaged(compiled, mended)
        if helped.passed or not all(mended.mended.values()):  # A hang is not waited for again.
            return helped
        return max(
            self._undamaged(compiled, program), helped, key=lambda one: (one.score, one.usable)
        )

    def mended(self, program: Program) -> Program | None:
        """None unless a faulty task comes before this one, and hands on data."""
        faulty = {}
        for signature in self.task.signature.after:
            verdict = self.earlier.get(signature.name)
            if verdict and not verdict.works and signature.parts:
                faulty[signature.name] = not (verdict.attempt and verdict.attempt.stopped)
        return msgspec.structs.replace(program, mended=faulty) if faulty else None

    def _undamaged(self, compiled: Compiled, program: Program) -> Attempt:
        if self.session.runner.would_start_a_worker(program) and not program.script:
            shared = self._attempt(compiled, Run(self, program, isolated=False))
            if shared.passed or not shared.attempted:
                return shared
        return self._attempt(compiled, Run(self, program, isolated=True))

    def _attempt(self, compiled: Compiled, run: "Run") -> Attempt:
        checks = self.task.checks
        try:
            screening = screen(self.task, compiled.definition, run.proxy(checks[0]), self.suite)
        except Fault as fault:
            screening, verdicts = Screening(), _given_up(checks, fault)
        else:
            verdicts = replace(run, constant=screening.constant).checks(checks)
        remote = self.session.runner.remote(run.program, isolated=run.isolated)
        outcomes = MappingProxyType(dict(remote.outcomes))
        stopped = any(map(run.is_stopped, verdicts))
        return Attempt(
            compiled, run.program, run.isolated, screening, tuple(verdicts), outcomes, stopped
        )


@dataclass(frozen=True)
class Run:
    """One program going through some checks, alone or in the shared worker."""

    marker: Marker
    program: Program
    isolated: bool
    constant: frozenset[str] = frozenset()  # results that screening found to ignore the input

    def checks(self, checks: Sequence[Check]) -> list[CheckVerdict]:
        """In the shared worker, these end at the first that does not pass."""
        verdicts: list[CheckVerdict] = []
        for index, check in enumerate(checks):
            if index == 1 and verdicts[0].passed:
                self.ask_ahead(checks[1:])
            verdict = self._check(check, verdicts)
            verdicts.append(verdict)
            if self.is_stopped(verdict):
                return verdicts + _skipped(checks[index + 1 :])
            if not (verdict.passed or self.isolated):
                break
        return verdicts

    def ask_ahead(self, checks: Sequence[Check]) -> None:
        """One message is cheaper than one for each check, which then finds its calls remembered."""
        runner = self.marker.session.runner
        if self.isolated and runner.would_start_a_worker(self.program):
            return  # It may be alone for being slow.
        if self.program.mended:
            return  # Its calls are not the ones that the key lists.
        calls = [call for check in checks for call in self.marker.suite[check.id].calls]
        with suppress(Stopped):
            runner.remote(self.program).send(Request(calls, Budget(runner.limits.seconds / 4)))

    def proxy(self, check: Check, others: OtherFunctions | None = None) -> FunctionProxy:
        runner = self.marker.session.runner
        budget = runner.budget(check.seconds)
        if not self.isolated:  # so that an endless loop is not waited for twice
            budget = Budget(budget.seconds / 8, budget.load_seconds / 4)
        remote = self.marker.session.logged(
            self.marker.task, self.program, runner.remote(self.program, isolated=self.isolated)
        )
        signature, others = self.marker.task.signature, others or self._others(check)
        return FunctionProxy(signature, remote, budget, others, self.constant, self.program.mended)

    def is_stopped(self, verdict: CheckVerdict) -> bool:
        fault = verdict.fault
        return fault is not None and fault.stopped and fault.task == self.marker.task.name

    def _check(self, check: Check, so_far: list[CheckVerdict]) -> CheckVerdict:
        task, frozen, others = self.marker.task, self.marker.suite[check.id], self._others(check)
        verdict = run_check(task, check, self.proxy(check, others), frozen, so_far)
        if verdict.passed or not self.isolated:
            return verdict
        if others.used_faulty:
            return replace(verdict, used_faulty=tuple(dict.fromkeys(others.used_faulty)))
        suspicion = _against_another(verdict, others.used_working, so_far)
        if suspicion is None:
            return verdict
        others = self._others(check, recorded_only=True)
        again = run_check(task, check, self.proxy(check, others), frozen, so_far)
        return replace(again, let_down_by=suspicion) if again.passed else verdict

    def _others(self, check: Check, *, recorded_only: bool = False) -> OtherFunctions:
        marker, recordings = self.marker, self.marker.suite[check.id].recordings
        return OtherFunctions(
            marker.session, marker.earlier, recordings, self.isolated, recorded_only
        )


def _against_another(
    verdict: CheckVerdict, used: list[str], so_far: list[CheckVerdict]
) -> Fault | None:
    """What another task's function may have done wrong here, though it passed its own checks."""
    if verdict.fault and verdict.fault.task in used:
        return verdict.fault
    if used and all(one.passed for one in so_far):
        return Fault("With a correct one in its place, that check passes.", task=used[0])
    return None


def _given_up(checks: Sequence[Check], fault: Fault) -> list[CheckVerdict]:
    failure = Failure(Case(), fault.message, fault=fault)
    if fault.status in ("not_attempted", "blocked"):
        return [failed(check, failure) for check in checks]
    return [failed(checks[0], failure), *_skipped(checks[1:])]


def _skipped(checks: Sequence[Check]) -> list[CheckVerdict]:
    fault = Fault("Skipped, because of the fault above.", "blocked")
    return [failed(check, Failure(Case(), fault.message, fault=fault)) for check in checks]
