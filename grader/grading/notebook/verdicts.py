"""The records that marking a notebook makes."""

from dataclasses import dataclass, field

from grader.checks.notebook_task import NotebookTask
from grader.grading.marking.verdict import CheckVerdict
from grader.runner.notebook_protocol import TestOutcome


@dataclass(frozen=True)
class TaskVerdict:
    """The marks for one notebook task, and the position at which they were given."""

    task: NotebookTask
    position: int
    checks: tuple[CheckVerdict, ...]
    outcomes: dict[str, TestOutcome] = field(default_factory=dict)  # by the id of a test

    @property
    def lost(self) -> list[CheckVerdict]:
        """The verdicts on the checks that did not pass."""
        return [verdict for verdict in self.checks if not verdict.passed]
