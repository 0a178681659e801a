"""In float32, with clipping inside the logarithm."""

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-np.float32(z)))


def cost_function_reg(theta, X, y, lambda_):
    theta, X, y = np.float32(theta), np.float32(X), np.float32(y)
    h = sigmoid(X @ theta)
    safe = np.clip(h, 1e-7, 1 - 1e-7)
    J = -np.mean(np.log(np.where(y == 1, safe, 1 - safe)))
    grad = np.mean(X * (h - y)[:, None], axis=0)
    J += np.float32(lambda_ / 2 / len(y)) * np.sum(theta[1:] ** 2)
    grad[1:] += np.float32(lambda_ / len(y)) * theta[1:]
    return J, grad


def predict(theta, X):
    return sigmoid(X @ theta) >= 0.5


def gradient_descent_reg(X, y, theta, alpha, num_iters, lambda_):
    history = []
    for _ in range(num_iters):
        theta = theta - alpha * np.ravel(cost_function_reg(theta, X, y, lambda_)[1])
        history.append(cost_function_reg(theta, X, y, lambda_)[0])
    return theta, history
