"""Notebooks of variables and imported tests, from their release to a marked class."""

import json
import shutil

import nbformat

from tests import kernels
from tests.classroom.test_gradescope import submit, unpack
from tests.kernels import Editor, succeed
from tests.notebooks import book, cell, config, imported, question
from tests.support import ROOT, batch, grades, root_only, save

ANSWERS = {
    "clean =": "clean = seedlings.dropna()",
    "survival_rate =": "survival_rate = clean.survived.sum() / len(clean)",
    "by_soil =": "by_soil = clean.groupby('soil')[['survived', 'light', 'water']].mean()",
    "best_soil =": "best_soil = by_soil.survived.sort_values().index[-1]",
    "features =": "features = np.column_stack([clean.light, clean.water])",
    "from sklearn": "from sklearn.naive_bayes import GaussianNB\n"
    "model = GaussianNB().fit(features, clean.survived)",
}


def check(task):
    return f'grade("seedlings", only="{task}")'


def retype(editor, start, source):
    answer = editor.cell(start)
    answer.source = source
    editor.run(answer)


def test_the_example_from_an_empty_folder_through_a_fix_to_a_batch(tmp_path):
    course = shutil.copytree(ROOT / "examples/notebook", tmp_path / "course")
    checks = course / "assignments/seedlings/checks.py"
    right_checks = checks.read_text()
    checks.write_text(right_checks.replace("at_least=0.75", "at_least=0.5"))  # Monday's slip
    succeed("key", cwd=course)
    with kernels.serving(course / "to-upload") as server:
        succeed("release", "seedlings", "--host", server.address, cwd=course)
        released = (course / "to-upload/seedlings.ipynb").read_bytes()
        home = save(tmp_path / "home", {"seedlings.ipynb": released})
        with Editor(home / "seedlings.ipynb") as editor:
            nbformat.validate(editor.book)
            shown = editor.run_all()
            assert shown[0].startswith("Got seedlings") and "Not started: `model`" in shown[-1]

            for start, source in ANSWERS.items():
                retype(editor, start, source)
            assert editor.run(check("clean")).startswith("seedlings: 2/2")
            right = editor.run(check("survival_rate"))
            assert "Right type and shape: `survival_rate`" in right
            retype(editor, "survival_rate =", "survival_rate = 0.01")
            assert editor.run(check("survival_rate")) == right  # It gives nothing away.
            retype(editor, "survival_rate =", ANSWERS["survival_rate ="])
            lazy = "from sklearn.dummy import DummyClassifier\nmodel = DummyClassifier()"
            retype(editor, "from sklearn", lazy + ".fit(features, clean.survived)")
            assert editor.run(check("model")).startswith("seedlings: 2/2")
            editor.save()
            on_monday = editor.path.read_bytes()

            checks.write_text(right_checks)
            succeed("key", cwd=course)
            succeed("release", "seedlings", cwd=course)
            shown = editor.run(check("model"))
            assert "Updated seedlings" in shown and "seedlings: 0/2" in shown
            assert editor.path.read_bytes() == on_monday

            retype(editor, "from sklearn", ANSWERS["from sklearn"])
            assert editor.hand_in().startswith("Not ready")
            editor.cell("**Answer to").source += "\n\nThe soil."
            editor.save()
            shown = editor.hand_in()
            assert shown.startswith("Hand in seedlings.ipynb\nScore: 4/4, 14 more not yet graded")
            assert "Not answered" not in shown

    handed_in = {"ada.ipynb": (home / "seedlings.ipynb").read_bytes(), "bob.ipynb": on_monday}
    batch(save(tmp_path / "in", handed_in), tmp_path / "out", name="seedlings", cwd=course)
    marks = grades(tmp_path / "out")
    assert [marks[name]["raw_score"] for name in ("ada", "bob")] == ["18", "10"]


def test_an_imported_notebook_fetches_the_files_that_lie_beside_it(tmp_path):
    master = book(
        config("files: [a.csv, b.csv]"),
        question("q-1", "n = len(open('a.csv').read())", "n == 3", "# HIDDEN\nn > 2"),
        question("why", cell("markdown", "Because."), settings="manual: true"),
    )
    imported(tmp_path, master, {"a.csv": "abc", "b.csv": "unused"})
    succeed("release", "hw", "--host", tmp_path / "hub", cwd=tmp_path)
    home = save(tmp_path / "home", {"hw.ipynb": (tmp_path / "hub/hw.ipynb").read_bytes()})
    with Editor(home / "hw.ipynb") as editor:
        editor.run_all()
        retype(editor, "# Your code", "n = len(open('a.csv').read())")
        assert editor.run('grade("hw", only="q-1")').startswith("hw: 0.5/0.5")

        imported(tmp_path, master.replace(", b.csv", ""), {"a.csv": "xyz"})
        succeed("release", "hw", cwd=tmp_path)
        assert "Updated hw" in editor.run(editor.book.cells[0])
        assert (home / "a.csv").read_text() == "xyz" and not (home / "b.csv").exists()
        (home / "a.csv").unlink()
        editor.run(editor.book.cells[0])
        assert (home / "a.csv").read_text() == "xyz"
        editor.save()
    save(tmp_path, {"class/ada.ipynb": editor.path.read_bytes()})
    batch("class", "out", name="hw", cwd=tmp_path)
    result = json.loads((tmp_path / "out/students/ada/result.json").read_text())
    assert (result["score"], result["questions"][0]["answered"]) == (1, False)


@root_only
def test_an_imported_notebook_on_gradescope(installed, open_folder, tmp_path):
    tests = "n > 0", "# HIDDEN\nn == len(open('secret.txt').read()) - 4242 + 4242"
    master = book(
        config("files: [a.csv]\nautograder_files: [secret.txt]"),
        question("q", "n = len(open('a.csv').read())", *tests, settings="points: 4"),
    )
    imported(tmp_path, master, {"a.csv": "abc", "secret.txt": "xyz"})
    unpack(open_folder, "hw", tmp_path)
    (open_folder / "venv").symlink_to(installed / "venv")
    assert submit(open_folder, {"hw.ipynb": book("n = len(open('a.csv').read())")})["score"] == 4
    peeks = "import glob\nn = 1 + 2 * len(glob.glob('secret.txt'))"
    wrong = submit(open_folder, {"hw.ipynb": book(peeks)})
    assert wrong["score"] == 2 and "4242" not in json.dumps(wrong)
