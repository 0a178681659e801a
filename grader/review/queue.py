"""One topic's work in groups that are marked together, and who is on which."""

import sqlite3
import time
from collections import Counter

from grader.review.parts import mark_of
from grader.review.records import Mark, Part, Topic
from grader.review.snapshot import Group, Snapshot, up_to_date

CLAIM_SECONDS = 300  # An open page renews its claim, so this runs only once it is left.


class Queue:
    """`known` keeps each topic's snapshot from one request to the next."""

    def __init__(
        self, connection: sqlite3.Connection, topic: Topic, known: dict[str, Snapshot]
    ) -> None:
        self._run = connection.execute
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

    def _decides(self, mark: Mark | None) -> bool:
        if mark is None or self.topic.kind == "function":
            return mark is not None
        return mark.decides(self._items)
