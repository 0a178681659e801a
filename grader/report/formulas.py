"""Cuts a displayed formula into pieces that can wrap, which MathML cannot do by itself."""

from functools import lru_cache

from markupsafe import Markup

_BREAK_BEFORE = ("=", "+", "−", "←", "≈", "≤", "≥")
_LARGE = ("∑", "∏", "∫")  # Each stays with what follows it.
_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")


@lru_cache(64)
def wrapping(mathml: str) -> Markup:
    """`mathml` is the author's, and may hold several formulas."""
    from xml.etree import ElementTree

    plain = mathml.replace(' xmlns="http://www.w3.org/1998/Math/MathML"', "")
    try:
        formulas = ElementTree.fromstring(f"<all>{plain}</all>")
    except ElementTree.ParseError:
        return Markup(mathml)
    lines = []
    for formula in formulas:
        pieces, depth, previous = [""], 0, "="
        for part in formula[0] if len(formula) == 1 and formula[0].tag == "mrow" else formula:
            symbol = part.text or ""
            if depth == 0 and symbol in _BREAK_BEFORE and previous not in _BREAK_BEFORE:
                part.set("form", "infix")  # At the start of a piece it would lose its spacing.
                pieces.append("")
            elif depth == 0 and (part.tag == "mtext" or part.findtext("mo") in _LARGE):
                pieces.append("")
            pieces[-1] += ElementTree.tostring(part, encoding="unicode", method="html")
            if depth == 0 and part.tag == "mspace" and part.get("width") in ("1em", "2em"):
                pieces.append("")
            depth += (symbol in _OPENING) - (symbol in _CLOSING)
            previous = symbol
        drawn = [f'<math displaystyle="true"><mrow>{one}</mrow></math>' for one in pieces if one]
        lines.append(f'<div class="formula">{"".join(drawn)}</div>')
    return Markup("".join(lines))
