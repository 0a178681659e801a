"""The call that a student is to debug first."""

from typing import Any

import msgspec

from grader.authoring.case import ATTRIBUTE, Case
from grader.authoring.instance import instances_in
from grader.authoring.task import Task
from grader.feedback.advice import Advice
from grader.marking.verdict import Verdicts
from grader.result import CheckResult, Result
from grader.submission.definition import Definition


class FailingCall(msgspec.Struct, frozen=True):
    check: CheckResult
    task: Task  # That may be a given one, for which the check pays.
    definition: Definition
    case: Case
    was_stopped: bool  # so making it again may never end

    @property
    def inputs(self) -> dict[str, Any]:
        """In the order of the parameters, after those of any call that has to come first."""
        given, signature = vars(self.case), self.task.signature
        names = [name for one in (*signature.needed(given), signature) for name in one.takes]
        names += [name for name in given if signature.owner and name.startswith(ATTRIBUTE)]
        return {name: given[name] for name in names if name in given}


def first_failing_call(result: Result, verdicts: Verdicts, advice: Advice) -> FailingCall | None:
    """The advice knows only public cases."""
    for check in result.complaints():
        said = advice.explanations.get(check.id)
        if said is None or said.case is None or check.hidden or check.private or check.forbidden:
            continue
        one = next(c for c in verdicts[check.function].checks if c.check.id == check.id)
        verdict = verdicts[one.charged_for or check.function]
        is_a_call = verdict.task.signature.can_take(vars(said.case)) and not instances_in(said.case)
        attempt = verdict.attempt
        if is_a_call and attempt and not check.is_untouched and check.status != "blocked":
            definition = attempt.reading.definition
            return FailingCall(check, verdict.task, definition, said.case, attempt.stopped)
    return None
