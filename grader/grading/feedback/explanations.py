"""Says why each of one function's checks did not pass."""

import re
from collections.abc import Mapping
from dataclasses import replace

from grader.checks.check import Check, Value
from grader.checks.failure import Failure
from grader.checks.misuse import blame
from grader.checks.task import Task
from grader.grading.feedback import errors
from grader.grading.feedback.advice import Explanation
from grader.grading.feedback.diagnosis import Diagnosis, diagnose, diagnose_rules
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.rewording import in_their_terms, under_the_stubs_names
from grader.grading.marking.verdict import CheckVerdict, Verdict, Verdicts
from grader.grading.shown_call import indirect_call, shown_inputs
from grader.grading.wording import in_words
from grader.reason import because
from grader.result import Evidence

_BETWEEN_SENTENCES = re.compile(r"(?<=[.?]) (?=[A-Z])")


def of_attempt(experiments: Experiments, shrunk: Mapping[str, Failure]) -> dict[str, Explanation]:
    """Return an explanation for each check that a function failed, by check id.

    `shrunk` holds failures on smaller inputs, by check id, to show in place of the original ones.
    """
    diagnoses: dict[str, Diagnosis] = {}  # by result
    for checked in experiments.lost:
        part = _part_to_diagnose(checked)
        if part and part not in diagnoses:
            diagnoses[part] = diagnose(experiments, part)
    has_own_fault = any(diagnosis.is_own_fault for diagnosis in diagnoses.values())
    of_rules = diagnose_rules(experiments)
    explanations = {}
    for checked in experiments.lost:
        check = checked.check.id
        if checked.error:
            explanations[check] = _of_author_error(experiments, checked.error)
            continue
        part = _part_to_diagnose(checked)
        diagnosis = diagnoses[part] if part else of_rules
        explanation = _of_failure(experiments, checked, diagnosis, shrunk.get(check))
        if not diagnosis.mistake and (checked.used_faulty or not has_own_fault):
            explanation = _under_faulty_helper(experiments.verdict, checked, explanation)
        explanations[check] = explanation
    for checked in experiments.verdict.checks:
        if checked.broke_down_in:
            explanation = _of_failure(experiments, checked, Diagnosis(), None)
            message = (
                f"It passes its own cases, but fails when {checked.broke_down_in.id} calls it. "
                f"That costs this one check. {explanation.message}"
            )
            explanations[checked.check.id] = replace(explanation, message=message)
    return explanations


def of_missing(verdict: Verdict) -> dict[str, Explanation]:
    """Explain the checks of a task whose function is not in the submission."""
    task, lookalike = verdict.task, verdict.lookalike
    explanation = Explanation(_not_there(task))
    if lookalike:
        called = task.signature.constructor if task.signature.owner else task.signature
        message = (
            f"No {_noun(task)} is called `{task.spellings[0]}`. Your `{lookalike.name}` "
            f"({lookalike.place}) has a similar name, but does not give its answers. If it is "
            f"meant for that, rename it, and have it take ({', '.join(called.parameters)})."
        )
        explanation = Explanation(message, place=lookalike.place)
    return {check.id: explanation for check in task.checks}


def bare(verdict: Verdict) -> dict[str, Explanation]:
    """Give each check that did not pass a basic explanation: its reason, put into words.

    None of the student's code is run.
    """
    explanations = {}
    for checked in verdict.checks:
        if not checked.passed:
            said = in_words(checked.failure.reason) if checked.failure else ""
            explanations[checked.check.id] = Explanation(said or "This check did not pass.")
    return explanations


def without_false_leads(
    verdicts: Verdicts, explained: Mapping[str, Explanation]
) -> dict[str, Explanation]:
    """Return the explanations, without any mistaken advice to rename a function.

    Such advice is given when a function's name is close to that of a missing task. It is mistaken
    if the function turns out to be the student's answer to a different task.
    """
    taken = {said.place for said in explained.values() if said.convention}
    corrected = dict(explained)
    for verdict in verdicts.values():
        if not (verdict.lookalike and verdict.lookalike.place in taken):
            continue
        for check in verdict.task.checks:
            said = explained.get(check.id)
            if said and not said.convention:
                corrected[check.id] = Explanation(_not_there(verdict.task), cause=said.cause)
    return corrected


def _not_there(task: Task) -> str:
    return in_words(
        because("undefined", function=task.signature.owner or task.name, noun=_noun(task))
    )


def _noun(task: Task) -> str:
    return "class" if task.signature.owner else "function"


def _part_to_diagnose(checked: CheckVerdict) -> str | None:
    """Return the name of the result, such as "J", that a failed check compared with the key.

    Return None if the check did not fail or does not compare values. Also return None if the
    function gave no answers to study, as after a timeout or a NameError.
    """
    if not isinstance(checked.check, Value) or checked.status != "failed" or checked.obstacle:
        return None
    if checked.fault and checked.fault.stopped:
        return None
    if checked.raised and checked.raised.type in ("SyntaxError", "NameError"):
        return None
    return checked.check.part


def _of_author_error(experiments: Experiments, error: Exception) -> Explanation:
    why = blame(error, experiments.session.assignment.folder.parent)
    return Explanation(f"The check itself failed, so this work is not graded. {why}")


