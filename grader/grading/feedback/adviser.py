"""Goes through a submission's verdicts, and gathers all the feedback. Start reading here."""

from collections.abc import Sequence
from dataclasses import replace

from grader.checks.key import Key
from grader.checks.misuse import blame
from grader.checks.task import Task
from grader.errors import trace
from grader.grading.feedback import explanations, notes
from grader.grading.feedback.advice import Advice, Explanation, Explanations
from grader.grading.feedback.conventions.advising import ConventionAdviser
from grader.grading.feedback.diagnosis import Shrinker
from grader.grading.feedback.experiments import Experiments, MarkedWork
from grader.grading.feedback.pointing import Pointer
from grader.grading.feedback.sizes import SizeBudgets
from grader.grading.feedback.targets import part_of
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import CheckVerdict, Verdict, Verdicts
from grader.result import Figure

_STOPPED = ("timeout", "crashed")


class Adviser:
    """Makes the feedback for any number of submissions that are marked with one key.

    `brief` leaves out the extras, such as figures, suspect lines and advice on conventions.
    `search` turns on the search for suspect lines.
    """

    def __init__(self, key: Key, *, brief: bool, search: bool) -> None:
        self._key = key
        self._brief = brief
        self._search = search
        self._shrinker = Shrinker()

    def advise(self, session: Session, verdicts: Verdicts, selected: Sequence[Task]) -> Advice:
        """Explain every check that did not pass, and gather the notes and figures.

        `selected` are the tasks that will appear in the result.
        """
        work = MarkedWork(session, self._key, verdicts, SizeBudgets(self._key.public))
        explained: dict[str, Explanation] = {}
        behaviours: dict[str, str | None] = {}
        figures: dict[str, tuple[Figure, ...]] = {}
        remarks = notes.on_the_files(session, verdicts, selected) + notes.on_stand_ins(
            verdicts, selected
        )
        shown = {task.name for task in selected}
        pointer = Pointer(search=self._search)
        conventions = ConventionAdviser(work, pointer)
        for name, verdict in verdicts.items():
            try:
                advice = self._on_task(work, verdict, pointer, conventions, explained, shown)
            except Exception as error:  # Not even by failing may feedback take a mark away.
                trace(error)
                why = blame(error, session.assignment.folder.parent)
                said = _with_causes(verdict, explanations.bare(verdict), verdicts, explained, shown)
                note = f"The advice on `{name}` could not be worked out. {why}"
                advice = Advice(said, notes=(note,))
            explained |= advice.explanations
            behaviours |= advice.behaviours
            figures |= advice.figures
            remarks += advice.notes
        explained = explanations.without_false_leads(verdicts, explained)
        return Advice(explained, behaviours, figures, tuple(dict.fromkeys(remarks)))

    def _on_task(
        self,
        work: MarkedWork,
        verdict: Verdict,
        pointer: Pointer,
        conventions: ConventionAdviser,
        earlier: Explanations,
        shown: set[str],
    ) -> Advice:
        """Return the advice on one task.

        `earlier` holds the explanations already made for earlier tasks, by check id. `shown` names
        the tasks that will appear in the result.
        """
        is_shown = verdict.task.name in shown
        in_full = not self._brief and (is_shown or verdict.task.given)
        if verdict.attempt:
            own = Experiments(work, verdict, verdict.attempt)
            advice = self._on_attempt(own, in_full=in_full and is_shown)
        else:
            own = None
            advice = Advice(explanations.of_missing(verdict))
        said = dict(advice.explanations)
        if in_full and said:
            said |= conventions.advise(verdict, own, said)
        said = _with_causes(verdict, said, work.verdicts, earlier, shown)
        if in_full and own:
            said = pointer.with_suspects(own, said, earlier)
        return replace(advice, explanations=said)

    def _on_attempt(self, experiments: Experiments, *, in_full: bool) -> Advice:
        name, fingerprint = experiments.task.name, experiments.fingerprint()
        if not in_full:
            return Advice(explanations.of_attempt(experiments, {}), {name: fingerprint})
        shrunk = self._shrinker.smaller_failures(experiments, fingerprint) if fingerprint else {}
        explained = explanations.of_attempt(experiments, shrunk)
        remarks = tuple(notes.on_a_function(experiments))
        return Advice(explained, {name: fingerprint}, {name: notes.figures(experiments)}, remarks)


