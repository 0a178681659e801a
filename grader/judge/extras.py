"""What a report holds besides marks: small examples, notes and figures. None can cost a point."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from grader.authoring import draw
from grader.authoring.checks import Check, Failure, Property
from grader.authoring.function import Case, Fault
from grader.judge.attempt import Attempt
from grader.key import Suite
from grader.plot import Plot
from grader.result import Figure
from grader.worker.client import Worker

_SHRINK_BUDGET = 100
_MOST_REMEMBERED = 1000
Shrunk = dict[tuple[str, str], draw.Inputs | None]  # by check and behaviour


def shrink_first_property(attempt: Attempt, behaviour: str, memory: Shrunk, worker: Worker) -> None:
    """Students who are wrong in the same way share an example, so the search is made once."""
    failed = (
        c for c in attempt.task.checks if isinstance(c, Property) and c.id in attempt.failures
    )
    check = next((c for c in failed if not attempt.failures[c.id].fault), None)
    if check is None:
        return
    worker.allow(check.seconds)
    if (check.id, behaviour) not in memory:
        if len(memory) > _MOST_REMEMBERED:
            memory.clear()
        memory[check.id, behaviour] = draw.shrink(
            check.cases, lambda inputs: bool(_violation(attempt, check, inputs)), _SHRINK_BUDGET
        )
    inputs, frozen = memory[check.id, behaviour], vars(attempt.failures[check.id].case)
    smaller = inputs and draw.complexity(inputs) <= draw.complexity(frozen)
    if inputs and smaller and (failure := _violation(attempt, check, inputs)):
        attempt.failures[check.id] = replace(failure, shrunk=True)


def _violation(attempt: Attempt, check: Check, inputs: draw.Inputs) -> Failure | None:
    with suppress(Exception):
        return check.judge_case(attempt.function, Case(**inputs), [])
    return None


def notes(attempt: Attempt, worker: Worker) -> list[str]:
    name, takes = attempt.found.name, attempt.task.signature.takes
    found = [
        f"Your `{helper.name}` is not right yet, so `{name}` was graded with a correct one."
        for helper in attempt.stood_in
    ]
    found += [
        f"`{name}` changes the caller's `{argument}` in place, which can upset the code that calls "
        "it. Work on a copy."
        for position, argument in enumerate(takes)
        if position in attempt.remote.changed
    ]
    for message, rule in attempt.task.notes if attempt.passed else ():
        worker.allow(None)
        try:
            rule(attempt.function)
        except (AssertionError, Fault):
            if not attempt.remote.final:
                found.append(f"`{name}`: {message}")
        except Exception:
            continue  # An author's slip, which `grade validate` reports.
    return found


def figures(attempt: Attempt, public: Suite, worker: Worker) -> list[Figure]:
    drawn = []
    for title, picture, check in attempt.task.figures if attempt.usable else ():
        worker.allow(check.seconds)
        # Wrong results may be impossible to draw. `grade validate` sees that right ones are not.
        with suppress(Exception), np.errstate(all="ignore"):
            plots = picture(attempt.function, Case(**public[check.id].inputs[0]))
            drawn.append(Figure(title, (plots,) if isinstance(plots, Plot) else tuple(plots)))
    return drawn


def gradient_figure(attempt: Attempt) -> list[Figure]:
    for failure in attempt.failures.values():
        if entries := failure.entries[:24]:
            names = [entry.name for entry in entries]
            plot = Plot("Each pair of bars should be level.", "entry", "slope")
            plot.bars(names, [float(entry.analytic) for entry in entries], "your gradient")
            plot.bars(names, [float(entry.numerical) for entry in entries], "slope of the cost")
            return [Figure("Your gradient beside the measured slope", (plot,))]
    return []
