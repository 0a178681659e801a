"""Sets up the grading of a student's own work, for the command and for Python alike.

This module imports nothing heavy until the launcher has started, so that the workers' host warms
up during those imports.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from grader.runner.launcher import Launcher

if TYPE_CHECKING:
    from grader.grading.grader import Grader


@contextmanager
def open_grader(name: str, key_file: Path | None = None) -> Iterator["Grader"]:
    """Yield a grader for the named assignment, and stop its workers afterwards.

    The search for the assignment starts in the current folder. Without `key_file`, the assignment's
    public key is used.
    """
    with Launcher() as launcher:
        from grader.checks import course, key

        assignment = course.load(name, Path.cwd(), launcher.preload)
        launcher.preload(assignment.preload)

        from grader.grading.grader import Grader

        yield Grader(assignment, key.read(assignment, key_file), launcher)
