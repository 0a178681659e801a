"""The inputs of one call."""

import copy
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from grader.errors import Slip

ATTRIBUTE = "self."  # A case's "self.W" is put on the instance before its method is called.


class Case(SimpleNamespace):
    """What a generator returned, as attributes."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            gives = ", ".join(vars(self)) or "nothing"
            message = f"the case has no {name}: its generator gives {gives}"
            raise AttributeError(message, name=name, obj=self)

        def __getitem__(self, name: str) -> Any:
            raise Slip(f"a case's inputs are attributes: write case.{name}")


def copy_of(case: Case) -> Case:
    """For a rule, which may draw from a generator, or alter a dict, that the key holds."""
    if all(isinstance(value, np.ndarray | float | int) for value in vars(case).values()):
        return case
    return Case(**copy.deepcopy(vars(case)))
