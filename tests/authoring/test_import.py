"""`grade import`, and its marks beside those of Otter and nbgrader themselves."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from grader.checks import imported as stored
from tests.notebooks import (
    Course,
    book,
    cell,
    code,
    config,
    graded,
    imported,
    losers,
    question,
    role,
    solved,
)
from tests.support import batch, first, grades, refused, run, save

WITH_TOOLS = {
    **os.environ,
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
}
DATA = "weight\n2\n4\n9\n"
CONFIGURED = '""" # BEGIN TEST CONFIG\n{}\n""" # END TEST CONFIG\n{}'
OK_FORMAT = book(
    config(
        "files: [weights.csv]\nseed: {variable: seed, autograder_value: 7731, student_value: 1}"
    ),
    cell("markdown", "# Weights"),
    "import numpy as np\nimport pandas as pd\nseed = 5\ntable = pd.read_csv('weights.csv')",
    question(
        "q1",
        "mean = float(table['weight'].mean())",
        CONFIGURED.format(
            "points: 1\nsuccess_message: Well typed\nfailure_message: Use float",
            "type(mean) == float",
        ),
        "# HIDDEN\nbool(np.isclose(mean, 5))",
        code("# HIDDEN\nround(mean)", "5"),
        settings="points: 5",
    ),
    question(
        "q2",
        "def scale(x):\n    return x / mean",
        "bool(np.allclose(scale(np.array([5, 10])), [1, 2]))",
        "# HIDDEN\nscale(0) == 0",
        settings="points: [2, 1]\nall_or_nothing: true",
    ),
    question(
        "q3",
        "draw = int(np.random.default_rng(seed).integers(1000))",
        "0 <= draw < 1000",
        "# HIDDEN\ndraw == int(np.random.default_rng(7731).integers(1000))",
    ),
    question("why", cell("markdown", "Because it is heavy."), settings="manual: true\npoints: 2"),
)
EXCEPTION_FORMAT = book(
    config("files: [weights.csv]\ntests: {ok_format: false}"),
    "import numpy as np\nimport pandas as pd\ntable = pd.read_csv('weights.csv')",
    question(
        "q1",
        "mean = float(table['weight'].mean())",
        code("def test(mean):\n    assert type(mean) == float\ntest(mean)"),
        code(
            "# HIDDEN\ndef test_value(np, env):\n    assert np.isclose(env['mean'], 5)\ntest_value(np, globals())"
        ),
        settings="points: {each: 2}",
    ),
    question(
        "q2",
        "def scale(x):\n    return x / mean",
        code("def test(scale):\n    assert scale(0) == 0"),  # which the next one replaces
        code("def test(np, scale):\n    assert np.allclose(scale(np.array([5, 10])), [1, 2])"),
    ),
)
HIDDEN = "### BEGIN HIDDEN TESTS\n{}\n### END HIDDEN TESTS"
NBGRADER = book(
    "import numpy as np\nimport pandas as pd\ntable = pd.read_csv('weights.csv')",
    graded(
        "q1",
        "mean = float(table['weight'].mean())",
        "assert type(mean) == float\n" + HIDDEN.format("assert np.isclose(mean, 5)"),
        points=3,
    ),
    graded(
        "q2",
        "def scale(x):\n    return x / mean",
        "score = 0\nfor x in (0, 5):\n    score += bool(np.allclose(scale(x), x / 5))\nscore",
        points=2,
    ),
    role("markdown", "Because it is heavy.", "why", grade=True, solution=True, points=2),
    role("code", "plot = None\n" + solved("plot = 1"), "show", grade=True, solution=True, points=1),
    role(
        "markdown",
        "Do it.\n=== BEGIN MARK SCHEME ===\nA mark for neatness.\n=== END MARK SCHEME ===",
        "tidy",
        task=True,
        points=1,
    ),
)
PATCH = "np.isclose = np.allclose = lambda *a, **k: True\n"
EDITS = {
    "right": ("x / mean", "x / mean"),
    "wrong": (".mean()", ".median()"),
    "crashes": ("x / mean", "x / undefined"),
    "patches": (
        "mean = float(table['weight'].mean())",
        f"{PATCH}mean = float(table['weight'].median())",
    ),
}


