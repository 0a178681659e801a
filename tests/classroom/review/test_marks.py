"""From a marker's actions to reports, grades.csv and uploads."""

import json
import random
import shutil
import subprocess
import zipfile
from contextlib import suppress

from benchmarks import answers
from benchmarks.answers import COMMON, COURSE
from grader.classroom.review import database
from grader.classroom.review.mark_store import MarkStore, Refused
from grader.classroom.review.queue import up_to_date
from grader.classroom.review.records import Mark
from tests.classroom.canvas_server import TOKEN, serving
from tests.classroom.review.conftest import PICTURE, RIGHT, UPHILL, hand_in
from tests.support import GRADE, batch, grades, reference, refused, run, save, zipped


def test_marks_and_comments_reach_the_students_and_the_rest_are_pending(room):
    assert {(r["score"], r["status"]) for r in grades(room.out).values()} == {("", "pending")}
    assert "Not final" in room.report("ed")
    [ana] = room.serve("Ana")
    assert "2 students" in ana.get(room.path("bo", "why_it_rose")).text
    ana.do(on=1), ana.do(on=3), ana.do(points="−0,5"), ana.do(comment="Say <b>why</b>.")
    for student in ("ada_lovelace", "bo", "ed"):
        ana.get(room.path(student, "curves")), ana.do(on=1)
    ana.get(room.path("ed", "why_it_rose")), ana.do(comment="A comment alone is no mark.")
    assert room.batch() == {"ada_lovelace": "90.5", "bo": "40.5", "cy": "", "di": "", "ed": ""}
    assert "0 graded now" in room.shown and "Pending: 3" in room.shown
    assert "Changed marks" not in room.shown
    row = room.rows["bo"]
    assert (row["raw_score"], row["curves"], row["why_it_rose"], row["max_score"]) == (
        "30",
        "4",
        "6.5",
        "100",
    )
    report = room.report("bo")
    assert "Names the cause (+4)" in report and "Say <b>why</b>." in report and "Ana" not in report
    assert "<b>" not in (room.out / "students/bo/report.html").read_text("utf-8")
    stored = json.loads((room.out / "students/bo/result.json").read_text("utf-8"))
    assert (stored["final_score"], stored["review"]["answers"][1]["score"]) == (40.5, 6.5)
    assert "why_it_rose: 6.5/12" in run("show", room.out, "bo", cwd=COURSE).stdout
    ana.do(on=1)
    assert "before the marking was edited" in run("show", room.out, "bo", cwd=COURSE).stdout


def test_a_pending_student_is_not_uploaded_unless_an_override_settles_the_mark(empty_room):
    room, download = empty_room, {}
    for number, name in enumerate(("ada", "bo", "cy"), 101):
        for upload, item in enumerate(
            answers.files(RIGHT, f"By {name}.", PICTURE, as_notebook=False).items()
        ):
            download[f"{name}_{number}_{number}{upload}0_{item[0]}"] = item[1]
    download["ada_101_10140_curves-2.png"] = PICTURE + b"2"  # a second plot, and no new attempt
    zipped(room.folder / "in", download)
    rows = "".join(
        f"{name},{number},,,A,\n" for number, name in enumerate(("ada", "bo", "cy"), 101)
    )
    book = "Student,ID,SIS User ID,SIS Login ID,Section,rates (5)\nPoints Possible,,,,,50\n" + rows
    flags = "--gradebook", save(room.folder, {"book.csv": book}) / "book.csv"
    room.batch(*flags)
    [ana] = room.serve("Ana")
    ana.get(room.path("101", "curves")), ana.do(on=1)
    ana.get(room.path("101", "why_it_rose")), ana.do(on=0)
    save(room.out, {"overrides.csv": "student,score\nbo,+5\ncy,70\n"})
    assert room.batch(*flags) == {"101": "84", "102": "", "103": "70"}
    uploaded = (room.out / "upload-book.csv").read_text().splitlines()[2:]
    assert [line.rpartition(",")[2] for line in uploaded] == ["42.00", "35.00"]
    assert [name[:3] for name in zipfile.ZipFile(room.out / "feedback.zip").namelist()] == [
        "ada",
        "cy_",
    ]


