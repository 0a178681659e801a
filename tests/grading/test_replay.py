"""grade debug, its script, and the inputs that a notebook is handed."""

import os
import select
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

import grader
from grader.grading.replay import inputs
from tests.support import EXAMPLES, GRADE, linux_only, notebook, refused, run, save, wait_until

RIGHT = """import numpy as np
from squash import sigmoid
def cost_function(theta, X, y):
    h = sigmoid(X @ theta)
    J = -np.mean(y * np.log(h) + (1 - y) * np.log(1 - h))
    return J, X.T @ (h - y) / len(y)
input("The script is not run.")
"""
WRONG = RIGHT.replace("(h - y)", "(h + y)")
SQUASH = "import numpy as np\ndef sigmoid(z):\n    return 1 / (1 + np.exp(-z))\ninput()\n"
PYTHON, PYTEST = [sys.executable], [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]


@contextmanager
def terminal(*words, cwd):
    """Gives a function that types a line, and returns what is written up to the next prompt."""
    import pty

    ours, theirs = pty.openpty()
    settings = {"cwd": cwd, "stdin": theirs, "stdout": theirs, "stderr": theirs}
    process = subprocess.Popen([*GRADE, *words], env={**os.environ, "TERM": "dumb"}, **settings)

    def answer(line=None, until="(Pdb) "):
        screen = bytearray()
        if line is not None:
            os.write(ours, f"{line}\n".encode())

        def is_there():
            if select.select([ours], [], [], 0.1)[0]:
                screen.extend(os.read(ours, 65536))
            return until.encode() in screen

        wait_until(is_there)
        return screen.decode()

    try:
        yield answer, process
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


@linux_only
def test_the_debugger_on_a_terminal(tmp_path):
    helper = SQUASH.replace("    return", "    breakpoint()\n    return")
    save(tmp_path, {"ex2.py": WRONG, "squash.py": helper})
    with terminal("debug", "ex2", cwd=tmp_path) as (answer, process):
        opening = answer()
        assert "Look at ex2.py, line 6" in opening and "-> h = sigmoid(X @ theta)" in opening
        assert "('ndarray', (5, 2))" in answer("p type(X).__name__, X.shape")
        assert "Breakpoint 1" in answer("b 6")
        assert "squash.py" in answer("c")  # the student's own breakpoint
        assert "(5,)" in answer("p z.shape")
        assert "-> return J, X.T" in answer("c")
        assert "It returned" in answer("c", until="]")
        assert process.wait(60) == 0


@linux_only
def test_the_debugger_goes_back_to_a_crash_in_a_notebooks_cell(tmp_path):
    cells = (
        "import numpy as np",
        "# Text",
        "k = 1\ndef predict(theta, X):\n    a = X\n    return np.dot(a.T, theta)",
    )
    save(tmp_path, {"ex2.ipynb": notebook(*cells)})
    with terminal("debug", "ex2", cwd=tmp_path) as (answer, process):
        assert "<ex2.ipynb, cell 3>(3)predict()" in answer()
        crash = answer("c")
        assert "ValueError" in crash and "-> return np.dot(a.T, theta)" in crash
        assert "grader" not in crash and "(4, 2)" in answer("p a.shape")
        answer("q", until="q")
        assert process.wait(60) == 0


@linux_only
def test_long_work_shows_progress_on_a_terminal(tmp_path):
    slow = "import time\ndef sigmoid(z):\n    while True:\n        time.time()"
    save(tmp_path, {"ex2.py": slow})
    with terminal("ex2", cwd=tmp_path) as (answer, _):
        screen = answer(until="Report:")
    assert "Still working, on sigmoid: 2 s\r" in screen


def test_the_script_fails_until_the_function_is_right(tmp_path):
    home = save(tmp_path / "my work é", {"ex2.py": WRONG, "squash.py": SQUASH})
    assert run("debug", "ex2", "--write", "test_replay.py", cwd=home).returncode == 0
    script = home / "test_replay.py"
    assert len(script.read_text("utf-8").splitlines()) < 50
    for source, status in ((WRONG, 1), (RIGHT, 0)):
        save(home, {"ex2.py": source})
        for command in (PYTHON, PYTEST):
            finished = run(script, cwd=tmp_path, command=command, stdin=subprocess.DEVNULL)
            assert finished.returncode == status, finished.stdout + finished.stderr
            assert ("Look at ex2.py, line 6" in finished.stdout + finished.stderr) == bool(status)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("estimator", "argmax", "argmin"),
        ("frames", '"median"', '"mean"'),
        ("optimisers", "np.sqrt(", "np.abs("),
        ("layers", "(hidden * mask).T", "hidden.T"),
        ("clustering", "argmin", "argmax"),
    ],
)
def test_the_script_for_classes_tables_functions_and_caches(tmp_path, name, old, new):
    right = (EXAMPLES / f"solutions/{name}/{name}.py").read_text("utf-8")
    work, script = tmp_path / f"{name}.py", tmp_path / "again.py"
    assert old in right
    work.write_text(right.replace(old, new), "utf-8")
    assert run("debug", name, work, "--write", script, cwd=EXAMPLES).returncode == 0
    failing = run(script, cwd=tmp_path, command=PYTHON)
    assert "It returns:" in failing.stdout and "AssertionError" in failing.stderr, failing.stderr
    work.write_text(right, "utf-8")
    assert run(script, cwd=tmp_path, command=PYTHON).returncode == 0


