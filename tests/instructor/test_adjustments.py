from datetime import datetime, timezone

import pytest

from grader import GradeError
from grader.batch.policy import Policy
from grader.lms.roster import Student
from tests.support import batch, grades, linux_only, reference, refused, run, save, scores, zipped

LATE = "due = 2026-03-20 23:59\npercent per day = 10\n"
ALICE = Student("007", "Alice Müller", submitted=datetime(2026, 3, 22, 9, 0))


def final(folder, files, student=ALICE, notices=None):
    policy = Policy(
        save(folder, {"late-policy.txt": LATE, **files}),
        [student],
        100,
        (notices if notices is not None else []).append,
    )
    made = policy.adjustments(student, 90)
    return made[-1].score if made else 90


@linux_only
@pytest.mark.slow
def test_adjustments_survive_regrades_and_show_in_the_report(tmp_path, visit):
    def download(extra=""):
        days = {"alice": 20, "bob": 22, "cat": 22, "dan": 22}
        return zipped(
            tmp_path / "in.zip",
            {
                f"HW_{who}_attempt_2026-03-{day}-09-00-00_ex2.py": reference("ex2") + extra
                for who, day in days.items()
            },
        )

    out = tmp_path / "out"
    batch(download(), out, cwd=tmp_path)
    assert set(scores(out).values()) == {"100"}
    save(
        out,
        {
            "late-policy.txt": LATE,
            "extensions.csv": "student,due\ncat,2026-03-21\n",
            "overrides.csv": "student,score,comment\ndan,95,<b>Ill</b>\nzed,1,\n",
        },
    )
    shown = batch(download(), out, cwd=tmp_path).stdout
    assert "0 graded now" in shown and "no submission is from zed" in shown
    assert scores(out) == {"alice": "100", "bob": "80", "cat": "90", "dan": "95"}
    assert "4 graded now" in batch(download("# again"), out, cwd=tmp_path).stdout
    assert (scores(out)["dan"], grades(out)["dan"]["raw_score"]) == ("95", "100")

    before = (out / "grades.csv").read_bytes()
    save(out, {"overrides.csv": "student,score\ndan,lots\n"})
    refused(run("batch", "ex2", "in.zip", "--out", out, cwd=tmp_path), "overrides.csv, line 2")
    assert (out / "grades.csv").read_bytes() == before

    text = visit(out / "students/dan/report.html").inner_text("section")
    for phrase in ("Final mark: 95", "Raw mark", "2 days late", "<b>Ill</b>"):
        assert phrase in text
    save(out, {"overrides.csv": "", "late-policy.txt": ""})
    batch(download("# again"), out, cwd=tmp_path)
    assert "Final mark" not in (out / "students/dan/report.html").read_text()


@pytest.mark.parametrize(
    ("submitted", "more", "mark"),
    [
        (datetime(2026, 3, 20, 23, 59, 40), "", 90),
        (datetime(2026, 3, 21, 0, 0), "", 80),
        (datetime(2026, 3, 21, 0, 10), "Grace minutes: 15", 90),
        (datetime(2026, 3, 21, 23, 59), "", 80),
        (datetime(2026, 3, 24), "zero after days = 3", 0),
        (datetime(2026, 9, 1), "", 0),
        (datetime(2026, 3, 21, 3, tzinfo=timezone.utc), "time zone = America/New_York", 90),
    ],
)
def test_lateness(tmp_path, submitted, more, mark):
    assert (
        final(tmp_path, {"late-policy.txt": LATE + more}, Student("a", submitted=submitted)) == mark
    )


@pytest.mark.parametrize(
    ("late", "mark", "phrase"), [(True, 80, "counts as one day"), (None, 90, "carry no time")]
)
def test_without_a_time(tmp_path, late, mark, phrase):
    notices = []
    assert final(tmp_path, {}, Student("a", late=late), notices) == mark and phrase in notices[0]


@pytest.mark.parametrize(
    "date",
    [
        "2026-03-21",
        "21.03.2026",
        "21/03/2026",
        "3/21/2026 11:59 PM",
        "21 March 2026",
        '"Mar 21, 2026"',
        "21-Mar-26",
        "2026-03-21T12:00",
    ],
)
def test_date_spellings(tmp_path, date):
    assert final(tmp_path, {"extensions.csv": f"student,due\n007,{date}\n"}) == 80


