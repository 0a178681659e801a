"""Files and functions are found under the names that people give them."""

import json
import shutil

import pytest

from grader import GradeError
from grader.submission.naming import Names
from tests.support import ROOT, first, marks, notebook, reference, run, save

ONE = "def computeCost(X, y, theta):\n    return ((theta[0] + theta[1] * X[:, 1] - y) ** 2).mean() / 2\n"
MANY = "def computeCostMulti(X, y, theta):\n    return ((X @ theta - y) ** 2).mean() / 2\n"
DESCENT = """from {cost} import {cost}
def {name}(X, y, theta, alpha, num_iters):
    history = []
    for _ in range(num_iters):
        theta = theta - alpha * X.T @ (X @ theta - y) / len(y)
        history.append({cost}(X, y, theta))
    return theta, history
"""
COURSE = {
    "ex1.py": "from computeCost import computeCost\nfrom gradientDescent import gradientDescent",
    "computeCost.py": ONE,
    "computeCostMulti.py": MANY,
    "gradientDescent.py": DESCENT.format(cost="computeCost", name="gradientDescent"),
    "gradientDescentMulti.py": DESCENT.format(cost="computeCostMulti", name="gradientDescentMulti"),
    "featureNormalize.py": "def featureNormalize(X):\n    return (X - X.mean(0)) / X.std(0), X.mean(0), X.std(0)",
    "normalEqn.py": "import numpy as np\ndef normalEqn(X, y):\n    return np.linalg.pinv(X) @ y",
}


def test_the_courses_layout_is_graded_as_one_notebook_is(grade):
    assert grade("ex1", COURSE).score == 100
    for one, many in ((ONE, MANY), (MANY.replace("Multi", ""), ONE.replace("Cost", "CostMulti"))):
        apart = grade("ex1", {"computeCost.py": one, "computeCostMulti.py": many})
        assert marks(apart) == marks(grade("ex1", {"a.ipynb": notebook(one, many)}))


@pytest.mark.parametrize("without", ["", "ex1.py"])
def test_the_courses_layout_with_no_path(tmp_path, without):
    save(tmp_path, {name: code for name, code in COURSE.items() if name != without})
    assert json.loads(run("ex1", "--json", cwd=tmp_path).stdout)["score"] == 100


def test_two_assignments_in_one_folder(grade):
    files = {f"{name}.py": reference(name) for name in ("ex2", "ex2_reg")}
    files["ex2_reg.py"] = files["ex2_reg.py"].replace(">= 0", ">= 0.5").split("def gradient_d")[0]
    files["ex2.py"] += "def cost_function_reg(theta, X, y, lambda_):\n    return 1 / 0"
    assert grade("ex2", files).score == 100
    assert first(grade("ex2_reg", files)).place.file == "ex2_reg.py"


@pytest.mark.parametrize(
    "names", [("Sigmoid", "CostFunction", "PREDICT"), ("_sigmoid", "costfunction", "pre_dict_")]
)
def test_case_and_underscores_do_not_matter(grade, names):
    work = reference("ex2")
    for old, new in zip(("sigmoid", "cost_function", "predict"), names, strict=True):
        work = work.replace(f"{old}(", f"{new}(")
    assert grade("ex2", work).score == 100
    assert marks(grade("ex2", work, only=names[1])) == {"cost_function": 55}
    assert grade("ex2", work.replace("-np.asarray", "np.asarray")).score == 86


def test_the_exact_name_comes_first(grade):
    assert grade("ex2", reference("ex2") + "def _predict(z):\n    return z >= 0").score == 100
    assert first(grade("ex2", "Predict = [0, 1]", only="predict")).status == "not_attempted"


def test_one_name_defined_in_two_ways_is_still_refused(grade):
    with pytest.raises(GradeError, match="both define `computeCostMulti`"):
        grade("ex1", {"a.py": MANY, "b.py": MANY.replace("/ 2", "")})


@pytest.mark.parametrize(
    ("assignment", "yes", "no"),
    [
        (
            "hw1",
            ["hw1 (1).py", "HW_01.ipynb", "Homework 1.py", "Copy of hw1.py"],
            ["hw10.py", "hw2 (1).py", "show1.py"],
        ),
        (
            "ex2",
            ["Exercise 2 (1).ipynb", "ex-2_final.py"],
            ["ex2_reg.py", "ex2 regularized.py", "index2.py"],
        ),
        ("ex2_reg", ["Ex2Reg.py", "exercise2_regularized.py"], ["ex2.py"]),
        ("k_means", ["KMeans (2).py", "k-means copy.ipynb"], ["kmeansplus.py", "means.py"]),
    ],
)
def test_which_files_name_an_assignment(assignment, yes, no):
    names = Names(assignment, [], [name for name in ("ex2", "ex2_reg") if name != assignment])
    assert [name for name in yes + no if names.is_assignment(name)] == yes


def test_a_renamed_copy_of_any_assignment_is_found(tmp_path):
    shutil.copytree(ROOT / "examples/network/assignments", tmp_path / "assignments")
    shutil.copy(tmp_path / "assignments/backprop/backprop.py", tmp_path)
    shutil.copy(
        ROOT / "examples/network/solutions/backprop/backprop.py", tmp_path / "backprop (1).py"
    )
    assert run("backprop", cwd=tmp_path).returncode == 0


def test_another_exercises_function_is_not_taken_for_the_missing_one(grade):
    files = {
        "Exercise-8/main.py": "def costFunctionRe(a, b, c, d):\n    return a",
        "Exercise-2/main.py": "def reg_cost(theta, X, y, lambda_):\n    return theta",
    }
    assert "rename `reg_cost` (Exercise-2/main.py" in first(grade("ex2_reg", files)).message
