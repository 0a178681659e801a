"""The marking scheme for ex2."""

import numpy as np

from grader import Assignment, Case, Draw, Function, Plot, expect

from ..shared import conventions, logistic, properties
from ..shared.data import Array, Inputs, split, table, with_ones
from ..shared.problems import logistic_cases, logistic_problems, logistic_slopes

ex = Assignment(__file__, "Logistic regression", preload=["scipy.optimize"])
ex.flag("sklearn")
conventions.declare_column_of_ones(ex)
conventions.declare_separate_bias(ex)


def scores(draw: Draw) -> Inputs:
    return {"z": draw.grid(draw.integer(2, 5), -6, 6)}


sigmoid = logistic.declare_sigmoid(ex, points=11)


@sigmoid.invariant(scores, points=3)
def symmetric(f: Function, case: Case) -> None:
    """The curve is symmetric: g(−z) = 1 − g(z)."""
    expect("g(−z)", f(z=-case.z), equals=1 - f(case))


@sigmoid.invariant(scores, points=3)
def a_probability(f: Function, case: Case) -> None:
    """Every value lies between 0 and 1."""
    expect("g(z)", f(case), at_least=0, at_most=1)


@sigmoid.invariant(scores, points=3)
def rises(f: Function, case: Case) -> None:
    """A larger z gives a larger value."""
    expect("g(z + 1) − g(z)", f(z=case.z + 1) - f(case), at_least=1e-3)


@sigmoid.note
def survives_large_z(f: Function) -> None:
    """it overflows when z is large. That costs no points, but it can upset an optimiser."""
    expect("g(z)", f(z=np.array([-40.0, 800.0])), equals=[0, 1])


cost = ex.task(
    "cost_function",
    aliases=["costFunction"],
    takes=["theta", "X", "y"],
    returns={"J": (), "grad": lambda case: case.theta.shape},
    formula=f"{logistic.LOSS}\n{logistic.SLOPE}",
    situations={words: rule for words, rule in properties.SITUATIONS.items() if "λ" not in words},
)
cost.matches(logistic_cases, part="J", points=15)
cost.matches(logistic_cases, part="grad", points=15)
cost.gradient(logistic_slopes, wrt="theta", points=10)
cost.invariant(logistic_problems, points=3)(properties.never_negative)
cost.invariant(logistic_problems, points=3)(properties.ln_2_at_zero)
cost.invariant(logistic_problems, points=3)(properties.convex)
cost.invariant(logistic_problems, points=3)(properties.an_average)
cost.invariant(logistic_problems, points=3)(properties.labels_are_symmetric)
cost.note(properties.vectorised)

predict = logistic.declare_predict(ex)


def penguins(draw: Draw) -> Inputs:
    return split(draw, 333, 233)


def design(features: Array) -> Array:
    """Standardised, with round figures close to the data's means and deviations."""
    return with_ones((features - [17.2, 4200]) / [2, 800])


def train(f: Function, case: Case) -> Array:
    features, y = table(__file__, "penguin_sex.csv")
    return f.minimise("theta", theta=np.zeros(3), X=design(features[case.train]), y=y[case.train])


@predict.accuracy(penguins, points=10, margin=0.03)
def accuracy(f: Function, case: Case) -> float:
    """Trained with your cost, it tells the sex of penguins that it has not seen."""
    features, y = table(__file__, "penguin_sex.csv")
    labels = f(theta=train(f.using(cost), case), X=design(features[case.test]))
    return float(np.mean(labels == y[case.test]))


@predict.figure(penguins)
def boundary(f: Function, case: Case) -> Plot:
    """Your decision boundary"""
    features, y = table(__file__, "penguin_sex.csv")
    theta = train(f.using(cost, as_written=True), case)
    across, up, points = logistic.mesh(features, 2)
    plot = Plot(
        "Penguins by bill depth and mass. The line is where your fitted θ gives a probability of "
        "one half.",
        "bill depth (mm)",
        "body mass (g)",
    )
    logistic.classes(plot, features, y, ("female", "male"))
    return plot.contours(across, up, (design(points) @ theta).reshape(2, 2), [0], "boundary")
