import io
import logging
import os
import shutil
import subprocess
import time
from contextlib import redirect_stdout

import pytest

from grader import GradeError
from grader.classroom.canvas import api, client
from grader.cli import canvas as command
from grader.cli.arguments import parse
from tests.classroom.canvas_server import DUE, TOKEN, serving
from tests.classroom.conftest import work
from tests.support import GRADE, ROOT, batch, linux_only, reference, refused, run, save, wait_until

RATE = "percent per day = 10\n"
THEIRS = {"late_submission_deduction_enabled": True, "late_submission_deduction": 5}
ZERO = "zero for no work = yes"
ENV = {"CANVAS_TOKEN": TOKEN}


@pytest.fixture
def canvas(monkeypatch):
    monkeypatch.setenv("CANVAS_TOKEN", TOKEN)
    monkeypatch.setattr(client, "_PAUSES", (0.001,) * 7)
    with serving() as served:
        yield served
    assert [entry for entry in served.log if entry[0] == "files" and entry[3]] == []


def call(*words, status=0):
    options = parse(["canvas", *words])
    with redirect_stdout(io.StringIO()) as printed:
        assert getattr(command, options.handler.split(":")[1])(options) == status, (
            printed.getvalue()
        )
    return printed.getvalue()


def pull(canvas, **options):
    return call("pull", canvas.address, "--out", "pulled", **options)


def push(canvas, *flags, **options):
    return call("push", "out", canvas.address, *(flags or ["--yes"]), **options)


def graded(canvas, desk, marks, **files):
    for user, mark in marks.items():
        canvas.enrol(user, f"Student {user}", {"kit.py": work(mark)})
    pull(canvas)
    return desk.batch(**files)


def test_a_pull_has_true_times_groups_excusals_and_due_dates(canvas, desk):
    late = "2026-03-22T12:00:00Z"
    canvas.enrol(1, "On Time", {"kit.py": work(90)}, at="2026-03-21T03:59:30Z")
    canvas.enrol(2, "Two Days", {"../kit-1.py": work(90)}, at=late)
    canvas.enrol(
        3, "Own Date", {"kit.py": work(90)}, at=late, cached_due_date="2026-03-22T03:59:59Z"
    )
    canvas.enrol(4, "Waived", {"kit.py": work(90)}, at=late, late_policy_status="none")
    canvas.enrol(5, "No Date", {"kit.py": work(90)}, at=late, cached_due_date=None)
    canvas.enrol(6, "Excused", excused=True)
    canvas.enrol(7, "Absent")
    for user in (8, 9, 10):
        canvas.enrol(user, f"Member {user}", {"kit.py": work(70)}, group=1)
    assert (
        "10 students; 8 handed in" in pull(canvas) and len(list(desk.folder.rglob("kit*.py"))) <= 7
    )
    marks = desk.batch(late_policy=RATE, mark_policy="zero for no work = yes")
    expected = ["90", "70", "80", "90", "90", "", "0", "70", "70", "70"]
    assert marks == dict(zip(map(str, range(1, 11)), expected, strict=True))
    assert "Due: Friday 20 March 2026, 23:59 (America/New_York, UTC-04:00). Late: 2." in desk.shown
    assert "Canvas's own" not in desk.shown and "Group: Team 1" in desk.show("u9")

    push(canvas)
    assert canvas.marks() == {int(user): float(mark) / 10 for user, mark in marks.items() if mark}
    assert canvas.submissions[6]["excused"]
    for user, one in canvas.submissions.items():
        pages = [comment["page"] for comment in one["submission_comments"]]
        heading = "Team 1" if user > 7 else f"({user})"
        assert all(comment["group"] == (user > 7) for comment in one["submission_comments"])
        assert len(pages) == (user != 6) and all(heading in page for page in pages)
    assert "Fetched 0 new files" in pull(canvas)


@pytest.mark.parametrize("status", [302, 303, 307, 201])
def test_a_second_push_posts_nothing(canvas, desk, status):
    canvas.upload_status = status
    graded(canvas, desk, {1: 100, 2: 55.5})
    assert "Student 2 (2): none → 5.55" in push(canvas, "--dry-run") and not canvas.writes()
    push(canvas)
    before = canvas.writes()
    assert "Up to date: 2." in push(canvas)
    (desk.out / "private/canvas.jsonl").unlink()
    push(canvas)
    assert canvas.writes() == before and canvas.comments() == {1: 1, 2: 1}


