"""One topic's work in groups that are marked together, and who is on which."""

import sqlite3
from collections import Counter

from grader.classroom.review.claims import Claims
from grader.classroom.review.parts import mark_of
from grader.classroom.review.records import Mark, Part, Topic
from grader.classroom.review.snapshot import Group, Snapshot, up_to_date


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
