"""Accuracy checks with fixed thresholds and tiers, and the figures that they measure."""

import json
import sys
import zipfile

import pytest

from grader.authoring.keys.hidden import hidden_suite
from grader.authoring.workspace import Workspace
from grader.checks import course, key
from tests.courses import files_of
from tests.support import batch, grades, linux_only, refused, run, save

# The figure is whatever `model` returns for the case's random number.
CHECKS = '''
    def cases(draw):
        return {"x": draw.grid(3, -2, 2)}
    model = ex.task("model", takes=["x"], returns={"y": (3,)})
    model.forbid("numpy.sort")
    @model.accuracy(cases, GOAL)
    def held_out(f, case):
        """It does well."""
        return np.mean(f(case) - case.x)
'''
TIERS = "tiers={0.9: 4, 0.95: 7, 0.98: 10}"
CALLER = """
    twice = ex.task("twice", takes=["x"], returns={"y": (3,)})
    twice.matches(cases, points=5)
"""
TWICE = "def twice(x):\n    return 2 * x + 0 * model(x)\n"
PRIVATE = '''
import numpy as np
def add_checks(public):
    @public.model.accuracy(public.cases, tiers={0.5: 1, 0.001: 2}, metric="loss")
    def secret(f, case):
        """Its loss is low."""
        return 1.0123 - np.mean(f(case) - case.x)
'''


def model(figure):
    return f"import numpy as np\ndef model(x):\n    return x + {figure}  # SOLUTION\n"


def course_with(folder, goal, more=""):
    reference = model(0.96) + (TWICE if more else "")
    return save(folder, files_of(CHECKS.replace("GOAL", goal) + more, reference))


def graded(folder, figure):
    save(folder, {"work.py": model(figure)})
    [check] = json.loads(run("hw", "work.py", "--json", cwd=folder).stdout)["checks"]
    return check["status"], check["score"], check["measured"] and check["measured"]["value"]


def test_what_each_figure_earns(tmp_path):
    assert run("key", cwd=course_with(tmp_path, TIERS)).returncode == 0
    assert graded(tmp_path, 0.99) == ("passed", 10, 0.99)
    assert graded(tmp_path, "np.float32(0.95)") == ("passed", 7, 0.95)
    assert graded(tmp_path, 0.89999) == ("failed", 0, 0.89999)
    assert graded(tmp_path, "27 / 30") == ("failed", 4, 0.9)
    said = "is 0.9, which earns 4 of 10 points. The next tier is at least 0.95, for 7."
    assert run("hw", "work.py", cwd=tmp_path).stdout.count(said) == 1
    validated = run("validate", cwd=tmp_path)
    assert validated.returncode == 0 and "does not reach the tier at 0.98" in validated.stdout


def test_a_changed_threshold_applies_under_the_old_key(tmp_path):
    run("key", cwd=course_with(tmp_path, "points=2, margin=0.02"))
    assert graded(tmp_path, 0.941) == ("passed", 2, 0.941)
    for goal, status, score in [
        ("margin=0.018", "failed", 0),
        ("at_least=0.95", "failed", 0),
        ("at_most=0.97", "passed", 2),
        ("margin=-0.01", "passed", 0),
    ]:
        assert graded(course_with(tmp_path, f"points=2, {goal}"), 0.941) == (status, score, 0.941)


@pytest.mark.parametrize(("goal", "sign"), [("at_least=0.9", ""), ("at_most=1", "-")])
def test_a_figure_that_is_not_finite_earns_nothing(tmp_path, goal, sign):
    files = files_of(CHECKS.replace("GOAL", f"points=1, {goal}"), model(0.96))
    rule = f"return {sign}np.inf if np.mean(f(case) - case.x) > 5 else np.mean("
    checks = files["assignments/hw/checks.py"].replace("return np.mean(", rule)
    run("key", cwd=save(tmp_path, files | {"assignments/hw/checks.py": checks}))
    assert graded(tmp_path, 9) == ("failed", 0, None)


@pytest.mark.parametrize(
    ("goal", "phrase"),
    [
        ("points=1", "give one of margin, at_least, at_most and tiers"),
        ("points=1, margin=0, at_least=0.9", "not margin and at_least"),
        ("at_least=0.9", "needs points"),
        (f"points=10, {TIERS}", "leave out points"),
        ("tiers={0.9: 4}", "two thresholds or more"),
        ("tiers=[0.9, 0.95]", "must map each threshold"),
        ("tiers={0.9: 4, 0.95: 3, 0.98: 5}", "more than the one before"),
        ("points=1, at_least='90%'", "must be a finite number"),
        ("points=1, at_least=90", "is 0.96, which reaches no threshold"),
    ],
)
def test_misuse(tmp_path, goal, phrase):
    refused(run("key", cwd=course_with(tmp_path, goal)), phrase, "checks.py")


