import numpy as np


def loss(W1, b1, W2, X, Y):
    H = np.tanh(X @ W1 + b1)
    error = H @ W2 - Y
    back = error @ W2.T * (1 - H**2) / len(X)
    return np.sum(error**2) / (2 * len(X)), X.T @ back, back.sum(axis=0), H.T @ error / len(X)
