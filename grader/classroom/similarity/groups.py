"""Joins the listed pairs into groups, so that a ring is read once and not pair by pair."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from grader.classroom.similarity.matches import Entry, Match


@dataclass
class Group:
    """Submissions that listed pairs link together. Most groups are one pair."""

    members: list[Entry]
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
