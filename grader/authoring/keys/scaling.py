"""Finds the parts of a check's answers that need a smaller tolerance, for the key to store.

A tiny answer may be real, or may mean "near enough to zero". Size cannot tell a likelihood of 1e-17
from the rounding error of a zero. So the reference is asked again with its inputs nudged, once very
finely and once less so. A real answer follows both nudges in proportion. What is left when ordinary
numbers cancel has too few good digits to do that.
"""

import math
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import cache, partial
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np

from grader.checks.case import Case
from grader.checks.check import Check, Expected, Value
from grader.checks.draw import Inputs
from grader.checks.failure import CallFault
from grader.checks.key import FrozenCases
from grader.checks.proxy import FunctionProxy
from grader.errors import GradeError, GraderFault
from grader.values import scale, tables, tree
from grader.values.arrays import Array
from grader.values.scale import (
    Parts,
    Scale,
    Scales,
    has_both_signs,
    is_plainly_real,
    part_named,
    size_of,
    sizes_of,
)

_FINE, _COARSE = 1e-13, 1e-5  # the shares by which the inputs are nudged
# Slopes are relative: an answer that follows the cube of its inputs has one of about 3.
_GENTLE, _STEEP = 5, 1e4
_FLOAT32 = 3e-7  # Float32 cannot resolve a smaller share of a number.

NewProxy = Callable[[], FunctionProxy]  # for the reference or an alternative, with a fresh budget


class _Meaning(Enum):
    """What an expected answer that is very close to zero stands for.

    It is a real but small value (REAL), or 0 plus numerical error (ZERO), or could be either
    (UNCLEAR).
    """

    REAL = auto()
    ZERO = auto()
    UNCLEAR = auto()


class _Nudge(NamedTuple):
    """A small change to a case's input numbers, to see how much the answer moves with them.

    `share` is the rough size of the change, as a fraction of each number.
    """

    share: float
    moves_whole_numbers: bool

    def applied_to(self, inputs: Inputs) -> Inputs:
        """Return a copy of a case's inputs with their numbers changed slightly."""
        nudged: Inputs = tree.mapped(inputs, partial(_nudged, self))
        return nudged


_Ask = Callable[[_Nudge], Sequence[Array]]  # gives each case's answer, or an empty array


class _Response(NamedTuple):
    """The slope of one case's answer: its relative change per relative change in the inputs.

    The slope is measured twice: with a tiny change in the inputs (`fine`) and with a larger one
    (`coarse`). `is_proportional` says whether the two slopes are within 10% of each other.
    """

    fine: float  # the slope under the fine nudge
    coarse: float
    is_proportional: bool


def measure_scales(
    check: Check,
    frozen: FrozenCases,
    reference: NewProxy,
    alternatives: Sequence[NewProxy],
    *,
    demands_atol: bool,
) -> dict[str, Scale]:
    """Return a tighter tolerance (a `Scale`) for each result that is tiny in every case.

    The dict is keyed by the result's name. A result that is just zero plus numerical error is left
    out, and keeps the usual tolerance. If it is unclear whether a result is zero, it is left out
    too or, with `demands_atol`, a GradeError asks the author to set a tolerance.

    `frozen` holds the check's cases and expected answers. `reference` makes a proxy for the
    reference, and `alternatives` make proxies for other correct solutions.
    """
    if isinstance(check, Value):
        cases = [] if check.has_own_atol else list(map(scale.parts_of, frozen.expected))
        names = scale.names_in(cases)
    else:
        cases = _compared(check, reference, frozen.inputs)
        names = sorted(set().union(*cases))

    @cache
    def asked(solution: NewProxy, nudge: _Nudge | None) -> list[Parts]:
        inputs = list(map(nudge.applied_to, frozen.inputs)) if nudge else frozen.inputs
        return _compared(check, solution, inputs)

    def ask(name: str, solution: NewProxy, nudge: _Nudge | None = None) -> list[Array]:
        return [part_named(parts, name) for parts in asked(solution, nudge)]

    scales = {}
    for name in names:
        answers = [part_named(parts, name) for parts in cases]
        if not scale.is_tiny(answers):
            continue
        largest = sizes_of(answers)[-1]
        gaps = [_gap(ask(name, reference), ask(name, other)) for other in alternatives]
        gap = max(gaps, default=0)
        if gap > largest / 3:  # Right methods agree only that it is next to nothing.
            continue
        meaning = _meaning_of(answers, frozen.inputs, partial(ask, name, reference))
        # A rule says for itself what it expects, and that is usually a zero.
        if meaning is _Meaning.UNCLEAR and demands_atol and isinstance(check, Value):
            raise GradeError(_asks_for_atol(check, name, largest))
        if meaning is _Meaning.REAL:
            fitted = scale.scale_of(answers)
            least = max(fitted.least, 2 * gap)
            if not isinstance(check, Value):  # A rule's arithmetic hides that a result is rounded.
                least = max(least, largest / 4, fitted.rounding / 2)
            scales[name] = Scale(least, fitted.rounding)
    return scales_passed(reference, check, frozen, scales)


