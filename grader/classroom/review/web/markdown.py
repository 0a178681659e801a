"""Renders a student's Markdown as HTML in which nothing can run, be fetched or be followed."""

import re
from functools import cache, lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from grader.errors import GradeError
from grader.grading.report import direction, formulas, markdown

_MOST_LINES = 500
_MOST_COLUMNS = 40
# A macro can double the formula's length at each use.
_MACROS = re.compile(r"\\(?:(?:re)?new|provide)(?:command|environment)|\\[gex]?def|\\let\b|\\Decl")
_BLOCKS = ("paragraph", "heading", "bullet_list", "ordered_list", "blockquote", "table")


@lru_cache(64)
def rendered(text: str) -> Markup:
    """Render Markdown and LaTeX as safe HTML.

    Text with very many lines or table columns would be slow to parse, and is shown as it was typed.
    """
    lines = text.split("\n")
    if len(lines) > _MOST_LINES or any(line.count("|") > _MOST_COLUMNS for line in lines):
        return Markup("<pre>{}</pre>").format(text)  # Parsing it could take a minute.
    tokens = markdown.parse(_parser(), text, _drawn)
    for index, token in enumerate(tokens):
        if token.type.startswith("heading_"):  # They would pass for the page's own.
            token.tag = "p"
            token.attrs = {"class": "heading"} if token.nesting > 0 else {}
        if token.nesting > 0 and token.type.removesuffix("_open") in _BLOCKS:
            token.attrs["dir"] = direction.of(_words_in(tokens[index:]))
    return Markup(_parser().renderer.render(tokens, _parser().options, {}))


def _words_in(tokens: list[Token]) -> str:
    """Return the prose of the block that the first token opens, without its code and formulas."""
    words = []
    for token in tokens[1:]:
        if token.level <= tokens[0].level:
            break
        words += [child.content for child in token.children or () if child.type == "text"]
    return " ".join(words)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    return parser.disable(["link", "image", "autolink", "reference"])


def _drawn(formula: markdown.Formula) -> str:
    """Return a formula as MathML, or as it was typed if it cannot be drawn."""
    as_typed = f"<code>{escape(formula.as_typed)}</code>"
    if _MACROS.search(formula.latex):
        return as_typed
    try:
        drawn = formulas.mathml(formula.latex, block=formula.is_block)
    except GradeError:
        return as_typed
    # A colour could hide part of an answer, so the style sheet applies only a style's layout.
    return drawn.replace(' style="', ' data-style="')
