import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def cost_function_reg(theta, X, y, lambda_):
    m = len(y)
    h = sigmoid(X @ theta)
    loss = -np.mean(y * np.log(h) + (1 - y) * np.log(1 - h))
    penalty = lambda_ / (2 * m) * np.sum(theta**2)
    grad = X.T @ (h - y) / m
    grad[1:] += lambda_ / m * theta[1:]
    return loss + penalty, grad


def predict(theta, X):
    return sigmoid(X @ theta) >= 0.5
