"""What this machine's kernel offers for confining student code."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from grader.worker.confinement import Confinement


class Offer(NamedTuple):
    landlock: int  # its ABI version, or 0
    seccomp: bool

    def missing(self) -> str:
        if sys.platform != "linux":
            return "confinement needs Linux"
        if not self.landlock:
            return "Landlock is not available (it needs Linux 5.13 or later, with it switched on)"
        return "" if self.seccomp else "seccomp is not available (is libseccomp installed?)"

    def confinement(self, secrets: Sequence[str], user: int | None = None) -> Confinement:
        return Confinement(bool(self.landlock), self.seccomp, secrets, user)

    def __str__(self) -> str:
        parts = [f"Landlock ABI {self.landlock}"] * bool(self.landlock) + ["seccomp"] * self.seccomp
        return " and ".join(parts) or "none"


NOTHING = Offer(0, False)


def probe() -> Offer:
    landlock, seccomp = NOTHING
    if sys.platform == "linux":
        from py_landlock import LandlockError
        from py_landlock.landlock_sys import get_abi_version

        with suppress(LandlockError, OSError):
            landlock = int(get_abi_version())
        with suppress(OSError, RuntimeError):
            import pyseccomp

            seccomp = pyseccomp.get_api() >= 2  # Level 1 is also what a kernel without it gives.
    return Offer(landlock, seccomp)
