"""The marking scheme for ex1."""

from typing import Any

import numpy as np

from grader import Assignment, Case, Function, Plot, expect

from ..shared import conventions, properties
from ..shared.data import Array, table, with_ones
from ..shared.descent import FEW_STEPS, RESULTS, declare_regularised_descent
from . import cases

ex = Assignment(__file__, "Linear regression")
ex.flag("sklearn")
conventions.declare_column_of_ones(ex)
conventions.declare_separate_bias(ex)
SQUARES = r"J = \frac{1}{2m}\sum_{i=1}^{m}\left(\theta^T x_i - y_i\right)^2"
ONE_FEATURE = {"there is one feature": properties.SITUATIONS["there is one feature"]}

cost = ex.task(
    "compute_cost",
    aliases=["computeCostMulti", "computeCost"],
    takes=["X", "y", "theta"],
    returns={"J": ()},
    formula=SQUARES,
    situations=ONE_FEATURE,
)
descent = ex.task(
    "gradient_descent",
    aliases=["gradientDescentMulti", "gradientDescent"],
    takes=["X", "y", "theta", "alpha", "num_iters"],
    returns=RESULTS,
    formula=r"\theta_j \leftarrow \theta_j - \frac{\alpha}{m}\sum_{i=1}^{m}"
    r"\left(\theta^T x_i - y_i\right) x_{ij}",
    situations={**ONE_FEATURE, "it takes a single step": lambda case: case.num_iters == 1},
    edges=FEW_STEPS,
)
normalize = ex.task(
    "feature_normalize",
    aliases=["featureNormalize"],
    takes=["X"],
    returns={
        "X_norm": lambda case: case.X.shape,
        "mu": lambda case: case.X.shape[1:],
        "sigma": lambda case: case.X.shape[1:],
    },
    formula=r"x_{ij} \leftarrow \frac{x_{ij} - \mu_j}{\sigma_j}",
    situations={
        "X holds floats, not integers": lambda case: case.X.dtype.kind == "f",
        "there is one feature": lambda case: case.X.shape[1] == 1,
    },
    edges={"X holds integers": lambda case: case.X.dtype.kind == "i"},
)
normal = ex.task(
    "normal_equation",
    aliases=["normalEqn"],
    takes=["X", "y"],
    returns={"theta": lambda case: case.X.shape[1:]},
    formula=r"\theta = \left(X^T X\right)^{-1} X^T y",
    situations=ONE_FEATURE,
)
ONE: dict[str, Any] = {"name": "one_variable", "title": "Right with one feature.", "count": 4}
MANY: dict[str, Any] = {"name": "many_variables", "title": "Right with many features.", "count": 8}

cost.matches(cases.one_variable, points=8, **ONE)
cost.matches(cases.many_variables, points=11, **MANY)
cost.invariant(cases.small, points=2)(properties.never_negative)
cost.invariant(cases.small, points=2)(properties.convex)
cost.invariant(cases.small, points=2)(properties.an_average)
cost.note(properties.vectorised)


def one_step(f: Function, case: Case) -> Any:
    return case.theta - f(case, alpha=1.0, num_iters=1).theta


descent.matches(cases.one_variable, part="theta", points=7, **ONE)
descent.matches(cases.many_variables, part="theta", points=8, **MANY)
descent.matches(cases.histories, part="history", also=properties.history_before_each_step, points=3)
descent.gradient(cases.many_variables, wrt="theta", cost=cost, implied=one_step, points=5)
descent.invariant(cases.small, points=2)(properties.never_climbs)
descent.invariant(cases.small, points=2)(properties.steps_add_up)
descent.note(properties.vectorised)


@descent.invariant(cases.small_solvable, points=2, count=3)
def reaches_the_normal_equation(f: Function, case: Case) -> None:
    """Given enough steps, descent arrives where the normal equation does."""
    curvatures = np.linalg.eigvalsh(case.X.T @ case.X / len(case.y))
    steps = int(9 * curvatures[-1] / curvatures[0]) + 1
    arrived = f(case, alpha=1 / curvatures[-1], num_iters=steps).theta
    expect(f"θ after {steps} steps", arrived, equals=f.using(normal)(case), atol=0.01)


def r_squared(predicted: Array, y: Array) -> float:
    return float(1 - np.mean((predicted - y) ** 2) / np.var(y))


def penguin_rows(rows: Any) -> Case:
    """Flipper length in standard units, and mass in kilograms."""
    length, mass = table(__file__, "penguin_mass.csv")
    return Case(X=with_ones((length[rows] - 200) / 14), y=mass[rows] / 1000, theta=np.zeros(2))


@descent.accuracy(cases.penguins, points=3, margin=0.02, metric="R²")
def fits_penguins(f: Function, case: Case) -> float:
    """It predicts the mass of penguins that it has not seen from their flippers."""
    theta, held_out = (
        f(penguin_rows(case.train), alpha=0.2, num_iters=40).theta,
        penguin_rows(case.test),
    )
    return r_squared(held_out.X @ theta, held_out.y)


@descent.accuracy(cases.cars, points=3, margin=0.02, metric="R²", seconds=20)
def fits_cars(f: Function, case: Case) -> float:
    """On normalised features, it predicts the fuel use of cars that it has not seen."""
    features, y = table(__file__, "auto_mpg.csv")
    X = with_ones(f.using(normalize)(X=features).X_norm)
    fitted = f(X=X[case.train], y=y[case.train], theta=np.zeros(8), alpha=0.3, num_iters=100)
    return r_squared(X[case.test] @ fitted.theta, y[case.test])


