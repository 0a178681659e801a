"""Finds which library an exception was raised by or about, for telling if its version matters."""

import re
import sys
import traceback
import warnings
from collections.abc import Callable
from functools import cache
from types import FrameType, ModuleType
from typing import Any

import numpy as np

from grader.worker.messages import Origin

_NOT_LIBRARIES = ("grader.", "importlib", "_frozen_importlib", "submission:", "__main__")
_CANNOT_IMPORT = re.compile(r"cannot import name '(\w+)'")
_NOT_IN_MODULE = re.compile(r"module '([\w.]+)' has no attribute '(\w+)'")
ARRAY_AS_NUMBER = re.compile(
    r"only 0-dimensional arrays can be|setting an array element with a sequence\.?$"
)
_chained_assignments: list[bool] = []


def origin_of(chain: list[BaseException], owns: Callable[[FrameType], bool]) -> Origin | None:
    """`chain` is an exception and its causes. `owns` tells the student's frames from others."""
    try:
        if _is_a_grouping_column(chain[0]):
            return Origin("pandas", old_habit=True)
        return _of_a_lookup(chain) or _of_a_call(chain[0], owns)
    except BaseException:  # A student's own objects may do anything when they are looked at.
        return None


def _of_a_lookup(chain: list[BaseException]) -> Origin | None:
    """For a module, or a name in a module or a class, that is not there."""
    error = chain[0]
    for cause in chain:  # A library may report in its own words that it needs another.
        if isinstance(cause, ModuleNotFoundError) and cause.name:
            package, _, name = str(cause.name).rpartition(".")
            if not package:
                return Origin(name, lacks="module")
            return Origin(package, "submodule", package, name, _has_a_like_name(package, name))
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
    return Origin(str(holder.__module__), "attribute", holder.__name__, str(error.name))


def _in_module(module: str, name: str) -> Origin:
    return Origin(module, "attribute", module, name, _has_a_like_name(module, name))


@cache
def _has_a_like_name(module: str, name: str) -> bool:
    import difflib  # These two are seldom needed, and every worker would wait for them.
    import pkgutil

    holder = sys.modules.get(module)
    names = [found.name for found in pkgutil.iter_modules(getattr(holder, "__path__", []))]
    return bool(difflib.get_close_matches(name, [*names, *dir(holder)], 1, 0.75))


def _of_a_call(error: BaseException, owns: Callable[[FrameType], bool]) -> Origin | None:
    """For an error inside the library that the student's last line called."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    own = [index for index, frame in enumerate(frames) if owns(frame)]
    if not own:
        return None
    if ARRAY_AS_NUMBER.match(str(error)) and _has_columns(frames[own[-1]]):
        return Origin("numpy", old_habit=True)
    for frame in frames[own[-1] + 1 :]:
        module = str(frame.f_globals.get("__name__"))
        if not module.startswith(_NOT_LIBRARIES):
            return Origin(module, old_habit=_is_a_position_for_a_label(error, frame))
    return None


def _has_columns(frame: FrameType) -> bool:
    """Whether its sums may give arrays of one entry, which NumPy once took for numbers."""
    for value in frame.f_locals.values():
        if isinstance(value, np.matrix) or (isinstance(value, np.ndarray) and 1 in value.shape):
            return True
    return False


def _is_a_grouping_column(error: BaseException) -> bool:
    """Whether `groupby(...).apply` left out what was looked up, as it has since pandas 3."""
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
    """As in `row[0]` where the labels are words, which pandas allowed before version 3."""
    if not isinstance(error, KeyError) or frame.f_globals.get("__name__") != "pandas.core.series":
        return False
    is_position = isinstance(error.args[0], int | np.integer)
    return is_position and frame.f_locals["self"].index.dtype.kind not in "iuf"


def ignore_warnings() -> None:
    """Ignore all but one: since version 3, pandas does nothing for `df[a][b] = c` but warn."""

    def note(message: Any, category: type, *_: Any, **__: Any) -> None:
        if category.__name__ == "ChainedAssignmentError":
            _chained_assignments[:] = [True]

    warnings.simplefilter("ignore")
    warnings.filterwarnings("always", "A value is (being|trying to be) set on a copy")
    warnings.showwarning = note


def take_chained_assignment() -> bool:
    """Whether pandas has warned of one since this was last asked."""
    return bool(_chained_assignments and _chained_assignments.pop())
