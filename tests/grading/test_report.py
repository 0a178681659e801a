import re

import numpy as np
import pytest
from msgspec.structs import replace

from grader import Plot
from grader.checks import course
from grader.grading.report import handout, html
from grader.result import Figure
from tests.support import ASSIGNMENTS, EXAMPLES, ROOT, changed, linux_only, reference, run, save

PLOTS = {"ex1": 3, "ex2": 1, "ex2_reg": 3, "ex3": 2}
EVERY_LOOK = [(width, scheme) for width in (1100, 375) for scheme in ("light", "dark")]


def work(name, state):
    if state == "untouched":
        return (ROOT / f"assignments/{name}/{name}.py").read_text("utf-8")
    return (
        reference(name).replace("X.T @ (", "1.5 * X.T @ (")
        if state == "failing"
        else reference(name)
    )


def page_of(result, folder):
    return save(folder, {"report.html": html.report(result)}) / "report.html"


@pytest.mark.parametrize("looks", [None, pytest.param(EVERY_LOOK, marks=pytest.mark.slow)])
@pytest.mark.parametrize("state", ["passing", "failing", "untouched"])
@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_report(grade, visit, tmp_path, name, state, looks):
    # axe-core takes seconds a page, so the quick run gives it each assignment and each state once.
    sampled = state == "failing" or name == "ex2"
    in_turn = [EVERY_LOOK[ASSIGNMENTS.index(name)]] if sampled else []
    page = visit(page_of(grade(name, work(name, state)), tmp_path), looks or in_turn)
    pictures = page.locator("figure > svg[role=img]").count()
    assert page.locator("script").count() == 0
    if state == "passing":
        assert pictures == PLOTS[name] and "100/100" in page.inner_text(".score")
    elif state == "failing":
        assert pictures > PLOTS[name] and "Fix this first" in page.inner_text("main")
        assert page.locator(".first .formula").count() == (1 if name == "ex1" else 2)
        assert "1.5 * X.T" in page.locator(".first .whole mark").first.inner_text()
    else:
        assert pictures == 0 and page.locator("article").count() == 1


def test_a_broken_given_function_is_shown_in_place_of_its_caller(grade, visit, tmp_path):
    result = grade("ex2_reg", changed("ex2_reg", "def sigmoid(z):\n    return 1 / (1 + np.exp(z))"))
    page = visit(page_of(result, tmp_path), [])
    assert page.locator(".first .whole code").all_inner_texts() == [
        "def sigmoid(z):",
        "    return 1 / (1 + np.exp(z))",
    ]
    assert page.locator(".first .whole mark code").all_inner_texts() == [
        "    return 1 / (1 + np.exp(z))"
    ]
    assert "λ" not in "".join(page.locator(".first math").all_text_contents())


@pytest.mark.parametrize(
    "code",
    [
        "def own():\n    return 1 / 0\ndef predict(theta, X):\n    return own()",
        "def predict(theta, X):\n" + "    X = X + 0\n" * 200 + "    return 1 / 0",
    ],
    ids=["in a helper", "past the end of the listing"],
)
def test_the_line_at_fault_is_marked_wherever_it_is(grade, visit, tmp_path, code):
    page = visit(page_of(grade("ex2", changed("ex2", code)), tmp_path), [])
    assert page.locator(".first .whole mark code").all_inner_texts() == ["    return 1 / 0"]


