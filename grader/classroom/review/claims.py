"""Which work is open in which browser tab, so that no two tabs are handed the same."""

import sqlite3
import time
from typing import NamedTuple

CLAIM_SECONDS = 300  # An open page renews its claim, so this runs only if the page is lost.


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
