"""Cuts a module's parameters into pieces, so that two layouts of one model can be compared.

One model may have three matrices where another has one that is three times as tall, or one for
each head. Cut into squares of a common side, called the unit, both have the same pieces. The last
resort is single entries, as for one matrix that takes two inputs of different sizes side by side.

All the parameters' entries are numbered in one sequence, and a piece is an array of such numbers.
Keys store what is measured with `probe_values` and `fingerprint`, so neither may ever change.
"""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from grader.values.arrays import Array

UNCUT = 0  # the unit that leaves every parameter whole
SINGLE = 1  # the unit that makes each entry a piece
Shapes = Mapping[str, tuple[int, ...]]  # by each parameter's name

_FINGERPRINT_WIDTH = 3
_TABLE_SIZE = 1009


class Piece(NamedTuple):
    """A block of one parameter."""

    name: str  # of the parameter
    entries: Any  # their numbers, in the block's shape
    is_transposed: bool = False

    @property
    def first(self) -> int:
        """The number of its first entry, which is the same when it is transposed."""
        return int(self.entries.flat[0])


def cut(shapes: Shapes, unit: int, *, and_transposed: bool = False) -> list[Piece]:
    """List the pieces of all the parameters, in order. Each matrix may be cut both ways round."""
    pieces, start = [], 0
    for name, shape in shapes.items():
        size = math.prod(shape)
        entries = np.arange(start, start + size).reshape(_squeezed(shape))
        start += size
        pieces += [Piece(name, block) for block in _blocks(entries, unit)]
        if and_transposed and entries.ndim == 2 and unit != SINGLE:
            pieces += [Piece(name, block, True) for block in _blocks(entries.T, unit)]
    return pieces


def count(shapes: Shapes, unit: int) -> int:
    """Return how many pieces `cut` would give."""
    total = 0
    for shape in shapes.values():
        total += math.prod(length // _side(length, unit) for length in _squeezed(shape)[:2])
    return total


def probe_values(shapes: Shapes, unit: int, seed: int, width: int) -> Array:
    """Return a value for every entry, such that all pieces of one shape are equal.

    A piece is also the transpose of one with the opposite shape. So a model computes the same with
    these values, however its pieces are arranged. `width` is the usual length of a matrix's rows.
    """
    table = _table(seed)
    # A row that repeats itself adds up to more than a row of unrelated values does.
    scale = math.sqrt(min(unit or width, width)) / width
    values = []
    for shape in shapes.values():
        lengths = _squeezed(shape)
        rows = np.arange(lengths[0]) % _side(lengths[0], unit)
        if len(lengths) == 1:
            values.append(0.5 + 0.3 * table[rows])
            continue
        columns = np.arange(lengths[1]) % _side(lengths[1], unit)
        places = 7 * np.outer(rows, columns) + 13 * np.add.outer(rows, columns)
        rest = np.arange(math.prod(lengths[2:]))
        values.append(scale * table[np.add.outer(places, 101 * rest) % _TABLE_SIZE].ravel())
    return np.concatenate(values)


def fingerprint(numbers: Array) -> Array:
    """Sum an array up in a few numbers, which change if its entries change or are transposed."""
    result: Array = _sums(numbers.size) @ numbers.ravel()
    return result


@lru_cache(64)
def _sums(size: int) -> Array:
    return np.cos(np.outer(np.arange(1, _FINGERPRINT_WIDTH + 1), np.arange(1.0, size + 1) ** 2))


@lru_cache(8)
def _table(seed: int) -> Array:
    return np.random.RandomState(seed).standard_normal(_TABLE_SIZE)


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1) or (1,)


def _side(length: int, unit: int) -> int:
    return unit if unit and length % unit == 0 else length


def _blocks(entries: Any, unit: int) -> list[Any]:
    height = _side(len(entries), unit)
    bands = [entries[top : top + height] for top in range(0, len(entries), height)]
    if entries.ndim == 1:
        return bands
    length = entries.shape[1]
    width = _side(length, unit)
    return [band[:, left : left + width] for band in bands for left in range(0, length, width)]
