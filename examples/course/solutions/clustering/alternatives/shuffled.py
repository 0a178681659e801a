"""The rows are shuffled to find a start, and distances come from dot products."""

import numpy as np


def nearest(X, centroids):
    return np.argmax(2 * X @ centroids.T - (centroids**2).sum(axis=1), axis=1)


def move_centroids(X, labels, centroids):
    moved = np.array(centroids)
    for label in set(labels):
        moved[label] = np.average(X, axis=0, weights=labels == label)
    return moved


def kmeans(X, k, rng):
    rows = rng.permutation(X)
    chosen, gaps = [], np.full(len(rows), np.inf)
    for _ in range(k):
        chosen.append(rows[gaps.argmax()])
        gaps = np.minimum(gaps, ((rows - chosen[-1]) ** 2).sum(axis=1))
    centroids, before = np.array(chosen), None
    while not np.array_equal(centroids, before):
        before, centroids = centroids, move_centroids(X, nearest(X, centroids), centroids)
    return centroids, nearest(X, centroids)


def pca(X, k):
    centred = X - X.mean(axis=0)
    variances, vectors = np.linalg.eig(centred.T @ centred / len(X))
    largest = np.argsort(-variances)[:k]
    return vectors[:, largest].T, variances[largest]
