"""Turns whatever a student function returns into plain data, or refuses it."""

import numbers
from typing import Any

import numpy as np

from grader.worker.wire import MEGABYTE

_MAX_DEPTH = 8
_BYTES_PER_ITEM = 64  # roughly what a Python object will take up in the grader


class Refused(BaseException):
    """The call broke a limit. Not an Exception, so that `except Exception` lets it by."""


def plain(result: Any, limit_mb: float) -> Any:
    room = limit_mb * MEGABYTE

    def spend(size: int) -> None:
        nonlocal room
        room -= size
        if room < 0:
            raise Refused(f"returned more than {limit_mb:g} MB, far more than the answer needs")

    def convert(value: Any, depth: int) -> Any:
        spend(_BYTES_PER_ITEM)
        if isinstance(value, float):
            return float(value)
        if depth > _MAX_DEPTH:
            raise Refused("returned lists nested too deeply to be an answer")
        if isinstance(value, list | tuple):
            return [convert(item, depth + 1) for item in value]
        if type(value) is np.ndarray and value.dtype.kind == "f":  # by far the commonest
            spend(8 * value.size)
            return value.copy()
        if hasattr(value, "__array__"):
            spend(8 * int(np.size(value)))
            array = np.asarray(value)
            if array.dtype.kind == "O":
                return convert(array.tolist(), depth + 1)
            if array.dtype.kind not in "fiub":
                raise Refused(f"returned an array of {array.dtype.name}, not of real numbers")
            return array.copy()  # The function may reuse its buffer before this is sent.
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int) and abs(value) < 1 << 63:
            return int(value)
        if isinstance(value, numbers.Real):
            return float(value)
        raise Refused(f"returned a {type(value).__name__[:80]}, which is not a number or an array")

    return convert(result, 0)
