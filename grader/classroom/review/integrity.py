"""Notices that markers' work is missing from the database or damaged, and salvages the rest.

Missing work is noticed by a count of the markers' actions, which is kept in a file beside the
database. Every `path` here is that of the database.
"""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from grader.classroom.review.records import RUBRIC_KEY, Content, Mark, Markable, RubricItem
from grader.errors import GradeError
from grader.files import write
from grader.stored import from_json

_COUNT_VERSION = 1
_COUNT_FILE = "review-count.json"
_ACCEPT_FILE = "accept-lost-marking"
_MARK = msgspec.json.Decoder(Mark | None)
_RUBRIC = msgspec.json.Decoder(tuple[RubricItem, ...] | None)
_IS_RUBRIC = f"key = '{RUBRIC_KEY}'"
_IS_MARK = f"key != '{RUBRIC_KEY}'"
_FORGET_ACTION = "UPDATE actions SET before = NULL, after = NULL, is_undone = 1 WHERE rowid = ?"
_FORGET_STUDENT = (
    "UPDATE students SET aliases = '[]', profile = x'', fingerprint = '' WHERE rowid = ?"
)
# A mark that is lost becomes an empty one, so that the student does not get their group's.
_RESTORE_FROM_HISTORY = """UPDATE state SET value = coalesce(
    (SELECT after FROM actions WHERE topic = state.topic AND key = state.key ORDER BY id DESC), ?)
    WHERE rowid = ?"""


class _ActionCount(msgspec.Struct):
    version: int
    actions: int


class _EncodedColumn(NamedTuple):
    """A column of the review database that holds JSON or MessagePack, with its decoder.

    `where` is an SQL condition that selects the rows to which the decoder applies.
    """

    table: str
    name: str
    decoder: "msgspec.json.Decoder[Any] | msgspec.msgpack.Decoder[Any]"
    where: str = "1"


# The history comes before the state, which is repaired from it.
_COLUMNS = (
    _EncodedColumn("actions", "before", _MARK, _IS_MARK),
    _EncodedColumn("actions", "after", _MARK, _IS_MARK),
    _EncodedColumn("actions", "before", _RUBRIC, _IS_RUBRIC),
    _EncodedColumn("actions", "after", _RUBRIC, _IS_RUBRIC),
    _EncodedColumn("state", "value", msgspec.json.Decoder(Mark), _IS_MARK),
    _EncodedColumn("state", "value", msgspec.json.Decoder(tuple[RubricItem, ...]), _IS_RUBRIC),
    _EncodedColumn("topics", "topic", msgspec.json.Decoder(Markable)),
    _EncodedColumn("parts", "body", msgspec.msgpack.Decoder(Content)),
    _EncodedColumn("students", "aliases", msgspec.json.Decoder(list[str])),
    _EncodedColumn("students", "profile", msgspec.msgpack.Decoder(), "length(profile)"),
)


def noted_count(path: Path) -> int:
    """Return how many actions by markers the database at `path` should hold, at the least.

    The count is kept in a separate file, so that a loss of data is noticed. Return 0 if that file
    is missing or cannot be read.
    """
    file = path.with_name(_COUNT_FILE)
    try:
        return from_json(file.read_bytes(), _ActionCount, _COUNT_VERSION, file).actions
    except (OSError, msgspec.DecodeError):  # The count is only a safeguard, and is written again.
        return 0


def note_count(path: Path, actions: int) -> None:
    """Save the database's number of marking actions in a separate file, to detect later loss.

    Do nothing if that file already has an equal or higher number.
    """
    if actions > noted_count(path):
        with suppress(GradeError):  # The action itself is saved, and must not be called a failure.
            note = msgspec.json.encode(_ActionCount(_COUNT_VERSION, actions))
            write(path.with_name(_COUNT_FILE), note, private=True)


def refuse_if_actions_are_missing(path: Path, found: int, expected: int) -> None:
    """Raise GradeError if the review database has lost some of the markers' recorded actions.

    `found` is how many actions it holds now, and `expected` is how many it is known to have held.
    """
    if found >= expected:
        return
    if not path.exists():
        raise loss_error(path, "is gone")
    if found == 0:
        raise loss_error(path, "has been emptied, or is a copy from before the marking")
    raise loss_error(path, f"is an older copy, with {found} of their {expected} actions")


