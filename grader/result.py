"""The outcome of grading one submission. Every output is drawn from it."""

from typing import Any, Literal

import msgspec

from grader.values.plot import Plot

SCHEMA = 1
MOST_PRINTED = 2100  # characters
CheckKind = Literal["value", "gradient", "property", "accuracy", "test", "form"]
Status = Literal[
    "passed", "failed", "not_attempted", "blocked", "timeout", "crashed", "grader_error"
]
Obstacle = Literal["confinement", "missing_package"]


class Place(msgspec.Struct, frozen=True):
    """A line of the student's own code."""

    file: str
    cell: int | None
    line: int
    code: str

    def __str__(self) -> str:
        cell = "" if self.cell is None else f", cell {self.cell}"
        return f"{self.file}{cell}, line {self.line}"


class LibraryUse(msgspec.Struct, frozen=True):
    """A student's call of a library or function that a library rule flags or forbids."""

    function: str  # the task that answers for it
    rule: str  # the library or function that the rule names
    called: str
    forbidden: bool
    place: Place
    hidden: bool = False  # Only a hidden or private case made it, so its line is not given.

    def __str__(self) -> str:
        is_whole = self.rule.rpartition(".")[2] == self.called
        what = f"`{self.rule}`" if is_whole else f"`{self.called}`, from `{self.rule}`"
        when = " on a case that is not shown" if self.hidden else ""
        return f"`{self.function}` calls {what}{when} ({self.place})"


class Circumstance(msgspec.Struct, frozen=True):
    """A fact about the grading machine that may explain lost marks.

    It is a missing module, an action that the sandbox refused, or a library's version.
    """

    kind: Literal["missing_module", "refusal", "version"]
    name: str  # the module, what was refused, or the library; empty if it cannot be told
    installed: str = ""  # the library's version here
    authors: str = ""  # These two are given where they are known, and differ from that.
    students: str = ""

    @property
    def title(self) -> str:
        """The module's or library's name for use in a message, or "a library" if it is unknown."""
        return "Python" if self.name == "python" else self.name or "a library"

    @property
    def versions(self) -> str:
        """A message such as "It was graded with NumPy 2.1.0.", giving the library's version.

        Further sentences give the author's version and the student's, if those are known and differ
        from the version used in grading.
        """
        sentences = [f"It was graded with {self.title} {self.installed}."]
        if self.authors:
            sentences.append(f"The assignment was made with {self.authors}.")
        if self.students:
            sentences.append(f"Your files record {self.students}.")
        return " ".join(sentences)


class QuestionResult(msgspec.Struct, frozen=True):
    """Whether a question has been answered. A person marks the answer later."""

    name: str
    max_score: float
    answered: bool
    message: str  # what is missing, and where it goes


class Entry(msgspec.Struct, frozen=True):
    """One entry of a gradient, as the student computed it and as estimated numerically."""

    name: str
    analytic: str
    numerical: str
    agrees: bool


class Clue(msgspec.Struct, frozen=True):
    """More about a suspect line. A student sees its part and its kind only on asking."""

    part: str = ""  # of the line, as it is written
    kind: str = ""  # of slip, in a sentence
    column: int | None = None  # where the part starts, from 0, if it lies on that one line
    gap: Literal["before", "after"] | None = None  # The line is sound, and one is missing there.


class Repair(msgspec.Struct, frozen=True):
    """A small change that mends a fault. It is for the instructor, and so is in no `Result`."""

    before: str  # the student's expression, or "" if a statement is added
    after: str
    change: str  # the same for all who made this slip, whatever their names: "Mult → MatMult"


class TracedLine(msgspec.Struct, frozen=True):
    """How often one line ran in the failing call, and the values that it assigned."""

    place: Place
    times: int
    made: tuple[str, ...] = ()


class Evidence(msgspec.Struct, frozen=True):
    """The details of a failing call for the report, such as its inputs, results and traceback."""

    inputs: dict[str, str] = {}
    expected: str | None = None
    actual: str | None = None
    entries: tuple[Entry, ...] = ()
    traceback: tuple[Place, ...] = ()
    shrunk: bool = False
    printed: str = ""
    trace: tuple[TracedLine, ...] = ()
    test: str = ""  # the code of an imported test


class Tier(msgspec.Struct, frozen=True):
    """A threshold of an accuracy check, and the points that reaching it earns in all."""

    threshold: float
    points: float


class Measurement(msgspec.Struct, frozen=True):
    """The figure that an accuracy check measured, and that its mark comes from."""

    metric: str
    value: float  # always finite
    lower_is_better: bool = False
    next_tier: Tier | None = None  # the easiest that it does not reach
    hidden: bool = False  # It is from the hidden case, where the work did worse.


