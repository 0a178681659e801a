"""Momentum as a difference of points, and shuffles that draw other numbers."""

import numpy as np


def momentum(gradient, x, rate, beta, steps):
    before = x
    for _ in range(steps):
        before, x = x, x - rate * gradient(x) + beta * (x - before)
    return list(x)


def adam(gradient, x, rate, steps, *, beta1=0.9, beta2=0.999, epsilon=1e-8):
    m = v = 0
    for t in range(steps):
        g = gradient(x)
        m, v = m + (1 - beta1) * (g - m), v + (1 - beta2) * (g * g - v)
        scale = np.sqrt(1 - beta2 ** (t + 1))
        x = x - rate * scale / (1 - beta1 ** (t + 1)) * m / (np.sqrt(v) + epsilon * scale)
    return x


def minibatches(m, size, rng):
    return np.split(np.argsort(rng.random(m)), range(size, m, size))


def sgd(gradient, x, data, rate, size, epochs, rng):
    for _ in range(epochs):
        shuffled = rng.permutation(data)
        for start in range(0, len(data), size):
            x = x - rate * gradient(x, rows=shuffled[start : start + size])
    return x
