"""The call that a student is to debug first."""

from dataclasses import dataclass

from grader.authoring.case import Case
from grader.authoring.instance import instances_in
from grader.authoring.task import Task
from grader.feedback.advice import Advice
from grader.marking.verdict import Verdicts
from grader.result import CheckResult, Result
from grader.submission.definition import Definition


@dataclass(frozen=True)
class FailingCall:
    check: CheckResult
    task: Task  # That may be a given one, for which the check pays.
    definition: Definition
    case: Case


def first_failing_call(result: Result, verdicts: Verdicts, advice: Advice) -> FailingCall | None:
    """The advice knows only public cases."""
    for check in result.complaints():
        said = advice.explanations.get(check.id)
        if said is None or said.case is None or check.hidden or check.private:
            continue
        one = next(c for c in verdicts[check.function].checks if c.check.id == check.id)
        verdict = verdicts[one.charged_for or check.function]
        is_a_call = verdict.task.signature.can_take(vars(said.case)) and not instances_in(said.case)
        if (
            is_a_call
            and verdict.attempt
            and verdict.attempt.attempted
            and check.status != "blocked"
        ):
            return FailingCall(check, verdict.task, verdict.attempt.reading.definition, said.case)
    return None
