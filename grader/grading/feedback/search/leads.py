"""Searches a function that no one trial puts right: keeps an edit that helps, and searches on."""

import ast
from collections import Counter
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from grader.grading.feedback import rewriting
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.outline import Outline, TooLong
from grader.grading.feedback.search.candidates import Candidates
from grader.grading.feedback.search.edits import Trial, parsed
from grader.grading.feedback.search.nearness import Ruler, agree, rounded
from grader.grading.feedback.search.repairs import Repairer, Repairs
from grader.grading.feedback.search.tactics import FOR_PYTORCH, Tactics
from grader.grading.feedback.search.trials import Effort, Trials
from grader.grading.feedback.search.version import Version
from grader.grading.feedback.targets import Answer, AnyTarget, targets_of
from grader.grading.feedback.tracing import WORK_LIMIT
from grader.result import Place

_MOST_KEPT = 3  # edits, before the last
_FEW_CASES = 4  # With no more wrong cases than this, mending one of them is no accident.
_MOST_OF_A_LINE = 3  # leads, before every other line has had its turn

Answers = dict[AnyTarget, Answer]


@dataclass(frozen=True, eq=False)
class Lead:
    """A trial that may mend one of a function's faults, since it brings its answers nearer."""

    version: Version
    trial: Trial
    answers: Answers
    gain: float  # in nearness on all cases, over the student's own code
    mends: int  # cases of the version's that it puts right, or 0 if it spoils any
    is_clear: bool  # It mends cases or entries of the student's own answers, and spoils none.

    @property
    def edits(self) -> Trial:
        """All the edits that lead here from the student's code."""
        return (*self.version.kept, *self.trial)


@dataclass
class Findings:
    """What came of a search for several faults."""

    whole: list[Trial] = field(default_factory=list)  # Any one of these makes the function pass.
    leads: list[Lead] = field(default_factory=list)  # the nearest first


