"""The `f` through which an author's rule calls a student's function."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol

import msgspec
import numpy as np

from grader.checks.case import ATTRIBUTE, Case, FrozenCase, copy_of
from grader.checks.failure import CallFault, Unmet
from grader.checks.instance import Instance, ObjectStore, as_returned, instances_in
from grader.checks.proxy import FunctionProxy, Results
from grader.checks.signature import Signature
from grader.errors import AuthorError, GraderFault
from grader.reason import because
from grader.runner.protocol import Action, CountLines, ListCalls, Minimise, Outcome
from grader.values import tensors, torch_objects, tree
from grader.values.arrays import Array
from grader.values.kinds import is_fixed
from grader.values.tensors import TensorData
from grader.values.torch_objects import is_trained

_NEVER_MEANT = ("NotImplementedError", "NameError", "SyntaxError")


class Declared(Protocol):
    """A type for any object with a `signature` attribute, such as a `Task`.

    This module cannot import `Task` itself, since that import would be circular.
    """

    @property
    def signature(self) -> Signature: ...


class _Calls(msgspec.Struct):
    """A record of the calls made, and the student's objects used, in one run of a check's rule."""

    own: FunctionProxy
    made: dict[tuple[str, bytes], int] = {}  # how often
    stores: dict[str, ObjectStore] = {}  # by task
    # Whether the rule has been handed more than arrays of known shapes.
    has_open_results: bool = False
    cases: list[Case] = []  # with which its own task was called
    latest_result: Any = None

    def as_used(self, case: Case) -> Case:
        """Return a copy of `case`, with the input values that the rule really passed to `f`.

        If the rule only ever called `f(case, lambda_=0)`, the copy has `lambda_` set to 0. An input
        whose value differed between the rule's calls is left as it is in `case`.
        """
        values = dict(vars(case))
        first = self.cases[0] if self.cases else Case()
        for name, value in vars(first).items():
            is_shared = all(vars(other).get(name) is value for other in self.cases)
            if is_shared and not instances_in(Case(value=value)):
                values[name] = value
        return Case(**values)

    def store(self, signature: Signature) -> ObjectStore:
        """Return the `ObjectStore` that keeps track of the student's objects for a task.

        `signature` identifies the task, and the store is made on first use. A task whose code is
        loaded along with the task being checked shares that task's store, since an object cannot
        leave the process that made it.
        """
        self.has_open_results = True
        is_own = self.own.signature.reaches(signature)
        name = self.own.signature.name if is_own else signature.name
        if name not in self.stores:
            proxy = self.own if is_own else self.own.other(name, "as_written")
            self.stores[name] = ObjectStore(proxy)
        return self.stores[name]


class Function:
    """A wrapper through which an author's rule calls the student's function.

    `f(case)` calls it on a case's inputs, and `f(case, lambda_=0)` overrides one input. The check
    fails if a result does not fit the shape or type that the task declares.
    """

    def __init__(self, proxy: FunctionProxy, calls: _Calls | None = None) -> None:
        self._proxy = proxy
        self._signature = proxy.signature
        self._calls = calls or _Calls(proxy)

    def __call__(self, case: Case | None = None, /, *others: Any, **changes: Any) -> Any:
        return self._call(self._changed(case, changes, others))

    def _call(self, case: Case) -> Any:
        signature, calls = self._signature, self._calls
        if signature.kept or (calls.stores and instances_in(case)):
            answer = calls.store(signature).call(signature, case)
            calls.latest_result = None if isinstance(answer, Results | Instance) else answer
            return answer
        outcome = self._outcome(case, partial(self._proxy.encode, case))

        def result(part: str) -> Any:
            kind = signature.kind(part, case)
            calls.has_open_results |= not is_fixed(kind)
            try:
                calls.latest_result = self._proxy.result(part, kind, outcome)
            except CallFault as fault:
                fault.case = case
                raise
            return calls.latest_result

        return as_returned(signature, result)

    def _outcome(self, case: Case, encode: Callable[[int], bytes]) -> Outcome:
        """Make a call, and return its outcome. `encode` is told how often it was made before."""
        name, made, call = self._signature.name, self._calls.made, encode(0)
        repeat = made.get((name, call), 0)
        made[name, call] = repeat + 1
        try:
            [outcome] = self._proxy.send([encode(repeat) if repeat else call])
            self._proxy.refuse_if_raised(outcome)
        except CallFault as fault:
            fault.case = case
            raise
        return outcome

    def run(self, script: Callable[..., Any], case: Case | None = None, /, **changes: Any) -> Any:
        """Run a function of the author's beside the student's code, and return the data it gives.

        `script` is passed the student's function or class, or for a method its instance. Its other
        parameters are taken from the case by name, and it is given nothing else of the case.
        """
        if not callable(script):
            raise AuthorError("f.run takes your own function first: f.run(steps, case)")
        case, inputs = self._changed(case, changes), {}
        for name, parameter in list(inspect.signature(script).parameters.items())[1:]:
            if name in vars(case):
                inputs[name] = getattr(case, name)
            elif parameter.default is parameter.empty:
                raise AuthorError(f"{script.__name__} takes {name}, which the case must give")
        self._calls.has_open_results = True
        encode = partial(self._proxy.encode_script, case, script, inputs)
        self._calls.latest_result = self._outcome(case, encode).value
        return self._proxy.fit("the result", self._calls.latest_result, Any)

    def gradients(
        self, case: Case | None = None, /, *, wrt: str | Sequence[str] = (), **changes: Any
    ) -> dict[str, Array]:
        """Return the gradient of the results by each tensor in the inputs `wrt`, by its name.

        "self" stands for a module's own parameters. The default is those, and every input that has
        `requires_grad`. A result that is not one number is summed with fixed weights.
        """
        case, signature = self._changed(case, changes), self._signature
        names = [wrt] if isinstance(wrt, str) else list(wrt)
        for name in names:
            if name not in signature.takes and not (name == "self" and signature.method):
                raise AuthorError(
                    f"{signature.name} takes {', '.join(signature.takes)}, and no {name}"
                )
            if name != "self" and not _holds_tensors(vars(case).get(name)):
                raise AuthorError(f"{name} must be a tensor of floats, to differentiate by it")
        if not names:
            names = [name for name in signature.takes if is_trained(vars(case).get(name))]
            names += ["self"] if signature.method else []
        if not names:
            raise AuthorError(
                'no input has requires_grad, so say what to differentiate by: wrt="x"'
            )
        self._calls.has_open_results = True
        outcome = self._outcome(case, partial(self._proxy.encode_gradients, case, names))
        found: dict[str, Array] = self._proxy.fit(
            "the gradients", outcome.value, dict[str, np.ndarray]
        )
        if not found:  # A check of no gradients could never fail.
            raise self._proxy.fault(because("nothing_to_train", function=signature.name))
        return found

    def each(self, case: Case, /, **changes: Iterable[Any]) -> list[Any]:
        """Call the function once for each of several values, sending the calls together.

        `f.each(case, x=xs)` gives the same as `[f(case, x=x) for x in xs]`.
        """
        columns = [list(values) for values in changes.values()]
        if len(set(map(len, columns))) != 1:
            raise AuthorError(
                "f.each takes lists of one length, by name: f.each(case, x=[1, 2, 3])"
            )
        rows = [dict(zip(changes, row, strict=True)) for row in zip(*columns, strict=True)]
        cases = [FrozenCase(**vars(self._changed(case, row))) for row in rows]
        if not (self._signature.kept or self._calls.stores):
            self._proxy.outcomes(cases)  # Their outcomes are then cached.
        return list(map(self._call, cases))

    def using(self, task: Declared, *, as_written: bool = False) -> "Function":
        """Return the student's function for an earlier task, for the rule to call.

        If that function is faulty, the reference's recorded answers are used instead, so that one
        fault does not lose points twice. `as_written` always uses the student's function. Pass it
        if the arguments depend on the student's results, since such calls cannot have been
        recorded.
        """
        if not hasattr(task, "signature"):
            raise AuthorError("f.using takes a task, which is what ex.task(…) returned")
        proxy = self._proxy.other(task.signature.name, "as_written" if as_written else "working")
        return Function(proxy, self._calls)

    def instance(self, case: Case | None = None, /, **changes: Any) -> Instance:
        """Create an instance of the student's class, ready for the task's method to be called.

        If the task says that other methods must run first, such as `fit` before `predict`, they are
        called on the instance.
        """
        if self._signature.owner is None:
            raise AuthorError(
                f"{self._signature.name} is no class or method. Write f(case) to call it"
            )
        store = self._calls.store(self._signature)
        return store.instance(self._signature, self._changed(case, changes))

    @contextmanager
    def raises(
        self, *exceptions: type[Exception] | str | tuple[type[Exception], ...]
    ) -> Iterator[None]:
        """Fail the check unless the student's code raises one of these inside the `with` block."""
        names = _exception_names(exceptions)
        wanted, theirs = " or ".join(names), "nothing"
        self._calls.cases.clear()  # Only these calls are at fault, if nothing is raised.
        try:
            yield
        except CallFault as fault:
            raised = fault.raised
            if fault.stopped or fault.status != "failed":
                raise
            if raised and (raised.kind != "error" or raised.type in _NEVER_MEANT):
                raise
            if raised and any(name in raised.bases for name in names):
                return
            theirs = raised.type[:80] if raised else theirs
        raise Unmet(because("not_raised", expected=wanted, actual=theirs), wanted, theirs)

    def minimise(self, over: str, case: Case | None = None, /, **changes: Any) -> Array:
        """Find and return the value of the argument named `over` that minimises the cost.

        The cost is what the function returns. SciPy does the search, starting from that argument's
        value in `case`. `changes` overrides inputs of the case.
        """
        case = self._changed(case, changes)
        position = self._position(over)
        list(self._proxy.answers([case])[0])  # Bad results are better explained from a plain call.
        value = self._value(case, Minimise(position))
        try:
            best: Array = self._proxy.fit(over, value, np.shape(getattr(case, over)))
        except CallFault:
            reason = because("minimum_not_finite", function=self._signature.name)
            raise self._proxy.fault(reason) from None
        return best

    def lines_run(self, case: Case | None = None, /, **changes: Any) -> int:
        """Count the lines of the student's code that one call executes, including repeats."""
        count = self._value(self._changed(case, changes), CountLines())
        return count if isinstance(count, int) else 0

    def calls_to(self, argument: str, case: Case | None = None, /, **changes: Any) -> list[Any]:
        """Run the student's function, and list the calls that it makes to a callback.

        `argument` is the name of the parameter that receives the callback. Each call is listed as a
        tuple of its arguments.
        """
        self._calls.has_open_results = True
        calls = self._value(self._changed(case, changes), ListCalls(self._position(argument)))
        return calls if isinstance(calls, list) else []

    def _position(self, argument: str) -> int:
        takes = self._signature.takes
        if argument not in takes:
            raise AuthorError(f"{self._signature.name} takes {', '.join(takes)}, and no {argument}")
        return takes.index(argument)

    def _value(self, case: Case, action: Action) -> Any:
        [outcome] = self._proxy.outcomes([case], action)
        self._proxy.refuse_if_raised(outcome)
        return outcome.value

    def _changed(self, case: Case | None, changes: dict[str, Any], others: Any = ()) -> Case:
        """Return a copy of the case with the inputs in `changes` replaced.

        Raise AuthorError if `changes` names an unknown input, or if `others` is not empty. `others`
        holds any positional arguments that the author's rule passed after the case.
        """
        if others or not (case is None or isinstance(case, Case)):
            example = ", ".join(f"{name}=…" for name in self._signature.takes)
            raise AuthorError(f"f takes a case, or names: write f(case) or f({example})")
        task, inputs = self._signature.name, self._signature.inputs
        given = vars(case) if case else {}
        for name in changes:
            if case and not (name in given or name in inputs or name.startswith(ATTRIBUTE)):
                raise AuthorError(f"{task} takes no {name}. It takes {', '.join(inputs)}")
        changes = torch_objects.stored(changes, prefix="changed ")
        changed = Case(**given | tensors.like(changes, given))
        if self._signature is self._calls.own.signature:
            self._calls.cases.append(changed)
        return changed


