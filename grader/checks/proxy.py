"""Calls a function in a worker for a check: cases go in, and checked results come out.

A part is one named result of a task: something that it returns, or sets in place.
"""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec.structs import replace

from grader.checks.case import ATTRIBUTE, WEIGHTS, Case, once, roles_name
from grader.checks.failure import CallFault, blocked
from grader.checks.signature import Signature
from grader.errors import AuthorError
from grader.reason import Reason, because
from grader.runner import protocol
from grader.runner.protocol import Action, Evaluate, Outcome, PlanStep, WeightsMisfit
from grader.runner.remote import Budget, NotRecorded, Remote, Request, Stopped
from grader.values import codec, kinds
from grader.values.arrays import as_array, split
from grader.values.special import Handle, NotPlain

# Which version of another task's function a check asks for. "working" is the student's if that
# is right, and else the reference's.
Version = Literal["working", "as_written", "reference"]
Others = Callable[[str, Version, Budget], "FunctionProxy"]
_PLAIN_CALL = Evaluate()


class Results:
    """The results of one call, which can be read as attributes or unpacked like a tuple.

    A result's shape and type are checked only when it is read, so a bad result fails only the
    checks that use it.
    """

    def __init__(self, signature: Signature, result: Callable[[str], Any]) -> None:
        self._signature = signature
        self._result = result

    def __getattr__(self, name: str) -> Any:
        if name == "_signature":  # It is being copied.
            raise AttributeError(name)
        returns, sets = self._signature.returns, self._signature.sets
        if name not in returns and name not in sets:
            gives = ", ".join([*returns, *sets]) or "nothing"
            raise AttributeError(f"the task gives {gives}, and no {name}")
        result = vars(self)[name] = self._result(name)
        return result

    def __iter__(self) -> Iterator[Any]:
        names = self._signature.returns or self._signature.sets
        return iter([getattr(self, name) for name in names])

    def __getitem__(self, index: int) -> Any:
        return getattr(self, list(self._signature.returns or self._signature.sets)[index])


