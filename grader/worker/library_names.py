"""Whether something callable is what a library rule names, or is a part of it."""

import sys
from collections.abc import Collection
from types import BuiltinMethodType, MethodType, ModuleType
from typing import Any

import numpy as np


def owner_of(function: Any) -> Any:
    """The object whose method it is, if it is one."""
    if type(function) in (MethodType, BuiltinMethodType):
        return None if isinstance(function.__self__, ModuleType) else function.__self__
    return None


def covers(name: str, function: Any) -> bool:
    try:
        named, owner = _loaded(name), owner_of(function)
        if isinstance(named, ModuleType):
            return _is_from(name, owner if isinstance(owner, np.ufunc) else function)
        if named is None:
            return False
        if isinstance(named, type):
            made = function if owner is None else owner
            return issubclass(made if isinstance(made, type) else type(made), named)
        if owner is None:
            return function is named
        unbound = getattr(type(owner), function.__name__, None)
        return owner is named or unbound is named or function == named
    except Exception:  # A student's own object may do anything when it is looked at.
        return False


def _loaded(name: str) -> Any:
    """None if it has not been imported, since then it cannot have been called."""
    first, *rest = name.split(".")
    found = sys.modules.get(first)
    for part in rest:
        if isinstance(found, ModuleType):  # `getattr` might import it.
            found = vars(found).get(part) or sys.modules.get(f"{found.__name__}.{part}")
        else:
            found = getattr(found, part, None)
    return found


def _is_from(module: str, function: Any) -> bool:
    """It was defined there; or the module offers it, and it is not some other library's."""
    owner, name = owner_of(function), getattr(function, "__name__", "")
    home = getattr(function, "__module__", None) or ""
    if not home and owner is not None:
        home = (owner if isinstance(owner, type) else type(owner)).__module__
    if not home and vars(np).get(name) is function:  # Ufuncs did not always say.
        home = "numpy"
    if _is_within(home, module):
        return True
    if home[:1] not in ("", "_") and not _is_within(home, module.partition(".")[0]):
        return False
    if not name:  # An object that can be called, which no module offers.
        return False
    for path, loaded in list(sys.modules.items()):
        if _is_within(path, module) and "._" not in path and name in _offered(loaded):
            return vars(loaded).get(name) is function
    return False


def _offered(module: ModuleType) -> Collection[str]:
    offered: Collection[str] = vars(module).get("__all__") or vars(module)
    return offered


def _is_within(name: str, package: str) -> bool:
    return f"{name}.".startswith(f"{package}.")
