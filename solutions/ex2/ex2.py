"""The reference solution to ex2."""

import numpy as np


def sigmoid(z):
    return np.exp(-np.logaddexp(0, -np.asarray(z, dtype=float)))


def cost_function(theta, X, y):
    m = len(y)
    z = X @ theta
    losses = y * np.logaddexp(0, -z) + (1 - y) * np.logaddexp(0, z)
    J = np.sum(losses) / m
    grad = X.T @ (sigmoid(z) - y) / m
    return J, grad


def predict(theta, X):
    return (X @ theta >= 0).astype(int)