def test_a_mark_that_somebody_changed_is_never_overwritten(canvas, desk):
    graded(canvas, desk, dict.fromkeys(range(1, 7), 50))
    canvas.submissions[1]["entered_score"] = 3
    push(canvas)
    canvas.submissions[2]["entered_score"] = 9
    canvas.submissions[3]["entered_score"] = None
    canvas.submissions[4]["excused"] = True
    desk.batch(overrides="student,score\n" + "".join(f"{user},+10\n" for user in range(1, 7)))

    def while_the_report_goes_up(method, path, moment):
        if path.endswith("/5/comments/files"):
            canvas.submissions[5]["entered_score"] = 1

    canvas.interfere = while_the_report_goes_up
    shown = push(canvas, status=1)
    assert canvas.marks() == {1: 3, 2: 9, 4: 5, 5: 1, 6: 6}
    assert canvas.comments() == {1: 0, 2: 1, 3: 1, 4: 1, 5: 1, 6: 2}
    for phrase in ("already has 3", "changed the 5 to 9", "removed the 5", "excused", "5 to 1 in"):
        assert phrase in shown


def test_canvas_own_zero_for_missing_work_gives_way(canvas, desk):
    canvas.late_policy = {"missing_submission_deduction_enabled": True}
    outdated = {"entered_score": 0, "grade_matches_current_submission": False}
    canvas.enrol(1, "Automatic", {"kit.py": work(80)}, **outdated)
    canvas.enrol(2, "By Hand", {"kit.py": work(80)}, grader_id=77, **outdated)
    graded(canvas, desk, {})
    push(canvas)
    assert canvas.marks() == {1: 8, 2: 0}


@pytest.mark.parametrize("is_set_before", [True, False])
def test_lateness_is_never_paid_for_twice(canvas, desk, is_set_before):
    canvas.late_policy = THEIRS if is_set_before else None
    canvas.enrol(1, "Late", {"kit.py": work(100)}, at="2026-03-22T12:00:00Z")
    graded(canvas, desk, {2: 100}, late_policy=RATE)
    canvas.late_policy = THEIRS
    shown = push(canvas)
    if is_set_before:
        assert "late-policy.txt is not applied" in desk.shown and "less Canvas's own" in shown
        assert canvas.marks("score") == {1: 9, 2: 10} and "Up to date: 2." in push(canvas)
        assert "Canvas takes its own" in canvas.submissions[1]["submission_comments"][0]["page"]
        desk.batch(overrides="student,score\n1,99")
        assert "will take its late deduction from their override" in desk.show("1")
        assert "still has the 10 that was posted" in push(canvas) and canvas.marks()[1] == 10
        desk.batch(mark_policy="accept deductions from overrides = yes")
        canvas.late_policy = None
        assert "has no late policy now" in push(canvas) and canvas.marks()[1] == 10
    else:
        assert "would deduct a second time" in shown and canvas.marks() == {2: 10}


@pytest.mark.parametrize("change", ["override", "by hand"])
def test_a_groups_mark_does_not_run_over_a_members_own(canvas, desk, change):
    for user in (1, 2):
        canvas.enrol(user, f"Member {user}", {"kit.py": work(70)}, group=1)
    graded(canvas, desk, {3: 50}, overrides="student,score\n2,90" * (change == "override"))
    if change == "by hand":
        canvas.submissions[2]["entered_score"] = 2
    before = canvas.marks()
    assert "Canvas gives a group one mark" in push(canvas) and canvas.marks() == before | {3: 5}
    canvas.assignment["grade_group_students_individually"] = True
    graded(canvas, desk, {})
    push(canvas)
    assert canvas.marks() == before | {1: 7, 3: 5} | ({2: 9} if change == "override" else {})


def test_an_excused_or_inactive_member_does_not_hold_a_group(canvas, desk):
    for user in (1, 2, 3, 4):
        canvas.enrol(user, f"Member {user}", {"kit.py": work(70)}, group=1)
    canvas.submissions[2]["excused"] = True
    canvas.inactive.add(4)
    graded(canvas, desk, {})
    push(canvas)
    assert canvas.marks() == {1: 7, 3: 7, 4: 7} and canvas.submissions[2]["excused"]


