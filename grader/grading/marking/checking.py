"""Runs one check over its cases, and gives a verdict on it."""

from collections.abc import Sequence
from dataclasses import replace

from grader.checks.accuracy import Accuracy
from grader.checks.check import Check
from grader.checks.failure import CallFault, Failure
from grader.checks.key import FrozenCases
from grader.checks.proxy import FunctionProxy
from grader.checks.task import Task
from grader.errors import GraderFault, trace
from grader.grading.marking.known_answers import Answers
from grader.grading.marking.verdict import CheckVerdict


def run_check(
    task: Task,
    check: Check,
    proxy: FunctionProxy,
    frozen: FrozenCases,
    earlier: Sequence[CheckVerdict],
) -> CheckVerdict:
    """Run one check on a student's function, and return the verdict.

    `frozen` holds the check's cases from the key. `earlier` holds the verdicts on the task's
    earlier checks.
    """
    try:
        if isinstance(check, Accuracy) and frozen.cases:  # A known pass would have no figure.
            return _measure(check, proxy, frozen)
        if proxy.from_reference:  # Its calls are not the ones that the key lists.
            return _judge(task, check, proxy, frozen, earlier)
        answers = Answers(check, proxy, frozen)
        if answers.are_known_to_pass():
            return CheckVerdict(check, "passed", check.points)
        verdict = _judge(task, check, answers.watched(), frozen, earlier)
        if verdict.passed and not any(one.edge for one in earlier):  # Or it may be a paid-for loss.
            answers.note_a_pass()
        return verdict
    except CallFault as fault:
        return failed(check, Failure.of(fault))
    except GraderFault:
        raise
    except Exception as error:
        trace(error)
        return CheckVerdict(check, "grader_error", error=error)


def failed(check: Check, failure: Failure) -> CheckVerdict:
    """Make the verdict that gives a check zero points because of this failure."""
    return CheckVerdict(check, failure.fault.status if failure.fault else "failed", 0, failure)


def _measure(check: Accuracy, proxy: FunctionProxy, frozen: FrozenCases) -> CheckVerdict:
    """Run an accuracy check on its one case, and return the verdict with the figure."""
    score, measured, failure = check.assess(proxy, frozen.cases[0], frozen.answers[0])
    verdict = failed(check, failure) if failure else CheckVerdict(check, "passed")
    return replace(verdict, score=score, measured=measured)


def _judge(
    task: Task,
    check: Check,
    proxy: FunctionProxy,
    frozen: FrozenCases,
    earlier: Sequence[CheckVerdict],
) -> CheckVerdict:
    """Run a check on each of its cases in `frozen`, and return the verdict.

    Failing an ordinary case loses all of the check's points. If only edge cases fail, the loss is
    in proportion: one case in ten loses a tenth. `earlier` holds the verdicts on the task's earlier
    checks.
    """
    cases = frozen.cases
    on_edges: list[tuple[str, Failure]] = []
    for case, expected in zip(cases, frozen.answers, strict=True):  # smallest first
        failure = check.judge(proxy, case, expected)
        if failure is None:
            continue
        edge = task.edge_of(case)
        if failure.fault and failure.fault.stopped:
            return failed(check, failure)
        if edge is None:
            return failed(check, on_edges[0][1] if on_edges else failure)
        on_edges.append((edge, failure))
    if on_edges and all(map(task.edge_of, cases)):
        return failed(check, on_edges[0][1])
    unpaid = [pair for pair in on_edges if not _is_paid_for(pair[1], earlier)]
    if not unpaid:
        return CheckVerdict(check, "passed", check.points)
    edge, failure = unpaid[0]
    score = round(check.points * (1 - len(unpaid) / len(cases)), 6)
    return replace(failed(check, failure), score=score, edge=edge)


def _is_paid_for(failure: Failure, earlier: Sequence[CheckVerdict]) -> bool:
    """Say whether the same exception as in `failure` made an `earlier` check fail on an edge case.

    Two exceptions are the same if they have the same type and were raised through the same lines.
    """
    raised = failure.fault.raised if failure.fault else None
    paid = [verdict.raised for verdict in earlier if verdict.edge and verdict.raised]
    return raised is not None and any(
        (p.type, p.frames) == (raised.type, raised.frames) for p in paid
    )
