"""As the course writes it, with its names and its in-place changes."""

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def costFunction(theta, X, y):
    m = y.size
    h = sigmoid(X.dot(theta))
    J = (-y.dot(np.log(h)) - (1 - y).dot(np.log(1 - h))) / m
    grad = (h - y).dot(X) / m
    return J, grad


def predict(theta, X):
    return np.round(sigmoid(X.dot(theta)))
