"""Ranks pairs of submissions by how much they share that is rare in their class.

Only a feature that at most MOST_HOLDERS submissions have can make a pair, so the work grows with
the class and not with its square.

A ring is three or more submissions whose code is nearly the same. What a ring shares would look
common just because the ring is large, so each ring counts as two submissions.

The constants were chosen on two made-up classes, and tried on a third; those for rings were chosen
on all three.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from grader.classroom.similarity.features import FeatureKind

LEAST_STRENGTH = 8
MOST_HOLDERS = 25
MOST_PARTNERS = 10
# How much code a ring's members have in common. Honest answers can be nearly the same, so the
# looser kind of ring must also be unlike the most ordinary work in its class.
THE_SAME, NEARLY_THE_SAME = 0.95, 0.75
_WORTH = {
    FeatureKind.CODE: 1,
    FeatureKind.NAME: 1.5,
    FeatureKind.COMMENT: 4,
    FeatureKind.WRONG_ANSWERS: 0,  # They are weighed apart, by the two constants below.
}
_WRONG_ANSWERS, _WRONG_ANSWERS_IN_LIKE_CODE = 9.5, 20
_LARGE_ENOUGH = 20  # A smaller class says less about what is rare.
_AT_A_TIME = 1000  # submissions, in one product of matrices
_FEATURES_FOLLOWED = 8  # of each submission, in looking for its ring

Indices = NDArray[np.intp]
Matrix = Any  # a sparse array, with a row for each submission and a column for each feature


class RankedPair(NamedTuple):
    """Two submissions, by their positions in the ranking's input, and how alike they are."""

    strength: float
    first: int
    second: int
    likeness: float  # of their code as a whole, from 0 to 1


class Ranking:
    """Scores pairs of submissions by the features that they share, with rare ones worth more.

    A feature is a hash of something in a submission, such as a fragment of code. `features` has an
    array of them for each submission. `handed_out` has the stub's features, which are ignored.
    """

    def __init__(self, features: Sequence[NDArray[np.void]], handed_out: NDArray[np.void]) -> None:
        every = np.concatenate(features)
        self._hashes, first, columns = np.unique(
            every["hash"], return_index=True, return_inverse=True
        )
        starts = np.cumsum([0, *map(len, features)])
        ones = np.ones(len(columns), np.float32)
        self._has = sparse.csr_array((ones, columns, starts), (len(features), len(self._hashes)))
        self._has.sort_indices()
        kinds = every["kind"][first]
        is_own = ~np.isin(self._hashes, handed_out["hash"])
        is_code = (kinds == FeatureKind.CODE) & is_own

        # Count each feature's holders, with a ring as two: first strict rings, then loose ones too.
        code = self._has[:, np.flatnonzero(is_code)]
        rings, strict_rings = _rings_in(code, NEARLY_THE_SAME), _rings_in(code, THE_SAME)
        all_holders = np.bincount(columns)
        strict_holders = all_holders - _surplus_holders(self._has, strict_rings)
        holders = np.minimum(strict_holders, all_holders - _surplus_holders(self._has, rings))
        size = int(np.minimum(np.bincount(rings), 2).sum())

        # Rarity is 1 for what only two have, and 0 for what all have.
        rarity = np.log(size / np.clip(holders, 2, size)) / math.log(max(size, 3) / 2)
        rarity *= is_own
        is_shared = (holders > 1) & (holders <= MOST_HOLDERS)
        trust = min(1, math.log(max(size, 2) / 2) / math.log(_LARGE_ENOUGH / 2))
        worth = np.array([_WORTH[kind] for kind in FeatureKind])[kinds]
        evidence = is_shared * trust * rarity**4 * worth
        self._weights = np.column_stack(
            [
                evidence * (strict_holders == 2),  # shared by the pair alone
                evidence * (strict_holders > 2) * (holders == strict_holders),  # by a few
                evidence * (holders < strict_holders),  # by a loose ring
                is_shared * rarity**3 * (kinds == FeatureKind.WRONG_ANSWERS),
                is_code * rarity**2,  # for the likeness of their code as a whole
            ]
        )
        self._is_rare: NDArray[np.bool_] = is_shared & (rarity**4 > 0.2)
        self._lengths = np.sqrt(self._has @ self._weights[:, -1]) + 1e-9

        # Oddness is 1 for code that is at least as unusual as the class's median, and 0 for none.
        mean_rarity = (self._has @ (is_code * rarity)) / np.maximum(self._has @ (is_code * 1.0), 1)
        counted = mean_rarity[_is_among_first_two(rings)]
        attempted = counted[counted > 0]
        self._oddness = np.minimum(mean_rarity / (np.median(attempted) if attempted.size else 1), 1)

    def pairs(self, count: int) -> list[RankedPair]:
        """Return the pairs of submissions that are suspiciously alike, the most suspicious first.

        Each pair includes at least one of the first `count` submissions. The submissions after
        those, such as an earlier term's work, are not compared with each other.
        """
        found: dict[tuple[int, int], RankedPair] = {}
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
                low, high = sorted((int(first[index]), int(second[index])))
                rounded = round(float(strength[index]), 3)
                found[low, high] = RankedPair(rounded, low, high, float(likeness[index]))
        return sorted(found.values(), key=lambda pair: (-pair.strength, pair.first, pair.second))

    def rare_among(self, features: NDArray[np.void]) -> NDArray[np.void]:
        """Return those of a submission's code hashes (`features`) that few other submissions share.

        Only such rare hashes are evidence of copying.
        """
        return features[self._is_rare[np.searchsorted(self._hashes, features["hash"])]]

    def _candidates(self, count: int) -> Iterator[tuple[Indices, Indices]]:
        """Yield the pairs of submissions that may be alike enough to be worth a full comparison.

        Each item is two arrays of indices, `(a, b)`, in which submission `a[k]` is paired with
        `b[k]`. Each of the first `count` submissions, which are this term's, is paired with the few
        that a quick estimate finds most like it.
        """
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
            chosen = order[_rank_among_equals(lists[order]) < MOST_PARTNERS]
            if chosen.size:
                yield rows[chosen], partners[chosen]


