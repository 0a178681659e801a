"""Decides which checks each function passes. One fault costs one function."""

from dataclasses import replace
from itertools import takewhile

from grader.authoring.checks import Check, Failure, Gradient, Value
from grader.authoring.function import Case, Fault, Function
from grader.authoring.task import Task
from grader.errors import GraderFault, trace
from grader.judge.attempt import Attempt
from grader.judge.session import Session
from grader.judge.transport import blocked, replaying
from grader.key import Borrowed, Suite
from grader.submission.locate import Found
from grader.submission.slicing import Slice


class Marking:
    def __init__(self, session: Session, public: Suite) -> None:
        self.session = session
        self._public = public
        self._attempts: dict[str, Attempt | None] = {}
        self._borrowed: list[Borrowed] = []  # for the check that is running

    def attempt(self, task: Task) -> Attempt | None:
        """The student's best attempt at a task; None if the function is nowhere to be found."""
        if task.name not in self._attempts:
            self._attempts[task.name] = None
            for found in self.session.locator.find(task.spellings):
                attempt = self._best_version(task, found)
                if not attempt.passed and attempt.piece.is_reused:  # Either value may be meant.
                    other = self._best_version(task, replace(found, with_reuse=True))
                    attempt = other if other.score > attempt.score else attempt
                self._attempts[task.name] = self._attempts[task.name] or attempt
                if not _is_untouched(attempt):
                    self._attempts[task.name] = attempt
                    break
        return self._attempts[task.name]

    def failed_hidden(self, attempt: Attempt, hidden: Suite) -> set[str]:
        """Hidden cases are there to catch remembered answers.

        Work that is already known to be wrong meets only the exact comparisons, so that its
        partial credit does not depend on the luck of a draw.
        """
        attempt.remote.final = None
        passed = [check for check in attempt.task.checks if check.id not in attempt.failures]
        exact = [check for check in passed if isinstance(check, Value) and not check.measure]
        failed = {check.id for check in exact if self._run(attempt, check, hidden)}
        if failed or (attempt.passed and not attempt.faulty_helpers):
            failed |= {c.id for c in passed if c not in exact and self._run(attempt, c, hidden)}
        return failed

    def without(self, attempt: Attempt) -> Function:
        """The same function, with placeholders for its faulty helpers."""
        return self._replacing(
            attempt.task, attempt.found, attempt.stood_in + attempt.faulty_helpers
        ).function

    def spared_by_stand_ins(self, attempt: Attempt) -> list[str]:
        """The checks that it passes, and would not with the student's own helpers."""
        passed = [check.id for check in attempt.task.checks if check.id not in attempt.failures]
        if any((theirs := self.attempt(h)) and _stopped(theirs) for h in attempt.stood_in):
            return passed
        piece = self.session.slice(attempt.found)
        own = self._mark(self._attempt_with(attempt.task, attempt.found, piece))
        return [check for check in passed if check in own.failures]

    def _best_version(self, task: Task, found: Found) -> Attempt:
        piece = self.session.slice(found)
        own = self._attempt_with(task, found, piece)
        earlier = takewhile(lambda other: other is not task, self.session.assignment.tasks.values())
        used = [(t, self.attempt(t)) for t in earlier if any(map(piece.reaches, t.spellings))]
        faulty = [(helper, theirs) for helper, theirs in used if not (theirs and theirs.passed)]
        own.faulty_helpers = [helper for helper, _ in faulty]
        own.meddlers = [t.found.name for _, t in used if t and t.remote.changed]
        replaced = [h for h, theirs in faulty if h.stand_in or not (theirs and theirs.usable)]
        if not replaced:
            return self._mark(own)
        helped = self._replacing(task, found, replaced)
        helped.stood_in = [helper for helper in replaced if helper.stand_in]
        helped.faulty_helpers = [helper for helper, _ in faulty if not helper.stand_in]
        self._mark(helped)
        placeholders = [helper for helper in replaced if not helper.stand_in]
        for check, failure in helped.failures.items() if placeholders else ():
            fault = blocked(placeholders[0].name)
            helped.failures[check] = Failure(failure.case, fault.message, fault=fault)
        if helped.passed or any(theirs and _stopped(theirs) for _, theirs in faulty):
            return helped
        self._mark(own)
        return (
            own if own.score > helped.score or (own.ignores_input and not helped.score) else helped
        )

    def _replacing(self, task: Task, found: Found, helpers: list[Task]) -> Attempt:
        substitutes = {name: _substitute(t, name) for t in helpers for name in t.spellings}
        return self._attempt_with(task, found, self.session.slice(found, substitutes))

    def _attempt_with(self, task: Task, found: Found, piece: Slice) -> Attempt:
        remote = self.session.remote(piece)
        function = Function(task.signature, remote, self._colleague)
        return Attempt(task, found, remote, function, piece)

    def _mark(self, attempt: Attempt) -> Attempt:
        checks = attempt.task.checks
        self.session.worker.allow(checks[0].seconds)
        if fault := attempt.screen(self._public):
            attempt.give_up(checks, fault)
            return attempt
        for index, check in enumerate(checks):
            if failure := self._run(attempt, check, self._public):
                attempt.failures[check.id] = failure
                if failure.fault and failure.fault.final:
                    attempt.give_up(checks[index:], failure.fault)
                    break
        return attempt

    def _run(self, attempt: Attempt, check: Check, suite: Suite) -> Failure | None:
        self._borrowed = suite[check.id].borrowed
        try:
            failure = attempt.run(check, suite[check.id], self.session.worker)
            if failure and failure.entries and isinstance(check, Gradient) and check.cost:
                # A cost may be rounded too little to fail its own checks, and still have no slope.
                f = replace(attempt.function, _colleague=lambda name, _: self._replayed(name))
                cases = [Case(**inputs) for inputs in suite[check.id].inputs]
                return check.judge(f, cases, suite[check.id].expected) and failure
            return failure
        except GraderFault:
            raise
        except Exception as error:
            trace(error)
            attempt.errors[check.id] = error
            return None

    def _colleague(self, name: str, as_written: bool) -> Function:
        borrowed = self._borrowed
        theirs = self.attempt(self.session.assignment.tasks[name])
        self._borrowed = borrowed
        # One that passed in spite of a faulty helper might not do so on other cases.
        if theirs and (
            theirs.usable if as_written else theirs.passed and not theirs.faulty_helpers
        ):
            return theirs.function
        if as_written:
            raise blocked(name)
        return self._replayed(name)

    def _replayed(self, name: str) -> Function:
        signature = self.session.assignment.tasks[name].signature
        return Function(signature, replaying(name, self._borrowed), self._colleague)


def _substitute(helper: Task, name: str) -> str:
    """A library's correct version if there is one; or else zeros, to let the rest be seen."""
    if helper.stand_in:  # The student's own may have other names for its arguments, or more.
        module, function = helper.stand_in.split(":")
        return (
            f"def {name}(*arguments, **named):\n"
            f"    from {module} import {function} as correct\n"
            f"    return correct(*[*arguments, *named.values()][:{len(helper.signature.takes)}])"
        )
    zeros = ", ".join("0.0" for _ in helper.signature.returns)
    return f"def {name}(*arguments, **named): return {zeros}"


def _stopped(attempt: Attempt) -> bool:
    """A helper that hangs or crashes has been waited for once already."""
    return attempt.remote.final is not None


def _is_untouched(attempt: Attempt) -> bool:
    faults: list[Fault | None] = [failure.fault for failure in attempt.failures.values()]
    return any(fault and fault.status == "not_attempted" for fault in faults)
