"""Sizes, checksums and digests of a value, for when the value itself is too much to keep.

Keys store what `checksum` and `outline` give, so their results may never change.
"""

import hashlib
from typing import Any

import numpy as np

from grader.values import codec, tables, tree
from grader.values.code import as_code

_NUMBERS = (np.ndarray, np.generic, float, int)
_COLLECTIONS = (list, tuple, set, frozenset)


def checksum(value: Any) -> float:
    """Return a weighted sum of all the numbers in a value, as a fingerprint of the value.

    Unlike a hash, the sum barely changes when the numbers' last digits differ between machines.
    """
    numbers = np.nan_to_num(numbers_in(value), nan=0.12345, posinf=1e6, neginf=-1e6)
    return float(numbers @ np.cos(np.arange(numbers.size)))


def outline(value: Any) -> str:
    """Return a hash of a value's strings, Nones, shapes and nesting, but not of its numbers.

    Two values that differ only in their numbers get the same hash.
    """
    return hashlib.sha256(repr(_without_numbers(value)).encode()).hexdigest()[:12]


def numbers_in(value: Any) -> Any:
    """Return all the numbers in a value, as one flat array."""
    if _is_numeric(value):
        return np.concatenate([np.zeros(0), np.ravel(value)])
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list | tuple):
        inside = _opened(value)
        return np.zeros(0) if inside is None else numbers_in(inside)
    items = [item for item in value if item is not None and type(item) is not str]
    if all(map(_is_plain_number, items)):
        return np.array(items, float)
    return np.concatenate([numbers_in(item) for item in items])


def entries(value: Any) -> int:
    """Return a value's size, counting each number, character, table cell or other item as one."""
    count = 0
    for _, leaf in tree.leaves(value):
        if isinstance(leaf, np.ndarray) or tables.is_table(leaf):
            count += int(leaf.size)
        elif isinstance(leaf, str | bytes | set | frozenset):
            count += len(leaf)
        else:
            count += 1
    return count


def size(value: Any) -> int:
    """Estimate how many bytes of memory a value takes up."""
    if isinstance(value, float):
        return 32
    if isinstance(value, np.ndarray):
        return 128 + value.nbytes + (size(value.tolist()) if value.dtype.hasobject else 0)
    if isinstance(value, _COLLECTIONS):
        return 64 + sum(map(size, value))
    if isinstance(value, dict):
        return size([*value, *value.values()])
    if isinstance(value, str | bytes):
        return 64 + len(value)
    return 1000 + 64 * value.size if tables.is_table(value) else 32


def _is_plain_number(value: Any) -> bool:
    """Say, without the cost of asking NumPy, whether the value is an ordinary float or int."""
    return type(value) is float or (type(value) is int and abs(value) < 1 << 63)


def _is_numeric(value: Any) -> bool:
    return isinstance(value, _NUMBERS) and np.asarray(value).dtype.kind in "fiub"


def _opened(value: Any) -> Any:
    """Convert an array, a table or a function to plain lists. Return None for anything else.

    A function is represented by its source and the globals that it uses. The lists are the same
    under every version of Python, NumPy and pandas.
    """
    if isinstance(value, np.ndarray):
        return [str(value.shape), value.ravel().tolist()]
    if tables.is_table(value):
        cells = []
        for column in tables.columns_of(value):
            cells.append(column.astype(object).where(column.notna(), None).tolist())
        return [[list(axis) for axis in value.axes], cells]
    if callable(value) and (code := as_code(value)):
        # `ast.unparse` places brackets and spaces differently from one Python to the next.
        return ["".join(c for c in code.source if c not in "() \n'\""), code.names]
    return None


def _without_numbers(value: Any) -> Any:
    """Return a copy of a value, with each number or array of numbers replaced by its shape."""
    if _is_plain_number(value):
        return ()
    if type(value) is str:
        return value
    if _is_numeric(value):
        return np.shape(value)
    if isinstance(value, dict):
        return {name: _without_numbers(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_numbers(item) for item in value]
    if value is None or isinstance(value, str | bytes):
        return value
    inside = _opened(value)
    return codec.encode(value) if inside is None else _without_numbers(inside)
