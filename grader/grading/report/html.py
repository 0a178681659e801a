"""Renders the templates. Everything is escaped unless a template says otherwise."""

import base64
import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache, lru_cache
from importlib import import_module
from typing import Any
from xml.etree import ElementTree

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from grader.files import BUNDLED
from grader.grading.report import svg, words
from grader.result import Result

_REPORT_TEMPLATES = (
    "report.html",
    "findings.html",
    "page.html",
    "complaint.html",
    "figure.html",
    "style.css",
)
_BETWEEN_TERMS = ("=", "+", "−", "←", "≈", "≤", "≥")
_LARGE = ("∑", "∏", "∫")
_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")
_CODE = re.compile(r"`([^`\n]+)`")


def report(
    result: Result,
    *,
    time: datetime | None = None,
    changes: str = "",
    marks: object = None,
    replay: Mapping[str, str] | None = None,
) -> str:
    """Render a student's whole report as HTML.

    `changes` is a sentence on how the marks have changed since the last run. `marks` is stored in
    the page, so that the next run can compare against it. `replay` maps a check's id to the text
    that tells how to repeat its failing call.
    """
    return framed(result, findings(result, changes, replay), time=time, marks=marks)


def findings(result: Result, changes: str = "", replay: Mapping[str, str] | None = None) -> str:
    """Render the section of a report that says what the checks found.

    `changes` is a sentence on how the marks have changed since the last run. `replay` says, by
    check id, how to repeat the failing call.
    """
    return render("findings.html", result=result, changes=changes, replay=replay or {})


def framed(
    result: Result,
    found: str,
    *,
    problem: str = "",
    adjustments: Sequence[object] = (),
    review: object = None,
    time: datetime | None = None,
    marks: object = None,
) -> str:
    """Render a whole report page around `found`, the HTML of the feedback.

    `result` supplies only the total scores. `problem` is a message to show if `found` is empty.
    `adjustments` are changes to the mark, such as a late penalty, and `review` is the marking done
    by hand. `marks` are the functions' scores, which are stored in the page so that the next report
    can say what has changed.
    """
    return render(
        "report.html",
        result=result,
        findings=Markup(found),
        problem=problem,
        adjustments=adjustments,
        review=review,
        time=time,
        marks=marks,
    )


def warm_up() -> None:
    """Load the modules and templates that a report needs, so that rendering it later is quick."""
    for module in ("contourpy", "numpy.ma"):
        import_module(module)
    for name in _REPORT_TEMPLATES:
        _environment().get_template(name)


def render(template: str, **values: Any) -> str:
    """Fill in a template from templates/, and replace any characters that cannot be printed."""
    return words.printable(_environment().get_template(template).render(**values))


@cache
def script(name: str) -> dict[str, str]:
    """Return a JavaScript file's text, and its hash for the page's Content Security Policy."""
    text = (BUNDLED / "templates" / name).read_text("utf-8")
    hashed = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
    return {"script": text, "script_hash": hashed}


@lru_cache(64)
def wrapping(mathml: str) -> Markup:
    """Split an author's MathML formulas into pieces, so that they can wrap on a narrow screen."""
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
            page += "<span>"
            for piece in filter(None, term):
                page += f'<math displaystyle="true"><mrow>{piece}</mrow></math>'
            page += "</span>"
        page += "</div>"
    return Markup(page)


def _terms(parts: Iterable[ElementTree.Element]) -> list[list[str]]:
    """Split a MathML formula into terms, and each term into pieces, so that it can wrap.

    Return a list of MathML strings for each term. A new term starts at a sign such as = or +.
    Within a term, a new piece starts at plain text or at a symbol such as ∑. The page breaks lines
    between terms, and between pieces only if a term is too wide.
    """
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
        if symbol in _OPENING:
            depth += 1
        elif symbol in _CLOSING:
            depth -= 1
        previous = symbol
    return terms


def _prose(text: str) -> Markup:
    """Escape a message for HTML, and wrap any text between backticks in `<code>`."""
    return Markup(_CODE.sub(r"<code>\1</code>", str(escape(text))))


def _name(name: str) -> Markup:
    """Escape a name, and let a long one wrap after its underscores and dots."""
    return Markup("<wbr>").join(re.split(r"(?<=[_.])(?=[^_.])", name))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(BUNDLED / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(prose=_prose, name=_name, points=words.points, wrapping=wrapping)
    environment.globals.update(svg=svg, words=words)
    return environment