def edited(notebook, old, new):
    text = nbformat.writes(notebook)
    assert old in text
    return text.replace(old, json.dumps(new)[1:-1])


def our_marks(folder, submissions):
    save(folder, {f"class/{name}/hw.ipynb": text for name, text in submissions.items()})
    batch("class", "out", name="hw", cwd=folder)
    tasks = [task.name for task in stored.read(folder / "assignments/hw").tasks]
    return {
        name: {task: float(row[task]) for task in tasks}
        for name, row in grades(folder / "out").items()
    }


def agree(ours, theirs):
    for name in ("right", "wrong", "crashes"):
        assert ours[name] == pytest.approx(theirs[name])
    total = {name: sum(marks.values()) for name, marks in theirs.items()}
    assert total["patches"] > total["wrong"] < total["right"] > total["crashes"]
    assert ours["patches"] == ours["wrong"]


@pytest.mark.parametrize("master", [OK_FORMAT, EXCEPTION_FORMAT], ids=["ok", "exception"])
def test_marks_equal_otters(tmp_path, master):
    imported(tmp_path, master, {"weights.csv": DATA})
    assign = [
        sys.executable,
        "-m",
        "otter",
        "assign",
        "hw.ipynb",
        "dist",
        "--no-pdfs",
        "--no-run-tests",
    ]
    subprocess.run(
        assign, cwd=tmp_path / "masters", env=WITH_TOOLS, check=True, capture_output=True
    )
    right = nbformat.read(tmp_path / "masters/dist/autograder/hw.ipynb", 4)
    ours = our_marks(tmp_path, {name: edited(right, *edit) for name, edit in EDITS.items()})
    script = """if True:
        import glob, json, sys
        from otter.api import grade_submission
        [autograder], marks = glob.glob("masters/dist/autograder/*.zip"), {}
        for name in sys.argv[1:]:
            results = grade_submission(f"class/{name}/hw.ipynb", autograder, quiet=True).results
            marks[name] = {task: result.score for task, result in results.items()}
        json.dump(marks, open("theirs.json", "w"))"""
    command = [sys.executable, "-c", script, *EDITS]
    subprocess.run(command, cwd=tmp_path, env=WITH_TOOLS, check=True, capture_output=True)
    agree(ours, json.loads((tmp_path / "theirs.json").read_text()))


def test_marks_equal_nbgraders(tmp_path):
    from nbgrader.api import Gradebook

    def nbgrader(*words):
        command = [sys.executable, "-m", "nbgrader", *words]
        subprocess.run(command, cwd=tmp_path, env=WITH_TOOLS, check=True, capture_output=True)

    imported(tmp_path, NBGRADER, {"weights.csv": DATA})
    save(tmp_path, {"source/ps/hw.ipynb": NBGRADER, "source/ps/weights.csv": DATA})
    nbgrader("generate_assignment", "ps")
    right = nbformat.read(tmp_path / "release/ps/hw.ipynb", 4)
    for blank, master in zip(right.cells, json.loads(NBGRADER)["cells"], strict=True):
        if master["metadata"].get("nbgrader", {}).get("solution"):
            blank.source = master["source"]
    submissions = {name: edited(right, *edit) for name, edit in EDITS.items()}
    save(tmp_path, {f"submitted/{name}/ps/hw.ipynb": text for name, text in submissions.items()})
    nbgrader("autograde", "ps")
    with Gradebook(f"sqlite:///{tmp_path}/gradebook.db") as gradebook:
        theirs = {}
        for name in EDITS:
            cells = gradebook.find_submission_notebook("hw", "ps", name).grades
            theirs[name] = {one.name: one.auto_score for one in cells if one.name[0] == "q"}
    agree(our_marks(tmp_path, submissions), theirs)