def _with_causes(
    verdict: Verdict, own: Explanations, verdicts: Verdicts, earlier: Explanations, shown: set[str]
) -> dict[str, Explanation]:
    """Return a copy of `own` in which each failed check points to the failure that caused it.

    The cause may be in a helper, for example. This lets the report explain each fault only once.
    `own` holds the explanations for this task, and `earlier` those for earlier tasks, both by check
    id. `shown` names the tasks that will appear in the result.
    """
    explained = dict(own)
    is_its_own = any(_name_of_fault(said) or said.suspects for said in own.values())
    for checked in verdict.checks:
        check = checked.check.id
        if checked.charged_for:
            theirs = earlier[_first_lost(verdicts[checked.charged_for])]
            message = (
                f"The fault is in the `{checked.charged_for}` that it calls, and costs this one "
                f"check. {theirs.message}"
            )
            explained[check] = replace(theirs, message=message, cause=None)
        elif (
            checked.failure and not is_its_own and (helper := _culprit(verdict, checked, verdicts))
        ):
            lead = _first_lost(helper)
            theirs = earlier[lead]
            if _stops_by_itself(checked, helper):
                continue
            if _may_be_its_own_fault(verdict, checked):
                also = f"It also uses `{helper.task.name}`, which is wrong, so fix that first."
                explained[check] = replace(own[check], message=f"{own[check].message} {also}")
            elif helper.task.name in shown:
                explained[check] = replace(own[check], cause=theirs.cause or lead)
            else:
                message = f"{own[check].message} As for `{helper.task.name}`: {theirs.message}"
                explained[check] = replace(own[check], message=message)
    return _grouped(verdict, explained)


def _culprit(verdict: Verdict, checked: CheckVerdict, verdicts: Verdicts) -> Verdict | None:
    """Return the verdict on the first faulty helper that a failed check depended on, or None."""
    names = {*verdict.faulty_helpers, *checked.used_faulty}
    if checked.fault and checked.fault.blocked_by:
        names.add(checked.fault.blocked_by)
    for name, other in verdicts.items():
        if other is verdict:
            break
        if name in names and not other.works:
            # Only a layer whose own parameters are wrong can keep weights from fitting its model.
            if _has_no_fit([checked]) and not _has_no_fit(other.checks):
                continue
            return other
    return None


def _stops_by_itself(checked: CheckVerdict, helper: Verdict) -> bool:
    """Say whether a check ran out of time or crashed, though its faulty helper does neither."""
    return checked.status in _STOPPED and not any(one.status in _STOPPED for one in helper.checks)


def _has_no_fit(checks: Sequence[CheckVerdict]) -> bool:
    return any(one.failure and one.failure.reason.code == "no_weights_fit" for one in checks)


def _may_be_its_own_fault(verdict: Verdict, checked: CheckVerdict) -> bool:
    """Say whether a function gets each of its results right somewhere, despite a faulty helper.

    Then that helper may well have nothing to do with the failure of the check `checked`.
    """
    if checked.used_faulty or (checked.fault and checked.fault.blocked_by):
        return False
    compared = {part_of(one.check) for one in verdict.checks} - {None}
    right = {part_of(one.check) for one in verdict.checks if one.passed}
    return bool(compared) and compared <= right


def _first_lost(verdict: Verdict) -> str:
    """Return the id of the first check that the function failed through its own fault.

    Skip any check that was taken away as a penalty because the student broke a function that came
    with the stub.
    """
    lost = [checked for checked in verdict.checks if not (checked.passed or checked.charged_for)]
    return lost[0].check.id


def _grouped(verdict: Verdict, explained: dict[str, Explanation]) -> dict[str, Explanation]:
    """Choose which failed checks to report, and mark each other failure as caused by one of them.

    Report every timeout, crash and grader error, and the first failure due to each recognised
    mistake. If that selects nothing, report the first failure. `explained` holds the explanations
    by check id. It is updated in place and returned.
    """
    without_cause = []
    for checked in verdict.checks:
        if not checked.passed and explained[checked.check.id].cause is None:
            without_cause.append(checked)
    first_named: dict[str | None, str] = {}
    complaints = []
    for checked in without_cause:
        check = checked.check.id
        name = _name_of_fault(explained[check])
        is_first = name and first_named.setdefault(name, check) == check
        # A crash is no consequence of a wrong value, and neither is the grader's own fault.
        if is_first or checked.status in (*_STOPPED, "grader_error"):
            complaints.append(check)
    if without_cause and not complaints:
        complaints.append(without_cause[0].check.id)
    for checked in without_cause:
        check = checked.check.id
        if check not in complaints:
            cause = first_named.get(_name_of_fault(explained[check]), complaints[0])
            explained[check] = replace(explained[check], cause=cause)
    return explained


def _name_of_fault(explanation: Explanation) -> str | None:
    return "convention" if explanation.convention else explanation.mistake