def test_a_tier_beyond_the_reference_is_no_fault(tmp_path):
    run("key", cwd=course_with(tmp_path, TIERS, CALLER))
    save(tmp_path, {"work.py": model(0.955) + TWICE})
    finished = run("hw", "work.py", cwd=tmp_path)
    assert finished.returncode == 1 and "Score: 12/15" in finished.stdout
    assert "can do better" in finished.stdout and "at least 0.98, for 10" in finished.stdout
    assert "Fix first" not in finished.stdout and "Note" not in finished.stdout


@pytest.fixture
def with_private(tmp_path):
    folder = course_with(tmp_path / "course", TIERS)
    assert run("key", cwd=save(folder, {"solutions/hw/private/checks.py": PRIVATE})).returncode == 0
    return folder


@linux_only
def test_a_class(with_private, tmp_path):
    [public] = key.read(course.load("hw", with_private)).public["model.held_out"].inputs
    known = f"np.array_equal(x, {public['x'].tolist()})"
    work = {
        "ada.py": model(0.97),
        "twin.py": model(0.97),
        "low.py": model(0.25),
        "memory.py": model(f"(1 if {known} else 0.91)"),
        "worse.py": model(f"(0.97 if {known} else 0.951)"),
        "better.py": model(f"(0.91 if {known} else 0.99)"),
        "sorts.py": model("0.99 + 0 * np.sort(x)"),
    }
    out = tmp_path / "out"
    for _ in range(2):  # The second run grades nobody.
        batch(save(tmp_path / "in", work), out, name="hw", cwd=with_private)
        rows = grades(out)
        assert list(rows["ada"])[-3:] == ["held_because", "model.held_out", "model.secret"]
        assert {who: (row["raw_score"], row["model.held_out"]) for who, row in rows.items()} == {
            "ada": ("8", "0.97"),
            "twin": ("8", "0.97"),
            "low": ("0", "0.25"),
            "memory": ("5", "0.91"),
            "worse": ("8", "0.951"),
            "better": ("5", "0.91"),
            "sorts": ("0", ""),
        }
        assert rows["ada"]["model.secret"] == "0.0423"
    shown = run("show", out, "ada", cwd=with_private).stdout
    assert "accuracy is 0.97" in shown and "loss is 0.0423" in shown and "3 of 10 lost" in shown
    for path in (out / "students/ada").iterdir():
        assert "0.97" in path.read_text() and "0.0423" not in path.read_text()
    report = (out / "students/memory/report.html").read_text()
    assert "On hidden data your accuracy is 0.91, which earns 4 of 10" in report


@linux_only
def test_the_leaderboard(with_private, tmp_path):
    run("export", "gradescope", "hw", "--out", tmp_path / "hw.zip", cwd=with_private)
    with zipfile.ZipFile(tmp_path / "hw.zip") as bundle:
        bundle.extractall(tmp_path / "source")
    # As an ordinary user, who can read this Python wherever it is installed.
    start = "import os, runpy; os.geteuid = lambda: 1; runpy.run_module('grader.classroom.gradescope', run_name='__main__')"

    def results(figure):
        save(tmp_path / "submission", {"hw.py": model(figure)})
        run("hw", tmp_path, cwd=tmp_path / "source", command=[sys.executable, "-c", start])
        return json.loads((tmp_path / "results/results.json").read_text())

    honest = results(0.97)
    assert honest["score"] == 8 and honest["leaderboard"] == [
        {"name": "accuracy (model.held_out)", "value": 0.97},
        {"name": "loss (model.secret)", "value": 0.0423, "order": "asc"},
    ]
    assert ["next tier" in test["output"] for test in honest["tests"]] == [True, False]
    assert "leaderboard" not in results("0.99 + 0 * np.sort(x)")


def test_a_hidden_case_that_the_reference_misses_by_chance_is_drawn_again(tmp_path, launcher):
    checks = CHECKS.replace("GOAL", "points=1, at_least=0.9")
    # The public case passes, and about half of all others do.
    lucky = "np.mean(f(case) - case.x) * (case.x[0] * SIGN >= 0)"
    for sign in ("1", "-1"):
        rule = checks.replace("np.mean(f(case) - case.x)", lucky.replace("SIGN", sign))
        folder = save(tmp_path / sign, files_of(rule, model(0.96)))
        if run("key", cwd=folder).returncode == 0:
            break
    workspace = Workspace.load(course.load("hw", folder), folder, launcher)
    for seed in "abcdefgh":
        [frozen] = hidden_suite(workspace, seed).values()
        assert frozen.expected[0][-1] == pytest.approx(0.96)
