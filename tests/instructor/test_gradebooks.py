import re

import pytest

from grader import GradeError
from grader.lms import column
from tests.instructor.conftest import work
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


JOSE = {"müllerjosé_101_9001_kit.py": work(75)}
IN_MOODLE = {"José Müller_101_assignsubmission_file/kit.py": work(75)}
IN_BLACKBOARD = {"HW_jose_attempt_2026-03-01-10-00-00_kit.py": work(75)}
KIT = CANVAS.replace("ex2", "kit")


def fills(desk, book, download, *flags):
    """Exactly the cells that say MARK."""
    desk.batch(download, *flags, book=book.replace("MARK", ""))
    assert desk.upload.decode() == book.replace("MARK", "7.50")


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
def test_however_it_was_saved(desk, saved):
    desk.batch(JOSE, book=saved(KIT.replace("MARK", "")))
    assert desk.upload == saved(KIT.replace("MARK", "7.50"))


def test_one_in_no_usual_encoding_is_refused(desk):
    with pytest.raises(GradeError, match="not text in a known encoding"):
        desk.batch(JOSE, book=KIT.replace("MARK", "").encode("cp850"))


def test_excused_and_missing_students_are_listed(desk):
    fills(desk, KIT.replace("MARK", "EX"), JOSE | {"who_999_9002_kit.py": work(1)})
    assert "no row in the class list" in desk.rows["999"]["needs_a_look"]
    assert "has them as excused" in desk.shown and desk.rows["102"]["status"] == "missing"


def test_marks_that_cannot_be_entered_say_why(desk):
    twins = {f"{n}-202 - José Müller - Mar 1, 2026 926 PM/kit.py": work(75) for n in (1, 2)}
    fills(desk, BRIGHTSPACE.replace("MARK", ""), twins)
    assert "More than one submission matches" in desk.rows["1"]["needs_a_look"]
    locked = "Identifier,Grade,Maximum Grade,Grade can be changed\nParticipant 101,,10,No\n"
    fills(desk, locked, IN_MOODLE)
    assert "locked in Moodle" in desk.shown
    save(desk.out, {"mark-policy.txt": "cap = 110", "overrides.csv": "student,score\n101,105"})
    fills(desk, locked.replace("No", "Yes"), IN_MOODLE)
    assert "above the maximum" in desk.shown


def test_an_id_from_elsewhere_is_confirmed_by_name(desk):
    book = KIT.replace("S0001", "102")
    person = "s:\n  :submitters:\n  - :sid: 102\n    :name: José Müller\n"
    fills(desk, book, {"submission_metadata.yml": person, "s/kit.py": work(75)})
    fills(desk, book.replace("MARK", ""), {"102.py": work(75)})
    assert "(101) on line 4 or Absent, Bob (102) on line 5" in desk.rows["102"]["needs_a_look"]


@pytest.mark.parametrize(
    "header",
    [
        "ID,Name,Group,Bewertung,Bestwertung",
        "ID,Vollständiger Name,Gruppe,Bewertung,Bestwertung",
        "Identifiant,Nom complet,Groupe,Note,Note maximale",
        "Identificatie,Volledige naam,Groep,Cijfer,Maximumcijfer",
    ],
)
def test_a_moodle_group_fills_its_members_rows_and_not_its_numbers(desk, header):
    rows = ["1,A,Rot 1,MARK", "2,B,Rot 1,MARK", "7,Rot Eins,Blau,", "8,D,1 Rot,"]
    book = header + "".join(f"\nTeilnehmer/in{row},10" for row in rows)
    fills(desk, book, {"Rot 1_7_assignsubmission_file/kit.py": work(75)})
    assert not (desk.out / "feedback.zip").exists() and "Groups are left out" in desk.shown
    with pytest.raises(GradeError, match="Name it: Rot 1"):
        desk.batch(book=book, overrides="student,score\n2,1")


