"""layers: a network with one hidden layer, and dropout.

Read layers-handout.html, fill in the functions, and run:  grade layers
"""

import numpy as np


def init_params(n_in, n_hidden, n_out):
    """A dict of "W1" (n_in, n_hidden), "b1" (n_hidden,), "W2" (n_hidden, n_out) and "b2" (n_out,).

    Each weight is normal, with mean 0 and variance 1 / (its matrix's rows). The biases are 0.
    """
    ### BEGIN SOLUTION
    return {
        "W1": np.random.randn(n_in, n_hidden) / np.sqrt(n_in),
        "b1": np.zeros(n_hidden),
        "W2": np.random.randn(n_hidden, n_out) / np.sqrt(n_hidden),
        "b2": np.zeros(n_out),
    }
    ### END SOLUTION


def dropout_mask(shape, p, rng):
    """An array of this shape. Each entry is 0 with probability p, and otherwise 1 / (1 - p)."""
    ### BEGIN SOLUTION
    return (rng.random(shape) >= p) / (1 - p)
    ### END SOLUTION


def forward(params, X, p, rng):
    """out = (tanh(X W1 + b1) * mask) W2 + b2, with a new dropout mask.

    X: shape (m, n_in)
    Returns out, cache: shape (m, n_out), and whatever your `backward` will need.
    """
    ### BEGIN SOLUTION
    hidden = np.tanh(X @ params["W1"] + params["b1"])
    mask = dropout_mask(hidden.shape, p, rng)
    return (hidden * mask) @ params["W2"] + params["b2"], (X, hidden, mask)
    ### END SOLUTION


def backward(params, cache, dout):
    """The gradients of a loss, given dout, which is its gradient with respect to out.

    Returns a dict with the same keys and shapes as params.
    """
    ### BEGIN SOLUTION
    X, hidden, mask = cache
    back = dout @ params["W2"].T * mask * (1 - hidden**2)
    return {
        "W1": X.T @ back,
        "b1": back.sum(axis=0),
        "W2": (hidden * mask).T @ dout,
        "b2": dout.sum(axis=0),
    }
    ### END SOLUTION
