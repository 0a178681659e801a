"""A released notebook, alone in a folder, takes a student from its first cell to a file to hand in."""

import json
import re
import shutil
import zipfile

import nbformat
import psutil
import pytest

from grader.checks import course as courses
from grader.grading.answers.finding import Finder
from grader.submission.files import from_memory
from tests import kernels
from tests.kernels import CHECK_HALF, DOUBLE, FLOORED_HALF, HALF, Editor, succeed
from tests.support import all_gone, batch, linux_only, save, wait_until

ANSWER = "**Answer to `why`:**"
FAKE_COLAB = {
    "google/colab/__init__.py": "",
    "google/colab/files.py": "def download(path):\n    print('Downloading', path)",
    "google/colab/_message.py": """
import json, os

def blocking_request(kind, request="", timeout_sec=5):
    if kind == "get_ipynb" and os.path.exists(os.environ["SCREEN"]):
        return {"ipynb": json.load(open(os.environ["SCREEN"]))}
""",
}


@pytest.fixture(scope="module")
def hosted(tmp_path_factory):
    """A course that has released hw to a shared folder."""
    course = kernels.make_course(tmp_path_factory.mktemp("course"))
    succeed("release", "hw", "--host", course / "shared folder", cwd=course)
    return course


@pytest.fixture
def alone(hosted, tmp_path):
    """The released notebook, in an empty folder."""
    content = (hosted / "shared folder/hw.ipynb").read_bytes()
    return save(tmp_path / "student", {"hw.ipynb": content}) / "hw.ipynb"


def graded_in_a_batch(course, file, folder):
    save(folder / "in", {f"ada{file.suffix}": file.read_bytes()})
    batch(folder / "in", folder / "out", "--jobs", "1", name="hw", cwd=course)
    return json.loads((folder / "out/students/ada/result.json").read_text("utf-8"))


def release_in(text):
    return re.search(r"[Rr]elease (\w{8})\b", text)[1]


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl, for a certificate")
def test_from_an_empty_folder_through_a_fix_to_a_batch(tmp_path):
    course = kernels.make_course(tmp_path / "course")
    certificate = kernels.throwaway_certificate(tmp_path)
    with kernels.serving(course / "to-upload", certificate) as server:
        monday = release_in(succeed("release", "hw", "--host", server.address, cwd=course))
        home = save(tmp_path / "home", {"hw.ipynb": (course / "to-upload/hw.ipynb").read_bytes()})
        with Editor(home / "hw.ipynb", {"SSL_CERT_FILE": str(certificate)}) as editor:
            nbformat.validate(editor.book)
            shown = editor.run_all()
            assert shown[0] == f"Got hw: release {monday}.\n"
            assert "Not started: `half`" in shown[-1] and "Not answered: `why`" in shown[-1]
            assert "is up to date" in editor.run(editor.book.cells[0])

            editor.edit(FLOORED_HALF)
            editor.edit(DOUBLE)
            assert editor.run(CHECK_HALF) == f"hw: 2/2\nChecked with hw, release {monday}"
            editor.hand_in()
            editor.save()
            on_monday = save(tmp_path, {"monday.ipynb": editor.path.read_bytes()}) / "monday.ipynb"
            save(home, {"data/b.csv": "mine"})

            wednesday = release_in(kernels.fix_in_mid_week(course))
            shown = editor.run(CHECK_HALF)
            assert monday != wednesday and f"Updated hw to release {wednesday}" in shown
            assert "hw: 0/4" in shown and "Kept your data/b.csv" in shown
            assert [(home / f"data/{name}.csv").read_text() for name in "ab"] == ["10\n", "mine"]
            assert editor.path.read_bytes() == on_monday.read_bytes()

            number = editor.edit(HALF).execution_count
            shown = editor.hand_in()
            assert shown.startswith("Not ready") and f"[{number}]" in shown
            editor.cell(ANSWER).source = f"{ANSWER}\n\nIt is linear."
            editor.save()
            shown = editor.hand_in()
            assert shown.startswith("Hand in hw.ipynb\nScore: 7/7") and "Not answered" not in shown

    result = graded_in_a_batch(course, home / "hw.ipynb", tmp_path / "new")
    assert (result["score"], result["release"], result["notes"]) == (7, wednesday, [])
    assert wednesday in (tmp_path / "new/out/students/ada/report.html").read_text("utf-8")

    result = graded_in_a_batch(course, on_monday, tmp_path / "old")
    assert result["score"] == 3 and f"last checked with release {monday}" in result["notes"][-1]

    # Our cells and their outputs are no answer, and nor are they in an exported script.
    finder = Finder(courses.load("hw", course))
    exported = "\n".join(cell.source for cell in editor.book.cells if cell.cell_type == "code")
    for files in ({"hw.ipynb": on_monday.read_bytes()}, {"hw.py": exported.encode()}):
        assert finder.answers(from_memory("ada", files))["why"].is_blank
    in_our_cell = exported.replace("\nhand_in(", "\n# It is linear.\nhand_in(").encode()
    answer = finder.answers(from_memory("ada", {"hw.py": in_our_cell}))["why"]
    assert answer.leftover == "# It is linear."


