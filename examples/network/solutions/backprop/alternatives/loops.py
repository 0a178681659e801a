"""One example at a time."""

import numpy as np


def loss(W1, b1, W2, X, Y):
    each = []
    for x, y in zip(X, Y, strict=True):
        z = x @ W1 + b1
        error = np.tanh(z) @ W2 - y
        back = W2 @ error / np.cosh(z) ** 2
        each.append((error @ error / 2, np.outer(x, back), back, np.outer(np.tanh(z), error)))
    return [np.mean(part, axis=0) for part in zip(*each, strict=True)]
