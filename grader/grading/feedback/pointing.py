"""Adds to an explanation the lines to look at, and a trace of the call that it shows."""

import warnings
from collections.abc import Mapping
from dataclasses import replace

import msgspec

from grader.grading.feedback import tracing
from grader.grading.feedback.advice import Explanation
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.search import suspects
from grader.grading.feedback.search.effort import CALLS, Effort
from grader.grading.feedback.search.suspects import Suspects
from grader.grading.feedback.search.trials import NO_EDIT, Edited
from grader.grading.feedback.targets import Target, targets_of
from grader.grading.feedback.watching import is_busy
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import CheckVerdict
from grader.runner.remote import Cached

_SEARCHES = 3  # whole ones, for a submission


class Pointer:
    """Serves one submission, whose searches share a budget."""

    def __init__(self, session: Session, *, search: bool) -> None:
        self._session = session
        self._calls_left = _SEARCHES * CALLS if search else 0
        self._found: dict[tuple[Experiments, str], Suspects] = {}

    def pointed(
        self,
        experiments: Experiments,
        own: Mapping[str, Explanation],
        earlier: Mapping[str, Explanation],
    ) -> dict[str, Explanation]:
        """Only a complaint is searched. What fails with it shares its lines."""
        explained, verdict = dict(own), experiments.verdict
        for one in verdict.checks:
            said = own.get(one.check.id)
            if said is None or said.cause or one.charged_for:
                continue
            if not (
                said.convention
                or (not said.mistake and (verdict.faulty_helpers or one.used_faulty))
            ):
                found = self.suspects(experiments, one, is_thorough=not said.mistake)
                said = replace(said, suspects=found.clues)
            if experiments.attempt.stopped and said.case is not None and not vars(said.case):
                target = self._first_to_fail(experiments, one)  # It was stopped amid many calls.
                said = replace(said, case=target.case if target else None)
            is_traced = said.evidence and said.evidence.trace
            shown = experiments.as_written if said.is_as_written else experiments
            explained[one.check.id] = said if is_traced else with_trace(said, shown)
        for check, said in explained.items():
            if lead := explained.get(said.cause or "") or earlier.get(said.cause or ""):
                explained[check] = replace(said, suspects=lead.suspects)
        return explained

    def suspects(
        self, experiments: Experiments, one: CheckVerdict, *, is_thorough: bool = True
    ) -> Suspects:
        for (earlier, check), found in self._found.items():
            if earlier is experiments and (found.is_whole or check == one.check.id):
                return found
        found = self._found[experiments, one.check.id] = self._search(experiments, one, is_thorough)
        return found

    def _search(self, experiments: Experiments, one: CheckVerdict, is_thorough: bool) -> Suspects:
        if self._calls_left <= 0 or not _is_worth_a_search(experiments, one):
            return Suspects()
        calls = min(CALLS, self._calls_left)
        effort = Effort(self._session.runner.limits.seconds, calls, is_thorough)
        target = self._first_to_fail(experiments, one)
        if target is None:
            return Suspects()
        assert one.failure
        look = experiments.watcher.look(one.failure.case) or experiments.watcher.look(target.case)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # An author's rule meets odd results here.
            found = suspects.find(experiments, look, target, effort) if look else Suspects()
        self._calls_left -= calls - effort.calls
        return found

    def _first_to_fail(self, experiments: Experiments, one: CheckVerdict) -> Target | None:
        targets = targets_of(one.check, experiments.key.public)
        for target in targets:
            if one.failure and target.case is one.failure.case:
                return target
        proxy = experiments.proxy(recordings=experiments.recordings)
        if experiments.attempt.stopped:  # It is run again only where its work is counted.
            if experiments.watcher.remote is None or not is_busy(experiments.attempt):
                return None
            if experiments.attempt.program in self._session.runner.stopped_while_loading:
                return None  # No call was made, and loading it again would take as long.
            effort = Effort(self._session.runner.limits.seconds)
            counted = Edited(
                experiments.watcher.remote, [NO_EDIT], experiments.watcher.allowance, effort
            )
            proxy = experiments.through(Cached(counted), experiments.watcher.budget)
        return next((target for target in targets if target.judge(proxy) != "right"), None)


def with_trace(explanation: Explanation, experiments: Experiments) -> Explanation:
    look = experiments.watcher.look(explanation.case) if explanation.case else None
    if not (look and explanation.evidence):
        return explanation
    evidence = msgspec.structs.replace(explanation.evidence, trace=tracing.trace(look))
    return replace(explanation, evidence=evidence)


def _is_worth_a_search(experiments: Experiments, one: CheckVerdict) -> bool:
    if one.status == "not_attempted":  # A slip can make real work give one answer throughout.
        return not one.raised and experiments.definition.uses_its_arguments()
    if one.status not in ("failed", "timeout", "crashed") or not one.failure or one.obstacle:
        return False
    return one.check.kind != "accuracy" and not (
        one.raised and one.raised.root().type == "SyntaxError"
    )
