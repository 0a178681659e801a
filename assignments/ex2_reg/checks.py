"""The marking scheme for ex2_reg."""

import numpy as np

from grader import Assignment, Case, Draw, Function, Plot

from ..shared import conventions, logistic, problems, properties
from ..shared.data import Array, Inputs, split, table
from ..shared.descent import declare_regularised_descent
from ..shared.problems import logistic_cases, logistic_problems, logistic_slopes

ex = Assignment(__file__, "Regularised logistic regression", preload=["scipy.optimize"])
ex.flag("sklearn")
conventions.declare_column_of_ones(ex)
conventions.declare_separate_bias(ex)

logistic.declare_sigmoid(ex, points=0)

cost = logistic.declare_regularised_cost(ex, "cost_function_reg", "costFunctionReg")
cost.matches(logistic_cases, part="J", points=20)
cost.matches(logistic_cases, part="grad", points=20)
cost.gradient(logistic_slopes, wrt="theta", points=12)
cost.invariant(logistic_problems, points=5)(properties.bias_is_not_penalised)
cost.invariant(logistic_problems, points=4)(properties.no_penalty_at_lambda_zero)
cost.invariant(logistic_problems, points=4, count=4)(properties.larger_lambda_shrinks)
cost.invariant(logistic_problems, points=2)(properties.never_negative)
cost.invariant(logistic_problems, points=2)(properties.ln_2_at_zero)
cost.invariant(logistic_problems, points=2)(properties.convex)
cost.invariant(logistic_problems, points=2)(properties.an_average)
cost.invariant(logistic_problems, points=2)(properties.labels_are_symmetric)
cost.note(properties.vectorised)

predict = logistic.declare_predict(ex)


def irises(draw: Draw) -> Inputs:
    return split(draw, 150, 100)


def design(features: Array) -> Array:
    """Every product of powers up to degree 6, of the two features scaled to ±1."""
    length, width = ((features - [3.95, 1.3]) / [2.95, 1.2]).T
    powers = [np.vander(column, 7, increasing=True).T for column in (length, width)]
    return np.column_stack(
        [powers[0][i - j] * powers[1][j] for i in range(7) for j in range(i + 1)]
    )


def train(f: Function, case: Case, lambda_: float) -> Array:
    features, y = table(__file__, "iris.csv")
    X = design(features[case.train])
    return f.minimise("theta", theta=np.zeros(28), X=X, y=y[case.train], lambda_=lambda_)


@predict.accuracy(irises, points=10, margin=0.05)
def accuracy(f: Function, case: Case) -> float:
    """Trained with your cost at λ = 1, it picks out versicolor among unseen irises."""
    features, y = table(__file__, "iris.csv")
    labels = f(theta=train(f.using(cost), case, 1.0), X=design(features[case.test]))
    return float(np.mean(labels == y[case.test]))


@predict.figure(irises)
def boundaries(f: Function, case: Case) -> list[Plot]:
    """Your decision boundary, for three values of λ"""
    features, y = table(__file__, "iris.csv")
    across, up, points = logistic.mesh(features, 36)
    few = Case(train=case.train[:30])  # Over-fitting shows better, and comes quicker.
    plots = []
    for lambda_, verdict in (
        (100.0, "should under-fit: the weights are too small to make any boundary"),
        (1.0, "should fit well"),
        (1e-6, "should over-fit: the boundary is free to bend around single flowers"),
    ):
        theta = train(f.using(cost, as_written=True), few, lambda_)
        right = np.mean(f(theta=theta, X=design(features[case.test])) == y[case.test])
        words = f"λ = {lambda_:g} {verdict}. Yours gets {right:.0%} of held-out flowers right."
        plot = Plot(words, "petal length (cm)", "petal width (cm)")
        logistic.classes(plot, features[few.train], y[few.train], ("other", "versicolor"))
        scores = (design(points) @ theta).reshape(len(up), len(across))
        plots.append(plot.contours(across, up, scores, [0], "boundary"))
    return plots


def descents(draw: Draw) -> Inputs:
    """This cost is flatter than a squared error, and takes longer steps.

    λ is held down to keep them from diverging, to where a plainly written cost overflows.
    """
    inputs = problems.with_steps(draw, problems.logistic(draw, *problems.shape(draw), bound=3))
    return {
        **inputs,
        "alpha": 3 * inputs["alpha"],
        "lambda_": min(inputs["lambda_"], len(inputs["y"]) * 0.75),
    }


declare_regularised_descent(ex, "gradient_descent_reg", descents, logistic_problems)
