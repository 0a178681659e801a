"""Grading from Python, and from inside a notebook.

Each function imports what it needs, so that `grade` can start its workers before the slow imports.
"""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from grader.grading.kernel.warm import WarmGraders
from grader.grading.startup import open_grader
from grader.submission import kernel

if TYPE_CHECKING:
    from grader.grading.grader import Grader
    from grader.grading.report.student import HandIn, Report

kernel.history()  # From now on, in a notebook, each run is recorded with its cell.
_warm = WarmGraders()
_fetched_into: dict[str, Path] = {}  # by assignment, since a notebook may change its folder later


def fetch(address: str | os.PathLike[str]) -> None:
    """Get an assignment's checks and data into the current folder, or bring them up to date.

    `address` is the HTTPS address or the path of a release's zip, or the path of its folder. No
    file that you have changed is replaced. Raises GradeError if it cannot be had, and there is no
    earlier copy to go on with.
    """
    from grader.grading.releases import updates

    name = updates.fetch(os.fspath(address), Path.cwd(), print)
    _fetched_into[name] = Path.cwd()


def grade(
    assignment: str,
    path: str | os.PathLike[str] | None = None,
    *,
    only: str | Sequence[str] | None = None,
) -> "Report":
    """Grade a file or folder. With no path, in Jupyter or Colab, grade the running notebook.

    `only` names the tasks to grade, and the default is all of them. Raises GradeError for an
    unknown assignment or an unreadable submission.
    """
    with _grader_for(assignment) as grader:
        from grader.grading.kernel.numbering import as_on_screen
        from grader.grading.report.student import Report
        from grader.submission import own_work

        submission = own_work.in_notebook_or_files(grader.names, _as_path(path))
        result, failing_call, *_ = grader.examine(submission, only)
        for file, notebook in submission.files.items():  # Only a running notebook is in memory.
            result = as_on_screen(result, file, notebook)
        return Report(result, failing_call, only)


def hand_in(assignment: str) -> "HandIn":
    """Grade the running notebook as it would be handed in, and make the one file to hand in.

    The result says what is unanswered, failing or unsaved. Its `path` is that file, or None while
    the notebook has changes that are not saved.
    """
    with _grader_for(assignment) as grader:
        from grader.grading.kernel.hand_in import prepare

        return prepare(grader)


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

    loaded = course.load(assignment, _fetched_into.get(assignment, Path.cwd()))
    tasks = selected(list(loaded.tasks.values()), only, loaded.name)
    submission = own_work.in_notebook_or_files(course.names_of(loaded), _as_path(path))
    return loading.load(loaded, submission, tasks)


def unpack(text: str) -> Any:
    """Decode an input that `grade debug --write` embedded in a script. Decoding may run code."""
    from grader.grading.replay import inputs

    return inputs.unpacked(text)


def _grader_for(assignment: str) -> AbstractContextManager["Grader"]:
    """Open a grader. In a notebook, its host stays warm for the next call."""
    if kernel.history() is None:
        return open_grader(assignment)
    here = _fetched_into.get(assignment, Path.cwd())
    return nullcontext(_warm.grader(assignment, here, print))


def _as_path(path: str | os.PathLike[str] | None) -> Path | None:
    return None if path is None else Path(path)
