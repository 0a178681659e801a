"""Takes a submission's notebook tasks from its files to their part of the `Result`."""

from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field

from msgspec.structs import replace

from grader.checks import course
from grader.checks.assignment import Assignment
from grader.checks.imported import ImportedTest
from grader.checks.key import Key, NotebookKey
from grader.checks.variable import Variable
from grader.grading.assembly import HiddenFailure, reason_code
from grader.grading.circumstances import of_errors
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import CheckVerdict
from grader.grading.notebook import marking, origins, tests
from grader.grading.notebook.explaining import Diagnosis, Explainer
from grader.grading.notebook.marking import Scheme
from grader.grading.notebook.running import NotebookRun
from grader.grading.notebook.searching import Searcher
from grader.grading.notebook.verdicts import TaskVerdict
from grader.grading.wording import in_words
from grader.result import CheckResult, Evidence, FunctionResult, Result
from grader.runner.launcher import Launcher
from grader.runner.notebook_protocol import WORKER_MODULE
from grader.submission import notebook as reading
from grader.submission.naming import Names

_MOST_LINES = 60  # of one task's code, in a report


@dataclass
class NotebookMarks:
    """The marks and the advice for the notebook tasks of one submission."""

    checks: list[CheckResult] = field(default_factory=list)
    functions: list[FunctionResult] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    hidden_failures: dict[str, HiddenFailure] = field(default_factory=dict)

    def added_to(self, result: Result) -> Result:
        """Return a result with these marks too. A task and a function of one name share a row."""
        functions = {function.name: function for function in result.functions}
        for own in self.functions:
            other = functions.get(own.name) or replace(own, score=0, max_score=0)
            functions[own.name] = replace(
                other,
                score=round(other.score + own.score, 6),
                max_score=round(other.max_score + own.max_score, 6),
                not_yet_graded=own.not_yet_graded,
            )
        is_graded = result.score is not None
        is_graded &= all(check.status != "grader_error" for check in self.checks)
        score = (result.score or 0) + sum(check.score for check in self.checks)
        withheld = [one.not_yet_graded for one in functions.values() if not one.extra]
        return replace(
            result,
            score=round(score, 4) if is_graded else None,
            max_score=round(result.max_score + sum(check.max_score for check in self.checks), 4),
            not_yet_graded=round(sum(withheld), 4),
            checks=(*result.checks, *self.checks),
            functions=tuple(functions.values()),
            notes=tuple(dict.fromkeys([*result.notes, *self.notes])),
        )


class NotebookGrader:
    """Grades the notebook tasks of any number of submissions, with one key.

    `whole` is the assignment with whatever private checks the key holds.
    """

    def __init__(
        self,
        assignment: Assignment,
        whole: Assignment,
        key: Key,
        launcher: Launcher,
        data: Mapping[str, bytes],
        *,
        search: bool,
    ) -> None:
        public, hidden = key.notebook or NotebookKey(), key.hidden_notebook or None
        launcher.preload([WORKER_MODULE, *public.libraries, *(hidden.libraries if hidden else ())])
        self._key = key
        self._public = Scheme(assignment, public, None, data)
        self._scheme = Scheme(whole, public, hidden, data) if hidden else self._public
        self._search = search
        self._given: set[str] = set()
        for text in course.stub_of(assignment).values():
            self._given.update(line.strip() for line in text.split("\n"))

    def grade(self, session: Session, names: Names, selected: Collection[str]) -> NotebookMarks:
        """Run the submission's notebook or script, and mark and explain the selected tasks."""
        notebook = reading.choose(session.project, session.submission, names)
        marks = NotebookMarks()
        with ExitStack() as stack:
            run = stack.enter_context(self._scheme.open_run(session, notebook))
            verdicts = marking.mark(self._scheme, run, selected)
            if marking.needs_a_public_run(self._scheme, run, verdicts):
                run.workers.close()
                run = stack.enter_context(self._public.open_run(session, notebook))
                verdicts = marking.combined(verdicts, marking.mark(self._public, run, selected))
            verdicts = marking.with_first_answers(self._scheme, run, verdicts)
            verdicts = {name: tests.all_or_nothing(marked) for name, marked in verdicts.items()}
            searcher = Searcher(run, self._key, self._public.permits) if self._search else None
            explainer = Explainer(run, verdicts, self._given, searcher)
            for name, marked in verdicts.items():
                diagnosis = explainer.diagnose(marked, is_shown=name in selected)
                if name in selected:
                    self._add(marks, marked, diagnosis, run)
        return marks

    def _add(
        self, marks: NotebookMarks, marked: TaskVerdict, diagnosis: Diagnosis, run: NotebookRun
    ) -> None:
        """Add one task's results and notes to `marks`."""
        task, notebook = marked.task, run.notebook
        circumstances = (
            ()
            if diagnosis.is_untouched
            else of_errors(diagnosis.errors, run.session, notebook.module, self._key)
        )
        for checked in marked.checks:
            result = _result(task.name, checked, diagnosis)
            marks.checks.append(
                result if checked.passed else replace(result, circumstances=circumstances)
            )
            if (checked.private or checked.hidden) and not checked.passed:
                marks.hidden_failures[checked.check.id] = _for_staff(checked.in_secret or checked)
            is_told = checked.passed and not checked.private
            test = checked.check
            if is_told and isinstance(test, ImportedTest) and test.stored.success_message:
                marks.notes.append(f"`{task.name}`: {test.stored.success_message}")
        lines = [
            line for index in sorted(diagnosis.steps) for line in origins.lines_of(notebook, index)
        ]
        run_here = {checked.check.id for checked in marked.checks}
        withheld = sum(check.points for check in task.checks if check.id not in run_here)
        if not self._key.private:
            withheld += (self._key.withheld or {}).get(task.name, 0)
        marks.functions.append(
            FunctionResult(
                name=task.name,
                score=round(sum(checked.score for checked in marked.checks), 6),
                max_score=round(sum(checked.check.points for checked in marked.checks), 6),
                extra=False,
                not_yet_graded=round(withheld, 6),
                listing=tuple(dict.fromkeys(lines))[:_MOST_LINES],
            )
        )
        if isinstance(task, Variable) and marked.checks[0].passed:
            marks.notes += _on_later_values(task, marked.position, run)
        elif not all(checked.passed or checked.private for checked in marked.checks):
            marks.notes += _on_later_attempts(marked, run)


