"""A wrong helper costs no right caller, lets no wrong one pass, and gives nothing away."""

import gzip
import json

import msgspec
import numpy as np
import pytest

from grader.checks.recording import HelperAnswers
from grader.runner.protocol import RecordedCall
from grader.runner.worker.helper_calls import describe
from tests.courses import files_of
from tests.support import batch, first, grades, marks, reference, run, save

CHECKS = """
def data(draw):
    return {"w": draw.grid(3, -2, 2), "X": draw.grid((7, 3), -2, 2)}
cost = ex.task("cost", takes=["w", "X"], returns={"J": ()})
cost.matches(data, points=10)
descend = ex.task("descend", takes=["w", "X"], returns={"history": (20,)})
descend.matches(data, points=20)
gain = ex.task("gain", takes=["w", "X"], returns={"g": ()})
gain.matches(data, points=30)
"""
RIGHT = """
def cost(w, X):
    return np.mean((X @ w) ** 2) / 2
def descend(w, X):
    history = []
    for _ in range(20):
        w = w - 0.05 * X.T @ (X @ w) / 7
        history.append(cost(w, X))
    return history
def gain(w, X):
    history = descend(w, X)
    return history[0] - history[-1]
"""
BODY = "return np.mean((X @ w) ** 2) / 2"
BROKEN = {
    "wrong": "return np.mean((X @ w) ** 2)",
    "raises": "return np.mean((w @ X) ** 2) / 2",
    "syntax error": "return np.mean((X @ w) ** ) / 2",
    "not attempted": "raise NotImplementedError",
    "constant": "return 0.0",
    "alters its argument": "w *= 2; return w @ w",
    "ends Python": "import os; os._exit(0)",
}
RIGHT_CALLERS = [
    ("cost(w, X))", "cost(X=X, w=w))"),
    ("cost(w, X))", "cost(list(w), X))"),
    ("cost(w, X))", "cost(w, X).item())"),
    ("w = w - 0.05 * X.T @ (X @ w) / 7", "w = (np.eye(3) - X.T @ X / 140) @ w"),
    ("    history = []", "    history = []; print(cost(w, X), cost(0 * w, X))"),
]
WRONG_CALLERS = [
    ("0.05 *", "0.051 *"),
    ("cost(w, X))", "cost(w, X) * 1.01)"),
    ("cost(w, X))", "cost(w, X[:-1]))"),
    ("cost(w, X))", "cost(w[::-1], X))"),
    ("history.append(cost(w, X))", "history.insert(0, cost(w, X))"),
    ("    history = []", "    return [cost(w, X)] * 20"),
]


@pytest.fixture
def graded(authored):
    return authored(CHECKS, RIGHT)


def test_however_the_helper_is_broken_it_alone_pays(graded):
    for kind, body in BROKEN.items():
        result = graded(BODY, body)
        assert marks(result) == {"cost": 0, "descend": 20, "gain": 30}, kind
        assert [check.function for check in result.complaints()] == ["cost"]
        assert "`descend` and `gain` were graded with a correct one" in " ".join(result.notes)


def test_a_right_caller_may_be_written_in_other_ways(graded):
    for edit in RIGHT_CALLERS:
        assert marks(graded(BODY, BROKEN["wrong"], *edit))["descend"] == 20, edit


def test_a_wrong_caller_loses_its_own_points_and_no_others(graded):
    for edit in WRONG_CALLERS:
        result = graded(*edit, feedback="off")
        assert marks(result) == {"cost": 10, "descend": 0, "gain": 30}, edit
        for kind in ("wrong", "not attempted"):
            result = graded(BODY, BROKEN[kind], *edit, feedback="off")
            assert marks(result) == {"cost": 0, "descend": 0, "gain": 30}, edit


def test_a_loss_beside_a_wrong_helper_is_never_said_to_be_the_callers_own(graded):
    result = graded(BODY, BROKEN["wrong"], "cost(w, X))", "cost(w, X) + 1)")
    assert [check.function for check in result.complaints()] == ["cost"]
    assert not any("would fail" in check.message for check in result.checks)


def test_a_stand_in_that_answered_only_some_calls_is_not_called_correct(grade):
    work = reference("ex3").replace("return J, grad", "return J")
    result = grade("ex3", work, only=["lr_cost_function", "one_vs_all"], feedback="brief")
    assert 0 < marks(result)["one_vs_all"] < 35  # Only the stand-in could have earned that.
    said = " ".join([*result.notes, *(check.message for check in result.checks)])
    assert "with a correct" not in said


