"""`expect`, with which a rule states what a value or some random draws should be.

The two tests of random draws hold for any number of them: neither assumes a normal distribution.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grader.checks.failure import Unmet
from grader.errors import AuthorError
from grader.reason import Code, Datum, because
from grader.values import tables, tensors
from grader.values.arrays import (
    RTOL,
    Array,
    as_array,
    close,
    excess,
    is_finite,
    unmasked,
    worst_entry,
)
from grader.values.difference import UP_TO, Comparison
from grader.values.scale import Scales, atol_in_a_rule
from grader.values.show import entry_name, in_words, number, show
from grader.values.side_by_side import side_by_side

FALSE_ALARM = 1e-9  # for one test
# These two belong to the rule that is running, and go by the name that it gives each value.
_scales: ContextVar[Scales | None] = ContextVar("scales", default=None)
_noted: ContextVar[dict[str, list[Any]] | None] = ContextVar("noted", default=None)


def expect(
    what: str,
    actual: Any,
    *,
    equals: Any = None,
    at_least: ArrayLike | None = None,
    at_most: ArrayLike | None = None,
    rtol: float = RTOL,
    atol: float | None = None,
    up_to: str | Sequence[str] = (),
    mean: ArrayLike | None = None,
    follows: Any = None,
) -> None:
    """Fail the check unless `actual` meets the given conditions, such as `equals` or `at_least`.

    `what` is the value's name in messages to students. `up_to` names differences for `equals` to
    ignore, such as "sign".

    `mean` and `follows` test an array of independent random draws for its mean or its distribution.
    Correct draws fail less than once in a billion times.
    """
    if not isinstance(what, str):
        raise AuthorError(
            'expect() takes a name for the value first: expect("the cost", J, equals=0)'
        )
    if equals is at_least is at_most is mean is follows is None:
        raise AuthorError("expect() needs equals, at_least, at_most, mean or follows")
    actual, equals = tensors.as_arrays(actual), tensors.as_arrays(equals)
    if atol is None:
        atol = _default_atol(what, actual)
    if equals is not None:
        _equal(what, actual, equals, Comparison(rtol, atol, checked_up_to(up_to)))
    if at_least is not None:
        value, limit = _numbers(what, actual), np.asarray(at_least, float)
        _within(what, value, np.minimum(value, limit), limit, "too_low", Comparison(rtol, atol))
    if at_most is not None:
        value, limit = _numbers(what, actual), np.asarray(at_most, float)
        _within(what, value, np.maximum(value, limit), limit, "too_high", Comparison(rtol, atol))
    if mean is not None:
        is_boolean = np.asarray(actual).dtype == bool
        if not is_boolean and (at_least is None or at_most is None):
            raise AuthorError(
                "mean= needs booleans, or the range of one draw as at_least and at_most"
            )
        ends = (0, 1) if is_boolean else (at_least, at_most)
        _expect_mean(what, _numbers(what, actual), mean, *ends)
    if follows is not None:
        _expect_distribution(what, _numbers(what, actual), follows)


def checked_up_to(up_to: str | Sequence[str]) -> frozenset[str]:
    """Return `up_to`, the differences that a comparison ignores, as a set of names.

    Raise AuthorError for an unknown name.
    """
    names = [up_to] if isinstance(up_to, str) else list(up_to)
    for name in names:
        if name not in UP_TO:
            raise AuthorError(
                f"up_to cannot be {name!r}. Give any of: {', '.join(map(repr, UP_TO))}"
            )
    return frozenset(names)


@contextmanager
def with_scales(scales: Scales) -> Iterator[None]:
    """Within the `with` block, make `expect` use the tighter tolerances in `scales`.

    They are for values so close to zero that the usual tolerance would accept wrong answers.
    """
    token = _scales.set(scales)
    try:
        yield
    finally:
        _scales.reset(token)


@contextmanager
def noting_values() -> Iterator[dict[str, list[Any]]]:
    """Yield a dict that collects the values passed to `expect` inside the `with` block.

    The values are listed under their description, which is the `what` argument of `expect`. Only
    values compared with the default tolerance are collected.
    """
    values: dict[str, list[Any]] = {}
    token = _noted.set(values)
    try:
        yield values
    finally:
        _noted.reset(token)


def _default_atol(what: str, actual: Any) -> float:
    if (noted := _noted.get()) is not None:
        noted.setdefault(what, []).append(actual)
    return atol_in_a_rule((_scales.get() or {}).get(what), actual)


def _equal(what: str, actual: Any, expected: Any, comparison: Comparison) -> None:
    """Raise Unmet unless `actual` equals `expected`, within the tolerances of `comparison`.

    Arrays of numbers are broadcast against each other. `what` names the value in the message.
    """
    value, limit = _plain_numbers(actual), _plain_numbers(expected)
    is_exact = not (comparison.rtol or comparison.atol)
    if value is not None and limit is not None and _broadcasts(actual, value, expected, limit):
        if not (comparison.up_to or (is_exact and value.shape == limit.shape)):
            return _within(what, value, value, limit, "differs", comparison)
    elif isinstance(expected, str) and isinstance(actual, np.ndarray):
        expected = np.full(actual.shape, expected)
    if found := comparison.first(actual, expected):
        reason = because("unexpected", what=what, at=found.where, how=found.how)
        raise Unmet(reason, *side_by_side(actual, expected, comparison))
    return None


def _plain_numbers(value: Any) -> Array | None:
    try:
        array = np.asarray(unmasked(value))
    except ValueError:  # Its rows differ in length.
        return None
    return array.astype(float) if array.dtype.kind in "fiub" else None


def _broadcasts(actual: Any, value: Array, expected: Any, limit: Array) -> bool:
    """Say whether to compare `actual` and `expected` as NumPy arrays, with broadcasting.

    `value` is `actual` as an array of floats, and `limit` is `expected` as an array of floats.
    Return False for two pandas tables. Also return False if `actual` is a sequence shorter than
    `expected`, so that a result cannot pass by being too short.
    """
    if tables.is_table(actual) and tables.is_table(expected):
        return False
    if value.shape == limit.shape or not limit.ndim:
        return is_finite(limit)
    # A result whose length was left open must not pass by being short, or empty.
    is_sequence = isinstance(actual, list | tuple) and isinstance(expected, list | tuple)
    if is_sequence or (value.ndim and value.size < limit.size):
        return False
    try:
        return bool(np.broadcast(value, limit).size)
    except ValueError:
        return False


def _numbers(what: str, actual: Any) -> Array:
    value = _plain_numbers(actual)
    if value is None and (value := as_array(actual)) is None:
        how = because("differs_in_kind", expected_text="numbers", actual_text=in_words(actual))
        raise Unmet(because("unexpected", what=what, how=how), "numbers", show(actual))
    return value


def _within(
    what: str, value: Array, judged: Array, limit: Array, code: Code, comparison: Comparison
) -> None:
    """Fail the check, by raising Unmet, unless `judged` is within tolerance of `limit`.

    `value` is the student's array, and is used only in the message. `judged` is `value` itself for
    a test of equality, `maximum(value, limit)` for "at most", and `minimum(value, limit)` for "at
    least". `code` names the failure, such as "too_high".
    """
    if close(judged, limit, comparison.rtol, comparison.atol):
        return
    index = worst_entry(excess(judged, limit, comparison.rtol, comparison.atol + 1e-300))
    theirs, ours = (array[index] for array in np.broadcast_arrays(value, limit))
    how = because(code, expected=number(ours), actual=number(theirs))
    reason = because("unexpected", what=what, entry=entry_name("", index) if index else "", how=how)
    bound = {"too_low": "at least ", "too_high": "at most "}.get(code, "")
    raise Unmet(reason, bound + show(limit), show(value))


def _expect_mean(what: str, draws: Array, mean: Any, low: Any, high: Any) -> None:
    """Raise Unmet if the mean of random draws is too far from `mean` to be due to chance.

    The limit comes from Hoeffding's inequality, which needs each draw to lie between `low` and
    `high`. If `mean` is an array, its shape must match the last axes of `draws`.
    """
    mean, low, high = (np.asarray(value, float) for value in (mean, low, high))
    if np.any((mean < low) | (mean > high) | (low >= high)):
        raise AuthorError("mean must lie between at_least and at_most")
    if draws.shape[draws.ndim - mean.ndim :] != mean.shape or not draws.size:
        raise _too_few(what, 0)
    draws = draws.reshape(-1, *mean.shape)
    count, found = len(draws), draws.mean(axis=0)
    share, stated = (np.clip((value - low) / (high - low), 0, 1) for value in (found, mean))
    most = math.log(2 * mean.size / FALSE_ALARM) / count
    furthest = np.maximum(_divergence(0 * stated, stated), _divergence(0 * stated + 1, stated))
    if np.all(furthest <= most):
        raise _too_few(what, count)
    surprise = np.where(np.isclose(share, stated), 0, _divergence(share, stated))
    if np.all(surprise <= most):
        return
    index = worst_entry(surprise)
    ours, theirs = f"{mean[index]:.4g}", f"{found[index]:.4g}"
    entry = entry_name("", index) if index else ""
    raise _unlikely("unlikely_mean", draws, count, ours, theirs, what=what, entry=entry)


def _expect_distribution(what: str, draws: Array, distribution: Any) -> None:
    """Fail the check if the random `draws` are very unlikely to come from `distribution`.

    The test is the largest gap between the two cumulative distributions. The allowed gap comes from
    the Dvoretzky–Kiefer–Wolfowitz inequality, with Massart's constant.
    """
    cdf = getattr(distribution, "cdf", distribution)
    if not callable(cdf):
        raise AuthorError(
            "follows takes a distribution, such as scipy.stats.norm(0, 1), or its cdf"
        )
    most = math.sqrt(math.log(2 / FALSE_ALARM) / (2 * max(draws.size, 1)))
    if most >= 0.5:
        raise _too_few(what, draws.size)
    values, counts = np.unique(draws, return_counts=True)
    # Just below each value too, which is where a step falls shortest.
    points = np.concatenate([np.nextafter(values, -np.inf), values])
    found = np.concatenate([counts.cumsum() - counts, counts.cumsum()]) / draws.size
    stated = np.asarray(cdf(points), float)
    [index] = worst_entry(np.abs(found - stated))
    if abs(found[index] - stated[index]) <= most:
        return
    side = "below" if index < len(values) else "at most"
    ours, theirs = f"{stated[index]:.0%}", f"{found[index]:.0%}"
    point = f"{points[index]:.4g}"
    raise _unlikely(
        "unlikely_distribution",
        draws,
        draws.size,
        ours,
        theirs,
        what=what,
        side_text=side,
        point=point,
    )


def _unlikely(
    code: Code, draws: Array, count: int, expected: str, actual: str, **data: Datum
) -> Unmet:
    """Make the exception that fails a check because random draws have an unlikely statistic.

    For a statistic such as the mean, `expected` is the value that it should have, and `actual` is
    its value in `draws`. `count` is the number of draws. `code` is the failure's reason code, and
    `data` holds further values for its message.
    """
    all_same = bool(np.all(draws == draws[0]))
    data |= {"expected": expected, "actual": actual, "draws": count}
    reason = because(code, **data, all_same=all_same, varied=not all_same)
    return Unmet(reason, f"about {expected}", actual)


def _divergence(found: Array, stated: Array) -> Array:
    """Measure how far the observed proportions `found` are from the probabilities `stated`.

    The measure is the Kullback–Leibler divergence of Bernoulli distributions, entry by entry. It is
    0 where the two are equal.
    """
    with np.errstate(all="ignore"):
        heads = np.where(found == 0, 0, found * np.log(found / stated))
        tails = np.where(found == 1, 0, (1 - found) * np.log((1 - found) / (1 - stated)))
    divergence: Array = heads + tails
    return divergence


def _too_few(what: str, count: int) -> Unmet:
    """Make the Unmet exception for a statistical test whose `count` of draws is too small.

    Such a test could never detect an error, so it fails in order to warn its author. `what` names
    the value that was tested.
    """
    return Unmet(because("too_few_draws", what=what, draws=count), "more draws", str(count))
