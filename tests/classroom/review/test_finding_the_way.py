"""What the marking pages say of one student, of an undo, of the rubric and of the whole task."""

import io
import json
import re

import pytest

from benchmarks import answers
from tests.classroom.review.conftest import PICTURE, RIGHT, hand_in, press, settled
from tests.support import fits_and_satisfies_axe, save

WHY = "why_it_rose"
LOOKS = [(1400, "light"), (375, "dark")]


def test_a_student_is_found_by_name_or_id_with_all_their_answers(room, tab):
    hand_in(room.folder, "José Díaz", RIGHT, "It *overshoots*, by 2*3*4.", PICTURE)
    room.batch()
    [ana] = room.serve("Ana")
    ana.get(room.path("José Díaz", WHY)), ana.do(on=1), ana.do(comment="Say why.")
    page = tab(ana)
    press(page, "f", "DIAZ jos", "Enter")
    assert page.inner_text("h1") == "José Díaz"
    titles = page.locator("article h2").all_inner_texts()
    assert titles == ["curves: not marked, out of 8", f"{WHY}: 4/12", "cost: 30/30", "descend: 50/50"]  # fmt: skip
    assert "Say why." in page.inner_text("main")
    page.get_by_text("As it was typed").click()
    assert page.inner_text(".as-typed pre") == "It *overshoots*, by 2*3*4."
    fits_and_satisfies_axe(page, LOOKS)
    page.get_by_role("link", name=f"Mark {WHY}").click()
    settled(page).get_by_role("link", name="All of this student's work").click()
    assert settled(page).inner_text("h1") == "One student's work" and "Jos" not in page.url
    assert "<bdi>di</bdi></h1>" in ana.get("students?q=di").text  # though Díaz has it too
    page.goto(ana.link + "students?q=a")
    assert page.locator(".students a").all_inner_texts()[:2] == ["José Díaz", "ada_lovelace"]
    fits_and_satisfies_axe(page, LOOKS)
    assert "Nobody" in ana.get("students?q=zed").text


@pytest.mark.parametrize(("apart", "other"), [("ada_lovelace", "bo"), ("bo", "ada_lovelace")])
def test_a_row_opens_the_student_whom_it_lists(room, tab, apart, other):
    [ana] = room.serve("Ana")
    ana.post("names", shown="yes")
    ana.get(room.path(apart, WHY, "own")), ana.do(on=1)
    page = tab(ana)
    for student in (apart, other):
        page.goto(f"{ana.link}mark/{WHY}")
        row = page.locator("tr", has=page.get_by_role("link", name=student, exact=True))
        row.locator("a").first.click()
        assert settled(page).inner_text("#whose bdi") == student


def test_an_undo_takes_back_a_whole_comment_and_says_so(room, tab):
    page = tab(*room.serve("Ana"), room.path("ed", WHY))
    press(page, "1", "c")
    for words in ("Say which ", "way it ", "moves it."):
        press(page, words)
        page.wait_for_function(
            "words => document.querySelector('#saved').textContent.includes(words)",
            arg=words.strip(),
        )
    press(page, "Escape", "c", " And why.", "Escape", "u")
    assert page.input_value("#comment") == "Say which way it moves it."
    press(page, "u")
    assert page.input_value("#comment") == "" and page.inner_text(".score").startswith("4/12")
    said = f"Undone, on {WHY}: you wrote “Say which way it moves it.”."
    assert page.inner_text("#notice") == said
    assert "you chose “Names the cause”" in press(page, "u").inner_text("#notice")


def test_an_undo_brings_back_a_draft_that_was_typed_over(room):
    [ana] = room.serve("Ana")
    ana.get(room.path("ed", WHY))
    ana.do(comment="A long"), ana.do(comment="A long comment.", continues="yes")
    ana.do(comment="x", continues="yes")
    assert ">A long comment.</textarea>" in ana.post("undo").text
    assert "></textarea>" in ana.post("undo").text.partition('id="comment"')[2][:120]


