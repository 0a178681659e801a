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
from grader.worker.messages import Action, Evaluate, Outcome, Raised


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

    def __init__(self, callee: "Callee", case: Case, outcome: Outcome) -> None:
        self._callee = callee
        self._case = case
        self._outcome = outcome

    def __getattr__(self, name: str) -> Any:
        returns = self._callee.signature.returns
        if name not in returns:
            raise AttributeError(f"the task returns {', '.join(returns)}, and no {name}")
        result = vars(self)[name] = self._callee.result(name, self._case, self._outcome)
        return result

    def __iter__(self) -> Iterator[Any]:
        return iter([getattr(self, name) for name in self._callee.signature.returns])


# Which version of another task's function a check asks for. "working" is the student's if that
# is right, and else the reference's.
Version = Literal["working", "as_written", "reference"]
Others = Callable[[str, Version, Budget], "Callee"]
_PLAIN_CALL = Evaluate()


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
        return [Answer(self, case, outcome) for case, outcome in pairs]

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

    def result(self, part: str, case: Case, outcome: Outcome) -> Array:
        """One of a call's results. Raises a Fault unless it is fit to be judged."""
        name, returns = self.signature.name, list(self.signature.returns)
        if outcome.raised:
            raise self.fault("", raised=outcome.raised)
        if outcome.value is None:
            raise self.fault(f"`{name}` returned None. Is `return` missing?")
        values, index = split(outcome.value, len(returns)), returns.index(part)
        if index >= len(values):
            raise self.fault(
                f"`{name}` returned no `{part}`. It should return {len(returns)} things "
                f"together: `return {', '.join(returns)}`."
            )
        if part in self.constant:
            raise self.fault(
                f"Your `{part}` is not worked out from the input: it is always the same, or is an "
                "argument handed back.",
                got=as_array(values[index]),
            )
        return self.fit(part, values[index], self.signature.shape(part, case))

    def fit(self, part: str, value: Any, shape: tuple[int, ...]) -> Array:
        array = as_array(value)
        if array is None:
            returns = ", ".join(self.signature.returns)
            raise self.fault(
                f"`{part}` should be {shape_in_words(shape)}, and yours is not made of numbers "
                f"alone. `{self.signature.name}` should end with `return {returns}`."
            )
        shaped = in_shape(array, shape)
        if shaped is None:
            raise self.fault(
                f"`{part}` should be {shape_in_words(shape)} here, and yours is "
                f"{shape_in_words(array.shape)}.",
                got=array,
            )
        if not is_finite(shaped):
            raise self.fault(
                f"Your `{part}` holds {'nan' if np.isnan(shaped).any() else 'inf'}. That usually "
                "comes from the log of a number that is not positive, or a division by zero.",
                got=shaped,
                well_shaped=True,
            )
        return shaped
