"""Loops and lists, the last of equals, NumPy's global generator, and eigenvectors."""

import numpy as np


def nearest(X, centroids):
    labels = []
    for row in X:
        distances = [np.linalg.norm(row - centroid) for centroid in centroids]
        labels.append(max(j for j, d in enumerate(distances) if d == min(distances)))
    return labels


def move_centroids(X, labels, centroids):
    groups = [X[np.array(labels) == j] for j in range(len(centroids))]
    return [rows.mean(0) if len(rows) else old for rows, old in zip(groups, centroids, strict=True)]


def kmeans(X, k, rng):
    centroids = [X[np.random.randint(len(X))]]
    for _ in range(k - 1):
        centroids.insert(0, max(X, key=lambda x: min(np.linalg.norm(x - c) for c in centroids)))
    labels = None
    while labels != (labels := nearest(X, centroids)):
        centroids = move_centroids(X, labels, centroids)
    return centroids, labels


def pca(X, k):
    variances, vectors = np.linalg.eigh(np.cov(X.T, ddof=0))
    return -vectors.T[::-1][:k], variances[::-1][:k]
