"""Objects that stay in the worker, and the calls that make and use them."""

import inspect
import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from grader.checks.case import Case
from grader.checks.proxy import Answer, FunctionProxy, encode_arguments, step_for
from grader.checks.signature import Signature
from grader.errors import AuthorError
from grader.runner import protocol
from grader.runner.protocol import Keep, Outcome, Plan, PlanStep
from grader.values import tree
from grader.values.special import Handle, Opaque


class Instance:
    """A student's object. Call its methods, read and set its attributes, or pass it back."""

    _object: "KeptObject"

    def __init__(self, kept: "KeptObject") -> None:
        vars(self)["_object"] = kept

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._object.get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._object.step([name, value], operation="set")

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._object.call("__call__", *arguments, **named)

    def __getitem__(self, key: Any) -> Any:
        return self._object.call("__getitem__", key)

    def __iter__(self) -> Iterator[Any]:
        items: list[Any] = self._object.call("__iter__")
        return iter(items)

    def __len__(self) -> int:
        return int(self._object.call("__len__"))

    def __bool__(self) -> bool:
        return True


class Workbench:
    """One worker's objects, for one run of a rule. These calls are never answered from memory."""

    def __init__(self, proxy: FunctionProxy) -> None:
        self.proxy = proxy
        self.numbers = itertools.count(1)

    def proxy_for(self, signature: Signature) -> FunctionProxy:
        if signature.name == self.proxy.signature.name:
            return self.proxy
        return replace(self.proxy, signature=signature, constant=frozenset())

    def call(self, signature: Signature, case: Case) -> Any:
        planner = self.proxy_for(signature).prepared(self.handle(case), self.numbers)
        planner.call(signature)
        return self.results(signature, case, planner.steps, continues=bool(instances_in(case)))

    def instance(self, signature: Signature, case: Case) -> Instance:
        """As the method is to find it; for a class, just as it is made."""
        proxy = self.proxy_for(signature)
        planner = proxy.prepared(self.handle(case), self.numbers)
        if not signature.method:
            planner.call(signature)
            planner.set_attributes(signature)
        kept = KeptObject(self, planner.instances[signature.owner], signature.constructor, case)
        # So that every step above counts as preparation, and nothing of theirs is sent.
        last = kept.planned(["__class__"], operation="get")
        proxy.refuse_if_raised(self.send([*planner.steps, last], bool(instances_in(case))))
        return kept.instance

    def results(
        self, signature: Signature, case: Case, steps: list[PlanStep], *, continues: bool
    ) -> Any:
        proxy, outcome = self.proxy_for(signature), self.send(steps, continues)
        proxy.refuse_if_raised(outcome)

        def result(part: str) -> Any:
            value = proxy.result(part, signature.kind(part, case), outcome)
            if signature.returns.get(part) is not object:
                return value
            handle = Handle(steps[-1].number, list(signature.returns).index(part))
            return KeptObject(self, handle).instance

        return as_returned(signature, result)

    def send(self, steps: list[PlanStep], continues: bool) -> Outcome:
        """An object may have seeded the global generators itself, and `continues` respects that."""
        call = protocol.encode(Plan(tuple(steps), seed="none" if continues else "own"))
        return self.proxy.send([call], Keep())[0]

    def handle(self, case: Case) -> Case:
        return Case(**tree.mapped(vars(case), self.as_handle))

    def as_handle(self, value: Any) -> Any:
        if not isinstance(value, Instance):
            return value
        if value._object.workbench is not self:
            raise AuthorError(
                "that object was made in another task's worker. Declare this task with `after=` "
                "the one that makes it"
            )
        return value._object.handle


class KeptObject:
    """Methods and attributes that its class `declared` are checked as they are declared."""

    def __init__(
        self,
        workbench: Workbench,
        handle: Handle,
        declared: Signature | None = None,
        case: Case | None = None,
    ) -> None:
        self.workbench = workbench
        self.handle = handle
        self.instance = Instance(self)
        self._methods = declared.methods if declared else {}
        self._setters = [declared, *self._methods.values()] if declared else []
        self._case = case or Case()  # with the latest arguments, on which a shape may depend
        self._generators: dict[np.random.Generator | np.random.RandomState, Handle] = {}

    def get(self, name: str) -> Any:
        if name in self._methods:
            return partial(self.call, name)
        value = self.step([name], operation="get")
        for setter in self._setters:
            if name in setter.sets and value is not None:
                kind = setter.kind(name, self._case)
                return self.workbench.proxy_for(setter).fit(name, value, kind)
        return value

    def call(self, name: str, /, *arguments: Any, **named: Any) -> Any:
        signature = self._methods.get(name)
        given = _as_declared(signature, arguments, named) if signature else None
        if signature is None or given is None:
            method = signature.method if signature else () if name == "__call__" else (name,)
            return self.step([*arguments, *named.values()], method=method, keywords=tuple(named))
        self._case = Case(**vars(self._case) | dict(zip(signature.takes, given, strict=True)))
        if not signature.returns:  # It is called for its effect, and may well return `self`.
            return self.step(given, method=signature.method, keywords=signature.keywords)
        given = tree.mapped(given, self._as_handle)
        step = step_for(signature, next(self.workbench.numbers), given, self.handle)
        return self.workbench.results(signature, self._case, [step], continues=True)

    def planned(self, arguments: list[Any], **details: Any) -> PlanStep:
        encoded = encode_arguments("an object", tree.mapped(arguments, self._as_handle))
        on = self.handle.step, self.handle.index
        return PlanStep(next(self.workbench.numbers), "", encoded, on=on, **details)

    def _as_handle(self, value: Any) -> Any:
        """A generator stays with the object, so that it moves on from one call to the next."""
        if not isinstance(value, np.random.Generator | np.random.RandomState):
            return self.workbench.as_handle(value)
        if value not in self._generators:
            number, encoded = next(self.workbench.numbers), encode_arguments("an object", [value])
            self.workbench.send([PlanStep(number, "", encoded, operation="keep")], continues=True)
            self._generators[value] = Handle(number)
        return self._generators[value]

    def step(self, arguments: list[Any], **details: Any) -> Any:
        """What is not data comes back as another Instance."""
        step = self.planned(arguments, **details)
        outcome = self.workbench.send([step], continues=True)
        self.workbench.proxy.refuse_if_raised(outcome)
        if not isinstance(outcome.value, Opaque):
            return outcome.value
        if outcome.value.type == protocol.ITSELF:
            return self.instance
        return KeptObject(self.workbench, Handle(step.number)).instance


def instances_in(case: Case) -> list[Instance]:
    return [leaf for _, leaf in tree.leaves(vars(case)) if isinstance(leaf, Instance)]


def as_returned(signature: Signature, result: Callable[[str], Any]) -> Any:
    """A task's only result stands by itself."""
    if len(signature.returns) == 1 and not signature.sets:
        return result(signature.returned[0])
    return Answer(signature, result)


def _as_declared(
    signature: Signature, arguments: tuple[Any, ...], named: dict[str, Any]
) -> list[Any] | None:
    """None for a call with fewer arguments than are declared, or with others."""
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    declared = inspect.Signature([inspect.Parameter(name, kind) for name in signature.parameters])
    try:
        return list(declared.bind(*arguments, **named).args)
    except TypeError:
        return None