def test_in_an_unknown_language_a_groups_number_matches_nobody(desk):
    book = "ID,Nimi,Ryhmä,Arvosana,Enintään\nOsallistuja 7,Aino Red,Blue,,10\nOsallistuja 8,Eino Koski,Red,MARK,10\n"
    download = {
        f"{name}_assignsubmission_file/kit.py": work(75) for name in ("Red_7", "Eino Koski_8")
    }
    fills(desk, book, download, "--column", "Arvosana")


@pytest.mark.parametrize("prefix", ["Participant", "Teilnehmer in"])
def test_anonymous_moodle_work_is_matched_by_number(desk, prefix):
    book = f"Identifier,Status,Grade,Maximum Grade\n{prefix.replace(' ', '/')} 101,-,MARK,10\n"
    fills(desk, book, {f"{prefix}_101_assignsubmission_file/kit.py": work(75)})


def test_anonymous_canvas_work_says_that_it_matches_nobody(desk):
    fills(
        desk,
        KIT.replace("MARK", ""),
        {"anon_jose_9001_kit.py": work(75), "anon_102_9002_kit.py": work(9)},
    )
    assert "2 submissions are anonymous" in desk.shown
    desk.batch()
    assert "2 submissions are anonymous" in desk.shown


@pytest.mark.parametrize(
    "start", ["müllerjosé_101_9001_2", "müllerjosé_101_9001_102_2026", "team_2026_101_9001_12345"]
)
def test_the_gradebook_decides_which_number_is_the_student(desk, start):
    fills(desk, KIT, {f"{start}_kit.py": work(75)})


def test_a_group_named_after_a_number_that_is_also_an_id(desk):
    download = {"team_102_101_9001_kit.py": work(75), "other_103_9002_kit.py": work(75)}
    fills(desk, KIT + "Other,103,,,,,MARK,\n", download)


@pytest.mark.parametrize(
    ("folder", "columns"),
    [
        ("101-2 - jmuller José Müller", "Username,Last Name,First Name"),
        ("101-2 - jmuller José Müller", "Username"),
        ("101-2 - Müller, José jmuller", "Username,Last Name,First Name"),
        ("101-2 - jmuller José Müller", "OrgDefinedId,Last Name,First Name"),
        ("101-2 - José Müller", "OrgDefinedId,Last Name,First Name"),
    ],
)
def test_brightspace_names(desk, folder, columns):
    cells = {
        "Username": ("#jmuller", "#bm"),
        "OrgDefinedId": ("#5", "#101"),
        "Last Name": ("Müller",) * 2,
        "First Name": ("José", "Bob"),
    }
    rows = [",".join(cells[name][i] for name in columns.split(",")) for i in (0, 1)]
    book = f"{columns},HW Points Grade <Numeric MaxPoints:10>\n{rows[0]},MARK\n{rows[1]},\n"
    fills(desk, book, {f"{folder} - Mar 1, 2026 926 PM/kit.py": work(75)})


@pytest.mark.parametrize(
    "heading",
    [
        "kit [Week 3] [Total Pts: 10 Score] |123",
        "kit [Part: 2] (3) [Total Pts: 10] |123",
        "[4] kit [Gesamtpunktzahl: 10 Punktzahl] |123",
    ],
)
def test_blackboards_maximum_is_the_one_that_it_added(desk, heading):
    fills(desk, f"Username\t{heading}\njose\tMARK\n", IN_BLACKBOARD)


@pytest.mark.parametrize(
    ("book", "download"),
    [
        ("ID,Section,Student,kit (1)\n,,Points Possible,10\n101,A,José,MARK\n", JOSE),
        ("kit (1),ID,Section,Student\n10,,,  Points Possible\nMARK,101,A,José\n", JOSE),
        ("Identifier,Maximum Grade,Grade,Marks\nParticipant 101,10,MARK,3\n", IN_MOODLE),
        (
            "Username,MaxPoints:3 Points Grade <Numeric MaxPoints:10 Weight:5>\njose,MARK\n",
            IN_BLACKBOARD,
        ),
    ],
)
def test_a_stated_maximum_is_found_wherever_it_stands(desk, book, download):
    fills(desk, book, download)
    assert "out of 10." in desk.shown


