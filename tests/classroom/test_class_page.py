import re

from grader.classroom.batch.outputs import Summary
from grader.classroom.batch.student_results import StoredCheck, StoredFunction, StoredResult
from tests.classroom.conftest import work
from tests.support import batch, linux_only, reference, save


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
        return page.locator("#students td:first-child").all_inner_texts()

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
        summary.add(
            StoredResult(1, "graded", 0, "", "", [], student, checks=[check], functions=functions)
        )
    groups = {"".join(lesson.students) for lesson in summary.lessons()}
    assert groups == {"ab", "ce", "d"}


def test_a_notice_that_is_given_once_is_not_crowded_out(desk):
    rows = "".join(f"\nstranger{letter},50" for letter in "abcdefghijklmnopqrstuvwxyz")
    desk.batch({"ann.py": work(60), "zzz.pdf": "Notes."}, overrides=f"student,score{rows}")
    notices = desk.shown.partition("Notices:\n")[2].splitlines()
    assert notices[0].strip().startswith("zzz.pdf") and "7 more" in notices[20]
    assert "strangerz" in desk.page
