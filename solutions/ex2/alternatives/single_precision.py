"""In float32, with clipping inside the logarithm."""

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-np.float32(z)))


def cost_function(theta, X, y):
    theta, X, y = np.float32(theta), np.float32(X), np.float32(y)
    h = sigmoid(X @ theta)
    safe = np.clip(h, 1e-7, 1 - 1e-7)
    J = -np.mean(np.log(np.where(y == 1, safe, 1 - safe)))
    grad = np.mean(X * (h - y)[:, None], axis=0)
    return J, grad


def predict(theta, X):
    return sigmoid(X @ theta) >= 0.5
