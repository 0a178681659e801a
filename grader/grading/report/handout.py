"""Renders a handout's Markdown and LaTeX as one offline page."""

import base64
import mimetypes
from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt

from grader.checks import course, key
from grader.checks.assignment import Assignment
from grader.errors import GradeError
from grader.grading.report import formulas, html, markdown
from grader.grading.report.markdown import Formula
from grader.grading.report.wrapping import wrapping


def page(assignment: Assignment, *, is_strict: bool = False) -> str:
    """Render the assignment's handout, with its points, library rules and questions.

    A formula that cannot be drawn is shown as it was typed. If `is_strict`, it raises GradeError.
    """
    draw = partial(_drawn, is_strict=is_strict)
    prompts = {}
    for name, question in assignment.questions.items():
        prompts[name] = _rendered(question.prompt, question.where, draw)
    text = course.read_text(assignment.handout)
    return html.render(
        "handout.html",
        assignment=assignment,
        content=_rendered(text, str(assignment.handout), draw, assignment.folder),
        worth=_points_by_task(assignment),
        rules=_library_rules(assignment),
        prompts=prompts,
    )


def _rendered(
    text: str, where: str, draw: Callable[[Formula], str], folder: Path | None = None
) -> str:
    """Render an author's Markdown, with any pictures in `folder`. An error begins with `where`."""
    parser = MarkdownIt().enable("table")
    try:
        tokens = markdown.parse(parser, text, draw)
        for block in tokens:
            for token in block.children or ():
                if folder and token.type == "image":
                    token.attrs["src"] = _data_url(folder, unquote(str(token.attrs["src"])))
    except GradeError as error:
        raise GradeError(f"{where}: {error}") from error
    return str(parser.renderer.render(tokens, parser.options, {}))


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


def _drawn(formula: Formula, *, is_strict: bool) -> str:
    try:
        drawn = formulas.mathml(formula.latex, block=formula.is_block)
    except GradeError:
        if is_strict:
            raise
        return f"<code>{escape(formula.as_typed)}</code>"
    if not formula.is_block:
        return drawn
    pieces = wrapping(drawn)
    return f'<span class="wide" tabindex="0" role="group" aria-label="Formula">{pieces}</span>'


def _data_url(folder: Path, name: str) -> str:
    """Return a picture in the assignment's folder as a `data:` URL, so the page needs no files."""
    path, kind = (folder / name).resolve(), mimetypes.guess_type(name)[0] or ""
    if not (path.is_relative_to(folder) and path.is_file() and kind.startswith("image/")):
        raise GradeError(f"{name[:80]} is not a picture in the assignment's folder.")
    return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
