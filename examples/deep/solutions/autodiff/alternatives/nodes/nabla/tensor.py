"""An array that remembers how it was made."""

import numpy as np

from . import ops
from .functions import Multiply, Power, Product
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
        return Multiply.apply(self, other)

    def __matmul__(self, other):
        """self @ other, for two matrices. other may be a tensor or an array."""
        return Product.apply(self, other)

    def __pow__(self, exponent):
        """self ** exponent, entry by entry. exponent is a number."""
        return Power.apply(self, exponent=exponent)

    def backward(self):
        """Set .grad on this tensor, which holds one number, and on all that it was made from."""
        grads = {id(self): np.ones(self.shape)}
        for node in topological_order(self)[::-1]:
            node.grad = grads.pop(id(node))
            passed = node.pullback(node.grad) if node.parents else ()
            for parent, grad in zip(node.parents, passed, strict=True):
                grads[id(parent)] = grad + grads.get(id(parent), 0.0)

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
