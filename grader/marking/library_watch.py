"""Finds the library calls that a submission makes, by repeating the calls that marked it.

Marks come from the code as it was written. Watching slows it, so that is done apart, on workers
of its own and with far more time. Only calls that ended in marking are repeated.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field

from grader.marking.session import Session
from grader.marking.verdict import Verdicts
from grader.runner.request import Budget, Request, Stopped
from grader.runner.runner import Runner
from grader.submission.watched_calls import watching
from grader.worker.messages import LibraryCall, Program

_PATIENCE = 50  # times the time limits
_MOST_SLOWING = 300  # A loop of nothing but tiny calls has been seen to take 70 times as long.


@dataclass
class Sightings:
    """What watching found on one set of cases."""

    calls: dict[str, list[LibraryCall]] = field(default_factory=dict)  # by the task being marked
    unfinished: set[str] = field(default_factory=set)  # tasks that broke a limit when watched


def watch_public(session: Session, verdicts: Verdicts) -> Sightings:
    """Watch the program that earned each mark. Others were tried, and count for nothing."""
    chosen = {name: one.attempt.program for name, one in verdicts.items() if one.attempt}
    log = session.take_requests()
    return _watch(session, {key: log[key] for key in chosen.items() if key in log})


def watch_secret(session: Session) -> Sightings:
    """Watch the calls that hidden cases and private checks have made."""
    return _watch(session, session.take_requests())


def _watch(session: Session, log: dict[tuple[str, Program], list[Request]]) -> Sightings:
    sightings = Sightings()
    # Every task's rules are watched for, since one task's function may call another's.
    assignment = session.assignment
    names = {name for task in assignment.tasks.values() for name in assignment.library_rules(task)}
    with closing(session.runner.more_patient(_PATIENCE)) as runner:
        for (task, program), requests in log.items():
            watched = watching(session.project, program, sorted(names))
            if watched is None:
                continue
            try:
                _repeat(runner, watched, requests, sightings.calls.setdefault(task, []))
            except Stopped:
                sightings.unfinished.add(task)
    return sightings


def _repeat(
    runner: Runner, watched: Program, requests: Sequence[Request], seen: list[LibraryCall]
) -> None:
    """Send the requests again, in order, and add each new library call to `seen`."""
    remote = runner.remote(watched, alone=True)
    for request in requests:
        seconds = max(request.budget.used * _MOST_SLOWING, runner.limits.seconds)
        budget = Budget(seconds, runner.budget().load_seconds * _PATIENCE)
        for outcome in remote.send(Request(request.arguments, budget, request.action)):
            seen += [call for call in outcome.libraries if call not in seen]
