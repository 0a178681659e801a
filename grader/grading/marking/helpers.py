"""Keeps a faulty helper from costing the functions that call it."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from grader.checks.failure import Failure, blocked
from grader.checks.task import Task
from grader.grading.marking.checking import failed
from grader.grading.marking.session import Context, Session
from grader.grading.marking.verdict import Attempt, Verdict
from grader.runner.protocol import Program, Source, StandIn
from grader.runner.remote import Outcomes
from grader.submission.compiled import Compiled
from grader.submission.slicing import compile_slice
from grader.values.torch_objects import FORWARD


def used_by(context: Context, compiled: Compiled) -> list[Verdict]:
    """Return the verdicts on the earlier tasks that this task uses.

    It uses a task if its code calls that task's function, or if that function must be called first,
    as `fit` is before `predict`.
    """
    session, task, used = context.session, context.task, []
    for other in context.earlier.values():
        is_called = may_call(session, task, compiled, other.task, _names(other))
        if is_called or task.comes_after(other.task):
            used.append(other)
    return used


def may_call(
    session: Session, task: Task, compiled: Compiled, helper: Task, names: Sequence[str]
) -> bool:
    """Say whether the code for `task` mentions the function or method of the task `helper`.

    `compiled` is that code. If `helper` is a plain function, `names` are the global names to look
    for.
    """
    signature, namesakes = helper.signature, session.namesakes(helper.name)
    if signature.owner is None:
        return any(compiled.files_using(name, namesakes) for name in names)
    if signature.owner == task.signature.owner:
        return not compiled.definition.attributes_reached().isdisjoint(signature.method)
    attributes = compiled.attributes | compiled.definition.attributes_reached()
    attributes |= {FORWARD}  # A layer is called without naming this.
    is_called = not signature.method or not attributes.isdisjoint(signature.method)
    return is_called and any(compiled.files_using(name, namesakes) for name in helper.spellings)


def needs_a_stand_in(helper: Verdict, context: Context) -> bool:
    """Say whether to replace a student's helper with a stand-in, given the helper's verdict.

    A helper that cannot be called is always replaced. If the author named a library function as the
    stand-in, the helper is replaced when it is wrong or rounds its results. Otherwise it is
    replaced when it is wrong and the key has recorded answers for it.
    """
    if not _is_usable(helper):
        return True  # Even zeros let the rest of the function be seen.
    assert helper.attempt
    if helper.task.stand_in:
        # Rounding that is harmless in a result may not be so in the middle of a calculation.
        return helper.attempt.screening.rounds or not helper.works
    is_recorded = context.session.helper_answers.covers(context.task, helper.task)
    return is_recorded and not helper.works


def without_records(helpers: Sequence[Verdict]) -> list[Verdict]:
    """Return the helpers that need a stand-in even if no answers are taken from the key.

    A helper is returned if the author named a library function to stand in for it. It is also
    returned if the student's version is missing or cannot be called successfully.
    """
    return [helper for helper in helpers if helper.task.stand_in or not _is_usable(helper)]


def with_stand_ins(
    session: Session, compiled: Compiled, helpers: Sequence[Verdict], *, zeros: bool = False
) -> Program:
    """Return the program with a stand-in in place of each of these helpers.

    If a helper's task names a library function, that function is the stand-in. Otherwise the
    stand-in looks each call up in the key. If the call is not there, it calls the student's own
    helper, or returns zeros if that helper is unusable. With `zeros`, it skips the lookup and
    always returns zeros.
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
            hanging += [name for name in _names(helper) if not session.namesakes(task.name)]
    if hanging and not compiled.program.script:
        compiled = compile_slice(session.project, compiled.definition, without=hanging)
    return session.with_stand_ins(compiled, stand_ins)


def stand_in_for(task: Task, source: Source) -> StandIn:
    """Build the StandIn that tells a worker how to replace a task's function.

    `source` says where the replacement gets its answers. For example, "key, or zeros" means the
    answer recorded in the key if there is one, and zeros if not.
    """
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
        settings=len(signature.constructor.takes) if signature.owner else 0,
    )


def with_reference_results(program: Program, context: Context) -> Program | None:
    """Return a copy of `program` that uses the reference's results for faulty earlier tasks.

    Some tasks take the results of earlier tasks as inputs, and a student should not lose marks
    twice for one fault. Only results that are plain data are replaced. Return None if there is
    nothing to replace.
    """
    is_still_run = {}
    for signature in context.task.signature.after:
        verdict = context.earlier.get(signature.name)
        if verdict and not verdict.works and signature.parts:
            is_still_run[signature.name] = not (verdict.attempt and verdict.attempt.stopped)
    return msgspec.structs.replace(program, from_reference=is_still_run) if is_still_run else None


def unhelped_outcomes(helped: Verdict, replaced: Sequence[Verdict]) -> Outcomes:
    """Return the outcomes in `helped` that can be reused for a run without stand-ins.

    `helped` is the verdict from a run with stand-ins for the helpers in `replaced`. An outcome can
    be reused if the stand-ins had no answers during that call, so the student's own helpers ran
    instead.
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
    """Return the helpers that a function could not call because they are defined in another file.

    They are found from the NameErrors in `verdict`, the function's verdict. A helper is returned
    only if it has a library function as its stand-in.
    """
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
    """Say whether a helper's function is absent from the submission, rather than merely wrong."""
    if helper.attempt is None:
        return True
    return not helper.attempt.usable and helper.attempt.compiled.definition.function is None


def verdict_on(attempt: Attempt, context: Context) -> Verdict:
    """Make a task's verdict from an attempt.

    The verdict also lists the helpers that the function uses, those that are faulty, and those that
    were replaced by stand-ins.
    """
    helpers = used_by(context, attempt.compiled)
    attempt = _blocked_by_unwritten(_blocked_by_zeros(attempt, helpers), helpers)
    # The student's code may use more of a faulty task's work than the reference's results replace.
    replaced = set(attempt.program.from_reference if attempt.passed else ())
    stood_in = set(attempt.stood_in)
    if attempt.passed:  # Recorded answers are only near enough, so a loss with them proves nothing.
        replaced |= stood_in - attempt.unanswered
    faulty = []
    for helper in helpers:
        name = helper.task.name
        has_a_library = helper.task.stand_in and name in attempt.offered
        if not (helper.works or has_a_library or name in replaced):
            faulty.append(name)
    stood_in |= replaced
    return Verdict(
        context.task,
        attempt.checks,
        attempt,
        helpers=tuple(helper.task.name for helper in helpers),
        faulty_helpers=tuple(faulty),
        stand_ins=tuple(helper.task.name for helper in helpers if helper.task.name in stood_in),
    )


def _blocked_by_zeros(attempt: Attempt, helpers: Sequence[Verdict]) -> Attempt:
    """Blame a helper for an attempt's failed checks, if the helper's stand-in returned zeros.

    A stand-in returns zeros when neither the key nor the student's helper can answer a call. The
    function that got the zeros may then fail through no fault of its own. So in the returned
    attempt, its failed checks are shown as blocked by that helper.
    """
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
    """Blame an unwritten helper for an attempt's failure, if the helper raised the exception.

    The returned attempt then shows every check as blocked by that helper. Otherwise `attempt` is
    returned unchanged.
    """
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
    """List every name by which a student's code may call this helper function.

    Return [] if the helper is a class or a method.
    """
    if helper.task.signature.owner:
        return []
    own = helper.attempt.compiled.definition.names if helper.attempt else []
    return list(dict.fromkeys([*helper.task.spellings, *own]))
