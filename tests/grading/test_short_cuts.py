"""What is done for speed changes no mark."""

import pytest

from grader.checks import course, key
from grader.checks.accuracy import Accuracy
from grader.checks.check import Check
from grader.grading.grader import Grader
from grader.submission.files import from_memory
from tests.courses import files_of
from tests.support import (
    ROOT,
    batch,
    changed,
    in_predict,
    lost,
    reference,
    run,
    save,
    scores,
)

DOUBLE = """
def cases(draw):
    return {"x": draw.grid(3, 1, 4)}
double = ex.task("double", takes=["x"], returns={"y": lambda case: case.x.shape})
double.matches(cases, points=1)
"""
RIGHT = "def double(x):\n    return 2 * x\n"


def test_equal_answers_are_judged_once_for_a_class(launcher, monkeypatch):
    assignment, judged, judge = course.load("ex2", ROOT), [], Check.judge
    monkeypatch.setattr(Check, "judge", lambda *a: judged.append(a[0].id) or judge(*a))
    assess = Accuracy.assess
    monkeypatch.setattr(Accuracy, "assess", lambda *a: judged.append(a[0].id) or assess(*a))
    grader = Grader(assignment, key.read(assignment), launcher, feedback="off")

    def checks_judged(source):
        judged.clear()
        assert grader.grade(from_memory("work", {"ex2.py": source.encode()})).full_marks
        return set(judged)

    assert checks_judged(reference("ex2")) == {check.id for check in assignment.checks}
    assert checks_judged(reference("ex2")) == {"predict.accuracy"}  # which has a figure to keep
    booleans = checks_judged(in_predict("pass"))
    assert booleans == {check.id for check in assignment.tasks["predict"].checks}


BEYOND_THE_LIST = {
    "a call too large to list": (
        "expect('y', f(case)[0] * f(x=np.ones(1000)), equals=4 * case.x[0])",
        "return 2 * x if len(x) < 9 else x",
    ),
    "another action": (
        "f(case); assert f.lines_run(case) < 4",
        "for _ in x: pass\n    return 2 * x",
    ),
}


@pytest.mark.parametrize("kind", BEYOND_THE_LIST)
def test_a_check_that_asks_for_more_is_judged_every_time(authored, kind):
    rule, wrong = BEYOND_THE_LIST[kind]
    checks = f'{DOUBLE}@double.invariant(cases, points=1)\ndef rule(f, case):\n    "It holds."\n    {rule}\n'
    graded = authored(checks, RIGHT)
    assert graded().full_marks
    assert list(lost(graded("return 2 * x", wrong))) == ["double.rule"]


def test_the_same_results_with_an_altered_argument_are_other_answers(authored):
    graded = authored(f"{DOUBLE}double.unchanged(cases, points=1)\n", RIGHT)
    assert graded().full_marks
    assert graded("return 2 * x", "x *= 2\n    return x").score == 1


def test_no_mark_is_shown_that_a_later_check_takes_away(tmp_path):
    fragile = """
        right = cost_function
        def cost_function(theta, X, y):
            assert len(X) < 200
            return right(theta, X, y)
    """
    work = changed("ex2", fragile).replace("def cost_function", "def right", 1)
    save(tmp_path, {"ex2.py": work.replace("right = cost_function\n", "")})
    shown = run("ex2", cwd=tmp_path).stdout
    assert "↯ cost_function" in shown and "✓ cost_function" not in shown
    assert "fails when predict.accuracy calls it" in shown


def test_nor_one_that_a_forbidden_call_takes_away(tmp_path):
    save(tmp_path, files_of(f'{DOUBLE}ex.forbid("numpy.multiply")\n', RIGHT))
    save(tmp_path, {"assignments/hw/hw.py": "def double(x):\n    raise NotImplementedError\n"})
    assert run("key", "hw", cwd=tmp_path).returncode == 0
    save(tmp_path, {"hw.py": "import numpy as np\ndef double(x):\n    return np.multiply(2, x)"})
    shown = run("hw", cwd=tmp_path).stdout
    assert "✗ double" in shown and "✓" not in shown


@pytest.mark.parametrize(
    ("before", "signature", "counts"),
    [
        ("SEEN = []", "y", "SEEN.append(1); calls = len(SEEN)"),
        ("calls = 0", "y", "global calls; calls += 1"),
        ("", "y, seen=[]", "seen.append(1); calls = len(seen)"),
    ],
)
def test_a_function_remembers_its_earlier_calls(tmp_path, before, signature, counts):
    """Training, on some 200 penguins, comes after its own checks."""
    lines = f"def cost_function(theta, X, {signature}):\n    {counts}\n"
    lines += "    assert len(y) < 200 or calls > 20\n"
    code = reference("ex2").replace("def cost_function(theta, X, y):\n", f"{before}\n{lines}")
    finished = run("ex2", cwd=save(tmp_path, {"ex2.py": code}))
    assert finished.returncode == 0, finished.stdout


def test_a_preloaded_library_is_never_imported_on_the_students_clock(tmp_path):
    checks = """
        from grader import Limits
        ex.preload, ex.limits = ("slow",), Limits(seconds=0.5)
        def cases(draw):
            def g(x):
                import slow
                return 2 * x
            return {"g": g, "x": draw.grid(3, 1, 4)}
        ex.task("call", takes=["g", "x"], returns={"y": (3,)}).matches(cases, points=1)
    """
    slow = "import time\nend = time.process_time() + 0.7\nwhile time.process_time() < end: pass"
    right = "def call(g, x):\n    return g(x)\n"
    save(tmp_path, files_of(checks, right) | {"lib/slow.py": slow, "hw.py": right})
    save(tmp_path, {"assignments/hw/hw.py": "def call(g, x):\n    raise NotImplementedError\n"})
    library = {"PYTHONPATH": str(tmp_path / "lib")}
    built = run("key", "hw", cwd=tmp_path, env=library)
    assert built.returncode == 0, built.stderr
    for how in ("fork", "spawn"):
        finished = run("hw", cwd=tmp_path, env=library | {"GRADE_START_METHOD": how})
        assert finished.returncode == 0, finished.stdout


@pytest.mark.cold
def test_what_the_host_puts_off_importing_is_there_for_a_student(tmp_path):
    uses_it = """
        import sys
        assert "scipy.optimize" in sys.modules and "numpy.f2py.f2py2e" not in sys.modules
        from numpy.testing import assert_equal
        assert_equal(X.shape[1], len(theta))
        assert np.testing is sys.modules["numpy.testing"]
    """
    save(tmp_path, {"in/tests_itself.py": in_predict(uses_it)})
    batch(tmp_path / "in", tmp_path / "out")
    assert scores(tmp_path / "out") == {"tests_itself": "100"}
