"""A task that is graded on a run of the whole notebook: a variable, or a set of imported tests."""

from grader.checks.check import Check
from grader.checks.draw import Draw, Inputs


class NotebookTask:
    """Something that a notebook or a script must have done by a certain cell, and its checks.

    `names` are the globals that its answer sets.
    """

    def __init__(self, name: str, names: tuple[str, ...], where: str) -> None:
        self.name = name
        self.names = names
        self.where = where
        self.checks: list[Check] = []
        self.all_or_nothing = False

    def is_private(self, check: Check) -> bool:
        """Say whether a check that everybody knows of can be run only with a private key."""
        return False


def no_inputs(draw: Draw) -> Inputs:
    """Generate the only case of a check that passes nothing to the student's code."""
    return {}
