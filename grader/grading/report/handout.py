"""Renders a handout's Markdown and LaTeX as one offline page."""

import base64
import mimetypes
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from grader.checks import course, key
from grader.checks.assignment import Assignment, Question
from grader.errors import GradeError
from grader.grading.report import html


def page(assignment: Assignment) -> str:
    """Render the assignment's handout, with its points, library rules and questions."""
    markdown = MarkdownIt().enable("table").use(dollarmath_plugin, renderer=_formula)
    tokens = markdown.parse(course.read_text(assignment.handout))
    try:
        for block in tokens:
            for token in block.children or ():
                if token.type == "image":
                    name = unquote(str(token.attrs["src"]))
                    token.attrs["src"] = _data_url(assignment.folder, name)
        content = markdown.renderer.render(tokens, markdown.options, {})
    except GradeError as error:
        raise GradeError(f"{assignment.handout}: {error}") from error
    return html.render(
        "handout.html",
        assignment=assignment,
        content=content,
        worth=_points_by_task(assignment),
        rules=_library_rules(assignment),
        prompts={
            name: _prompt(markdown, question) for name, question in assignment.questions.items()
        },
    )


def mathml(latex: str, *, block: bool) -> str:
    """Convert a LaTeX formula to MathML, or raise GradeError if it is not valid."""
    from latex2mathml.converter import convert

    try:
        return convert(latex, display="block" if block else "inline")
    except Exception as error:  # Its exceptions have no common base.
        raise GradeError(
            f"The formula {latex} is not valid LaTeX ({type(error).__name__})."
        ) from error


def _prompt(markdown: MarkdownIt, question: Question) -> str:
    try:
        return str(markdown.render(question.prompt))
    except GradeError as error:
        raise GradeError(f"{question.where}: {error}") from error


def _library_rules(assignment: Assignment) -> dict[tuple[str, bool], list[str]]:
    """Map each library rule to the names of the tasks that it applies to.

    A rule is given as `(title, is_forbidden)`. The list of names is empty if the rule applies to
    every task.
    """
    rules: dict[tuple[str, bool], list[str]] = {}
    for task in assignment.graded:
        for rule in assignment.library_rules(task).values():
            rules.setdefault((rule.title, rule.is_forbidden), []).append(task.name)
    for tasks in rules.values():
        if len(tasks) >= len(assignment.graded):
            tasks.clear()
    return rules


def _points_by_task(assignment: Assignment) -> dict[str, float]:
    """Return what each task is worth, including the private checks that only the key knows of."""
    try:
        private = key.read(assignment, current=False).withheld or {}
    except GradeError:  # There is none yet.
        private = {}
    return {
        task.name: sum(check.points for check in task.checks) + private.get(task.name, 0)
        for task in assignment.graded
    }


def _formula(latex: str, options: dict[str, Any]) -> str:
    drawn = mathml(latex, block=options["display_mode"])
    if not options["display_mode"]:
        return drawn
    pieces = html.wrapping(drawn)
    return f'<div class="wide" tabindex="0" role="group" aria-label="Formula">{pieces}</div>'


def _data_url(folder: Path, name: str) -> str:
    """Return a picture in the assignment's folder as a `data:` URL, so the page needs no files."""
    path, kind = (folder / name).resolve(), mimetypes.guess_type(name)[0] or ""
    if not (path.is_relative_to(folder) and path.is_file() and kind.startswith("image/")):
        raise GradeError(f"{name[:80]} is not a picture in the assignment's folder.")
    return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
