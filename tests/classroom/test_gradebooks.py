import re

import pytest

from grader import GradeError
from grader.classroom.lms import gradebook
from tests.classroom.conftest import table, work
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
# Only what the LMS needs, and our own cell.
UPLOADS = {
    CANVAS: """Student,ID,SIS User ID,SIS Login ID,Section,ex2 (4001)
    Points Possible,,,,,10.00
"Müller, José",101,S0001,jose,Section A,7.50
""",
    MOODLE: """Identifier,Full name,Email address,Grade,Last modified (grade)
Participant\xa0101,José Müller,j@example.org,7.50,-
""",
    BLACKBOARD: "".join(BLACKBOARD.splitlines(True)[:2]).replace("MARK", "7.50"),
    BRIGHTSPACE: "".join(BRIGHTSPACE.splitlines(True)[:2]).replace("MARK", "7.50"),
}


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
def test_the_upload_has_our_cell_and_what_the_lms_needs(tmp_path, entry, book, encoding):
    source = zipped(tmp_path / "in.zip", {entry: reference("ex2").split("def predict")[0]})
    save(tmp_path, {"book.csv": book.replace("MARK", "").encode(encoding)})
    shown = batch(source, "out", "--gradebook", "book.csv", cwd=tmp_path).stdout
    assert (tmp_path / "out/upload-book.csv").read_bytes() == UPLOADS[book].encode(encoding)
    assert re.search(r"Bob.* is in the gradebook, but has no submission", shown)


JOSE = {"müllerjosé_101_9001_kit.py": work(75)}
IN_MOODLE = {"José Müller_101_assignsubmission_file/kit.py": work(75)}
IN_BLACKBOARD = {"HW_jose_attempt_2026-03-01-10-00-00_kit.py": work(75)}
KIT = CANVAS.replace("ex2", "kit")


def fills(desk, book, download, *flags):
    """The upload has exactly the rows that say MARK, with their own cells, and the mark."""
    desk.batch(download, *flags, book=book.replace("MARK", ""))
    (header, *rows), (kept, *uploaded) = table(book), table(desk.upload)
    wanted = [row for row in rows if "MARK" in row or "Points Possible" in "".join(row)]
    columns = [header.index(name) for name in kept]
    assert uploaded == [[row[i].replace("MARK", "7.50") for i in columns] for row in wanted]
    assert sum("7.50" in row for row in uploaded) == book.count("MARK")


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
        lambda text: text.upper().encode(),
        lambda text: continental(text).encode(),
        lambda text: text.replace(",101,", ",0101,").encode(),
    ],
    ids=[
        "BOM",
        "1252",
        "UTF-16BE",
        "CRLF",
        "upper",
        "semicolons",
        "zeros",
    ],
)
def test_however_it_was_saved(desk, saved):
    desk.batch(JOSE, book=saved(KIT.replace("MARK", "")))
    assert desk.upload == saved(UPLOADS[CANVAS].replace("ex2", "kit"))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.rstrip(),
        lambda text: "Marks, spring term\n\n" + text.replace("\n", "\n\n,,,\n"),
        lambda text: text + "Total,2,,,,4.00,3.00,80.00\nAverage,,,,,4.00,3.00,80.00\n",
    ],
    ids=["no last newline", "title", "totals"],
)
def test_what_an_lms_would_not_import_is_left_out(desk, saved):
    assert list(desk.batch(JOSE, book=saved(KIT.replace("MARK", "")))) == ["101", "102"]
    assert desk.upload.decode() == UPLOADS[CANVAS].replace("ex2", "kit")


def test_one_in_no_usual_encoding_is_refused(desk):
    with pytest.raises(GradeError, match="not text in a known encoding"):
        desk.batch(JOSE, book=KIT.replace("MARK", "").encode("cp850"))


def test_excused_and_missing_students_are_listed(desk):
    fills(desk, KIT.replace("MARK", "EX"), JOSE | {"who_999_9002_kit.py": work(1)})
    assert "no row in the class list" in desk.rows["999"]["held_because"]
    assert "has them as excused" in desk.shown and desk.rows["102"]["status"] == "missing"


def test_marks_that_cannot_be_entered_say_why(desk):
    twins = {f"{n}-202 - José Müller - Mar 1, 2026 926 PM/kit.py": work(75) for n in (1, 2)}
    fills(desk, BRIGHTSPACE.replace("MARK", ""), twins)
    assert "More than one submission matches" in desk.rows["1"]["held_because"]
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
    assert "(101) on line 4 or Absent, Bob (102) on line 5" in desk.rows["102"]["held_because"]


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
    assert "anonymous" in desk.rows["jose"]["held_because"] and len(desk.held) == 2
    desk.batch()
    assert "2 submissions are anonymous" in desk.shown


@pytest.mark.parametrize(
    "start", ["müllerjosé_101_9001_2", "müllerjosé_101_9001_102_2026", "team_2026_101_9001_12345"]
)
def test_the_gradebook_decides_which_number_is_the_student(desk, start):
    save(desk.out, {"groups.csv": "group,student\nTeam 2026,101" * start.startswith("team")})
    fills(desk, KIT, {f"{start}_kit.py": work(75)})


