"""A shuffle by swaps, and an sgd that draws every order first and then works in place."""

import numpy as np


def momentum(gradient, x, rate, beta, steps):
    path, velocity = [x], 0
    while len(path) <= steps:
        velocity = beta * velocity - rate * gradient(path[-1])
        path.append(path[-1] + velocity)
    return path[-1]


def adam(gradient, x, rate, steps, *, beta1=0.9, beta2=0.999, epsilon=1e-8):
    betas, moments = np.array([[beta1], [beta2]]), 0
    for t in range(1, steps + 1):
        g = gradient(x)
        moments = betas * moments + (1 - betas) * [g, g * g]
        m, v = moments / (1 - betas**t)
        x = x - rate * m / (np.sqrt(v) + epsilon)
    return x


def minibatches(m, size, rng):
    own, order = np.random.RandomState(rng.integers(2**32)), list(range(m))
    for i in range(m):
        j = own.randint(i, m)
        order[i], order[j] = order[j], order[i]
    return [order[start : start + size] for start in range(0, m, size)]


def sgd(gradient, x, data, rate, size, epochs, rng):
    orders = [child.choice(len(data), len(data), replace=False) for child in rng.spawn(epochs)]
    for order in orders:
        for batch in np.split(order, range(size, len(data), size)):
            x -= rate * gradient(x, data[batch])
    return x
