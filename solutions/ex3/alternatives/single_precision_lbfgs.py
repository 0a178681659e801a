"""In float32, trained by 50 iterations of L-BFGS-B."""

import numpy as np
from scipy import optimize


def sigmoid(z):
    return 1 / (1 + np.exp(-np.float32(z)))


def lr_cost_function(theta, X, y, lambda_):
    theta, X, y = np.float32(theta), np.float32(X), np.float32(y)
    h = sigmoid(X @ theta)
    safe = np.clip(h, 1e-7, 1 - 1e-7)
    J = -np.mean(np.log(np.where(y == 1, safe, 1 - safe)))
    grad = np.mean(X * (h - y)[:, None], axis=0)
    J += np.float32(lambda_ / 2 / len(y)) * np.sum(theta[1:] ** 2)
    grad[1:] += np.float32(lambda_ / len(y)) * theta[1:]
    return J, grad


def one_vs_all(X, y, num_labels, lambda_):
    m, n = X.shape
    X = np.concatenate([np.ones((m, 1)), X], axis=1)
    all_theta = np.zeros((num_labels, n + 1))
    for c in range(num_labels):
        arguments = (X, (y == c) * 1.0, lambda_)
        all_theta[c] = optimize.minimize(
            lr_cost_function,
            np.zeros(n + 1),
            arguments,
            "L-BFGS-B",
            jac=True,
            options={"maxiter": 50},
        ).x
    return all_theta


def predict_one_vs_all(all_theta, X):
    X = np.insert(X, 0, 1, axis=1)
    return np.argmax(sigmoid(X.dot(all_theta.T)), axis=1)
