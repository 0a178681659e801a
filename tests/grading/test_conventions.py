"""Right mathematics, under another name or another way of calling."""

import textwrap

import pytest

from grader import Assignment
from grader.errors import AuthorError
from grader.grading.feedback.search.edits import Slip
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


@pytest.mark.parametrize(
    ("name", "value", "is_data"),
    [("steps", "9", True), ("eps", "0.5", False), ("tiny", "5e-1", False)],
)
def test_a_global_is_pointed_out_unless_it_is_a_small_constant(grade, name, value, is_data):
    code = f"{name} = {value}\ndef sigmoid(z):\n return np.cos(z * {name}) ** 2"
    lead = first(grade("ex2", START + code, only="sigmoid"))
    assert (f"reads the global `{name}`" in lead.message) == is_data


def test_labels_that_only_suit_the_real_data_are_judged_on_it(grade):
    code = """
        def one_vs_all(X, y, K, lambda_):
            A = np.c_[np.ones(len(X)), X]
            out = np.zeros((K, A.shape[1]))
            for k in range(1, 11):
                given = (A, y == k, lambda_)
                out[k % 10] = minimize(lr_cost_function, 0 * A[0], given, "L-BFGS-B", True).x
            return out
    """
    source = START + textwrap.dedent(COST) + textwrap.dedent(code)
    lead = first(grade("ex3", source, only="one_vs_all"))
    assert lead.convention and "from 1 to K with K standing for 0" in lead.message


ANGLES = """
    def cases(draw):
        return dict(angles=draw.grid(4, 0.25, 1.5))
    ex.task("halve", takes=["angles"], returns=dict(out=(4,))).matches(cases, points=1)
"""
HALVE = "def halve(angles):\n    return np.sin(angles / 2)"
DECLARED = """
    ex.convention("expect {} in radians", argument=np.degrees, when=lambda a: a.ndim == 1)
    ex.convention("never mind {}", argument=np.degrees, when=lambda a: a.no_such_thing)
    ex.convention("return {} as an array", result=lambda parts: parts["values"])
"""


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("angles / 2", "np.radians(angles) / 2", "expect `angles` in radians"),
        ("np.sin(angles / 2)", "dict(values=np.sin(angles / 2))", "return `out` as an array"),
    ],
)
def test_a_convention_is_recognised_only_where_it_is_declared(authored, old, new, advice):
    lead = first(authored(ANGLES + DECLARED, HALVE)(old, new))
    assert lead.message == f"Your mathematics is right, but the marks need this change: {advice}."
    assert lead.convention and lead.score == 0
    assert not first(authored(ANGLES, HALVE)(old, new)).convention


def test_the_search_tries_a_declared_step(authored):
    step = '    ex.convention("sort {}", argument=np.flip, step="numpy.sort(_)")'
    reference = "def halve(angles):\n    return np.sort(angles) / 2"
    clues = [
        first(authored(checks, reference)("np.sort(angles)", "angles")).clues[0].kind
        for checks in (ANGLES + step, ANGLES)
    ]
    assert clues == [Slip.MISSING.value, ""]


@pytest.mark.parametrize(
    ("advice", "options", "phrase"),
    [
        ("no name", {"argument": abs}, "needs {}"),
        ("{}", {}, "either argument= or result="),
        ("{}", {"argument": abs, "result": abs}, "either argument= or result="),
        ("{}", {"argument": abs, "when": True}, "when must be"),
        ("{}", {"result": abs, "step": "abs(_)"}, "go with argument="),
        ("{}", {"argument": abs, "step": "abs(x)"}, "with _ for the array"),
        ("{}", {"argument": abs, "judged_by": "f.accuracy"}, "a check above"),
    ],
)
def test_a_faulty_declaration_is_refused(advice, options, phrase):
    with pytest.raises(AuthorError, match=phrase):
        Assignment(__file__, "Homework").convention(advice, **options)
