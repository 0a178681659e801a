"""The examples that need PyTorch or JAX, and the page on writing one, from the key to a class."""

import re
import shutil

import pytest

from grader.authoring.solutions import load_solutions
from grader.checks import course
from tests.support import ROOT, batch, grades, linux_only, run, save

pytestmark = pytest.mark.deep

DEEP = ROOT / "examples/deep"
NAMES = ["classifier", "transformer", "functional"]


def test_the_page_is_enough_to_set_an_assignment(tmp_path):
    page = (ROOT / "docs/author/pytorch.md").read_text("utf-8")
    pattern = r"(?s)Put\s+this\s+in\s+`([\w/.]+)`.*?```python\n(.*?)```"
    files = dict(re.findall(pattern, page))
    assert len(files) == 3 and run("new", "net", cwd=tmp_path).returncode == 0
    (tmp_path / "assignments/net/net.py").unlink()
    shutil.rmtree(tmp_path / "solutions/net/alternatives")
    save(tmp_path, files | {"assignments/net/handout.md": "# net"})
    for words in (["key", "net"], ["validate", "net", "--mutate"]):
        done = run(*words, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", NAMES)
def test_it_validates(name):
    done = run("validate", name, "--seeds", "1", cwd=DEEP)
    assert done.returncode == 0 and "Warning" not in done.stdout, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_no_mutant_survives(name):
    done = run("validate", name, "--mutate", cwd=DEEP, timeout=1500)
    assert done.returncode == 0, done.stdout + done.stderr


@linux_only
@pytest.mark.parametrize("name", NAMES)
def test_from_release_to_batch(name, tmp_path):
    solutions = load_solutions(course.load(name, DEEP), DEEP)
    mistake = solutions.mistakes[0]
    wrong = mistake.sources(solutions.reference)[0]
    assert run("release", name, "--out", tmp_path / "student", cwd=DEEP).returncode == 0
    shown = run(name, cwd=save(tmp_path / "student", wrong)).stdout
    assert mistake.question in " ".join(shown.split())

    save(tmp_path / "class/right", solutions.reference)
    save(tmp_path / "class/wrong", wrong)
    done = batch(tmp_path / "class", tmp_path / "out", "--jobs", "2", name=name, cwd=DEEP)
    assert "Landlock" in done.stdout
    rows = grades(tmp_path / "out")
    assert (rows["right"]["score"], rows["right"]["max_score"]) == ("100", "100")
    assert 50 <= float(rows["wrong"]["score"]) < 100
