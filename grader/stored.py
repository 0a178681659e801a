"""Checks the version of a stored file, so that a later format is refused and not misread."""

from typing import TypeVar

import msgspec

from grader.errors import GradeError

Stored = TypeVar("Stored")


class Versioned(msgspec.Struct):
    """The one field that every stored format has. It is decoded first, by itself."""

    version: int


def check_version(origin: object, found: int, *known: int) -> None:
    """Raise GradeError unless the version that was found is one of those that are known."""
    if found not in known:
        raise GradeError(f"{origin} has format {found}; upgrade numgrade to read it.")


def from_json(content: bytes, kind: type[Stored], version: int, origin: object) -> Stored:
    """Decode a format of this version or an earlier one. Damage raises msgspec.DecodeError."""
    found = msgspec.json.decode(content, type=Versioned).version
    check_version(origin, found, *range(1, version + 1))
    return msgspec.json.decode(content, type=kind)
