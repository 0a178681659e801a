"""The inputs of one call."""

import copy
from collections.abc import Callable, Hashable
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from grader.errors import AuthorError

ATTRIBUTE = "self."  # A case's "self.W" is put on the instance before its method is called.
_NUMBERS = (np.ndarray, float, int)
T = TypeVar("T")


class Case(SimpleNamespace):
    """What a generator returned, as attributes."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            gives = ", ".join(vars(self)) or "nothing"
            message = f"the case has no {name}: its generator gives {gives}"
            raise AttributeError(message, name=name, obj=self)

        def __getitem__(self, name: str) -> Any:
            raise AuthorError(f"a case's inputs are attributes: write case.{name}")


class FrozenCase(Case):
    """One from a key. It never changes, so what follows from it is worked out once for a class."""

    __slots__ = ("_derived",)

    def __init__(self, /, **inputs: Any) -> None:
        super().__init__(**inputs)
        self._derived: dict[Hashable, Any] = {}


def once(case: Case, label: Hashable, derive: Callable[[], T]) -> T:
    if not isinstance(case, FrozenCase):
        return derive()
    if label not in case._derived:
        case._derived[label] = derive()
    derived: T = case._derived[label]
    return derived


def copy_of(case: Case) -> Case:
    """For a rule, which may draw from a generator, or alter a dict, that the key holds."""
    for value in vars(case).values():
        if not isinstance(value, _NUMBERS):
            return Case(**copy.deepcopy(vars(case)))
    return Case(**vars(case))
