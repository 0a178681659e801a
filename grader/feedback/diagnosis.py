"""Asks every detector about one wrong result."""

from dataclasses import dataclass

from grader.feedback.detectors import conventions, outside, patterns
from grader.feedback.experiments import Experiments
from grader.feedback.findings import Finding, Rank, pick
from grader.feedback.recognition import recognise, recognise_by_failures
from grader.key import KnownMistake
from grader.marking.verdict import failures_in_words

_DETECTORS = (
    conventions.wants_columns,
    conventions.arguments_in_another_order,
    conventions.results_in_another_order,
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
    hints: tuple[str, ...] = ()
    is_own_fault: bool = False  # and cannot be that of a helper


def diagnose(experiments: Experiments, part: str) -> Diagnosis:
    if experiments.verdict.faulty_helpers and not experiments.is_independent_of_helpers(part):
        return Diagnosis()
    known = [m for m in experiments.key.mistakes if m.function == experiments.task.name]
    mistake = recognise(part, experiments.behaviour, experiments.probes, known)
    findings = [detect(experiments, part) for detect in _DETECTORS]
    if mistake:  # Its own words frame the whole message, and no lesser guess should follow them.
        findings = [f for f in findings if f and f.rank != Rank.HELPER_ALTERS]
        findings.append(Finding(Rank.KNOWN_MISTAKE, ""))
    return Diagnosis(mistake, tuple(pick(findings)), is_own_fault=True)


def diagnose_rules(experiments: Experiments) -> Diagnosis:
    """For a function that loses no value check."""
    failures = failures_in_words(experiments.attempt.checks)
    if experiments.verdict.faulty_helpers or not failures:
        return Diagnosis()
    known = [m for m in experiments.key.mistakes if m.function == experiments.task.name]
    return Diagnosis(recognise_by_failures(failures, known))
