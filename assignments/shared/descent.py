"""The marking scheme for a descent on a regularised cost."""

from collections.abc import Callable

from grader import Assignment, Draw

from . import properties
from .data import Inputs

UPDATE = r"\theta \leftarrow \theta - \alpha \, \nabla J(\theta)"
RESULTS = {"theta": lambda case: case.theta.shape, "history": lambda case: (case.num_iters,)}
FEW_STEPS = {"it takes fewer than ten steps": lambda case: case.num_iters < 10}


def declare_regularised_descent(
    ex: Assignment, name: str, cases: Callable[[Draw], Inputs], problems: Callable[[Draw], Inputs]
) -> None:
    """An extra, worth 10 bonus points."""
    descent = ex.task(
        name,
        takes=["X", "y", "theta", "alpha", "num_iters", "lambda_"],
        returns=RESULTS,
        formula=UPDATE,
        extra=True,
        situations=properties.SITUATIONS,
        edges=FEW_STEPS,
    )
    descent.matches(cases, part="theta", points=6)
    descent.matches(cases, part="history", also=properties.history_before_each_step, points=2)
    descent.invariant(problems, points=1)(properties.never_climbs)
    descent.invariant(problems, points=1)(properties.steps_add_up)
