"""Looks for the edits that put a function right, the commonest kinds first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from grader.feedback.experiments import Experiments
from grader.feedback.rewriting.outline import Site, Statement
from grader.feedback.search.additions import additions, rarer_additions
from grader.feedback.search.edits import Edit, Rewrite
from grader.feedback.search.replacements import replacements
from grader.feedback.search.scope import Scope
from grader.feedback.search.statements import restated, retargeted
from grader.feedback.search.trials import Effort, Trials
from grader.feedback.targets import Target, deciding_checks, targets_of
from grader.feedback.watching import ALLOWANCE, Look
from grader.worker.messages import Allowance

_MOST_STATEMENTS = 60
_MOST_EDITS = 400  # of one statement, in one round
_Round = tuple[Callable[[Site, Scope], Iterator[Rewrite]], Callable[[Scope], Iterator[Edit]] | None]
_ROUNDS: tuple[_Round, ...] = (
    (replacements, restated),
    (additions, retargeted),
    (rarer_additions, None),
)


@dataclass
class Repairs:
    whole: list[Edit] = field(default_factory=list)  # The function then passes.
    partial: list[Edit] = field(default_factory=list)  # Only this one check does.


class Repairer:
    def __init__(
        self, experiments: Experiments, look: Look, target: Target, effort: Effort
    ) -> None:
        self._experiments = experiments
        self._look = look
        self._target = target
        self._effort = effort
        suite, checks = experiments.key.public, experiments.attempt.checks
        others = [check for check in deciding_checks(experiments.task) if check is not target.check]
        passed = {one.check for one in checks if one.passed}
        self._own = targets_of(target.check, suite)
        self._kept = [t for check in others if check in passed for t in targets_of(check, suite)]
        self._others = [
            t for check in others if check not in passed for t in targets_of(check, suite)
        ]
        # An edit may well make a loop endless, so it gets little more than the call itself took.
        is_whole = not (look.was_stopped or look.outcome.raised)
        self._brief = Allowance(2000 + 10 * look.watched.work if is_whole else 20_000, 300)

    def repairs(self, statements: Sequence[Statement]) -> Repairs:
        """One for each statement at most, from the first round that finds any."""
        found = Repairs()
        scopes = [Scope(self._look, statement) for statement in statements[:_MOST_STATEMENTS]]
        for one_round in _ROUNDS:
            if found.whole or self._effort.is_spent:
                break
            edits = [_edits(scope, one_round) for scope in scopes]
            try:
                trials = Trials(
                    self._experiments,
                    self._look.outline,
                    [e for some in edits for e in some],
                    self._effort,
                )
            except (SyntaxError, RecursionError):
                continue
            for some in edits:
                self._try(trials, some, found)
        return found

    def _try(self, trials: Trials, edits: list[Edit], found: Repairs) -> None:
        for edit in trials.that_pass(edits, self._target, self._brief):
            if self._effort.is_spent or not trials.passes(
                edit, [*self._kept, *self._own], ALLOWANCE
            ):
                continue
            if not self._others or trials.passes(edit, self._others, ALLOWANCE):
                found.whole.append(edit)
                return
            if all(other.statement is not edit.statement for other in found.partial):
                found.partial.append(edit)


def _edits(scope: Scope, one_round: _Round) -> list[Edit]:
    of_expression, of_statement = one_round
    statement, edits = scope.statement, []
    for site in statement.sites:
        seen = {site.text, f"({site.text})"}
        for slip, expression in of_expression(site, scope):
            if expression not in seen:
                seen.add(expression)
                edits.append(Edit(slip, statement, site, expression))
    return [*edits[:_MOST_EDITS], *(of_statement(scope) if of_statement else ())]
