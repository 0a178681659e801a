"""Grading from Python, and from inside a notebook."""

import html as escaping
import json
import os
import re
import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from grader.checks import course, key
from grader.grading.assembly import FailingCall
from grader.grading.grader import Grader, selected
from grader.grading.replay import call, loading
from grader.grading.report import html, words
from grader.result import Result
from grader.runner.launcher import Launcher
from grader.submission import files
from grader.submission.naming import Names
from grader.values import codec
from grader.values.code import built


class Report:
    """A graded submission. As the last value of a Jupyter cell, it shows the full report."""

    def __init__(self, result: Result, failing_call: FailingCall | None = None) -> None:
        self._result = result
        self._failing_call = failing_call
        self._time = datetime.now().astimezone()
        self.score = result.score
        self.max_score = result.max_score
        self.bonus = result.bonus
        self.full_marks = result.full_marks

    @property
    def inputs(self) -> dict[str, Any]:
        """Those of the first failing call, by name and in order, as fresh copies."""
        inputs = self._failing_call.inputs if self._failing_call else {}
        fresh: dict[str, Any] = built(codec.decode(codec.encode(inputs)), {})
        return fresh

    def to_dict(self) -> dict[str, Any]:
        """The object that `grade --json` prints."""
        data: dict[str, Any] = json.loads(json.dumps(self._result.to_dict()))
        return data

    def to_html(self) -> str:
        failing = self._failing_call
        replay = {failing.check.id: _how_to_replay(failing)} if failing and failing.inputs else {}
        return html.report(self._result, time=self._time, replay=replay)

    def __repr__(self) -> str:
        lines = [f"{self._result.assignment}: {words.mark(self._result)}"]
        for check in self._result.complaints()[:1]:
            lines += [check.message, *words.where_to_look(check)]
        return words.printable("\n".join(lines))

    def _repr_html_(self) -> str:
        # In a frame, so that the report's styles and the notebook's leave each other alone.
        return (
            '<div><iframe title="Grading report" sandbox style="width:100%;height:44rem;border:0" '
            f'srcdoc="{escaping.escape(self.to_html())}"></iframe></div>'
        )


def _how_to_replay(failing: FailingCall) -> str:
    how = "To try that call, keep this with `report = grade(…)`. `report.inputs` has its inputs"
    if not failing.task.signature.is_plain:
        return f"{how}."
    return f"{how}: `{failing.definition.name}(*report.inputs.values())`."


def grade(
    assignment: str,
    path: str | os.PathLike[str] | None = None,
    *,
    only: str | Sequence[str] | None = None,
) -> Report:
    """Grade a file or folder. With no path, in Jupyter, grade the cells that have been run.

    Raises GradeError for an unknown assignment or an unreadable submission.
    """
    with Launcher() as launcher:
        loaded = course.load(assignment, Path.cwd())
        launcher.preload(loaded.preload)
        grader = Grader(loaded, key.read(loaded), launcher)
        result, failing, *_ = grader.examine(_submission(grader.names, path), only)
        return Report(result, failing)


def load(
    assignment: str,
    path: str | os.PathLike[str] | None = None,
    *,
    only: str | Sequence[str] | None = None,
) -> SimpleNamespace:
    """The work's functions and classes, under the stub's names, without the script around them.

    This runs the work here, unconfined and with no limits, so use it only on your own.
    """
    loaded = course.load(assignment, Path.cwd())
    tasks = selected(list(loaded.tasks.values()), only, loaded.name)
    return loading.load(loaded, _submission(course.names_of(loaded), path), tasks)


def unpack(text: str) -> Any:
    """An input from a script that `grade debug --write` made. It may hold code, as a script may."""
    return call.unpacked(text)


def _submission(names: Names, path: str | os.PathLike[str] | None) -> files.Submission:
    if path is not None:
        return files.from_path(Path(path))
    return _cells_run(names) or files.find_here(names, Path.cwd())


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