def refuse_if_damaged(connection: sqlite3.Connection, path: Path) -> None:
    """Raise GradeError if any record in the database cannot be decoded."""
    for column in _COLUMNS:
        if rows := list(_damaged_rows(connection, column)):
            raise loss_error(path, f"is damaged (row {rows[0]} of {column.table})")


def loss_error(path: Path, problem: str) -> GradeError:
    """Make the error for a damaged or incomplete review database, which `problem` describes.

    The message tells the instructor to restore a backup, or else to accept the loss.
    """
    return GradeError(
        f"{path}, which holds the markers' work, {problem}. Put its latest copy back from a "
        "backup. Or, to go on with what is left and mark the rest afresh, make an empty file "
        f"named {path.with_name(_ACCEPT_FILE)}, and run the batch again."
    )


def means_damage(error: Exception) -> bool:
    """Say whether an error means damage, rather than a lock, a full disk or no permission."""
    if isinstance(error, sqlite3.OperationalError):
        return str(error).startswith(("no such", "Could not decode"))
    return True


def is_loss_accepted(path: Path) -> bool:
    """Say whether the instructor has agreed to go on without the marks that the database lost.

    They agree by making a file called accept-lost-marking beside the database at `path`.
    """
    return path.with_name(_ACCEPT_FILE).exists()


def salvage(path: Path) -> None:
    """Recover what can be read of a damaged database, after saving a copy of it.

    Damaged rows are repaired or dropped, and a database that is beyond repair is deleted. Also
    delete the file that counts the markers' actions, since the database may now hold fewer.
    """
    copies = (path.with_name(f"set-aside-{number}-{path.name}") for number in count(1))
    copy = next(copy for copy in copies if not copy.exists())
    for suffix in ("", "-wal"):
        if Path(f"{path}{suffix}").exists():
            shutil.copy2(f"{path}{suffix}", f"{copy}{suffix}")
    if not (path.exists() and _repair_rows(path)):
        for suffix in ("", "-wal", "-shm"):
            Path(f"{path}{suffix}").unlink(missing_ok=True)
    path.with_name(_COUNT_FILE).unlink(missing_ok=True)
    path.with_name(_ACCEPT_FILE).unlink()  # The request is used up, so a later loss is noticed.


def _damaged_rows(connection: sqlite3.Connection, column: _EncodedColumn) -> Iterator[int]:
    query = f"""SELECT rowid, CAST({column.name} AS BLOB) FROM {column.table}
        WHERE {column.name} IS NOT NULL AND {column.where}"""
    for row, value in connection.execute(query):
        try:
            column.decoder.decode(value)
        except (msgspec.DecodeError, UnicodeError):
            yield row


def _repair_rows(path: Path) -> bool:
    """Repair each damaged row. Return False if the file itself is beyond repair."""
    try:
        with closing(sqlite3.connect(path.absolute())) as connection, connection:
            if connection.execute("PRAGMA integrity_check").fetchone()[0] != "ok":
                return False
            for column in _COLUMNS:
                for row in list(_damaged_rows(connection, column)):
                    _repair_row(connection, column, row)
    except sqlite3.DatabaseError as error:
        if not means_damage(error):
            raise
        return False
    return True


def _repair_row(connection: sqlite3.Connection, column: _EncodedColumn, row: int) -> None:
    """Repair one damaged row of the marking database.

    A mark or a rubric is restored from the history of markers' actions. Other damaged data is
    discarded. The next batch run stores any discarded question or student's work again.
    """
    if column.table == "actions":
        connection.execute(_FORGET_ACTION, (row,))
    elif column.table == "state":
        empty = "[]" if column.where == _IS_RUBRIC else "{}"
        connection.execute(_RESTORE_FROM_HISTORY, (empty, row))
    elif column.table == "students":
        connection.execute(_FORGET_STUDENT, (row,))
    elif column.table == "parts":
        owner = "SELECT student FROM parts WHERE rowid = ?"
        connection.execute(f"UPDATE students SET fingerprint = '' WHERE id = ({owner})", (row,))
        connection.execute("DELETE FROM parts WHERE rowid = ?", (row,))
    else:
        connection.execute("DELETE FROM topics WHERE rowid = ?", (row,))