def test_a_column_without_a_maximum(desk):
    book = "OrgDefinedId,HW Points Grade,End-of-Line Indicator\n#00101,MARK,#\n"
    fills(desk, book, {"101.py": work(75)}, "--points", 10)
    with pytest.raises(GradeError, match="Give that with --points"):
        fills(desk, book, None)


@pytest.mark.parametrize(
    ("book", "flags", "phrase"),
    [
        (CANVAS, (), "--column"),
        (KIT, ("--column", "ID"), "--column"),
        (KIT, ("--points", 20), "out of 10, not 20"),
        (KIT, ("--roster", "book.csv"), "not both"),
        (KIT.replace("10.00", '"1,000"'), (), "decimal mark"),
        (KIT.replace("10.00", "0.00"), (), "--points"),
        (KIT.replace("3.00", "B+"), (), "not in points"),
        (KIT.replace("kit", "kit Final Score"), (), "ignored by Canvas"),
        ("Username,kit [Week 3] |1\njose,\n", (), "--points"),
        ("Username,kit [Total Pts: 10 Percentage] |1\njose,\n", (), "not in points"),
        (
            'Identifier,Grade,Scale\nParticipant 1,,"Fail\nPass"\n',
            ("--points", 10),
            "labels of a scale",
        ),
        ('ID,Bewertung,Notenskala\nTeilnehmer/in1,,"1\n2\n3"\n', (), "labels of a scale"),
        ("name,mark\n", (), "no header row"),
        *[(empty, (), "book.csv is empty") for empty in (b"", "\ufeff\r\n", ",,,\n")],
        (KIT.partition('"Müller')[0], (), "lists no students"),
        (b"PK\x03\x04", (), "Save it as CSV"),
    ],
)
def test_doubt_gets_a_message(desk, book, flags, phrase):
    with pytest.raises(GradeError, match=phrase):
        desk.batch(JOSE, *flags, book=book)


WORKSHEETS = {
    "English": (
        "Identifier,Full name,Status,Grade,Maximum Grade,Last modified (submission),Last modified (grade)",
        "Sunday, 22 March 2026, 9:00 AM",
        "Submitted for grading - 1 day 9 hours late",
        "Submitted for grading - Extension granted until: Saturday, 21 March 2026, 11:59 PM",
        "Draft (not submitted) - 1 day 9 hours late",
    ),
    "German": (
        "ID,Vollständiger Name,Status,Bewertung,Bestwertung,Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung)",
        "Sonntag, 22. März 2026, 09:00",
        "Zur Bewertung abgegeben - 1 Tag 9 Stunden zu spät",
        "Zur Bewertung abgegeben - Bewertet - Erweiterung der Abgabe möglich bis: Samstag, 21. März 2026, 23:59",
        "Entwurf (nicht abgegeben)",
    ),
}


@pytest.mark.parametrize("language", WORKSHEETS)
def test_moodles_extensions_and_drafts(desk, language):
    header, time, *states = WORKSHEETS[language]
    states.append("Submitted - Extension granted until: 21 maaliskuuta 2026")
    book = header + "".join(
        f'\nP {i},S {i},"{state}",,100,"{time}",-' for i, state in enumerate(states)
    )
    download = {f"S {i}_{i}_assignsubmission_file/kit.py": work(90) for i in range(4)}

    def cells(**files):
        desk.batch(download, book=book, **files)
        return [
            line.split(",100,")[0].rpartition(",")[2]
            for line in desk.upload.decode().splitlines()[1:]
        ]

    assert cells(late_policy="due = 2026-03-20\npercent per day = 10") == ["70.00", "80.00", "", ""]
    assert (
        "draft" in desk.rows["2"]["needs_a_look"]
        and "extensions.csv" in desk.rows["3"]["needs_a_look"]
    )
    settled = cells(mark_policy="accept drafts = yes", extensions="student,due\n3,2026-03-21")
    assert settled == ["70.00", "80.00", "70.00", "80.00"]


