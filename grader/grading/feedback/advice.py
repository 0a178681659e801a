"""The records that feedback hands on. They have no field for a score or a status."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from grader.checks.case import Case
from grader.result import Clue, Evidence, Figure, Place, Repair


@dataclass(frozen=True)
class Explanation:
    """The feedback on one check that did not pass: a message, evidence and suspect lines."""

    message: str = ""
    mistake: str | None = None
    cause: str | None = None  # the check whose failure explains this one
    place: Place | None = None
    evidence: Evidence | None = None
    suspects: Mapping[Place, Clue] = field(default_factory=dict)  # the best first
    repair: Repair | None = None
    convention: bool = False
    case: Case | None = None  # the one that the evidence shows
    is_as_written: bool = False  # The evidence is from a run with the student's own faulty helpers.


Explanations = Mapping[str, Explanation]  # by check


@dataclass(frozen=True)
class Advice:
    """All the feedback on one submission."""

    explanations: Mapping[str, Explanation] = field(default_factory=dict)  # by check
    behaviours: Mapping[str, str | None] = field(default_factory=dict)  # fingerprints, by task
    figures: Mapping[str, tuple[Figure, ...]] = field(default_factory=dict)  # by task
    notes: tuple[str, ...] = ()
