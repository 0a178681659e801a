"""The files that learners really hand in."""

import pytest

from grader import GradeError
from tests.support import ROOT, changed, first, marks, notebook, reference

IMPORT = "import numpy as np\n"
SIGMOID = "def sigmoid(z):\n    return 1 / (1 + np.exp(-z))\n"
COST = '''def costFunction(theta, X, y):
    """The cost."""
    h = sigmoid(X.dot(theta))
    J = -np.mean(y * np.log(h) + (1 - y) * np.log(1 - h))
    return J, (h - y).dot(X) / y.size
'''
PREDICT = 'def predict(theta, X):\n    """Labels."""\n    return sigmoid(X.dot(theta)) >= 0.5\n'
CLEAN = IMPORT + SIGMOID + COST + PREDICT
# Without its decorator, this `predict` would be wrong.
DECORATED = (
    f"{IMPORT}{SIGMOID}def at(edge):\n    return lambda f: lambda *given: f(*given) >= edge\n"
    f"{COST}@at(\n    0.5\n)\n{PREDICT.replace(' >= 0.5', '')}"
)
WITHOUT_COST = {"sigmoid": 20, "cost_function": 0, "predict": 25}
TRAP = "open('ran', 'w').write('x'); import os; os._exit(1)\n"

AS_IF_CLEAN = {
    "missing data": {
        "a.py": f"{IMPORT}data = np.loadtxt('C:/me/ex2data1.txt')\nX, y = data[:, :2], data[:, 2]\nm = len(y)\n{CLEAN}print(costFunction(np.zeros(3), X, y))"
    },
    "notebook": {
        "Exercise 2 (1).ipynb": notebook("# Title", IMPORT, SIGMOID, "sigmoid(0)", COST, PREDICT)
    },
    "plots and input": {
        "a.py": f"import matplotlib.pyplot as plt\n{CLEAN}plt.plot([1])\nplt.show()\ninput('Enter')\n{TRAP}"
    },
    "early exit": {"a.py": f"import sys\nsys.exit()\n{CLEAN}"},
    "magics": {
        "a.ipynb": notebook(
            f"%matplotlib inline\n!pip install x\n{IMPORT}",
            f"%%time\n{SIGMOID}",
            "%%bash\ndef predict(\n",
            COST + "%timeit sigmoid(1)",
            PREDICT,
        )
    },
    "pylab": {"a.ipynb": notebook("%pylab inline", SIGMOID.replace("np.", ""), COST, PREDICT)},
    "pylab's linear algebra": {
        "a.ipynb": notebook("%pylab", "ONE = det(inv(eye(2)))", CLEAN.replace("1 / (", "ONE / ("))
    },
    "timed": {"a.ipynb": notebook("%time A = 2\nB = %time A - 1", CLEAN.replace("1 / (", "B / ("))},
    "popular stub": {
        "exercise2.ipynb": notebook(
            f"{IMPORT}import utils\ngrader = utils.Grader()",
            "?pyplot.plot",
            "pyplot.plot?",
            SIGMOID,
            "grader[1] = sigmoid\ngrader.grade()",
            COST,
            PREDICT,
        ),
        "utils.py": f"from submission import Base\n{TRAP}class Grader(Base):\n    pass\n",
    },
    "utils with broken imports": {
        "a.py": IMPORT + "import utils\n" + (COST + PREDICT).replace("sigmoid(", "utils.sigmoid("),
        "utils.py": f"import sys, nonesuch, numpy as np\nfrom submission import Base\n{TRAP}{SIGMOID}",
    },
    "a function to a file": {
        "sigmoid.py": IMPORT + SIGMOID,
        "costFunction.py": f"{IMPORT}from sigmoid import sigmoid\n{COST}",
        "predict.py": f"from sigmoid import *\n{PREDICT}",
        "ex2.py": f"from predict import predict\nfrom costFunction import costFunction\n{TRAP}",
    },
    "a package": {
        "ex2.py": f"{IMPORT}from lib import maths\nfrom lib.maths import squash as sigmoid\n{COST}"
        + PREDICT.replace("sigmoid(", "maths.squash("),
        "lib/__init__.py": TRAP,
        "lib/maths.py": IMPORT + SIGMOID.replace("sigmoid", "squash"),
    },
    "python 2 in the script": {
        "a.py": f"{IMPORT}print 'start'\n{SIGMOID}for i in range(3):\n    print i\n{COST}{PREDICT}print 'a', 1"
    },
    "defined twice": {
        "a.py": f"def predict(theta, X):\n    return X +\n{SIGMOID.replace('-z', 'z')}{CLEAN}"
    },
    "script reuses a name": {
        "a.py": f"{CLEAN}predict = predict(theta, X)\nfor sigmoid in range(3):\n    {TRAP}"
    },
    "built-up constant": {
        "a.py": CLEAN.replace(">= 0.5", ">= T['a'] + sum(L) + G")
        + f"T = {{}}\nT['a'] = 0.2\nL = []\nfor i in range(9):\n    if i == 2:\n        break\n    L.append(0.1)\n    {TRAP}def setup():\n    global G\n    G = 0.1\nsetup()"
    },
    "a constant used again below": {
        "a.py": "t = 0.5\n" + CLEAN.replace(">= 0.5", ">= t") + f"for t in (0.1, 0.9):\n    {TRAP}"
    },
    "a constant corrected below": {
        "a.py": "t = 0.9\n" + CLEAN.replace(">= 0.5", ">= t") + "t = 0.5"
    },
    "a built-in used again below": {
        "a.py": CLEAN.replace("y.size", "sum(1 for _ in y)") + "sum = 0"
    },
    "an object set up by its methods": {
        "a.py": "import argparse\np = argparse.ArgumentParser()\np.add_argument('-t', default=0.5)\nA = p.parse_args()\n"
        + CLEAN.replace(">= 0.5", ">= A.t")
    },
    "a default from missing data": {
        "a.py": f"{IMPORT}X = np.loadtxt('no.txt')\n" + CLEAN.replace("theta, X):", "theta, X=X):")
    },
    "an indented import": {"a.py": f"import os\n {CLEAN}"},
    "a star import below": {
        "a.py": "from math import exp\nfrom numpy import *\n" + CLEAN.replace("np.exp", "exp")
    },
    "a function given again as a lambda": {
        "a.py": CLEAN.replace("-z", "z") + "sigmoid = np.vectorize(lambda z: 1 / (1 + np.exp(-z)))"
    },
    "results kept under a function's name": {
        "a.py": f"{CLEAN}predict = p\npredict = predict(t, X).T\npredict = np.array(predict)"
    },
    "a constant scaled below": {"a.py": "t = 0.5\n" + CLEAN.replace(">= 0.5", ">= t") + "t *= 2"},
    "a folder named like a library": {"a.py": CLEAN, "numpy/notes.txt": ""},
    "a stray return below": {"a.py": f"{CLEAN}print(1)\nreturn"},
    "prose below": {"a.py": f"{CLEAN}returned to the teacher on Monday"},
    "a NaN in an output": {
        "a.ipynb": notebook(CLEAN).replace('"source"', '"outputs": [NaN], "source"')
    },
    "a sigmoid that overflows": {
        "a.py": CLEAN.replace("1 / (1 + np.exp(-z))", "np.exp(z) / (1 + np.exp(z))")
    },
    "a third result": {"a.py": CLEAN.replace("/ y.size", "/ y.size, h")},
    "errors switched on": {"a.py": CLEAN.replace('"""The cost."""', "np.seterr(all='raise')")},
    "guarded imports": {
        "a.py": f"try:\n    import cupy as np\nexcept ImportError:\n    import numpy as np\n{SIGMOID}{COST}if __name__ == '__main__':\n    {TRAP}{PREDICT}"
    },
    "annotations and decorators": {
        "a.py": CLEAN.replace("def sigmoid(z)", "@np.vectorize\ndef sigmoid(z: pd.Series)")
    },
    "a library's sigmoid": {
        "a.py": f"{IMPORT}from scipy.special import expit as sigmoid\n{COST}{PREDICT}"
    },
    "an untouched stub beside the work": {
        "ex2.py": (ROOT / "assignments/ex2/ex2.py").read_text("utf-8"),
        "ex2.ipynb": notebook(CLEAN),
    },
    "copies that agree": {
        "ex2.py": CLEAN,
        "ex2 (1).py": "# a copy\n" + CLEAN,
        ".ipynb_checkpoints/ex2.py": CLEAN.replace("-z", "z"),
    },
    "other exercises beside it": {"ex2/main.py": CLEAN, "ex4/main.py": CLEAN.replace("0.5", "0.9")},
}


