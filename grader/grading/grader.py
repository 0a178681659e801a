"""Grades submissions: the one path for students, batches and validation."""

from typing import Literal

import numpy as np

from grader import course, private_checks
from grader.authoring.assignment import Assignment
from grader.authoring.task import Task
from grader.errors import GradeError
from grader.feedback.advice import Advice
from grader.feedback.adviser import Adviser
from grader.grading.assembly import assemble
from grader.key import Key
from grader.marking.hidden import mark_hidden
from grader.marking.private import mark_private
from grader.marking.public import mark_public
from grader.marking.session import Session
from grader.result import Result
from grader.runner.launcher import Launcher
from grader.submission.files import Submission
from grader.submission.naming import squashed


class Grader:
    def __init__(
        self,
        assignment: Assignment,
        key: Key,
        launcher: Launcher,
        *,
        feedback: Literal["full", "brief", "off"] = "full",
    ) -> None:
        self.assignment = assignment
        self.names = course.names_of(assignment)
        self._key = key
        self._launcher = launcher
        self._data = assignment.data
        self._whole = with_private_checks(assignment, key)
        self._adviser = None if feedback == "off" else Adviser(key, brief=feedback == "brief")

    def grade(self, submission: Submission, only: str | None = None) -> Result:
        tasks = self._selected(only)
        session = Session(
            self.assignment,
            self.names,
            submission,
            self._launcher,
            self._data,
            seeds_each_call=self._key.seeds_each_call,
        )
        with session, np.errstate(all="ignore"):
            verdicts = mark_public(session, self._key.public, tasks)
            advice = self._adviser.advise(session, verdicts, tasks) if self._adviser else Advice()
            if self._key.hidden:
                verdicts = mark_hidden(session, self._key.hidden, verdicts, tasks)
            if private := self._key.private:
                verdicts = mark_private(session, self._whole, private.suite, verdicts, tasks)
        return assemble(self.assignment, self._key, submission.name, tasks, verdicts, advice)

    def _selected(self, only: str | None) -> list[Task]:
        graded = self.assignment.graded
        if only is None:
            return graded
        exact = [task for task in graded if only in _names(task)]
        loose = [task for task in graded if squashed(only) in map(squashed, _names(task))]
        if not loose:
            names = ", ".join(task.name for task in graded)
            raise GradeError(f"{self.assignment.name} has no function {only}. It has: {names}.")
        return exact or loose


def with_private_checks(assignment: Assignment, key: Key) -> Assignment:
    if not key.private:
        return assignment
    return private_checks.added_from_key(assignment, key.private.files)


def _names(task: Task) -> tuple[str, ...]:
    """A class's name stands for all of its methods."""
    return task.name, *task.spellings, *task.signature.method
