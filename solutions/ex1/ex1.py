"""The reference solution to ex1."""

import numpy as np


def compute_cost(X, y, theta):
    m = len(y)
    z = X @ theta
    return np.sum((z - y) ** 2) / (2 * m)


def gradient_descent(X, y, theta, alpha, num_iters):
    history = np.zeros(num_iters)
    for step in range(num_iters):
        gradient = X.T @ (X @ theta - y) / len(y)
        theta = theta - alpha * gradient
        history[step] = compute_cost(X, y, theta)
    return theta, history


def feature_normalize(X):
    mu, sigma = np.mean(X, axis=0), np.std(X, axis=0)
    X_norm = (X - mu) / sigma
    return X_norm, mu, sigma


def normal_equation(X, y):
    return np.linalg.lstsq(X, y)[0]


def ridge_cost(X, y, theta, lambda_):
    m = len(y)
    z = X @ theta
    J = np.sum((z - y) ** 2) / (2 * m)
    grad = X.T @ (z - y) / m
    weights = np.concatenate([[0], theta[1:]])
    J += lambda_ / (2 * m) * np.sum(weights**2)
    grad += lambda_ / m * weights
    return J, grad


def ridge_gradient_descent(X, y, theta, alpha, num_iters, lambda_):
    history = np.zeros(num_iters)
    for step in range(num_iters):
        gradient = ridge_cost(X, y, theta, lambda_)[1]
        theta = theta - alpha * gradient
        history[step] = ridge_cost(X, y, theta, lambda_)[0]
    return theta, history


def ridge_normal_equation(X, y, lambda_):
    L = np.eye(X.shape[1])
    L[0, 0] = 0
    return np.linalg.solve(X.T @ X + lambda_ * L, X.T @ y)
