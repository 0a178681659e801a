"""Goes through the verdicts, and gathers all that there is to say. Start reading here."""

from collections.abc import Sequence

from grader.authoring.checks import Failure
from grader.authoring.task import Task
from grader.feedback import explanations, notes
from grader.feedback.advice import Advice, Explanation
from grader.feedback.causes import with_causes
from grader.feedback.experiments import Experiments
from grader.feedback.figures import figures_of
from grader.feedback.shrinking import Searches, shrink_first_property
from grader.key import Key
from grader.marking.session import Session
from grader.marking.verdict import Verdicts


class Adviser:
    """With `brief`, no time goes on notes, figures or small examples."""

    def __init__(self, key: Key, *, brief: bool) -> None:
        self._key = key
        self._brief = brief
        self._searches: Searches = {}

    def advise(self, session: Session, verdicts: Verdicts, selected: Sequence[Task]) -> Advice:
        explained: dict[str, Explanation] = {}
        behaviours, figures = {}, {}
        remarks = notes.on_the_files(session, selected) + notes.on_stand_ins(verdicts, selected)
        shown = {task.name for task in selected}
        for name, verdict in verdicts.items():
            if verdict.attempt is None:
                own = explanations.of_missing(verdict)
            else:
                experiments = Experiments(session, self._key, verdicts, verdict, verdict.attempt)
                behaviours[name] = behaviour = experiments.fingerprint()
                in_full = name in shown and not self._brief
                shrunk: dict[str, Failure] = {}
                if in_full and behaviour:
                    shrunk = shrink_first_property(experiments, behaviour, self._searches)
                own = explanations.of_attempt(experiments, shrunk)
                if in_full:
                    remarks += notes.on_a_function(experiments)
                    figures[name] = figures_of(experiments)
            explained |= with_causes(verdict, own, verdicts, explained, shown)
        return Advice(explained, behaviours, figures, tuple(dict.fromkeys(remarks)))
