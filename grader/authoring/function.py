"""A student's function as a check sees it: called from afar, its results put in shape."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from grader.authoring.show import shape_in_words
from grader.result import Status
from grader.worker.wire import Outcome, Raised

Array = NDArray[np.float64]
_NUMERIC = (np.ndarray, float, int)


class Case(SimpleNamespace):
    """What a generator returned, as attributes."""


Shape = tuple[int, ...] | Callable[[Case], tuple[int, ...]]


@dataclass(frozen=True)
class Signature:
    name: str
    takes: Sequence[str]
    returns: Mapping[str, Shape]


@dataclass(eq=False)
class Fault(Exception):
    """The student's function gave no usable answer."""

    message: str
    status: Status = "failed"
    raised: Raised | None = None
    got: Array | None = None
    well_shaped: bool = False  # but not finite
    final: bool = False  # The function is not to be called again.
    blocked_by: str | None = None


class Transport(Protocol):
    def __call__(self, calls: list[list[Any]], **how: Any) -> list[Outcome]: ...


class Named(Protocol):
    @property
    def name(self) -> str: ...


class Answer:
    """Several results, by name or unpacked. A bad one fails only the checks that use it."""

    def __init__(self, parts: dict[str, Array | Fault]) -> None:
        self._parts = parts

    def __getattr__(self, name: str) -> Any:
        if name not in self._parts:
            raise AttributeError(f"the task returns {', '.join(self._parts)}, and no {name}")
        if isinstance(part := self._parts[name], Fault):
            raise part
        return part

    def __iter__(self) -> Iterator[Any]:
        return iter([getattr(self, name) for name in self._parts])


@dataclass
class Function:
    """Call it with a case, changes to a case, or both: `f(case, lambda_=0)`.

    Results come back as finite float arrays of the declared shapes. Anything else fails the check.
    """

    _signature: Signature
    _transport: Transport
    _colleague: Callable[[str, bool], "Function"]
    _inert: frozenset[str] = field(default_factory=frozenset)

    def __call__(self, case: Case | None = None, /, **changes: Any) -> Any:
        answer = self._answers([self._changed(case, changes)])[0]
        names = list(self._signature.returns)
        return answer if len(names) > 1 else getattr(answer, names[0])

    def using(self, task: Named, *, as_written: bool = False) -> "Function":
        """The student's function for an earlier task.

        If that one is faulty, the key supplies what the reference answered, so that the fault is
        not paid for twice. Where the calls depend on the student's results, pass `as_written`.
        """
        return self._colleague(task.name, as_written)

    def minimise(self, over: str, case: Case | None = None, /, **changes: Any) -> Array:
        """The argument `over` at which SciPy, starting from the case, finds the least cost."""
        case = self._changed(case, changes)
        position = self._signature.takes.index(over)
        list(self._answers([case])[0])  # Bad results are better explained from one plain call.
        value = self._value([self._arguments(case)], minimise=position)
        best = self._fit(over, value, np.shape(getattr(case, over)))
        if isinstance(best, Fault):
            raise Fault(f"Minimising your `{self._signature.name}` did not give finite numbers.")
        return best

    def lines_run(self, case: Case | None = None, /, **changes: Any) -> int:
        """How many lines of the student's code one call runs. Loops make it grow."""
        count = self._value([self._arguments(self._changed(case, changes))], count_lines=True)
        return count if isinstance(count, int) else 0

    def _value(self, calls: list[list[Any]], **how: Any) -> Any:
        [outcome] = self._transport(calls, **how)
        if outcome.raised:
            raise Fault("", raised=outcome.raised)
        return outcome.value

    def _changed(self, case: Case | None, changes: dict[str, Any]) -> Case:
        if case is None or not changes:
            return case or Case(**changes)
        if unknown := changes.keys() - vars(case).keys() - set(self._signature.takes):
            raise TypeError(f"{self._signature.name} takes no {min(unknown)}")
        return Case(**{**vars(case), **changes})

    def _arguments(self, case: Case) -> list[Any]:
        try:
            return [getattr(case, name) for name in self._signature.takes]
        except AttributeError as error:
            raise TypeError(
                f"{self._signature.name} takes {error.name}, which the check's generator must give"
            ) from None

    def _answers(self, cases: Sequence[Case]) -> list[Answer]:
        outcomes = self._transport([self._arguments(case) for case in cases])
        return [Answer(self._parts(*pair)) for pair in zip(cases, outcomes, strict=True)]

    def _parts(self, case: Case, outcome: Outcome) -> dict[str, Array | Fault]:
        name, returns = self._signature.name, self._signature.returns
        if outcome.raised:
            return dict.fromkeys(returns, Fault("", raised=outcome.raised))
        if outcome.value is None:
            return dict.fromkeys(returns, Fault(f"`{name}` returned None. Is `return` missing?"))
        values = split(outcome.value, len(returns))
        parts: dict[str, Array | Fault] = {}
        for index, (part, shape) in enumerate(returns.items()):
            if index >= len(values):
                parts[part] = Fault(
                    f"`{name}` returned no `{part}`. It should return {len(returns)} things "
                    f"together: `return {', '.join(returns)}`."
                )
            elif part in self._inert:
                parts[part] = Fault(
                    f"Your `{part}` is not worked out from the input: it is always the same, or "
                    "is an argument handed back.",
                    got=as_array(values[index]),
                )
            else:
                parts[part] = self._fit(
                    part, values[index], shape(case) if callable(shape) else shape
                )
        return parts

    def _fit(self, part: str, value: Any, shape: tuple[int, ...]) -> Array | Fault:
        array = as_array(value)
        if array is None:
            returns = ", ".join(self._signature.returns)
            return Fault(
                f"`{part}` should be {shape_in_words(shape)}, and yours is not made of numbers "
                f"alone. `{self._signature.name}` should end with `return {returns}`."
            )
        if array.shape != shape:
            if not isinstance(shape, tuple):
                raise TypeError(f"the shape of {part} must be a tuple, such as ({shape},)")
            if array.squeeze().shape != tuple(length for length in shape if length != 1):
                return Fault(
                    f"`{part}` should be {shape_in_words(shape)} here, and yours is "
                    f"{shape_in_words(array.shape)}.",
                    got=array,
                )
            array = array.reshape(shape)
        if not (
            np.count_nonzero(np.isfinite(array)) == array.size if shape else math.isfinite(array)
        ):
            return Fault(
                f"Your `{part}` holds {'nan' if np.isnan(array).any() else 'inf'}. That usually "
                "comes from the log of a number that is not positive, or a division by zero.",
                got=array,
                well_shaped=True,
            )
        return array


def split(value: Any, count: int) -> list[Any]:
    """A function that returns less than it should is taken to return the first things."""
    if count == 1 or not isinstance(value, list):
        return [value]
    if len(value) != count and all(isinstance(item, int | float) for item in value):
        return [value]
    return value[:count]


def as_array(value: Any) -> Array | None:
    """Lists, columns, booleans and lists of one-element arrays are all as good as arrays."""
    if isinstance(value, _NUMERIC):
        return np.array(value, float)
    if not isinstance(value, list):
        return None
    if all(type(item) is float for item in value):
        return np.array(value)
    items = [item.squeeze() for item in map(as_array, value) if item is not None]
    if len(items) < len(value) or len({item.shape for item in items}) > 1 or items[0].ndim > 8:
        return None
    return np.array(items)
