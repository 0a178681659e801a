"""Runs a function with one edit after another, and counts the effort that this takes."""

import ast
import marshal
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from grader.checks.check import Value
from grader.checks.failure import CallFault
from grader.checks.proxy import FunctionProxy
from grader.grading.feedback import rewriting
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.outline import Outline, Site
from grader.grading.feedback.search.edits import NUMPY, Edit
from grader.grading.feedback.sizes import size_of_calls
from grader.grading.feedback.targets import AnyTarget, digest, prefetch
from grader.grading.feedback.tracing import Trace
from grader.runner.protocol import (
    Hook,
    Observation,
    Outcome,
    Raised,
    TrialEdit,
    Watch,
    WithEdits,
    WorkLimit,
)
from grader.runner.remote import LOAD_SECONDS, Budget, Cached, Remote, Request, Stopped
from grader.submission.names import last_name

_STOPPED = Outcome(raised=Raised("Stopped", ""))

CALLS = 3000  # for one search
_STOPS = 4  # of the worker, at one of its limits
# The work of one search, and the cost of each thing in it, in units of about a microsecond.
_WORK = 5_000_000
_OF_A_RULE = 1500  # which the grader itself runs
_OF_PLAIN_PYTHON = 0.4  # for one expression
_OF_AN_ARRAY = 2
_OF_A_LIBRARY = 120  # such as a table
_OF_A_CALLBACK = 200  # such as an optimiser makes
_OF_A_CALLS_SIZE = 3  # A rule can make a large call from a small case.
_PLAIN = ("list", "tuple", "dict", "set", "str", "range", "zip", "enumerate", "NoneType")


@dataclass
class Effort:
    """The remaining budget of one search for suspect lines.

    It counts calls and steps, not time, so that the same code always gets the same feedback.
    """

    seconds: float  # for one message, since counting cannot stop a library's call
    calls: int = CALLS
    is_thorough: bool = True  # There is less need to be, once the mistake has been named.
    work: float = _WORK
    stops: int = _STOPS
    weight: float = 1  # of one expression
    of_a_call: float = 0  # such as that of building a model and giving it weights

    @property
    def is_spent(self) -> bool:
        """Whether the search for suspect lines has used up its budget, and must end."""
        return self.calls <= 0 or self.work <= 0 or self.stops <= 0

    def give_up(self) -> None:
        """End this search for a faulty line, leaving its unused calls for other searches."""
        self.work = 0

    def spend_on(self, calls: Sequence[bytes], outcomes: Sequence[Outcome]) -> None:
        """Deduct the cost of these calls from the search's budget.

        The cost counts the calls, the size of their inputs, and the expressions that they
        evaluated.
        """
        self.calls -= len(outcomes)
        self.work -= self.of_a_call * len(outcomes)
        self.work -= self.weight * sum(max(0, outcome.work) for outcome in outcomes)
        self.work -= _OF_A_CALLS_SIZE * size_of_calls(calls)

    def spend_on_judging(self, target: AnyTarget) -> None:
        """Deduct the cost of running an author's rule on one case from the search's budget.

        Deduct nothing if that case, `target`, is judged just by comparing a result with the
        reference's.
        """
        if not target.part:
            self.work -= _OF_A_RULE


class Trials:
    """Tries small changes to a student's function, to see which ones make it pass.

    The program is compiled once with all the changes, and each call switches on just one.
    """

    def __init__(
        self, experiments: Experiments, outline: Outline, edits: Sequence[Edit], effort: Effort
    ) -> None:
        self._experiments = experiments
        self._effort = effort
        self._size_budget = experiments.work.budgets.search
        self._numbers: dict[int, int] = {}  # by the id of the edit
        sites: set[Site] = set()
        changes: rewriting.Changes = {}
        # Edits of statements are numbered on from the sites.
        for number, edit in enumerate(edits, start=len(outline.sites)):
            if edit.site:
                sites.add(edit.site)
                self._numbers[id(edit)] = edit.site.number
            else:
                changes[number] = edit.changes
                self._numbers[id(edit)] = number
        program = rewriting.editable(outline, sites, changes)
        self._remote = experiments.session.runner.uncached_remote(program)

    def promising(
        self, edits: Sequence[Edit], target: AnyTarget, work_limit: WorkLimit
    ) -> Iterator[tuple[Edit, bytes]]:
        """Yield `(edit, hash)` for each change to the student's code that works on one case.

        `edits` are the changes to try, and `target` holds the case and its check. If the check
        compares values, a change must pass the case, and `hash` is empty. If the check runs a rule,
        a change need only raise no exception, and `hash` is a hash of the changed function's
        answer.
        """
        proxy = self._proxy(self._edited(edits, work_limit))
        if not proxy.signature.can_take(vars(target.case)):
            for edit in edits:
                yield edit, b""
            return
        if not self._size_budget.spend(target.size * len(edits)):
            self._effort.give_up()  # Every other edit would have to be tried on this case too.
            return
        outcomes = proxy.send([proxy.encode(target.case)] * len(edits))
        for edit, outcome in zip(edits, outcomes, strict=True):
            if not outcome.raised and _is_accepted(outcome, target, proxy):
                yield edit, b"" if target.part else digest(outcome)

    def passes(
        self, edit: Edit, targets: Sequence[AnyTarget], work_limit: WorkLimit, failing: AnyTarget
    ) -> bool:
        """Say whether the student's function passes the cases `targets` after the change `edit`.

        There is a budget for running large cases, and a case that would exceed it is skipped. The
        exception is `failing`, the case that the student failed: if that would exceed the budget,
        return False and end the search for a fix.
        """
        proxy = self._proxy(Cached(self._edited([edit], work_limit)))
        for index, target in enumerate(sorted(targets, key=lambda target: target.size)):
            if index == 1:  # Most edits fall at the first.
                prefetch(proxy, [other for other in targets if not other.size])
            if not self._size_budget.spend(target.size):
                if target is failing:
                    self._effort.give_up()
                    return False
                continue
            self._effort.spend_on_judging(target)
            if self._effort.is_spent or target.judge(proxy) != "right":
                return False
        return True

    def _proxy(self, remote: Remote) -> FunctionProxy:
        return self._experiments.proxy_for(remote, self._experiments.session.runner.budget())

    def _edited(self, edits: Sequence[Edit], work_limit: WorkLimit) -> "EditedRemote":
        trials = []
        for edit in edits:
            code = _compiled(edit.expression) if edit.site else b""
            trials.append(TrialEdit(self._numbers[id(edit)], code, " for " in edit.expression))
        return EditedRemote(self._remote, trials, work_limit, self._effort)


