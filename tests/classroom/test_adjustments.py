import pytest

from grader import GradeError
from tests.classroom.conftest import work
from tests.support import batch, grades, linux_only, reference, refused, run, save, scores, zipped

LATE = "due = 2026-03-20 23:59\npercent per day = 10\n"


def alice(submitted="2026-03-22 09:00:00", mark=90, bonus=0):
    person = f"s:\n  :submitters:\n  - :sid: '007'\n    :name: Alice Müller\n  :created_at: {submitted}\n"
    return {"submission_metadata.yml": person, "s/kit.py": work(mark, bonus)}


def final(desk, files, download=None):
    save(desk.out, {"late-policy.txt": LATE, **files})
    [mark] = desk.batch(download or alice()).values()
    return float(mark)


@linux_only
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
    assert scores(out) == {"alice": "", "bob": "", "cat": "", "dan": ""}
    save(out, {"mark-policy.txt": "accept unknown zed = yes"})
    batch(download(), out, cwd=tmp_path)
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
        ("2026-03-20 23:59:40", "", 90),
        ("2026-03-21 00:00:00", "", 80),
        ("2026-03-21 00:10:00", "Grace minutes: 15", 90),
        ("2026-03-21 23:59:00", "", 80),
        ("2026-03-24 00:00:00", "zero after days = 3", 0),
        ("2026-09-01 00:00:00", "due is right = yes", 0),
        ("2026-03-21 03:00 Z", "time zone = America/New_York", 90),
    ],
)
def test_lateness(desk, submitted, more, mark):
    assert final(desk, {"late-policy.txt": LATE + more}, alice(submitted)) == mark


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
def test_date_spellings(desk, date):
    assert final(desk, {"extensions.csv": f"student,due\n007,{date}\n"}) == 80


@pytest.mark.parametrize(
    "content",
    [
        "student;score;comment\n007;85,5;Très bien\n".encode("cp1252"),
        "Student\tSCORE\tComment\r\n7\t85.5\tTrès bien\r\n".encode("utf-16"),
        'Overrides\n\nstudent,score,comment\n,,\n"müller, alice","85,5",Très bien\n\n'.encode(
            "utf-8-sig"
        ),
        "comment,score,student\nTrès bien,85.50, Alice Müller \nПаби Ревево,1,Паби Ревево".encode(),
        "student,score,comment\n007,8.55E+01,Très bien\nTotal,8.55E+01,\n",
    ],
)
def test_overrides_however_saved(desk, content):
    files = {"overrides.csv": content, "mark-policy.txt": "accept unknown Паби Ревево = yes"}
    assert final(desk, files) == 85.5
    assert desk.rows["007"]["adjustments"].endswith("Très bien")


@pytest.mark.parametrize(
    ("change", "mark"),
    [
        ("+5", 75),
        ("'+ 2.5", 72.5),
        ("plus 5", 75),
        ("-5", 65),
        ("−5", 65),
        ("+40", 100),
        ("-80", 0),
    ],
)
def test_a_relative_override_follows_the_late_mark(desk, change, mark):
    assert final(desk, {"overrides.csv": f"student,score\n007,{change}"}) == mark
    assert not desk.rows["007"]["needs_a_look"]


def test_a_relative_override_needs_a_mark(desk):
    assert desk.batch({"a.py": "", "b.py": work(1)}, overrides="student,score\na,+5")["a"] == ""
    assert "has no mark to change" in desk.rows["a"]["needs_a_look"]


@pytest.mark.parametrize(
    ("policy", "submitted", "mark"),
    [
        ("", "2026-03-20", 98),
        ("add bonus = yes", "2026-03-20", 100),
        ("Add bonus: yes\ncap = 102", "2026-03-20", 102),
        ("add bonus = yes\ncap = 110", "2026-03-21", 93),
        ("add bonus = yes\ncap = 110", "2026-04-01", 0),
        ("add bonus = no\ncap = 110", "2026-03-20", 98),
    ],
)
def test_the_bonus(desk, policy, submitted, mark):
    assert final(desk, {"mark-policy.txt": policy}, alice(submitted, 98, 5)) == mark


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
        ("overrides.csv", "student,score\n007,+-5", "from 0 up"),
        ("extensions.csv", "student,submitted\n007,2013-04-26", "far from the due date"),
        ("late-policy.txt", LATE + "grace minutes = " + "9" * 30, "not a number"),
        ("late-policy.txt", LATE + "time zone = ../../etc/passwd", "not a time zone"),
        ("mark-policy.txt", "cap = 10", "below 100"),
        ("mark-policy.txt", "add bonus = maybe", "neither yes nor no"),
    ],
)
def test_doubt_gets_a_message(desk, name, content, phrase):
    with pytest.raises(GradeError, match=phrase):
        final(desk, {name: content})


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
