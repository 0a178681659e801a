"""Imports an assignment's libraries in the host, once for every worker."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from types import ModuleType

import numpy as np

from grader.worker import actions

# SciPy copies every name in NumPy, and so would import these, in a sixth of its own time.
_SELDOM_USED = ("f2py", "testing")


def preload(modules: Iterable[str]) -> None:
    put_off = [name for name in _SELDOM_USED if name not in vars(np)]
    for name in put_off:
        setattr(np, name, _imported_on_first_use(f"numpy.{name}"))
    for module in modules:
        with suppress(ImportError):
            import_module(module)
    for name in put_off:
        if f"numpy.{name}" not in sys.modules:
            delattr(np, name)  # Student code finds NumPy as it always is.
    actions.rehearse()


def _imported_on_first_use(name: str) -> ModuleType:
    module = ModuleType(name)
    vars(module)["__getattr__"] = lambda attribute: getattr(import_module(name), attribute)
    return module
