"""Adds to an explanation the lines to look at, and a trace of the call that it shows."""

import warnings
from collections.abc import Mapping
from dataclasses import replace

import msgspec

from grader.grading.feedback.advice import Explanation
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.search.suspects import Suspects, find_suspects
from grader.grading.feedback.search.trials import CALLS, EditedRemote, Effort
from grader.grading.feedback.targets import AnyTarget, part_of, targets_of
from grader.grading.feedback.tracing import is_busy
from grader.grading.marking.verdict import CheckVerdict
from grader.runner.remote import Cached

_CALLS_FOR_A_SUBMISSION = 6 * CALLS


class Pointer:
    """Finds the lines of a submission that are likely to have made its checks fail.

    All the searches in one submission share a limit on how often the student's code is called.
    """

    def __init__(self, *, search: bool) -> None:
        self._calls_left = _CALLS_FOR_A_SUBMISSION if search else 0
        self._found: dict[tuple[Experiments, str], Suspects] = {}

    def with_suspects(
        self,
        experiments: Experiments,
        own: Mapping[str, Explanation],
        earlier: Mapping[str, Explanation],
    ) -> dict[str, Explanation]:
        """Return the explanations in `own`, with suspect lines and a trace of the call added.

        `own` maps this task's check ids to explanations, and `earlier` does so for earlier tasks. A
        check that failed because another check did is given that other check's suspect lines.
        """
        explained = dict(own)
        for checked in experiments.verdict.checks:
            said = own.get(checked.check.id)
            if said and not (said.cause or checked.charged_for):
                explained[checked.check.id] = self._completed(experiments, checked, said)
        for check, said in explained.items():
            if said.cause and (lead := explained.get(said.cause) or earlier.get(said.cause)):
                explained[check] = replace(said, suspects=lead.suspects)
        return explained

    def suspects(
        self, experiments: Experiments, checked: CheckVerdict, mistake: str | None = None
    ) -> Suspects:
        """Find the lines that may have made a check fail, by trying small edits to the code.

        The result of an earlier search is reused where possible. `mistake` names the listed mistake
        that has been recognised, if any. There is then less need to try the rarest edits.
        """
        for (searched, check), found in self._found.items():
            if searched is experiments and (found.is_whole or check == checked.check.id):
                return found
        found = self._search(experiments, checked, mistake)
        self._found[experiments, checked.check.id] = found
        return found

    def _completed(
        self, experiments: Experiments, checked: CheckVerdict, said: Explanation
    ) -> Explanation:
        has_faulty_helper = experiments.verdict.faulty_helpers or checked.used_faulty
        if not (said.convention or said.suspects) and (said.mistake or not has_faulty_helper):
            found = self.suspects(experiments, checked, said.mistake)
            said = replace(said, suspects=found.clues, repair=found.repair)
        if experiments.attempt.stopped and said.case is not None and not vars(said.case):
            target = _first_to_fail(experiments, checked)  # It was stopped amid many calls.
            said = replace(said, case=target.case if target else None)
        if said.evidence and said.evidence.trace:
            return said
        return with_trace(said, experiments.as_written if said.is_as_written else experiments)

    def _search(
        self, experiments: Experiments, checked: CheckVerdict, mistake: str | None
    ) -> Suspects:
        if self._calls_left <= 0 or not _is_worth_a_search(experiments, checked):
            return Suspects()
        target = _first_to_fail(experiments, checked)
        if target is None:
            return Suspects()
        failure = experiments.failure_to_show(checked)
        assert failure
        case = failure.case
        if target.size and (smaller := _smaller_failing_target(experiments, target)):
            target, case = smaller, smaller.case
        trace = experiments.tracer.trace(case) or experiments.tracer.trace(target.case)
        if trace is None:
            return Suspects()
        calls = min(CALLS, self._calls_left)
        effort = Effort(experiments.session.runner.limits.seconds, calls)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # An author's rule meets odd results here.
            found = find_suspects(experiments, trace, target, effort, mistake)
        self._calls_left -= effort.calls_made
        return found


def with_trace(explanation: Explanation, experiments: Experiments) -> Explanation:
    """Return the explanation with a line-by-line trace of its failing call added.

    If a library gave a warning on one of the suspect lines, that is passed on too.
    """
    trace = experiments.tracer.trace(explanation.case) if explanation.case else None
    if not (trace and explanation.evidence):
        return explanation
    evidence = msgspec.structs.replace(explanation.evidence, trace=trace.lines())
    message = explanation.message
    if trace.warned_at and not explanation.suspects.keys().isdisjoint(trace.warned_at.lines):
        message = f"{message} {trace.describe_warning()}"
    return replace(explanation, message=message, evidence=evidence)


def _is_worth_a_search(experiments: Experiments, checked: CheckVerdict) -> bool:
    if checked.status == "not_attempted":  # A slip can make real work give one answer throughout.
        return not checked.raised and experiments.definition.uses_its_arguments()
    if checked.status not in ("failed", "timeout", "crashed") or not checked.failure:
        return False
    if checked.obstacle or checked.check.kind == "accuracy":
        return False
    on_values = [one for one in experiments.attempt.checks if one.check.kind == "value"]
    if on_values and all(one.status == "blocked" for one in on_values):
        return False  # An edit that did nothing at all might satisfy the rules that are left.
    return not (checked.raised and checked.raised.root().type == "SyntaxError")


def _first_to_fail(experiments: Experiments, checked: CheckVerdict) -> AnyTarget | None:
    """Return the first public case of a failed check on which the function fails, or None."""
    targets = targets_of([checked.check], experiments.suite)
    failure = experiments.failure_to_show(checked)
    for target in targets:
        if failure and target.case is failure.case:
            return target
    proxy = experiments.proxy(recordings=experiments.recordings)
    if experiments.attempt.stopped:  # It is run again only where its work is counted.
        tracer, runner = experiments.tracer, experiments.session.runner
        if tracer.remote is None or not is_busy(experiments.attempt):
            return None
        if experiments.attempt.program in runner.stopped_while_loading:
            return None  # No call was made, and loading it again would take as long.
        effort = Effort(runner.limits.seconds)
        counted = EditedRemote(tracer.remote, [()], tracer.work_limit, effort)
        proxy = experiments.proxy_for(Cached(counted), tracer.budget)
    for target in targets:
        if target.judge(proxy) != "right":
            return target
    return None


def _smaller_failing_target(experiments: Experiments, large: AnyTarget) -> AnyTarget | None:
    """Look for a failing case that is smaller than `large`, and return the smallest, or None.

    The cases come from the function's other failed checks. If `large` tests one result, such as
    "grad", only checks of that result are used.
    """
    found = []
    for checked in experiments.lost:
        is_alike = large.part is None or part_of(checked.check) == large.part
        if not is_alike or checked.check is large.check:
            continue
        if _is_worth_a_search(experiments, checked):
            target = _first_to_fail(experiments, checked)
            if target and target.size < large.size:
                found.append(target)
    return min(found, key=lambda target: target.size, default=None)
