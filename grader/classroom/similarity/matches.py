"""To be written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, zip_longest
from typing import NamedTuple

import msgspec
import numpy as np

from grader.classroom.similarity.features import FeatureSet, Kind, Passage

_profiles = msgspec.msgpack.Decoder(FeatureSet)


class ComparedWork(NamedTuple):
    """One piece of work. A group's is one entry."""

    id: str
    name: str
    features: bytes
    group: str = ""


class Side(NamedTuple):
    passage: Passage
    marked: set[int]  # of its lines, from 0


@dataclass(frozen=True)
class Match:
    first: ComparedWork
    second: ComparedWork
    strength: float
    likeness: float
    lines: int  # of the first's, that hold something rare which the second has too
    functions: list[str]  # that those lie in
    wrong_answers: list[str]  # the functions that give the same unusual ones
    comments: int
    names: int
    _shared: bytes

    def side_by_side(self) -> Iterator[tuple[Side | None, Side | None]]:
        """Each function beside its namesake, and then the helpers."""
        left, right = self._sides(self.first), self._sides(self.second)
        for side in list(left):
            other = next((one for one in right if one.passage.name == side.passage.name), None)
            if other:
                left.remove(side)
                right.remove(other)
                yield side, other
        yield from zip_longest(left, right)

    def _sides(self, entry: ComparedWork) -> list[Side]:
        profile = _profiles.decode(entry.features)
        is_shared = np.isin(profile.features["hash"], np.frombuffer(self._shared, np.int64))
        lines = profile.features["line"][is_shared].tolist()
        pairs = zip(profile.passages, _starts(profile), strict=False)
        return [Side(passage, {line - start for line in lines}) for passage, start in pairs]


def matches(
    students: Sequence[ComparedWork], others: Sequence[ComparedWork], stub: FeatureSet
) -> list[Match]:
    """`others`, such as an earlier term's, are compared with the students alone."""
    own = [entry for entry in students if entry.features]
    entries = [*own, *others]
    features = [_profiles.decode(entry.features).features for entry in entries]
    if len(entries) < 3 or not any(map(len, features)):  # Among two, nothing is rare.
        return []
    from grader.classroom.similarity.ranking import Ranking  # SciPy is slow to import.

    ranking, found = Ranking(features, stub.features), []
    for pair in ranking.pairs(len(own)):
        first, second = entries[pair.first], entries[pair.second]
        if first.group and first.group == second.group:
            continue
        rare = ranking.rare_among(features[pair.first])
        shared = rare[np.isin(rare["hash"], features[pair.second]["hash"], assume_unique=True)]
        lines = {kind: shared["line"][shared["kind"] == kind].tolist() for kind in Kind}
        profile = _profiles.decode(first.features)
        found.append(
            Match(
                first,
                second,
                pair.strength,
                pair.likeness,
                len(set(lines[Kind.CODE])),
                _holding(profile, lines[Kind.CODE]),
                _holding(profile, lines[Kind.WRONG_ANSWERS]),
                len(lines[Kind.COMMENT]),
                len(lines[Kind.NAME]),
                shared["hash"][shared["kind"] != Kind.WRONG_ANSWERS].tobytes(),
            )
        )
    return found


def _starts(profile: FeatureSet) -> list[int]:
    return [0, *accumulate(len(passage.lines) for passage in profile.passages)]


def _holding(profile: FeatureSet, lines: list[int]) -> list[str]:
    indices = np.unique(np.searchsorted(_starts(profile), lines, side="right") - 1)
    return [profile.passages[index].name for index in indices]


@dataclass
class Group:
    """Submissions that listed pairs link together. Most groups are one pair."""

    members: list[ComparedWork]
    # The strongest pairs that are enough to link all the members, the strongest first.
    links: list[Match] = field(default_factory=list)


def groups_of(pairs: Sequence[Match]) -> list[Group]:
    """The pairs are given strongest first, and the groups come in that order too."""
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
    groups = {id(group): group for group in (group_of[pair.first.id] for pair in pairs)}
    for group in groups.values():
        group.links.sort(key=lambda link: -link.strength)
    return list(groups.values())
