"""Says why each of one function's checks did not pass."""

import re
from collections.abc import Mapping
from dataclasses import replace

from grader.checks.check import Check, Value
from grader.checks.failure import Failure
from grader.checks.misuse import blame
from grader.checks.task import Task
from grader.grading.feedback import errors, tracing
from grader.grading.feedback.advice import Explanation
from grader.grading.feedback.diagnosis import Diagnosis, diagnose, diagnose_rules
from grader.grading.feedback.experiments import Experiments
from grader.grading.marking.verdict import CheckVerdict, Verdict, Verdicts
from grader.grading.wording import in_words
from grader.reason import because
from grader.result import Evidence
from grader.values.show import show

_BETWEEN_SENTENCES = re.compile(r"(?<=[.?]) (?=[A-Z])")


def of_missing(verdict: Verdict) -> dict[str, Explanation]:
    task, meant = verdict.task, verdict.lookalike
    name, noun = task.spellings[0], "class" if task.signature.owner else "function"
    takes = (task.signature.constructor if task.signature.owner else task.signature).parameters
    message = _not_there(task)
    if meant:
        message = (
            f"No {noun} is called `{name}`. Your `{meant.name}` ({meant.place}) has a similar "
            f"name, but does not give its answers. If it is meant for that, rename it, and have "
            f"it take ({', '.join(takes)})."
        )
    explanation = Explanation(message, place=meant.place if meant else None)
    return {check.id: explanation for check in task.checks}


def without_false_leads(
    verdicts: Verdicts, explained: Mapping[str, Explanation]
) -> dict[str, Explanation]:
    """A function that has been shown to do one task's work is not offered for another's."""
    taken = {one.place for one in explained.values() if one.convention}
    corrected = dict(explained)
    for verdict in verdicts.values():
        if verdict.lookalike and verdict.lookalike.place in taken:
            for check in verdict.task.checks:
                if (said := explained.get(check.id)) and not said.convention:
                    corrected[check.id] = Explanation(_not_there(verdict.task), cause=said.cause)
    return corrected


def _not_there(task: Task) -> str:
    noun = "class" if task.signature.owner else "function"
    return in_words(because("undefined", function=task.spellings[0], noun=noun))


def bare(verdict: Verdict) -> dict[str, Explanation]:
    """Only what the checks themselves said."""
    explanations = {}
    for one in verdict.checks:
        if not one.passed:
            said = in_words(one.failure.reason) if one.failure else ""
            explanations[one.check.id] = Explanation(said or "This check did not pass.")
    return explanations


def of_attempt(experiments: Experiments, shrunk: Mapping[str, Failure]) -> dict[str, Explanation]:
    """`shrunk` holds smaller examples, by check."""
    lost = [one for one in experiments.attempt.checks if not one.passed]
    diagnoses: dict[str, Diagnosis] = {}  # by result
    for one in lost:
        if isinstance(one.check, Value) and one.check.part not in diagnoses and _has_numbers(one):
            diagnoses[one.check.part] = diagnose(experiments, one.check.part)
    has_own_fault = any(diagnosis.is_own_fault for diagnosis in diagnoses.values())
    of_rules = diagnose_rules(experiments)
    explanations = {}
    for one in lost:
        if one.error:
            explanations[one.check.id] = _of_authors_slip(experiments, one.error)
            continue
        diagnosis = of_rules
        if isinstance(one.check, Value) and _has_numbers(one):
            diagnosis = diagnoses[one.check.part]
        explanation = _of_failure(experiments, one, diagnosis, shrunk.get(one.check.id))
        if not (diagnosis.mistake or (has_own_fault and not one.used_faulty)):
            explanation = _under_faulty_helper(experiments.verdict, one, explanation)
        explanations[one.check.id] = explanation
    for one in experiments.verdict.checks:
        if one.broke_down_in:
            explanation = _of_failure(experiments, one, Diagnosis(), None)
            opening = f"It passes its own cases, but fails when {one.broke_down_in.id} calls it."
            message = f"{opening} That costs this one check. {explanation.message}"
            explanations[one.check.id] = replace(explanation, message=message)
    return explanations


def _has_numbers(one: CheckVerdict) -> bool:
    """Whether there is any behaviour to study."""
    if one.status != "failed" or (one.fault and one.fault.stopped):
        return False
    is_unrelated = one.raised and one.raised.type in ("SyntaxError", "NameError")
    return not (is_unrelated or one.obstacle)