def _result(task: str, checked: CheckVerdict, diagnosis: Diagnosis) -> CheckResult:
    check = CheckResult(
        id=checked.check.id,
        function=task,
        kind=checked.check.kind,
        title=checked.check.title,
        status=checked.status,
        score=checked.score,
        max_score=checked.check.points,
        hidden=checked.hidden and not checked.passed,
        private=checked.private,
        measured=checked.measured,
    )
    said = diagnosis.explanations.get(checked.check.id)
    if said is None:
        return check
    status = "failed" if checked.status == "not_attempted" else checked.status
    return replace(
        check,
        status="not_attempted" if diagnosis.is_untouched else status,
        reason=reason_code(checked),
        message=said.message,
        cause=said.cause,
        place=next(iter(said.suspects), said.place),
        suspects=tuple(said.suspects),
        clues=tuple(said.suspects.values()),
        evidence=said.evidence,
    )


def _for_staff(checked: CheckVerdict) -> HiddenFailure:
    """Describe a failure on a private check in full."""
    failure, check = checked.failure, checked.check
    if failure is None:
        return HiddenFailure(f"The check itself failed: {checked.error!r}")
    message, source = in_words(failure.reason), ""
    if checked.raised:
        message += f" It raised {checked.raised.type}: {checked.raised.message}"
    if isinstance(check, ImportedTest):
        message, source = f"{message} {check.stored.failure_message}", check.stored.code.source
    evidence = Evidence(expected=failure.expected, actual=failure.shown_actual, test=source)
    return HiddenFailure(message.strip(), evidence)


def _on_later_values(variable: Variable, position: int, run: NotebookRun) -> list[str]:
    """Tell a student who has typed another answer further down that it is not the one marked."""
    notebook, name = run.notebook, variable.name
    later = [index for index in notebook.setters([name]) if index >= position]
    typed = [index for index in later if not notebook.steps[index].reads]
    makers = origins.makers(notebook, name, position)
    if not (typed and makers):
        return []
    counted, other = (origins.place_of(notebook, index, name) for index in (makers[0], typed[0]))
    return [f"Your answer for `{name}` is the one at {counted}. It is set again at {other}."]


def _on_later_attempts(marked: TaskVerdict, run: NotebookRun) -> list[str]:
    """Tell a student who has tried again right below a failing check that this does not count."""
    notebook, task = run.notebook, marked.task
    # A variable's later values are looked at too.
    if isinstance(task, Variable) or marked.position not in notebook.setters(task.names):
        return []
    place = origins.place_of(notebook, marked.position)
    return [f"{place} is below the check of `{task.name}`. To make it count, move it up."]