def test_an_excusal_that_was_lifted_since_the_pull_releases_no_mark(canvas, desk):
    canvas.enrol(1, "Excused", {"kit.py": work(70)}, excused=True)
    graded(canvas, desk, {2: 50})
    canvas.submissions[1]["excused"] = False
    assert "were excused" in push(canvas) and canvas.marks() == {2: 5}


def two_groups(canvas):
    """Users 2 and 3 have 10, and 4 and 5 have 7.5. User 1 has handed in nothing."""
    canvas.enrol(1, "Late Joiner")
    for user, group, mark in (2, 1, 100), (3, 1, 100), (4, 2, 75), (5, 2, 75):
        canvas.enrol(user, f"Member {user}", {"kit.py": work(mark)}, group=group)


@pytest.mark.parametrize("joins", ["before the pull", "before the push", "after a push"])
def test_a_late_joiners_zero_reaches_nobody_else(canvas, desk, joins):
    two_groups(canvas)
    if joins == "after a push":
        graded(canvas, desk, {})
        push(canvas)
    if joins == "before the push":
        graded(canvas, desk, {}, mark_policy=ZERO)
    canvas.join(1, 1)
    if joins != "before the push":
        graded(canvas, desk, {}, mark_policy=ZERO)
        assert desk.held == {"1": {"work"}, "2": {"work"}, "3": {"work"}}
    assert "Held: 3." in push(canvas)
    assert canvas.marks() == {4: 7.5, 5: 7.5} | ({2: 10, 3: 10} if joins == "after a push" else {})
    graded(canvas, desk, {}, mark_policy=f"{ZERO}\naccept changed groups = yes")
    push(canvas)
    assert canvas.marks() == {1: 10, 2: 10, 3: 10, 4: 7.5, 5: 7.5}


@pytest.mark.parametrize("individually", [False, True])
def test_a_student_who_moves_takes_no_mark_to_their_new_group(canvas, desk, individually):
    two_groups(canvas)
    canvas.assignment["grade_group_students_individually"] = individually
    canvas.join(4, 1)
    graded(canvas, desk, {})
    push(canvas)
    assert canvas.marks() == ({2: 10, 3: 10, 4: 7.5, 5: 7.5} if individually else {5: 7.5})


def test_an_override_does_not_spread_through_a_group_that_handed_in_nothing(canvas, desk):
    for user in (1, 2):
        canvas.enrol(user, f"Member {user}", group=1)
    graded(canvas, desk, {3: 50}, overrides="student,score\n1,90")
    push(canvas)
    assert canvas.marks() == {3: 5}


@pytest.mark.parametrize("is_at_the_last_instant", [False, True])
def test_a_group_that_changes_during_a_push(canvas, desk, is_at_the_last_instant):
    two_groups(canvas)
    graded(canvas, desk, {}, mark_policy=ZERO)
    call = ("PUT", "/1") if is_at_the_last_instant else ("POST", "/1/comments/files")

    def join(method, path, moment):
        if method == call[0] and path.endswith(call[1]):
            canvas.join(1, 1)

    canvas.interfere = join
    if is_at_the_last_instant:
        with pytest.raises(GradeError, match="user 2 should have 10, 3 should have 10"):
            push(canvas)
    else:
        assert "group has just changed" in push(canvas, status=1)
        assert canvas.marks() == {2: 10, 3: 10, 4: 7.5, 5: 7.5}


def test_a_regrade_is_not_promised_to_be_hidden(canvas, desk):
    canvas.assignment["post_manually"] = True
    graded(canvas, desk, {1: 75, 2: 75})
    assert "Students see them once you post" in push(canvas)
    canvas.submissions[1]["posted_at"] = DUE
    desk.batch(overrides="student,score\n1,40\n2,40")
    assert "1 of these students will see them at once" in push(canvas, "--dry-run")


def test_a_late_resubmission_with_the_same_mark_is_graded_again(canvas, desk):
    canvas.late_policy = THEIRS
    graded(canvas, desk, {1: 100})
    push(canvas)
    canvas.submit(1, {"kit-1.py": work(100)}, at="2026-03-23T12:00:00Z")
    graded(canvas, desk, {})
    assert "10 again" in push(canvas) and canvas.marks("score") == {1: 8.5}


