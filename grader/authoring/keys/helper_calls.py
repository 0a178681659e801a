"""Records what the reference's helpers answer, so that a student's faulty one costs no caller."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import msgspec

from grader.authoring.keys.solution import Solution
from grader.checks.assignment import Assignment
from grader.checks.case import Case
from grader.checks.check import Check
from grader.checks.instance import instances_in
from grader.checks.key import FrozenCases, Suite
from grader.checks.proxy import FunctionProxy
from grader.checks.task import Task
from grader.errors import GraderFault
from grader.runner.protocol import Outcome, RecordedCall
from grader.runner.remote import Budget, Remote, Request
from grader.values.tensors import TORCH

# Bytes for one check, before compression. Hidden cases get more, so that what is answered in
# public is answered there too, however the draw falls.
PUBLIC_ROOM = 250_000
SECRET_ROOM = 4 * PUBLIC_ROOM


class _NoRoom(BaseException):
    """Raised when the recorded calls of helpers exceed their size limit.

    It does not derive from Exception, so that a rule's `except Exception` cannot catch it.
    """


@dataclass
class _Collector:
    """Forwards requests to a worker, and collects the helper calls that the worker recorded.

    `room` is the number of bytes left for storing those calls. _NoRoom is raised when it runs out.
    """

    remote: Remote
    room: int
    calls: dict[RecordedCall, None] = field(default_factory=dict)

    def send(self, request: Request) -> list[Outcome]:
        outcomes = self.remote.send(request)
        for outcome in outcomes:
            for one in outcome.recorded:
                if one not in self.calls:
                    self.calls[one] = None
                    self.room -= len(one.call.sketch) + len(one.answer)
        if self.room < 0:
            raise _NoRoom
        return outcomes


@dataclass(frozen=True)
class _NotingCases(FunctionProxy):
    """A proxy that appends each case that it is called with to its list, `cases`."""

    cases: list[Case] = field(default_factory=list)

    def encode(self, case: Case, repeat: int = 0) -> bytes:
        self.cases.append(case)
        return super().encode(case, repeat)


def record(assignment: Assignment, reference: Solution, suite: Suite, room: int) -> None:
    """Add to `suite` the calls to helpers that a correct solution is likely to make.

    Each call is stored with the reference's answer, so that the key can stand in for a student's
    faulty helper. `room` is the most bytes of calls to record for one check.
    """
    tasks = [task for task in assignment.tasks.values() if task.checks]
    uses_torch = TORCH in assignment.preload
    for index, task in enumerate(tasks):
        helpers = [
            earlier for earlier in tasks[:index] if _can_be_recorded(earlier, task, uses_torch)
        ]
        for check in task.checks:
            if helpers and check.id in suite:
                frozen, seconds = suite[check.id], check.seconds or assignment.limits.seconds
                calls = list(_calls(reference, task, helpers, check, frozen, seconds, room))
                frozen.helper_calls = msgspec.msgpack.encode(calls) if calls else msgspec.UNSET


def _can_be_recorded(helper: Task, task: Task, uses_torch: bool) -> bool:
    """Say whether the key should record the answers that `helper` gives when `task` calls it.

    It should not if a library function is the helper's stand-in, if the helper is run before `task`
    to set it up, or if the helper returns an object that stays in the worker. Nor should it if the
    helper is a class. A method is recorded only if it is in the same class as `task`, or if the
    assignment `uses_torch`, so that it may be a module's.
    """
    if helper.stand_in or task.comes_after(helper) or helper.signature.kept:
        return False
    if helper.signature.owner is None:
        return True
    return bool(helper.signature.method) and (
        uses_torch or helper.signature.owner == task.signature.owner
    )


def _calls(
    reference: Solution,
    task: Task,
    helpers: Sequence[Task],
    check: Check,
    frozen: FrozenCases,
    seconds: float,
    room: int,
) -> Iterator[RecordedCall]:
    """Yield the helper calls to store in the key for one check, with the reference's answers.

    First come the calls that the reference makes during the check. Then each helper is called
    directly on the check's cases (`frozen`), since a student may use a helper where the reference
    does not. `seconds` is the check's time limit, and `room` limits the size of the stored calls,
    in bytes.
    """
    cases = list(frozen.cases)
    called = [helper for helper in helpers if reference.may_call(task, helper)]
    if called or check.kind in ("gradient", "property"):  # Those two make cases of their own.
        proxy = reference.recording(task, called, Budget(2 * seconds))
        collector = _Collector(proxy.remote, room)
        noting = _NotingCases(proxy.signature, collector, proxy.budget, proxy.others, cases=cases)
        with suppress(_NoRoom):  # A part of the calls would pass no check.
            for case, answers in zip(frozen.cases, frozen.answers, strict=True):
                check.judge(noting, case, answers)
            yield from collector.calls
    for helper in helpers:
        takes = helper.signature.can_take
        fitting = [case for case in cases if takes(vars(case)) and not instances_in(case)]
        if not fitting or not _shares_most_inputs(helper, task):
            continue
        # The helper was not written for these cases, and may well fail or hang on them.
        proxy = reference.recording(helper, [helper], Budget(seconds / 8))
        collector = _Collector(proxy.remote, room // 4)
        try:
            replace(proxy, remote=collector).outcomes(fitting)
        except GraderFault:
            raise
        except (_NoRoom, Exception):  # Its declared shapes need not fit these cases either.
            continue
        yield from collector.calls


def _shares_most_inputs(helper: Task, task: Task) -> bool:
    """Say whether at least half of the task's parameters are also parameters of the helper."""
    shared = set(helper.signature.takes) & set(task.signature.takes)
    return 2 * len(shared) >= len(task.signature.takes)