@pytest.mark.parametrize("kind", AS_IF_CLEAN)
def test_graded_as_if_clean(grade, tmp_path, kind):
    result = grade("ex2", AS_IF_CLEAN[kind], folder=tmp_path)
    assert (result.score, result.complaints()) == (100, [])
    assert list(tmp_path.rglob("ran")) == []


COMMENTED = f"# café 機械学習 θ\n{CLEAN}"
SAVED = {
    "BOM": COMMENTED.encode("utf-8-sig"),
    "CRLF": COMMENTED.replace("\n", "\r\n").encode(),
    "CR": COMMENTED.replace("\n", "\r").encode(),
    "UTF-16": COMMENTED.encode("utf-16"),
    "Windows-1252": COMMENTED.encode("cp1252", "ignore"),
    "Shift JIS": COMMENTED.encode("shift_jis", "ignore"),
    "tabs": COMMENTED.replace("    ", "\t").encode(),
    "tabs among spaces": COMMENTED.replace("    J =", "\tJ =").encode(),
    "no last newline": COMMENTED.rstrip().encode(),
    "a notebook named .py": notebook(CLEAN).encode("utf-8-sig"),
}


@pytest.mark.parametrize("way", SAVED)
def test_however_it_is_saved(grade, way):
    assert grade("ex2", SAVED[way]).score == 100


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("    return J,", "    print J\n    return J,", "That is Python 2"),
        ("theta, X, y):", "theta, X, y)", "expected ':'"),
        ("X.dot(theta))\n    J", "X.dot(theta)\n    J", "never closed"),
        ('"""The cost."""', '"""The cost.', "syntax error"),
        ("    J =", "  J =", "indent"),
        ("    return J,", "return J,", "outside the function"),
        ("def costFunction", " def costFunction", "indent"),
        ("    return J,", "    break\n    return J,", "outside loop"),
        ("def costFunction", "    def costFunction", "indent"),
        ("def costFunction", "costFunction", "syntax error"),
        ("def costFunction", "df costFunction", "syntax error"),
        ("def costFunction", "defcostFunction", "syntax error"),
        ("def costFunction", "def cost function", "syntax error"),
        (
            "def costFunction(theta, X, y):",
            "function [J, g] = costFunction(theta, X, y)",
            "syntax error",
        ),
        ("    J =", "J =", "outside the function"),
        ("J = -", "J = −", "invalid character '−' (U+2212). Pasting"),
        ("    J =", "\xa0   J =", "U+00A0. That is an invisible character"),
    ],
)
@pytest.mark.parametrize("work", [CLEAN, DECORATED], ids=["plain", "decorated"])
def test_a_syntax_error_costs_its_function(grade, work, old, new, phrase):
    result = grade("ex2", work.replace(old, new))
    assert marks(result) == WITHOUT_COST
    [complaint] = result.complaints()
    assert phrase in complaint.message and complaint.place.line >= 4