def _of_failure(
    experiments: Experiments, checked: CheckVerdict, diagnosis: Diagnosis, smaller: Failure | None
) -> Explanation:
    """Write the explanation of one failed check for the student.

    If the values shown come from a run with stand-ins, the explanation mentions that. `smaller` is
    a failure of the same check on smaller inputs, if one was found.
    """
    still_faulty = (*experiments.verdict.faulty_helpers, *checked.used_faulty)
    replaced = [name for name in experiments.verdict.stand_ins if name not in still_faulty]
    stand_ins = " and ".join(f"`{name}`" for name in replaced)
    as_written = _failure_as_written(experiments.verdict, checked)
    failure = as_written or smaller or experiments.failure_to_show(checked)
    assert failure
    shown = experiments.as_written if as_written else experiments
    fact = _what_happened(shown, failure)
    mistake = diagnosis.mistake
    idea, question = (mistake.idea, mistake.question) if mistake else ("", "")
    if mistake and not failure.fault:  # The mistake's question is the one to ask.
        sentences = _BETWEEN_SENTENCES.split(fact)
        fact = " ".join(sentence for sentence in sentences if not sentence.endswith("?"))
    if as_written and still_faulty:
        sentences = [idea, fact, question]  # A correct helper might yet put this check right.
    elif as_written:
        sentences = [fact, f"It would fail with a correct {stand_ins} too.", idea, question]
        if mistake or diagnosis.hint:
            sentences.insert(2, "The rest of this is about that run.")
    elif stand_ins and checked.status == "failed":
        sentences = [f"This was run with a correct {stand_ins} standing in.", idea, fact, question]
    else:
        sentences = [idea, fact, question]
    evidence = _evidence(shown, checked.check, failure, is_shrunk=failure is smaller)
    return Explanation(
        " ".join(filter(None, [*sentences, diagnosis.hint])),
        mistake.name if mistake else None,
        place=evidence.traceback[-1] if evidence.traceback else experiments.definition.place,
        evidence=evidence if checked.status == "failed" else None,
        case=failure.case,
        is_as_written=as_written is not None,
    )


def _failure_as_written(verdict: Verdict, checked: CheckVerdict) -> Failure | None:
    """Return how a check failed when run with the student's own helpers instead of stand-ins.

    Return None unless the check was run both with and without stand-ins, and failed both times
    without raising an exception.
    """
    if not (verdict.stand_ins and verdict.as_written):
        return None
    if checked.raised or checked.status != "failed":
        return None
    own = next(other for other in verdict.as_written.checks if other.check is checked.check)
    return own.failure if own.status == "failed" and not own.raised else None


def _what_happened(experiments: Experiments, failure: Failure) -> str:
    """Describe a failure in words, for the student.

    For a NaN result, add where the NaN first appeared. For an exception, add what it means.
    """
    fault, session = failure.fault, experiments.session
    said = in_their_terms(experiments, failure.reason, failure.case)
    is_not_finite = fault and fault.well_shaped and fault.task == experiments.task.name
    if is_not_finite or (_has_nan(failure.shown_actual) and not _has_nan(failure.expected)):
        trace = experiments.tracer.trace(failure.case)
        origin = trace.describe_first_not_finite() if trace else ""
        if origin and failure.reason.code == "constant":  # Every nan is like every other.
            said = in_words(because("not_finite", name=failure.reason.data["name"], value="nan"))
        return f"{said} {origin}".strip()
    if not (fault and fault.raised) or fault.reason.code not in ("raised", "blocked"):
        return said
    task, definition = experiments.task, experiments.definition
    raiser = fault.blocked_by or fault.task
    if raiser and raiser != task.name:
        task = session.assignment.tasks[raiser]
        definition = next(iter(session.definitions(task)), definition)
    trace = experiments.tracer.trace(failure.case) if errors.needs_a_trace(fault.raised) else None
    indirect = indirect_call(experiments.task.signature, experiments.attempt, failure.case)
    meaning = errors.explain(
        fault.raised, task.signature, definition, session.project, trace, indirect
    )
    return f"{said} {meaning}".strip()


def _has_nan(shown: str | None) -> bool:
    return bool(shown and re.search(r"\bnan\b", shown))


def _evidence(
    experiments: Experiments, check: Check, failure: Failure, *, is_shrunk: bool
) -> Evidence:
    signature = experiments.task.signature
    inputs = signature.in_order(vars(failure.case))
    if signature.owner and check.kind == "property":
        inputs |= vars(failure.case)  # A rule may pass anything in its case to an instance.
    if indirect := indirect_call(signature, experiments.attempt, failure.case):
        inputs |= indirect.inputs
    raised = failure.fault.raised if failure.fault else None
    return Evidence(
        inputs=shown_inputs(under_the_stubs_names(signature, inputs)),
        expected=failure.expected,
        actual=failure.shown_actual,
        entries=failure.entries,
        traceback=experiments.session.project.places(raised.frames) if raised else (),
        shrunk=is_shrunk,
        printed=experiments.printed(failure.case),
    )


def _under_faulty_helper(
    verdict: Verdict, checked: CheckVerdict, explanation: Explanation
) -> Explanation:
    """Begin an explanation by saying that a faulty helper may be to blame, if one was called."""
    faulty = [*verdict.faulty_helpers, *checked.used_faulty]
    if not faulty or checked.status in ("blocked", "not_attempted"):
        return explanation
    opening = (
        f"This depends on your `{faulty[0]}`, which is not right yet. Fix that first: the fault "
        "may lie there alone."
    )
    return replace(explanation, message=f"{opening} {explanation.message}")
