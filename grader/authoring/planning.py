"""Turns a case into the steps that a worker takes: the earlier tasks, and then the call."""

import itertools
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from grader.authoring.case import ATTRIBUTE
from grader.authoring.signature import Signature
from grader.errors import Slip
from grader.values import codec
from grader.values.special import Held, NotPlain
from grader.worker.plan import PlanStep


def encode_arguments(task: str, arguments: list[Any]) -> bytes:
    try:
        return codec.encode_arguments(arguments)
    except NotPlain as error:
        raise Slip(f"{task} cannot be passed {error}") from None


def step_for(signature: Signature, number: int, arguments: list[Any], on: Held | None) -> PlanStep:
    positions = {name: position for position, name in enumerate(signature.parameters)}
    return PlanStep(
        number,
        signature.name,
        encode_arguments(signature.name, arguments),
        keywords=signature.keywords,
        on=(on.step, on.index) if on and signature.method else None,
        method=signature.method,
        results=len(signature.returns),
        kept=signature.kept,
        attributes=tuple(signature.sets) if signature.owner else (),
        altered=() if signature.owner else tuple((n, positions[n]) for n in signature.sets),
    )


class Planner:
    """Without `numbers`, steps get negative ones, which no lasting object has."""

    def __init__(self, values: Mapping[str, Any], numbers: Iterator[int] | None = None) -> None:
        self.steps: list[PlanStep] = []
        self.instances: dict[str | None, Held] = {}  # by class
        self._values = dict(values)
        self._given = set(values)
        self._numbers = numbers or itertools.count(-1, -1)

    def prepare(self, signature: Signature, without: Collection[str] = ()) -> None:
        for earlier in signature.needed(self._given):
            if earlier.name in without and earlier.is_replaced_by(self._given):
                continue
            self.call(earlier)
            if earlier.owner and earlier.owner == signature.owner:
                self.set_attributes(earlier)

    def call(self, signature: Signature) -> None:
        arguments, number = signature.arguments(self._values), next(self._numbers)
        step = step_for(signature, number, arguments, self.instances.get(signature.owner))
        if signature.optional:
            step = replace(step, keywords=signature.keywords_for(self._values))
        if signature.is_replaced_by(self._given):
            step = replace(step, may_fail=True)
        self.steps.append(step)
        if signature.owner == signature.name:
            self.instances[signature.owner] = Held(number)
        for index, name in enumerate(signature.returns):
            if name not in self._given:
                self._values[name] = Held(number, index)

    def set_attributes(self, signature: Signature) -> None:
        """All that the case gives, on a new instance; and again those that a method has set."""
        on = self.instances[signature.owner]
        for key, value in self._values.items():
            name = key.removeprefix(ATTRIBUTE)
            if name != key and (name in signature.sets or not signature.method):
                arguments = encode_arguments(signature.name, [name, value])
                number, place = next(self._numbers), (on.step, on.index)
                step = PlanStep(number, signature.name, arguments, on=place, operation="set")
                self.steps.append(replace(step, may_fail=True))  # It may be a property.
