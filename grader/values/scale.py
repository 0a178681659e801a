"""Works out the default absolute tolerance from the size of the right answers.

An absolute tolerance lets a zero be met by rounding error. It also hides every answer that is
smaller than itself, so it has to shrink where the right answers are small. It must not shrink
for an answer that is only the rounding error of a zero, or the far tail of an ordinary result.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from grader.values import tables, tree
from grader.values.arrays import Array
from grader.values.compare import ATOL, RTOL

SMALL = 100 * ATOL  # Answers of at least this size keep the usual tolerance.
_FLOAT32 = 3e-7  # the share by which float32 arithmetic may seem to move the inputs
_LOW_POWER = 3.5
_MOSTLY = 0.75  # of a check's cases

Sizes = dict[tree.Path, Array]  # the absolute values in each array, column or number of a value


class Scale(msgspec.Struct, frozen=True, array_like=True):
    """The tolerance for one right answer. Keys store it."""

    atol: float = ATOL
    rounding: float = ATOL  # the coarsest unit to which a result may be rounded
    # The same two for entries that need finer ones, each after the entry's absolute value.
    # An entry is found by its value, so that it is found in any order and with either sign.
    finer: Sequence[tuple[float, float, float]] = ()


USUAL = Scale()


class Slopes(NamedTuple):
    """How far each entry of an answer moves, over the share by which its inputs are nudged.

    It is infinite if the entry jumps about, as rounding error does, and 0 if it is not known.
    """

    steepest: Array
    even: Array  # when all the inputs grow by the same share


class Sample(NamedTuple):
    """One case's right answer."""

    sizes: Sizes
    noise: float  # the largest answer that may be rounding error, as far as the inputs show
    slopes: Mapping[tree.Path, Slopes]


def sample_of(answer: Any, inputs: Any) -> Sample:
    """Describe an answer whose inputs have not been nudged."""
    largest = _largest(sizes_in(inputs))
    return Sample(sizes_in(answer), 1e-12 * float(np.clip(largest, 1, 1e3)) ** 2, {})


def sizes_in(value: Any) -> Sizes:
    """Find the floats in a value. One that is not finite counts as 0."""
    found: Sizes = {}
    for path, leaf in tree.leaves(value):
        if tables.is_table(leaf):
            for position, column in enumerate(tables.columns_of(leaf)):
                found |= _sizes(_column_values(column), (*path, position))
        else:
            found |= _sizes(leaf, path)
    return found


def _column_values(column: Any) -> Any:
    if column.dtype.kind == "f":
        return column.to_numpy(float, na_value=np.nan)
    return column.to_numpy()


def _sizes(leaf: Any, path: tree.Path) -> Sizes:
    if isinstance(leaf, set | frozenset):
        leaf = np.array(sorted(item for item in leaf if isinstance(item, float)))
    if not isinstance(leaf, float | complex | np.generic | np.ndarray):
        return {}
    array = np.ravel(leaf)
    if array.dtype.kind == "O":
        return {(*path, *inner): sizes for inner, sizes in sizes_in(array.tolist()).items()}
    if array.dtype.kind not in "fc" or not array.size:
        return {}
    sizes = np.abs(array).astype(float)
    return {path: np.where(np.isfinite(sizes), sizes, 0)}


def in_question(sizes: Array) -> NDArray[np.bool_]:
    """Say which entries are small enough for their tolerance to shrink."""
    return (sizes > 0) & (sizes < (SMALL if sizes.max() < SMALL else ATOL))


def estimated(answers: Sequence[Any], inputs: Sequence[Any]) -> list[Scale]:
    """Give a scale for each of a check's cases, where the reference cannot be run again."""
    every = (sizes for answer in answers for sizes in sizes_in(answer).values())
    if all(sizes.max() >= SMALL for sizes in every):
        return [USUAL] * len(answers)
    return scales_of(list(map(sample_of, answers, inputs)))


def scales_of(samples: Sequence[Sample]) -> list[Scale]:
    """Give a scale for each of a check's cases."""
    if _cannot_be_noise(samples):
        samples = [sample._replace(noise=RTOL * _largest(sample.sizes)) for sample in samples]
    parts = [_parts(sample) for sample in samples]
    by_path: dict[tree.Path, list[_Part]] = defaultdict(list)
    for case in parts:
        for path, part in case.items():
            by_path[path].append(part)
    wholes = [_joined(list(case.values())) for case in parts if case]
    # A path that some cases lack, such as a word in a dict of counts, goes by the whole answer.
    whole = _over_cases(wholes)
    summaries = {
        path: _over_cases(found) if len(found) == len(wholes) else whole
        for path, found in by_path.items()
    }
    return [_scale(case, summaries) for case in parts]


