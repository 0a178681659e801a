"""Runs a learner's function under one convention after another, and keeps the best fit."""

import itertools
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from grader.checks.proxy import FunctionProxy
from grader.checks.task import Task
from grader.grading.feedback.conventions.adapter import Adapter, Pick, Runnable, separate_results
from grader.grading.feedback.conventions.calling import Calling, callings, with_built_in
from grader.grading.feedback.conventions.helpers import AdaptedOthers, Adapters
from grader.grading.feedback.experiments import MarkedWork
from grader.grading.feedback.targets import (
    AnyTarget,
    Judgement,
    affordable,
    deciding_checks,
    digest,
    prefetch,
    targets_of,
)
from grader.runner.protocol import Outcome
from grader.runner.remote import Request, Stopped
from grader.submission.naming import squashed

_MOST_COMPARED = 50  # ways of calling, for a global that may not be a size


@dataclass(frozen=True)
class Match:
    """A way to call a student's function that does not follow the stub, and what it gets right.

    For example, the function may pass its cases once two arguments are swapped.
    """

    adapter: Adapter
    right: frozenset[str] = frozenset()  # the results that pass on every case
    passes: int = 0  # cases
    is_fit: bool = False  # Whatever it gives has the right shape, on every case.

    @property
    def is_right(self) -> bool:
        """Whether every result that the function returns is right, even if some are missing."""
        given = set(self.adapter.signature.parts) - set(self.adapter.lacking)
        return bool(self.right) and self.right.issuperset(given)

    @property
    def merit(self) -> tuple[bool, int, bool, bool]:
        """A sort key, which is greater the better this way of calling the function works.

        It ranks by whether all the returned results are right, then by the number of cases passed,
        and then by whether the results have the right shape. A far-fetched way loses a tie.
        """
        is_plausible = not self.adapter.calling.is_far_fetched
        return self.is_right, self.passes, self.is_fit and is_plausible, self.is_fit


