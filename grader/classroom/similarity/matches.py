"""Lists the pairs that are worth a person's reading, and joins linked pairs into groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, zip_longest
from typing import NamedTuple

import msgspec
import numpy as np

from grader.classroom.similarity.features import FeatureKind, FeatureSet, Passage

_feature_sets = msgspec.msgpack.Decoder(FeatureSet)


class ComparedWork(NamedTuple):
    """One submission to compare for similarity. Students who handed in together share one."""

    id: str
    name: str
    features: bytes  # an encoded `FeatureSet`
    group: str = ""  # the LMS's name for those who handed in together


class Side(NamedTuple):
    """One student's function in a side-by-side view, with the lines to highlight."""

    passage: Passage
    marked: set[int]  # counted from 0


@dataclass(frozen=True)
class Match:
    """Two submissions that are unusually alike, and what they have in common."""

    first: ComparedWork
    second: ComparedWork
    strength: float  # roughly the number of rare details that they share
    likeness: float  # of their code as a whole, from 0 to 1
    lines: int  # how many of the first's lines hold something rare that the second has too
    functions: list[str]  # the functions that those lines lie in
    wrong_answers: list[str]  # the functions that give the same unusual wrong answers
    comments: int  # how many rare comments they share
    names: int  # how many rare names of variables they share
    _shared_hashes: bytes

    def side_by_side(self) -> Iterator[tuple[Side | None, Side | None]]:
        """Yield pairs of functions, one from each student, to show side by side.

        Functions with the same name come first. The rest are paired in order, with None as padding.
        """
        left, right = self._sides(self.first), self._sides(self.second)
        for side in list(left):
            namesakes = [other for other in right if other.passage.name == side.passage.name]
            if namesakes:
                left.remove(side)
                right.remove(namesakes[0])
                yield side, namesakes[0]
        yield from zip_longest(left, right)

    def _sides(self, work: ComparedWork) -> list[Side]:
        feature_set = _feature_sets.decode(work.features)
        features = feature_set.features
        is_shared = np.isin(features["hash"], np.frombuffer(self._shared_hashes, np.int64))
        lines = features["line"][is_shared].tolist()
        sides = []
        for passage, start in zip(feature_set.passages, _starts(feature_set), strict=False):
            sides.append(Side(passage, {line - start for line in lines}))
        return sides


@dataclass
class Group:
    """A set of submissions that are suspiciously alike, directly or through one another.

    If A resembles B and B resembles C, all three form one group.
    """

    members: list[ComparedWork]
    # The strongest matches that are enough to link all the members, the strongest first.
    links: list[Match] = field(default_factory=list)


def matches(
    students: Sequence[ComparedWork], others: Sequence[ComparedWork], stub: FeatureSet
) -> list[Match]:
    """Return the pairs of submissions that are unusually alike, the strongest match first.

    `others`, such as an earlier term's work, are compared with `students` but not with each other.
    Code that is in the `stub` does not count towards a match.
    """
    this_class = [work for work in students if work.features]
    all_work = [*this_class, *others]
    features = [_feature_sets.decode(work.features).features for work in all_work]
    if len(all_work) < 3 or not any(map(len, features)):  # Among two, nothing is rare.
        return []
    from grader.classroom.similarity.ranking import Ranking  # SciPy is slow to import.

    ranking, found = Ranking(features, stub.features), []
    for pair in ranking.pairs(len(this_class)):
        first, second = all_work[pair.first], all_work[pair.second]
        if first.group and first.group == second.group:
            continue
        rare = ranking.rare_among(features[pair.first])
        shared = rare[np.isin(rare["hash"], features[pair.second]["hash"], assume_unique=True)]
        lines = {kind: shared["line"][shared["kind"] == kind].tolist() for kind in FeatureKind}
        feature_set = _feature_sets.decode(first.features)
        match = Match(
            first,
            second,
            pair.strength,
            pair.likeness,
            lines=len(set(lines[FeatureKind.CODE])),
            functions=_functions_at(feature_set, lines[FeatureKind.CODE]),
            wrong_answers=_functions_at(feature_set, lines[FeatureKind.WRONG_ANSWERS]),
            comments=len(lines[FeatureKind.COMMENT]),
            names=len(lines[FeatureKind.NAME]),
            _shared_hashes=shared["hash"][shared["kind"] != FeatureKind.WRONG_ANSWERS].tobytes(),
        )
        found.append(match)
    return found


def groups_of(pairs: Sequence[Match]) -> list[Group]:
    """Merge pairs of similar submissions into groups: A-B and B-C become the group A, B, C.

    `pairs` must be sorted with the most similar first. The groups are returned in the same order.
    """
    group_of: dict[str, Group] = {}
    for pair in pairs:
        first = group_of.setdefault(pair.first.id, Group([pair.first]))
        second = group_of.setdefault(pair.second.id, Group([pair.second]))
        if first is second:
            continue
        if len(first.members) < len(second.members):
            first, second = second, first
        first.members += second.members
        first.links += [*second.links, pair]
        for member in second.members:
            group_of[member.id] = first
    groups: dict[int, Group] = {}
    for pair in pairs:
        group = group_of[pair.first.id]
        groups[id(group)] = group
    for group in groups.values():
        group.links.sort(key=lambda link: -link.strength)
    return list(groups.values())


def _starts(feature_set: FeatureSet) -> list[int]:
    """Return the line at which each of a submission's functions and classes starts.

    Lines are counted from 0, as if the functions and classes were joined end to end. The last item
    is the total: lengths of 3 and 5 lines give [0, 3, 8].
    """
    return [0, *accumulate(len(passage.lines) for passage in feature_set.passages)]


def _functions_at(feature_set: FeatureSet, lines: list[int]) -> list[str]:
    """Return the names of the functions and classes that contain these line numbers."""
    indices = np.unique(np.searchsorted(_starts(feature_set), lines, side="right") - 1)
    return [feature_set.passages[index].name for index in indices]
