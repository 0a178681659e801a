"""One topic's groups and marks, kept from one request to the next.

A page reads only the actions since the last one, since reading every mark is slow in a large class.
"""

import sqlite3
from collections import Counter
from dataclasses import dataclass, replace

from grader.classroom.review import database
from grader.classroom.review.ledger import Ledger
from grader.classroom.review.parts import Parts, mark_of
from grader.classroom.review.records import Mark, Part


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
    ledger = Ledger(connection)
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
