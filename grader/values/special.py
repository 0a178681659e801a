"""Placeholders for objects that cannot be sent between the grader and a worker."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Opaque:
    """A placeholder for a student's object that is not data. It holds only the type's name."""

    type: str
    is_callable: bool = False


@dataclass(frozen=True)
class Handle:
    """A reference to an object that stays in the worker: one result of an earlier call."""

    step: int
    index: int = 0


class NotPlain(Exception):
    """Raised when a value cannot be sent to or from a worker. The message says what was refused."""


class CodecFault(Exception):
    """Raised when the grader's own code fails to convert a value. That is no student's fault."""
