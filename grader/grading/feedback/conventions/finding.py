"""Decides whether a task's work is there under another convention. Start reading here."""

import ast
from dataclasses import replace

import msgspec

from grader.checks.key import Suite
from grader.checks.task import Task
from grader.grading.feedback.conventions.matching import Match, Matcher, Runnable
from grader.grading.feedback.targets import deciding_checks
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import Attempt, Verdict, Verdicts
from grader.submission.definition import Definition
from grader.submission.locate import likeness

_FEW, _MANY = 14, 300  # ways of calling one function
_MOST_OTHERS = 8  # functions under other names


def find(
    session: Session, suite: Suite, verdicts: Verdicts, verdict: Verdict, *, is_explained: bool
) -> Match | None:
    """The best match, which may be no better than the function as it stands.

    Where a listed mistake has explained the function, only a right one is of use.
    """
    task, attempt = verdict.task, verdict.attempt
    if attempt and attempt.attempted:
        deciding = deciding_checks(task)
        if any(one.obstacle for one in attempt.checks):
            return None
        if attempt.stopped or all(one.passed for one in attempt.checks if one.check in deciding):
            return None
    elif task.given or (task.extra and not verdict.lookalike):  # Right work pays nothing.
        return None
    matcher, others = Matcher(session, suite, verdicts, task), _others(session, verdicts, task)
    if attempt and attempt.attempted:
        match = _under_its_own_name(session, matcher, attempt, is_explained)
    else:
        match = _under_another_name(session, matcher, others, verdict.lookalike)
    if match and match.lacking and match.convention.picks:
        return _with_a_second(session, matcher, match, others)
    return match


def _under_its_own_name(
    session: Session, matcher: Matcher, attempt: Attempt, is_explained: bool
) -> Match | None:
    remote = session.runner.remote(
        attempt.program, isolated=attempt.isolated, known=attempt.outcomes
    )
    faults = [one.fault for one in attempt.checks if one.fault and not one.fault.well_shaped]
    runnable = Runnable(attempt.compiled, attempt.program, remote)
    most = _MANY if faults else _FEW
    match = matcher.best(runnable, most, only_if_right=is_explained) or matcher.by_names(runnable)
    if match and match.is_right and matcher.suits_any_size(match):
        return None
    if match is None and faults and faults[0].raised and faults[0].raised.type == "IndexError":
        return matcher.by_accuracy(runnable)
    return match


def _under_another_name(
    session: Session, matcher: Matcher, others: list[Definition], lookalike: Definition | None
) -> Match | None:
    """One that is not right is offered only if its name, or some of its answers, speak for it."""
    best = None
    for definition in others:
        match = matcher.best(_as_a_guess(session, definition), _MANY)
        if match is None:
            continue
        is_alike = lookalike is not None and lookalike.statement is definition.statement
        is_likely = match.passes > 1 or (is_alike and not match.convention.calling.is_far_fetched)
        if not (match.is_right or (match.is_fit and is_likely)):
            continue
        if best is None or match.merit > best.merit:
            best = match
        if best.is_right and not best.lacking:
            break
    return best


def _with_a_second(
    session: Session, matcher: Matcher, match: Match, others: list[Definition]
) -> Match:
    own = match.convention.compiled.definition
    for definition in others:
        if definition.statement is not own.statement:
            second = matcher.best(_as_a_guess(session, definition), _MANY, match.lacking)
            if second and second.is_right:
                return matcher.judged(replace(match.convention, second=second.convention))
    return match


def _as_a_guess(session: Session, definition: Definition) -> Runnable:
    compiled = session.slice(definition)
    program = msgspec.structs.replace(compiled.program, is_a_guess=True)
    return Runnable(compiled, program, session.runner.remote(program))


def _others(session: Session, verdicts: Verdicts, task: Task) -> list[Definition]:
    """What the student has written that no task lays claim to, the most alike in name first."""
    signature, found = task.signature, session.definitions(task)
    if signature.method and found:
        claimed = {name for one in signature.constructor.methods.values() for name in one.method}
        names = [name for name in found[0].methods if name not in claimed and name[:2] != "__"]
        return [replace(found[0], method=(name,)) for name in names[:_MOST_OTHERS]]
    kind = ast.ClassDef if signature.owner else ast.FunctionDef
    others = [
        session.placed(task, replace(one, method=signature.method))
        for one in session.locator.unclaimed()
        if isinstance(one.statement, kind) and not one.is_empty()
    ]
    others.sort(key=lambda one: -likeness(one.name, task.spellings))
    return others[:_MOST_OTHERS]
