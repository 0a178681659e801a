"""One topic's work in groups that are marked together, and who is on which."""

import sqlite3
import time
from dataclasses import dataclass

from grader.review import database
from grader.review.ledger import Ledger
from grader.review.parts import Parts, mark_of
from grader.review.records import Part, Topic

CLAIM_SECONDS = 300  # An open page renews its claim, so this runs only once it is left.


@dataclass(frozen=True)
class Group:
    key: str
    members: list[Part]


class Grouping:
    """One topic's work as a batch left it. It is read once, and serves until a batch changes it."""

    def __init__(self, connection: sqlite3.Connection, topic: str) -> None:
        self.edition = database.fact(connection, database.EDITION)
        self.parts = sorted(Parts(connection).of_topic(topic), key=lambda part: part.own)
        self.by_key: dict[str, list[Part]] = {}
        for part in self.parts:
            for key in {part.own, part.shared}:
                self.by_key.setdefault(key, []).append(part)
        queued = {part.shared for part in self.parts if part.is_queued}
        # The largest first. After that the digests decide, so the order gives no name away.
        ranked = sorted(queued, key=lambda key: (-len(self.by_key[key]), key))
        self.groups = [Group(key, self.by_key[key]) for key in ranked]


class Queue:
    """`known` keeps each topic's grouping from one request to the next."""

    def __init__(
        self, connection: sqlite3.Connection, topic: Topic, known: dict[str, Grouping]
    ) -> None:
        self._run = connection.execute
        grouping = known.get(topic.name)
        if grouping is None or grouping.edition != database.fact(connection, database.EDITION):
            grouping = known[topic.name] = Grouping(connection, topic.name)
        self._by_key, self.parts, self.groups = grouping.by_key, grouping.parts, grouping.groups
        self.topic = topic
        self.marks = Ledger(connection).marks(topic.name)
        self._items = {item.id for item in topic.rubric}

    def members(self, key: str) -> list[Part]:
        """Of a group; or one student, for their own key."""
        return self._by_key.get(key, [])

    def is_marked(self, part: Part) -> bool:
        mark = mark_of(part, self.marks)
        if mark is None or self.topic.kind == "function":
            return mark is not None
        return mark.decides(self._items)

    def is_done(self, group: Group) -> bool:
        return all(map(self.is_marked, group.members))

    def progress(self) -> tuple[int, int]:
        """How many students are marked, and of how many."""
        queued = [part for group in self.groups for part in group.members]
        return sum(map(self.is_marked, queued)), len(queued)

    def held_by_others(self, marker: str) -> dict[str, str]:
        """The marker, by key."""
        query = "SELECT key, marker FROM claims WHERE topic = ? AND marker != ? AND until > ?"
        return dict(self._run(query, (self.topic.name, marker, time.time())))

    def next_for(self, marker: str, after: str = "") -> str | None:
        """The key of the next unmarked work that nobody else has open, going round at the end."""
        held, current = self.held_by_others(marker), {part.shared for part in self.members(after)}
        start = next((i for i, group in enumerate(self.groups, 1) if group.key in current), 0)
        for group in self.groups[start:] + self.groups[:start]:
            waiting = [part for part in group.members if not self.is_marked(part)]
            # Somebody who is marked apart is not reached by the group's mark.
            keys = [part.own if part.own in self.marks else group.key for part in waiting]
            for key in keys:
                if key != after and key not in held:
                    return key
        return None

    def claim(self, marker: str, key: str | None) -> None:
        """In place of the marker's last. One that somebody else holds stays theirs."""
        self._run("DELETE FROM claims WHERE marker = ? AND topic = ?", (marker, self.topic.name))
        if key and key not in self.held_by_others(marker):
            row = marker, self.topic.name, key, time.time() + CLAIM_SECONDS
            self._run("INSERT INTO claims VALUES (?, ?, ?, ?)", row)
