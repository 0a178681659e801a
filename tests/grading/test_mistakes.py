"""Mistakes, written as learners write them and unlike the variants under solutions/."""

import pytest

from tests.support import first, named

LINEAR = """import numpy as np
def computeCost(X, y, theta):
    m = X.shape[0]
    errors = np.dot(X, theta) - y
    return 1 / (2 * m) * np.sum(np.square(errors))
def gradientDescent(X, y, theta, alpha, num_iters):
    costs, t = [], theta.copy()
    for i in range(0, num_iters):
        costs.append(computeCost(X, y, t))
        new = t.copy()
        for j in range(t.size):
            new[j] = t[j] - alpha / len(X) * np.sum((X.dot(t) - y) * X[:, j])
        t = new
    return t, costs
def featureNormalize(X):
    mu = X.mean(axis=0)
    sigma = X.std(axis=0, ddof=1)
    out = np.zeros(X.shape)
    out[...] = (X - mu) / sigma
    return out, mu, sigma
def normalEqn(X, y):
    return np.linalg.inv(X.T.dot(X)).dot(X.T).dot(y)
def ridge_normal_equation(X, y, lambda_):
    L = np.diag(np.arange(X.shape[1]) > 0)
    return np.linalg.pinv(X.T.dot(X) + lambda_ * L).dot(X.T.dot(y))
"""
LOGISTIC = """import math
import numpy as np
from scipy import optimize
def sigmoid(z):
    return 1.0 / (1.0 + np.exp(-z))
def lrCostFunction(theta, X, y, lambda_):
    m = y.size
    h = sigmoid(X.dot(theta))
    J = (1 / m) * np.sum(-y * np.log(h) - (1 - y) * np.log(1 - h))
    J = J + (lambda_ / (2 * m)) * np.sum(np.square(theta[1:]))
    grad = (1 / m) * (h - y).dot(X)
    grad[1:] = grad[1:] + (lambda_ / m) * theta[1:]
    return J, grad
costFunctionReg = lrCostFunction
def costFunction(theta, X, y):
    return lrCostFunction(theta, X, y, 0)
def predict(theta, X):
    p = sigmoid(np.dot(X, theta))
    return np.where(p >= 0.5, 1, 0)
def oneVsAll(X, y, num_labels, lambda_):
    X = np.hstack((np.ones((X.shape[0], 1)), X))
    out = np.zeros((num_labels, X.shape[1]))
    for c in range(num_labels):
        out[c] = optimize.fmin_tnc(lrCostFunction, out[c], args=(X, 1 * (y == c), lambda_), disp=0)[0]
    return out
def predictOneVsAll(all_theta, X):
    P = sigmoid(all_theta.dot(np.vstack((np.ones(len(X)), X.T))))
    return P.argmax(axis=0)
"""
DATA = "(1 / m) * np.sum(-y"
PENALTY = "(lambda_ / (2 * m)) * np.sum(np.square(theta[1:]))"
SLOPE = "(lambda_ / m) * theta[1:]"
COST, DESCENT, NORMALISE = "ex1 compute_cost", "ex1 gradient_descent", "ex1 feature_normalize"
REG, TRAIN, READ = "ex2_reg cost_function_reg", "ex3 one_vs_all", "ex3 predict_one_vs_all"

