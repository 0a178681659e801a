"""private/review.sqlite, which a batch and any number of markers may have open at once."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from grader.errors import GradeError
from grader.stored import check_version

VERSION = 1
EDITION = "edition"  # a fact that changes whenever a batch changes the work
_WAIT_SECONDS = 30
_LEAST_ROOM = 100_000  # bytes
# A batch writes the first five tables, and markers the rest.
_TABLES = """
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE topics (name TEXT PRIMARY KEY, position INTEGER, topic TEXT NOT NULL);
    CREATE TABLE students (
        id TEXT PRIMARY KEY, name TEXT NOT NULL, aliases TEXT NOT NULL, fingerprint TEXT NOT NULL,
        is_present INTEGER NOT NULL, profile BLOB NOT NULL);
    CREATE TABLE parts (
        id INTEGER PRIMARY KEY, student TEXT NOT NULL, topic TEXT NOT NULL, own TEXT NOT NULL,
        shared TEXT NOT NULL, is_queued INTEGER NOT NULL, is_current INTEGER NOT NULL,
        body BLOB NOT NULL, UNIQUE (student, topic, own));
    CREATE INDEX queues ON parts (topic, is_current, shared, own, is_queued, student);
    CREATE INDEX present ON students (id, is_present);
    CREATE TABLE pictures (digest TEXT PRIMARY KEY, type TEXT NOT NULL, content BLOB NOT NULL);
    CREATE TABLE markers (
        name TEXT PRIMARY KEY, token TEXT NOT NULL, is_admitted INTEGER NOT NULL,
        sees_names INTEGER NOT NULL);
    CREATE TABLE claims (
        marker TEXT NOT NULL, topic TEXT NOT NULL, key TEXT NOT NULL, until REAL NOT NULL,
        PRIMARY KEY (marker, topic));
    CREATE TABLE state (
        topic TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (topic, key));
    CREATE TABLE actions (
        id INTEGER PRIMARY KEY, marker TEXT NOT NULL, time TEXT NOT NULL, topic TEXT NOT NULL,
        key TEXT NOT NULL, words TEXT NOT NULL, before TEXT, after TEXT, undoes INTEGER,
        is_undone INTEGER NOT NULL DEFAULT 0);
    CREATE INDEX history ON actions (topic, key)
"""


def path_in(results: Path) -> Path:
    return results / "private" / "review.sqlite"


@contextmanager
def opened(results: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    path = path_in(results)
    if create and not path.exists():
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    if not path.is_file():
        raise GradeError(f"{results} has nothing to review yet. Run its `grade batch` again.")
    # An archived folder has no room for SQLite's own files, and nobody can be writing to it.
    is_archived = not os.access(path.parent, os.W_OK)
    address = path.absolute().as_uri() + "?immutable=1" * is_archived
    if not is_archived and _is_full(path.parent):
        raise GradeError(f"No space left on the disk that holds {results}. Make room, and retry.")
    try:
        database = sqlite3.connect(address, timeout=_WAIT_SECONDS, isolation_level=None, uri=True)
        with closing(database):
            _prepare(database, path)
            yield database
    except sqlite3.DatabaseError as error:
        raise GradeError(f"{path}, which holds the markers' work: {error}.") from error


def _is_full(folder: Path) -> bool:
    """SQLite would say only "disk I/O error", and leave half-made files behind."""
    disk = shutil.disk_usage(folder)
    return disk.free < _LEAST_ROOM < disk.total  # Some file systems report no size at all.


def _prepare(database: sqlite3.Connection, path: Path) -> None:
    version = database.execute("PRAGMA user_version").fetchone()[0]
    check_version(path, version, 0, VERSION)
    if version == 0:
        database.execute("PRAGMA journal_mode = WAL")  # Readers then never wait for a writer.
        database.executescript(f"BEGIN; {_TABLES}; PRAGMA user_version = {VERSION}; COMMIT")


@contextmanager
def writing(database: sqlite3.Connection) -> Iterator[None]:
    """All or nothing, and nobody else writes between what it reads and what it writes."""
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def fact(database: sqlite3.Connection, name: str) -> str:
    row = database.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
    return str(row[0]) if row else ""
