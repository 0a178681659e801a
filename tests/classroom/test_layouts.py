import io
import os
import unicodedata
import zipfile

import pytest

from grader.classroom.lms.archive import Entry, contents
from tests.support import (
    ROOT,
    batch,
    grades,
    linux_only,
    reference,
    refused,
    run,
    save,
    scores,
    zipped,
)

pytestmark = linux_only
RIGHT = reference("ex2")
PART = RIGHT.split("def predict")[0]  # 75 points
SPLIT = {
    "ex2.py": "from utils import *\ndef cost" + RIGHT.split("def cost")[1],
    "utils.py": RIGHT.split("def cost")[0],
}
UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"


def inner_zip(files):
    return zipped(io.BytesIO(), files).getvalue()


@pytest.fixture
def graded(tmp_path):
    """On the public key, which is quicker and makes no difference to the layout."""

    def grade(files, *flags):
        source = zipped(tmp_path / "in.zip", files) if isinstance(files, dict) else files
        public = "--key", ROOT / "assignments/ex2/public.key"
        return batch(source, tmp_path / "out", *public, *flags).stdout, tmp_path / "out"

    return grade


def feedback(out):
    with zipfile.ZipFile(out / "feedback.zip") as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def test_plain(graded):
    shown, out = graded(
        {
            "class/alice.py": RIGHT,
            "class/bob/.git/HEAD": "",
            **{f"class/bob/src/{name}": text for name, text in SPLIT.items()},
            "class/cat.zip": inner_zip({"work/Ex2.PY": PART, "__MACOSX/work/._Ex2.PY": "\0"}),
            unicodedata.normalize("NFD", "class/José.py"): RIGHT,
            "class/dan/essay.pdf": "%PDF",
            "class/eve.zip": inner_zip(
                {"a.zip": inner_zip({"b.zip": inner_zip({"ex2.py": RIGHT})})}
            ),
            "class/roster.txt": "",
            "class/../escape.py": RIGHT,
            "__MACOSX/class/._alice.py": "\0",
        }
    )
    assert scores(out) == {
        "alice": "100",
        "bob": "100",
        "cat": "75",
        "José": "100",
        "dan": "",
        "eve": "",
    }
    assert grades(out)["dan"]["status"] == "unreadable"
    for phrase in (
        "roster.txt belongs to no student",
        "escape.py leads outside",
        "2 zips already",
        "Key: public",
    ):
        assert phrase in shown


def test_a_folder_follows_no_link_and_skips_its_own_results(graded, tmp_path):
    save(tmp_path, {"secret.py": RIGHT, "in/alice/ex2.py": PART, "in/bob/notes.txt": ""})
    (tmp_path / "in/bob/ex2.py").symlink_to(tmp_path / "secret.py")
    os.mkfifo(tmp_path / "in/pipe.py")
    for _ in range(2):
        shown = batch(tmp_path / "in", tmp_path / "in/results", cwd=tmp_path).stdout
        assert scores(tmp_path / "in/results") == {"alice": "75", "bob": ""}
    assert "bob/ex2.py is a link" in shown


@pytest.mark.parametrize(
    ("files", "flags", "students"),
    [
        (["alice/ex2.py"], [], {"alice"}),
        (["all/alice.py", "all/bob.py", "all/ex2.py"], [], {"alice", "bob", "ex2"}),
        (["alice.py", "bob/ex2.py", "bob/submission_metadata.yml"], [], {"alice", "bob"}),
        (
            ["alice_2026_03_ex2.py", "bob_2026_03_ex2.py"],
            [],
            {"alice_2026_03_ex2", "bob_2026_03_ex2"},
        ),
        (["alice_1_2_ex2.py"], ["--layout", "plain"], {"alice_1_2_ex2"}),
    ],
)
def test_what_only_looks_like_something_else(graded, files, flags, students):
    assert scores(graded(dict.fromkeys(files, RIGHT), *flags)[1]).keys() == students


def test_canvas(graded):
    shown, out = graded(
        {
            "examplealice_LATE_101_9001_ex2-2.py": SPLIT["ex2.py"],
            f"examplealice_LATE_101_9002_utils-{UUID}.py": SPLIT["utils.py"],
            "müllerjosé_102_9003_2026_ex2_LATE_1_2_v.py": PART,
            "team_1_103_9004_ex2.py": RIGHT,
            "12_104_9005_ex2.zip": inner_zip({"ex2.py": RIGHT}),
            "typist_105_text.html": "<p>hello</p>",
            "LATE_anon_x7Qk2_9006_ex2.py": RIGHT,
            "anon_b2Zz9_link.html": "",
        }
    )
    assert "Layout: canvas" in shown
    assert scores(out) == {
        "101": "100",
        "102": "75",
        "103": "100",
        "104": "100",
        "105": "",
        "x7Qk2": "100",
        "b2Zz9": "",
    }
    assert "75/100" in feedback(out)["müllerjosé_102_9003_report.html"]
    assert "examplealice_LATE_101_9001_report.html" in feedback(out)


def test_moodle(graded):
    _, out = graded(
        {
            "Alice Example_501_assignsubmission_file/sub/ex2.py": RIGHT,
            "Bob Old_502_assignsubmission_file_/ex2.py": PART,
            **{f"Cat Flat_503_assignsubmission_file_{name}": text for name, text in SPLIT.items()},
            "Participant_504_assignsubmission_onlinetext/onlinetext.html": "",
            "Default group_assignsubmission_file/ex2.py": RIGHT,
        }
    )
    assert scores(out) == {
        "501": "100",
        "502": "75",
        "503": "100",
        "504": "",
        "Default group": "100",
    }
    assert not (out / "feedback.zip").exists()  # Only a worksheet shows that these are no groups.


