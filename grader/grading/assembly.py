"""Turns verdicts and advice into a `Result`, a call to debug, and the instructor's details."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from grader.checks.assignment import Assignment
from grader.checks.case import Case
from grader.checks.instance import instances_in
from grader.checks.key import Key
from grader.checks.misuse import blame
from grader.checks.task import Task
from grader.grading.feedback.advice import Advice, Explanation
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import CheckVerdict, Verdict, Verdicts
from grader.grading.releases.identity import release_id
from grader.grading.report.words import measured
from grader.grading.shown_call import IndirectCall, indirect_call, shown_inputs
from grader.grading.wording import in_words
from grader.result import (
    MOST_PRINTED,
    CheckResult,
    Clue,
    Evidence,
    FunctionResult,
    LibraryUse,
    QuestionResult,
    Repair,
    Result,
)
from grader.submission.definition import Definition
from grader.values.tensors import FRAMEWORKS

_HIDDEN = (
    "This passes the public cases but not the hidden ones. Does it follow the formula for every "
    "input, or only for those that you have seen?"
)
_HIDDEN_FIGURE = "This does worse on hidden data than on the public data, and the worse counts."
_HIDDEN_ERROR = "The check itself failed on a hidden case, so this work is not graded."
_PRIVATE = "This check did not pass. It is private, so its cases are not shown."
_FLAGGED = "You are meant to write this yourself. It costs no points, but your instructor sees it."
_FORBIDDEN = "This assignment forbids that here, so the function earns nothing. Remove the call."


def assemble(
    assignment: Assignment,
    key: Key,
    submission: str,
    tasks: Sequence[Task],
    questions: tuple[QuestionResult, ...],
    verdicts: Verdicts,
    advice: Advice,
) -> Result:
    """Build the `Result` of one submission from its verdicts and its advice."""
    checks, functions = [], []
    uses: list[LibraryUse] = []
    for task in tasks:
        verdict = verdicts[task.name]
        blamed = {}
        for judged in verdict.checks:
            checks.append(_check(verdict, judged, advice))
            if judged.charged_for:
                blamed[judged.check.id] = _function(verdicts[judged.charged_for], key, advice)
        functions.append(replace(_function(verdict, key, advice), blamed=blamed))
        uses += verdict.libraries
    counted = [check for check in checks if not check.extra]
    extras = [check for check in checks if check.extra]
    is_graded = all(check.status != "grader_error" for check in checks)
    return Result(
        assignment=assignment.name,
        title=assignment.title,
        submission=submission,
        release=release_id(assignment),
        score=_total([check.score for check in counted]) if is_graded else None,
        max_score=_total([check.max_score for check in counted]),
        bonus=_total([check.score for check in extras]),
        max_bonus=_total([check.max_score for check in extras]),
        checks=tuple(checks),
        not_yet_graded=_total([task.not_yet_graded for task in functions if not task.extra]),
        notes=(*(f"{use}. {_FLAGGED}" for use in uses if not use.forbidden), *advice.notes),
        libraries=tuple(uses),
        questions=questions,
        functions=tuple(functions),
    )


def _check(verdict: Verdict, judged: CheckVerdict, advice: Advice) -> CheckResult:
    """Build the result of one check, with no detail that could reveal a hidden or private case."""
    words = advice.explanations.get(judged.check.id, Explanation())
    if judged.hidden:
        words = _on_hidden(verdict, judged)
    if judged.private and not judged.passed:
        words = _on_private(verdict, judged, advice)
    if judged.status == "grader_error" and judged.failure:
        words = Explanation(in_words(judged.failure.reason))
    if judged.forbidden:
        words = _on_forbidden(verdict, judged, judged.forbidden)
    check = CheckResult(
        id=judged.check.id,
        function=verdict.task.name,
        kind=judged.check.kind,
        title=judged.check.title,
        extra=verdict.task.extra,
        status=judged.status,
        score=judged.score,
        max_score=judged.check.points,
        hidden=judged.hidden and judged.status == "failed",
        private=judged.private,
        obstacle=judged.obstacle,
        forbidden=judged.forbidden is not None,
        reason=reason_code(judged),
        message=words.message,
        mistake=words.mistake,
        cause=words.cause,
        convention=words.convention,
        place=next(iter(words.suspects), words.place),
        suspects=tuple(words.suspects),
        clues=tuple(words.suspects.values()),
        evidence=words.evidence,
        measured=judged.measured,
    )
    if judged.measured and judged.measured.hidden and not judged.passed:
        # The advice knows only the public figure, which is not the one that counts.
        return replace(check, message=f"{words.message} {measured(check)}".strip(), evidence=None)
    return check


def reason_code(judged: CheckVerdict) -> str | None:
    """Return the reason code of a failed check, or None if it passed.

    A hidden or private case gets a generic code, which reveals nothing about the case.
    """
    if judged.passed:
        return None
    if judged.forbidden:
        return "forbidden_call"
    if judged.hidden or judged.private:
        return "hidden_case" if judged.hidden else "private_case"
    if judged.error:
        return "check_failed"
    return judged.failure.reason.code if judged.failure else "undefined"


def _on_forbidden(verdict: Verdict, judged: CheckVerdict, use: LibraryUse) -> Explanation:
    first = verdict.checks[0]
    cause = None if judged is first else first.check.id
    return Explanation(f"{use}. {_FORBIDDEN}", cause=cause, suspects={use.place: Clue()})


def _on_hidden(verdict: Verdict, judged: CheckVerdict) -> Explanation:
    if judged.status == "grader_error":
        return Explanation(_HIDDEN_ERROR)
    first = next(other for other in verdict.checks if other.hidden and other.status == "failed")
    message = _HIDDEN_FIGURE if judged.measured else _HIDDEN
    return Explanation(message, cause=None if judged is first else first.check.id)


def _on_private(verdict: Verdict, judged: CheckVerdict, advice: Advice) -> Explanation:
    if judged.status == "grader_error":
        return Explanation(_HIDDEN_ERROR)
    first = next(other for other in verdict.checks if not other.passed)
    lead = advice.explanations.get(first.check.id, Explanation()).cause or first.check.id
    cause = None if judged is first else lead
    return Explanation(f"{judged.check.title} {_PRIVATE}", cause=cause)


def _function(verdict: Verdict, key: Key, advice: Advice) -> FunctionResult:
    name, attempt = verdict.task.name, verdict.attempt
    prints = [outcome.printed for outcome in attempt.outcomes.values()] if attempt else []
    explained = [advice.explanations.get(judged.check.id) for judged in verdict.checks]
    if shown := next((said.evidence for said in explained if said and said.evidence), None):
        prints = [shown.printed]
    return FunctionResult(
        name=name,
        score=_total([judged.score for judged in verdict.checks]),
        max_score=_total([judged.check.points for judged in verdict.checks]),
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
    """A call on which the student's function fails, and which `grade debug` can make again."""

    check: CheckResult
    task: Task  # That may be a given function, for which the check pays.
    definition: Definition
    case: Case
    was_stopped: bool  # so making it again may never end
    indirect: IndirectCall | None = None
    frameworks: tuple[str, ...] = ()  # that the assignment uses

    @property
    def inputs(self) -> dict[str, Any]:
        """The call's inputs by name, in the order of its parameters.

        The inputs of any call that must come first, such as a constructor, are listed before them.
        """
        return self.task.signature.in_order(vars(self.case))


