"""Declaring a question, its place in the stub, and finding the answer again."""

import base64
import copy
import json
import random
import shutil

import nbformat
import pytest

from benchmarks import answers
from benchmarks.answers import BLANK, COURSE
from grader import Assignment
from grader.checks import course
from grader.classroom.review.material import markables_of
from grader.classroom.review.records import Mark
from grader.classroom.review.rubrics import score_of
from grader.errors import AuthorError
from grader.grading import starter
from grader.grading.answers.finding import Finder
from grader.grading.report import handout
from grader.submission.files import from_memory, from_path
from tests.support import refused, run, save

RATES = course.load("rates", COURSE)
CODE = (COURSE / "solutions/rates/alternatives/loops.py").read_text("utf-8")
WORDS, PICTURE = "It overshoots: $\\alpha$ is too large.", b"a picture"
SCRIPT = answers.files(CODE, WORDS, PICTURE, as_notebook=False)


def found(files):
    as_bytes = {
        name: one if isinstance(one, bytes) else one.encode() for name, one in files.items()
    }
    return Finder(RATES).answers(from_memory("work", as_bytes))


def in_cells(change):
    notebook = json.loads(answers.files(CODE, WORDS, PICTURE, as_notebook=True)["rates.ipynb"])
    cells = notebook["cells"]
    change(
        cells,
        *(next(c for c in cells if c["id"] == f"answer-{n}") for n in ("why_it_rose", "curves")),
    )
    return found({"rates.ipynb": json.dumps(notebook)})


def is_as_given(both):
    written, drawn = both["why_it_rose"], both["curves"]
    assert (written.text, written.pictures, written.code, written.is_stray) == (
        WORDS,
        (),
        "",
        False,
    )
    assert ([one.content for one in drawn.pictures], drawn.text, drawn.is_stray) == (
        [PICTURE],
        "",
        False,
    )
    return True


def stripped(cells, *_):
    for cell in cells:
        cell["metadata"] = {}
        del cell["id"]


def retyped(cells, written, drawn):
    written["source"], drawn["source"] = WORDS, "plt.plot(history)"


def copied_and_left_blank(cells, written, drawn):
    cells.insert(0, copy.deepcopy(written) | {"id": "copy"})
    written["source"] = written["source"].replace(WORDS, BLANK)


def in_the_next_cell(cells, written, drawn):
    written["source"] = written["source"].replace(WORDS, BLANK)
    cells.insert(cells.index(written) + 1, {"cell_type": "markdown", "source": [WORDS]})
    cells.insert(
        cells.index(drawn) + 1, drawn | {"id": "new", "metadata": {}, "source": "plt.show()"}
    )
    drawn["outputs"] = []


def merged(cells, written, drawn):
    written["source"] = cells.pop(cells.index(written) - 1)["source"] + "\n\n" + written["source"]


def made_from_the_other_cell(cells, written, drawn):
    retyped(cells, written, drawn)
    written.update(id="copy", metadata=drawn["metadata"])


