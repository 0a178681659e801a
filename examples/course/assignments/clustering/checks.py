"""The marking scheme for clustering."""

import numpy as np

from grader import ArrayOf, Assignment, expect

from .cases import RING, blobs, clouds, labelled, scattered, shapeless

ex = Assignment(__file__, "k-means and principal components")


def one_per_row(case):
    return ArrayOf(int, len(case.X))


def k_rows(case):
    return case.k, case.X.shape[1]


nearest = ex.task("nearest", takes=["X", "centroids"], returns={"labels": one_per_row})
nearest.matches(scattered, points=20)

move = ex.task(
    "move_centroids",
    takes=["X", "labels", "centroids"],
    returns={"moved": lambda case: case.centroids.shape},
    situations={"no cluster is empty": lambda case: len({*case.labels}) == len(case.centroids)},
)
move.matches(labelled, points=15)
move.unchanged(labelled, points=5)

kmeans = ex.task(
    "kmeans", takes=["X", "k", "rng"], returns={"centroids": k_rows, "labels": one_per_row}
)
kmeans.matches(blobs, part="centroids", up_to="order", points=10)
kmeans.matches(blobs, part="labels", up_to="relabelling", points=10)


def cut_of_the_ring(f, seed):
    """Which points share a cluster with the first."""
    labels = f(X=RING, k=2, rng=np.random.default_rng(seed)).labels
    return list(labels == labels[0])


@kmeans.invariant(shapeless, points=10)
def has_settled(f, case):
    """It starts at random, and stops when another round would change nothing."""
    centroids, labels = f(case)
    distances = np.linalg.norm(case.X[:, None] - centroids, axis=2)
    own = distances[np.arange(len(labels)), labels]
    expect("each row's distance from its own centroid", own, at_most=distances.min(axis=1))
    for label in np.unique(labels):
        expect(f"centroid {label}", centroids[label], equals=case.X[labels == label].mean(axis=0))
    first = cut_of_the_ring(f, 0)
    varies = any(cut_of_the_ring(f, seed) != first for seed in range(1, 15))
    assert varies, "With 15 different generators, it cuts a ring of points in the same place."


def dividing_by_m(reference, case):
    return reference(case).variances * (len(case.X) - 1) / len(case.X)


pca = ex.task(
    "pca", takes=["X", "k"], returns={"components": k_rows, "variances": lambda case: (case.k,)}
)
pca.matches(clouds, part="components", up_to="sign", points=20)
pca.matches(clouds, part="variances", also=dividing_by_m, points=10)
