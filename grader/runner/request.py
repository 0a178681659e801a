"""What can be asked of a student's function, and the ways in which asking can fail."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import msgspec

from grader.worker.messages import Action, Evaluate, Outcome, Raised

LOAD_SECONDS = 20.0  # Importing a large library with no compiled files can take several.


@dataclass(eq=False)
class Stopped(Exception):
    """The function broke a limit, and its worker is gone."""

    clause: str  # finishes a sentence that starts with the function
    status: Literal["timeout", "crashed", "failed"] = "crashed"
    raised: Raised | None = None
    function: str = ""


@dataclass(eq=False)
class NotRecorded(Exception):
    """A replay has no answer to this call."""

    function: str


@dataclass(eq=False)
class Budget:
    """The time for one check, shared by all the requests that carry it."""

    seconds: float  # of CPU time, and as long again asleep
    load_seconds: float = LOAD_SECONDS  # for loading a program, which is counted apart
    used: float = 0
    asleep: float = 0
    waited: float = 0
    stopped: Stopped | None = None  # After one stop, no request with this budget is run.


class Request(msgspec.Struct, frozen=True):
    arguments: Sequence[bytes]  # an encoded argument list, or plan, for each call
    budget: Budget
    action: Action = Evaluate()


class Remote(Protocol):
    """One function, somewhere else. The runner makes these, and wrappers stand in front of them."""

    def send(self, request: Request) -> list[Outcome]:
        """An outcome for each call. Raises Stopped, or NotRecorded."""
