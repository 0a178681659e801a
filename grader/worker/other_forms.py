"""Calls a function that wants matrices or tables, or finds its data in globals."""

import importlib.util
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.worker.messages import Evaluate


def call(
    function: Callable[..., Any], arguments: list[Any], action: Evaluate, names: dict[str, Any]
) -> Any:
    converters: dict[str, Callable[[Any], Any]] = {
        "arrays": np.asarray,
        "matrices": np.asmatrix,
        "tables": _as_table,
    }
    convert = converters[action.arrays_as]
    given = [convert(one) if isinstance(one, np.ndarray) else one for one in arguments]
    count, before = len(given) - len(action.as_globals), dict(names)
    names.update(zip(action.as_globals, given[count:], strict=True))
    try:
        return function(*given[:count])
    finally:
        for name in action.as_globals:
            names.pop(name, None)
        names.update({name: before[name] for name in action.as_globals if name in before})


def _as_table(array: Any) -> Any:
    if importlib.util.find_spec("pandas") is None:
        return array.view(_LikeATable)
    import pandas

    return pandas.DataFrame(array) if array.ndim == 2 else pandas.Series(array)


class _LikeATable(np.ndarray):
    """Where pandas is not installed, this serves code that only takes the numbers out again."""

    def to_numpy(self) -> Any:
        return np.asarray(self)

    values = iloc = property(to_numpy)
