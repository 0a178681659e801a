"""Whether independent draws are too far from what was stated to be down to chance.

Both bounds hold for any number of draws: neither rests on a normal approximation.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from grader.errors import Slip
from grader.values.arrays import Array
from grader.values.compare import worst_entry
from grader.values.show import entry_name

FALSE_ALARM = 1e-9  # for one test
ALL_THE_SAME = "Every draw is the same."


class Objection(NamedTuple):
    complaint: str  # follows the name of the draws
    expected: str
    actual: str


def unlikely_mean(draws: Array, mean: Any, low: Any, high: Any) -> Objection | None:
    """By Hoeffding's first inequality. A `mean` with a shape is that of the draws' last axes."""
    mean, low, high = (np.asarray(one, float) for one in (mean, low, high))
    if np.any((mean < low) | (mean > high) | (low >= high)):
        raise Slip("mean must lie between at_least and at_most")
    if draws.shape[draws.ndim - mean.ndim :] != mean.shape or not draws.size:
        return _too_few(0)
    draws = draws.reshape(-1, *mean.shape)
    count, found = len(draws), draws.mean(axis=0)
    share, stated = (np.clip((one - low) / (high - low), 0, 1) for one in (found, mean))
    most = math.log(2 * mean.size / FALSE_ALARM) / count
    furthest = np.maximum(_divergence(0 * stated, stated), _divergence(0 * stated + 1, stated))
    if np.all(furthest <= most):
        return _too_few(count)
    surprise = np.where(np.isclose(share, stated), 0, _divergence(share, stated))
    if np.all(surprise <= most):
        return None
    index = worst_entry(surprise)
    where = f", at entry {entry_name('', index)}," if index else ""
    ours, theirs = f"{mean[index]:.4g}", f"{found[index]:.4g}"
    complaint = f"{where} should be {ours} on average, and over {count} draws yours is {theirs}."
    return Objection(f"{complaint} {_why(draws)}", f"about {ours}", theirs)


def unlikely_distribution(draws: Array, distribution: Any) -> Objection | None:
    """By the Dvoretzky–Kiefer–Wolfowitz inequality, with Massart's constant."""
    cdf = getattr(distribution, "cdf", distribution)
    if not callable(cdf):
        raise Slip("follows takes a distribution, such as scipy.stats.norm(0, 1), or its cdf")
    most = math.sqrt(math.log(2 / FALSE_ALARM) / (2 * max(draws.size, 1)))
    if most >= 0.5:
        return _too_few(draws.size)
    values, counts = np.unique(draws, return_counts=True)
    # Just below each value too, which is where a step falls shortest.
    points = np.concatenate([np.nextafter(values, -np.inf), values])
    found = np.concatenate([counts.cumsum() - counts, counts.cumsum()]) / draws.size
    stated = np.asarray(cdf(points), float)
    [index] = worst_entry(np.abs(found - stated))
    if abs(found[index] - stated[index]) <= most:
        return None
    side = "below" if index < len(values) else "at most"
    ours, theirs = f"{stated[index]:.0%}", f"{found[index]:.0%}"
    complaint = (
        f" should be {side} {points[index]:.4g} in about {ours} of draws, and over {draws.size} "
        f"draws yours is so in {theirs}. {_why(draws)}"
    )
    return Objection(complaint, f"about {ours}", theirs)


def _why(draws: Array) -> str:
    return ALL_THE_SAME if np.all(draws == draws[0]) else "That is too far off to be chance."


def _divergence(found: Array, stated: Array) -> Array:
    """Kullback and Leibler's, between two coins."""
    with np.errstate(all="ignore"):
        heads = np.where(found == 0, 0, found * np.log(found / stated))
        tails = np.where(found == 1, 0, (1 - found) * np.log((1 - found) / (1 - stated)))
    divergence: Array = heads + tails
    return divergence


def _too_few(count: int) -> Objection:
    """For the reference, this tells the author that the test could never have failed."""
    return Objection(f" has {count} draws, which is too few to judge.", "more draws", str(count))
