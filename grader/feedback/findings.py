"""What a detector reports, and the one place that picks what is shown."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, auto


class Rank(IntEnum):
    """The most telling first."""

    CONVENTION = auto()  # The function is right when it is called another way.
    KNOWN_MISTAKE = auto()
    RESULTS_SWAPPED = auto()
    PATTERN = auto()
    SITUATION = auto()
    EDGE = auto()
    # These say where to look, and not what is wrong.
    GLOBAL = auto()
    HELPER_ALTERS = auto()


@dataclass(frozen=True)
class Finding:
    rank: Rank
    text: str


def pick(findings: Iterable[Finding | None]) -> list[str]:
    """The best account of what is wrong, and the best pointer to where."""
    found = sorted(filter(None, findings), key=lambda finding: finding.rank)
    what = [finding for finding in found if finding.rank < Rank.GLOBAL]
    where = [finding for finding in found if finding.rank >= Rank.GLOBAL]
    return [finding.text for finding in (*what[:1], *where[:1]) if finding.text]
