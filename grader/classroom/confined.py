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
    """Owns the launcher of confined workers for one assignment, and stops it when closed.

    The workers get `protections`. `secrets` are paths that student code must not read, and
    `user` is the account that workers run as, if it is not this one.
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
        """The launcher, which is started when it is first needed."""
        launcher = self.enter_context(self.protections.launcher(self._secrets, self._user))
        launcher.preload(self._assignment.preload)
        return launcher

    def grader(self, key: Key, *, search: bool = True) -> Grader:
        """Make a grader for this key, once trial workers have shown that confinement holds."""
        grader = Grader(self._assignment, key, self.launcher, search=search)
        grader.warm_up()  # The launcher is starting meanwhile.
        prove(self.launcher, self._assignment.limits)
        return grader