LISTED = [
    ("ex2 sigmoid", "exp(-z)", "exp(z)", "sigmoid-sign"),
    ("ex2 sigmoid", "np.exp(-z)", "math.exp(-z)", "sigmoid-scalars-only"),
    (COST, "m = X.shape[0]", "m = 97", "m-hard-coded"),
    (REG, "m = y.size", "m = 118", "m-hard-coded"),
    (COST, "np.dot(X, theta)", "theta[0] + theta[1] * X[:, 1]", "n-hard-coded"),
    (
        "ex2 cost_function",
        "X.dot(theta))",
        "X.dot(theta.reshape((3, 1))).flatten())",
        "n-hard-coded",
    ),
    (COST, "1 / (2 * m) *", "0.5 *", "sum-not-mean"),
    (REG, DATA, "np.sum(-y", "sum-not-mean"),
    (COST, "theta) - y\n", "theta) - y.reshape(m, 1)\n", "column-broadcast"),
    (REG, "-y * np.log(h) - (1 - y)", "-np.c_[y] * np.log(h) - (1 - np.c_[y])", "column-broadcast"),
    (COST, "1 / (2 * m)", "1 / m", "cost-missing-half"),
    (COST, "np.sum(np.square(errors))", "np.square(np.sum(errors))", "sum-then-square"),
    (DESCENT, "new = t.copy()", "new = t", "update-not-simultaneous"),
    (DESCENT, "range(0, num_iters)", "range(1, num_iters)", "one-step-short"),
    (DESCENT, "X.dot(t) - y", "X.dot(theta) - y", "gradient-never-updated"),
    (DESCENT, "alpha / len(X)", "alpha", "step-missing-1/m"),
    (DESCENT, "X.dot(t) - y", "y - X.dot(t)", "step-uphill"),
    (DESCENT, "[], theta.copy()", "[], np.zeros(X.shape[1])", "starts-from-zeros"),
    (
        NORMALISE,
        "X.mean(axis=0)\n    sigma = X.std(axis=0, ",
        "X.mean()\n    sigma = X.std(",
        "normalises-all-entries",
    ),
    (NORMALISE, "axis=0", "axis=1, keepdims=True", "normalises-rows"),
    (NORMALISE, "X.std(", "X.var(", "variance-not-deviation"),
    (NORMALISE, "X.std(axis=0, ddof=1)", "X.max(0) - X.min(0)", "range-not-deviation"),
    (NORMALISE, "np.zeros(X.shape)", "X.copy()", "integer-features"),
    (
        "ex1 normal_equation",
        "np.linalg.inv(X.T.dot(X))",
        "(X.T.dot(X) ** -1)",
        "reciprocal-not-inverse",
    ),
    ("ex1 ridge_normal_equation", "> 0)", ">= 0)", "ridge-penalises-bias"),
    (REG, DATA, "(-1 / m) * np.sum(-y", "cost-sign"),
    (REG, DATA, "(1 / (2 * m)) * np.sum(-y", "cost-divided-by-2m"),
    (REG, "np.log(", "np.log10(", "log-base"),
    (REG, "sigmoid(X.dot(theta))", "X.dot(theta)", "missing-sigmoid"),
    (REG, "np.log(", "np.log(0.1 + ", "large-epsilon"),
    (REG, "np.square(theta[1:])", "np.square(theta)", "cost-penalises-bias"),
    (REG, "(lambda_ / (2 * m))", "(lambda_ / 2 * m)", "penalty-times-m"),
    (REG, "np.square(theta[1:])", "theta[1:]", "penalty-not-squared"),
    (REG, "(lambda_ / (2 * m))", "(lambda_ / m)", "penalty-missing-half"),
    (REG, "(lambda_ /", "(1 /", "lambda-hard-coded"),
    (REG, "(lambda_ /", "(0.1 /", "lambda-hard-coded"),
    (REG, "[1:]", "[2:]", "spares-theta-1"),
    (REG, PENALTY, "0", "cost-penalty-left-out"),
    (
        REG,
        f"grad[1:] = grad[1:] + {SLOPE}",
        "grad = grad + theta * lambda_ / m",
        "gradient-penalises-bias",
    ),
    (REG, SLOPE, "lambda_ * theta[1:]", "gradient-penalty-missing-1/m"),
    (REG, SLOPE, PENALTY, "gradient-adds-cost-penalty"),
    (REG, SLOPE, "(lambda_ / m) * sum(theta[1:])", "gradient-penalty-is-one-number"),
    (REG, SLOPE, "0", "gradient-penalty-left-out"),
    (REG, "(1 / m) * (h - y)", "(h - y)", "gradient-missing-1/m"),
    (REG, "m = y.size", "m, temp = y.size, theta\n    temp[0] = 0", "theta-aliased"),
    (
        "ex2 predict",
        "p = sigmoid(np.dot(X, theta))",
        "p = np.dot(X, theta)",
        "threshold-without-sigmoid",
    ),
    ("ex2 predict", "np.where(p >= 0.5, 1, 0)", "p", "returns-probabilities"),
    (TRAIN, "y == c", "y == c + 1", "classes-from-one"),
    (TRAIN, "(y == c), lambda_)", "(y == c), 0)", "lambda-ignored"),
    (TRAIN, "return out", "return out.transpose()", "all-theta-transposed"),
    (TRAIN, "X = np.hstack((np.ones((X.shape[0], 1)), X))", "", "expects-ones-column"),
    (READ, "argmax(axis=0)", "argmax(axis=0) + 1", "labels-off-by-one"),
    (READ, "argmax(axis=0)", "argmax(axis=1)", "argmax-wrong-axis"),
    (READ, "argmax(axis=0)", "max(axis=0)", "max-not-argmax"),
]

