"""Grades submissions: the one code path for students, batches and validation."""

import numpy as np
from msgspec.structs import replace

from grader.authoring.assignment import Assignment
from grader.authoring.task import Task
from grader.errors import GradeError
from grader.judge import extras, feedback
from grader.judge.attempt import Attempt
from grader.judge.marking import Marking
from grader.judge.session import Session
from grader.key import Key
from grader.result import CheckResult, FunctionResult, Result
from grader.submission.files import Submission
from grader.worker.launcher import Launcher

_HIDDEN = (
    "This passes the public cases but not the hidden ones. Does it follow the formula for every "
    "input, or only for those that you have seen?"
)


class Grader:
    """With `marks_only`, no time goes on notes, figures or small examples."""

    def __init__(
        self, assignment: Assignment, key: Key, launcher: Launcher, *, marks_only: bool = False
    ) -> None:
        self.assignment = assignment
        self.key = key
        self._launcher = launcher
        self._marks_only = marks_only
        self._shrunk: extras.Shrunk = {}

    def grade(self, submission: Submission, only: str | None = None) -> Result:
        tasks = self._selected(only)
        with (
            Session(self.assignment, submission, self._launcher) as session,
            np.errstate(all="ignore"),
        ):
            marking = Marking(session, self.key.public)
            checks: list[CheckResult] = []
            functions = []
            charged: set[str] = set()
            notes = session.remarks(tasks)
            for task in tasks:
                results, function = self._review(task, marking, checks, notes, charged)
                checks += results
                functions.append(function)
            # Hidden cases come last of all, and only a yes or no is kept from them. So nothing
            # that student code prints, raises or remembers of them can reach a report.
            for task in tasks if self.key.hidden else ():
                if attempt := marking.attempt(task):
                    checks = self._with_hidden(attempt, marking, checks)
        return self._total(submission, checks, functions, notes)

    def _selected(self, only: str | None) -> list[Task]:
        graded = self.assignment.graded
        tasks = [task for task in graded if only is None or only in task.spellings]
        if not tasks:
            names = ", ".join(task.name for task in graded)
            raise GradeError(f"{self.assignment.name} has no function {only}. It has: {names}.")
        return tasks

    def _review(
        self,
        task: Task,
        marking: Marking,
        earlier: list[CheckResult],
        notes: list[str],
        charged: set[str],
    ) -> tuple[list[CheckResult], FunctionResult]:
        attempt, worker = marking.attempt(task), marking.session.worker
        function = self._described(task, attempt)
        if attempt is None:
            return feedback.for_missing(task, marking), function
        advisor = feedback.Feedback(attempt, marking, self.key)
        behaviour = advisor.fingerprint()
        if not self._marks_only:
            if behaviour:
                extras.shrink_first_property(attempt, behaviour, self._shrunk, worker)
            notes += extras.notes(attempt, worker)
            pictures = extras.gradient_figure(attempt) + extras.figures(
                attempt, self.key.public, worker
            )
            function = replace(function, figures=tuple(pictures))
        results = _under_helpers(advisor.results(), attempt, earlier)
        results, blamed = self._charged_for_given(results, attempt, marking, charged)
        if attempt.usable:
            attempt.remote.final = None  # A note or a figure that overran must cost nothing.
        if attempt.piece.may_patch:
            worker.close()  # Whatever one function did to a library stays in that process.
        return feedback.folded(results), replace(function, behaviour=behaviour, blamed=blamed)

    def _described(self, task: Task, attempt: Attempt | None) -> FunctionResult:
        return FunctionResult(
            name=task.name,
            score=0,
            max_score=0,
            extra=task.extra,
            formula=self.key.formulas.get(task.name, ("", ""))[1],
            printed=attempt.remote.printed if attempt else "",
            listing=attempt.found.listing if attempt else (),
        )

    def _charged_for_given(
        self, results: list[CheckResult], attempt: Attempt, marking: Marking, charged: set[str]
    ) -> tuple[list[CheckResult], dict[str, FunctionResult]]:
        """A given function has no marks, so breaking it costs the first check that it upsets."""
        blamed = {}
        for helper in attempt.stood_in:
            theirs = marking.attempt(helper) if helper.given else None
            # One that is only missing, with the module that held it, is not the student's fault.
            if helper.name in charged or not (theirs and (theirs.usable or theirs.found.function)):
                continue
            faults = feedback.Feedback(theirs, marking, self.key).results()
            for spared in marking.spared_by_stand_ins(attempt)[:1]:
                charged.add(helper.name)
                blamed[spared] = self._described(helper, theirs)
                results = [
                    feedback.blamed(result, faults) if result.id == spared else result
                    for result in results
                ]
        return results, blamed

    def _with_hidden(
        self, attempt: Attempt, marking: Marking, checks: list[CheckResult]
    ) -> list[CheckResult]:
        known_errors = set(attempt.errors)
        failed = marking.failed_hidden(attempt, self.key.hidden)
        first = next((check.id for check in checks if check.id in failed), None)

        def amended(check: CheckResult) -> CheckResult:
            if check.id in attempt.errors.keys() - known_errors:
                message = "The check itself failed on a hidden case, so this work is not graded."
                return replace(check, status="grader_error", score=0, message=message)
            if check.id not in failed:
                return check
            cause = None if check.id == first else first
            return replace(
                check, status="failed", score=0, message=_HIDDEN, hidden=True, cause=cause
            )

        return list(map(amended, checks))

    def _total(
        self,
        submission: Submission,
        checks: list[CheckResult],
        functions: list[FunctionResult],
        notes: list[str],
    ) -> Result:
        score, max_score = _sums([check for check in checks if not check.extra])
        bonus, max_bonus = _sums([check for check in checks if check.extra])
        totals = [_sums([c for c in checks if c.function == f.name]) for f in functions]
        return Result(
            assignment=self.assignment.name,
            title=self.assignment.title,
            submission=submission.name,
            score=None if any(check.status == "grader_error" for check in checks) else score,
            max_score=max_score,
            bonus=bonus,
            max_bonus=max_bonus,
            checks=tuple(checks),
            notes=tuple(dict.fromkeys(notes)),
            functions=tuple(
                replace(function, score=earned, max_score=most)
                for function, (earned, most) in zip(functions, totals, strict=True)
            ),
        )


def _sums(checks: list[CheckResult]) -> tuple[float, float]:
    return round(sum(c.score for c in checks), 6), round(sum(c.max_score for c in checks), 6)


def _under_helpers(
    results: list[CheckResult], attempt: Attempt, earlier: list[CheckResult]
) -> list[CheckResult]:
    """Fold what a faulty helper may have caused under that helper's own complaint."""
    if any(result.mistake for result in results):
        return results
    folded = []
    for result in results:
        failure = attempt.failures.get(result.id)
        culprits = {helper.name for helper in attempt.faulty_helpers}
        if failure and failure.fault and failure.fault.blocked_by:
            culprits.add(failure.fault.blocked_by)
        leads = (
            c.cause or c.id for c in earlier if c.function in culprits and c.status != "passed"
        )
        folded.append(replace(result, cause=next(leads, None)) if failure else result)
    return folded
