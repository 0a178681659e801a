"""Marks the hidden cases, which catch remembered answers, and the checks of a private key.

These come after everything that a report is made from, and a Result gets only their marks.
So nothing that student code prints, raises or remembers of them can reach a student.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from types import MappingProxyType

import msgspec

from grader.checks.accuracy import Accuracy
from grader.checks.assignment import Assignment
from grader.checks.check import Check, Value
from grader.checks.key import FrozenCases, Suite
from grader.checks.task import Task
from grader.grading.marking.attempt import Run, run_secret
from grader.grading.marking.session import Context, Session
from grader.grading.marking.verdict import CheckVerdict, Verdict, Verdicts
from grader.grading.marking.ways import Tried, best_verdict, secret_ways
from grader.result import Status


def mark_hidden(
    session: Session, hidden: Suite, public: Verdicts, selected: Sequence[Task]
) -> Verdicts:
    """Run the hidden cases, and return the verdicts with the worse mark for each check."""
    session.runner.start_afresh()  # Nor can anything that feedback ran bear on these marks.
    verdicts = dict(public)
    for task in selected:
        verdict = public[task.name]
        if verdict.attempt is None or not any(map(_has_something_to_lose, verdict.checks)):
            continue
        context = Context(session, task, _without_failed_edges(verdict, hidden), dict(verdicts))
        again = _best_checks(context, verdict, partial(_hidden_checks, verdict))
        by_id = {marked.check.id: marked for marked in again}
        checks = tuple(worse(marked, by_id.get(marked.check.id)) for marked in verdict.checks)
        verdicts[task.name] = replace(verdict, checks=checks)
    return MappingProxyType(verdicts)


def mark_private(
    session: Session, whole: Assignment, suite: Suite, so_far: Verdicts, selected: Sequence[Task]
) -> Verdicts:
    """Run the private checks, and return the verdicts in `so_far` with those checks added.

    `whole` is the copy of the assignment that includes the private checks.
    """
    verdicts = dict(so_far)
    for name in (task.name for task in selected):
        verdict, task = so_far[name], whole.tasks[name]
        checks = [check for check in task.checks if check.id in suite]
        if not checks:
            continue
        bare = []
        for marked in _private_checks(
            Context(session, task, suite, dict(verdicts)), verdict, checks
        ):
            bare.append(
                CheckVerdict(
                    marked.check,
                    marked.status,
                    marked.score,
                    private=True,
                    in_secret=marked,
                    measured=marked.measured,
                )
            )
        verdicts[name] = replace(verdict, checks=(*verdict.checks, *bare))
    return MappingProxyType(verdicts)


def _has_something_to_lose(public: CheckVerdict) -> bool:
    """Say whether a check earned points, or passed with a figure, on the public cases."""
    return bool(public.score or (public.passed and public.measured))


def worse(public: CheckVerdict, hidden: CheckVerdict | None) -> CheckVerdict:
    """Return the verdict that counts for a check, from those on its public and hidden cases.

    Of two figures, the one that earns less counts, or else the worse one. That is only for an
    open-ended check: of any other, a student learns just whether the hidden cases passed.
    """
    if hidden and isinstance(hidden.check, Accuracy) and not hidden.check.goal.is_open_ended:
        hidden = replace(hidden, measured=None)
    if hidden is None or (hidden.passed and not hidden.measured):
        return public
    if public.measured and hidden.measured and _rank(public) <= _rank(hidden):
        return public
    measured = hidden.measured and msgspec.structs.replace(hidden.measured, hidden=True)
    if hidden.passed or (measured and hidden.score == public.score):
        return replace(public, score=hidden.score, measured=measured)
    status: Status = "grader_error" if hidden.error else "failed"
    score = hidden.score if measured else 0
    return CheckVerdict(
        hidden.check, status, score, hidden=True, in_secret=hidden, measured=measured
    )


def _rank(verdict: CheckVerdict) -> tuple[float, float]:
    """Return a sort key for the verdicts on one accuracy check. Higher is better."""
    measured = verdict.measured
    assert measured
    return verdict.score, -measured.value if measured.lower_is_better else measured.value


def _best_checks(
    context: Context, public: Verdict, checks: Callable[[Run], list[CheckVerdict]]
) -> Sequence[CheckVerdict]:
    assert public.attempt
    tried: Tried = []
    run = partial(run_secret, context, public=public.attempt, checks=checks)
    return best_verdict(secret_ways(context, public, tried), tried, run).checks


def _hidden_checks(public: Verdict, run: Run) -> list[CheckVerdict]:
    """Run on the hidden cases each check that earned points on the public cases.

    Checks that compare a result with the reference's answer run first. If they all pass, and the
    function or one of its helpers failed on the public cases, the remaining checks are given full
    points without being run. This keeps a faulty function's partial credit from depending on which
    random cases were drawn. An open-ended accuracy check is run even so: its figure is the mark.
    """
    earning = [marked.check for marked in public.checks if _has_something_to_lose(marked)]
    exact = [check for check in earning if isinstance(check, Value) and not check.measure]
    others = [check for check in earning if check not in exact]
    if public.works:
        run.prefetch(earning)
    verdicts = run.checks(exact)
    if not all(marked.passed for marked in verdicts):
        # A loss in the shared worker counts for nothing, since all is then run again.
        return verdicts + run.checks(others) if run.isolated else verdicts
    if public.works and not public.faulty_helpers:
        return verdicts + run.checks(others)
    measured = [one for one in others if isinstance(one, Accuracy) and one.goal.is_open_ended]
    excused = [CheckVerdict(one, "passed", one.points) for one in others if one not in measured]
    return verdicts + excused + run.checks(measured)


def _private_checks(
    context: Context, public: Verdict, checks: list[Check]
) -> Sequence[CheckVerdict]:
    if public.attempt is None or not public.attempt.attempted:
        return [CheckVerdict(check, "not_attempted") for check in checks]
    if public.attempt.stopped:
        return [CheckVerdict(check, "blocked") for check in checks]
    return _best_checks(context, public, lambda run: run.checks(checks))


def _without_failed_edges(verdict: Verdict, hidden: Suite) -> Suite:
    """Return the hidden cases, leaving out edge cases if the student failed a public edge case.

    The student then loses points for edge cases only once. `verdict` is from the public cases.
    """
    if not any(check.edge for check in verdict.checks):
        return hidden
    suite = {}
    for check in verdict.task.checks:
        frozen = hidden[check.id]
        kept = [i for i, case in enumerate(frozen.cases) if not verdict.task.edge_of(case)]
        suite[check.id] = FrozenCases(
            [frozen.inputs[i] for i in kept],
            [frozen.expected[i] for i in kept],
            frozen.recordings,
            scales=dict(frozen.scales_in_force),
        )
    return suite
