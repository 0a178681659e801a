"""The exceptions and the record that say why a function did not pass on a case."""

from dataclasses import dataclass
from typing import Any

from grader.checks.case import Case
from grader.reason import Reason, because
from grader.result import Entry, Status
from grader.runner.protocol import Raised
from grader.values.show import show


@dataclass(eq=False)
class CallFault(Exception):
    """Raised when a call of a function under test gives no usable result.

    For example, the function raised an exception, broke a limit, or returned the wrong shape.
    """

    reason: Reason
    status: Status = "failed"
    raised: Raised | None = None
    got: Any = None  # what it did give
    well_shaped: bool = False  # `got` has the right shape, but is not finite.
    task: str | None = None  # whose function it was, since a check may call several
    stopped: bool = False  # It broke a limit.
    case: Case | None = None  # of the call, where a rule made it

    @property
    def blocked_by(self) -> str | None:
        """The name of the other task that must work before this call can be judged, or None."""
        return str(self.reason.data["task"]) if self.reason.code == "blocked" else None


def blocked(task: str, raised: Raised | None = None) -> CallFault:
    """Make the CallFault for a call that cannot be judged until the function for `task` works."""
    return CallFault(because("blocked", task=task), "blocked", raised)


class Unmet(AssertionError):
    """Raised when a value is not what an author's rule expects.

    `expected` and `actual` are the two values as text, to show to the student.
    """

    def __init__(self, reason: Reason, expected: str, actual: str) -> None:
        super().__init__(f"expected {expected}, and got {actual}")
        self.reason = reason
        self.expected = expected
        self.actual = actual
        self.case: Case | None = None  # as the rule used it


@dataclass(frozen=True)
class Failure:
    """Describes how a check failed on one case.

    Either the result was wrong, or the call gave no result, and then `fault` says why.
    """

    case: Case
    reason: Reason
    expected: str | None = None
    actual: str | None = None
    entries: tuple[Entry, ...] = ()
    fault: CallFault | None = None

    @property
    def shown_actual(self) -> str | None:
        """The student's result as text, even if its shape is wrong, or None if there is none."""
        if self.fault and self.fault.got is not None:
            return show(self.fault.got)
        return self.actual

    @classmethod
    def of(cls, fault: CallFault, case: Case | None = None) -> "Failure":
        """Make the Failure for a call that gave no result to judge, from the call's CallFault."""
        return cls(case or Case(), fault.reason, fault=fault)
