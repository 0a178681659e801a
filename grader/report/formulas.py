"""Cuts a displayed formula into pieces that can wrap, which MathML cannot do by itself."""

from collections.abc import Iterable
from functools import lru_cache
from xml.etree import ElementTree

from markupsafe import Markup

_BETWEEN_TERMS = ("=", "+", "−", "←", "≈", "≤", "≥")
_LARGE = ("∑", "∏", "∫")
_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")


@lru_cache(64)
def wrapping(mathml: str) -> Markup:
    """`mathml` is the author's, and may hold several formulas."""
    plain = mathml.replace(' xmlns="http://www.w3.org/1998/Math/MathML"', "")
    try:
        formulas = ElementTree.fromstring(f"<all>{plain}</all>")
    except ElementTree.ParseError:
        return Markup(mathml)
    page = ""
    for formula in formulas:
        is_one_row = len(formula) == 1 and formula[0].tag == "mrow"
        page += '<div class="formula">'
        for term in _terms(formula[0] if is_one_row else formula):
            pieces = [f'<math displaystyle="true"><mrow>{one}</mrow></math>' for one in term if one]
            page += f"<span>{''.join(pieces)}</span>"
        page += "</div>"
    return Markup(page)


def _terms(parts: Iterable[ElementTree.Element]) -> list[list[str]]:
    """A term that is too wide by itself can break again, before a sum or some words."""
    terms, depth, previous = [[""]], 0, "="
    for part in parts:
        symbol = part.text or ""
        if depth == 0 and symbol in _BETWEEN_TERMS and previous not in _BETWEEN_TERMS:
            part.set("form", "infix")  # At the start of a piece it would lose its spacing.
            if len(terms) == len(terms[0]) == 1:  # The left side stays with the first term.
                terms[0].append("")
            else:
                terms.append([""])
        elif depth == 0 and (part.tag == "mtext" or part.findtext("mo") in _LARGE):
            terms[-1].append("")
        terms[-1][-1] += ElementTree.tostring(part, encoding="unicode", method="html")
        if depth == 0 and part.tag == "mspace" and part.get("width") in ("1em", "2em"):
            terms.append([""])
        depth += (symbol in _OPENING) - (symbol in _CLOSING)
        previous = symbol
    return terms
