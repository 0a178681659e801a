"""The cache is an object, and the arithmetic is in single precision."""

import random

import numpy as np


class Cache:
    pass


def init_params(n_in, n_hidden, n_out):
    def weights(rows, columns):
        return [[random.gauss(0, 1) / rows**0.5 for _ in range(columns)] for _ in range(rows)]

    W1, W2 = weights(n_in, n_hidden), weights(n_hidden, n_out)
    return {"W1": W1, "b1": [0] * n_hidden, "W2": W2, "b2": [0] * n_out}


def dropout_mask(shape, p, rng):
    return np.where(1 - p > rng.uniform(size=shape[::-1]).T, 1 / (1 - p), 0).astype(np.float32)


def forward(params, X, p, rng):
    cache = Cache()
    cache.X, cache.A = X, np.tanh(X.dot(params["W1"]) + params["b1"]).astype(np.float32)
    cache.mask = dropout_mask(cache.A.shape, p, rng)
    return [(cache.A * cache.mask).dot(params["W2"]) + params["b2"], cache]


def backward(params, cache, dout):
    grads = {name: np.zeros_like(value) for name, value in params.items()}
    for x, a, mask, d in zip(cache.X, cache.A, cache.mask, dout, strict=True):
        dz = params["W2"] @ d * mask * (1 - a * a)
        grads["W1"] += np.outer(x, dz)
        grads["b1"] += dz
        grads["W2"] += np.outer(a * mask, d)
        grads["b2"] += d
    return grads
