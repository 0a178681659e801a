"""Serial numbers take the place of a sorted graph, and a constant is no parent."""

import heapq
import itertools

import nabla.gradients
import nabla.ops
import numpy as np

_serial = itertools.count()


def _binary(a, b, operation, by_a, by_b):
    if not isinstance(b, Tensor):
        return Tensor(operation(a.data, b), [a], lambda g: [by_a(g, a.data, b)])
    x, y = a.data, b.data
    return Tensor(operation(x, y), [b, a], lambda g: [by_b(g, x, y), by_a(g, x, y)])


class Tensor:
    __array_ufunc__ = None

    def __init__(self, data, parents=(), pullback=None):
        self.data, self.parents, self.pullback = np.array(data, float), parents, pullback
        self.grad, self.serial = None, next(_serial)

    @property
    def shape(self):
        return self.data.shape

    def __mul__(self, other):
        fit = nabla.gradients.unbroadcast
        return _binary(
            self,
            other,
            np.multiply,
            lambda g, x, y: fit(y * g, x.shape),
            lambda g, x, y: fit(x * g, y.shape),
        )

    __rmul__ = __mul__

    def __matmul__(self, other):
        return _binary(
            self,
            other,
            np.dot,
            lambda g, x, y: np.einsum("ik,jk->ij", g, y),
            lambda g, x, y: np.einsum("ij,ik->jk", x, g),
        )

    def __pow__(self, exponent):
        return _binary(self, exponent, np.power, lambda g, x, n: n * g * np.power(x, n - 1), None)

    def backward(self):
        totals, waiting = {self.serial: np.ones_like(self.data)}, [(-self.serial, self)]
        while waiting:
            _, node = heapq.heappop(waiting)
            node.grad = totals[node.serial]
            grads = node.pullback(node.grad) if node.pullback else []
            for parent, grad in zip(node.parents, grads, strict=True):
                if parent.serial not in totals:
                    heapq.heappush(waiting, (-parent.serial, parent))
                totals[parent.serial] = totals.get(parent.serial, 0) + grad

    def __add__(self, other):
        return nabla.ops.add(self, other if isinstance(other, Tensor) else Tensor(other))

    __radd__ = __add__

    def __neg__(self):
        return nabla.ops.negative(self)

    def __sub__(self, other):
        return self + -other

    def __rsub__(self, other):
        return other + -self

    def __truediv__(self, other):
        return self * other**-1.0

    def __rtruediv__(self, other):
        return other * self**-1.0

    def sum(self):
        return nabla.ops.total(self)

    def tanh(self):
        return nabla.ops.tanh(self)

    def logsumexp(self):
        return nabla.ops.logsumexp(self)