@pytest.mark.parametrize(
    "content",
    [
        "student;score;comment\n007;85,5;Très bien\n".encode("cp1252"),
        "Student\tSCORE\tComment\r\n7\t85.5\tTrès bien\r\n".encode("utf-16"),
        'Overrides\n\nstudent,score,comment\n,,\n"müller, alice","85,5",Très bien\n\n'.encode(
            "utf-8-sig"
        ),
        "comment,score,student\nTrès bien,85.50, Alice Müller \nПаби Ревево,1,Паби Ревево".encode(),
    ],
)
def test_overrides_however_saved(tmp_path, content):
    [made] = Policy(save(tmp_path, {"overrides.csv": content}), [ALICE], 100, print).adjustments(
        ALICE, None
    )
    assert made.score == 85.5 and made.reason.endswith("Très bien")


@pytest.mark.parametrize(
    ("name", "content", "phrase"),
    [
        ("extensions.csv", "student,due\n007,03/04/2026", "04 March or 03 April"),
        ("extensions.csv", "student,due\n007,21 March", "not a whole date"),
        ("extensions.csv", "student,due\n007,46102", "not a whole date"),
        ("extensions.csv", "student,due\n007,2026-03-21 10:00 XYZ", "as an offset"),
        ("extensions.csv", "student,due\n007,2026-03-21 10:00+01:00", "Set `time zone`"),
        ("extensions.csv", "student,due,submited\n007,,2026-03-21", "Is 'submitted' meant"),
        ("overrides.csv", "student,score,comment\n007,85,5", "one number"),
        ("overrides.csv", "student,score\n007,85,5", "more cells"),
        ("overrides.csv", "student,score\n007,101", "from 0 to 100"),
        ("overrides.csv", "student,score\n007,nan", "not a number"),
        ("overrides.csv", "student,score\n007,1\nAlice Müller,2", "on line 2 too"),
        ("extensions.csv", "student,due\n007,2026-03-21 10:00 +25:00", "not a whole date"),
        ("overrides.csv", "007,85", "no header row"),
        ("late-policy.txt", "due = 2026-03-20", "needs both"),
        ("late-policy.txt", LATE + "grase = 1", "line 3"),
        ("late-policy.txt", LATE + "Percent per day = 1", "on line 2 too"),
        ("overrides.csv", "student,score\n007;85", "another separator"),
        ("overrides.csv", "student;score\n007,85", "another separator"),
    ],
)
def test_doubt_gets_a_message(tmp_path, name, content, phrase):
    with pytest.raises(GradeError, match=phrase):
        final(tmp_path, {name: content})


@pytest.mark.parametrize(
    ("name", "content", "phrase"),
    [
        ("extensions.csv", "student,due\n007,2025-03-25", "before the due date, which stands"),
        ("overrides.csv.csv", "student,score\n007,1", "Only overrides.csv is"),
        ("Extension.xlsx", "PK", "Only extensions.csv is"),
    ],
)
def test_what_has_no_effect_is_listed(tmp_path, name, content, phrase):
    notices = []
    assert final(tmp_path, {name: content, ".overrides.csv.swp": ""}, notices=notices) == 70
    [notice] = notices
    assert phrase in notice


@linux_only
def test_an_edited_table_is_set_aside(tmp_path):
    save(tmp_path, {"in/a.py": reference("ex2"), "in/b.py": reference("ex2")})
    batch("in", "out", cwd=tmp_path)
    save(tmp_path, {"out/overrides.csv": "student,score\nb,1"})
    assert "edited" not in batch("in", "out", cwd=tmp_path).stdout
    edited = (tmp_path / "out/grades.csv").read_bytes().replace(b"a,100", b"a,42")
    save(tmp_path, {"out/grades.csv": edited})
    assert "grades.csv had been edited" in batch("in", "out", cwd=tmp_path).stdout
    assert [path.read_bytes() for path in tmp_path.glob("out/edited-*")] == [edited]
    assert scores(tmp_path / "out") == {"a": "100", "b": "1"}


def test_a_member_of_a_group_is_not_taken_for_a_group(tmp_path):
    group = Student("9", "Red", members=["502"])
    with pytest.raises(GradeError, match="Name it: Red"):
        final(tmp_path, {"overrides.csv": "student,score\n502,1"}, group)