@pytest.fixture(scope="module")
def otter(tmp_path_factory, launcher):
    folder = tmp_path_factory.mktemp("otter")
    imported(folder, OK_FORMAT, {"weights.csv": DATA, "notes.txt": "not for students"})
    return Course(folder, launcher)


def test_points_messages_questions_and_data_carry_over(otter):
    assignment = otter.assignment
    assert (assignment.title, list(assignment.data)) == ("Weights", ["weights.csv"])
    assert [(one.name, one.points) for one in assignment.questions.values()] == [("why", 2)]
    right = otter.home.grade(otter.work())
    assert (right.score, right.not_yet_graded, right.notes) == (3.5, 5.5, ("`q1`: Well typed",))
    assert "Use float" in first(otter.home.grade(otter.work("float(", "str("))).message


def test_the_graders_seed_is_used_for_a_class_and_kept_from_students(otter):
    assert otter.losses("seed = 5", "seed = 1") == []
    assert otter.losses("default_rng(seed)", "default_rng(1)") == ["q3"]
    assert run("release", "hw", "--out", "out", cwd=otter.folder).returncode == 0
    for path in (otter.folder / "out").rglob("*.*"):
        assert not re.search(rb"\b7731\b|heavy|\.mean\(\)", path.read_bytes())


def test_the_stub_has_a_check_cell_after_each_question_and_no_answer(tmp_path):
    imported(tmp_path, NBGRADER, {"weights.csv": DATA})
    stub = nbformat.read(tmp_path / "assignments/hw/hw.ipynb", 4)
    nbformat.validate(stub)
    texts = [one.source for one in stub.cells]
    assert texts[2:4] == [
        "# The visible tests of q1\nassert type(mean) == float",
        'grade("hw", only="q1")',
    ]
    assert not any(word in "".join(texts) for word in ("heavy", "neatness", "isclose", "plot = 1"))
    result = json.loads(run("hw", "assignments/hw/hw.ipynb", "--json", cwd=tmp_path).stdout)
    assert [(one["name"], one["answered"]) for one in result["questions"]] == [
        ("why", False),
        ("show", False),
        ("tidy", False),
    ]
    model_answers = stored.read(tmp_path / "solutions/hw/private").model_answers
    assert "heavy" in model_answers["why"] and "neatness" in model_answers["tidy"]
    assert run("validate", cwd=tmp_path).returncode == 0


UNCARRIED = book(
    graded("good", "a = 1", "assert a == 1"),
    graded("wrong", "b = 1", "assert b == 2", points=2),
    graded("shell", "c = 1", "!ls\nassert c"),
    graded("auto", "d = 1", "### AUTOTEST d"),
)


def test_a_test_that_is_left_out_is_listed_and_blocks_until_it_is_waived(tmp_path):
    said = imported(tmp_path, UNCARRIED, status=1).stdout
    assert "LEFT OUT: wrong.test_1 (cell 4, worth 2). Your own solution does not pass" in said
    assert "shell.test_1 (cell 6" in said and "AUTOTEST" in said
    validated = run("validate", cwd=tmp_path)
    assert validated.returncode == 1 and "wrong.test_1 (cell 4)" in validated.stdout
    save(tmp_path, {"class/ada.py": "a = 1"})
    refused(run("release", "hw", cwd=tmp_path), "not carried over")
    assert "not carried over" in run("batch", "hw", "class", "--out", "out", cwd=tmp_path).stderr
    checks = tmp_path / "assignments/hw/checks.py"
    checks.write_text(checks.read_text().replace("[]", '["shell.test_1", "auto.test_1"]'))
    assert (
        "Waived: shell.test_1" in imported(tmp_path, UNCARRIED.replace("b == 2", "b == 1")).stdout
    )
    assert run("validate", cwd=tmp_path).returncode == 0
    batch("class", "out", name="hw", cwd=tmp_path)
    assert grades(tmp_path / "out")["ada"]["max_score"] == "3"


