"""Inputs on which every right answer agrees."""

import numpy as np

# Two clusters cut this ring in half, in one of 7 ways. The first row decides which.
ANGLES = 2 * np.pi * np.arange(14) / 14
RING = 3 * np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


def scattered(draw):
    """Each centroid is moved off the grid by its own amount, so that no two distances tie."""
    m, (n, k) = draw.integer(7, 10), draw.in_turn([(2, 3), (1, 2), (3, 4), (4, 2)])
    offsets = np.sqrt(np.arange(2, 2 + k * n).reshape(k, n) + 0.5) / 100
    return {"X": draw.grid((m, n), -3, 3), "centroids": draw.grid((k, n), -3, 3) + offsets}


def labelled(draw):
    """Every other case has a cluster with no rows."""
    case = scattered(draw)
    m, k = len(case["X"]), len(case["centroids"])
    used = draw.permutation(k)[: k - draw.in_turn([0, 1, 0])]
    return {**case, "labels": used[draw.permutation(m) % len(used)]}


def blobs(draw):
    """So far apart that any first row leads to the same clusters."""
    k, n = draw.in_turn([(2, 1), (3, 2), (4, 3), (3, 4)])
    centres = 12 * np.eye(k, n) + draw.grid(n, -8, 8)
    X = centres[draw.permutation(4 * k + 1) % k] + draw.grid((4 * k + 1, n), -1, 1)
    return {"X": X, "k": k, "rng": np.random.default_rng(draw.integer(0, 999))}


def shapeless(draw):
    """With no clusters to find, it takes several rounds to settle."""
    rng = np.random.default_rng(draw.integer(0, 999))
    return {"X": rng.uniform(-3, 3, (40, 2)).round(2), "k": draw.integer(3, 5), "rng": rng}


def clouds(draw):
    """The variances lie well apart, or else the directions would be a matter of rounding."""
    n, k = draw.in_turn([(2, 1), (3, 2), (4, 3), (4, 2)])
    while True:
        X = draw.grid((n + 5, n), -2, 2) @ draw.grid((n, n), -1, 1) + draw.grid(n, 1, 3)
        variances = np.linalg.eigvalsh(np.cov(X.T))
        if np.all(np.diff(variances) > 0.1):
            return {"X": X, "k": k}
