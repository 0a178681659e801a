"""To be written."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from grader.classroom.review.records import RUBRIC, Body, Item, Mark, Topic
from grader.errors import GradeError
from grader.files import write
from grader.stored import from_json

VERSION = 1
_COUNT = "review-count.json"
_ACCEPT = "accept-lost-marking"
_MARK = msgspec.json.Decoder(Mark | None)
_RUBRIC = msgspec.json.Decoder(tuple[Item, ...] | None)
_IS_RUBRIC, _IS_MARK = f"key = '{RUBRIC}'", f"key != '{RUBRIC}'"
_FORGET_ACTION = "UPDATE actions SET before = NULL, after = NULL, is_undone = 1 WHERE rowid = ?"
_FORGET_STUDENT = (
    "UPDATE students SET aliases = '[]', profile = x'', fingerprint = '' WHERE rowid = ?"
)
# A mark that is lost becomes an empty one, so that the student does not get their group's.
_FROM_HISTORY = """UPDATE state SET value = coalesce(
    (SELECT after FROM actions WHERE topic = state.topic AND key = state.key ORDER BY id DESC), ?)
    WHERE rowid = ?"""


class _Count(msgspec.Struct):
    version: int
    actions: int


def noted_count(database: Path) -> int:
    """Return how many actions the database is known to have held."""
    path = database.with_name(_COUNT)
    try:
        return from_json(path.read_bytes(), _Count, VERSION, path).actions
    except (OSError, msgspec.DecodeError):  # It is only a guard, and is written again.
        return 0


def note_count(database: Path, actions: int) -> None:
    if actions > noted_count(database):
        with suppress(GradeError):  # The action itself is saved, and must not be called a failure.
            note = msgspec.json.encode(_Count(VERSION, actions))
            write(database.with_name(_COUNT), note, private=True)


def refuse_if_lacking(database: Path, found: int, expected: int) -> None:
    if found >= expected:
        return
    if not database.exists():
        raise refusal(database, "is gone")
    if found == 0:
        raise refusal(database, "has been emptied, or is a copy from before the marking")
    raise refusal(database, f"is an older copy, with {found} of their {expected} actions")


def refusal(database: Path, problem: str) -> GradeError:
    return GradeError(
        f"{database}, which holds the markers' work, {problem}. Put its latest copy back from a "
        "backup. Or, to go on with what is left and mark the rest afresh, make an empty file "
        f"named {database.with_name(_ACCEPT)}, and run the batch again."
    )


def is_accepted(database: Path) -> bool:
    """Whether the instructor has asked to go on without the work that is lost."""
    return database.with_name(_ACCEPT).exists()


def start_again(database: Path) -> None:
    """Forget the count. The instructor's request is used up, so that a later loss is noticed."""
    database.with_name(_COUNT).unlink(missing_ok=True)
    database.with_name(_ACCEPT).unlink()


class _Column(NamedTuple):
    table: str
    name: str
    decoder: "msgspec.json.Decoder[Any] | msgspec.msgpack.Decoder[Any]"
    where: str = "1"


# The history comes before the state, which is mended from it.
_COLUMNS = (
    _Column("actions", "before", _MARK, _IS_MARK),
    _Column("actions", "after", _MARK, _IS_MARK),
    _Column("actions", "before", _RUBRIC, _IS_RUBRIC),
    _Column("actions", "after", _RUBRIC, _IS_RUBRIC),
    _Column("state", "value", msgspec.json.Decoder(Mark), _IS_MARK),
    _Column("state", "value", msgspec.json.Decoder(tuple[Item, ...]), _IS_RUBRIC),
    _Column("topics", "topic", msgspec.json.Decoder(Topic)),
    _Column("parts", "body", msgspec.msgpack.Decoder(Body)),
    _Column("students", "aliases", msgspec.json.Decoder(list[str])),
    _Column("students", "profile", msgspec.msgpack.Decoder(), "length(profile)"),
)


def is_the_cause_of(error: Exception) -> bool:
    """Whether an error means damage, and not a lock, a full disk or a lack of permission."""
    if isinstance(error, sqlite3.OperationalError):
        return str(error).startswith(("no such", "Could not decode"))
    return True


def refuse_if_any(database: sqlite3.Connection, path: Path) -> None:
    for column in _COLUMNS:
        if rows := list(_damaged_rows(database, column)):
            raise refusal(path, f"is damaged (row {rows[0]} of {column.table})")


def _damaged_rows(database: sqlite3.Connection, column: _Column) -> Iterator[int]:
    query = f"""SELECT rowid, CAST({column.name} AS BLOB) FROM {column.table}
        WHERE {column.name} IS NOT NULL AND {column.where}"""
    for row, value in database.execute(query):
        try:
            column.decoder.decode(value)
        except (msgspec.DecodeError, UnicodeError):
            yield row


def salvage(path: Path) -> None:
    """Keep a copy of the database as it is, and then drop from it whatever cannot be read."""
    copies = (path.with_name(f"set-aside-{number}-{path.name}") for number in count(1))
    copy = next(copy for copy in copies if not copy.exists())
    files = [suffix for suffix in ("", "-wal") if Path(f"{path}{suffix}").exists()]
    for suffix in files:
        shutil.copy2(f"{path}{suffix}", f"{copy}{suffix}")
    if not (path.exists() and _mended(path)):
        for suffix in ("", "-wal", "-shm"):
            Path(f"{path}{suffix}").unlink(missing_ok=True)


def _mended(path: Path) -> bool:
    """Mend each damaged row. Return False if the file itself is past use."""
    try:
        with closing(sqlite3.connect(path.absolute())) as database, database:
            if database.execute("PRAGMA integrity_check").fetchone()[0] != "ok":
                return False
            for column in _COLUMNS:
                for row in list(_damaged_rows(database, column)):
                    _mend(database, column, row)
    except sqlite3.DatabaseError as error:
        if not is_the_cause_of(error):
            raise
        return False
    return True


def _mend(database: sqlite3.Connection, column: _Column, row: int) -> None:
    """What a batch wrote is dropped, since the batch writes it again."""
    if column.table == "actions":
        database.execute(_FORGET_ACTION, (row,))
    elif column.table == "state":
        database.execute(_FROM_HISTORY, ("[]" if column.where == _IS_RUBRIC else "{}", row))
    elif column.table == "students":
        database.execute(_FORGET_STUDENT, (row,))
    elif column.table == "parts":
        owner = "SELECT student FROM parts WHERE rowid = ?"
        database.execute(f"UPDATE students SET fingerprint = '' WHERE id = ({owner})", (row,))
        database.execute("DELETE FROM parts WHERE rowid = ?", (row,))
    else:
        database.execute("DELETE FROM topics WHERE rowid = ?", (row,))