@lru_cache(10_000)  # A class's searches try many of the same expressions.
def _compiled(expression: str) -> bytes:
    """Compile the expression of a trial fix to marshalled code, for a worker to run.

    Return b"" if it does not compile. The worker then fails when it tries that fix.
    """
    try:
        return marshal.dumps(compile(NUMPY.sub(f"{Hook.NUMPY}.", expression), "<edit>", "eval"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return b""


def _is_accepted(outcome: Outcome, target: AnyTarget, proxy: FunctionProxy) -> bool:
    """Say whether a call's result, in `outcome`, is an answer that the key accepts.

    `target` holds the check, the case and the accepted answers. Always return True for a check that
    runs an author's rule, since a rule cannot be judged from one call.
    """
    if not (target.part and isinstance(target.check, Value)):
        return True
    with suppress(CallFault):
        result = proxy.result(target.part, proxy.signature.kind(target.part, target.case), outcome)
        return target.check.accepts(result, target.expected)
    return False


@dataclass
class EditedRemote:
    """Sends calls to a worker, which applies a trial fix to the student's code for each call.

    `edits` holds either one fix for each call in a request, or a single fix for all the calls.
    """

    remote: Remote
    edits: Sequence[TrialEdit]
    work_limit: WorkLimit
    effort: Effort

    def send(self, request: Request) -> list[Outcome]:
        """Make the requested calls on edited versions of the function, and return the outcomes.

        A call that breaks a limit, such as on time, is reported as if it had raised an exception.
        """
        count = len(request.arguments)
        edits = self.edits if len(self.edits) == count else [self.edits[0]] * count
        if (outcomes := self._outcomes(request, edits)) is not None:
            return outcomes
        if count == 1 or len(self.edits) == 1:
            return [_STOPPED] * count
        # One of the edits stopped the worker, and the others deserve their turn.
        outcomes = []
        for call, edit in zip(request.arguments, edits, strict=True):
            single = Request([call], request.budget, request.action)
            outcomes += self._outcomes(single, [edit]) or [_STOPPED]
        return outcomes

    def _outcomes(self, request: Request, edits: Sequence[TrialEdit]) -> list[Outcome] | None:
        assert not isinstance(request.action, Watch | WithEdits)
        if self.effort.stops <= 0:
            return None
        action = WithEdits(request.action, edits, self.work_limit)
        budget = Budget(self.effort.seconds, LOAD_SECONDS)
        try:
            outcomes = self.remote.send(Request(request.arguments, budget, action))
        except Stopped:
            self.effort.stops -= 1
            return None
        self.effort.spend_on(request.arguments, outcomes)
        return outcomes


def weight_of(trace: Trace) -> float:
    """Estimate how many microseconds an average expression in the traced call takes to run.

    The estimate is based on the types of the expressions' values, and nothing is timed.
    """
    total = count = 0.0
    for site, observation in trace.seen(trace.outline.sites).items():
        times = max(1, observation.count)
        total += _cost_of(site, observation) * times
        count += times
    return (total + _OF_A_CALLBACK * _callbacks(trace)) / count if count else 1


def _cost_of(site: Site, observation: Observation) -> float:
    is_worked_out = isinstance(site.node, ast.Call | ast.Subscript | ast.BinOp | ast.Compare)
    if is_worked_out and observation.shape is None and observation.type not in _PLAIN:
        return _OF_A_LIBRARY
    return _OF_AN_ARRAY if observation.shape else _OF_PLAIN_PYTHON


def _callbacks(trace: Trace) -> int:
    """Count the calls to the student's functions that came from a library, such as an optimiser."""
    called: Counter[str] = Counter()
    for site, observation in trace.seen(trace.outline.sites).items():
        if isinstance(site.node, ast.Call):
            called[last_name(site.node.func)] += observation.count
    total = 0
    for function in trace.outline.functions.values():
        if function.parameters and (entered := trace.at(function.parameters[0])):
            total += max(0, entered.count - called[function.name] - 1)
    return total
