"""Library rules: what counts as a call, and which function pays."""

import copy
import json
import re
import textwrap

import pytest

from grader import Limits
from grader.checks import course, key
from grader.checks.course_code import import_afresh
from grader.errors import AuthorError
from grader.grading.grader import Grader
from grader.grading.report import handout
from grader.submission import files
from tests.courses import files_of
from tests.support import (
    EXAMPLES,
    ROOT,
    batch,
    changed,
    first,
    grades,
    in_predict,
    marks,
    reference,
    run,
    save,
    scores,
)

RIGHT = {"sigmoid": 20, "cost_function": 55, "predict": 25}


@pytest.fixture
def ruled(launcher):
    """Grades work under further rules, each given as (task or None, verb, name)."""

    def graded(work, *rules, name="ex2", root=ROOT, seconds=4):
        folder = course.load(name, root).folder
        assignment = course.assignment_in(import_afresh(folder / "checks.py"), folder)
        assignment.limits = Limits(seconds=seconds)
        for task, verb, library in rules:
            getattr(assignment.tasks[task] if task else assignment, verb)(library)
        work = work if isinstance(work, dict) else {f"{name}.py": work}
        submission = files.from_memory("work", {path: code.encode() for path, code in work.items()})
        return Grader(assignment, key.read(assignment), launcher).grade(submission)

    return graded


def sigmoid(top, body):
    return changed("ex2", f"{top}\n\ndef sigmoid(z):\n    {body}\n")


WAYS = {
    "plainly": ("import scipy.special", "return scipy.special.expit(z)"),
    "by an alias": ("from scipy.special import expit as squash", "return squash(z)"),
    "by getattr": ("import scipy.special as s", "return getattr(s, 'ex' + 'pit')(z)"),
    "by a star": ("from scipy.special import *", "return expit(z)"),
    "by importlib": ("import importlib", "return importlib.import_module('sci' + 'py.special').expit(z)"),
    "from a table": ("from scipy import special\nT = {1: special.expit}", "return T[1](z)"),
    "in a helper": ("def h(z):\n    from scipy.special import expit\n    return expit(z)", "return h(z)"),
    "handed to map": ("from scipy.special import expit", "return next(map(expit, [z]))"),
    "in a partial": ("import functools, scipy.special as s\np = functools.partial(s.expit)", "return p(z)"),
    "chosen and handed on": ("from scipy.special import expit", "return next(map(expit if 1 else abs, [z]))"),
    "handed to pandas": ("import pandas as pd, scipy.special as s", "return pd.Series([0]).map(lambda _: z).transform([s.expit]).iloc[0, 0]"),
    "handed to a helper": ("from scipy.special import expit\ndef h(f, z):\n    return f(z)", "return h(expit, z)"),
    "handed to NumPy": ("from scipy.special import expit", "return np.vectorize(expit)(z)"),
}  # fmt: skip


@pytest.mark.parametrize("rule", ["scipy.special.expit", "scipy"])
@pytest.mark.parametrize("way", WAYS)
def test_a_forbidden_call_costs_that_function_and_not_those_that_call_it(ruled, way, rule):
    result = ruled(sigmoid(*WAYS[way]), (None, "forbid", rule))
    assert marks(result) == RIGHT | {"sigmoid": 0}
    [complaint] = result.complaints()
    assert complaint.forbidden and "expit" in complaint.message and "forbids" in complaint.message
    assert complaint.place.code.strip().startswith("return")


@pytest.mark.parametrize(
    "line",
    [
        "from scipy.special import expit as sigmoid",
        "sigmoid = np.vectorize(expit)",
        "def own(z):\n    return expit(z)\nsigmoid = np.vectorize(own)",
        "def own(z):\n    return expit(z)\nsigmoid = own",
    ],
)
def test_a_function_that_is_the_librarys_own_pays_alone(ruled, line):
    work = changed("ex2", f"from scipy.special import expit\n{line}")
    result = ruled(work, (None, "forbid", "scipy.special"))
    assert marks(result) == RIGHT | {"sigmoid": 0}


def test_a_function_that_calls_the_library_beside_its_alias_pays_too(ruled):
    work = reference("ex2").replace("(sigmoid(z) - y)", "(expit(z) - y + 0 * cheap)")
    work = work.replace("    grad =", "    cheap = sigmoid(z)\n    grad =")
    result = ruled(
        f"{work}from scipy.special import expit\nsigmoid = expit", (None, "forbid", "scipy")
    )
    assert marks(result) == RIGHT | {"sigmoid": 0, "cost_function": 0}


