"""What commit 6540f6a stored still opens whole. tests/released/6540f6a/make.py wrote it."""

import gzip
import json
import re
import shutil

import numpy as np
import pytest

import grader
from grader.checks import course, key
from grader.classroom.batch import marks
from grader.grading.report import changes
from tests.classroom.canvas_server import TOKEN, serving
from tests.support import ROOT, batch, grades, linux_only, run, save

HERE = ROOT / "tests/released/6540f6a"


@pytest.fixture
def released(tmp_path):
    shutil.copytree(HERE, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pyc*"))
    return tmp_path


def again(folder):
    return batch("../pulled", "../results", name="kit", cwd=folder / "course").stdout


@pytest.mark.parametrize(
    "name", ["course/assignments/kit/public.key", "results/private/kit.private.key"]
)
def test_a_key_opens_whole_and_grades_the_same(released, name):
    opened = key.read(course.load("kit", released / "course"), released / name)
    stored = gzip.decompress((HERE / name).read_bytes())  # Pythons differ in gzip's own header.
    assert opened.version == 2 and gzip.decompress(key.dump(opened)) == stored
    words = "kit", "../student/kit.py", "--json", "--key", released / name
    checks = json.loads(run(*words, cwd=released / "course").stdout)["checks"]
    stored = json.loads((HERE / "results/students/2/result.json").read_text())["checks"]
    assert [(c["id"], c["score"]) for c in checks] == [(c["id"], c["score"]) for c in stored]


def test_every_mark_is_explained_as_it_was(released):
    shown = "".join(run("show", "results", user, cwd=released).stdout for user in "123456")
    assert shown == (HERE / "shown.txt").read_text("utf-8")


def test_a_mark_that_was_held_stays_held(released):
    path = released / "results/private/marks.json"
    stored = json.loads(path.read_text())
    stored["students"]["2"]["held"] = "Moodle has this as a draft."
    path.write_text(json.dumps(stored))
    students = marks.read(released / "results").students
    assert [user for user, one in students.items() if one.is_held_back] == ["2"]


@linux_only
def test_a_batch_keeps_its_key_its_history_and_the_markers_work(released):
    history = marks.read(released / "results").history
    shown = again(released)
    assert not re.search("Held marks|Changed marks|Notices|Pending", shown), shown
    new = grades(released / "results")
    assert all(row.items() <= new[user].items() for user, row in grades(HERE / "results").items())
    assert marks.read(released / "results").history == history and len(history) == 6
    name = "results/private/kit.private.key"
    assert (released / name).read_bytes() == (HERE / name).read_bytes()
    assert "Say which slope." in (released / "results/students/2/report.html").read_text()


@linux_only
def test_a_journal_still_tells_our_marks_from_a_persons(released):
    pull = json.loads((HERE / "pulled/canvas.json").read_text())
    posted = {int(u): mark for u, mark in json.loads((HERE / "in-canvas.json").read_text()).items()}
    with serving() as canvas:
        for one in pull["students"]:
            paths = [HERE / f"pulled/files/{file['id']}/{file['name']}" for file in one["uploads"]]
            files = {path.name: path.read_text() for path in paths}
            group = 7 if one["group"] else None
            canvas.enrol(one["id"], one["name"], files, at=one["submitted"], group=group)
        for user, mark in (posted | {2: 9.9}).items():
            canvas.grade(user, mark)
        for name in (
            "pulled/canvas.json",
            "results/private/marks.json",
            "results/private/canvas.jsonl",
        ):
            save(
                released, {name: (HERE / name).read_text().replace(pull["address"], canvas.address)}
            )

        def grade(*words):
            finished = run("canvas", *words, cwd=released, env={"CANVAS_TOKEN": TOKEN})
            assert finished.returncode == 0, finished.stderr
            return finished.stdout

        assert "Up to date: 4. Held: 1." in grade("push", "results", canvas.address, "--yes")
        assert "Fetched 0 new files" in grade("pull", canvas.address, "--out", "pulled")
        save(released, {"results/overrides.csv": "student,score\n1,55\n2,55\n"})
        again(released)
        assert "changed the 6.45 to 9.9" in grade("push", "results", canvas.address, "--yes")
        assert canvas.marks() == posted | {1: 5, 2: 9.9, 5: 9.09}


def test_a_reports_last_marks_and_a_packed_input_open():
    report = HERE / "student/kit-report.html"
    work = re.search(r"work\W+(?:#34|quot)\W+(?:#34|quot);(\w+)", report.read_text("utf-8"))[1]
    assert changes.last_marks(report, work) == {"spread": 50, "step": 0, "undo": 10, "length": 5}
    assert np.array_equal(grader.unpack((HERE / "packed.txt").read_text().strip()), np.eye(20))
