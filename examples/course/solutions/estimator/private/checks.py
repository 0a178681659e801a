"""What students are not handed. They see these points as not yet graded."""

import numpy as np

SPECIES = np.array(["alder", "birch", "cedar", "elm"])
CENTRES = np.array([[0, 0, 0], [3, 0, 1], [0, 3, 1], [3, 3, -2]])
SPREADS = np.array([[1, 1, 1], [0.3, 2, 1], [2, 0.3, 1], [1, 1, 3]])


def leaves(draw):
    rng = np.random.default_rng(draw.integer(0, 10**6))
    kinds = rng.choice(4, 600, p=[0.5, 0.2, 0.2, 0.1])
    X, y = rng.normal(CENTRES[kinds], SPREADS[kinds]), SPECIES[kinds]
    return {"smoothing": 0.01, "X": X[:300], "y": y[:300], "X_new": X[300:], "y_new": y[300:]}


def add_checks(public):
    @public.predict.accuracy(leaves, points=10, margin=0.02)
    def held_out(f, case):
        """It names the trees that new leaves come from."""
        return np.mean(f(case) == case.y_new)
