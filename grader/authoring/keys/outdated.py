"""Whether a key's cases and answers are still what the checks and the reference give.

The key's own inputs are replayed, and compared within tolerance, so that neither Hypothesis's
draws nor the last digits of a BLAS come into it.
"""

from collections.abc import Iterator
from typing import Any

from grader.authoring.keys.maker import KeyMaker
from grader.checks.assignment import Assignment
from grader.checks.check import Check, Value
from grader.checks.key import Suite
from grader.runner.machine import with_retries
from grader.values.difference import Comparison

_SCORE_TOLERANCE = 0.006  # An optimiser's last digits can tip a few held-out examples.


def other_cases(then: dict[str, str], now: dict[str, str]) -> Iterator[str]:
    """From two sets of recipes."""
    for check_id, digest in now.items():
        if then.get(check_id) != digest:
            yield f"{check_id} now draws other cases"


def other_answers(suite: Suite, assignment: Assignment, maker: KeyMaker) -> Iterator[str]:
    inputs = {check_id: frozen.inputs for check_id, frozen in suite.items()}
    replayed = with_retries(lambda: maker.suite(inputs))
    for check in assignment.checks:
        now, then = replayed[check.id], suite[check.id]
        if len(now.recordings) != len(then.recordings) or not all(
            _same_answers(check, *pair) for pair in zip(now.expected, then.answers, strict=True)
        ):
            yield f"the reference now answers {check.id} differently"


def _same_answers(check: Check, now: list[Any], then: list[Any]) -> bool:
    comparison = Comparison(0, _SCORE_TOLERANCE)
    if isinstance(check, Value):
        comparison = check.comparison_for(then).times(0.1)
    return len(now) == len(then) and not any(map(comparison.first, now, then))
