"""Variables that a notebook or a script leaves behind."""

import gzip
import json
import shutil

import pytest

from grader.checks import key
from grader.grading.report import html
from tests.notebooks import Course, book, losers
from tests.support import ROOT, batch, first, grades, lost, refused, run, save

CHECKS = """import numpy as np
from grader import Assignment, Limits
ex = Assignment(__file__, "Homework", limits=Limits(cell_seconds=1))
ex.variable("xs", np.ndarray, points=1)
ex.variable("total", float, points=2)
ex.variable("double", float, points=4)
ex.variable("pick", str, points=8, choices=["a", "b", "c", "d"])
ex.variable("several", list, points=16, choices=[1, 2, 3, 4])
ex.variable("count", int, points=32)
ex.variable("told", float, points=64, reveal="value")
"""
MASTER = book(
    "import numpy as np\ndata = np.loadtxt('data/numbers.txt')",
    "xs = data[data > 0]  # SOLUTION",
    "total = xs.sum()  # SOLUTION",
    "double = 2 * total  # SOLUTION",
    "pick = 'c'  # SOLUTION",
    "several = [1, 4]  # SOLUTION",
    "count = 91573  # SOLUTION",
    "told = 0.25  # SOLUTION",
)
FILES = {
    "assignments/hw/checks.py": CHECKS,
    "assignments/hw/data/numbers.txt": "1.5\n-2\n4735.25\n8\n",
    "solutions/hw/hw.ipynb": MASTER,
}
SCRIPT = """
import numpy as np
data = np.loadtxt('data/numbers.txt')
xs = data[data > 0]
total = xs.sum()
double = 2 * total
pick = 'c'
several = [1, 4]
count = 91573
told = 0.25
"""
EXAMPLE = ROOT / "examples/notebook"


@pytest.fixture(scope="module")
def hw(tmp_path_factory, launcher):
    folder = save(tmp_path_factory.mktemp("course"), FILES)
    assert run("key", cwd=folder).returncode == 0
    return Course(folder, launcher)


@pytest.fixture(scope="module")
def seedlings(launcher):
    return Course(EXAMPLE, launcher, "seedlings")


def test_right_work_gets_full_marks_as_a_notebook_and_as_a_script(hw):
    for work in (hw.work(), hw.script(SCRIPT)):
        result = hw.batch.grade(work)
        assert (result.score, result.max_score, result.not_yet_graded) == (127, 127, 0)


def test_at_home_a_wrong_value_looks_just_like_a_right_one(hw):
    wrong = hw.work("'c'", "'a'", "91573", "7", "2 * total", "3 * total", "[1, 4]", "[2]")
    results = [hw.home.grade(work) for work in (hw.work(), wrong)]
    assert results[0].checks == results[1].checks
    assert (results[1].score, results[1].not_yet_graded) == (64, 63)


def test_neither_the_public_key_nor_any_report_holds_a_value(hw):
    public = key.read(hw.assignment)
    assert [name for name, one in public.notebook.suite.items() if one.expected] == ["told.value"]
    assert public.notebook.shapes == {"xs": (3,)}
    content = gzip.decompress((hw.assignment.folder / "public.key").read_bytes())
    assert (91573).to_bytes(4, "big") not in content
    result = hw.batch.grade(hw.work("91573", "7", "xs.sum()", "xs.min()"))
    assert losers(result) == ["total", "double", "count"]
    for text in (html.report(result), json.dumps(result.to_dict())):
        assert "91573" not in text and "4744" not in text and "9489" not in text


def test_the_author_can_reveal_a_value(hw):
    check = first(hw.home.grade(hw.work("0.25", "0.5")))
    assert (check.evidence.expected, check.evidence.actual) == ("0.25", "0.5")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("data[data > 0]", "data", "an array of shape (4,), so it has the wrong shape"),
        ("91573", "'many'", "should be an integer, and yours is a string"),
        ("'c'", "'e'", 'should be one of "a", "b", "c", "d"'),
        ("[1, 4]", "1", "should be a list"),
        ("91573", "...", "it is still `...`"),
        ("count =", "cuont =", "Nothing sets `count`"),
    ],
)
def test_the_wrong_form_is_told_at_home(hw, old, new, said):
    result = hw.home.grade(hw.work(old, new))
    assert said in first(result).message and "(3,)" not in first(result).message
    assert not result.full_marks


def test_other_spellings_of_an_answer_pass(hw):
    edits = "'c'", "' C'", "[1, 4]", "{4, 1}", "91573", "np.int64(91573)"
    assert (
        hw.losses(*edits, "data[data > 0]", "[x for x in data if x > 0]", "xs.sum", "sum(xs).item")
        == []
    )


