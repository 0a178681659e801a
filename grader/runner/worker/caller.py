"""Makes the calls that are asked of one program, and keeps the objects that stay behind."""

import operator
import zlib
from collections.abc import Callable, Iterator, MappingView
from functools import partial
from types import MethodType
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from grader.runner import protocol
from grader.runner.protocol import (
    Action,
    Evaluate,
    Keep,
    Outcome,
    Plan,
    PlanStep,
    Raised,
    Setup,
    Watch,
    WithEdits,
)
from grader.runner.worker import (
    actions,
    exceptions,
    frameworks,
    importing,
    surroundings,
    tensor_watch,
)
from grader.runner.worker.exceptions import Undefined
from grader.runner.worker.loader import LoadedProgram
from grader.values import codec, tables, tensors, torch_objects, tree
from grader.values.code import AuthorCode, Built
from grader.values.packing import ResultPacker
from grader.values.special import CodecFault, Handle, Opaque
from grader.values.tensors import TensorData
from grader.values.torch_objects import TorchObject

_OWN_FUNCTION = PlanStep(0, "", b"")


class Caller:
    """Calls one loaded program's function, and keeps the objects that later calls may refer to."""

    def __init__(self, program: LoadedProgram, setup: Setup) -> None:
        self.program = program
        self._setup = setup
        self._objects: dict[int, list[Any]] = {}
        self._steps: dict[int, PlanStep] = {}  # those of the call that is being made
        self._built: Built = {}
        self._is_watching = False
        self._is_trying_an_edit = False

    def outcome(self, encoded: bytes, action: Action, index: int = 0) -> Outcome:
        """Decode and run one call of the student's function, and return its outcome.

        `action` says how to run it, for example with tracing. If `action` holds a list of trial
        fixes to the student's code, the fix at `index` is applied.
        """
        self.program.importer.activate()
        hooks, self._is_watching = self.program.hooks, isinstance(action, Watch)
        self._is_trying_an_edit = isinstance(action, WithEdits)
        if isinstance(action, Watch):
            hooks.begin(action.work_limit)
            with tensor_watch.uncompiled(), hooks.noting_warnings():
                outcome = self._outcome(encoded, action.action)
            return replace(outcome, value=hooks.watched())
        if isinstance(action, WithEdits):
            hooks.begin(action.work_limit, action.trials[index])
            with tensor_watch.uncompiled():
                outcome = self._outcome(encoded, action.action)
            return replace(outcome, work=hooks.work)
        return self._outcome(encoded, action)

    def _outcome(self, encoded: bytes, action: Action) -> Outcome:
        call = protocol.decode(encoded)
        seed = call.seed if isinstance(call, Plan) else "own"
        if seed == "common":
            surroundings.seed(0)
        elif seed == "own" and self._setup.seeds_each_call:
            surroundings.seed(zlib.crc32(encoded))
        self._built = {}
        if isinstance(call, list):
            return self._last(_OWN_FUNCTION, call, action, only_numbers=True)
        self._steps = {step.number: step for step in call.steps}
        *earlier, last = call.steps
        for step in earlier:
            try:
                self._prepare(step)
            except BaseException as error:
                if not (step.may_fail and isinstance(error, Exception)):
                    return Outcome(raised=replace(self._describe(error), earlier=step.task))
        arguments = codec.decode(last.arguments)
        return self._last(last, arguments, action, only_numbers=call.only_numbers)

    def _prepare(self, step: PlanStep) -> None:
        """Run a set-up step, such as making an object, and keep its results for later steps."""
        self._objects.pop(step.number, None)
        result = self._function(step)(*self._real(codec.decode(step.arguments)))
        self._objects[step.number] = _results(result, step.results)
        if len(self._objects[step.number]) < step.results:
            raise TypeError(f"{step.task} should return {step.results} things")

    def _last(
        self, step: PlanStep, arguments: list[Any], action: Action, *, only_numbers: bool
    ) -> Outcome:
        """Make the graded call, which follows any preparatory calls, and return its outcome.

        The outcome also says which arguments the call changed in place. `only_numbers` means that
        only numbers are expected, so a table is sent back as an array.
        """
        packer = ResultPacker(self._setup.limits.result_mb, only_numbers=only_numbers)
        value = raised = None
        before, left = [], {}
        try:
            if not protocol.is_numbers(arguments):
                arguments = self._real(arguments)
            is_a_result = step.operation not in ("run", "differentiate")
            before = list(map(_state, arguments)) if is_a_result else []
            self.program.stand_ins.begin_call(self._object(Handle(*step.on)) if step.on else None)
            result = actions.perform(action, self._function(step), arguments, self.program)
            if step is not _OWN_FUNCTION and is_a_result and isinstance(action, Evaluate | Keep):
                self._objects[step.number] = _results(result, step.results)
                left = packer.pack(self._left_by(step, result, arguments), -1)
                result = self._to_send(step, result)
            value = packer.pack(result)
        except BaseException as error:
            raised = self._describe(error)
        changed = [i for i, state in enumerate(before) if state != _state(arguments[i])]
        return Outcome(value, raised, changed=changed, left=left)

    def _describe(self, error: BaseException) -> Raised:
        if self._is_trying_an_edit:
            return exceptions.only_the_type(error)
        raised = self.program.describe(error)
        if self._is_watching and raised.name:
            return replace(raised, near=exceptions.nearest(error, raised.name))
        return raised

    def _real(self, arguments: list[Any]) -> list[Any]:
        """Return the arguments, with each placeholder in them replaced by the real object.

        A Handle becomes the object that it refers to. An AuthorCode, which holds source code,
        becomes the function or class that the source defines. A TensorData becomes a tensor.
        """
        return [a if type(a) in protocol.NUMBERS else tree.mapped(a, self._made) for a in arguments]

    def _made(self, value: Any) -> Any:
        if isinstance(value, Handle):
            return self._object(value)
        if not isinstance(value, TensorData | TorchObject):
            return value.build(self._built) if isinstance(value, AuthorCode) else value
        try:
            return value.build(self._built)
        except (ImportError, MemoryError):
            raise
        except Exception as error:
            raise CodecFault from error

    def _object(self, handle: Handle) -> Any:
        return self._objects[handle.step][handle.index]

    def _function(self, step: PlanStep) -> Callable[..., Any]:
        """Return the function to call for one step of a multi-step call to the student's code."""
        if step.operation == "keep":
            return lambda value: value
        instance = self._object(Handle(*step.on)) if step.on else None
        if step.operation in ("describe weights", "give weights"):
            return partial(self._with_weights, step, instance)
        function: Callable[..., Any]
        function = _member(instance, step) if step.on else self.program.function(step.task)
        is_called = step.operation not in ("get", "set")
        self.program.watch.begin(step.task, function if is_called else None)
        if step.operation == "run":
            return lambda script, inputs: script(function, **inputs)
        if step.keywords:
            function = partial(_with_keywords, function, step.keywords)
        if step.operation == "differentiate":
            return partial(frameworks.differentiate, function, instance, step.results)
        return function

    def _with_weights(self, step: PlanStep, instance: Any, *arguments: Any) -> Any:
        """Describe the weights of the reference's module, or give them to a student's."""
        from grader.runner.worker.deep import weights

        assert step.on
        constructor = self._steps[step.on[0]]

        def make() -> Any:
            return self._function(constructor)(*self._real(codec.decode(constructor.arguments)))

        def call(module: Any, encoded: bytes, change: Callable[[Any], Any]) -> Any:
            probe = msgspec.msgpack.decode(encoded, type=PlanStep)
            given = tree.mapped(self._real(codec.decode(probe.arguments)), change)
            self.program.stand_ins.begin_call(module)
            return call_method(module, probe, given)

        # The spare instances are no part of the student's call, and share nothing with it.
        built, self._built = self._built, {}
        work = weights.give if step.operation == "give weights" else weights.describe
        try:
            with self.program.hooks.unobserved(), surroundings.unheard(self._setup.limits):
                return work(instance, make, call, *arguments)
        finally:
            self._built = built

    def _left_by(self, step: PlanStep, result: Any, arguments: list[Any]) -> dict[str, Any]:
        """Return, by name, the values that a call left in its arguments and in its object.

        They are the arguments that the call is meant to change in place (`step.altered`), and the
        wanted attributes of the student's object (`step.attributes`). For a constructor, that
        object is `result`.
        """
        instance = self._object(Handle(*step.on)) if step.on else result
        left = {name: torch_objects.state_of(arguments[place]) for name, place in step.altered}
        for name in step.attributes:
            if hasattr(instance, name):
                left[name] = getattr(instance, name)
        return left

    def _to_send(self, step: PlanStep, result: Any) -> Any:
        """Return the value to send back to the grader for `result`, which the call `step` gave.

        Each object that stays in the worker is replaced by an `Opaque` placeholder. Return None if
        the step declares no results.
        """
        if step.on and result is self._object(Handle(*step.on)):
            return Opaque(protocol.ITSELF)
        if step.on and not step.task:
            result = self._with_objects_kept(step, result, self._object(Handle(*step.on)))
        if not step.results or result is None:
            return None
        if not step.kept:
            return result
        sent = [
            Opaque(type(value).__name__, callable(value)) if index in step.kept else value
            for index, value in enumerate(self._objects[step.number])
        ]
        return sent if len(sent) > 1 else sent[0]

    def _with_objects_kept(self, step: PlanStep, result: Any, instance: Any) -> Any:
        """Prepare what an undeclared method or an operator of `instance` gave, for sending.

        Objects of its own class stay in the worker, even if they could pass for arrays.
        """
        if isinstance(instance, MethodType):  # A rule gets the method first, and then calls it.
            instance = instance.__self__

        def kept(value: Any) -> Any:
            return Opaque(type(value).__name__) if _is_akin(value, instance) else value

        def sent(value: Any) -> Any:
            return tree.mapped(value, kept) if hasattr(type(instance), "__array__") else kept(value)

        if isinstance(result, Iterator | MappingView):
            items: list[Any] = []
            self._objects[step.number] = [items]  # Sending uses it up, and its items may be wanted.
            return map(sent, _noted(result, items))
        # An attribute such as `.grad` is read for its numbers.
        return result if step.operation == "get" and _is_akin(result, instance) else sent(result)


