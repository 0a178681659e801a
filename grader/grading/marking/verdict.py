"""What marking hands on. None of it can be changed once it is made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from grader.checks.check import Check, Failure
from grader.checks.failure import Fault
from grader.checks.task import Task
from grader.result import LibraryUse, Obstacle, Status
from grader.runner.protocol import Program, Raised
from grader.runner.remote import Outcomes
from grader.submission.compiled import Compiled
from grader.submission.definition import Definition


@dataclass(frozen=True)
class CheckVerdict:
    check: Check
    status: Status
    score: float = 0
    failure: Failure | None = None
    edge: str | None = None  # It fails only on cases of this kind.
    used_faulty: tuple[str, ...] = ()  # other tasks that the check called, though they are wrong
    charged_for: str | None = None  # the given function whose fault it pays for
    let_down_by: Fault | None = None  # of another task's function, which the reference replaced
    broke_down_in: Check | None = None  # another task's check, for which this one pays
    hidden: bool = False  # Hidden cases decided it.
    private: bool = False  # Only a private key has the check.
    forbidden: LibraryUse | None = None  # the call that costs the whole function
    error: Exception | None = None  # of the check's own code
    in_secret: "CheckVerdict | None" = None  # on hidden or private cases; never for a student

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def fault(self) -> Fault | None:
        return self.failure.fault if self.failure else None

    @property
    def raised(self) -> Raised | None:
        return self.fault.raised if self.fault else None

    @property
    def obstacle(self) -> Obstacle | None:
        kind = self.raised.root().kind if self.raised else None
        if kind == "forbidden":
            return "confinement"
        return "missing_package" if kind == "import" else None


@dataclass(frozen=True)
class Screening:
    """What a first look at a function's answers shows."""

    usable: bool = False  # Calling it gives something.
    constant: frozenset[str] = frozenset()  # results that ignore the input
    rounds: bool = False  # by as much as its checks allow


@dataclass(frozen=True)
class Attempt:
    """One program, put through its task's checks."""

    compiled: Compiled
    program: Program  # the reading's, perhaps with stand-ins
    isolated: bool  # whether it ran where no other function can have done damage
    screening: Screening
    checks: tuple[CheckVerdict, ...]
    outcomes: Outcomes  # of every call that was made
    stopped: bool  # It broke a limit, and is not to be waited for again.

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def score(self) -> float:
        return sum(check.score for check in self.checks)

    @property
    def usable(self) -> bool:
        return self.screening.usable and not self.stopped

    @property
    def attempted(self) -> bool:
        return all(check.status != "not_attempted" for check in self.checks)

    @property
    def stood_in(self) -> set[str]:
        """The tasks whose stand-ins answered."""
        return {task for outcome in self.outcomes.values() for task in outcome.stood_in}


@dataclass(frozen=True)
class Verdict:
    """The mark for one task, and the attempt that earned it."""

    task: Task
    checks: tuple[CheckVerdict, ...]
    attempt: Attempt | None = None  # None if there is no such function
    as_written: Attempt | None = None  # with its own helpers, where `attempt` has stand-ins
    helpers: tuple[str, ...] = ()  # the earlier tasks that its code calls
    faulty_helpers: tuple[str, ...] = ()  # those that are wrong, and have no correct stand-in
    stand_ins: tuple[str, ...] = ()  # those that a correct one answered for
    missing: tuple[str, ...] = ()  # those that were not there to call
    lookalike: Definition | None = None  # perhaps the function, under another name
    libraries: tuple[LibraryUse, ...] = ()  # its first call of each that a rule names

    @property
    def works(self) -> bool:
        """Whether the function itself is right, whatever it pays for a given one."""
        return self.attempt is not None and all(c.passed or c.charged_for for c in self.checks)


Verdicts = Mapping[str, Verdict]  # by task


def failures_in_words(checks: Sequence[CheckVerdict]) -> dict[str, str]:
    """By check. None are given if a value check is among them, or an exception."""
    lost = [one for one in checks if not one.passed]
    if any(one.check.kind == "value" or one.raised or one.status != "failed" for one in lost):
        return {}
    return {one.check.id: one.failure.message for one in lost if one.failure}
