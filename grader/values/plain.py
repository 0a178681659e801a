"""Turns whatever a student function returns into plain data. Only workers do this."""

import numbers
from typing import Any

from numpy import asarray, ndarray, size  # bound now, before student code can patch NumPy

_MAX_DEPTH = 8
_BYTES_PER_ITEM = 64  # roughly what a Python object will take up in the grader


class NotPlain(Exception):
    """The result cannot be sent. The message finishes a sentence that starts with the function."""


def plain(result: Any, limit_mb: float) -> Any:
    return _Converter(limit_mb).convert(result, 0)


class _Converter:
    def __init__(self, limit_mb: float) -> None:
        self._limit_mb = limit_mb
        self._room = limit_mb * 2**20

    def convert(self, value: Any, depth: int) -> Any:
        self._spend(_BYTES_PER_ITEM)
        if isinstance(value, float):
            return float(value)
        if depth > _MAX_DEPTH:
            raise NotPlain("returned lists nested too deeply to be an answer")
        if isinstance(value, list | tuple):
            return [self.convert(item, depth + 1) for item in value]
        if type(value) is ndarray and value.dtype.kind == "f":  # by far the commonest
            self._spend(8 * value.size)
            return value.copy()
        if not hasattr(value, "__array__"):
            return _single(value)
        self._spend(8 * int(size(value)))
        array = asarray(value)
        if array.dtype.kind == "O":
            return self.convert(array.tolist(), depth + 1)
        if array.dtype.kind not in "fiub":
            raise NotPlain(f"returned an array of {array.dtype.name}, not of real numbers")
        return array.copy()  # The function may reuse its buffer before this is sent.

    def _spend(self, count: int) -> None:
        self._room -= count
        if self._room < 0:
            raise NotPlain(
                f"returned more than {self._limit_mb:g} MB, far more than the answer needs"
            )


def _single(value: Any) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int) and abs(value) < 1 << 63:
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    raise NotPlain(f"returned a {type(value).__name__[:80]}, which is not a number or an array")
