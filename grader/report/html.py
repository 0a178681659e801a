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
from grader.report import formulas, svg, words
from grader.result import Result

_CODE = re.compile(r"`([^`\n]+)`")


def _prose(text: str) -> Markup:
    return Markup(_CODE.sub(r"<code>\1</code>", str(escape(text))))


def _name(name: str) -> Markup:
    """A long one may then wrap between its words."""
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
    environment.filters.update(
        prose=_prose, name=_name, points=words.points, wrapping=formulas.wrapping
    )
    environment.globals.update(svg=svg, words=words)
    return environment


def warm_up() -> None:
    """Get ready to render a report, while there is something else to wait for."""
    for module in ("contourpy", "numpy.ma"):
        import_module(module)
    for name in (
        "report.html",
        "findings.html",
        "page.html",
        "complaint.html",
        "figure.html",
        "style.css",
    ):
        _environment().get_template(name)


def render(template: str, **values: Any) -> str:
    return words.printable(_environment().get_template(template).render(**values))


@cache
def script(name: str) -> dict[str, str]:
    """A page's one script, and the hash by which its policy lets that and nothing else run."""
    text = (BUNDLED / "templates" / name).read_text("utf-8")
    hashed = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
    return {"script": text, "script_hash": hashed}


def report(
    result: Result,
    *,
    time: datetime | None = None,
    changes: str = "",
    marks: object = None,
    replay: Mapping[str, str] | None = None,
) -> str:
    """`marks` are kept for the next run to read, and `replay` has, by check, how to call again."""
    return framed(result, findings(result, changes, replay), time=time, marks=marks)


def findings(result: Result, changes: str = "", replay: Mapping[str, str] | None = None) -> str:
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
    """A whole page. `found` comes from `findings`, and only the totals of `result` are read."""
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
