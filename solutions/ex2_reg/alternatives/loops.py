"""With Python loops and lists."""

import math

import numpy as np


def sigmoid(z):
    if np.ndim(z):
        return [sigmoid(item) for item in z]
    return (1 + math.tanh(z / 2)) / 2


def cost_function_reg(theta, X, y, lambda_):
    J, grad = 0, [0] * len(theta)
    for row, label in zip(X, y, strict=True):
        h = sigmoid(sum(t * x for t, x in zip(theta, row, strict=True)))
        J -= math.log(max(h if label else 1 - h, 1e-15)) / len(y)
        for j, x in enumerate(row):
            grad[j] += (h - label) * x / len(y)
    for j in range(1, len(theta)):
        J += lambda_ * theta[j] ** 2 / (2 * len(y))
        grad[j] += lambda_ * theta[j] / len(y)
    return J, grad


def predict(theta, X):
    return [1 if sigmoid(row @ theta) >= 0.5 else 0 for row in X]


def gradient_descent_reg(X, y, theta, alpha, num_iters, lambda_):
    history = []
    for _ in range(num_iters):
        theta = theta - alpha * np.ravel(cost_function_reg(theta, X, y, lambda_)[1])
        history.append(cost_function_reg(theta, X, y, lambda_)[0])
    return theta, history
