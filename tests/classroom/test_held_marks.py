"""Each doubt holds just the marks that it touches, and the step that is printed settles it."""

import os
import re
import time
import zipfile
from datetime import timedelta

import pytest
from msgspec import structs

from grader import GradeError
from grader.classroom.batch import marks
from tests.classroom.conftest import work
from tests.classroom.test_downloads import packed
from tests.support import batch, linux_only, reference, save, scores

BOOK = """Student,ID,SIS Login ID,Section,kit (1)
Points Possible,,,,100
"Lee, Ann",101,ann,A,{}
"Ray, Bo",102,bo,A,{}
"Fox, Cy",103,cy,A,{}
"""
SAME_BOOK = "--gradebook", "book.csv"  # not downloaded again
EMPTY = BOOK.format("", "", "")
CANVAS = {
    "leeann_101_9001_kit.py": work(90),
    "raybo_LATE_102_9002_kit.py": work(80),
    "foxcy_103_9003_kit.py": work(70),
}
# Ann is on time, Bo is two days late, and Cy is ten days late.
TIMED = {
    f"HW_{who}_attempt_2026-03-{day}-09-00-00_kit.py": work(100)
    for who, day in (("ann", 20), ("bo", 22), ("cy", 30))
}
LATE = "due = 2026-03-20 23:59\npercent per day = 10\n"


def printed_line(desk, file):
    """Add the line that the terminal says to add, and nothing else."""
    [line] = set(re.findall(rf"`([^`]+ = (?:yes|no))` to {file}", desk.shown))
    with open(desk.out / file, "a") as policy:
        policy.write(f"\n{line}\n")


def feedback(desk):
    path = desk.out / "feedback.zip"
    return zipfile.ZipFile(path).namelist() if path.exists() else []


def test_an_ordinary_class_has_no_held_mark(desk):
    desk.batch(TIMED, book=EMPTY, late_policy=LATE + "canvas deducts = no")
    assert desk.held == {} and "Held marks" not in desk.shown + desk.page
    assert desk.cells() == {"101": "100.00", "102": "80.00", "103": "0.00"}


def test_a_held_mark_is_in_no_upload_zip_or_score_and_comes_first(desk, visit):
    marks = desk.batch(CANVAS, book=EMPTY, late_policy=LATE + "canvas deducts = no")
    assert marks == {"101": "90", "102": "", "103": "70"}
    assert (desk.rows["102"]["status"], desk.rows["102"]["held_score"]) == ("held", "70")
    assert list(desk.cells()) == ["101", "103"]
    assert [name.split("_")[1] for name in feedback(desk)] == ["101", "103"]
    assert desk.shown.startswith("Held marks (1)") and "not how late" in desk.show("bo")
    page = visit(desk.out / "index.html")
    assert page.locator("main h2").first.inner_text() == "Held marks (1)"
    assert page.locator("#held a").all_inner_texts() == ["Ray, Bo (102)"]
    desk.batch(book=EMPTY, extensions="student,submitted\nbo,2026-03-23 10:00")
    assert desk.cells()["102"] == "50.00" and len(feedback(desk)) == 3


