"""Carries out each action on a student's function: a call, a minimisation, a count of lines."""

import copy
import importlib.util
import inspect
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np

from grader.runner.protocol import Action, CountLines, Evaluate, ListCalls, Minimise
from grader.runner.worker.loader import LoadedProgram

StudentFunction = Callable[..., Any]
_PLAIN = Evaluate()


def perform(
    action: Action, function: StudentFunction, arguments: list[Any], program: LoadedProgram
) -> Any:
    """Call a student's function as `action` directs, and return the value for the grader.

    For example, `Evaluate` gives the function's result, and `CountLines` gives the number of lines
    run. `program` is the loaded program that defines the function.
    """
    if isinstance(action, Minimise):
        return minimise(function, arguments, action.position)
    if isinstance(action, CountLines):
        return _count_lines(function, arguments, program.owns)
    if isinstance(action, ListCalls):
        return _list_calls(function, arguments, action.position)
    if isinstance(action, Evaluate) and action != _PLAIN:
        return _call_adapted(function, arguments, action, program.names)
    return function(*arguments)


def rehearse() -> None:
    """Run SciPy's minimiser in the host, so that workers are spared its slow first run."""
    if "scipy.optimize" in sys.modules:
        for _ in range(3):
            minimise(lambda x: (np.sum(np.exp(x) - 2 * x), np.exp(x) - 2), [np.zeros(3)], 0)


def _call_adapted(
    function: StudentFunction, arguments: list[Any], action: Evaluate, names: dict[str, Any]
) -> Any:
    """Call a function after converting its array arguments to the type in `action.arrays_as`.

    A student's function may read a global, such as `y`, instead of taking it as a parameter. If
    `action.as_globals` is `["y"]`, the last argument is therefore not passed, but stored in the
    global `y` until the call ends. `names` is the function's globals.
    """
    converters: dict[str, Callable[[Any], Any]] = {
        "arrays": np.asarray,
        "matrices": np.asmatrix,
        "tables": _as_table,
    }
    convert = converters[action.arrays_as]
    given = [convert(value) if isinstance(value, np.ndarray) else value for value in arguments]
    for position, name in action.own_functions:
        given[position] = names[name]
    count, before = len(given) - len(action.as_globals), dict(names)
    names.update(zip(action.as_globals, given[count:], strict=True))
    try:
        return function(*given[:count])
    finally:
        for name in action.as_globals:
            names.pop(name, None)
        names.update({name: before[name] for name in action.as_globals if name in before})


def _as_table(array: Any) -> Any:
    if importlib.util.find_spec("pandas") is None:
        return array.view(_LikeATable)
    import pandas

    return pandas.DataFrame(array) if array.ndim == 2 else pandas.Series(array)


class _LikeATable(np.ndarray):
    """A NumPy array that imitates a pandas table, for use when pandas is not installed."""

    def to_numpy(self) -> Any:
        return np.asarray(self)

    values = iloc = property(to_numpy)


def _count_lines(
    function: StudentFunction, arguments: list[Any], owns: Callable[[FrameType], bool]
) -> int:
    """Call a function, and count the lines that it executes, excluding those of nested calls.

    `owns(frame)` says whether a stack frame is running the student's code.
    """
    count = 0
    counted: set[FrameType] = set()

    def trace(frame: FrameType, event: str, _: Any) -> Any:
        nonlocal count
        # Its own lines and its comprehensions', and not those of functions that it calls.
        inline = frame.f_code.co_name.startswith("<") and frame.f_back in counted
        if owns(frame) and (inline or not counted or frame in counted):
            counted.add(frame)
            count += 1
            return trace
        return None

    sys.settrace(trace)
    try:
        function(*arguments)
    finally:
        sys.settrace(None)
    return count


def _list_calls(function: StudentFunction, arguments: list[Any], position: int) -> list[Any]:
    """Call a function whose argument at `position` is a callback, and record the callback's calls.

    Return the arguments of each of those calls.
    """
    calls = []

    def listed(*given: Any, **named: Any) -> Any:
        calls.append(copy.deepcopy(_in_order(arguments[position], given, named)))
        return arguments[position](*given, **named)

    function(*arguments[:position], listed, *arguments[position + 1 :])
    return calls


def _in_order(
    function: StudentFunction, given: tuple[Any, ...], named: dict[str, Any]
) -> tuple[Any, ...]:
    """Return a call's arguments in the order of the function's parameters, with defaults filled in.

    `given` holds the positional arguments, and `named` the keyword arguments.
    """
    try:
        bound = inspect.signature(function).bind(*given, **named)
    except (TypeError, ValueError):  # Not every library function says what it takes.
        return (*given, *named.values())
    bound.apply_defaults()
    return (*bound.args, *bound.kwargs.values())


def minimise(function: StudentFunction, arguments: list[Any], position: int) -> Any:
    """Return the value of the argument at `position` that minimises the function's first result.

    The second result must be the gradient. The search runs in the worker because it makes many
    calls.
    """
    from scipy.optimize import minimize

    def objective(point: Any) -> tuple[float, Any]:
        given = [*arguments[:position], point, *arguments[position + 1 :]]
        cost, gradient, *_ = function(
            *(a.copy() if isinstance(a, np.ndarray) else a for a in given)
        )
        if isinstance(gradient, list | tuple):
            gradient = np.concatenate([np.ravel(entry) for entry in gradient])
        return np.asarray(cost, float).item(), np.asarray(gradient, float).ravel()

    start = arguments[position]
    return minimize(
        objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 200, "ftol": 1e-7}
    ).x
