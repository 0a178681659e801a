"""Puts a watched call into words: what each line made, and where things first went wrong."""

import ast

from grader.grading.feedback.rewriting.outline import Site, Statement
from grader.grading.feedback.watching import Look
from grader.result import TracedLine
from grader.runner.protocol import Sighting

_MOST_LINES = 80
_LONGEST_VALUE = 120  # characters
_CAUSES = {
    "Div": "a division by zero",
    "log": "the log of a number that is not positive",
    "sqrt": "the root of a negative number",
    "exp": "a number too large to hold",
}


def trace(look: Look) -> tuple[TracedLine, ...]:
    """In the order of the file. A line in a loop is there once, with its first and last values."""
    lines = []
    for statement in look.outline.statements.values():
        made = [_made(site.text, look.at(site)) for site in statement.made]
        if isinstance(statement.node, ast.Return) and statement.sites:
            made.append(_made("returns", look.at(statement.sites[-1])))
        if statement is look.raising and look.outcome.raised:
            made = [*filter(None, made), f"raises {look.outcome.raised.type[:80]}"]
        if any(made) or look.times(statement):
            times = max(1, look.times(statement))
            lines.append(TracedLine(statement.place, times, tuple(filter(None, made))))
    return tuple(lines[:_MOST_LINES])


def _made(name: str, sighting: Sighting | None) -> str:
    if not (sighting and sighting.values):
        return ""
    first, last = (sighting.values[end][:_LONGEST_VALUE] for end in (0, -1))
    values = first if first == last else f"{first}, and in the end {last}"
    return f"{name}: {values}"


def operands(look: Look) -> list[Site]:
    """Those of the operation that raised."""
    statement = look.raising
    seen = {site: at.last for site in statement.sites if (at := look.at(site))} if statement else {}
    if not (statement and seen):
        return []
    latest = max(seen, key=seen.__getitem__)
    if latest.parent:
        return [child for child in latest.parent.children if child in seen]
    value = look.outline.by_node.get(getattr(statement.node, "value", statement.node))
    return [site for site in (statement.target, value) if site and look.at(site)]


def shapes(look: Look) -> str:
    """Such as: `X` is (5, 2) and `h - y` is (5,)."""
    found = [(site, at.shape) for site in operands(look) if (at := look.at(site))]
    if len(found) == 1 and isinstance(found[0][0].node, ast.List | ast.Tuple):  # np.hstack([a, b])
        found = [(site, at.shape) for site in found[0][0].children if (at := look.at(site))]
    told = [f"`{site.written}` is {shape}" for site, shape in found if shape]
    if len(told) == 1:
        told += [f"`{site.written}` is one number" for site, shape in found if shape == ()][:1]
    return " and ".join(told[:4]) if len(told) > 1 else ""


def where_not_finite(look: Look) -> str:
    found = _first_not_finite(look)
    if found is None:
        return ""
    site, what = found
    function = getattr(site.node, "func", None)
    operation = getattr(function, "attr", None) or type(getattr(site.node, "op", None)).__name__
    cause = f", from {_CAUSES[operation]}" if operation in _CAUSES else ""
    return f"The first {what} is made at {site.place}, by `{site.written}`{cause}."


def _first_not_finite(look: Look) -> tuple[Site, str] | None:
    """The expression that first made a nan, or the inf that it came of."""
    seen = [(site, at) for site in look.outline.sites if (at := look.at(site))]
    made = [(site, at) for site, at in seen if not _is_given(site)]
    with_nan = [(at.nan, site) for site, at in made if at.nan]
    with_inf = [(at.inf, site) for site, at in made if at.inf and "inf" not in site.text]
    if with_nan:
        site = min(with_nan, key=lambda pair: pair[0])[1]
        if not (with_inf and any(at.inf for child in site.children if (at := look.at(child)))):
            return site, "nan"
    return (min(with_inf, key=lambda pair: pair[0])[1], "inf") if with_inf else None


def _is_given(site: Site) -> bool:
    return site in site.statement.function.parameters or (
        isinstance(site.node, ast.Name) and site not in site.statement.made
    )


def endless(look: Look) -> Statement | None:
    number = look.watched.endless
    is_real = number is not None and 0 <= number < len(look.outline.sites)
    return look.outline.sites[number or 0].statement if is_real else None
