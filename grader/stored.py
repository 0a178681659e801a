"""Checks the version of a stored file, so that a later format is refused and not misread."""

from typing import TypeVar

import msgspec

from grader.errors import GradeError

Stored = TypeVar("Stored")


class Versioned(msgspec.Struct):
    """Just the `version` field of a stored file, so it can be checked before the rest is read."""

    version: int


def check_version(origin: object, found: int, *known: int) -> None:
    """Raise GradeError unless the format version `found` is among the versions `known`.

    `origin` names the file in the message.
    """
    if found not in known:
        raise GradeError(f"{origin} has format {found}; upgrade numgrade to read it.")


def from_json(content: bytes, kind: type[Stored], version: int, origin: object) -> Stored:
    """Decode JSON as the type `kind`, provided that its format version is at most `version`.

    A later version raises GradeError, with `origin` naming the file. Damaged content raises
    msgspec.DecodeError.
    """
    found = msgspec.json.decode(content, type=Versioned).version
    check_version(origin, found, *range(1, version + 1))
    return msgspec.json.decode(content, type=kind)
