"""Small training sets, with classes of unequal size that do not come in order."""

import numpy as np

NAMES = np.array(["plum", "apple", "pear", "fig", "quince"])


def fruit(draw):
    k, n = draw.in_turn([(2, 1), (3, 2), (2, 3), (4, 2)])
    kinds = np.repeat(np.arange(k), np.arange(k) + 2)
    kinds = kinds[draw.permutation(len(kinds))]
    return {
        "smoothing": draw.in_turn([0.25, 0.5, 1.0]),
        "X": draw.grid((k, n), -2, 2)[kinds] + draw.grid((len(kinds), n), -2, 2),
        "y": NAMES[draw.permutation(len(NAMES))][kinds],
        "X_new": draw.grid((k + 3, n), -3, 3),
    }
