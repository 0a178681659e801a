"""The five assignments of examples/course, wherever work is graded."""

import json
import re
import subprocess
import sys
from itertools import pairwise

import pytest

from grader.authoring.solutions import load_solutions
from grader.checks import course
from tests.classroom.test_gradescope import submit, unpack
from tests.support import EXAMPLES, ROOT, batch, linux_only, root_only, run, save, scores

NAMES = ["clustering", "estimator", "layers", "optimisers", "frames"]
EACH = pytest.mark.parametrize("name", NAMES)


def work_on(name):
    """An alternative, and the first mistake with what should be said of it."""
    solutions = load_solutions(course.load(name, EXAMPLES), EXAMPLES)
    mistake, right = solutions.mistakes[0], next(iter(solutions.alternatives.values()))
    wrong = mistake.sources(solutions.reference)[0]
    return {"right.py": right[f"{name}.py"], "wrong.py": wrong[f"{name}.py"]}, mistake


@EACH
def test_it_is_short_and_the_grader_knows_nothing_of_it(name):
    checks = (EXAMPLES / "assignments" / name / "checks.py").read_text("utf-8")
    assert len(checks.splitlines()) < 80
    # Two of these tasks have the names of PyTorch's own methods, which the code for it must know.
    paths = [path.relative_to(ROOT) for path in (ROOT / "grader").rglob("*.py")]
    general = [path for path in paths if not re.search("torch|deep", str(path))]
    code = "".join((ROOT / path).read_text("utf-8") for path in general)
    for word in (name, *course.load(name, EXAMPLES).tasks):
        assert f'"{word}"' not in code


@pytest.mark.parametrize(
    "page", ["values", "classes", "randomness", "private", "stubs", "packages"]
)
def test_the_manual_quotes_it_truly(page):
    code = "".join(path.read_text("utf-8") for path in EXAMPLES.parent.rglob("*.py"))
    text = (ROOT / "docs/author" / f"{page}.md").read_text("utf-8")
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert blocks and not [block for block in blocks if block not in code]


@EACH
def test_it_validates_and_no_mutant_survives(name):
    finished = run("validate", name, "--mutate", cwd=EXAMPLES)
    assert finished.returncode == 0 and " 0 differ and survive" in finished.stdout
    assert "Warning" not in finished.stdout


@linux_only
@EACH
def test_from_release_to_marks(installed, open_folder, visit, name):
    work, mistake = work_on(name)
    command, release = [installed / "venv/bin/grade"], open_folder / "release"
    if name == "frames":
        command = [with_pandas(installed, open_folder) / "bin/grade"]
    assert run("release", name, "--out", release, cwd=EXAMPLES, command=command).returncode == 0
    assert "Score: 0/" in run(name, cwd=release, command=command).stdout

    save(release, {f"{name}.py": work["wrong.py"]})
    forked, spawned = (
        run(name, "--json", cwd=release, command=command, env={"GRADE_START_METHOD": how}).stdout
        for how in ("fork", "spawn")
    )
    assert forked == spawned
    assert {check["mistake"] for check in json.loads(forked)["checks"]} == {mistake.name, None}
    run(name, cwd=release, command=command)
    page = visit(release / f"{name}-report.html")
    assert mistake.question.replace("`", "") in page.inner_text("body")

    source, out = save(open_folder / "in", work), open_folder / "out"
    shown = batch(source, out, name=name, cwd=EXAMPLES, command=command).stdout
    assert "Confinement: Landlock" in shown
    assert scores(out)["right"] == "100" and 0 < float(scores(out)["wrong"]) < 100


def with_pandas(installed, folder):
    uv, venv = [sys.executable, "-m", "uv", "--quiet"], folder / "venv"
    python = (installed / "venv/bin/python").resolve()
    subprocess.run([*uv, "venv", "--python", python, venv], check=True)
    wheels = installed.glob("dist/*.whl")
    subprocess.run([*uv, "pip", "install", "--python", venv, *wheels, "pandas"], check=True)
    return venv


@linux_only
def test_on_a_cluster(cluster, tmp_path):
    address, worker = cluster
    worker("one")
    for name in NAMES:
        source, out = save(tmp_path / name, work_on(name)[0]), tmp_path / f"{name}-out"
        # Python 3.10 has an older pandas than made the key, and that would hold a wrong mark.
        save(out, {"mark-policy.txt": "accept version of pandas = yes"})
        batch(source, out, "--scheduler", address, name=name, cwd=EXAMPLES)
        assert scores(out)["right"] == "100" and 0 < float(scores(out)["wrong"]) < 100


@root_only
@EACH
def test_on_gradescope(installed, open_folder, name):
    work, mistake = work_on(name)
    unpack(open_folder, name, EXAMPLES)
    if name == "frames":
        with_pandas(installed, open_folder)
    else:
        (open_folder / "venv").symlink_to(installed / "venv")
    assert submit(open_folder, {f"{name}.py": work["right.py"]})["score"] == 100
    wrong = submit(open_folder, {f"{name}.py": work["wrong.py"]})
    assert wrong["score"] < 100 and mistake.question in " ".join(wrong["output"].split())


def test_the_names_under_a_gradients_bars_do_not_overlap(tmp_path, visit):
    right = (EXAMPLES / "solutions/layers/layers.py").read_text("utf-8")
    save(tmp_path, {"layers.py": right.replace("back.sum(", "back.max(")})
    run("layers", tmp_path / "layers.py", "--report", tmp_path / "report.html", cwd=EXAMPLES)
    labels = visit(tmp_path / "report.html").locator("svg text", has_text="[").all()
    boxes = [label.bounding_box() for label in labels]
    assert len(boxes) > 1 and labels[0].text_content() == "W1[0, 0]"
    assert all(left["x"] + left["width"] < right["x"] for left, right in pairwise(boxes))