def first_failing_call(
    result: Result, verdicts: Verdicts, advice: Advice, preload: Sequence[str]
) -> FailingCall | None:
    """Return the first reported failure that can be replayed on a public case, or None."""
    for check in result.complaints():
        said = advice.explanations.get(check.id)
        if said is None or said.case is None or check.hidden or check.private or check.forbidden:
            continue
        judged = next(c for c in verdicts[check.function].checks if c.check.id == check.id)
        verdict = verdicts[judged.charged_for or check.function]
        is_a_call = verdict.task.signature.can_take(vars(said.case)) and not instances_in(said.case)
        attempt = verdict.attempt
        if is_a_call and attempt and not check.is_untouched and check.status != "blocked":
            definition = attempt.compiled.definition
            frameworks = tuple(name for name in FRAMEWORKS if name in preload)
            indirect = indirect_call(verdict.task.signature, attempt, said.case)
            return FailingCall(
                check, verdict.task, definition, said.case, attempt.stopped, indirect, frameworks
            )
    return None


class HiddenFailure(msgspec.Struct, frozen=True):
    """How a function failed on a hidden or private case. Only the instructor sees this."""

    message: str
    evidence: Evidence = Evidence()


def repairs(advice: Advice) -> dict[str, Repair]:
    """Return the repair that the search found for each failed check, by the check's id."""
    return {check: said.repair for check, said in advice.explanations.items() if said.repair}


def hidden_failures(session: Session, verdicts: Verdicts) -> dict[str, HiddenFailure]:
    """Describe each failure on a hidden or private case, by the id of its check."""
    failures = {}
    for verdict in verdicts.values():
        for judged in verdict.checks:
            secret = judged.in_secret
            if secret and (secret.failure or secret.error or secret.forbidden):
                failures[judged.check.id] = _described(session, secret)
    return failures


def _described(session: Session, verdict: CheckVerdict) -> HiddenFailure:
    if verdict.forbidden:
        return HiddenFailure(f"{verdict.forbidden}.")
    failure = verdict.failure
    if failure is None:
        assert verdict.error
        return HiddenFailure(blame(verdict.error, session.assignment.folder.parent))
    message = in_words(failure.reason)
    raised = verdict.raised.root() if verdict.raised else None
    if raised:
        message = f"{message} It raised {raised.type}: {raised.message}".strip()
    evidence = Evidence(
        inputs=shown_inputs(vars(failure.case)),
        expected=failure.expected,
        actual=failure.shown_actual,
        entries=failure.entries,
        traceback=session.project.places(raised.frames) if raised else (),
    )
    return HiddenFailure(message, evidence)
