"""To be written."""

import secrets
import sqlite3
import time
from collections.abc import Sequence
from typing import NamedTuple

from grader.classroom.review.database import writing

CLAIM_SECONDS = 300  # An open page renews its claim, so this runs only if the page is lost.


class Marker(NamedTuple):
    name: str
    token: str
    sees_names: bool


def admit(connection: sqlite3.Connection, names: Sequence[str], *, new_links: bool) -> None:
    """These, and nobody else. Students' names are hidden from all of them to begin with."""
    with writing(connection):
        if new_links:
            connection.execute("DELETE FROM markers")
        connection.execute("UPDATE markers SET is_admitted = 0, sees_names = 0")
        for name in names:
            row = name, secrets.token_urlsafe(24)
            connection.execute("INSERT OR IGNORE INTO markers VALUES (?, ?, 0, 0)", row)
            connection.execute("UPDATE markers SET is_admitted = 1 WHERE name = ?", (name,))


def admitted(connection: sqlite3.Connection) -> list[Marker]:
    query = "SELECT name, token, sees_names FROM markers WHERE is_admitted ORDER BY rowid"
    return list(map(Marker._make, connection.execute(query)))


def with_token(connection: sqlite3.Connection, token: str) -> Marker | None:
    given = token.encode(errors="replace")
    for marker in admitted(connection):
        if secrets.compare_digest(marker.token.encode(), given):
            return marker
    return None


def show_names(connection: sqlite3.Connection, marker: Marker, *, shown: bool) -> None:
    connection.execute("UPDATE markers SET sees_names = ? WHERE name = ?", (shown, marker.name))


class Claim(NamedTuple):
    marker: str
    key: str


class Claims:
    """One tab's view of them. A tab has at most one claim."""

    def __init__(self, connection: sqlite3.Connection, marker: str, tab: str) -> None:
        self._run = connection.execute
        self._marker = marker
        self._tab = tab

    def of_other_tabs(self, topic: str) -> list[Claim]:
        query = "SELECT marker, key FROM claims WHERE topic = ? AND tab != ? AND until > ?"
        return list(map(Claim._make, self._run(query, (topic, self._tab, time.time()))))

    def take(self, topic: str, key: str) -> None:
        row = self._tab, self._marker, topic, key, time.time() + CLAIM_SECONDS
        self._run("REPLACE INTO claims VALUES (?, ?, ?, ?, ?)", row)

    def release(self) -> None:
        self._run("DELETE FROM claims WHERE tab = ? OR until < ?", (self._tab, time.time()))
