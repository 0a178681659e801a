"""The pictures in a report."""

import re
from contextlib import suppress

from grader.checks.case import Case, copy_of
from grader.checks.function import Function
from grader.grading.feedback.experiments import Experiments
from grader.grading.marking.verdict import Attempt
from grader.result import Figure
from grader.values.plot import Plot

_MOST_BARS = 24
_KEY_IN_A_RESULT = re.compile(r'^\w+\["(.*?)"\]')  # An axis has room for W1[0], not grads["W1"][0].


def figures_of(experiments: Experiments) -> tuple[Figure, ...]:
    drawn = _of_the_gradient(experiments.attempt)
    if not experiments.attempt.usable:
        return tuple(drawn)
    for title, picture, check in experiments.task.figures:
        frozen = experiments.key.public[check.id]
        f = Function(experiments.proxy(check.seconds, frozen.recordings))
        # Wrong results may be impossible to draw. `grade validate` sees that right ones are not.
        with suppress(Exception):
            plots = picture(f, copy_of(Case(**frozen.inputs[0])))
            drawn.append(Figure(title, (plots,) if isinstance(plots, Plot) else tuple(plots)))
    return tuple(drawn)


def _of_the_gradient(attempt: Attempt) -> list[Figure]:
    for one in attempt.checks:
        if one.failure and (entries := one.failure.entries[:_MOST_BARS]):
            names = [_KEY_IN_A_RESULT.sub(r"\1", entry.name) for entry in entries]
            plot = Plot("Each pair of bars should be level.", "entry", "slope")
            plot.bars(names, [float(entry.analytic) for entry in entries], "your gradient")
            plot.bars(names, [float(entry.numerical) for entry in entries], "slope of the cost")
            return [Figure("Your gradient beside the measured slope", (plot,))]
    return []