@pytest.mark.parametrize(
    ("download", "files", "held", "settled"),
    [
        (CANVAS, {"late_policy": LATE + "canvas deducts = no"}, ["102"], {"102": "70"}),
        ({"ann.py": work(90)}, {"late_policy": LATE}, ["ann"], {"ann": "90"}),
        (
            TIMED,
            {"late_policy": LATE, "extensions": "student,due\nb0,2026-03-22"},
            ["bo", "cy"],
            {"bo": "80"},
        ),
        (
            TIMED,
            {"late_policy": LATE, "extensions": "student,due\nbo,2027-03-22"},
            ["bo"],
            {"bo": "100"},
        ),
        (TIMED, {"overrides": "student,score\nann,5\nb0,5"}, ["ann", "bo", "cy"], {"bo": "100"}),
        (
            {f"s{n} 2026-03-2{n}.py": work(90) for n in (1, 2)},
            {},
            ["s1 2026-03-21", "s2 2026-03-22"],
            {"s1 2026-03-21": "90"},
        ),
        (
            TIMED | {"HW_ann_attempt_2026-03-20-10-00-00_kit.py": work(0)},
            {},
            ["ann"],
            {"ann": "0"},
        ),
    ],
    ids=["LATE", "no time", "extension", "next year", "override", "dated names", "last attempt"],
)
def test_one_printed_line_accepts_the_marks_as_they_are(desk, download, files, held, settled):
    desk.batch(download, **files)
    assert sorted(desk.held) == held
    printed_line(desk, "mark-policy.txt")
    assert settled.items() <= desk.batch().items() and desk.held == {}


@pytest.mark.parametrize(
    ("name", "content", "held"),
    [
        ("extensions.csv", "student,due\nbo,2025-03-25", ["bo"]),
        ("overrides.csv.csv", "student,score\nbo,1", ["ann", "bo", "cy"]),
        ("Extension.xlsx", "PK", ["ann", "bo", "cy"]),
    ],
)
def test_instructions_that_have_no_effect_hold_the_marks(desk, name, content, held):
    save(desk.out, {name: content, ".overrides.csv.swp": "", "group photo.png": ""})
    desk.batch(TIMED, late_policy=LATE)
    assert sorted(desk.held) == held and name in desk.shown
    (desk.out / name).unlink()
    assert desk.batch() == {"ann": "100", "bo": "80", "cy": "0"}


def test_a_workbook_that_was_saved_as_csv_holds_nothing(desk):
    save(desk.out, {"overrides.xlsx": "PK"})
    os.utime(desk.out / "overrides.xlsx", (0, 0))
    assert desk.batch(TIMED, overrides="student,score\nbo,1")["bo"] == "1"


def test_a_due_date_far_from_all_the_work_holds_the_marks(desk):
    assert set(desk.batch(TIMED, late_policy=LATE.replace("-03-", "-06-")).values()) == {""}
    assert "due is right = yes" in desk.shown


MOODLE = (
    "Identifier,Full name,Grade,Maximum Grade,Last modified (submission),Last modified (grade)\n"
    "Participant 1,Ann Lee,,100,20 March 2026 09:00,-\n"
    "Participant 2,Bo Ray,,100,22 March 2026 09:00,-\n"
)
IN_MOODLE = {
    "Ann Lee_1_assignsubmission_file/kit.py": work(90),
    "Bo Ray_2_assignsubmission_file/kit.py": work(90),
}


@pytest.mark.parametrize(("answer", "mark"), [("no", "70"), ("yes", "90")])
@pytest.mark.parametrize("lms", ["canvas", "moodle"])
def test_no_penalty_goes_to_an_lms_that_may_have_its_own(desk, lms, answer, mark):
    download, book, late = (IN_MOODLE, MOODLE, "2")
    if lms == "canvas":
        download = {name: work(90) for name in list(TIMED)[:2]}
        book, late = EMPTY, "bo"
    desk.batch(download, book=book, late_policy=LATE)
    assert desk.held == {late: {"lms_penalty"}} and f"`{lms} deducts = {answer}`" in desk.shown
    assert desk.batch(book=book, late_policy=f"{LATE}{lms} deducts = {answer}")[late] == mark


def test_an_extension_that_the_lms_would_ignore_holds_the_mark(desk):
    files = {"late_policy": "canvas deducts = yes", "extensions": "student,due\nbo,2026-03-30"}
    desk.batch(CANVAS, book=EMPTY, **files)
    assert desk.held == {"102": {"lms_penalty"}}


