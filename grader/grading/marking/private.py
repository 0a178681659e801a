"""Marks the checks that only a private key has. A Result gets only their marks."""

from collections.abc import Sequence
from dataclasses import replace
from types import MappingProxyType

from grader.checks.assignment import Assignment
from grader.checks.check import Check
from grader.checks.key import Suite
from grader.checks.task import Task
from grader.grading.marking.attempt import Marker, Run
from grader.grading.marking.hidden import with_further_help
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import CheckVerdict, Verdict, Verdicts


def mark_private(
    session: Session, whole: Assignment, suite: Suite, so_far: Verdicts, selected: Sequence[Task]
) -> Verdicts:
    """The verdicts so far, with the private checks added to each."""
    verdicts = dict(so_far)
    for name in (task.name for task in selected):
        verdict, task = so_far[name], whole.tasks[name]
        if checks := [check for check in task.checks if check.id in suite]:
            marked = _marked(Marker(session, task, suite, dict(verdicts)), verdict, checks)
            bare = [
                CheckVerdict(one.check, one.status, one.score, private=True, in_secret=one)
                for one in marked
            ]
            verdicts[name] = replace(verdict, checks=(*verdict.checks, *bare))
    return MappingProxyType(verdicts)


def _marked(marker: Marker, verdict: Verdict, checks: list[Check]) -> list[CheckVerdict]:
    attempt = verdict.attempt
    if attempt is None or not attempt.attempted:
        return [CheckVerdict(check, "not_attempted") for check in checks]
    if attempt.stopped:
        return [CheckVerdict(check, "blocked") for check in checks]
    run = Run(marker, attempt.program, True, attempt.screening.constant)
    marked = run.checks(checks)
    if not all(one.passed for one in marked) and (program := with_further_help(marker, verdict)):
        helped = replace(run, program=program).checks(checks)
        return max(marked, helped, key=lambda verdicts: sum(one.score for one in verdicts))
    return marked
