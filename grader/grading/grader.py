"""Grades one submission. Students, batches and validation all take this path."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from grader.checks import course
from grader.checks.assignment import Assignment
from grader.checks.key import Key, Suite
from grader.checks.recording import HelperAnswers
from grader.checks.task import Task
from grader.errors import GradeError
from grader.grading.answers.finding import Answer, Finder
from grader.grading.assembly import (
    FailingCall,
    HiddenFailure,
    assemble,
    first_failing_call,
    hidden_failures,
    repairs,
)
from grader.grading.feedback.advice import Advice
from grader.grading.marking.libraries import (
    SeenCalls,
    under_library_rules,
    watch_public,
    watch_secret,
)
from grader.grading.marking.public import mark_public
from grader.grading.marking.secret import mark_hidden, mark_private
from grader.grading.marking.session import Session
from grader.grading.releases.identity import noting_older_release
from grader.result import Repair, Result
from grader.runner.launcher import Launcher
from grader.runner.machine import with_retries
from grader.submission.files import Submission
from grader.submission.naming import label, split_name, squashed

if TYPE_CHECKING:
    from grader.grading.feedback.adviser import Adviser


class Examined(NamedTuple):
    """A submission's result, plus details for `grade debug` and for course staff.

    The details include the first failing call and the failures on hidden cases.
    """

    result: Result
    failing_call: FailingCall | None
    hidden_failures: dict[str, HiddenFailure]
    repairs: dict[str, Repair]
    answers: dict[str, Answer]
    session: Session  # closed, but with the files as they were read


class Grader:
    """Grades any number of submissions to one assignment, with one key."""

    def __init__(
        self,
        assignment: Assignment,
        key: Key,
        launcher: Launcher,
        *,
        feedback: Literal["full", "brief", "off"] = "full",
        search: bool = True,
    ) -> None:
        self.assignment = assignment
        self.names = course.names_of(assignment)
        self._key = key
        self._launcher = launcher
        launcher.preload(key.frameworks or [])
        self._data = assignment.data
        self.finder = Finder(assignment)
        self._whole = with_private_checks(assignment, key)
        # Apart, so that no hidden case's records can be asked for while the advice is made.
        self._public_answers = _helper_answers(key.public)
        secret = key.hidden | key.private.suite if key.private else key.hidden
        self._secret_answers = _helper_answers(secret)
        self._feedback = feedback
        self._search = search and assignment.search
        self._notebooks = None
        if key.notebook:
            # Other assignments need not wait for this import.
            from grader.grading.notebook.grading import NotebookGrader

            self._notebooks = NotebookGrader(
                assignment,
                self._whole,
                key,
                launcher,
                self._data,
                search=self._search and feedback == "full",
            )

    @cached_property
    def _adviser(self) -> "Adviser | None":
        """The `Adviser`, whose module is imported on first use, or None if feedback is off."""
        if self._feedback == "off":
            return None
        from grader.grading.feedback.adviser import Adviser

        return Adviser(self._key, brief=self._feedback == "brief", search=self._search)

    def warm_up(self) -> None:
        """Import the feedback modules ahead of time, so that the first grading is quicker."""
        _ = self._adviser

    def grade(self, submission: Submission, only: str | Sequence[str] | None = None) -> Result:
        """Grade one submission, or `only` some of its functions."""
        return self.examine(submission, only).result

    def examine(
        self,
        submission: Submission,
        only: str | Sequence[str] | None = None,
        *,
        on_marks: Callable[[Result], None] | None = None,
        on_work: Callable[[str], None] | None = None,
    ) -> Examined:
        """Grade one submission, and return the result with details for debuggers and staff.

        `only` names the functions to grade, and by default is all of them. `on_marks` is called
        once the marks are final, which may be before the advice is ready. `on_work` is called
        often, with the name of the function that is running.
        """
        tasks, notebook_tasks = _selected_of_both(self.assignment, only)
        session = Session(
            self.assignment,
            self.names,
            submission,
            self._launcher,
            self._data,
            seeds_each_call=self._key.seeds_each_call,
        )
        session.runner.on_work = on_work
        session.answer_helpers_from(self._public_answers)
        answers = {} if only else self.finder.answers(submission)
        questions = self.finder.results(submission, answers)
        result = partial(assemble, self.assignment, self._key, submission.name, tasks, questions)
        with session, np.errstate(all="ignore"):
            verdicts = mark_public(session, self._key.public, tasks)
            seen = watch_public(session, verdicts)
            if on_marks and not (self._key.is_private or self._key.private or notebook_tasks):
                on_marks(
                    result(under_library_rules(session, verdicts, seen, SeenCalls()), Advice())
                )
                on_marks = None
            # The advice is made before any hidden case has been run, so it can hold nothing of one.
            advice = self._adviser.advise(session, verdicts, tasks) if self._adviser else Advice()
            in_notebook = None
            if self._notebooks and notebook_tasks:
                in_notebook = self._notebooks.grade(session, self.names, notebook_tasks)
            session.take_requests()  # The adviser's calls count for no library rule.
            session.answer_helpers_from(self._secret_answers)
            if self._key.hidden:
                verdicts = mark_hidden(session, self._key.hidden, verdicts, tasks)
            if private := self._key.private:
                verdicts = mark_private(session, self._whole, private.suite, verdicts, tasks)
            verdicts = under_library_rules(session, verdicts, seen, watch_secret(session))
        final = result(verdicts, advice)
        if any(check.status != "passed" for check in final.checks):
            from grader.grading.circumstances import with_circumstances  # Right work need not wait.

            final = with_circumstances(final, verdicts, session, self._key)
        call = first_failing_call(final, verdicts, advice, self.assignment.preload)
        for_staff = hidden_failures(session, verdicts)
        if in_notebook:
            final, for_staff = in_notebook.added_to(final), for_staff | in_notebook.hidden_failures
        if on_marks:
            on_marks(final)
        return Examined(final, call, for_staff, repairs(advice), answers, session)


def _helper_answers(suite: Suite) -> HelperAnswers:
    return HelperAnswers({check: one.helper_calls or b"" for check, one in suite.items()})


def _selected_of_both(
    assignment: Assignment, only: str | Sequence[str] | None
) -> tuple[list[Task], list[str]]:
    """Return the function tasks that `only` names, and the names of the notebook tasks."""
    others = list(assignment.notebook_tasks)
    if not (only and others):
        return selected(assignment.graded, only, assignment.name), others
    tasks: list[Task] = []
    chosen: list[str] = []
    for name in [only] if isinstance(only, str) else only:
        loose = [other for other in others if squashed(other) == squashed(label(name))]
        chosen += [name] if name in others else loose
        if any(squashed(name) in map(squashed, _names(task)) for task in assignment.graded):
            tasks += selected(assignment.graded, name, assignment.name)
        elif not (loose or name in others):
            known = ", ".join(assignment.graded_names)
            raise GradeError(f"{assignment.name} has no task {name}. It has: {known}.")
    return [task for task in assignment.graded if task in tasks], chosen


def selected(
    tasks: Sequence[Task], only: str | Sequence[str] | None, assignment: str
) -> list[Task]:
    """Return the tasks that `only` names, or all of them if it names none."""
    if not only:
        return list(tasks)
    wanted = [only] if isinstance(only, str) else only
    chosen = set()
    for name in wanted:
        exact = [task for task in tasks if name in _names(task)]
        loose = [task for task in tasks if squashed(name) in map(squashed, _names(task))]
        if not loose:
            names = ", ".join(task.name for task in tasks)
            raise GradeError(f"{assignment} has no function {name}. It has: {names}.")
        chosen.update(exact or loose)
    return [task for task in tasks if task in chosen]


def with_private_checks(assignment: Assignment, key: Key) -> Assignment:
    """Return the assignment with the private checks that this key holds, if it holds any."""
    if not key.private:
        return assignment
    return course.added_from_key(assignment, key.private.files)


def _names(task: Task) -> tuple[str, ...]:
    """List the names that select a task. A class's name selects all of its methods."""
    plain, owner = split_name(task.name)[1], task.signature.owner or task.name
    return task.name, plain, owner, *task.spellings, *task.signature.method


def examine_for_good(grader: Grader, submission: Submission) -> Examined:
    """Grade a submission for its official mark, retrying if the machine may have been at fault.

    Raise MachineFault if the machine keeps failing.
    """
    examine = partial(grader.examine, submission)
    examined = with_retries(examine)
    if examined.session.runner.suspected:
        # A trial found nothing wrong, but a shortage may have passed by then. What happens a
        # second time on a sound machine is the student's own doing.
        examined = with_retries(examine)
    return examined._replace(result=noting_older_release(examined.result, submission))