@dataclass(frozen=True)
class FunctionProxy:
    """Calls one task's function in a worker, and checks its results against their declarations."""

    signature: Signature
    remote: Remote
    budget: Budget
    others: Others
    constant: frozenset[str] = frozenset()  # results that ignore the input, and so earn nothing
    from_reference: Mapping[str, bool] = field(default_factory=dict)  # as in a Program
    common_seed: bool = False  # Every call starts the global generators from the same seed.

    def other(self, task: str, version: Version) -> "FunctionProxy":
        """Return a proxy for another task's function, which shares this proxy's time budget.

        `version` selects the student's function ("as_written"), the reference ("reference"), or the
        student's if it is right and otherwise the reference ("working").
        """
        return self.others(task, version, self.budget)

    def answers(self, cases: Sequence[Case]) -> list[Results]:
        """Call the function on each case, and return all the results of each call."""
        return list(map(self.answer, cases, self.outcomes(cases)))

    def results(self, part: str, cases: Sequence[Case]) -> list[Any]:
        """Call the function on each case, and return the result called `part` from each."""
        kind, pairs = self.signature.kind, zip(cases, self.outcomes(cases), strict=True)
        return [self.result(part, kind(part, case), outcome) for case, outcome in pairs]

    def answer(self, case: Case, outcome: Outcome) -> Results:
        """Return the function's named results on `case`, from the worker's reply `outcome`.

        Each result's shape or type is checked only when that result is read.
        """
        kind = self.signature.kind
        return Results(self.signature, lambda part: self.result(part, kind(part, case), outcome))

    def fault(self, reason: Reason, **details: Any) -> CallFault:
        """Make a CallFault that names this task's function as the one at fault."""
        return CallFault(reason, task=self.signature.name, **details)

    def outcomes(self, cases: Sequence[Case], action: Action = _PLAIN_CALL) -> list[Outcome]:
        """Call the function on each case, and return the outcomes without checking them."""
        return self.send([self.encode(case) for case in cases], action)

    def encode(self, case: Case, repeat: int = 0) -> bytes:
        """Encode the function's call on one case as bytes to send to a worker.

        `repeat` counts the identical calls made before, so that each gets a different random seed.
        """
        if repeat or self.common_seed or self.from_reference or type(case) is Case:
            return self._encode(case, repeat)
        return once(case, self.signature, lambda: self._encode(case, 0))

    def _encode(self, case: Case, repeat: int) -> bytes:
        signature = self.signature
        is_plain = signature.is_plain and signature.has_only_shapes(case)
        if is_plain and not (repeat or self.common_seed):
            return encode_arguments(signature.name, signature.arguments(vars(case)))
        builder = self.prepared(case)
        builder.call(signature)
        return self._encode_plan(builder.steps, repeat, is_plain)

    def encode_script(self, case: Case, script: Any, inputs: dict[str, Any], repeat: int) -> bytes:
        """Encode a call of an author's `script` with the student's function, and these inputs.

        For a method, the script gets the instance, on which the earlier tasks have been called.
        """
        signature, builder = self.signature, self.prepared(case)
        on = builder.instances[signature.owner] if signature.method else None
        arguments = encode_arguments(signature.name, [script, inputs])
        step = PlanStep(0, signature.name, arguments, on=(on.step, on.index) if on else None)
        return self._encode_plan([*builder.steps, replace(step, operation="run")], repeat)

    def encode_gradients(self, case: Case, by: Sequence[str], repeat: int) -> bytes:
        """Encode a call that gives the gradients by these inputs, or by "self", and no result."""
        signature, builder = self.signature, self.prepared(case)
        builder.call(signature)
        *earlier, last = builder.steps
        positions = {name: signature.takes.index(name) if name != "self" else -1 for name in by}
        arguments = encode_arguments(signature.name, [positions, *codec.decode(last.arguments)])
        last = replace(last, arguments=arguments, operation="differentiate")
        return self._encode_plan([*earlier, last], repeat)

    def _encode_plan(self, steps: list[PlanStep], repeat: int, only_numbers: bool = False) -> bytes:
        seed: Any = "common" if self.common_seed else "own"
        return protocol.encode(protocol.Plan(tuple(steps), repeat, seed, only_numbers))

    def prepared(self, case: Case, numbers: Iterator[int] | None = None) -> "PlanBuilder":
        """Return a `PlanBuilder` that holds the calls to make before this function's own call.

        Those are calls of earlier tasks, such as `fit` before `predict`, with inputs from `case`.
        If an earlier task is faulty, the reference's results are used in place of the student's.
        `numbers` supplies an id for each call.
        """
        values = dict(vars(case))
        if self.from_reference:
            for earlier in self.signature.needed(values):
                if earlier.name in self.from_reference:
                    with suppress(CallFault):  # The key has no record of this call.
                        values = self._reference_results(earlier, case) | values
        builder = PlanBuilder(values, numbers)
        not_run = [name for name, is_run in self.from_reference.items() if not is_run]
        builder.prepare(self.signature, without=not_run)
        return builder

    def _reference_results(self, earlier: Signature, case: Case) -> dict[str, Any]:
        """Return the reference's results for the task `earlier` on `case`, keyed by result name.

        The task that is being checked takes these results as inputs.
        """
        [answer] = self.other(earlier.name, "reference").answers([case])
        values = {}
        for part in earlier.parts:
            if part in earlier.returns:
                values[part] = getattr(answer, part)
            elif earlier.owner:
                values[ATTRIBUTE + part] = getattr(answer, part)
        return values

    def send(self, calls: Sequence[bytes], action: Action = _PLAIN_CALL) -> list[Outcome]:
        """Send encoded calls to the worker, and return their outcomes.

        Raise CallFault if the worker was stopped, for example at a time limit, or if a call needs
        one of the reference's recorded answers and the key lacks it.
        """
        try:
            return self.remote.send(Request(calls, self.budget, action))
        except NotRecorded as missing:
            raise blocked(missing.function) from None
        except Stopped as stop:
            raise self.fault(
                stop.reason, status=stop.status, raised=stop.raised, stopped=True
            ) from None

    def refuse_if_raised(self, outcome: Outcome) -> None:
        """Raise a CallFault if the call ended in an exception."""
        if outcome.raised is None:
            return
        if misfit := outcome.raised.misfit:
            raise self.fault(_no_weights_fit(str(self.signature.owner), misfit))
        if any(earlier.name == outcome.raised.earlier for earlier in self.signature.after):
            raise blocked(str(outcome.raised.earlier), outcome.raised)
        raise self.fault(because("raised"), raised=outcome.raised)

    def result(self, part: str, kind: kinds.Kind, outcome: Outcome) -> Any:
        """Take the result named `part` from a call's outcome, and convert it to `kind`.

        `kind` is a shape or a type. Raise CallFault if the call raised an exception, or if the
        result is missing or cannot be converted. Also raise it if an earlier test found that this
        result is constant, no matter what the input.
        """
        self.refuse_if_raised(outcome)
        value = self._unchecked(part, kind, outcome)
        if part in self.constant:
            raise self.fault(
                because("constant", name=part),
                got=as_array(value) if type(kind) is tuple else value,
            )
        return value if kind is object else self.fit(part, value, kind)

    def _unchecked(self, part: str, kind: kinds.Kind, outcome: Outcome) -> Any:
        """Return the result named `part` from a call, without checking its shape or type.

        Raise CallFault if that result is missing, or if the function wrongly returned None. `kind`,
        the result's declared shape or type, is used only to tell whether None is allowed.
        """
        name, returns = self.signature.name, self.signature.returned
        if part not in returns:
            if part not in outcome.left:
                raise self.fault(because("attribute_not_set", function=name, name=part))
            return outcome.left[part]
        if outcome.value is None and not (len(returns) == 1 and kinds.allows_none(kind)):
            raise self.fault(because("returned_none", function=name))
        values, index = split(outcome.value, len(returns)), returns.index(part)
        if index >= len(values):
            raise self.fault(
                because(
                    "missing_result", function=name, name=part, count=len(returns), returns=returns
                )
            )
        return values[index]

    def fit(self, part: str, value: Any, kind: kinds.Kind) -> Any:
        """Convert the result named `part` to the shape or type `kind`, or raise CallFault."""
        try:
            return kinds.fit(value, kind, part)
        except kinds.Misfit as misfit:
            reason, signature = misfit.reason, self.signature
            if misfit.got is None and type(kind) is tuple and part in signature.returns:
                # It holds no numbers at all, so the student may have returned something else.
                reason.data.update(function=signature.name, returns=signature.returned)
            raise self.fault(reason, got=misfit.got, well_shaped=misfit.well_shaped) from None


