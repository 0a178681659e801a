"""layers: a network with one hidden layer, and dropout.

Read layers-handout.html, fill in the functions, and run:  grade layers
"""

import numpy as np


def init_params(n_in, n_hidden, n_out):
    """A dict of "W1" (n_in, n_hidden), "b1" (n_hidden,), "W2" (n_hidden, n_out) and "b2" (n_out,).

    Each weight is normal, with mean 0 and variance 1 / (its matrix's rows). The biases are 0.
    """
    # Your code here
    raise NotImplementedError


def dropout_mask(shape, p, rng):
    """An array of this shape. Each entry is 0 with probability p, and otherwise 1 / (1 - p)."""
    # Your code here
    raise NotImplementedError


def forward(params, X, p, rng):
    """out = (tanh(X W1 + b1) * mask) W2 + b2, with a new dropout mask.

    X: shape (m, n_in)
    Returns out, cache: shape (m, n_out), and whatever your `backward` will need.
    """
    # Your code here
    raise NotImplementedError


def backward(params, cache, dout):
    """The gradients of a loss, given dout, which is its gradient with respect to out.

    Returns grads, a dict with the same keys and shapes as params.
    """
    # Your code here
    raise NotImplementedError
