"""A release gives away nothing: no marker, output, metadata, picture of an answer or rubric."""

import json
import py_compile
import shutil

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output, new_raw_cell

from grader import Assignment
from grader.authoring.release import release
from grader.authoring.release.rubrics import plain_item
from grader.authoring.stubs import generate
from grader.authoring.stubs.leftovers import refuse_answers_in_file, refuse_markers_in_file
from grader.checks import course
from grader.errors import GradeError
from tests.authoring.test_stubs import CHECKS, CUBE, STUB
from tests.courses import files_of
from tests.support import refused, run, save

PICTURES = {name: {"image/png": "AAAA"} for name in ("shown one.png", "secret.png")}
ASK = 'ex.question("why", "Why?", points=3, rubric={})\n'
RUBRIC = '{"Says the step overshoots": 2, "Diverges": 1}'


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    root = save(tmp_path_factory.mktemp("course"), files_of(CHECKS, CUBE))
    assert run("key", cwd=root).returncode == 0
    return root


@pytest.fixture
def here(keyed, tmp_path):
    return shutil.copytree(keyed, tmp_path / "course")


@pytest.fixture
def released(here, launcher):
    """Takes more lines for checks.py and more files, and gives the release's texts."""

    def made(checks="", files=None):
        with open(here / "assignments/hw/checks.py", "a", encoding="utf-8") as file:
            file.write(checks)
        save(here, files or {})
        files = release.for_students(course.load("hw", here), here, launcher)
        return {
            path: text if isinstance(text, str) else text.decode(errors="replace")
            for path, text in files.items()
        }

    return made


def students_cells(folder, *cells):
    nbformat.write(new_notebook(cells=list(cells)), folder / "hw.ipynb")
    assignment = Assignment(str(folder / "hw/checks.py"), "Homework")
    assignment.question("why", "Why?", points=1)
    return generate.students_notebook(assignment, folder / "hw.ipynb")["cells"]


@pytest.mark.parametrize(
    "line",
    [
        "### BEGIN SOLUTION",
        "<!-- begin mark scheme -->",
        "# Begin hidden tests (a)",
        "# BEGIN_SOLUTION",
        "### BEGIN HIDDEN TEST",
        "x = 1  # SOLUTION, for now",
        "x = 1  # IGNORE",
        "# IGNORE: for staff",
        "x = 1  # SOLUTIONS differ",
        "seed(3)  # SEED",
        "## Ignore ##",
        "# BEGIN TESTS",
        '""" # BEGIN TEST CONFIG',
        "# ASSIGNMENT CONFIG",
        "```otter",
        "BEGIN QUESTION",
        "### HASHED AUTOTEST f(1)",
    ],
)
def test_a_markers_words_are_refused(line):
    in_a_cell = nbformat.writes(new_notebook(cells=[new_markdown_cell(f"Text\n{line}")]))
    for name, text in (("hw.py", f"x = 0\n{line}\n"), ("hw.ipynb", in_a_cell)):
        with pytest.raises(GradeError, match="students would get a marker"):
            refuse_markers_in_file(f"assignments/hw/{name}", text)


def test_ordinary_words_are_no_marker():
    lines = """x = f()  # type: ignore
        # Ignore the first column.
        # IGNORE THE WARNING BELOW
        solution = solve(A, b)  # solution of Ax = b
        ## Solution
        # Begin solution here, and end solution when it converges
        # YOUR SOLUTION HERE
        # SOLUTION GOES HERE
        # WE RECOMMEND SOLUTION 2
        SEED = 0  # seed
        # Begin question 2
        <!-- BEGIN QUESTION -->
        The mark scheme has hidden tests."""
    refuse_markers_in_file("assignments/hw/hw.py", lines)
    refuse_markers_in_file("assignments/hw/data/posts.csv", "7,try x = 1 # SOLUTION\n")


@pytest.mark.parametrize("path", [STUB, "assignments/hw/handout.md", "assignments/shared/a.py", "assignments/hw/data/old.R"])  # fmt: skip
def test_a_release_refuses_a_marker_in_any_file(here, released, path):
    text = (here / path).read_text() if (here / path).exists() else ""
    with pytest.raises(GradeError, match=f"a marker.* in {path}"):
        released(files={path: f"{text}\n### BEGIN HIDDEN TESTS\n### END HIDDEN TESTS\n"})


