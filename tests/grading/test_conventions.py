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
ONE_VS_ALL = (
    "def one_vs_all(X, y, K, lambda_):\n A = np.c_[np.ones(len(X)), X]\n"
    " return [minimize({}, 0 * A[0], (A, y == k, lambda_), 'L-BFGS-B', True).x for k in range({})]"
)
DESCENT = (
    "def gradient_descent(X, y, w, {0}alpha, steps):\n history = []\n for _ in range(steps):\n"
    "  w = w - alpha * X.T @ {1}(X, y, w) / len(y)\n  history.append(np.mean({1}(X, y, w) ** 2) / 2)\n"
    " return w, history"
)
FEWER_RESULTS = "def normalize(X):\n return (X - X.mean(0)) / X.std(0)"
# The assignment, the code, the change that is named, and the code with just that change made.
RIGHT = {
    "order": (
        "ex2",
        "def predict(rows, w):\n return rows @ w >= 0",
        "in the order `(w, rows)`",
        "def predict(w, rows):\n return rows @ w >= 0",
    ),
    "name and order": (
        "ex1",
        "def how_bad(w, y, X):\n return np.mean((X @ w - y) ** 2) / 2",
        "rename `how_bad` (ex1.py, line 4) to `compute_cost`; and put its parameters in the order `(X, y, w)`",
        "def compute_cost(X, y, w):\n return np.mean((X @ w - y) ** 2) / 2",
    ),
    "a second function": (
        "ex2",
        f"def cost_function(w, X, y):\n return {LOSS}\ndef slopes(X, y, w):\n return {SLOPE}",
        "get `grad` by calling your `slopes` (ex2.py, line 6), and end with `return J, grad`",
        f"def cost_function(w, X, y):\n return {LOSS}, slopes(X, y, w)\ndef slopes(X, y, w):\n return {SLOPE}",
    ),
    "a column": (
        "ex1",
        "def compute_cost(X, y, w):\n return np.sum((X @ w.reshape(-1, 1) - y) ** 2) / 2 / len(X)",
        "expect `y` to be 1-D",
        "def compute_cost(X, y, w):\n return np.sum((X @ w.reshape(-1, 1) - y[:, None]) ** 2) / 2 / len(X)",
    ),
    "pandas": (
        "ex1",
        "def normal_equation(X, y):\n return np.linalg.pinv(X.to_numpy()) @ y.to_numpy()",
        "not pandas tables",
        "def normal_equation(X, y):\n return np.linalg.pinv(X) @ y",
    ),
    "a global": (
        "ex1",
        "data = np.ones((40, 2))\nrows = data.shape[0]\ndef compute_cost(X, y, w):\n return np.sum((X @ w - y) ** 2) / 2 / rows",
        "instead of reading the global `rows` (ex1.py, line 5)",
        "def compute_cost(X, y, w):\n rows = X.shape[0]\n return np.sum((X @ w - y) ** 2) / 2 / rows",
    ),
    "ones added": (
        "ex2",
        "def predict(theta, X):\n return np.c_[np.ones(len(X)), X] @ theta >= 0",
        "add no column of ones to `X`",
        "def predict(theta, X):\n return X @ theta >= 0",
    ),
    "ones expected": (
        "ex3",
        "def predict_one_vs_all(all_theta, X):\n return (X @ all_theta.T).argmax(1)",
        "add the column of ones to `X` yourself",
        "def predict_one_vs_all(all_theta, X):\n return (np.c_[np.ones(len(X)), X] @ all_theta.T).argmax(1)",
    ),
    "examples as columns": (
        "ex2",
        "def predict(theta, X):\n return theta @ X >= 0",
        "expect `X` the other way round",
        "def predict(theta, X):\n return theta @ X.T >= 0",
    ),
    "one result more": (
        "ex2",
        "def predict(theta, X):\n return expit(X @ theta), X @ theta >= 0",
        "return `labels` alone",
        "def predict(theta, X):\n return X @ theta >= 0",
    ),
    "a result between": (
        "ex2",
        f"def cost_function(w, X, y):\n return {LOSS}, X @ w, {SLOPE}",
        "return only 2 results, in this order: `return J, grad`",
        f"def cost_function(w, X, y):\n return {LOSS}, {SLOPE}",
    ),
    "matrices": (
        "ex1",
        "def compute_cost(X, y, w):\n return np.sum(np.power(X * w.T - y, 2)) / (2 * len(X))",
        "not `np.matrix`",
        "def compute_cost(X, y, w):\n return np.sum(np.power(X @ w.T - y, 2)) / (2 * len(X))",
    ),
    "labels from 1": (
        "ex3",
        textwrap.dedent(COST) + ONE_VS_ALL.format("lr_cost_function", "1, K + 1"),
        "count the labels in `y` from 0",
        textwrap.dedent(COST) + ONE_VS_ALL.format("lr_cost_function", "K"),
    ),
    "a separate bias": (
        "ex2",
        "def predict(X, w, b):\n return expit(X @ w + b) >= 0.5",
        "give it the parameters `(theta, X)`; take the bias and the weights as one array, `theta`",
        "def predict(theta, X):\n return expit(X @ theta) >= 0.5",
    ),
    "a separate bias, and a gradient in pieces": (
        "ex2",
        "def total_loss(X, y, w, b):\n return np.mean(np.logaddexp(0, X @ w + b) - y * (X @ w + b))\n"
        "def slopes(X, y, w, b):\n miss = expit(X @ w + b) - y\n return miss.mean(), X.T @ miss / len(y)",
        "as one array, `grad`, with the bias's first",
        f"def cost_function(w, X, y):\n return {LOSS}, slopes(X, y, w)\ndef slopes(X, y, w):\n return {SLOPE}",
    ),
    "a gradient in a group of pieces": (
        "ex2",
        "def cost_function(X, y, w, b):\n z = X @ w + b\n miss = expit(z) - y\n"
        " return np.mean(np.logaddexp(0, z) - y * z), dict(dw=X.T @ miss / len(y), db=miss.mean())",
        "as one array, `grad`, with the bias's first",
        f"def cost_function(w, X, y):\n return {LOSS}, {SLOPE}",
    ),
    "its own functions as arguments": (
        "ex1",
        "def miss(X, y, w):\n return X @ w - y\n" + DESCENT.format("miss_of, ", "miss_of"),
        "call `miss` itself, in place of `miss_of`",
        "def miss(X, y, w):\n return X @ w - y\n" + DESCENT.format("", "miss"),
    ),
}


