"""Looks for the edits that put a function right, the commonest kinds first."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, islice

from grader.checks.failure import CallFault
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.outline import Site, SourceStatement
from grader.grading.feedback.search import combinations
from grader.grading.feedback.search.candidates import Candidates
from grader.grading.feedback.search.edits import Edit, Scope, Trial
from grader.grading.feedback.search.tactics import Tactics
from grader.grading.feedback.search.trials import Effort, Trials
from grader.grading.feedback.search.version import Version
from grader.grading.feedback.sizes import LARGE
from grader.grading.feedback.targets import Answer, AnyTarget, digest, targets_of
from grader.grading.feedback.tracing import WORK_LIMIT, Trace
from grader.runner.protocol import WorkLimit

MOST_SUSPECTS = 3  # lines
_MOST_STATEMENTS = 60
_MOST_EDITS = 400  # of one statement, in one round


@dataclass
class Repairs:
    """What came of trying small changes to a student's function."""

    whole: list[Trial] = field(default_factory=list)  # Any one of these makes the function pass.
    partial: list[Trial] = field(default_factory=list)  # Only the failed check then passes.
    answers: dict[Trial, Answer] = field(default_factory=dict)  # on the failing case


class Repairer:
    """Searches for small changes to a student's function that make it pass a failing case.

    At most one successful change is kept for each line.
    """

    def __init__(
        self, experiments: Experiments, version: Version, effort: Effort, tactics: Tactics
    ) -> None:
        trace, failing = version.trace, version.failing
        self._tactics = tactics
        self._experiments = experiments
        self._version = version
        self._failing = failing
        self._effort = effort
        self._found = Repairs()
        self._edits = cache(self._make_edits)
        self._scope = cache(self._make_scope)
        self._tried: dict[Edit, None] = {}  # in order
        self._wrong: set[bytes] = set()  # answers, by digest

        suite = experiments.suite
        others = [other for other in experiments.deciding_checks if other is not failing.check]
        passing = targets_of([check for check in others if check not in version.lost], suite)
        # It is no accident to be right on one large case, so the others of its check are spared.
        same_check = [
            other
            for other in targets_of([failing.check], suite)
            if other.case is not failing.case and not (failing.is_large and other.is_large)
        ]
        # Every edit is tried first on one case. A value is far quicker to judge than a rule is.
        quick = [
            other for other in (failing, *passing) if other.part and other.size <= failing.size
        ]
        # With a framework it is the call that takes the time, so a rule goes straight to work.
        self._first = quick[0] if quick and not tactics.framework else failing
        self._is_screened = bool(self._first.part or not tactics.framework)
        self._unedited = b""
        if self._is_screened and not (self._first.part or version.kept):
            self._unedited = _digest_of_answer(experiments, failing)
        # A partial repair must also pass these, and a whole one the other lost checks' as well.
        if failing.part:
            self._for_partial = [*reversed(same_check), *passing]
        else:
            self._for_partial = [failing, *same_check, *passing]
        self._for_whole = targets_of([check for check in others if check in version.lost], suite)
        self._first_work_limit = _work_limit_like(trace, is_same_case=self._first is failing)

    def repairs(self, candidates: Candidates, *, is_thorough: bool) -> Repairs:
        """Try small changes to a student's function until one fixes it, or the budget runs out.

        Fixes for the commonest mistakes are tried first, and the rarest only if `is_thorough`.
        `candidates` supplies the statements to change.
        """
        every, likely = candidates.in_order()[:_MOST_STATEMENTS], candidates.first_to_search()
        if unused := candidates.unused():  # What is never read was most likely meant to be.
            self._try(self._edits_mentioning([site.text for site in unused], every))
        stages = self._tactics.stages
        if is_thorough:
            stages += self._tactics.later_stages
        for which, number in stages:
            if self._found.whole or self._effort.is_spent:
                break
            self._try_round((likely if which == "likely" else every)[:_MOST_STATEMENTS], number)
        if self._found.whole:
            self._try_nearby(candidates)
        return self._found

    def repairs_at(self, sites: Sequence[Site]) -> Repairs:
        """Try only the commonest edits of these expressions, alone and at matching places."""
        statements = dict.fromkeys(site.statement for site in sites)
        self._try([edit for edit in self._edits_of_round(statements, 0) if edit.site in sites])
        if not self._found.whole:
            self._make(combinations.at_matching_places(self._tried))
        return self._found

    def repairs_together(self, unedited: Answer) -> Repairs:
        """Try several at a time of the edits that have been tried alone, and found no repair.

        `unedited` is the function's own answer to the failing case.
        """
        most = self._tactics.most_together
        self._make(combinations.at_matching_places(self._tried)[:most])
        if not self._found.whole:
            self._make(combinations.best_pairs(self._failing, unedited, self._found.answers, most))
        return self._found

    def _try_nearby(self, candidates: Candidates) -> None:
        """Search the lines near a repair, which may only make up for a slip on the way to it."""
        self._try_round(candidates.near([edit.statement for edit in self._repairing]), 0)
        steps = {edit.step for edit in self._repairing}
        near = candidates.near([edit.statement for edit in self._repairing])
        # If it takes an added step, then it is that step which another line may lack.
        self._try_round(near, 1, only_steps=None if "" in steps else steps)

    @property
    def _repairing(self) -> list[Edit]:
        return list(chain(*self._found.whole))

    def _edits_mentioning(self, names: list[str], statements: list[SourceStatement]) -> list[Edit]:
        mention = re.compile("|".join(rf"(?<![\w.]){re.escape(name)}\b" for name in names))
        edits = []
        for number in range(len(self._tactics.rounds)):
            edits += self._edits_of_round(statements, number)
        return [edit for edit in edits if mention.search(edit.expression)]

    def _edits_of_round(self, statements: Iterable[SourceStatement], number: int) -> list[Edit]:
        edits = []
        for statement in statements:
            edits += self._edits(statement, number)
        return edits

    def _try_round(
        self, statements: list[SourceStatement], number: int, only_steps: set[str] | None = None
    ) -> None:
        if len(self._found.whole) >= MOST_SUSPECTS or self._effort.is_spent:
            return
        settled = {edit.statement for edit in self._repairing if len(edit.statement.lines) == 1}
        unsettled = [statement for statement in statements if statement not in settled]
        edits = self._edits_of_round(unsettled, number)
        self._try([edit for edit in edits if not only_steps or edit.step in only_steps])

    def _try(self, edits: list[Edit]) -> None:
        new = [edit for edit in edits if edit not in self._tried]
        self._tried.update(dict.fromkeys(new))
        self._make([(edit,) for edit in new])

    def _make(self, trials: list[Trial]) -> None:
        """Make these trials in order, and record what comes of each."""
        trials = [trial for trial in trials if not self._is_found(trial)]
        if not trials or self._effort.is_spent:
            return
        try:
            runner = Trials(self._experiments, self._version.trace.outline, trials, self._effort)
        except (SyntaxError, RecursionError):  # Python nests blocks only so deeply.
            return
        at_once = max(1, min(self._tactics.at_once, int(LARGE / (1 + self._first.size))))
        pending = (trial for trial in trials if not self._is_found(trial))
        while (some := list(islice(pending, at_once))) and not self._effort.is_spent:
            for trial, hashed in self._promising(runner, some):
                if not self._is_found(trial) and hashed not in self._wrong:
                    self._verify(runner, trial, hashed)

    def _promising(self, runner: Trials, trials: list[Trial]) -> list[tuple[Trial, bytes]]:
        """List the trials that do not fail on the first case, each with any hash of its answer."""
        if not self._is_screened:
            return [(trial, b"") for trial in trials]
        promising = []
        for trial, answer, hashed in runner.screened(trials, self._first, self._first_work_limit):
            if answer and self._first is self._failing:
                self._note(trial, answer)
            if answer is None or answer.judgement == "right":
                promising.append((trial, hashed))
        return promising

    def _note(self, trial: Trial, answer: Answer) -> None:
        if not self._failing.is_large:
            self._found.answers[trial] = answer

    def _verify(self, runner: Trials, trial: Trial, hashed: bytes) -> None:
        """Make a trial on more cases, and record it if it is a whole or partial fix.

        `hashed` is a hash of what the edited function returned on the first case, or is empty. If
        the trial fails, that hash is remembered, so that others with the same hash can be skipped.
        """
        if not self._passes(runner, trial, self._for_partial):
            # Unless the answer is the unedited one, and the fault shows only in another call.
            if hashed and hashed != self._unedited:
                self._wrong.add(hashed)
        elif self._passes(runner, trial, self._for_whole):
            self._found.whole.append(trial)
            self._effort.work = min(self._effort.work, self._tactics.after_a_repair)
            if self._failing.is_large:  # A second line would cost as much again to find.
                self._effort.give_up()
        elif all(other[0].line != trial[0].line for other in self._found.partial):
            self._found.partial.append(trial)

    def _passes(self, runner: Trials, trial: Trial, targets: Sequence[AnyTarget]) -> bool:
        """Say whether the function passes these cases in a trial.

        A case that is too large for the budget is skipped, unless it is the failing one.
        """
        for target, answer in runner.answers(trial, targets, WORK_LIMIT):
            if answer is None:
                if target is self._failing and not self._effort.is_spent:
                    self._effort.give_up()
                if self._effort.is_spent:
                    return False
                continue
            if target is self._failing:
                self._note(trial, answer)
            if answer.judgement != "right":
                return False
        return True

    def _is_found(self, trial: Trial) -> bool:
        """Say whether a complete fix is already known for every line that a trial changes.

        A line that is missing is as good as found once it has been put in one place.
        """
        if not self._found.whole:
            return False
        lines = {edit.line for edit in self._repairing}
        added = {edit.expression for edit in self._repairing if not edit.site} - {""}
        return all(edit.line in lines or edit.expression in added for edit in trial)

    def _make_scope(self, statement: SourceStatement) -> Scope:
        conventions = self._experiments.session.assignment.conventions
        returns = self._experiments.task.signature.returned
        version = self._version
        return Scope(version.trace, statement, conventions, version.is_misshapen, returns)

    def _make_edits(self, statement: SourceStatement, number: int) -> list[Edit]:
        """List the possible corrections to try on a statement in round `number` of the search.

        Each round tries less common kinds of correction than the round before.
        """
        of_expression, of_statements = self._tactics.rounds[number]
        scope, edits = self._scope(statement), []
        for site in statement.sites:
            seen = {site.text, f"({site.text})"}
            for slip, expression in of_expression(site, scope):
                if expression not in seen and not _may_explode(site, expression, scope):
                    seen.add(expression)
                    edits.append(Edit(slip, statement, site, expression))
        del edits[_MOST_EDITS:]
        for of_statement in of_statements:
            edits += of_statement(scope)
        return edits


