"""The messages for running a whole notebook, and for running imported tests on it.

Two workers take part. The student's worker runs the notebook, one `RunStatement` at a time. The
tester runs each test, and never any student code. When a test needs something of the student's, the
two talk through the runner, which passes each `Relay` on without reading it.
"""

from typing import Literal

import msgspec

from grader.runner.protocol import Raised, Statement

WORKER_MODULE = "grader.runner.worker.notebook.requests"  # to preload, before any confinement


class TestCode(msgspec.Struct, frozen=True, omit_defaults=True):
    """An imported test's code, and where each name that it uses comes from.

    Otter's OK format is a "doctest", and its exception format a "function". nbgrader has a "cell".
    """

    __test__ = False  # for pytest

    form: Literal["doctest", "function", "cell"]
    source: str
    output: str = ""  # what a doctest must print
    students: list[str] = []  # the names whose values the student's notebook makes
    given: dict[str, str] = {}  # by name, the course's own `import` or `def` that makes it
    star_imports: list[str] = []
    to_import: list[str] = []  # of `given`, those that the student is asked to import too
    shared: list[str] = []  # names that a cell sets or deletes for the student's functions to see
    left: list[str] = []  # names that a cell sets, and that the cells below it may use


class RunStatement(msgspec.Struct, tag=True):
    """A request to run one top-level statement of the loaded notebook."""

    statement: Statement
    starts_a_cell: bool
    # This variable is set to `seed` as a cell starts. Without one, the generators are seeded.
    seed_variable: str = ""
    seed: int | None = None


class RunTest(msgspec.Struct, tag=True):
    """A request that the tester run one test.

    `permits` lists what the test did with the reference's objects. None permits anything, and is
    for the reference itself.
    """

    name: str
    code: TestCode
    permits: list[str] | None
    # If given, an earlier failure is run again, and the runner answers the calls of this function.
    diverted: str = ""
    is_cut_short: bool = False  # It stops at its first call of student code.


class Relay(msgspec.Struct, tag=True):
    """A message from one of the two workers to the other, or the runner's answer to a call."""

    content: bytes


class DivertedCall(msgspec.Struct, tag=True):
    """A test's call of the function that `RunTest.diverted` names."""

    arguments: bytes  # an encoded pair: a list, and a dict of keywords


class TestOutcome(msgspec.Struct, tag=True):
    """What came of running one test."""

    __test__ = False

    passed: bool
    number: float | None = None  # that a cell's last expression gave
    printed: str | None = None  # by a doctest, if that is why it failed
    error: str = ""  # such as "AssertionError: too many rows"
    line: int = 0  # of the test, at which it failed
    raised: Raised | None = None  # in the student's code
    unset: str = ""  # a name that the test needs, and that has no value
    read: list[str] = []  # the student's names that it used
    called: list[str] = []  # those of them that it called
    sent_values: bool = False  # Student code was given something of the test's.
    permits: list[str] = []  # what it did with the student's objects


FromTester = Relay | DivertedCall | TestOutcome
ToWorker = RunStatement | RunTest | Relay
