"""Looks for a smaller input on which a property fails."""

from contextlib import suppress

from grader.checks import draw
from grader.checks.case import Case
from grader.checks.check import Property
from grader.checks.failure import Failure
from grader.grading.feedback.experiments import Experiments

_TRIES = 100
_MOST_REMEMBERED = 1000
Searches = dict[tuple[str, str], draw.Inputs | None]  # by check and behaviour


def shrink_first_property(
    experiments: Experiments, behaviour: str, searches: Searches
) -> dict[str, Failure]:
    """Students who are wrong in the same way share an example, so the search is made once."""
    for one in experiments.attempt.checks:
        if isinstance(one.check, Property) and one.failure and not one.failure.fault:
            smaller = _shrink(experiments, one.check, one.failure, behaviour, searches)
            return {one.check.id: smaller} if smaller else {}
    return {}


def _shrink(
    experiments: Experiments, check: Property, frozen: Failure, behaviour: str, searches: Searches
) -> Failure | None:
    proxy = experiments.proxy(check.seconds, experiments.key.public[check.id].recordings)

    def violation(inputs: draw.Inputs) -> Failure | None:
        with suppress(Exception):
            failure = check.judge(proxy, Case(**inputs), [])
            return None if failure is None or failure.fault else failure
        return None

    if (check.id, behaviour) not in searches:
        if len(searches) > _MOST_REMEMBERED:
            searches.clear()
        found = draw.shrink(check.cases, lambda inputs: bool(violation(inputs)), _TRIES)
        searches[check.id, behaviour] = found
    inputs = searches.get((check.id, behaviour))
    if inputs and draw.complexity(inputs) <= draw.complexity(vars(frozen.case)):
        return violation(inputs)
    return None