@pytest.mark.parametrize(
    ("number", "sign"), [("float(w @ w)", "(s > 4) - (s < 4)"), ("w.argmax()", "s.item()")]
)
def test_an_answer_has_the_references_type_of_number(authored, number, sign):
    checks = """
        def data(draw):
            return {"w": draw.grid(3, -2, 2) + np.arange(3) / 99}
        ex.task("score", takes=["w"], returns={"s": ()}).matches(data, points=10)
        ex.task("label", takes=["w"], returns={"y": ()}).matches(data, points=20)
    """
    right = (
        f"def score(w):\n    return {number}\ndef label(w):\n    s = score(w)\n    return {sign}"
    )
    assert marks(authored(checks, right)(number, "nonesuch")) == {"score": 0, "label": 20}


def test_a_caller_that_makes_up_for_its_helper_keeps_its_points(authored):
    square = """
ex.task("square", takes=["w"], returns={"s": (3,)}, stand_in="numpy:square").matches(data, points=5)
"""
    checks = CHECKS.replace("cost = ex", f"{square}cost = ex")
    right = RIGHT.replace("cost(w, X))", "cost(w, X) + square(w).sum())")
    graded = authored(checks, f"{right}def square(w):\n    return w * w\n")
    doubled = BODY, BROKEN["wrong"], "cost(w, X) +", "cost(w, X) / 2 +"
    assert marks(graded(*doubled, "w * w", "w + w"))["descend"] == 20


def test_a_stand_in_hides_no_bug_in_how_it_is_called(authored):
    checks = """
        def data(draw):
            return {"w": draw.grid(3, 1, 3)}
        ex.task("step", takes=["w"], returns={"new": (3,)}).matches(data, points=10)
        ex.task("path", takes=["w"], returns={"h": (4, 3)}).matches(data, points=20)
    """
    right = """
        def step(w):
            w *= 0.5
            return w
        def path(w):
            return [step(w).copy() for _ in range(4)]
    """
    graded, slip = authored(checks, right), ("0.5", "0.4")
    assert marks(graded(*slip)) == {"step": 0, "path": 20}
    assert graded(*slip, ".copy()", "").score == 0
    assert graded(*slip, "[step(w)", "[step(weights=w)").score == 0


@pytest.mark.parametrize("body", ["np.round(1 / (1 + np.exp(-x)), 6)", "1 / (1 + np.exp(x))"])
def test_nor_does_a_librarys_stand_in(grade, body):
    for keyword, points in (("x", 25), ("z", 0), ("score", 0)):
        work = f"""import numpy as np
def sigmoid(x):
    return {body}
def predict(theta, X):
    return sigmoid({keyword}=X @ theta) >= 0.5
"""
        assert marks(grade("ex2", work, feedback="off"))["predict"] == points, keyword


def test_an_earlier_task_that_does_not_fit_the_cases_is_passed_over(authored):
    checks = """
        def tables(draw):
            return {"X": draw.grid((4, 3), 1, 3)}
        def columns(draw):
            return {"X": draw.grid(4, 1, 3)}
        means = ex.task("means", takes=["X"], returns={"m": lambda case: (case.X.shape[1],)})
        means.matches(tables, points=10)
        ex.task("total", takes=["X"], returns={"t": ()}).matches(columns, points=20)
    """
    right = "def means(X):\n    return X.mean(0)\ndef total(X):\n    return X.sum()"
    assert authored(checks, right)().score == 30


def test_a_method_that_takes_no_arguments(authored):
    checks = """
        def data(draw):
            return {"x": draw.grid(4, 1, 3)}
        ex.class_task("Sample", takes=["x"], sets={"x": (4,)})
        ex.task("Sample.mean", takes=[], returns={"m": ()}).matches(data, points=10)
        ex.task("Sample.var", takes=[], returns={"v": ()}).matches(data, points=20)
    """
    right = """
        class Sample:
            def __init__(self, x):
                self.x = x
            def mean(self):
                return self.x.mean()
            def var(self):
                return np.mean((self.x - self.mean()) ** 2)
    """
    assert authored(checks, right)("x.mean()", "x.sum()").score == 20


