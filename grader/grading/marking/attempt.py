"""Runs a function through its task's checks, in one way."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from types import MappingProxyType

from grader.checks.check import Check
from grader.checks.failure import CallFault, Failure
from grader.checks.proxy import FunctionProxy
from grader.grading.marking import helpers
from grader.grading.marking.checking import failed, run_check
from grader.grading.marking.others import OtherFunctions
from grader.grading.marking.screening import screen
from grader.grading.marking.session import Context
from grader.grading.marking.verdict import Attempt, CheckVerdict, Screening, Verdict
from grader.reason import because
from grader.runner.protocol import Program
from grader.runner.remote import Budget, Outcomes, Request, Stopped
from grader.submission.compiled import Compiled
from grader.values.tensors import JAX


@dataclass(frozen=True)
class Way:
    """A choice of how to run a function: its slice or whole file, with stand-ins or without."""

    compiled: Compiled  # its slice, or a whole file
    program: Program  # the compiled one, perhaps with stand-ins or the reference's results
    rechecks: Verdict | None = None  # Only this verdict's doubtful losses are to be run again.
    known: Outcomes | None = None  # Calls with these outcomes need not be made.


def run_public(context: Context, way: Way) -> Verdict:
    """Run all of a task's checks on the public cases, and return the verdict.

    `way` says how the function is run. The function is first called on a few cases, to see whether
    the student has attempted it.
    """
    if way.rechecks:
        return _rechecked(context, way.rechecks)

    def attempt(run: Run) -> Attempt:
        checks, definition = context.task.checks, way.compiled.definition
        try:
            screening = screen(context.task, definition, run.proxy(checks[0]), context.suite)
        except CallFault as fault:
            return run.attempt(way, Screening(), _given_up(checks, fault))
        verdicts = replace(run, constant=screening.constant).checks(checks)
        return run.attempt(way, screening, verdicts)

    return _verdict(context, way, attempt, isolated=False)


def run_secret(
    context: Context, way: Way, public: Attempt, checks: Callable[["Run"], list[CheckVerdict]]
) -> Verdict:
    """Run a function on hidden cases or private checks, and return the verdict.

    `way` says how the function is run. `checks(run)` must run the wanted checks and return their
    verdicts. What the attempt on the `public` cases found, such as a constant result, is reused.
    """
    if way.rechecks:
        return _rechecked(context, way.rechecks)

    def attempt(run: Run) -> Attempt:
        verdicts = checks(replace(run, constant=public.screening.constant))
        return run.attempt(way, public.screening, verdicts)

    # Right work that had to be isolated may be slow, or easily upset.
    return _verdict(context, way, attempt, isolated=public.isolated and public.passed)


def _verdict(
    context: Context, way: Way, attempt: Callable[["Run"], Attempt], *, isolated: bool
) -> Verdict:
    runner = context.session.runner

    def run(is_isolated: bool) -> Attempt:
        runner.remote(way.program, isolated=is_isolated, known=way.known)  # This fills its cache.
        return attempt(Run(context, way.program, is_isolated))

    made = runner.shared_then_isolated(
        way.program,
        run,
        is_final=lambda shared: shared.passed or not shared.attempted,
        isolated=isolated,
    )
    return helpers.verdict_on(made, context)


@dataclass(frozen=True)
class Run:
    """Runs checks on one program.

    If `isolated`, the program runs where no other function can have interfered. Otherwise it runs
    in the worker that the submission's functions share.
    """

    context: Context
    program: Program
    isolated: bool
    constant: frozenset[str] = frozenset()  # results that screening found to ignore the input

    def checks(self, checks: Sequence[Check]) -> list[CheckVerdict]:
        """Run checks in order, and return their verdicts.

        If other functions share the worker, stop at the first check that does not pass, since they
        may have caused the failure. The list is then shorter than `checks`.
        """
        verdicts: list[CheckVerdict] = []
        for index, check in enumerate(checks):
            if index == 1 and verdicts[0].passed:
                self.prefetch(checks[1:])
            verdict = self.check(check, verdicts)
            verdicts.append(verdict)
            if self._is_stopped(verdict):
                return verdicts + _skipped(checks[index + 1 :])
            if not (verdict.passed or self.isolated):
                break
        return verdicts

    def check(
        self, check: Check, so_far: Sequence[CheckVerdict], *, recorded_only: bool = False
    ) -> CheckVerdict:
        """Run a check. If it fails, note in its verdict which other tasks' functions it called.

        `so_far` holds the verdicts on the task's earlier checks. If `recorded_only` is true, calls
        to other tasks' functions are always answered from the key, even if the student's versions
        are right.
        """
        context, others = self.context, self._others(check, recorded_only=recorded_only)
        frozen = context.suite[check.id]
        verdict = run_check(context.task, check, self.proxy(check, others), frozen, so_far)
        if verdict.passed:
            return verdict
        used_faulty = tuple(dict.fromkeys(others.used_faulty))
        return replace(verdict, used_faulty=used_faulty, used_working=tuple(others.used_working))

    def prefetch(self, checks: Sequence[Check]) -> None:
        """Send all of these checks' calls to the worker in one message, to cache the outcomes."""
        runner = self.context.session.runner
        if self.isolated and runner.would_start_a_worker(self.program):
            return  # It may be isolated for being slow.
        if self.program.from_reference:
            return  # Its calls are not the ones that the key lists.
        calls = [call for check in checks for call in self.context.suite[check.id].calls]
        seconds = runner.limits.seconds * 2 * self._share_of_the_time
        with suppress(Stopped):
            runner.remote(self.program).send(Request(calls, Budget(seconds)))

    def proxy(self, check: Check, others: OtherFunctions | None = None) -> FunctionProxy:
        """Make the proxy through which a check calls the student's function, with its time limit.

        `others` supplies the proxies for any other tasks that the check calls.
        """
        session, task = self.context.session, self.context.task
        budget = session.runner.budget(check.seconds)
        if not self.isolated:  # so that an endless loop is not waited for twice
            budget = Budget(budget.seconds * self._share_of_the_time, budget.load_seconds / 4)
        remote = session.runner.remote(self.program, isolated=self.isolated)
        return FunctionProxy(
            task.signature,
            session.logged(task, self.program, remote),
            budget,
            others or self._others(check),
            self.constant,
            self.program.from_reference,
        )

    def attempt(self, way: Way, screening: Screening, checks: Sequence[CheckVerdict]) -> Attempt:
        """Build the Attempt that records this run's verdicts and the outcomes of its calls."""
        remote = self.context.session.runner.remote(self.program, isolated=self.isolated)
        return Attempt(
            way.compiled,
            self.program,
            self.isolated,
            screening,
            tuple(checks),
            MappingProxyType(dict(remote.outcomes)),
            stopped=any(map(self._is_stopped, checks)),
        )

    @property
    def _share_of_the_time(self) -> float:
        """The part of a check's time that it gets in the shared worker.

        Right work in JAX spends seconds on compiling, and another worker would begin that again.
        """
        return 1 / 2 if JAX in self.context.session.assignment.preload else 1 / 8

    def _is_stopped(self, verdict: CheckVerdict) -> bool:
        fault = verdict.fault
        return fault is not None and fault.stopped and fault.task == self.context.task.name

    def _others(self, check: Check, *, recorded_only: bool = False) -> OtherFunctions:
        session, earlier = self.context.session, self.context.earlier
        recordings = self.context.suite[check.id].recordings
        return OtherFunctions(session, earlier, recordings, self.isolated, recorded_only)


