"""Every marker's every action. Each changes one value, a mark or a rubric, and can be undone."""

import sqlite3
from datetime import datetime
from typing import NamedTuple

import msgspec

from grader.classroom.review import database
from grader.classroom.review.records import RUBRIC, Item, Mark, Topic

_ACTIONS = (
    "SELECT id, marker, time, topic, key, words, before, after, undoes, is_undone FROM actions"
)
_marks = msgspec.json.Decoder(Mark)


class Refused(Exception):
    """Nothing was saved, and this says why."""


class Action(NamedTuple):
    id: int
    marker: str
    time: str
    topic: str
    key: str
    words: str
    before: str | None
    after: str | None
    undoes: int | None
    is_undone: bool


class MarkStore:
    """What changes it must be called within `database.writing`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._run = connection.execute

    def topics(self) -> dict[str, Topic]:
        """Each with its rubric as it is now."""
        topics = {}
        query = "SELECT name, topic FROM topics WHERE position IS NOT NULL ORDER BY position"
        for name, stored in self._run(query).fetchall():
            topics[name] = self.with_its_rubric(msgspec.json.decode(stored, type=Topic))
        return topics

    def with_its_rubric(self, topic: Topic) -> Topic:
        if edited := self._value(topic.name, RUBRIC):
            rubric = msgspec.json.decode(edited, type=tuple[Item, ...])
            return msgspec.structs.replace(topic, rubric=rubric)
        return topic

    def put_topic(self, topic: Topic) -> None:
        self._run(
            "INSERT INTO topics VALUES (?, NULL, ?) "
            "ON CONFLICT (name) DO UPDATE SET topic = excluded.topic",
            (topic.name, msgspec.json.encode(topic).decode()),
        )

    def is_begun(self, topic: str) -> bool:
        return bool(self._run("SELECT 1 FROM actions WHERE topic = ?", (topic,)).fetchone())

    def marks(self, topic: str) -> dict[str, Mark]:
        rows = self._run("SELECT key, value FROM state WHERE topic = ?", (topic,))
        return {key: _marks.decode(value) for key, value in rows if key != RUBRIC}

    def marks_since(self, topic: str, action: int) -> dict[str, Mark | None]:
        """Those that have changed, as they are now."""
        later = self.since(action)
        values = {one.key: one.after for one in later if one.topic == topic and one.key != RUBRIC}
        return {key: _marks.decode(value) if value else None for key, value in values.items()}

    def mark(self, topic: str, key: str) -> Mark | None:
        value = self._value(topic, key)
        return _marks.decode(value) if value else None

    def latest(self) -> int:
        return database.latest_action(self._connection)

    def on(self, topic: str, key: str) -> list[Action]:
        """The latest first."""
        return self._actions("topic = ? AND key = ? ORDER BY id DESC", topic, key)

    def before(self, action: int, most: int) -> list[Action]:
        return self._actions("id < ? ORDER BY id DESC LIMIT ?", action, most)

    def since(self, action: int) -> list[Action]:
        """The earliest first."""
        return self._actions("id > ? ORDER BY id", action)

    def save(self, marker: str, topic: str, key: str, value: object, words: str) -> None:
        """A value of None removes what was there."""
        after = None if value is None else msgspec.json.encode(value).decode()
        if after != self._value(topic, key):
            self._record(marker, topic, key, after, words, None)

    def undo(self, marker: str, number: int | None = None) -> Action:
        """By default, the marker's own latest."""
        own = "marker = ? AND undoes IS NULL AND NOT is_undone ORDER BY id DESC LIMIT 1"
        found = self._actions(own, marker) if number is None else self._actions("id = ?", number)
        if not found or found[0].is_undone:
            raise Refused("There is nothing to undo.")
        action = found[0]
        if (topic := self.topics().get(action.topic)) and action.id <= topic.converted_at:
            raise Refused(
                f"The marks of {topic.name} have been moved to new points or a new rubric, so "
                "that cannot be undone. Change the mark itself."
            )
        if self._value(action.topic, action.key) != action.after:
            later = self.on(action.topic, action.key)[0].marker
            raise Refused(f"{later} has changed that since. Undo the later change first.")
        words = f"undid “{action.words}”"
        self._record(marker, action.topic, action.key, action.before, words, action.id)
        self._run("UPDATE actions SET is_undone = 1 WHERE id = ?", (action.id,))
        self._run("UPDATE actions SET is_undone = 0 WHERE id = ?", (action.undoes,))
        return action

    def _record(
        self, marker: str, topic: str, key: str, after: str | None, words: str, undoes: int | None
    ) -> None:
        time = datetime.now().astimezone().isoformat(timespec="seconds")
        row = marker, time, topic, key, words, self._value(topic, key), after, undoes
        self._run("INSERT INTO actions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, 0)", row)
        self._run("DELETE FROM state WHERE topic = ? AND key = ?", (topic, key))
        if after is not None:
            self._run("INSERT INTO state VALUES (?, ?, ?)", (topic, key, after))

    def _value(self, topic: str, key: str) -> str | None:
        query = "SELECT value FROM state WHERE topic = ? AND key = ?"
        row = self._run(query, (topic, key)).fetchone()
        return str(row[0]) if row else None

    def _actions(self, condition: str, *values: object) -> list[Action]:
        return list(map(Action._make, self._run(f"{_ACTIONS} WHERE {condition}", values)))
