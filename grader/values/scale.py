"""Shrinks the default absolute tolerance where it would hide the right answers altogether.

A result's floats are split into parts, one for each dict key, tuple position or table column. A
part gets a smaller tolerance, called its scale, if it is tiny in every one of a check's cases. Any
other part keeps the usual tolerance. So does a tiny one that only means "near enough to zero".
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from grader.values import tables, tree
from grader.values.arrays import ATOL, RTOL, Array

TINY = ATOL / (1 - RTOL)  # Up to this size, the usual tolerance takes 0 for the answer.
WHOLE = "*"  # the name of all the parts together, for a result whose keys vary with the case
_WIDEST_SHARE, _NARROWEST_SHARE = 0.25, 0.005

Parts = dict[str, Array]  # the floats in a value, by the key or column that they are under


class Scale(msgspec.Struct, frozen=True, array_like=True):
    """A smaller absolute tolerance, for floats that are tiny in every case of a check.

    It applies to one part of a result, such as a dict entry or a table column, and is stored in the
    key.
    """

    least: float  # No case gets a smaller atol.
    rounding: float  # the coarsest unit to which a result may be rounded

    def atol(self, size: float, unit: float = 0) -> float:
        """Return the absolute tolerance for an expected answer whose largest magnitude is `size`.

        `unit` is the step to which the student's result is rounded, such as 0.01, or 0 for none.
        """
        if not size:
            return ATOL
        return min(ATOL, max(self.least, _allowed_error(size), min(unit, self.rounding) / 2))

    def accepts_zero_for(self, size: float) -> bool:
        """Say whether a student's 0 is within tolerance of an expected answer of magnitude `size`.

        The 0 is taken to be a rounded result, so it gets the tolerance that allows for rounding.
        """
        return size <= self.atol(size, self.rounding) + RTOL * size


Scales = Mapping[str, Scale]  # by part, or by the name that a rule gives a value


def scale_of(answers: Sequence[Array]) -> Scale:
    """Choose a tolerance for tiny expected values, in proportion to their median size.

    The usual tolerance would be too loose for them. `answers` has an array of expected floats for
    each case.
    """
    sizes = sizes_of(answers)
    # The smallest answer may be only the rounding error of a zero, and the largest may be rare.
    typical = sizes[len(sizes) // 2]
    rounding = 10.0 ** math.floor(math.log10(1.9 * typical))  # It must not round to zero.
    return Scale(_allowed_error(typical), rounding)


def atol_in_a_rule(scale: Scale | None, value: Any) -> float:
    """Return the absolute tolerance for a student's value that a rule tests with `expect`.

    `scale` is None unless the check's answers are tiny, and None gives the default tolerance, ATOL.
    Otherwise the tolerance is a fraction of the value's magnitude, kept between `scale.least` and
    ATOL.
    """
    return scale.atol(size_of(floats_in(value)) or scale.least) if scale else ATOL


def size_of(numbers: Array) -> float:
    """Return the largest absolute value in an array, or 0 if it is empty."""
    return float(np.abs(numbers).max(initial=0))


def sizes_of(answers: Iterable[Array]) -> list[float]:
    """Return each answer's largest absolute value, in ascending order, leaving out zeros."""
    return sorted(filter(None, map(size_of, answers)))


def floats_in(value: Any) -> Array:
    """Return all the floats in a value, as one flat array."""
    return _joined(parts_of(value).values())


def parts_of(value: Any, name: str = "") -> Parts:
    """Return a dict of the floats in a value, with a flat array for each part of the value.

    A part is a dict entry, a tuple item or a table column. With `name` "grads", the floats in
    `value["W"]` are stored under `grads["W"]`. A list's items are merged, and not made separate
    parts. NaN and infinity become 0.
    """
    if isinstance(value, np.ndarray) and value.dtype.kind == "O":
        value = value.ravel().tolist()
    if isinstance(value, list | set | frozenset):
        items = [item for item in value if not isinstance(item, str | int)]
        if items and all(type(item) is float for item in items):
            return parts_of(np.array(items), name)
        return _merged(parts_of(item, name) for item in items)
    if tables.is_table(value):
        columns = [_column_values(column) for column in tables.columns_of(value)]
        if value.ndim == 1:
            return parts_of(columns[0], name)
        return _named_parts(zip(value.columns, columns, strict=True), name)
    if isinstance(value, dict):
        return _named_parts(value.items(), name)
    if isinstance(value, tuple):
        return _named_parts(enumerate(value), name)
    if not isinstance(value, float | complex | np.generic | np.ndarray):
        return {}
    array = np.ravel(value)
    if array.dtype.kind not in "fc" or not array.size:
        return {}
    return {name: np.where(np.isfinite(array), array, 0) * np.ones(1)}


