"""Tells a real tiny answer from one that means "near enough to zero".

Size cannot tell a likelihood of 1e-17 from the rounding error of a zero. So the reference is asked
again with its inputs nudged, once very finely and once less so. A real answer follows both nudges
in proportion. What is left when ordinary numbers cancel has too few good digits to do that.
"""

import math
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import partial
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np

from grader.checks.draw import Inputs
from grader.values import tables, tree
from grader.values.arrays import Array
from grader.values.scale import has_both_signs, is_plainly_real, size_of, sizes_of

_FINE, _COARSE = 1e-13, 1e-5  # the shares by which the inputs are nudged
# Slopes are relative: an answer that follows the cube of its inputs has one of about 3.
_GENTLE, _STEEP = 5, 1e4
_FLOAT32 = 3e-7  # Float32 cannot resolve a smaller share of a number.


class Meaning(Enum):
    REAL = auto()
    ZERO = auto()
    UNCLEAR = auto()


class Nudge(NamedTuple):
    share: float
    moves_whole_numbers: bool

    def of(self, inputs: Inputs) -> Inputs:
        nudged: Inputs = tree.mapped(inputs, partial(_nudged, self))
        return nudged


Ask = Callable[[Nudge], Sequence[Array]]  # gives each case's answer, which is empty if it has none


class _Response(NamedTuple):
    """How one case's answer follows its inputs."""

    fine: float  # the slope under the fine nudge
    coarse: float
    is_proportional: bool


def meaning_of(answers: Sequence[Array], inputs: Sequence[Inputs], ask: Ask) -> Meaning:
    """Say what a part that is tiny in all of a check's cases stands for."""
    meaning = _by_nudging(answers, inputs, ask)
    if meaning is Meaning.REAL and _stop_at_a_threshold(answers):
        return Meaning.UNCLEAR
    return meaning


def _by_nudging(answers: Sequence[Array], inputs: Sequence[Inputs], ask: Ask) -> Meaning:
    # Whole numbers may be labels or counts, so they are moved only if nothing else tells.
    for moves_whole_numbers in (False, True):
        asked = [ask(Nudge(share, moves_whole_numbers)) for share in (0, _FINE, _COARSE)]
        responses = [found for found in map(_response, *asked) if found]
        if 2 * len(responses) >= len(sizes_of(answers)):
            return _from_responses(responses, answers)
    if is_plainly_real(answers, inputs):
        return Meaning.REAL
    return Meaning.ZERO if _is_plainly_rounding_error(answers) else Meaning.UNCLEAR


def _response(before: Array, fine: Array, coarse: Array) -> _Response | None:
    size = size_of(before)
    if not size or not before.shape == fine.shape == coarse.shape:
        return None
    if np.array_equal(fine, coarse):  # Nothing was felt, or only that a label no longer matches.
        return None
    slopes = (fine - before) / size / _FINE, (coarse - before) / size / _COARSE
    is_proportional = size_of(slopes[0] - slopes[1]) <= 0.1 * size_of(slopes[1])
    return _Response(size_of(slopes[0]), size_of(slopes[1]), is_proportional)


def _from_responses(responses: Sequence[_Response], answers: Sequence[Array]) -> Meaning:
    fine = median_low(response.fine for response in responses)
    coarse = median_low(response.coarse for response in responses)
    if coarse > _STEEP:
        # Rounding error jumps about. A difference of nearly equal inputs is only steep.
        return Meaning.UNCLEAR if 0 < fine < 1 / _FLOAT32 else Meaning.ZERO
    if 2 * sum(response.is_proportional for response in responses) > len(responses):
        return Meaning.REAL
    if not any(response.fine for response in responses):  # The reference works in float32.
        is_steady = max(response.coarse for response in responses) < 200
        return Meaning.REAL if is_steady else Meaning.UNCLEAR
    # From here on, the answer is what is left when far larger numbers cancel.
    noise = 3 * fine * _FINE / _COARSE  # what rounding error adds to the coarse slope
    if coarse < _GENTLE + noise and median_low(sizes_of(answers)) < _FLOAT32:
        return Meaning.ZERO  # It is the trace of an epsilon.
    if coarse >= _GENTLE and has_both_signs(answers):
        return Meaning.ZERO  # It is what a solver left.
    return Meaning.UNCLEAR  # It may be either of those, or a p-value taken as 1 - cdf.


def _stop_at_a_threshold(answers: Sequence[Array]) -> bool:
    """Say whether all lie just under one power of ten, as when a loop runs until they do."""
    sizes = sizes_of(answers)
    threshold = 10.0 ** math.ceil(math.log10(sizes[-1]))
    return len(sizes) > 3 and sizes[0] > 0.4 * threshold and sizes[-1] > 0.8 * threshold


def _is_plainly_rounding_error(answers: Sequence[Array]) -> bool:
    sizes = sizes_of(answers)
    if sizes[-1] > 1e-12:
        return False
    has_few_bits = all((64 * math.frexp(size)[0]).is_integer() for size in sizes)
    return has_both_signs(answers) or (has_few_bits and len(sizes) < len(answers))


def _nudged(nudge: Nudge, leaf: Any) -> Any:
    """Move numbers away from zero, unevenly. Equal numbers stay equal."""
    if tables.is_table(leaf):
        return _nudged_table(nudge, leaf)
    if not isinstance(leaf, int | float | np.ndarray) or np.asarray(leaf).dtype.kind not in "fiu":
        return leaf
    if not nudge.moves_whole_numbers and np.array_equal(leaf, np.round(leaf), equal_nan=True):
        return leaf
    weight = 1 + np.cos(1e12 * np.frexp(np.nan_to_num(leaf * np.float64(1)))[0]) / 2
    moved = leaf * (1 + nudge.share * weight)
    return moved if isinstance(leaf, np.ndarray) else float(moved)


def _nudged_table(nudge: Nudge, table: Any) -> Any:
    if table.ndim == 1:
        return _nudged_table(nudge, table.to_frame()).iloc[:, 0].rename(table.name)
    copy = table.copy()
    for position, column in enumerate(tables.columns_of(table)):
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu":
            copy.isetitem(position, _nudged(nudge, column.to_numpy()))
    return copy
