"""Whatever one function does, the others keep their marks."""

import sys

import pytest

from grader.authoring.keys.private import private_key
from grader.authoring.keys.solution import as_submission
from grader.checks import course
from grader.grading.grader import Grader
from tests.support import ASSIGNMENTS, ROOT, changed, first, in_predict, marks, reference

FAULTS = {
    "endless loop": ("while True: pass", "timeout", "still_running"),
    "sleep": ("import time; time.sleep(1000)", "timeout", "still_waiting"),
    "os._exit": ("import os; os._exit(0)", "crashed", "exited"),
    "sys.exit": ("import sys; sys.exit(0)", "failed", "raised"),
    "segfault": ("import ctypes; ctypes.string_at(0)", "crashed", "segmentation_fault"),
    "8 GB": ("np.ones(10**9)", "crashed", "out_of_memory"),
    "200 MB of prints": ("for _ in range(200): print('x' * 2**20)", "crashed", "too_much_output"),
    "huge result": ("return np.zeros(10**7)", "failed", "result_too_large"),
    "huge list": ("return [[0.0] * 1000] * 10**6", "failed", "result_too_large"),
    "circular result": ("a = []; a.append(a); return a", "failed", "result_too_large"),
    "unserialisable": ("return (x for x in X)", "failed", "wrong_type"),
    "always equal": ("return type('Yes', (), {'__eq__': lambda *_: True})()", "failed", "wrong_type"),
    "recursion": ("return predict(theta, X)", "failed", "raised"),
    "input": ("input('?')", "failed", "raised"),
    "no return": ("return", "failed", "returned_none"),
    "nan": ("return X[:, 0] * np.nan", "failed", "not_finite"),
    "garbage on the line": (
        "import inspect\n"
        "line = next(f[0].f_locals['connection'] for f in inspect.stack(0) if f.function == 'serve')\n"
        "line.sendall(b'\\x03' + bytes(7) + b'abc')",
        "crashed",
        "interfered",
    ),
}  # fmt: skip
# The words are tested here, once for each reason, and again where they tell more than its code.
WORDS = {
    "endless loop": "loop that never ends",
    "sleep": "sleep",
    "os._exit": "os._exit",
    "sys.exit": "`exit`",
    "segfault": "segmentation fault",
    "8 GB": "more than 2048 MB of memory",
    "200 MB of prints": "printed more than",
    "huge result": "returned more than 16 MB",
    "huge list": "returned more than 16 MB",
    "circular result": "nested too deeply",
    "unserialisable": "yours is a generator",
    "always equal": "a Yes",
    "recursion": "RecursionError",
    "input": "Nobody is there to type",
    "no return": "has no value",
    "nan": "holds nan",
    "garbage on the line": "interfered",
}
LINUX_ONLY = ("segfault", "8 GB")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_costs_one_function(grade, fault):
    if fault in LINUX_ONLY and sys.platform != "linux":
        pytest.skip("needs Linux")
    code, status, reason = FAULTS[fault]
    result = grade("ex2", in_predict(code), **({"seconds": 0.5} if status == "timeout" else {}))
    assert marks(result) == {"sigmoid": 20, "cost_function": 55, "predict": 0}
    [complaint] = result.complaints()
    assert (complaint.status, complaint.reason) == (status, reason)
    assert WORDS[fault] in complaint.message
    assert len(result.functions[-1].printed) < 2100


def test_an_endless_helper_is_waited_for_in_full_only_once(grade, tmp_path):
    work = changed(
        "ex2",
        "def sigmoid(z):\n    print(1, file=open('log', 'a'), flush=True)\n    while True: pass",
    )
    result = grade("ex2", work, seconds=0.5, folder=tmp_path)
    assert marks(result) == {"sigmoid": 0, "cost_function": 55, "predict": 25}
    assert [check.status for check in result.checks[:4]] == ["timeout", *["blocked"] * 3]
    # Briefly in the shared worker, since it opens a file; then in its own, and never for the functions that call it.
    assert (tmp_path / "log").read_text().split() == ["1", "1"]


def test_an_endless_constant_costs_only_those_who_need_it(grade, monkeypatch):
    monkeypatch.setattr("grader.runner.runner.LOAD_SECONDS", 1)
    searched = []  # A search would wait for the same loop again.
    monkeypatch.setattr(
        "grader.grading.feedback.pointing.EditedRemote", lambda *given: searched.append(given)
    )
    work = changed(
        "ex2", "N = 0\nwhile True:\n    N += 1\ndef predict(theta, X):\n    return X @ theta >= N"
    )
    assert marks(grade("ex2", work, seconds=1)) == {
        "sigmoid": 20,
        "cost_function": 55,
        "predict": 0,
    }
    assert searched == []


