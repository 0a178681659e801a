"""Checks and data that only a private key has."""

import json

import pytest

from tests.courses import files_of
from tests.support import batch, linux_only, refused, run, save, scores

CHECKS = """
    def cases(draw):
        return {"x": draw.grid(3, -2, 2)}
    cube = ex.task("cube", takes=["x"], returns={"y": (3,)})
    cube.matches(cases, points=6)
"""
REFERENCE = "def cube(x):\n    return x**3  # SOLUTION\n"
PRIVATE = """
from pathlib import Path
import numpy as np
def large(draw):
    return {"x": np.loadtxt(Path(__file__).with_name("held.txt"))}
def add_checks(public):
    public.cube.matches(large, points=4, name="large", title="It cubes large numbers.", count=1)
"""
ADDED = "solutions/hw/private/checks.py"
CLASS = {
    "right.py": "def cube(x):\n    return x * x * x",
    "small.py": "def cube(x):\n    print(x)\n    assert x.max() < 99, x\n    return x**3",
}


@pytest.fixture
def course(tmp_path):
    files = {ADDED: PRIVATE, "solutions/hw/private/held.txt": "7331 7332 7333"}
    folder = save(tmp_path / "course", files_of(CHECKS, REFERENCE) | files)
    assert run("key", cwd=folder).returncode == 0
    return folder


@linux_only
def test_from_the_student_to_the_marks(course, tmp_path):
    release, work = tmp_path / "release", save(tmp_path / "in", CLASS)
    assert "out of 10" in run("validate", "--mutate", cwd=course).stdout
    run("release", "hw", "--out", release, cwd=course)
    run("key", "hw", "--private", tmp_path / "secret", cwd=course)
    shown = run("hw", work / "small.py", cwd=release).stdout
    assert "Score: 6/6, 4 more not yet graded" in shown
    result = json.loads(run("hw", work / "small.py", "--json", cwd=release).stdout)
    assert (result["max_score"], result["not_yet_graded"]) == (6, 4)

    words = "batch", "hw", work, "--out", "none", "--public-key"
    refused(run(*words, cwd=release), "has private checks")
    batch(work, tmp_path / "made", name="hw", cwd=course)
    batch(work, tmp_path / "given", "--key", tmp_path / "secret", name="hw", cwd=release)
    assert scores(tmp_path / "made") == scores(tmp_path / "given") == {"right": "10", "small": "6"}
    handed_out = [*release.rglob("*.*"), *tmp_path.glob("given/students/small/*")]
    texts = [path.read_bytes() for path in handed_out if path.is_file()]
    assert any(b"It cubes large numbers." in text for text in texts)
    assert not any(b"7331." in text or b"7331 " in text or b"7331," in text for text in texts)


@linux_only
def test_a_batch_follows_changed_private_checks(course, tmp_path):
    work = save(tmp_path / "in", CLASS)
    batch(work, tmp_path / "out", name="hw", cwd=course)
    save(course, {ADDED: PRIVATE.replace("points=4", "points=5")})
    refused(run("key", "hw", "--private", "secret", cwd=course), "Run `grade key hw`")
    refused(run("batch", "hw", work, "--out", tmp_path / "out", cwd=course), "Run `grade key hw`")
    run("key", cwd=course)
    batch(work, tmp_path / "out", name="hw", cwd=course)
    assert scores(tmp_path / "out") == {"right": "11", "small": "6"}
    save(course, {"solutions/hw/private/held.txt": "3 4 5"})
    batch(work, tmp_path / "out", name="hw", cwd=course)
    assert scores(tmp_path / "out") == {"right": "11", "small": "11"}


@pytest.mark.parametrize(
    ("old", "new", "phrases"),
    [
        ("def add_checks", "def add", ["must define add_checks(public)"]),
        ("public.cube", "public.cub", ["checks.py, line 7", "cub"]),
        ('name="large", ', "", ["checks.py, line 7", 'name="…"']),
    ],
)
def test_a_slip_in_them(course, old, new, phrases):
    refused(run("key", cwd=save(course, {ADDED: PRIVATE.replace(old, new)})), *phrases)
