"""With np.matrix throughout, and a small epsilon inside the logarithm."""

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def cost_function(theta, X, y):
    theta, X, y = np.matrix(theta).T, np.matrix(X), np.matrix(y).T
    h = sigmoid(X * theta)
    J = -(y.T * np.log(h + 1e-5) + (1 - y).T * np.log(1 - h + 1e-5)) / len(X)
    grad = X.T * (h - y) / len(X)
    return J, grad.T


def predict(theta, X):
    return sigmoid(np.matrix(X) * np.matrix(theta).T) > 0.5
