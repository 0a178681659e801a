import zipfile

import pytest

from grader import GradeError
from tests.classroom.conftest import work
from tests.support import save

BOOK = """Student,ID,SIS Login ID,Section,kit (1)
Points Possible,,,,100
"Lee, Ann",101,ann,A,
"Ray, Bo",102,bo,A,
"Fox, Cy",103,cy,A,
"Oak, Di",104,di,A,EX
"Elm, Ed",105,ed,A,40
"Student, Test",999,abc,A,
"""
ANN = {"leeann_101_9001_kit.py": work(90)}
ZERO = "zero for no work = yes"


def cells(desk):
    """Of Ann, Bo and Cy. Di is excused and Ed has a mark, so no upload may hold their rows."""
    uploaded = desk.cells()
    assert uploaded.keys() <= {"101", "102", "103"}
    return [uploaded.get(who, "") for who in ("101", "102", "103")]


def test_those_who_handed_in_nothing(desk):
    assert desk.batch(ANN, book=BOOK) == {"101": "90", "102": "", "103": "", "104": "", "105": ""}
    assert "Ray, Bo (102) is in the gradebook, but has no submission." in desk.shown
    assert [desk.rows[who]["status"] for who in ("102", "104")] == ["missing", "excused"]
    desk.batch(book=BOOK, overrides="student,score,comment\nBo Ray,60,By email", mark_policy=ZERO)
    assert cells(desk) == ["90.00", "60.00", "0.00"]
    assert "By email" in (desk.out / "students/102/report.html").read_text()
    assert "Nothing was handed in" in desk.show("cy")
    desk.batch(book=BOOK, overrides="", mark_policy="")
    assert [path.name for path in desk.out.glob("students/*")] == ["101"]


@pytest.mark.parametrize("stray", ["who_777_9002_kit.py", "teamred_102_9002_kit.py"])
def test_nobody_gets_a_zero_while_some_work_may_be_theirs(desk, stray):
    assert desk.batch(ANN | {stray: work(80)}, book=BOOK, mark_policy=ZERO)["103"] == ""
    assert desk.held["103"] == {"owner"} and "103" not in desk.cells()


def test_a_misspelled_member_gets_no_zero(desk):
    marks = desk.batch(
        ANN, book=BOOK, mark_policy=ZERO, groups="group,student\nRed,ann\nRed,Bo Rey"
    )
    assert marks["102"] == "" and "Bo Rey is not in the class list" in desk.shown


def test_an_input_of_late_work_alone_zeroes_nobody_who_was_graded(desk):
    desk.batch(ANN, book=BOOK, mark_policy=ZERO)
    report = (desk.out / "students/101/report.html").read_bytes()
    desk.batch({"raybo_102_9002_kit.py": work(80)}, book=BOOK)
    assert (
        cells(desk) == ["", "80.00", "0.00"]
        and "An earlier run" in desk.rows["101"]["held_because"]
    )
    assert (desk.out / "students/101/report.html").read_bytes() == report


def test_no_zero_before_an_extension_has_run_out(desk):
    policy, extension = "due = 2026-03-20\npercent per day = 10", "student,due\nbo,2199-01-01"
    marks = desk.batch(ANN, book=BOOK, mark_policy=ZERO, late_policy=policy, extensions=extension)
    assert (marks["102"], marks["103"]) == ("", "0")


@pytest.mark.parametrize(
    "roster",
    [
        "student\nann\nbo\n",
        "Name;Username\nAnn Lee;ann\nBo Ray;bo\n",
        "Spring\n\nID,First name,Last name,Email\nann,Ann,Lee,a@example.org\nbo,Bo,Ray,b@example.org\n",
        "student,name\nANN,Ann Lee\nbo,Bo Ray\n",
    ],
)
def test_a_roster(desk, roster):
    save(desk.folder, {"roster.csv": roster})
    marks = desk.batch({"ann.py": work(90)}, "--roster", "roster.csv", mark_policy=ZERO)
    assert marks == {"ann": "90", "bo": "0"} and "is in the roster" in desk.shown


@pytest.mark.parametrize(
    "groups",
    [
        "group,student\nTeam Red,ann\nteam red,102\nTeam Red,Cy Fox\n",
        "Team;Member 1;Member 2;Member 3\nTeam Red;ann;bo;cy\n",
        "group,members\nTeam Red,ann; bo; cy\n",
        "group,student\nTeam Red,ann,bo,cy\n",
        'group,members\nTeam Red,"Ann Lee, Bo Ray"\nTeam Red,"Fox, Cy"\n',
        "group,members\nTeam Red,ann bo ｃｙ\n",
        'name,canvas_user_id,login_id,group_name\n"Lee, Ann",101,ann,Team Red\nB,102,bo,Team Red\nC,103,cy,Team Red\nE,105,ed,\n',
    ],
)
@pytest.mark.parametrize(
    "name",
    [
        "teamred_102_9001_kit.py",
        "team_red.py",
        "cy.py",
        "Team Red_103_assignsubmission_file/kit.py",
    ],
)
def test_a_groups_mark_reaches_its_members(desk, groups, name):
    assert len(desk.batch({name: work(90)}, book=BOOK, groups=groups)) == 5
    assert cells(desk) == ["90.00", "90.00", "90.00"]