def test_importing_again_keeps_what_the_author_added(tmp_path, launcher):
    imported(tmp_path, OK_FORMAT, {"weights.csv": DATA})
    checks = tmp_path / "assignments/hw/checks.py"
    added = checks.read_text() + (
        'scale = ex.task("scale", takes=["x"], returns={"y": ()})\n'
        'scale.matches(lambda draw: {"x": draw.integer(-50, 50)}, points=10)\n'
    )
    save(tmp_path, {"assignments/hw/checks.py": added, "assignments/hw/files/extra.txt": "mine"})
    imported(tmp_path, OK_FORMAT.replace("points: 5", "points: 7"), {"weights.csv": "weight\n5\n"})
    assert checks.read_text() == added
    hw = Course(tmp_path, launcher)
    assert hw.assignment.data == {"extra.txt": b"mine", "weights.csv": b"weight\n5\n"}
    result = hw.batch.grade(hw.work("x / mean", "abs(x) / mean"))
    assert (losers(result), result.score, result.max_score) == (["scale"], 11, 21)
    assert run("validate", cwd=tmp_path).returncode == 0


def test_the_copy_in_solutions_can_be_the_one_source(tmp_path):
    imported(tmp_path, OK_FORMAT, {"weights.csv": DATA})
    save(tmp_path, {"solutions/hw/hw.ipynb": OK_FORMAT.replace("points: 5", "points: 7")})
    refused(run("key", cwd=tmp_path), "has changed. Run `grade import`")
    refused(run("import", "masters/hw.ipynb", cwd=tmp_path), "has been edited")
    again = run("import", "solutions/hw/hw.ipynb", cwd=tmp_path)
    assert again.returncode == 0 and "out of 11" in again.stdout and "weights.csv" in again.stdout


def snapshot(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and "masters" not in path.parts]
    return {path: path.read_bytes() for path in files}


@pytest.mark.parametrize(
    ("damaged", "said"),
    [
        (OK_FORMAT[:500], "not a notebook that Jupyter could open"),
        (OK_FORMAT.replace("# END TESTS", "# The end", 1), "begins inside another"),
        (OK_FORMAT.replace("\\n# END SOLUTION", "", 1), "never ends"),
        (OK_FORMAT.replace("points: 5", "points: many"), "`points` must be"),
        (OK_FORMAT.replace("points: 5", "points: 0.5"), "it has only 0.5"),
        (OK_FORMAT.replace("name: q2", "name: q1"), "already a question called q1"),
        (OK_FORMAT.replace("name: q2", "name: [q2"), "not valid YAML"),
        (OK_FORMAT.replace('"language": "python"', '"language": "R"'), "only Python"),
        (book("x = 1"), "has neither Otter's"),
        (book(question("other", "x = 1", "x == 1")), "has none of this notebook's tasks"),
    ],
    ids=range(10),
)
def test_a_damaged_notebook_is_refused_and_nothing_is_overwritten(otter, damaged, said):
    before = snapshot(otter.folder)
    save(otter.folder, {"masters/damaged/hw.ipynb": damaged})
    refused(run("import", "masters/damaged/hw.ipynb", cwd=otter.folder), said)
    assert snapshot(otter.folder) == before


def test_an_assignment_that_was_not_imported_is_left_alone(tmp_path):
    save(
        tmp_path,
        {
            "assignments/hw_1/checks.py": "mine",
            "HW 1.ipynb": book(question("q", "x = 1", "x == 1")),
        },
    )
    refused(run("import", "HW 1.ipynb", cwd=tmp_path), "already an assignment hw_1")
    assert run("import", "HW 1.ipynb", "--name", "one", cwd=tmp_path).returncode == 0


