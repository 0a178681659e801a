"""Answers the runner's requests about a notebook, as the student's worker or as the tester."""

from collections.abc import Callable

import msgspec

from grader.runner.notebook_protocol import DivertedCall, Relay, RunStatement, RunTest, ToWorker
from grader.runner.protocol import Load, Outcome
from grader.runner.worker.notebook.student import LoadedNotebook
from grader.runner.worker.notebook.tester import Tester

_encode = msgspec.msgpack.Encoder().encode


class NotebookRequests:
    """Keeps a worker's notebook, or its tests' globals, from one request to the next.

    `interject(value)` sends the runner a value in the middle of a request, and returns the content
    of the `Relay` that comes back.
    """

    def __init__(self, interject: Callable[[bytes], bytes]) -> None:
        self._interject = interject
        self._tester: Tester | None = None
        self._notebook: LoadedNotebook | None = None

    def load(self, request: Load) -> LoadedNotebook:
        """Make this the student's worker, with a notebook of which nothing has been run yet."""
        self._notebook = LoadedNotebook(request, self._interject)
        return self._notebook

    def answer(self, request: ToWorker) -> Outcome:
        """Carry out one request."""
        if isinstance(request, RunTest):
            self._tester = self._tester or Tester(self._send)
            return Outcome(_encode(self._tester.run(request)))
        assert self._notebook
        if isinstance(request, RunStatement):
            return Outcome(raised=self._notebook.run_step(request))
        return Outcome(self._notebook.serve(request.content))

    def _send(self, message: Relay | DivertedCall) -> bytes:
        return self._interject(_encode(message))
