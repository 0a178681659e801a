"""`grade new --from`, and which of two assignments of one name is used."""

import shutil

import pytest

from tests.support import EXAMPLES, ROOT, reference, refused, run, save

FORKS = [
    ROOT / "assignments/ex2",
    EXAMPLES / "assignments/estimator",
    *(ROOT / "assignments" / n for n in ("ex1", "ex3")),
]


@pytest.mark.parametrize("source", FORKS, ids=lambda path: path.name)
def test_a_fork_validates(tmp_path, source):
    assert run("new", "mine", "--from", source, cwd=tmp_path).returncode == 0
    finished = run("validate", "--seeds", "0", cwd=tmp_path)
    assert finished.returncode == 0 and finished.stdout.startswith("mine, out of 100")
    assert "grade mine" in (tmp_path / "assignments/mine/mine.py").read_text("utf-8")
    refused(run("new", "mine", "--from", source, cwd=tmp_path), "exists already")


def test_a_fork_overwrites_nothing(tmp_path):
    shared = next((ROOT / "assignments/shared").glob("[a-z]*.py")).relative_to(ROOT).as_posix()
    save(tmp_path, {shared: "# mine"})
    refused(run("new", "mine", "--from", ROOT / "assignments/ex2", cwd=tmp_path), shared)
    refused(run("new", "mine", "--from", "nowhere", cwd=tmp_path), "no checks.py")
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["# mine"]


def test_a_changed_ex2_is_not_swapped_for_the_bundled_one(tmp_path):
    course = tmp_path / "course"
    shutil.copytree(ROOT / "assignments", course / "assignments")
    checks = course / "assignments/ex2/checks.py"
    text = checks.read_text("utf-8")
    checks.write_text(f'{text}\nex.title = "Our own"\n', "utf-8")
    save(course, {"week/two/ex2.py": reference("ex2")})
    assert "Our own" in run("ex2", cwd=course / "week/two").stdout
    outside = run("ex2", "course/week/two/ex2.py", cwd=tmp_path)
    assert "Our own" not in outside.stdout and f"run this in {course}" in outside.stderr
