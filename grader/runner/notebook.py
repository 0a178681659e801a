"""Drives the two workers that grade a notebook: the student's, and the tester."""

from collections.abc import Callable, Mapping

import msgspec

from grader.errors import GraderFault
from grader.reason import because
from grader.runner.notebook_protocol import (
    DivertedCall,
    FromTester,
    Relay,
    RunStatement,
    RunTest,
    TestOutcome,
    ToWorker,
)
from grader.runner.protocol import Outcome, Program, Raised
from grader.runner.remote import Budget, Request, Stopped
from grader.runner.runner import Runner
from grader.runner.supervisor import Supervisor

_from_tester = msgspec.msgpack.Decoder(FromTester).decode
Divert = Callable[[bytes], bytes]  # from a call's arguments to its outcome, both encoded


class NotebookWorkers:
    """One run of a notebook from its top. If a request raises Stopped, the run is over.

    `files` are put in the student's folder, and `testers_files` in the tester's.
    """

    def __init__(
        self,
        runner: Runner,
        program: Program,
        files: Mapping[str, bytes],
        testers_files: Mapping[str, bytes],
    ) -> None:
        self._runner = runner
        self._program = program
        self._student = runner.supervisor_with(files)
        self._tester = runner.supervisor_with(testers_files)
        self._is_loaded = False
        self.is_over = False
        self.slowest = 0.0  # the most of a budget that has been used, in seconds

    def run_statement(self, request: RunStatement, budget: Budget) -> Raised | None:
        """Run one of the notebook's statements, and return what it raised, if anything."""
        return self._ask(self._student, request, budget).raised

    def send(self, request: Request) -> list[Outcome]:
        """Make a check's calls, which read a variable or use the object that it holds."""
        return self._supervised(self._student, lambda: self._student.call(self._program, request))

    def run_test(
        self, request: RunTest, seconds: float, divert: Divert | None = None
    ) -> TestOutcome:
        """Run one test in the tester, and pass on all that it and the student's worker say.

        Each of the two may take `seconds`. `divert` answers each `DivertedCall`.
        """
        testers, students = Budget(seconds), Budget(seconds)
        message: ToWorker = request
        while True:
            said = _from_tester(self._content(self._tester, message, testers))
            if isinstance(said, TestOutcome):
                return said
            if not isinstance(said, DivertedCall):
                message = Relay(self._content(self._student, said, students))
            elif divert:
                message = Relay(divert(said.arguments))
            else:
                raise GraderFault("A test's call was diverted, with nothing to answer it.")

    def close(self) -> None:
        """Stop both workers."""
        self.is_over = True
        self._student.close()
        self._tester.close()

    def _content(self, supervisor: Supervisor, message: ToWorker, budget: Budget) -> bytes:
        content = self._ask(supervisor, message, budget).value
        if type(content) is not bytes:
            self.close()
            raise Stopped(because("interfered"))
        return content

    def _ask(self, supervisor: Supervisor, message: ToWorker, budget: Budget) -> Outcome:
        [outcome] = self._supervised(supervisor, lambda: [supervisor.request(message, budget)])
        self.slowest = max(self.slowest, budget.used, budget.asleep)
        return outcome

    def _supervised(
        self, supervisor: Supervisor, work: Callable[[], list[Outcome]]
    ) -> list[Outcome]:
        if self.is_over:
            raise Stopped(because("not_run_again", function=self._program.title))
        try:
            with self._runner.watching(supervisor, self._program.title):
                if not self._is_loaded:
                    self._is_loaded = True
                    self._student.load(self._program, self._runner.budget(), [])
                return work()
        except Stopped:
            self.close()
            raise
