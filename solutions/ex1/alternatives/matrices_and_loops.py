"""With np.matrix, columns, lists and Python loops."""

import numpy as np


def compute_cost(X, y, theta):
    error = np.matrix(X) * np.reshape(theta, (-1, 1)) - np.reshape(y, (-1, 1))
    return error.T * error / (2 * len(X))


def gradient_descent(X, y, theta, alpha, num_iters):
    history = []
    for _ in range(num_iters):
        errors = [row @ theta - target for row, target in zip(X, y, strict=True)]
        theta = [t - alpha * (X[:, j] @ errors) / len(y) for j, t in enumerate(theta)]
        history.append(compute_cost(X, y, theta))
    return theta, history


def feature_normalize(X):
    X_norm, mu, sigma = np.zeros(X.shape), [], []
    for j in range(X.shape[1]):
        mu.append(sum(X[:, j]) / len(X))
        sigma.append((sum((X[:, j] - mu[j]) ** 2) / len(X)) ** 0.5)
        X_norm[:, j] = (X[:, j] - mu[j]) / sigma[j]
    return X_norm, mu, sigma


def normal_equation(X, y):
    X = np.matrix(X)
    return (X.T * X).I * X.T * np.matrix(y).T


def ridge_cost(X, y, theta, lambda_):
    error = X.dot(theta) - y
    grad = X.T.dot(error)
    grad[1:] += lambda_ * theta[1:]
    return (error.dot(error) + lambda_ * theta[1:].dot(theta[1:])) / (2 * y.size), grad[
        :, None
    ] / y.size


def ridge_gradient_descent(X, y, theta, alpha, num_iters, lambda_):
    history = []
    for _ in range(num_iters):
        theta = theta - alpha * np.ravel(ridge_cost(X, y, theta, lambda_)[1])
        history.append(ridge_cost(X, y, theta, lambda_)[0])
    return theta, history


def ridge_normal_equation(X, y, lambda_):
    L = np.diag([0] + [1] * (X.shape[1] - 1))
    return np.linalg.inv(X.T.dot(X) + lambda_ * L).dot(X.T).dot(y).tolist()
