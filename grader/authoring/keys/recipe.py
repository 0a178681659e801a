"""A digest of how a check draws its cases, by which a stale key is noticed."""

import hashlib
from contextlib import suppress

import numpy as np

from grader.checks.check import Check
from grader.checks.draw import draw_seeded
from grader.values import codec, summary


def recipe_of(check: Check, version: int) -> str:
    """Numbers are rounded, since their last digits differ between machines."""
    digest = hashlib.sha256(f"{check.kind} {check.count}".encode())
    for inputs in draw_seeded(check.cases, 2 * check.count, "recipe"):
        for name, value in inputs.items():
            digest.update(codec.encode([name, _rounded(value, version)]))
    return digest.hexdigest()[:16]


def _rounded(value: object, version: int) -> object:
    if isinstance(value, str):
        return value
    if version == 1:
        with suppress(TypeError, ValueError):  # It is of a kind that format 1 did not have.
            return np.round(np.multiply(value, 1.0), 5) + 0.0  # type: ignore[call-overload]
    [value] = codec.decode(codec.encode([value]))  # so that an object is seen as its parts
    numbers = np.round(summary.numbers_in(value), 5) + 0.0
    return [summary.outline(value), np.nan_to_num(numbers, nan=0.12345)]