def scales_passed(
    reference: NewProxy, check: Check, frozen: FrozenCases, scales: Scales
) -> dict[str, Scale]:
    """Return those of the proposed tighter tolerances, `scales`, that the reference can meet.

    A tolerance is left out if it makes the reference fail the check, as when the check's rule
    expects a tiny value to count as zero. `frozen` holds the check's cases, and `reference()` makes
    a proxy for the reference.
    """
    if isinstance(check, Value):
        return dict(scales)
    kept = {}
    for name, candidate in scales.items():
        expected = Expected([], {name: candidate})
        if not any(check.judge(reference(), Case(**inputs), expected) for inputs in frozen.inputs):
            kept[name] = candidate
    return kept


def _compared(check: Check, solution: NewProxy, cases: Sequence[Inputs]) -> list[Parts]:
    """Run a check on a solution, and return the numbers that the check compares in each case.

    The entry for a case is empty if the solution fails on that case.
    """
    found: list[Parts] = [{} for _ in cases]
    for number, inputs in enumerate(cases):
        try:
            found[number] = check.compared(solution(), Case(**inputs))
        except GraderFault:
            raise
        except Exception as error:  # A nudge may take a case out of what the code allows.
            if isinstance(error, CallFault) and error.status == "timeout":
                break
    return found


def _gap(answers: Sequence[Array], others: Sequence[Array]) -> float:
    """Return the largest difference between two solutions' answers to the same cases.

    The signs and the order of the numbers in each answer are ignored.
    """
    gaps = [0.0]
    for ours, theirs in zip(answers, others, strict=True):
        if ours.size and ours.shape == theirs.shape:
            gaps.append(size_of(np.sort(np.abs(ours)) - np.sort(np.abs(theirs))))
    return max(gaps)


def _asks_for_atol(check: Value, name: str, largest: float) -> str:
    """Return the error message that asks an author to set a check's absolute tolerance, `atol`.

    It is for a value so tiny that the default tolerance would accept 0. `name` says which piece of
    the checked result that value is, and `largest` is its greatest size in any case.
    """
    what = check.part if name == scale.WHOLE else check.part + name
    return (
        f"The check {check.id} needs an atol ({check.where}). `{what}` is at most {largest:.2g} "
        "in every case, so the default of 1e-4 would accept 0, or the wrong sign. If it only has "
        "to be near zero, as a residual does, give atol=1e-4. If its digits matter, as a "
        f"likelihood's do, give atol=0, or a number well below {largest:.2g}."
    )


def _meaning_of(answers: Sequence[Array], inputs: Sequence[Inputs], ask: _Ask) -> _Meaning:
    """Classify tiny answers as really non-zero, as zeros with numerical error, or as unclear.

    The decision comes from changing `inputs` slightly, and measuring how the answers move. `ask`
    gets the reference's answers for the changed inputs.
    """
    meaning = _by_nudging(answers, inputs, ask)
    if meaning is _Meaning.REAL and _stop_at_a_threshold(answers):
        return _Meaning.UNCLEAR
    return meaning


def _by_nudging(answers: Sequence[Array], inputs: Sequence[Inputs], ask: _Ask) -> _Meaning:
    """Decide whether tiny answers are truly non-zero, or are zeros with rounding error.

    `ask` reruns the reference on slightly changed inputs. A truly non-zero answer changes in
    proportion to its inputs, whereas rounding error jumps about. If fewer than half of the answers
    change, decide from `answers` and `inputs` alone. The result may be UNCLEAR.
    """
    # Whole numbers may be labels or counts, so they are moved only if nothing else tells.
    for moves_whole_numbers in (False, True):
        asked = [ask(_Nudge(share, moves_whole_numbers)) for share in (0, _FINE, _COARSE)]
        responses = [found for found in map(_response, *asked) if found]
        if 2 * len(responses) >= len(sizes_of(answers)):
            return _from_responses(responses, answers)
    if is_plainly_real(answers, inputs):
        return _Meaning.REAL
    return _Meaning.ZERO if _is_plainly_rounding_error(answers) else _Meaning.UNCLEAR


