"""Stand-ins and replay never lie, and a helper's fault is called the helper's."""

import json

import numpy as np
import pytest

from grader.checks.recording import HelperAnswers, Recorded, Replayed
from grader.runner.protocol import Outcome
from grader.runner.remote import Budget, NotRecorded, Request
from grader.values import codec
from tests.support import changed, first, marks, reference, run, save

WITHOUT_SIGMOID = reference("ex3").replace("def sigmoid", "def unused")
RIGHT = "import numpy as np\ndef sigmoid(z):\n    return 1 / (1 + np.exp(-z))\n"
PREDICT = "def predict_one_vs_all(all_theta, X):\n    A = np.c_[np.ones(len(X)), X]\n    return {}.argmax(axis=1) + 1\n"


def own_answer(source, function, evidence):
    names = {}
    exec(source, names)
    return names[function](*(np.array(json.loads(text)) for text in evidence.inputs.values()))


@pytest.mark.parametrize(
    ("helper", "call"),
    [
        ("def sigmoid(A, weights):\n    return 1 / (1 + np.exp(-A @ weights))", "sigmoid(A, all_theta.T)"),
        ("def sigmoid(z, sign=-1):\n    return 1 / (1 + np.exp(-sign * z))", "sigmoid(-A @ all_theta.T, 1) * -1"),
        ("def sigmoid(z, sign=-1):\n    return 1 / (1 + np.exp(-sign * z))", "sigmoid(sign=1, z=A @ all_theta.T)"),
        ("def sigmoid(z, sign=-1):\n    return 1 / (1 + np.exp(-sign * z))", "sigmoid(sign=-1, z=A @ all_theta.T)"),
        ("class sigmoid:\n    of = staticmethod(np.tanh)", "sigmoid.of(A @ all_theta.T / 9)"),
    ],
)  # fmt: skip
def test_yours_is_what_the_code_gives(grade, helper, call):
    source = f"import numpy as np\n{helper}\n{PREDICT.format(f'({call})')}"
    complaint = first(grade("ex3", source, only="predict_one_vs_all", seconds=0.5))
    theirs = own_answer(source, "predict_one_vs_all", complaint.evidence)
    assert json.loads(complaint.evidence.actual) == theirs.tolist()
    assert complaint.mistake == "labels-off-by-one"


def test_a_module_is_not_replaced_by_a_function(grade):
    files = {
        "ex3.py": "import numpy as np\nimport sigmoid\n"
        + PREDICT.format("sigmoid.squash(A @ all_theta.T)"),
        "sigmoid.py": RIGHT.replace("sigmoid", "squash"),
    }
    result = grade("ex3", files, only="predict_one_vs_all", seconds=0.5)
    assert first(result).mistake == "labels-off-by-one" and result.notes == ()


def test_two_faults_are_told_apart(grade):
    source = reference("ex2").replace("-np.asarray", "np.asarray").replace("- y) / m", "- y)")
    complaint = grade("ex2", source).complaints()[1]
    theirs = own_answer(source, "cost_function", complaint.evidence)[1]
    assert np.allclose(json.loads(complaint.evidence.actual), theirs, rtol=1e-5)
    assert complaint.mistake == "gradient-missing-1/m"
    assert "would fail with a correct `sigmoid` too" in complaint.message


def test_numbers_that_need_the_stand_in_say_so(grade):
    source = changed("ex2", "def sigmoid(z):\n    raise NotImplementedError").replace(
        "- y) / m", "- y)"
    )
    assert first(grade("ex2", source)).message.startswith("This was run with a correct `sigmoid`")


@pytest.mark.parametrize(
    "others",
    [{}, {"utils.py": RIGHT}, {"sigmoid.py": RIGHT.replace("-z", "z")}, {"a.py": RIGHT, "b.py": RIGHT.replace("1 /", "2 /")}],
)  # fmt: skip
def test_a_missing_given_function_has_one_outcome(grade, others):
    result = grade("ex3", {"ex3.py": WITHOUT_SIGMOID, **others}, only="lr_cost_function")
    assert result.full_marks
    assert [note for note in result.notes if "sigmoid" in note] == [
        "`sigmoid` is missing, so `lr_cost_function` was graded with a correct one. To run your "
        "code, define or import it."
    ]


def test_a_broken_given_function_has_one_outcome(grade):
    broken = reference("ex2_reg").replace("-np.asarray", "np.asarray")
    assert grade("ex2_reg", {"ex2_reg.py": broken, "sigmoid.py": RIGHT}).score == 80


def test_a_helper_that_is_called_by_another_name(grade):
    work = reference("ex2").replace("sigmoid(", "g(").replace("-np.asarray", "np.asarray")
    assert grade("ex2", work + "sigmoid = g").score == 86