@descent.figure(cases.penguins)
def descending(f: Function, case: Case) -> list[Plot]:
    """Your descent on the penguins"""
    rows = penguin_rows(case.train)
    path = [np.array([1.0, -1.5])]
    for _ in range(14):
        path.append(f(rows, theta=path[-1], alpha=0.3, num_iters=1).theta)
    ends = with_ones(np.array([-2.0, 2.3]))
    fit = Plot("Mass against flipper length, with your fitted line.", "flipper (mm)", "mass (kg)")
    fit.points(200 + 14 * rows.X[:, 1], rows.y, "penguins")
    fit.line(200 + 14 * ends[:, 1], ends @ f(rows, alpha=0.2, num_iters=40).theta, "your line")

    bias, slope = np.linspace(0, 7, 12), np.linspace(-2, 3, 9)
    own_cost = f.using(cost, as_written=True)
    few = penguin_rows(case.train[:30])  # The pictures hardly differ, and come far quicker.
    thetas = [np.array([b, s]) for s in slope for b in bias]
    heights = np.reshape(own_cost.each(few, theta=thetas), (len(slope), len(bias)))
    bowl = Plot("Your steps should cross your cost's contours toward the centre.", "θ₀", "θ₁")
    levels = np.quantile(heights, [0.04, 0.15, 0.3, 0.5, 0.7]).tolist()
    bowl.contours(bias, slope, heights, levels, "equal cost")
    biases, slopes = np.transpose(path)
    bowl.line(biases, slopes, "your path").points(biases, slopes, "steps")

    rates = Plot("Your cost at each step. A larger α should fall faster.", "step", "cost")
    for alpha in (0.01, 0.03, 0.1, 0.3):
        rates.line(np.arange(1, 31), f(few, alpha=alpha, num_iters=30).history, f"α = {alpha}")
    return [fit, bowl, rates]


def sample_correction(case: Case) -> float:
    """Dividing by m − 1 inside the deviation is as right as dividing by m."""
    return float(np.sqrt(len(case.X) / (len(case.X) - 1)))


normalize.matches(
    cases.mixed_scales,
    part="X_norm",
    also=lambda reference, case: reference(case).X_norm / sample_correction(case),
    points=7,
)
normalize.matches(cases.mixed_scales, part="mu", points=3, atol=1e-6, decimals=4)
normalize.matches(
    cases.mixed_scales,
    part="sigma",
    also=lambda reference, case: reference(case).sigma * sample_correction(case),
    points=4,
    atol=1e-6,
    decimals=4,
)


@normalize.invariant(cases.small_mixed_scales, points=3)
def centred_and_scaled(f: Function, case: Case) -> None:
    """Each normalised column has mean 0 and spread 1."""
    X_norm = f(case).X_norm
    expect("the columns' means", X_norm.mean(axis=0), equals=0)
    expect("their spreads", X_norm.std(axis=0), at_least=1 / sample_correction(case), at_most=1)


@normalize.invariant(cases.small_mixed_scales, points=3)
def can_be_undone(f: Function, case: Case) -> None:
    """`mu` and `sigma` are the ones that were used: they turn `X_norm` back into X."""
    X_norm, mu, sigma = f(case)
    rounding = 1e-4 * case.X.std(axis=0).max()  # of X_norm to four places, scaled back up
    expect("X_norm · sigma + mu", X_norm * sigma + mu, equals=case.X, atol=1e-3 + rounding)


normal.matches(cases.solvable_in_one, points=5, **ONE)
normal.matches(cases.solvable_in_many, points=7, **MANY)


@normal.invariant(cases.small_solvable, points=4)
def residuals_are_orthogonal(f: Function, case: Case) -> None:
    """At the best θ, the errors are at right angles to every column of X."""
    expect(
        "the errors' products with the columns",
        (case.X @ f(case) - case.y) @ case.X,
        equals=0,
        atol=1e-3 + 5e-5 * np.abs(case.X.T @ case.X).sum(axis=0).max(),  # θ may be rounded.
    )


@normal.accuracy(cases.penguins, points=4, margin=0.02, metric="R²")
def accuracy(f: Function, case: Case) -> float:
    """It predicts the mass of penguins that it has not seen."""
    held_out = penguin_rows(case.test)
    return r_squared(held_out.X @ f(penguin_rows(case.train)), held_out.y)


ridge = ex.task(
    "ridge_cost",
    aliases=["linearRegCostFunction"],
    takes=["X", "y", "theta", "lambda_"],
    returns={"J": (), "grad": lambda case: case.theta.shape},
    formula=SQUARES + r" + \frac{\lambda}{2m}\sum_{j=1}^{n}\theta_j^2",
    extra=True,
    situations=properties.SITUATIONS,
)
ridge.matches(cases.any_variables, part="J", points=3)
ridge.matches(cases.any_variables, part="grad", points=3)
ridge.gradient(cases.many_variables, wrt="theta", points=2)
ridge.invariant(cases.small, points=1)(properties.bias_is_not_penalised)
ridge.invariant(cases.small, points=1)(properties.no_penalty_at_lambda_zero)

declare_regularised_descent(ex, "ridge_gradient_descent", cases.any_variables, cases.small)

ridge_normal = ex.task(
    "ridge_normal_equation",
    takes=["X", "y", "lambda_"],
    returns={"theta": lambda case: case.X.shape[1:]},
    formula=r"\theta = \left(X^T X + \lambda L\right)^{-1} X^T y",
    extra=True,
    situations=properties.SITUATIONS,
)
ridge_normal.matches(cases.solvable_in_many, points=8)


@ridge_normal.invariant(cases.small_solvable, points=2)
def larger_lambda_shrinks(f: Function, case: Case) -> None:
    """A larger λ makes the weights smaller."""
    properties.expect_shrinking(f(case, lambda_=1.0), f(case, lambda_=50.0))