class Matcher:
    """Looks for a way to call a student's function that makes it right on one task's cases.

    For example, it tries passing the arguments in a different order.
    """

    def __init__(self, work: MarkedWork, task: Task, adapters: Adapters) -> None:
        session = work.session
        self._work = work
        self._task = task
        self._signature = task.signature
        self._declared = session.assignment.conventions
        self._budget = session.runner.budget(session.runner.limits.seconds / 2)
        self._others = AdaptedOthers(
            session, work.verdicts, work.recordings(task), adapters=adapters
        )
        self._judged_on_large: dict[Hashable, Judgement] = {}
        deciding = deciding_checks(task)
        on_values = [check for check in deciding if check.kind == "value"]
        targets = targets_of(on_values or deciding, work.key.public)
        self._targets = affordable(targets)
        of_rules = [target for target in targets if target.part is None]
        self._by_part: dict[str, list[AnyTarget]] = {}
        for part in task.signature.parts:
            of_part = [target for target in targets if target.part == part]
            self._by_part[part] = affordable(of_part or of_rules)

    def best(
        self,
        function: Runnable,
        most: int,
        parts: Sequence[str] = (),
        *,
        only_if_right: bool = False,
    ) -> Match | None:
        """Try up to `most` ways to call a student's function, and return the best, or None.

        The ways differ in such things as the order of the arguments. The best is the first whose
        results are all right, or else the one that passes the most cases.

        `parts` names the results that the function should return (by default, all of the task's).
        With `only_if_right`, a way that fails the first case is skipped.
        """
        best, answers = None, set()
        for calling in itertools.islice(self._callings(function), most):
            if not self._work.budgets.conventions.spend(self._targets[0].size):
                break
            adapter = Adapter(self._signature, function, calling, {})
            outcome = self._first_outcome(adapter)
            if outcome is None or outcome.raised or (answer := digest(outcome)) in answers:
                continue
            answers.add(answer)
            adapter = self._with_picks(adapter, outcome, parts)
            if only_if_right and not self._is_right_at_first(adapter):
                continue
            match = self.judged(adapter)
            if best is None or match.merit > best.merit:
                best = match
            if best.is_right:
                break
        return best

    def by_names(self, function: Runnable) -> Match | None:
        """Detect a function that has the stub's parameter names, but in a different order.

        Return a `Match` that passes the arguments in the student's order, or else None. Only the
        names are compared, so this works even for a function that always raises.
        """
        calling = next(self._callings(function), None)
        if calling is None or calling.is_in_order:
            return None
        learners = sorted(map(squashed, function.compiled.definition.parameters))
        if learners != sorted(map(squashed, self._signature.parameters)):
            return None
        return Match(Adapter(self._signature, function, calling, self._stubs_picks()))

    def by_authors_check(self, function: Runnable) -> Match | None:
        """Find a convention, among those the author declared, under which `function` is right.

        Only conventions whose `judged_by` option names a check of this task are tried. `function`
        has to pass just that check. Return a `Match`, which says how to call the function, or None
        if no convention makes it pass.
        """
        for check in self._task.checks:
            for convention in self._declared:
                if convention.judged_by != check.id:
                    continue
                for calling in self._callings(function):
                    if calling.changes == 1 and convention in dict(calling.forms).values():
                        adapter = Adapter(self._signature, function, calling, self._stubs_picks())
                        targets = targets_of([check], self._work.key.public)
                        if match := self._if_right_on(adapter, targets):
                            return match
                        break
        return None

    def suits_any_size(self, match: Match) -> bool:
        """Say whether a function is still right when a global is set to another array length.

        `match` is a way of calling the student's function that sets a global, such as `m`, to the
        length of an array argument. True means that the function does not need that particular
        length. Return False if there is no other length to try.
        """
        adapter, calling = match.adapter, match.adapter.calling
        if not calling.size_globals:
            return False
        for other in itertools.islice(self._callings(adapter.function), _MOST_COMPARED):
            is_rival = other != calling and replace(other, globals=calling.globals) == calling
            if is_rival and other.size_globals == calling.size_globals:
                return self.judged(replace(adapter, calling=other)).is_right
        return False

    def judged(self, adapter: Adapter) -> Match:
        """Run a student's function on the task's cases, and return a record of what it gets right.

        `adapter` holds the function, and converts its arguments and results to and from the stub's
        form.
        """
        wanted = {part: some for part, some in self._by_part.items() if part not in adapter.lacking}
        cases = list(itertools.chain(*wanted.values()))
        self._work.budgets.conventions.spend(sum(target.size for target in cases[1:]))
        prefetch(self._proxy(adapter), cases)
        right, every = set(), []
        for part, targets in wanted.items():
            judgements = [self._judge(adapter, target) for target in targets]
            every += judgements
            if set(judgements) <= {"right"}:
                right.add(part)
        if not every:
            return Match(adapter)
        return Match(adapter, frozenset(right), every.count("right"), "unfit" not in every)

    def _proxy(self, adapter: Adapter) -> FunctionProxy:
        remote = adapter.wrap(adapter.function.remote)
        return FunctionProxy(self._signature, remote, self._budget, self._others)

    def _callings(self, function: Runnable) -> Iterator[Calling]:
        signature = self._signature
        if self._targets and signature.parts and signature.can_take(vars(self._targets[0].case)):
            example = [vars(self._targets[0].case).get(name) for name in signature.takes]
            yield from callings(signature, function.compiled, example, self._declared)

    def _first_outcome(self, adapter: Adapter) -> Outcome | None:
        """Call the student's function on the first case, and return the raw outcome.

        `adapter` converts the arguments to the form that the function expects, but the results are
        left as they are. Return None if the call breaks a limit, such as on time.
        """
        call = self._proxy(adapter).encode(self._targets[0].case)
        try:
            return adapter.call(adapter.function.remote, Request([call], self._budget))[0]
        except Stopped:
            return None

    def _stubs_picks(self) -> dict[str, Pick]:
        """Map each result's name to a `Pick`: its position in the stub's return value.

        For `return J, grad`, "J" is at position 0 and "grad" at 1. A lone result has no position.
        """
        returned = self._signature.returned
        if len(returned) == 1:
            return {returned[0]: Pick()}
        return {part: Pick(position) for position, part in enumerate(returned)}

    def _with_picks(self, adapter: Adapter, outcome: Outcome, wanted: Sequence[str]) -> Adapter:
        """Work out which item of the student's return value is which result, such as "grad".

        Return a copy of `adapter` that records this. `outcome` is what the student's function gave
        on the first case. `wanted` names the results to look for, or is empty for all. Each result
        is paired with an item that is correct for it, or failing that one of the right shape, or
        failing that any item left over.
        """
        returns = self._signature.returns
        parts = [part for part in wanted or self._signature.parts if part in returns]
        picks: dict[str, Pick] = {}
        for accepted in (("right",), ("right", "wrong")):
            for part in parts:
                if part in picks:
                    continue
                for pick in self._possible_picks(adapter.calling, part, outcome, picks):
                    tried = replace(adapter, picks=picks | {part: pick})
                    if self._judge_first(tried, part) in accepted:
                        picks[part] = pick
                        break
        # A result that is there, and is of no use, is wrong. It is not lacking.
        positions = range(len(separate_results(outcome.value)))
        spare = [Pick(position) for position in positions if _is_free(Pick(position), picks)]
        is_one_thing = not isinstance(outcome.value, tuple) and (len(returns) == 1 or not positions)
        if is_one_thing and outcome.value is not None and not picks:
            spare = [Pick()]
        unplaced = [part for part in parts if part not in picks]
        return replace(adapter, picks=picks | dict(zip(unplaced, spare, strict=False)))

    def _possible_picks(
        self, calling: Calling, part: str, outcome: Outcome, picks: dict[str, Pick]
    ) -> list[Pick]:
        """List ways to extract the result named `part` from what a student's function returned.

        Each way is a position in the returned tuple, with an optional conversion such as a
        transpose. The likeliest come first. Positions that other results have taken, in `picks`,
        are left out.
        """
        returned = self._signature.returned
        separate = range(len(separate_results(outcome.value)))
        if len(returned) > 1:
            positions = [returned.index(part), *separate, None]
        else:
            positions = [None, *separate]
        forms = [form for form in with_built_in(self._declared) if form.result]
        possible = []
        for form in (None, *forms):
            if form is None or form.pieces == 1:
                possible += [Pick(position, form) for position in dict.fromkeys(positions)]
                continue
            for first, *more in itertools.permutations(separate, form.pieces):
                possible.append(Pick(first, form, tuple(more)))
            for inside in itertools.permutations(range(form.pieces)):
                possible += [Pick(position, form, (), inside) for position in (*separate, None)]
        free = [pick for pick in possible if _is_free(pick, picks)]
        if any(given.piece is not None for given in calling.parameters):
            # What goes in as pieces comes out so too, though a tiny case may not show it.
            free.sort(key=lambda pick: not (pick.more or pick.inside))
        return [pick for pick in free if pick.of(outcome.value) is not None]

    def _is_right_at_first(self, adapter: Adapter) -> bool:
        return all(self._judge_first(adapter, part) == "right" for part in adapter.picks)

    def _judge_first(self, adapter: Adapter, part: str) -> Judgement:
        """Try one case, and say whether the output named `part` is "right", "wrong" or "unfit".

        The case is the first that tests this output, and if there is none the answer is "right".
        "unfit" means that the call raised, or that the output was missing or misshapen. `adapter`
        converts the function's arguments and results.
        """
        targets = self._by_part[part]
        if not targets:
            return "right"
        if targets[0].part is None:  # A rule needs the other results as well.
            rest = {name: Pick(position) for position, name in enumerate(self._signature.returned)}
            adapter = replace(adapter, picks=rest | dict(adapter.picks))
        return self._judge(adapter, targets[0])

    def _judge(self, adapter: Adapter, target: AnyTarget) -> Judgement:
        """Call a student's function on one case, and return "right", "wrong" or "unfit".

        "unfit" means that the call raised an exception, or gave no result of the right shape.
        `adapter` says how to pass the arguments and read the results. For a large case the
        judgement is cached, because the comparison is slow.
        """
        if not target.size:
            return target.judge(self._proxy(adapter))
        if self._was_marked_wrong(adapter, target):
            return "wrong"
        picks = [pair for pair in adapter.picks.items() if target.part in (None, pair[0])]
        question = (adapter.function.program, adapter.calling, adapter.second, target, *picks)
        if question not in self._judged_on_large:
            self._judged_on_large[question] = target.judge(self._proxy(adapter))
        return self._judged_on_large[question]

    def _was_marked_wrong(self, adapter: Adapter, target: AnyTarget) -> bool:
        """Say whether the student's result on the case `target` was already marked as wrong.

        That counts only if `adapter` would call the function exactly as marking did. Knowing this
        saves running a slow call again.
        """
        attempt = self._work.verdicts[self._task.name].attempt
        if not (attempt and adapter.function.program is attempt.program):
            return False
        part = target.part
        if not (adapter.calling.is_plain and part and part in adapter.picks):
            return False
        if adapter.picks[part] != self._stubs_picks()[part]:
            return False
        failures = [checked.failure for checked in attempt.checks if checked.failure]
        return any(failure.case is target.case and not failure.fault for failure in failures)

    def _if_right_on(self, adapter: Adapter, targets: Sequence[AnyTarget]) -> Match | None:
        """Try the student's function on the cases in `targets`, and return None if any fails.

        `adapter` converts the arguments and results of each call. If every case passes in the time
        allowed, return a `Match`, which records that this adapter works.
        """
        budget = self._work.session.runner.budget(targets[0].check.seconds)
        proxy = replace(self._proxy(adapter), budget=budget)
        if all(target.judge(proxy) == "right" for target in targets):
            return Match(adapter, frozenset(adapter.picks), len(targets), is_fit=True)
        return None


def _is_free(pick: Pick, picks: dict[str, Pick]) -> bool:
    """Say whether the items of a returned tuple that `pick` reads are not yet used for any result.

    `picks` says, for each result matched so far, where it is read from. A position of None means
    the whole return value, which cannot be shared with any other result.
    """
    taken: set[int | None] = set()
    for other in picks.values():
        taken.update((other.position, *other.more))
    if not taken:
        return True
    return pick.position is not None and taken.isdisjoint((None, pick.position, *pick.more))
