"""Notes each call that the student's own code makes to a library that is forbidden or flagged."""

import functools
import operator
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from types import BuiltinMethodType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from grader.runner.protocol import Hook, LibraryCall
from grader.runner.worker.importing import is_own
from grader.runner.worker.stand_ins import StandInFunction
from grader.values import tensors
from grader.values.tensors import JAX

# Both are for one graded call.
_MOST_NOTED = 50  # for each rule
_MOST_TRACED = 20  # calls from one place, since reading the stack is slow
_MOST_CACHED = 5000
_CALL_THEIR_ARGUMENTS = ("map", "filter", "iter", "min", "max", "sorted", "sort")
_OF_JAX_ARRAYS = "jax.Array."


class LibraryWatch:
    """Records the student's calls of the libraries and functions in `names`, without blocking them.

    `own_files` holds the paths of the student's files.
    """

    def __init__(self, names: Sequence[str], own_files: Collection[str]) -> None:
        self._names = names
        self._own_files = own_files
        self._known: dict[object, tuple[Any, list[str]]] = {}  # Holding each keeps its id its own.
        self._noted: dict[LibraryCall, None] = {}
        self._counts: Counter[object] = Counter()  # by rule, and by place
        self._free: dict[int, Any] = {}  # by id, the functions that no rule covers
        self._called: dict[int, Any] = {}  # the latest at each site
        self._task = ""

    def hooks(self) -> dict[str, Any]:
        """Return the functions that record which library functions the student's code calls.

        The grader inserts calls to these recorders into the student's code. Each key is the global
        name by which that code calls the recorder.
        """
        return {Hook.CALLING: self._calling, Hook.PASSING: self._passing}

    def begin(self, task: str, function: Any) -> None:
        """Attribute later library calls to `task`, whose `function` is about to be called.

        If `function` is itself a watched library function, record that as a call too.
        """
        self._task = task
        if self._names:
            self._calling(function)

    def take(self) -> list[LibraryCall]:
        """Return the library calls recorded so far, and clear the record."""
        noted, self._noted = list(self._noted), {}
        self._counts.clear()
        return noted

    @contextmanager
    def ignoring(self) -> Iterator[None]:
        """Leave out of the record any library calls that are made within the `with` block."""
        before = self._noted, self._counts
        self._noted, self._counts = {}, Counter()
        try:
            yield
        finally:
            self._noted, self._counts = before

    def _calling(self, function: Any, site: int = 0) -> Any:
        """Return `function`, which the student's code is about to call, and record the call.

        The call is recorded only if a library rule covers `function`. `site` is a number that
        identifies the call in the student's code.
        """
        self._called[site] = function
        if id(function) not in self._free and (rules := self._rules_on(function)):
            self._note(function, rules, site)
        return function

    def _passing(self, value: Any, site: int) -> Any:
        """Return `value`, wrapped to record its calls if it is a function under a library rule.

        This catches a forbidden function that the student passes as an argument, like `f` in
        `map(f, xs)`. `site` is the id number of the call that receives `value`, here the call of
        `map`.
        """
        if not callable(value) or isinstance(value, type) or not self._rules_on(value):
            return value
        is_function = "__name__" in dir(value)  # and not an object, whose type may be needed
        if is_function and self._calls_unseen(self._called[site]):
            return _Handed(value, self._calling)
        return value

    def _calls_unseen(self, function: Any) -> bool:
        """Say whether `function` is library code that might call a function passed to it.

        This matters because only calls written in the student's code are recorded directly. For
        example, the calls that `map(f, rows)` makes to `f` could be missed. Built-ins that never
        call an argument, such as `len`, give False.
        """
        home = getattr(function, "__module__", None) or type(owner_of(function)).__module__
        if home == "builtins":
            return getattr(function, "__name__", "") in _CALL_THEIR_ARGUMENTS
        return not is_own(str(home))

    def _note(self, function: Any, rules: list[str], site: int) -> None:
        outer = sys._getframe(2).f_back  # what called the code that makes this call
        place = site, tuple(rules), outer and (outer.f_code.co_filename, outer.f_lasti)
        self._counts[place] += 1
        if self._counts[place] > _MOST_TRACED:
            return
        frames = []
        frame: FrameType | None = sys._getframe()
        while frame:
            if frame.f_code.co_filename in self._own_files:
                frames.append((frame.f_code.co_filename, frame.f_lineno))
            frame = frame.f_back
        name = str(getattr(function, "__name__", type(function).__name__))[:80]
        for rule in rules:
            called = rule.removeprefix(_OF_JAX_ARRAYS) if rule.startswith(_OF_JAX_ARRAYS) else name
            call = LibraryCall(rule, called, self._task, tuple(dict.fromkeys(frames)))
            if call not in self._noted and self._counts[rule] < _MOST_NOTED:
                self._counts[rule] += 1
                self._noted[call] = None

    def _rules_on(self, function: Any) -> list[str]:
        """List the library rules that apply to calls of `function`, by their names.

        A rule applies if it names `function` itself, or the module or class that `function` belongs
        to. No rule applies to the student's own functions.
        """
        kind = type(function)
        plain = function.__func__ if kind is MethodType else function
        if type(plain) is FunctionType and plain.__code__.co_filename in self._own_files:
            return []
        key: object = id(function)
        if (owner := owner_of(function)) is not None:  # A method is made anew each time it is read.
            is_shared = isinstance(owner, type | np.ufunc)
            which = id(plain) if kind is MethodType else getattr(function, "__name__", "")
            key = id(owner if is_shared else type(owner)), which
        if key not in self._known:
            if len(self._known) == _MOST_CACHED:
                self._known.clear()
                self._free.clear()
            names = () if kind is StandInFunction else self._names
            self._known[key] = function, [name for name in names if covers(name, function)]
            if owner is None and not self._known[key][1]:
                self._free[id(function)] = function
        return self._known[key][1]