@pytest.mark.parametrize("kind", RIGHT)
def test_the_first_sentence_names_a_change_that_gives_full_marks(grade, kind):
    name, code, change, changed = RIGHT[kind]
    lead = first(grade(name, START + code))
    assert lead.message.startswith("Your mathematics is right") and change in lead.message
    assert lead.convention and lead.score == 0 and ". " not in lead.message
    assert grade(name, START + changed, only=lead.function).full_marks


def test_with_a_result_lacking_only_the_rest_is_called_right(grade):
    lead = first(grade("ex1", START + FEWER_RESULTS))
    assert lead.message.startswith("Your `X_norm` is right, but the marks need more: rename")
    assert "have it also return `mu` and `sigma`" in lead.message


def test_right_values_that_fail_another_check_are_not_called_right(authored):
    checks = f"""
    def cases(draw):
        return dict(angles=draw.grid(4, 0.25, 1.5))
    task = ex.task("halve", takes=["angles"], returns=dict(out=(4,)))
    task.matches(cases, points=1)
    task.unchanged(cases, points=1)
    {DECLARED}"""
    in_place = "angles *= np.pi / 360\n    return np.sin(angles)"
    lead = first(authored(checks, HALVE)("return np.sin(angles / 2)", in_place))
    assert lead.message.startswith("It gives the right values, but the marks need at least")


def said_of(result, function):
    return next(check for check in result.complaints() if check.function == function)


def test_a_caller_is_run_with_a_helper_that_shares_its_convention(grade):
    code = """
        def compute_cost(X, y, w):
            return np.sum(np.square(X * w.T - y)) / (2 * len(X))
        def gradient_descent(X, y, w, alpha, steps):
            history = []
            for _ in range(steps):
                w = w - alpha * np.matrix((X * w.T - y).T * X) / len(X)
                history.append(compute_cost(X, y, w))
            return w, history
    """
    said = said_of(grade("ex1", START + textwrap.dedent(code)), "gradient_descent")
    assert said.message.startswith("Your mathematics is right") and "`np.matrix`" in said.message


def test_a_check_may_use_a_helper_that_follows_a_convention(grade):
    code = textwrap.dedent(COST).replace("lr_cost_function", "objective")
    said = said_of(grade("ex3", START + code + ONE_VS_ALL.format("objective", "1, K + 1")), "one_vs_all")  # fmt: skip
    assert said.message.startswith("Your mathematics is right") and "from 0" in said.message


