"""The requirements and warnings of `grade validate` for variables and imported tests."""

import json
from collections.abc import Iterator
from functools import cached_property

from grader.authoring.keys import notebook_keys
from grader.authoring.keys.private import with_notebook_secrets
from grader.authoring.keys.solution import as_submission
from grader.authoring.workspace import Workspace
from grader.checks import course
from grader.checks.layout import Sources
from grader.checks.variable import Variable
from grader.grading.grader import Grader
from grader.result import Result
from grader.submission.files import Submission, from_memory
from grader.submission.text import cells_of, notebook_in

# A student who tries something out first is given other random numbers from there on.
_DRAWS = "import random, numpy; random.random(); numpy.random.rand(3); numpy.random.default_rng()"


class NotebookValidation:
    """Grades the author's own notebooks with every check on the notebook tasks, as a batch does."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._assignment = workspace.assignment
        tasks = workspace.assignment.notebook_tasks.values()
        self._variables = [task.name for task in tasks if isinstance(task, Variable)]

    def reference_losses(self) -> Iterator[str]:
        """Yield a message for each check that the reference fails, or passes only by chance."""
        work = notebook_keys.reference_work(self._assignment, self._workspace.solutions)
        losses = list(_losses(self._grade(work)))
        yield from losses
        if self._variables and not losses:
            for name in self._variables_lost(self._grade(_after_other_draws(work))):
                yield (
                    f"`{name}` depends on chance, so right work could lose it. Have students give "
                    "a seed, such as random_state=0, or widen its tolerance."
                )

    def losses_of(self, alternative: Sources) -> Iterator[str]:
        """Yield a message for each check that another right solution fails."""
        yield from _losses(self._grade(as_submission(self._assignment, alternative)))

    def stub_gains(self) -> Iterator[str]:
        """Yield a message for each variable on which the stub earns points."""
        for task in self._stubs_result.functions if self._variables else ():
            if task.score and task.name in self._variables:
                yield f"The stub earns {task.score:g} points from `{task.name}`."

    def warnings(self) -> Iterator[str]:
        """Yield a warning if a blank notebook earns points. Otter and nbgrader allow that too."""
        earning = [task for task in self._stubs_result.functions if task.score]
        named = [f"{task.name} ({task.score:g} of {task.max_score:g})" for task in earning]
        if named and self._assignment.imports:
            yield f"the untouched stub earns points from the tests of {', '.join(named)}."

    @cached_property
    def _grader(self) -> Grader:
        return self._workspace.grader(with_notebook_secrets(self._workspace, "validate"), "brief")

    @cached_property
    def _stubs_result(self) -> Result:
        assignment = self._assignment
        notebook = assignment.stub.with_suffix(".ipynb")
        if not notebook.is_file():
            return self._grade(as_submission(assignment, course.stub_of(assignment)))
        return self._grade(from_memory(notebook.name, {notebook.name: notebook.read_bytes()}))

    def _grade(self, work: Submission) -> Result:
        return self._grader.grade(work, list(self._assignment.notebook_tasks))

    def _variables_lost(self, result: Result) -> list[str]:
        lost = [check.function for check in result.checks if check.status != "passed"]
        return [name for name in self._variables if name in lost][:1]


def _losses(result: Result) -> Iterator[str]:
    for check in result.checks:
        if check.status != "passed" and not check.cause:
            yield f"It loses {check.id}: {check.message}"


def _after_other_draws(work: Submission) -> Submission:
    """Return a notebook or a script that draws some random numbers before it does anything else."""
    content = work.files[work.name].decode()
    if work.name.endswith(".ipynb"):
        sources = [_DRAWS, *(cell.source for cell in cells_of(notebook_in(work.name, content)))]
        content = json.dumps({"cells": [{"cell_type": "code", "source": one} for one in sources]})
    else:
        content = f"{_DRAWS}\n{content}"
    return from_memory(work.name, work.files | {work.name: content.encode()})
