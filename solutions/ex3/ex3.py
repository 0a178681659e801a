"""The reference solution to ex3."""

import numpy as np
from scipy.optimize import minimize


def sigmoid(z):
    return np.exp(-np.logaddexp(0, -np.asarray(z, dtype=float)))


def lr_cost_function(theta, X, y, lambda_):
    m = len(y)
    z = X @ theta
    losses = y * np.logaddexp(0, -z) + (1 - y) * np.logaddexp(0, z)
    J = np.sum(losses) / m
    grad = X.T @ (sigmoid(z) - y) / m
    weights = np.concatenate([[0], theta[1:]])
    J += lambda_ / (2 * m) * np.sum(weights**2)
    grad += lambda_ / m * weights
    return J, grad


def one_vs_all(X, y, num_labels, lambda_):
    X = np.column_stack([np.ones(len(X)), X])
    rows = []
    for label in range(num_labels):
        arguments = (X, (y == label).astype(float), lambda_)
        start = np.zeros(X.shape[1])
        rows.append(minimize(lr_cost_function, start, arguments, method="L-BFGS-B", jac=True).x)
    return np.array(rows)


def predict_one_vs_all(all_theta, X):
    scores = all_theta[:, 0] + X @ all_theta[:, 1:].T
    return np.argmax(scores, axis=1)