@linux_only
def test_markup_stays_text(grade, visit, tmp_path):
    markup = "<img src=x onerror=alert(1)><!--/adjustments--></pre>`<b>`"
    source = changed(
        "ex2", f"def predict(theta, X):\n    print('{markup}')\n    raise ValueError('{markup}')"
    )
    page = visit(page_of(grade("ex2", {"<b onclick=x>.py": source}), tmp_path))
    assert page.locator("img, b").count() == 0
    assert page.inner_text("body").count("<img src=x onerror=alert(1)>") >= 3
    assert "<b onclick=x>.py" in page.inner_text("body")


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e308, -1e-320, 0.0])
def test_absurd_numbers_never_break_a_figure(grade, visit, tmp_path, value):
    mixed, same = np.array([value, 1, -value]), np.full(3, value)
    plots = (
        Plot("a").points(mixed, same).line(same, mixed, "line"),
        Plot("b").contours([0, 1, 2], [0, 1, 2], np.array([mixed, same, mixed]), [0, value]),
        Plot("c").bars("abc", mixed).bars("abc", same),
        Plot("d").matrix([mixed]),
        Plot("e").images([[mixed]], ["x"]),
        Plot("f").line([], []),
        Plot("g").images(np.zeros((0, 8, 8)), []),
    )
    result = grade("ex2", reference("ex2"), only="sigmoid")
    result = replace(
        result, functions=(replace(result.functions[0], figures=(Figure("F", plots),)),)
    )
    path = page_of(result, tmp_path)
    assert not re.search(r'="[^"]*(nan|inf)\b', path.read_text("utf-8"))
    assert visit(path, []).locator("figure").count() == len(plots)


def test_a_diverging_descent_is_still_drawn(grade):
    result = grade("ex1", reference("ex1").replace("theta - alpha *", "theta + 1000 * alpha *"))
    assert "Your descent on the penguins" in html.report(result)


def test_handout(visit, tmp_path):
    run("init", "ex2_reg", cwd=tmp_path)
    page = visit(tmp_path / "ex2_reg-handout.html")
    assert page.locator(".formula").count() == 3 and "$" not in page.inner_text("main")
    rows = [row.split() for row in page.locator("table tbody tr").all_inner_texts()]
    assert [(row[0], row[-1]) for row in rows] == [
        ("cost_function_reg", "75"),
        ("predict", "25"),
        ("gradient_descent_reg", "10"),
    ]


CUT_OFF = """() => [...document.querySelectorAll("math")].filter(math => {
    const box = math.getBoundingClientRect(), room = math.closest(".wide, main").getBoundingClientRect()
    return box.right > room.right + 1 || box.left < room.left - 1
}).map(math => math.textContent)"""
# A word that could fit on a line, and is on two.
BROKEN_WORDS = """() => {
    const found = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT)
    while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/\\b\\w{2,24}\\b/g)) {
        const range = new Range()
        range.setStart(texts.currentNode, word.index)
        range.setEnd(texts.currentNode, word.index + word[0].length)
        if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) found.push(word[0])
    }
    return found
}"""


def on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    return page


@pytest.mark.parametrize("name", ["ex2_reg", "ex1", "ex2", "ex3"])
def test_on_a_phone_nothing_is_cut_off_or_broken(grade, visit, tmp_path, name):
    assignment = course.load(name, ROOT)
    wrong = re.sub(r"(?m)^    return ", "    return None, None  # ", reference(name))
    save(tmp_path, {"handout.html": handout.page(assignment)})
    for path in (tmp_path / "handout.html", page_of(grade(name, wrong), tmp_path)):
        page = on_a_phone(visit(path, []))
        assert page.locator(".formula").count() > 1
        assert page.evaluate(CUT_OFF) == [] and page.evaluate(BROKEN_WORDS) == []


def test_the_faulty_line_comes_first_and_its_clues_on_request(grade, visit, tmp_path):
    result = grade("ex1", reference("ex1").replace("theta - alpha *", "theta - alpha +", 1))
    page = on_a_phone(visit(page_of(result, tmp_path), []))
    page.reload()  # with everything closed
    line = page.locator("mark").first
    assert "theta - alpha +" in line.inner_text()
    assert line.bounding_box()["y"] + line.bounding_box()["height"] < 640
    page.click("table a:has-text('gradient_descent') >> nth=0")
    assert 0 <= page.locator(".first .message").bounding_box()["y"] < 200
    part, kind = page.locator(".suspect u").first, page.get_by_text("An operator may be").first
    assert not part.is_visible()
    page.get_by_text("Which part of the line?").first.click()
    assert part.inner_text().startswith("theta - alpha +") and not kind.is_visible()
    page.get_by_text("What kind of slip?").first.click()
    assert kind.is_visible()


