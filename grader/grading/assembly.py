"""Turns verdicts and advice into a `Result`, a call to debug, and the instructor's details."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from grader.checks.assignment import Assignment
from grader.checks.case import ATTRIBUTE, Case
from grader.checks.instance import instances_in
from grader.checks.key import Key
from grader.checks.misuse import blame
from grader.checks.task import Task
from grader.grading.feedback.advice import Advice, Explanation
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import CheckVerdict, Verdict, Verdicts
from grader.grading.wording import in_words
from grader.result import (
    MOST_PRINTED,
    CheckResult,
    Clue,
    Evidence,
    FunctionResult,
    LibraryUse,
    QuestionResult,
    Result,
)
from grader.submission.definition import Definition
from grader.values.show import show

_HIDDEN = (
    "This passes the public cases but not the hidden ones. Does it follow the formula for every "
    "input, or only for those that you have seen?"
)
_HIDDEN_ERROR = "The check itself failed on a hidden case, so this work is not graded."
_PRIVATE = "This check did not pass. It is private, so its cases are not shown."
_FLAGGED = "You are meant to write this yourself. It costs no points, but your instructor sees it."
_FORBIDDEN = "This assignment forbids that here, so the function earns nothing. Write it without."


def assemble(
    assignment: Assignment,
    key: Key,
    submission: str,
    tasks: Sequence[Task],
    questions: tuple[QuestionResult, ...],
    verdicts: Verdicts,
    advice: Advice,
) -> Result:
    checks, functions = [], []
    for task in tasks:
        verdict = verdicts[task.name]
        checks += [_check(verdict, one, advice) for one in verdict.checks]
        charged = [one for one in verdict.checks if one.charged_for]
        blamed = {c.check.id: _function(verdicts[str(c.charged_for)], key, advice) for c in charged}
        functions.append(replace(_function(verdict, key, advice), blamed=blamed))
    counted = [check for check in checks if not check.extra]
    extras = [check for check in checks if check.extra]
    uses = tuple(use for task in tasks for use in verdicts[task.name].libraries)
    is_graded = all(check.status != "grader_error" for check in checks)
    return Result(
        assignment=assignment.name,
        title=assignment.title,
        submission=submission,
        score=_total([check.score for check in counted]) if is_graded else None,
        max_score=_total([check.max_score for check in counted]),
        bonus=_total([check.score for check in extras]),
        max_bonus=_total([check.max_score for check in extras]),
        checks=tuple(checks),
        not_yet_graded=_total([one.not_yet_graded for one in functions if not one.extra]),
        notes=(*(f"{use}. {_FLAGGED}" for use in uses if not use.forbidden), *advice.notes),
        libraries=uses,
        questions=questions,
        functions=tuple(functions),
    )


def _check(verdict: Verdict, one: CheckVerdict, advice: Advice) -> CheckResult:
    words = advice.explanations.get(one.check.id, Explanation())
    if one.hidden:
        words = _on_hidden(verdict, one)
    if one.private and not one.passed:
        words = _on_private(verdict, one, advice)
    if one.status == "grader_error" and one.failure:
        words = Explanation(in_words(one.failure.reason))
    if one.forbidden:
        words = _on_forbidden(verdict, one, one.forbidden)
    return CheckResult(
        id=one.check.id,
        function=verdict.task.name,
        kind=one.check.kind,
        title=one.check.title,
        extra=verdict.task.extra,
        status=one.status,
        score=one.score,
        max_score=one.check.points,
        hidden=one.hidden and one.status == "failed",
        private=one.private,
        obstacle=one.obstacle,
        forbidden=one.forbidden is not None,
        reason=_reason_code(one),
        message=words.message,
        mistake=words.mistake,
        cause=words.cause,
        convention=words.convention,
        place=next(iter(words.suspects), words.place),
        suspects=tuple(words.suspects),
        clues=tuple(words.suspects.values()),
        evidence=words.evidence,
    )


def _reason_code(one: CheckVerdict) -> str | None:
    """Give the code of a loss. That of a hidden or private case could tell something of it."""
    if one.passed:
        return None
    if one.forbidden:
        return "forbidden_call"
    if one.hidden or one.private:
        return "hidden_case" if one.hidden else "private_case"
    if one.error:
        return "check_failed"
    return one.failure.reason.code if one.failure else "undefined"


def _on_forbidden(verdict: Verdict, one: CheckVerdict, use: LibraryUse) -> Explanation:
    first = verdict.checks[0]
    cause = None if one is first else first.check.id
    return Explanation(f"{use}. {_FORBIDDEN}", cause=cause, suspects={use.place: Clue()})


def _on_hidden(verdict: Verdict, one: CheckVerdict) -> Explanation:
    if one.status == "grader_error":
        return Explanation(_HIDDEN_ERROR)
    first = next(other for other in verdict.checks if other.hidden and other.status == "failed")
    return Explanation(_HIDDEN, cause=None if one is first else first.check.id)


def _on_private(verdict: Verdict, one: CheckVerdict, advice: Advice) -> Explanation:
    if one.status == "grader_error":
        return Explanation(_HIDDEN_ERROR)
    first = next(other for other in verdict.checks if not other.passed)
    lead = advice.explanations.get(first.check.id, Explanation()).cause or first.check.id
    cause = None if one is first else lead
    return Explanation(f"{one.check.title} {_PRIVATE}", cause=cause)


def _function(verdict: Verdict, key: Key, advice: Advice) -> FunctionResult:
    name, attempt = verdict.task.name, verdict.attempt
    prints = [outcome.printed for outcome in attempt.outcomes.values()] if attempt else []
    explained = [advice.explanations.get(one.check.id) for one in verdict.checks]
    if shown := next((one.evidence for one in explained if one and one.evidence), None):
        prints = [shown.printed]
    return FunctionResult(
        name=name,
        score=_total([one.score for one in verdict.checks]),
        max_score=_total([one.check.points for one in verdict.checks]),
        extra=verdict.task.extra,
        not_yet_graded=0 if key.private else (key.withheld or {}).get(name, 0),
        printed=next(filter(None, prints), "")[:MOST_PRINTED],
        behaviour=advice.behaviours.get(name),
        formula=key.formulas.get(name, ("", ""))[1],
        listing=attempt.compiled.definition.listing if attempt else (),
        figures=advice.figures.get(name, ()),
    )


def _total(points: list[float]) -> float:
    return round(sum(points), 6)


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
            definition = attempt.compiled.definition
            return FailingCall(check, verdict.task, definition, said.case, attempt.stopped)
    return None


class HiddenFailure(msgspec.Struct, frozen=True):
    message: str
    evidence: Evidence = Evidence()


def hidden_failures(session: Session, verdicts: Verdicts) -> dict[str, HiddenFailure]:
    """By check."""
    return {
        one.check.id: _described(session, one.in_secret)
        for verdict in verdicts.values()
        for one in verdict.checks
        if one.in_secret
        and (one.in_secret.failure or one.in_secret.error or one.in_secret.forbidden)
    }


def _described(session: Session, verdict: CheckVerdict) -> HiddenFailure:
    if verdict.forbidden:
        return HiddenFailure(f"{verdict.forbidden}.")
    failure = verdict.failure
    if failure is None:
        assert verdict.error
        return HiddenFailure(blame(verdict.error, session.assignment.folder.parent))
    message, fault = in_words(failure.reason), failure.fault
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