CHANGES = {
    "as it is": lambda *_: None,
    "without ids or metadata": stripped,
    "retyped": retyped,
    "retyped and stripped": lambda *given: (retyped(*given), stripped(*given)),
    "retyped and reversed": lambda cells, *both: (retyped(cells, *both), cells.reverse()),
    "all copied": lambda cells, *_: cells.extend(copy.deepcopy(cells)),
    "copied, and left blank": copied_and_left_blank,
    "in the next cell": in_the_next_cell,
    "merged with its question": merged,
    "made from the other answer's cell": made_from_the_other_cell,
    "as a raw cell": lambda cells, written, _: written.update(cell_type="raw"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_answer_is_found_whatever_befell_its_cell(change):
    assert is_as_given(in_cells(CHANGES[change]))


@pytest.mark.parametrize("seed", range(20))
def test_an_answer_is_found_in_any_order_of_stripped_cells(seed):
    assert is_as_given(
        in_cells(lambda cells, *_: (stripped(cells), random.Random(seed).shuffle(cells)))
    )


def test_copies_that_differ_are_all_shown():
    def twice(cells, written, _):
        cells.insert(0, written | {"source": "Answer to why_it_rose: A first try."})

    assert in_cells(twice)["why_it_rose"].text == f"A first try.\n\n{WORDS}"


TEXT = SCRIPT["rates-answers.md"]
LABEL = "**Answer to `why_it_rose`:**"


@pytest.mark.parametrize(
    "files",
    [
        {"rates-answers.md": TEXT.replace("\n", "\r\n").encode("utf-8-sig")},
        {"rates-answers.md": TEXT.encode("utf-16")},
        {"hw/Rates-Answers (1).MD.txt": TEXT},
        {"a.md": TEXT.replace(f"{LABEL}\n\n", "answer to Why It Rose: ")},
        {"a.md": TEXT.replace(LABEL, r"### Answer for why\_it\_rose")},
        {"a.md": TEXT.replace(LABEL, "")},
        {"a.md": TEXT.replace(WORDS, f"{BLANK}\n{WORDS}")},
        {"a.md": TEXT.replace("rises at every step", "was worded\n> otherwise")},
        {"a.md": TEXT, "README.md": "How to run it.", "ex2-answers.md": f"{LABEL} Another's."},
    ],
)
def test_a_markdown_file_is_read_as_it_was_saved_or_retyped(files):
    assert is_as_given(found({"rates.py": CODE, "curves.png": PICTURE} | files))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_answer_keeps_its_accents(encoding):
    words = "Le coût s’élève à chaque pas."
    text = f"{LABEL}\n\n{words}\n".encode(encoding)
    assert found({"rates.py": CODE, "rates-answers.md": text})["why_it_rose"].text == words


@pytest.mark.parametrize(
    ("link", "files"),
    [
        ("![my plot](figs/my%20plot.PNG)", {"my plot.png": PICTURE}),
        ('<img width=400 src="p.jpg">', {"figs/p.jpg": PICTURE}),
        (f"![](data:image/png;base64,{base64.b64encode(PICTURE).decode()})", {}),
        ("", {"ada_Curves (1).png": PICTURE}),
    ],
)
def test_a_picture_is_found_by_its_link_or_its_name(link, files):
    text = TEXT.replace("## Question `why", f"{link}\n\n## Question `why")
    assert is_as_given(found({"rates.py": CODE, "a.md": text} | files))


@pytest.mark.parametrize("path", ["", "src", "src/rates.py"])
def test_at_home_a_link_leads_from_the_folder_of_the_work(tmp_path, path):
    text = TEXT.replace("## Question `why", "![](figs/p.png)\n\n## Question `why")
    save(tmp_path / "src", {"rates.py": CODE, "rates-answers.md": text, "figs/p.png": PICTURE})
    assert is_as_given(Finder(RATES).answers(from_path(tmp_path / path)))


def test_blank_answers_are_one_group_and_an_answer_in_the_wrong_place_is_not_in_it():
    blanks = [found(answers.files(CODE, "", b"", as_notebook=kind)) for kind in (False, True)]
    blanks.append(found({"rates.py": CODE, "handout.md": RATES.handout.read_bytes()}))
    assert all(one.is_blank for both in blanks for one in both.values())
    astray = found(
        {"rates.py": CODE, "notes.md": WORDS, "Figure_1.png": PICTURE, "report.pdf": "x"}
    )
    assert astray["why_it_rose"].is_stray and astray["why_it_rose"].text == WORDS
    assert astray["curves"].pictures[0].content == PICTURE
    assert list(astray["curves"].unread) == ["report.pdf"]


def test_what_lies_near_an_empty_place_is_shown():
    def astray(cells, written, drawn):
        written["source"], drawn["outputs"] = written["source"].replace(WORDS, BLANK), []
        cells.insert(cells.index(written) + 1, {"cell_type": "code", "source": "# It overshoots."})

    def pasted(cells, written, drawn):
        attached = {"p.png": {"image/png": base64.b64encode(PICTURE).decode()}}
        drawn["outputs"] = []
        cells[-1] = {
            "cell_type": "markdown",
            "source": "![](attachment:p.png)",
            "attachments": attached,
        }

    assert in_cells(astray)["why_it_rose"].code == "# It overshoots."
    assert in_cells(pasted)["curves"].pictures[0].content == PICTURE
    blank = answers.files(CODE, "", b"", as_notebook=False)
    quoted = blank["rates-answers.md"].replace("you change?", "you change? It overshoots.")
    for files in ({"rates-answers.md": quoted}, {"writeup.txt": "It overshoots.", "d.txt": "1 2"}):
        answer = found(blank | files)["why_it_rose"]
        assert answer.is_stray and answer.text.endswith("It overshoots.")


@pytest.mark.parametrize("junk", [None, 3, "x", [None], [{"data": 3}], [{"data": {"image/png": "!é"}}], {"a": 3}])  # fmt: skip
def test_damaged_outputs_cost_no_other_answer(junk):
    def damaged(cells, written, drawn):
        drawn["outputs"] = drawn["metadata"] = written["attachments"] = junk

    assert in_cells(damaged)["why_it_rose"].text == WORDS


@pytest.mark.parametrize("flags", [[], ["--notebook"]])
def test_a_student_is_told_what_is_unanswered_and_that_a_person_marks_it(tmp_path, flags, visit):
    (tmp_path / "assignments").symlink_to(COURSE / "assignments")
    assert run("init", "rates", *flags, cwd=tmp_path).returncode == 0
    save(tmp_path, answers.files(CODE, WORDS, b"", as_notebook=bool(flags)))
    finished = run("rates", cwd=tmp_path)
    assert (
        finished.returncode == 0 and "Score: 80/80, 20 more for a person to mark" in finished.stdout
    )
    assert "Not answered: curves" in finished.stdout and "Not answered: why" not in finished.stdout
    assert "?/12  answered; a person will mark it" in finished.stdout
    assert "Not answered." in visit(tmp_path / "rates-report.html").inner_text("main")


def test_the_notebook_is_valid_and_the_handout_has_the_questions_and_rules():
    nbformat.validate(nbformat.reads(starter.files(RATES, notebook=True)["rates.ipynb"], 4))
    page = handout.page(RATES)
    assert "the cost rises at every step" in page and "Names the cause" not in page
    assert "Do not call <code>scipy.optimize</code> in <code>descend</code>." in page


def test_the_example_validates_and_gradescope_is_left_the_questions(tmp_path):
    assert run("validate", "rates", "--mutate", cwd=COURSE).returncode == 0
    said = run("export", "gradescope", "rates", "--out", tmp_path / "a.zip", cwd=COURSE).stdout
    assert "out of 80" in said and "add the questions: curves (8), why_it_rose (12)" in said


def test_a_model_answer_in_the_references_notebook_never_reaches_students(tmp_path):
    here = shutil.copytree(COURSE, tmp_path / "course")
    script = here / "solutions/rates/rates.py"
    cells = [nbformat.v4.new_code_cell(script.read_text("utf-8"))]
    cells.append(nbformat.v4.new_markdown_cell("Why?\n\n**Answer to why_it_rose:** The secret."))
    script.unlink()
    nbformat.write(nbformat.v4.new_notebook(cells=cells), script.with_suffix(".ipynb"))
    assert (
        run("key", "rates", cwd=here).returncode
        == run("release", "rates", cwd=here).returncode
        == 0
    )
    assert not [p for p in (here / "rates-release").rglob("*.*") if b"The secret" in p.read_bytes()]
    stub = (here / "rates-release/rates.ipynb").read_text("utf-8")
    nbformat.validate(nbformat.reads(stub, 4))
    assert stub.count("Answer to") == 2
    longer = nbformat.v4.new_notebook(
        cells=[*cells, nbformat.v4.new_markdown_cell("The rest of it.")]
    )
    nbformat.write(longer, script.with_suffix(".ipynb"))
    refused(run("key", "rates", cwd=here), "cell 3 may be more of the answer to why_it_rose")
    nbformat.write(nbformat.v4.new_notebook(cells=cells), script.with_suffix(".ipynb"))
    save(here, {"assignments/rates/rates.ipynb": stub.replace(BLANK, "The secret.")})
    refused(run("release", "rates", "--out", "again", cwd=here), "has an answer to why_it_rose")


@pytest.mark.parametrize(
    ("rubric", "items", "score"),
    [
        (None, (1,), 10),
        ({"a": 6, "b": 6, "c": -3}, (1, 2), 10),
        ({"a": 6, "b": 6, "c": -3}, (3,), 0),
        ({"a": -2, "b": -3}, (1,), 10),
        ({"a": -2, "b": -3}, (2, 3), 5),
        ({"a": -2, "b": -3}, (0,), 0),
        ({"a": -2, "b": -3}, (), None),
    ],
)
def test_a_rubric_adds_or_deducts(rubric, items, score):
    ex = Assignment(__file__, "A title")
    ex.question("why", "Why?", points=10, rubric=rubric)
    assert score_of(next(markables_of(ex, {})), Mark(items)) == score


@pytest.mark.parametrize(
    ("name", "options", "advice"),
    [
        ("Why did it rise?", {}, "a short name"),
        ("why", {"points": 0}, "above 0"),
        ("why", {"rubric": ["Right"]}, "must map"),
        ("why", {"rubric": {"Half": 5}}, "nobody could earn 10"),
        ("First", {}, "already a question"),
    ],
)
def test_a_slip_in_a_question_says_what_to_write(name, options, advice):
    ex = Assignment(__file__, "A title")
    ex.question("first", "Why?", points=1)
    with pytest.raises(AuthorError, match=advice):
        ex.question(name, "Why?", **{"points": 10} | options)


@pytest.mark.parametrize(
    ("output", "advice"),
    [
        ({"application/vnd.plotly.v1+json": {"data": []}}, "camera button"),
        ({"text/html": "<div class='plotly-graph-div'></div>"}, "camera button"),
        ({"text/html": "<div class='vega-embed'></div>", "text/plain": "alt.Chart(...)"}, "Save as PNG"),
        ({"application/vnd.vegalite.v5+json": {}}, "Save as PNG"),
    ],
)  # fmt: skip
def test_an_interactive_plot_is_told_how_to_become_a_picture(output, advice):
    saved = json.loads(starter.files(RATES, notebook=True)["rates.ipynb"])
    cell = next(cell for cell in saved["cells"] if cell["id"] == "answer-curves")
    cell["source"] += "figure.show()"
    cell["outputs"] = [{"output_type": "display_data", "data": output, "metadata": {}}]

    def question(files):
        finder, submission = Finder(RATES), from_memory("It", files)
        return finder.results(submission, finder.answers(submission))[0]

    files = {"rates.ipynb": json.dumps(saved).encode()}
    told = question(files)
    assert not told.answered
    assert "interactive" in told.message and advice in told.message and "curves.png" in told.message
    assert question(files | {"curves.png": b"a picture"}).answered