# Bugs that nobody listed, each with what can be seen of it.
UNLISTED = [
    (
        "ex2 sigmoid",
        "(1.0 + np.exp(-z))",
        "(1.0 + 2.0**-z)",
        "`g` should be 0.880797, and yours is 0.8",
    ),
    (
        "ex2 sigmoid",
        "np.exp(-z)",
        "np.exp(-np.clip(z, -5, 5))",
        "`g[1, 0]` should be 0.00317268, and yours is 0.00669285",
    ),
    (
        "ex2 sigmoid",
        "1.0 / (1.0 + np.exp(-z))",
        "np.round(1 / (1 + np.exp(-z)), 3)",
        "`g` should be 0.880797, and yours is 0.881",
    ),
    (
        "ex2 sigmoid",
        "1.0 / (1.0 + np.exp(-z))",
        "1 / 1 + np.exp(-z)",
        "`g` should be 0.880797, and yours is 1.13534",
    ),
    (
        "ex2 sigmoid",
        "1.0 / (1.0 + np.exp(-z))",
        "np.full_like(z, 1 / (1 + np.exp(-z)))",
        "not integers",
    ),
    (
        REG,
        "np.log(1 - h)",
        "np.log(np.maximum(1 - h, 0.01))",
        "`J` should be 2.02583, and yours is 1.94949",
    ),
    (
        REG,
        "np.log(h)",
        "np.log(np.maximum(h, 0.01))",
        "`J` should be 1.73025, and yours is 1.64853",
    ),
    (COST, "np.square(errors)", "np.abs(errors)", "`J` should be 2.25781, and yours is 0.96875"),
    (COST, "1 / (2 * m)", "1 / (2 * (m - 1))", "`J` should be 2.25781, and yours is 3.01042"),
    (COST, "1 / (2 * m)", "1 / (2 * X.shape[1])", "`J` should be 2.25781, and yours is 4.51562"),
    (COST, "1 / (2 * m)", "1 / (6 * m)", "0.3333 times"),
    (COST, "return 1 /", "return 0.5 + 1 /", "too large by 0.5"),
    (COST, "return 1 /", "return -1 /", "opposite sign"),
    (
        COST,
        "np.dot(X, theta)",
        "theta[0] + theta[1:].sum() * X[:, 1]",
        "right when there is one feature",
    ),
    (
        DESCENT,
        "alpha / len(X)",
        "alpha / (2 * len(X))",
        "`theta[0]` should be 0.227858, and yours is 0.489848",
    ),
    (
        DESCENT,
        "alpha / len(X)",
        "0.01 / len(X)",
        "`theta[0]` should be 0.227858, and yours is 0.824955",
    ),
    (DESCENT, "range(t.size)", "range(1, t.size)", "`theta[0]` should be 0.227858, and yours is 1"),
    (
        DESCENT,
        "range(0, num_iters)",
        "range(0, num_iters + 1)",
        "`theta[0]` should be 0.227858, and yours is 0.191353",
    ),
    (
        DESCENT,
        "t = new",
        "t = new\n        if i and costs[-1] > costs[-2]: alpha /= 2",
        "yours is 32.2576",
    ),
    (
        DESCENT,
        "t = new",
        "t = new\n        if i and abs(costs[-1] - costs[-2]) < 1e-4: break",
        "yours is an array of shape (2,)",
    ),
    (DESCENT, "t = new", "new = t", "not worked out from the input"),
    (COST, "np.square(errors)", "errors ^ 2", "a power is `**`"),
    ("ex2 predict", "p >= 0.5", "p >= 0", "not worked out from the input"),
    ("ex2 predict", "np.where(p >= 0.5, 1, 0)", "np.r_[p[:-1] >= 0.5, 0]", "only the last entry"),
    (
        NORMALISE,
        "X.mean(axis=0)",
        "np.median(X, axis=0)",
        "`X_norm[1, 0]` should be -0.140028, and yours is 0",
    ),
    (
        NORMALISE,
        "(X - mu) / sigma",
        "X - mu / sigma",
        "`X_norm[1, 0]` should be -0.140028, and yours is -2.23691",
    ),
    (
        "ex1 normal_equation",
        "X.T.dot(X))",
        "X.T.dot(X) + 0.1 * np.eye(X.shape[1]))",
        "`theta[0]` should be -0.102362, and yours is -0.099383",
    ),
    (REG, "np.square(theta[1:])", "np.abs(theta[1:])", "right when λ = 0"),
    (
        REG,
        "np.sum(np.square(theta[1:]))",
        "np.sum(theta[1:]) ** 2",
        "`J` should be 0.821137, and yours is 0.938325",
    ),
    (REG, "np.square(theta[1:])", "np.square(theta[1:-1])", "right when λ = 0"),
    (
        REG,
        "(lambda_ / (2 * m))",
        "(int(lambda_) / (2 * m))",
        "`J` should be 0.922847, and yours is 0.872847",
    ),
    (REG, " - (1 - y) * np.log(1 - h)", "", "`J` should be 0.922847, and yours is 0.813038"),
    (REG, "np.log(1 - h)", "(1 - np.log(h))", "`J` should be 0.922847, and yours is -1.04677"),
    (REG, SLOPE, "(lambda_ / (2 * m)) * theta[1:]", "entry 0 is right"),
    (REG, "    return J, grad", "    grad[0] = 0\n    return J, grad", "only entry 0 differs"),
    (
        REG,
        "(h - y).dot(X)",
        "((h - y) * h * (1 - h)).dot(X)",
        "`grad[0]` should be -0.20642, and yours is -0.0393531",
    ),
    ("ex2 predict", "p >= 0.5", "p >= 0.51", "`labels[0]` should be 1, and yours is 0"),
    ("ex2 predict", "0.5, 1, 0)", "0.5, 1, -1)", "`labels[1]` should be 0, and yours is -1"),
    ("ex2 predict", "0.5, 1, 0)", "0.5, 0, 1)", "`labels[1]` should be 0, and yours is 1"),
    (TRAIN, "y == c", "y != c", "No row is right. For each class, does the optimiser get labels"),
    (TRAIN, "disp=0", "disp=0, maxfun=1", "not worked out from the input"),
    (
        TRAIN,
        "(y == c), lambda_)",
        "(y == c), 3 * lambda_)",
        "That is close. Is `lambda_` passed on as it is",
    ),
    (READ, "argmax(axis=0)", "argmax(axis=0) % 10", "`labels[19]` should be 12, and yours is 2"),
    (READ, "argmax(axis=0)", "argmin(axis=0)", "`labels[0]` should be 0, and yours is 1"),
    (
        READ,
        "np.ones(len(X)), X.T",
        "np.zeros(len(X)), X.T",
        "`labels[3]` should be 3, and yours is 0",
    ),
    (READ, "P.argmax", "(P > 0.5).argmax", "`labels[3]` should be 3, and yours is 0"),
]


