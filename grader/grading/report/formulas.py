"""Draws LaTeX as MathML, which browsers show with no script and no download."""

import re
from functools import cache
from typing import TYPE_CHECKING
from xml.etree import ElementTree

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
