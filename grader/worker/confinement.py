"""What the launcher tells a host. It is apart so as to be quick to import."""

from collections.abc import Sequence
from typing import NamedTuple

FORK = b"+"  # asks for a worker; any other request names modules to preload


class Confinement(NamedTuple):
    """How the kernel is to shut workers in."""

    landlock: int  # its ABI version, or 0 to do without
    seccomp: bool
    secrets: Sequence[str] = ()  # unreadable even if they lie among the libraries
    user: int | None = None  # for root to become