def edited(grade, where, old, new):
    name, function = where.split()
    source = LINEAR if name == "ex1" else LOGISTIC
    assert old in source
    return grade(name, source.replace(old, new), only=function)


@pytest.mark.parametrize("name", ["ex1", "ex2", "ex2_reg", "ex3"])
def test_the_unedited_work_is_right(grade, name):
    result = grade(name, LINEAR if name == "ex1" else LOGISTIC)
    assert (result.score, named(result)) == (100, set())


@pytest.mark.parametrize(("where", "old", "new", "mistake"), LISTED, ids=[row[3] for row in LISTED])
def test_a_listed_mistake_is_named(grade, where, old, new, mistake):
    result = edited(grade, where, old, new)
    assert not result.full_marks and named(result) == {mistake}
    [complaint] = result.complaints()
    if complaint.convention:
        assert complaint.message.startswith("Your mathematics is right, but the marks need")
    else:
        assert complaint.message.startswith("Your ") and "?" in complaint.message


@pytest.mark.parametrize(
    ("where", "old", "new", "clue"), UNLISTED, ids=[row[2] for row in UNLISTED]
)
def test_another_bug_loses_points_and_gets_no_name(grade, where, old, new, clue):
    result = edited(grade, where, old, new)
    assert not result.full_marks and named(result) == set()
    assert clue and clue in first(result).message