def test_the_notebook_on_the_screen_is_graded(alone):
    with Editor(alone) as editor:
        editor.run_all()
        wrong = editor.edit("def half(x):\n    y = x // 2\n    return y.nothing  # <b>")
        shown = editor.run(CHECK_HALF)
        assert f"hw.ipynb, cell {wrong.execution_count}, line 3" in shown
        short, _, full = editor.cell(CHECK_HALF).outputs[0].data["text/html"].partition("<details>")
        assert "half: 0/2" in short and f"cell {wrong.execution_count}, line 3" in short
        assert "&lt;b&gt;" in short and "<b>" not in short + full
        assert "<iframe" in full and release_in(shown) in full

        # A new cell counts, though it is not saved, and replaces the definition above it.
        new = editor.add(FLOORED_HALF)
        editor.run(editor.book.cells[0])
        assert "2/2" in editor.run(CHECK_HALF)
        editor.book.cells.remove(new)
        editor.save()
        assert "0/2" in editor.run(CHECK_HALF)

        # What an old version of a cell defined does not count.
        editor.edit("def half(x):\n    return x // TWO\nTWO = 2")
        assert "2/2" in editor.run(CHECK_HALF)
        editor.edit("def half(x):\n    return x // TWO")
        assert "0/2" in editor.run(CHECK_HALF)


# Each is stopped at the same place every time. IPython reports the two places differently.
INTERRUPTED = {
    "within a statement": "if True:\n    print('endless', flush=True)\n    while True: pass",
    "between statements": (
        "def interrupt(*_, **__):\n    del get_ipython().run_code\n    raise KeyboardInterrupt\n"
        "get_ipython().run_code = interrupt\nwhile 'endless': pass"
    ),
}


@pytest.mark.parametrize("place", INTERRUPTED)
def test_an_editor_that_names_no_cells_gets_the_history(alone, place):
    probe = (
        "from grader.submission import own_work, naming\n"
        "work = own_work.in_notebook(naming.Names('hw', [], variables=('x',)))\n"
        "print(work.is_history, b'end' + b'less' in work.read('notebook.ipynb'))"
    )
    with Editor(alone, sends_ids=False) as editor:
        editor.run_all()
        editor.edit(FLOORED_HALF)
        loop = nbformat.v4.new_code_cell(INTERRUPTED[place])
        assert "KeyboardInterrupt" in editor.run(loop, interrupt=True)
        assert editor.add(probe).outputs[0].text == "True False\n"
        assert "2/2" in editor.run(CHECK_HALF)
        assert editor.hand_in().startswith("Not ready")
        editor.save()
        assert editor.hand_in().startswith("Hand in hw.ipynb\nScore: 2/5")


