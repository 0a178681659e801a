import re
import shutil

import pytest

from grader import GradeError
from grader.checks import course, key
from grader.values.show import show
from tests.classroom.conftest import work
from tests.support import ROOT, batch, linux_only, refused, run, save, scores

CLASS = {"leeann_101_9001_kit.py": work(60), "leebo_102_9002_kit.py": work(90)}


def listed(shown):
    found = re.search(r"Changed marks \(\d+\):\n(.*?)\n\n", shown, re.DOTALL)
    return [line.strip() for line in found[1].splitlines()] if found else []


def test_each_change_is_listed_once_and_kept(desk):
    desk.batch(CLASS)
    assert listed(desk.shown) == []
    desk.batch(overrides="student,score,comment\n101,70,Close")
    assert listed(desk.shown) == ["leeann (101): 60 → 70. Set by the instructor: Close."]
    desk.batch(overrides="student,score,comment\n101,75,Close")
    assert listed(desk.shown) == ["leeann (101): 70 → 75. Set by the instructor: Close."]
    desk.batch({"leeann_101_9003_kit.py": work(80), "new_103_9004_kit.py": work(5)})
    assert listed(desk.shown) == [
        "102: 90 → none. No longer in the input.",
        "new (103): none → 5. Graded for the first time.",
    ]
    assert "The override of 75 is below the 80" in desk.rows["101"]["needs_a_look"]
    desk.batch({"leeann_101_9005_kit.py": work(85), "new_103_9004_kit.py": work(5)}, overrides="")
    assert listed(desk.shown) == [
        "leeann (101): 75 → 85. The work changed: spread 80 → 85. No longer applies: Set by the instructor: Close."
    ]
    desk.batch(None, "--regrade")
    assert listed(desk.shown) == []
    history = desk.show("101").partition("History:")[2]
    assert re.findall(r"\S+ → \S+?(?=\. [A-Z])", history)[:4] == [
        "none → 60",
        "60 → 70",
        "70 → 75",
        "75 → 85",
    ]


def test_a_change_made_by_a_run_that_was_stopped_is_listed_by_the_next(desk, monkeypatch):
    desk.batch(CLASS)
    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):
        patched.setattr("grader.classroom.batch.changes.between", lambda *_: 1 / 0)
        desk.batch(CLASS | {"leeann_101_9001_kit.py": work(61)})
    with pytest.raises(GradeError, match="did not finish"):
        desk.show("101")
    desk.batch()
    assert listed(desk.shown) == ["leeann (101): 60 → 61. The work changed: spread 60 → 61."]


def test_show_finds_one_student_or_says_who_is_near(desk):
    book = 'Student,ID,SIS Login ID,Section,kit (1)\n"Lee, Ann",101,al1,A,\n"Lee, Bo",102,bl2,A,\n"Fox, Cy",103,cf3,A,\n'
    desk.batch(CLASS, "--points", 5, book=book)
    for who in (["0101"], ["AL1"], ["Ann", "Lee"], ["lee, ann"], ["ann"]):
        assert "(101), kit: 60/100" in desk.show(*who)
    assert "no mark" in desk.show("cy")
    with pytest.raises(GradeError, match=r"Is it .*101.* or .*102"):
        desk.show("lee")
    save(desk.out, {"overrides.csv": "student,score\n101,1"})
    assert "before overrides.csv was edited" in desk.show("101")


@pytest.mark.parametrize(
    "damage",
    [
        lambda out: (out / "students/101/report.html").write_text(""),
        lambda out: (out / "students/101/report.html").write_text("<!doctype html>"),
        lambda out: shutil.copy(out / "students/102/report.html", out / "students/101"),
        lambda out: (out / "students/101/result.json").write_text("{"),
        lambda out: (out / "private/students/101.json").unlink(),
    ],
)
def test_a_damaged_result_is_made_again(desk, damage):
    desk.batch(CLASS)
    report = (desk.out / "students/101/report.html").read_bytes()
    damage(desk.out)
    desk.batch()
    assert "1 graded now" in desk.shown
    assert (desk.out / "students/101/report.html").read_bytes() == report


