"""Sets up grading with student code confined, for a batch, a cluster's worker and Gradescope."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property

from grader.checks.assignment import Assignment
from grader.checks.key import Key
from grader.grading.grader import Grader
from grader.runner.confinement import Protections, prove
from grader.runner.launcher import Launcher


class ConfinedGrading(ExitStack):
    """A context manager for grading one assignment with the student's code in a sandbox.

    Closing it stops the process that starts the workers. `protections` are the sandbox's
    restrictions, and `secrets` are paths that student code must not read. `user` is the id of the
    account that workers run as, or None for the current account.
    """

    def __init__(
        self,
        assignment: Assignment,
        protections: Protections,
        secrets: Sequence[str],
        user: int | None = None,
    ) -> None:
        super().__init__()
        self.protections = protections
        self._assignment = assignment
        self._secrets = secrets
        self._user = user

    @cached_property
    def launcher(self) -> Launcher:
        """The object that starts sandboxed workers. It is created when it is first needed."""
        launcher = self.enter_context(self.protections.launcher(self._secrets, self._user))
        launcher.preload(self._assignment.preload)
        return launcher

    def grader(self, key: Key, *, search: bool = True) -> Grader:
        """Make a grader for this key, after testing with trial workers that the sandbox works.

        `search` says whether the grader should search for the lines that cause a failure.
        """
        grader = Grader(self._assignment, key, self.launcher, search=search)
        grader.warm_up()  # The launcher is starting meanwhile.
        prove(self.launcher, self._assignment.limits)
        return grader
