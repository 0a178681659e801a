"""Says why a notebook task lost points, and where in the notebook to look."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import msgspec

from grader.checks.imported import ImportedTest
from grader.checks.misuse import blame
from grader.checks.variable import Variable
from grader.errors import trace
from grader.grading.feedback import errors
from grader.grading.feedback.advice import Explanation
from grader.grading.marking.verdict import CheckVerdict
from grader.grading.notebook import origins
from grader.grading.notebook.marking import TaskVerdicts
from grader.grading.notebook.running import NotebookRun
from grader.grading.notebook.searching import Searcher
from grader.grading.notebook.verdicts import TaskVerdict
from grader.grading.wording import in_words
from grader.result import Clue, Evidence, Place
from grader.runner.protocol import Raised
from grader.submission import names

_MOST_SUSPECTS = 3
_HIDDEN_TEST = "A hidden test does not pass. Its code is not shown."
_HIDDEN_DATA = "This does worse on data that is not shown."
_MORE_TIME = " If it is only slow, your instructor can raise the limit."


@dataclass(frozen=True)
class Diagnosis:
    """What went wrong with one task, as far as its student may know."""

    explanations: dict[str, Explanation]  # by the id of a check
    steps: list[int]  # that make its answer
    errors: list[Raised]  # that it met
    is_untouched: bool


class Explainer:
    """Explains one submission's verdicts, from a run in which no student code saw a secret.

    `given` holds the stub's lines, at which nobody is told to look.
    """

    def __init__(
        self,
        run: NotebookRun,
        verdicts: TaskVerdicts,
        given: Collection[str],
        searcher: Searcher | None,
    ) -> None:
        self._run = run
        self._notebook = run.notebook
        self._verdicts = verdicts
        self._given = given
        self._searcher = searcher
        self._earlier: dict[str, Diagnosis] = {}  # of the tasks that lost points
        self._explained_errors: dict[int, str] = {}  # the check that tells of each failed step

    def diagnose(self, marked: TaskVerdict, *, is_shown: bool) -> Diagnosis:
        """Explain each check that a task lost. Call this for each task in order."""
        lost = [checked for checked in marked.lost if not _is_unpaid(checked)]
        lost.sort(key=lambda checked: checked.private)
        used = self._names_used(marked, lost[0] if lost else None)
        steps = self._answer_steps(marked, used)
        if not lost:
            return Diagnosis({}, steps, [], False)
        lead = lost[0]
        ancestors = origins.ancestors(self._notebook, used, marked.position)
        broken = sorted(ancestors & {*self._run.errors, *self._run.stops})
        is_untouched = self._is_untouched(marked, lead, steps)
        if is_untouched:
            said = self._untouched(marked, lead, steps)
        else:
            said = self._lead(marked, lead, steps, broken, is_shown=is_shown)
            said = self._with_dependency(said, ancestors.difference(steps), bool(broken))
        explanations = {lead.check.id: said}
        for checked in marked.lost:
            if checked is not lead:
                own = self._fact(checked)
                explanations[checked.check.id] = replace(own, cause=said.cause or lead.check.id)
        raised = [self._run.errors[index] for index in broken if index in self._run.errors]
        raised += [one.raised for one in lost if one.raised and not (one.private or one.hidden)]
        self._earlier[marked.task.name] = Diagnosis(explanations, steps, raised, is_untouched)
        return self._earlier[marked.task.name]

    def _names_used(self, marked: TaskVerdict, lead: CheckVerdict | None) -> list[str]:
        """List the student's globals that a failed check went by."""
        if not (lead and isinstance(lead.check, ImportedTest)):
            return list(marked.task.names)
        outcome = marked.outcomes.get(lead.check.id)
        read = [*outcome.read, outcome.unset] if outcome and not lead.private else []
        return [name for name in dict.fromkeys([*read, *lead.check.stored.code.students]) if name]

    def _answer_steps(self, marked: TaskVerdict, used: list[str]) -> list[int]:
        """List the steps that made the values which a task asks for, the latest first."""
        asked = [name for name in used if name in marked.task.names] or used
        steps: set[int] = set()
        for name in asked:
            steps.update(origins.makers(self._notebook, name, marked.position))
        return sorted(steps, reverse=True)

    def _is_untouched(self, marked: TaskVerdict, lead: CheckVerdict, steps: list[int]) -> bool:
        """Say whether the answer is missing, or still has the stub's blank in it."""
        if not steps:
            return lead.status == "not_attempted" or _code(lead) == "not_set"
        if any(checked.score for checked in marked.checks):
            return False
        own = [index for index in steps if not self._is_given(index)]
        return self._notebook.steps[steps[0]].is_blank or (
            not own and any(self._notebook.steps[index].is_blank for index in steps)
        )

    def _untouched(self, marked: TaskVerdict, lead: CheckVerdict, steps: list[int]) -> Explanation:
        place = self._place(steps)
        if _code(lead) == "placeholder" and not lead.private:
            return replace(self._fact(lead), place=place)
        if steps:
            return Explanation(f"`{marked.task.name}` is not attempted.", place=place)
        unset = lead.failure.reason.data.get("name") if lead.failure else marked.task.name
        if lead.private and unset not in marked.task.names:
            return Explanation(f"`{marked.task.name}` is not attempted.")
        return Explanation(f"Nothing sets `{unset}`. Is it misspelt, or not written yet?")

    def _lead(
        self,
        marked: TaskVerdict,
        lead: CheckVerdict,
        steps: list[int],
        broken: list[int],
        *,
        is_shown: bool,
    ) -> Explanation:
        """Explain a task's first failure: by a line that raised, or else those that led to it."""
        said = self._fact(lead)
        if broken:
            place, what = self._what_broke(broken[0])
            is_missing = _code(lead) in ("not_set", "placeholder")
            opening = "It has no value, because" if is_missing else f"{said.message} Before that,"
            if is_missing and isinstance(marked.task, Variable):
                opening = f"`{marked.task.name}` has no value, because"
            cause = self._explained_errors.get(broken[0])
            if is_shown:
                self._explained_errors.setdefault(broken[0], lead.check.id)
            message = f"{opening} {what}"
            return replace(said, message=message, suspects={place: Clue()}, cause=cause)
        suspects = self._searched(marked, lead) if is_shown else {}
        if not suspects and said.evidence and said.evidence.traceback:
            suspects = {said.evidence.traceback[-1]: Clue()}
        return replace(
            said, suspects=suspects or self._suspects(marked, steps), place=self._place(steps)
        )

    def _place(self, steps: list[int]) -> Place | None:
        return origins.place_of(self._notebook, steps[0]) if steps else None

    def _suspects(self, marked: TaskVerdict, steps: list[int]) -> dict[Place, Clue]:
        """Return the student's lines that made a wrong value, but for those known to be right."""
        right: set[int] = set()
        for other in self._verdicts.values():
            is_right = not other.lost and any(one.score for one in other.checks)
            if is_right and other.position < marked.position:
                right |= origins.ancestors(self._notebook, other.task.names, other.position)
        own = [index for index in steps if not self._is_given(index)]
        places = {}
        for index in [index for index in own if index not in right] or own:
            step = self._notebook.steps[index]
            if not isinstance(step.statement, names.Declaration):
                name = next(iter(sorted((step.binds | step.alters) & set(marked.task.names))), "")
                places[origins.place_of(self._notebook, index, name)] = Clue()
        return dict(list(places.items())[:_MOST_SUSPECTS])

    def _searched(self, marked: TaskVerdict, lead: CheckVerdict) -> dict[Place, Clue]:
        if not self._searcher or lead.private or lead.status != "failed":
            return {}
        try:
            return self._searcher.suspects(marked, lead)
        except Exception as error:  # Not even by failing may feedback take a mark away.
            trace(error)
            return {}

    def _with_dependency(
        self, said: Explanation, ancestors: set[int], is_broken: bool
    ) -> Explanation:
        """Add to an explanation the earliest wrong answer that the task depends on, if any."""
        wrong = []
        for name, diagnosis in self._earlier.items():
            if shared := ancestors.intersection(diagnosis.steps):
                wrong.append((min(shared), name, max(shared)))
        if not wrong:
            return said
        _, name, index = min(wrong)
        step, task = self._notebook.steps[index], self._verdicts[name].task
        variable = next(iter(sorted((step.binds | step.alters) & set(task.names))), name)
        state = "is not attempted" if self._earlier[name].is_untouched else "is not right either"
        where = origins.place_of(self._notebook, index, variable)
        also = f"It depends on `{variable}` ({where}), which {state}, so fix that first."
        if is_broken and self._earlier[name].is_untouched:  # The error only follows from the blank.
            return replace(said, message=also, suspects={}, evidence=None, place=where)
        return replace(said, message=f"{said.message} {also}")

    def _what_broke(self, index: int) -> tuple[Place, str]:
        """Return the line at which a step failed, and the rest of a sentence that says how."""
        place = origins.place_of(self._notebook, index)
        if stopped := self._run.stops.get(index):
            how = in_words(stopped.of("").reason).removeprefix("`` ")
            return place, f"{place} {how}{_MORE_TIME if stopped.status == 'timeout' else ''}"
        raised = self._run.errors[index]
        places = self._run.session.project.places(raised.frames)
        return (places[-1] if places else place), f"{place} failed. {errors.meaning(raised)}"

    def _fact(self, checked: CheckVerdict) -> Explanation:
        """Say how one check failed, without showing a private check or a right value."""
        check, failure = checked.check, checked.failure
        if checked.error:
            if checked.private or checked.hidden:
                return Explanation("The check itself failed, so this work is not graded.")
            why = blame(checked.error, self._run.session.assignment.folder.parent)
            return Explanation(f"The check itself failed, so this work is not graded. {why}")
        if checked.hidden or failure is None:
            return Explanation(_HIDDEN_DATA)
        if checked.private and _code(checked) not in ("wrong_variable", "all_or_nothing"):
            if isinstance(check, ImportedTest):
                return Explanation(_HIDDEN_TEST)
            return Explanation(f"{check.title} This check is private, and did not pass.")
        sentences, raised = [in_words(failure.reason)], checked.raised
        evidence = Evidence(expected=failure.expected, actual=failure.shown_actual)
        if raised:
            sentences = [f"Your code raised an error. {errors.meaning(raised)}"]
            places = self._run.session.project.places(raised.frames)
            evidence = Evidence(traceback=places)
        if isinstance(check, ImportedTest) and not _is_unpaid(checked):
            sentences.append(check.stored.failure_message)
            evidence = msgspec.structs.replace(evidence, test=check.stored.code.source[:3000])
        if _code(checked) == "wrong_variable":
            variable = self._run.session.assignment.notebook_tasks[check.id.rpartition(".")[0]]
            if not (isinstance(variable, Variable) and variable.reveal == "value"):
                evidence = Evidence(actual=None if checked.private else failure.actual)
        message = " ".join(filter(None, sentences))
        return Explanation(message, evidence=evidence if evidence != Evidence() else None)

    def _is_given(self, index: int) -> bool:
        lines = [place.code.strip() for place in origins.lines_of(self._notebook, index)]
        return all(line in self._given for line in lines if line)


def _code(checked: CheckVerdict) -> str:
    return checked.failure.reason.code if checked.failure else ""


def _is_unpaid(checked: CheckVerdict) -> bool:
    return _code(checked) == "all_or_nothing"
