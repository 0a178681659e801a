"""Chooses which of a learner's functions were meant for a task, by how they behave."""

import ast
import re
from dataclasses import replace

import msgspec

from grader.checks.task import Task
from grader.grading.feedback.conventions.adapter import Runnable
from grader.grading.feedback.conventions.calling import functions_passed
from grader.grading.feedback.conventions.helpers import Adapters
from grader.grading.feedback.conventions.matching import Match, Matcher
from grader.grading.feedback.experiments import MarkedWork
from grader.grading.feedback.targets import deciding_checks
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import Attempt, Verdict
from grader.submission.definition import Definition
from grader.submission.locate import likeness
from grader.submission.naming import squashed
from grader.submission.slicing import compile_slice

_FEW, _MANY = 14, 300  # ways of calling one function
_MOST_OTHERS = 8  # functions under other names
_MOST_WRONG = 2  # of those, that are looked into


def find_matches(
    work: MarkedWork,
    verdict: Verdict,
    adapters: Adapters,
    *,
    only_if_right: bool,
    with_own_helpers: bool,
) -> list[Match]:
    """List the student's functions that may be meant for a task, each with the way to call it.

    The likeliest is first, and may be no better than the normal call. With `only_if_right`, a
    function that has the expected name is tried only in ways that pass the first case. With
    `with_own_helpers`, it is run without stand-ins. `adapters` are for earlier tasks.
    """
    if not _is_worth_trying(verdict, with_own_helpers):
        return []
    task, attempt, session = verdict.task, verdict.attempt, work.session
    matcher, others = Matcher(work, task, adapters), _unclaimed(session, task)
    if attempt and attempt.attempted:
        if with_own_helpers or functions_passed(attempt.compiled.definition):
            function = _as_a_guess(session, attempt.compiled.definition)
        else:
            function = _as_marked(session, attempt)
        match = _under_its_own_name(matcher, function, attempt, only_if_right)
        matches = [match] if match else []
    else:
        matches = _under_other_names(session, matcher, others, task)
    found = []
    for match in matches:
        found += _with_a_second(session, matcher, match, others, task)
    return found


def _is_worth_trying(verdict: Verdict, with_own_helpers: bool) -> bool:
    task, attempt = verdict.task, verdict.attempt
    if not (attempt and attempt.attempted):  # Right work that leaves out an extra is not slowed.
        return not task.given and (not task.extra or verdict.lookalike is not None)
    if attempt.stopped or any(checked.obstacle for checked in attempt.checks):
        return False
    deciding = deciding_checks(task)
    lost = [one for one in attempt.checks if one.check in deciding and not one.passed]
    # A check that measures with the student's own faulty function may pass on anything.
    return with_own_helpers or any(not checked.used_faulty for checked in lost)


def _as_marked(session: Session, attempt: Attempt) -> Runnable:
    remote = session.runner.remote(
        attempt.program, isolated=attempt.isolated, known=attempt.outcomes
    )
    return Runnable(attempt.compiled, attempt.program, remote)


def _under_its_own_name(
    matcher: Matcher, function: Runnable, attempt: Attempt, only_if_right: bool
) -> Match | None:
    faults = [checked.fault for checked in attempt.checks if checked.fault]
    misshapen = [fault for fault in faults if not fault.well_shaped]
    match = matcher.best(function, _MANY if misshapen else _FEW, only_if_right=only_if_right)
    if match:
        return None if match.is_right and matcher.suits_any_size(match) else match
    if match := matcher.by_names(function):
        return match
    # Code that is written for the sizes of one data set runs off the end of other cases' arrays.
    if misshapen and misshapen[0].raised and misshapen[0].raised.type == "IndexError":
        return matcher.by_authors_check(function)
    return None


