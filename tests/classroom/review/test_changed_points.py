"""checks.py changes a question or a function after marking has begun."""

import html
import json
import re
import shutil

import pytest

from benchmarks.answers import COURSE
from tests.classroom.review.conftest import RIGHT, hand_in, press, settled
from tests.support import run

WHY = "why_it_rose"
SCHEME = """points=12,
    rubric={"Names the cause": 4, "Explains what one step does": 5, "Proposes a cure": 3},"""
ITEMS = "Names the cause", "Explains what one step does", "Proposes a cure", "Gives an example"


class Marked:
    """Ed's answer is perfect, Ada and Bo have 4 of 12, and Cy and Di gave none."""

    def __init__(self, room):
        self.room, [self.ana] = room, room.serve("Ana")
        self.course = shutil.copytree(COURSE, room.folder / "course")
        self.checks = self.course / "assignments/rates/checks.py"
        self.original = self.checks.read_text()
        for student, items in (("ed", (1, 2, 3)), ("bo", (1,)), ("di", (0,))):
            self.ana.get(room.path(student, WHY))
            for item in items:
                self.ana.do(on=item)
        while self.ana.next("curves"):
            self.ana.do(on=1)

    def edit(self, old, new):
        assert old in self.original
        self.checks.write_text(self.original.replace(old, new))

    def give(self, points, values):
        self.edit(SCHEME, f"points={points}, rubric={dict(zip(ITEMS, values, strict=False))},")

    def batch(self):
        """Ed's, Bo's and Di's points for the question, and whose marks are held."""
        self.room.batch(cwd=self.course)
        marks = json.loads((self.room.out / "private/marks.json").read_text())["students"]
        held = {student for student, one in marks.items() if one.get("doubts")}
        return [self.room.rows[student].get(WHY) for student in ("ed", "bo", "di")], held

    def choose(self, how):
        action = re.search(r'action="([^"]+/scheme/[^"]+)"', self.ana.get().text)[1]
        assert self.ana.post(html.unescape(action), **{how: ""}).ok


@pytest.fixture
def marked(room):
    return Marked(room)


def test_marks_follow_a_rubric_that_is_scaled_with_the_points(marked):
    marked.ana.get(marked.room.path("bo", WHY)), marked.ana.do(points=1)
    marked.give(24, (8, 10, 6))
    assert marked.batch() == (["24", "10", "0"], set())
    assert (marked.room.rows["ed"]["score"], marked.room.rows["ed"]["max_score"]) == ("108", "112")
    assert marked.ana.do(points=2).status_code == 409  # Her page is on the old scale.
    assert "cannot be undone" in marked.ana.post("undo").text
    marked.give(6, (2, 2.5, 1.5))
    assert marked.batch() == (["6", "2.5", "0"], set())


def test_marks_follow_new_values_for_the_same_items(marked):
    marked.give(20, (10, 5, 5))
    assert marked.batch() == (["20", "10", "0"], set())


def test_a_doubt_holds_only_the_uncertain_marks_and_one_click_settles_it(marked, tab):
    marked.give(6, (4, 5, 3))
    assert marked.batch() == (["6", "2", "0"], {"ada_lovelace", "bo"})
    assert "was marked out of 12, and checks.py now gives it 6" in marked.room.shown
    page = tab(marked.ana)
    page.get_by_text("scale every mark to 6 points").click()
    assert "checks.py has changed" not in settled(page).inner_text("main")
    assert marked.batch() == (["6", "2", "0"], set())


def test_a_new_item_queues_the_answers_again_unless_the_change_is_taken_back(marked, tab):
    marked.give(16, (4, 5, 3, 4))
    assert marked.batch()[1] == {"ada_lovelace", "bo", "ed"}
    marked.give(12, (4, 5, 3))
    assert marked.batch() == (["12", "4", "0"], set())
    marked.give(16, (4, 5, 3, 4))
    marked.batch(), marked.choose("adopt")
    assert marked.batch() == (["", "", "0"], set())
    page = press(tab(marked.ana), "n")
    press(press(press(page, "k"), "n"), "4")
    assert marked.batch() == (["16", "4", "0"], set())


@pytest.mark.parametrize(
    ("scheme", "kept", "expected"),
    [
        (SCHEME.replace("the cause", "its cause"), "12/12", ["12", "4", "0"]),
        ('points=12, rubric={"Cause": 6, "Cure": 6},', "12/12", ["12", "4", "0"]),
        ('points=24, rubric={"Cause": 12, "Cure": 12},', "24/24", ["24", "8", "0"]),
    ],
)
def test_a_mark_that_is_kept_keeps_its_points_whatever_became_of_its_items(
    marked, tab, scheme, kept, expected
):
    marked.edit(SCHEME, scheme)
    marked.batch(), marked.choose("adopt")
    page = tab(marked.ana, marked.room.path("ed", WHY))
    assert "It had 12/12: Names the cause; Explains" in page.inner_text("#before")
    assert page.inner_text("#confirm").endswith(kept)
    assert page.locator("#items [aria-pressed=true]").count() == 3 * ("its cause" in scheme)
    press(press(press(page, "k"), "n"), "k")
    assert marked.batch() == (expected, set())


@pytest.mark.parametrize(("how", "expected"), [("scale", "6.666667"), ("adopt", "10")])
def test_a_rubric_that_markers_edited_is_not_replaced_unasked(marked, how, expected):
    marked.ana.get(marked.room.path("ed", WHY))
    marked.ana.do("rubric", text="Is rude", points=-1)
    marked.give(20, (10, 5, 5))
    assert marked.batch()[1] == {"ada_lovelace", "bo"}
    marked.choose(how)
    (ed, bo, _), held = marked.batch()
    assert (ed, held) == ("20", set()) and float(bo) == pytest.approx(float(expected), abs=0.01)


def test_a_question_that_is_renamed_or_removed_gives_no_mark_from_its_old_self(marked):
    marked.edit(f'"{WHY}"', '"the_rise"')
    marked.batch()
    assert {row["status"] for row in marked.room.rows.values()} == {"pending"}
    assert f"{WHY} is no longer in checks.py" in marked.room.shown
    assert "Each step" in marked.ana.get(marked.room.path("ed", "the_rise")).text
    marked.checks.write_text(marked.original.rpartition("ex.question(")[0])
    marked.batch()
    assert (marked.room.rows["ed"]["score"], marked.room.rows["ed"]["max_score"]) == ("84", "88")
    marked.checks.write_text(marked.original)
    assert marked.batch() == (["12", "4", "0"], set()) and marked.room.rows["ed"]["score"] == "96"


def test_an_adjustment_is_held_when_its_function_changes_until_it_is_looked_at(marked):
    ana, room = marked.ana, marked.room
    ana.next("descend"), ana.do(points=40)
    marked.edit("points=50)", "points=100)")
    assert run("key", "rates", cwd=marked.course).returncode == 0
    hand_in(room.folder, "cy", RIGHT.replace("- rate", "- 2 * rate"), "", b"")
    assert marked.batch()[1] == {"bo", "cy"}
    listed = ana.get().text.partition("Adjustments to check</h2>")[2].partition("<h2>")[0]
    for link in re.findall(r'href="([^"]+)"', listed):
        ana.do(confirm="") if 'id="confirm"' in ana.get(link).text else ana.do(points=0)
    assert marked.batch()[1] == set() and "descend: +40" in room.rows["bo"]["adjustments"]
    assert "Adjustments to check</h2>" not in ana.get().text