class Follower:
    """Follows the best leads in turn, until a function is right or the budget is spent."""

    def __init__(
        self, experiments: Experiments, start: Version, effort: Effort, tactics: Tactics
    ) -> None:
        self._experiments = experiments
        self._start = start
        self._effort = effort
        self._tactics = tactics
        self._rulers = {start.failing: Ruler(start.failing)}
        for target in targets_of(experiments.deciding_checks, experiments.suite):
            if not (target.is_large or target.case is start.failing.case):
                self._rulers[target] = Ruler(target)
        self._unedited: Answers = {}
        self._followed: set[bytes] = set()  # versions, by their answers

    def findings(self, repairer: Repairer) -> Findings:
        """Go on from `repairer`, which has found no one edit that puts the student's code right."""
        self._unedited = self._answers(self._runner(self._start, []), ())
        if not self._unedited:
            return Findings()
        repairs = repairer.repairs_together(self._unedited[self._start.failing])
        if repairs.whole:
            return Findings(repairs.whole)
        self._followed.add(self._key(self._unedited))
        found = self._leads(self._start, self._unedited, repairs)
        pending = list(found)
        while pending and not self._effort.is_spent:
            pending.sort(key=lambda lead: (not lead.mends, -lead.gain))
            lead = pending.pop(0)
            version = self._version_after(lead)
            if version is None:
                continue
            repairs = self._search(version, is_thorough=lead.is_clear and bool(lead.mends))
            # With enough edits, a function that has few cases can be steered right by chance.
            if repairs.whole and (lead.is_clear or len(lead.edits) == 1):
                return Findings([(*lead.edits, *trial) for trial in repairs.whole])
            further = []
            for deeper in self._leads(version, lead.answers, repairs):
                if deeper.is_clear and deeper.mends > (0 if lead.is_clear else 1):
                    further.append(deeper)
            found += further
            pending += [one for one in further if len(one.edits) <= _MOST_KEPT]
        return Findings(leads=sorted(found, key=lambda lead: (-lead.gain, len(lead.edits))))

    def _search(self, version: Version, *, is_thorough: bool) -> Repairs:
        is_pytorch = self._tactics is FOR_PYTORCH
        candidates = Candidates(self._experiments, version, is_pytorch=is_pytorch)
        repairer = Repairer(self._experiments, version, self._effort, self._tactics)
        return repairer.repairs(candidates, is_thorough=is_thorough)

    def _leads(self, version: Version, before: Answers, repairs: Repairs) -> list[Lead]:
        """Judge on all cases the trials that did best on the failing one."""
        if self._effort.is_spent:
            return []
        chosen = _best_trials(self._rulers[version.failing], before[version.failing], repairs)
        del chosen[self._tactics.most_leads :]
        runner, leads = self._runner(version, chosen), []
        least, unedited = self._nearness(before), self._nearness(self._unedited)
        for trial in chosen:
            answers = self._answers(runner, trial)
            if not answers:
                break
            nearness = self._nearness(answers)
            gain = nearness - unedited
            mended = _right(answers) - _right(before) if _right(answers) > _right(before) else ()
            is_clear = self._is_clear(answers)
            # Of many pairs of edits, some are bound to be right on one case by chance.
            if (mended or nearness > least) and (is_clear or len(trial) == 1):
                leads.append(Lead(version, trial, answers, gain, len(mended), is_clear))
        return leads

    def _nearness(self, answers: Answers) -> float:
        scores = [self._rulers[target].nearness(answer) for target, answer in answers.items()]
        return round(float(np.mean(scores)), 4)

    def _is_clear(self, answers: Answers) -> bool:
        """Say whether answers have right all that the student's own have, and more besides.

        That is judged by whole cases, and else by entries. One of many may be right by chance.
        """
        before_cases, cases = _right(self._unedited), _right(answers)
        if not cases >= before_cases:
            return False
        mended, wrong = len(cases - before_cases), len(answers) - len(before_cases)
        if mended > 1 or mended * _FEW_CASES >= wrong:
            return True
        gained = spoilt = 0
        for target, ruler in self._rulers.items():
            before, now = ruler.entries(self._unedited[target]), ruler.entries(answers[target])
            if before is not None:
                was_right = agree(before, ruler.right)
                is_right = np.zeros_like(was_right) if now is None else agree(now, ruler.right)
                gained += int((is_right & ~was_right).sum())
                spoilt += int((was_right & ~is_right).sum())
        return gained > 1 + 10 * spoilt

    def _runner(self, version: Version, trials: list[Trial]) -> Trials:
        return Trials(self._experiments, version.trace.outline, trials, self._effort)

    def _answers(self, runner: Trials, trial: Trial) -> Answers:
        """Return the function's answer to every case in a trial, or none if a budget runs out."""
        answers = {}
        for target, answer in runner.answers(trial, list(self._rulers), WORK_LIMIT):
            if answer is None:
                return {}
            answers[target] = answer
        return answers

    def _key(self, answers: Answers) -> bytes:
        """Return bytes that are the same for versions that give the same answers."""
        key = b""
        for target, answer in answers.items():
            entries = self._rulers[target].entries(answer)
            key += answer.judgement.encode() + (b"" if entries is None else rounded(entries))
        return key

    def _version_after(self, lead: Lead) -> Version | None:
        """Make a lead's edits for good, and trace a case that still fails.

        Return None if that cannot be done, or if a version with the same answers has been searched.
        """
        failing = [target for target in self._rulers if lead.answers[target].judgement != "right"]
        key = self._key(lead.answers)
        if not failing or key in self._followed:
            return None
        self._followed.add(key)
        try:
            outline = _outline_after(lead.version.trace.outline, lead.trial)
        except (SyntaxError, TooLong, RecursionError):
            return None
        trace = self._experiments.tracer.of_edited(outline).trace(failing[0].case)
        if trace is None:
            return None
        lost = frozenset(target.check for target in failing)
        is_misshapen = any(answer.judgement == "unfit" for answer in lead.answers.values())
        return Version(trace, failing[0], lost, is_misshapen, lead.edits)


def _outline_after(outline: Outline, trial: Trial) -> Outline:
    expressions = {}
    for edit in trial:
        if edit.site:
            [statement] = parsed(f"({edit.expression})")
            assert isinstance(statement, ast.Expr)
            expressions[edit.site] = statement.value
    changes = list(chain(*(edit.changes for edit in trial)))
    return rewriting.with_edits(outline, expressions, changes)


def _right(answers: Answers) -> set[AnyTarget]:
    return {target for target, answer in answers.items() if answer.judgement == "right"}


def _best_trials(ruler: Ruler, before: Answer, repairs: Repairs) -> list[Trial]:
    """List the trials that brought the answer to the failing case nearer, the best first.

    Of the trials on one line that give the same wrong answer, only the first is listed.
    """
    least = ruler.nearness(before)
    scores: dict[Trial, float] = dict.fromkeys(repairs.partial, 2)
    seen = set()
    for trial, answer in repairs.answers.items():
        if answer.judgement != "right" and (entries := ruler.entries(answer)) is not None:
            if (trial[0].line, rounded(entries)) in seen:
                continue
            seen.add((trial[0].line, rounded(entries)))
        is_telling = len(trial) == 1 or answer.judgement == "right"
        if is_telling and (score := ruler.nearness(answer)) > least:
            scores.setdefault(trial, score)
    turns: Counter[Place] = Counter()
    ranks = {}
    for trial in sorted(scores, key=lambda trial: -scores[trial]):
        ranks[trial] = turns[trial[0].line] // _MOST_OF_A_LINE
        turns[trial[0].line] += 1
    return sorted(ranks, key=ranks.__getitem__)
