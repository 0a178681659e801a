"""Operations on tensors that are written for you. Read them first."""

import numpy as np

from . import gradients, tensor, values


def add(a, b):
    def pullback(grad):
        return gradients.unbroadcast(grad, a.shape), gradients.unbroadcast(grad, b.shape)

    return tensor.Tensor(a.data + b.data, (a, b), pullback)


def negative(a):
    return tensor.Tensor(-a.data, (a,), lambda grad: (-grad,))


def tanh(a):
    result = np.tanh(a.data)
    return tensor.Tensor(result, (a,), lambda grad: (grad * (1 - result**2),))


def total(a):
    return tensor.Tensor(a.data.sum(), (a,), lambda grad: (grad * np.ones(a.shape),))


def logsumexp(a):
    def pullback(grad):
        return (gradients.logsumexp(grad, a.data),)

    return tensor.Tensor(values.logsumexp(a.data), (a,), pullback)
