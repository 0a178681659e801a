"""Describes a student's exception as plain data."""

import builtins
import difflib
import re
import sys
import traceback
import warnings
from collections import deque
from collections.abc import Callable, Mapping
from functools import cache
from types import FrameType, ModuleType
from typing import Any

import numpy as np

from grader.decoding import without_surrogates
from grader.runner.protocol import ErrorKind, ErrorOrigin, Raised, WeightsMisfit
from grader.runner.worker import shortages, tensor_watch
from grader.runner.worker.guards import Forbidden
from grader.runner.worker.importing import is_own
from grader.runner.worker.surroundings import Flood
from grader.values.special import CodecFault, NotPlain

_NOT_LIBRARIES = ("grader.", "importlib", "_frozen_importlib")
_CANNOT_IMPORT = re.compile(r"cannot import name '(\w+)'")
_NOT_IN_MODULE = re.compile(r"module '([\w.]+)' has no attribute '(\w+)'")
ARRAY_AS_NUMBER = re.compile(
    r"only 0-dimensional arrays can be|setting an array element with a sequence\.?$"
)
# Compiled here, as `warnings` would compile it, so that each worker finds it in the cache of `re`.
_SET_ON_A_COPY = re.compile("A value is (being|trying to be) set on a copy", re.IGNORECASE)
_QUOTED_NAME = re.compile(r"(?:name|has no attribute) '(\w+)'")
_ADDRESS = re.compile(r"\bat 0x[0-9a-f]+")
_MOST_CAUSES = 10
_chained_assignments: list[bool] = []
latest: deque[Raised] = deque(maxlen=50)  # those that were described last


class Undefined(NameError):
    """The program made no function of the name that was asked for."""


class NoWeightsFit(Exception):
    """A student's module does not have the parameters that the reference's has."""

    def __init__(self, misfit: WeightsMisfit) -> None:
        super().__init__(f"the module's parameters do not fit: {misfit}")
        self.misfit = misfit


def describe(
    error: BaseException,
    owns: Callable[[FrameType], bool],
    failures: Mapping[str, Raised],
) -> Raised:
    """Describe an exception as plain data, including the student's lines in its traceback.

    `owns(frame)` says whether a stack frame is running the student's code. `failures` maps a name
    to the error of the top-level statement that should have defined it.
    """
    if isinstance(error, CodecFault) and (cause := error.__cause__):
        # A student's own class may fail while it is being read.
        is_theirs = any(owns(frame) for frame, _ in traceback.walk_tb(cause.__traceback__))
        error = cause if is_theirs else CodecFault(repr(cause))
    stack = traceback.walk_tb(error.__traceback__)
    frames = [(frame.f_code.co_filename, line) for frame, line in stack if owns(frame)]
    chain = _with_causes(error)
    for cause in chain:
        shortages.notice(cause, _message(cause))
    # Libraries pass a refusal on inside exceptions of their own.
    error = next((cause for cause in chain if isinstance(cause, PermissionError)), error)
    message = _message(error)
    name = because = None
    is_lookup = isinstance(error, NameError | ImportError | AttributeError)
    if is_lookup and (quoted := _QUOTED_NAME.search(message)):
        name, because = quoted[1], failures.get(quoted[1])
    if isinstance(error, NameError):
        because = because or failures.get("*")  # A star import might have supplied it.
    raised = Raised(
        type="NameError" if isinstance(error, Undefined) else type(error).__name__[:80],
        message=message,
        kind=_kind(error),
        frames=list(dict.fromkeys(frames))[-8:],
        name=name,
        because=because and because.root(),
        bases=_bases(error),
        origin=origin_of(chain, owns),
        refused=str(error.action) if isinstance(error, Forbidden) else "",
        misfit=error.misfit if isinstance(error, NoWeightsFit) else None,
        layer=tensor_watch.failing_layer(error, owns),
    )
    latest.append(raised)
    return raised


def only_the_type(error: BaseException) -> Raised:
    """Describe an exception by its type alone, which is enough when testing a trial fix.

    Even an exception from exceeding a limit, such as MemoryError, is described as an ordinary
    error, so that the worker is not stopped.
    """
    bases = _bases(error) if _kind(error) == "error" else []
    return Raised(type(error).__name__[:80], "", bases=bases)


