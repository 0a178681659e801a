"""Finds rings: three or more submissions whose code is nearly the same.

What a ring shares would look common, and so count for little, just because the ring is large.
The ranking therefore counts each ring as two submissions.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

_FEATURES_FOLLOWED = 8  # of each submission, in looking for its ring


def rings_in(code: Any, least_overlap: float) -> NDArray[np.intp]:
    """A label for each row of this sparse matrix of features. Nearly equal rows share one.

    The overlap of two rows is the share that both have, of the features that either has.
    """
    size = code.shape[0]
    first, second = _likely_pairs(code)
    counts = np.diff(code.indptr)
    both = np.diff(sparse.csr_array(code[first].multiply(code[second])).indptr)
    is_near = both >= least_overlap * (counts[first] + counts[second] - both)
    links = sparse.coo_array(
        (np.ones(is_near.sum()), (first[is_near], second[is_near])), (size, size)
    )
    labels: NDArray[np.intp] = connected_components(links, directed=False)[1]
    return labels


def surplus_holders(has: Any, labels: NDArray[np.intp]) -> NDArray[np.float64]:
    """For each feature, its holders past the second in each ring in which most members have it."""
    sizes, size = np.bincount(labels), len(labels)
    members = sparse.csr_array((np.ones(size), (labels, np.arange(size))))
    held = (members @ has).tocoo()
    is_the_rings = (held.data > 2) & (held.data > sizes[held.row] / 2)
    surplus = np.bincount(held.col[is_the_rings], held.data[is_the_rings] - 2, has.shape[1])
    return surplus.astype(np.float64)


def _likely_pairs(code: Any) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Pair each submission with the holders before and after it of its rarest shared features.

    Comparing every pair would take time that grows with the square of the class.
    """
    by_feature = sparse.csc_array(code)
    by_feature.sort_indices()
    holders = np.diff(by_feature.indptr)
    feature = np.repeat(np.arange(len(holders)), holders)
    is_shared = holders[feature] > 1
    rows, feature = by_feature.indices[is_shared], feature[is_shared]
    order = np.lexsort((feature, holders[feature], rows))
    rank = np.arange(len(order)) - np.searchsorted(rows[order], rows[order])
    followed = order[rank < _FEATURES_FOLLOWED]
    pairs = []
    for neighbour in (followed - 1, (followed + 1) % max(len(rows), 1)):
        is_holder = feature[neighbour] == feature[followed]
        pairs.append(np.column_stack([rows[followed], rows[neighbour]])[is_holder])
    first, second = np.unique(np.sort(np.concatenate(pairs), axis=1), axis=0).T
    return first, second
