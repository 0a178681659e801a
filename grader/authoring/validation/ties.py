"""Warns of generators that make ties."""

from collections.abc import Iterator

from grader.authoring.keys.ties import without_ties
from grader.authoring.validation.rules import Validation
from grader.checks.check import Value
from grader.checks.draw import draw_seeded

_CASES_PER_CASE = 10  # drawn here, since other seeds may make ties that the public one does not


def warnings(validation: Validation) -> Iterator[str]:
    whole, reference = validation.solutions.whole, validation.solutions.reference
    checks = [check for check in whole.checks if isinstance(check, Value)]
    drawn = {one.id: draw_seeded(one.cases, _CASES_PER_CASE * one.count, "ties") for one in checks}
    kept = without_ties(whole, validation.whole_maker, reference, drawn, validation.public)
    for check in checks:
        count = len(drawn[check.id])
        if tied := count - len(kept[check.id]):
            yield (
                f"{check.where}: in {tied} of {count} fresh cases, the answer to {check.id} hangs "
                "on a tie, which a right answer may break the other way. Draw cases without "
                "ties, or state the rule in the handout."
            )
