"""With Python loops and lists."""

import math

import numpy as np


def sigmoid(z):
    if np.ndim(z):
        return [sigmoid(item) for item in z]
    return (1 + math.tanh(z / 2)) / 2


def cost_function(theta, X, y):
    J, grad = 0, [0] * len(theta)
    for row, label in zip(X, y, strict=True):
        h = sigmoid(sum(t * x for t, x in zip(theta, row, strict=True)))
        J -= math.log(max(h if label else 1 - h, 1e-15)) / len(y)
        for j, x in enumerate(row):
            grad[j] += (h - label) * x / len(y)
    return J, grad


def predict(theta, X):
    return [1 if sigmoid(row @ theta) >= 0.5 else 0 for row in X]
