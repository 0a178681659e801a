"""One submission, loaded: its functions made callable, in a worker of their own."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from grader.authoring.assignment import Assignment
from grader.authoring.function import Function
from grader.authoring.task import Task
from grader.judge.transport import Remote
from grader.submission.files import Submission, is_code
from grader.submission.locate import Found, Locator
from grader.submission.project import Project
from grader.submission.slicing import Slice
from grader.worker.client import Worker
from grader.worker.launcher import Launcher
from grader.worker.wire import MEGABYTE

Colleagues = Callable[[str, bool], Function]


class Session:
    def __init__(self, assignment: Assignment, submission: Submission, launcher: Launcher) -> None:
        self.assignment = assignment
        self._functions: dict[str, Function] = {}
        self.project = Project(submission)
        spellings = [task.spellings for task in assignment.tasks.values()]
        self.locator = Locator(self.project, assignment.name, spellings)
        folder = str(submission.folder) if submission.folder else None
        files = {} if folder else _that_fit(submission, assignment)
        self._too_large = [] if folder else sorted(submission.files.keys() - files.keys())
        self.worker = Worker(launcher, assignment.limits, folder, files)

    def remarks(self, tasks: Sequence[Task]) -> list[str]:
        """What the student should know of how their files were read."""
        return [
            *self.project.remarks(),
            *(remark for task in tasks for remark in self.locator.passed_over(task.spellings)),
            *(
                f"{name} was too large to be there for your code to open."
                for name in self._too_large
                if not is_code(name)
            ),
        ]

    def slice(self, found: Found, substitutes: Mapping[str, str] | None = None) -> Slice:
        return Slice(self.project, found, substitutes or {})

    def remote(self, piece: Slice) -> Remote:
        return Remote(self.worker, piece.program, self.assignment.limits)

    def function(self, task: Task, colleagues: Colleagues | None = None) -> Function:
        """The function just as it is written, for work that is trusted to define every task."""
        remote = self.remote(self.slice(self.locator.find(task.spellings)[0]))
        return Function(task.signature, remote, colleagues or self._as_written)

    def _as_written(self, name: str, _: bool) -> Function:
        if name not in self._functions:
            self._functions[name] = self.function(self.assignment.tasks[name])
        return self._functions[name]

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: Any) -> None:
        self.worker.close()


def _that_fit(submission: Submission, assignment: Assignment) -> dict[str, bytes]:
    """The files of a submission held in memory, smallest first, for its code to read."""
    room = assignment.limits.scratch_mb * MEGABYTE
    by_size = sorted(submission.files.items(), key=lambda item: len(item[1]))
    return {name: content for name, content in by_size if (room := room - len(content)) >= 0}
