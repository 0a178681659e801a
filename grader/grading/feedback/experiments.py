"""Runs a marked function again, to learn more about it."""

import ast
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from grader.checks.case import Case
from grader.checks.check import Check
from grader.checks.failure import CallFault, Failure
from grader.checks.instance import instances_in
from grader.checks.key import Behaviour, Key, KnownMistake
from grader.checks.proxy import FunctionProxy
from grader.checks.recording import Recording
from grader.checks.task import Task
from grader.grading.feedback import targets
from grader.grading.feedback.sizes import SizeBudgets
from grader.grading.feedback.tracing import Tracer
from grader.grading.marking.helpers import with_stand_ins
from grader.grading.marking.others import OtherFunctions
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import Attempt, CheckVerdict, Verdict, Verdicts
from grader.reason import because
from grader.result import MOST_PRINTED
from grader.runner.remote import Budget, Remote, Stopped

_SEEMS_CONSTANT = ("constant", "ignores_input")


@dataclass(frozen=True)
class MarkedWork:
    """A submission that has been marked on the public cases, and is to be given feedback."""

    session: Session
    key: Key
    verdicts: Verdicts
    budgets: SizeBudgets

    def recordings(self, task: Task) -> list[Recording]:
        """List the calls, with answers, that a task's checks make to other tasks' functions.

        They were recorded from the reference, and are read from the key's public suite.
        """
        found: list[Recording] = []
        for check in task.checks:
            found += self.key.public[check.id].recordings
        return found