@pytest.mark.parametrize(
    ("cells", "phrase"),
    [
        ([new_markdown_cell("# BEGIN TESTS"), new_code_cell("secret")], "a marker.*cell 1"),
        ([new_raw_cell("# BEGIN TESTS"), new_code_cell("secret")], "cell 1: this never ends"),
        ([new_code_cell("secret"), new_raw_cell("# END TESTS")], "cell 2: a TESTS block ends"),
        ([new_markdown_cell("```otter\n# BEGIN TESTS")], "fence is never closed"),
        ([new_raw_cell("# ASSIGNMENT CONFIG\na: [")], "not valid YAML"),
    ],
)
def test_a_master_that_cannot_be_followed_gives_no_stub(tmp_path, cells, phrase):
    with pytest.raises(GradeError, match=phrase):
        students_cells(tmp_path, *cells)


def test_only_the_pictures_that_students_see_are_attached(tmp_path):
    text = (
        "![](attachment:shown%20one.png)\nBEGIN SOLUTION\n![](attachment:secret.png)\nEND SOLUTION"
    )
    [cell] = students_cells(tmp_path, new_markdown_cell(text, attachments=PICTURES))
    assert list(cell["attachments"]) == ["shown one.png"]


def test_the_text_above_a_model_answer_follows_the_rules(tmp_path):
    text = "Why?\nBEGIN MARK SCHEME\nsecret\nEND MARK SCHEME\n**Answer to why:** secret"
    asking, answer = students_cells(tmp_path, new_markdown_cell(text))
    assert asking["source"] == "Why?" and "secret" not in answer["source"]


def test_a_written_otter_question_gets_one_place_for_its_answer(tmp_path):
    cells = students_cells(
        tmp_path,
        *map(new_raw_cell, ["# BEGIN QUESTION\nmanual: true", "# BEGIN SOLUTION"]),
        *map(new_markdown_cell, ["secret", "more"]),
        *map(new_raw_cell, ["# END SOLUTION", "# END QUESTION"]),
    )
    assert [cell["source"] for cell in cells] == ["*Your answer here.*"]


def test_settings_beside_the_notebook_are_followed(tmp_path):
    settings = {
        "otter.yml": "seed: {variable: seed, student_value: 7}",
        "nbgrader_config.py": 'c.ClearHiddenTests.begin_test_delimeter = "DEBUT CACHE"\n'
        'c.ClearHiddenTests.end_test_delimeter = "FIN CACHE"',
    }
    [cell] = students_cells(
        save(tmp_path, settings),
        new_raw_cell("# ASSIGNMENT CONFIG\nconfig_file: otter.yml"),
        new_code_cell("seed = 42  # ours, not theirs\n# DEBUT CACHE\nsecret\n# FIN CACHE"),
    )
    assert cell["source"] == "seed = 7"


def test_a_notebook_written_by_hand_loses_its_outputs_and_metadata(here, released):
    outputs = [new_output("stream", text="secret")]
    cells = [
        new_code_cell((here / STUB).read_text(), outputs=outputs, metadata={"note": "secret"}),
        new_markdown_cell("![](attachment:shown%20one.png)", attachments=PICTURES),
    ]
    notebook = new_notebook(cells=cells, metadata={"otter": {"tests": "secret"}})
    paths = "assignments/hw/hw.ipynb", "assignments/hw/hw-Copy1.ipynb"
    files = released(files=dict.fromkeys(paths, nbformat.writes(notebook)))
    assert not [path for path, text in files.items() if "secret" in text]
    assert "shown one.png" in files["hw.ipynb"]
    nbformat.validate(json.loads(files["hw.ipynb"]))

    notebook.cells.append(new_markdown_cell("secret", metadata={"nbgrader": {"solution": True}}))
    with pytest.raises(GradeError, match="cell 3 is an answer"):
        released(files={"assignments/hw/hw.ipynb": nbformat.writes(notebook)})


def test_a_cell_that_only_begins_like_a_marker_is_kept(tmp_path):
    kept = [new_code_cell("# IGNORE WARNINGS\nimport warnings")]
    kept += map(new_markdown_cell, ["## Hidden\n25 units", "## Hidden layers", "## Ignore\nThese"])
    dropped = map(new_code_cell, ["# HIDDEN\nsecret", "# IGNORE\nsecret", "## Hidden Test ##\nsecret"])  # fmt: skip
    cells = students_cells(tmp_path, *kept, *dropped)
    assert [cell["source"] for cell in cells] == [cell.source for cell in kept]


