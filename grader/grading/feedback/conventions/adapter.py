"""Calls a learner's function in their own way, and hands back its results in the stub's."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec.structs import replace

from grader.checks.convention import Convention
from grader.checks.signature import Signature
from grader.grading.feedback.conventions.calling import Argument, Calling
from grader.runner import protocol
from grader.runner.protocol import Action, Evaluate, ListCalls, Minimise, Outcome, Program, Raised
from grader.runner.remote import Remote, Request
from grader.runner.worker.actions import minimise
from grader.submission.compiled import Compiled
from grader.submission.definition import Definition
from grader.values import codec

_A_SIZE = re.compile(r"^([mnk]|n_.*|num.*)$|count|size|len|rows|samples|examples", re.IGNORECASE)
_MOST_RESULTS = 6
_MOST_CACHED = 64  # calls


class Runnable(NamedTuple):
    """A student's compiled function, with its program and the connection that calls it."""

    compiled: Compiled
    program: Program
    remote: Remote


class Pick(NamedTuple):
    """Says where to find one expected result in what a student's function returns.

    `position` is an index into the returned tuple or list. `form` converts the value found there,
    for example by transposing it. If `form` joins pieces, `more` has the later ones' positions,
    or else `inside` has all their positions within the one item.
    """

    position: int | None = None  # With none, all that the function returns is that result.
    form: Convention | None = None
    more: tuple[int, ...] = ()
    inside: tuple[int, ...] = ()

    def of(self, returned: Any) -> Any:
        """Extract one result from what a student's function returned, or return None if absent.

        The result is the item at `self.position`, or the whole value if that is None. It is then
        converted by `self.form`, if there is one.
        """
        pieces = [returned]
        if self.position is not None:
            results = separate_results(returned)
            if max((self.position, *self.more)) >= len(results):
                return None
            pieces = [results[position] for position in (self.position, *self.more)]
        if self.inside:
            group = pieces[0]
            items = list(group.values()) if isinstance(group, dict) else separate_results(group)
            if len(items) != len(self.inside):
                return None
            pieces = [items[position] for position in self.inside]
        return self.form.read(*pieces) if self.form else pieces[0]


def separate_results(returned: Any) -> list[Any]:
    """List the items of a returned tuple or list, treating each as a separate result.

    Return an empty list for any other value, or if there are more than `_MOST_RESULTS` items.
    """
    is_several = isinstance(returned, list | tuple) and len(returned) <= _MOST_RESULTS
    return list(returned) if is_several else []