def test_modules_and_pictures_are_handed_in_as_one_zip(hosted, alone, tmp_path):
    files = {"mine.py": "TWO = 2", "unused.py": "", "line.png": "a line", "other.png": "a blob"}
    save(alone.parent, files)
    with Editor(alone) as editor:
        editor.run_all()
        editor.edit("def half(x):\n    from mine import TWO\n    return x // TWO")
        editor.cell(ANSWER).source = f"{ANSWER}\n\n![](line.png)"
        editor.save()
        assert editor.hand_in().startswith("Hand in hw-hand-in.zip\nScore: 2/5")
    made = alone.with_name("hw-hand-in.zip")
    assert sorted(zipfile.ZipFile(made).namelist()) == ["hw.ipynb", "line.png", "mine.py"]
    assert graded_in_a_batch(hosted, made, tmp_path)["score"] == 2


def test_on_colab_the_browser_has_the_notebook(hosted, alone, tmp_path):
    screen = tmp_path / "screen.json"
    env = {"PYTHONPATH": str(save(tmp_path / "colab", FAKE_COLAB)), "SCREEN": str(screen)}
    with Editor(alone, env, sends_ids=False) as editor:
        alone.unlink()
        editor.path = screen
        editor.add("import google.colab")
        editor.run(editor.book.cells[0])
        editor.edit(FLOORED_HALF)
        assert "2/2" in editor.run(CHECK_HALF)  # The browser has not answered.
        assert "File > Download" in editor.hand_in()

        everything = editor.add('grade("hw")')
        editor.save()
        assert "Not answered: `why`" in editor.run(everything)
        editor.cell(ANSWER).source = f"{ANSWER}\n\nIt is linear."
        editor.save()
        assert "Not answered" not in editor.run(everything)
        shown = editor.hand_in()
    made = alone.with_name("hw-hand-in.ipynb")
    assert f"Downloading {made}" in shown and "Hand in hw-hand-in.ipynb" in shown
    result = graded_in_a_batch(hosted, made, tmp_path)
    assert result["score"] == 2 and result["questions"][0]["answered"]


@linux_only
@pytest.mark.parametrize("ending", ["shut down", "killed"])
def test_one_host_serves_every_check_and_ends_with_the_kernel(alone, tmp_path, ending):
    temporary = tmp_path / "tmp"
    temporary.mkdir()
    with Editor(alone, {"TMPDIR": str(temporary)}) as editor:
        editor.run(editor.book.cells[0])
        editor.edit(FLOORED_HALF)
        editor.run(CHECK_HALF)
        [host] = editor.process.children()
        editor.add("import os; os.chdir('data')")
        assert "2/2" in editor.run(CHECK_HALF)
        assert editor.process.children() == [host]

        host.kill()
        all_gone([host])
        assert "2/2" in editor.run(CHECK_HALF)
        started = editor.process.children(recursive=True)
        assert [one for one in started if one.status() != psutil.STATUS_ZOMBIE]
        if ending == "killed":
            editor.process.kill()
        else:
            editor.manager.request_shutdown()
        all_gone([editor.process, *started])
        wait_until(lambda: not list(temporary.glob("grade-*")))


def test_our_cells_do_nothing_when_the_whole_notebook_is_run_for_a_function(
    hosted, alone, tmp_path
):
    book = nbformat.read(alone, 4)
    late = "TABLE = {}\ndef half(x):\n    return x // TABLE['two']"
    book.cells += map(nbformat.v4.new_code_cell, [late, "exec(\"TABLE['two'] = 2\")"])
    book.cells.append(nbformat.v4.new_code_cell("def double(x):\n    return x"))
    nbformat.write(book, alone)
    result = graded_in_a_batch(hosted, alone, tmp_path)
    assert [check["circumstances"] for check in result["checks"]] == [[], []]
    assert result["score"] == 2
