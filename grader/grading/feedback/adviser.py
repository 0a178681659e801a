"""Goes through the verdicts, and gathers all that there is to say. Start reading here."""

from collections.abc import Sequence

from grader.checks.key import Key
from grader.checks.misuse import blame
from grader.checks.task import Task
from grader.errors import trace
from grader.grading.feedback import explanations, notes
from grader.grading.feedback.advice import Advice, Explanation
from grader.grading.feedback.causes import with_causes
from grader.grading.feedback.conventions import advising, finding, wording
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.figures import figures_of
from grader.grading.feedback.pointing import Pointer
from grader.grading.feedback.shrinking import Searches, shrink_first_property
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import Verdict, Verdicts
from grader.result import Figure


class Adviser:
    """With `brief`, no time goes on notes, figures, small examples, conventions or lines."""

    def __init__(self, key: Key, *, brief: bool, search: bool) -> None:
        self._key = key
        self._brief = brief
        self._search = search
        self._searches: Searches = {}

    def advise(self, session: Session, verdicts: Verdicts, selected: Sequence[Task]) -> Advice:
        explained: dict[str, Explanation] = {}
        behaviours: dict[str, str | None] = {}
        figures: dict[str, tuple[Figure, ...]] = {}
        remarks = notes.on_the_files(session, selected) + notes.on_stand_ins(verdicts, selected)
        shown = {task.name for task in selected}
        pointer = Pointer(session, search=self._search)
        for name, verdict in verdicts.items():
            in_full = not self._brief and (name in shown or verdict.task.given)
            own = (
                Experiments(session, self._key, verdicts, verdict, verdict.attempt)
                if verdict.attempt
                else None
            )
            try:
                advice = (
                    self._on_attempt(own, in_full=in_full and name in shown)
                    if own
                    else Advice(explanations.of_missing(verdict))
                )
                said = dict(advice.explanations)
                if in_full and said:
                    said |= self._on_convention(session, verdicts, verdict, own, said, pointer)
                said = with_causes(verdict, said, verdicts, explained, shown)
                if in_full and own:
                    said = pointer.pointed(own, said, explained)
            except Exception as error:  # Not even by failing may feedback take a mark away.
                trace(error)
                slip = blame(error, session.assignment.folder.parent)
                advice = Advice(notes=(f"The advice on `{name}` could not be worked out. {slip}",))
                said = with_causes(verdict, explanations.bare(verdict), verdicts, explained, shown)
            explained |= said
            behaviours |= advice.behaviours
            figures |= advice.figures
            remarks += advice.notes
        explained = explanations.without_false_leads(verdicts, explained)
        return Advice(explained, behaviours, figures, tuple(dict.fromkeys(remarks)))

    def _on_attempt(self, experiments: Experiments, *, in_full: bool) -> Advice:
        name, behaviour = experiments.task.name, experiments.fingerprint()
        if not in_full:
            return Advice(explanations.of_attempt(experiments, {}), {name: behaviour})
        shrunk = shrink_first_property(experiments, behaviour, self._searches) if behaviour else {}
        explained = explanations.of_attempt(experiments, shrunk)
        remarks = tuple(notes.on_a_function(experiments))
        return Advice(explained, {name: behaviour}, {name: figures_of(experiments)}, remarks)

    def _on_convention(
        self,
        session: Session,
        verdicts: Verdicts,
        verdict: Verdict,
        own: Experiments | None,
        said: dict[str, Explanation],
        pointer: Pointer,
    ) -> dict[str, Explanation]:
        """What takes the place of all that is `said`, if the work is under another convention."""
        is_named = any(one.mistake for one in said.values())
        match = finding.find(session, self._key.public, verdicts, verdict, is_explained=is_named)
        named = own.definition if own else None
        changes = wording.changes(match, named) if match else []
        if not (match and changes):
            return {}
        own = own if own and own.attempt.attempted else None
        if own and advising.is_only_a_slip(match, own, pointer):
            return {}
        lost = [one.check.id for one in verdict.checks if not (one.passed or one.error)]
        if match.is_right:
            return {
                check: advising.of_right_work(match, changes, said[check], own, pointer)
                for check in lost
            }
        if own and (
            wording.is_only_lacking(match) or (is_named and match.convention.calling.is_in_order)
        ):
            return {}
        adapted = advising.under(match, session, self._key, verdicts, verdict)
        explanation = advising.of_wrong_work(match, changes, adapted, own, pointer)
        return dict.fromkeys(lost, explanation) if explanation else {}