def test_a_bug_is_found_in_the_caller_of_a_helper_with_a_convention(grade):
    code = """
        def compute_cost(w, X, y):
            return np.mean((X @ w - y) ** 2) / 2
        def gradient_descent(X, y, w, alpha, steps):
            history = []
            for _ in range(steps):
                w = w + alpha * X.T @ (X @ w - y) / len(y)
                history.append(compute_cost(w, X, y))
            return w, history
    """
    said = said_of(grade("ex1", START + textwrap.dedent(code)), "gradient_descent")
    assert "w = w + alpha" in said.suspects[0].code


def test_a_caller_that_follows_the_stub_is_not_blamed_for_its_helper(grade):
    code = """
        def compute_cost(w, X, y):
            return np.mean((np.dot(X, w) - y) ** 2) / 2
        def gradient_descent(X, y, w, alpha, steps):
            history = []
            for _ in range(steps):
                w = w - alpha * X.T @ (X @ w - y) / len(y)
                history.append(compute_cost(X, y, w))
            return w, history
    """
    result = grade("ex1", START + textwrap.dedent(code))
    assert "gradient_descent" not in [check.function for check in result.complaints()]


@pytest.mark.parametrize(
    "code",
    [
        "def predict(theta, X, threshold):\n return expit(X @ theta) >= threshold",
        "def predict(theta, b, X):\n return X @ theta + b >= 0",
    ],
)
def test_no_fault_is_found_with_an_argument_that_was_made_up(grade, code):
    lead = first(grade("ex2", START + code))
    assert "but it is called as `predict(theta, X)`" in lead.message and not lead.suspects


def test_two_functions_are_not_advised_to_call_each_other(grade):
    code = f"""
        def cost(w, X, y):
            return {LOSS}
        def gradient(w, X, y):
            steps = np.eye(len(w)) * 1e-5
            return np.array([cost(w + d, X, y) - cost(w - d, X, y) for d in steps]) / 2e-5
    """
    message = first(grade("ex2", START + textwrap.dedent(code))).message
    assert "is right, but the marks need more" in message and "by calling" not in message


def test_a_wrong_cost_is_searched_beside_a_right_gradient(grade):
    code = f"def cost(w, X, y):\n wrong = -{LOSS}\n return wrong\ndef gradient(w, X, y):\n return {SLOPE}"
    lead = first(grade("ex2", START + code))
    assert "rename `cost` " in lead.message and "would not be right yet" in lead.message
    assert lead.suspects[0].line == 5


def test_a_wrong_function_with_a_separate_bias_gets_its_line(grade):
    code = (
        "def compute_cost(X, y, w, b):\n guess = X @ w - b\n return np.mean((guess - y) ** 2) / 2"
    )
    lead = first(grade("ex1", START + code))
    assert "whose entry 0 is the bias" in lead.message and lead.suspects[0].line == 5


def test_the_simpler_function_is_not_offered_beside_a_wrong_fuller_one(grade):
    code = f"""
        def cost(w, X, y):
            return {LOSS}
        def with_penalty(w, X, y, strength):
            extra = strength * np.sum(w[1:] ** 2) / len(y)
            return cost(w, X, y) + extra
    """
    lead = first(grade("ex3", START + textwrap.dedent(code)))
    assert "rename `with_penalty`" in lead.message and lead.suspects[0].line == 8


def test_a_result_that_cannot_be_judged_is_not_said_to_be_lacking(grade):
    code = "def one_vs_all(X, y, lambda_, num_labels):\n return np.ones((num_labels, X.shape[1] + 1)) * lambda_ + y[0]"
    said = said_of(grade("ex3", START + code), "one_vs_all")
    assert "in the order" in said.message
    assert "also return" not in said.message and "not be right" not in said.message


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
    said = lost(grade("ex1", START + FEWER_RESULTS))
    assert {check.partition(".")[0] for check, text in said.items() if "`normalize`" in text} == {
        "feature_normalize"
    }


@pytest.mark.parametrize(
    "code",
    [
        "def normal_equation(X, y):\n return (X.T @ X) ** -1 @ X.T @ y",
        "def normal_equation(X, y):\n return np.dot(pow(np.dot(X.T, X), -1), np.dot(X.T, y))",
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
        ("{}", {"argument": abs, "pieces": 0}, "pieces must be"),
        ("{}", {"argument": abs, "pieces": 2, "step": "abs(_)"}, "do not go with pieces="),
        ("{}", {"result": abs, "step": "abs(_)"}, "go with argument="),
        ("{}", {"argument": abs, "step": "abs(x)"}, "with _ for the array"),
        ("{}", {"argument": abs, "judged_by": "f.accuracy"}, "a check above"),
    ],
)
def test_a_faulty_declaration_is_refused(advice, options, phrase):
    with pytest.raises(AuthorError, match=phrase):
        Assignment(__file__, "Homework").convention(advice, **options)
