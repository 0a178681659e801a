"""Applies library rules: finds the calls that they name, and decides which function made each.

Marks come from the code as it was written. Watching slows it, so that is done apart, on workers
of its own and with far more time. Only calls that ended in marking are repeated.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from types import MappingProxyType

from grader.checks import course
from grader.checks.case import Case
from grader.checks.failure import Failure
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import CheckVerdict, Verdict, Verdicts
from grader.reason import because
from grader.result import LibraryUse, Place
from grader.runner.protocol import LibraryCall, Program
from grader.runner.remote import Budget, Request, Stopped
from grader.runner.runner import Runner
from grader.submission.watched_calls import watching

_PATIENCE = 50  # times the time limits
_MOST_SLOWING = 300  # A loop of nothing but tiny calls has been seen to take 70 times as long.


@dataclass
class SeenCalls:
    """The library calls that a student's code made while it ran on one set of cases, by task."""

    calls: dict[str, list[LibraryCall]] = field(default_factory=dict)  # by the task being marked
    unfinished: set[str] = field(default_factory=set)  # tasks that broke a limit when watched


def watch_public(session: Session, verdicts: Verdicts) -> SeenCalls:
    """Rerun the student's functions on public cases, and return the library calls they make.

    Each function is run only in the way that earned its mark, and not in other ways that were
    tried.
    """
    chosen = {name: marked.attempt.program for name, marked in verdicts.items() if marked.attempt}
    log = session.take_requests()
    return _watch(session, {key: log[key] for key in chosen.items() if key in log})


def watch_secret(session: Session) -> SeenCalls:
    """Return the library calls that the student's code makes on hidden cases and private checks.

    To find them, the student's functions are run again on the inputs that marking gave them.
    """
    return _watch(session, session.take_requests())


def _watch(session: Session, log: dict[tuple[str, Program], list[Request]]) -> SeenCalls:
    """Repeat the calls in `log`, and return the calls to libraries that the code makes.

    `log` holds the requests that were sent to workers earlier, keyed by task name and program.
    """
    seen = SeenCalls()
    # Every task's rules are watched for, since one task's function may call another's.
    assignment = session.assignment
    names = {name for task in assignment.tasks.values() for name in assignment.library_rules(task)}
    with closing(session.runner.more_patient(_PATIENCE)) as runner:
        for (task, program), requests in log.items():
            watched = watching(session.project, program, sorted(names))
            if watched is None:
                continue
            try:
                _repeat(runner, watched, requests, seen.calls.setdefault(task, []))
            except Stopped:
                seen.unfinished.add(task)
    return seen


def _repeat(
    runner: Runner, watched: Program, requests: Sequence[Request], seen: list[LibraryCall]
) -> None:
    """Repeat earlier calls of a student's function, to find which library calls it makes.

    `watched` is a version of the program that records its library calls. Each one found is appended
    to `seen`, unless it is there already.
    """
    remote = runner.remote(watched, isolated=True)
    for request in requests:
        seconds = max(request.budget.used * _MOST_SLOWING, runner.limits.seconds)
        budget = Budget(seconds, runner.budget().load_seconds * _PATIENCE)
        for outcome in remote.send(Request(request.arguments, budget, request.action)):
            seen += [call for call in outcome.libraries if call not in seen]


def under_library_rules(
    session: Session, verdicts: Verdicts, public: SeenCalls, secret: SeenCalls
) -> Verdicts:
    """Return the verdicts, with a score of zero for each function that broke a library rule.

    Each verdict returned also lists the function's library calls. `public` has the calls seen on
    public cases, and `secret` has those seen on hidden cases and private checks.

    This must be the last step of marking. Otherwise a function could lose marks because its helper
    broke a library rule.
    """
    shown = list(_uses(session, verdicts, public.calls))
    both = {name: public.calls.get(name, []) + secret.calls.get(name, []) for name in verdicts}
    # A student's code chooses the line and the name, and could spell out a hidden case in them.
    details = {
        _without_details(use, verdicts[use.function]): use
        for use in reversed(list(_uses(session, verdicts, both)))
    }
    ruled = dict(verdicts)
    for name, verdict in verdicts.items():
        first_of_each: dict[str, LibraryUse] = {}
        for use in [*shown, *sorted(details, key=str)]:
            if use.function == name:
                first_of_each.setdefault(use.rule, use)
        uses, checks = tuple(first_of_each.values()), verdict.checks
        if forbidden := next((use for use in uses if use.forbidden), None):
            checks = _forfeited(verdict, forbidden, details.get(forbidden))
        elif name in public.unfinished | secret.unfinished:
            checks = _undecided(session, verdict)
        ruled[name] = replace(verdict, checks=checks, libraries=uses)
    return MappingProxyType(ruled)


def _without_details(use: LibraryUse, verdict: Verdict) -> LibraryUse:
    """Return a copy of a library call's record, without details that could leak a hidden case.

    The line of the call is replaced by the line where the student's function is defined. The
    library function's name is taken from the library rule, and not from the student's code.
    """
    assert verdict.attempt
    place, called = verdict.attempt.compiled.definition.place, use.rule.rpartition(".")[2]
    return LibraryUse(use.function, use.rule, called, use.forbidden, place, hidden=True)