def test_a_script_follows_the_courses_own_markers(here, released):
    hidden = "# DEBUT CACHE\n'secret'\n# FIN CACHE\n"
    config = 'c.A.begin_test_delimeter = "DEBUT CACHE"\nc.A.end_test_delimeter = "FIN CACHE"'
    save(here, {"nbgrader_config.py": config, "solutions/hw/hw.py": f"import numpy as np\n{CUBE}{hidden}"})  # fmt: skip
    assert run("key", cwd=here).returncode == 0
    assert "secret" not in released()["hw.py"]
    with pytest.raises(GradeError, match="DEBUT CACHE"):
        released(files={"assignments/hw/tools.py": hidden})


@pytest.mark.parametrize("name", ["a.ipynb", "A.IPYNB"])
def test_an_extra_notebook_has_no_answer_and_no_hidden_cell(name):
    def check(new_cell, text):
        cell = new_cell(text, metadata={"nbgrader": {"solution": True}})
        refuse_markers_in_file(
            f"assignments/hw/{name}", nbformat.writes(new_notebook(cells=[cell]))
        )

    check(new_markdown_cell, "Why?\n\n*Your answer here.*")
    for rest in ("", "raise NotImplementedError()", "x = ...", "# Add them.\n\n    return J, grad"):
        check(new_code_cell, f"# YOUR CODE HERE\n{rest}")
    for new_cell, text in [
        (new_markdown_cell, "Your answer here: it overshoots"),
        (new_code_cell, "# YOUR CODE HERE\nx = 42"),
        (new_code_cell, "# HIDDEN\nassert f(1) == 2\n# YOUR CODE HERE"),
    ]:
        with pytest.raises(GradeError, match="cell 1"):
            check(new_cell, text)


def test_a_file_of_model_answers_is_refused(released):
    path = "assignments/hw/hw-answers.md"
    blank = released(ASK.format(None))["hw-answers.md"]
    refuse_answers_in_file(path, f"{blank}\n## Handing in\nZip it.", ["why"])
    with pytest.raises(GradeError, match="has an answer to why"):
        refuse_answers_in_file("notes.txt", "Answer to why: it overshoots", ["why"])
    with pytest.raises(GradeError, match=f"{path} has an answer to why"):
        released(files={path: f"{blank}\nIt overshoots."})


@pytest.mark.parametrize(
    ("text", "for_students", "is_plain"),
    [
        ('{"Overshoots": 2, "Too high": 1}', True, True),
        ("- overshoots (2 points)\n- too high (1 point)", True, True),
        ("2 marks: overshoots\n1 mark: too high", True, True),
        ("- text: Overshoots\n  points: 2\n- text: Too high\n  points: 1", False, True),
        ("## Rubric\n- Overshoots\n- Too high", True, True),
        ('ITEMS = ["Overshoots", "Too high"]', False, True),
        ("Overshoots,Too high\n2,1", True, False),
        ("## Overshoots (2 points)\nIs it too high?", True, False),
        ("# It overshoots if the rate is too high.", False, False),
    ],
)
def test_a_rubric_of_short_items_is_told_from_chance(text, for_students, is_plain):
    found = plain_item([{"Overshoots": 2, "Too high": 1}], text, for_students=for_students)
    assert bool(found) == is_plain


def test_words_for_students_may_also_be_items(released):
    files = {
        "assignments/hw/handout.md": "See that the axes are labelled, and that it uses a log scale.",
        "assignments/hw/data/t.csv": "mean,standard_deviation\n1,1\n",
        "assignments/hw/tools.py": 'LABEL = "Standard deviation"  # of each column\n',
    }
    rubric = '{"Axes are labelled": 1, "Uses a log scale": 1, "Standard deviation": 1}'
    made = released(ASK.format(rubric), files)
    assert files.items() <= made.items() and "Axes" not in made["assignments/hw/checks.py"]


