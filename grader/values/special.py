"""What stands in a value for something that cannot travel as itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Opaque:
    """An object of a student's that is not data. Only the name of its type leaves the worker."""

    type: str
    is_callable: bool = False


@dataclass(frozen=True)
class Handle:
    """One result of an earlier step, which the worker has kept."""

    step: int
    index: int = 0


class NotPlain(Exception):
    """A value cannot travel. The message names the part of it that cannot."""