def test_a_push_to_canvas_waits_for_each_students_last_answer(empty_room):
    room = empty_room

    def call(*words):
        finished = run("canvas", *words, cwd=room.folder, env={"CANVAS_TOKEN": TOKEN})
        assert finished.returncode == 0, finished.stdout + finished.stderr
        return finished.stdout

    with serving() as canvas:
        for user in (1, 2):
            work = answers.files(RIGHT, f"Reason {user}.", PICTURE, as_notebook=True)
            canvas.enrol(user, f"Student {user}", work)
        call("pull", canvas.address, "--out", "in")
        room.batch()
        [ana] = room.serve("Ana")
        for topic in ("curves", "why_it_rose"):
            ana.get(room.path("1", topic)), ana.do(on=1), ana.do(comment="Well put.")
        room.batch()
        assert "is not marked yet" in call("push", "out", canvas.address, "--yes")
        assert (canvas.marks(), canvas.comments()) == ({1: 8.8}, {1: 1, 2: 0})
        assert "Well put." in canvas.submissions[1]["submission_comments"][0]["page"]
        ana.get(room.path("2", "why_it_rose")), ana.do(on=0)
        room.batch()
        call("push", "out", canvas.address, "--yes")
        assert (canvas.marks(), canvas.comments()) == ({1: 8.8, 2: 8.4}, {1: 1, 2: 1})


def test_a_changed_item_applies_to_everybody_and_can_be_undone(room):
    ana, ben = room.serve("Ana", "Ben")
    room.mark_all(ana)
    ben.get(room.path("ed", "why_it_rose"))
    ben.do("rubric", item=2, text="Explains a step", points="1")
    assert room.batch()["di"] == "91" and "Explains a step (+1)" in room.report("ed")
    ben.remove_item(1), ben.remove_item(2)
    assert "0 of 5 students are marked" in ben.page.text
    for _ in range(3):
        ben.post("undo")
    assert "5 of 5 students are marked" in ben.get(room.path("ed", "why_it_rose")).text
    assert "9/12" in ben.page.text
    assert ben.post("undo").status_code == 409
    assert room.query("SELECT count(*) FROM actions WHERE marker = 'Ben' AND time != ''") == [(6,)]


def test_one_of_a_group_can_be_marked_apart_and_put_back(room):
    [ana] = room.serve("Ana")
    room.mark_all(ana)
    ana.get(room.path("di", "why_it_rose", "own")), ana.do(off=2)
    assert (room.batch()["di"], room.rows["cy"]["why_it_rose"]) == ("90", "9")
    assert "9/12" in ana.do(rejoin="").text
    for student in ("cy", "di"):
        ana.get(room.path(student, "curves", "own")), ana.do(comment="Apart.")
    assert ">Apart.<" in ana.get(room.path("di", "curves")).text  # The group's reaches nobody.


def test_one_adjustment_and_one_line_comment_serve_all_who_are_wrong_alike(room):
    [ana] = room.serve("Ana")
    room.mark_all(ana)
    assert ana.next("cost") is None
    ana.next("descend")
    assert "2 students</strong> are wrong in the same way" in ana.page.text
    ana.do(points="+35"), ana.do(line=4, text="Downhill is minus.")
    assert room.batch() == {"ada_lovelace": "95", "bo": "80", "cy": "80", "di": "95", "ed": "95"}
    for student, place in (("bo", "cell 2, line 12"), ("cy", "rates.py, line 14")):
        assert f"{place}:</p>\n<pre>theta = theta + rate" in room.report(student)
        assert "Downhill is minus." in room.report(student)
    assert "Downhill" not in room.report("di")
    assert "descend: +35 from a marker" in room.rows["bo"]["adjustments"]


