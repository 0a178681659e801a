"""Gives one account of a wrong result: a listed mistake, or else what a detector finds."""

from dataclasses import dataclass

from grader.checks.key import KnownMistake
from grader.grading.feedback.detectors import outside, patterns
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.recognition import recognise, recognise_by_symptoms, symptoms_of

# The most telling first. Only one of them is heard.
_DETECTORS = (
    patterns.transposed,
    patterns.regular_error,
    patterns.right_in_one_situation,
    patterns.wrong_on_an_edge,
    outside.reads_a_global,
    outside.helper_alters_an_argument,
)


@dataclass(frozen=True)
class Diagnosis:
    mistake: KnownMistake | None = None
    hint: str = ""
    is_own_fault: bool = False  # and cannot be that of a helper


def diagnose(experiments: Experiments, part: str) -> Diagnosis:
    if experiments.verdict.faulty_helpers and not experiments.is_independent_of_helpers(part):
        return Diagnosis()
    known = [m for m in experiments.key.mistakes if m.function == experiments.task.name]
    mistake = recognise(part, experiments.behaviour, experiments.probes, known)
    if mistake:  # Its own words frame the whole message, and no lesser guess should follow them.
        return Diagnosis(mistake, is_own_fault=True)
    hints = (detect(experiments, part) for detect in _DETECTORS)
    return Diagnosis(hint=next(filter(None, hints), ""), is_own_fault=True)


def diagnose_rules(experiments: Experiments) -> Diagnosis:
    """For a function that loses no value check."""
    symptoms = symptoms_of(experiments.attempt.checks)
    if experiments.verdict.faulty_helpers or not symptoms:
        return Diagnosis()
    known = [m for m in experiments.key.mistakes if m.function == experiments.task.name]
    return Diagnosis(recognise_by_symptoms(symptoms, known))
