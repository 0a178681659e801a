"""Puts a convention first in what is said of a function, and any bug behind it second."""

import ast
import re
from dataclasses import replace

from grader.checks.key import Key
from grader.checks.proxy import FunctionProxy
from grader.grading.feedback import explanations
from grader.grading.feedback.advice import Explanation
from grader.grading.feedback.conventions import wording
from grader.grading.feedback.conventions.forms import Form
from grader.grading.feedback.conventions.matching import Match
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.pointing import Pointer, with_trace
from grader.grading.feedback.search.repairs import ENOUGH
from grader.grading.feedback.search.suspects import Suspects
from grader.grading.feedback.targets import deciding_checks, part_of, targets_of
from grader.grading.marking.checking import run_check
from grader.grading.marking.others import OtherFunctions
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import Attempt, CheckVerdict, Screening, Verdict, Verdicts
from grader.result import Clue, Place
from grader.submission.definition import Definition

_MATRIX = re.compile(r"\b(asmatrix|matrix|mat)\(")


def of_right_work(
    match: Match,
    changes: list[str],
    as_it_stands: Explanation,
    own: Experiments | None,
    pointer: Pointer,
) -> Explanation:
    """`own` is the function that has the stub's name, if there is work in it."""
    convention, suspects = match.convention, {}
    definition = convention.compiled.definition
    if own and convention.calling.is_in_order:
        if not (match.lacking or convention.second):
            suspects = _suspects(own, pointer).clues
        if not suspects and not convention.calling.changes:  # Only its results are amiss.
            suspects = dict.fromkeys(_returns(definition), Clue())
    kept = as_it_stands if own else Explanation()
    message = wording.advice(match, changes)
    return replace(
        kept, message=message, convention=True, place=definition.place, suspects=suspects
    )


def is_only_a_slip(match: Match, own: Experiments, pointer: Pointer) -> bool:
    """`*` for `@` is right for `np.matrix`, but a learner who never names that did not mean it."""
    convention = match.convention
    if convention.calling.arrays_as != "matrices" or not convention.calling.is_in_order:
        return False
    is_named = any(map(_MATRIX.search, convention.compiled.definition.module.source.lines))
    turns_a_vector = Form.ROW in dict(convention.calling.forms).values()  # as in `X * theta.T`
    if is_named or (turns_a_vector and match.is_right):
        return False
    return not match.is_right or _suspects(own, pointer).is_whole


def of_wrong_work(
    match: Match,
    changes: list[str],
    adapted: Experiments,
    own: Experiments | None,
    pointer: Pointer,
) -> Explanation | None:
    """None unless there is good reason to believe in the convention."""
    is_plain_to_see = own is None or not match.convention.calling.is_in_order
    if (
        own
        and not is_plain_to_see
        and (match.passes <= _passes(own) > 0 or _suspects(own, pointer).is_whole)
    ):
        return None
    lost = [one for one in adapted.attempt.checks if not one.passed]
    if not lost:
        return None
    behind = explanations.of_attempt(adapted, {})[lost[0].check.id]
    found = pointer.suspects(adapted, lost[0])
    if not (is_plain_to_see or behind.mistake or found.is_whole or match.passes > 1):
        return None
    message = (
        f"{wording.advice(match, changes)} Even so, it would not be right yet. {behind.message}"
    )
    return replace(
        with_trace(behind, adapted), message=message, convention=True, suspects=found.clues
    )


def under(
    match: Match, session: Session, key: Key, verdicts: Verdicts, verdict: Verdict
) -> Experiments:
    """As if the stub had the learner's convention."""
    convention, task, checks = match.convention, verdict.task, []
    for check in deciding_checks(task):
        if (check.kind == "value" and part_of(check) not in match.lacking) or not any(
            map(part_of, task.checks)
        ):
            frozen = key.public[check.id]
            others = OtherFunctions(session, verdicts, frozen.recordings)
            proxy = FunctionProxy(
                task.signature, convention.adapt(convention.remote), session.runner.budget(), others
            )
            checks.append(run_check(task, check, proxy, frozen, []))
    is_stopped = any(one.fault and one.fault.stopped for one in checks)
    attempt = Attempt(
        convention.compiled,
        convention.program,
        False,
        Screening(usable=True),
        tuple(checks),
        {},
        is_stopped,
    )
    as_marked = replace(verdict, checks=attempt.checks, attempt=attempt, as_written=None)
    return Experiments(session, key, verdicts, as_marked, attempt, convention.adapt)


def _returns(definition: Definition) -> list[Place]:
    nodes = ast.walk(definition.function or definition.statement)
    lines = [node.lineno for node in nodes if isinstance(node, ast.Return)]
    return [definition.module.source.place(line) for line in lines[:ENOUGH]]


def _suspects(own: Experiments, pointer: Pointer) -> Suspects:
    first: CheckVerdict = next(one for one in own.attempt.checks if not one.passed)
    return pointer.suspects(own, first)


def _passes(own: Experiments) -> int:
    proxy, checks = own.proxy(recordings=own.recordings), filter(part_of, own.task.checks)
    targets = [target for check in checks for target in targets_of(check, own.key.public)]
    return sum(target.judge(proxy) == "right" for target in targets)