def test_removing_an_item_says_what_it_changes_and_asks(room, tab):
    ana, ben = room.serve("Ana", "Ben")
    ben.get(room.path("bo", WHY)), ben.do(on=1)  # and so Ada
    ben.get(room.path("ed", WHY)), ben.do(on=1), ben.do(on=2)
    page = tab(ana, room.path("ed", WHY))
    press(page, "r")
    page.locator("#edit-1").get_by_role("button", name="Remove").click()
    asked = " ".join(settled(page).inner_text("#removing").split())
    assert "changes the marks of 3 students. 2 of them would have no item left" in asked
    assert page.inner_text(".score").startswith("9/12") and not page.locator("#misfit").count()
    fits_and_satisfies_axe(page, LOOKS)
    ben.get(room.path("cy", WHY)), ben.do(on=1)
    page.click("#really")
    assert "marks of 5 students" in settled(page).inner_text("#removing")
    page.click("#really")
    assert settled(page).inner_text(".score").startswith("5/12")
    misfit = "The rubric's items add up to 8, and the question is worth 12."
    assert misfit in page.inner_text("#misfit") and misfit in tab(ana).inner_text("main")
    assert "the rubric of why_it_rose: you removed" in press(page, "u").inner_text("#notice")
    assert page.inner_text(".score").startswith("9/12") and not page.locator("#misfit").count()


def test_the_overview_counts_students_and_says_when_all_is_done_and_applied(room):
    [ana] = room.serve("Ana")

    def said():
        return re.findall(r'id="(finished|out-of-date|up-to-date)"', ana.get().text)

    assert said() == ["up-to-date"]
    ana.get(room.path("bo", WHY)), ana.do(on=1)
    assert said() == ["out-of-date"]
    assert re.search(r">2 of 5</td>\s*<td[^>]*>3<", ana.page.text)
    room.mark_all(ana)
    assert said() == ["finished", "out-of-date"]
    room.batch()
    assert said() == ["finished", "up-to-date"]


def plot(size, style):
    from matplotlib import style as styles
    from matplotlib.figure import Figure

    with styles.context(style):
        figure, buffer = Figure(figsize=size), io.BytesIO()
        figure.subplots(subplot_kw={"xlabel": "step"}).plot([3, 1, 2])
        figure.savefig(buffer, format="png", transparent=True)
    return buffer.getvalue()


def test_the_rubric_stays_in_sight_and_plots_are_legible(empty_room, tab):
    room = empty_room
    hand_in(room.folder, "long", RIGHT, "A paragraph.\n\n" * 200, plot((24, 3), "default"))
    hand_in(room.folder, "pale", RIGHT, "Short.", plot((5, 4), "dark_background"))
    room.batch()
    [ana] = room.serve("Ana")
    page = tab(ana, room.path("long", WHY))
    for width in (1400, 900, 375):
        page.set_viewport_size({"width": width, "height": 700})
        page.locator("#work .answer p").last.evaluate("last => last.scrollIntoView({block: 'end'})")
        if width == 375:
            page.locator("#work .answer").evaluate("answer => answer.scrollIntoView()")
        assert 0 <= page.locator("#item-1").bounding_box()["y"] < 660
    grounds = {}
    for student in ("pale", "long"):
        page.goto(ana.link + room.path(student, "curves"))
        picture = page.locator("#work img")
        grounds[student] = picture.evaluate("picture => getComputedStyle(picture).backgroundColor")
    assert grounds == {"pale": "rgb(17, 17, 17)", "long": "rgb(255, 255, 255)"}
    assert press(page, "1").locator("#work img").bounding_box()["height"] >= 250
    fits_and_satisfies_axe(page, LOOKS)


def test_a_marker_is_told_that_a_plot_is_interactive(empty_room):
    saved = json.loads(answers.files(RIGHT, "So.", b"x", as_notebook=True)["rates.ipynb"])
    cell = next(cell for cell in saved["cells"] if cell["id"] == "answer-curves")
    cell["outputs"][0]["data"] = {"application/vnd.plotly.v1+json": {"data": []}}
    save(empty_room.folder, {"in/ann/rates.ipynb": json.dumps(saved), "in/ann/other.png": PICTURE})
    empty_room.batch()
    [ana] = empty_room.serve("Ana")
    page = ana.get(empty_room.path("ann", "curves")).text
    assert "Their plot is interactive" in page and "Download file-" in page
    assert "The place for this answer is empty" not in page