def apply(rule: Callable[[Function, Case], Any], proxy: FunctionProxy, case: Case) -> Any:
    """Run an author's rule on the student's function, and return what the rule returns.

    The rule may crash on an unexpected result, such as a table that lacks a column. The same rule
    works on the reference, so the crash is blamed on the student and raised as a CallFault. But if
    the rule was given only arrays of fully declared shapes, its exception is raised unchanged.
    """
    calls = _Calls(proxy)
    try:
        return rule(Function(proxy, calls), copy_of(case))
    except Unmet as unmet:
        unmet.case = calls.as_used(case)
        raise
    except (CallFault, AssertionError, GraderFault, AuthorError):
        raise
    except Exception as error:
        if not calls.has_open_results:
            raise
        summary = f"{type(error).__name__}: {error}".splitlines()[0][:200]
        reason = because("unfit_for_rule", error_text=summary)
        raise proxy.fault(reason, got=calls.latest_result) from error


def _holds_tensors(value: Any) -> bool:
    for _, leaf in tree.leaves(value):
        if isinstance(leaf, TensorData) and leaf.dtype.kind == "f":
            return True
    return is_trained(value)


def _exception_names(given: Any) -> list[str]:
    if given and isinstance(given, tuple):
        names = []
        for exception in given:
            names += _exception_names(exception)
        return names
    if isinstance(given, str) and given.isidentifier():
        return [given]
    if not (isinstance(given, type) and issubclass(given, Exception)):
        raise AuthorError(
            "f.raises takes a class of exception, or the name of one that the stub defines: "
            '`with f.raises(ValueError):` or `with f.raises("NotFitted"):`'
        )
    return [given.__name__]