def _bases(error: BaseException) -> list[str]:
    return [base.__name__[:80] for base in type(error).__mro__[:20]]


def without_addresses(text: str) -> str:
    """Hide the memory addresses in some text, so that a submission always gets the same report."""
    return _ADDRESS.sub("at 0x…", text)


def _message(error: BaseException) -> str:
    try:
        return without_addresses(without_surrogates(str(error)[:500]))
    except BaseException:
        return ""


def _with_causes(error: BaseException) -> list[BaseException]:
    """List the exception, then the exception that caused it, and so on."""
    chain = [error]
    while len(chain) < _MOST_CAUSES:
        cause = chain[-1].__cause__ or chain[-1].__context__
        if cause is None:
            break
        chain.append(cause)
    return chain


def _kind(error: BaseException) -> ErrorKind:
    if isinstance(error, ImportError) and is_own(str(error.name)):
        return "error"  # The module is the student's own, and lacks a name.
    kinds: dict[type[BaseException], ErrorKind] = {
        Undefined: "undefined",
        PermissionError: "forbidden",
        ImportError: "import",
        MemoryError: "memory",
        Flood: "output",
        NotPlain: "result",
        CodecFault: "grader",
    }
    for exception, kind in kinds.items():
        if isinstance(error, exception):
            return kind
    return "error"


def origin_of(chain: list[BaseException], owns: Callable[[FrameType], bool]) -> ErrorOrigin | None:
    """Return the module that an error comes from, or None if that cannot be told.

    It is the library that raised the error, or the module that was missing or lacked an attribute.
    `chain` is the exception followed by its causes. `owns(frame)` says whether a stack frame is
    running the student's code.
    """
    try:
        if _is_a_grouping_column(chain[0]):
            return ErrorOrigin("pandas", old_habit=True)
        return _of_a_lookup(chain) or _of_a_call(chain[0], owns)
    except BaseException:  # A student's own objects may do anything when they are looked at.
        return None


def _of_a_lookup(chain: list[BaseException]) -> ErrorOrigin | None:
    """Return the module involved if an error is about a missing module or attribute, or else None.

    `chain` is the exception followed by its causes.
    """
    error = chain[0]
    for cause in chain:  # A library may report in its own words that it needs another.
        if isinstance(cause, ModuleNotFoundError) and cause.name:
            package, _, name = str(cause.name).rpartition(".")
            if not package:
                return ErrorOrigin(name, lacks="module")
            return ErrorOrigin(package, "submodule", package, name, _has_a_like_name(package, name))
    if isinstance(error, ImportError) and (quoted := _CANNOT_IMPORT.match(str(error))):
        return _in_module(str(error.name), quoted[1])
    # NumPy leaves `error.name` empty for the names that it has removed.
    if isinstance(error, AttributeError) and (quoted := _NOT_IN_MODULE.match(str(error))):
        return _in_module(quoted[1], quoted[2])
    if not isinstance(error, AttributeError) or error.obj is None or not error.name:
        return None
    if isinstance(error.obj, ModuleType):
        return _in_module(error.obj.__name__, str(error.name))
    holder = error.obj if isinstance(error.obj, type) else type(error.obj)
    return ErrorOrigin(str(holder.__module__), "attribute", holder.__name__, str(error.name))


def _in_module(module: str, name: str) -> ErrorOrigin:
    return ErrorOrigin(module, "attribute", module, name, _has_a_like_name(module, name))


@cache
def _has_a_like_name(module: str, name: str) -> bool:
    """Say whether `name` looks like a misspelling of an attribute or submodule of `module`."""
    import pkgutil  # It is seldom needed, and every worker would wait for it.

    holder = sys.modules.get(module)
    names = [found.name for found in pkgutil.iter_modules(getattr(holder, "__path__", []))]
    return bool(difflib.get_close_matches(name, [*names, *dir(holder)], 1, 0.75))


