"""To be written.

A page reads only the actions since the last one, since reading every mark is slow in a large class.
"""

import sqlite3
from collections import Counter
from dataclasses import dataclass, replace

from grader.classroom.review import database
from grader.classroom.review.mark_store import MarkStore
from grader.classroom.review.markers import Claims
from grader.classroom.review.records import Mark, Part, Topic
from grader.classroom.review.work_store import Parts, mark_of


@dataclass(frozen=True)
class Group:
    key: str
    members: list[Part]


@dataclass(frozen=True)
class Snapshot:
    """Several threads read it, so nothing in it is ever changed."""

    edition: str
    action: int  # the latest that it includes
    parts: list[Part]
    by_key: dict[str, list[Part]]
    groups: list[Group]  # those in the queue, in its order
    queued: frozenset[Part]
    marks: dict[str, Mark]
    counts: Counter[Mark | None]  # of the queued students, by the mark that they have


def up_to_date(old: Snapshot | None, connection: sqlite3.Connection, topic: str) -> Snapshot:
    ledger = MarkStore(connection)
    # Both are read first. An action that comes meanwhile is then applied twice, to no effect.
    edition, action = database.fact(connection, database.EDITION), ledger.latest()
    if old is None or old.edition != edition:
        return _new(edition, action, Parts(connection).of_topic(topic), ledger.marks(topic))
    changes = ledger.marks_since(topic, old.action)
    if not changes:
        return replace(old, action=action)
    marks = {key: mark for key, mark in (old.marks | changes).items() if mark is not None}
    changed = old.queued & {part for key in changes for part in old.by_key.get(key, ())}
    counts = old.counts.copy()
    counts.subtract(mark_of(part, old.marks) for part in changed)
    counts.update(mark_of(part, marks) for part in changed)
    return replace(old, action=action, marks=marks, counts=+counts)


def _new(edition: str, action: int, parts: list[Part], marks: dict[str, Mark]) -> Snapshot:
    parts.sort(key=lambda part: part.own)
    by_key: dict[str, list[Part]] = {}
    for part in parts:
        for key in {part.own, part.shared}:
            by_key.setdefault(key, []).append(part)
    keys = {part.shared for part in parts if part.is_queued}
    # The largest first. After that the digests decide, so the order gives no name away.
    ranked = sorted(keys, key=lambda key: (-len(by_key[key]), key))
    groups = [Group(key, by_key[key]) for key in ranked]
    queued = frozenset(part for group in groups for part in group.members)
    counts = Counter(mark_of(part, marks) for part in queued)
    return Snapshot(edition, action, parts, by_key, groups, queued, marks, counts)


class Queue:
    """`known` keeps each topic's snapshot from one request to the next."""

    def __init__(
        self,
        connection: sqlite3.Connection,
        topic: Topic,
        known: dict[str, Snapshot],
        claims: Claims,
    ) -> None:
        self._claims = claims
        self._now = known[topic.name] = up_to_date(known.get(topic.name), connection, topic.name)
        self.parts, self.groups, self.marks = self._now.parts, self._now.groups, self._now.marks
        self.topic = topic
        self._items = {item.id for item in topic.rubric}

    def members(self, key: str) -> list[Part]:
        """Of a group; or one student, for their own key."""
        return self._now.by_key.get(key, [])

    def is_marked(self, part: Part) -> bool:
        return self._decides(mark_of(part, self.marks))

    def is_done(self, group: Group) -> bool:
        return all(map(self.is_marked, group.members))

    def progress(self) -> tuple[int, int]:
        """How many students are marked, and of how many."""
        marked = sum(count for mark, count in self._now.counts.items() if self._decides(mark))
        return marked, len(self._now.queued)

    def uses(self) -> Counter[int]:
        """How many students have each item of the rubric."""
        uses: Counter[int] = Counter()
        for mark, count in self._now.counts.items():
            for item in mark.items if mark else ():
                uses[item] += count
        return uses

    def held(self) -> dict[str, list[str]]:
        """Map each group that is open in another tab, whole or by one member, to who has it."""
        held: dict[str, list[str]] = {}
        for claim in self._claims.of_other_tabs(self.topic.name):
            for part in self.members(claim.key)[:1]:
                held.setdefault(part.shared, []).append(claim.marker)
        return held

    def next_free(self, after: str = "") -> str | None:
        """Return the key of the next unmarked work that no tab has open, going round at the end."""
        held, current = self.held(), {part.shared for part in self.members(after)}
        start = next((i for i, group in enumerate(self.groups, 1) if group.key in current), 0)
        for group in self.groups[start:] + self.groups[:start]:
            if group.key in held:
                continue
            for part in group.members:
                # Somebody who is marked apart is not reached by the group's mark.
                key = part.own if part.own in self.marks else group.key
                if key != after and not self.is_marked(part):
                    return key
        return None

    def _decides(self, mark: Mark | None) -> bool:
        if mark is None or self.topic.kind == "function":
            return mark is not None
        return mark.decides(self._items)