def test_an_override_settles_a_doubt_about_the_mark_but_not_about_its_owner(desk):
    download = CANVAS | {"who_999_9004_kit.py": work(5)}
    policy, overrides = LATE + "canvas deducts = no", "student,score\n102,75\n999,5"
    desk.batch(download, book=EMPTY, late_policy=policy, overrides=overrides)
    assert desk.held == {"999": {"owner"}} and desk.cells()["102"] == "75.00"


def test_an_override_is_held_once_a_regrade_overtakes_it(desk):
    assert desk.batch({"a.py": work(60), "b.py": work(90)}, overrides="student,score\na,70\nb,10")
    assert desk.held == {}
    for _ in range(2):
        assert desk.batch({"a.py": work(80), "b.py": work(95)}) == {"a": "", "b": "10"}
    printed_line(desk, "mark-policy.txt")
    assert desk.batch() == {"a": "70", "b": "10"}


def test_a_plain_file_that_looks_like_canvass_fills_no_cell(desk):
    desk.batch({"aa_102_1_kit.py": work(90)}, book=EMPTY, mark_policy="zero for no work = yes")
    assert desk.cells() == {} and set(desk.held) == {"101", "102", "103"}


def test_a_canvas_group_whose_marks_differ_is_in_no_upload(desk):
    files = {"groups": "group,student\nRed,ann\nRed,bo", "overrides": "student,score\nbo,+5"}
    desk.batch(
        {"red_101_9001_kit.py": work(90), "foxcy_103_9003_kit.py": work(70)}, book=EMPTY, **files
    )
    assert desk.cells() == {"103": "70.00"}


@pytest.mark.parametrize("as_zips", [True, False])
@pytest.mark.parametrize("has_list", [True, False])
def test_sections_are_opened(desk, as_zips, has_list):
    sections = {"A": {"ann.py": work(90), "bo.py": work(80)}, "B": {"cy/kit.py": work(70)}}
    sections["B"]["di/kit.py"] = work(60)
    download = {f"section {name}.zip": packed(files) for name, files in sections.items()}
    if not as_zips:
        download = {f"{s}/{name}": text for s in sections for name, text in sections[s].items()}
    book = EMPTY + '"Oak, Di",104,di,B,\n' if has_list else None
    assert desk.batch(download, book=book) == {"ann": "90", "bo": "80", "cy": "70", "di": "60"}


@pytest.mark.parametrize("names", [("kit.py", "kit_old.py"), ("v1.py", "v2.py")])
def test_versions_of_one_students_work_are_no_section(desk, names):
    download = {f"{who}.zip": packed(dict.fromkeys(names, work(90))) for who in ("ann", "bo")}
    assert desk.batch(download) == {"ann": "90", "bo": "90"}


@pytest.mark.parametrize("name", ["{}", "kit-{}", "hw-2-{}", "{}_kit"])
def test_clones_are_matched_by_handle_and_named_from_the_roster(desk, name):
    roster = "identifier,github_username,github_id,name\nAnn Lee,quiet-fox,1,\nBo Ray,fox,2,\n"
    save(desk.folder, {"roster.csv": roster + "Total,,,\n"})
    download = {f"{name.format(who)}/kit.py": work(n) for who, n in (("quiet-fox", 9), ("fox", 8))}
    desk.batch(download, "--roster", "roster.csv")
    assert {row["name"]: row["score"] for row in desk.rows.values()} == {
        "Ann Lee": "9",
        "Bo Ray": "8",
    }
    assert "Ann Lee" in desk.page


def test_a_part_of_one_name_is_not_taken_for_a_handle(desk):
    desk.batch({"mary-ann.py": work(5), "bo.py": work(80)}, book=EMPTY)
    assert desk.cells() == {"102": "80.00"}


@pytest.mark.parametrize(
    "name",
    [
        "HW 2_bo_poging_2026-03-{}-09-00-00_kit.py",
        "7-55_A0102_Bo_Ray_Mar {}, 2026 926 PM_kit.py",
    ],
)
def test_attempts_under_other_sites_names_are_one_students(desk, name):
    download = {name.format(19): work(10), name.format(20): work(80)}
    assert list(desk.batch(download).values()) == ["80"]


