"""optimisers: three ways downhill, for any function.

Read optimisers-handout.html, fill in the functions, and run:  grade optimisers
"""

import numpy as np


def momentum(gradient, x, rate, beta, steps):
    """Where x is after this many steps of descent with momentum.

    gradient: a function, which gives the gradient at a point
    x: the starting point, shape (n,). Leave this array as it is.
    """
    ### BEGIN SOLUTION
    velocity = np.zeros_like(x)
    for _ in range(steps):
        velocity = beta * velocity - rate * gradient(x)
        x = x + velocity
    return x
    ### END SOLUTION


def adam(gradient, x, rate, steps, *, beta1=0.9, beta2=0.999, epsilon=1e-8):
    """Where x is after this many steps of Adam. Leave the array x as it is."""
    ### BEGIN SOLUTION
    m = v = np.zeros_like(x)
    for t in range(1, steps + 1):
        g = gradient(x)
        m = beta1 * m + (1 - beta1) * g
        v = beta2 * v + (1 - beta2) * g**2
        m_hat, v_hat = m / (1 - beta1**t), v / (1 - beta2**t)
        x = x - rate * m_hat / (np.sqrt(v_hat) + epsilon)
    return x
    ### END SOLUTION


def minibatches(m, size, rng):
    """The indices 0 … m - 1, shuffled with rng, as a list of batches of this size.

    The last batch holds what is left over.
    """
    ### BEGIN SOLUTION
    order = rng.permutation(m)
    return [order[start : start + size] for start in range(0, m, size)]
    ### END SOLUTION


def sgd(gradient, x, data, rate, size, epochs, rng):
    """Where x is after one step for each mini-batch of the rows of data, in each epoch.

    gradient: a function of a point and some rows
    x: the starting point. Here you may update it in place.
    """
    ### BEGIN SOLUTION
    for _ in range(epochs):
        for batch in minibatches(len(data), size, rng):
            x = x - rate * gradient(x, data[batch])
    return x
    ### END SOLUTION