def test_a_group_named_after_a_number_that_is_also_an_id(desk):
    download = {"team_102_101_9001_kit.py": work(75), "other_103_9002_kit.py": work(75)}
    save(desk.out, {"groups.csv": "group,student\nTeam 102,101"})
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
        ("ID,Section,Student,kit (1)\n,,Points Possible,10\n101,A,José Müller,MARK\n", JOSE),
        ("kit (1),ID,Section,Student\n10,,,  Points Possible\nMARK,101,A,José Müller\n", JOSE),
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


LATE = "due = 2026-03-20\npercent per day = 10\nmoodle deducts = no"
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
        return [desk.cells(header.partition(",")[0]).get(f"P {i}", "") for i in range(4)]

    assert cells(late_policy=LATE) == ["70.00", "80.00", "", ""]
    assert (
        "draft" in desk.rows["2"]["held_because"]
        and "extensions.csv" in desk.rows["3"]["held_because"]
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
    marks = desk.batch(download, book=book, late_policy=LATE)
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
    marks = desk.batch(download, book=book, late_policy=LATE)
    assert [marks[who] for who in "012"] == ["90", "90", "70"]
    assert "cannot be read" in desk.rows["3"]["held_because"] and "3 of 4 rows" in desk.shown


def test_a_draft_in_an_unknown_language(desk):
    book = (
        "Identificador,Nom,Estat,Qualificació,Màxim\nP 101,José Müller,Esborrany (no tramès),,10\n"
    )
    fills(desk, book, IN_MOODLE, "--column", "Qualificació")
    assert "draft" in desk.rows["101"]["held_because"]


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
    book = "Student,ID,Section,{}\nPoints Possible,,,10,10\nJosé Müller,101,A,{}\n"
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
    assert (
        gradebook._is_named(title, gradebook.AssignmentNames("ex2", "Logistic regression", []))
        == is_named
    )


# The words of Moodle's worksheet: its headings up to the due dates; those after them; a status;
# the remark on an extension; and a time on a day of March 2026.
LANGUAGES = {
    "French": (
        "Identifiant,Nom complet,Statut,Début,Date limite,Date butoir",
        "Note,Note maximale,Modifiable,Modification (travail remis),Modification (note)",
        "Remis pour évaluation",
        "Prolongation accordée jusqu’au : {}",
        "samedi {} mars 2026, 23:59",
    ),
    "Portuguese": (
        "Identificador,Nome completo,Estado,Início,Data limite para submeter trabalhos,Fecho",
        "Avaliação,Nota máxima,Alterável,Atualização (submissão),Atualização (avaliação)",
        "Submetido para avaliação",
        "Prazo prolongado até {}",
        "sábado, {} de março de 2026 às 23:59",
    ),
    "Brazilian": (
        "Identificador,Nome completo,Status,Início,Data de entrega,Data limite",
        "Nota,Nota máxima,Alterável,Modificação (envio),Modificação (nota)",
        "Enviado para avaliação",
        "Prorrogação concedida até: {}",
        "sábado, {} mar. 2026, 23:59",
    ),
    "Catalan": (
        "Identificador,Nom complet,Estat,Inici,Data de venciment,Data límit",
        "Qualificació,Màxima,Modificable,Modificació (tramesa),Modificació (qualificació)",
        "S'ha tramès per qualificar",
        "Pròrroga concedida fins {}",
        "dissabte, {} març 2026, 23:59",
    ),
    "full-width": (
        "ID,全名,状态,开始,到期日期,截止",
        "成绩,最高分,允许更改,上次修改（作业）,上次修改（评分）",
        "已提交请评分",
        "延期到：{}",
        "2026-03-{} 23:59",
    ),
}


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("opens", [True, False])
def test_moodles_due_dates_and_extensions_are_found_in_any_language(desk, language, opens):
    first, last, status, extension, time = LANGUAGES[language]
    start, cut_off, came = time.format(10) * opens, time.format(30), time.format(22)
    book = f"{first},{last}\n"
    for i, (remark, due) in enumerate(
        [
            ("", 20),
            ("", 22),
            (extension.format(time.format(21)), 20),
            (extension.format("2026"), 20),
        ]
    ):
        state = f"{status} - {remark}" if remark else status
        dates = f'"{start}","{time.format(due)}","{cut_off}"'
        book += f'P {i},S N{i},"{state}",{dates},,100,Y,"{came}",-\n'
    download = {f"S N{i}_{i}_assignsubmission_file/kit.py": work(90) for i in range(4)}
    flags = ("--column", last.partition(",")[0]) * (language in ("Catalan", "full-width"))
    marks = desk.batch(download, *flags, book=book, late_policy=LATE)
    assert marks == {"0": "70", "1": "90", "2": "80", "3": ""} and desk.held == {"3": {"lateness"}}
    assert table(desk.upload)[0][-2:] == [last.split(",")[0], last.split(",")[-1]]
