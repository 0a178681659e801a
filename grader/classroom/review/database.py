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
EDITION = "edition"  # the name of a fact that changes whenever a batch changes the work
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
    """Return the path of the database in this results folder."""
    return results / "private" / "review.sqlite"


@contextmanager
def opened(
    results: Path, *, create: bool = False, counted: int = 0
) -> Iterator[sqlite3.Connection]:
    """Open the database of marks given by hand. Raise GradeError if markers' work has been lost.

    Markers' actions are numbered, and the database must have them at least up to the number
    `counted`. With `create`, make the database if it is missing, and check every row for damage.
    """
    path = path_in(results)
    if os.access(path.parent, os.W_OK) and _is_disk_full(path.parent):
        raise GradeError(f"No space left on the disk that holds {results}. Make room, and retry.")
    try:
        if create and integrity.is_loss_accepted(path):
            integrity.salvage(path)
            counted = 0
        expected = max(counted, integrity.noted_count(path))
        if _is_empty(path):
            # Before it is opened, since SQLite deletes a -wal file beside an empty database.
            integrity.refuse_if_actions_are_missing(path, 0, expected)
            if not create:
                raise GradeError(f"{results} has nothing to review yet. Run its batch again.")
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        with closing(_connect(path)) as connection:
            # Or SQLite would also need room on the disk that students' code can fill.
            connection.execute("PRAGMA temp_store = MEMORY")
            _check_or_create_tables(connection, path, expected)
            if create:
                prepare_for_writing(connection, results)
            yield connection
    except sqlite3.DatabaseError as error:
        raise explained(error, results) from error


def prepare_for_writing(connection: sqlite3.Connection, results: Path) -> None:
    """Prepare the marking database for changes, upgrading it if it has an old format.

    Raise GradeError if any row is damaged. Also note, in the `results` folder, how many actions the
    markers have taken, so that a later loss of marking can be noticed.
    """
    integrity.refuse_if_damaged(connection, path_in(results))
    if connection.execute("PRAGMA user_version").fetchone()[0] == 1:
        connection.executescript(f"BEGIN IMMEDIATE; {_ADDED_IN_FORMAT_2}; COMMIT")
    _note_count(connection, path_in(results))


@contextmanager
def writing(connection: sqlite3.Connection) -> Iterator[None]:
    """Run the block as one transaction, during which nobody else can write."""
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


@contextmanager
def recording(connection: sqlite3.Connection, results: Path) -> Iterator[None]:
    """Run the `with` block as one transaction, and then flush it to the main database file.

    That file, review.sqlite, then holds all the markers' work without SQLite's separate log, so a
    copy of it is a complete backup even if the server is killed.
    """
    with writing(connection):
        yield
    _note_count(connection, path_in(results))
    # If a long read is in the way, the next checkpoint does it, or the last connection to close.
    connection.execute(f"PRAGMA busy_timeout = {_CHECKPOINT_WAIT_MS}")
    connection.execute("PRAGMA wal_checkpoint(FULL)")
    connection.execute(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")


def explained(error: Exception, results: Path) -> GradeError:
    """Turn an error in reading or writing the database into one that says what to do."""
    path = path_in(results)
    if integrity.means_damage(error):
        return integrity.loss_error(path, f"is damaged ({error})")
    return GradeError(
        f"{path}, which holds the markers' work: {error}. Close any other program that has it "
        "open, see that it is on a local disk with room to write, and try again."
    )


def folder_of(connection: sqlite3.Connection) -> Path:
    """Return the folder that holds this connection's database file."""
    query = "SELECT CAST(file AS BLOB) FROM pragma_database_list WHERE name = 'main'"
    return Path(os.fsdecode(connection.execute(query).fetchone()[0])).parent


def fact(connection: sqlite3.Connection, name: str) -> str:
    """Return a value that the batch stored, such as the assignment's name, or "" if it has none."""
    row = connection.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
    return str(row[0]) if row else ""


def latest_action(connection: sqlite3.Connection) -> int:
    """Return the id of the markers' latest action, or 0 if they have done nothing."""
    return int(connection.execute("SELECT coalesce(max(id), 0) FROM actions").fetchone()[0])


def latest_action_in(results: Path) -> int:
    """Return the id of the markers' latest action in a results folder, or 0 if there is none.

    Raise GradeError if the review database is damaged.
    """
    path = path_in(results)
    # The results of 0.1.0 have no database, and a killed first run may have left an empty one.
    if _is_empty(path) and not integrity.noted_count(path):
        return 0
    with opened(results) as connection:
        integrity.refuse_if_damaged(connection, path)
        return latest_action(connection)


def immutable_uri(path: PurePath) -> str:
    """Return a URI that makes SQLite open `path` read-only, with no journal or lock files.

    `Path.as_uri` is not used, since for a Windows network path it gives a URI with a host name,
    which SQLite refuses.
    """
    slashed = path.as_posix()
    if not slashed.startswith("/"):
        slashed = f"/{slashed}"
    return f"file://{quote(os.fsencode(slashed), safe='/:')}?immutable=1"


def _is_empty(path: Path) -> bool:
    return not path.is_file() or path.stat().st_size == 0


def _is_disk_full(folder: Path) -> bool:
    # SQLite would say only "disk I/O error", and leave half-made files behind.
    disk = shutil.disk_usage(folder)
    return disk.free < _LEAST_ROOM < disk.total  # Some file systems report no size at all.


def _connect(path: Path) -> sqlite3.Connection:
    if os.access(path.parent, os.W_OK):
        return sqlite3.connect(path.absolute(), timeout=_WAIT_SECONDS, isolation_level=None)
    # A read-only folder cannot take SQLite's own files, and nobody can be writing to it.
    log = path.with_name(f"{path.name}-wal")
    if not _is_empty(log):
        raise GradeError(
            f"Some of the markers' work is still in {log}, which cannot be read in a read-only "
            "folder. Copy the whole results folder to where you can write, and use the copy."
        )
    return sqlite3.connect(immutable_uri(path.absolute()), isolation_level=None, uri=True)


def _check_or_create_tables(connection: sqlite3.Connection, path: Path, expected: int) -> None:
    """Create the tables of a new review database, or check that an existing one can be used.

    Raise GradeError if its format is newer than this program knows, or if it records fewer than
    `expected` actions by markers.
    """
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    check_version(path, version, 0, 1, VERSION)
    found = latest_action(connection) if version else 0
    integrity.refuse_if_actions_are_missing(path, found, expected)
    if version == 0:
        connection.execute("PRAGMA journal_mode = WAL")  # Readers then never wait for a writer.
        connection.executescript(f"BEGIN; {_TABLES}; {_ADDED_IN_FORMAT_2}; COMMIT")


def _note_count(connection: sqlite3.Connection, path: Path) -> None:
    with writing(connection):  # The lock keeps two writers of the count apart.
        integrity.note_count(path, latest_action(connection))
