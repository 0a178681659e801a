"""Hands a student their report: as a file from the command, or as an object in Python."""

import json
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from grader.files import write
from grader.grading.assembly import FailingCall
from grader.grading.releases.identity import checked_with
from grader.grading.report import changes, html, words
from grader.result import CheckResult, Place, Result
from grader.values import codec
from grader.values.code import built


class Report:
    """A graded submission. As the last value of a Jupyter cell, it shows a short result."""

    def __init__(
        self,
        result: Result,
        failing_call: FailingCall | None = None,
        only: str | Sequence[str] | None = None,
    ) -> None:
        self._result = result
        self._tasks = only if isinstance(only, str) else ", ".join(only or ())
        self._failing_call = failing_call
        self._time = datetime.now().astimezone()
        self.score = result.score
        self.max_score = result.max_score
        self.bonus = result.bonus
        self.full_marks = result.full_marks
        self.release = result.release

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
        lines += [*self._what_else(), checked_with(self._result)]
        return words.printable("\n".join(lines))

    def _repr_html_(self) -> str:
        result, lines, places = self._result, self._what_else(), list[tuple[str, Place]]()
        symbol = words.STATUS[words.overall(list(result.checks))][0]
        for check in result.complaints()[:1]:
            label = "" if check.function == self._tasks else f"`{check.function}`: "
            lines.insert(0, label + check.message)
            places += [(words.lead_in(check, i), place) for i, place in enumerate(check.marked)]
            if check.place and not (places or check.is_untouched):
                places.append((words.lead_in(check, 0), check.place))
        if result.full_marks:
            symbol = words.STATUS["passed" if result.max_score else "right_form"][0]
        heading = f"{symbol} {self._tasks or result.assignment}: {words.mark(result)}"
        return _short(self, heading, lines, places, is_good=result.full_marks)

    def _what_else(self) -> list[str]:
        """List figures that could be better, notes, and what is unchecked or unanswered."""
        result = self._result
        lines = [words.measured(check) for check in result.measurements() if check.can_do_better]
        return [*lines, *result.notes, *_unchecked(result), *_unanswered(result)]


class HandIn:
    """What `hand_in` found. `path` is the file to hand in, or None if it would lack some work.

    `unsaved` has the numbers of the cells that were run, and that differ from the saved notebook.
    """

    def __init__(
        self,
        result: Result,
        path: Path | None,
        *,
        unsaved: Sequence[int] = (),
        saved_at: datetime | None = None,
    ) -> None:
        self.report = Report(result)
        self.path = path
        self._result = result
        self._unsaved = unsaved
        self._saved_at = saved_at

    def __repr__(self) -> str:
        lines = [self._heading(), *self._lines(), checked_with(self._result)]
        return words.printable("\n".join(lines))

    def _repr_html_(self) -> str:
        is_complete = self._result.full_marks and not _unanswered(self._result)
        is_good = is_complete and self.path is not None
        return _short(self.report, self._heading(), self._lines(), [], is_good=is_good)

    def _heading(self) -> str:
        if self.path is None:
            return "Not ready: save the notebook, and run this cell again."
        return f"Hand in {self.path.name}"

    def _lines(self) -> list[str]:
        result, lines = self._result, []
        if self._unsaved:
            cells = ", ".join(f"[{number}]" for number in self._unsaved)
            lines.append(
                f"The saved notebook differs from what you ran in {cells}. If you have edited a "
                "cell since you ran it, run it again before you save."
            )
        lines.append(f"{'Score' if self.path else 'Score as saved'}: {words.mark(result)}.")
        leads: dict[str, CheckResult] = {}
        for check in result.complaints():
            leads.setdefault(check.function, check)
        for name, check in leads.items():
            label = "" if check.message.startswith(f"`{name}`") else f"`{name}`. "
            failing = f"Failing: {label}{check.message}"
            lines.append(f"Not started: `{name}`." if check.is_untouched else failing)
        lines += _unchecked(result) + _unanswered(result)
        if self._saved_at:
            lines.append(
                f"It was saved at {self._saved_at:%H:%M:%S on %d %b}. If you have typed anything "
                "since, save and run this cell again."
            )
        return lines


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


def _unchecked(result: Result) -> list[str]:
    """Say which variables may still be wrong, though no check has failed."""
    tasks = [task for task in result.functions if words.standing(result, task) == "right_form"]
    if not tasks:
        return []
    names = ", ".join(f"`{task.name}`" for task in tasks)
    return [f"Right type and shape: {names}. Values are checked only after you hand in."]


def _unanswered(result: Result) -> list[str]:
    missing = [question for question in result.questions if not question.answered]
    return [f"Not answered: `{question.name}`. {question.message}" for question in missing]


def _short(
    report: Report,
    heading: str,
    lines: list[str],
    places: list[tuple[str, Place]],
    *,
    is_good: bool,
) -> str:
    """Render a few lines for a notebook's cell, with the full report folded away below them."""
    return html.render(
        "short.html",
        heading=heading,
        lines=lines,
        places=places,
        is_good=is_good,
        release=report.release,
        page=report.to_html(),
    )


def _how_to_replay(failing: FailingCall) -> str:
    how = "To try that call, keep this with `report = grade(…)`. `report.inputs` has its inputs"
    if not failing.task.signature.is_plain:
        return f"{how}."
    return f"{how}: `{failing.definition.name}(*report.inputs.values())`."
