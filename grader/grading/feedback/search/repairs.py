"""Looks for the edits that put a function right, the commonest kinds first."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

from grader.checks.failure import CallFault
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.rewriting.outline import Site, Statement
from grader.grading.feedback.search.additions import additions, rarer_additions
from grader.grading.feedback.search.candidates import Candidates
from grader.grading.feedback.search.edits import Edit, Rewrite
from grader.grading.feedback.search.effort import Effort
from grader.grading.feedback.search.replacements import replacements
from grader.grading.feedback.search.scope import Scope
from grader.grading.feedback.search.statements import restated, retargeted
from grader.grading.feedback.search.trials import Trials
from grader.grading.feedback.targets import Target, deciding_checks, digest, targets_of
from grader.grading.feedback.watching import ALLOWANCE, Look
from grader.runner.protocol import Allowance

_MOST_STATEMENTS = 60
_MOST_EDITS = 400  # of one statement, in one round
_AT_ONCE = 32  # edits in one message
ENOUGH = 3  # lines
_ROUNDS: list[
    tuple[Callable[[Site, Scope], Iterator[Rewrite]], Callable[[Scope], Iterator[Edit]]]
] = [
    (replacements, restated),
    (additions, retargeted),
    (rarer_additions, lambda scope: iter(())),
]


@dataclass
class Repairs:
    whole: list[Edit] = field(default_factory=list)  # The function then passes.
    partial: list[Edit] = field(default_factory=list)  # Only this one check does.


class Repairer:
    """Finds one repair for each line at most."""

    def __init__(
        self, experiments: Experiments, look: Look, target: Target, effort: Effort
    ) -> None:
        self._experiments = experiments
        self._look = look
        self._effort = effort
        self._found = Repairs()
        self._edits = cache(self._made)
        self._scope = cache(lambda statement: Scope(look, statement))
        self._tried: set[int] = set()  # edits, by id
        self._unedited = b""
        self._wrong: set[bytes] = set()  # answers, by digest
        suite, checks = experiments.key.public, experiments.attempt.checks
        others = [check for check in deciding_checks(experiments.task) if check is not target.check]
        passed = {one.check for one in checks if one.passed}
        kept = [t for check in others if check in passed for t in targets_of(check, suite)]
        own = [other for other in targets_of(target.check, suite) if other.case is not target.case]
        # A value is far quicker to judge than a rule is.
        self._probe = next((one for one in (target, *kept) if one.part), target)
        if not self._probe.part:
            self._unedited = _answer(experiments, target)
        self._needed = [*own[::-1], *kept] if target.part else [target, *own, *kept]
        self._others = [
            t for check in others if check not in passed for t in targets_of(check, suite)
        ]
        # An edit may well make a loop endless, so it gets little more than the call itself took.
        is_whole = not (look.was_stopped or look.outcome.raised) and self._probe is target
        work = (
            2000 + 4 * look.watched.work
            if is_whole
            else 20_000 + 4 * look.watched.work * (not look.was_stopped)
        )
        self._brief = Allowance(work, max(300, work // 20) if is_whole else 300)

    def repairs(self, candidates: Candidates) -> Repairs:
        every, likely = candidates.in_order()[:_MOST_STATEMENTS], candidates.first_to_search()
        if unused := candidates.unused():  # What is never read was most likely meant to be.
            mention = re.compile("|".join(rf"(?<![\w.]){re.escape(one.text)}\b" for one in unused))
            edits = [e for number in range(3) for one in every for e in self._edits(one, number)]
            self._try([edit for edit in edits if mention.search(edit.expression)])
        stages = [(likely, 0), (likely, 1), (every, 0), (likely, 2), (every, 1), (every, 2)]
        for statements, number in stages if self._effort.is_thorough else stages[:3]:
            if self._found.whole or self._effort.is_spent:
                break
            self._try_round(statements[:_MOST_STATEMENTS], number)
        for number in range(2) if self._found.whole else ():
            # It may only make up for a slip on the way there.
            near = candidates.near([edit.statement for edit in self._found.whole])
            self._try_round(near, number)
        return self._found

    def _try_round(self, statements: list[Statement], number: int) -> None:
        if len(self._found.whole) < ENOUGH and not self._effort.is_spent:
            settled = {
                edit.statement for edit in self._found.whole if len(edit.statement.lines) == 1
            }
            self._try(
                [e for one in statements if one not in settled for e in self._edits(one, number)]
            )

    def _try(self, edits: list[Edit]) -> None:
        edits = [edit for edit in edits if id(edit) not in self._tried and not self._is_found(edit)]
        self._tried.update(map(id, edits))
        if not edits:
            return
        try:
            trials = Trials(self._experiments, self._look.outline, edits, self._effort)
        except (SyntaxError, RecursionError):  # Python nests blocks only so deeply.
            return
        pending = (edit for edit in edits if not self._is_found(edit))
        while (some := list(islice(pending, _AT_ONCE))) and not self._effort.is_spent:
            for edit, answer in trials.hopeful(some, self._probe, self._brief):
                if not self._is_found(edit) and answer not in self._wrong:
                    self._verify(trials, edit, answer)

    def _verify(self, trials: Trials, edit: Edit, answer: bytes) -> None:
        if not trials.passes(edit, self._needed, ALLOWANCE):
            # Unless the answer is the unedited one, and the fault shows only in another call.
            if answer and answer != self._unedited:
                self._wrong.add(answer)
        elif trials.passes(edit, self._others, ALLOWANCE):
            self._found.whole.append(edit)
        elif all(other.line != edit.line for other in self._found.partial):
            self._found.partial.append(edit)

    def _is_found(self, edit: Edit) -> bool:
        return any(other.line == edit.line for other in self._found.whole)

    def _made(self, statement: Statement, number: int) -> list[Edit]:
        of_expression, of_statement = _ROUNDS[number]
        scope, edits = self._scope(statement), []
        for site in statement.sites:
            seen = {site.text, f"({site.text})"}
            for slip, expression in of_expression(site, scope):
                if expression not in seen:
                    seen.add(expression)
                    edits.append(Edit(slip, statement, site, expression))
        return [*edits[:_MOST_EDITS], *of_statement(scope)]


def _answer(experiments: Experiments, target: Target) -> bytes:
    if not experiments.task.signature.can_take(vars(target.case)):
        return b""
    try:
        return digest(
            experiments.proxy(recordings=experiments.recordings).outcomes([target.case])[0]
        )
    except CallFault:
        return b""