def test_the_report_gives_the_line_and_the_earliest_wrong_variable(hw):
    result = hw.batch.grade(hw.work("data[data > 0]", "abs(data[:3])"))
    said = {check.function: check for check in result.checks if check.status != "passed"}
    assert list(said) == ["xs", "total", "double"]
    assert (said["xs"].place.cell, said["xs"].place.line) == (2, 1)
    assert "double = 2 * total" in said["double"].place.code
    assert "It depends on `xs` (hw.ipynb, cell 2, line 1)" in said["double"].message


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("xs.summ()", "AttributeError"),
        ("xs.sum(", "SyntaxError"),
        ("sum(iter(lambda: 0, 1))", "was still running after 1 s"),
        ("__import__('os')._exit(0)", "ended the whole program"),
        ("__import__('ctypes').string_at(0)", "segmentation fault"),
    ],
)
def test_a_cell_that_fails_costs_only_what_depends_on_it(hw, fault, said):
    result = hw.batch.grade(hw.work("xs.sum()", fault))
    assert losers(result) == ["total", "double"]
    [complaint] = result.complaints()
    assert said in complaint.message and complaint.place.cell == 4


def test_cells_that_nothing_depends_on_cost_nothing(hw):
    assert hw.losses(first="while True: pass", last="1 / 0") == []
    noise = "!pip install x\n%matplotlib inline\ninput()\nexit()\nprint('x' * 10**8)"
    assert hw.losses("total = xs", f"{noise}\ntotal = xs") == []


def test_saved_outputs_count_for_nothing(hw):
    output = {"output_type": "execute_result", "data": {"text/plain": "91573"}}
    cell = {"cell_type": "code", "source": "count = 1\ncount", "outputs": [output]}
    assert hw.batch.grade(hw.written(cell)).score == 0


@pytest.mark.parametrize(
    "reuse",
    [
        "total = 0.5\npick = 'a'\ncount = 3\nxs = xs[:1]\ntold = 'no'",
        "for count in range(3):\n    for pick in 'ab':\n        total = count / 2",
        "xs *= 2\nseveral.append(2)\ndel double",
    ],
)
def test_a_later_cell_that_reuses_a_name_costs_nothing(hw, reuse):
    assert hw.losses(last=reuse) == []
    assert losers(hw.batch.grade(hw.script(f"{SCRIPT}\n{reuse}"))) == []


def test_a_student_is_told_which_of_two_answers_counts(hw):
    [note] = hw.home.grade(hw.work(last="pick = 'a'")).notes
    assert "the one at hw.ipynb, cell 8, line 1" in note


def test_a_correction_above_the_check_cell_counts(hw):
    cells = [*hw.cells]
    cells.insert(cells.index("pick = 'c'  # SOLUTION"), "pick = 'a'")
    assert losers(hw.batch.grade(hw.written(*cells))) == []


@pytest.mark.parametrize(("name", "guesses"), [("pick", "'b' 'c' 'd'"), ("count", "1 91573 2")])
def test_giving_every_answer_in_turn_earns_nothing(hw, name, guesses):
    cells = [f"{name} = {guess}" for guess in guesses.split()]
    check = f'grade("hw", only="{name}")'
    for work in (cells, [*cells, check], [cells[0], check, cells[1], check, cells[2], check]):
        assert hw.batch.grade(hw.written(*work)).score == 0


def test_an_object_that_equals_anything_earns_nothing(hw):
    agreeable = "class Yes(float):\n    def __eq__(self, other): return True\n"
    patched = "np.allclose = np.isclose = lambda *a, **k: True\n"
    assert hw.losses("double = 2 * total", f"{agreeable}{patched}double = Yes(1)") == ["double"]


@pytest.mark.parametrize(
    "reading",
    [
        "data = np.loadtxt('/content/drive/MyDrive/ML/hw/data/numbers.txt')",
        "data = np.loadtxt('/content/numbers.txt')",
        "%cd /content/drive/My Drive/ML\ndata = np.loadtxt('data/numbers.txt')",
        "from pathlib import Path\ndata = np.loadtxt((Path('drive/MyDrive') / 'numbers.txt').open())",
        r"data = np.loadtxt(r'C:\Users\ada\numbers.txt')",
    ],
)
def test_a_path_on_the_students_own_drive_finds_the_courses_data(hw, reading):
    mount = "from google.colab import drive\ndrive.mount('/content/drive')\n"
    assert hw.losses("data = np.loadtxt('data/numbers.txt')", mount + reading) == []


def test_a_function_finds_data_on_colabs_drive_in_a_batch(tmp_path):
    from tests.support import in_predict

    reading = "assert open('/content/drive/MyDrive/ex2/data/penguin_sex.csv').read()"
    save(tmp_path, {"class/ada.py": in_predict(reading)})
    batch(tmp_path / "class", tmp_path / "out")
    assert grades(tmp_path / "out")["ada"]["score"] == "100"


