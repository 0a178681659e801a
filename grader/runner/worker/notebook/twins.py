"""Keeps a list, an array or a table in one worker the same as its copy, or twin, in the other.

Tests ask whether a result is a copy, or whether a call altered a global. So an object that is sent
twice arrives as one object, and a change to either twin goes with the next message.
"""

import collections
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from grader.values import exact
from grader.values.special import NotPlain

_MUTABLE = {list, dict, set, bytearray, np.ndarray, np.matrix, collections.deque}
_MUTABLE |= {collections.Counter, collections.OrderedDict, collections.defaultdict}
# For each test. Past these, data is only copied, so that a loop of calls does not slow down.
_MOST_TWINS = 200
_MOST_BYTES_COMPARED = 2 << 20
_LEAST_BYTES = 500  # are charged for a comparison
_encode = msgspec.msgpack.Encoder().encode


@dataclass
class _Twin:
    value: Any
    digest: bytes = b""  # of its contents when it was last sent or received
    size: int = 0


class Twins:
    """One end's twins, by number. The two ends number theirs in steps of 1 and of -1."""

    def __init__(self, step: int) -> None:
        self._step = step
        self._last_number = 0
        self._twins: dict[int, _Twin] = {}
        self._numbers: dict[int, int] = {}  # by id
        self._room = _MOST_BYTES_COMPARED

    def forget(self) -> None:
        """Start afresh, for the next test."""
        self._twins, self._numbers, self._room = {}, {}, _MOST_BYTES_COMPARED

    def label(self, value: Any) -> tuple[int, bool] | None:
        """Return the number of an object that is being sent, and whether it has changed."""
        number = self._numbers.get(id(value))
        if number is None:
            is_mutable = type(value) in _MUTABLE or exact.is_a_plain_table(value)
            if not is_mutable or len(self._twins) >= _MOST_TWINS:
                return None
            number = self._last_number = self._last_number + self._step
            self._add(number, value)
        return number, self._record(self._twins[number])

    def received(self, number: int, has_changed: bool, copy: Any) -> Any:
        """Return this end's object of that number, brought up to date with `copy`."""
        twin = self._twins.get(number)
        if twin and not has_changed:
            return twin.value
        if not (twin and update_in_place(twin.value, copy)):
            twin = self._add(number, copy)
        self._record(twin)
        return twin.value

    def changed(self) -> Iterator[Any]:
        """Yield the objects that have been altered here since they were last sent or received."""
        for twin in list(self._twins.values()):
            if twin.size <= self._room:
                self._room -= twin.size
                if _digest(twin.value)[0] != twin.digest:
                    yield twin.value

    def _add(self, number: int, value: Any) -> _Twin:
        if old := self._twins.get(number):
            self._numbers.pop(id(old.value), None)
        self._twins[number], self._numbers[id(value)] = _Twin(value), number
        return self._twins[number]

    def _record(self, twin: _Twin) -> bool:
        """Note a twin's contents, and say whether they have changed."""
        before = twin.digest
        twin.digest, twin.size = _digest(twin.value)
        return twin.digest != before


def contents(value: Any) -> bytes:
    """Return bytes that change when data is altered. Any other object counts by its identity."""
    with suppress(NotPlain, ValueError, TypeError, RecursionError):
        return _encode(exact.Copier(id).pack(value))
    return b"not plain"


def update_in_place(old: Any, new: Any) -> bool:
    """Give a list, an array or the like the contents of `new`, and say whether it worked."""
    if old is new:
        return True
    if type(old) is not type(new):
        return False
    if isinstance(old, tuple):
        for old_item, new_item in zip(old, new, strict=False):
            update_in_place(old_item, new_item)
    elif isinstance(old, dict | set):
        old.clear()
        old.update(new)
    elif hasattr(old, "extend"):
        old.clear()
        old.extend(new)
    elif hasattr(old, "_update_inplace"):  # pandas has no public way to do this.
        old._update_inplace(new)
    elif isinstance(old, np.ndarray) and old.shape == new.shape and old.flags.writeable:
        old[...] = new
    else:
        return False
    return True


def _digest(value: Any) -> tuple[bytes, int]:
    content = contents(value)
    return hashlib.sha256(content).digest(), max(len(content), _LEAST_BYTES)
