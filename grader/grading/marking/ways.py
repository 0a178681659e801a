"""The ways in which a task can be run, the loop that tries them, and which result is better.

Right work must not lose points to the script around it, or to another function's fault. So a
function is run in one way after another until it passes, and the best result counts.
"""

from collections.abc import Callable, Iterator, Sequence

import msgspec

from grader.grading.marking import helpers
from grader.grading.marking.attempt import Way, is_worth_rechecking
from grader.grading.marking.session import Context
from grader.grading.marking.verdict import Verdict
from grader.runner.protocol import Program
from grader.submission.compiled import Compiled
from grader.submission.definition import Definition
from grader.submission.whole_file import compile_whole_files, may_differ

# The verdicts so far. The loop adds one after each way, so a generator can look at what came of it.
Tried = list[Verdict]


def best_verdict(ways: Iterator[Way], tried: Tried, run: Callable[[Way], Verdict]) -> Verdict:
    """Call `run` on each way in order until the function passes, and return the best verdict.

    Each verdict is appended to `tried`, which the `ways` generator reads to choose the next way.
    """
    for way in ways:
        tried.append(run(way))
        # Another way may reach a higher tier of an accuracy check.
        if tried[-1].works and all(one.score == one.check.points for one in tried[-1].checks):
            break
    return max(tried, key=merit)


def merit(verdict: Verdict) -> tuple[float | bool, ...]:
    """Return a sort key for choosing the best verdict on a function. Higher is better.

    The score counts first. Among equal scores, prefer a verdict whose failures are the function's
    own fault, and are not due to a faulty helper or an undefined name.
    """
    attempt = verdict.attempt
    assert attempt
    errors = [check.raised for check in verdict.checks if check.raised]
    is_unexplained = any(error.type == "NameError" and not error.because for error in errors)
    return (
        attempt.score,
        verdict.works,
        not verdict.may_be_a_helpers_fault,
        attempt.usable,
        attempt.attempted,
        not is_unexplained,
        not attempt.is_partly_helped,
    )


def public_ways(context: Context, definition: Definition, tried: Tried) -> Iterator[Way]:
    """Yield the ways to run a function: first its slice, and then if need be its whole file.

    The whole file is tried if it might behave differently from the slice. After running each way,
    the caller appends its verdict to `tried`.
    """
    project = context.session.project
    sliced = context.session.slice(definition)
    yield from ways_for(context, sliced, tried)
    if context.session.is_whole(context.task, sliced):
        return
    if _lacks_a_file(max(tried, key=merit)) or may_differ(project, sliced):
        for whole in compile_whole_files(project, definition):
            yield from ways_for(context, whole, tried)


def ways_for(context: Context, compiled: Compiled, tried: Tried) -> Iterator[Way]:
    """Yield the ways to run compiled code: with stand-ins for faulty helpers, and then without.

    `tried` holds the verdicts so far. The caller adds a verdict after running each way.
    """
    used = helpers.used_by(context, compiled)
    faulty = [helper for helper in used if helpers.needs_a_stand_in(helper, context)]
    if faulty:
        yield from _with_stand_ins(context, compiled, faulty, tried)
        fewer = helpers.without_records(faulty)
        if fewer and fewer != faulty and _may_differ_as_written(tried[-1], faulty):
            # The function may make up for one helper's fault, and still need another replaced.
            yield from _with_stand_ins(context, compiled, fewer, tried)
        if _may_differ_as_written(tried[-1], faulty):
            known = helpers.unhelped_outcomes(tried[-1], faulty)
            yield from _variants(context, Way(compiled, compiled.program, known=known), tried)
        return
    yield from _variants(context, Way(compiled, compiled.program), tried)
    if unfound := helpers.out_of_reach(tried[-1], used):
        yield from _with_stand_ins(context, compiled, unfound, tried)


