"""How an operation passes a gradient back, on plain arrays."""

import numpy as np

from . import values


def unbroadcast(grad, shape):
    """The gradient for an array of this shape, which NumPy had stretched to grad.shape."""
    # Your code here
    raise NotImplementedError


def logsumexp(grad, x):
    """The gradient for x, if grad is the gradient for values.logsumexp(x)."""
    # Your code here
    raise NotImplementedError
