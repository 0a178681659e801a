"""The cache is a function, the mask is binomial, and the weights come from a fresh generator."""

import numpy as np


def init_params(n_in, n_hidden, n_out):
    rng, params = np.random.default_rng(), {}
    for layer, (rows, columns) in ((2, (n_hidden, n_out)), (1, (n_in, n_hidden))):
        params[f"b{layer}"] = np.zeros((1, columns))
        params[f"W{layer}"] = rng.normal(0, rows**-0.5, (rows, columns))
    return params


def dropout_mask(shape, p, rng):
    return rng.binomial(1, 1 - p, shape) / (1 - p)


def forward(params, X, p, rng):
    z = X @ params["W1"] + params["b1"]
    mask = dropout_mask(z.shape, p, rng)
    kept = np.tanh(z) * mask

    def gradients(dout):
        dz = np.einsum("mo,ho->mh", dout, params["W2"]) * mask / np.cosh(z) ** 2
        return {"b2": dout.sum(0), "W2": kept.T @ dout, "b1": dz.sum(0), "W1": X.T @ dz}

    return kept @ params["W2"] + params["b2"], gradients


def backward(params, cache, dout):
    return cache(dout)
