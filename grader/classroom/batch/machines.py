"""Where a batch's work is graded: confined on this machine's cores, or on a cluster."""

import secrets
import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from grader.authoring.solutions import solutions_folder
from grader.checks import course, key
from grader.checks.assignment import Assignment
from grader.classroom.batch.record import Graded, Work, grade_one, ungraded
from grader.classroom.batch.request import Request
from grader.errors import GradeError
from grader.grading.grader import Grader
from grader.grading.report import html
from grader.runner import machine
from grader.runner.confinement import in_force, prove
from grader.runner.launcher import Launcher

_lost = partial(ungraded, status="grader_error", problem="The grader crashed, or was killed.")
_ELSEWHERE = {
    "win32": " Run this in WSL 2, or on a Linux server.",
    "darwin": " Run this in a Linux virtual machine, or on a Linux server.",
}


class Machines(ExitStack):
    def __init__(self, request: Request, assignment: Assignment) -> None:
        super().__init__()
        self._request = request
        self._assignment = assignment
        self._offer = in_force(no_sandbox=request.no_sandbox)
        if not (request.no_sandbox or request.scheduler) and (missing := self._offer.missing()):
            elsewhere = _ELSEWHERE.get(sys.platform, "")
            raise GradeError(
                f"Student code cannot be confined here: {missing}.{elsewhere} With --no-sandbox it "
                "runs anyway, under what this machine does offer, and a determined student can "
                "read and change whatever you can."
            )

    @cached_property
    def launcher(self) -> Launcher:
        launcher = self.enter_context(self._offer.launcher(self._secrets))
        launcher.preload(self._assignment.preload)
        return launcher

    @cached_property
    def fingerprint(self) -> str:
        """It changes with the Python, the libraries or the rules that student code would meet."""
        found = self._workers_fingerprints if self._request.scheduler else [machine.fingerprint()]
        return f"{found} {self._request.no_sandbox}"

    @cached_property
    def _client(self) -> Any:
        from grader.classroom.batch import cluster

        return self.enter_context(cluster.connect(str(self._request.scheduler)))

    @cached_property
    def _workers_fingerprints(self) -> list[str]:
        from grader.classroom.batch import cluster

        return cluster.admit_workers(self._client, confined=not self._request.no_sandbox)

    @cached_property
    def _secrets(self) -> list[str]:
        request, solutions = self._request, solutions_folder(self._assignment, Path.cwd())
        paths = [request.input, request.out, request.key, request.gradebook, request.roster]
        paths += [*request.compare, self._assignment.folder, solutions and solutions.parent]
        return [str(path.resolve()) for path in paths if path]

    def grade(
        self, queue: Iterator[Work], chosen: key.Key, at_most: int
    ) -> Generator[Graded, None, None]:
        request, assignment = self._request, self._assignment
        if request.scheduler:
            from grader.classroom.batch import cluster

            job = cluster.Job(
                secrets.token_hex(8),
                assignment.name,
                course.files_of(assignment),
                key.dump(chosen),
                cluster.version(),
                not request.no_sandbox,
                self._secrets,
                self._workers_fingerprints,
                search=not request.no_search,
                compares=not request.no_similar,
            )
            yield from cluster.grade_all(self._client, job, queue, _lost)
            return
        from grader.classroom.batch import pool

        grader = Grader(assignment, chosen, self.launcher, search=not request.no_search)
        grader.warm_up()
        html.warm_up()
        prove(self.launcher, assignment.limits)
        jobs = min(request.jobs or pool.cores(), at_most)
        grade = partial(grade_one, grader, str(self._offer), compares=not request.no_similar)
        yield from pool.grade_all(grade, queue, jobs, _lost)