def test_an_at_sign_that_begins_a_line_need_not_be_a_decorator(grade):
    documented = CLEAN.replace("The cost.", "The cost.\n@param theta: the weights\n@deprecated\n")
    assert marks(grade("ex2", documented.replace("X, y):", "X, y)"))) == WITHOUT_COST
    product = CLEAN.replace("sigmoid(X.dot(theta)) >= 0.5", "(X\n@theta >= 0)")
    assert grade("ex2", f"{product}def unused():\n    print 'done'\n").score == 100


def test_a_decorator_with_no_def_below_it_spoils_no_later_function(grade):
    work = CLEAN.replace("def costFunction(theta, X, y):", "@np.vectorize")
    assert marks(grade("ex2", work)) == WITHOUT_COST


def test_so_it_does_below_a_decorator_of_several_lines(grade):
    work = CLEAN.replace(
        "def costFunction(", "@np.errstate(\n    all='ignore'\n)\ndef costFunction(("
    )
    result = grade("ex2", work)
    assert marks(result) == WITHOUT_COST and "syntax error" in first(result).message


@pytest.mark.parametrize(
    "line",
    ["%run sigmoid.py", "import sys\nsys.path.append('./src/lib')\nfrom more import sigmoid"],
)
def test_other_ways_to_a_sibling(grade, line):
    files = {
        "a.ipynb": notebook(IMPORT, line, COST, PREDICT),
        "sigmoid.py": IMPORT + SIGMOID,
        "src/lib/more.py": IMPORT + SIGMOID,
    }
    assert grade("ex2", files, path="a.ipynb").score == 100


def test_the_stubs_given_function_is_no_rival(grade):
    stub = (ROOT / "assignments/ex3/ex3.py").read_text("utf-8")
    result = grade("ex3", {"ex3.py": stub, "ex3.ipynb": notebook(reference("ex3"))})
    assert (result.score, result.notes) == (100, ())


