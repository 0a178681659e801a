"""Goes through the verdicts, and gathers all that there is to say. Start reading here."""

from collections.abc import Sequence

from grader.authoring.slips import blame
from grader.authoring.task import Task
from grader.errors import trace
from grader.feedback import explanations, notes
from grader.feedback.advice import Advice, Explanation
from grader.feedback.causes import with_causes
from grader.feedback.experiments import Experiments
from grader.feedback.figures import figures_of
from grader.feedback.shrinking import Searches, shrink_first_property
from grader.key import Key
from grader.marking.session import Session
from grader.marking.verdict import Verdict, Verdicts
from grader.result import Figure


class Adviser:
    """With `brief`, no time goes on notes, figures or small examples."""

    def __init__(self, key: Key, *, brief: bool) -> None:
        self._key = key
        self._brief = brief
        self._searches: Searches = {}

    def advise(self, session: Session, verdicts: Verdicts, selected: Sequence[Task]) -> Advice:
        explained: dict[str, Explanation] = {}
        behaviours: dict[str, str | None] = {}
        figures: dict[str, tuple[Figure, ...]] = {}
        remarks = notes.on_the_files(session, selected) + notes.on_stand_ins(verdicts, selected)
        shown = {task.name for task in selected}
        for name, verdict in verdicts.items():
            try:
                own = self._on_task(session, verdicts, verdict, in_full=name in shown)
            except Exception as error:  # Not even by failing may feedback take a mark away.
                trace(error)
                slip = blame(error, session.assignment.folder.parent)
                note = f"The advice on `{name}` could not be worked out. {slip}"
                own = Advice(explanations.bare(verdict), notes=(note,))
            explained |= with_causes(verdict, own.explanations, verdicts, explained, shown)
            behaviours |= own.behaviours
            figures |= own.figures
            remarks += own.notes
        return Advice(explained, behaviours, figures, tuple(dict.fromkeys(remarks)))

    def _on_task(
        self, session: Session, verdicts: Verdicts, verdict: Verdict, *, in_full: bool
    ) -> Advice:
        if verdict.attempt is None:
            return Advice(explanations.of_missing(verdict))
        name = verdict.task.name
        experiments = Experiments(session, self._key, verdicts, verdict, verdict.attempt)
        behaviour = experiments.fingerprint()
        if self._brief or not in_full:
            return Advice(explanations.of_attempt(experiments, {}), {name: behaviour})
        shrunk = shrink_first_property(experiments, behaviour, self._searches) if behaviour else {}
        explained = explanations.of_attempt(experiments, shrunk)
        remarks = tuple(notes.on_a_function(experiments))
        return Advice(explained, {name: behaviour}, {name: figures_of(experiments)}, remarks)