class PlanBuilder:
    """Builds the steps that a worker runs for one case, such as calling `fit` and then `predict`.

    `values` are the case's inputs, and `numbers` supplies an id for each step. The default ids are
    negative, so that they cannot clash with the ids of objects that are kept in the worker.
    """

    def __init__(self, values: Mapping[str, Any], numbers: Iterator[int] | None = None) -> None:
        self.steps: list[PlanStep] = []
        self.instances: dict[str | None, Handle] = {}  # by class
        self._values = dict(values)
        self._given = set(values)
        self._numbers = numbers or itertools.count(-1, -1)

    def prepare(self, signature: Signature, without: Collection[str] = ()) -> None:
        """Add the calls that must come before the task `signature`, such as `fit` for `predict`.

        `without` names earlier methods that may be skipped. One is skipped only if the case's
        inputs include every attribute that it would set.
        """
        for earlier in signature.needed(self._given):
            if earlier.name in without and earlier.is_replaced_by(self._given):
                continue
            self.call(earlier)
            if earlier.name == signature.owner:
                self._give_weights(signature)
            if earlier.owner and earlier.owner == signature.owner:
                self.set_attributes(earlier)

    def call(self, signature: Signature) -> None:
        """Add a call of the task `signature` to the list of calls that the worker will make.

        Later calls in the list can use its results as arguments.
        """
        arguments, number = signature.arguments(self._values), next(self._numbers)
        step = step_for(signature, number, arguments, self.instances.get(signature.owner))
        if signature.optional:
            step = replace(step, keywords=signature.keywords_for(self._values))
        if signature.is_replaced_by(self._given):
            step = replace(step, may_fail=True)
        self.steps.append(step)
        if signature.owner == signature.name:
            self.instances[signature.owner] = Handle(number)
        for index, name in enumerate(signature.returns):
            if name not in self._given:
                self._values[name] = Handle(number, index)

    def _give_weights(self, signature: Signature) -> None:
        """Add a step that gives a new `nn.Module` the case's weights, if the case has any for it.

        A module that they do not fit is then the fault of the task `signature`.
        """
        weights, roles = self._values.get(WEIGHTS), roles_name(str(signature.owner))
        if weights is not None and roles in self._values:
            on, number = self.instances[signature.owner], next(self._numbers)
            arguments = encode_arguments(signature.name, [weights, self._values[roles]])
            step = PlanStep(number, signature.name, arguments, on=(on.step, on.index))
            self.steps.append(replace(step, operation="give weights"))

    def set_attributes(self, signature: Signature) -> None:
        """Add steps that set the student's object's attributes from case inputs such as `self.w`.

        `signature` describes the call that has just been added to the plan. After the constructor,
        every such attribute is set. After a method, only those that the method is declared to set
        are, so the case's values overwrite the method's.
        """
        on = self.instances[signature.owner]
        for key, value in self._values.items():
            name = key.removeprefix(ATTRIBUTE)
            if name != key and key != WEIGHTS and (name in signature.sets or not signature.method):
                arguments = encode_arguments(signature.name, [name, value])
                number, place = next(self._numbers), (on.step, on.index)
                step = PlanStep(number, signature.name, arguments, on=place, operation="set")
                self.steps.append(replace(step, may_fail=True))  # It may be a property.