def test_a_lesser_file_that_disagrees_is_mentioned(grade):
    result = grade("ex2", {"new.py": CLEAN, "old.py": SIGMOID.replace("-z", "z")})
    assert (
        result.score == 100 and "old.py has another `sigmoid`; the one in new.py" in result.notes[0]
    )


def test_a_notebook_gives_cell_and_line(grade):
    work = notebook("# Title", IMPORT, SIGMOID, COST.replace("y.size", "y.sise"), PREDICT)
    assert "a.ipynb, cell 4, line 5" in first(grade("ex2", {"a.ipynb": work})).message


def test_the_popular_stub_untouched(grade):
    work = """import numpy as np
def computeCostMulti(X, y, theta):
    J = 0
    return J
def gradientDescentMulti(X, y, theta, alpha, num_iters):
    theta = theta.copy()
    return theta, [computeCostMulti(X, y, theta) for i in range(num_iters)]
def featureNormalize(X):
    return X.copy(), np.zeros(X.shape[1]), np.zeros(X.shape[1])
def normalEqn(X, y):
    return np.zeros(X.shape[1])
"""
    result = grade("ex1", work)
    assert result.score == 0 and {check.status for check in result.checks} == {"not_attempted"}
    one_variable = "def computeCost(X, y, theta):\n    return np.mean((X @ theta - y) ** 2) / 2"
    assert grade("ex1", work + one_variable).score == 25


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("X = X.astype(np.float)", "removed `np.float`: write `float`"),
        ("np.mat(X)", "removed `np.mat`"),
        ("np.asscalar(y[:1])", "removed `np.asscalar(a)`"),
        ("xrange(3)", "write `range`"),
        ("from scipy.optimize import minimize; minimize(np.sum, np.zeros((2, 1)))", "must be 1-D"),
        ("float(X[:1, :2])", ".item()"),
    ],
)
def test_a_library_change_is_named(grade, line, phrase):
    result = grade("ex2", CLEAN.replace('"""The cost."""', line))
    assert marks(result) == WITHOUT_COST and phrase in first(result).message


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        (
            "h = sigmoid(X @ theta)\n    return -(y.T @ np.log(h) + (1 - y).T @ np.log(1 - h))[0, 0] / len(y), X.T @ (h - y) / len(y)",
            "`theta` and `y` to be 1-D, and not a 2-D array of one column",
        ),
        (
            "h = sigmoid(X * theta)\n    return -(y.T * np.log(h) + (1 - y).T * np.log(1 - h)) / len(y), X.T * (h - y) / len(y)",
            "not `np.matrix`: vectors are 1-D",
        ),
    ],
)
def test_needs_columns(grade, body, phrase):
    result = grade("ex2", f"{CLEAN}def costFunction(theta, X, y):\n    {body}")
    assert marks(result) == WITHOUT_COST
    assert phrase in first(result).message and first(result).convention


def test_the_cost_alone_earns_its_points(grade):
    result = grade(
        "ex2", CLEAN.replace("return J, (h", "return J\ndef gradient(h, y, X):\n    return (h")
    )
    assert marks(result) == {"sigmoid": 20, "cost_function": 30, "predict": 25}
    assert "`return J, grad`" in first(result).message


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("costFunction(", "cost(", "rename `cost` (ex2.py, line 4) to `cost_function`"),
        ("costFunction(theta, X, y)", "costFunction(X, y, theta)", "in the order `(theta, X, y)`"),
        ("(theta, X, y):", "(a, b, c):\n    X, theta, y = a, b, c", "in the order `(b, a, c)`"),
        ("(theta, X, y):", "(theta, X, y, m):", "give it the parameters `(theta, X, y)`."),
        ("(theta, X, y):", "(theta, X, y, m):\n    y = y[:m]", "work out `m` inside it, from `X`"),
        (
            "return J, (h - y).dot(X) / y.size",
            "return (h - y).dot(X) / y.size, J",
            "in the stub's order: `return J, grad`",
        ),
    ],
)
def test_other_names_and_orders(grade, old, new, phrase):
    result = grade("ex2", CLEAN.replace(old, new))
    assert marks(result) == WITHOUT_COST and phrase in first(result).message


@pytest.mark.parametrize(
    "script", ["m = 100", "m = len(np.loadtxt('absent.txt'))", "m = int(input())", ""]
)
def test_a_global_is_named_with_its_line(grade, script):
    result = grade("ex2", CLEAN.replace("y.size", "m") + script)
    assert marks(result)["cost_function"] < 55 and marks(result)["predict"] == 25
    assert "global `m`" in first(result).message and first(result).place.line == 8


