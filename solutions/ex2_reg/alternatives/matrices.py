"""With np.matrix throughout, and a small epsilon inside the logarithm."""

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def cost_function_reg(theta, X, y, lambda_):
    theta, X, y = np.matrix(theta).T, np.matrix(X), np.matrix(y).T
    h = sigmoid(X * theta)
    J = -(y.T * np.log(h + 1e-5) + (1 - y).T * np.log(1 - h + 1e-5)) / len(X)
    grad = X.T * (h - y) / len(X)
    J += lambda_ * theta[1:].T * theta[1:] / (2 * len(X))
    grad[1:] += lambda_ * theta[1:] / len(X)
    return J, grad.T


def predict(theta, X):
    return sigmoid(np.matrix(X) * np.matrix(theta).T) > 0.5


def gradient_descent_reg(X, y, theta, alpha, num_iters, lambda_):
    history = []
    for _ in range(num_iters):
        theta = theta - alpha * np.ravel(cost_function_reg(theta, X, y, lambda_)[1])
        history.append(cost_function_reg(theta, X, y, lambda_)[0])
    return theta, history
