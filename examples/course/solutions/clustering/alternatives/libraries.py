"""SciPy's distances, labels as floats, and components in single precision."""

import numpy as np
from scipy.spatial.distance import cdist


def nearest(X, centroids):
    return cdist(X, centroids).argmin(1).astype(float)


def move_centroids(X, labels, centroids):
    members = labels == np.arange(len(centroids))[:, None]
    counts = members.sum(1, keepdims=True)
    return np.where(counts, members @ X / np.maximum(counts, 1), centroids)


def kmeans(X, k, rng):
    centroids = rng.choice(X, 1)
    for _ in range(1, k):
        centroids = np.r_[centroids, X[[cdist(X, centroids).min(1).argmax()]]]
    while True:
        moved = move_centroids(X, nearest(X, centroids), centroids)
        if np.allclose(moved, centroids):
            return moved, nearest(X, moved)
        centroids = moved


def pca(X, k):
    components = np.linalg.svd(np.cov(X.T))[0][:, :k].T
    return components.astype(np.float32), (X @ components.T).var(axis=0, ddof=1)
