"""Lets an author's rule use a student's object, which stays in the worker."""

import inspect
import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from grader.checks.case import Case
from grader.checks.proxy import FunctionProxy, Results, encode_arguments, step_for
from grader.checks.signature import Signature
from grader.errors import AuthorError
from grader.runner import protocol
from grader.runner.protocol import Keep, Outcome, Plan, PlanStep
from grader.values import tree
from grader.values.special import Handle, Opaque


def _operator(name: str, *, is_reflected: bool = False) -> Callable[..., Any]:
    """Make a method of Instance that has the worker apply `operator.name` to the real objects."""

    def method(self: "Instance", *others: Any) -> Any:
        operands = [*others, self] if is_reflected else [self, *others]
        return self._object.step(operands, operation="operate", method=(name,))

    return method


def _arithmetic(name: str) -> tuple[Callable[..., Any], ...]:
    """Make the three methods behind an operator: for `a * b`, for `2 * a` and for `a *= b`."""
    in_place = f"i{name.rstrip('_')}"
    return _operator(name), _operator(name, is_reflected=True), _operator(in_place)


class Instance:
    """A student's object, as an author's rule sees it.

    The rule may call its methods, read and set its attributes, apply operators to it, or pass it to
    the student's code.
    """

    _object: "KeptObject"

    __add__, __radd__, __iadd__ = _arithmetic("add")
    __sub__, __rsub__, __isub__ = _arithmetic("sub")
    __mul__, __rmul__, __imul__ = _arithmetic("mul")
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic("truediv")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic("floordiv")
    __mod__, __rmod__, __imod__ = _arithmetic("mod")
    __pow__, __rpow__, __ipow__ = _arithmetic("pow")
    __matmul__, __rmatmul__, __imatmul__ = _arithmetic("matmul")
    __and__, __rand__, __iand__ = _arithmetic("and_")
    __or__, __ror__, __ior__ = _arithmetic("or_")
    __xor__, __rxor__, __ixor__ = _arithmetic("xor")
    __neg__, __pos__, __abs__, __invert__ = map(_operator, ["neg", "pos", "abs", "invert"])
    __lt__, __le__, __gt__, __ge__ = map(_operator, ["lt", "le", "gt", "ge"])
    __eq__, __ne__ = map(_operator, ["eq", "ne"])
    __hash__ = object.__hash__
    __array_ufunc__ = None  # so that NumPy leaves `array * instance` to this class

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

    def __setitem__(self, key: Any, value: Any) -> None:
        self._object.call("__setitem__", key, value)

    def __iter__(self) -> Iterator[Any]:
        items: list[Any] = self._object.items()
        return iter(items)

    def __len__(self) -> int:
        return int(self._object.call("__len__"))

    def __bool__(self) -> bool:
        return True


class ObjectStore:
    """Creates instances of a student's classes in a worker, and calls their methods there.

    Each run of an author's rule has its own store. Its calls are never answered from a cache.
    """

    def __init__(self, proxy: FunctionProxy) -> None:
        self.proxy = proxy
        self.numbers = itertools.count(1)

    def proxy_for(self, signature: Signature) -> FunctionProxy:
        """Return a proxy for the task `signature`, which uses the same worker as `self.proxy`.

        The task's code must already be loaded in that worker.
        """
        if signature.name == self.proxy.signature.name:
            return self.proxy
        return replace(self.proxy, signature=signature, constant=frozenset())

    def call(self, signature: Signature, case: Case) -> Any:
        """Call a task's function on a case, and return its results.

        If a result's declared type is `object`, it stays in the worker, and the caller gets an
        `Instance` through which to use it.
        """
        builder = self.proxy_for(signature).prepared(self.with_handles(case), self.numbers)
        builder.call(signature)
        return self.results(signature, case, builder.steps, continues=bool(instances_in(case)))

    def instance(self, signature: Signature, case: Case) -> Instance:
        """Create an instance of the student's class, ready for the task's method to be called.

        For example, if the task is `predict`, the instance has already had `fit` called on it.
        """
        proxy = self.proxy_for(signature)
        builder = proxy.prepared(self.with_handles(case), self.numbers)
        if not signature.method:
            builder.call(signature)
            builder.set_attributes(signature)
        kept = KeptObject(self, builder.instances[signature.owner], signature.constructor, case)
        # So that every step above counts as preparation, and nothing of theirs is sent.
        last = kept.planned(["__class__"], operation="get")
        proxy.refuse_if_raised(self.send([*builder.steps, last], bool(instances_in(case))))
        return kept.instance

    def results(
        self, signature: Signature, case: Case, steps: list[PlanStep], *, continues: bool
    ) -> Any:
        """Make a series of calls, `steps`, in the worker, and return the last call's results.

        A result that is declared as `object` stays in the worker, and an Instance that refers to it
        is returned. The global random generators are seeded before the calls, unless `continues` is
        true.
        """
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
        """Run these steps, such as method calls, in the worker, and return the outcome.

        The global random generators are seeded first, unless `continues` is true. Pass True when
        going on with an existing object, so as not to undo a seed that the student's code has set.
        """
        call = protocol.encode(Plan(tuple(steps), seed="none" if continues else "own"))
        return self.proxy.send([call], Keep())[0]

    def with_handles(self, case: Case) -> Case:
        """Return a copy of the case, with each of the student's objects replaced by its handle."""
        return Case(**tree.mapped(vars(case), self.as_handle))

    def as_handle(self, value: Any) -> Any:
        """Return the handle of an instance of a student's class, or any other value unchanged."""
        if not isinstance(value, Instance):
            return value
        if value._object.store is not self:
            raise AuthorError(
                "that object was made in another task's worker. Declare this task with `after=` "
                "the one that makes it"
            )
        return value._object.handle


