"""Short descriptions of a value, for when the value itself is too much to keep."""

import hashlib
from typing import Any

import numpy as np

_NUMERIC = (np.ndarray, np.generic, float, int)


def checksum(value: Any) -> float:
    """Of the numbers in it. Unlike a hash, it survives last-digit differences between machines."""
    numbers = np.concatenate([np.zeros(0), *_numbers(value)])
    return float(numbers @ np.cos(np.arange(numbers.size)))


def outline(value: Any) -> str:
    """A digest of all that the checksum leaves out: text, None, shapes and nesting."""
    return hashlib.sha256(repr(_without_numbers(value)).encode()).hexdigest()[:12]


def size(value: Any) -> int:
    """Roughly the bytes that it takes up."""
    if isinstance(value, list):
        return 64 + sum(32 if type(item) is float else size(item) for item in value)
    return 128 + value.nbytes if isinstance(value, np.ndarray) else 32


def _numbers(value: Any) -> list[Any]:
    if isinstance(value, _NUMERIC):
        return [np.ravel(value)]
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [numbers for item in value for numbers in _numbers(item)]
    return []


def _without_numbers(value: Any) -> Any:
    if isinstance(value, _NUMERIC):
        return np.shape(value)
    if isinstance(value, dict):
        return {name: _without_numbers(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_numbers(item) for item in value]
    return value