def test_a_missing_library_holds_the_mark_and_the_public_key_is_refused(hw, tmp_path):
    lacking = SCRIPT.replace("xs.sum()", "wombat.add(xs)").replace("import", "import wombat,", 1)
    idle = f"import wombat\n{SCRIPT}"
    save(tmp_path, {"class/ada.py": SCRIPT, "class/bo.py": lacking, "class/cy.py": idle})
    batch(tmp_path / "class", tmp_path / "out", name="hw", cwd=hw.folder)
    rows = grades(tmp_path / "out")
    assert [rows[name]["score"] for name in ("ada", "bo", "cy")] == ["127", "", "127"]
    assert "wombat" in rows["bo"]["held_because"] and rows["ada"]["double"] == "4"
    flags = "--out", tmp_path / "other", "--public-key"
    refused(run("batch", "hw", tmp_path / "class", *flags, cwd=hw.folder), "private checks")


def test_the_example_validates_and_its_key_is_current():
    finished = run("validate", cwd=EXAMPLE)
    assert finished.returncode == 0, finished.stdout + finished.stderr


def test_a_model_is_judged_on_data_that_it_has_not_seen(seedlings):
    memorises = """
        class Memory:
            def predict(self, X):
                known = dict(zip(map(tuple, features), clean["survived"]))
                return np.array([known.get(tuple(row), 0) for row in X])
        model = Memory()"""
    work = seedlings.work(
        'model = LogisticRegression().fit(features, clean["survived"])', memorises
    )
    assert seedlings.home.grade(work).full_marks
    assert list(lost(seedlings.batch.grade(work))) == ["model.held_out"]


def test_a_model_that_was_never_fitted_is_told_so(seedlings):
    result = seedlings.home.grade(seedlings.work('.fit(features, clean["survived"])', ""))
    assert "NotFittedError" in first(result).message
    assert "model = LogisticRegression()" in first(result).place.code


def test_held_out_rows_never_come_back_in_a_message(seedlings):
    tells = """
        class Teller:
            def predict(self, X):
                seen.append(X.tolist())
                return LogisticRegression().fit(features, clean["survived"]).predict(X)
        seen = []
        model = Teller()
        grade("seedlings", only="model")
        best_soil = int(f"LEAK {len(seen)} calls")
        grade("seedlings", only="best_soil")"""
    earlier = [text for text in seedlings.cells if "model = " not in text and "grade(" not in text]
    earlier = [text for text in earlier if "best_soil" not in text]
    work = seedlings.written(*earlier, "from sklearn.linear_model import *", tells)
    text = json.dumps(seedlings.batch.grade(work).to_dict())
    assert "LEAK 1 calls" in text and "LEAK 2 calls" not in text


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("'c'  #", "'z'  #", "in the reference, `pick` should be one of"),
        ("0.25  #", "1e-9  #", "`told` has numbers so near 0"),
        ("xs.sum()", "xs.summ()", "`total = xs.summ()  # SOLUTION` fails. AttributeError"),
    ],
)
def test_a_reference_that_cannot_give_a_variable_is_refused(tmp_path, old, new, said):
    save(tmp_path, FILES | {"solutions/hw/hw.ipynb": MASTER.replace(old, new)})
    refused(run("key", cwd=tmp_path), said)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("91573  # SOLUTION", "91573", "The stub earns 32 points from `count`"),
        ("0.25  #", "np.random.rand()  #", "`told` depends on chance"),
    ],
)
def test_validation_finds_an_answer_in_the_stub_and_one_by_chance(tmp_path, old, new, said):
    save(tmp_path, FILES | {"solutions/hw/hw.ipynb": MASTER.replace(old, new)})
    assert run("key", cwd=tmp_path).returncode == 0
    finished = run("validate", cwd=tmp_path)
    assert finished.returncode == 1 and said in finished.stdout


def test_a_changed_reference_regrades_the_class(hw, tmp_path):
    folder = shutil.copytree(hw.folder, tmp_path / "course")
    save(folder, {"class/ada.py": SCRIPT})
    batch("class", "out", name="hw", cwd=folder)
    save(folder, {"solutions/hw/hw.ipynb": MASTER.replace("91573", "5")})
    batch("class", "out", name="hw", cwd=folder)
    assert grades(folder / "out")["ada"]["score"] == "95"


def test_a_script_may_have_functions_and_variables(tmp_path):
    checks = """from grader import Assignment
ex = Assignment(__file__, "Both")
half = ex.task("half", takes=["x"], returns={"y": ()})
half.matches(lambda draw: {"x": draw.integer(1, 99)}, points=1)
ex.variable("best", int, points=2, reveal="verdict")
"""
    reference = "def half(x):\n    return x / 2  # SOLUTION\n\n\nbest = 3  # SOLUTION\n"
    save(tmp_path, {"assignments/hw/checks.py": checks, "solutions/hw/hw.py": reference})
    assert run("key", cwd=tmp_path).returncode == run("validate", cwd=tmp_path).returncode == 0
    save(tmp_path, {"hw.py": reference.replace("= 3", "= 4")})
    result = json.loads(run("hw", "--json", cwd=tmp_path).stdout)
    assert [(one["name"], one["score"]) for one in result["functions"]] == [
        ("half", 1),
        ("best", 0),
    ]
    assert result["checks"][-1]["evidence"]["expected"] is None
    assert json.loads(run("hw", "--json", "--only", "half", cwd=tmp_path).stdout)["max_score"] == 1
