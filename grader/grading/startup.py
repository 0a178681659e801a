"""Sets up the grading of a student's own work, for the command and for Python alike.

This module imports nothing heavy until the launcher has started, so that the workers' host warms
up during those imports.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from grader.runner.launcher import Launcher

if TYPE_CHECKING:
    from grader.grading.grader import Grader

Tell = Callable[[str], None]  # shows the student a line of news


@contextmanager
def open_grader(name: str, key_file: Path | None = None) -> Iterator["Grader"]:
    """Yield a grader for the named assignment, and stop its workers afterwards.

    The search for the assignment starts in the current folder. Without `key_file`, the assignment's
    public key is used, and a hosted assignment is first brought up to date.
    """
    with Launcher() as launcher:
        if key_file is None:
            look_for_update(name, Path.cwd(), lambda news: print(news, file=sys.stderr))
        yield load_grader(name, Path.cwd(), launcher, key_file)


def look_for_update(name: str, here: Path, tell: Tell) -> Path | None:
    """Bring an assignment up to date if it is hosted. Return its folder, or None if it has none."""
    from grader.checks import course
    from grader.grading.releases.folder import receipt_in

    folders = course.discovered(here)
    folder = folders.get(name) or folders.get(name.lower())
    if folder is None or course.refusal(folder, here):
        return None
    receipt = receipt_in(folder)
    if receipt and receipt.address:
        from grader.grading.releases import updates  # slow to import

        updates.refresh(receipt, folder, tell)
    return folder


def load_grader(
    name: str, here: Path, launcher: Launcher, key_file: Path | None = None
) -> "Grader":
    """Load an assignment and its key, searching from `here`, and return their grader."""
    from grader.checks import course, key

    assignment = course.load(name, here, launcher.preload)
    launcher.preload(assignment.preload)

    from grader.grading.grader import Grader
    from grader.grading.releases.identity import release_id

    release_id(assignment)  # now, while the host is still importing
    return Grader(assignment, key.read(assignment, key_file), launcher)
