"""A case: the inputs with which a check calls a function."""

import copy
from collections.abc import Callable, Hashable, Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from grader.errors import AuthorError

ATTRIBUTE = "self."  # A case's "self.W" is put on the instance before its method is called.
WEIGHTS = "self.state_dict"  # for an `nn.Module`, by the names that the reference gives them
_ROLES = "roles of "
_NUMBERS = (np.ndarray, float, int)
T = TypeVar("T")


class Case(SimpleNamespace):
    """The inputs that a case generator returned, as attributes such as `case.X`."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            gives = ", ".join(vars(self)) or "nothing"
            message = f"the case has no {name}: its generator gives {gives}"
            raise AttributeError(message, name=name, obj=self)

        def __getitem__(self, name: str) -> Any:
            raise AuthorError(f"a case's inputs are attributes: write case.{name}")


class FrozenCase(Case):
    """A case from a key. It never changes, so values that are derived from it can be cached."""

    __slots__ = ("_derived",)

    def __init__(self, /, **inputs: Any) -> None:
        super().__init__(**inputs)
        self._derived: dict[Hashable, Any] = {}


def roles_name(owner: str) -> str:
    """Return the name of the input that says how to find places for the weights of this class."""
    return _ROLES + owner


def without_weights(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """Return a case's inputs without a module's weights, or the roles that go with them."""
    kept = {}
    for name, value in inputs.items():
        if name != WEIGHTS and not name.startswith(_ROLES):
            kept[name] = value
    return kept


def once(case: Case, label: Hashable, derive: Callable[[], T]) -> T:
    """Return `derive()`. For a FrozenCase, compute it only once and cache it under `label`."""
    if not isinstance(case, FrozenCase):
        return derive()
    if label not in case._derived:
        case._derived[label] = derive()
    derived: T = case._derived[label]
    return derived


def copy_of(case: Case) -> Case:
    """Return a copy of a case, so that an author's rule cannot alter the original.

    A rule might change a dict in the case, or draw from a random generator in the case.
    """
    for value in vars(case).values():
        if not isinstance(value, _NUMBERS):
            return Case(**copy.deepcopy(vars(case)))
    return Case(**vars(case))