@pytest.mark.parametrize("known_by", ["login", "enrolment"])
def test_the_test_student_is_left_out_in_any_language(canvas, desk, known_by):
    canvas.enrol(9, "Estudiante de prueba", {"kit.py": work(5)})
    canvas.submissions[9]["user"] = {"id": 9, "name": "Estudiante de prueba"}
    if known_by == "login":
        canvas.submissions[9]["user"]["login_id"] = "0a" * 20
    else:
        canvas.test_student = 9
    assert graded(canvas, desk, {1: 90}) == {"1": "90"}


def test_an_anonymous_assignment_or_a_closed_period_is_named(canvas, desk):
    graded(canvas, desk, {1: 90})
    canvas.assignment["in_closed_grading_period"] = True
    assert "grading period is closed" in push(canvas, status=1)
    canvas.assignment["anonymize_students"] = True
    for action in pull, push:
        with pytest.raises(GradeError, match="anonymous grading"):
            action(canvas)


def test_replacing_marks_is_asked_for_once(canvas, desk):
    canvas.enrol(2, "Absent", entered_score=4)
    graded(canvas, desk, {1: 90}, mark_policy=ZERO)
    canvas.grade(1, 3)
    assert "--replace-marks" in push(canvas) and canvas.marks() == {1: 3, 2: 4}
    push(canvas, "--yes", "--replace-marks")
    assert canvas.marks() == {1: 9, 2: 4}


BOOK = "Student,ID,Section,kit (35),Quiz (34)\nPoints Possible,,,10,10\nAnn Lee,101,A,,\n"


def test_a_push_goes_only_to_the_gradebooks_column(canvas, desk):
    canvas.enrol(101, "Ann Lee", {"kit.py": work(90)})
    desk.batch({"101.py": work(90)}, book=BOOK)
    with pytest.raises(GradeError, match="is for assignment 35"):
        push(canvas)
    pull(canvas)
    with pytest.raises(GradeError, match="another assignment's"):
        desk.batch(None, "--column", "kit", book=BOOK)
    desk.batch(book=BOOK)
    assert "under 'Quiz (34)'" in desk.shown and not canvas.writes()


def test_uploads_and_pushes_know_each_others_marks(canvas, desk):
    book = "Student,ID,Section,kit (34)\nPoints Possible,,,10\nStudent 1,1,A,{}\n"
    graded(canvas, desk, {1: 90}, book=book.format(""))
    canvas.grade(1, 9)
    desk.batch(overrides="student,score\n1,60")
    push(canvas)
    assert canvas.marks() == {1: 6}
    desk.batch(book=book.format(6), overrides="student,score\n1,70")
    assert desk.cells() == {"1": "7.00"}
    canvas.grade(1, 9)  # Somebody puts the first mark back.
    assert "An override of 90 would keep" in push(canvas) and canvas.marks() == {1: 9}


def test_no_zero_goes_to_somebody_who_has_more_time_in_canvas(canvas, desk):
    canvas.enrol(1, "Extended", late_policy_status="extended")
    canvas.enrol(2, "No Date", cached_due_date=None)
    assert graded(canvas, desk, {3: 90}, mark_policy=ZERO) == {"1": "", "2": "", "3": "90"}


@pytest.mark.parametrize(
    ("usual", "files"),
    [
        (None, {"late_policy": RATE, "extensions": "student,due\n1,2025-03-25"}),
        (DUE, {"late_policy": f"due = 2026-03-20\n{RATE}"}),
    ],
)
def test_a_sections_own_due_date_is_questioned_like_the_usual_one(canvas, desk, usual, files):
    canvas.assignment["due_at"] = usual
    canvas.enrol(1, "Early Section", {"kit.py": work(90)}, cached_due_date="2026-03-18T03:59:59Z")
    assert graded(canvas, desk, {2: 90}, **files) == {"1": "", "2": "90"}


def test_a_zip_is_pushed_only_to_its_own_assignment_and_students(canvas, desk):
    canvas.enrol(101, "Ann Lee", {"kit.py": work(90)})
    canvas.enrol(102, "Bo Ray")
    desk.batch({"leeann_101_7001_kit.py": work(90)})
    with pytest.raises(GradeError, match="none of the files that were graded"):
        push(canvas)
    desk.batch({"leeann_101_9001_kit.py": work(90), "aa_102_1_kit.py": work(5)})
    assert "under another name" in push(canvas) and canvas.marks() == {101: 9}


