"""clustering: k-means and principal components.

Read clustering-handout.html, fill in the functions, and run:  grade clustering
"""

import numpy as np


def nearest(X, centroids):
    """For each row of X, the index of the centroid that is nearest to it.

    X: shape (m, n)
    centroids: shape (k, n)
    Returns labels: integers, shape (m,).
    """
    ### BEGIN SOLUTION
    distances = ((X[:, None] - centroids) ** 2).sum(axis=2)
    return distances.argmin(axis=1)
    ### END SOLUTION


def move_centroids(X, labels, centroids):
    """Each centroid, moved to the mean of its rows. One that has no rows stays where it is.

    Returns a new array, of shape (k, n).
    """
    ### BEGIN SOLUTION
    moved = centroids.copy()
    for label in np.unique(labels):
        moved[label] = X[labels == label].mean(axis=0)
    return moved
    ### END SOLUTION


def kmeans(X, k, rng):
    """Start from k rows that lie far apart, and repeat the two steps until nothing changes.

    rng: a NumPy random generator, which you may use to choose the first row at random
    Returns centroids, labels: shapes (k, n) and (m,). The clusters may come in any order.
    """
    ### BEGIN SOLUTION
    centroids = X[[rng.integers(len(X))]]
    while len(centroids) < k:
        gaps = np.linalg.norm(X - centroids[nearest(X, centroids)], axis=1)
        centroids = np.vstack([centroids, X[gaps.argmax()]])
    for _ in range(100):
        labels = nearest(X, centroids)
        centroids = move_centroids(X, labels, centroids)
    return centroids, labels
    ### END SOLUTION


def pca(X, k):
    """The k directions in which the rows of X vary most, and the variance along each.

    Returns components, variances: shapes (k, n) and (k,), the largest variance first.
    """
    ### BEGIN SOLUTION
    centred = X - X.mean(axis=0)
    _, lengths, directions = np.linalg.svd(centred)
    return directions[:k], lengths[:k] ** 2 / (len(X) - 1)
    ### END SOLUTION
