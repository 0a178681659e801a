"""Keeps a faulty helper from costing the functions that call it."""

from collections.abc import Sequence
from dataclasses import replace

from grader.checks.case import Case
from grader.checks.check import Failure
from grader.checks.failure import blocked
from grader.checks.task import Task
from grader.grading.marking.attempt import Marker
from grader.grading.marking.charges import is_charged
from grader.grading.marking.checking import failed
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import Attempt, Verdict
from grader.runner.protocol import Program, StandIn
from grader.submission.compiled import Compiled
from grader.submission.slicing import compile_slice


def mark_reading(marker: Marker, compiled: Compiled) -> Verdict:
    helpers = [v for v in marker.earlier.values() if _is_used(marker.task, compiled, v)]
    if faulty := [helper for helper in helpers if _needs_replacing(helper)]:
        return _mark_with_stand_ins(marker, compiled, helpers, faulty, None)
    as_written = marker.attempt(compiled, compiled.program)
    if unfound := _out_of_reach(as_written, helpers):
        return _mark_with_stand_ins(marker, compiled, helpers, unfound, as_written)
    return _verdict(marker, as_written, helpers)


def _is_used(task: Task, compiled: Compiled, other: Verdict) -> bool:
    signature = other.task.signature
    if any(earlier.name == signature.name for earlier in task.signature.after):
        return True
    if signature.owner is None:
        return any(map(compiled.files_using, _names(other)))
    if signature.owner == task.signature.owner:
        return not compiled.definition.attributes_reached().isdisjoint(signature.method)
    is_called = not signature.method or not compiled.attributes.isdisjoint(signature.method)
    return is_called and any(map(compiled.files_using, other.task.spellings))


def _mark_with_stand_ins(
    marker: Marker,
    compiled: Compiled,
    helpers: list[Verdict],
    replaced: list[Verdict],
    as_written: Attempt | None,
) -> Verdict:
    """Or as it is written, if that does better."""
    helped = marker.attempt(compiled, with_stand_ins(marker.session, compiled, replaced))
    if not (helped.stood_in or helped.stopped):  # So it ran just as it is written.
        return _verdict(marker, helped, helpers)
    helped = _blocked_by_zeros(helped, replaced)
    if as_written is None and _is_worth_running_as_written(marker, helped, replaced):
        as_written = marker.attempt(compiled, compiled.program)
    if as_written and _is_better(as_written, helped, marker):
        return _verdict(marker, as_written, helpers)
    unfound = _out_of_reach(as_written, helpers) if as_written else []
    missing = tuple(h.task.name for h in replaced if _is_missing(h) or h in unfound)
    return replace(_verdict(marker, helped, helpers), as_written=as_written, missing=missing)


def with_stand_ins(session: Session, compiled: Compiled, helpers: Sequence[Verdict]) -> Program:
    """A library's correct version if there is one; or else zeros, to let the rest be seen."""
    stand_ins, hanging = {}, []
    for helper in helpers:
        task, signature = helper.task, helper.task.signature
        stand_in = StandIn(task.name, signature.takes, task.stand_in, len(signature.returns))
        stand_ins.update(dict.fromkeys(_names(helper), stand_in))
        if helper.attempt and helper.attempt.stopped:  # It may be in loading that it hangs.
            hanging += _names(helper)
    if hanging and not compiled.program.script:
        compiled = compile_slice(session.project, compiled.definition, without=hanging)
    return compiled.with_stand_ins(session.project, stand_ins)


def _verdict(marker: Marker, attempt: Attempt, helpers: list[Verdict]) -> Verdict:
    attempt = _blocked_by_unwritten(attempt, helpers)
    replaced = attempt.stood_in
    offered = {s.task for names in attempt.program.stand_ins.values() for s in names.values()}
    # The student's code may use more of a faulty task's work than the reference's results replace.
    mended = attempt.program.mended if attempt.passed else {}
    faulty = [h.task for h in helpers if not h.works and h.task.name not in mended]
    return Verdict(
        marker.task,
        attempt.checks,
        attempt,
        helpers=tuple(helper.task.name for helper in helpers),
        faulty_helpers=tuple(t.name for t in faulty if not (t.stand_in and t.name in offered)),
        stand_ins=tuple(
            h.task.name
            for h in helpers
            if (h.task.stand_in and h.task.name in replaced) or h.task.name in mended
        ),
    )