def test_lateness_that_the_zip_did_not_show_is_not_passed_over(canvas, desk):
    canvas.enrol(101, "Ann Lee", {"kit.py": work(90)}, at="2026-03-22T12:00:00Z")
    desk.batch({"leeann_101_9001_kit.py": work(90)}, late_policy=f"due = 2026-03-20\n{RATE}")
    assert "counted as on time" in push(canvas) and canvas.marks() == {}


def test_a_due_date_that_disagrees_with_canvas_holds_those_whom_it_affects(canvas, desk):
    canvas.enrol(1, "Early", {"kit.py": work(90)}, at="2026-03-18T12:00:00Z")
    policy = f"due = 2026-03-19\n{RATE}"
    assert graded(canvas, desk, {2: 90}, late_policy=policy) == {"1": "90", "2": ""}
    assert desk.batch(late_policy=f"{policy}due is right = yes") == {"1": "90", "2": "80"}


def test_a_token_that_cannot_see_the_late_policy_posts_no_penalty_blindly(canvas, desk):
    canvas.interfere = lambda _, path, __: path.endswith("late_policy") and (403, {"errors": []})
    canvas.enrol(1, "Late", {"kit.py": work(100)}, at="2026-03-22T12:00:00Z")
    graded(canvas, desk, {2: 100}, late_policy=RATE)
    assert "canvas deducts = no" in push(canvas) and canvas.marks() == {2: 10}
    desk.batch(late_policy=f"{RATE}canvas deducts = no")
    push(canvas)
    assert canvas.marks() == {1: 8, 2: 10}


@pytest.mark.parametrize(
    "change", [{"cached_due_date": "2026-03-25T03:59:59Z"}, {"late_policy_status": "none"}]
)
def test_a_penalty_that_canvas_has_since_lifted_is_not_posted(canvas, desk, change):
    canvas.enrol(1, "Late", {"kit.py": work(100)}, at="2026-03-22T12:00:00Z")
    graded(canvas, desk, {}, late_policy=RATE)
    canvas.submissions[1] |= change
    assert "has changed in Canvas" in push(canvas) and canvas.marks() == {}
    graded(canvas, desk, {})
    push(canvas)
    assert canvas.marks() == {1: 10}


def test_a_posted_mark_that_is_withdrawn_is_owned_up_to(canvas, desk):
    canvas.enrol(2, "Absent")
    graded(canvas, desk, {1: 10}, mark_policy="zero for no work = yes")
    push(canvas)
    desk.batch(mark_policy="")
    assert "Canvas still has the 0 that was posted" in push(canvas)


def test_work_handed_in_since_the_pull_gets_no_old_mark(canvas, desk):
    canvas.enrol(2, "Absent")
    graded(canvas, desk, {1: 10}, mark_policy="zero for no work = yes")
    for user in (1, 2):
        canvas.submit(user, {"kit-1.py": work(100)})
    assert "newer work" in push(canvas) and canvas.marks() == {}
    pull(canvas)
    desk.batch()
    push(canvas)
    assert canvas.marks() == {1: 10, 2: 10}


@pytest.mark.parametrize(
    "reply",
    [(429, ""), (429, "", {"Retry-After": "0"}), (403, "403 Forbidden (Rate Limit Exceeded)\n")],
)
def test_throttling(canvas, desk, reply):
    canvas.interfere = lambda _, __, moment: moment == "before" and len(canvas.log) % 3 and reply
    graded(canvas, desk, dict.fromkeys(range(1, 10), 80))
    push(canvas)
    assert canvas.marks() == dict.fromkeys(range(1, 10), 8) and set(canvas.comments().values()) == {
        1
    }
    canvas.interfere = lambda *_: reply
    with pytest.raises(GradeError, match="too many"):
        pull(canvas)


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("fault", ["error", "silence", "upload"])
def test_a_partial_failure_is_made_good_once(canvas, desk, monkeypatch, moment, fault):
    graded(canvas, desk, {1: 10, 2: 20, 3: 30})

    def interfere(method, path, now):
        target = ("POST", "/2/comments/files") if fault == "upload" else ("PUT", "/2")
        if now == moment and method == target[0] and path.endswith(target[1]):
            time.sleep(1.5 * (fault == "silence"))
            return 500, "Oops"
        return None

    canvas.interfere = interfere
    monkeypatch.setattr(client, "_TIMEOUT", (10, 1))
    assert "Posted for 2 of 3" in push(canvas, status=1)
    canvas.interfere = lambda *_: None
    push(canvas)
    assert (canvas.marks(), canvas.comments()) == ({1: 1, 2: 2, 3: 3}, {1: 1, 2: 1, 3: 1})
    desk.batch(overrides="student,score\n2,25")
    push(canvas)
    assert canvas.marks()[2] == 2.5


