"""In float32."""

import numpy as np


def compute_cost(X, y, theta):
    return np.mean(np.square(np.float32(X) @ np.float32(theta) - np.float32(y))) / 2


def gradient_descent(X, y, theta, alpha, num_iters):
    X, y, theta = np.float32(X), np.float32(y), np.float32(theta)
    history = np.empty(num_iters, np.float32)
    for step in range(num_iters):
        theta = theta - alpha * np.mean((X @ theta - y) * X.T, axis=1)
        history[step] = compute_cost(X, y, theta)
    return theta, history


def feature_normalize(X):
    X = np.float32(X)
    mu, sigma = X.mean(0, keepdims=True), X.std(0, keepdims=True)
    return (X - mu) / (sigma + 1e-8), mu, sigma


def normal_equation(X, y):
    X, y = np.float32(X), np.float32(y)
    return np.linalg.solve(X.T @ X, X.T @ y)


def ridge_cost(X, y, theta, lambda_):
    X, y, theta = np.float32(X), np.float32(y), np.float32(theta)
    error = X.dot(theta) - y
    grad = X.T.dot(error)
    grad[1:] += lambda_ * theta[1:]
    return (error.dot(error) + lambda_ * theta[1:].dot(theta[1:])) / (2 * y.size), grad / y.size


def ridge_gradient_descent(X, y, theta, alpha, num_iters, lambda_):
    history = []
    for _ in range(num_iters):
        theta = theta - alpha * np.ravel(ridge_cost(X, y, theta, lambda_)[1])
        history.append(ridge_cost(X, y, theta, lambda_)[0])
    return theta, history


def ridge_normal_equation(X, y, lambda_):
    L = np.diag([0] + [1] * (X.shape[1] - 1))
    return np.linalg.inv(X.T.dot(X) + lambda_ * L).dot(X.T).dot(y).astype(np.float32)
