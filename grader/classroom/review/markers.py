"""Who may mark. Each has a token, which lasts from one `grade review` to the next."""

import secrets
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from grader.classroom.review.database import writing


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
