from grader import Mistake, Waiver

MISTAKES = [
    Mistake(
        "city-blocks",
        function="nearest",
        idea="Your labels match ones that add up the gaps along each axis.",
        question="How is the straight-line distance between two points found?",
        old="((X[:, None] - centroids) ** 2)",
        new="np.abs(X[:, None] - centroids)",
    ),
    Mistake(
        "empty-cluster-at-origin",
        function="move_centroids",
        idea="A centroid that has no rows ends up at the origin.",
        question="Where should such a centroid be afterwards?",
        old="centroids.copy()",
        new="np.zeros_like(centroids)",
    ),
    Mistake(
        "moves-in-place",
        function="move_centroids",
        idea="Your values are right, but they are written over the old centroids.",
        question="How could the caller then tell whether anything has moved?",
        old="centroids.copy()",
        new="centroids",
    ),
    Mistake(
        "not-centred",
        function="pca",
        idea="Your result matches one that measures from the origin.",
        question="Variance is spread about which point?",
        old="X - X.mean(axis=0)",
        new="X",
    ),
    Mistake(
        "columns-for-rows",
        function="pca",
        idea="Your components are the columns of a matrix whose rows are the directions.",
        question="Does the function that you call give its vectors as rows, or as columns?",
        old="directions[:k]",
        new="directions.T[:k]",
    ),
    Mistake(
        "same-start",
        function="kmeans",
        idea="Your clusters are the same whichever generator you are given.",
        question="How should the first row be chosen?",
        old="rng.integers(len(X))",
        new=["0", "np.random.default_rng(0).integers(len(X))"],
    ),
]

WAIVERS = [
    Waiver(
        "kmeans",
        line="centroids = X[[_unseeded(rng).integers(len(X))]]",
        reason="The handout allows any generator that has no fixed seed.",
    ),
]