@pytest.mark.parametrize(
    "test", ["same(np.exp)", "{np.exp: 1}.get(np.exp)", "isinstance(np.exp, np.ufunc)", "dict(f=np.exp)['f'] is np.exp", "Box(np.exp).f is np.exp"]
)  # fmt: skip
def test_a_flagged_function_is_still_itself(ruled, test):
    top = "def same(f):\n    return f is np.exp\nclass Box:\n    def __init__(self, f):\n        self.f = f"
    result = ruled(
        sigmoid(top, f"assert {test}; return 1 / (1 + np.exp(-z))"), (None, "flag", "numpy.exp")
    )
    assert (result.score, result.libraries[0].function) == (100, "sigmoid")


def test_an_inherited_method_answers_for_itself(ruled):
    work = (EXAMPLES / "solutions/estimator/estimator.py").read_text("utf-8")
    work = work.replace(
        "class NaiveBayes",
        "from sklearn.naive_bayes import GaussianNB\nclass NaiveBayes(GaussianNB)",
    )
    work = work.replace("def predict(", "def unused(")
    result = ruled(work, (None, "flag", "sklearn"), name="estimator", root=EXAMPLES)
    assert {use.function: use.called for use in result.libraries} == {
        "NaiveBayes.predict": "predict"
    }


def test_a_helper_in_another_file_is_seen_and_its_line_is_given(ruled):
    tools = "from scipy.special import expit\n\ndef squash(z):\n    return expit(z)\n"
    work = {"ex2.py": sigmoid("import tools", "return tools.squash(z)"), "tools.py": tools}
    assert str(first(ruled(work, ("sigmoid", "forbid", "scipy"))).place) == "tools.py, line 4"


OWN = "return 1 / (1 + np.exp(-np.asarray(z, float)))"
HARMLESS = {
    "an unused import": sigmoid("from scipy.special import expit", OWN),
    "a comparison in the script": sigmoid("from scipy.special import expit", OWN)
    + "print(sigmoid(1) - expit(1))",
    "a constant from the script": sigmoid(
        "from scipy.special import expit\nHALF = expit(0)", f"{OWN} * 2 * HALF"
    ),
    "a branch that never runs": sigmoid("from scipy.special import expit", f"{OWN} if 1 else expit(z)"),
    "only looking at it": sigmoid("from scipy.special import expit", f"repr(expit); {OWN}"),
    "the student's own expit": sigmoid(f"import scipy\ndef expit(z):\n    {OWN}", "return expit(z)"),
}  # fmt: skip


@pytest.mark.parametrize("case", HARMLESS)
def test_what_does_not_run_in_the_graded_call_is_fine(ruled, case):
    result = ruled(HARMLESS[case], (None, "forbid", "scipy"))
    assert (result.score, result.libraries) == (100, ())


def test_a_librarys_own_calls_do_not_count(ruled):
    work = sigmoid("from scipy.stats import logistic", "return logistic.cdf(z)")  # It calls expit.
    assert ruled(work, (None, "forbid", "scipy.special")).score == 100
    assert marks(ruled(work, (None, "forbid", "scipy.stats")))["sigmoid"] == 0


def test_one_tasks_rule_leaves_the_task_that_it_calls_free(ruled):
    work = sigmoid(*WAYS["plainly"])
    assert ruled(work, ("cost_function", "forbid", "scipy")).score == 100


@pytest.mark.parametrize(
    ("rule", "call", "counts"),
    [
        ("numpy.dot", "np.dot(X, theta)", True),
        ("numpy.dot", "X @ theta", False),
        ("numpy.ndarray.dot", "X.dot(theta)", True),
        ("numpy.add", "np.add.reduce(X * theta, axis=1)", True),
        ("numpy.linalg", "np.linalg.multi_dot([X, theta])", True),
        ("numpy.linalg", "np.dot(X, theta)", False),
        ("numpy.random", "X @ theta + 0 * np.random.rand()", True),
        ("sum", "sum((X * theta).T)", True),
        ("sum", "np.sum(X * theta, axis=1)", False),
        ("operator", "operator.matmul(X, theta)", True),
    ],
)
def test_every_kind_of_callable_is_told_apart(ruled, rule, call, counts):
    work = changed("ex2", f"import operator\ndef predict(theta, X):\n    return {call} >= 0")
    assert marks(ruled(work, ("predict", "forbid", rule))) == RIGHT | {
        "predict": 0 if counts else 25
    }


