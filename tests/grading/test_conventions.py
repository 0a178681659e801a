"""Right mathematics, under another name or another way of calling."""

import textwrap

import pytest

from tests.support import first, lost

START = "import numpy as np\nfrom scipy.special import expit\nfrom scipy.optimize import minimize\n"
LOSS = "np.mean(np.logaddexp(0, X @ w) - y * (X @ w))"
SLOPE = "X.T @ (expit(X @ w) - y) / len(y)"
COST = f"""
    def lr_cost_function(w, X, y, lambda_):
        rest = np.r_[0, w[1:]]
        return {LOSS} + lambda_ * rest @ rest / 2 / len(y), {SLOPE} + lambda_ * rest / len(y)
"""
RIGHT = {
    "order": ("ex2", "def predict(rows, w):\n return rows @ w >= 0", "in the order `(w, rows)`"),
    "name and order": (
        "ex1",
        "def how_bad(w, y, X):\n return np.mean((X @ w - y) ** 2) / 2",
        "rename `how_bad` (ex1.py, line 4) to `compute_cost`; and put its parameters in the order `(X, y, w)`",
    ),
    "a second function": (
        "ex2",
        f"def cost_function(w, X, y):\n return {LOSS}\ndef slopes(X, y, w):\n return {SLOPE}",
        "get `grad` by calling your `slopes` (ex2.py, line 6), and end with `return J, grad`",
    ),
    "a column": (
        "ex1",
        "def compute_cost(X, y, w):\n return np.sum((X @ w.reshape(-1, 1) - y) ** 2) / 2 / len(X)",
        "expect `y` to be 1-D",
    ),
    "pandas": (
        "ex1",
        "def normal_equation(X, y):\n return np.linalg.pinv(X.to_numpy()) @ y.to_numpy()",
        "not pandas tables",
    ),
    "a global": (
        "ex1",
        "data = np.ones((40, 2))\nrows = data.shape[0]\ndef compute_cost(X, y, w):\n return np.sum((X @ w - y) ** 2) / 2 / rows",
        "instead of reading the global `rows` (ex1.py, line 5)",
    ),
    "ones added": (
        "ex2",
        "def predict(theta, X):\n return np.c_[np.ones(len(X)), X] @ theta >= 0",
        "add no column of ones to `X`",
    ),
    "ones expected": (
        "ex3",
        "def predict_one_vs_all(all_theta, X):\n return (X @ all_theta.T).argmax(1)",
        "add the column of ones to `X` yourself",
    ),
    "examples as columns": (
        "ex2",
        "def predict(theta, X):\n return theta @ X >= 0",
        "expect `X` the other way round",
    ),
    "one result more": (
        "ex2",
        "def predict(theta, X):\n return expit(X @ theta), X @ theta >= 0",
        "return `labels` alone",
    ),
    "a result between": (
        "ex2",
        f"def cost_function(w, X, y):\n return {LOSS}, X @ w, {SLOPE}",
        "return only 2 results, in this order: `return J, grad`",
    ),
    "matrices": (
        "ex1",
        "def compute_cost(X, y, w):\n return np.sum(np.power(X * w.T - y, 2)) / (2 * len(X))",
        "not `np.matrix`",
    ),
    "fewer results": (
        "ex1",
        "def normalize(X):\n return (X - X.mean(0)) / X.std(0)",
        "to `feature_normalize`; and have it also return `mu` and `sigma`",
    ),
    "labels from 1": (
        "ex3",
        textwrap.dedent(COST)
        + "def one_vs_all(X, y, K, lambda_):\n A = np.c_[np.ones(len(X)), X]\n"
        " return [minimize(lr_cost_function, 0 * A[0], (A, y == k, lambda_), jac=True).x for k in range(1, K + 1)]",
        "count the labels in `y` from 0",
    ),
}


@pytest.mark.parametrize("kind", RIGHT)
def test_the_first_sentence_says_what_to_change(grade, kind):
    name, code, change = RIGHT[kind]
    lead = first(grade(name, START + code))
    assert lead.message.startswith("Your mathematics is right") and change in lead.message
    assert lead.convention and lead.score == 0 and ". " not in lead.message


def test_the_bug_behind_a_convention_is_found(grade):
    code = "def compute_cost(theta, X, y):\n miss = X @ theta - y\n return miss @ miss / 2 * len(y)"
    lead = first(grade("ex1", START + code))
    assert "in the order `(X, y, theta)`" in lead.message and "is right" not in lead.message
    assert "multiplies by m" in lead.message and lead.place.line == 6


def test_of_two_functions_the_one_that_gives_the_answers_is_to_be_renamed(grade):
    code = f"def cost_function(w, X, y):\n return {LOSS}, {SLOPE}\n" + textwrap.dedent(COST)
    lead = first(grade("ex2_reg", START + code.replace("lr_cost_function", "objective")))
    assert "rename `objective`" in lead.message and "`cost_function` " not in lead.message


def test_one_function_is_not_offered_for_two_tasks(grade):
    said = lost(grade("ex1", START + RIGHT["fewer results"][1]))
    assert {check.partition(".")[0] for check, text in said.items() if "`normalize`" in text} == {
        "feature_normalize"
    }


@pytest.mark.parametrize(
    "code",
    [
        "def normal_equation(X, y):\n return (X.T @ X) ** -1 @ X.T @ y",
        "def feature_normalize(X):\n return (X - X.mean()) / X.std(0), X.mean(), X.std(0)",
    ],
)
def test_a_slip_is_not_taken_for_a_convention(grade, code):
    """Each would be right for an `np.matrix`, or for a table."""
    lead = first(grade("ex1", START + code))
    assert not lead.convention and lead.place.line == 5


def test_a_global_that_is_no_data_is_not_taken_for_a_size(grade):
    code = "LOUD = SETTINGS.loud\ndef predict(theta, X):\n if LOUD:\n  print(X)\n return X @ theta >= 0"
    lead = first(grade("ex2", START + code))
    assert not lead.convention and "SETTINGS" in lead.message
