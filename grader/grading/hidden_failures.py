"""The hidden and private cases that a submission failed. They are for the instructor alone."""

import msgspec

from grader.authoring.slips import blame
from grader.marking.session import Session
from grader.marking.verdict import CheckVerdict, Verdicts
from grader.result import Evidence
from grader.values.show import show


class HiddenFailure(msgspec.Struct, frozen=True):
    message: str
    evidence: Evidence = Evidence()


def hidden_failures(session: Session, verdicts: Verdicts) -> dict[str, HiddenFailure]:
    """By check."""
    return {
        one.check.id: _described(session, one.in_secret)
        for verdict in verdicts.values()
        for one in verdict.checks
        if one.in_secret and (one.in_secret.failure or one.in_secret.error)
    }


def _described(session: Session, verdict: CheckVerdict) -> HiddenFailure:
    failure = verdict.failure
    if failure is None:
        assert verdict.error
        return HiddenFailure(blame(verdict.error, session.assignment.folder.parent))
    message, fault = failure.message, failure.fault
    if raised := verdict.raised and verdict.raised.root():
        message = f"{message} It raised {raised.type}: {raised.message}".strip()
    evidence = Evidence(
        inputs={name: show(value) for name, value in vars(failure.case).items()},
        expected=failure.expected,
        actual=failure.actual if fault is None or fault.got is None else show(fault.got),
        entries=failure.entries,
        traceback=session.project.places(raised.frames) if raised else (),
    )
    return HiddenFailure(message, evidence)