def test_the_script_for_an_endless_loop_ends(tmp_path):
    save(tmp_path, {"ex2.py": "def sigmoid(z):\n    while z is not None:\n        z = z + 0"})
    assert run("debug", "ex2", "--write", "again.py", cwd=tmp_path).returncode == 0
    finished = run("again.py", cwd=tmp_path, command=PYTHON)
    assert finished.returncode == 1 and "still running" in finished.stderr


def test_nothing_is_overwritten_and_nothing_made_up(tmp_path):
    save(tmp_path, {"ex2.py": RIGHT, "squash.py": SQUASH})
    refused(run("debug", "ex2", "--write", "ex2.py", cwd=tmp_path), "left alone")
    refused(run("debug", "ex2", "--write", "notes.txt", cwd=tmp_path), "test_replay.py")
    unwritten = run("debug", "ex2", "--write", "a.py", cwd=tmp_path)
    assert unwritten.returncode == 1 and "`predict` is not attempted" in unwritten.stdout
    right = run("debug", "ex2", "--only", "sigmoid", "--write", "a.py", cwd=tmp_path)
    assert right.returncode == 0 and "nothing to debug" in right.stdout
    assert sorted(path.name for path in tmp_path.glob("*.*")) == ["ex2.py", "squash.py"]


def test_no_new_assignment_takes_the_name_of_a_command(tmp_path):
    refused(run("new", "debug", cwd=tmp_path), "debug")
    assert list(tmp_path.iterdir()) == []


def test_a_report_hands_over_the_failing_inputs(tmp_path):
    path = save(tmp_path, {"ex2.py": WRONG, "squash.py": SQUASH}) / "ex2.py"
    report = grader.grade("ex2", path, only=["sigmoid", "cost_function"])
    assert list(report.inputs) == ["theta", "X", "y"] and report.max_score == 75
    assert "cost_function(*report.inputs.values())" in report.to_html()
    report.inputs["y"][:] = 7  # It is a copy.
    _, grad = grader.load("ex2", path).cost_function(*report.inputs.values())
    assert f"yours is {grad[1]:.6g}" in repr(report) or f"yours is {grad[0]:.6g}" in repr(report)
    assert grader.grade("ex2", path, only="sigmoid").inputs == {}


@pytest.mark.parametrize(
    "value",
    [
        np.array([[0.1 + 0.2, np.nan], [-np.inf, 1e-320]]),
        np.array([1, 2], np.uint8),
        np.array(["a'\n", "é\u202e"]),
        np.array(2.5, np.float32),
        {"W": np.eye(2), 3: [(1,), (), None, True]},
    ],
)
def test_a_value_is_written_out_exactly(value):
    assert repr(eval(inputs.written_out(value), {"np": np})) == repr(value)


def test_what_cannot_be_written_out_is_packed():
    table, generator = pd.DataFrame({"a": [1.5, None]}), np.random.default_rng(3)
    for value in (table, generator, np.zeros((0, 2)), np.ones(999), [np.sum]):
        assert inputs.written_out(value) is None
    again = grader.unpack(inputs.packed([table, generator, lambda x: x + 1]))
    assert again[0].equals(table) and again[1].random() == generator.random() and again[2](1) == 2
    with pytest.raises(grader.GradeError, match="damaged"):
        grader.unpack(inputs.packed(table)[:-9])


def test_the_debugger_starts_inside_a_wrapped_function(tmp_path):
    save(
        tmp_path, {"ex2.py": "import numpy as np\n@np.vectorize\ndef sigmoid(z):\n    return z + 1"}
    )
    stops = run("debug", "ex2", cwd=tmp_path, input="q\n").stdout.split("\n> ")
    assert "ex2.py(" in stops[1] and "sigmoid()" in stops[1]


def test_a_function_that_exits_does_not_make_the_script_pass(tmp_path):
    save(tmp_path, {"ex2.py": "import sys\ndef sigmoid(z):\n    print(z * 2)\n    sys.exit(0)"})
    assert run("debug", "ex2", "--write", "again.py", cwd=tmp_path).returncode == 0
    assert run("again.py", cwd=tmp_path, command=PYTHON).returncode == 1
