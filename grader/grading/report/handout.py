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


def mathml(latex: str, *, block: bool) -> str:
    from latex2mathml.converter import convert

    try:
        return convert(latex, display="block" if block else "inline")
    except Exception as error:  # Its exceptions have no common base.
        raise GradeError(
            f"The formula {latex} is not valid LaTeX ({type(error).__name__})."
        ) from error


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
    return html.render(
        "handout.html",
        assignment=assignment,
        content=content,
        worth=_worth(assignment),
        rules=_rules(assignment),
        prompts={name: _prompt(markdown, one) for name, one in assignment.questions.items()},
    )


def _prompt(markdown: MarkdownIt, question: Question) -> str:
    try:
        return str(markdown.render(question.prompt))
    except GradeError as error:
        raise GradeError(f"{question.where}: {error}") from error


def _rules(assignment: Assignment) -> dict[tuple[str, bool], list[str]]:
    """The tasks that each applies to, by its title and whether it forbids. None stands for all."""
    rules: dict[tuple[str, bool], list[str]] = {}
    for task in assignment.graded:
        for rule in assignment.library_rules(task).values():
            rules.setdefault((rule.title, rule.is_forbidden), []).append(task.name)
    return {rule: tasks * (len(tasks) < len(assignment.graded)) for rule, tasks in rules.items()}


def _worth(assignment: Assignment) -> dict[str, float]:
    """With the points of private checks, which only the key knows of."""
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


def _embedded(folder: Path, name: str) -> str:
    path, kind = (folder / name).resolve(), mimetypes.guess_type(name)[0] or ""
    if not (path.is_relative_to(folder) and path.is_file() and kind.startswith("image/")):
        raise GradeError(f"{name[:80]} is not a picture in the assignment's folder.")
    return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