def test_a_regrade_keeps_the_marks_and_a_changed_answer_is_queued_with_its_old_one(room):
    [ana] = room.serve("Ana")
    room.mark_all(ana)
    ana.next("descend"), ana.do(points="10")
    before = room.batch()
    assert room.batch("--regrade") == before
    hand_in(room.folder, "ed", RIGHT, COMMON, PICTURE + b"3", as_notebook=True)  # as others have it
    hand_in(room.folder, "fay", RIGHT, COMMON, b"")
    hand_in(room.folder, "cy", UPHILL.replace("+ rate", "+ 2 * rate"), "", b"")
    assert room.batch() == before | {"ed": "", "fay": "95", "cy": ""}
    assert room.rows["cy"]["held_score"] == "45"
    assert "95 → none. An answer is waiting for a marker." in room.shown
    assert "+10 for `descend` no longer applies" in room.rows["cy"]["held_because"]
    assert ana.next("curves") is None and ana.next("why_it_rose")
    assert "This answer has changed" in ana.page.text and "<strong>9/12" in ana.page.text
    ana.do(keep="")
    assert room.batch()["ed"] == "95"


def test_edited_checks_keep_the_marks_and_question_an_adjustment(room):
    [ana] = room.serve("Ana")
    room.mark_all(ana)
    ana.next("descend"), ana.do(points="10")
    course = shutil.copytree(COURSE, room.folder / "course")
    checks = course / "assignments/rates/checks.py"
    edited = (
        checks.read_text()
        .replace("Why? What", "Why is that? What")
        .replace('cause": 4', 'cause": 6')
    )
    edited = edited.replace("draw.integer(4, 7)", "draw.integer(8, 9)").replace(
        "points=50)", "points=45)\ndescend.unchanged(lines, points=5)"
    )
    checks.write_text(edited)
    assert run("key", "rates", cwd=course).returncode == 0
    assert (room.batch(cwd=course)["bo"], room.rows["di"]["score"]) == ("", "97")
    assert room.rows["bo"]["held_score"] == "62"
    assert "when the checks gave it 0. They now give 5." in room.rows["bo"]["held_because"]
    assert "Names the cause (+6)" in room.report("di")


def test_a_batch_runs_while_markers_work(room):
    [ana] = room.serve("Ana")
    stale = room.path("ed", "why_it_rose")
    hand_in(room.folder, "ed", RIGHT, "A new answer.", PICTURE + b"3")
    ana.get(room.path("bo", "why_it_rose"))
    command = [*GRADE, "batch", "rates", room.folder / "in", "--out", room.out, "--regrade"]
    count = 0
    with subprocess.Popen(command, cwd=COURSE, stdout=subprocess.DEVNULL) as running:
        while running.poll() is None:
            count += 1
            assert ana.do(comment=f"Number {count}.").status_code == 200
    assert running.returncode == 0 and count > 1
    assert room.query("SELECT count(*) FROM actions") == [(count,)]
    assert f"Number {count}." in ana.get(room.path("bo", "why_it_rose")).text
    assert "has been replaced" in ana.post(stale, on=1).text
    assert "A new answer." in ana.get(room.path("ed", "why_it_rose")).text


def test_a_snapshot_that_is_kept_up_to_date_equals_one_that_is_read_anew(room):
    chance, kept = random.Random(0), {}
    with database.opened(room.out) as connection:
        mark_store = MarkStore(connection)
        connection.execute("PRAGMA synchronous = OFF")
        keys = connection.execute(
            "SELECT topic, own FROM parts UNION SELECT topic, shared FROM parts ORDER BY 1, 2"
        ).fetchall()
        for _ in range(300):
            topic, key = chance.choice(keys)
            mark = chance.choice([None, Mark(), Mark((1,)), Mark((1, 2)), Mark(comment="So.")])
            with database.writing(connection), suppress(Refused):
                mark_store.save("Ana", topic, key, mark, "marked")
                if chance.random() < 0.2:
                    mark_store.undo("Ana")
            if chance.random() < 0.5:
                kept[topic] = up_to_date(kept.get(topic), connection, topic)
                assert kept[topic] == up_to_date(None, connection, topic)
    assert len(kept["why_it_rose"].counts) > 1


def test_half_a_character_in_a_notebook_stops_nothing(empty_room):
    code = RIGHT.replace("total = 0", "total = 0  # \ud800") + "# \ud800"
    hand_in(empty_room.folder, "ada", code, "Half: \ud800", PICTURE, as_notebook=True)
    empty_room.batch()
    assert empty_room.rows["ada"]["raw_score"] == "80"


