"""The references against figures that were not computed with them."""

import json
import os
import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize

from tests.support import ASSIGNMENTS, ROOT

ex1, ex2, ex2_reg, ex3 = (runpy.run_path(ROOT / f"solutions/{n}/{n}.py") for n in ASSIGNMENTS)
OCTAVE = json.loads((ROOT / "tests/octave_vectors.json").read_text())


def agree(results, *expected, atol=1e-9):
    for actual, wanted in zip(results, expected, strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=0, atol=atol)


@pytest.mark.parametrize("case", OCTAVE, ids=lambda case: f"{len(case['X'])} rows")
def test_against_octave(case):
    X, theta, real, binary = (
        np.array(case[k], float) for k in ("X", "theta", "y_real", "y_binary")
    )
    steps, lambda_ = (case["alpha"], case["num_iters"]), case["lambda"]
    plain, held = case["plain"], case["regularised"]

    agree([ex1["compute_cost"](X, real, theta)], plain["linear_cost"])
    agree(
        ex1["gradient_descent"](X, real, theta, *steps),
        plain["linear_descent_theta"],
        plain["linear_descent_history"],
    )
    agree(
        ex1["feature_normalize"](X[:, 1:])[1:],
        case["features_mean"],
        case["features_std_population"],
    )
    agree([ex1["normal_equation"](X, real)], plain["normal_equation"])
    agree([ex2["sigmoid"](X @ theta)], case["probabilities"])
    agree(
        ex2["cost_function"](theta, X, binary), plain["logistic_cost"], plain["logistic_gradient"]
    )
    agree([ex2["predict"](theta, X), ex2_reg["predict"](theta, X)], *[case["predictions"]] * 2)
    for values, strength in ((plain, 0), (held, lambda_)):
        agree(
            ex1["ridge_cost"](X, real, theta, strength),
            values["linear_cost"],
            values["linear_gradient"],
        )
        agree(
            ex1["ridge_gradient_descent"](X, real, theta, *steps, strength),
            values["linear_descent_theta"],
            values["linear_descent_history"],
        )
        agree([ex1["ridge_normal_equation"](X, real, strength)], values["normal_equation"])
        for cost in (ex2_reg["cost_function_reg"], ex3["lr_cost_function"]):
            agree(
                cost(theta, X, binary, strength),
                values["logistic_cost"],
                values["logistic_gradient"],
            )
        agree(
            ex2_reg["gradient_descent_reg"](X, binary, theta, *steps, strength),
            values["logistic_descent_theta"],
            values["logistic_descent_history"],
        )


published = partial(agree, atol=1e-6)


def course_data(name):
    if "GRADE_COURSE_DATA" not in os.environ:
        pytest.skip("GRADE_COURSE_DATA is not set")
    rows = np.loadtxt(Path(os.environ["GRADE_COURSE_DATA"], f"{name}.txt"), delimiter=",")
    return np.column_stack([np.ones(len(rows)), rows[:, :-1]]), rows[:, -1]


def test_published_ex1():
    X, y = course_data("ex1data1")
    published(
        [ex1["compute_cost"](X, y, np.array(t)) for t in ([0, 0], [-1, 2])], 32.072734, 54.242455
    )
    published(ex1["gradient_descent"](X, y, np.zeros(2), 0.01, 1500)[0], -3.630291, 1.166362)
    published([ex1["normal_equation"](*course_data("ex1data2")) @ [1, 1650, 3]], 293081.464335)


def test_published_ex2():
    X, y = course_data("ex2data1")
    cost = ex2["cost_function"]
    published(cost(np.zeros(3), X, y), 0.693147, [-0.1, -12.009217, -11.262842])
    published(cost(np.array([-24, 0.2, 0.2]), X, y), 0.218330, [0.042903, 2.566234, 2.646797])
    best = minimize(cost, np.zeros(3), (X, y), jac=True, tol=1e-10)
    published([best.fun, ex2["sigmoid"](best.x @ [1, 45, 85])], 0.203498, 0.776291)
    assert np.sum(ex2["predict"](best.x, X) == y) == 89


def test_published_ex2_reg():
    X, y = course_data("ex2data2")
    X = runpy.run_path(ROOT / "assignments/ex2_reg/ex2_reg.py")["map_feature"](X[:, 1], X[:, 2])
    published(ex2_reg["cost_function_reg"](np.ones(28), X, y, 10)[:1], 3.164509)
    best = minimize(ex2_reg["cost_function_reg"], np.zeros(28), (X, y, 1), jac=True)
    assert np.sum(ex2_reg["predict"](best.x, X) == y) == 98


def test_published_ex3():
    X = np.column_stack([np.ones(5), np.arange(1, 16).reshape(5, 3, order="F") / 10])
    result = ex3["lr_cost_function"](np.array([-2, -1, 1, 2]), X, np.array([1, 0, 1, 0, 1]), 3)
    published(result, 2.534819, [0.146561, -0.548558, 0.724722, 1.398003])
