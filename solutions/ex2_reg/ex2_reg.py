"""The reference solution to ex2_reg."""

import numpy as np


def sigmoid(z):
    return np.exp(-np.logaddexp(0, -np.asarray(z, dtype=float)))


def cost_function_reg(theta, X, y, lambda_):
    m = len(y)
    z = X @ theta
    losses = y * np.logaddexp(0, -z) + (1 - y) * np.logaddexp(0, z)
    J = np.sum(losses) / m
    grad = X.T @ (sigmoid(z) - y) / m
    weights = np.concatenate([[0], theta[1:]])
    J += lambda_ / (2 * m) * np.sum(weights**2)
    grad += lambda_ / m * weights
    return J, grad


def predict(theta, X):
    return (X @ theta >= 0).astype(int)


def gradient_descent_reg(X, y, theta, alpha, num_iters, lambda_):
    history = np.zeros(num_iters)
    for step in range(num_iters):
        gradient = cost_function_reg(theta, X, y, lambda_)[1]
        theta = theta - alpha * gradient
        history[step] = cost_function_reg(theta, X, y, lambda_)[0]
    return theta, history