def test_a_helper_that_the_reference_does_not_use(authored):
    checks = CHECKS[: CHECKS.index("descend =")] + (
        'ex.task("ridge", takes=["w", "X"], returns={"J": ()}).matches(data, points=20)'
    )
    inline = "np.sum((X @ w) ** 2) / 14"
    graded = authored(checks, f"{RIGHT}\ndef ridge(w, X):\n    return {inline} + w @ w")
    assert marks(graded(BODY, BROKEN["wrong"], inline, "cost(w, X)"))["ridge"] == 20
    assert marks(graded(BODY, BROKEN["wrong"], f"{inline} + w @ w", "cost(w, X)"))["ridge"] == 0


def test_a_helper_that_draws_numbers_and_changes_its_argument(authored):
    checks = """
        def data(draw):
            return {"x": draw.grid(4, 1, 3), "rng": np.random.default_rng(draw.integer(0, 99))}
        jitter = ex.task("jitter", takes=["x", "rng"], sets={"x": (4,)})
        jitter.matches(data, points=10)
        ex.task("walk", takes=["x", "rng"], returns={"end": (4,)}).matches(data, points=20)
    """
    right = """
        def jitter(x, rng):
            x += rng.normal(size=4)
        def walk(x, rng):
            x = x.copy()
            for _ in range(3):
                jitter(x, rng)
            return x * rng.normal()
    """
    graded = authored(checks, right)
    assert marks(graded("x +=", "x -=")) == {"jitter": 0, "walk": 20}
    assert marks(graded("x +=", "x -=", "range(3)", "range(2)")) == {"jitter": 0, "walk": 0}


def test_a_method_is_answered_only_while_its_instance_is_as_it_should_be(authored):
    checks = """
        def data(draw):
            return {"k": draw.grid((), 1, 3), "x": draw.grid(4, 1, 3)}
        ex.class_task("Model", takes=["k"])
        ex.task("Model.score", takes=["x"], returns={"s": (4,)}).matches(data, points=10)
        ex.task("Model.total", takes=["x"], returns={"t": ()}).matches(data, points=20)
    """
    right = """
        class Model:
            def __init__(self, k):
                self.k = k
            def score(self, x):
                return self.k * x
            def total(self, x):
                return self.score(x).sum()
    """
    graded, slip = authored(checks, right), ("self.k * x", "self.k + x")
    assert marks(graded(*slip)) == {"Model.score": 0, "Model.total": 20}
    for wrong in ("self.k = 7; return self.score(x).sum()", "return Model(7).score(x).sum()"):
        assert graded(*slip, "return self.score(x).sum()", wrong).score == 0


@pytest.mark.parametrize(
    ("name", "old", "new", "helper"),
    [
        ("estimator", "np.log(self.priors_) - (", "np.log(self.priors_) + (", "NaiveBayes.predict_proba"),
        ("clustering", "distances.argmin", "distances.argmax", "nearest"),
        ("optimisers", "range(0, m, size)", "range(0, m - size + 1, size)", "minibatches"),
    ],
)  # fmt: skip
def test_in_the_examples(example, name, old, new, helper):
    result = example(name)(old, new)
    assert [one.name for one in result.functions if one.score < one.max_score] == [helper]


@pytest.mark.parametrize(
    ("name", "old", "new", "helper"),
    [
        ("ex1", "/ (2 * m)\n", "/ m\n", "compute_cost"),
        ("ex2_reg", "grad += lambda_ / m", "grad += lambda_", "cost_function_reg"),
    ],
)
def test_in_the_course(grade, name, old, new, helper):
    result = grade(name, reference(name).replace(old, new, 1), feedback="brief")
    assert [one.name for one in result.functions if one.score < one.max_score] == [helper]


def test_on_hidden_cases_too_and_none_of_them_gets_out(tmp_path):
    right = f"import numpy as np\n{RIGHT}"
    wrong = right.replace(BODY, BROKEN["wrong"])
    work = {
        "in/wrong_cost.py": wrong,
        "in/prints.py": wrong.replace("cost(w, X))", "cost(w, X)); print('saw', X[0], history)"),
        "in/both_wrong.py": wrong.replace("0.05 *", "0.06 *"),
    }
    save(tmp_path, files_of(CHECKS, RIGHT) | work | {"assignments/hw/hw.py": ""})
    assert run("key", "hw", cwd=tmp_path).returncode == 0
    batch("in", "out", name="hw", cwd=tmp_path)
    rows = grades(tmp_path / "out")
    assert rows["wrong_cost"]["score"] == rows["prints"]["score"] == "50"
    assert rows["both_wrong"]["score"] == "30"
    at_home = json.loads(run("hw", "in/prints.py", "--json", cwd=tmp_path).stdout)
    stored = json.loads((tmp_path / "out/students/prints/result.json").read_text())
    assert (stored["functions"], stored["checks"]) == (at_home["functions"], at_home["checks"])


