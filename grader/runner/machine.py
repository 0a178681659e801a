"""Faults of the machine that does the grading. None of them may become a mark."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from grader.errors import GraderFault, trace

if TYPE_CHECKING:  # The launcher imports this module, and must start quickly.
    from grader.worker.messages import Resource

_PAUSES = (0, 0.5)  # seconds, before the second try and the third
_SHORT_OF: dict["Resource", str] = {
    "disk": "has no room for temporary files",
    "memory": "cannot give student code the memory that the assignment allows",
    "descriptors": "cannot open enough files at once",
    "threads": "cannot start enough threads",
}
Value = TypeVar("Value")


class MachineFault(GraderFault):
    """The machine failed. Students may see the message, so it quotes nothing from their code."""


def short_of(resource: "Resource") -> MachineFault:
    return MachineFault(f"The grading machine {_SHORT_OF[resource]}.")


def with_retries(action: Callable[[], Value]) -> Value:
    """Run `action` again from its start if the machine fails. The last failure is raised."""
    for pause in _PAUSES:
        try:
            return action()
        except MachineFault as fault:
            trace(fault)
            time.sleep(pause)
    return action()