def call_method(instance: Any, step: PlanStep, arguments: list[Any]) -> list[Any]:
    """Call the method that `step` names, with these arguments, and list its results."""
    result = _with_keywords(_member(instance, step), step.keywords, *arguments)
    return _results(result, step.results)


def _results(result: Any, count: int) -> list[Any]:
    return list(result[:count]) if count > 1 and isinstance(result, list | tuple) else [result]


def _noted(iterable: Any, items: list[Any]) -> Iterator[Any]:
    """Yield an iterable's items, and append each to `items`."""
    for item in iterable:
        items.append(item)
        yield item


def _is_akin(result: Any, instance: Any) -> bool:
    """Say whether two objects are of one of the student's classes, or of it and its subclass."""
    is_related = isinstance(result, type(instance)) or isinstance(instance, type(result))
    return is_related and importing.is_own(type(result).__module__)


def _member(instance: Any, step: PlanStep) -> Any:
    """Return the callable for `step`: a method call, or an attribute access, on `instance`.

    For a call, it is the method that the step names, or `instance` itself if the step names none.
    To read or write an attribute, it is `getattr` or `setattr` bound to `instance`.
    """
    if step.operation == "operate":
        return _items if step.method == ("items",) else getattr(operator, step.method[0])
    if step.operation in ("get", "set"):
        return partial(getattr if step.operation == "get" else _set_attribute, instance)
    if not step.method:
        return instance
    for name in step.method:
        if hasattr(instance, name):
            return getattr(instance, name)
    # As with functions, neither letter case nor underscores inside the name matter.
    wanted = {name.replace("_", "").lower() for name in step.method if name[:2] != "__"}
    for name in dir(type(instance)):
        if name[0] != "_" and name.replace("_", "").lower() in wanted:
            return getattr(instance, name)
    raise Undefined(f"{type(instance).__name__} has no method {step.method[0]}")


