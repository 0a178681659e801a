"""The pairs that are worth a person's reading, each with what the two have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, zip_longest
from typing import NamedTuple

import msgspec
import numpy as np

from grader.classroom.similarity.profile import Kind, Passage, Profile

_profiles = msgspec.msgpack.Decoder(Profile)


class Entry(NamedTuple):
    """One piece of work. A group's is one entry."""

    id: str
    name: str
    profile: bytes
    group: str = ""


class Side(NamedTuple):
    passage: Passage
    marked: set[int]  # of its lines, from 0


@dataclass(frozen=True)
class Match:
    first: Entry
    second: Entry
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

    def _sides(self, entry: Entry) -> list[Side]:
        profile = _profiles.decode(entry.profile)
        is_shared = np.isin(profile.features["hash"], np.frombuffer(self._shared, np.int64))
        lines = profile.features["line"][is_shared].tolist()
        pairs = zip(profile.passages, _starts(profile), strict=False)
        return [Side(passage, {line - start for line in lines}) for passage, start in pairs]


def matches(students: Sequence[Entry], others: Sequence[Entry], stub: Profile) -> list[Match]:
    """`others`, such as an earlier term's, are compared with the students alone."""
    own = [entry for entry in students if entry.profile]
    entries = [*own, *others]
    features = [_profiles.decode(entry.profile).features for entry in entries]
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
        profile = _profiles.decode(first.profile)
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


def _starts(profile: Profile) -> list[int]:
    return [0, *accumulate(len(passage.lines) for passage in profile.passages)]


def _holding(profile: Profile, lines: list[int]) -> list[str]:
    indices = np.unique(np.searchsorted(_starts(profile), lines, side="right") - 1)
    return [profile.passages[index].name for index in indices]