def test_blackboard(graded):
    last = "Home_work 2_a_example_attempt_2026-03-02-09-00-00"
    shown, out = graded(
        {
            "Home_work 2_a_example_attempt_2026-03-01-23-00-00_ex2.py": PART,
            f"{last}.txt": f"Name: Alice Example (a_example)\r\nFiles:\r\n\tOriginal filename: utils.py\r\n\tFilename: {last}_u75.py\r\n",
            f"{last}_u75.py": SPLIT["utils.py"],
            f"{last}_ex2.py": SPLIT["ex2.py"],
            "Home_work 2_bob_attempt_2026-03-01-10-00-00_ex2.py": PART,
        }
    )
    assert scores(out) == {"a_example": "100", "bob": "75"}
    assert "Alice Example (a_example) made 2 attempts" in shown


def test_brightspace(graded):
    shown, out = graded(
        {
            "101-202 - Alice Example - Sep 5, 2026 926 PM/ex2.py": RIGHT,
            "101-202 - Alice Example - Sep 5, 2026 1159 AM/ex2.py": PART,
            "102-202 - Bob Lee-Ray - Sep 30, 2026 9:05 AM - my - ex2.py": PART,
            "103-202 - Cat Lo - Sep 5, 2026 126 PM/ex2.py": RIGHT,
            "103-202 - Cat Lo - Sep 5, 2026 128 PM/plots.py": "print(1)",
            "index.html": "comments",
        }
    )
    assert (
        scores(out) == {"101": "100", "102": "75", "103": ""}
        and grades(out)["103"]["held_score"] == "0"
    )
    assert "index.html belongs to no student" in shown and "an earlier one may hold" in shown


def test_gradescope(graded):
    def record(number, *people):
        listed = "".join(
            f"  - :name: {n}\n    :sid: {s}\n    :email: {n}@example.org\n" for n, s in people
        )
        return f"submission_{number}:\n  :submitters:\n{listed}  :created_at: 2026-03-01 10:00:00.000000000 Z\n  :results: !ruby/hash {{}}\n"

    metadata = (
        record(1, ("alice", "007"), ("bob", ""))
        + record(2, ("cat", "N/A"))
        + record(3, ("dan", "N/A"))
    )
    root = "assignment_9_export"
    _, out = graded(
        {
            f"{root}/submission_metadata.yml": metadata,
            f"{root}/submission_1/ex2.py": RIGHT,
            f"{root}/submission_2/ex2.py": PART,
        }
    )
    assert scores(out) == {
        "007": "100",
        "bob@example.org": "100",
        "cat@example.org": "75",
        "dan@example.org": "",
    }


def test_names_stay_text(graded, visit):
    names = ["=1+1", "<script>alert(1)<", "..x", "a\x1b[2J", "Bob", "bob", "#?%41"]
    shown, out = graded(
        {
            f"x{n}_{i}_assignsubmission_file/ex2.py".removeprefix("x" * (n[0] != ".")): "0/0"
            for i, n in enumerate(names)
        }
        | {f"{n}_assignsubmission_file/ex2.py": "x = (" for n in names if n[0] != "."}
    )
    assert "\x1b" not in shown
    assert grades(out)["'=1+1"]["name"] == "'=1+1"
    folders = list((out / "students").iterdir())
    assert len({folder.name.lower() for folder in folders}) == len(grades(out)) == 13
    page = visit(out / "index.html")
    assert page.locator("script").count() == 1 and "<script>alert(1)<" in page.inner_text("main")
    assert page.locator("#students a").count() == 13
    for link in page.locator("#students a").all():
        assert (out / link.evaluate("a => decodeURIComponent(a.getAttribute('href'))")).is_file()


def test_an_id_cannot_lead_out_of_the_results(graded):
    metadata = "submission_1:\n  :submitters:\n  - :sid: ../../x\n"
    _, out = graded({"submission_metadata.yml": metadata, "submission_1/ex2.py": RIGHT})
    assert scores(out) == {"../../x": "100"}
    assert [path.parent.parent for path in out.parent.rglob("report.html")] == [out / "students"]


def test_no_file_is_named_outside_its_submission():
    upload = inner_zip({"note.txt": ""})
    work = {"...zip": Entry("a", len(upload), lambda: upload), "../b.py": Entry("b", 0, bytes)}
    assert contents(work, print).keys() == {"_/note.txt", "_/b.py"}


def test_a_bomb_costs_one_student(graded):
    _, out = graded(
        {
            "alice.py": RIGHT,
            "bob.py": b" " * (101 << 20),
            "cat.zip": inner_zip({f"{i}.txt": "" for i in range(2001)}),
        }
    )
    assert scores(out) == {"alice": "100", "bob": "", "cat": ""}
    assert (
        "100 MB" in grades(out)["bob"]["needs_a_look"]
        and "2,000 files" in grades(out)["cat"]["needs_a_look"]
    )


@pytest.mark.parametrize(
    ("source", "out", "phrase"),
    [
        ("no.zip", "out", "no file or folder"),
        ("bad.zip", "out", "not a zip"),
        ("empty", "out", "No submissions"),
        ("in", "mine", "no batch wrote"),
    ],
)
def test_refusals(tmp_path, source, out, phrase):
    save(
        tmp_path,
        {"bad.zip": "PK", "empty/notes.txt": "", "in/a.py": RIGHT, "mine/grades.csv": "mine"},
    )
    refused(run("batch", "ex2", tmp_path / source, "--out", tmp_path / out, cwd=ROOT), phrase)
    assert (tmp_path / "mine/grades.csv").read_text() == "mine"