class KeptObject:
    """Forwards method calls and attribute accesses to a student's object in the worker.

    `declared` is the author's signature for the object's class. If it is given, results and
    attributes are checked against their declared shapes and types.
    """

    def __init__(
        self,
        store: ObjectStore,
        handle: Handle,
        declared: Signature | None = None,
        case: Case | None = None,
    ) -> None:
        self.store = store
        self.handle = handle
        self.instance = Instance(self)
        self._methods = declared.methods if declared else {}
        self._setters = [declared, *self._methods.values()] if declared else []
        self._case = case or Case()  # with the latest arguments, on which a shape may depend
        self._generators: dict[np.random.Generator | np.random.RandomState, Handle] = {}

    def get(self, name: str) -> Any:
        """Return the object's attribute or method of this name."""
        if name in self._methods:
            return partial(self.call, name)
        value = self.step([name], operation="get")
        for setter in self._setters:
            if name in setter.sets and value is not None:
                kind = setter.kind(name, self._case)
                return self.store.proxy_for(setter).fit(name, value, kind)
        return value

    def call(self, name: str, /, *arguments: Any, **named: Any) -> Any:
        """Call one of the object's methods, and return its result."""
        signature = self._methods.get(name)
        given = _as_declared(signature, arguments, named) if signature else None
        if signature is None or given is None:
            method: tuple[str, ...] = (name,)
            if signature:
                method = signature.method
            elif name == "__call__":
                method = ()
            return self.step([*arguments, *named.values()], method=method, keywords=tuple(named))
        self._case = Case(**vars(self._case) | dict(zip(signature.takes, given, strict=True)))
        if not signature.returns:  # It is called for its effect, and may well return `self`.
            return self.step(given, method=signature.method, keywords=signature.keywords)
        given = tree.mapped(given, self._as_handle)
        step = step_for(signature, next(self.store.numbers), given, self.handle)
        return self.store.results(signature, self._case, [step], continues=True)

    def items(self) -> Any:
        """Return a list of what a loop over the object gives."""
        if "__iter__" in self._methods:
            return self.call("__iter__")
        return self.step([self.instance], operation="operate", method=("items",))

    def planned(self, arguments: list[Any], **details: Any) -> PlanStep:
        """Describe a method call or attribute access on the student's object, without doing it.

        The result is a `PlanStep`, which the worker can run later. `details` are fields of that
        `PlanStep`, such as the method's name.
        """
        encoded = encode_arguments("an object", tree.mapped(arguments, self._as_handle))
        on = self.handle.step, self.handle.index
        return PlanStep(next(self.store.numbers), "", encoded, on=on, **details)

    def _as_handle(self, value: Any) -> Any:
        """Prepare an argument for sending: replace an object kept in the worker by its handle.

        Such objects are instances of the student's classes, and random generators. A generator is
        kept there so that its state advances from call to call. Other values are unchanged.
        """
        if not isinstance(value, np.random.Generator | np.random.RandomState):
            return self.store.as_handle(value)
        if value not in self._generators:
            number, encoded = next(self.store.numbers), encode_arguments("an object", [value])
            self.store.send([PlanStep(number, "", encoded, operation="keep")], continues=True)
            self._generators[value] = Handle(number)
        return self._generators[value]

    def step(self, arguments: list[Any], **details: Any) -> Any:
        """Call a method of the object, or get or set an attribute, and return the result.

        For example, `step([X], method="fit")` calls `fit(X)`, and `step(["w"], operation="get")`
        reads the attribute `w`. A result that cannot be sent back stays in the worker, and an
        `Instance` that refers to it is returned instead.
        """
        step = self.planned(arguments, **details)
        outcome = self.store.send([step], continues=True)
        self.store.proxy.refuse_if_raised(outcome)
        if not isinstance(outcome.value, Opaque):
            return self._with_instances(outcome.value, Handle(step.number))
        if outcome.value.type == protocol.ITSELF:
            return self.instance
        return KeptObject(self.store, Handle(step.number)).instance

    def _with_instances(self, value: Any, container: Handle) -> Any:
        """Return a list, tuple or dict with an Instance for each of the student's objects in it.

        `container` refers to the original, which is in the worker.
        """
        steps: list[PlanStep] = []
        handles = {}
        for path, leaf in tree.leaves(value):
            if isinstance(leaf, Opaque):
                handles[path] = container
                for key in path:
                    holder = KeptObject(self.store, handles[path])
                    steps.append(holder.planned([key], method=("__getitem__",)))
                    handles[path] = Handle(steps[-1].number)
        if not steps or self.store.send(steps, continues=True).raised:
            return value  # The original cannot be indexed.
        for path, handle in handles.items():
            value = tree.replaced(value, path, KeptObject(self.store, handle).instance)
        return value


def instances_in(case: Case) -> list[Instance]:
    """List the instances of the student's classes that are among a case's inputs."""
    return [leaf for _, leaf in tree.leaves(vars(case)) if isinstance(leaf, Instance)]


def as_returned(signature: Signature, result: Callable[[str], Any]) -> Any:
    """Return a task's result if it has only one, or else a Results object with all of them.

    `result(name)` gives the value of the result of that name.
    """
    if len(signature.returns) == 1 and not signature.sets:
        return result(signature.returned[0])
    return Results(signature, result)


def _as_declared(
    signature: Signature, arguments: tuple[Any, ...], named: dict[str, Any]
) -> list[Any] | None:
    """List a call's positional and `named` arguments in the order of the declared parameters.

    Return None if the arguments do not fit those parameters.
    """
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    declared = inspect.Signature([inspect.Parameter(name, kind) for name in signature.parameters])
    try:
        return list(declared.bind(*arguments, **named).args)
    except TypeError:
        return None
