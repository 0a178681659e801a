"""Entry by entry, in loops."""

import math

import numpy as np


def unbroadcast(grad, shape):
    grad, result = np.asarray(grad), np.zeros(shape)
    for index in np.ndindex(grad.shape):
        own = index[len(index) - len(shape) :]
        result[tuple(i % size for i, size in zip(own, shape, strict=True))] += grad[index]
    return result


def logsumexp(grad, x):
    rows = []
    for weight, row in zip(grad, x, strict=True):
        powers = [math.exp(value - max(row)) for value in row]
        rows.append([weight * power / sum(powers) for power in powers])
    return np.array(rows)