def secret_ways(context: Context, public: Verdict, tried: Tried) -> Iterator[Way]:
    """Yield each way in which to try a function on hidden cases or private checks.

    `public` is the verdict on the public cases, and the way that earned it comes first. Later ways
    use fewer stand-ins, or add one for a helper that passed its public cases but failed afterwards.
    `tried` holds the verdicts of the ways run so far.
    """
    assert public.attempt
    compiled, program = public.attempt.compiled, public.attempt.program
    yield from _and_retried(Way(compiled, program), tried)
    used = [context.earlier[name] for name in public.helpers]
    offered = [helper for helper in used if helper.task.name in public.attempt.offered]
    fewer = helpers.without_records(offered)
    if fewer != offered and _may_differ_as_written(tried[-1], offered):
        # These cases may have no records, or a mixture of answers may do worse than none.
        plain = helpers.with_stand_ins(context.session, compiled, fewer)
        plain = msgspec.structs.replace(plain, from_reference=program.from_reference)
        known = helpers.unhelped_outcomes(tried[-1], offered)
        yield from _and_retried(Way(compiled, plain, known=known), tried)
    newly_faulty = [
        helper for helper in used if helper.attempt and helper.attempt.passed and not helper.works
    ]
    if not newly_faulty:
        return
    replaced = [helper for helper in newly_faulty if helpers.needs_a_stand_in(helper, context)]
    if replaced:
        replaced += [helper for helper in used if helper.task.name in public.attempt.stood_in]
        program = helpers.with_stand_ins(context.session, compiled, replaced)
    program = helpers.with_reference_results(program, context) or program
    if program is not public.attempt.program:
        yield from _and_retried(Way(compiled, program), tried)


def _with_stand_ins(
    context: Context, compiled: Compiled, replaced: Sequence[Verdict], tried: Tried
) -> Iterator[Way]:
    program = helpers.with_stand_ins(context.session, compiled, replaced)
    return _variants(context, Way(compiled, program), tried)


def _variants(context: Context, way: Way, tried: Tried) -> Iterator[Way]:
    """Yield `way` and variations of it, so that another task's fault does not cost points.

    If a task that is called first, such as `fit` before `predict`, is faulty, begin with a
    variation that uses the reference's results for that task. `way` itself comes next, unless the
    faulty task hung or crashed. Each may be followed by retries, depending on the latest verdict in
    `tried`.
    """
    helped = helpers.with_reference_results(way.program, context)
    if helped:
        yield from _and_retried(Way(way.compiled, helped), tried)
        if not all(helped.from_reference.values()):
            return  # One of those tasks hangs, and is not waited for again.
    yield from _and_retried(way, tried)


def _and_retried(way: Way, tried: Tried) -> Iterator[Way]:
    """Yield `way`, and then a retry for each cause of a failure that may lie outside the function.

    One cause is unrelated code in a module that the function imports. The other is another task's
    function, which a check calls; in that retry, the reference's recorded answers replace it.
    """
    yield way
    if program := _with_forgiving_imports(tried[-1]):
        # This is not quite what Python does, and the difference may matter, so it comes second.
        way = Way(way.compiled, program)
        yield way
    if is_worth_rechecking(tried[-1]):
        yield Way(way.compiled, way.program, rechecks=tried[-1])


def _with_forgiving_imports(verdict: Verdict) -> Program | None:
    """Return a failed program, changed to forgive unrelated code in its modules, or else None.

    A module that is imported inside a function may be slow, or may crash, so it is loaded early.
    And a `try` around an import catches any error in a package, as when the package opens a file
    that only the student's machine has, so the import is made to go on past such an error.
    """
    assert verdict.attempt
    program = verdict.attempt.program
    if verdict.attempt.stopped:
        if program.local_modules and not program.imports_early:
            return msgspec.structs.replace(program, imports_early=True)
        return None
    may_be_caught = any(program.optional.values()) and any(program.imports.try_blocks.values())
    if may_be_caught and not program.imports_leniently:
        return msgspec.structs.replace(program, imports_leniently=True)
    return None


def _may_differ_as_written(helped: Verdict, replaced: Sequence[Verdict]) -> bool:
    """Say whether a function's result might change with the student's own helpers put back.

    `helped` is the function's verdict from a run in which stand-ins took the place of the helpers
    in `replaced`. Return False if that run finished without calling a stand-in. Also return False
    if one of the helpers broke a limit, such as on time, to avoid waiting for that helper again.
    """
    assert helped.attempt
    if any(helper.attempt and helper.attempt.stopped for helper in replaced):
        return False  # That helper has been waited for once already.
    attempt = helped.attempt
    return bool(attempt.stood_in or attempt.unanswered or attempt.stopped)


def _lacks_a_file(verdict: Verdict) -> bool:
    """Say whether a check failed because a file or a module was not found.

    Running the whole script might create that file, or add the module's folder to `sys.path`.
    """
    causes = [check.raised.root() for check in verdict.checks if check.raised]
    return any(cause.kind == "import" or cause.type == "FileNotFoundError" for cause in causes)