def _largest(sizes: Sizes) -> float:
    return float(max((found.max() for found in sizes.values()), default=0))


def _cannot_be_noise(samples: Sequence[Sample]) -> bool:
    """Say whether tiny answers are too varied, or too tiny, to be rounding error or its square."""
    sizes = [_largest(sample.sizes) for sample in samples]
    if not 0 < min(sizes) <= max(sizes) < 1e-9:
        return False
    return max(sizes) > 1e8 * min(sizes) or max(sizes) < 1e-40


class _Part(NamedTuple):
    """One array, column or number in one case's answer."""

    sizes: Array
    slopes: Array
    even_slopes: Array
    is_real: NDArray[np.bool_]  # neither zero nor its rounding error

    @property
    def size(self) -> float:
        return float(self.sizes[self.is_real].max(initial=0))


class _Summary(NamedTuple):
    """What one part is like over all of a check's cases."""

    is_small: bool
    typical: float
    noise: float  # the largest rounding error that was seen in it


def _parts(sample: Sample) -> dict[tree.Path, _Part]:
    parts = {}
    for path, sizes in sample.sizes.items():
        slopes, even = sample.slopes.get(path) or Slopes(0 * sizes, 0 * sizes)
        is_float32 = sizes == np.minimum(sizes, 1).astype(np.float32)
        looks_real = sizes > np.where(is_float32, 1e-5, sample.noise)
        is_real = np.where(in_question(sizes) & (slopes > 0), np.isfinite(slopes), looks_real)
        parts[path] = _Part(sizes, slopes, even, is_real)
    return parts


def _joined(parts: Sequence[_Part]) -> _Part:
    return _Part(*map(np.concatenate, zip(*parts, strict=True)))


def _over_cases(parts: Sequence[_Part]) -> _Summary:
    # A whole number, such as an empty product's 1, says nothing about the other answers' size.
    sizes = sorted(part.size for part in parts if part.size and np.any(part.sizes % 1)) or [SMALL]
    is_small = sum(size < SMALL for size in sizes) >= _MOSTLY * len(sizes)
    noise = max((part.sizes[~part.is_real].max(initial=0) for part in parts), default=0)
    return _Summary(is_small, sizes[len(sizes) // 2], float(noise))


def _scale(parts: Mapping[tree.Path, _Part], summaries: Mapping[tree.Path, _Summary]) -> Scale:
    rows: dict[float, tuple[float, float]] = {}
    for path, part in parts.items():
        rounding = min(ATOL, summaries[path].typical)
        atols = _atols(part, summaries[path])
        for size, atol in zip(part.sizes.tolist(), atols.tolist(), strict=True):
            row = atol, ATOL if atol == ATOL else rounding
            rows[size] = max(row, rows.get(size, row))
    if not rows:
        return USUAL
    widest = max(rows.values())
    return Scale(*widest, tuple((size, *row) for size, row in rows.items() if row != widest))


def _atols(part: _Part, summary: _Summary) -> Array:
    """Give each entry a thousandth of the size that it is measured against, or the usual."""
    size, clear_of_noise = np.full(part.sizes.shape, np.inf), 100 * summary.noise
    if summary.is_small and clear_of_noise < part.size < SMALL:
        size[:] = part.size
    on_its_own = _is_small_by_its_units(part) & (part.sizes > clear_of_noise)
    size[on_its_own] = part.sizes[on_its_own]
    float32_error = np.minimum(part.slopes * _FLOAT32, size / 4)
    atols: Array = np.minimum(ATOL, np.maximum(RTOL * size, float32_error))
    return atols


def _is_small_by_its_units(part: _Part) -> NDArray[np.bool_]:
    """Say which tiny entries are so because their inputs are small, or their factors many.

    These follow a low power of the inputs, or a whole one. The others are tails or near
    cancellations, which right work may clip or get only roughly. A tail such as exp(-z) follows
    the power z, which is as large as the logarithm of the answer.
    """
    with np.errstate(all="ignore"):
        power, highest = part.even_slopes / part.sizes, part.slopes / part.sizes
        is_whole = np.abs(power - np.round(power)) < 1e-4
        is_a_product = is_whole & (highest < -0.75 * np.log(part.sizes))
    is_tiny = part.is_real & (part.sizes < ATOL)
    return is_tiny & (power > 0.25) & (is_a_product | (highest < _LOW_POWER))
