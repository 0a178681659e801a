"""What `grade batch` was asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Request:
    assignment: str
    input: Path
    out: Path
    gradebook: Path | None = None
    roster: Path | None = None
    column: str | None = None
    points: float | None = None
    layout: str | None = None
    key: Path | None = None
    public_key: bool = False
    replace_marks: bool = False
    jobs: int | None = None
    scheduler: str | None = None
    no_sandbox: bool = False
    regrade: bool = False
    no_search: bool = False
    no_similar: bool = False
    compare: Sequence[Path] = ()