def test_two_mistakes_get_two_complaints(grade):
    result = grade("ex1", LINEAR.replace("(2 * m)", "m").replace("alpha / len(X)", "alpha"))
    assert [check.mistake for check in result.complaints()] == [
        "cost-missing-half",
        "step-missing-1/m",
    ]


def test_a_real_attempt_with_a_constant_answer_is_shown_its_answer(grade):
    work = "def predict(theta, X):\n    return 1 / (1 + 2 ** -(X @ theta)) >= 0"
    result = grade("ex2", work, only="predict")
    assert (result.score, first(result).status) == (0, "failed")
    assert "0" in first(result).evidence.expected and "0" not in first(result).evidence.actual


def test_a_cost_that_passes_when_rounded_costs_the_descent_nothing(grade):
    cost = "1 / (2 * m) * np.sum(np.square(errors))"
    assert grade("ex1", LINEAR.replace(cost, f"round({cost}, 4)")).score == 100


def test_a_transposed_result_is_called_so(grade):
    assert "transposed" in first(edited(grade, NORMALISE, "return out,", "return out.T,")).message


def test_a_failed_gradient_lists_its_entries(grade):
    result = edited(grade, REG, "    return J, grad", "    grad[0] = 0\n    return J, grad")
    [entries] = [check.evidence.entries for check in result.checks if check.kind == "gradient"]
    assert [entry.name for entry in entries if not entry.agrees] == ["grad[0]"]


def test_a_failed_property_is_shrunk(grade):
    result = edited(grade, REG, "np.square(theta[1:])", "np.square(theta)")
    evidence = next(c.evidence for c in result.checks if c.kind == "property" and c.evidence)
    assert evidence.shrunk and evidence.inputs["X"] == "[[1, 0],\n [1, 0]]"


@pytest.mark.parametrize(
    ("where", "old", "new", "note"),
    [
        (
            REG,
            "    grad = (1",
            "    temp = theta\n    temp[0] = 0\n    grad = (1",
            "changes the caller's `theta`",
        ),
        (REG, "m = y.size", "m = len(y)", None),
        ("ex2 predict", "p >= 0.5", "p > 0.5", "exactly 0.5"),
        (
            "ex2 predict",
            "np.where(p >= 0.5, 1, 0)",
            "[q >= 0.5 for q in p]",
            "loops over the examples",
        ),
        ("ex2 predict", "np.where(p >= 0.5, 1, 0)", "__import__('pandas').Series(p >= 0.5)", None),
        (NORMALISE, "return out,", "import pandas\n    return pandas.DataFrame(out),", None),
    ],
)
def test_what_costs_nothing(grade, where, old, new, note):
    result = edited(grade, where, old, new)
    assert result.full_marks
    assert any(note in text for text in result.notes) if note else result.notes == ()