class _Handed:
    """A wrapper that records the calls of a function that has been passed to a library.

    It compares equal to the real function, since pandas recognises functions such as `np.mean` by
    looking them up in a dict.
    """

    def __init__(self, function: Any, calling: Callable[[Any], Any]) -> None:
        self._function, self._calling = function, calling
        functools.update_wrapper(self, function, updated=())

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._calling(self._function)(*arguments, **named)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)

    def __eq__(self, other: object) -> bool:
        return other is self or bool(other == self._function)

    def __hash__(self) -> int:
        return hash(self._function)

    def __deepcopy__(self, _: object) -> "_Handed":
        return self

    def __reduce__(self) -> Any:
        return operator.getitem, ([self._function], 0)


def owner_of(function: Any) -> Any:
    """Return the object that a method is bound to, or None for any other function."""
    if issubclass(type(function), MethodType | BuiltinMethodType):
        return None if isinstance(function.__self__, ModuleType) else function.__self__
    return None


def covers(name: str, function: Any) -> bool:
    """Say whether `function` is, or belongs to, the object with the dotted name `name`.

    For example, "numpy.linalg" covers `numpy.linalg.inv`, and the name of a class covers its
    methods.
    """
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
        is_named = owner is named or unbound is named or function == named
        return is_named or _is_a_method_in_jax(name, function)
    except Exception:  # A student's own object may do anything when it is looked at.
        return False


def _is_a_method_in_jax(name: str, method: Any) -> bool:
    """Say whether a bound method is the one that a name such as "jax.Array.sum" stands for.

    JAX's arrays and tracers each have their own, which are not those of `jax.Array`.
    """
    if not (name.startswith(_OF_JAX_ARRAYS) and tensors.framework_of(method.__self__) == JAX):
        return False
    return bool(method == getattr(method.__self__, name.removeprefix(_OF_JAX_ARRAYS)))


def _loaded(name: str) -> Any:
    """Return the object with this dotted name, or None if it has not been imported."""
    first, *rest = name.split(".")
    found = sys.modules.get(first)
    for part in rest:
        if isinstance(found, ModuleType):  # `getattr` might import it.
            found = vars(found).get(part) or sys.modules.get(f"{found.__name__}.{part}")
        else:
            found = getattr(found, part, None)
    return found


def _is_from(module: str, function: Any) -> bool:
    """Say whether a function was defined in the named module, or is part of its public interface.

    A function that the module merely imports from another library does not count.
    """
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
    if not name:  # An object that can be called, which no module exports.
        return False
    for path, loaded in list(sys.modules.items()):
        if _is_within(path, module) and "._" not in path and name in _exported(loaded):
            return vars(loaded).get(name) is function
    return False


def _exported(module: ModuleType) -> Collection[str]:
    exported: Collection[str] = vars(module).get("__all__") or vars(module)
    return exported


def _is_within(name: str, package: str) -> bool:
    return f"{name}.".startswith(f"{package}.")