def test_a_file_that_does_not_arrive_costs_one_student_for_now(canvas, desk):
    canvas.enrol(1, "Unlucky", {"kit.py": work(90)})
    canvas.enrol(2, "Lucky", {"kit.py": work(80)})
    canvas.interfere = lambda _, path, __: path == "/blob/9001" and (200, "def spr")
    assert "Unlucky (1), kit.py" in pull(canvas, status=1)
    assert desk.batch(mark_policy="zero for no work = yes") == {"1": "", "2": "80"}
    canvas.interfere = lambda *_: None
    pull(canvas)
    assert desk.batch() == {"1": "90", "2": "80"}


def test_the_token_goes_to_no_other_host_log_or_file(canvas, desk, caplog):
    caplog.set_level(logging.DEBUG)
    canvas.enrol(2, "Direct", {"kit.py": work(80)})
    canvas.submissions[2]["attachments"][0]["url"] = f"{canvas.storage}/blob/9001"
    graded(canvas, desk, {1: 90})
    shown = push(canvas)
    kept = [p.read_bytes() for name in ("out", "pulled") for p in (desk.folder / name).rglob("*.*")]
    assert caplog.text and TOKEN[-4:] not in caplog.text + shown
    assert not any(TOKEN.encode() in content for content in kept)
    elsewhere = {"Link": f'<{canvas.storage}/api/v1/more>; rel="next"'}
    for reply in (200, [], elsewhere), (400, f"Bad token {TOKEN}"), (200, "<html>Log in</html>"):
        canvas.interfere = lambda _, path, __, reply=reply: path.endswith("submissions") and reply
        with pytest.raises(GradeError) as refusal:
            pull(canvas)
        assert TOKEN not in str(refusal.value)


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        ({"published": False}, "not published"),
        ({"moderated_grading": True}, "moderated"),
        ({"grading_type": "pass_fail"}, "takes no points"),
        ({"points_possible": None}, "worth no points"),
        ({"overrides.csv": "student,score\n1,5"}, "overrides.csv has been edited"),
        ({"students/1/report.html": ""}, "Run the batch again"),
    ],
)
def test_a_push_that_could_be_wrong_is_refused(canvas, desk, change, phrase):
    graded(canvas, desk, {1: 90})
    save(desk.out, change) if "." in next(iter(change)) else canvas.assignment.update(change)
    with pytest.raises(GradeError, match=phrase):
        push(canvas)
    assert not canvas.writes()


def test_the_wrong_assignment_or_folder_is_refused(canvas, desk):
    graded(canvas, desk, {1: 90})
    other = canvas.address + "5"
    for words, phrase in [
        (("push", "out", other), "was pulled from"),
        (("push", "pulled", canvas.address), "holds no results"),
        (("pull", other, "--out", "pulled"), "was pulled from"),
        (("pull", canvas.address, "--out", "out"), "holds something else"),
        (("pull", other, "--out", "new"), "nothing there"),
    ]:
        with pytest.raises(GradeError, match=phrase):
            call(*words)


