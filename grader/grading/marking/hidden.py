"""Marks the hidden cases, which are there to catch remembered answers.

They come after everything that a report is made from, and a Result gets only a yes or a no.
So nothing that student code prints, raises or remembers of them can reach a student.
"""

from collections.abc import Sequence
from dataclasses import replace
from types import MappingProxyType

from grader.checks.check import Check, Value
from grader.checks.key import FrozenCases, Suite
from grader.checks.task import Task
from grader.grading.marking.attempt import Marker, Run
from grader.grading.marking.helpers import with_stand_ins
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import CheckVerdict, Verdict, Verdicts
from grader.result import Status
from grader.runner.protocol import Program


def mark_hidden(
    session: Session, hidden: Suite, public: Verdicts, selected: Sequence[Task]
) -> Verdicts:
    """The public verdicts, less the checks that hidden cases fail."""
    session.runner.start_afresh()  # Nor can anything that feedback ran bear on these marks.
    verdicts = dict(public)
    for task in selected:
        verdict = public[task.name]
        if verdict.attempt is None or not verdict.attempt.score:
            continue
        marker = Marker(session, task, _without_failed_edges(verdict, hidden), dict(verdicts))
        lost = _losses(marker, verdict, verdict.attempt.program)
        if lost and (program := with_further_help(marker, verdict)):
            lost = min(lost, _losses(marker, verdict, program), key=len)
        checks = tuple(lost.get(check.check.id, check) for check in verdict.checks)
        verdicts[task.name] = replace(verdict, checks=checks)
    return MappingProxyType(verdicts)


def _losses(marker: Marker, verdict: Verdict, program: Program) -> dict[str, CheckVerdict]:
    """Work that is already known to be wrong meets only the exact comparisons, unless it fails
    one of those too. So its partial credit does not depend on the luck of a draw."""
    earning = [one.check for one in verdict.checks if one.score]
    exact = [check for check in earning if isinstance(check, Value) and not check.measure]
    others = [check for check in earning if check not in exact]
    assert verdict.attempt
    # Right work that had to be marked alone may be slow, or easily upset.
    had_to = verdict.attempt.isolated and verdict.works
    isolated = (
        had_to or bool(program.script) or not marker.session.runner.would_start_a_worker(program)
    )
    run = Run(marker, program, isolated, verdict.attempt.screening.constant)
    if verdict.works:
        run.ask_ahead(earning)
    lost = _failures(run, exact)
    if lost or (verdict.works and not verdict.faulty_helpers):
        lost |= _failures(run, others)
    return lost


def _failures(run: Run, checks: Sequence[Check]) -> dict[str, CheckVerdict]:
    verdicts = run.checks(checks)
    if not run.isolated and not all(one.passed for one in verdicts):
        verdicts = replace(run, isolated=True).checks(checks)
    lost = {}
    for one in verdicts:
        if not one.passed:
            status: Status = "grader_error" if one.error else "failed"
            lost[one.check.id] = CheckVerdict(one.check, status, hidden=True, in_secret=one)
    return lost


def with_further_help(marker: Marker, verdict: Verdict) -> Program | None:
    """For a function whose helper has only now turned out to be wrong."""
    assert verdict.attempt
    program, helpers = verdict.attempt.program, [marker.earlier[name] for name in verdict.helpers]
    newly = [h for h in helpers if not h.works and h.attempt and h.attempt.passed]
    if not newly:
        return None
    if replaceable := [helper for helper in newly if helper.task.stand_in]:
        already = [helper for helper in helpers if helper.task.name in verdict.attempt.stood_in]
        program = with_stand_ins(marker.session, verdict.attempt.compiled, replaceable + already)
    return marker.mended(program) or (program if replaceable else None)


def _without_failed_edges(verdict: Verdict, hidden: Suite) -> Suite:
    """An edge that has been paid for in public is not paid for again."""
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
