"""Momentum as PyTorch writes it, updates in place on a copy, and batches that are yielded."""

import numpy as np


def momentum(gradient, x, rate, beta, steps):
    x, total = x.copy(), 0
    for _ in range(steps):
        total = beta * total + gradient(x)
        x -= rate * total
    return x


def adam(gradient, x, rate, steps, beta1=0.9, beta2=0.999, epsilon=1e-8):
    x, seen = np.array(x), []
    for _ in range(steps):
        seen.insert(0, gradient(x))
        ages = np.arange(len(seen))
        mean = np.average(seen, axis=0, weights=beta1**ages)
        square = np.average(np.square(seen), axis=0, weights=beta2**ages)
        x -= rate * mean / (square**0.5 + epsilon)
    return x


def minibatches(m, size, rng):
    order = list(range(m))
    rng.shuffle(order)
    while order:
        yield order[:size]
        order = order[size:]


def sgd(gradient, x, data, rate, size, epochs, rng):
    x = x.copy()
    for batch in [batch for _ in range(epochs) for batch in minibatches(len(data), size, rng)]:
        x -= rate * gradient(x, data[batch])
    return x
