"""Notices that markers' work has gone from the database, by a count that is kept beside it."""

from contextlib import suppress
from pathlib import Path

import msgspec

from grader.errors import GradeError
from grader.files import write
from grader.stored import from_json

VERSION = 1
_COUNT = "review-count.json"
_ACCEPT = "accept-lost-marking"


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
