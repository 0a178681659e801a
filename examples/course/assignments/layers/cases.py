"""Networks whose sizes all differ, so that a transposed matrix shows."""

import numpy as np


def sizes(draw):
    """Wide enough for the weights' spread to be judged."""
    n_in, n_hidden, n_out = draw.in_turn([(40, 160, 30), (150, 50, 100)])
    return {"n_in": n_in + draw.integer(0, 9), "n_hidden": n_hidden, "n_out": n_out}


def masks(draw):
    return {
        "shape": (2 * draw.integer(30, 40), 100),
        "p": draw.in_turn([0.25, 0.6, 0.1, 0.0]),
        "rng": np.random.default_rng(draw.integer(0, 999)),
    }


def without_dropout(draw):
    m, (n, hidden, out) = draw.integer(5, 6), draw.in_turn([(3, 4, 2), (1, 2, 1), (2, 3, 4)])
    params = {
        "W1": draw.grid((n, hidden), -1, 1),
        "b1": draw.grid(hidden, -1, 1),
        "W2": draw.grid((hidden, out), -2, 2),
        "b2": draw.grid(out, -1, 1),
    }
    X, dout = draw.grid((m, n), -1.5, 1.5), draw.grid((m, out), -2, 2)
    rng = np.random.default_rng(draw.integer(0, 999))
    return {"params": params, "X": X, "p": 0.0, "rng": rng, "dout": dout}


def with_dropout(draw):
    return {**without_dropout(draw), "p": draw.in_turn([0.4, 0.25])}


def one_unit_to_each_output(draw):
    """Each output is then one hidden unit, and shows whether that unit was dropped."""
    params = {"W1": np.ones((1, 3)), "b1": np.zeros(3), "W2": np.eye(3), "b2": np.ones(3)}
    X = np.full((2000, 1), draw.grid((), 0.5, 2))
    rng = np.random.default_rng(draw.integer(0, 999))
    return {"params": params, "X": X, "p": draw.in_turn([0.25, 0.6]), "rng": rng}