def test_moodles_reports_wait_for_the_worksheet(desk):
    desk.batch(IN_MOODLE)
    assert feedback(desk) == [] and "grading worksheet" in desk.shown
    desk.batch(book=MOODLE)
    assert feedback(desk) == [name.replace("/kit.py", "_/report.html") for name in IN_MOODLE]


def test_a_mark_that_was_changed_by_hand_is_not_undone(desk):
    desk.batch(CANVAS, book=EMPTY)
    imported = BOOK.format("90.00", "95.00", "70.00")
    desk.batch(book=imported, overrides="student,score\ncy,+5")
    assert desk.cells() == {"103": "75.00"} and desk.held == {"102": {"overwrite"}}
    assert "right mark already for 1 more" in desk.shown and "override of 95" in desk.shown
    desk.batch(None, *SAME_BOOK, overrides="student,score\ncy,+6")
    assert desk.cells() == {"103": "76.00"}
    desk.batch(None, "--replace-marks", *SAME_BOOK)
    assert desk.cells() == {"102": "80.00", "103": "76.00"}
    desk.batch(None, *SAME_BOOK, overrides="student,score\ncy,+6\nbo,95")
    assert desk.cells() == {"102": "95.00", "103": "76.00"} and desk.held == {}


def test_a_slip_that_was_uploaded_is_corrected_from_the_same_download(desk):
    desk.batch(CANVAS, book=BOOK.format(90, 80, 70))
    desk.batch(None, *SAME_BOOK, overrides="student,score\nann,9")
    for _ in range(2):
        desk.batch(None, *SAME_BOOK, overrides="")
        assert desk.cells() == {"101": "90.00"}


@pytest.mark.parametrize("changed", [1, 3])
def test_a_mark_that_may_have_been_put_back_is_held(desk, changed):
    """If three changed and none shows, the upload cannot have been imported."""
    imported = BOOK.format(90, 80, 70)
    desk.batch(CANVAS, book=imported)
    rows = "".join(f"{who},-5\n" for who in ["ann", "bo", "cy"][:changed])
    desk.batch(None, *SAME_BOOK, overrides=f"student,score\n{rows}")
    desk.batch(book=imported)
    if changed == 1:
        assert desk.cells() == {} and "put the mark back" in desk.shown
        printed_line(desk, "mark-policy.txt")
        desk.batch(None, *SAME_BOOK)
    assert len(desk.cells()) == changed and desk.cells()["101"] == "85.00"


def test_a_mark_is_ours_only_in_the_column_that_it_went_to(desk):
    desk.batch(CANVAS, book=EMPTY)
    quiz = BOOK.format(90, "", "").replace("kit (1)", "Quiz (2)")
    desk.batch(book=quiz, overrides="student,score\nann,50")
    assert desk.held == {"101": {"overwrite"}}


def test_a_zero_that_is_withdrawn_is_owned_up_to(desk):
    ann = dict([next(iter(CANVAS.items()))])
    desk.batch(ann, book=EMPTY, mark_policy="zero for no work = yes")
    desk.batch(book=BOOK.format(90, 0, 0), mark_policy="")
    assert desk.shown.count("still has the 0 of an earlier run") == 2


def test_a_penalty_that_was_lifted_by_hand_is_not_put_back(desk):
    """The 100 in Bo's cell is also what the first run gave."""
    desk.batch(TIMED, book=EMPTY)
    desk.batch(book=EMPTY, late_policy=LATE + "canvas deducts = no")
    desk.batch(book=BOOK.format(100, 100, 0))
    assert desk.cells() == {} and desk.held == {"bo": {"overwrite"}}