def test_blocked_is_explained_wherever_it_stands(grade):
    result = grade("ex3", changed("ex3", "def one_vs_all(X, y, num_labels, lambda_):\n    pass"))
    checks = tuple(replace(check, status="blocked") for check in result.checks)
    page = html.report(replace(result, checks=checks))
    assert page.count("</span> blocked</span>") == page.count("once another function works") > 3


def test_a_wrong_value_an_error_and_an_endless_loop_each_have_a_word_and_a_look(
    grade, visit, tmp_path
):
    faults = """
        def sigmoid(z):
            return 1 / (1 + np.exp(z))
        def cost_function(theta, X, y):
            while True: pass
        def predict(theta, X):
            return 1 / 0
    """
    page = visit(page_of(grade("ex2", changed("ex2", faults), seconds=0.5), tmp_path), EVERY_LOOK)
    for where in ("main > table >> nth=0 >> .status", "article .status"):
        statuses = page.locator(where)
        assert statuses.all_inner_texts() == ["✗ failed", "∞ out of time", "↯ raised an error"]
        assert (
            len(set(statuses.evaluate_all("all => all.map(s => getComputedStyle(s).color)"))) == 3
        )
    borders = "all => all.map(card => getComputedStyle(card).borderLeftStyle)"
    assert len(set(page.locator("article").evaluate_all(borders))) == 3


@pytest.mark.parametrize(("helper", "cards"), [("return 1.0 + np.sum(X @ theta - y)", 2), ("while True: pass", 1)])  # fmt: skip
def test_an_endless_loop_behind_another_fault_has_a_card(grade, helper, cards):
    faults = f"""
        def compute_cost(X, y, theta):
            {helper}
        def gradient_descent(X, y, theta, alpha, num_iters):
            while num_iters:
                cost = compute_cost(X, y, theta)
    """
    only = ["compute_cost", "gradient_descent"]
    result = grade("ex1", changed("ex1", faults), only=only, seconds=0.5)
    if cards == 2:
        assert result.complaints()[-1].status == "timeout"
    assert [check.function for check in result.complaints()] == only[:cards]


def test_on_a_phone_a_table_scrolls_and_keeps_its_rows_whole(example, visit, tmp_path):
    result = example("frames")('transform("median")', 'transform("max")')
    page = on_a_phone(visit(page_of(result, tmp_path), [(360, "dark")]))
    tables = page.locator(".values pre", has_text="species")
    lines = "pre => (pre.clientHeight - 19.2) / parseFloat(getComputedStyle(pre).lineHeight)"
    assert tables.count() >= 2 and page.locator(".rows mark").count() >= 2
    for table in tables.all():
        assert round(table.evaluate(lines)) == len(table.inner_text().splitlines())
    page.set_viewport_size({"width": 240, "height": 640})
    assert tables.first.evaluate("pre => pre.parentNode.scrollWidth > pre.parentNode.clientWidth")


BARS = """all => all.filter(one => one.textContent == "‖").map(bar => Math.round(bar.getBoundingClientRect().height))"""
IS_ON_ONE_LINE = """all => all.map(equation => {
    const boxes = [...equation.querySelectorAll("math")].map(math => math.getBoundingClientRect())
    return boxes.every((box, index) => index == 0 || box.left >= boxes[index - 1].right - 1)
})"""


@pytest.mark.parametrize(
    ("folder", "name", "bars", "equations"),
    [("questions", "rates", 2, 2), ("network", "backprop", 2, 1), ("course", "optimisers", 0, 5)],
)
def test_a_handout_has_even_norm_bars_and_breaks_between_equations(
    visit, tmp_path, folder, name, bars, equations
):
    assignment = course.load(name, EXAMPLES.parent / folder)
    save(tmp_path, {"handout.html": handout.page(assignment)})
    page = on_a_phone(visit(tmp_path / "handout.html", [(360, "light")]))
    heights = page.locator("mo").evaluate_all(BARS)
    assert len(heights) == bars and len(set(heights)) <= 1
    assert page.locator(".equation").evaluate_all(IS_ON_ONE_LINE) == [True] * equations
