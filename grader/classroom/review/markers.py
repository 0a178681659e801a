"""Keeps track of who may mark, and of which work each of their browser tabs has open."""

import secrets
import sqlite3
import time
from collections.abc import Sequence
from typing import NamedTuple

from grader.classroom.review.database import writing

_RESERVATION_SECONDS = 300  # An open page renews it, so this runs out only if the page is lost.


class Marker(NamedTuple):
    """A person who marks by hand, with the secret token in their link to the marking pages.

    The token stays the same when `grade review` is restarted.
    """

    name: str
    token: str
    sees_names: bool  # They have asked to see the students' names.


def admit(connection: sqlite3.Connection, names: Sequence[str], *, new_links: bool) -> None:
    """Allow only the named people to mark, and hide the students' names from each to begin with.

    With `new_links`, every marker gets a new login link, and the old links stop working.
    """
    with writing(connection):
        if new_links:
            connection.execute("DELETE FROM markers")
        connection.execute("UPDATE markers SET is_admitted = 0, sees_names = 0")
        for name in names:
            row = name, secrets.token_urlsafe(24)
            connection.execute("INSERT OR IGNORE INTO markers VALUES (?, ?, 0, 0)", row)
            connection.execute("UPDATE markers SET is_admitted = 1 WHERE name = ?", (name,))


def admitted(connection: sqlite3.Connection) -> list[Marker]:
    """Return the people who may mark now."""
    query = "SELECT name, token, sees_names FROM markers WHERE is_admitted ORDER BY rowid"
    return list(map(Marker._make, connection.execute(query)))


def with_token(connection: sqlite3.Connection, token: str) -> Marker | None:
    """Return the marker whose link has this token, or None if no current marker has it."""
    given = token.encode(errors="replace")
    for marker in admitted(connection):
        if secrets.compare_digest(marker.token.encode(), given):
            return marker
    return None


def show_names(connection: sqlite3.Connection, marker: Marker, *, shown: bool) -> None:
    """Set whether this marker sees the students' names."""
    connection.execute("UPDATE markers SET sees_names = ? WHERE name = ?", (shown, marker.name))


class Reservation(NamedTuple):
    """A record that a marker is viewing an answer or function, which `key` identifies."""

    marker: str
    key: str


class Reservations:
    """Reserves the answer or function that a browser tab has open, so that no other tab gets it.

    A tab has at most one reservation. The database and the page's script call it a "claim".
    """

    def __init__(self, connection: sqlite3.Connection, marker: str, tab: str) -> None:
        self._run = connection.execute
        self._marker = marker
        self._tab = tab

    def of_other_tabs(self, markable: str) -> list[Reservation]:
        """List the work that is reserved for marking in other browser tabs, and by whom.

        Only the question or function named `markable` is covered. Expired reservations are left
        out.
        """
        query = "SELECT marker, key FROM claims WHERE topic = ? AND tab != ? AND until > ?"
        return list(map(Reservation._make, self._run(query, (markable, self._tab, time.time()))))

    def reserve(self, markable: str, key: str) -> None:
        """Record that this browser tab is marking the work `key`, so that other tabs skip it.

        `markable` is the name of the question or function. The tab's previous reservation is
        dropped.
        """
        row = self._tab, self._marker, markable, key, time.time() + _RESERVATION_SECONDS
        self._run("REPLACE INTO claims VALUES (?, ?, ?, ?, ?)", row)

    def release(self) -> None:
        """Give up this browser tab's claim on the work it is marking. Delete expired claims too."""
        self._run("DELETE FROM claims WHERE tab = ? OR until < ?", (self._tab, time.time()))
