"""Stores the marks and the rubrics, with a history of every change, so that any can be undone."""

import sqlite3
from datetime import datetime
from typing import NamedTuple

import msgspec

from grader.classroom.review import database
from grader.classroom.review.records import RUBRIC_KEY, Mark, Markable, RubricItem

_SELECT_ACTIONS = (
    "SELECT id, marker, time, topic, key, words, before, after, undoes, is_undone FROM actions"
)
_marks = msgspec.json.Decoder(Mark)


class Refused(Exception):
    """A marker's change was not saved. The message tells them why."""


class Action(NamedTuple):
    """One entry of the history: a change to one mark, or to one rubric."""

    id: int
    marker: str
    time: str
    markable: str
    key: str  # of the mark, or RUBRIC_KEY
    description: str  # such as "adjusted it by +1"
    before: str | None  # the value, as JSON
    after: str | None
    undoes: int | None  # the id of the action that this one undid
    is_undone: bool


class MarkStore:
    """The marks, the rubrics and their history. Change them only within `database.writing`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._run = connection.execute

    def markables(self) -> dict[str, Markable]:
        """Return the assignment's questions and functions by name, with their current rubrics."""
        markables = {}
        query = "SELECT name, topic FROM topics WHERE position IS NOT NULL ORDER BY position"
        for name, stored in self._run(query).fetchall():
            markables[name] = self.with_current_rubric(msgspec.json.decode(stored, type=Markable))
        return markables

    def with_current_rubric(self, markable: Markable) -> Markable:
        """Return the question with the markers' edits to its rubric, if they have made any."""
        if edited := self._value(markable.name, RUBRIC_KEY):
            rubric = msgspec.json.decode(edited, type=tuple[RubricItem, ...])
            return msgspec.structs.replace(markable, rubric=rubric)
        return markable

    def put_markable(self, markable: Markable) -> None:
        """Store a question or a function, in place of any with the same name."""
        self._run(
            "INSERT INTO topics VALUES (?, NULL, ?) "
            "ON CONFLICT (name) DO UPDATE SET topic = excluded.topic",
            (markable.name, msgspec.json.encode(markable).decode()),
        )

    def has_marking_begun(self, markable: str) -> bool:
        return bool(self._run("SELECT 1 FROM actions WHERE topic = ?", (markable,)).fetchone())

    def mark(self, markable: str, key: str) -> Mark | None:
        """Return the mark given by hand to one piece of work, or None if it has none.

        `markable` is the name of the question or function. `key` identifies one student's work on
        it, or a group of students' work that is marked together.
        """
        value = self._value(markable, key)
        return _marks.decode(value) if value else None

    def marks(self, markable: str) -> dict[str, Mark]:
        """Return every mark for one question or function, by the id of the work that was marked."""
        rows = self._run("SELECT key, value FROM state WHERE topic = ?", (markable,))
        return {key: _marks.decode(value) for key, value in rows if key != RUBRIC_KEY}

    def marks_changed_since(self, markable: str, action_id: int) -> dict[str, Mark | None]:
        """Return the marks on one question or function that changed after action `action_id`.

        The dict maps the id of each piece of work to its latest mark, or to None if its mark was
        removed.
        """
        values = {}
        for action in self.actions_since(action_id):
            if action.markable == markable and action.key != RUBRIC_KEY:
                values[action.key] = action.after
        return {key: _marks.decode(value) if value else None for key, value in values.items()}

    def latest_action(self) -> int:
        """Return the id of the markers' latest action, or 0 if they have done nothing."""
        return database.latest_action(self._connection)

    def actions_on(self, markable: str, key: str) -> list[Action]:
        """List the markers' actions on one mark or rubric, the latest first.

        `markable` is the name of the question or function. `key` identifies the work that was
        marked, or the rubric.
        """
        return self._actions("topic = ? AND key = ? ORDER BY id DESC", markable, key)

    def actions_before(self, action_id: int, most: int) -> list[Action]:
        """Return up to `most` of the actions that came before this one, the latest first."""
        return self._actions("id < ? ORDER BY id DESC LIMIT ?", action_id, most)

    def actions_since(self, action_id: int) -> list[Action]:
        """Return the markers' actions since the one with the id `action_id`, earliest first."""
        return self._actions("id > ? ORDER BY id", action_id)

    def save(self, marker: str, markable: str, key: str, value: object, description: str) -> None:
        """Store a mark or a rubric, and add the change to the history.

        If `value` is None, delete the stored mark or rubric instead.
        """
        after = None if value is None else msgspec.json.encode(value).decode()
        if after != self._value(markable, key):
            self._record(marker, markable, key, after, description)

    def merge_into_latest(self, earlier: Action) -> None:
        """Make one action of `earlier` and the latest, so that one undo takes back both."""
        self._run(
            "UPDATE actions SET before = ? WHERE id = ?", (earlier.before, self.latest_action())
        )
        self._run("DELETE FROM actions WHERE id = ?", (earlier.id,))

    def undo(self, marker: str, action_id: int | None = None) -> Action:
        """Undo an action, by default this marker's latest, and return that action."""
        if action_id is None:
            own = "marker = ? AND undoes IS NULL AND NOT is_undone ORDER BY id DESC LIMIT 1"
            found = self._actions(own, marker)
        else:
            found = self._actions("id = ?", action_id)
        if not found or found[0].is_undone:
            raise Refused("There is nothing to undo.")
        action = found[0]
        markable = self.markables().get(action.markable)
        if markable and action.id <= markable.converted_at:
            raise Refused(
                f"The marks of {markable.name} have been moved to new points or a new rubric, so "
                "that cannot be undone. Change the mark itself."
            )
        if self._value(action.markable, action.key) != action.after:
            later = self.actions_on(action.markable, action.key)[0].marker
            raise Refused(f"{later} has changed that since. Undo the later change first.")
        description = f"undid “{action.description}”"
        self._record(marker, action.markable, action.key, action.before, description, action.id)
        self._run("UPDATE actions SET is_undone = 1 WHERE id = ?", (action.id,))
        self._run("UPDATE actions SET is_undone = 0 WHERE id = ?", (action.undoes,))
        return action

    def _record(
        self,
        marker: str,
        markable: str,
        key: str,
        after: str | None,
        description: str,
        undoes: int | None = None,
    ) -> None:
        """Store a new value for a mark or a rubric, and add the change to the history.

        `after` is the encoded value, or None to remove the value. `undoes` is the id of the action
        that this change takes back, if any.
        """
        time = datetime.now().astimezone().isoformat(timespec="seconds")
        row = marker, time, markable, key, description, self._value(markable, key), after, undoes
        self._run("INSERT INTO actions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, 0)", row)
        self._run("DELETE FROM state WHERE topic = ? AND key = ?", (markable, key))
        if after is not None:
            self._run("INSERT INTO state VALUES (?, ?, ?)", (markable, key, after))

    def _value(self, markable: str, key: str) -> str | None:
        query = "SELECT value FROM state WHERE topic = ? AND key = ?"
        row = self._run(query, (markable, key)).fetchone()
        return str(row[0]) if row else None

    def _actions(self, condition: str, *values: object) -> list[Action]:
        return list(map(Action._make, self._run(f"{_SELECT_ACTIONS} WHERE {condition}", values)))