def _of_a_call(error: BaseException, owns: Callable[[FrameType], bool]) -> ErrorOrigin | None:
    """Return the library module that raised an error when student code called it, or None.

    `owns(frame)` says whether a stack frame is running the student's code.
    """
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    own = [index for index, frame in enumerate(frames) if owns(frame)]
    if not own:
        return None
    if ARRAY_AS_NUMBER.match(str(error)) and _has_columns(frames[own[-1]]):
        return ErrorOrigin("numpy", old_habit=True)
    for frame in frames[own[-1] + 1 :]:
        module = str(frame.f_globals.get("__name__"))
        if not (module.startswith(_NOT_LIBRARIES) or is_own(module)):
            return ErrorOrigin(module, old_habit=_is_a_position_for_a_label(error, frame))
    return None


def _has_columns(frame: FrameType) -> bool:
    """Say whether any local variable is an `np.matrix`, or an array with an axis of length 1.

    This helps to tell whether an error is due to the NumPy version. Summing such a value can give a
    one-element array, which only older versions accept in place of a number.
    """
    for value in frame.f_locals.values():
        if isinstance(value, np.matrix) or (isinstance(value, np.ndarray) and 1 in value.shape):
            return True
    return False


def _is_a_grouping_column(error: BaseException) -> bool:
    """Say whether the error comes from using a grouping column inside `groupby().apply`.

    Since pandas 3, the applied function no longer receives those columns.
    """
    if not isinstance(error, KeyError | AttributeError):
        return False
    for frame, _ in traceback.walk_tb(error.__traceback__):
        place = frame.f_globals.get("__name__"), frame.f_code.co_name
        if place == ("pandas.core.groupby.groupby", "apply"):
            columns = frame.f_locals["self"].exclusions
            if any(repr(column) in str(error) for column in columns):
                return True
    return False


def _is_a_position_for_a_label(error: BaseException, frame: FrameType) -> bool:
    """Say whether the error comes from indexing a Series by position, as in `row[0]`.

    Before pandas 3, that worked if the labels were not numbers. `frame` is the stack frame of the
    library function that the student called.
    """
    if not isinstance(error, KeyError) or frame.f_globals.get("__name__") != "pandas.core.series":
        return False
    is_position = isinstance(error.args[0], int | np.integer)
    return is_position and frame.f_locals["self"].index.dtype.kind not in "iuf"


def ignore_warnings() -> None:
    """Silence all warnings, but record whether pandas warns that `df[a][b] = c` did nothing."""

    def note(message: Any, category: type, *_: Any, **__: Any) -> None:
        if category.__name__ == "ChainedAssignmentError":
            _chained_assignments[:] = [True]

    warnings.simplefilter("ignore")
    warnings.filterwarnings("always", _SET_ON_A_COPY.pattern)
    warnings.showwarning = note


def take_chained_assignment() -> bool:
    """Say whether pandas has ignored a chained assignment since this function was last called.

    A chained assignment, such as `df[a][b] = c`, can change a temporary copy and leave `df` as it
    was.
    """
    return bool(_chained_assignments and _chained_assignments.pop())


def nearest(error: BaseException, name: str) -> str | None:
    """Return the defined name that the student probably meant by the undefined `name`, or None."""
    if isinstance(error, AttributeError):
        owner = getattr(error, "obj", None)
        if owner is None:
            return None
        return _most_like(name, [*object.__dir__(owner), *tensor_watch.parts_of(owner)])
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if not (isinstance(error, NameError) and frames):
        return None
    own = {**frames[-1].f_globals, **frames[-1].f_locals}
    if name in getattr(own.get("self"), "__dict__", ()):
        return f"self.{name}"
    if near := _most_like(name, list(own)):
        return near
    library = next((alias for alias, value in own.items() if value is np), None)
    if library and len(name) > 2 and name in vars(np):
        return f"{library}.{name}"
    return _most_like(name, list(vars(builtins)))


def _most_like(name: str, known: list[str]) -> str | None:
    others = [other for other in sorted(known) if other != name and not other.startswith("__")]
    by_lower = {other.lower(): other for other in others}
    matches = difflib.get_close_matches(name.lower(), by_lower, n=1, cutoff=0.75)
    return by_lower[matches[0]] if matches else None