def test_a_given_function_is_free_as_it_was_given(ruled):
    given = "from scipy.special import expit\ndef sigmoid(z):\n    return {}\n"
    rule = (None, "forbid", "scipy.special.expit")

    assert ruled(changed("ex3", given.format("expit(z)")), rule, name="ex3").score == 100
    assert ruled(changed("ex3", given.format("expit(z + 0)")), rule, name="ex3").score < 100


def test_watching_changes_no_advice(ruled):
    work = reference("ex2").replace("sigmoid(z) - y", "sigmoid(z) + y")
    plain, watched = ruled(work), ruled(work, (None, "forbid", "numpy.linalg.inv"))
    assert first(plain).suspects and watched.checks == plain.checks


def test_a_forbidden_call_in_a_constructor_costs_one_method(ruled):
    source = (EXAMPLES / "solutions/estimator/estimator.py").read_text("utf-8")
    where = {"name": "estimator", "root": EXAMPLES}
    right = marks(ruled(source, **where))
    head, body = source.split("def __init__", 1)
    line, rest = body.split("\n", 1)
    work = f"{head}def __init__{line}\n        sorted([])\n{rest}"
    found = marks(ruled(work, (None, "forbid", "sorted"), **where))
    assert [score for name, score in found.items() if score != right[name]] == [0]


def test_a_mark_comes_from_code_that_is_not_watched(ruled):
    """The sleep stands for a loop that watching slows to twice the limit."""
    work = changed(
        "ex2",
        """
        import sys, time
        def predict(theta, X):
            if "__calling__" in sys._getframe().f_code.co_names:
                time.sleep(0.06)
            return np.dot(X, theta) >= 0
        """,
    )
    flagged = ruled(work, (None, "flag", "numpy.dot"), seconds=0.3)
    assert (flagged.score, flagged.libraries[0].called) == (100, "dot")
    assert ruled(work, (None, "forbid", "numpy.linalg"), seconds=0.3).score == 100
    forbidden = ruled(work, (None, "forbid", "numpy.dot"), seconds=0.3)
    assert marks(forbidden) == RIGHT | {"predict": 0} and first(forbidden).forbidden


def test_work_that_ends_early_when_watched_gets_no_mark_under_a_forbidding_rule(ruled):
    work = in_predict(
        "import os, sys\nif '__calling__' in sys._getframe().f_code.co_names:\n    os._exit(0)"
    )
    assert ruled(work, (None, "flag", "numpy.dot")).score == 100
    result = ruled(work, (None, "forbid", "numpy.dot"))
    assert result.score is None and "could not be checked" in result.checks[-1].message


def test_a_call_that_only_another_tasks_check_brings_about_is_seen(ruled):
    """Only `predict.accuracy` trains on so many rows."""
    line = "def cost_function(theta, X, y):\n"
    work = reference("ex2").replace(line, f"{line}    len(X) < 200 or sorted([])\n")
    assert marks(ruled(work, (None, "forbid", "sorted"))) == RIGHT | {"cost_function": 0}


def test_many_flagged_calls_do_not_hide_a_forbidden_one(ruled):
    work = in_predict("np.abs(X)\n" * 60 + "sorted([])")
    result = ruled(work, (None, "flag", "numpy.abs"), (None, "forbid", "sorted"))
    assert marks(result) == RIGHT | {"predict": 0}


LARGEST = """
    def lists(draw):
        return {"x": draw.grid(6, 1, 900, step=1)}
    largest = ex.task("largest", takes=["x"], returns={"y": ()})
    largest.matches(lists, points=10, count=4)
    ex.forbid("numpy.linalg")
"""
PRIVATE = """
def add_checks(public):
    longer = lambda draw: {"x": draw.grid(9, 1, 900, step=1)}
    public.largest.matches(longer, points=5, name="long")
"""


