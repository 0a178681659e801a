"""Hands a student their report: as a file from the command, or as an object in Python."""

import html as escaping
import json
from datetime import datetime
from pathlib import Path
from typing import Any

from grader.files import write
from grader.grading.assembly import FailingCall
from grader.grading.report import changes, html, words
from grader.result import Result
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
        """Fresh copies of the inputs of the first failing call, by name and in order."""
        inputs = self._failing_call.inputs if self._failing_call else {}
        fresh: dict[str, Any] = built(codec.decode(codec.encode(inputs)), {})
        return fresh

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `grade --json` prints."""
        data: dict[str, Any] = json.loads(json.dumps(self._result.to_dict()))
        return data

    def to_html(self) -> str:
        """Return the full report as a page of HTML."""
        failing = self._failing_call
        replay = {failing.check.id: _how_to_replay(failing)} if failing and failing.inputs else {}
        return html.report(self._result, time=self._time, replay=replay)

    def __repr__(self) -> str:
        lines = [f"{self._result.assignment}: {words.mark(self._result)}"]
        for check in self._result.complaints()[:1]:
            lines += [check.message, *words.where_to_look(check)]
        for check in self._result.measurements():
            if check.can_do_better:
                lines.append(words.measured(check))
        return words.printable("\n".join(lines))

    def _repr_html_(self) -> str:
        # In a frame, so that the report's styles and the notebook's leave each other alone.
        return (
            '<div><iframe title="Grading report" sandbox style="width:100%;height:44rem;border:0" '
            f'srcdoc="{escaping.escape(self.to_html())}"></iframe></div>'
        )


def write_report(path: Path, result: Result, folder: Path | None, replay: dict[str, str]) -> str:
    """Write the HTML report to `path`, and return a sentence on how the marks have changed.

    `folder` is the submission's folder. `replay` says, by check id, how to repeat the failing call.
    """
    work = changes.identity(result, folder)
    last = changes.last_marks(path, work)
    changed = changes.in_words(result, last)
    marks = changes.marks_now(result, work, last)
    now = datetime.now().astimezone()
    write(path, html.report(result, time=now, changes=changed, marks=marks, replay=replay))
    return changed


def _how_to_replay(failing: FailingCall) -> str:
    how = "To try that call, keep this with `report = grade(…)`. `report.inputs` has its inputs"
    if not failing.task.signature.is_plain:
        return f"{how}."
    return f"{how}: `{failing.definition.name}(*report.inputs.values())`."
