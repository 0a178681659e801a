import re

import pytest

from grader import GradeError
from grader.lms.gradebook import Gradebook
from grader.lms.roster import Student
from tests.support import batch, linux_only, reference, save, zipped

# Each MARK is where 75 out of 100 should be written.
CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Homework 1 (4000),ex2 (4001),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,5.00,10.00,(read only)
"Müller, José",101,S0001,jose,Section A,4.00,MARK,80.00
"Absent, Bob",102,S0002,bob,=1+1,,3.00,
"""
MOODLE = """Identifier,"Full name","Email address",Status,Grade,"Maximum Grade","Last modified (submission)","Last modified (grade)","Feedback comments"
Participant\xa0101,José Müller,j@example.org,Submitted,MARK,10.00,"Sunday, 1 March 2026, 9:26 PM",-,"two
lines"
"Participant 102","Bob Absent",b@example.org,"No submission",,10.00,-,-,
"""
BLACKBOARD = """"Last Name"\t"First Name"\t"Username"\t"Student ID"\t"Homework 2 [Total Pts: 10 Score] |123456"
"Müller"\t"José"\t"jose"\t"007"\t"MARK"
"Absent"\t"Bob"\t"bob"\t"008"\t""
"""
BRIGHTSPACE = """OrgDefinedId,Last Name,First Name,Homework 2 Points Grade <Numeric MaxPoints:10 Weight:5>,End-of-Line Indicator
#00555,Müller,José,MARK,#
#00101,Absent,Bob,,#
"""


@linux_only
@pytest.mark.parametrize(
    ("entry", "book", "encoding"),
    [
        ("müllerjosé_101_9001_ex2.py", CANVAS, "utf-8"),
        ("José Müller_101_assignsubmission_file/ex2.py", MOODLE, "utf-8-sig"),
        ("HW2_jose_attempt_2026-03-01-10-00-00_ex2.py", BLACKBOARD, "utf-16"),
        ("101-202 - José Müller - Mar 1, 2026 926 PM/ex2.py", BRIGHTSPACE, "utf-8"),
    ],
    ids=["canvas", "moodle", "blackboard", "brightspace"],
)
@pytest.mark.slow_after(1)
def test_one_cell_changes(tmp_path, entry, book, encoding):
    source = zipped(tmp_path / "in.zip", {entry: reference("ex2").split("def predict")[0]})
    save(tmp_path, {"book.csv": book.replace("MARK", "").encode(encoding)})
    shown = batch(source, "out", "--gradebook", "book.csv", cwd=tmp_path).stdout
    assert (tmp_path / "out/upload-book.csv").read_bytes() == book.replace("MARK", "7.50").encode(
        encoding
    )
    assert re.search(r"Bob.* is in the gradebook, but has no submission", shown)


def fill(folder, content, students=None, *, layout="canvas", column=None, points=None):
    students, notices = students or [Student("101")], []
    book = Gradebook(save(folder, {"book.csv": content}) / "book.csv", ["ex2"], column, points)
    book.match(students, layout, notices.append)
    return book.filled({student.id: 75 for student in students}, 100, notices.append), notices


def continental(text):
    return re.sub(r"(\d)\.(\d)", r"\1,\2", re.sub(r",(?!\s\w)", ";", text)).replace(
        '"Müller, José"', "Müller, José"
    )


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("cp1252"),
        lambda text: b"\xfe\xff" + text.encode("utf-16-be"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.rstrip().encode(),
        lambda text: text.upper().encode(),
        lambda text: continental(text).encode(),
        lambda text: ("Marks, spring term\n\n" + text.replace("\n", "\n\n,,,\n")).encode(),
        lambda text: text.replace(",101,", ",0101,").encode(),
    ],
    ids=[
        "BOM",
        "1252",
        "UTF-16BE",
        "CRLF",
        "no last newline",
        "upper",
        "semicolons",
        "title",
        "zeros",
    ],
)
def test_however_it_was_saved(tmp_path, saved):
    assert fill(tmp_path, saved(CANVAS.replace("MARK", "")))[0] == saved(
        CANVAS.replace("MARK", "7.50")
    )


def test_excused_and_missing_students_are_listed(tmp_path):
    book = CANVAS.replace("MARK", "EX").encode()
    filled, notices = fill(tmp_path, book, [Student("101"), Student("999")])
    assert filled == book
    assert "999 has no row in the gradebook." in notices and any(
        "excused" in text for text in notices
    )


def test_marks_that_cannot_be_entered_say_why(tmp_path):
    twins = [Student(number, "José Müller") for number in "12"]
    filled, notices = fill(tmp_path, BRIGHTSPACE, twins, layout="brightspace")
    assert filled == BRIGHTSPACE.encode() and "shares a name" in notices[0]
    locked = "Identifier,Grade,Maximum Grade,Grade can be changed\nParticipant 101,,10,No\n"
    assert "locked in Moodle" in fill(tmp_path, locked, layout="moodle")[1][0]


def test_an_id_from_elsewhere_is_confirmed_by_name(tmp_path):
    book = CANVAS.replace("S0001", "102")
    student = Student("102", "José Müller")
    assert fill(tmp_path, book.replace("MARK", ""), [student], layout="gradescope")[
        0
    ].decode() == book.replace("MARK", "7.50")
    with pytest.raises(GradeError, match="lines 4 and 5"):
        fill(tmp_path, book, [Student("102")], layout="plain")


def test_a_moodle_group_fills_its_members_rows_and_not_its_numbers(tmp_path):
    book = "ID,Name,Group,Bewertung,Bestwertung\nTeilnehmer/in 1,A,Red,M,10\nTeilnehmer/in 2,B,Red,M,10\nTeilnehmer/in 7,C,Blue,,10\n"
    filled, _ = fill(tmp_path, book.replace(",M,", ",,"), [Student("7", "Red")], layout="moodle")
    assert filled.decode() == book.replace(",M,", ",7.50,")


def test_a_column_without_a_maximum(tmp_path):
    book = "OrgDefinedId,HW Points Grade,End-of-Line Indicator\n#00101,,#\n"
    assert b",7.50," in fill(tmp_path, book, layout="plain", points=10)[0]
    filled, notices = fill(tmp_path, book, layout="plain")
    assert b",75.00," in filled and "See --points" in notices[0]


@pytest.mark.parametrize(
    ("book", "options", "phrase"),
    [
        (CANVAS.replace("ex2", "Homework 2"), {}, "--column"),
        (CANVAS, {"column": "ID"}, "--column"),
        (CANVAS, {"points": 20}, "out of 10, not 20"),
        (CANVAS.replace("10.00", '"1,000"'), {}, "decimal mark"),
        ("name,mark\n", {}, "no header row"),
        (b"PK\x03\x04", {}, "Save it as CSV"),
    ],
)
def test_doubt_gets_a_message(tmp_path, book, options, phrase):
    with pytest.raises(GradeError, match=phrase):
        fill(tmp_path, book, **options)
