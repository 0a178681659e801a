"""Keeps a faulty helper from costing the functions that call it."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from grader.checks.failure import Failure, blocked
from grader.checks.task import Task
from grader.grading.marking.checking import failed
from grader.grading.marking.session import Context, Session
from grader.grading.marking.verdict import Attempt, Verdict, Verdicts
from grader.runner.protocol import Program, Source, StandIn
from grader.runner.remote import Outcomes
from grader.submission.compiled import Compiled
from grader.submission.slicing import compile_slice


def used_by(task: Task, compiled: Compiled, earlier: Verdicts) -> list[Verdict]:
    """Return the verdicts on the earlier tasks that this code calls, or comes `after`."""
    return [other for other in earlier.values() if _is_used(task, compiled, other)]


def _is_used(task: Task, compiled: Compiled, other: Verdict) -> bool:
    signature = other.task.signature
    if task.comes_after(other.task):
        return True
    if signature.owner is None:
        return any(map(compiled.files_using, _names(other)))
    if signature.owner == task.signature.owner:
        return not compiled.definition.attributes_reached().isdisjoint(signature.method)
    is_called = not signature.method or not compiled.attributes.isdisjoint(signature.method)
    return is_called and any(map(compiled.files_using, other.task.spellings))


def needs_a_stand_in(helper: Verdict, context: Context) -> bool:
    """Say whether a helper is faulty, and something could do better in its place."""
    if not _is_usable(helper):
        return True  # Even zeros let the rest of the function be seen.
    assert helper.attempt
    if helper.task.stand_in:
        # Rounding that is harmless in a result may not be so in the middle of a calculation.
        return helper.attempt.screening.rounds or not helper.works
    is_recorded = context.session.helper_answers.covers(context.task, helper.task)
    return is_recorded and not helper.works


def with_stand_ins(
    session: Session, compiled: Compiled, helpers: Sequence[Verdict], *, zeros: bool = False
) -> Program:
    """Return the program with a stand-in for each of these helpers.

    That is the library function which the task names, or else the answers recorded in the key.
    A call that has no record goes to the student's own helper. It gets zeros if that cannot be
    called, and with `zeros` every call does.
    """
    stand_ins: dict[str, list[StandIn]] = {}
    hanging = []
    for helper in helpers:
        task = helper.task
        if zeros:
            stand_in = stand_in_for(task, "zeros")
        else:
            stand_in = stand_in_for(task, "key, or own" if _is_usable(helper) else "key, or zeros")
        for name in _names(helper) or task.spellings:
            stand_ins.setdefault(name, []).append(stand_in)
        if helper.attempt and helper.attempt.stopped:  # It may be in loading that it hangs.
            hanging += _names(helper)
    if hanging and not compiled.program.script:
        compiled = compile_slice(session.project, compiled.definition, without=hanging)
    return compiled.with_stand_ins(session.project, stand_ins)


def stand_in_for(task: Task, source: Source) -> StandIn:
    """Describe a task to the worker that is to answer in place of its function."""
    signature = task.signature
    attributes: set[str] = set()
    if signature.owner:
        for setter in (signature.constructor, *signature.constructor.methods.values()):
            attributes.update(setter.sets)
    return StandIn(
        task.name,
        signature.takes,
        len(signature.returns),
        source,
        library=task.stand_in,
        method=signature.method if signature.owner else None,
        attributes=sorted(attributes),
    )


def with_reference_results(program: Program, context: Context) -> Program | None:
    """Return the program, to be given the reference's results for faulty tasks that it is `after`.

    Return None if no such task hands on data.
    """
    is_still_run = {}
    for signature in context.task.signature.after:
        verdict = context.earlier.get(signature.name)
        if verdict and not verdict.works and signature.parts:
            is_still_run[signature.name] = not (verdict.attempt and verdict.attempt.stopped)
    return msgspec.structs.replace(program, from_reference=is_still_run) if is_still_run else None


def unhelped_outcomes(helped: Verdict, replaced: Sequence[Verdict]) -> Outcomes:
    """Return the outcomes that came of the student's own helpers alone, for want of a record.

    A run as written would only give them again, and they tend to be the long calls.
    """
    assert helped.attempt
    if not all(map(_is_usable, replaced)):  # Zeros were given in place of those.
        return {}
    found = {}
    for call, outcome in helped.attempt.outcomes.items():
        if outcome.unanswered and not (outcome.stood_in or outcome.raised):
            found[call] = msgspec.structs.replace(outcome, unanswered=[])
    return found


def out_of_reach(verdict: Verdict, helpers: Sequence[Verdict]) -> list[Verdict]:
    """Return the helpers that lie in another file, and that this function failed to find."""
    assert verdict.attempt
    errors = [check.raised for check in verdict.checks if check.raised]
    undefined = {error.name for error in errors if error.type == "NameError"}
    module = verdict.attempt.compiled.definition.module
    found = []
    for helper in helpers:
        is_elsewhere = helper.attempt and helper.attempt.compiled.definition.module is not module
        if helper.task.stand_in and is_elsewhere and undefined.intersection(_names(helper)):
            found.append(helper)
    return found


def is_missing(helper: Verdict) -> bool:
    """Say whether a helper is not there at all, perhaps along with the module that held it."""
    if helper.attempt is None:
        return True
    return not helper.attempt.usable and helper.attempt.compiled.definition.function is None


def verdict_on(attempt: Attempt, context: Context) -> Verdict:
    """Make the verdict that an attempt earns, and note what part each helper had in it."""
    helpers = used_by(context.task, attempt.compiled, context.earlier)
    attempt = _blocked_by_unwritten(_blocked_by_zeros(attempt, helpers), helpers)
    # The student's code may use more of a faulty task's work than the reference's results replace.
    replaced = set(attempt.program.from_reference if attempt.passed else ())
    replaced |= attempt.stood_in - attempt.unanswered
    faulty = []
    for helper in helpers:
        name = helper.task.name
        has_a_library = helper.task.stand_in and name in attempt.offered
        if not (helper.works or has_a_library or name in replaced):
            faulty.append(name)
    return Verdict(
        context.task,
        attempt.checks,
        attempt,
        helpers=tuple(helper.task.name for helper in helpers),
        faulty_helpers=tuple(faulty),
        stand_ins=tuple(helper.task.name for helper in helpers if helper.task.name in replaced),
    )


def _blocked_by_zeros(attempt: Attempt, helpers: Sequence[Verdict]) -> Attempt:
    """Put the losses down to a helper that was answered with zeros, which prove nothing."""
    zeros = []
    for helper in helpers:
        is_function = not helper.task.signature.owner
        if helper.task.name in attempt.unanswered and is_function and not _is_usable(helper):
            zeros.append(helper.task.name)
    if not zeros:
        return attempt
    checks = []
    for marked in attempt.checks:
        if marked.failure:
            lost = failed(marked.check, Failure.of(blocked(zeros[0]), marked.failure.case))
            marked = replace(lost, score=marked.score)
        checks.append(marked)
    return replace(attempt, checks=tuple(checks))


def _blocked_by_unwritten(attempt: Attempt, helpers: Sequence[Verdict]) -> Attempt:
    """Put the losses down to a helper, if the NotImplementedError was raised inside that."""
    raised = attempt.checks[0].raised if attempt.checks else None
    if attempt.attempted or raised is None or len(raised.frames) < 2:
        return attempt
    for helper in helpers:
        theirs = helper.checks[0].raised if helper.checks else None
        if theirs and theirs.frames[-1:] == raised.frames[-1:]:
            failure = Failure.of(blocked(helper.task.name))
            return replace(attempt, checks=tuple(failed(c.check, failure) for c in attempt.checks))
    return attempt


def _is_usable(helper: Verdict) -> bool:
    return helper.attempt is not None and helper.attempt.usable


def _names(helper: Verdict) -> list[str]:
    """List the global names that a helper function goes by. A class or a method has none."""
    if helper.task.signature.owner:
        return []
    own = helper.attempt.compiled.definition.names if helper.attempt else []
    return list(dict.fromkeys([*helper.task.spellings, *own]))
