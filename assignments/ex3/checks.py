"""The marking scheme for ex3."""

from typing import Any

import numpy as np

from grader import Assignment, Case, Draw, Function, Plot, expect

from ..shared import conventions, logistic, problems, properties
from ..shared.data import Array, Inputs, split, table, with_ones
from ..shared.problems import logistic_cases, logistic_problems, logistic_slopes

ex = Assignment(__file__, "One-vs-all classification", preload=["scipy.optimize"])
ex.flag("sklearn")
conventions.declare_column_of_ones(ex)
conventions.declare_separate_bias(ex)
TRAINING_SECONDS = 120  # enough for a cost that loops over every pixel in Python

logistic.declare_sigmoid(ex, points=0)

cost = logistic.declare_regularised_cost(ex, "lr_cost_function", "lrCostFunction")
cost.matches(logistic_cases, part="J", points=12)
cost.matches(logistic_cases, part="grad", points=12)
cost.gradient(logistic_slopes, wrt="theta", points=7)
cost.invariant(logistic_problems, points=3)(properties.bias_is_not_penalised)
cost.invariant(logistic_problems, points=2)(properties.no_penalty_at_lambda_zero)
cost.invariant(logistic_problems, points=2)(properties.ln_2_at_zero)
cost.invariant(logistic_problems, points=2)(properties.an_average)
cost.note(properties.vectorised)


def clusters(draw: Draw) -> Inputs:
    """A few points carry every label, so that even with no penalty there is one best answer."""
    classes, n = draw.in_turn([(4, 2), (3, 1), (2, 3)])
    centres = np.cos(np.outer(np.arange(classes), np.arange(1, n + 1)) * 2).round() * 1.5
    own = np.arange(5 * classes + 1) % classes
    common = np.tile(np.eye(n + 1, n), (classes, 1))
    return {
        "X": np.vstack([centres[own] + draw.grid((len(own), n), -0.75, 0.75), common]),
        "y": np.concatenate([own, np.repeat(np.arange(classes), n + 1)]),
        "num_labels": classes,
        "lambda_": draw.in_turn([8.0, 2.5, 20.0]),
    }


def digits(draw: Draw) -> Inputs:
    return split(draw, 1797, 1200)


def pixels_and_labels(rows: Any) -> tuple[Array, Any]:
    pixels, y = table(__file__, "digits.csv")
    return pixels[rows] / 16, y[rows].astype(int)


def train(f: Function, case: Case) -> Array:
    X, y = pixels_and_labels(case.train)
    all_theta: Array = f(X=X, y=y, num_labels=10, lambda_=0.1)
    return all_theta


fit = ex.task(
    "one_vs_all",
    aliases=["oneVsAll"],
    takes=["X", "y", "num_labels", "lambda_"],
    returns={"all_theta": lambda case: (case.num_labels, case.X.shape[1] + 1)},
    formula=r"\Theta_k = \underset{\theta}{\operatorname{argmin}} \; J(\theta; X, y = k, \lambda)",
)


def untrained_rows(gaps: Any, expected: Any) -> str:
    rows = np.flatnonzero(np.asarray(gaps) > np.asarray(expected) + 1e-3)
    if not len(rows):
        return ""
    k, gap = rows[0], gaps[rows[0]]
    fact = (
        f"Row {k} of `all_theta` is not the best classifier for class {k} against the rest: its "
        f"cost is {'over 1' if gap >= 1 else f'{gap:.2g}'} above the lowest that can be reached."
    )
    if len(rows) < len(gaps) and max(gaps) > 0.1:
        return f"{fact} Other rows are right. Is every class trained, and kept in its own row?"
    if max(gaps) <= 0.1:
        return f"{fact} That is close. Is `lambda_` passed on as it is, and are there enough steps?"
    return (
        f"{fact} No row is right. For each class, does the optimiser get labels of 1 for that "
        "class and 0 for the others, X with its column of ones first, and `lambda_`? Is its "
        "answer kept?"
    )


