"""A key: all that grading needs from the solutions, recorded so that they need not be there."""

import gzip
import zlib
from collections.abc import Hashable
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from grader.checks.assignment import Assignment
from grader.checks.case import Case, FrozenCase
from grader.checks.check import Expected
from grader.checks.recording import Recording
from grader.errors import GradeError
from grader.runner.machine import Versions
from grader.stored import Versioned, check_version
from grader.values import codec
from grader.values.scale import Scale, Scales, estimated

VERSION = 2
PUBLIC = "public.key"
_DAMAGE = (OSError, EOFError, zlib.error, msgspec.DecodeError)


class FrozenCases(msgspec.Struct, dict=True):
    """One check's frozen cases."""

    inputs: list[dict[str, Any]]
    expected: list[list[Any]]  # for each case, the answers accepted
    # What the reference's other functions answered during the check.
    recordings: list[Recording] = msgspec.field(default_factory=list, name="borrowed")
    calls: list[bytes] = []  # those that the check made of the reference, to be sent as one
    uses: list[str] | None = None  # the other tasks that it calls; version 0.1.0 kept no list
    # Format 2's fields are unset in a key of format 1, which is then written again just as it was.
    constant: list[str] | UnsetType = UNSET  # the results that ignore the input in the reference
    # The tolerances that its tiny answers need. Earlier keys did not measure them.
    scales: dict[str, Scale] | UnsetType = UNSET
    # The reference's answers to calls of earlier tasks: a list of `RecordedCall`, left encoded.
    helper_calls: bytes | UnsetType = UNSET

    @cached_property
    def scales_in_force(self) -> Scales:
        return estimated(self.expected, self.inputs) if self.scales is UNSET else self.scales

    @cached_property
    def answers(self) -> list[Expected]:
        """Give `expected`, with the scales."""
        return [Expected(answers, self.scales_in_force) for answers in self.expected]

    @cached_property
    def cases(self) -> list[Case]:
        return [FrozenCase(**inputs) for inputs in self.inputs]

    @cached_property
    def passed(self) -> set[Hashable]:
        """The answers that have passed on them, in this process."""
        return set()


Suite = dict[str, FrozenCases]


class Seen(msgspec.Struct, array_like=True):
    """A function's answer to one case: None if it gave none."""

    value: Any
    well_shaped: bool


Behaviour = dict[str, list[Seen]]  # by result, over the cases of the value checks on it


class Symptom(msgspec.Struct, array_like=True):
    """How a function failed one check, in a form that no rewording changes."""

    codes: list[str]  # of the reason, and of those inside it
    facts: list[str]  # the names and numbers in their data


class KnownMistake(msgspec.Struct):
    name: str
    function: str
    idea: str
    question: str
    behaviour: Behaviour
    far_end: Behaviour | None = None  # anything on the line from `behaviour` to here matches
    # For a mistake that no value check catches: how it fails each other check.
    symptoms: dict[str, Symptom] | UnsetType = UNSET
    # The same, in the sentences that keys held before there were reason codes.
    sentences: dict[str, str] | UnsetType = msgspec.field(default=UNSET, name="failures")


class PrivateChecks(msgspec.Struct):
    files: dict[str, bytes]  # their code and data
    suite: Suite


class Key(msgspec.Struct, kw_only=True):
    version: int = VERSION
    assignment: str
    recipe: dict[str, str]  # a digest of how each check draws its cases
    formulas: dict[str, tuple[str, str]]  # LaTeX and MathML
    mistakes: list[KnownMistake]
    public: Suite
    hidden: Suite = {}
    withheld: dict[str, float] | UnsetType = UNSET  # the private checks' points, by task
    private: PrivateChecks | UnsetType = UNSET
    stubs: dict[str, str] | UnsetType = UNSET  # a digest of each that was made from the reference
    versions: Versions | UnsetType = UNSET  # the author's, where the public key was built

    @property
    def seeds_each_call(self) -> bool:
        """Format 1's answers were recorded from one random stream, which ran on between calls."""
        return self.version > 1


class _Header(msgspec.Struct):
    version: int
    hidden: dict[str, msgspec.Raw] = {}


def dump(key: Key) -> bytes:
    packed = replace(
        key,
        public=_packed(key.public),
        hidden=_packed(key.hidden),
        private=key.private and replace(key.private, suite=_packed(key.private.suite)),
        mistakes=[
            replace(m, behaviour=_packed_seen(m.behaviour), far_end=_packed_seen(m.far_end))
            for m in key.mistakes
        ],
    )
    # The checksum reveals any damage.
    return gzip.compress(msgspec.msgpack.encode(packed), 6, mtime=0)


def _packed(suite: Suite) -> Suite:
    return {
        check: replace(
            frozen,
            inputs=codec.pack(frozen.inputs),
            expected=codec.pack(frozen.expected),
            recordings=[
                replace(one, value=codec.pack(one.value), left=codec.pack(one.left))
                for one in frozen.recordings
            ],
        )
        for check, frozen in suite.items()
    }


def _packed_seen(behaviour: Behaviour | None) -> Any:
    return behaviour and {
        part: [Seen(codec.pack(one.value), one.well_shaped) for one in seen]
        for part, seen in behaviour.items()
    }


def has_same_public_half(one: Key, other: Key) -> bool:
    """Whether they set the same public test, with whichever versions they were built."""
    halves = [replace(key, hidden={}, private=UNSET, versions=UNSET) for key in (one, other)]
    return dump(halves[0]) == dump(halves[1])


def is_private(content: bytes) -> bool:
    try:
        return bool(msgspec.msgpack.decode(gzip.decompress(content), type=_Header).hidden)
    except _DAMAGE:
        return False


def parse(content: bytes, origin: object, assignment: Assignment, *, current: bool = True) -> Key:
    """With `current`, the key must cover exactly the assignment's checks."""
    try:
        data = gzip.decompress(content)
        version = codec.decoder(Versioned).decode(data).version
        check_version(f"The key {origin}", version, 1, VERSION)
        key: Key = codec.decoder(Key).decode(data)
    except _DAMAGE as error:
        raise GradeError(f"The key {origin} is damaged, or is not a key.") from error
    except ImportError as error:
        raise GradeError(
            f"{assignment.name} needs {error.name}: pip install {error.name}"
        ) from error
    if key.assignment != assignment.name:
        raise GradeError(f"The key {origin} is for {key.assignment}, not {assignment.name}.")
    different = {check.id for check in assignment.checks} ^ key.public.keys()
    if current and different:
        raise GradeError(
            f"The key {origin} is out of date: it and checks.py disagree on {min(different)}. "
            f"`grade key {assignment.name}` builds a new one."
        )
    for check_id, frozen in key.hidden.items():
        # The luck of a hidden draw must tighten nothing, in an earlier key either.
        if frozen.scales is UNSET and check_id in key.public:
            frozen.scales_in_force = key.public[check_id].scales_in_force
    return key


def read(assignment: Assignment, path: Path | None = None, *, current: bool = True) -> Key:
    path = path or assignment.folder / PUBLIC
    try:
        return parse(path.read_bytes(), path, assignment, current=current)
    except OSError as error:
        is_unbuilt = path == assignment.folder / PUBLIC and not path.exists()
        advice = f" `grade key {assignment.name}` builds it." if is_unbuilt else ""
        raise GradeError(f"Cannot read the key {path}: {error.strerror}.{advice}") from error
