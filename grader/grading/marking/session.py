"""One submission, opened: its files read, its functions found, and a runner to call them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from grader.checks.assignment import Assignment
from grader.checks.key import Suite
from grader.checks.recording import HelperAnswers
from grader.checks.task import Task
from grader.grading.marking.verdict import Verdicts
from grader.runner.launcher import Launcher
from grader.runner.protocol import Outcome, Program, StandIn
from grader.runner.remote import Remote, Request
from grader.runner.runner import Runner
from grader.submission.compiled import Compiled
from grader.submission.definition import Definition
from grader.submission.files import Submission
from grader.submission.locate import Locator
from grader.submission.naming import Names
from grader.submission.packages import arranged
from grader.submission.project import Project
from grader.submission.slicing import compile_slice


@dataclass(frozen=True)
class _Logged:
    """Forwards requests to `remote`, and appends each request that is answered to `requests`."""

    remote: Remote
    requests: list[Request]

    def send(self, request: Request) -> list[Outcome]:
        outcomes = self.remote.send(request)
        self.requests.append(request)  # One that broke a limit is not kept.
        return outcomes


class Session:
    """A submission that is open for grading. Closing it ends its workers.

    `data` holds the assignment's data files, which the submission may expect beside it.
    """

    def __init__(
        self,
        assignment: Assignment,
        names: Names,
        submission: Submission,
        launcher: Launcher,
        data: Mapping[str, bytes] | None = None,
        *,
        seeds_each_call: bool = True,
    ) -> None:
        self.assignment = assignment
        self.submission = submission
        self.project = Project(arranged(submission, names))
        self.locator = Locator(self.project, names)
        self._homes = names.homes
        mentioned = {path: file for path, file in (data or {}).items() if self._mentions(path)}
        self.runner = Runner(
            launcher,
            assignment.limits,
            submission,
            mentioned,
            seeds_each_call=seeds_each_call,
            finds_stray_paths=self._has_a_line_with("/content")
            or self._has_a_line_with("drive/My"),
        )
        self.definitions = cache(self._definitions)
        self.slice = cache(self._slice)
        self._requests: dict[tuple[str, Program], list[Request]] = {}
        self.helper_answers = HelperAnswers({})

    def answer_helpers_from(self, answers: HelperAnswers) -> None:
        """Set the recorded answers that stand-ins will return from now on."""
        self.helper_answers = answers
        self.runner.answer_helper = answers.look_up

    def logged(self, task: Task, program: Program, remote: Remote) -> Remote:
        """Return `remote` wrapped to log its requests, or unchanged if there are no library rules.

        The logged requests are repeated later, to look for forbidden or flagged library calls.
        """
        if not self.assignment.every_library_rule:
            return remote
        return _Logged(remote, self._requests.setdefault((task.name, program), []))

    def take_requests(self) -> dict[tuple[str, Program], list[Request]]:
        """Return the logged requests, keyed by task name and program, and clear the log."""
        taken, self._requests = self._requests, {}
        return taken

    def namesakes(self, task: str) -> frozenset[str]:
        """Return the files in which this task's name means another function or class."""
        return self.locator.namesakes(self.assignment.tasks[task].spellings, task)

    def is_whole(self, task: Task, sliced: Compiled) -> bool:
        """Say whether a task's slice is all that there is to run, as in a stub's package.

        Its modules run whole, and were never meant as scripts.
        """
        program = sliced.program
        starts = {program.path, program.entry or program.path}
        return task.name in self._homes and starts <= set(program.imports.packaged)

    def with_stand_ins(self, compiled: Compiled, stand_ins: Mapping[str, list[StandIn]]) -> Program:
        """Return the compiled program with these stand-ins, which are keyed by helper name."""
        return compiled.with_stand_ins(self.project, stand_ins, self.namesakes)

    def _definitions(self, task: Task) -> list[Definition]:
        return [self.placed(task, definition) for definition in self._located(task)]

    def placed(self, task: Task, definition: Definition) -> Definition:
        """Return `definition` with its `earlier` field filled in.

        That field holds the student's definition of each task that is called first, to prepare the
        inputs of `task`. It leaves out methods, and the class that `task` belongs to.
        """
        earlier = []
        for signature in task.signature.after:
            if not signature.method and signature.name != task.signature.owner:
                found = self.definitions(self.assignment.tasks[signature.name])
                earlier.append((signature.name, found[0] if found else None))
        return replace(definition, earlier=tuple(earlier)) if earlier else definition

    def _located(self, task: Task) -> list[Definition]:
        """Find the student's definitions of a task.

        If the course supplied the function ready-made in a stub of one script, search only the
        files in which the student's graded code uses it. If there are none, search the files that
        define the graded functions.
        """
        if task.signature.owner or not task.given or task.name in self._homes:
            return self.locator.find(task.spellings, task.signature.method, task.name)
        found = [one for graded in self.assignment.graded for one in self._located(graded)]
        using: set[str] = set()
        for definition in found:
            for name in task.spellings:
                using.update(self.slice(definition).files_using(name))
        return self.locator.find_in(using or {one.module.path for one in found}, task.spellings)

    def _slice(self, definition: Definition) -> Compiled:
        return compile_slice(self.project, definition)

    def _mentions(self, path: str) -> bool:
        """Say whether the student's code has the name of this data file anywhere in it."""
        return self._has_a_line_with(path.rpartition("/")[2].partition(".")[0])

    def _has_a_line_with(self, text: str) -> bool:
        for module in (*self.project.candidates, *self.project.beside):
            if any(text in line for line in module.source.lines):
                return True
        return False

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: Any) -> None:
        self.runner.close()


@dataclass(frozen=True)
class Context:
    """What is needed to mark one task: the session, the cases and earlier tasks' verdicts."""

    session: Session
    task: Task
    suite: Suite
    earlier: Verdicts  # on the tasks above it
