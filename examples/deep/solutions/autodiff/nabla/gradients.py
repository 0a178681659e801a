"""How an operation passes a gradient back, on plain arrays."""

import numpy as np

from . import values


def unbroadcast(grad, shape):
    """The gradient for an array of this shape, which NumPy had stretched to grad.shape."""
    ### BEGIN SOLUTION
    while np.ndim(grad) > len(shape):
        grad = grad.sum(axis=0)
    stretched = tuple(axis for axis, size in enumerate(shape) if size == 1)
    return np.sum(grad, axis=stretched, keepdims=True)
    ### END SOLUTION


def logsumexp(grad, x):
    """The gradient for x, if grad is the gradient for values.logsumexp(x)."""
    ### BEGIN SOLUTION
    shares = np.exp(x - values.logsumexp(x)[:, None])
    return grad[:, None] * shares
    ### END SOLUTION
