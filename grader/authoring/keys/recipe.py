"""Sums up how a check draws its cases, so that a change to its generator shows a key to be stale.

A recipe is a hash of sample inputs. PyTorch's and JAX's random floats differ in their last bits
from one processor to the next, so tensors of floats go into a checksum after the hash.
"""

import hashlib
import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from grader.checks.check import Check
from grader.checks.draw import draw_seeded
from grader.values import codec, summary, tree
from grader.values.arrays import is_numbers
from grader.values.code import AuthorCode
from grader.values.tensors import TensorData


def recipe_of(check: Check, version: int) -> str:
    """Return a check's recipe, which changes with its generator but not with Hypothesis or BLAS."""
    digest, floats = hashlib.sha256(f"{check.kind} {check.count}".encode()), list[Any]()
    for inputs in draw_seeded(check.cases, 2 * check.count, "recipe"):
        for name, value in inputs.items():
            if version > 1:
                value = _without_floats(codec.decode(codec.encode([value]))[0], floats)
            digest.update(codec.encode([name, _rounded(value, version)]))
    hashed = digest.hexdigest()[:16]
    return f"{hashed} {summary.checksum(floats):.6f}" if floats else hashed


def are_same(then: str, now: str) -> bool:
    """Say whether two recipes are of the same generator."""
    (hashed, _, checksum), (other_hash, _, other) = then.partition(" "), now.partition(" ")
    is_near = math.isclose(float(checksum or 0), float(other or 0), rel_tol=1e-5, abs_tol=2e-3)
    return hashed == other_hash and is_near


def _without_floats(value: Any, floats: list[Any]) -> Any:
    """Return a value with zeros in place of each tensor of floats, which is added to `floats`."""

    def moved(leaf: Any) -> Any:
        if isinstance(leaf, AuthorCode):
            return replace(leaf, names=_without_floats(leaf.names, floats))
        if not (isinstance(leaf, TensorData) and is_numbers(leaf)):
            return leaf
        floats.append(np.asarray(leaf))
        return np.zeros(leaf.shape)

    return tree.mapped(value, moved)


def _rounded(value: object, version: int) -> object:
    """Reduce one input of a case to a form that gives the same hash on every machine.

    Its numbers are rounded to five decimals, since their last digits differ between machines.
    `version` is the key's format version, which decides the form of the result.
    """
    if isinstance(value, str):
        return value
    if version == 1:
        with suppress(TypeError, ValueError):  # It is of a kind that format 1 did not have.
            return np.round(np.multiply(value, 1.0), 5) + 0.0  # type: ignore[call-overload]
    [value] = codec.decode(codec.encode([value]))  # so that an object is seen as its parts
    numbers = np.round(summary.numbers_in(value), 5) + 0.0
    return [summary.outline(value), np.nan_to_num(numbers, nan=0.12345)]