def _no_weights_fit(owner: str, misfit: WeightsMisfit) -> Reason:
    if not misfit.is_a_module:
        return because("not_a_module", name=owner)
    lists = {"missing": misfit.missing, "spare": misfit.spare, "hidden": misfit.unregistered}
    shortened = {name: [text[:120] for text in texts[:8]] for name, texts in lists.items()}
    return because("no_weights_fit", name=owner, **shortened)


def encode_arguments(task: str, arguments: list[Any]) -> bytes:
    """Encode a call's arguments. Raises AuthorError if one cannot be sent to a worker."""
    try:
        return codec.encode_arguments(arguments)
    except NotPlain as error:
        raise AuthorError(f"{task} cannot be passed {error}") from None


def step_for(
    signature: Signature, number: int, arguments: list[Any], on: Handle | None
) -> PlanStep:
    """Return a `PlanStep`: one call, in a series of calls that a worker is to make.

    The step calls the task that `signature` describes. If that is a method, `on` is the object to
    call it on. `number` is the step's id, by which later steps can use its results.
    """
    positions = {name: position for position, name in enumerate(signature.parameters)}
    return PlanStep(
        number,
        signature.name,
        encode_arguments(signature.name, arguments),
        keywords=signature.keywords,
        on=(on.step, on.index) if on and signature.method else None,
        method=signature.method,
        results=len(signature.returns),
        kept=signature.kept,
        attributes=tuple(signature.sets) if signature.owner else (),
        altered=() if signature.owner else tuple((n, positions[n]) for n in signature.sets),
    )