def _under_other_names(
    session: Session,
    matcher: Matcher,
    others: list[Definition],
    task: Task,
    parts: tuple[str, ...] = (),
) -> list[Match]:
    """List the functions in `others` that may give a task's results, or these `parts` of them.

    If one is right, it is listed alone.
    """
    right, wrong = [], []
    for definition in others:
        match = matcher.best(_as_a_guess(session, definition), _MANY, parts)
        if match and match.is_right:
            right.append(match)
            if parts or not match.adapter.lacking:
                break
        elif match and _may_be_meant(match, task, is_likest=definition is others[0]):
            wrong.append(match)
    if right:
        return [max(right, key=lambda match: match.merit)]
    return sorted(wrong, key=_promise, reverse=True)[:_MOST_WRONG]


def _may_be_meant(match: Match, task: Task, *, is_likest: bool) -> bool:
    """Say whether a function that gives wrong answers may be meant for a task all the same.

    One that leaves out an argument is likely to be the answer to a simpler exercise. So it counts
    only if no other function's name is more like the task's, which `is_likest` says.
    """
    if not match.is_fit or (match.adapter.leaves_out_an_argument and not is_likest):
        return False
    words = re.findall(r"[a-z]{4,}", task.signature.name.rpartition(".")[2].lower())
    shares_a_word = any(word[:4] in squashed(match.adapter.definition.title) for word in words)
    return match.passes > 1 or shares_a_word


def _promise(match: Match) -> tuple[bool, bool, int]:
    """Rank a wrong function by whether it takes and reads every argument, and by its passes."""
    adapter = match.adapter
    return not adapter.leaves_out_an_argument, not adapter.unread, match.passes


def _with_a_second(
    session: Session, matcher: Matcher, match: Match, others: list[Definition], task: Task
) -> list[Match]:
    """Look for a second student function that returns the results which the first one lacks.

    For example, a student may compute the cost and the gradient in separate functions. List a
    Match that uses both, or else `match`. If the second is wrong, it is made the main function of
    the two, so that it is searched. `match` then follows, in case that bears nothing out.
    """
    adapter = match.adapter
    if not (adapter.lacking and adapter.picks):
        return [match]
    rest = [other for other in others if other.statement is not adapter.definition.statement]
    for second in _under_other_names(session, matcher, rest, task, tuple(adapter.lacking))[:1]:
        main, other = (adapter, second.adapter) if second.is_right else (second.adapter, adapter)
        if other.function.compiled.files_using(main.definition.name):
            break  # If the main one then called the other, they would never end.
        both = matcher.judged(replace(main, second=other))
        if second.is_right:
            return [both]
        if match.is_right:
            return [both, match]
    return [match]


def _as_a_guess(session: Session, definition: Definition) -> Runnable:
    """Prepare to call a function that the grader only guesses is meant for a task.

    The student did not expect the function to be called, so it gets a worker to itself, and only a
    copy of their files.
    """
    passed = set().union(*functions_passed(definition).values())
    compiled = (
        compile_slice(session.project, definition, also=sorted(passed))
        if passed
        else session.slice(definition)
    )
    program = msgspec.structs.replace(compiled.program, is_a_guess=True)
    return Runnable(compiled, program, session.runner.remote(program))


def _unclaimed(session: Session, task: Task) -> list[Definition]:
    """List the student's definitions that may be `task` under a wrong name.

    These are the functions or classes whose names belong to no task, with the most similar name
    first. If the task is a method, they are the methods of its class whose names belong to no task.
    """
    signature, found = task.signature, session.definitions(task)
    if signature.method and found:
        claimed: set[str] = set()
        for method in signature.constructor.methods.values():
            claimed.update(method.method)
        names = [name for name in found[0].methods if name not in claimed and name[:2] != "__"]
        return [replace(found[0], method=(name,)) for name in names[:_MOST_OTHERS]]
    kind = ast.ClassDef if signature.owner else ast.FunctionDef
    others = [
        session.placed(task, replace(definition, method=signature.method))
        for definition in session.locator.unclaimed()
        if isinstance(definition.statement, kind) and not definition.is_empty()
    ]
    others.sort(key=lambda definition: -likeness(definition.name, task.spellings))
    return others[:_MOST_OTHERS]
