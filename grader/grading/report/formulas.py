"""Draws LaTeX as MathML, which browsers show with no script and no download."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from markupsafe import Markup

from grader.errors import GradeError

if TYPE_CHECKING:
    from math_core import LatexToMathML

# The converter recurses at each command or brace, and has to fit in a thread's stack of 1 MB.
_MOST_COMMANDS_AND_BRACES = 400
# People write for MathJax, in Jupyter and Colab, and it knows some commands that math-core lacks.
_IGNORED = "tiny scriptsize footnotesize small normalsize large Large LARGE huge Huge"
_MACROS = {
    "mbox": r"\text{#1}",
    "hbox": r"\text{#1}",
    "mathbbm": r"\mathbb{#1}",
    "mathds": r"\mathbb{#1}",
    "substack": r"\begin{subarray}{c}#1\end{subarray}",
    "tag": r"\qquad\text{(#1)}",
    "ref": r"\text{#1}",
    "eqref": r"\text{(#1)}",
} | dict.fromkeys(_IGNORED.split(), "")
_RESPELLINGS = (
    (r"\\(begin|end)\s*\{(?:align|split|flalign)\*?\}", r"\\\1{aligned}"),
    (r"\\(begin|end)\s*\{(?:gather|multline)\*?\}", r"\\\1{gathered}"),
    (r"\\(?:begin|end)\s*\{(?:equation|displaymath)\*?\}", ""),
    (r"\\nonumber|\\notag|\\label\s*\{[^{}]*\}", ""),  # Equations are not numbered.
    (r"\\begin\s*\{eqnarray\*?\}", r"\\begin{array}{rcl}"),
    (r"\\end\s*\{eqnarray\*?\}", r"\\end{array}"),
    (r"(\\hspace\{[\d.]+)pc\}", r"\1em}"),
    (r"\\\\\s*\[[-\d.]+\s*[a-z]{2}\]", r"\\\\"),  # extra space between two lines
    (r"(\d ?)%", r"\1\\%"),  # It would begin a comment, and hide the rest of the line.
)
_TEXT = re.compile(r"\\(text(?:bf|it|rm|sf|tt|normal)?|mbox)\s*\{((?:[^{}]|\{[^{}]*\})*)\}")
_ENVIRONMENT = re.compile(r"\\begin\s*\{(\w+\*?)\}.*?\\end\s*\{\1\}", re.DOTALL)
_TAGS = re.compile(
    "math|m(i|n|o|text|space|row|frac|sqrt|root|style|padded|phantom|enclose|table|tr|td"
    "|sub|sup|subsup|under|over|underover|multiscripts|prescripts)|b|i|em|code|span"
)
_ATTRIBUTES = re.compile(
    "accent(under)?|class|columnspan|depth|display(style)?|form|height|largeop|linethickness"
    "|[lr]space|mathvariant|(min|max)size|movablelimits|notation|scriptlevel|stretchy|style"
    "|symmetric|voffset|width"
)
_BETWEEN_TERMS = ("=", "+", "−", "←", "≈", "≤", "≥")
_LARGE = ("∑", "∏", "∫")
_OPENING, _CLOSING, _BARS = ("(", "[", "{"), (")", "]", "}"), ("‖", "|")


def mathml(latex: str, *, block: bool) -> str:
    """Convert a LaTeX formula to MathML, or raise GradeError if it cannot be drawn."""
    from math_core import LatexError

    respelt = _respelt(latex)
    if len(re.findall(r"\\[A-Za-z]|\{", respelt)) > _MOST_COMMANDS_AND_BRACES:
        raise GradeError(f"The formula {latex:.40}… is too long. Split it in two.")
    try:
        drawn = _converter().convert_with_local_state(respelt, displaystyle=block)
    except LatexError as error:
        said = f"The formula {latex} is not valid LaTeX, or has a command that cannot be drawn."
        raise GradeError(f"{said} {str(error).partition(': ')[2]}") from error
    return _only_mathml(drawn, latex)


def _only_mathml(drawn: str, latex: str) -> str:
    r"""Return the converter's output written afresh, or raise GradeError if it holds other markup.

    The converter copies some text as it is, such as the name in `\operatorname{…}`.
    """
    refusal = GradeError(f"The formula {latex} has a `<` or an `&` where it cannot be drawn.")
    try:
        tree = ElementTree.fromstring(drawn)
    except ElementTree.ParseError as error:
        raise refusal from error
    for element in tree.iter():
        if not (_TAGS.fullmatch(element.tag) and all(map(_ATTRIBUTES.fullmatch, element.attrib))):
            raise refusal
    return ElementTree.tostring(tree, encoding="unicode", short_empty_elements=False)


@cache
def _converter() -> "LatexToMathML":
    from math_core import LatexToMathML

    return LatexToMathML(macros=_MACROS, fancy_error=False, allow_unreliable_rendering=True)


def _respelt(latex: str) -> str:
    """Rewrite what MathJax accepts and math-core does not, in a form that looks the same."""
    for pattern, replacement in _RESPELLINGS:
        latex = re.sub(pattern, replacement, latex)
    latex = _TEXT.sub(_as_plain_text, latex)
    if "\\\\" in _ENVIRONMENT.sub("", latex):  # Its lines would be run together.
        return rf"\begin{{gathered}}{latex}\end{{gathered}}"
    return latex


def _as_plain_text(text: re.Match[str]) -> str:
    r"""Escape signs such as `_` in a `\text{…}`, and move any `$formula$` out of it."""
    command, pieces = text[1], re.split(r"(?<!\\)\$", text[2])
    for index in range(0, len(pieces), 2):
        words = re.sub(r"(?<!\\)([_%#&])", r"\\\1", pieces[index])
        words = re.sub(r"(?<!\\)\^", "ˆ", words)
        pieces[index] = f"\\{command}{{{words}}}"
    return "{" + "".join(pieces) + "}" if pieces[1:] else pieces[0]


@lru_cache(64)
def wrapping(formulas: str) -> Markup:
    """Split MathML formulas into nested spans, so that they can wrap on a narrow screen.

    The page breaks a line between two equations if it can. Failing that, it breaks between terms,
    and only then between the pieces of one term.
    """
    plain = formulas.replace(' xmlns="http://www.w3.org/1998/Math/MathML"', "")
    try:
        parsed = ElementTree.fromstring(f"<all>{plain}</all>")
    except ElementTree.ParseError:
        return Markup(formulas)
    page = ""
    for formula in parsed:
        is_one_row = len(formula) == 1 and formula[0].tag == "mrow"
        page += '<span class="formula">'
        for equation in _equations(formula[0] if is_one_row else formula):
            page += '<span class="equation">'
            for term in _terms(equation):
                pieces = [f'<math displaystyle="true"><mrow>{one}</mrow></math>' for one in term]
                page += f"<span>{''.join(pieces)}</span>"
            page += "</span>"
        page += "</span>"
    return Markup(page)


def _equations(parts: Iterable[Element]) -> list[list[Element]]:
    r"""Split a formula at each `\quad` or `\qquad` that is outside brackets."""
    equations: list[list[Element]] = [[]]
    for part, is_outside in _outside_brackets(parts):
        if is_outside and part.tag == "mspace" and part.get("width") in ("1em", "2em"):
            equations.append([])
        else:
            equations[-1].append(part)
    return [equation for equation in equations if equation]


def _terms(parts: Iterable[Element]) -> list[list[str]]:
    """Split an equation into terms, and each term into pieces of MathML.

    A term starts at a sign such as = or +. A piece starts at plain text, or at a symbol such as ∑.
    """
    terms, previous = [[""]], "="
    for part, is_outside in _outside_brackets(parts):
        symbol = part.text or ""
        if is_outside and symbol in _BETWEEN_TERMS and previous not in _BETWEEN_TERMS:
            part.set("form", "infix")  # At the start of a piece it would lose its spacing.
            if len(terms) == len(terms[0]) == 1:  # The left side stays with the first term.
                terms[0].append("")
            else:
                terms.append([""])
        elif is_outside and (part.tag == "mtext" or part.findtext("mo") in _LARGE):
            terms[-1].append("")
        terms[-1][-1] += ElementTree.tostring(part, encoding="unicode", method="html")
        previous = symbol
    return [list(filter(None, term)) for term in terms]


def _outside_brackets(parts: Iterable[Element]) -> Iterator[tuple[Element, bool]]:
    """Yield each part of a formula, and whether it begins outside all brackets and norm bars."""
    depth = 0
    open_bars: set[str] = set()
    for part in parts:
        yield part, depth == 0 and not open_bars
        for operator in part.iter("mo"):
            if operator.text in _OPENING:
                depth += 1
            elif operator.text in _CLOSING:
                depth -= 1
            elif operator.text in _BARS and depth == 0:  # In P(y | x), it has no partner.
                open_bars ^= {operator.text}
