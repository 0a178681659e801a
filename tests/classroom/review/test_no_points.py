"""An imported notebook may give a question, or everything, no points."""

from tests.notebooks import book, cell, imported, question
from tests.support import batch, grades, run, save

MASTER = book(
    question("q", "x = 1", "x == 1", settings="points: 0"),
    question("why", cell("markdown", "Because."), settings="manual: true"),
)
WORK = book("x = 1", cell("markdown", "**Answer to `why`:** It is so."))


def test_no_total_waits_for_a_question_until_it_is_given_points(empty_room):
    folder, out = empty_room.folder, empty_room.out
    save(folder, {"in/ada.ipynb": WORK})

    def graded(master):
        imported(folder, master)
        batch("in", out, name="hw", cwd=folder)
        return [grades(out)["ada"][column] for column in ("status", "score", "max_score")]

    def mark(points):
        [marker] = empty_room.serve("Ana")
        assert marker.next("why") and "It is so." in marker.page.text
        assert marker.do(points=points).ok and marker.get().ok

    assert graded(MASTER) == ["graded", "0", "0"]
    mark(0)
    worth_two = MASTER.replace("manual: true", "manual: true\\npoints: 2")
    assert graded(worth_two) == ["pending", "", "2"]
    mark(1.5)
    assert graded(worth_two) == ["graded", "1.5", "2"]
    assert graded(MASTER)[0] == "held"  # A marker must agree to lose that mark.


def test_marks_out_of_nothing_are_not_uploaded(tmp_path):
    imported(tmp_path, MASTER)
    gradebook = "Student,ID,SIS User ID,SIS Login ID,Section,hw (1)\nPoints Possible,,,,,10\nAda,7,,ada,A,\n"
    save(tmp_path, {"in/ada_7_1_hw.ipynb": WORK, "book.csv": gradebook})
    words = ["batch", "hw", "in", "--out", "out", "--gradebook", "book.csv"]
    finished = run(*words, cwd=tmp_path)
    assert finished.returncode == 2 and "worth no points" in finished.stderr
