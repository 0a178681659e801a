import re
import textwrap

import pytest

from grader.classroom.batch.student_results import StoredCheck, StoredFunction, StoredResult
from grader.classroom.batch.summary import Summary
from grader.grading.report import direction
from tests.classroom.conftest import work
from tests.support import batch, changed, linux_only, reference, save


@linux_only
def test_what_to_reteach(tmp_path):
    right = reference("ex2")
    part, lacking = right.split("def predict")[0], "import no_such_package as np\n"

    def lessons(files):
        batch(save(tmp_path / "in", files), tmp_path / "out", cwd=tmp_path)
        page = (tmp_path / "out/index.html").read_text().partition("What to reteach")[2]
        section = re.sub(r"<[^>]+>|\n", " ", page.partition("<h2")[0])
        return " ".join(section.split())

    machines_fault = {"a.py": right.replace("import numpy as np\n", lacking)}
    assert lessons(machines_fault) == "Nothing to go on: see who needs a look."
    shown = lessons({"b.py": part, "c.py": part, "d.py": ""})
    assert "3 students: no attempt in predict" in shown and "1 student: no attempt in cost" in shown
    assert "no_such_package" not in shown


def test_order_the_histogram_phones_and_going_back(desk, visit):
    download = {f"s{n}.py": work(min(n, 100)) for n in range(1, 121)}
    desk.batch(download)
    desk.batch(overrides="student,score,comment\ns2,104,Extra credit", mark_policy="cap = 105")
    page = visit(desk.out / "index.html")

    def students():
        return page.locator("#students td:first-child").all_text_contents()

    assert students() == [f"s{n}" for n in range(1, 121)]
    assert page.locator("#students td", has_text="Extra credit").is_visible()  # at 375 px
    assert "s2: 2 → 104." in page.inner_text("#changes + details")
    assert "100" in page.locator("figure svg text").all_text_contents()
    caption = page.inner_text("figcaption")
    assert (
        "8 from 0 to under 10, 10 from 10 to under 20" in caption
        and "22 with 100 or more" in caption
    )

    for _ in range(2):
        page.get_by_role("button", name="Mark").click()
    order, link = students(), page.locator("#students a", has_text="s17")
    link.scroll_into_view_if_needed()
    place = link.bounding_box()["y"]
    link.click()
    page.wait_for_url("**/report.html")
    page.go_back()
    assert students() == order and order[0] == "s2"
    assert abs(link.bounding_box()["y"] - place) < 2

    page.locator("#students a").nth(50).focus()
    page.keyboard.press("Enter")
    page.wait_for_url("**/report.html")
    page.go_back()
    assert page.evaluate("document.activeElement.textContent") == order[50]
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.textContent") == order[51]


# Six ways to multiply entry by entry, and then two rarer faults.
ENTRYWISE = [
    "h = sigmoid(X * theta)\nJ = -np.mean(y * np.log(h) + (1 - y) * np.log(1 - h))\nreturn J, X.T @ (h - y) / len(y)",
    "z = X * theta\np = sigmoid(z)\nJ = (-y @ np.log(p) - (1 - y) @ np.log(1 - p)) / y.size\nreturn J, X.T.dot(p - y) / y.size",
    "n = X.shape[0]\npr = sigmoid(theta * X)\nerr = pr - y\nreturn np.sum(-y * np.log(pr) - (1 - y) * np.log(1 - pr)) / n, np.dot(err, X) / n",
    "h = sigmoid(X * theta)\nJ = 0\nfor i in range(len(y)):\n    J += -y[i] * np.log(h[i]) - (1 - y[i]) * np.log(1 - h[i])\nreturn J / len(y), X.T @ (h - y) / len(y)",
    "z = np.multiply(X, theta)\nreturn np.mean(np.logaddexp(0, z) - y * z), (sigmoid(z) - y) @ X / len(y)",
    "J = -np.mean(y * np.log(sigmoid(X * theta)) + (1 - y) * np.log(1 - sigmoid(X * theta)))\nreturn J, X.T @ (sigmoid(X * theta) - y) / len(y)",
]  # fmt: skip
RARER = ["return undefined_cost, theta"] * 2 + [ENTRYWISE[0].replace("X * theta", "X @ theta").replace("X.T @", "X @")]  # fmt: skip