def _may_explode(site: Site, expression: str, scope: Scope) -> bool:
    """Say whether an edit has a loop raise a whole number to a power, and then its result again.

    Python would work on the digits for minutes, in one step that no count can stop.
    """
    if "**" not in expression or "**" in site.text or not site.statement.loop:
        return False
    seen, names = scope.seen(site.node), re.findall(r"\w+", expression)
    is_fed_back = any(made.text in names for made in site.statement.made)
    return is_fed_back and seen is not None and seen.type == "int"


def _work_limit_like(trace: Trace, *, is_same_case: bool) -> WorkLimit:
    """Return a limit on the steps that a trial fix may run, in case it loops for ever.

    The limit allows about four times the steps of the original call, recorded in `trace`, plus a
    fixed number. `is_same_case` says whether the fix will be run on the same inputs as that call.
    """
    if trace.was_stopped:
        return WorkLimit(work=20_000, turns=300)
    if trace.outcome.raised or not is_same_case:
        return WorkLimit(work=20_000 + 4 * trace.watched.work, turns=300)
    work = 2000 + 4 * trace.watched.work
    return WorkLimit(work, turns=max(300, work // 20))


def _digest_of_answer(experiments: Experiments, target: AnyTarget) -> bytes:
    """Hash the answer that the student's original function gives on the case `target`.

    Return b"" if it gives no answer.
    """
    if not experiments.task.signature.can_take(vars(target.case)):
        return b""
    proxy = experiments.proxy(recordings=experiments.recordings)
    try:
        return digest(proxy.outcomes([target.case])[0])
    except CallFault:
        return b""