@pytest.mark.parametrize(
    ("files", "phrase"),
    [
        (
            {"ex2.py": CLEAN, "ex2.ipynb": notebook(CLEAN.replace("0.5", "0.6"))},
            "ex2.ipynb and ex2.py",
        ),
        ({"ex2.ipynb": notebook(CLEAN)[:-9]}, "not a notebook"),
        ({"ex2.py": "{\\rtf1 def}"}, "formatted document"),
        ({"ex2.py": "#" * 1_000_001}, "1,000,000 characters"),
        ({"notes.txt": ""}, "no .py file"),
    ],
)
def test_what_cannot_be_read_says_why(grade, files, phrase):
    with pytest.raises(GradeError, match=phrase):
        grade("ex2", files)


def test_a_notebook_full_of_images(grade):
    image = f'"outputs": [{{"data": {{"image/png": "{"A" * 30_000_000}"}}}}], "source"'
    assert grade("ex2", {"a.ipynb": notebook(CLEAN).replace('"source"', image)}).score == 100


@pytest.mark.parametrize(("name", "mark"), [("ex2", 86), ("ex2_reg", 80), ("ex3", 88)])
def test_a_wrong_sigmoid_is_paid_for_once(grade, name, mark):
    result = grade(name, changed(name, SIGMOID.replace("-z", "z")))
    [complaint] = result.complaints()
    assert (result.score, result.bonus) == (mark, result.max_bonus)
    assert complaint.mistake == "sigmoid-sign" and "np.exp(z)" in complaint.place.code
    assert any("graded with a correct one" in note for note in result.notes)


@pytest.mark.parametrize(
    ("code", "mark"),
    [
        ("def sigmoid(z):\n    return z", 80),
        ("def sigmoid(z):\n    return (", 80),
        ("def sigmoid(z):\n    while True: pass", 80),
        ("def sigmoid(z):\n    return np.array([1 / (1 + np.exp(-x)) for x in z])", 100),
        ("from not_handed_in import sigmoid", 100),
        ("", 100),
    ],
)
def test_a_given_function_costs_points_only_if_it_was_broken(grade, code, mark):
    work = reference("ex2_reg").replace("def sigmoid", "def unused")
    assert grade("ex2_reg", f"{work}\n{code}", seconds=0.5).score == mark


@pytest.mark.parametrize("call", ["sigmoid(z=X.dot(theta))", "sigmoid(X.dot(theta), False)"])
def test_the_stand_in_takes_any_call(grade, call):
    work = CLEAN.replace("exp(-z)", "exp(z)").replace("sigmoid(z)", "sigmoid(z, slope=False)")
    result = grade("ex2", work.replace("sigmoid(X.dot(theta))", call))
    assert marks(result) == {"sigmoid": 6, "cost_function": 55, "predict": 25}


def test_the_stand_in_is_in_no_traceback(grade):
    work = CLEAN.replace("exp(-z)", "exp(z)").replace("return sigmoid(X.dot(theta))", "sigmoid('')")
    [place] = grade("ex2", work).complaints()[-1].evidence.traceback
    assert "sigmoid('')" in place.code


def test_a_helper_that_alters_its_argument_is_pointed_out(grade):
    work = """
    clean = cost_function_reg
    def cost_function_reg(theta, X, y, lambda_):
        answer = clean(theta, X, y, lambda_)
        theta[0] = 0
        return answer
    """
    result = grade("ex2_reg", changed("ex2_reg", work))
    assert result.score == 100 and "`cost_function_reg`, which changes" in first(result).message


def test_the_better_mark_is_kept(grade):
    mirrored = CLEAN.replace("exp(-z)", "exp(z)").replace("sigmoid(X", "sigmoid(-X")
    assert marks(grade("ex2", mirrored)) == {"sigmoid": 6, "cost_function": 55, "predict": 25}


@pytest.mark.parametrize(
    "body", ["return np.mean((X @ theta - y) ** 2)", "return (", "raise NotImplementedError"]
)
def test_a_faulty_cost_leaves_the_descents_steps_their_marks(grade, body):
    result = grade("ex1", changed("ex1", f"def compute_cost(X, y, theta):\n    {body}"))
    assert marks(result)["gradient_descent"] >= 30
    assert [check.function for check in result.complaints()] == ["compute_cost"]


def test_a_faulty_trainer_leaves_prediction_its_marks(grade):
    assert (
        marks(grade("ex3", reference("ex3").replace("np.array(rows)", "rows +")))[
            "predict_one_vs_all"
        ]
        == 25
    )
