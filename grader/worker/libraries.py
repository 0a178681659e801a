"""Notes each call that the student's own code makes to a library that a rule names."""

import functools
import sys
from collections.abc import Callable, Collection, Sequence
from types import BuiltinMethodType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from grader.worker.messages import Hook, LibraryCall
from grader.worker.stand_ins import StandInFunction

_MOST_NOTED = 50  # in one graded call
_MOST_REMEMBERED = 5000
_UFUNC_METHODS = ("reduce", "accumulate", "reduceat", "outer", "at")


class LibraryWatch:
    """It only looks: the call goes ahead, whatever the rule."""

    def __init__(self, names: Sequence[str], own_files: Collection[str]) -> None:
        self._names = names
        self._own_files = own_files
        self._known: dict[object, tuple[Any, list[str]]] = {}  # Holding each keeps its id its own.
        self._noted: dict[LibraryCall, None] = {}
        self._task = ""

    def hooks(self) -> dict[str, Any]:
        return {Hook.CALLING: self._calling, Hook.PASSING: self._passing}

    def begin(self, task: str, function: Any) -> None:
        """The graded function may itself be the library's."""
        self._task = task
        if self._names:
            self._calling(function)

    def take(self) -> list[LibraryCall]:
        noted, self._noted = list(self._noted), {}
        return noted

    def _calling(self, function: Any) -> Any:
        if rules := self._rules_on(function):
            self._note(function, rules)
        return function

    def _passing(self, value: Any) -> Any:
        """What is handed to `map` or an optimiser counts if it is then run, and not before."""
        if not callable(value) or isinstance(value, type) or not self._rules_on(value):
            return value
        if "__name__" not in dir(value):  # An object, whose methods and type may be needed.
            return value
        noting = self._noting(value)
        for method in _UFUNC_METHODS if isinstance(value, np.ufunc) else ():
            setattr(noting, method, self._noting(getattr(value, method)))
        return noting

    def _noting(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def noting(*arguments: Any, **named: Any) -> Any:
            return self._calling(function)(*arguments, **named)

        return noting

    def _note(self, function: Any, rules: list[str]) -> None:
        frames = []
        frame: FrameType | None = sys._getframe()
        while frame:
            if frame.f_code.co_filename in self._own_files:
                frames.append((frame.f_code.co_filename, frame.f_lineno))
            frame = frame.f_back
        name = str(getattr(function, "__name__", type(function).__name__))[:80]
        for rule in rules if len(self._noted) < _MOST_NOTED else ():
            self._noted[LibraryCall(rule, name, self._task, tuple(dict.fromkeys(frames)))] = None

    def _rules_on(self, function: Any) -> list[str]:
        kind = type(function)
        plain = function.__func__ if kind is MethodType else function
        if type(plain) is FunctionType and plain.__code__.co_filename in self._own_files:
            return []
        key: object = id(function)
        if (owner := _owner(function)) is not None:  # A method is made anew each time it is read.
            is_shared = isinstance(owner, type | np.ufunc)
            key = id(owner if is_shared else type(owner)), getattr(function, "__name__", "")
        if key not in self._known:
            if len(self._known) == _MOST_REMEMBERED:
                self._known.clear()
            names = () if kind is StandInFunction else self._names
            self._known[key] = function, [name for name in names if _covers(name, function)]
        return self._known[key][1]


def _owner(function: Any) -> Any:
    """The object whose method it is, if it is one."""
    if type(function) in (MethodType, BuiltinMethodType):
        return None if isinstance(function.__self__, ModuleType) else function.__self__
    return None


def _covers(name: str, function: Any) -> bool:
    try:
        named, owner = _loaded(name), _owner(function)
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
    owner, name = _owner(function), getattr(function, "__name__", "")
    home = getattr(function, "__module__", None) or ""
    if not home and owner is not None:
        home = (owner if isinstance(owner, type) else type(owner)).__module__
    if not home and vars(np).get(name) is function:  # Ufuncs did not always say.
        home = "numpy"
    if _is_within(home, module):
        return True
    if home[:1] not in ("", "_") and not _is_within(home, module.partition(".")[0]):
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