def _of_authors_slip(experiments: Experiments, error: Exception) -> Explanation:
    slip = blame(error, experiments.session.assignment.folder.parent)
    return Explanation(f"The check itself failed, so this work is not graded. {slip}")


def _of_failure(
    experiments: Experiments, one: CheckVerdict, diagnosis: Diagnosis, smaller: Failure | None
) -> Explanation:
    """Numbers come from the code as it is written, or else it is said that they do not."""
    stand_ins = " and ".join(f"`{name}`" for name in experiments.verdict.stand_ins)
    as_written = _as_written(experiments.verdict, one)
    failure = as_written or smaller or one.failure
    assert failure
    shown = experiments.as_written if as_written else experiments
    fact = _fact(shown, failure)
    mistake = diagnosis.mistake
    idea, question = (mistake.idea, mistake.question) if mistake else ("", "")
    if mistake and not failure.fault:  # Its question is the one to ask.
        fact = " ".join(s for s in _BETWEEN_SENTENCES.split(fact) if not s.endswith("?"))
    if as_written:
        sentences = [fact, f"It would fail with a correct {stand_ins} too.", idea, question]
        if mistake or diagnosis.hint:
            sentences.insert(2, "The rest of this is about that run.")
    elif stand_ins and one.status == "failed":
        sentences = [f"This was run with a correct {stand_ins} standing in.", idea, fact, question]
    else:
        sentences = [idea, fact, question]
    evidence = _evidence(shown, one.check, failure, is_shrunk=failure is smaller)
    return Explanation(
        " ".join(filter(None, [*sentences, diagnosis.hint])),
        mistake.name if mistake else None,
        place=evidence.traceback[-1] if evidence.traceback else experiments.definition.place,
        evidence=evidence if one.status == "failed" else None,
        case=failure.case,
        is_as_written=as_written is not None,
    )


def _as_written(verdict: Verdict, one: CheckVerdict) -> Failure | None:
    """The wrong numbers that the student's own helpers give on the same check."""
    if not (verdict.stand_ins and verdict.as_written) or one.raised or one.status != "failed":
        return None
    own = next(other for other in verdict.as_written.checks if other.check is one.check)
    return own.failure if own.status == "failed" and not own.raised else None


def _fact(experiments: Experiments, failure: Failure) -> str:
    fault, session = failure.fault, experiments.session
    said = in_words(failure.reason)
    if fault and fault.well_shaped and fault.task == experiments.task.name:
        look = experiments.watcher.look(failure.case)
        return f"{said} {tracing.where_not_finite(look) if look else ''}".strip()
    if not (fault and fault.raised) or fault.reason.code not in ("raised", "blocked"):
        return said
    task, definition = experiments.task, experiments.definition
    if (name := fault.blocked_by or fault.task) != task.name and name:  # Another task raised it.
        task = session.assignment.tasks[name]
        definition = next(iter(session.definitions(task)), definition)
    look = experiments.watcher.look(failure.case) if errors.needs_a_look(fault.raised) else None
    explanation = errors.explain(fault.raised, task.signature, definition, session.project, look)
    return f"{said} {explanation}".strip()


def _evidence(
    experiments: Experiments, check: Check, failure: Failure, *, is_shrunk: bool
) -> Evidence:
    fault, inputs, signature = failure.fault, vars(failure.case), experiments.task.signature
    takes = [name for one in (*signature.needed(inputs), signature) for name in one.takes]
    if signature.owner:  # A rule may pass anything in its case to an instance.
        takes += [name for name in inputs if check.kind == "property" or "." in name]
    raised = fault.raised if fault else None
    return Evidence(
        inputs={name: show(inputs[name]) for name in takes if name in inputs},
        expected=failure.expected,
        actual=failure.actual if fault is None or fault.got is None else show(fault.got),
        entries=failure.entries,
        traceback=experiments.session.project.places(raised.frames) if raised else (),
        shrunk=is_shrunk,
        printed=experiments.printed(failure.case),
    )


def _under_faulty_helper(
    verdict: Verdict, one: CheckVerdict, explanation: Explanation
) -> Explanation:
    faulty = [*verdict.faulty_helpers, *one.used_faulty]
    if not faulty or one.status in ("blocked", "not_attempted"):
        return explanation
    opening = (
        f"This depends on your `{faulty[0]}`, which is not right yet. Fix that first: the fault "
        "may lie there alone."
    )
    return replace(explanation, message=f"{opening} {explanation.message}")
