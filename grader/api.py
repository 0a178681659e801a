"""Grading from Python, and from inside a notebook."""

import html as escaping
import json
import os
import re
import sys
from pathlib import Path
from typing import Any

from grader import course, key
from grader.grading.grader import Grader
from grader.report import html, words
from grader.result import Result
from grader.runner.launcher import Launcher
from grader.submission import files
from grader.submission.naming import Names


class Report:
    """A graded submission. As the last value of a Jupyter cell, it shows the full report."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self.score = result.score
        self.max_score = result.max_score
        self.bonus = result.bonus

    def to_dict(self) -> dict[str, Any]:
        """The object that `grade --json` prints."""
        data: dict[str, Any] = json.loads(json.dumps(self._result.to_dict()))
        return data

    def to_html(self) -> str:
        return html.report(self._result)

    def __repr__(self) -> str:
        messages = [check.message for check in self._result.complaints()[:1]]
        return words.printable(
            "\n".join([f"{self._result.assignment}: {words.mark(self._result)}", *messages])
        )

    def _repr_html_(self) -> str:
        # In a frame, so that the report's styles and the notebook's leave each other alone.
        return (
            '<div><iframe title="Grading report" sandbox style="width:100%;height:44rem;border:0" '
            f'srcdoc="{escaping.escape(self.to_html())}"></iframe></div>'
        )


def grade(
    assignment: str, path: str | os.PathLike[str] | None = None, *, only: str | None = None
) -> Report:
    """Grade a file or folder. With no path, in Jupyter, grade the cells that have been run.

    Raises GradeError for an unknown assignment or an unreadable submission.
    """
    with Launcher() as launcher:
        loaded = course.load(assignment, Path.cwd())
        launcher.preload(loaded.preload)
        grader = Grader(loaded, key.read(loaded), launcher)
        if path is not None:
            submission = files.from_path(Path(path))
        else:
            submission = _cells_run(grader.names) or files.find_here(grader.names, Path.cwd())
        return Report(grader.grade(submission, only))


def _cells_run(names: Names) -> files.Submission | None:
    """The kernel's history, so that unsaved work counts. Cell n is the one marked In [n]."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    history = shell.user_ns.get("In", [])[1:] if shell else []
    defined = re.findall(r"(?:def|class) +(\w+)", "\n".join(history))
    if not any(map(names.is_function, defined)):
        return None
    cells = [{"cell_type": "code", "source": source} for source in history]
    content = {"notebook.ipynb": json.dumps({"cells": cells}).encode()}
    return files.Submission("this notebook", tuple(content), Path.cwd(), content)
