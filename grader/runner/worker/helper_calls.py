"""Describes a call of a helper so that the grader can look it up, and applies the answer.

The same description is made of the reference's calls when a key is built. It is a short sketch,
and not the arguments themselves, so that a thousand calls on one large array take little room.
"""

import operator
from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from grader.runner.protocol import SKETCH_WIDTH, HelperCall
from grader.values import codec, summary, tables, tree
from grader.values.arrays import Array

_GENERATORS = (np.random.Generator, np.random.RandomState)
_DATA = (float, int, str, bytes, np.generic, type(None), *_GENERATORS)
_MOST_ARRAYS = 64  # in one call


def describe(task: str, arguments: Sequence[Any]) -> HelperCall | None:
    """Summarise a call of the helper `task`, so that its answer can be looked up in the key.

    The summary has a few checksums of the arguments' numbers, and a hash of everything else in
    them. Return None if the arguments are not plain data, or hold too many separate values.
    """
    if not is_data(arguments):
        return None
    plain = [_as_array(argument) for argument in arguments]
    numbers = [_numbers_in(leaf) for _, leaf in tree.leaves(plain)]
    if len(numbers) > _MOST_ARRAYS:
        return None
    return HelperCall(task, summary.outline(plain), _sketch(numbers).astype("<f4").tobytes())


def is_data(value: Any) -> bool:
    """Say whether a value is plain data, with no functions or other code inside it.

    This keeps the reference's code from being stored in a key.
    """
    for _, leaf in tree.leaves(value):
        if isinstance(leaf, np.ndarray):
            if leaf.dtype.hasobject and not is_data(leaf.tolist()):
                return False
        elif isinstance(leaf, set | frozenset):
            if not is_data(list(leaf)):
                return False
        elif tables.is_table(leaf):
            if any(callable(cell) for cell in np.ravel(np.asarray(leaf, object))):
                return False
        elif not isinstance(leaf, _DATA):
            return False
    return True


def encode_answer(result: Any, arguments: Sequence[Any], before: Sequence[bytes]) -> bytes | None:
    """Encode a helper's result, together with any arguments that the call changed in place.

    `before` holds each argument as it was encoded before the call. Return None if the call's effect
    could not be reproduced from the encoding, as when a value is not plain data or the result is a
    view of an argument.
    """
    if not is_data([result, arguments]):
        return None
    changed = {}
    for position, argument in enumerate(arguments):
        if codec.encode(argument) != before[position]:
            if not isinstance(argument, (np.ndarray, *_GENERATORS)):
                return None  # Only these can be changed again in place, exactly.
            changed[position] = argument
    for position, argument in enumerate(arguments):
        if result is argument and isinstance(result, np.ndarray):
            return codec.encode([None, changed, position, []])
    if _shares_memory(result, arguments):
        return None  # A copy would hide the bug of a caller that ought to make one.
    # Encoding turns NumPy's numbers into Python's, which lack methods such as `item` and `round`.
    scalars = []
    for path, leaf in tree.leaves(result):
        if isinstance(leaf, np.number | np.bool_):
            scalars.append([path, leaf.dtype.char])
    return codec.encode([result, changed, None, scalars])


def apply_answer(answer: bytes, arguments: Sequence[Any]) -> Any:
    """Imitate a recorded call of a helper, and return the result that the helper gave.

    If the helper changed its arguments in place, make the same changes to `arguments`. `answer` is
    the recording, made by `encode_answer`.
    """
    result, changed, returned_argument, scalars = codec.decode(answer)
    for position, after in changed.items():
        argument = arguments[position]
        if isinstance(after, np.random.Generator):
            argument.bit_generator.state = after.bit_generator.state
        elif isinstance(after, np.random.RandomState):
            argument.set_state(after.get_state())
        else:
            argument[:] = after
    for path, kind in scalars:
        number = reduce(operator.getitem, path, result)
        result = tree.replaced(result, path, np.dtype(kind).type(number))
    return result if returned_argument is None else arguments[returned_argument]


def _shares_memory(result: Any, arguments: Sequence[Any]) -> bool:
    """Say whether changing the result later could change an argument, or the other way round."""
    if isinstance(result, list | dict) and any(result is argument for argument in arguments):
        return True
    given = [leaf for _, leaf in tree.leaves(list(arguments)) if isinstance(leaf, np.ndarray)]
    for _, leaf in tree.leaves(result):
        if isinstance(leaf, np.ndarray) and any(np.may_share_memory(leaf, a) for a in given):
            return True
    return False


def _as_array(argument: Any) -> Any:
    """Convert a flat list or tuple of numbers to an array. Return anything else unchanged.

    A call to a helper then looks the same whether it passed a list or an array.
    """
    if isinstance(argument, list | tuple) and all(isinstance(x, float | int) for x in argument):
        return np.array(argument, float)
    return argument


def _numbers_in(leaf: Any) -> Any:
    if isinstance(leaf, np.ndarray) and leaf.dtype.kind in "fiub":
        return np.asarray(leaf).ravel()
    return (leaf,) if isinstance(leaf, float) else summary.numbers_in(leaf)


def _sketch(arrays: list[Any]) -> Array:
    """Summarise a call's flat arrays as a few numbers, by which to look the call up in the key.

    Each array gives SKETCH_WIDTH numbers, which are weighted sums of its entries.
    """
    numbers = np.concatenate([np.zeros(0), *arrays], dtype=float)
    if not np.isfinite(numbers).all():
        numbers = np.nan_to_num(numbers, nan=0.12345, posinf=1e6, neginf=-1e6)
    sums, weights = _layout(tuple(map(len, arrays)))
    return np.asarray(np.bincount(sums, numbers * weights, SKETCH_WIDTH * len(arrays)), float)


@lru_cache(maxsize=4)
def _layout(sizes: tuple[int, ...]) -> tuple[Any, Array]:
    """Return `(indices, weights)` for computing checksums of arrays with these lengths.

    Each checksum is a weighted sum. With the arrays joined end to end, element i is multiplied by
    `weights[i]` and added to checksum number `indices[i]`.

    The formula must never change, because existing key files hold checksums made with it.
    """
    positions = np.concatenate([np.zeros(0, int), *map(np.arange, sizes)])
    firsts = np.repeat(SKETCH_WIDTH * np.arange(len(sizes)), np.array(sizes, int))
    return firsts + positions % SKETCH_WIDTH, np.cos(positions)
