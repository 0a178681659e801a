"""Renders a student's Markdown as HTML in which nothing can run, be fetched or be followed."""

import html
import re
from functools import cache, lru_cache
from typing import Any
from xml.etree import ElementTree

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

_MOST_LINES = 500
_MOST_COLUMNS = 40
_LONGEST_FORMULA = 2000
_MACROS = re.compile(r"\\(?:re)?new(?:command|environment)|\\def|\\Declare")  # They can explode.
_BRACKETED = re.compile(r"\\\((.{1,2000}?)\\\)|\\\[(.{1,2000}?)\\\]")
_TAGS = re.compile(
    "math|m(i|n|o|text|space|row|frac|sqrt|root|style|padded|phantom|enclose|table|tr|td"
    "|sub|sup|subsup|under|over|underover)"
)
_ATTRIBUTES = re.compile(
    "accent|columnalign|display|displaystyle|fence|form|largeop|linethickness|mathvariant"
    "|movablelimits|notation|stretchy|width"
)


@lru_cache(64)
def rendered(text: str) -> Markup:
    """Render Markdown and LaTeX as safe HTML.

    Text with very many lines or table columns would be slow to parse, and is shown as it was typed.
    """
    lines = text.split("\n")
    if len(lines) > _MOST_LINES or any(line.count("|") > _MOST_COLUMNS for line in lines):
        return Markup("<pre>{}</pre>").format(text)  # Parsing it could take a minute.
    text = _BRACKETED.sub(_with_dollars, text)
    tokens = _markdown().parse(text)
    for token in tokens:
        if token.type.startswith("heading_"):  # They would pass for the page's own.
            token.tag = "p"
            token.attrs = {"class": "heading"} if token.nesting > 0 else {}
    return Markup(_markdown().renderer.render(tokens, _markdown().options, {}))


def _with_dollars(formula: re.Match[str]) -> str:
    """Rewrite a LaTeX formula with dollar signs, which the Markdown parser recognises.

    An inline formula becomes `$...$`, and a displayed one becomes `$$...$$`.
    """
    inline, displayed = formula.groups()
    return f"${inline.strip()}$" if inline else f"$${displayed}$$"


@cache
def _markdown() -> MarkdownIt:
    markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    markdown.disable(["link", "image", "autolink", "reference"])
    markdown.use(amsmath_plugin, renderer=lambda latex: _formula(latex, block=True))
    return markdown.use(
        dollarmath_plugin,
        allow_labels=False,
        allow_digits=False,
        double_inline=True,
        renderer=_dollar_formula,
    )


def _dollar_formula(latex: str, options: dict[str, Any]) -> str:
    return _formula(latex, block=options["display_mode"])


@lru_cache(256)
def _formula(latex: str, *, block: bool) -> str:
    """Convert LaTeX to MathML, keeping only harmless tags and attributes.

    The filtering is needed because the converting library copies the contents of some LaTeX
    commands, such as `href` and `style`, without checking them.
    """
    as_typed = f"<code>{escape(latex)}</code>"
    if len(latex) > _LONGEST_FORMULA or _MACROS.search(latex):
        return as_typed
    try:
        tree = convert_to_element(latex, display="block" if block else "inline")
        for node in tree.iter():
            if not _TAGS.fullmatch(node.tag):
                node.tag = "mrow"
            if node.text:
                node.text = html.unescape(node.text)
            node.attrib = {k: v for k, v in node.attrib.items() if _ATTRIBUTES.fullmatch(k)}
        return ElementTree.tostring(tree, encoding="unicode", short_empty_elements=False)
    except Exception:  # Its exceptions have no common base.
        return as_typed
