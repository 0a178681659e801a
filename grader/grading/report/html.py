"""Renders the templates. Everything is escaped unless a template says otherwise."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from importlib import import_module
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from grader.files import BUNDLED
from grader.grading.report import direction, svg, words
from grader.grading.report.wrapping import wrapping
from grader.result import Result

_REPORT_TEMPLATES = (
    "report.html",
    "findings.html",
    "page.html",
    "complaint.html",
    "figure.html",
    "style.css",
)
_MARKED_CELL = re.compile("»[^»«\n]*«")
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
    lateness: str = "",
    review: object = None,
    time: datetime | None = None,
    marks: object = None,
) -> str:
    """Render a whole report page around `found`, the HTML of the feedback.

    `result` supplies only the total scores. `problem` is a message to show if `found` is empty.
    `adjustments` are changes to the mark, such as a late penalty. `lateness` says when late work
    came and was due, and `review` is the marking done by hand. `marks` are the functions' scores,
    which are stored in the page so that the next report can say what has changed.
    """
    return render(
        "report.html",
        result=result,
        findings=Markup(found),
        problem=problem,
        adjustments=adjustments,
        lateness=lateness,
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


def _prose(text: str) -> Markup:
    """Escape a message for HTML, and wrap any text between backticks in `<code>`."""
    with_code = _CODE.sub(r"<code>\1</code>", str(escape(text)))
    return Markup(direction.RIGHT_TO_LEFT_WORDS.sub(r"<bdi>\g<0></bdi>", with_code))


def _value(shown: str) -> Markup:
    """Escape a value for HTML, and highlight the cell of a table that is marked »like this«."""
    return Markup(_MARKED_CELL.sub(r"<mark>\g<0></mark>", str(escape(shown))))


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
    environment.filters.update(prose=_prose, name=_name, value=_value, wrapping=wrapping)
    environment.filters.update(points=words.points, direction=direction.of)
    environment.globals.update(svg=svg, words=words)
    return environment
