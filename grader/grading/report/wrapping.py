"""Splits a displayed formula into parts, so that it can wrap on a narrow screen."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from markupsafe import Markup

_BETWEEN_TERMS = ("=", "+", "−", "←", "≈", "≤", "≥")
_LARGE = ("∑", "∏", "∫")
_OPENING, _CLOSING, _BARS = ("(", "[", "{"), (")", "]", "}"), ("‖", "|")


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
