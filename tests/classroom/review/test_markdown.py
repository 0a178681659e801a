"""Students' Markdown and LaTeX, as a marker sees them."""

import pytest
from bs4 import BeautifulSoup

from grader.classroom.review.web.markdown import rendered


def shown(text):
    return BeautifulSoup(rendered(text), "html.parser")


def outside_formulas(page):
    for formula in page.find_all("math"):
        formula.replace_with("•")
    return " ".join(page.get_text().split())


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("A rate of 10$^{-3}$ would be safer, as $x$2 shows.", "A rate of 10• would be safer, as •2 shows."),
        ("So \\[ a = b \\] holds.", "So • holds."),
        ("So\n\\[\na = b\n+ c\n- d\n\\]\nholds.", "So • holds."),
        ("So\n$$\na\n=\nb\n$$\nholds.", "So • holds."),
        ("With $ x_1 * y_1 $ and \\( a_2 * b_2 \\).", "With • and •."),
        ("| $|x|$ | b |\n|-|-|\n| 1 | 2 |", "• b 1 2"),
        ("2*3*4 and x**2 + y**2 and (a)*(b)*(c) in __init__", "2*3*4 and x**2 + y**2 and (a)*(b)*(c) in __init__"),
        ("The *k*th, **L2**norm, **Answer**(a) and (a)**Yes**", "The kth, L2norm, Answer(a) and (a)Yes"),
        ("| cost ($) | gain ($) |\n|-|-|\n| 1 | 2 |", "cost ($) gain ($) 1 2"),
        ("Between 5$ and 10$ each, or $5 if $x$ is.", "Between 5$ and 10$ each, or $5 if • is."),
        ("- cost $5\n- cost $x$", "cost $5 cost •"),
        ("$2$ and $3$, $2 x$, $1 + 2$ or $0.5$ each", "• and •, •, • or • each"),
        ("It is *very* **bad**.", "It is very bad."),
        ("From $5 to $10, or \\$1 and \\$2.", "From $5 to $10, or $1 and $2."),
        ("See \\[1\\], and `$a$` or `b*c*d`.", "See [1], and $a$ or b*c*d."),
        ("```\n$a$\n```\n\n    $b$", "$a$ $b$"),
        ("Odd: $\\nosuch{x}$, and \ue0000\ue001 $y$.", "Odd: $\\nosuch{x}$, and \ue0000\ue001 •."),
    ],
)  # fmt: skip
def test_formulas_are_drawn_and_the_words_around_them_stay(typed, words):
    assert outside_formulas(shown(typed)) == words


@pytest.mark.parametrize("around", ["{}", "$${}$$", r"\begin{{equation}}{}\end{{equation}}"])
@pytest.mark.parametrize("name", ["aligned", "align", "align*", "split", "eqnarray", "cases"])
def test_aligned_lines_become_rows_without_their_ampersands(name, around):
    page = shown(around.format(rf"\begin{{{name}}} a &= b \\ c &= d \end{{{name}}}"))
    assert len(page.find_all("mtr")) == 2 and "&" not in page.get_text()


@pytest.mark.parametrize(
    "latex",
    [r"\text{learning_rate}", r"\text{if $x > {0}$}", r"\mbox{a} \tag{1}", r"\Large \mathbbm{1}", "(" * 200],
)  # fmt: skip
def test_what_jupyter_draws_is_drawn(latex):
    assert outside_formulas(shown(f"$${latex}$$")) == "•"


@pytest.mark.parametrize("latex", ["{" * 1900 + "}" * 1900, r"\def\a#1{\a{#1#1}}\a x"], ids=["deep", "growing"])  # fmt: skip
def test_a_formula_that_could_end_the_server_is_shown_as_typed(latex):
    assert shown(f"$${latex}$$").code.get_text() == f"$${latex}$$"


@pytest.mark.parametrize(
    ("typed", "drawn", "rows"),
    [
        ("> $$\n> a = b\n> $$", "a=b", 0),
        (r"\begin{equation}\label{eq:a} \textbf{J} = \texttt{x} \end{equation}", "J=x", 0),
        ("$95% > 90%$", "95%>90%", 0),
        (r"$\textstyle{x_i^2}$", "xi2", 0),
        (r"$$a=b \\[2pt] c=d$$", "a=bc=d", 2),
        (r"$$\begin{matrix}a\end{matrix} \\ b$$", "ab", 3),
    ],
)
def test_a_formula_gains_and_loses_nothing(typed, drawn, rows):
    formula = shown(typed).math
    assert (formula.get_text(), len(formula.find_all("mtr"))) == (drawn, rows)


@pytest.mark.parametrize("name", ["a<b", "</math></div><h1>X</h1>", "<textarea></textarea>", "<mi onclick='x'></mi>"])  # fmt: skip
def test_markup_in_an_operators_name_stays_text(name):
    typed = rf"$\operatorname{{{name}}}$"
    assert shown(typed).code.get_text() == typed


def test_each_paragraph_reads_in_its_own_direction():
    page = shown("SGD يتجاوز $a + b + c + d$ الحد الأدنى.\n\nIn English.\n\n- קצב גדול מדי")
    assert [block["dir"] for block in page.find_all(["p", "ul"])] == ["rtl", "ltr", "rtl"]
