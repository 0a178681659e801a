"""Faults of the kinds that real work has: several at once, a missing line, a number written in."""

import textwrap

import pytest

from grader.grading.report import html, words
from tests.support import first

START = "import numpy as np\nfrom scipy.special import expit as sigmoid\n"
# The assignment, the function, and its code. Each line that ends in `#!` must be a suspect.
FAULTS = {
    "two factors, of which neither helps alone": ("ex1", "compute_cost", """
        def compute_cost(X, y, theta):
            misses = X @ theta - y
            total = np.sum(misses) ** 2  #!
            half = 0.5
            return half * total * len(y)  #!
    """),
    "a wrong value behind a crash": ("ex2", "cost_function", """
        def cost_function(theta, X, y):
            h = sigmoid(X @ theta)
            slopes = X @ (h - y)  #!
            losses = y * np.log(h) - (1 - y) * np.log(1 - h)  #!
            return -np.mean(losses), slopes / len(y)
    """),
    "one slip made twice": ("ex1", "feature_normalize", """
        def feature_normalize(X):
            columns = range(X.shape[1])
            mu = np.array([X[j].mean() for j in columns])  #!
            sigma = np.array([X[j].std() for j in columns])  #!
            return (X - mu) / sigma, mu, sigma
    """),
    "two changes on one line": ("ex2_reg", "cost_function_reg", """
        def cost_function_reg(theta, X, y, lambda_):
            m, h = len(y), sigmoid(X @ theta)
            loss = -np.mean(y * np.log(h) + (1 - y) * np.log(1 - h))
            extra = lambda_ / 2 * m * np.sum(theta ** 2)  #!
            grad = (X.T @ (h - y) + lambda_ * np.r_[0, theta[1:]]) / m
            return loss + extra, grad
    """),
    "a block outside its loop": ("ex2", "predict", """
        def predict(theta, X):
            labels = np.zeros(len(X))
            for i, row in enumerate(X):
                score = row @ theta
            chance = sigmoid(score)  #!
            if chance >= 0.5:
                labels[i] = 1
            return labels
    """),
    "a size in a constant": ("ex1", "compute_cost", """
        def compute_cost(X, y, theta):
            guesses = X @ theta
            squares = (guesses - y) ** 2
            total = np.sum(squares)
            return total / 94  #!
    """),
    "a single feature": ("ex1", "compute_cost", """
        def compute_cost(X, y, theta):
            m = len(y)
            guesses = theta[0] + theta[1] * X[:, 1]  #!
            misses = guesses - y
            squares = misses * misses
            total = np.sum(squares)
            return total / (2 * m)
    """),
    "a plain return": ("ex2", "predict", """
        def predict(theta, X):
            z = X @ theta
            p = sigmoid(z)
            return p  #!
    """),
    "a reciprocal by a call": ("ex1", "normal_equation", """
        def normal_equation(X, y):
            gram = np.dot(X.T, X)
            undone = pow(gram, -1)  #!
            return np.dot(np.dot(undone, X.T), y)
    """),
}  # fmt: skip
MISSING = {
    "a return": ("ex2", "predict", "after", """
        def predict(theta, X):
            labels = []
            for row in X:
                if row @ theta >= 0:
                    labels.append(1)
                else:
                    labels.append(0)  #!
    """),
    "an update": ("ex1", "gradient_descent", "after", """
        def gradient_descent(X, y, theta, alpha, num_iters):
            history = []
            for _ in range(num_iters):
                theta = theta - alpha * X.T @ (X @ theta - y) / len(y)
                cost = np.mean((X @ theta - y) ** 2) / 2  #!
            return theta, history
    """),
}  # fmt: skip
POSITION = """
    def cases(draw):
        marks = sorted(draw.integer(0, 20) for _ in range(draw.in_turn([5, 4, 0, 6])))
        return dict(marks=marks, least=draw.integer(3, 15))
    ex.task("work", takes=["marks", "least"], returns=dict(found=int)).matches(cases, points=1)
"""
FIRST_TO_PASS = """
    def work(marks, least):
        if len(marks) == 0:
            return 0
        found = marks[0]
        for mark in marks:
            if mark >= least:
                found = mark
                break
        return found
"""


def graded(grade, name, function, code):
    """The first complaint, and the numbers of the lines that were marked in the code."""
    source = START + textwrap.dedent(code)
    marked = [n for n, line in enumerate(source.splitlines(), 1) if line.endswith("#!")]
    result = grade(name, source.replace("  #!", ""), only=function)
    return result, first(result), marked


@pytest.mark.parametrize("kind", FAULTS)
def test_each_faulty_line_is_a_suspect(grade, kind):
    _, lead, faulty = graded(grade, *FAULTS[kind])
    assert set(faulty) <= {place.line for place in lead.suspects}
    assert not lead.convention


@pytest.mark.parametrize("kind", MISSING)
def test_a_missing_statement_is_said_to_be_missing(grade, kind):
    name, function, side, code = MISSING[kind]
    result, lead, [line] = graded(grade, name, function, code)
    said = f"Something is missing {side} {name}.py, line {line}"
    assert words.where_to_look(lead)[0].startswith(said)
    assert f"Something is missing {side}</strong> {name}.py, line {line}" in html.report(result)


@pytest.mark.parametrize(
    ("lacking", "said"),
    [
        ("            break\n", "missing after hw.py, line 9"),
        ("    if len(marks) == 0:\n        return 0\n", "missing before hw.py, line 4"),
    ],
    ids=["a break", "a guard"],
)
def test_a_missing_way_out_is_found(authored, lacking, said):
    lead = first(authored(POSITION, FIRST_TO_PASS)(lacking, ""))
    assert any(said in line for line in words.where_to_look(lead))


@pytest.mark.parametrize(("kind", "part"), [("a size in a constant", "94"), ("a single feature", "1")])  # fmt: skip
def test_a_number_that_is_written_in_is_underlined(grade, kind, part):
    _, lead, [line] = graded(grade, *FAULTS[kind])
    assert (lead.suspects[0].line, lead.clues[0].part) == (line, part)


def test_a_missing_factor_is_laid_to_the_sum_and_not_to_the_count(grade):
    code = """
        def compute_cost(X, y, theta):
            m = len(y)
            misses = X @ theta - y
            J = np.sum(misses ** 2) / m  #!
            return J
    """
    _, lead, [line] = graded(grade, "ex1", "compute_cost", code)
    assert lead.suspects[0].line == line


@pytest.mark.parametrize("product", ["X.T @ (h - y)", "np.dot(X.T, h - y)", "X.T.dot(h - y)"])
def test_a_missing_factor_underlines_all_that_it_scales(grade, product):
    code = f"""
        def cost_function(theta, X, y):
            h = sigmoid(X @ theta)
            J = -np.mean(y * np.log(h) + (1 - y) * np.log(1 - h))
            grad = {product}
            return J, grad
    """
    assert graded(grade, "ex2", "cost_function", code)[1].clues[0].part == product


def test_a_search_for_several_faults_repeats_exactly(grade):
    fault = FAULTS["a wrong value behind a crash"]
    assert graded(grade, *fault)[0].to_dict() == graded(grade, *fault)[0].to_dict()
