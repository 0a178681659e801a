"""Marks a submission on the public cases, one task after another. Start reading here."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from types import MappingProxyType

from grader.checks.key import Suite
from grader.checks.task import Task
from grader.grading.marking import helpers
from grader.grading.marking.attempt import Way, run_public
from grader.grading.marking.charges import charge_for_breakdowns, charge_for_given, is_charged
from grader.grading.marking.session import Context, Session
from grader.grading.marking.verdict import CheckVerdict, Verdict, Verdicts
from grader.grading.marking.ways import Tried, best_verdict, merit, public_ways, ways_for
from grader.result import Status
from grader.submission.whole_file import compile_whole_files, may_differ


def mark_public(
    session: Session,
    suite: Suite,
    selected: Sequence[Task],
) -> Verdicts:
    """Mark the selected tasks on the public cases, with any earlier tasks that they depend on."""
    verdicts: dict[str, Verdict] = {}
    for task in _needed(session, suite, selected):
        verdict = _mark_task(Context(session, task, suite, MappingProxyType(dict(verdicts))))
        if task in selected:
            verdict = charge_for_given(verdict, list(verdicts.values()))
        verdicts[task.name] = verdict
    return MappingProxyType(charge_for_breakdowns(verdicts))


def _mark_task(context: Context) -> Verdict:
    """Mark one task on the public cases, and return its verdict.

    If the student defines the function under several accepted names, use the first definition that
    is a real attempt and not just a stub.
    """
    session, task = context.session, context.task
    run = partial(run_public, context)
    untouched = []
    for definition in session.definitions(task):
        tried: Tried = []
        verdict = best_verdict(public_ways(context, definition, tried), tried, run)
        if _is_attempted(verdict):
            return _beside_own_helpers(context, verdict, tried)
        untouched.append(verdict)
    if untouched:
        return untouched[0]
    for found in session.locator.made_when_run(task.spellings, task.name):
        definition = replace(found, method=task.signature.method)
        whole, tried = compile_whole_files(session.project, definition)[0], []
        verdict = best_verdict(ways_for(context, whole, tried), tried, run)
        if _is_attempted(verdict):
            return _beside_own_helpers(context, verdict, tried)
    return _missing(session, task)


def _beside_own_helpers(context: Context, verdict: Verdict, tried: Tried) -> Verdict:
    """Return `verdict` with a record of how the function did with the student's own helpers.

    The names of any missing helpers are recorded too. A verdict that relied on no stand-in is
    returned unchanged. `tried` holds the verdicts from every way run so far.
    """
    attempt = verdict.attempt
    assert attempt
    replaced = [context.earlier[name] for name in verdict.helpers if name in attempt.offered]
    if not (replaced and (attempt.stood_in or attempt.unanswered or attempt.stopped)):
        return verdict
    own = []
    for one in tried:
        if one.attempt and one.attempt.compiled is attempt.compiled and not one.attempt.offered:
            own.append(one)
    if not own and _may_be_charged_for(replaced, context):
        own.append(run_public(context, Way(attempt.compiled, attempt.compiled.program)))
    as_written = max(own, key=merit, default=None)
    unfound = helpers.out_of_reach(as_written, replaced) if as_written else []
    missing = [one.task.name for one in replaced if helpers.is_missing(one) or one in unfound]
    return replace(
        verdict, as_written=as_written.attempt if as_written else None, missing=tuple(missing)
    )


def _may_be_charged_for(replaced: list[Verdict], context: Context) -> bool:
    """Say whether the student has yet to be penalised for breaking a helper that was supplied.

    `replaced` has the verdicts of the helpers that were given stand-ins. If the result is True, the
    caller reruns the task with the student's own helpers. So return False if any helper exceeded a
    limit, such as the time limit, since the rerun would be slow.
    """
    if any(helper.attempt and helper.attempt.stopped for helper in replaced):
        return False  # That helper has been waited for once already.
    for helper in replaced:
        is_broken = helper.task.given and not (helper.works or helpers.is_missing(helper))
        if is_broken and not is_charged(helper.task.name, context.earlier.values()):
            return True
    return False


def _is_attempted(verdict: Verdict) -> bool:
    return verdict.attempt is not None and verdict.attempt.attempted


def _missing(session: Session, task: Task) -> Verdict:
    """Make the verdict on a task for which the submission has no function."""
    lookalike = session.locator.likely_meant(task.spellings, len(task.signature.takes))
    status: Status = "failed" if lookalike and not task.extra else "not_attempted"
    checks = tuple(CheckVerdict(check, status) for check in task.checks)
    return Verdict(task, checks, lookalike=lookalike)


def _needed(session: Session, suite: Suite, selected: Sequence[Task]) -> list[Task]:
    """List the selected tasks, and the earlier tasks that their code or checks may call."""
    tasks = [task for task in session.assignment.tasks.values() if task.checks]
    if len(selected) == len(session.assignment.graded):
        return tasks
    needed = set(selected)
    for index, task in reversed(list(enumerate(tasks))):
        if task in needed:
            needed.update(t for t in tasks[:index] if _may_use(session, suite, task, t))
    return [task for task in tasks if task in needed]


def _may_use(session: Session, suite: Suite, task: Task, earlier: Task) -> bool:
    """Say whether a task's code or checks might call the task `earlier`. If unsure, say yes."""
    if task.signature.reaches(earlier.signature):
        return True
    for check in task.checks:
        uses = suite[check.id].uses
        if uses is None or earlier.name in uses:
            return True
    names = {*earlier.spellings, *(one.name for one in session.definitions(earlier))}
    for definition in session.definitions(task):
        sliced = session.slice(definition)
        if any(map(sliced.files_using, names)):
            return True
        if not session.is_whole(task, sliced) and may_differ(session.project, sliced):
            return True
    return not session.definitions(task)