def test_a_batch_from_the_zip_can_be_pushed(canvas, desk):
    canvas.enrol(101, "Ann Lee", {"kit.py": work(90)})
    canvas.enrol(102, "Bo Ray", {"kit.py": work(80)})
    desk.batch({"leeann_101_9001_kit.py": work(90), "raybo_102_8000_kit.py": work(10)})
    assert "newer work" in push(canvas) and canvas.marks() == {101: 9}


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("Canvas.Example.edu/courses/1/assignments/2?module_item_id=3", "canvas.example.edu"),
        (
            "https://c.edu:443/courses/1/gradebook/speed_grader?assignment_id=2&student_id=3",
            "c.edu",
        ),
        ("http://c.edu/courses/1/assignments/2", None),
        ("https://c.edu@other.example/courses/1/assignments/2", None),
        ("https://c.edu/courses/1", None),
    ],
)
def test_addresses(text, meant):
    if meant:
        assert str(api.parse_address(text)) == f"https://{meant}/courses/1/assignments/2"
    else:
        with pytest.raises(GradeError):
            api.parse_address(text)


def test_the_command_asks_first(canvas, desk):
    graded(canvas, desk, {1: 90})
    words, here = ("canvas", "push", "out", canvas.address), desk.folder
    refused(run(*words, cwd=here, env={"CANVAS_TOKEN": ""}), "CANVAS_TOKEN")
    refused(run(*words, cwd=here, env={"CANVAS_TOKEN": "old"}), "refused the token")
    assert run(*words, cwd=here, input="").returncode == 2
    assert "Nothing was posted" in run(*words, cwd=here, input="\n").stdout and not canvas.writes()
    assert run(*words, cwd=here, input="y\n").returncode == 0 and canvas.marks() == {1: 9}


def test_killed_at_every_kind_of_step(canvas, desk):
    graded(canvas, desk, dict.fromkeys(range(1, 13), 80))
    for method, end, moment in [
        *(("PUT", "", moment) for moment in ("before", "after", "after")),
        ("POST", "files", "after"),
        ("POST", "upload", "after"),
        ("GET", "create_success", "after"),
    ]:
        words = [*GRADE, "canvas", "push", "out", canvas.address, "--yes"]

        def kill(*seen, wanted=(method, end, moment)):
            if (seen[0], seen[2]) == (wanted[0], wanted[2]) and seen[1].endswith(wanted[1]):
                running.kill()
                return 500, ""
            return None

        canvas.interfere = kill
        with subprocess.Popen(words, env=os.environ | ENV, stdout=subprocess.DEVNULL) as running:
            wait_until(lambda: running.poll() is not None)
        assert running.returncode == -9
    canvas.interfere = lambda *_: None
    push(canvas)
    assert set(canvas.marks().values()) == {8} and set(canvas.comments().values()) == {1}


@linux_only
def test_a_term_with_a_faulty_check(canvas, tmp_path):
    """Pull, grade, explain a mark, mend the check, see who changed, and push."""
    for folder in ("assignments", "solutions"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    checks, right = tmp_path / "assignments/ex2/checks.py", reference("ex2")
    mended = checks.read_text()
    rule = '''

@predict.invariant(logistic_problems, points=5)
def favours_one(f, case):
    """A tie is predicted as 1."""
    expect("the predictions", f(case, theta=case.theta * 0), equals=1)
'''
    ties = right.replace(">= 0", "> 0")
    checks.write_text(mended + rule)
    for user in range(1, 201):
        group, is_late = (user + 1) // 2 if user < 61 else None, user % 10 == 0 and user > 60
        at = "2026-03-21T12:00:00Z" if is_late else "2026-03-20T12:00:00Z"
        code = ties if user > 190 else right
        canvas.enrol(user, f"Student {user}", {"ex2.py": code}, at=at, group=group)

    def grade(*words):
        finished = run(*words, cwd=tmp_path, env=ENV)
        assert finished.returncode == 0, finished.stderr
        return finished.stdout

    grade("key", "ex2")
    grade("canvas", "pull", canvas.address, "--out", "in")
    save(tmp_path, {"out/late-policy.txt": RATE})
    batch("in", "out", cwd=tmp_path)
    grade("canvas", "push", "out", canvas.address, "--yes")
    assert canvas.marks()[191] == 9.52 and "predict.favours_one" in grade("show", "out", "191")
    checks.write_text(mended + rule.replace("equals=1", "at_least=0"))
    shown = batch("in", "out", cwd=tmp_path).stdout
    assert "Changed marks (10)" in shown and "100 → 105. The checks were edited" in shown
    assert "Marks to post: 10." in grade("canvas", "push", "out", canvas.address, "--yes")
    assert canvas.marks() == {
        user: 9 if user % 10 == 0 and user > 60 else 10 for user in range(1, 201)
    }
