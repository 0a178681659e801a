"""Describes the code that a search works on: the student's, or theirs with some edits kept."""

from dataclasses import dataclass

from grader.checks.check import Check
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.search.edits import Edit
from grader.grading.feedback.targets import AnyTarget
from grader.grading.feedback.tracing import Trace


@dataclass(frozen=True, eq=False)
class Version:
    """A version of a student's function that still fails, with the trace of one failing case."""

    trace: Trace
    failing: AnyTarget
    lost: frozenset[Check]
    is_misshapen: bool  # It raises, or gives a result of the wrong shape.
    kept: tuple[Edit, ...] = ()  # the edits that made it from the student's code, in order


def as_marked(experiments: Experiments, trace: Trace, failing: AnyTarget) -> Version:
    """Describe the student's own code."""
    lost = experiments.lost
    is_misshapen = any(checked.fault and not checked.fault.well_shaped for checked in lost)
    return Version(trace, failing, frozenset(checked.check for checked in lost), is_misshapen)
