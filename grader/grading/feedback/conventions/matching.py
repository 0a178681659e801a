"""Runs a function under one convention after another, and keeps the one that fits it best."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from grader.checks.key import Suite
from grader.checks.proxy import FunctionProxy
from grader.checks.task import Task
from grader.grading.feedback.conventions.calling import Calling, callings
from grader.grading.feedback.conventions.convention import Convention, Pick, several
from grader.grading.feedback.conventions.forms import Form
from grader.grading.feedback.targets import Target, ask_ahead, deciding_checks, digest, targets_of
from grader.grading.marking.others import OtherFunctions
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import Verdicts
from grader.runner.protocol import Outcome, Program
from grader.runner.remote import Remote, Request, Stopped
from grader.submission.compiled import Compiled
from grader.submission.naming import squashed

_MOST_COMPARED = 50  # ways of calling
_RESULT_FORMS = (Form.AS_IS, Form.FROM_ONE, Form.TRANSPOSED)


class Runnable(NamedTuple):
    compiled: Compiled
    program: Program
    remote: Remote


@dataclass(frozen=True)
class Match:
    convention: Convention
    right: frozenset[str]  # the results that pass on every case
    passes: int  # cases
    is_fit: bool  # Whatever it gives has the right shape, on every case.

    @property
    def lacking(self) -> list[str]:
        convention = self.convention
        given = {*convention.picks, *(convention.second.picks if convention.second else ())}
        return [
            part
            for part in convention.signature.parts
            if part not in given and part in convention.signature.returns
        ]

    @property
    def is_right(self) -> bool:
        """As far as it goes."""
        return bool(self.right) and self.right.issuperset(
            set(self.convention.signature.parts) - set(self.lacking)
        )

    @property
    def merit(self) -> tuple[bool, int, bool]:
        return self.is_right, self.passes, self.is_fit


class Matcher:
    """For one task."""

    def __init__(self, session: Session, suite: Suite, verdicts: Verdicts, task: Task) -> None:
        self._session = session
        self._suite = suite
        self._task = task
        self._budget = session.runner.budget(session.runner.limits.seconds / 2)
        recordings = [one for check in task.checks for one in suite[check.id].recordings]
        self._others = OtherFunctions(session, verdicts, recordings)
        checks = [c for c in deciding_checks(task) if c.kind == "value"] or deciding_checks(task)
        self._targets = [target for check in checks for target in targets_of(check, suite)]
        self._by_part = {
            part: [target for target in self._targets if target.part == part]
            or [target for target in self._targets if target.part is None]
            for part in task.signature.parts
        }

    def best(
        self,
        runnable: Runnable,
        most: int,
        parts: Sequence[str] = (),
        *,
        only_if_right: bool = False,
    ) -> Match | None:
        """Of the first `most` ways to call it. With `parts`, only those results are wanted."""
        best, seen = None, set()
        for calling in itertools.islice(self._callings(runnable.compiled), most):
            convention = Convention(self._task.signature, *runnable, calling, {})
            outcome = self._first_outcome(convention)
            if outcome is None or outcome.raised or (answer := digest(outcome)) in seen:
                continue
            seen.add(answer)
            convention = self._with_picks(convention, outcome, parts)
            if only_if_right and any(
                self._judge(convention, p) != "right" for p in convention.picks
            ):
                continue
            match = self.judged(convention)
            if best is None or match.merit > best.merit:
                best = match
            if best.is_right:
                break
        return best

    def by_names(self, runnable: Runnable) -> Match | None:
        """For code that raises however it is called: its parameters' names may still tell."""
        signature, calling = self._task.signature, next(self._callings(runnable.compiled), None)
        theirs = runnable.compiled.definition.parameters
        if (
            not calling
            or calling.is_in_order
            or sorted(map(squashed, theirs)) != sorted(map(squashed, signature.parameters))
        ):
            return None
        picks = {
            part: Pick(i if len(signature.returns) > 1 else None)
            for i, part in enumerate(signature.returns)
        }
        return Match(Convention(signature, *runnable, calling, picks), frozenset(), 0, False)

    def by_accuracy(self, runnable: Runnable) -> Match | None:
        """For code that suits only the real data's number of labels."""
        checks = [check for check in self._task.checks if check.kind == "accuracy"]
        targets = [target for check in checks for target in targets_of(check, self._suite)]
        if not targets or len(self._task.signature.returns) != 1:
            return None
        for calling in self._callings(runnable.compiled):
            if calling.changes == 1 and Form.LAST_FOR_ZERO in dict(calling.forms).values():
                picks = dict.fromkeys(self._task.signature.returns, Pick())
                convention = Convention(self._task.signature, *runnable, calling, picks)
                proxy = replace(
                    self.proxy(convention), budget=self._session.runner.budget(checks[0].seconds)
                )
                is_right = all(target.judge(proxy) == "right" for target in targets)
                return Match(convention, frozenset(picks), len(targets), True) if is_right else None
        return None

    def suits_any_size(self, match: Match) -> bool:
        """Then a global that was taken for a size is something else, such as a switch."""
        convention, calling = match.convention, match.convention.calling
        sizes = {name for name, source in calling.globals if source.axis is not None}
        for other in (
            itertools.islice(self._callings(convention.compiled), _MOST_COMPARED) if sizes else ()
        ):
            is_rival = other != calling and replace(other, globals=calling.globals) == calling
            if is_rival and sizes == {name for name, one in other.globals if one.axis is not None}:
                return self.judged(replace(convention, calling=other)).is_right
        return False

    def judged(self, convention: Convention) -> Match:
        proxy = self.proxy(convention)
        lacking = Match(convention, frozenset(), 0, False).lacking
        wanted = {part: some for part, some in self._by_part.items() if part not in lacking}
        ask_ahead(proxy, [target for some in wanted.values() for target in some])
        judged = {part: [target.judge(proxy) for target in some] for part, some in wanted.items()}
        every = [judgement for some in judged.values() for judgement in some]
        right = frozenset(part for part, some in judged.items() if set(some) <= {"right"})
        return Match(
            convention,
            right if every else frozenset(),
            every.count("right"),
            bool(every) and "unfit" not in every,
        )

    def proxy(self, convention: Convention) -> FunctionProxy:
        remote = convention.adapt(convention.remote)
        return FunctionProxy(self._task.signature, remote, self._budget, self._others)

    def _callings(self, compiled: Compiled) -> Iterator[Calling]:
        signature = self._task.signature
        if self._targets and signature.parts and signature.can_take(vars(self._targets[0].case)):
            example = [vars(self._targets[0].case).get(name) for name in signature.takes]
            yield from callings(signature, compiled, example)

    def _first_outcome(self, convention: Convention) -> Outcome | None:
        call = self.proxy(convention).encode(self._targets[0].case)
        with suppress(Stopped):
            return convention.called(convention.remote, Request([call], self._budget))[0]
        return None

    def _with_picks(
        self, convention: Convention, outcome: Outcome, wanted: Sequence[str]
    ) -> Convention:
        """First the results that are right somewhere, and then those that have the right shape."""
        signature = self._task.signature
        picks: dict[str, Pick] = {}
        parts = [part for part in wanted or signature.parts if part in signature.returns]
        for accepted in (("right",), ("right", "wrong")):
            for part in parts:
                taken = {pick.index for pick in picks.values()}
                for pick in self._picks(part, outcome) if part not in picks else ():
                    if pick.index in taken or (taken and None in {pick.index, *taken}):
                        continue
                    if (
                        self._judge(replace(convention, picks=picks | {part: pick}), part)
                        in accepted
                    ):
                        picks[part] = pick
                        break
        return replace(convention, picks=picks | self._unfit(picks, parts, outcome))

    def _picks(self, part: str, outcome: Outcome) -> Iterator[Pick]:
        returned, count = self._task.signature.returned, len(several(outcome.value))
        indices = (
            [returned.index(part), *range(count), None]
            if len(returned) > 1
            else [None, *range(count)]
        )
        for form, index in itertools.product(_RESULT_FORMS, dict.fromkeys(indices)):
            if (pick := Pick(index, form)).of(outcome.value) is not None:
                yield pick

    def _unfit(self, picks: dict[str, Pick], parts: list[str], outcome: Outcome) -> dict[str, Pick]:
        """A result that is there, and is of no use, is wrong. It is not lacking."""
        taken = {pick.index for pick in picks.values()}
        spare = [
            i for i in range(len(several(outcome.value))) if i not in taken and None not in taken
        ]
        return dict(
            zip([part for part in parts if part not in picks], map(Pick, spare), strict=False)
        )

    def _judge(self, convention: Convention, part: str) -> str:
        targets: list[Target] = self._by_part[part]
        if not targets or targets[0].part is None:  # A rule needs the other results as well.
            returned = self._task.signature.returned
            rest = {name: Pick(index) for index, name in enumerate(returned)}
            convention = replace(convention, picks=rest | dict(convention.picks))
        return targets[0].judge(self.proxy(convention)) if targets else "right"
