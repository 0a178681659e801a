"""Marks every notebook task on one run of the notebook.

A private check runs at its place in that run, as it did for the tool that it came from. If student
code was then given anything of it, that code could repeat it in an error. So whatever a student is
to be told comes from another run, with the public checks alone. Right work needs no such run.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from grader.checks.assignment import Assignment
from grader.checks.key import NotebookKey
from grader.checks.notebook_task import NotebookTask
from grader.checks.variable import Variable
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import CheckVerdict
from grader.grading.notebook import tests, variables
from grader.grading.notebook.running import NotebookRun, Visit, ends_of_answers
from grader.grading.notebook.verdicts import TaskVerdict
from grader.submission.notebook import Notebook

TaskVerdicts = dict[str, TaskVerdict]  # by task, in the assignment's order


@dataclass(frozen=True)
class Scheme:
    """The checks to run, and the keys to them. `hidden` is None for a student's own run."""

    assignment: Assignment  # with its private checks, if there is a hidden key
    public: NotebookKey
    hidden: NotebookKey | None
    data: Mapping[str, bytes]

    def open_run(self, session: Session, notebook: Notebook) -> NotebookRun:
        """Prepare a run of a notebook, with the seed and the files that these checks need."""
        assignment = self.assignment
        seed = assignment.imports.seed if assignment.imports else None
        secret_seed = assignment.hidden_imports.seed if assignment.hidden_imports else None
        files = assignment.testers_files
        run = NotebookRun(
            session, notebook, self.data, testers_files=files, seed=secret_seed or seed
        )
        run.has_seen_secrets = secret_seed is not None
        return run

    @property
    def permits(self) -> dict[str, list[str]]:
        """What each test did with the reference's objects, in either of its runs."""
        found = dict(self.public.permits)
        for test, permits in self.hidden.permits.items() if self.hidden else ():
            found[test] = [*permits, *found.get(test, [])]
        return found


def mark(
    scheme: Scheme,
    run: NotebookRun,
    selected: Collection[str],
    moved: Mapping[str, int] | None = None,
) -> TaskVerdicts:
    """Mark the selected tasks, and all those above them, on which they may depend.

    `moved` gives some tasks another position than the usual one.
    """
    every = list(scheme.assignment.notebook_tasks.values())
    last = max(index for index, task in enumerate(every) if task.name in selected)
    notebook, ends = run.notebook, ends_of_answers(run.notebook, every) | dict(moved or {})
    furthest = max(ends[name] for name in selected)
    permits = scheme.permits
    planned: dict[NotebookTask, list[Visit]] = {}
    for task in every[: last + 1]:
        end = min(ends[task.name], furthest)
        if isinstance(task, Variable):
            planned[task] = variables.visits(task, notebook, end, scheme.public, scheme.hidden)
        else:
            planned[task] = tests.visits(task, end, permits, scheme.public.permits)
    found = run.visit([visit for visits in planned.values() for visit in visits])
    verdicts = {}
    for task, visits in planned.items():
        results = [found[visit] for visit in visits]
        if isinstance(task, Variable):
            verdicts[task.name] = variables.verdict(task, notebook, results)
        else:
            verdicts[task.name] = tests.verdict(task, min(ends[task.name], furthest), results)
    return verdicts


def with_first_answers(scheme: Scheme, run: NotebookRun, verdicts: TaskVerdicts) -> TaskVerdicts:
    """Give full marks to an imported task that was right until a later cell reused its names.

    That is tried where there is no check cell to say which value is meant. The later value must
    fail a visible test, or this would allow two guesses at a hidden one.
    """
    notebook, moved = run.notebook, {}
    for name, marked in verdicts.items():
        task = marked.task
        if isinstance(task, Variable) or notebook.has_a_check_cell(name) or notebook.is_history:
            continue
        first = notebook.end_of_first_answer(task.names)
        if first is None or not any(map(_is_told, marked.lost)):
            continue
        if any(first <= index < marked.position for index in notebook.setters(task.names)):
            moved[name] = first
    if not moved:
        return verdicts
    with scheme.open_run(run.session, notebook) as other:
        again = mark(scheme, other, moved, moved)
    return verdicts | {name: again[name] for name in moved if not again[name].lost}


def needs_a_public_run(scheme: Scheme, run: NotebookRun, verdicts: TaskVerdicts) -> bool:
    """Say whether the student cannot yet be told of a failure without risk to a private check."""
    public = scheme.public.covers()
    is_any_lost = any(marked.lost for marked in verdicts.values())
    for marked in verdicts.values():
        judged = {checked.check.id for checked in marked.checks}
        if any(check.id in public and check.id not in judged for check in marked.task.checks):
            return True
        if run.has_seen_secrets and any(_is_told(checked) for checked in marked.lost):
            return True
    return is_any_lost and run.has_errors_since


def combined(secret: TaskVerdicts, public: TaskVerdicts) -> TaskVerdicts:
    """Return the verdicts of the first run, with each public failure as the second run found it."""
    verdicts = {}
    for name, first in secret.items():
        second = public[name]
        checks = {checked.check.id: checked for checked in second.checks}
        for checked in first.checks:
            if checked.passed or not _is_told(checked):
                checks[checked.check.id] = checked
        outcomes = first.outcomes | second.outcomes
        verdicts[name] = replace(first, checks=tuple(checks.values()), outcomes=outcomes)
    return verdicts


def _is_told(checked: CheckVerdict) -> bool:
    return not (checked.private or checked.hidden)