def test_a_group_and_a_member_may_each_be_adjusted(desk):
    groups, overrides = "group,student\nRed,a\nRed,b\nRed,c", "student,score\nb,50\nRed,+5"
    marks = desk.batch({"red.py": work(90), "d.py": work(10)}, groups=groups, overrides=overrides)
    assert marks == {"a": "95", "b": "50", "c": "95", "d": "10"}


def test_of_two_members_the_last_counts_or_else_nobody_is_uploaded(desk):
    groups = "group,student\nRed,ann\nRed,bo\nRed,cy"
    timed = {
        f"HW_{who}_attempt_2026-03-{day}-10-00-00_kit.py": work(day)
        for who, day in [("ann", 12), ("bo", 11)]
    }
    desk.batch(timed, book=BOOK, groups=groups)
    assert cells(desk) == ["12.00"] * 3
    desk.batch({"ann.py": work(12), "bo.py": work(12)}, book=BOOK)
    assert cells(desk) == ["12.00"] * 3
    desk.batch({"ann.py": work(12), "bo.py": work(11)}, book=BOOK, mark_policy=ZERO)
    assert cells(desk) == [""] * 3 and "different work" in desk.rows["ann"]["held_because"]


def test_a_line_in_groups_says_whose_a_submission_is(desk):
    book = "OrgDefinedId,Last Name,First Name,HW Points Grade <MaxPoints:100>\n\n#1,Kim,Al,\n#2,Kim,Al,\n"
    download = {
        "2-5 - Al Kim - Mar 1, 2026 926 PM/kit.py": work(90),
        "77-5 - Al Kim - Mar 1, 2026 926 PM/kit.py": work(80),
    }
    desk.batch(download, book=book)
    assert desk.cells("OrgDefinedId") == {}
    desk.batch(book=book, groups="group,student\n2,1\n77,Al Kim 2")
    assert desk.cells("OrgDefinedId") == {"#1": "90.00", "#2": "80.00"}


@pytest.mark.parametrize(
    ("groups", "phrase"),
    [
        ("group,student\nRed,ann\nBlue,101", "in the group Red too"),
        ("group,student\nRed;ann", "another separator"),
        ("group,student\nRed,ann\n,bo", "line 3 names no group"),
        ("Red,ann", "no header row"),
    ],
)
def test_doubt_about_groups_gets_a_message(desk, groups, phrase):
    with pytest.raises(GradeError, match=phrase):
        desk.batch(ANN, book=BOOK, groups=groups)


def test_an_old_feedback_zip_is_not_left_to_be_uploaded(desk):
    desk.batch(ANN)
    desk.batch({"ann.py": work(10)})
    assert zipfile.ZipFile(desk.out / "feedback.zip").namelist() == []


def test_earlier_work_under_another_id_stops_the_zeros(desk):
    desk.batch({"ann.py": work(90)}, book=BOOK, mark_policy=ZERO)
    for _ in range(2):
        desk.batch({"bo.py": work(80)}, book=BOOK)
        assert cells(desk) == ["", "80.00", ""] and "students/ann is from work" in desk.shown


@pytest.mark.parametrize(
    "book",
    [
        "Username,kit [Total Pts: 100] |1\nann,\nbo,Needs Grading\ncy,\n",
        "Identifier,Username,Status,Grade,Maximum Grade\nP 1,ann,Submitted for grading,,100\n"
        "P 2,bo,Submitted for grading,,100\nP 3,cy,No submission,,100\n",
    ],
)
def test_no_zero_for_work_that_the_lms_has(desk, book):
    marks = desk.batch({"ann.py": work(90)}, book=book, mark_policy=ZERO)
    assert sorted(marks.values()) == ["", "0", "90"] and "not in this input" in desk.shown


def test_a_zero_that_is_raised_still_replaces_no_mark(desk):
    future = "student,due\nbo,2199-01-01"
    desk.batch(
        ANN, book=BOOK, mark_policy=ZERO, overrides="student,score\ned,+5", extensions=future
    )
    assert cells(desk) == ["90.00", "", "0.00"]


def test_a_groups_work_has_one_time_and_is_the_last_that_holds_code(desk):
    download = {
        "HW_ann_attempt_2026-03-22-10-00-00_kit.py": work(90),
        "HW_bo_attempt_2026-03-23-10-00-00_roles.pdf": "",
    }
    files = {
        "late_policy": "due = 2026-03-20\npercent per day = 10",
        "groups": "group,student\nR,ann\nR,bo",
    }
    marks = desk.batch(download, extensions="student,submitted\nann,2026-03-21", **files)
    assert marks == {"ann": "80", "bo": "80"}


def test_canvas_hands_no_members_own_report_to_their_group(desk):
    desk.batch(
        {"red_101_9001_kit.py": work(90)}, book=BOOK, groups="group,student\nRed,ann\nRed,bo"
    )
    assert zipfile.ZipFile(desk.out / "feedback.zip").namelist() == ["red_101_9001_report.html"]
    desk.batch(book=BOOK, overrides="student,score,comment\nann,0,Confidential")
    assert zipfile.ZipFile(desk.out / "feedback.zip").namelist() == []
