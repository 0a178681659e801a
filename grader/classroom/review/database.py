"""Opens private/review.sqlite, which a batch and any number of markers may have open at once."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from urllib.parse import quote

from grader.classroom.review import integrity
from grader.errors import GradeError
from grader.stored import check_version

VERSION = 2
EDITION = "edition"  # a fact that changes whenever a batch changes the work
_WAIT_SECONDS = 30
_CHECKPOINT_WAIT_MS = 1000
_LEAST_ROOM = 100_000  # bytes
# A batch writes the first five tables and `files`, and markers the rest.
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
    CREATE TABLE state (
        topic TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (topic, key));
    CREATE TABLE actions (
        id INTEGER PRIMARY KEY, marker TEXT NOT NULL, time TEXT NOT NULL, topic TEXT NOT NULL,
        key TEXT NOT NULL, words TEXT NOT NULL, before TEXT, after TEXT, undoes INTEGER,
        is_undone INTEGER NOT NULL DEFAULT 0);
    CREATE INDEX history ON actions (topic, key)
"""
_ADDED_IN_FORMAT_2 = """
    DROP TABLE IF EXISTS claims;
    CREATE TABLE claims (
        tab TEXT PRIMARY KEY, marker TEXT NOT NULL, topic TEXT NOT NULL, key TEXT NOT NULL,
        until REAL NOT NULL);
    CREATE TABLE IF NOT EXISTS files (
        student TEXT NOT NULL, name TEXT NOT NULL, size INTEGER NOT NULL, digest TEXT NOT NULL,
        is_text INTEGER NOT NULL, PRIMARY KEY (student, name));
    PRAGMA user_version = 2
"""


def path_in(results: Path) -> Path:
    return results / "private" / "review.sqlite"


@contextmanager
def opened(
    results: Path, *, create: bool = False, counted: int = 0
) -> Iterator[sqlite3.Connection]:
    """Open the database, and refuse it if markers' work is missing from it.

    `counted` is the last of their actions that the results are known to include. A batch passes
    `create`: the database is then made if need be, and every row of it is checked.
    """
    path = path_in(results)
    if os.access(path.parent, os.W_OK) and _is_full(path.parent):
        raise GradeError(f"No space left on the disk that holds {results}. Make room, and retry.")
    try:
        if create and integrity.is_accepted(path):
            integrity.salvage(path)
            integrity.start_again(path)
            counted = 0
        expected = max(counted, integrity.noted_count(path))
        if _is_empty(path):
            # Before it is opened, since SQLite deletes a -wal file beside an empty database.
            integrity.refuse_if_lacking(path, 0, expected)
            if not create:
                raise GradeError(f"{results} has nothing to review yet. Run its batch again.")
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        with closing(_connect(path)) as database:
            _prepare(database, path, expected)
            if create:
                make_ready(database, results)
            yield database
    except sqlite3.DatabaseError as error:
        raise explained(error, results) from error


def explained(error: Exception, results: Path) -> GradeError:
    """Turn an error in reading or writing the database into one that says what to do."""
    path = path_in(results)
    if not integrity.is_the_cause_of(error):
        return GradeError(
            f"{path}, which holds the markers' work: {error}. Close any other program that has it "
            "open, see that it is on a local disk with room to write, and try again."
        )
    return integrity.refusal(path, f"is damaged ({error})")


def has_been_used(results: Path) -> bool:
    """The results of 0.1.0 have no database, and a killed first run may have left an empty one."""
    path = path_in(results)
    return not _is_empty(path) or integrity.noted_count(path) > 0


def _is_empty(path: Path) -> bool:
    return not path.is_file() or path.stat().st_size == 0


def _is_full(folder: Path) -> bool:
    """SQLite would say only "disk I/O error", and leave half-made files behind."""
    disk = shutil.disk_usage(folder)
    return disk.free < _LEAST_ROOM < disk.total  # Some file systems report no size at all.


def _connect(path: Path) -> sqlite3.Connection:
    if os.access(path.parent, os.W_OK):
        return sqlite3.connect(path.absolute(), timeout=_WAIT_SECONDS, isolation_level=None)
    # An archived folder has no room for SQLite's own files, and nobody can be writing to it.
    log = path.with_name(f"{path.name}-wal")
    if not _is_empty(log):
        raise GradeError(
            f"Some of the markers' work is still in {log}, which cannot be read in a read-only "
            "folder. Copy the whole results folder to where you can write, and use the copy."
        )
    return sqlite3.connect(immutable_uri(path.absolute()), isolation_level=None, uri=True)


def immutable_uri(path: PurePath) -> str:
    """SQLite refuses the URI that pathlib gives a Windows network path, since that has a host."""
    slashed = path.as_posix()
    if not slashed.startswith("/"):
        slashed = f"/{slashed}"
    return f"file://{quote(os.fsencode(slashed), safe='/:')}?immutable=1"


def _prepare(database: sqlite3.Connection, path: Path, expected: int) -> None:
    version = database.execute("PRAGMA user_version").fetchone()[0]
    check_version(path, version, 0, 1, VERSION)
    integrity.refuse_if_lacking(path, latest_action(database) if version else 0, expected)
    if version == 0:
        database.execute("PRAGMA journal_mode = WAL")  # Readers then never wait for a writer.
        database.executescript(f"BEGIN; {_TABLES}; {_ADDED_IN_FORMAT_2}; COMMIT")


def make_ready(database: sqlite3.Connection, results: Path) -> None:
    """Check every row, and bring the format up to date. What only reads needs neither."""
    integrity.refuse_if_any(database, path_in(results))
    if database.execute("PRAGMA user_version").fetchone()[0] == 1:
        database.executescript(f"BEGIN IMMEDIATE; {_ADDED_IN_FORMAT_2}; COMMIT")
    _note_count(database, path_in(results))


@contextmanager
def writing(database: sqlite3.Connection) -> Iterator[None]:
    """All or nothing, and nobody else writes between what it reads and what it writes."""
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


@contextmanager
def recording(database: sqlite3.Connection, results: Path) -> Iterator[None]:
    """Write a marker's action, and move it from SQLite's log into review.sqlite itself.

    That one file is then a whole backup, however the server ends.
    """
    with writing(database):
        yield
    _note_count(database, path_in(results))
    # If a long read is in the way, the next checkpoint does it, or the last connection to close.
    database.execute(f"PRAGMA busy_timeout = {_CHECKPOINT_WAIT_MS}")
    database.execute("PRAGMA wal_checkpoint(FULL)")
    database.execute(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")


def _note_count(database: sqlite3.Connection, path: Path) -> None:
    with writing(database):  # The lock keeps two writers of the note apart.
        integrity.note_count(path, latest_action(database))


def folder_of(database: sqlite3.Connection) -> Path:
    query = "SELECT CAST(file AS BLOB) FROM pragma_database_list WHERE name = 'main'"
    return Path(os.fsdecode(database.execute(query).fetchone()[0])).parent


def latest_action(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT coalesce(max(id), 0) FROM actions").fetchone()[0])


def fact(database: sqlite3.Connection, name: str) -> str:
    row = database.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
    return str(row[0]) if row else ""


def latest_action_in(results: Path) -> int:
    """Return the number of the markers' last action, having checked that their work is whole."""
    if not has_been_used(results):
        return 0
    with opened(results) as connection:
        integrity.refuse_if_any(connection, path_in(results))
        return latest_action(connection)
