"""The records that marking makes. They are frozen, so that feedback cannot change a mark."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from grader.checks.check import Check
from grader.checks.failure import CallFault, Failure
from grader.checks.task import Task
from grader.result import LibraryUse, Measurement, Obstacle, Status
from grader.runner.protocol import Program, Raised, StandIn
from grader.runner.remote import Outcomes
from grader.submission.compiled import Compiled
from grader.submission.definition import Definition


@dataclass(frozen=True)
class CheckVerdict:
    """The score for one check, and what decided it."""

    check: Check
    status: Status
    score: float = 0
    failure: Failure | None = None
    edge: str | None = None  # It fails only on cases of this kind.
    used_faulty: tuple[str, ...] = ()  # other tasks that the check called, though they are wrong
    used_working: tuple[str, ...] = ()  # those that it called, and that pass their own checks
    charged_for: str | None = None  # the given function whose fault it pays for
    let_down_by: CallFault | None = None  # of another task's function, which the reference replaced
    broke_down_in: Check | None = None  # another task's check, for which this one pays
    hidden: bool = False  # Hidden cases decided it.
    private: bool = False  # Only a private key has the check.
    forbidden: LibraryUse | None = None  # the call that costs the whole function
    error: Exception | None = None  # of the check's own code
    in_secret: "CheckVerdict | None" = None  # on hidden or private cases; never for a student
    measured: Measurement | None = None  # by an accuracy check

    @property
    def passed(self) -> bool:
        """Whether nothing is wrong. It may yet have missed a tier that the reference misses too."""
        return self.status == "passed"

    @property
    def fault(self) -> CallFault | None:
        return self.failure.fault if self.failure else None

    @property
    def raised(self) -> Raised | None:
        return self.fault.raised if self.fault else None

    @property
    def obstacle(self) -> Obstacle | None:
        """The feature of the grading machine that stopped the student's code, or None.

        It is "confinement" if the sandbox refused an action, and "missing_package" if an import
        failed.
        """
        kind = self.raised.root().kind if self.raised else None
        if kind == "forbidden":
            return "confinement"
        return "missing_package" if kind == "import" else None


@dataclass(frozen=True)
class Screening:
    """What trial calls show: whether a function runs, ignores its input, or rounds results."""

    usable: bool = False  # Calling it gives something.
    constant: frozenset[str] = frozenset()  # results that ignore the input
    rounds: bool = False  # by as much as its checks allow


@dataclass(frozen=True)
class Attempt:
    """The record of running a task's checks on one program."""

    compiled: Compiled
    program: Program  # the compiled one, perhaps with stand-ins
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
        """Whether the function returned from a test call, and broke no time or other limit."""
        return self.screening.usable and not self.stopped

    @property
    def attempted(self) -> bool:
        return all(check.status != "not_attempted" for check in self.checks)

    @property
    def stood_in(self) -> set[str]:
        """The names of the helpers whose stand-ins answered at least one call."""
        return {task for outcome in self.outcomes.values() for task in outcome.stood_in}

    @property
    def unanswered(self) -> set[str]:
        """The names of the helpers whose stand-ins were unable to answer at least one call."""
        return {task for outcome in self.outcomes.values() for task in outcome.unanswered}

    @property
    def offered(self) -> set[str]:
        """The names of the helpers that had stand-ins, whether or not those were called."""
        return {stand_in.task for stand_in in self._stand_ins()}

    @property
    def is_partly_helped(self) -> bool:
        """Whether the attempt failed, perhaps from mixing the reference's and student's results.

        That may happen if it called a stand-in that answers from the key, since the key may lack
        some calls. It may also happen if it was given the reference's results for a faulty earlier
        task, such as `fit` before `predict`.
        """
        if self.passed:
            return False
        if self.program.from_reference:
            return True
        if any(check.status == "blocked" for check in self.checks):
            return False
        called = self.stood_in | self.unanswered
        return any(one.task in called and not one.library for one in self._stand_ins())

    def _stand_ins(self) -> Iterator[StandIn]:
        for by_name in self.program.stand_ins.values():
            for stand_ins in by_name.values():
                yield from stand_ins


@dataclass(frozen=True)
class Verdict:
    """The mark for one task, and the attempt that earned it."""

    task: Task
    checks: tuple[CheckVerdict, ...]
    attempt: Attempt | None = None  # None if there is no such function
    as_written: Attempt | None = None  # with its own helpers, where `attempt` has stand-ins
    helpers: tuple[str, ...] = ()  # the earlier tasks that its code calls
    faulty_helpers: tuple[str, ...] = ()  # those that are wrong, and that nothing fully replaced
    stand_ins: tuple[str, ...] = ()  # those that a correct one answered for
    missing: tuple[str, ...] = ()  # those that were not there to call
    lookalike: Definition | None = None  # perhaps the function, under another name
    libraries: tuple[LibraryUse, ...] = ()  # its first call of each that a rule names

    @property
    def works(self) -> bool:
        """Whether the function passed every check, apart from any that was failed as a penalty.

        That penalty is for breaking a helper that was supplied in the stub, and does not mean that
        this function is wrong.
        """
        return self.attempt is not None and all(c.passed or c.charged_for for c in self.checks)

    @property
    def may_be_a_helpers_fault(self) -> bool:
        """Whether this function's failures may have been caused by a faulty helper that it calls.

        It is False if the student did not attempt the function, or if the function returns the same
        results whatever its input.
        """
        if not (self.attempt and self.faulty_helpers and self.attempt.attempted):
            return False
        if any(check.status == "blocked" for check in self.checks):
            return True
        parts = set(self.task.signature.parts)
        return not parts or self.attempt.screening.constant != parts


Verdicts = Mapping[str, Verdict]  # by task
