"""Other ways in which learners write this course's functions, as other courses teach them."""

from typing import Any

import numpy as np

from grader import Assignment

from .data import Array, with_ones


def declare_column_of_ones(ex: Assignment) -> None:
    """Recognise work that is right but for who adds the column of ones for the bias."""
    ex.convention(
        "add the column of ones to {} yourself, since it comes without one",
        argument=with_ones,
        when=lambda X: X.ndim == 2 and not starts_with_ones(X),
        step="numpy.c_[numpy.ones(len(_)), _]",
    )
    ex.convention(
        "add no column of ones to {}, since it comes with one",
        argument=lambda X: X[:, 1:].copy(),
        when=lambda X: X.ndim == 2 and starts_with_ones(X),
    )


def declare_separate_bias(ex: Assignment) -> None:
    """Recognise work that has weights `w` and a bias `b` in place of θ."""
    ex.convention(
        "take the bias and the weights as one array, {}, whose entry 0 is the bias",
        argument=lambda theta: (theta[1:].copy(), float(theta[0])),
        pieces=2,
        when=lambda theta: theta.ndim == 1 and theta.dtype.kind == "f",
    )
    ex.convention(
        "return the bias's part and the weights' as one array, {}, with the bias's first",
        result=lambda w, b: np.concatenate([np.reshape(b, 1), w]),
        pieces=2,
        when=lambda w: w.ndim == 1,
    )


def declare_last_label_for_zero(ex: Assignment, *, judged_by: str) -> None:
    """Recognise the Octave course's labels, in which 10 stands for the digit 0.

    Such work often has the ten digits built in, so `judged_by` names a check that runs on those.
    """
    ex.convention(
        "count the labels in {} from 0 to K − 1, and not from 1 to K with K standing for 0",
        argument=lambda y: np.where(y == 0, y.max() + 1, y),
        when=are_labels,
        judged_by=judged_by,
    )


def starts_with_ones(X: Array) -> bool:
    return bool((X[:, 0] == 1).all())


def are_labels(y: Any) -> bool:
    return bool(y.ndim == 1 and y.dtype.kind in "iu" and y.min() == 0)
