"""As the course writes it: its names, Octave's deviation, and the cost before each step."""

import numpy as np


def computeCostMulti(X, y, theta):
    error = X.dot(theta) - y
    return error.dot(error) / (2 * y.size)


def gradientDescentMulti(X, y, theta, alpha, num_iters):
    history = []
    for _ in range(num_iters):
        history.append(computeCostMulti(X, y, theta))
        theta -= alpha / y.size * (X.dot(theta) - y).dot(X)
    return theta, history


def featureNormalize(X):
    mu, sigma = X.mean(0), X.std(0, ddof=1)
    return (X - mu) / sigma, mu, sigma


def normalEqn(X, y):
    return np.linalg.pinv(X.T.dot(X)).dot(X.T).dot(y)


def linearRegCostFunction(X, y, theta, lambda_):
    error = X.dot(theta) - y
    grad = X.T.dot(error)
    grad[1:] += lambda_ * theta[1:]
    return (error.dot(error) + lambda_ * theta[1:].dot(theta[1:])) / (2 * y.size), grad / y.size


def ridge_gradient_descent(X, y, theta, alpha, num_iters, lambda_):
    history = []
    for _ in range(num_iters):
        J, grad = linearRegCostFunction(X, y, theta.copy(), lambda_)
        history.append(J)
        theta -= alpha * grad
    return theta, history


def ridge_normal_equation(X, y, lambda_):
    L = np.diag([0] + [1] * (X.shape[1] - 1))
    return np.linalg.inv(X.T.dot(X) + lambda_ * L).dot(X.T).dot(y)