def test_zeros_in_the_gradebook_have_a_step_of_their_own(desk):
    book = BOOK.format(0, 55, "")
    desk.batch(CANVAS, book=book)
    printed_line(desk, "mark-policy.txt")
    desk.batch(book=book)
    assert desk.cells() == {"101": "90.00", "103": "70.00"}
    desk.batch(book=BOOK.format(90, 55, 0))  # This 0 came after our mark.
    assert set(desk.held) == {"102", "103"}


def test_canvass_own_deduction_is_not_taken_for_a_change_by_hand(desk):
    desk.batch(CANVAS, book=EMPTY, late_policy="canvas deducts = yes")
    desk.batch(book=BOOK.format(90, 65, 70))
    assert desk.cells() == {} and desk.held == {}
    desk.batch(None, *SAME_BOOK, overrides="student,score\nbo,-15")  # which happens to make 65
    assert desk.cells() == {} and desk.held == {"102": {"overwrite"}}
    printed_line(desk, "mark-policy.txt")
    desk.batch(None, *SAME_BOOK)
    assert desk.cells() == {"102": "65.00"}


def test_a_download_is_not_used_again_days_after_its_upload(desk):
    desk.batch(CANVAS, book=EMPTY, late_policy=LATE + "canvas deducts = no")
    known = marks.read(desk.out)
    known.download.used -= timedelta(days=2)
    marks.save(desk.out, known)
    os.utime("book.csv", (time.time() - 3 * 86400,) * 2)
    desk.batch(None, *SAME_BOOK, mark_policy="accept one day late = yes")
    assert desk.cells() == {} and "Download the gradebook again" in desk.shown
    desk.batch(book=EMPTY)
    assert len(desk.cells()) == 3


def test_an_upload_that_is_not_renewed_is_removed(desk):
    desk.batch(CANVAS, book=EMPTY)
    with pytest.raises(GradeError, match="not this batch's upload"):
        desk.batch(None, "--gradebook", "out/upload-book.csv")
    desk.batch(overrides="student,score\n101,1")
    assert list(desk.out.glob("upload-*")) == []


@pytest.mark.parametrize("name", ["marks.json", "batch.json"])
@pytest.mark.parametrize("damage", [b"", b'{"version": 1, "ass', b"\xff\x00"])
def test_a_damaged_file_has_a_remedy_that_works(desk, name, damage):
    before = desk.batch(CANVAS, overrides="student,score\n101,1")
    save(desk.out, {f"private/{name}": damage})
    for command in desk.batch, lambda: desk.show("101"):
        with pytest.raises(GradeError, match="delete it and run the batch again"):
            command()
    (desk.out / "private" / name).unlink()
    assert desk.batch() == before


@pytest.mark.skipif(os.name == "nt", reason="needs modes")
@pytest.mark.parametrize("exists", [True, False])
def test_no_other_account_can_read_the_results(desk, exists):
    usual = os.umask(0o022)
    try:
        desk.batch(CANVAS, book=EMPTY, **({"overrides": "student,score\n101,1"} if exists else {}))
    finally:
        os.umask(usual)
    assert len(list(desk.out.iterdir())) > 10
    assert [path.name for path in desk.out.iterdir() if path.stat().st_mode & 0o077] == []


@linux_only
@pytest.mark.parametrize("name", ["more.rar", "more.zip", "more.py"])
def test_work_that_could_not_be_read_holds_a_mark_only_if_something_is_missing(tmp_path, name):
    whole, part = reference("ex2"), reference("ex2").split("def predict")[0]
    save(tmp_path, {"in/a/ex2.py": whole, "in/b/ex2.py": part, "in/c/ex2.py": part})
    for student in "ab":
        path = tmp_path / "in" / student / name
        path.symlink_to(tmp_path / "elsewhere") if name == "more.py" else path.write_text("?")
    batch("in", "out", cwd=tmp_path)
    assert scores(tmp_path / "out") == {"a": "100", "b": "", "c": "75"}


