"""Functions and methods that answer in place of a student's faulty helpers."""

import functools
import gc
import importlib
import inspect
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from types import FunctionType, MethodType
from typing import Any

from grader.runner.protocol import HelperCall, RecordedCall, StandIn
from grader.runner.worker import frameworks, helper_calls
from grader.values import codec, tree
from grader.values.special import NotPlain

Ask = Callable[[HelperCall], bytes | None]
_MOST_MISSES = 20  # in one graded call, after which the grader is asked no more
_MOST_RECORDED = 1 << 20  # bytes, in one graded call


class StandIns:
    """Installs one program's stand-ins, and keeps track of the calls that they answer.

    `ask` sends a call to the grader, and returns the answer from the key or None.
    """

    def __init__(self, ask: Ask) -> None:
        self.answered: set[str] = set()  # tasks
        self.unanswered: set[str] = set()
        self._ask = functools.lru_cache(4)(ask)  # A loop often repeats its last call.
        self._recorded: list[RecordedCall] = []
        self._room = _MOST_RECORDED
        self._misses = 0
        self._declared: set[str] | None = None  # attributes, once a method has a stand-in
        self._instance: Any = None  # on which the graded method was called
        self._state: bytes | None = None  # of that instance, when the call began

    def put(
        self, names: dict[str, Any], name: str, stand_in: StandIn, files: Container[str]
    ) -> None:
        """Replace the helper called `name` in `names`, a module's globals, with a stand-in.

        If the helper is a method, `name` is the name of its class. The method is replaced only if
        it was defined in one of `files`, the paths of the student's code. A function from those
        files is also replaced in any dict that holds it, as when a decorator has registered it.
        """
        own = names.get(name)
        if stand_in.method is None:
            if name not in names or (callable(own) and not isinstance(own, StandInFunction | type)):
                registries = _dicts_holding(own) if _is_written_in(files, own) else []
                names[name] = StandInFunction(stand_in, own, self)
                for registry, key in registries:
                    registry[key] = names[name]
            return
        for spelling in stand_in.method:
            method = inspect.getattr_static(own, spelling, None)
            if _is_written_in(files, method) and isinstance(own, type):
                setattr(own, spelling, StandInFunction(stand_in, method, self))
                self._declared = set(stand_in.attributes)
                frameworks.remember_settings(own, stand_in.settings)

    def begin_call(self, instance: Any) -> None:
        """Reset the stand-ins' limits, before a new call of the student's function.

        Each call may make only so many failed look-ups of a helper's answer in the key, and record
        only so many bytes of answers for a new key. `instance` is the object whose method will be
        called, or None for a plain function.
        """
        self._misses, self._room = 0, _MOST_RECORDED
        self._instance, self._state = instance, self._undeclared_state(instance)

    def take_tasks(self) -> tuple[list[str], list[str]]:
        """Return the helpers whose stand-ins answered a call, and those whose stand-ins did not.

        Each is a sorted list of task names, covering the calls made since this method was last
        called.
        """
        taken = sorted(self.answered), sorted(self.unanswered)
        self.answered, self.unanswered = set(), set()
        return taken

    def take_recorded(self) -> list[RecordedCall]:
        """Return the helper calls recorded so far, and clear the record."""
        taken, self._recorded = self._recorded, []
        return taken

    @property
    def is_exhausted(self) -> bool:
        """Whether too many look-ups have failed in this call, or too much has been recorded."""
        return self._misses >= _MOST_MISSES or self._room <= 0

    def describe(self, stand_in: StandIn, arguments: list[Any], instance: Any) -> HelperCall | None:
        """Summarise a call to a helper, so that its answer can be stored or looked up in the key.

        Return None if too many look-ups have failed, or too many answers have been recorded. If the
        helper is a method, the summary includes those attributes of `instance` that the task
        declares. Return None if any other attribute may have changed, since that could change the
        answer.
        """
        if self.is_exhausted:
            return None
        if stand_in.method is not None:
            # The declared attributes count as arguments. Any other might have been set wrongly
            # by this very caller, unless it is just as the earlier tasks left it.
            if instance is not self._instance or self._state is None:
                return None
            if self._undeclared_state(instance) != self._state:
                return None
            arguments = [*arguments, *(vars(instance).get(name) for name in stand_in.attributes)]
        return helper_calls.describe(stand_in.task, arguments)

    def look_up(self, call: HelperCall) -> bytes | None:
        """Fetch the reference's encoded answer to a helper call from the grader, or None."""
        answer = self._ask(call)
        self._misses += answer is None
        return answer

    def record(self, call: HelperCall, answer: bytes) -> None:
        """Record the reference's answer to a call of a helper, to be stored in the key."""
        self._room -= len(call.sketch) + len(answer)
        self._recorded.append(RecordedCall(call, answer))

    def _undeclared_state(self, instance: Any) -> bytes | None:
        if self._declared is None or not hasattr(instance, "__dict__"):
            return None
        state = {name: v for name, v in vars(instance).items() if name not in self._declared}
        try:
            return codec.encode(state) if helper_calls.is_data(state) else None
        except NotPlain:
            return None


