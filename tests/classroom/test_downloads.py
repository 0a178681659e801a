"""Downloads as they really arrive: merged, zipped again, badly encoded, encrypted."""

import io
import zipfile

import pytest

from grader import GradeError
from tests.classroom.conftest import work
from tests.support import (
    ROOT,
    batch,
    grades,
    linux_only,
    notebook,
    reference,
    run,
    save,
    scores,
    zipped,
)

CANVAS = {"leeann_101_9001_kit.py": work(10), "raybo_102_9002_kit.py": work(20)}
MOODLE = {f"S {n}_{n}_assignsubmission_file/kit.py": work(10 * (n - 100)) for n in (101, 102)}
PLAIN = {"101.py": work(10), "102/kit.py": work(20)}


def packed(files):
    return zipped(io.BytesIO(), files).getvalue()


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


@pytest.mark.parametrize(
    "later",
    ["leeann_101_10050_kit-1.py", "leeann_101_9050_KIT (1).py", "leeann_LATE_101_9050_final.py"],
)
def test_of_two_canvas_downloads_the_last_attempt_counts(desk, later):
    assert desk.batch(CANVAS | {later: work(90)}) == {"101": "90", "102": "20"}
    assert "made 2 attempts" in desk.shown


@pytest.mark.parametrize("as_zips", [True, False])
def test_two_downloads_side_by_side(desk, as_zips):
    second = {"leeann_101_9050_other.py": work(90), "raybo_102_9002_kit.py": work(20)}
    both = under("submissions", CANVAS) | under("submissions (1)", second)
    if as_zips:
        both = {"submissions.zip": packed(CANVAS), "a.zip": packed(second)}
    assert desk.batch(both) == {"101": "90", "102": "20"} and "(102) made" not in desk.shown


def test_two_moodle_downloads_that_disagree_are_not_guessed_at(desk):
    second = MOODLE | {"S 101_101_assignsubmission_file/kit.py": work(90)}
    assert desk.batch(under("a", MOODLE) | under("b", second)) == {"101": "", "102": "20"}


def test_parts_are_not_attempts(desk):
    parts = {"leeann_101_9001_part-1.py": work(90), "leeann_101_9002_part-2.py": "def step(): pass"}
    assert desk.batch(parts) == {"101": "90"} and "attempts" not in desk.shown


def test_files_that_all_begin_with_a_number(desk):
    files = {name.replace("kit", "2_kit"): content for name, content in CANVAS.items()}
    assert desk.batch(files | {"team_1_103_9003_2_kit.py": work(30)}) == {
        "101": "10",
        "102": "20",
        "103": "30",
    }


@pytest.mark.parametrize("files", [CANVAS, MOODLE, PLAIN], ids=["canvas", "moodle", "plain"])
def test_a_class_zip_zipped_again(desk, files):
    once = {"mail/submissions.zip": packed(files), "mail/note.txt": ""}
    for download in (once, {"again.ZIP": packed(once)}):
        assert desk.batch(download) == {"101": "10", "102": "20"}


@pytest.mark.parametrize(
    "names", [("main.py", "helpers.py"), ("work/kit.py",), ("kit_2_1_final.py",)]
)
def test_one_students_zip_is_no_class(desk, names):
    files = dict(zip(names, (work(90), "def step(): pass"), strict=False))
    assert desk.batch({"ann.zip": packed(files)}) == {"ann": "90"}


@pytest.mark.parametrize("is_nested", [False, True])
def test_badly_encoded_names(desk, is_nested):
    files = {
        f"Jos{letter} Müller_{n}_assignsubmission_file/kit.py": work(n)
        for n, letter in ((1, "é"), (2, "è"), (3, "ê"))
    }
    content = packed(files).replace("é".encode(), b"\xe9\xe9").replace("è".encode(), b"\xff\xfe")
    save(desk.folder, {"in.zip": packed({"class.zip": content}) if is_nested else content})
    book = "Identifier,Full name,Grade,Maximum Grade\nParticipant 1,José Müller,,100\n"
    assert desk.batch() == {"1": "1", "2": "2", "3": "3"}
    assert desk.batch(book=book)["1"] == "1" and b"1.00" in desk.upload


