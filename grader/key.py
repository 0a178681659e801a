"""A key: all that grading needs from the solutions, as data alone."""

import gzip
import zlib
from pathlib import Path
from typing import Any

import msgspec

from grader.authoring.assignment import Assignment
from grader.errors import GradeError
from grader.runner.replay import Recording
from grader.values import codec

VERSION = 1
PUBLIC = "public.key"
_DAMAGE = (OSError, EOFError, zlib.error, msgspec.DecodeError)


class FrozenCases(msgspec.Struct):
    """One check's frozen cases."""

    inputs: list[dict[str, Any]]
    expected: list[list[Any]]  # for each case, the answers accepted
    # What the reference's other functions answered during the check.
    recordings: list[Recording] = msgspec.field(default_factory=list, name="borrowed")
    calls: list[bytes] = []  # those that the check made of the reference, to be sent as one
    uses: list[str] | None = None  # the other tasks that it calls; version 0.1.0 kept no list


Suite = dict[str, FrozenCases]


class Seen(msgspec.Struct, array_like=True):
    """A function's answer to one case: an array, or None if it gave none."""

    value: Any
    well_shaped: bool


Behaviour = dict[str, list[Seen]]  # by result, over the cases of the value checks on it


class KnownMistake(msgspec.Struct):
    name: str
    function: str
    idea: str
    question: str
    behaviour: Behaviour
    far_end: Behaviour | None = None  # anything on the line from `behaviour` to here matches


class Key(msgspec.Struct, kw_only=True):
    version: int = VERSION
    assignment: str
    recipe: dict[str, str]  # a digest of how each check draws its cases
    formulas: dict[str, tuple[str, str]]  # LaTeX and MathML
    mistakes: list[KnownMistake]
    public: Suite
    hidden: Suite = {}


class _Header(msgspec.Struct):
    version: int


def dump(key: Key) -> bytes:
    return gzip.compress(codec.encode(key), 6, mtime=0)  # The checksum reveals any damage.


def is_private(content: bytes) -> bool:
    try:
        return bool(codec.decoder(Key).decode(gzip.decompress(content)).hidden)
    except _DAMAGE:
        return False


def parse(content: bytes, origin: object, assignment: Assignment, *, current: bool = True) -> Key:
    """With `current`, the key must cover exactly the assignment's checks."""
    try:
        data = gzip.decompress(content)
        if (version := codec.decoder(_Header).decode(data).version) != VERSION:
            raise GradeError(f"The key {origin} has format {version}; upgrade grade to read it.")
        key: Key = codec.decoder(Key).decode(data)
    except _DAMAGE as error:
        raise GradeError(f"The key {origin} is damaged, or is not a key.") from error
    if key.assignment != assignment.name:
        raise GradeError(f"The key {origin} is for {key.assignment}, not {assignment.name}.")
    different = {check.id for check in assignment.checks} ^ key.public.keys()
    if current and different:
        raise GradeError(
            f"The key {origin} is out of date: it and checks.py disagree on {min(different)}. "
            f"`grade key {assignment.name}` builds a new one."
        )
    return key


def read(assignment: Assignment, path: Path | None = None, *, current: bool = True) -> Key:
    path = path or assignment.folder / PUBLIC
    try:
        return parse(path.read_bytes(), path, assignment, current=current)
    except OSError as error:
        raise GradeError(f"Cannot read the key {path}: {error.strerror}.") from error