def is_worth_rechecking(verdict: Verdict) -> bool:
    """Say whether a check of this task may have failed because of another task's function.

    That other function must have been called by the check, and must have passed all its own checks.
    It might still go wrong on inputs that those checks never tried.
    """
    checks = verdict.checks
    return any(_suspicion(check, checks[:index]) for index, check in enumerate(checks))


def _rechecked(context: Context, verdict: Verdict) -> Verdict:
    """Rerun the checks that may have failed because of another task's function.

    In the rerun, calls to other tasks' functions get the reference's recorded answers. Return a new
    verdict that includes the checks which now pass.
    """
    attempt = verdict.attempt
    assert attempt
    run = Run(context, attempt.program, attempt.isolated, attempt.screening.constant)
    checks: list[CheckVerdict] = []
    for marked in attempt.checks:
        if suspicion := _suspicion(marked, checks):
            again = run.check(marked.check, checks, recorded_only=True)
            if again.passed:
                marked = replace(again, let_down_by=suspicion)
        checks.append(marked)
    way = Way(attempt.compiled, attempt.program)
    return helpers.verdict_on(run.attempt(way, attempt.screening, checks), context)


def _suspicion(verdict: CheckVerdict, so_far: Sequence[CheckVerdict]) -> CallFault | None:
    """Return a fault that blames another task's function for a check's failure, or None.

    This applies only if the check called other tasks' functions, and they all passed their own
    checks. If the failing call was to one of them, blame that one. Otherwise blame the first of
    them, provided that this task passed all its earlier checks, whose verdicts are `so_far`.
    """
    used = verdict.used_working
    if verdict.used_faulty or not used:
        return None
    if verdict.fault and verdict.fault.task in used:
        return verdict.fault
    if all(marked.passed for marked in so_far):
        return CallFault(because("breaks_down"), task=used[0])
    return None


def _given_up(checks: Sequence[Check], fault: CallFault) -> list[CheckVerdict]:
    if fault.status in ("not_attempted", "blocked"):
        return [failed(check, Failure.of(fault)) for check in checks]
    return [failed(checks[0], Failure.of(fault)), *_skipped(checks[1:])]


def _skipped(checks: Sequence[Check]) -> list[CheckVerdict]:
    failure = Failure.of(CallFault(because("skipped"), "blocked"))
    return [failed(check, failure) for check in checks]
