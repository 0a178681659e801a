"""A search's budget. It is counted, and not timed, so that a search repeats exactly."""

import ast
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from grader.grading.feedback.targets import Target
from grader.grading.feedback.watching import Look
from grader.runner.protocol import Outcome

CALLS = 3000
_STOPS = 4  # of the worker, at one of its limits
# In units of about a microsecond.
WORK = 5_000_000
_OF_A_RULE = 1500  # which the grader itself runs
_OF_PLAIN_PYTHON = 0.4  # for one expression
_OF_AN_ARRAY = 2
_OF_A_LIBRARY = 120  # such as a table
_OF_A_CALLBACK = 200  # such as an optimiser makes
_PLAIN = ("list", "tuple", "dict", "set", "str", "range", "zip", "enumerate", "NoneType")


@dataclass
class Effort:
    seconds: float  # for one message, since counting cannot stop a library's call
    calls: int = CALLS
    is_thorough: bool = True  # There is less need to be, once the mistake has been named.
    work: float = WORK
    stops: int = _STOPS
    weight: float = 1  # of one expression

    @property
    def is_spent(self) -> bool:
        return self.calls <= 0 or self.work <= 0 or self.stops <= 0

    def spend_on(self, outcomes: Sequence[Outcome]) -> None:
        self.calls -= len(outcomes)
        self.work -= self.weight * sum(max(0, outcome.work) for outcome in outcomes)

    def spend_on_judging(self, target: Target) -> None:
        self.work -= 0 if target.part else _OF_A_RULE


def weight_of(look: Look) -> float:
    """What this program's average expression costs, going by what each comes to."""
    total = count = 0.0
    for site in look.outline.sites:
        if at := look.at(site):
            cost = _OF_AN_ARRAY if at.shape else _OF_PLAIN_PYTHON
            is_worked_out = isinstance(
                site.node, ast.Call | ast.Subscript | ast.BinOp | ast.Compare
            )
            if is_worked_out and at.shape is None and at.type not in _PLAIN:
                cost = _OF_A_LIBRARY
            total, count = total + cost * max(1, at.count), count + max(1, at.count)
    return (total + _OF_A_CALLBACK * _callbacks(look)) / count if count else 1


def _callbacks(look: Look) -> int:
    """How often the student's functions ran, other than by their own calls."""
    called: Counter[str] = Counter()
    for site in look.outline.sites:
        if isinstance(site.node, ast.Call) and (at := look.at(site)):
            called[getattr(site.node.func, "attr", "") or getattr(site.node.func, "id", "")] += (
                at.count
            )
    runs = [
        (f.name, look.at(one)) for f in look.outline.functions.values() for one in f.parameters[:1]
    ]
    return sum(max(0, at.count - called[name] - 1) for name, at in runs if at)
