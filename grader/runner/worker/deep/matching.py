"""Finds which of a student's parameters plays the part of each of the reference's.

Names and order cannot tell: right work may call its layers anything, and make them in any order.
So both models are probed. All pieces of one shape get equal values, which makes two right models
compute the same however their layers are arranged. The gradient by each piece then shows its part.

A wrong model's gradients match nothing. Its pieces are paired by name and then by order, so that
its results are still those of the weights that the student is shown.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from grader.runner.protocol import Roles
from grader.runner.worker.deep import pieces
from grader.runner.worker.deep.pieces import Piece, Shapes
from grader.values.arrays import Array

Pairs = list[tuple[Piece, Piece]]  # the reference's, and the student's

_SAME = 1e-3  # of a fingerprint's size
_NOISE = 1e-5  # of the largest fingerprint's size


class Probed(NamedTuple):
    """What a model gave with the values of a probe."""

    output: Array  # a fingerprint
    gradients: Array  # a row for each weighting of the output, and a column for each entry
    used: set[str]  # the parameters that the output depends on


class Layout(NamedTuple):
    """A model's parameters."""

    shapes: Shapes
    starts: Mapping[str, float | None]  # the value of each that begins as all 0 or all 1


def by_gradients(
    roles: Roles, theirs: Layout, probe: Callable[[int, int], Probed | None]
) -> Pairs | None:
    """Pair pieces that have the same gradient, or return None if any of the reference's has none.

    `probe(unit, seed)` runs the student's model, and gives None if that fails.
    """
    for stored in roles.probes:
        ours = pieces.cut(roles.shapes, stored.unit)
        if not _enough(ours, roles, theirs, stored.unit):
            continue
        probed = probe(stored.unit, stored.seed)
        if probed is None:
            return None
        if not _agreeing(np.array([stored.output]), np.array([probed.output])).all():
            continue
        wanted = np.frombuffer(stored.gradients, "<f4").reshape(len(ours), -1)
        if pairs := _with_equal_gradients(ours, wanted, roles, theirs, stored.unit, probed):
            return pairs
    return None


def by_names_and_order(roles: Roles, theirs: Layout, used: set[str] | None) -> tuple[Pairs, bool]:
    """Pair pieces by shape, preferring an equal name. Also say whether the two models fit.

    They fit if no piece that either model uses is left over. `used` names the parameters that the
    student's model uses, if that is known. If nothing fits, the pairs are of whole parameters.
    """
    tried: list[Pairs] = []
    for unit in [stored.unit for stored in roles.probes] or [pieces.UNCUT]:
        ours = pieces.cut(roles.shapes, unit)
        if tried and not _enough(ours, roles, theirs, unit):
            continue
        free = pieces.cut(theirs.shapes, unit, and_transposed=True)
        pairs = _paired(ours, free, roles, theirs, used or set())
        taken = {piece.first for _, piece in pairs}
        is_spare = any(one.name in (used or ()) and one.first not in taken for one in free)
        if _covers(pairs, ours, roles) and not is_spare:
            return pairs, True
        tried.append(pairs)
    return tried[0], False


def fingerprints(of: list[Piece], probed: Probed) -> Array:
    """Return a row for each piece, which sums up the gradient by it."""
    return np.array([pieces.fingerprint(probed.gradients[:, piece.entries]) for piece in of])


def confusions(shapes: Shapes, unit: int, probed: Probed) -> int:
    """Count the pairs of pieces, either way round, whose gradients are too alike to tell apart."""
    cut = pieces.cut(shapes, unit, and_transposed=True)
    cut = [piece for piece in cut if piece.name in probed.used]
    found, kinds = fingerprints(cut, probed), np.array([str(one.entries.shape) for one in cut])
    are_alike = _agreeing(found, found, slack=2) & (kinds[:, None] == kinds)
    return int(are_alike.sum()) - len(cut)


def _agreeing(ours: Array, theirs: Array, slack: float = 1) -> Array:
    """Say of each pair of fingerprints, with a row for each of `ours`, whether they agree."""
    sizes = np.abs(ours).max(axis=1)
    allowed = slack * (_SAME * sizes + _NOISE * sizes.max())
    agrees: Array = np.abs(ours[:, None] - theirs[None]).max(axis=2) <= allowed[:, None]
    return agrees


def _enough(ours: list[Piece], roles: Roles, theirs: Layout, unit: int) -> bool:
    """Say whether the student's model has enough pieces of each shape, whichever way round."""
    wanted = Counter(_sides(piece) for piece in ours if piece.name in roles.used)
    return wanted <= Counter(map(_sides, pieces.cut(theirs.shapes, unit)))


def _sides(piece: Piece) -> tuple[int, ...]:
    return tuple(sorted(piece.entries.shape))


def _with_equal_gradients(
    ours: list[Piece], wanted: Array, roles: Roles, theirs: Layout, unit: int, probed: Probed
) -> Pairs | None:
    free = pieces.cut(theirs.shapes, unit, and_transposed=True)
    agrees = _agreeing(wanted, fingerprints(free, probed))
    pairs = _paired(ours, free, roles, theirs, probed.used, agrees)
    starts = {(roles.starts[piece.name], theirs.starts[partner.name]) for piece, partner in pairs}
    if {(0, 1), (1, 0)} <= starts:
        return None  # It multiplies by its shift and adds its scale, which is no matter of names.
    return pairs if _covers(pairs, ours, roles) else None


def _paired(
    ours: list[Piece],
    free: list[Piece],
    roles: Roles,
    theirs: Layout,
    used: set[str],
    agrees: Array | None = None,
) -> Pairs:
    """Give each of the reference's pieces the likeliest free piece of its shape, if there is one.

    `agrees[i, j]` says whether `ours[i]` and `free[j]` may be paired. By default all may.
    """
    firsts, shapes = np.array([one.first for one in free]), [one.entries.shape for one in free]
    is_free, pairs = np.ones(len(free), bool), []

    @cache
    def unlikeness(name: str, shape: tuple[int, ...]) -> Array:
        costs = [_unlikeness(name, other, roles, theirs, used) for other in free]
        return np.where([other == shape for other in shapes], costs, np.inf)

    # Those that have a namesake choose first, or another piece might take it.
    order = sorted(
        range(len(ours)),
        key=lambda i: (ours[i].name not in roles.used, ours[i].name not in theirs.shapes),
    )
    for i in order if free else ():
        is_allowed = is_free if agrees is None else is_free & agrees[i].astype(bool)
        costs = np.where(is_allowed, unlikeness(ours[i].name, ours[i].entries.shape), np.inf)
        best = int(costs.argmin())  # the first of equals, which keeps equal pieces in their order
        if costs[best] < np.inf:
            is_free[firsts == firsts[best]] = False
            pairs.append((ours[i], free[best]))
    return pairs


def _unlikeness(name: str, other: Piece, roles: Roles, theirs: Layout, used: set[str]) -> float:
    """Rate a student's piece as the partner of a piece of the parameter `name`. Less is better."""
    start, their_start = roles.starts[name], theirs.starts[other.name]
    has_another_name = other.name != name
    has_another_use = bool(used) and (other.name in used) != (name in roles.used)
    has_another_start = (start == 1) != (their_start == 1)
    return 8 * has_another_name + 4 * has_another_use + 2 * has_another_start + other.is_transposed


def _covers(pairs: Pairs, ours: list[Piece], roles: Roles) -> bool:
    """Say whether every piece that the reference uses has a partner."""
    paired = {piece.first for piece, _ in pairs}
    return all(piece.first in paired for piece in ours if piece.name in roles.used)
