"""Only what is certainly empty is marked as no answer, and a marker can open every file."""

import base64
import io
import json
import re
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks import answers
from benchmarks.answers import BLANK, COMMON, COURSE
from grader import Assignment
from grader.checks import course
from grader.grading import starter
from grader.grading.answers import places
from grader.grading.answers.finding import Finder
from grader.submission.files import from_memory
from tests.classroom.review.conftest import PICTURE, RIGHT, Room, settled
from tests.support import linux_only, run, save

RATES = course.load("rates", COURSE)
FINDER = Finder(RATES)
WHY, WORDS = "why_it_rose", "Each step overshoots."
LABEL = f"**Answer to `{WHY}`:**"
SCRIPT = answers.files(RIGHT, "", b"", as_notebook=False)
UNTOUCHED = SCRIPT["rates-answers.md"]
HANDOUT = starter.files(RATES)["rates-handout.html"]
SAVED = base64.b64encode(b"a picture").decode()


def found(files, finder=FINDER):
    as_bytes = {name: one.encode() if isinstance(one, str) else one for name, one in files.items()}
    return finder.answers(from_memory("work", as_bytes))


def notebook(*more, plot=b"", **changes):
    """The stub with no written answer, with cells added at its start and others changed by id."""
    saved = json.loads(answers.files(RIGHT, "", plot, as_notebook=True)["rates.ipynb"])
    for cell in saved["cells"]:
        cell.update(changes.get(cell["id"].replace("-", "_"), {}))
    saved["cells"][:0] = more
    return {"rates.ipynb": json.dumps(saved)}


def code(source, **data):
    outputs = [{"output_type": "display_data", "data": data}] if data else []
    return {"cell_type": "code", "source": source, "outputs": outputs}


def in_descend(line):
    return {"rates.py": RIGHT.replace("    history = []", f"    {line}\n    history = []")}