class StandInFunction:
    """A callable that replaces a student's helper, and gets results from a library or the key.

    If it has no result for a call, `stand_in.source` decides whether it returns zeros or calls
    `own`, the student's original helper. `every` is the object that manages all the program's
    stand-ins.
    """

    def __init__(self, stand_in: StandIn, own: Callable[..., Any] | None, every: StandIns) -> None:
        self.__name__ = stand_in.task
        self._stand_in = stand_in
        self._own = own
        self._every = every
        is_method = own is not None and stand_in.method is not None
        self._signature = _signature(functools.partial(own, None) if own and is_method else own)
        parameters = self._signature.parameters.values() if self._signature else ()
        by_position = [one.name for one in parameters if one.kind == one.POSITIONAL_OR_KEYWORD]
        self._is_like_the_task = by_position == list(stand_in.takes)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None or self._stand_in.method is None:
            return self
        return MethodType(self, instance)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_own"), name)

    def __call__(self, *given: Any, **named: Any) -> Any:
        stand_in = self._stand_in
        is_method = stand_in.method is not None and bool(given)
        instance, arguments = (given[0], given[1:]) if is_method else (None, given)
        ordered: list[Any] | None
        if self._is_like_the_task and len(arguments) == len(stand_in.takes) and not named:
            ordered = list(arguments)  # as it usually is, and binding them would take longer
        elif self._signature:
            ordered = _as_declared(self._signature, stand_in.takes, arguments, named)
        else:
            ordered = _as_the_task_has_them(stand_in.takes, arguments, named)
        own = functools.partial(self._call_own, given, named)
        if not self._accepts_keywords(named):
            ordered = None  # That is the caller's own bug, which no answer may hide.
        if stand_in.library:
            return own() if ordered is None else self._from_library(stand_in.library, ordered)
        call = None
        if ordered is not None and stand_in.source != "zeros":
            if frameworks.is_a_tensor_call(ordered, instance):
                swapped = functools.partial(self._call_own_swapping, given, named)
                if answer := frameworks.answer(self._every, stand_in, ordered, instance, swapped):
                    return answer[0]
            with suppress(Exception):  # A student's argument may be anything at all.
                call = self._every.describe(stand_in, ordered, instance)
        if stand_in.source == "recording":
            return self._recording(call, ordered or [], instance, own) if call else own()
        return self._from_key(call, ordered or [], own)

    def _accepts_keywords(self, named: dict[str, Any]) -> bool:
        """Say whether a call's keyword arguments, `named`, are ones that the helper could take.

        If the student's own helper runs, they must be its parameters. Otherwise they may also be
        the task's.
        """
        stand_in = self._stand_in
        if self._signature is None:  # Nothing shows what the student would have called them.
            return bool(stand_in.library) or named.keys() <= set(stand_in.takes)
        known = set(self._signature.parameters)
        if stand_in.source != "key, or own":
            known.update(stand_in.takes)
        return named.keys() <= known

    def _call_own(self, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
        if self._own is None:
            raise NameError(f"name '{self._stand_in.task}' is not defined")
        return self._own(*given, **named)

    def _call_own_swapping(
        self, given: tuple[Any, ...], named: dict[str, Any], swap: Callable[[Any], Any]
    ) -> Any:
        return self._call_own(*tree.mapped((given, named), swap))

    def _from_library(self, library: str, arguments: list[Any]) -> Any:
        self._every.answered.add(self._stand_in.task)
        module, function = library.split(":")
        return getattr(importlib.import_module(module), function)(*arguments)

    def _from_key(
        self, call: HelperCall | None, arguments: list[Any], own: Callable[[], Any]
    ) -> Any:
        stand_in = self._stand_in
        if call and (answer := self._every.look_up(call)):
            self._every.answered.add(stand_in.task)
            return helper_calls.apply_answer(answer, arguments)
        self._every.unanswered.add(stand_in.task)
        if stand_in.source == "key, or own" or stand_in.method is not None:
            return own()
        return 0.0 if stand_in.results == 1 else (0.0,) * stand_in.results

    def _recording(
        self, call: HelperCall, arguments: list[Any], instance: Any, own: Callable[[], Any]
    ) -> Any:
        before = [codec.encode(argument) for argument in arguments]
        attributes = self._attributes(instance)
        result = own()
        answer = helper_calls.encode_answer(result, arguments, before)
        if answer and self._attributes(instance) == attributes:  # No answer could set those.
            self._every.record(call, answer)
        return result

    def _attributes(self, instance: Any) -> bytes:
        return b"" if instance is None else codec.encode(vars(instance))


def _is_written_in(files: Container[str], value: Any) -> bool:
    """Say whether a value is a function that was defined in one of these files."""
    return isinstance(value, FunctionType) and value.__code__.co_filename in files


def _dicts_holding(function: Any) -> list[tuple[dict[Any, Any], Any]]:
    """List each dict that has this function as a value, with the key that it is under.

    A module's globals are left out, since another name there may be the graded function's.
    """
    found = []
    for holder in gc.get_referrers(function):
        if isinstance(holder, dict) and "__builtins__" not in holder:
            found += [(holder, key) for key, value in holder.items() if value is function]
    return found


def _signature(own: Callable[..., Any] | None) -> inspect.Signature | None:
    """Return the signature of the function `own`, or None if it has none or starts with `*args`."""
    try:
        signature = inspect.signature(own)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return None
    kinds = [parameter.kind for parameter in signature.parameters.values()]
    return None if kinds[:1] == [inspect.Parameter.VAR_POSITIONAL] else signature


def _as_declared(
    signature: inspect.Signature,
    takes: Sequence[str],
    arguments: tuple[Any, ...],
    named: dict[str, Any],
) -> list[Any] | None:
    """Return the arguments of a call as one list, in the order that the task declares them.

    `takes` names the task's parameters, and `signature` is that of the student's function, which
    may name them differently. Return None if the call does not fit, as when it gives a non-default
    value to a parameter that the student added.
    """
    try:
        bound = signature.bind(*arguments, **named)
    except TypeError:
        return _as_the_task_has_them(takes, arguments, named)
    parameters = signature.parameters
    meant = list(takes) if parameters.keys() >= set(takes) else list(parameters)[: len(takes)]
    for name, value in bound.arguments.items():
        if name not in meant and not _is_default(value, parameters[name].default):
            return None
    bound.apply_defaults()
    return [bound.arguments[name] for name in meant] if len(meant) == len(takes) else None


def _as_the_task_has_them(
    takes: Sequence[str], arguments: tuple[Any, ...], named: dict[str, Any]
) -> list[Any] | None:
    rest = takes[len(arguments) :]
    if len(arguments) + len(named) != len(takes):
        return None
    if named.keys() == set(rest):
        return [*arguments, *(named[name] for name in rest)]
    if len(named) == 1 and named.keys().isdisjoint(takes):  # It can be meant for nothing else.
        return [*arguments, *named.values()]
    return None


def _is_default(value: Any, default: Any) -> bool:
    return value is default or (isinstance(value, int | float | str) and value == default)