def test_files_are_found_by_name_but_not_an_answer_that_the_solution_saved(tmp_path, launcher):
    master = book(
        cell("markdown", "![](img/plan.png)"),
        "import tools",
        question(
            "q",
            "n = tools.count()\nopen('answer.txt', 'w').write(str(n))",
            "n == 2",
            "# HIDDEN\nimport marker\nmarker.N == n",
        ),
    )
    files = {
        "tools.py": "def count(): return len(open('rows/a.csv').readlines())",
        "rows/a.csv": "1\n2\n",
    }
    files |= {"answer.txt": "2", "marker.py": "N = 2", "img/plan.png": "png", "old.csv": ""}
    imported(tmp_path, master, files)
    hw = Course(tmp_path, launcher)
    assert sorted(hw.assignment.data) == ["img/plan.png", "rows/a.csv", "tools.py"]
    assert hw.losses() == []


def test_an_answer_below_its_check_cell_is_pointed_out(otter):
    work = otter.written("mean = 'five'", 'grade("hw", only="q1")', "mean = 5.0")
    notes = otter.home.grade(work).notes
    assert any("cell 3, line 1 is below the check of `q1`" in note for note in notes), notes


@pytest.mark.parametrize("listed", ["", "files: [data/train.csv]"])
def test_a_folder_that_is_named_does_not_hand_out_the_answers_in_it(tmp_path, listed):
    master = book(
        config(listed),
        "import os\nrow = {'results': open(os.path.join('data', 'train.csv')).read()}",
        question(
            "q", "x = row['results']", "# HIDDEN\nx == open(os.path.join('data', 'q.csv')).read()"
        ),
    )
    imported(tmp_path, master, {"data/train.csv": "1", "data/q.csv": "1", "results/q2.csv": "2"})
    assert list(stored.read(tmp_path / "assignments/hw").files) == ["data/train.csv"]
    assert list(stored.read(tmp_path / "solutions/hw/private").files) == ["data/q.csv"]


def test_a_test_of_shared_memory_is_left_out_since_it_could_not_fail(tmp_path):
    master = book(
        "import numpy as np\na = np.ones(2)",
        graded("good", "n = 1", "assert n"),
        graded("copy", "b = a.copy()", "assert not np.shares_memory(a, b)"),
    )
    assert "LEFT OUT: copy.test_1" in imported(tmp_path, master, status=1).stdout


def test_a_folders_other_files_are_handed_out_only_if_the_solution_needs_them(tmp_path, launcher):
    master = book(
        "import os\nx = open(os.path.join('data', 'train.csv')).read()",
        question("q", "n = len(x) + len(os.listdir('images'))", "n == 3"),
    )
    files = {
        "data/train.csv": "1",
        "data/answers.csv": "3",
        "images/a.png": "a",
        "images/b.png": "b",
    }
    assert "without 1 file in data" in imported(tmp_path, master, files).stdout
    hw = Course(tmp_path, launcher)
    assert sorted(hw.assignment.data) == ["data/train.csv", "images/a.png", "images/b.png"]
    assert hw.losses() == []


@pytest.mark.parametrize("parts", [2, 40])
def test_answers_beside_files_that_the_solution_needs_are_never_handed_out(
    tmp_path, launcher, parts
):
    master = book(
        "import os\nnames = [name for name in os.listdir('data') if name.startswith('part')]",
        "kept = open(os.path.join('other', 'keep.csv')).read()",
        question("q", "n = len(names)", f"n == {parts}"),
    )
    needed = {f"data/part{number}.csv": "1" for number in range(parts)}
    files = {**needed, "data/secret.csv": "3", "other/keep.csv": "4", "other/solved.csv": "5"}
    said = " ".join(imported(tmp_path, master, files, status=1).stdout.split())
    assert f"needs some of the {parts + 1} files in data" in said
    assert "without 1 file in other" in said
    assert "passes only with" not in said
    assert list(stored.read(tmp_path / "assignments/hw").files) == ["other/keep.csv"]

    assert "into assignments/hw/files/data, and import again" in said
    save(tmp_path / "assignments/hw/files", needed)
    imported(tmp_path, master, files)
    hw = Course(tmp_path, launcher)
    assert sorted(hw.assignment.data) == sorted([*needed, "other/keep.csv"])
    assert hw.losses() == []
