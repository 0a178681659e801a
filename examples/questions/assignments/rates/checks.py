"""The marking scheme for rates."""

import numpy as np

from grader import Assignment

ex = Assignment(__file__, "Learning rates")
ex.flag("sklearn")


def lines(draw):
    m, n = draw.integer(4, 7), draw.in_turn([1, 2, 3])
    return {
        "X": np.column_stack([np.ones(m), draw.grid((m, n), -2, 2)]),
        "y": draw.grid(m, -3, 3),
        "theta": draw.grid(n + 1, -1, 1),
        "rate": draw.in_turn([0.05, 0.1, 0.2]),
        "steps": draw.integer(3, 6),
    }


cost = ex.task("cost", takes=["theta", "X", "y"], returns={"J": ()})
cost.matches(lines, points=30)

descend = ex.task(
    "descend",
    takes=["theta", "X", "y", "rate", "steps"],
    returns={"history": lambda case: (case.steps,)},
)
descend.matches(lines, points=50)
descend.forbid("scipy.optimize", "numpy.linalg.lstsq")

ex.question(
    "curves",
    "Plot the cost against the step, for each of the handout's three rates, on one pair of axes.",
    plot=True,
    points=8,
    rubric={"Shows all three curves": 4, "Can be read at every scale": 2, "Labels it all": 2},
)
ex.question(
    "why_it_rose",
    r"With $\alpha = 1.1$, the cost rises at every step. Why? What would you change?",
    points=12,
    rubric={"Names the cause": 4, "Explains what one step does": 5, "Proposes a cure": 3},
)
