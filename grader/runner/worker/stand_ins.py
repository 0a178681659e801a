"""A function that answers in place of a student's faulty helper."""

import importlib
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from grader.runner.protocol import StandIn


class StandInFunction:
    """It answers the calls that mean what the task means. Any other goes to the student's own."""

    def __init__(self, stand_in: StandIn, own: Callable[..., Any] | None, used: set[str]) -> None:
        self.__name__ = stand_in.task
        self._stand_in = stand_in
        self._own = own
        self._used = used
        self._signature = _signature(own)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        stand_in = self._stand_in
        if stand_in.library is None:
            self._used.add(stand_in.task)
            return 0.0 if stand_in.results == 1 else (0.0,) * stand_in.results
        if self._signature:
            ordered = _as_declared(self._signature, stand_in.takes, arguments, named)
        else:
            ordered = _as_the_task_has_them(stand_in.takes, arguments, named)
        if ordered is None and self._own:
            return self._own(*arguments, **named)
        if ordered is None:
            raise NameError(f"name '{stand_in.task}' is not defined")
        self._used.add(stand_in.task)
        module, function = stand_in.library.split(":")
        return getattr(importlib.import_module(module), function)(*ordered)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_own"), name)


def _signature(own: Callable[..., Any] | None) -> inspect.Signature | None:
    """None if it says nothing of what the arguments mean."""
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
    """The student's own function may have other names for its parameters, or more of them."""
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