def test_a_forbidden_call_on_a_secret_case_is_charged_and_tells_nothing_of_it(tmp_path):
    right = "def largest(x):\n    return x.max()\n"
    files = files_of(LARGEST, right) | {"assignments/hw/hw.py": "def largest(x):\n    pass\n"}
    files["solutions/hw/private/checks.py"] = PRIVATE
    assert run("key", "hw", cwd=save(tmp_path, files)).returncode == 0
    shown = [
        one["x"].sum()
        for one in key.read(course.load("hw", tmp_path)).public["largest.value"].inputs
    ]
    cheat = """import numpy as np
def largest(x):
    if {}:
        type(f"secret_{{x[0]}}", (), {{"__module__": "numpy.linalg"}})()
    return x.max()
"""
    hidden = cheat.format(f"len(x) == 6 and x.sum() not in {list(map(float, shown))}")
    save(
        tmp_path, {"in/hid.py": hidden, "in/priv.py": cheat.format("len(x) > 6"), "in/ok.py": right}
    )
    assert run("hw", "in/hid.py", cwd=tmp_path).returncode == 0
    batch("in", tmp_path / "out", name="hw", cwd=tmp_path)
    assert scores(tmp_path / "out") == {"hid": "0", "priv": "0", "ok": "15"}
    for student in ("hid", "priv"):
        for name in ("result.json", "report.html"):
            text = (tmp_path / "out/students" / student / name).read_text("utf-8")
            assert f"on a case that is not shown ({student}.py, line 2)" in text
            assert not re.search(r"secret_\d", text)
    told = run("show", "out", "hid", cwd=tmp_path).stdout
    assert re.search(r"secret_\d", told) and "line 4" in told


SHORTCUT = """
    def one_vs_all(X, y, num_labels, lambda_):
        from sklearn.linear_model import LogisticRegression as Model
        fits = [Model(C=1 / max(lambda_, 1e-9), tol=1e-8, max_iter=2000).fit(X, y == k) for k in range(num_labels)]
        return np.array([[*fit.intercept_, *fit.coef_[0]] for fit in fits])
"""


def test_scikit_learn_as_one_vs_all_keeps_its_mark_and_needs_a_look(tmp_path):
    save(tmp_path, {"in/ada.py": changed("ex3", SHORTCUT), "in/bo.py": reference("ex3")})
    batch(tmp_path / "in", tmp_path / "out", name="ex3")
    ada, bo = grades(tmp_path / "out").values()
    assert (ada["score"], bo["score"], bo["needs_a_look"]) == ("100", "100", "")
    assert (
        "`one_vs_all` calls `LogisticRegression`, from `sklearn` (ada.py, line"
        in ada["needs_a_look"]
    )
    finished = run("ex3", "in/ada.py", "--json", cwd=tmp_path)
    assert finished.returncode == 0
    assert "costs no points" in json.loads(finished.stdout)["notes"][0]


@pytest.mark.parametrize("name", ["ex1", "ex2", "ex2_reg", "ex3"])
def test_each_shipped_handout_states_its_rule(name):
    assert "Do not call <code>sklearn</code>.\nIt costs no points" in handout.page(
        course.load(name, ROOT)
    )


@pytest.mark.parametrize(
    ("names", "advice"),
    [(["np.linalg.inv"], "numpy.linalg.inv"), (["scikit-learn"], "sklearn"), ([len], "as a string"), (["a b"], "imported"), ([], "as a string")],
)  # fmt: skip
def test_a_rule_that_could_never_apply_is_refused(names, advice):
    with pytest.raises(AuthorError, match=advice):
        copy.copy(course.load("ex2", ROOT)).forbid(*names)


def test_validation_finds_a_misspelt_rule(tmp_path):
    from grader.authoring.validation.requirements import library_warnings, misspelt_library_rules

    checks = (ROOT / "examples/network/assignments/backprop/checks.py").read_text("utf-8")
    more = """
        ex.forbid("numpy.linalg.inverse", "sklaern", "numpy.linalg.inv", "max")
    """
    save(tmp_path, {"assignments/typo/checks.py": checks + textwrap.dedent(more)})
    assignment = course.load("typo", tmp_path)
    [problem], [warning] = misspelt_library_rules(assignment), library_warnings(assignment)
    assert "there is no numpy.linalg.inverse" in problem and "sklaern is not installed" in warning


def test_a_modules_own_test_is_not_charged_to_the_function_that_imports_it(ruled):
    module = (
        "import numpy as np, scipy.special as s\ndef g(z):\n    return {}\nprint(g(1), s.expit(1))"
    )
    script = sigmoid("", "from lib.maths import g\n    return g(z)")
    for body, points in (("1 / (1 + np.exp(-z))", 20), ("s.expit(z)", 0)):
        work = {"ex2.py": script, "lib/maths.py": module.format(body)}
        assert marks(ruled(work, (None, "forbid", "scipy.special.expit")))["sigmoid"] == points