@dataclass(frozen=True, eq=False)
class Adapter:
    """Lets a student's function be called like the stub's, although its signature differs.

    It converts the arguments on the way in, and the results on the way out.
    """

    signature: Signature
    function: Runnable
    calling: Calling
    picks: Mapping[str, Pick]  # by the stub's result
    second: "Adapter | None" = None  # for another function, which gives the results that this lacks
    # The learner's form of each call. Copies that differ only in their picks share this.
    converted: dict[tuple[Calling, bytes], bytes] = field(default_factory=dict)

    @property
    def definition(self) -> Definition:
        """The definition of the student's function that this adapter calls."""
        return self.function.compiled.definition

    @property
    def lacking(self) -> list[str]:
        """The names of the results that the task asks for and the student's code does not return.

        If the student split the task between two functions, a result is listed only if neither
        returns it.
        """
        given = set(self.picks)
        if self.second:
            given.update(self.second.picks)
        returns = self.signature.returns
        return [part for part in self.signature.parts if part in returns and part not in given]

    @property
    def leaves_out_an_argument(self) -> bool:
        """Whether one of the stub's arguments never reaches the student's function."""
        return len(self.calling.passed_on) < self.calling.count

    @property
    def unread(self) -> set[str]:
        """The parameters that the student's function never reads."""
        nodes = ast.walk(self.definition.function or self.definition.statement)
        read = {node.id for node in nodes if isinstance(node, ast.Name)}
        return set(self.definition.parameters) - read

    @property
    def invents_an_argument(self) -> bool:
        """Whether a parameter is given a function, or a length that its name does not call for.

        If the answers are then wrong, the invented argument may well be the reason.
        """
        for given, name in zip(self.calling.parameters, self.definition.parameters, strict=False):
            if given.function or (given.axis is not None and not _A_SIZE.search(name)):
                return True
        return False

    def wrap(self, remote: Remote) -> Remote:
        """Wrap the connection to the student's function, so that it seems to match the stub.

        The wrapper converts the arguments on the way in, and the results on the way out.
        """
        return _AdaptedRemote(self, remote)

    def call(self, remote: Remote, request: Request) -> list[Outcome]:
        """Convert the arguments to the form that the student's function takes, and call it.

        The results are not converted.
        """
        calls = [self._convert(call) for call in request.arguments]
        return remote.send(Request(calls, request.budget, self._action(request.action)))

    def _convert(self, call: bytes) -> bytes:
        method = self.definition.method
        if self.calling.is_plain and not method:
            return call
        if (self.calling, call) not in self.converted:
            if len(self.converted) == _MOST_CACHED:
                self.converted.clear()
            adapters = {"run": list, "differentiate": self._for_gradients}
            adapt: Any = adapters.get(_operation(call), self.calling.arguments)
            self.converted[self.calling, call] = protocol.adapted(call, adapt, method)
        return self.converted[self.calling, call]

    def _for_gradients(self, arguments: list[Any]) -> list[Any]:
        """Convert a call for gradients, whose first argument has the positions of some others."""
        by, *stubs = arguments
        moved = dict(by)
        for name, position in by.items():
            if Argument(position) in self.calling.parameters:
                moved[name] = self.calling.parameters.index(Argument(position))
        return [moved, *self.calling.arguments(stubs)]

    def _action(self, action: Action) -> Action:
        calling = self.calling
        if isinstance(action, Evaluate):
            names = tuple(name for name, _ in calling.globals)
            return Evaluate(calling.arrays_as, names, calling.own_functions)
        if isinstance(action, Minimise | ListCalls):
            argument = Argument(action.position)
            if argument in calling.parameters:
                return replace(action, position=calling.parameters.index(argument))
        return action


def _operation(call: bytes) -> str:
    plan = protocol.decode(call)
    return plan.steps[-1].operation if isinstance(plan, protocol.Plan) else "call"


@dataclass(frozen=True)
class _AdaptedRemote:
    adapter: Adapter
    remote: Remote

    def send(self, request: Request) -> list[Outcome]:
        if isinstance(request.action, Minimise) and not self.adapter.definition.method:
            return [
                self._minimum(call, request, request.action.position) for call in request.arguments
            ]
        outcomes, second = self.adapter.call(self.remote, request), self.adapter.second
        if not isinstance(request.action, Evaluate):
            return outcomes
        of_second = second.call(second.function.remote, request) if second else outcomes
        return list(map(self._in_stubs_form, request.arguments, outcomes, of_second))

    def _minimum(self, call: bytes, request: Request, position: int) -> Outcome:
        """Run the minimiser here and not in the worker, since each call has to be converted."""

        def function(*arguments: Any) -> Any:
            moved = protocol.adapted(call, lambda _: list(arguments))
            return self.send(Request([moved], request.budget, Evaluate()))[0].value

        plan = protocol.decode(call)
        arguments = plan if isinstance(plan, list) else codec.decode(plan.steps[-1].arguments)
        try:
            return Outcome(minimise(function, arguments, position))
        except (TypeError, ValueError) as error:  # It gave no cost and gradient.
            return Outcome(raised=Raised(type(error).__name__, ""))

    def _in_stubs_form(self, call: bytes, outcome: Outcome, of_second: Outcome) -> Outcome:
        if outcome.raised or outcome.value is None:
            return outcome
        if isinstance(outcome.value, dict) and _operation(call) == "differentiate":
            return outcome  # These are gradients, and not the function's results.
        adapter, results = self.adapter, []
        for part in adapter.signature.returns:
            if part in adapter.picks:
                results.append(adapter.picks[part].of(outcome.value))
            elif adapter.second and part in adapter.second.picks:
                results.append(adapter.second.picks[part].of(of_second.value))
            else:
                results.append(None)
        value = results[0] if len(results) == 1 else tuple(results)
        given = adapter.calling.parameters
        changed = [
            given[position].position for position in outcome.changed if position < len(given)
        ]
        return replace(outcome, value=value, changed=changed)
