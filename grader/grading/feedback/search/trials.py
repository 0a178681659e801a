"""Runs a function with one edit after another, and counts the effort that this takes."""

import ast
import marshal
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from grader.checks.proxy import FunctionProxy
from grader.grading.feedback import rewriting
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.outline import Outline, Site
from grader.grading.feedback.search.edits import NUMPY, Edit, Trial
from grader.grading.feedback.sizes import size_of_calls
from grader.grading.feedback.targets import Answer, AnyTarget, digest, prefetch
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
    work: float = _WORK
    stops: int = _STOPS
    weight: float = 1  # of one expression
    of_a_call: float = 0  # such as that of building a model and giving it weights
    has_given_up: bool = False
    calls_made: int = 0

    @property
    def is_spent(self) -> bool:
        """Whether the search for suspect lines has used up its budget, and must end."""
        return self.calls <= 0 or self.work <= 0 or self.stops <= 0

    def renew(self) -> None:
        """Allow a search that found no one repair a second budget, to look for several."""
        if not self.has_given_up:
            self.calls, self.work = 2 * CALLS, _WORK

    def give_up(self) -> None:
        """End this search for a faulty line, leaving its unused calls for other searches."""
        self.work, self.has_given_up = 0, True

    def spend_on(self, calls: Sequence[bytes], outcomes: Sequence[Outcome]) -> None:
        """Deduct the cost of these calls from the search's budget.

        The cost counts the calls, the size of their inputs, and the expressions that they
        evaluated.
        """
        self.calls -= len(outcomes)
        self.calls_made += len(outcomes)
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

    The program is compiled once with all the changes, and each call switches on those of one trial.
    """

    def __init__(
        self, experiments: Experiments, outline: Outline, trials: Sequence[Trial], effort: Effort
    ) -> None:
        self._experiments = experiments
        self._effort = effort
        self._size_budget = experiments.work.budgets.search
        self._numbers: dict[Edit, int] = {}
        sites: set[Site] = set()
        changes: rewriting.Changes = {}
        # Edits of statements are numbered on from the sites.
        edits = dict.fromkeys(chain(*trials))
        for number, edit in enumerate(edits, start=len(outline.sites)):
            if edit.site:
                sites.add(edit.site)
                self._numbers[edit] = edit.site.number
            else:
                changes[number] = edit.changes
                self._numbers[edit] = number
        program = rewriting.editable(outline, sites, changes)
        self._remote = experiments.session.runner.uncached_remote(program)

    def screened(
        self, trials: Sequence[Trial], target: AnyTarget, work_limit: WorkLimit
    ) -> Iterator[tuple[Trial, Answer | None, bytes]]:
        """Make each trial on one case, all in one message, and yield `(trial, answer, hash)`.

        If the check compares a result, that is judged, and `hash` is empty. A rule cannot be judged
        from one call. So unless the call raises, there is then no answer, but a hash of the result.
        """
        proxy = self._proxy(self._edited(trials, work_limit))
        if not proxy.signature.can_take(vars(target.case)):
            for trial in trials:
                yield trial, None, b""
            return
        if not self._size_budget.spend(target.size * len(trials)):
            self._effort.give_up()  # Every other edit would have to be tried on this case too.
            return
        outcomes = proxy.send([proxy.encode(target.case)] * len(trials))
        for trial, outcome in zip(trials, outcomes, strict=True):
            if outcome.raised:
                yield trial, Answer("unfit"), b""
            elif target.part:
                yield trial, target.answer_in(outcome, proxy), b""
            else:
                yield trial, None, digest(outcome)

    def answers(
        self, trial: Trial, targets: Sequence[AnyTarget], work_limit: WorkLimit
    ) -> Iterator[tuple[AnyTarget, Answer | None]]:
        """Yield each case with the function's answer in a trial, the smallest cases first.

        A case is run only when its turn comes. There is no answer if a budget has run out.
        """
        proxy = self._proxy(Cached(self._edited([trial], work_limit)))
        for index, target in enumerate(sorted(targets, key=lambda target: target.size)):
            if index == 1:  # Most edits fall at the first.
                prefetch(proxy, [other for other in targets if not other.size])
            if self._effort.is_spent or not self._size_budget.spend(target.size):
                yield target, None
                continue
            self._effort.spend_on_judging(target)
            yield target, target.answer(proxy)

    def _proxy(self, remote: Remote) -> FunctionProxy:
        return self._experiments.proxy_for(remote, self._experiments.session.runner.budget())

    def _edited(self, trials: Sequence[Trial], work_limit: WorkLimit) -> "EditedRemote":
        for_the_worker = [list(map(self._for_the_worker, trial)) for trial in trials]
        return EditedRemote(self._remote, for_the_worker, work_limit, self._effort)

    def _for_the_worker(self, edit: Edit) -> TrialEdit:
        code = _compiled(edit.expression) if edit.site else b""
        return TrialEdit(self._numbers[edit], code, " for " in edit.expression)


@lru_cache(10_000)  # A class's searches try many of the same expressions.
def _compiled(expression: str) -> bytes:
    """Compile the expression of a trial fix to marshalled code, for a worker to run.

    Return b"" if it does not compile. The worker then fails when it tries that fix.
    """
    try:
        return marshal.dumps(compile(NUMPY.sub(f"{Hook.NUMPY}.", expression), "<edit>", "eval"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return b""


@dataclass
class EditedRemote:
    """Sends calls to a worker, which applies a trial fix to the student's code for each call.

    `trials` holds the edits for each call in a request, or else one set of edits for all the calls.
    """

    remote: Remote
    trials: Sequence[Sequence[TrialEdit]]
    work_limit: WorkLimit
    effort: Effort

    def send(self, request: Request) -> list[Outcome]:
        """Make the requested calls on edited versions of the function, and return the outcomes.

        A call that breaks a limit, such as on time, is reported as if it had raised an exception.
        """
        count = len(request.arguments)
        trials = self.trials if len(self.trials) == count else [self.trials[0]] * count
        if (outcomes := self._outcomes(request, trials)) is not None:
            return outcomes
        if count == 1 or len(self.trials) == 1:
            return [_STOPPED] * count
        # One of the edits stopped the worker, and the others deserve their turn.
        outcomes = []
        for call, trial in zip(request.arguments, trials, strict=True):
            single = Request([call], request.budget, request.action)
            outcomes += self._outcomes(single, [trial]) or [_STOPPED]
        return outcomes

    def _outcomes(
        self, request: Request, trials: Sequence[Sequence[TrialEdit]]
    ) -> list[Outcome] | None:
        assert not isinstance(request.action, Watch | WithEdits)
        if self.effort.stops <= 0:
            return None
        action = WithEdits(request.action, trials, self.work_limit)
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
    for function in trace.outline.functions:
        if function.parameters and (entered := trace.at(function.parameters[0])):
            total += max(0, entered.count - called[function.name] - 1)
    return total
