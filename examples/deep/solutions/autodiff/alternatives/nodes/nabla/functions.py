"""A class for each operation, whose instance is the pullback."""

from . import gradients


class Function:
    def __init__(self, *inputs):
        self.inputs = inputs

    @classmethod
    def apply(cls, *operands, **settings):
        from .tensor import Tensor

        parents = tuple(one if isinstance(one, Tensor) else Tensor(one) for one in operands)
        function = cls(*(parent.data for parent in parents))
        vars(function).update(settings)
        return Tensor(function.forward(*function.inputs), parents, function)

    def __call__(self, grad):
        pairs = zip(self.backward(grad, *self.inputs), self.inputs, strict=True)
        return tuple(gradients.unbroadcast(grad=one, shape=x.shape) for one, x in pairs)


class Multiply(Function):
    def forward(self, x, y):
        return x * y

    def backward(self, grad, x, y):
        return y * grad, x * grad


class Product(Function):
    def forward(self, x, y):
        return x.dot(y)

    def __call__(self, grad):
        x, y = self.inputs
        return y.dot(grad.T).T, grad.T.dot(x).T


class Power(Function):
    def forward(self, x):
        return x**self.exponent

    def __call__(self, grad):
        return (grad * self.exponent * self.inputs[0] ** (self.exponent - 1.0),)