def _blocked_by_unwritten(attempt: Attempt, helpers: list[Verdict]) -> Attempt:
    """The NotImplementedError that made it look unattempted may be a helper's."""
    raised = attempt.checks[0].raised
    if attempt.attempted or raised is None or len(raised.frames) < 2:
        return attempt
    for helper in helpers:
        theirs = helper.checks[0].raised if helper.checks else None
        if theirs and theirs.frames[-1:] == raised.frames[-1:]:
            fault = blocked(helper.task.name)
            failure = Failure(Case(), fault.message, fault=fault)
            return replace(attempt, checks=tuple(failed(c.check, failure) for c in attempt.checks))
    return attempt


def _names(helper: Verdict) -> list[str]:
    """Those that a stand-in can take over, which a class's are not."""
    if helper.task.signature.owner:
        return []
    own = helper.attempt.compiled.definition.names if helper.attempt else []
    return list(dict.fromkeys([*helper.task.spellings, *own]))


def _needs_replacing(helper: Verdict) -> bool:
    if helper.attempt is None or not helper.attempt.usable:
        return True
    # Rounding that is harmless in a result may not be so in the middle of another calculation.
    return bool(helper.task.stand_in) and (helper.attempt.screening.rounds or not helper.works)


def _is_missing(helper: Verdict) -> bool:
    """Along with the module that held it, perhaps."""
    if helper.attempt is None:
        return True
    return not helper.attempt.usable and helper.attempt.compiled.definition.function is None


def _out_of_reach(attempt: Attempt, helpers: list[Verdict]) -> list[Verdict]:
    """Those that lie in another file, and that this function fails to find."""
    raised = [check.raised for check in attempt.checks if check.raised]
    undefined = {error.name for error in raised if error.type == "NameError"}
    module = attempt.compiled.definition.module
    found = []
    for helper in helpers:
        is_elsewhere = helper.attempt and helper.attempt.compiled.definition.module is not module
        if helper.task.stand_in and is_elsewhere and undefined.intersection(_names(helper)):
            found.append(helper)
    return found


def _blocked_by_zeros(attempt: Attempt, replaced: list[Verdict]) -> Attempt:
    """What comes of zeros is no evidence against the function."""
    zeros = [
        h.task.name for h in replaced if not h.task.stand_in and h.task.name in attempt.stood_in
    ]
    if not zeros:
        return attempt
    fault, checks = blocked(zeros[0]), []
    for check in attempt.checks:
        if check.failure:
            lost = failed(check.check, Failure(check.failure.case, fault.message, fault=fault))
            check = replace(lost, score=check.score)
        checks.append(check)
    return replace(attempt, checks=tuple(checks))


def _is_worth_running_as_written(marker: Marker, helped: Attempt, replaced: list[Verdict]) -> bool:
    if any(helper.attempt and helper.attempt.stopped for helper in replaced):
        return False  # That helper has been waited for once already.
    if not helped.passed:
        return True
    earlier = list(marker.earlier.values())
    given = [h for h in replaced if h.task.given and not (h.works or _is_missing(h))]
    return any(not is_charged(helper.task.name, earlier) for helper in given)


def _is_better(as_written: Attempt, helped: Attempt, marker: Marker) -> bool:
    if as_written.score or helped.score:
        return as_written.score > helped.score
    # Neither earns anything. If there is no work in it, no helper is to blame.
    is_constant = as_written.screening.constant == set(marker.task.signature.parts) != set()
    return is_constant or not as_written.attempted