@linux_only
def test_one_slip_in_six_styles_is_the_first_lesson(tmp_path, visit):
    for number, body in enumerate(ENTRYWISE + RARER):
        code = "def cost_function(theta, X, y):\n" + textwrap.indent(body, "    ")
        save(tmp_path / "in", {f"s{number}.py": changed("ex2", code)})
    for _ in ("graded now", "read from the stored results"):
        batch(tmp_path / "in", tmp_path / "out", cwd=tmp_path)
        titles = visit(tmp_path / "out/index.html").locator("article h3").all_inner_texts()
        assert titles[0] == "6 students: X * theta in place of X @ theta, in cost_function"
        assert [title[0] for title in titles] == ["6", "2", "1"]
    for file in (tmp_path / "out/students/s0").iterdir():  # The repair is the answer.
        assert not re.search(
            r"X @ theta(?! >=| &gt;=)", file.read_text("utf-8")
        )  # but in `predict`


def test_with_no_repair_one_kind_of_error_is_one_lesson():
    messages = [
        "The shapes do not fit together at ex2.py, line 7: `y` is (5,) and `h` is (5, 2).",
        "The shapes do not fit together at My work (1).ipynb, cell 3, line 2: `p` is (4, 3).",
    ]
    summary = Summary()
    for student, message in zip("ab", messages, strict=True):
        check = StoredCheck("cost.J", "cost", "failed", message, None, None, False, "raised")
        functions = [StoredFunction("cost", 0, None, "")]
        summary.add(StoredResult(1, "graded", 0, "", "", [], student, checks=[check], functions=functions), {})  # fmt: skip
    assert [lesson.students for lesson in summary.lessons()] == [["a", "b"]]


LEFT_EDGES = """(element, words) => words.map(word => {
    const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), range = new Range()
    while (!texts.nextNode().data.includes(word));
    range.setStart(texts.currentNode, texts.currentNode.data.indexOf(word))
    range.setEnd(texts.currentNode, range.startOffset + word.length)
    return range.getBoundingClientRect().left
})"""


@pytest.mark.parametrize("name", ["مريم حسن", "דנה לוי"])
def test_a_right_to_left_name_does_not_turn_a_change_around(desk, visit, name):
    desk.batch({f"{name}.py": work(100)})
    desk.batch(overrides=f"student,score,comment\n{name},-20,{name}")
    page = visit(desk.out / "index.html", [(1100, "light")])
    before, after = page.locator("#changes + details li").evaluate(LEFT_EDGES, ["100", "80"])
    assert before < after
    assert direction.for_a_terminal(f"{name}: 100 → 80") == f"{name}\u200e: 100 → 80"


def test_a_late_report_says_when_the_work_came_and_was_due(desk, visit):
    desk.batch(
        {"ann.py": work(100)},
        late_policy="due = 2026-03-31 23:59\npercent per day = 10\ntime zone = Europe/London",
        extensions="student,due,submitted\nann,,2026-04-02 08:15 UTC",
    )
    shown = visit(desk.out / "students/ann/report.html").inner_text("main")
    assert "2 days late" in shown
    assert "Handed in on Thursday 2 April 2026, 09:15 (Europe/London, UTC+01:00)." in shown
    assert "Due on Tuesday 31 March 2026, 23:59 (Europe/London, UTC+01:00)." in shown


def test_losses_are_one_lesson_only_where_they_are_one_fault():
    losses = {
        "a": ("returned_none", "`cost` returned None."),
        "b": ("returned_none", "`computeCost` returned None."),
        "c": ("raised", "`m` is not defined."),
        "d": ("raised", "It divides by zero."),
        "e": (None, "`m` is not defined."),  # Earlier releases stored no reason.
    }
    summary = Summary()
    for student, (reason, message) in losses.items():
        check = StoredCheck("cost.value", "cost", "failed", message, None, None, False, reason)
        functions = [StoredFunction("cost", 0, None, "")]
        result = StoredResult(
            1, "graded", 0, "", "", [], student, checks=[check], functions=functions
        )
        summary.add(result, {})
    groups = {"".join(lesson.students) for lesson in summary.lessons()}
    assert groups == {"ab", "ce", "d"}


def test_a_notice_that_is_given_once_is_not_crowded_out(desk):
    rows = "".join(f"\nstranger{letter},50" for letter in "abcdefghijklmnopqrstuvwxyz")
    desk.batch({"ann.py": work(60), "zzz.pdf": "Notes."}, overrides=f"student,score{rows}")
    notices = desk.shown.partition("Notices:\n")[2].splitlines()
    assert notices[0].strip().startswith("zzz.pdf") and "7 more" in notices[20]
    assert "strangerz" in desk.page
