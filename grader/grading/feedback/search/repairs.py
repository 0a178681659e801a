"""Looks for the edits that put a function right, the commonest kinds first."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

from grader.checks.failure import CallFault
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.outline import SourceStatement
from grader.grading.feedback.search.candidates import Candidates
from grader.grading.feedback.search.edits import Edit, Scope
from grader.grading.feedback.search.tactics import Tactics
from grader.grading.feedback.search.trials import Effort, Trials
from grader.grading.feedback.sizes import LARGE
from grader.grading.feedback.targets import AnyTarget, deciding_checks, digest, targets_of
from grader.grading.feedback.tracing import WORK_LIMIT, Trace
from grader.runner.protocol import WorkLimit

MOST_SUSPECTS = 3  # lines
_MOST_STATEMENTS = 60
_MOST_EDITS = 400  # of one statement, in one round


@dataclass
class Repairs:
    """The small changes to a student's function that were found to fix a failed check.

    Any one change in `whole` makes the function pass all its checks. A change in `partial` fixes
    that one check, but the function still fails another.
    """

    whole: list[Edit] = field(default_factory=list)  # The function then passes.
    partial: list[Edit] = field(default_factory=list)  # Only the failed check does.


class Repairer:
    """Searches for small changes to a student's function that make it pass a failing case.

    At most one successful change is kept for each line.
    """

    def __init__(
        self,
        experiments: Experiments,
        trace: Trace,
        failing: AnyTarget,
        effort: Effort,
        tactics: Tactics,
    ) -> None:
        self._tactics = tactics
        self._experiments = experiments
        self._trace = trace
        self._failing = failing
        self._effort = effort
        self._found = Repairs()
        self._edits = cache(self._make_edits)
        conventions = experiments.session.assignment.conventions
        is_misshapen = any(lost.fault and not lost.fault.well_shaped for lost in experiments.lost)
        self._scope = cache(lambda statement: Scope(trace, statement, conventions, is_misshapen))
        self._tried: set[int] = set()  # edits, by id
        self._wrong: set[bytes] = set()  # answers, by digest

        suite = experiments.suite
        others = [
            other for other in deciding_checks(experiments.task) if other is not failing.check
        ]
        passed = {checked.check for checked in experiments.attempt.checks if checked.passed}
        passing = targets_of([check for check in others if check in passed], suite)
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
        if self._is_screened and not self._first.part:
            self._unedited = _digest_of_answer(experiments, failing)
        # A partial repair must also pass these, and a whole one the other lost checks' as well.
        if failing.part:
            self._for_partial = [*reversed(same_check), *passing]
        else:
            self._for_partial = [failing, *same_check, *passing]
        self._for_whole = targets_of([check for check in others if check not in passed], suite)
        self._first_work_limit = _work_limit_like(trace, is_same_case=self._first is failing)

    def repairs(self, candidates: Candidates) -> Repairs:
        """Try small changes to a student's function until one fixes it, or the budget runs out.

        Fixes for the commonest mistakes are tried first. `candidates` supplies the statements to
        change.
        """
        every, likely = candidates.in_order()[:_MOST_STATEMENTS], candidates.first_to_search()
        if unused := candidates.unused():  # What is never read was most likely meant to be.
            self._try(self._edits_mentioning([site.text for site in unused], every))
        stages = self._tactics.stages
        if self._effort.is_thorough:
            stages += self._tactics.later_stages
        for which, number in stages:
            if self._found.whole or self._effort.is_spent:
                break
            self._try_round((likely if which == "likely" else every)[:_MOST_STATEMENTS], number)
        if self._found.whole:  # A repair may only make up for a slip on the way to its line.
            for number in (0, 1):
                near = candidates.near([edit.statement for edit in self._found.whole])
                self._try_round(near, number)
        return self._found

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

    def _try_round(self, statements: list[SourceStatement], number: int) -> None:
        if len(self._found.whole) >= MOST_SUSPECTS or self._effort.is_spent:
            return
        settled = {edit.statement for edit in self._found.whole if len(edit.statement.lines) == 1}
        unsettled = [statement for statement in statements if statement not in settled]
        self._try(self._edits_of_round(unsettled, number))

    def _try(self, edits: list[Edit]) -> None:
        edits = [edit for edit in edits if id(edit) not in self._tried and not self._is_found(edit)]
        self._tried.update(map(id, edits))
        if not edits:
            return
        try:
            trials = Trials(self._experiments, self._trace.outline, edits, self._effort)
        except (SyntaxError, RecursionError):  # Python nests blocks only so deeply.
            return
        at_once = max(1, min(self._tactics.at_once, int(LARGE / (1 + self._first.size))))
        pending = (edit for edit in edits if not self._is_found(edit))
        while (some := list(islice(pending, at_once))) and not self._effort.is_spent:
            promising: Iterable[tuple[Edit, bytes]] = [(edit, b"") for edit in some]
            if self._is_screened:
                promising = trials.promising(some, self._first, self._first_work_limit)
            for edit, answer in promising:
                if not self._is_found(edit) and answer not in self._wrong:
                    self._verify(trials, edit, answer)

    def _verify(self, trials: Trials, edit: Edit, answer: bytes) -> None:
        """Test the trial fix `edit` on more cases, and record it if it is a whole or partial fix.

        `answer` is a hash of what the edited function returned on the first case, or is empty. If
        `edit` is rejected, that hash is remembered, so that other edits with the same hash can be
        skipped.
        """
        if not trials.passes(edit, self._for_partial, WORK_LIMIT, self._failing):
            # Unless the answer is the unedited one, and the fault shows only in another call.
            if answer and answer != self._unedited:
                self._wrong.add(answer)
        elif trials.passes(edit, self._for_whole, WORK_LIMIT, self._failing):
            self._found.whole.append(edit)
            self._effort.work = min(self._effort.work, self._tactics.after_a_repair)
            if self._failing.is_large:  # A second line would cost as much again to find.
                self._effort.give_up()
        elif all(other.line != edit.line for other in self._found.partial):
            self._found.partial.append(edit)

    def _is_found(self, edit: Edit) -> bool:
        """Say whether a complete fix is already known for the line that `edit` changes.

        A line that is missing is as good as found once it has been put in one place.
        """
        for other in self._found.whole:
            is_same_line = not edit.site and edit.expression and edit.expression == other.expression
            if is_same_line or other.line == edit.line:
                return True
        return False

    def _make_edits(self, statement: SourceStatement, number: int) -> list[Edit]:
        """List the possible corrections to try on a statement in round `number` of the search.

        Each round tries less common kinds of correction than the round before.
        """
        of_expression, of_statement = self._tactics.rounds[number]
        scope, edits = self._scope(statement), []
        for site in statement.sites:
            seen = {site.text, f"({site.text})"}
            for slip, expression in of_expression(site, scope):
                if expression not in seen:
                    seen.add(expression)
                    edits.append(Edit(slip, statement, site, expression))
        del edits[_MOST_EDITS:]
        if of_statement:
            edits += of_statement(scope)
        return edits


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