WAYS = {
    "with comments around": (
        '# Full marks if it\n# overshoots.\nex.question(  # overshoots\n    "why", "Why #1?", points=3,\n'
        f"    # It overshoots.\n    rubric={RUBRIC},\n)\n\n# Rubric:\n# it overshoots\n\npass\n",
        {},
    ),
    "short pairs": (
        'def ask(items):\n    ex.question("why", "Why?", points=3, rubric=dict(items))\n'
        '# It overshoots.\nask([("overshoots", 2), ("Diverges", 1)])\n',
        {},
    ),
    "inline": (ASK.format(RUBRIC), {}),
    "with comments": (
        'ex.question("why", "Why? é", points=3, rubric={\n'
        '    "Says the step " "overshoots": 2,  # it overshoots\n    "Diverges": 1})  # diverges\n',
        {},
    ),
    "a variable": (f"# It overshoots.\nWHY = {RUBRIC}\n" + ASK.format("WHY"), {}),
    "filled in": (
        'FAULTS = ["overshoots", "diverges"]; why = {}\nfor fault in FAULTS:\n'
        '    why[f"Says it {fault}"] = 1\nwhy.update(Diverges=1)\n' + ASK.format("why"),
        {},
    ),
    "a function": (
        'def items(n):\n    """It overshoots."""\n    return dict(Diverges=n)\n' + ASK.format("items(3)"),
        {},
    ),
    "added up": (f'WHY = {RUBRIC}\nex.question("why", "Why?", points=sum(WHY.values()), rubric=WHY)\n', {}),
    "a table": (
        f'for name, more in [("why", dict(points=3, rubric={RUBRIC}))]:\n    ex.question(name, "Why?", **more)\n',
        {},
    ),
    "a module": (
        "from .marking import POINTS, WHY as ITEMS\nassert POINTS\n" + ASK.format("ITEMS"),
        {"assignments/hw/marking.py": f"POINTS = 3\nWHY = {RUBRIC}\n"},
    ),
    "shared": (
        "from ..shared import marking\n" + ASK.format("marking.WHY"),
        {"assignments/shared/marking.py": f"WHY = {RUBRIC}\n"},
    ),
    "a file among the solutions": (
        'import json\nwith open(ex.folder.parents[1] / "solutions/hw/why.json") as file:\n'
        "    WHY = json.load(file)\n" + ASK.format("WHY"),
        {"solutions/hw/why.json": RUBRIC},
    ),
}  # fmt: skip


@pytest.mark.parametrize("way", WAYS)
def test_a_rubric_is_left_out_however_it_is_written(released, tmp_path, way):
    files = released(*WAYS[way])
    for path, text in files.items():
        assert "overshoots" not in text and "diverges" not in text.lower(), path
    question = course.load("hw", save(tmp_path / "copy", files)).questions["why"]
    assert question.points == 3 and question.is_rubric_left_out


def test_next_weeks_rubric_is_left_out_of_shared_code(here, released):
    checks = (here / "assignments/hw/checks.py").read_text()
    files = {
        "assignments/shared/marking.py": f"NEXT = {RUBRIC}\n",
        "assignments/hw2/checks.py": f"{checks}from ..shared.marking import NEXT\n{ASK.format('NEXT')}",
    }  # fmt: skip
    assert "overshoots" not in str(released(files=files))


@pytest.mark.parametrize(
    ("checks", "files", "phrase"),
    [
        (ASK.format(RUBRIC), {"assignments/hw/handout.md": "It says the step\n*overshoots*."}, "in assignments/hw/handout.md"),
        (ASK.format(RUBRIC), {"assignments/hw/data/why.json": RUBRIC}, "move that file to solutions/"),
        (ASK.format('{"Overshoots": 3}'), {"assignments/hw/why.json": '{"Overshoots": 3}'}, "in assignments/hw/why.json"),
        (f"# Says the step overshoots\n\n{ASK.format(RUBRIC)}", {}, "in assignments/hw/checks.py"),
        ('R = {f"Says it {x}": 3 for x in ["overshoots"]}\nassert R\n' + ASK.format("R"), {}, "still puts"),
        (f"{ASK.format(RUBRIC)}assert ex.questions['why'].rubric['Diverges']\n", {}, "cannot be taken out"),
    ],
    ids=["handout", "data", "short", "comment", "pieces", "needed"],
)  # fmt: skip
def test_a_rubric_that_would_remain_is_refused(released, checks, files, phrase):
    with pytest.raises(GradeError, match=phrase):
        released(checks, files)


def test_a_release_without_its_rubric_grades_but_cannot_be_marked_from(here):
    checks = here / "assignments/hw/checks.py"
    checks.write_text(checks.read_text() + ASK.format(RUBRIC))
    for name in ("checks.pyc", "data/__pycache__/checks.pyc"):
        py_compile.compile(checks, checks.parent / name)
    shutil.copy(checks, checks.with_name("checks.py~"))
    assert run("release", "hw", cwd=here).returncode == 0
    folder = here / "hw-release"
    assert not [path for path in folder.rglob("*.*") if b"overshoots" in path.read_bytes()]

    work = {"hw.py": "def cube(x):\n    return x**3\n"}
    assert "Score: 10/10" in run("hw", cwd=save(folder, work)).stdout
    assert run("key", "hw", "--private", "secret.key", cwd=here).returncode == 0
    words = [
        "batch",
        "hw",
        save(here / "class", work),
        "--out",
        "out",
        "--key",
        here / "secret.key",
    ]
    refused(run(*words, cwd=folder), "lacks the rubric of why", "in the course's folder")