def test_a_caller_that_is_right_as_written_keeps_its_points_on_private_cases(tmp_path):
    """There the reference skips some points, so recorded answers would mix with the student's."""
    checks = """
        def pairs(draw):
            return {"a": draw.grid(2, 2, 9), "b": draw.grid(2, -9, -2)}
        def few(draw):
            return {"x": draw.grid(2, -9, 9), "C": draw.grid((3, 2), -9, 9, step=0.001)}
        ex.task("dist", takes=["a", "b"], returns={"d": ()}).matches(pairs, points=10)
        farthest = ex.task("farthest", takes=["x", "C"], returns={"c": (2,)})
        farthest.matches(few, points=10)
    """
    private = """
def many(draw):
    return {"x": draw.grid(2, -9, 9), "C": draw.grid((30, 2), -9, 9, step=0.001)}
def add_checks(public):
    public.farthest.matches(many, points=10, name="many")
"""
    right = """
        def dist(a, b):
            return np.sqrt(np.sum((a - b) ** 2))
        def farthest(x, C):
            C = C[np.argsort(((C - x) ** 2).sum(1))[-10:]]
            return C[np.argmax([dist(x, c) for c in C])]
    """
    work = "import numpy as np\ndef dist(a, b):\n    return np.sum((a - b) ** 2)\n"
    work += "def farthest(x, C):\n    return C[np.argmax([dist(x, c) for c in C])]"
    save(tmp_path, files_of(checks, right) | {"solutions/hw/private/checks.py": private})
    save(tmp_path, {"assignments/hw/hw.py": "", "in/no_root.py": work})
    assert run("key", "hw", cwd=tmp_path).returncode == 0
    batch("in", "out", "--no-search", name="hw", cwd=tmp_path)
    assert grades(tmp_path / "out")["no_root"]["score"] == "20"


def test_the_references_code_is_never_recorded(tmp_path):
    checks = """
        def data(draw):
            return {"k": draw.grid((), 1, 3)}
        make = ex.task("make", takes=["k"], returns={"pair": [float, Any]})
        @make.invariant(data, points=1)
        def runs(f, case):
            "It runs."
            f.lines_run(case)
        ex.task("use", takes=["k"], returns={"y": ()}).matches(data, points=1)
    """
    right = "def secret(x):\n    return 12345 * x\ndef make(k):\n    return [k, secret]\n"
    save(tmp_path, files_of(checks, f"{right}def use(k):\n    return make(k)[1](k)\n"))
    built = run("key", "hw", cwd=save(tmp_path, {"assignments/hw/hw.py": ""}))
    assert built.returncode == 0, built.stderr
    assert b"12345 * x" not in gzip.decompress(
        (tmp_path / "assignments/hw/public.key").read_bytes()
    )


def test_a_worker_cannot_get_an_answer_without_making_the_call():
    x = np.arange(1.0, 2001.0)
    recorded = [RecordedCall(describe("f", [x * k, 0.5]), b"%d" % k) for k in (1, 2)]
    answers = HelperAnswers({"check": msgspec.msgpack.encode(recorded)})
    assert answers.look_up(describe("f", [2 * x.astype("f4"), 0.5])) == b"2"
    moved = x.copy()
    moved[1234] += 1
    others = [[moved, 0.5], [x, 0.501], [x[::-1], 0.5], [x[:, None], 0.5], [x * np.nan, 0.5]]
    assert [answers.look_up(describe("f", call)) for call in others] == [None] * 5
    assert answers.look_up(describe("g", [x, 0.5])) is None
    real = recorded[0].call
    for sketch in (b"", b"odd", np.full(len(real.sketch) // 4, np.nan, "<f4").tobytes()):
        assert answers.look_up(msgspec.structs.replace(real, sketch=sketch)) is None


def test_a_caller_that_never_stops_calling_its_helper_is_stopped(authored):
    graded = authored(f"from grader import Limits\nex.limits = Limits(seconds=0.5){CHECKS}", RIGHT)
    result = graded(BODY, BROKEN["wrong"], "    history = []", "    while True: cost(w, X)")
    assert first(result).function == "cost"
    assert next(c.reason for c in result.checks if c.function == "descend") == "still_running"
