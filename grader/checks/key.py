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
    """What a key stores for one check: the cases, the reference's answers, and the calls made."""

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
        """The tighter tolerances to use for expected values that are very close to zero.

        They are read from the key, or estimated if the key is too old to have them.
        """
        return estimated(self.expected, self.inputs) if self.scales is UNSET else self.scales

    @cached_property
    def answers(self) -> list[Expected]:
        """One `Expected` for each case: the list of its accepted answers.

        Each list also carries the tighter tolerances that are used for answers near zero.
        """
        return [Expected(answers, self.scales_in_force) for answers in self.expected]

    @cached_property
    def cases(self) -> list[Case]:
        """The inputs, as Case objects."""
        return [FrozenCase(**inputs) for inputs in self.inputs]

    @cached_property
    def passed(self) -> set[Hashable]:
        """Hashes of the answers that have passed this check, to avoid comparing them again.

        Each hash covers all of one student's answers to the check.
        """
        return set()


Suite = dict[str, FrozenCases]


class Seen(msgspec.Struct, array_like=True):
    """One result that a function gave on one case. `value` is None if it gave no result."""

    value: Any
    well_shaped: bool


Behaviour = dict[str, list[Seen]]  # by result, over the cases of the value checks on it


class Symptom(msgspec.Struct, array_like=True):
    """A record of how a function failed one check, for comparing one failure with another.

    It holds the reason codes, names and numbers behind the failure's message, but not its wording.
    """

    codes: list[str]  # of the reason, and of those inside it
    facts: list[str]  # the names and numbers in their data


class KnownMistake(msgspec.Struct):
    """A mistake that the author foresaw: its advice, and the results by which to recognise it."""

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
    """The checks that only a private key has, with their cases."""

    files: dict[str, bytes]  # their code and data
    suite: Suite


class NotebookKey(msgspec.Struct):
    """What a key holds for the tasks that are graded on a run of the whole notebook."""

    suite: Suite = {}  # for the checks on variables
    shapes: dict[str, tuple[int, ...]] = {}  # of the reference's arrays and tables, by variable
    permits: dict[str, list[str]] = {}  # by test: what it did with the reference's objects
    libraries: list[str] = []  # to preload

    def covers(self) -> set[str]:
        """Return the ids of the checks that it has something for."""
        return self.suite.keys() | self.permits.keys()


class Key(msgspec.Struct, kw_only=True):
    """The contents of a key file: an assignment's cases and the reference's answers to them.

    It also holds formulas, known mistakes and any private checks.
    """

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
    frameworks: list[str] | UnsetType = UNSET  # to preload, even if the stub does not import them
    notebook: NotebookKey | UnsetType = UNSET
    hidden_notebook: NotebookKey | UnsetType = UNSET  # for hidden cases, and private checks

    @property
    def is_private(self) -> bool:
        """Whether it holds what students must not have."""
        return bool(self.hidden or self.hidden_notebook)

    @property
    def seeds_each_call(self) -> bool:
        """Whether every call gets its own random seed, which is false only in version 1 keys."""
        return self.version > 1


class _Header(msgspec.Struct):
    version: int
    hidden: dict[str, msgspec.Raw] = {}
    hidden_notebook: dict[str, msgspec.Raw] = {}


def dump(key: Key) -> bytes:
    """Return the bytes of a key's file."""
    packed = replace(
        key,
        public=_packed(key.public),
        hidden=_packed(key.hidden),
        private=key.private and replace(key.private, suite=_packed(key.private.suite)),
        notebook=_packed_notebook(key.notebook),
        hidden_notebook=_packed_notebook(key.hidden_notebook),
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
                replace(call, value=codec.pack(call.value), left=codec.pack(call.left))
                for call in frozen.recordings
            ],
        )
        for check, frozen in suite.items()
    }


def _packed_notebook(part: NotebookKey | UnsetType) -> NotebookKey | UnsetType:
    return part and replace(part, suite=_packed(part.suite))


def _packed_seen(behaviour: Behaviour | None) -> Any:
    if behaviour is None:
        return None
    packed = {}
    for part, results in behaviour.items():
        packed[part] = [Seen(codec.pack(seen.value), seen.well_shaped) for seen in results]
    return packed


def has_same_public_half(first: Key, second: Key) -> bool:
    """Say whether two keys are equal but for hidden cases, private checks and library versions."""
    unset = {"private": UNSET, "hidden_notebook": UNSET, "versions": UNSET}
    halves = [replace(key, hidden={}, **unset) for key in (first, second)]
    return dump(halves[0]) == dump(halves[1])


def is_private(content: bytes) -> bool:
    """Say whether these bytes are a key that has hidden cases."""
    try:
        header = msgspec.msgpack.decode(gzip.decompress(content), type=_Header)
        return bool(header.hidden or header.hidden_notebook)
    except _DAMAGE:
        return False


def parse(content: bytes, origin: object, assignment: Assignment, *, current: bool = True) -> Key:
    """Read a key from its bytes, or raise GradeError if the key cannot be used.

    `origin` says where the bytes came from, for error messages. If `current` is true, the key must
    have the same checks as the assignment has now.
    """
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
    different |= _public_notebook_checks(assignment) ^ (key.notebook or NotebookKey()).covers()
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


def _public_notebook_checks(assignment: Assignment) -> set[str]:
    found: set[str] = set()
    for task in assignment.notebook_tasks.values():
        found.update(check.id for check in task.checks if not task.is_private(check))
    return found


def read(assignment: Assignment, path: Path | None = None, *, current: bool = True) -> Key:
    """Read a key from the file `path`, which by default is the assignment's public key.

    If `current` is true, raise GradeError unless the key has the same checks as the assignment has
    now.
    """
    path = path or assignment.folder / PUBLIC
    try:
        return parse(path.read_bytes(), path, assignment, current=current)
    except OSError as error:
        is_unbuilt = path == assignment.folder / PUBLIC and not path.exists()
        advice = f" `grade key {assignment.name}` builds it." if is_unbuilt else ""
        raise GradeError(f"Cannot read the key {path}: {error.strerror}.{advice}") from error
