"""What this machine's kernel offers for confining student code."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from grader.runner.launcher import Launcher
from grader.worker.confinement import Confinement


class Offer(NamedTuple):
    landlock: int  # its ABI version, or 0
    seccomp: bool
    rules: bool = True  # They need nothing of the kernel.

    def missing(self) -> str:
        if sys.platform != "linux":
            return "confinement needs Linux"
        if not self.landlock:
            return "Landlock is not available (it needs Linux 5.13 or later, with it switched on)"
        return "" if self.seccomp else "seccomp is not available (is libseccomp installed?)"

    def launcher(self, secrets: Sequence[str], user: int | None = None) -> Launcher:
        """Makes a launcher whose workers are held by all that is offered."""
        if not (self.landlock or self.seccomp or user):
            return Launcher(rules=self.rules)
        return Launcher(Confinement(self.landlock, self.seccomp, secrets, user), rules=self.rules)

    def __str__(self) -> str:
        parts = [f"Landlock ABI {self.landlock}"] * bool(self.landlock) + ["seccomp"] * self.seccomp
        return " and ".join(parts) or "none"


def in_force(*, no_sandbox: bool) -> Offer:
    """What a batch runs under.

    Where something is missing, `no_sandbox` gives up only that. Where nothing is, it can only
    mean that student code is to be refused nothing.
    """
    offer = probe()
    return Offer(0, False, rules=False) if no_sandbox and not offer.missing() else offer


def probe() -> Offer:
    landlock, seccomp = 0, False
    if sys.platform == "linux":
        from py_landlock import LandlockError
        from py_landlock.landlock_sys import get_abi_version

        with suppress(LandlockError, OSError):
            landlock = int(get_abi_version())
        with suppress(OSError, RuntimeError):
            import pyseccomp

            seccomp = pyseccomp.get_api() >= 2  # Level 1 is also what a kernel without it gives.
    return Offer(landlock, seccomp)