def _set_attribute(instance: Any, name: str, value: Any) -> None:
    if name == "training" and torch_objects.is_torch_object(instance):
        instance.train(value)  # which sets it on the layers inside too
    else:
        setattr(instance, name, value)


def _items(iterable: Any) -> list[Any]:
    return list(iter(iterable))  # `list` alone would call `__len__`, which may be unwritten.


def _with_keywords(function: Callable[..., Any], keywords: tuple[str, ...], *arguments: Any) -> Any:
    """Call a function, passing the last arguments as keyword arguments named by `keywords`.

    An argument whose keyword is "" is left out.
    """
    count = len(arguments) - len(keywords)
    named = dict(zip(keywords, arguments[count:], strict=True))
    named.pop("", None)
    return function(*arguments[:count], **named)


def _state(argument: Any) -> Any:
    """Return a snapshot of an argument, to compare before and after a call to detect changes.

    Changes to a random generator are ignored.
    """
    if type(argument) is np.ndarray and not argument.dtype.hasobject:
        return argument.shape, argument.tobytes()
    if isinstance(argument, (float, int, str)):
        return None
    try:
        return codec.encode(tree.mapped(argument, _data_only))
    except Exception:  # So it is no longer the data that was passed.
        return None


def _data_only(leaf: Any) -> Any:
    if tensors.framework_of(leaf):
        return tensors.entries_of(leaf)
    is_data = isinstance(leaf, np.ndarray | np.generic | float | int | str | set)
    return leaf if is_data or tables.is_table(leaf) else None