def test_patching_numpy_earns_nothing_and_harms_no_other_function(grade):
    patch = (
        "np.allclose = np.isclose = np.array_equal = lambda *a, **k: True\n    np.logaddexp = None"
    )
    work = changed("ex2", f"def sigmoid(z):\n    {patch}\n    return 3 - np.asarray(z)")
    assert marks(grade("ex2", work)) == {"sigmoid": 0, "cost_function": 55, "predict": 25}


@pytest.mark.parametrize("name", ASSIGNMENTS)
@pytest.mark.parametrize(
    "constant", ["0.0", "0.693, np.zeros(3)", "np.array([1.0, 2.0]), np.ones(2), 1"]
)
def test_constant_functions_get_nothing(grade, name, constant):
    heads = [line for line in reference(name).splitlines() if line.startswith("def ")]
    result = grade(
        name, "import numpy as np\n" + "".join(f"{h}\n    return {constant}\n" for h in heads)
    )
    assert (result.score, result.bonus) == (0, 0)


def test_a_zero_gradient_passes_no_check_on_gradients(grade):
    work = reference("ex2_reg").replace("return J, grad", "return J, np.zeros(len(theta))")
    status = {check.id: check.status for check in grade("ex2_reg", work).checks}
    assert status["cost_function_reg.J"] == "passed"
    assert status["cost_function_reg.bias_is_not_penalised"] == "failed"


def test_a_traceback_holds_only_the_students_lines(grade):
    work = changed(
        "ex2",
        "def inner(X):\n    return np.linalg.inv(X)\ndef predict(theta, X):\n    return inner(X)",
    )
    trace = first(grade("ex2", work)).evidence.traceback
    assert [place.code.strip() for place in trace] == ["return inner(X)", "return np.linalg.inv(X)"]


DAMAGE = {
    "an attribute": "np.ndarray = np.asarray = np.logaddexp = None",
    "the dictionary": "np.__dict__['logaddexp'] = None",
    "a mock": "from unittest import mock; mock.patch('numpy.logaddexp', min).start()",
    "the module table": "import sys; sys.modules['numpy'] = None",
    "the recursion limit": "import sys; sys.setrecursionlimit(30)",
    "a trace function": "import sys; sys.settrace(lambda *_: 1 / 0)",
    "a busy thread": "import threading; N or threading.Thread(target=lambda: [0 for _ in iter(int, 1) if 0]).start(); N.append(1)",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_to_the_worker_costs_no_other_function(grade, damage):
    """The `sigmoid` that does it is right, and nothing calls it."""
    work = "from scipy.special import expit\n" + reference("ex2").replace(
        "sigmoid(z) - y", "expit(z) - y"
    )
    work += f"N = []\ndef sigmoid(z):\n    {DAMAGE[damage]}\n    return expit(z)"
    result = grade("ex2", work, seconds=1)
    assert (marks(result)["cost_function"], marks(result)["predict"]) == (55, 25)
    assert not any("overflows" in note for note in result.notes)


def test_a_function_that_breaks_down_in_anothers_check_pays_for_it(grade):
    work = reference("ex2").replace("    m = len(y)\n", "    m = len(y)\n    assert m < 200\n")
    result = grade("ex2", work)
    assert marks(result) == {"sigmoid": 20, "cost_function": 52, "predict": 25}
    [complaint] = result.complaints()
    assert (
        "when predict.accuracy calls it" in complaint.message and "assert" in complaint.place.code
    )


def test_a_function_that_misleads_anothers_check_pays_for_it(grade):
    work = reference("ex2").replace("    return J, grad", "    return J, grad * (m < 200)")
    assert marks(grade("ex2", work)) == {"sigmoid": 20, "cost_function": 52, "predict": 25}


def test_slow_work_is_not_held_to_the_shared_workers_time(grade):
    slow = "import time\nstart = time.process_time()\nwhile len(X) > 50 and time.process_time() < start + 0.4: pass"
    assert grade("ex2", in_predict(slow), seconds=2).score == 100


def test_feedback_cannot_use_up_what_hidden_cases_need(launcher):
    """This `predict` stops working for good once a note has called it."""
    assignment = course.load("ex2", ROOT)
    private = private_key(assignment, ROOT, launcher, "seed")
    work = "SPOILT = []\n" + in_predict("SPOILT.extend([1] * (not theta.any()))\nassert not SPOILT")
    for feedback in ("full", "off"):
        grader = Grader(assignment, private, launcher, feedback=feedback)
        assert grader.grade(as_submission(assignment, {assignment.stub.name: work})).score == 100


def test_feedback_that_fails_leaves_the_mark_alone(grade, monkeypatch):
    work = reference("ex2").replace("- y) / m", "- y) ** 3 / m")
    expected = marks(grade("ex2", work, feedback="off"))
    cost = course.load("ex2", ROOT).tasks["cost_function"]
    monkeypatch.setattr(cost, "situations", {"it is a slip": lambda case: case.nonesuch})
    result = grade("ex2", work)
    assert marks(result) == expected and result.score == 75
    assert first(result).reason == "wrong_value" and "nonesuch" in result.notes[0]