def _response(before: Array, fine: Array, coarse: Array) -> _Response | None:
    """Return an answer's slope under a small change of its inputs, and under a larger change.

    `before` is the original answer, `fine` is the answer after the small change, and `coarse` is
    the answer after the larger one. The slopes are relative to the size of `before`. Return None if
    `fine` equals `coarse`, if the three arrays differ in shape, or if `before` is all zeros.
    """
    size = size_of(before)
    if not size or not before.shape == fine.shape == coarse.shape:
        return None
    if np.array_equal(fine, coarse):  # Nothing was felt, or only that a label no longer matches.
        return None
    slopes = (fine - before) / size / _FINE, (coarse - before) / size / _COARSE
    is_proportional = size_of(slopes[0] - slopes[1]) <= 0.1 * size_of(slopes[1])
    return _Response(size_of(slopes[0]), size_of(slopes[1]), is_proportional)


def _from_responses(responses: Sequence[_Response], answers: Sequence[Array]) -> _Meaning:
    """Decide whether tiny answers are really non-zero, or are zeros with numerical error.

    `responses` say how much each answer changed when its inputs were changed slightly. A truly
    non-zero answer changes in proportion, while numerical error jumps about. Return REAL, ZERO or
    UNCLEAR.
    """
    fine = median_low(response.fine for response in responses)
    coarse = median_low(response.coarse for response in responses)
    if coarse > _STEEP:
        # Rounding error jumps about. A difference of nearly equal inputs is only steep.
        return _Meaning.UNCLEAR if 0 < fine < 1 / _FLOAT32 else _Meaning.ZERO
    if 2 * sum(response.is_proportional for response in responses) > len(responses):
        return _Meaning.REAL
    if not any(response.fine for response in responses):  # The reference works in float32.
        is_steady = max(response.coarse for response in responses) < 200
        return _Meaning.REAL if is_steady else _Meaning.UNCLEAR
    # From here on, the answer is what is left when far larger numbers cancel.
    noise = 3 * fine * _FINE / _COARSE  # what rounding error adds to the coarse slope
    if coarse < _GENTLE + noise and median_low(sizes_of(answers)) < _FLOAT32:
        return _Meaning.ZERO  # It is the trace of an epsilon.
    if coarse >= _GENTLE and has_both_signs(answers):
        return _Meaning.ZERO  # It is what a solver left.
    return _Meaning.UNCLEAR  # It may be either of those, or a p-value taken as 1 - cdf.


def _stop_at_a_threshold(answers: Sequence[Array]) -> bool:
    """Say whether the answers all lie just under one power of ten, such as 1e-6.

    Such answers may be the error that was left when a loop reached its tolerance and stopped.
    """
    sizes = sizes_of(answers)
    threshold = 10.0 ** math.ceil(math.log10(sizes[-1]))
    return len(sizes) > 3 and sizes[0] > 0.4 * threshold and sizes[-1] > 0.8 * threshold


def _is_plainly_rounding_error(answers: Sequence[Array]) -> bool:
    """Say whether the answers look like zeros with floating-point rounding error.

    They do if none is further than 1e-12 from 0, and either of two things is true. One is that both
    positive and negative numbers occur. The other is that some answers are exactly 0, and the rest
    have at most six significant bits.
    """
    sizes = sizes_of(answers)
    if sizes[-1] > 1e-12:
        return False
    has_few_bits = all((64 * math.frexp(size)[0]).is_integer() for size in sizes)
    return has_both_signs(answers) or (has_few_bits and len(sizes) < len(answers))


def _nudged(nudge: _Nudge, leaf: Any) -> Any:
    """Return the input `leaf` with each number scaled up by roughly the fraction `nudge.share`.

    The fraction varies from number to number, but equal numbers stay equal. An input that holds
    only whole numbers is left alone unless `nudge.moves_whole_numbers` is true.
    """
    if tables.is_table(leaf):
        return _nudged_table(nudge, leaf)
    if not isinstance(leaf, int | float | np.ndarray) or np.asarray(leaf).dtype.kind not in "fiu":
        return leaf
    if not nudge.moves_whole_numbers and np.array_equal(leaf, np.round(leaf), equal_nan=True):
        return leaf
    weight = 1 + np.cos(1e12 * np.frexp(np.nan_to_num(leaf * np.float64(1)))[0]) / 2
    moved = leaf * (1 + nudge.share * weight)
    return moved if isinstance(leaf, np.ndarray) else float(moved)


def _nudged_table(nudge: _Nudge, table: Any) -> Any:
    if table.ndim == 1:
        return _nudged_table(nudge, table.to_frame()).iloc[:, 0].rename(table.name)
    copy = table.copy()
    for position, column in enumerate(tables.columns_of(table)):
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu":
            copy.isetitem(position, _nudged(nudge, column.to_numpy()))
    return copy