def _rings_in(code: Matrix, least_overlap: float) -> Indices:
    """Cluster the nearly identical submissions, and return each submission's cluster number.

    `code` has a row for each submission and a column for each feature (a hash of some code). Two
    submissions join one cluster if the number of features in both, divided by the number in either,
    is at least `least_overlap`.
    """
    size = code.shape[0]
    first, second = _likely_pairs(code)
    counts = np.diff(code.indptr)
    both = np.diff(sparse.csr_array(code[first].multiply(code[second])).indptr)
    is_near = both >= least_overlap * (counts[first] + counts[second] - both)
    return _clusters(size, first[is_near], second[is_near])


def _clusters(size: int, first: Indices, second: Indices) -> Indices:
    """Cluster the items 0 to `size - 1`, and return the lowest item in each item's cluster.

    Items `first[i]` and `second[i]` belong to the same cluster. SciPy's `connected_components` is
    not used because it is slow to import.
    """
    labels = np.arange(size)
    while (labels[first] != labels[second]).any():
        ends = labels[first], labels[second]
        np.minimum.at(labels, np.maximum(*ends), np.minimum(*ends))
        while (labels != labels[labels]).any():
            labels = labels[labels]
    return labels


def _surplus_holders(has: Matrix, rings: Indices) -> NDArray[np.float64]:
    """Return, for each feature (a hash of code), how many of its holders not to count.

    Widely copied code must still look rare, so a ring (a set of nearly identical submissions)
    counts as at most two holders of any feature that most of its members have. If all five members
    have a feature, three are not counted.

    `has[i, j]` says whether submission i holds feature j. `rings[i]` is the number of submission
    i's ring.
    """
    sizes, size = np.bincount(rings), len(rings)
    members = sparse.csr_array((np.ones(size), (rings, np.arange(size))))
    counts = (members @ has).tocoo()
    is_the_rings = (counts.data > 2) & (counts.data > sizes[counts.row] / 2)
    surplus = np.bincount(counts.col[is_the_rings], counts.data[is_the_rings] - 2, has.shape[1])
    return surplus.astype(np.float64)


def _likely_pairs(code: Matrix) -> tuple[Indices, Indices]:
    """Return pairs of submissions that may be nearly identical, as two arrays of row indices.

    This shortlist avoids comparing every pair, which is too slow for a large class. `code` has a
    row for each submission, and a column for each fragment of code. For each of its rarest shared
    fragments, a submission is paired with the nearest rows above and below that have the fragment.
    """
    by_feature = sparse.csc_array(code)
    by_feature.sort_indices()
    holders = np.diff(by_feature.indptr)
    feature = np.repeat(np.arange(len(holders)), holders)
    is_shared = holders[feature] > 1
    rows, feature = by_feature.indices[is_shared], feature[is_shared]
    order = np.lexsort((feature, holders[feature], rows))
    followed = order[_rank_among_equals(rows[order]) < _FEATURES_FOLLOWED]
    pairs = []
    for neighbour in (followed - 1, (followed + 1) % max(len(rows), 1)):
        is_holder = feature[neighbour] == feature[followed]
        pairs.append(np.column_stack([rows[followed], rows[neighbour]])[is_holder])
    first, second = np.unique(np.sort(np.concatenate(pairs), axis=1), axis=0).T
    return first, second


def _is_among_first_two(rings: Indices) -> NDArray[np.bool_]:
    """Say of each submission whether it is among the first two of a set of near copies.

    `rings[i]` is the number of the set that submission `i` belongs to. The caller uses this so that
    a much-copied solution counts only twice in the class's statistics.
    """
    order = np.argsort(rings, kind="stable")
    rank = np.empty(len(rings), np.intp)
    rank[order] = _rank_among_equals(rings[order])
    return rank < 2


def _rank_among_equals(ascending: Indices) -> Indices:
    """Count the equal values before each of these sorted ones: [4, 4, 7] gives [0, 1, 0]."""
    return np.arange(len(ascending)) - np.searchsorted(ascending, ascending)