def zip_of(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


PLOTTING = 'import matplotlib.pyplot as plt\nplt.title("Cost")\nplt.savefig("curves.png")'
CERTAINLY_EMPTY = {
    "the script alone": {"rates.py": RIGHT},
    "all that grade init wrote": starter.files(RATES),
    "the stub, filled in": {"rates.py": RATES.stub.read_text().replace("raise NotImplementedError", "return 0")},
    "the whole release": SCRIPT | course.files_of(RATES) | {"assignments/rates/checks.py": "# Other words"},
    "a notebook": notebook(),
    "scratch work": notebook(code("%matplotlib inline\ncost(1, 2, 'a')", **{"text/plain": "3"})),
    "our report as output": notebook(cell_4=code('grade("rates")', **{"text/html": "<p>80"})),
    "a plot in its cell": notebook(plot=PICTURE),
    "a plot from the script": SCRIPT | {"rates.py": RIGHT + PLOTTING, "curves.png": PICTURE},
    "a pasted plot": notebook(answer_curves={"cell_type": "markdown", "source": "![image.png](attachment:image.png)", "attachments": {"image.png": {"image/png": SAVED}}}),
    "objects as output": notebook(code("f(x)", **{"text/plain": "array([1.5e-3], dtype=float32)\n[<a.Line2D at 0x7f>]"})),
    "a linked plot": SCRIPT | {"rates-answers.md": UNTOUCHED.replace("*Save", "![](a.png)\n*Save"), "a.png": PICTURE},
    "lines for tools": {"rates.py": f"#!/usr/bin/env python\n# coding: utf-8\n# In[1]:\n# ----\n{RIGHT}"},
    "an empty file": SCRIPT | {"notes": "\n", "rates.py.txt": RIGHT},
}  # fmt: skip
ELSEWHERE = {
    "a comment": {"rates.py": f"{RIGHT}\n# {WORDS}"},
    "a comment in a function": in_descend("# overshoots"),
    "a docstring": in_descend('"""Overshoots"""'),
    "a printed string": {"rates.py": f"{RIGHT}\nprint(f'{WORDS} {{1}}')"},
    "a string with no spaces": {"rates.py": f"{RIGHT}\nprint('学习率太大')"},
    "a variable": {"rates.py": f"{RIGHT}\nwhy_it_rose = 1.1"},
    "bare words in a script": {"rates.py": f"{RIGHT}\n{WORDS}"},
    "another script": {"mine/notes.py": f"# {WORDS}"},
    "a cell's comment": notebook(code(f"# {WORDS}")),
    "a cell's magic": notebook(code(f"%%markdown\n{WORDS}")),
    "a cell's rich output": notebook(code("show(x)", **{"text/markdown": WORDS})),
    "a photo in an output": notebook(code("Image(x)", **{"image/png": SAVED})),
    "the plot's cell": notebook(plot=PICTURE, answer_curves={"source": f"# Answer to curves:\n# {WORDS}"}),
    "the plot's place": {"rates-answers.md": UNTOUCHED.replace("*Save", f"{WORDS}\n*Save"), "curves.png": PICTURE},
    "over the question": {"rates-answers.md": re.sub("> With.*", f"> {WORDS}", UNTOUCHED)},
    "before the question": {"rates-answers.md": UNTOUCHED.replace("> With", f"> {WORDS} With")},
    "an unusual attachment": notebook(answer_why_it_rose={"source": f"{LABEL} ![](attachment:a)", "attachments": {"a": {"image/bmp": SAVED}}}),
    "a damaged notebook": {"answers.ipynb": f'{{"cells": ["{WORDS}"'},
    "another assignment's name": {"ex2-answers.md": f"{LABEL} {WORDS}"},
    "a page named like our report": {"rates-report.html": f"<p>{WORDS}"},
    "a string about the plot": {"rates.py": f"{RIGHT}\nreason = 'In the plot, {WORDS}'"},
    "a plot's title": {"rates.py": f"{RIGHT}\nplt.title('{WORDS}')"},
    "one printed word": {"rates.py": f"{RIGHT}\nprint('Overshoots')"},
    "a print in the plot's cell": notebook(plot=PICTURE, answer_curves={"source": f"# Answer to curves:\nprint('{WORDS}')"}),
    "a comment on a magic": notebook(code(f"%matplotlib inline  # {WORDS}")),
    "a comment as in Octave": notebook(code(f"% {WORDS}")),
    "one word under a magic": notebook(code("%%markdown\nOvershoots")),
    "an output alone": notebook(code("print(input())", **{"text/plain": WORDS})),
    "a word in the question": {"rates-answers.md": UNTOUCHED.replace("Why?", "Why? Overshoot.")},
    "a word for one of the question's": {"rates-answers.md": UNTOUCHED.replace("Why?", "Overshoot.")},
    "the label": {"rates-answers.md": UNTOUCHED.replace(f"`{WHY}`:", f"`{WHY}` (overshoots):")},
    "the question's heading": {"rates-answers.md": UNTOUCHED.replace("12 points", "overshoots")},
    "the handout": {"rates-handout.html": HANDOUT.replace("</h1>", f"</h1><p>{WORDS}")},
    "the handout's question": {"rates-handout.html": HANDOUT.replace("Why?", "Why? Overshoot.")},
    "alt text": {"rates-answers.md": UNTOUCHED.replace("*Save", f"![{WORDS}](a.png)\n*Save"), "a.png": PICTURE},
    "alt text in HTML": {"rates-answers.md": UNTOUCHED.replace("*Save", f'<img src="a.png" alt="{WORDS}">\n*Save'), "a.png": PICTURE},
    "numbers": {"answers.txt": "1.1 > 0.8"},
    **{name: {name: WORDS} for name in ("a.html", "a.qmd", "answers", "a.xyz", f"{WHY}.m4a")},
}  # fmt: skip
PLOTS_ELSEWHERE = {
    **{kind: {f"curves.{kind}": kind} for kind in ("tiff", "bmp", "jfif", "eps", "html")},
    "drawn, and not saved": {"rates.py": RIGHT + PLOTTING},
    "interactive": notebook(code("f(x)", **{"application/vnd.plotly.v1+json": {"data": []}})),
    "in the handout": {"rates-handout.html": HANDOUT.replace("</h1>", f'</h1><img src="data:image/png;base64,{SAVED}">')},
    "a link": {"README.md": "It is at https://example.org/mine"},
}  # fmt: skip


@pytest.mark.parametrize("case", CERTAINLY_EMPTY)
def test_an_answer_is_empty_when_all_else_is_accounted_for(case):
    both = found(CERTAINLY_EMPTY[case])
    assert both[WHY].is_blank, both[WHY]
    assert both["curves"].is_blank != ("plot" in case), both["curves"]


@pytest.mark.parametrize("case", ELSEWHERE)
def test_anything_else_may_be_the_answer(case):
    assert not found(SCRIPT | ELSEWHERE[case])[WHY].is_blank


@pytest.mark.parametrize("case", PLOTS_ELSEWHERE)
def test_anything_else_may_be_the_plot(case):
    assert not found(SCRIPT | PLOTS_ELSEWHERE[case])["curves"].is_blank


def test_blank_answers_stay_one_group_with_their_mark_when_the_wording_changes(empty_room):
    room = empty_room
    edited = shutil.copytree(COURSE, room.folder / "course")
    for student in ("ada", "bo", "cy"):
        save(room.folder / "in" / student, starter.files(RATES))
    room.batch(cwd=edited)
    [ana] = room.serve("Ana")
    ana.next(WHY), ana.do(on=0)
    checks = edited / "assignments/rates/checks.py"
    checks.write_text(checks.read_text().replace("every step", "each step"))
    save(room.folder / "in/cy", {"rates-answers.md": UNTOUCHED.replace("Why?", "Overshoot.")})
    for flags in ([], ["--regrade"]):
        room.batch(*flags, cwd=edited)
        assert [room.rows[student][WHY] for student in ("ada", "bo", "cy")] == ["0", "0", ""]
        assert room.path("ada", "curves") == room.path("bo", "curves") != room.path("cy", "curves")


def test_an_answer_may_have_run_on_from_another_that_lacks_its_label():
    ex = Assignment(str(RATES.folder / "checks.py"), "Two questions")
    ex.question("first", "Why?", points=1), ex.question("second", "How?", points=1)
    skipped = places.answers_file(ex).replace(BLANK, "Because.", 1)
    run_on = f"Answer to first: Because.\n\n2) {WORDS}"
    assert found({"rates.py": RIGHT, "a.md": skipped}, Finder(ex))["second"].is_blank
    assert WORDS in found({"rates.py": RIGHT, "a.md": run_on}, Finder(ex))["second"].leftover


@pytest.mark.parametrize(
    ("said", "name", "is_same"),
    [("See attached.", "a.html", False), ("See b.py.", "b.py", False), (WORDS * 9, "a.csv", True)],
)
def test_an_answer_that_only_points_elsewhere_is_not_grouped_by_its_words(said, name, is_same):
    work = answers.files(RIGHT, said, b"", as_notebook=False)
    one, other = (found(work | {name: f"# {text}"})[WHY] for text in ("Mine.", "Another's."))
    assert (one.identity() == other.identity()) == is_same


@linux_only
def test_a_link_that_was_not_followed_may_hold_the_answer(empty_room):
    for student in ("blank", "link"):
        save(empty_room.folder / "in" / student, {"rates.py": RIGHT})
    (empty_room.folder / "in/link/answers.ipynb").symlink_to("elsewhere.ipynb")
    empty_room.batch()
    assert empty_room.path("link", WHY) != empty_room.path("blank", WHY)


LARGE = bytes(9 << 20)
GARBLED = f"{LABEL}\n\nШаг слишком велик.".encode("cp1251")
PAGE = "<script>document.title = 'ran'</script><p>Ada_Lovelace says that it overshoots."
CLASS = {
    "blank": {},
    "signed": {"rates.py": f"# Name: Signed\n{RIGHT}"},
    "comment": {"rates.py": f"{RIGHT}# {WORDS}"},
    "ada_lovelace": {"ada_lovelace.html": PAGE},
    "large1": {"curves.bmp": LARGE + b"1"},
    "large2": {"curves.bmp": LARGE + b"2"},
    "zipped": {"a.zip": zip_of({"answers.qmd": WORDS})},
    "bad_zip": {"a.zip": "Not a zip."},
    "garbled": {"rates-answers.md": GARBLED},
}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    room = Room(tmp_path_factory.mktemp("class"))
    for student, files in CLASS.items():
        save(room.folder / "in" / student, SCRIPT | files)
    room.batch()
    yield room, *room.serve("Ana")
    room.kill()


def links_on(page):
    return {text: address for address, text in re.findall(r'<a href="([^"]+/files/[^"]+)"[^>]*>([^<]+)', page)}  # fmt: skip


def test_one_key_gives_nothing_only_to_those_who_gave_nothing(served):
    room, ana = served
    for topic, count in ((WHY, 2), ("curves", 3)):  # `garbled` wrote an answer, and drew nothing.
        page = ana.get(room.path("blank", topic)).text
        assert f"{count} students</strong> gave no answer" in page
        ana.do(on=0)
    assert len({room.path(student, "curves") for student in CLASS}) == len(CLASS) - 2
    assert {name for name, score in room.batch().items() if score} == {"blank", "signed"}
    assert f"<pre># {WORDS}</pre>" in ana.get(room.path("comment", WHY)).text


def test_files_are_given_as_handed_in_and_never_as_a_live_page(served, tab):
    room, ana = served
    for student, link, name in (
        ("large1", "Download file-1.bmp", "curves.bmp"),
        ("zipped", "Download file-1.zip", "a.zip"),
        ("ada_lovelace", "Download file-1.html", "ada_lovelace.html"),
    ):
        reply = ana.get(links_on(ana.get(room.path(student, "cost")).text)[link])
        assert reply.content == (room.folder / "in" / student / name).read_bytes()
        assert reply.headers["Content-Disposition"] == f"attachment; filename={link.split()[1]}"
        assert reply.headers["Content-Type"] == "application/octet-stream"
    page = tab(ana, room.path("ada_lovelace", WHY))
    assert "lovelace" not in page.content().lower()
    with page.expect_popup() as opened:
        page.get_by_text("Open file-1.html as text").first.click()
    assert opened.value.inner_text("body") == PAGE.replace("Ada_Lovelace", "▒▒▒")
    with page.expect_download() as download:
        page.get_by_text("Download file-1.html").first.click()
    assert Path(download.value.path()).read_text() == PAGE
    assert not settled(page).inner_text("#notice")
    kept = list((room.out / "private/handed-in").iterdir())
    assert len(kept) == len(CLASS) + 1  # What many hand in is kept once.


def test_the_student_and_the_marker_are_told_of_a_file_that_is_not_unicode(served, tmp_path):
    room, ana = served
    page = ana.get(room.path("garbled", WHY)).text
    assert "a .md file that is not saved as UTF-8" in page
    assert ana.get(links_on(page)["Download file-1.md"]).content == GARBLED
    assert "rates-answers.md is not saved as UTF-8" in room.report("garbled")
    (tmp_path / "assignments").symlink_to(COURSE / "assignments")
    save(tmp_path, SCRIPT | CLASS["garbled"])
    assert "rates-answers.md is not saved as UTF-8" in run("rates", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("words", "encoding", "is_garbled"),
    [
        ("学习率太大", "gbk", True),
        ("学習率が大きい", "shift_jis", True),
        ("Too big.", "utf-16-le", True),
        ("学习率太大", "utf-16", False),
        ("学习率太大", "utf-8-sig", False),
        ("Too big.", "cp1252", False),
    ],
)
def test_an_answer_is_called_garbled_if_its_encoding_is_a_guess(words, encoding, is_garbled):
    answer = found({"rates.py": RIGHT, "a.md": f"{LABEL} {words}\n".encode(encoding)})[WHY]
    assert answer.garbled == ("a.md",) * is_garbled and not answer.is_blank


# format_1.sqlite is the database that 6540f6a made of this class. Its marker gave "no answer" to
# the empty group and to the group with the README, and item 1 to the rest, with `apart` apart.
SHORT = answers.files(RIGHT, COMMON, b"", as_notebook=False)
EARLIER_CLASS = {
    "blank": {},
    "comment": {"rates.py": f"{RIGHT}# {WORDS}"},
    "apart": {"rates.py": f"{RIGHT}# It is too large."},
    "readme": {"README.md": "Run it."},
    "readme_and_qmd": {"README.md": "Run it.", "a.qmd": WORDS},
    "short": SHORT,
    "short_and_csv": SHORT | {"costs.csv": "1,2"},
    "pdf": {"a.pdf": "One.", "rates.py": f"{RIGHT}# See the PDF."},
    "new_pdf": {"a.pdf": "Two."},
    "garbled": {"rates-answers.md": GARBLED},
}


@pytest.fixture
def earlier_room(empty_room):
    for student, files in EARLIER_CLASS.items():
        save(empty_room.folder / "in" / student, SCRIPT | files)
    content = Path(__file__).with_name("format_1.sqlite").read_bytes()
    save(empty_room.out, {"private/review.sqlite": content})
    assert empty_room.query("PRAGMA user_version") == [(1,)]
    return empty_room


def test_an_upgrade_scales_marks_whose_points_had_been_raised(earlier_room):
    room = earlier_room
    edited = shutil.copytree(COURSE, room.folder / "course")
    checks = edited / "assignments/rates/checks.py"
    text = checks.read_text().replace("points=12", "points=24").replace('cause": 4', 'cause": 8')
    checks.write_text(text.replace('does": 5', 'does": 10').replace('cure": 3', 'cure": 6'))
    with closing(sqlite3.connect(room.out / "private/review.sqlite")) as database, database:
        # Format 1 took the new points, and kept the old rubric.
        raising = "UPDATE topics SET topic = json_set(topic, '$.points', 24) WHERE name = ?"
        database.execute(raising, (WHY,))
    room.batch(cwd=edited)
    assert (room.rows["short"][WHY], room.rows["short"]["held_because"]) == ("8", "")


def test_an_upgrade_keeps_every_mark_but_no_answer_for_what_may_be_one(earlier_room):
    room = earlier_room
    save(room.folder / "in/new_pdf", {"a.pdf": "Three."})
    stored = room.query("SELECT * FROM state"), room.query("SELECT * FROM actions")
    expected = dict.fromkeys(EARLIER_CLASS, "4") | {"blank": "0", "readme": "0"}
    expected |= dict.fromkeys(("comment", "readme_and_qmd", "new_pdf"), "")
    for flags in ([], ["--regrade"]):
        room.batch(*flags)
        assert {student: row[WHY] for student, row in room.rows.items()} == expected
    assert (room.query("SELECT * FROM state"), room.query("SELECT * FROM actions")) == stored
    save(room.folder / "in/apart", SCRIPT)  # The mark was for words that are now gone.
    room.batch()
    assert room.rows["apart"][WHY] == ""
