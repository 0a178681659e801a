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
    # Your code here
    raise NotImplementedError


def move_centroids(X, labels, centroids):
    """Each centroid, moved to the mean of its rows. One that has no rows stays where it is.

    Returns a new array, of shape (k, n).
    """
    # Your code here
    raise NotImplementedError


def kmeans(X, k, rng):
    """Start from k rows that lie far apart, and repeat the two steps until nothing changes.

    rng: a NumPy random generator, which you may use to choose the first row at random
    Returns centroids, labels: shapes (k, n) and (m,). The clusters may come in any order.
    """
    # Your code here
    raise NotImplementedError


def pca(X, k):
    """The k directions in which the rows of X vary most, and the variance along each.

    Returns components, variances: shapes (k, n) and (k,), the largest variance first.
    """
    # Your code here
    raise NotImplementedError