def test_an_adjusted_report_shows_the_final_mark(desk, visit):
    download = {"a.py": work(100), "b.py": "", "c.py": ""}
    desk.batch(download, overrides="student,score,comment\na,0,<!--/adjustments-->\nb,0,")
    for student in "ab":
        page = visit(desk.out / f"students/{student}/report.html", looks=[(375, "dark")])
        assert page.title() == "kit: 0/100" and page.inner_text(".score").startswith("0/100")
        assert page.locator(".score.passed").count() == 0 and "not a zero" not in page.content()
    assert "not a zero" in (desk.out / "students/c/report.html").read_text()
    desk.batch(overrides="")
    assert "<title>kit: 100/100" in (desk.out / "students/a/report.html").read_text()


@pytest.fixture
def kit(tmp_path):
    shutil.copytree(ROOT / "tests/released/course", tmp_path, dirs_exist_ok=True)
    return tmp_path


def again(kit, *flags):
    return batch("in", "out", *flags, name="kit", cwd=kit).stdout


@linux_only
def test_show_has_the_hidden_case_and_no_students_file_does(kit):
    assignment = course.load("kit", kit)
    public = key.read(assignment).public["length.value"].inputs
    known = f"list(x) in {[case['x'].tolist() for case in public]}"
    right = (kit / "solutions/kit/kit.py").read_text()
    for student, other in ("a", "0.123456"), ("b", "int('\\x1b[2J' + str(x))"):
        cheat = f"def length(x, kind):\n    return np.linalg.norm(x) if {known} else {other}"
        save(kit, {f"in/{student}.py": f"{right}\n{cheat}"})
    save(kit, {"out/private/batch.json": '{"version": 1, "assignment": "kit", "seed": "fixed"}'})
    again(kit)
    hidden = key.read(assignment, kit / "out/private/kit.private.key").hidden["length.value"]
    x, expected = show(hidden.inputs[0]["x"]), show(hidden.expected[0][0])
    shown = run("show", "out", "a", cwd=kit).stdout
    for phrase in (
        "length.value: 5 of 5 bonus lost",
        f"x = {x}",
        f"expected = {expected}",
        "yours = 0.123456",
    ):
        assert phrase in shown
    shown = run("show", "out", "b", cwd=kit).stdout
    assert (
        "It raised ValueError" in shown and "raised at b.py, line" in shown and "\x1b" not in shown
    )
    for path in (kit / "out").rglob("*.*"):
        if "private" not in path.parts:
            assert expected not in path.read_text() and "ValueError" not in path.read_text()
    assert (kit / "out/private/students/a.json").stat().st_mode & 0o077 == 0
    refused(run("show", "in", "a", cwd=kit), "holds no results")


EDITS = {
    "cases": ("draw.grid(3, -2, 2)", "draw.grid(3, -3, 3)"),
    "accepted answers": (
        "undo.matches(clouds, points=10",
        "undo.matches(clouds, points=10, also=lambda f, c: -f(c)",
    ),
    "what is measured": (
        'return f.minimise("centre", case)',
        'return f.minimise("centre", case) + 1',
    ),
}


@linux_only
@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_check_is_not_graded_on_the_old_key(kit, edit):
    right = (kit / "solutions/kit/kit.py").read_text()
    save(
        kit,
        {
            "in/a.py": f"{right}\nplain = undo\ndef undo(centre, points, rate): return -plain(centre, points, rate)"
        },
    )
    again(kit)
    before, checks = scores(kit / "out"), kit / "assignments/kit/checks.py"
    checks.write_text(checks.read_text().replace(*EDITS[edit]))
    refused(run("batch", "kit", "in", "--out", "out", cwd=kit), "is stale", "grade key kit")
    assert scores(kit / "out") == before
    assert run("key", "kit", cwd=kit).returncode == 0
    shown = again(kit)
    assert "private key was built again" in shown
    assert ("The checks were edited: undo 0 → 10" in shown) == (edit == "accepted answers")