@fit.measure(clusters, points=20, count=3, rtol=0.05, atol=1e-3, explain=untrained_rows)
def cost_above_minimum(f: Function, case: Case) -> list[float]:
    """Row k of `all_theta` should minimise your cost for class k against the rest."""
    own_cost, gaps = f.using(cost, as_written=True), []
    for k, theta in enumerate(f(case)):
        binary = Case(X=with_ones(case.X), y=(case.y == k) * 1.0, lambda_=case.lambda_)
        best = own_cost.minimise("theta", binary, theta=0 * theta)
        gaps.append(own_cost(binary, theta=theta).J - own_cost(binary, theta=best).J)
    # Beyond 1 the gap says only how long an optimiser ran after a class that is not there.
    return [round(min(float(gap), 1), 5) for gap in gaps]


@fit.invariant(clusters, points=5, count=3)
def relabelling_permutes_rows(f: Function, case: Case) -> None:
    """Giving each class the next label moves each classifier down one row."""
    renamed = f(case, y=(case.y + 1) % case.num_labels)
    expect("all_theta after relabelling", renamed, equals=np.roll(f(case), 1, axis=0), atol=0.2)


@fit.accuracy(digits, points=10, margin=0.03, seconds=TRAINING_SECONDS)
def accuracy(f: Function, case: Case) -> float:
    """For digits that it has not seen, the true digit's classifier is the most confident."""
    X, y = pixels_and_labels(case.test)
    scores = with_ones(X) @ train(f, case).T
    return float(np.mean((scores >= scores[np.arange(len(y)), y][:, None]).sum(axis=1) == 1))


conventions.declare_last_label_for_zero(ex, judged_by="one_vs_all.accuracy")


def classifiers(draw: Draw, m: int, n: int) -> Inputs:
    # Once, more than ten, where the Octave course's label 10 for the digit 0 would show.
    classes = n + draw.integer(2, 3) + 7 * (m > 30)
    X, all_theta = draw.grid((m + (m == classes), n), -2, 2), draw.grid((classes, n + 1), -2, 2)
    all_theta[:, 0] += draw.permutation(classes) / 256  # so that no two scores tie
    while np.abs(with_ones(X) @ all_theta.T).max() > 4:
        all_theta /= 2
    # When no classifier says yes, the most confident one still wins.
    all_theta[:, 0] -= draw.in_turn([0, 0, 4])
    return {"all_theta": all_theta, "X": X}


def classifier_cases(draw: Draw) -> Inputs:
    return classifiers(draw, *problems.shape(draw))


def classifier_problems(draw: Draw) -> Inputs:
    return classifiers(draw, *problems.small_shape(draw))


predict = ex.task(
    "predict_one_vs_all",
    aliases=["predictOneVsAll"],
    takes=["all_theta", "X"],
    returns={"labels": lambda case: (len(case.X),)},
    formula=r"\hat{y} = \underset{k}{\operatorname{argmax}} \; g(\Theta_k^T x)",
)
predict.matches(classifier_cases, points=13)


@predict.invariant(classifier_problems, points=4)
def labels_follow_rows(f: Function, case: Case) -> None:
    """Reversing the order of the classifiers turns label k into K − 1 − k."""
    mirrored = f(case, all_theta=case.all_theta[::-1])
    expect("the labels after reversing", mirrored, equals=len(case.all_theta) - 1 - f(case))


@predict.accuracy(digits, points=8, margin=0.03, seconds=TRAINING_SECONDS)
def reads_digits(f: Function, case: Case) -> float:
    """With your classifiers, it reads digits that it has not seen."""
    X, y = pixels_and_labels(case.test)
    return float(np.mean(f(all_theta=train(f.using(fit), case), X=X) == y))


@predict.figure(digits)
def misreadings(f: Function, case: Case) -> list[Plot]:
    """How your classifier reads held-out digits"""
    X, y = pixels_and_labels(case.test)
    read = f(all_theta=train(f.using(fit, as_written=True), case), X=X)
    counts = [[np.sum(read[y == true] == label) for label in range(10)] for true in range(10)]
    wrong = np.flatnonzero(read != y)
    tally = f"{len(y) - len(wrong)} of {len(y)} digits are read rightly; they lie on the diagonal."
    if strays := len(y) - np.sum(counts):
        tally += f" {strays} of your answers are no digit from 0 to 9, and are left out."
    captions = [f"{y[row]} as {read[row]:.3g}" for row in wrong[:20]]
    matrix = Plot(tally, "read as", "true digit").matrix(counts)
    misread = Plot(f"{len(captions)} of the {len(wrong)} misread digits.")
    misread.images(X[wrong[:20]].reshape(-1, 8, 8), captions)
    return [matrix, misread] if len(wrong) else [matrix]
