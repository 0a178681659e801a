"""As the course writes it, with its names and its in-place changes."""

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def costFunctionReg(theta, X, y, lambda_):
    m = y.size
    h = sigmoid(X.dot(theta))
    J = (-y.dot(np.log(h)) - (1 - y).dot(np.log(1 - h))) / m
    grad = (h - y).dot(X) / m
    temp = theta
    temp[0] = 0
    return J + lambda_ / (2 * m) * temp.dot(temp), grad + lambda_ / m * temp


def predict(theta, X):
    return np.round(sigmoid(X.dot(theta)))


def gradient_descent_reg(X, y, theta, alpha, num_iters, lambda_):
    history = []
    for _ in range(num_iters):
        J, grad = costFunctionReg(theta.copy(), X, y, lambda_)
        history.append(J)
        theta -= alpha * grad
    return theta, history