def test_a_helper_that_is_never_imported(grade):
    result = grade(
        "ex2", {"ex2.py": reference("ex2").replace("def sigmoid", "def unused"), "u.py": RIGHT}
    )
    assert result.score == 100 and "`sigmoid` is missing" in result.notes[0]


@pytest.mark.parametrize(
    ("name", "old", "new", "caller", "helper"),
    [
        ("ex1", "/ (2 * m)\n", "/ m\n", "gradient_descent", "compute_cost"),
        ("ex1", "z = X @ theta\n    return", "z = X @ theta +\n    return", "gradient_descent", "compute_cost"),
        ("ex2_reg", "grad += lambda_ / m", "grad += lambda_", "gradient_descent_reg", "cost_function_reg"),
        ("ex3", "(sigmoid(z) - y) / m", "(sigmoid(z) - y[:, None]) / m", "one_vs_all", "lr_cost_function"),
    ],
)  # fmt: skip
def test_a_function_that_fails_through_its_helper_says_so(
    grade, monkeypatch, name, old, new, caller, helper
):
    """As under a key from before helpers' calls were recorded."""
    monkeypatch.setattr(HelperAnswers, "_calls", {})
    work = reference(name).replace(old, new, 1)
    whole, alone = (grade(name, work, only=only, feedback="brief") for only in (None, caller))
    [complaint] = whole.complaints()
    assert complaint.function == helper and marks(alone)[caller] == marks(whole)[caller]
    message = first(alone).message
    assert message.startswith(("This depends on your", "This needs a working"))
    assert f"As for `{helper}`: {complaint.message}" in message


def test_a_function_with_a_fault_of_its_own_does_not_blame_its_helper(grade):
    work = (
        reference("ex1")
        .replace("/ (2 * m)\n", "/ m\n", 1)
        .replace("alpha * gradient", "alpha * gradient / 3")
    )
    assert "depends on" not in first(grade("ex1", work, only="gradient_descent")).message


class Echo:
    def send(self, request):
        return [Outcome(call) for call in request.arguments]


def test_replay_tells_every_call_apart():
    x = np.arange(6.0)
    calls = [[x, "l1"], [x, "l2"], [x, None], [x, ["l1"]], [x.reshape(2, 3)], [x.reshape(3, 2)]]
    calls += [
        [x[:2], x[2:]],
        [x[:3], x[3:]],
        [np.zeros(3)],
        [np.zeros(4)],
        [x, {"a": 1}],
        [x, {"b": 1}],
    ]
    request, recordings = Request(list(map(codec.encode, calls)), Budget(1)), {}
    Recorded(Echo(), "f", recordings).send(request)
    replay = Replayed("f", list(recordings.values()))
    assert [outcome.value for outcome in replay.send(request)] == request.arguments
    assert (
        replay.send(Request([codec.encode([x + 1e-14, "l2"])], Budget(1)))[0].value
        == request.arguments[1]
    )
    with pytest.raises(NotRecorded):
        replay.send(Request([codec.encode([x, "l3"])], Budget(1)))


NORMS = {
    "assignments/norms/checks.py": '''
from grader import Assignment, expect
ex = Assignment(__file__, "Norms")
def cases(draw):
    return {"x": draw.grid(3, 1, 3), "kind": draw.in_turn(["l1", "l2"])}
norm = ex.task("norm", takes=["x", "kind"], returns={"n": ()})
norm.matches(cases, points=50)
gap = ex.task("gap", takes=["x"], returns={"g": ()})
@gap.invariant(cases, points=50)
def agrees(f, case):
    """It is the difference of the norms."""
    n = f.using(norm)
    expect("the gap", f(case), equals=n(case, kind="l1") - n(case, kind="l2"))
''',
    "assignments/norms/norms.py": "",
    "solutions/norms/norms.py": """
def norm(x, kind):
    return x.sum() if kind == "l1" else (x @ x) ** 0.5
def gap(x):
    return x.sum() - (x @ x) ** 0.5
""",
}


def test_calls_that_differ_only_in_a_string_are_replayed_rightly(tmp_path):
    wrong_norm = NORMS["solutions/norms/norms.py"].replace('== "l1"', '!= "l1"')
    assert run("key", cwd=save(tmp_path, {**NORMS, "norms.py": wrong_norm})).returncode == 0
    result = json.loads(run("norms", "--json", cwd=tmp_path).stdout)
    assert {f["name"]: f["score"] for f in result["functions"]} == {"norm": 0, "gap": 50}


def test_a_right_caller_is_given_no_advice_from_a_check_that_trusts_its_wrong_helper(grade):
    work = reference("ex3").replace("grad = X.T @", "grad = -X.T @")
    result = grade("ex3", work, only=["lr_cost_function", "one_vs_all"])
    assert [complaint.function for complaint in result.complaints()] == ["lr_cost_function"]
    other_route = grade("ex3", work.replace('"L-BFGS-B"', '"TNC"'))
    assert not any(check.convention for check in other_route.checks)