class CheckResult(msgspec.Struct, frozen=True, kw_only=True):
    """The mark for one check, and the advice if it did not pass."""

    id: str
    function: str
    kind: CheckKind
    status: Status
    score: float
    max_score: float
    reason: str | None = None  # the code of why it did not pass
    message: str = ""
    mistake: str | None = None
    title: str
    extra: bool = False  # counts toward the bonus alone
    cause: str | None = None  # the check whose failure explains this one
    hidden: bool = False  # it passed the public cases and failed hidden ones
    private: bool = False  # only a private key has it
    obstacle: Obstacle | None = None  # It may have failed only because of where it was graded.
    circumstances: tuple[Circumstance, ...] = ()
    forbidden: bool = False  # The function calls what a library rule forbids.
    convention: bool = False  # The work is there, under another name or way of calling.
    place: Place | None = None  # the best suspect, or else where it raised or is defined
    suspects: tuple[Place, ...] = ()  # the best first
    clues: tuple[Clue, ...] = ()  # one for each suspect
    evidence: Evidence | None = None
    measured: Measurement | None = None  # Reports leave out that of a private check.

    @property
    def can_do_better(self) -> bool:
        """Whether it passed, but missed a tier that the reference misses too."""
        return self.status == "passed" and self.score < self.max_score

    @property
    def is_untouched(self) -> bool:
        """Whether the student has left the function as it was handed out."""
        return self.status == "not_attempted" and not (self.convention or self.suspects)

    @property
    def marked(self) -> tuple[Place, ...]:
        """The lines to highlight: the suspects, or else the line that raised an exception."""
        return self.suspects or (self.evidence.traceback[-1:] if self.evidence else ())


class Figure(msgspec.Struct, frozen=True):
    """A titled group of plots, drawn from what the student's function returned."""

    title: str
    plots: tuple[Plot, ...]


class FunctionResult(msgspec.Struct, frozen=True, kw_only=True):
    """The mark for one task, with the code, output and figures that the report shows for it."""

    name: str
    score: float
    max_score: float
    extra: bool
    not_yet_graded: float = 0
    printed: str = ""
    behaviour: str | None = None  # equal for students whose wrong answers are equal
    formula: str = ""  # MathML, from the key
    listing: tuple[Place, ...] = ()
    figures: tuple[Figure, ...] = ()
    blamed: dict[str, "FunctionResult"] = {}  # by check: the given function whose fault it pays for


class Result(msgspec.Struct, frozen=True, kw_only=True):
    """The marks and the advice for one submission."""

    schema: int = SCHEMA
    assignment: str
    title: str
    submission: str
    release: str = ""  # the id of the public checks, key and data; older results have none
    score: float | None  # None when the grader failed: ungraded, and never a zero
    max_score: float
    bonus: float
    max_bonus: float
    not_yet_graded: float = 0  # the points of private checks, beyond max_score
    checks: tuple[CheckResult, ...]
    notes: tuple[str, ...] = ()
    functions: tuple[FunctionResult, ...] = ()
    libraries: tuple[LibraryUse, ...] = ()
    questions: tuple[QuestionResult, ...] = ()  # Their points are beyond max_score.

    @property
    def full_marks(self) -> bool:
        """Whether the student earned every point available.

        Bonus points are ignored, unless they are the only points available.
        """
        if any(check.status != "passed" for check in self.checks if not check.max_score):
            return False  # such as a variable of the wrong shape, whose points are not yet graded
        return self.score == self.max_score and (
            self.max_score > 0 or self.bonus == self.max_bonus  # only extras were asked for
        )

    @property
    def points_by_hand(self) -> float:
        """The total points of the questions, which a person marks."""
        return round(sum(question.max_score for question in self.questions), 6)

    def measurements(self) -> list[CheckResult]:
        """List the checks whose measured figure the student may see."""
        return [check for check in self.checks if check.measured and not check.private]

    def complaints(self) -> list[CheckResult]:
        """List the failed checks that the student should fix, with those of required tasks first.

        A check is left out if another check's failure explains it. The checks of an optional
        (extra) task that the student has not started are also left out, unless only optional tasks
        were graded.
        """
        leads = [
            check
            for check in self.checks
            if check.status != "passed"
            and check.cause is None
            and not (check.extra and check.is_untouched and self.max_score)
        ]
        return sorted(leads, key=lambda check: (check.extra, check.is_untouched))

    def lead_for(self, function: str) -> CheckResult | None:
        """Return the check that best explains why a function failed, or None if it passed.

        That is the function's first failed check, unless that failure was caused by another
        check's. In that case, return the other check.
        """
        lost = [c for c in self.checks if c.function == function and c.status != "passed"]
        lead = (lost[0].cause or lost[0].id) if lost else None
        return next((check for check in self.checks if check.id == lead), None)

    def consequences(self, lead: CheckResult) -> list[CheckResult]:
        """List the checks that failed only because the check `lead` failed."""
        return [check for check in self.checks if check.cause == lead.id]

    def to_dict(self) -> dict[str, Any]:
        """Return the result in its documented JSON form, which omits figures and formulas."""
        data: dict[str, Any] = msgspec.to_builtins(msgspec.structs.replace(self, functions=()))
        fields = ("name", "score", "max_score", "extra", "printed", "behaviour")
        data["functions"] = [
            {name: getattr(function, name) for name in fields}
            | {"code": "\n".join(place.code for place in function.listing)}
            for function in self.functions
        ]
        return data
