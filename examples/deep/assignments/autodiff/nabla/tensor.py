"""An array that remembers how it was made."""

import numpy as np

from . import ops
from .gradients import unbroadcast
from .graph import topological_order


def as_tensor(value):
    return value if isinstance(value, Tensor) else Tensor(value)


class Tensor:
    """`pullback(grad)` takes the gradient for this tensor, and returns one for each parent."""

    __array_ufunc__ = None  # so that NumPy leaves `array * tensor` to this class

    def __init__(self, data, parents=(), pullback=None):
        self.data = np.asarray(data, dtype=float)
        self.shape = self.data.shape
        self.parents = parents
        self.pullback = pullback
        self.grad = None

    def __mul__(self, other):
        """self * other, entry by entry. other may be a tensor, an array or a number."""
        # Your code here
        raise NotImplementedError

    def __matmul__(self, other):
        """self @ other, for two matrices. other may be a tensor or an array."""
        # Your code here
        raise NotImplementedError

    def __pow__(self, exponent):
        """self ** exponent, entry by entry. exponent is a number."""
        # Your code here
        raise NotImplementedError

    def backward(self):
        """Set .grad on this tensor, which holds one number, and on all that it was made from."""
        # Your code here
        raise NotImplementedError

    # The rest is written for you.

    def __add__(self, other):
        return ops.add(self, as_tensor(other))

    def __radd__(self, other):
        return self + other

    def __neg__(self):
        return ops.negative(self)

    def __sub__(self, other):
        return self + -as_tensor(other)

    def __rsub__(self, other):
        return -self + other

    def __rmul__(self, other):
        return self * other

    def __truediv__(self, other):
        return self * as_tensor(other) ** -1

    def __rtruediv__(self, other):
        return self**-1 * other

    def sum(self):
        return ops.total(self)

    def tanh(self):
        return ops.tanh(self)

    def logsumexp(self):
        return ops.logsumexp(self)
