"""optimisers: three ways downhill, for any function.

Read optimisers-handout.html, fill in the functions, and run:  grade optimisers
"""

import numpy as np


def momentum(gradient, x, rate, beta, steps):
    """Where x is after this many steps of descent with momentum.

    gradient: a function, which gives the gradient at a point
    x: the starting point, shape (n,). Leave this array as it is.
    """
    # Your code here
    raise NotImplementedError


def adam(gradient, x, rate, steps, *, beta1=0.9, beta2=0.999, epsilon=1e-8):
    """Where x is after this many steps of Adam. Leave the array x as it is."""
    # Your code here
    raise NotImplementedError


def minibatches(m, size, rng):
    """The indices 0 … m - 1, shuffled with rng, as a list of batches of this size.

    The last batch holds what is left over.
    """
    # Your code here
    raise NotImplementedError


def sgd(gradient, x, data, rate, size, epochs, rng):
    """Where x is after one step for each mini-batch of the rows of data, in each epoch.

    gradient: a function of a point and some rows
    x: the starting point. Here you may update it in place.
    """
    # Your code here
    raise NotImplementedError
