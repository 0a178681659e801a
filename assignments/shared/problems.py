"""Cases for the checks, chosen so that right and wrong answers lie far apart."""

import numpy as np

from grader import Draw

from .data import Array, Inputs, with_ones

# (examples, features). Never square, so that a transposed array cannot slip through.
SHAPES = [(4, 1), (5, 2), (8, 3), (12, 4), (4, 6), (9, 1), (7, 2), (33, 5), (10, 3), (11, 2)]
# Zero, and values that nobody would hard-code.
LAMBDAS = [2.5, 0.0, 7.0, 0.5, 12.0, 4.0, 1.5, 20.0, 0.0, 5.5]


def shape(draw: Draw) -> tuple[int, int]:
    m, n = draw.in_turn(SHAPES)
    return m + draw.integer(0, 1), n


def small_shape(draw: Draw) -> tuple[int, int]:
    return draw.integer(2, 6), draw.integer(1, 3)


def weights(draw: Draw, n: int) -> Array:
    """Signed, none of them zero, and with a large bias: θ = 0 hides most faults in a penalty."""
    theta = draw.grid(n + 1, -1.25, 1.25)
    theta += np.where(theta < 0, -0.25, 0.25)
    theta[0] += np.copysign(0.75, theta[0])
    return theta


def linear(draw: Draw, m: int, n: int) -> Inputs:
    return {
        "X": with_ones(draw.grid((m, n), -2, 2)),
        "y": draw.grid(m, -3, 3),
        "theta": weights(draw, n),
        "lambda_": draw.in_turn(LAMBDAS),
    }


def logistic(draw: Draw, m: int, n: int, *, bound: float = 4, bias: float | None = None) -> Inputs:
    """|Xθ| stays within `bound`, where a plainly written cost is still exact."""
    features, theta = draw.grid((m, n), -2, 2), weights(draw, n)
    if bias is not None:
        theta[0] = bias
    while np.abs(features @ theta[1:] + theta[0]).max() > bound:
        features /= 2
    y = draw.grid(m, 0, 1, step=1)
    y[-1] = 1 - y[0]
    return {"X": with_ones(features), "y": y, "theta": theta, "lambda_": draw.in_turn(LAMBDAS)}


def logistic_cases(draw: Draw) -> Inputs:
    twist = draw.in_turn(["", "", "", "surely 1", "", "", "small", "", "surely 0", ""])
    if twist == "small":  # Xθ itself lies between 0 and 1, so a forgotten sigmoid gives a number.
        inputs = logistic(draw, *shape(draw), bound=0.9, bias=0.5)
        inputs["X"][:, 1:] /= 4
        return inputs
    inputs = logistic(draw, *shape(draw))
    if twist:  # One confident error, which heavy clipping would make too cheap.
        X, theta, sign = inputs["X"], inputs["theta"], 1 if twist == "surely 1" else -1
        X[1, 1] += np.round(4 * (5.5 * sign - X[1] @ theta) / theta[1]) / 4
        inputs["y"][1] = sign < 0
    return inputs


def logistic_slopes(draw: Draw) -> Inputs:
    return logistic(draw, 12, draw.in_turn([3, 4, 2]), bound=3)


def logistic_problems(draw: Draw) -> Inputs:
    return logistic(draw, *small_shape(draw))


def with_steps(draw: Draw, inputs: Inputs) -> Inputs:
    """A short way downhill: given long enough, even faulty descents end near the optimum."""
    alpha, steps = draw.choice([0.1, 0.15, 0.2, 0.3]), draw.in_turn([10, 11, 10, 1, 12, 10, 10, 3])
    return {**inputs, "alpha": alpha if steps < 10 else alpha / 2, "num_iters": steps}


def boundary(draw: Draw, m: int, n: int) -> Inputs:
    """The first example lies just to one side of the boundary, and none lies on it."""
    X, theta = with_ones(draw.grid((m, n), -2, 2)), weights(draw, n)
    theta[0] = draw.in_turn([1, -1]) / 256 - X[0, 1:] @ theta[1:]
    return {"theta": theta, "X": X}


def boundary_cases(draw: Draw) -> Inputs:
    return boundary(draw, *shape(draw))


def boundary_problems(draw: Draw) -> Inputs:
    return boundary(draw, *small_shape(draw))
