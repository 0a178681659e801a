"""Grading from Python, and from inside a notebook.

Each function imports what it needs, so that `grade` can start its workers before the slow imports.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from grader.grading.startup import open_grader

if TYPE_CHECKING:
    from grader.grading.report.student import Report


def grade(
    assignment: str,
    path: str | os.PathLike[str] | None = None,
    *,
    only: str | Sequence[str] | None = None,
) -> "Report":
    """Grade a file or folder. With no path, in Jupyter, grade the cells that have been run.

    `only` names the tasks to grade, and the default is all of them. Raises GradeError for an
    unknown assignment or an unreadable submission.
    """
    with open_grader(assignment) as grader:
        from grader.grading.report.student import Report
        from grader.submission import own_work

        submission = own_work.in_notebook_or_files(grader.names, _as_path(path))
        examined = grader.examine(submission, only)
        return Report(examined.result, examined.failing_call)


def load(
    assignment: str,
    path: str | os.PathLike[str] | None = None,
    *,
    only: str | Sequence[str] | None = None,
) -> SimpleNamespace:
    """Load a submission's functions and classes, under the names that the assignment asks for.

    Code that they do not need is not run. `only` names the tasks to load. The submission runs in
    this process, with no sandbox and no limits, so use this only on code that you wrote.
    """
    from grader.checks import course
    from grader.grading.grader import selected
    from grader.grading.replay import loading
    from grader.submission import own_work

    loaded = course.load(assignment, Path.cwd())
    tasks = selected(list(loaded.tasks.values()), only, loaded.name)
    submission = own_work.in_notebook_or_files(course.names_of(loaded), _as_path(path))
    return loading.load(loaded, submission, tasks)


def unpack(text: str) -> Any:
    """Decode an input that `grade debug --write` embedded in a script. Decoding may run code."""
    from grader.grading.replay import inputs

    return inputs.unpacked(text)


def _as_path(path: str | os.PathLike[str] | None) -> Path | None:
    return None if path is None else Path(path)
