"""A handout's Markdown as one offline page."""

import base64
import mimetypes
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from grader import course
from grader.authoring.assignment import Assignment
from grader.authoring.formula import mathml
from grader.errors import GradeError
from grader.report import html


def page(assignment: Assignment) -> str:
    markdown = MarkdownIt().enable("table").use(dollarmath_plugin, renderer=_formula)
    tokens = markdown.parse(course.read_text(assignment.handout))
    try:
        for token in (child for block in tokens for child in block.children or ()):
            if token.type == "image":
                token.attrs["src"] = _embedded(assignment.folder, unquote(str(token.attrs["src"])))
        content = markdown.renderer.render(tokens, markdown.options, {})
    except GradeError as error:
        raise GradeError(f"{assignment.handout}: {error}") from error
    title = f"{assignment.name}: {assignment.title}"
    return html.render("handout.html", title=title, content=content)


def _formula(latex: str, options: dict[str, Any]) -> str:
    drawn = mathml(latex, block=options["display_mode"])
    scrolling = f'<div class="wide" tabindex="0" role="group" aria-label="Formula">{drawn}</div>'
    return scrolling if options["display_mode"] else drawn


def _embedded(folder: Path, name: str) -> str:
    path, kind = (folder / name).resolve(), mimetypes.guess_type(name)[0] or ""
    if not (path.is_relative_to(folder) and path.is_file() and kind.startswith("image/")):
        raise GradeError(f"{name[:80]} is not a picture in the assignment's folder.")
    return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