def part_named(parts: Parts, name: str) -> Array:
    """Return `parts[name]`, an array of floats, or an empty array if `parts` lacks that name.

    If `name` is the constant WHOLE, return all the arrays in `parts` joined into one.
    """
    return _joined(parts.values()) if name == WHOLE else parts.get(name, np.zeros(0))


def names_in(cases: Sequence[Parts]) -> list[str]:
    """List the names of the parts, such as dict entries, that hold floats in a check's answers.

    `cases` has one dict for each case's answer, which maps the name of each part to its floats. If
    the names vary from case to case, return `[WHOLE]`, a name that stands for all the parts
    together.
    """
    names = {frozenset(parts) for parts in cases if parts}
    return sorted(names.pop()) if len(names) == 1 else [WHOLE]


def is_tiny(answers: Sequence[Array]) -> bool:
    """Say whether the expected answers are so small that 0 would be accepted for all of them.

    The default tolerance is assumed. Return False if every answer is exactly 0.
    """
    return 0 < max(map(size_of, answers), default=0) <= TINY


def estimated(answers: Sequence[Any], inputs: Sequence[Any]) -> dict[str, Scale]:
    """Estimate tighter tolerances for those of a check's answers that are very close to zero.

    This is for older keys, which store no such tolerances. `answers` and `inputs` hold each case's
    expected results and inputs.
    """
    cases = list(map(parts_of, answers))
    scales = {}
    for name in names_in(cases):
        found = [part_named(parts, name) for parts in cases]
        if is_tiny(found) and is_plainly_real(found, inputs):
            scales[name] = scale_of(found)
    return scales


def is_plainly_real(answers: Sequence[Array], inputs: Sequence[Any]) -> bool:
    """Say whether a check's tiny expected answers are clearly meant to be non-zero.

    An answer such as 1e-12 might instead be a zero plus numerical error. Return False if in doubt.
    `answers` holds each case's expected floats, and `inputs` holds each case's inputs.
    """
    sizes = sizes_of(answers)
    if sizes[len(sizes) // 2] < 1e-40:  # That is less than the square of a rounding error.
        return True
    if len({f"{size:.2e}" for size in sizes}) < 3:
        return False
    # A product of short decimals is a short decimal. What an error leaves over never is.
    if all(math.isclose(size, float(f"{size:.10e}"), rel_tol=1e-14) for size in sizes):
        return True
    # Without floats to solve for, all that is left over is rounding error, which varies little.
    if floats_in(list(inputs)).size or has_both_signs(answers):
        return False
    has_text = any(isinstance(leaf, str) for _, leaf in tree.leaves(list(inputs)))
    return sizes[-1] > (1e2 if has_text else 1e8) * sizes[0]


def has_both_signs(answers: Sequence[Array]) -> bool:
    """Say whether the answers hold both a negative number and a positive one."""
    numbers = _joined(answers).real
    return bool(numbers.min(initial=0) < 0 < numbers.max(initial=0))


def _allowed_error(size: float) -> float:
    """Return the absolute error to allow in a tiny answer of magnitude `size`.

    This is 25% of `size` if `size` is at least ATOL, the default tolerance, and falls to 0.5% for
    much smaller answers. The wide margin allows for code that adds an epsilon or uses float32.
    """
    share = _WIDEST_SHARE * math.sqrt(size / ATOL)
    return size * min(_WIDEST_SHARE, max(_NARROWEST_SHARE, share))


def _named_parts(items: Iterable[tuple[Any, Any]], name: str) -> Parts:
    parts = _merged(parts_of(item, tree.path_name(name, (key,))) for key, item in items)
    # Shares of one whole are one result, however they are held. A tiny one is only its tail.
    is_even = len({numbers.size for numbers in parts.values()}) == 1
    if is_even and np.allclose(sum(parts.values()), 1, rtol=0, atol=1e-6):
        return {name: _joined(parts.values())}
    return parts


def _column_values(column: Any) -> Any:
    if column.dtype.kind == "f":
        return column.to_numpy(float, na_value=np.nan)
    return column.to_numpy()


def _merged(several: Iterable[Parts]) -> Parts:
    by_name = defaultdict(list)
    for parts in several:
        for name, numbers in parts.items():
            by_name[name].append(numbers)
    return {name: _joined(found) for name, found in by_name.items()}


def _joined(arrays: Iterable[Array]) -> Array:
    return np.concatenate([np.zeros(0), *arrays])