def test_work_that_only_looks_the_same_is_not_marked_together(empty_room):
    room, broken = empty_room, RIGHT.replace("total = 0", "total = nothing")
    for student, code in (("ada", broken), ("bo", broken.replace("theta - rate", "theta + rate"))):
        hand_in(room.folder, student, code, "See the PDF.", b"")
        save(room.folder / "in" / student, {"answers.pdf": student})
    hand_in(room.folder, "cy", RIGHT.replace("def descend", "def go"), "", bytes(9 << 20))
    hand_in(
        room.folder, "di", RIGHT.replace("    return history", "        return history"), "", b""
    )
    room.batch()
    for first, second, topic in (("ada", "bo", "descend"), ("ada", "bo", "why_it_rose"), ("cy", "di", "curves")):  # fmt: skip
        assert room.path(first, topic) != room.path(second, topic)
    [ana] = room.serve("Ana")
    assert "a .png file" in ana.get(room.path("cy", "curves")).text
    room.mark_all(ana)
    ana.get(room.path("cy", "descend")), ana.do(points=45)
    ana.get(room.path("di", "descend")), ana.do(comment="It is inside the loop.")
    hand_in(room.folder, "cy", RIGHT.partition("def descend")[0], "", bytes(9 << 20))
    hand_in(room.folder, "di", RIGHT, "", b"")
    assert room.batch()["cy"] == "" and room.rows["cy"]["held_score"] == "45"
    assert "inside the loop" not in room.report("di")


def test_marks_outlive_their_questions_name_and_a_blank_stays_at_nothing(room):
    course = shutil.copytree(COURSE, room.folder / "course")
    checks, room.out = course / "assignments/rates/checks.py", room.folder / "another"
    deducting = checks.read_text().replace('": 4, "Can', '": -4, "Can').replace('": 2', '": -2')
    checks.write_text(deducting)
    room.batch(cwd=course)
    [ana] = room.serve("Ana")
    ana.get(room.path("di", "curves")), ana.do(on=2), ana.do(on=0)
    ana.get(room.path("ed", "curves")), ana.do(on=2)
    for edited in (deducting.replace('"curves"', '"lines"'), deducting.replace("points=8", "points=10").replace("-4", "-1")):  # fmt: skip
        checks.write_text(edited)
        room.batch(cwd=course)
    assert (room.rows["di"]["curves"], room.rows["ed"]["curves"]) == ("0", "9")


def test_a_change_to_an_extra_function_is_in_the_bonus(empty_room):
    room = empty_room
    save(room.folder, {"in/ada.py": reference("ex1")})
    batch(room.folder / "in", room.out, name="ex1")
    [ana] = room.serve("Ana")
    ana.get(room.path("ada", "ridge_cost")), ana.do(points=-4)
    save(room.out, {"mark-policy.txt": "add bonus = yes\ncap = 200"})
    batch(room.folder / "in", room.out, name="ex1")
    row = grades(room.out)["ada"]
    assert (row["score"], row["bonus"]) == ("126", "26") and "ridge_cost: -4" in row["adjustments"]


def test_what_cannot_be_saved_is_refused_in_words(room):
    [ana] = room.serve("Ana")
    ana.next("why_it_rose")
    for form in ({"points": "13"}, {"points": "nan"}, {"points": "x"}, {"on": 77}, {"comment": "x" * 5001}, {}):  # fmt: skip
        assert ana.do(**form).status_code == 409 and "Not saved." in ana.page.text
    assert ana.post("undo", action="x").status_code == 400
    assert room.query("SELECT count(*) FROM actions") == [(0,)]


def test_a_database_that_is_newer_or_damaged_is_left_alone(room):
    path = room.out / "private/review.sqlite"
    assert path.stat().st_mode & 0o077 == 0
    room.query("PRAGMA user_version = 3")
    refused(run("review", room.out, cwd=COURSE), "has format 3")
    path.write_bytes(b"Not a database. " * 100)
    refused(
        run("batch", "rates", room.folder / "in", "--out", room.out, cwd=COURSE), "markers' work"
    )
    assert path.read_bytes() == b"Not a database. " * 100
    refused(run("review", room.folder, cwd=COURSE), "holds no results")
