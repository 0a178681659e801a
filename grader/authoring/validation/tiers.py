"""Tells the author which tiers of the accuracy checks the reference does not reach."""

from collections import defaultdict
from collections.abc import Iterator

from grader.authoring.validation.requirements import Validation
from grader.checks.accuracy import Accuracy
from grader.errors import GradeError


def unreached_tiers(validation: Validation) -> Iterator[str]:
    """Yield a sentence for each tier that the reference misses on any of the sets of cases."""
    try:
        suites = validation.suites
    except GradeError:
        return  # The requirements have reported that.
    for check in validation.solutions.whole.checks:
        if not isinstance(check, Accuracy):
            continue
        figures = defaultdict(list)  # the reference's, by the tier that they miss
        for suite in suites.values():
            [expected] = suite[check.id].expected
            for tier in check.beyond_reference(expected):
                name = f"{tier.threshold:g}" if check.goal.tiers else "its margin"
                figures[f"{name}, for {tier.points:g}"].append(f"{expected[-1]:g}")
        for missed, found in figures.items():
            yield (
                f"{check.id}: the reference does not reach the tier at {missed} of "
                f"{check.points:g} points, on {len(found)} of {len(suites)} sets of cases. "
                f"Its {check.metric} there is {', '.join(dict.fromkeys(found))}."
            )
