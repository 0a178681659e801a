"""Measures the reference's small answers, so that the key can give each a fitting tolerance.

Size alone cannot tell a likelihood of 1e-17 from the rounding error of a zero. So the reference
is asked again with its inputs nudged: a real answer moves a little, and rounding error jumps.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from grader.authoring.callee import Callee
from grader.authoring.case import Case
from grader.authoring.checks import Check, Value
from grader.authoring.draw import Inputs
from grader.errors import GraderFault
from grader.key import Suite
from grader.values import tables, tree
from grader.values.arrays import is_numbers
from grader.values.compare import ATOL, RTOL
from grader.values.scale import (
    USUAL,
    Sample,
    Scale,
    Sizes,
    Slopes,
    in_question,
    sample_of,
    scales_of,
    sizes_in,
)


class _Nudge(NamedTuple):
    share: float
    moves_whole_numbers: bool


# The coarser two are for a reference that works in float32, and does not feel the others.
_NUDGES = (_Nudge(1e-9, True), _Nudge(1e-9, False), _Nudge(2e-6, True), _Nudge(2e-6, False))
_TURNS = 4  # Rounding error has few values, and may come out the same once or twice.
Compared = Callable[[Inputs], dict[str, Any]]


def measure_scales(
    check: Check, reference: Callable[[], Callee], cases: Sequence[Inputs]
) -> list[dict[str, Scale]]:
    """Give, for each case, the scale of each compared value that needs an unusual one."""

    def compared(inputs: Inputs) -> dict[str, Any]:
        try:
            return check.compared(reference(), Case(**inputs))
        except GraderFault:
            raise
        except Exception:  # A nudge may take a case out of what the author's code allows.
            return {}

    answers = [compared(inputs) for inputs in cases]
    slopes = list(map(partial(_slopes, compared), cases, answers))
    scales: list[dict[str, Scale]] = [{} for _ in cases]
    for label in dict.fromkeys(label for answer in answers for label in answer):
        samples: dict[int, Sample] = {}
        for number, answer in enumerate(answers):
            if label in answer:
                sample = sample_of({label: answer[label]}, cases[number])
                samples[number] = sample._replace(slopes=slopes[number])
        for number, scale in zip(samples, scales_of(list(samples.values())), strict=True):
            if not isinstance(check, Value):
                scale = _for_a_rule(scale)
            if scale != USUAL:
                scales[number][label] = scale
    return scales


def keep_to_public(hidden: Suite, public: Suite) -> None:
    """Drop the scales that only the luck of the hidden draw gave. No student could foresee them."""
    for check_id, frozen in hidden.items():
        shown = public[check_id].scales
        if shown and frozen.scales:
            labels = {label for case in shown for label in case}
            frozen.scales = [
                {label: scale for label, scale in case.items() if label in labels}
                for case in frozen.scales
            ]


def _for_a_rule(scale: Scale) -> Scale:
    """A rule compares the student's own numbers, so it cannot find entries by their values.

    Nor can it see that they were rounded, so it keeps the usual tolerance wherever they may be.
    """
    return USUAL if scale.rounding == ATOL else Scale(scale.atol, scale.rounding)


def _slopes(compared: Compared, inputs: Inputs, answer: dict[str, Any]) -> dict[tree.Path, Slopes]:
    """Find how each small entry of the answer follows the first nudge that it follows smoothly."""
    sizes = sizes_in(answer)
    slopes = {path: Slopes(0 * found, 0 * found) for path, found in sizes.items()}
    for nudge in _NUDGES:
        unsettled = {}
        for path, found in sizes.items():
            is_open = slopes[path].steepest == 0
            if not nudge.moves_whole_numbers:  # They may have been labels, and caused the jump.
                is_open |= np.isinf(slopes[path].steepest)
            if np.any(entries := is_open & in_question(found)):
                unsettled[path] = entries
        for path, new in _slopes_under(nudge, compared, inputs, sizes, unsettled).items():
            is_known = unsettled[path] & (new.steepest > 0)
            slopes[path] = Slopes(*np.where(is_known, new, slopes[path]))
    return slopes


def _slopes_under(
    nudge: _Nudge, compared: Compared, inputs: Inputs, sizes: Sizes, wanted: dict[tree.Path, Any]
) -> dict[tree.Path, Slopes]:
    slopes = {path: Slopes(0 * sizes[path], 0 * sizes[path]) for path in wanted}
    for turn in range(_TURNS):
        if all(np.isinf(slopes[path].steepest[mask]).all() for path, mask in wanted.items()):
            break
        nudged = tree.mapped(inputs, partial(_nudged, nudge, turn))
        for path, now in sizes_in(compared(nudged)).items():
            if path in wanted and now.shape == sizes[path].shape:
                moved = np.abs(now - sizes[path])
                found = np.where(moved <= RTOL * sizes[path], moved / nudge.share, np.inf)
                steepest, even = slopes[path]
                slopes[path] = Slopes(np.maximum(steepest, found), even if turn else found)
    return slopes


def _nudged(nudge: _Nudge, turn: int, leaf: Any) -> Any:
    """Move floats away from zero: all alike on turn 0, and then unevenly. Equals stay equal."""
    if tables.is_table(leaf):
        copy = leaf.copy()
        for position, column in enumerate(tables.columns_of(leaf)):
            if column.dtype in (np.float64, np.float32):
                where = slice(None) if leaf.ndim == 1 else (slice(None), position)
                copy.iloc[where] = _nudged(nudge, turn, column.to_numpy())
        return copy
    if not (isinstance(leaf, float) or is_numbers(leaf)):
        return leaf
    if not nudge.moves_whole_numbers and np.array_equal(leaf, np.round(leaf), equal_nan=True):
        return leaf
    weight = np.cos(1e12 * turn * np.frexp(np.nan_to_num(leaf))[0]) ** 2
    return leaf * (1 + nudge.share * weight)
