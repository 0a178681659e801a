"""Harmless habits are free, and a fault on an edge costs only that edge."""

import pytest

from tests.support import ASSIGNMENTS, changed, first, in_predict, marks, reference

ROUNDING = """
def rounded(f):
    def inner(*arguments):
        result = f(*arguments)
        if isinstance(result, tuple):
            return tuple(np.round(part, PLACES) for part in result)
        return np.round(result, PLACES)
    return inner
"""


def all_rounded(name, places=4):
    work = reference(name).replace("\ndef ", "\n@rounded\ndef ")
    return ROUNDING.replace("PLACES", str(places)) + work


@pytest.mark.parametrize(
    "line",
    [
        "breakpoint()",
        "import sys; sys.setrecursionlimit(5)",
        "import pdb; pdb.set_trace()",
        "display(X, raw=True)",
        "import sys; sys.stdout.reconfigure(encoding='utf-8'); sys.stdout.flush()",
        "import sys; sys.stdout.buffer.write(b'x')",
        "get_ipython().system('clear')",
    ],
)
def test_a_leftover_line(grade, line):
    assert grade("ex2", in_predict(line)).score == 100


@pytest.mark.parametrize(("name", "places"), [*((name, 4) for name in ASSIGNMENTS), ("ex2", 5)])
def test_every_result_may_be_rounded(grade, name, places):
    result = grade(name, all_rounded(name, places), feedback="brief")
    assert (result.complaints(), result.score, result.bonus) == ([], 100, result.max_bonus)


@pytest.mark.parametrize("slip", ["1.02 * X.T @ (", "0.005 + X.T @ ("])
def test_rounding_hides_no_wrong_gradient(grade, slip):
    result = grade("ex2", all_rounded("ex2").replace("X.T @ (", slip), only="cost_function")
    assert {c.id: c.status for c in result.checks}["cost_function.gradient"] == "failed"


def test_three_places_are_too_few(grade):
    assert marks(grade("ex2", all_rounded("ex2", 3)))["sigmoid"] < 20


STEP = "        theta = theta - alpha * gradient\n"
EDGES = {
    "a lone float has no shape": ("ex2", "def sigmoid(z):\n", "    z.shape\n", "sigmoid", 3.3, "single number"),
    "nor a length": ("ex2", "def sigmoid(z):\n", "    len(z)\n", "sigmoid", 3.3, "single number"),
    "integer z": ("ex2", "def sigmoid(z):\n", "    z *= 1.0\n", "sigmoid", 1.1, "integer"),
    "integer X": ("ex1", "def feature_normalize(X):\n", "    X /= 1\n", "feature_normalize", 1.4, "integer"),
    "a progress print": ("ex1", STEP, "        step % (num_iters // 10) or print(step)\n", "gradient_descent", 8.75, "fewer than ten"),
    "a look at the tenth cost": ("ex2_reg", STEP, "        history[9]\n", "gradient_descent_reg", 2.2, "fewer than ten"),
}  # fmt: skip


@pytest.mark.parametrize("edge", EDGES)
def test_a_fault_on_an_edge_costs_only_that_edge(grade, edge):
    name, after, line, function, loss, words = EDGES[edge]
    result = grade(name, reference(name).replace(after, after + line, 1))
    lost = {
        f.name: round(f.max_score - f.score, 2) for f in result.functions if f.score < f.max_score
    }
    [complaint] = result.complaints()
    assert lost == {function: loss} and words in complaint.message


def test_being_right_only_on_an_edge_earns_nothing(grade):
    result = grade(
        "ex2", changed("ex2", "import math\ndef sigmoid(z):\n    return 1 / (1 + math.exp(-z))")
    )
    assert marks(result)["sigmoid"] == 0 and first(result).mistake == "sigmoid-scalars-only"
