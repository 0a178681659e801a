"""A student's function as a check calls it: cases in, and results of the declared shapes out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from grader.authoring.case import Case, Signature
from grader.result import Status
from grader.runner.request import Budget, NotRecorded, Remote, Request, Stopped
from grader.values import codec
from grader.values.arrays import Array, as_array, in_shape, is_finite, split
from grader.values.show import shape_in_words
from grader.worker import messages
from grader.worker.messages import Action, Outcome, Raised


@dataclass(eq=False)
class Fault(Exception):
    """The student's function gave no usable answer."""

    message: str
    status: Status = "failed"
    raised: Raised | None = None
    got: Array | None = None
    well_shaped: bool = False  # but not finite
    task: str | None = None  # whose function it was, since a check may call several
    stopped: bool = False  # It broke a limit.
    blocked_by: str | None = None  # the task that has to work first


def blocked(task: str) -> Fault:
    return Fault(f"This needs a working `{task}`.", "blocked", blocked_by=task)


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


# Which version of another task's function a check asks for. "working" is the student's if that
# is right, and else the reference's.
Version = Literal["working", "as_written", "reference"]
Others = Callable[[str, Version, Budget], "Callee"]
_PLAIN_CALL = messages.Answer()


@dataclass(frozen=True)
class Callee:
    signature: Signature
    remote: Remote
    budget: Budget
    others: Others
    constant: frozenset[str] = frozenset()  # results that ignore the input, and so earn nothing

    def other(self, task: str, version: Version) -> "Callee":
        return self.others(task, version, self.budget)

    def answers(self, cases: Sequence[Case]) -> list[Answer]:
        pairs = zip(cases, self.outcomes(cases), strict=True)
        return [Answer(self._parts(case, outcome)) for case, outcome in pairs]

    def fault(self, message: str, **details: Any) -> Fault:
        return Fault(message, task=self.signature.name, **details)

    def outcomes(self, cases: Sequence[Case], action: Action = _PLAIN_CALL) -> list[Outcome]:
        return self.send([codec.encode(self.signature.arguments(case)) for case in cases], action)

    def send(self, calls: Sequence[bytes], action: Action = _PLAIN_CALL) -> list[Outcome]:
        try:
            return self.remote.send(Request(calls, self.budget, action))
        except NotRecorded as missing:
            raise blocked(missing.function) from None
        except Stopped as stop:
            message = f"`{stop.function}` {stop.clause}" + ("" if stop.clause[-1:] == "?" else ".")
            raise Fault(
                message, stop.status, stop.raised, task=self.signature.name, stopped=True
            ) from None

    def _parts(self, case: Case, outcome: Outcome) -> dict[str, Array | Fault]:
        name, returns = self.signature.name, self.signature.returns
        if outcome.raised:
            return dict.fromkeys(returns, self.fault("", raised=outcome.raised))
        if outcome.value is None:
            return dict.fromkeys(
                returns, self.fault(f"`{name}` returned None. Is `return` missing?")
            )
        values = split(outcome.value, len(returns))
        parts: dict[str, Array | Fault] = {}
        for index, part in enumerate(returns):
            if index >= len(values):
                parts[part] = self.fault(
                    f"`{name}` returned no `{part}`. It should return {len(returns)} things "
                    f"together: `return {', '.join(returns)}`."
                )
            elif part in self.constant:
                parts[part] = self.fault(
                    f"Your `{part}` is not worked out from the input: it is always the same, or "
                    "is an argument handed back.",
                    got=as_array(values[index]),
                )
            else:
                parts[part] = self.fit(part, values[index], self.signature.shape(part, case))
        return parts

    def fit(self, part: str, value: Any, shape: tuple[int, ...]) -> Array | Fault:
        array = as_array(value)
        if array is None:
            returns = ", ".join(self.signature.returns)
            return self.fault(
                f"`{part}` should be {shape_in_words(shape)}, and yours is not made of numbers "
                f"alone. `{self.signature.name}` should end with `return {returns}`."
            )
        shaped = in_shape(array, shape)
        if shaped is None:
            return self.fault(
                f"`{part}` should be {shape_in_words(shape)} here, and yours is "
                f"{shape_in_words(array.shape)}.",
                got=array,
            )
        if not is_finite(shaped):
            return self.fault(
                f"Your `{part}` holds {'nan' if np.isnan(shaped).any() else 'inf'}. That usually "
                "comes from the log of a number that is not positive, or a division by zero.",
                got=shaped,
                well_shaped=True,
            )
        return shaped
