"""Cases for linear regression."""

import numpy as np

from grader import Draw

from ..shared import problems
from ..shared.data import Inputs, split, with_ones


def one_variable(draw: Draw) -> Inputs:
    return problems.with_steps(draw, problems.linear(draw, draw.in_turn([4, 7, 12, 25]), 1))


def many_variables(draw: Draw) -> Inputs:
    m, n = draw.in_turn([shape for shape in problems.SHAPES if shape[1] > 1])
    return problems.with_steps(draw, problems.linear(draw, m + draw.integer(0, 1), n))


def any_variables(draw: Draw) -> Inputs:
    return problems.with_steps(draw, problems.linear(draw, *problems.shape(draw)))


def histories(draw: Draw) -> Inputs:
    """Every step asked for is to be taken, even if the cost climbs or hardly moves."""
    inputs, twist = any_variables(draw), draw.in_turn([""] * 4 + ["climbs", "", "crawls", ""])
    if twist == "climbs":
        return {**inputs, "alpha": 2.5, "num_iters": 10}
    if twist == "crawls":  # By 4e-5 a step on every seed, so that a finer stopping rule passes.
        X, y = with_ones(np.arange(-1.0, 3)), np.array([0.0, -1, 1, 1])
        return {"X": X, "y": y, "theta": np.array([1, 0.5]), "alpha": 3e-5, "num_iters": 10}
    return inputs


def small(draw: Draw) -> Inputs:
    return problems.linear(draw, *problems.small_shape(draw))


def _solvable(draw: Draw, m: int, n: int) -> Inputs:
    """Rows along every axis make XᵀX easy to invert, and descent quick to settle."""
    inputs = problems.linear(draw, m, n)
    axes = with_ones(np.vstack([2 * np.eye(n), -2 * np.eye(n)]))
    inputs["X"] = np.vstack([inputs["X"], axes])
    inputs["y"] = np.concatenate([inputs["y"], draw.grid(2 * n, -3, 3)])
    return inputs


def solvable_in_one(draw: Draw) -> Inputs:
    return _solvable(draw, draw.in_turn([2, 5, 10, 23]), 1)


def solvable_in_many(draw: Draw) -> Inputs:
    return _solvable(draw, draw.integer(2, 9), draw.in_turn([2, 3, 4, 6]))


def small_solvable(draw: Draw) -> Inputs:
    return _solvable(draw, draw.integer(1, 4), draw.integer(1, 3))


def _columns(draw: Draw, m: int, n: int, *, whole: bool) -> Inputs:
    X = draw.grid((m, n), -8, 8, step=1)
    X[0] = X[1:].max(axis=0) + 3  # No column is constant.
    X = (X + draw.grid(n, 0, 12, step=1)) * np.array([1, 100, 3, 20, 1, 7])[:n]
    return {"X": X.astype(int) if whole else X / draw.in_turn([4, 4, 1024, 4])}


def mixed_scales(draw: Draw) -> Inputs:
    return _columns(draw, *problems.shape(draw), whole=draw.in_turn([False, False, False, True]))


def small_mixed_scales(draw: Draw) -> Inputs:
    return _columns(draw, draw.integer(3, 6), draw.integer(1, 2), whole=False)


def penguins(draw: Draw) -> Inputs:
    return split(draw, 342, 240)


def cars(draw: Draw) -> Inputs:
    return split(draw, 392, 275)
