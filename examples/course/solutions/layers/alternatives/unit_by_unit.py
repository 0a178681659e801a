"""Masks are drawn by choice, and `forward` draws its own, with a new generator for each unit."""

import numpy as np


def init_params(n_in, n_hidden, n_out):
    W1 = np.random.standard_normal((n_hidden, n_in)).T * n_in**-0.5
    W2 = np.random.standard_normal((n_out, n_hidden)).T * n_hidden**-0.5
    return {"W1": W1, "b1": np.zeros(n_hidden), "W2": W2, "b2": np.zeros(n_out)}


def dropout_mask(shape, p, rng):
    own = np.random.default_rng(rng.integers(2**63))
    return own.choice([0, 1 / (1 - p)], size=shape, p=[p, 1 - p])


def forward(params, X, p, rng):
    hidden = np.tanh(X @ params["W1"] + params["b1"])
    kept = np.column_stack(
        [child.geometric(1 - p, len(X)) == 1 for child in rng.spawn(len(hidden.T))]
    )
    dropped = np.where(kept, hidden / (1 - p), 0)
    return dropped @ params["W2"] + params["b2"], (X, dropped, kept * (1 - hidden**2) / (1 - p))


def backward(params, cache, dout):
    X, dropped, slopes = cache
    back = slopes * (dout @ params["W2"].T)
    return {"W1": X.T @ back, "b1": back.sum(0), "W2": dropped.T @ dout, "b2": dout.sum(0)}