def encrypted(files, only=b""):
    content = bytearray(packed(files))
    for info in zipfile.ZipFile(io.BytesIO(content)).infolist():
        if only in info.filename.encode():
            content[content.rindex(info.filename.encode()) - 38] |= 1
    return bytes(content)


def test_encryption_is_named(desk):
    for content in (encrypted(CANVAS), packed({"class.zip": encrypted(CANVAS)})):
        save(desk.folder, {"in.zip": content})
        with pytest.raises(GradeError, match="is encrypted"):
            desk.batch()
    for content in (
        encrypted(PLAIN, b"102"),
        packed({"101.py": work(10), "102.zip": encrypted(PLAIN)}),
    ):
        save(desk.folder, {"in.zip": content})
        assert (
            desk.batch() == {"101": "10", "102": ""}
            and "encrypted" in desk.rows["102"]["needs_a_look"]
        )


@linux_only
def test_as_browsers_save_them(tmp_path):
    right = reference("ex2")
    files = {
        "ann.ipynb.json": notebook(right),
        "bo/ex2.ipynb (1).txt": notebook(right),
        "cy/ex2.PY.TXT": right,
        "di.py.html": f"<html>{right}",
        "ed/essay.docx": "",
        "fay/ex2.py": (ROOT / "assignments/ex2/ex2.py").read_text(),
        "fay/ex2.py.txt": right,
        "gus/ex2.py": right,
        "gus/old.py.txt": right.replace(">= 0", ">= 9"),
        "gus/more.py.html": "",
    }
    shown = batch(save(tmp_path / "in", files), tmp_path / "out", cwd=tmp_path).stdout
    full = dict.fromkeys(["ann", "bo", "cy", "fay", "gus"], "100")
    assert scores(tmp_path / "out") == full | {"di": "", "ed": ""} and "gus: more.py.html" in shown
    rows = grades(tmp_path / "out")
    assert (
        "di.py.html is a page" in rows["di"]["needs_a_look"]
        and "essay.docx" in rows["ed"]["needs_a_look"]
    )
    assert run("ex2", "in/ann.ipynb.json", cwd=tmp_path).returncode == 0


@linux_only
def test_work_in_several_canvas_files(tmp_path):
    """A file is dropped only if it is surely an earlier attempt."""
    right = reference("ex2")
    first, rest = right.split("def predict")
    wrong, main = right.replace(">= 0", ">= 9"), "\ndef main(): pass"
    files = {
        "a_101_9001_ex2.py": wrong,
        "b_102_9002_part-1.py": first + main,
        "b_102_9003_part-2.py": f"import numpy as np\ndef predict{rest}{main}",
        "c_103_9004_one.py": wrong,
        "c_103_9005_two.py": right,
        "a_101_9051_ex2.ipynb.json": notebook(right),
    }
    batch(save(tmp_path / "in", files), tmp_path / "out", cwd=tmp_path)
    assert scores(tmp_path / "out") == {"101": "100", "102": "100", "103": ""}
    assert "the later upload was graded" in grades(tmp_path / "out")["101"]["needs_a_look"]
    assert "a_101_9051_report.html" in zipfile.ZipFile(tmp_path / "out/feedback.zip").namelist()


def test_names_that_hold_other_names(desk):
    old = "HW_ann_attempt_2026-03-01-10-00-00_kit.py"
    assert desk.batch({old: work(10), f"HW_ann_attempt_2026-03-02-10-00-00_{old}": work(90)}) == {
        "ann": "90"
    }
    assert desk.batch(
        {"kit.zip": packed(under("kit", {"a/kit.py": work(1), "b/kit.py": work(2)}))}
    ) == {"a": "1", "b": "2"}
    export = {"submission_metadata.yml": "s:\n  :submitters:\n  - :sid: 7\n", "s/kit.py": work(3)}
    assert desk.batch(under("export", export) | {"README.txt": ""}) == {"7": "3"}