class Experiments:
    """Reruns one of a student's functions after marking, to find out what is wrong with it.

    The findings are cached. `adapt` takes the object that sends calls to the worker, and returns
    one to use in its place, such as one that reorders each call's arguments.
    """

    def __init__(
        self,
        work: MarkedWork,
        verdict: Verdict,
        attempt: Attempt,
        adapt: Callable[[Remote], Remote] = lambda remote: remote,
    ) -> None:
        self.work = work
        self.session = work.session
        self.verdicts = work.verdicts
        self.suite = work.key.public
        self.verdict = verdict
        self.attempt = attempt
        self.task = verdict.task
        self.definition = attempt.compiled.definition
        self._adapt = adapt
        self._is_right: dict[tuple[str, int], bool] = {}

    def proxy(
        self,
        seconds: float | None = None,
        recordings: Sequence[Recording] = (),
        *,
        isolated: bool = False,
    ) -> FunctionProxy:
        """Make a proxy for the student's function, with a new time limit of `seconds`.

        `recordings` are the reference's answers, for a rule that calls another task's function.
        With `isolated`, the function gets a worker of its own. If it hit a limit during marking, it
        is not run again, and the proxy gives only cached answers.
        """
        budget = self.session.runner.budget(seconds)
        if self.attempt.stopped:
            budget.stopped = Stopped(because("not_run_again", function=self.definition.title))
        others = OtherFunctions(
            self.session, self.verdicts, recordings, isolated or self.attempt.isolated
        )
        proxy = others.proxy(self.task, self.attempt, budget)
        return replace(proxy, remote=self._adapt(proxy.remote))

    def proxy_for(self, remote: Remote, budget: Budget) -> FunctionProxy:
        """Make a proxy for another version of the function, such as a traced or an edited one."""
        others = OtherFunctions(self.session, self.verdicts, self.recordings, self.attempt.isolated)
        from_reference = self.attempt.program.from_reference
        return FunctionProxy(
            self.task.signature, self._adapt(remote), budget, others, from_reference=from_reference
        )

    @property
    def lost(self) -> list[CheckVerdict]:
        """The verdicts on the checks that the function did not pass."""
        return [checked for checked in self.attempt.checks if not checked.passed]

    @property
    def deciding_checks(self) -> list[Check]:
        """The checks that were run, of those that decide whether an edit is a repair."""
        were_run = {checked.check for checked in self.attempt.checks}
        return [check for check in targets.deciding_checks(self.task) if check in were_run]

    @property
    def holds_work(self) -> bool:
        """Whether the function is more than a stub, even if its answer ignores its input."""
        nodes = ast.walk(self.definition.function or self.definition.statement)
        return self.attempt.attempted or any(isinstance(one, ast.If | ast.While) for one in nodes)

    @property
    def known_mistakes(self) -> list[KnownMistake]:
        """The mistakes that the author has listed for this task."""
        return [known for known in self.work.key.mistakes if known.function == self.task.name]

    @cached_property
    def recordings(self) -> list[Recording]:
        """The reference's recorded answers to calls that this task's checks make to other tasks."""
        return self.work.recordings(self.task)

    @cached_property
    def as_written(self) -> "Experiments":
        """An `Experiments` that runs the function with the student's own helpers, not stand-ins."""
        if self.verdict.as_written is None:
            return self
        return Experiments(self.work, self.verdict, self.verdict.as_written)

    @cached_property
    def tracer(self) -> Tracer:
        """The `Tracer`, which calls the student's function and records each expression's value."""
        return Tracer(self.session, self.attempt, self.proxy_for, self.work.budgets.tracing)

    @cached_property
    def targets(self) -> targets.ValueTargets:
        """The cases that test each of the function's results, keyed by the result's name.

        Only checks that compare a result with the reference's answer are included.
        """
        return targets.value_targets(self.task, self.suite)

    @cached_property
    def behaviour(self) -> Behaviour:
        """Each result's name, mapped to the values that the student's function gives for it.

        There is one value for each case on which a check compares that result with the reference's.
        """
        proxy = self.proxy(recordings=self.recordings)
        return {part: targets.observe(proxy, some) for part, some in self.targets.items()}

    def is_right(self, part: str, index: int) -> bool:
        """Say whether the student's result named `part` is right on one case.

        `index` is the case's position among the cases that test that result.
        """
        if (part, index) not in self._is_right:
            target = self.targets[part][index]
            failed_cases = [checked.failure.case for checked in self.lost if checked.failure]
            if any(case is target.case for case in failed_cases):
                return False
            self._is_right[part, index] = target.accepts(self.behaviour[part][index])
        return self._is_right[part, index]

    def failure_to_show(self, checked: CheckVerdict) -> Failure | None:
        """Return the failure that best shows why a check did not pass.

        A result that seems to ignore the input loses every case, even one that it has right. And it
        may only seem so because the other calls raise. So a case that really fails is shown.
        """
        failure = checked.failure
        if not (failure and failure.reason.code in _SEEMS_CONSTANT and self.holds_work):
            return failure
        proxy = replace(self.proxy(recordings=self.recordings), constant=frozenset())
        wrong = []
        for target in chain(*self.targets.values()):
            if target.part and not target.is_large:
                wrong.append(target.check.judge(proxy, target.case, target.expected))
        for other in filter(None, wrong):
            if other.fault and other.fault.raised:
                return other
        cases = list(map(id, self.suite[checked.check.id].cases))
        for other in filter(None, wrong):
            if failure.reason.code == "constant" and id(other.case) in cases:
                return replace(other, reason=failure.reason)
        return failure

    def suits_one_size(self) -> bool:
        """Say whether a result is right on just the cases in which some array has one length."""
        for part, some in self.targets.items():
            if any(target.is_large for target in some):  # They are too slow to compare for this.
                continue
            right = {index for index in range(len(some)) if self.is_right(part, index)}
            by_length: dict[tuple[str, int, int], set[int]] = defaultdict(set)
            for index, target in enumerate(some):
                for name, value in vars(target.case).items():
                    for axis, length in enumerate(getattr(value, "shape", ())):
                        by_length[name, axis, length].add(index)
            if len(right) < len(some) and right in by_length.values():
                return True
        return False

    def printed(self, case: Case) -> str:
        """Return what the function prints when it is called on this case."""
        is_silent = not any(outcome.printed for outcome in self.attempt.outcomes.values())
        if is_silent or instances_in(case) or not self.task.signature.can_take(vars(case)):
            return ""
        try:
            return self.proxy(recordings=self.recordings).outcomes([case])[0].printed[:MOST_PRINTED]
        except CallFault:
            return ""

    def fingerprint(self) -> str | None:
        """Return a hash that is the same for all students whose function fails in the same way.

        Return None if the function passes its checks, or gives no answers.
        """
        failed = [checked for checked in self.attempt.checks if checked.failure]
        if not failed or not self.attempt.usable:
            return None
        errors = [checked.raised.type for checked in failed if checked.raised]
        on_values = [checked for checked in failed if checked.check.kind == "value"]
        checks = [checked.check.id for checked in on_values or failed]
        facts = [*errors[:1], *checks]
        if not any(target.is_slow_to_read for target in chain(*self.targets.values())):
            return targets.fingerprint(self.behaviour, self.targets, facts)
        for checked in failed:  # What marking saw of the answers will have to do.
            assert checked.failure
            facts += [repr(checked.failure.reason), str(checked.failure.actual)]
        return targets.fingerprint({}, {}, facts)

    def is_independent_of_helpers(self, part: str) -> bool:
        """Say whether the result named `part` is unaffected by the student's faulty helpers.

        The test is to make those helpers return zeros, and see whether the result stays the same.
        """
        names = (*self.verdict.stand_ins, *self.verdict.faulty_helpers)
        helpers = [self.verdicts[name] for name in names]
        after = {earlier.name for earlier in self.task.signature.after}
        if any(helper.task.signature.owner or helper.task.name in after for helper in helpers):
            return False  # Methods, and tasks that prepare the call, cannot be replaced so.
        of_part = self.targets[part]
        if not self.work.budgets.diagnosis.spend(sum(target.size for target in of_part)):
            return False
        program = with_stand_ins(self.session, self.attempt.compiled, helpers, zeros=True)
        proxy = self.proxy(recordings=self.recordings)
        remote = self._adapt(self.session.runner.remote(program))
        with_zeros = targets.observe(
            FunctionProxy(proxy.signature, remote, proxy.budget, proxy.others), of_part
        )
        for target, before, now in zip(of_part, self.behaviour[part], with_zeros, strict=True):
            if not (before.well_shaped and targets.alike(before, now, target)):
                return False
        return True
