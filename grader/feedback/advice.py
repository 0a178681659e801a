"""What feedback hands on. It has no field for a score or a status."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from grader.result import Evidence, Figure, Place


@dataclass(frozen=True)
class Explanation:
    """Why one check did not pass."""

    message: str = ""
    mistake: str | None = None
    cause: str | None = None  # the check whose failure explains this one
    place: Place | None = None
    evidence: Evidence | None = None


@dataclass(frozen=True)
class Advice:
    explanations: Mapping[str, Explanation] = field(default_factory=dict)  # by check
    behaviours: Mapping[str, str | None] = field(default_factory=dict)  # by task
    figures: Mapping[str, tuple[Figure, ...]] = field(default_factory=dict)  # by task
    notes: tuple[str, ...] = ()
