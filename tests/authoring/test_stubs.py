"""The stub is generated from the reference, and a release gives no solution away."""

import json
import shutil
import textwrap

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output, new_raw_cell

from grader import GradeError
from grader.authoring.stubs.solution_markers import for_students
from tests.courses import files_of
from tests.support import EXAMPLES, refused, run, save

CHECKS = """
    def cases(draw):
        return {"x": draw.grid(3, -2, 2)}
    ex.task("cube", takes=["x"], returns={"y": (3,)}).matches(cases, points=10)
"""
CUBE = "def cube(x):\n    ### BEGIN SOLUTION\n    return np.power(x, 3)\n    ### END SOLUTION\n"
PROMPT = "    # Your code here\n    raise NotImplementedError"
STUB = "assignments/hw/hw.py"


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("### BEGIN SOLUTION\nreturn 1\n### END SOLUTION", PROMPT),
        ("# BEGIN SOLUTION\nreturn 1\n# END SOLUTION", PROMPT),
        ("##begin solution\nreturn 1\n##end solution  ", PROMPT),
        ("return 1  # SOLUTION", PROMPT),
        ("a, b = 1, 2  # SOLUTION", "    a, b = ..."),
        ("print(x, end='secret')  # SOLUTION", "    ..."),
        ("a = 1  # SOLUTION NO PROMPT\nreturn a", "    return a"),
        ("# BEGIN SOLUTION NO PROMPT\na = 1\n# END SOLUTION\nreturn a", "    return a"),
        ('""" # BEGIN PROMPT\na = ...\n""" # END PROMPT', "    a = ..."),
        ("pass\n### BEGIN HIDDEN TESTS\nassert x\n### END HIDDEN TESTS", "    pass"),
        ("pass\n# === BEGIN MARK SCHEME ===\n# 2 marks\n# === END MARK SCHEME ===", "    pass"),
        ("parts['a'] = 1  # SOLUTION", "    parts['a'] = ..."),
        ("returns = 1  #SOLUTION, as in the notes", "    returns = ..."),
        ("s: float = 1  # SOLUTION", "    s: float = ..."),
        ("x[x == 0] = y = 1  # SOLUTION", "    x[x == 0] = ..."),
        ("f(\n    a=1,  # SOLUTION\n    b=2)", "    f(\n        a = ...,\n        b=2)"),
        ("pass\nprint(1)  # IGNORE\n# BEGIN IGNORE\nx = 1\n# END IGNORE", "    pass"),
        ("pass\n### AUTOTEST f(1)\n### HASHED AUTOTEST f(2)", "    pass"),
        ("x.f()  # type: ignore", "    x.f()  # type: ignore"),
        ("# SOLUTIONS MUST NOT LOOP\npass", "    # SOLUTIONS MUST NOT LOOP\n    pass"),
        ("# SOLUTION GOES HERE\npass", "    # SOLUTION GOES HERE\n    pass"),
        ("# SOLUTION: use a power", "    ..."),
        ("seed(1)  # SEED\npass", "    pass"),
        ("return x  # the solution is near", "    return x  # the solution is near"),
    ],
)
def test_what_a_marker_leaves(body, left):
    source = "def f(x):\n" + textwrap.indent(body, "    ")
    assert for_students(source, "here") == f"def f(x):\n{left}"


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("a\n### BEGIN SOLUTION\nb", "line 2: this never ends"),
        ("a\n### END SOLUTION", "line 2: a marked region ends, but was never begun"),
        ("### BEGIN SOLUTION\n### BEGIN SOLUTION", "line 2: a marked region begins inside"),
    ],
)
def test_an_unpaired_marker(text, phrase):
    with pytest.raises(GradeError, match=phrase):
        for_students(text, "here")


def test_a_marker_on_part_of_a_statement(tmp_path):
    half = "def cube(x):\n    return np.power(x,  # SOLUTION\n        3)"
    refused(run("key", cwd=save(tmp_path, files_of(CHECKS, half))), "around whole statements")


def test_a_generated_stub_follows_the_reference_until_it_is_edited(tmp_path):
    save(tmp_path, files_of(CHECKS, CUBE))
    assert run("key", cwd=tmp_path).returncode == 0
    assert (tmp_path / STUB).read_text() == f"import numpy as np\ndef cube(x):\n{PROMPT}\n"

    save(tmp_path, files_of(CHECKS, f"# Cubes.\n{CUBE}"))
    assert run("validate", "--seeds", "0", cwd=tmp_path).returncode == 1
    refused(run("release", "hw", cwd=tmp_path), "hw.py")
    run("key", cwd=tmp_path)
    assert "# Cubes." in (tmp_path / STUB).read_text()

    mine = (tmp_path / STUB).read_text() + "# Good luck.\n"
    assert "which is your own" in run("key", cwd=save(tmp_path, {STUB: mine})).stdout
    assert (tmp_path / STUB).read_text() == mine
    assert run("release", "hw", cwd=tmp_path).returncode == 0


def test_a_notebook_as_the_reference(tmp_path):
    output = new_output("stream", text="secret")
    cells = [
        new_raw_cell("# ASSIGNMENT CONFIG\nsecret: true"),
        new_code_cell("%matplotlib inline\nimport numpy as np"),
        new_markdown_cell("Cube it."),
        new_code_cell(CUBE, outputs=[output]),
        new_markdown_cell("secret", metadata={"nbgrader": {"solution": True}}),
        new_raw_cell("# BEGIN TESTS"),
        new_code_cell("secret = 1"),
        new_raw_cell("# END TESTS"),
    ]
    files = files_of(CHECKS, "")
    files["solutions/hw/hw.ipynb"] = nbformat.writes(new_notebook(cells=cells))
    del files["solutions/hw/hw.py"]
    save(tmp_path, files)
    for words in (["key"], ["validate", "--mutate"], ["release", "hw"]):
        assert run(*words, cwd=tmp_path).returncode == 0
    release = tmp_path / "hw-release"
    for path in filter(lambda path: path.is_file(), release.rglob("*")):
        assert b"secret" not in path.read_bytes() and b"np.power" not in path.read_bytes()
    stub = (release / "hw.ipynb").read_text()
    nbformat.validate(json.loads(stub))
    assert "Cube it." in stub
    save(release, {"hw.ipynb": stub.replace("raise NotImplementedError", "return x * x * x")})
    assert "Score: 10/10" in run("hw", "hw.ipynb", cwd=release).stdout


@pytest.mark.parametrize(
    ("name", "text", "phrase"),
    [
        (
            "estimator.py",
            "        return self.classes_[self.predict_proba(X).argmax(axis=1)]\n",
            "holds a solution to NaiveBayes.predict",
        ),
        (
            "handout.md",
            "`return self.classes_[self.predict_proba(X).argmax(axis=1)]`",
            "holds a solution to NaiveBayes.predict",
        ),
        (
            "more.py",
            (EXAMPLES / "solutions/estimator/private/checks.py").read_text("utf-8"),
            "a copy of one of the private checks' files",
        ),
    ],
    ids=["stub", "handout", "private"],
)
def test_a_release_refuses_a_solved_method(tmp_path, name, text, phrase):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    with open(tmp_path / "assignments/estimator" / name, "a", encoding="utf-8") as file:
        file.write(text)
    refused(run("release", "estimator", cwd=tmp_path), phrase)