def test_a_misspelt_row_may_be_for_somebody_who_has_another(desk):
    extensions = "student,due\nbo,2026-03-21\ncy,2026-03-30\nb0,2026-03-25"
    desk.batch(TIMED, late_policy=LATE, extensions=extensions)
    assert list(desk.held) == ["bo"]


def test_rows_for_a_student_who_has_left_hold_nobody(desk):
    desk.batch(TIMED, overrides="student,score\ncy,5")
    for _ in range(2):
        assert desk.batch(dict(list(TIMED.items())[:2])) == {"ann": "100", "bo": "100"}


def test_a_time_that_was_given_does_not_pass_to_new_work(desk):
    desk.batch(
        {"ann.py": work(40)}, late_policy=LATE, extensions="student,submitted\nann,2026-03-20"
    )
    for _ in range(2):
        assert desk.batch({"ann.py": work(100)}) == {"ann": ""}
    assert desk.batch(extensions="student,submitted\nann,2026-03-23") == {"ann": "70"}


def test_old_work_is_not_graded_with_a_new_submissions_time(desk):
    desk.batch(IN_MOODLE, book=MOODLE, late_policy=LATE + "moodle deducts = no")
    newer = MOODLE.replace("20 March", "23 March")
    for _ in range(2):
        assert desk.batch(book=newer) == {"1": "", "2": "70"}
    assert desk.batch(dict.fromkeys(IN_MOODLE, work(100)), book=newer) == {"1": "70", "2": "80"}


def test_a_partners_lateness_is_not_left_to_an_lms_that_has_no_work_of_theirs(desk):
    files = {"late_policy": "canvas deducts = yes", "groups": "group,student\nRed,ann\nRed,bo"}
    desk.batch({"raybo_LATE_102_9002_kit.py": work(80)}, book=EMPTY, **files)
    assert desk.cells() == {"102": "80.00"} and desk.held == {"101": {"lateness"}}


def test_no_zero_is_uploaded_for_somebody_who_may_have_joined_a_canvas_group(desk):
    files = {"groups": "group,student\nRed,ann\nRed,bo", "mark_policy": "zero for no work = yes"}
    desk.batch({"red_101_9001_kit.py": work(90)}, book=EMPTY, **files)
    assert desk.cells() == {"101": "90.00", "102": "90.00"}
    printed_line(desk, "mark-policy.txt")
    desk.batch(book=EMPTY)
    assert desk.cells()["103"] == "0.00"


def test_the_work_of_canvass_test_student_is_passed_over(desk):
    book = f'{EMPTY}"de prueba, Estudiante",999,{"0a" * 20},A,\n'
    assert len(desk.batch(CANVAS | {"test_999_9004_kit.py": work(1)}, book=book)) == 3


def test_a_section_of_one_is_opened_beside_a_larger_one(desk):
    download = {"A/ann.py": work(9), "A/bo.py": work(8), "B/cy.py": work(7)}
    assert desk.batch(download, book=EMPTY) == {"ann": "9", "bo": "8", "cy": "7"}


def test_the_gradebook_says_where_a_blackboard_username_begins(desk):
    book = "Username,kit [Total Pts: 100] |1\nlee,\nann_lee,\n"
    desk.batch({"HW_2_ann_lee_attempt_2026-03-20-09-00-00_kit.py": work(90)}, book=book)
    assert desk.cells("Username") == {"ann_lee": "90.00"}


def test_a_doubt_stays_open_although_an_earlier_release_worded_it_otherwise(desk):
    time_given = "student,submitted\nann,2026-03-20"
    desk.batch({"ann.py": work(40)}, late_policy=LATE, extensions=time_given)
    desk.batch({"ann.py": work(80)})
    known = marks.read(desk.out)
    [doubt] = known.students["ann"].doubts
    known.students["ann"].doubts = [structs.replace(doubt, why="In other words.")]
    marks.save(desk.out, known)
    desk.batch()
    assert desk.held == {"ann": {"lateness"}}