def _forfeited(
    verdict: Verdict, use: LibraryUse, in_full: LibraryUse | None
) -> tuple[CheckVerdict, ...]:
    """Return a failed verdict for each of a task's checks, because of the forbidden call `use`.

    If the call was made on a hidden case, `use` omits its details, and `in_full` is the same call
    with those details, which only the instructor sees.
    """
    first, *rest = (
        CheckVerdict(marked.check, "failed", private=marked.private, forbidden=use)
        for marked in verdict.checks
    )
    if in_full:
        first = replace(first, in_secret=replace(first, forbidden=in_full))
    return first, *rest


def _undecided(session: Session, verdict: Verdict) -> tuple[CheckVerdict, ...]:
    """Return the check verdicts to use when some of a function's library calls went unchecked.

    If the task forbids a library, the function may have used that library unnoticed. So each check
    that earned points becomes a grader error with no points. If the task forbids none, the verdicts
    are unchanged.
    """
    rules = session.assignment.library_rules(verdict.task).values()
    if not any(rule.is_forbidden for rule in rules):
        return verdict.checks
    failure = Failure(Case(), because("rules_unchecked", function=verdict.task.name))
    return tuple(
        CheckVerdict(marked.check, "grader_error", 0, failure, private=marked.private)
        if marked.score
        else marked
        for marked in verdict.checks
    )


def _uses(
    session: Session, verdicts: Verdicts, seen: Mapping[str, list[LibraryCall]]
) -> Iterator[LibraryUse]:
    """Yield each library call that a library rule flags or forbids, with the task to blame for it.

    `seen` maps each task's name to the library calls that were made while that task was marked.
    """
    calls = {name: seen.get(name, []) for name in verdicts}
    of_constructors = set()
    for name, verdict in verdicts.items():
        helpers = [(verdicts[helper], calls[helper]) for helper in verdict.helpers]
        for call in calls[name]:
            charged = _answerable(session, verdicts, verdict, call)
            if charged is None or (charged is verdict and _is_a_helpers(session, call, helpers)):
                continue
            rule = session.assignment.library_rules(charged.task).get(call.rule)
            if rule is None or call in of_constructors:
                continue
            if call.task not in ("", *verdicts):  # Every method needs it, and the first pays.
                of_constructors.add(call)
            place = _place(session, charged, call)
            yield LibraryUse(charged.task.name, rule.title, call.function, rule.is_forbidden, place)


def _answerable(
    session: Session, verdicts: Verdicts, graded: Verdict, call: LibraryCall
) -> Verdict | None:
    """Return the verdict of the task that is to blame for a call to a library.

    That is the innermost task whose function is on the call stack, or by default `graded`, the task
    being marked. Return None if the call was made by code that was handed out to students.
    """
    for depth, (path, line) in enumerate(call.frames):
        for verdict in (graded, *verdicts.values()):
            if not verdict.task.given and _holds(verdict, path, line):
                return verdict
        if depth == 0 and _is_in_stub(session, _place(session, graded, call)):
            return None
    stepping = verdicts.get(call.task)
    charged = stepping if stepping and stepping.attempt else graded
    return None if charged.task.given else charged


def _is_a_helpers(
    session: Session, call: LibraryCall, helpers: list[tuple[Verdict, list[LibraryCall]]]
) -> bool:
    """Say whether a library call came from a helper, rather than the function being marked.

    `helpers` pairs each helper's verdict with the library calls that the helper made when it was
    marked. `call` must repeat one of those, and the calling line must contain the helper's name.
    The line is read because an alias, such as `mean = np.mean`, does not appear on the call stack.
    """
    for helper, its_calls in helpers:
        names = helper.attempt.compiled.definition.names[:1] if helper.attempt else []
        for its in its_calls:
            depth = len(its.frames)
            is_same = (its.function, its.frames) == (call.function, call.frames[:depth])
            if not is_same or len(call.frames) == depth:
                continue
            line = _place_of(session, call.frames[depth])
            if line and not set(re.findall(r"\w+", line.code)).isdisjoint(names):
                return True
    return False


def _holds(verdict: Verdict, path: str, line: int) -> bool:
    """Say whether line `line` of the file `path` is in the student's code for `verdict`'s task."""
    if verdict.attempt is None:
        return False
    definition = verdict.attempt.compiled.definition
    signature = verdict.task.signature
    own = definition.function
    if own is None and signature.method:  # It is inherited from a library.
        return False
    constructor = definition.methods.get("__init__")
    # The other methods of a class, if it declares any, are tasks of their own.
    code = own or (constructor if signature.methods else definition.statement)
    if code is None or definition.module.path != path:
        return False
    return code.lineno <= line <= (code.end_lineno or 0)


def _is_in_stub(session: Session, place: Place) -> bool:
    lines = "\n".join(course.stub_of(session.assignment).values()).splitlines()
    return place.code.strip() in map(str.strip, lines)


def _place(session: Session, verdict: Verdict, call: LibraryCall) -> Place:
    assert verdict.attempt
    innermost = _place_of(session, call.frames[0]) if call.frames else None
    return innermost or verdict.attempt.compiled.definition.place


def _place_of(session: Session, frame: tuple[str, int]) -> Place | None:
    return next(iter(session.project.places([frame])), None)
