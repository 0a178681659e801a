"""Tells a student what to change so that their work meets the stub, and of any bug behind that."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from grader.checks.check import Check
from grader.checks.proxy import FunctionProxy
from grader.grading.feedback import explanations
from grader.grading.feedback.advice import Explanation, Explanations
from grader.grading.feedback.conventions.adapter import Adapter
from grader.grading.feedback.conventions.calling import ROW, names_matrices
from grader.grading.feedback.conventions.changes import changes_for, quoted
from grader.grading.feedback.conventions.choosing import find_matches
from grader.grading.feedback.conventions.helpers import AdaptedOthers, Adapters
from grader.grading.feedback.conventions.matching import Match
from grader.grading.feedback.experiments import Experiments, MarkedWork
from grader.grading.feedback.pointing import Pointer, with_trace
from grader.grading.feedback.search.repairs import MOST_SUSPECTS
from grader.grading.feedback.search.suspects import Suspects
from grader.grading.feedback.targets import affordable, deciding_checks, part_of, targets_of
from grader.grading.marking.checking import run_check
from grader.grading.marking.verdict import Attempt, CheckVerdict, Screening, Verdict
from grader.result import Clue, Place
from grader.submission.definition import Definition


class ConventionAdviser:
    """Explains one submission's failed checks by other names, argument orders or result forms.

    It is given the tasks in order, and remembers the conventions of the earlier ones.
    """

    def __init__(self, work: MarkedWork, pointer: Pointer) -> None:
        self._work = work
        self._pointer = pointer
        self._differing: set[str] = set()  # the tasks that have been found to follow one
        self._adapters: dict[str, Adapter] = {}  # for those of them that are right

    def advise(self, verdict: Verdict, own: Experiments | None, said: Explanations) -> Explanations:
        """Return explanations to replace those in `said`, or {} if no convention explains them.

        `own` reruns the student's function, and is None if none has the expected name.
        """
        work, used = self._work, set(verdict.helpers)
        for check in verdict.task.checks:
            used.update(set(work.key.public[check.id].uses or ()).intersection(self._adapters))
        # A stand-in follows the stub, so it cannot answer for a helper that is called otherwise.
        with_own_helpers = not used.isdisjoint(self._differing)
        adviser = _TaskAdviser(work, verdict, own, said, self._pointer, self._adapters)
        for match in find_matches(
            work,
            verdict,
            self._adapters,
            only_if_right=adviser.names_a_mistake,
            with_own_helpers=with_own_helpers,
        ):
            advice = adviser.on(match, with_own_helpers=with_own_helpers)
            if any(explanation.convention for explanation in advice.values()):
                self._differing.add(verdict.task.name)
                if match.is_right and not match.adapter.lacking:
                    self._adapters[verdict.task.name] = match.adapter
            if advice:
                return advice
        return {}


class _TaskAdviser:
    """Says of one task only what running the student's function in their own way bears out."""

    def __init__(
        self,
        work: MarkedWork,
        verdict: Verdict,
        own: Experiments | None,
        said: Explanations,
        pointer: Pointer,
        adapters: Adapters,
    ) -> None:
        self._adapters = adapters
        self._work = work
        self._verdict = verdict
        self._with_stubs_name = own.definition if own else None
        self._own = own if own and own.attempt.attempted else None
        self._said = said
        self.names_a_mistake = any(explanation.mistake for explanation in said.values())
        self._pointer = pointer
        self._lost = [one.check.id for one in verdict.checks if not (one.passed or one.error)]

    def on(self, match: Match, *, with_own_helpers: bool) -> dict[str, Explanation]:
        """Explain the lost checks by one way of calling a function, or return {} if it does not."""
        changes = changes_for(match.adapter, self._with_stubs_name)
        if not changes:
            return self._behind_helpers(match) if with_own_helpers else {}
        if self._is_only_a_slip(match):
            return {}
        if match.is_right:
            return self._of_right_work(match, changes)
        explanation = self._of_wrong_work(match, changes)
        return dict.fromkeys(self._lost, explanation) if explanation else {}

    def _is_only_a_slip(self, match: Match) -> bool:
        """Say whether the code has an ordinary bug that passing it `np.matrix` inputs would hide.

        For example, a student writes `*` for `@`. The code then works on `np.matrix` inputs, for
        which `*` is matrix multiplication, although the student never meant to use them.
        """
        calling = match.adapter.calling
        if calling.arrays_as != "matrices" or names_matrices(match.adapter.definition):
            return False
        if not match.is_right:
            return True
        if self._own is None or not calling.is_in_order or ROW in dict(calling.forms).values():
            return False
        return self._suspects(self._own).is_one_edit

    def _of_right_work(self, match: Match, changes: str) -> dict[str, Explanation]:
        """Explain the lost checks of code that gives the right answers under another convention."""
        adapter, own = match.adapter, self._own
        if adapter.lacking:
            verb = "is" if len(match.right) == 1 else "are"
            message = f"Your {quoted(sorted(match.right))} {verb} right, but the marks need more"
        elif self._has_full_marks(adapter):
            message = "Your mathematics is right, but the marks need this change"
        else:
            message = "It gives the right values, but the marks need at least this change"
        suspects = {}
        if own and adapter.calling.is_in_order:
            if not (adapter.lacking or adapter.second):
                suspects = self._lines_to_change(own)
            if not suspects and adapter.calling.is_plain:  # Only its results are amiss.
                suspects = dict.fromkeys(_return_lines(adapter.definition), Clue())
        explained = {}
        for check in self._lost:
            explained[check] = replace(
                self._said[check] if own else Explanation(),
                message=f"{message}: {changes}.",
                convention=True,
                place=adapter.definition.place,
                suspects=suspects,
            )
        return explained

    def _lines_to_change(self, own: Experiments) -> dict[Place, Clue]:
        """Return the lines on which edits make right code meet the stub. No guess will do here."""
        if own.verdict.faulty_helpers:
            return {}
        found = self._suspects(own)
        return found.clues if found.is_whole else {}

    def _has_full_marks(self, adapter: Adapter) -> bool:
        """Say whether a function earns all its public points when it is called in its own way."""
        for check in self._verdict.task.checks:
            checked = self._checked_through(adapter, check)
            if not checked.passed or checked.score < check.points:
                return False
        return not any(use.forbidden for use in self._verdict.libraries)

    def _of_wrong_work(self, match: Match, changes: str) -> Explanation | None:
        """Explain a function that differs from the stub in name or form, and also has a bug.

        Return None if it is not clear that both are so.
        """
        adapter, own = match.adapter, self._own
        if adapter.invents_an_argument or (adapter.second and adapter.second.invents_an_argument):
            return None
        # The checks themselves say when a result is missing.
        is_only_lacking = adapter.lacking and adapter.calling.is_plain
        if own and (is_only_lacking or (self.names_a_mistake and adapter.calling.is_in_order)):
            return None
        if own and adapter.calling.is_in_order and not own.verdict.faulty_helpers:
            passes = _cases_passed(own)
            if (passes and passes >= match.passes) or self._suspects(own).is_whole:
                return None
        adapted = self._marked_through(adapter)
        if not adapted.lost:
            return None
        opening = f"To be called as the stub is, your function has to change: {changes}."
        is_plain_to_see = self._is_plain_to_see(match)
        if adapted.lost[0].status == "blocked":  # Nothing is known of its answers.
            said = Explanation(opening, convention=True, place=adapter.definition.place)
            return said if is_plain_to_see else None
        behind = explanations.of_attempt(adapted, {})[adapted.lost[0].check.id]
        found = self._suspects(adapted, behind.mistake)
        is_borne_out = behind.mistake or found.is_whole
        if not (is_plain_to_see or is_borne_out or self._is_partly_right(match)):
            return None
        message = f"{opening} Even so, it would not be right yet. {behind.message}"
        said = replace(behind, message=message, convention=True, suspects=found.clues)
        return with_trace(said, adapted)

    def _is_plain_to_see(self, match: Match) -> bool:
        """Say whether names alone show what a function is meant for, and how to call it."""
        calling, definition = match.adapter.calling, match.adapter.definition
        if calling.is_far_fetched or (self._own and calling.is_in_order):
            return False
        lookalike = self._verdict.lookalike
        is_meant = self._own or (lookalike and lookalike.statement is definition.statement)
        return bool(is_meant) and not match.adapter.leaves_out_an_argument

    def _is_partly_right(self, match: Match) -> bool:
        """Say whether a way of calling passes too many cases for that to be chance."""
        return match.passes > 1 and not match.adapter.calling.is_far_fetched

    def _behind_helpers(self, match: Match) -> dict[str, Explanation]:
        """Explain a bug in a function that follows the stub, though its helpers do not."""
        adapted = self._marked_through(match.adapter)
        if not adapted.lost or adapted.lost[0].status != "failed":
            return {}
        behind = explanations.of_attempt(adapted, {})[adapted.lost[0].check.id]
        found = self._suspects(adapted, behind.mistake)
        if not (found.is_whole or (behind.mistake and found.clues)):
            return {}
        for helper in self._verdict.helpers:
            attempt = self._work.verdicts[helper].attempt
            if attempt and any(attempt.compiled.definition.name in one.code for one in found.clues):
                return {}  # It may rightly call the helper as the stub has it.
        return dict.fromkeys(self._lost, with_trace(replace(behind, suspects=found.clues), adapted))

    def _suspects(self, experiments: Experiments, mistake: str | None = None) -> Suspects:
        return self._pointer.suspects(experiments, experiments.lost[0], mistake)

    def _checked_through(self, adapter: Adapter, check: Check) -> CheckVerdict:
        """Run a check with `adapter` converting the function's arguments and results."""
        task, session = self._verdict.task, self._work.session
        frozen = self._work.key.public[check.id]
        others = AdaptedOthers(
            session, self._work.verdicts, frozen.recordings, adapters=self._adapters
        )
        remote, budget = adapter.wrap(adapter.function.remote), session.runner.budget(check.seconds)
        return run_check(
            task, check, FunctionProxy(task.signature, remote, budget, others), frozen, []
        )

    def _marked_through(self, adapter: Adapter) -> Experiments:
        """Rerun a function's deciding checks through `adapter`, to see what is still wrong.

        The mark does not change.
        """
        checks: Sequence[Check] = deciding_checks(self._verdict.task)
        if any(map(part_of, checks)):
            on_values = [check for check in checks if check.kind == "value"]
            checks = [check for check in on_values if part_of(check) not in adapter.lacking]
        verdicts = tuple(self._checked_through(adapter, check) for check in checks)
        function = adapter.function
        attempt = Attempt(
            function.compiled,
            function.program,
            isolated=False,
            screening=Screening(usable=True),
            checks=verdicts,
            outcomes={},
            stopped=any(checked.fault and checked.fault.stopped for checked in verdicts),
        )
        as_marked = replace(self._verdict, checks=verdicts, attempt=attempt, as_written=None)
        if not attempt.offered:
            as_marked = replace(as_marked, stand_ins=(), faulty_helpers=())
        return Experiments(self._work, as_marked, attempt, adapter.wrap)


def _return_lines(definition: Definition) -> list[Place]:
    nodes = ast.walk(definition.function or definition.statement)
    lines = [node.lineno for node in nodes if isinstance(node, ast.Return)]
    return [definition.module.source.place(line) for line in lines[:MOST_SUSPECTS]]


def _cases_passed(own: Experiments) -> int:
    """Count the cases on which the student's function, called as written, gives the right result.

    Only checks that compare a result with the reference's are counted.
    """
    proxy = own.proxy(recordings=own.recordings)
    targets = affordable(targets_of(filter(part_of, own.task.checks), own.suite))
    return sum(target.judge(proxy) == "right" for target in targets)
