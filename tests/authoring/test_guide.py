import re
import shutil

from tests.support import ROOT, batch, linux_only, run, save, scores

EXAMPLE = ROOT / "examples/network"


def test_the_guide_shows_the_examples_own_files():
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/author/guide.md").read_text("utf-8"), re.DOTALL
    )
    files = [
        "solutions/backprop/backprop.py",
        "assignments/backprop/checks.py",
        "solutions/backprop/mistakes.py",
    ]
    assert blocks == [(EXAMPLE / name).read_text("utf-8") for name in files]


@linux_only
def test_from_new_to_batch(installed, tmp_path):
    command, course = [installed / "venv/bin/grade"], tmp_path / "course"
    course.mkdir()
    assert run("new", "backprop", cwd=course, command=command).returncode == 0
    shutil.copytree(
        EXAMPLE, course, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__")
    )
    for words in (["validate", "--mutate"], ["release", "backprop", "--out", tmp_path / "student"]):
        assert run(*words, cwd=course, command=command).returncode == 0

    right = (EXAMPLE / "solutions/backprop/backprop.py").read_text()
    wrong = right.replace("(1 - H**2)", "(H - H * H)")
    assert "Score: 0/100" in run("backprop", cwd=tmp_path / "student", command=command).stdout
    shown = run(
        "backprop", cwd=save(tmp_path / "student", {"backprop.py": wrong}), command=command
    ).stdout
    assert "sigmoid's slope" in shown and "Score: 45/100" in shown

    batch(
        save(tmp_path / "in", {"a.py": right, "b.py": wrong}),
        tmp_path / "out",
        name="backprop",
        cwd=course,
        command=command,
    )
    assert scores(tmp_path / "out") == {"a": "100", "b": "45"}
