"""Runs an author's own code in a worker, so that its functions can be called without marking."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from grader.authoring.keys import weights
from grader.checks import course
from grader.checks.assignment import Assignment
from grader.checks.check import Check
from grader.checks.draw import Inputs
from grader.checks.layout import Sources
from grader.checks.proxy import FunctionProxy, Others, Version
from grader.checks.task import Task
from grader.errors import GradeError
from grader.grading.marking.helpers import may_call, stand_in_for
from grader.grading.marking.session import Session
from grader.runner.launcher import Launcher
from grader.runner.protocol import StandIn
from grader.runner.remote import Budget
from grader.submission.compiled import Compiled
from grader.submission.files import Submission, from_memory
from grader.values.tensors import TORCH


def as_submission(assignment: Assignment, source: Sources) -> Submission:
    """Wrap a solution's modules as a submission, as if a student had handed them in."""
    return from_memory(assignment.stub.name, {path: text.encode() for path, text in source.items()})


class Solution:
    """The reference, an alternative or a mistake, loaded so that its tasks can be called.

    Use it in a `with` block, which stops its workers at the end.
    """

    def __init__(
        self,
        assignment: Assignment,
        source: Sources,
        launcher: Launcher,
        *,
        seeds_each_call: bool = True,
    ) -> None:
        self.seeds_each_call = seeds_each_call
        self._tasks = assignment.tasks
        submission, names = as_submission(assignment, source), course.names_of(assignment)
        self._session = Session(
            assignment,
            names,
            submission,
            launcher,
            assignment.data,
            seeds_each_call=seeds_each_call,
        )

    def proxy(
        self, task: Task, seconds: float | None = None, others: Others | None = None
    ) -> FunctionProxy:
        """Make a proxy for this solution's function for `task`, with `seconds` of CPU time.

        A rule may also call another task's function. `others` is the callback that makes a proxy
        for that function, which by default also comes from this solution.
        """
        return self._proxy(task, self._session.runner.budget(seconds), others or self.other)

    def other(self, name: str, _: Version, budget: Budget) -> FunctionProxy:
        """Return a proxy for this solution's function for the task `name`.

        This is called when a rule asks for another task's function with `f.using(task)`.
        """
        return self._proxy(self._tasks[name], budget, self.other)

    def with_weights(self, task: Task, inputs: Inputs, check: Check | None = None) -> Inputs:
        """Return a case's inputs, with weights added if the task is a method of an `nn.Module`.

        If the case is for a `check`, they are added only if that needs them.
        """
        if not (task.signature.method and TORCH in self._session.assignment.preload):
            return inputs
        if check is None:
            return weights.added(self.proxy(task), inputs)
        reference = partial(self.proxy, task, check.seconds)
        return weights.added_if_needed(self._session.assignment, check, reference, inputs)

    def recording(self, task: Task, helpers: Sequence[Task], budget: Budget) -> FunctionProxy:
        """Make a proxy for the task's function that records its calls of `helpers`."""
        stand_ins: dict[str, list[StandIn]] = {}
        for helper in helpers:
            name = self._compiled(helper).definition.name
            stand_ins.setdefault(name, []).append(stand_in_for(helper, "recording"))
        program = self._session.with_stand_ins(self._compiled(task), stand_ins)
        remote = self._session.runner.remote(program)
        return FunctionProxy(task.signature, remote, budget, self.other)

    def may_call(self, task: Task, helper: Task) -> bool:
        """Say whether this solution's code for `task` mentions the function or method `helper`."""
        name = self._compiled(helper).definition.name
        return may_call(self._session, task, self._compiled(task), helper, [name])

    def _proxy(self, task: Task, budget: Budget, others: Others) -> FunctionProxy:
        remote = self._session.runner.remote(self._compiled(task).program)
        return FunctionProxy(task.signature, remote, budget, others)

    def _compiled(self, task: Task) -> Compiled:
        """Compile the slice of the source that a task needs."""
        found = self._session.definitions(task)
        if not found:
            noun = "class" if task.signature.owner else "function"
            raise GradeError(
                f"{task.where}: The reference has no {noun} {task.signature.owner or task.name}."
            )
        return self._session.slice(found[0])

    def __enter__(self) -> "Solution":
        return self

    def __exit__(self, *_: Any) -> None:
        self._session.runner.close()