def test_a_moodle_override_and_one_members_extension(desk):
    book = (
        "Identifier,Full name,Status,Group,Due date,Grade,Maximum Grade,Last modified (submission)"
    )
    for i, due in enumerate((20, 20, 22)):
        book += (
            f"\nParticipant {i},S {i},Submitted,Red,{due} March 2026 23:59,,100,22 March 2026 09:00"
        )
    download = {"Red_2_assignsubmission_file/kit.py": work(90)}
    marks = desk.batch(download, book=book, late_policy="due = 2026-03-20\npercent per day = 10")
    assert marks == {"0": "70", "1": "70", "2": "90"}


@pytest.mark.parametrize(
    "header",
    [
        "Identifier,Full name,Status,Due date,Cut-off date,Grade,Maximum Grade",
        "Identifiant,Nom complet,Statut,Date de remise,Date limite,Note,Note maximale",
        "Identificatie,Volledige naam,Status,Uiterste inleverdatum,Afsluitdatum,Cijfer,Maximumcijfer",
    ],
)
def test_moodles_due_dates_however_many_have_their_own(desk, header):
    book = f"{header},Last (submission),Last (grade)"
    for i, (due, time) in enumerate(
        [
            (22, "22 March 2026"),
            (22, "22 de março de 2026 às 9:00"),
            (20, "22 March 2026"),
            (20, "22 Mrz 2026"),
        ]
    ):
        book += f"\nP {i},S N{i},-,{due} March 2026,30 March 2026,,100,{time},-"
    download = {f"S N{i}_{i}_assignsubmission_file/kit.py": work(90) for i in range(4)}
    marks = desk.batch(download, book=book, late_policy="due = 2026-03-20\npercent per day = 10")
    assert [marks[who] for who in "012"] == ["90", "90", "70"]
    assert "cannot be read" in desk.rows["3"]["needs_a_look"] and "3 of 4 rows" in desk.shown


def test_a_draft_in_an_unknown_language(desk):
    book = (
        "Identificador,Nom,Estat,Qualificació,Màxim\nP 101,José Müller,Esborrany (no tramès),,10\n"
    )
    fills(desk, book, IN_MOODLE, "--column", "Qualificació")
    assert "draft" in desk.rows["101"]["needs_a_look"]


def test_a_family_name_is_not_taken_for_a_username(desk):
    names = "Sam McDonald", "WEI LI", "ann lee"
    download = {
        f"{n}-9 - {name} - Mar 1, 2026 926 PM/kit.py": work(75) for n, name in enumerate(names)
    }
    fills(desk, "Username,HW Points Grade <MaxPoints:10>\nmcdonald,\nli,\nann,\n", download)


def test_brightspaces_numbers_count_if_nothing_else_is_listed_and_all_agree(desk):
    book = "OrgDefinedId,HW Points Grade <MaxPoints:10>\n#00101,MARK\n#00102,\n"
    download = {"101-9 - Ann Lee - Mar 1, 2026 926 PM/kit.py": work(75)}
    fills(desk, book, download)
    fills(
        desk,
        book.replace("MARK", ""),
        download | {"7-9 - Bo Ray - Mar 1, 2026 926 PM/kit.py": work(1)},
    )


def test_another_assignments_column_is_not_filled(desk):
    book = "Student,ID,Section,{}\nPoints Possible,,,10,10\nJosé,101,A,{}\n"
    fills(desk, book.format("ex1 (1),ex2 (2)", "4,MARK"), JOSE, "--column", "ex2")
    for headings in ("ex1 (1)", "Week 3 ex2 reg (1)"):
        with pytest.raises(GradeError, match="--column"):
            desk.batch(book=book.format(headings, "4"))


@pytest.mark.parametrize(
    ("title", "is_named"),
    [
        ("HW2: Logistic regression", True),
        ("2. Logistic Regression (graded)", True),
        ("Regularized logistic regression", False),
    ],
)
def test_a_title_names_the_assignment_only_if_it_is_whole(title, is_named):
    assert column._is_named(title, column.Names("ex2", "Logistic regression", [])) == is_named
