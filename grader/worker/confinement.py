"""What the launcher tells a host about the sandbox. It is apart so as to be quick to import."""

from collections.abc import Sequence
from typing import NamedTuple


class Confinement(NamedTuple):
    """How the kernel is to shut workers in."""

    landlock: bool
    seccomp: bool
    secrets: Sequence[str] = ()  # unreadable even if they lie among the libraries
    user: int | None = None  # for root to become
