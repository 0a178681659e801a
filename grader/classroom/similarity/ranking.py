"""To be written.

Only features that at most MOST_HOLDERS have can make a pair, so the work grows with the class and
not with its square. A ring counts as two holders, however large it is. The constants were chosen on
two made-up classes, and tried on a third; those for rings were chosen on all three.

What a ring shares would look common, and so count for little, just because the ring is large.
The ranking therefore counts each ring as two submissions.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from grader.classroom.similarity.features import Kind

LEAST_STRENGTH = 8
MOST_HOLDERS = 25
MOST_PARTNERS = 10
# How much code a ring's members have in common. Honest answers can be nearly the same, so the
# looser kind of ring must also be unlike the most ordinary work in its class.
THE_SAME, NEARLY_THE_SAME = 0.95, 0.75
_WORTH = {Kind.CODE: 1, Kind.NAME: 1.5, Kind.COMMENT: 4, Kind.WRONG_ANSWERS: 0}
_WRONG_ANSWERS, _WRONG_ANSWERS_IN_LIKE_CODE = 9.5, 20
_LARGE_ENOUGH = 20  # A smaller class says less about what is rare.
_AT_A_TIME = 1000
_FEATURES_FOLLOWED = 8  # of each submission, in looking for its ring


class Pair(NamedTuple):
    strength: float
    first: int
    second: int
    likeness: float  # of their code as a whole, from 0 to 1


class Ranking:
    """`features` has each submission's, and `handed_out` the stub's, which count for nothing."""

    def __init__(self, features: Sequence[NDArray[np.void]], handed_out: NDArray[np.void]) -> None:
        size = len(features)
        every = np.concatenate(features)
        self._hashes, first, columns = np.unique(
            every["hash"], return_index=True, return_inverse=True
        )
        starts = np.cumsum([0, *map(len, features)])
        ones = np.ones(len(columns), np.float32)
        self._has = sparse.csr_array((ones, columns, starts), (size, len(self._hashes)))
        self._has.sort_indices()
        kinds = every["kind"][first]
        is_own = ~np.isin(self._hashes, handed_out["hash"])
        is_code = (kinds == Kind.CODE) & is_own
        # From here on, a ring counts as two.
        code = self._has[:, np.flatnonzero(is_code)]
        rings, identical = rings_in(code, NEARLY_THE_SAME), rings_in(code, THE_SAME)
        strictly = np.bincount(columns) - surplus_holders(self._has, identical)
        holders = np.minimum(strictly, np.bincount(columns) - surplus_holders(self._has, rings))
        size = int(np.minimum(np.bincount(rings), 2).sum())
        # 1 for what only two have, and 0 for what all have.
        rarity = np.log(size / np.clip(holders, 2, size)) / math.log(max(size, 3) / 2)
        rarity *= is_own
        is_shared = (holders > 1) & (holders <= MOST_HOLDERS)
        trust = min(1, math.log(max(size, 2) / 2) / math.log(_LARGE_ENOUGH / 2))
        evidence = is_shared * trust * rarity**4 * np.array([_WORTH[kind] for kind in Kind])[kinds]
        self._weights = np.column_stack(
            [
                evidence * (strictly == 2),
                evidence * (strictly > 2) * (holders == strictly),
                evidence * (holders < strictly),
                is_shared * rarity**3 * (kinds == Kind.WRONG_ANSWERS),
                is_code * rarity**2,
            ]
        )
        self._is_rare: NDArray[np.bool_] = is_shared & (rarity**4 > 0.2)
        self._lengths = np.sqrt(self._has @ self._weights[:, -1]) + 1e-9
        mean_rarity = (self._has @ (is_code * rarity)) / np.maximum(self._has @ (is_code * 1.0), 1)
        counted = mean_rarity[_is_among_first_two(rings)]
        attempted = counted[counted > 0]
        self._oddness = np.minimum(mean_rarity / (np.median(attempted) if attempted.size else 1), 1)

    def pairs(self, count: int) -> list[Pair]:
        """Those with one of the first `count` submissions, the strongest first."""
        found: dict[tuple[int, int], Pair] = {}
        for first, second in self._candidates(count):
            shared = self._has[first].multiply(self._has[second]) @ self._weights
            by_them_alone, by_a_few, by_a_loose_ring, wrong_answers, code = shared.T
            likeness = code / (self._lengths[first] * self._lengths[second])
            # Where three have it, and their work is the most ordinary sort, it is just the obvious.
            oddness = np.minimum(self._oddness[first], self._oddness[second])
            evidence = by_them_alone + by_a_few * oddness**5 + by_a_loose_ring * oddness**7
            strength = evidence * likeness**4
            strength += wrong_answers * (_WRONG_ANSWERS + _WRONG_ANSWERS_IN_LIKE_CODE * likeness)
            for index in np.flatnonzero(strength >= LEAST_STRENGTH):
                a, b = sorted((int(first[index]), int(second[index])))
                found[a, b] = Pair(round(float(strength[index]), 3), a, b, float(likeness[index]))
        return sorted(found.values(), key=lambda pair: (-pair.strength, pair.first, pair.second))

    def rare_among(self, features: NDArray[np.void]) -> NDArray[np.void]:
        return features[self._is_rare[np.searchsorted(self._hashes, features["hash"])]]

    def _candidates(self, count: int) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """Each submission's likeliest partners, by the most that their strength could be."""
        at_most = self._weights @ [1, 1, 1, _WRONG_ANSWERS + _WRONG_ANSWERS_IN_LIKE_CODE, 0]
        telling = np.flatnonzero(at_most)
        has = self._has[:, telling]
        weighted = sparse.csr_array(has.multiply(at_most[telling]).T)
        for start in range(0, count, _AT_A_TIME):
            sums = (has[start : min(start + _AT_A_TIME, count)] @ weighted).tocoo()
            kept = (sums.data >= LEAST_STRENGTH) & (sums.row + start != sums.col)
            rows, partners, most = sums.row[kept] + start, sums.col[kept], sums.data[kept]
            # Earlier terms are ranked apart, or a large ring would crowd out its own source.
            lists = 2 * rows + (partners >= count)
            order = np.lexsort((partners, -most.round(6), lists))
            rank = np.arange(len(order)) - np.searchsorted(lists[order], lists[order])
            if (chosen := order[rank < MOST_PARTNERS]).size:
                yield rows[chosen], partners[chosen]


def _is_among_first_two(labels: NDArray[np.intp]) -> NDArray[np.bool_]:
    """For each submission, whether it is one of the two that stand for its ring."""
    order = np.argsort(labels, kind="stable")
    rank = np.empty(len(labels), np.intp)
    rank[order] = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return rank < 2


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
