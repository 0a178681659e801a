"""How a check learns that there is no answer to judge."""

from dataclasses import dataclass
from typing import Any

from grader.checks.case import Case
from grader.result import Status
from grader.runner.protocol import Raised


@dataclass(eq=False)
class Fault(Exception):
    """The student's function gave no usable answer."""

    message: str
    status: Status = "failed"
    raised: Raised | None = None
    got: Any = None
    well_shaped: bool = False  # but not finite
    task: str | None = None  # whose function it was, since a check may call several
    stopped: bool = False  # It broke a limit.
    blocked_by: str | None = None  # the task that has to work first
    case: Case | None = None  # of the call, where a rule made it


def blocked(task: str, raised: Raised | None = None) -> Fault:
    return Fault(f"This needs a working `{task}`.", "blocked", raised, blocked_by=task)
