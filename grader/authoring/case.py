"""The inputs of one call, and what a task takes and returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any


class Case(SimpleNamespace):
    """What a generator returned, as attributes."""


Shape = tuple[int, ...] | Callable[[Case], tuple[int, ...]]


@dataclass(frozen=True)
class Signature:
    name: str
    takes: Sequence[str]
    returns: Mapping[str, Shape]

    def arguments(self, case: Case) -> list[Any]:
        try:
            return [getattr(case, name) for name in self.takes]
        except AttributeError as error:
            raise TypeError(
                f"{self.name} takes {error.name}, which the check's generator must give"
            ) from None

    def shape(self, part: str, case: Case) -> tuple[int, ...]:
        declared = self.returns[part]
        shape = declared(case) if callable(declared) else declared
        if not isinstance(shape, tuple):
            raise TypeError(f"the shape of {part} must be a tuple, such as ({shape},)")
        return shape
