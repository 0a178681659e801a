"""Trained by 50 iterations of BFGS, with the labels as a column."""

import numpy as np
from scipy import optimize


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def lr_cost_function(theta, X, y, lambda_):
    m = y.size
    h = sigmoid(X.dot(theta))
    J = (-y.dot(np.log(h)) - (1 - y).dot(np.log(1 - h))) / m
    grad = (h - y).dot(X) / m
    temp = theta
    temp[0] = 0
    return J + lambda_ / (2 * m) * temp.dot(temp), grad + lambda_ / m * temp


def one_vs_all(X, y, num_labels, lambda_):
    m, n = X.shape
    X = np.concatenate([np.ones((m, 1)), X], axis=1)
    all_theta = np.zeros((num_labels, n + 1))
    for c in range(num_labels):
        arguments = (X, (y == c) * 1.0, lambda_)
        all_theta[c] = optimize.minimize(
            lr_cost_function, np.zeros(n + 1), arguments, "BFGS", jac=True, options={"maxiter": 50}
        ).x
    return all_theta


def predict_one_vs_all(all_theta, X):
    X = np.insert(X, 0, 1, axis=1)
    return np.argmax(sigmoid(X.dot(all_theta.T)), axis=1)[:, None]
