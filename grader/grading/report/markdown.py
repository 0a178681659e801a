"""Parses Markdown that has LaTeX in it, as Jupyter does: the formulas are taken out first.

Otherwise Markdown would read their backslashes, asterisks and line starts as its own.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.token import Token

# Characters for private use, which stand in the text for a piece that was taken out.
_OPEN, _CLOSE = "\ue000", "\ue001"
_PLACEHOLDER = re.compile(f"{_OPEN}(\\d{{1,9}}){_CLOSE}")
# An inline formula may run on to the next line, unless that starts a list item, a row or the like.
_IN_A_PARAGRAPH = r"(?:\\.|[^\\$`\n]|\n(?![ \t]*(?:[\n|#]|(?:[-*]|\d+\.) [A-Za-z]{2})))"
# A dollar sign that is money: "$5 to $10", "$5 and $x$", "5$ each" or "cost ($)".
_PRICE = r"""
      \$(?=\d[^$\\^_=]{0,200}\$\d)
    | \$(?=\d[\d,.]*\s[^$\\^_=]{0,200}[A-Za-z]{2}\s\$)
    | (?<=\d)\$(?=[,.;]|\s[A-Za-z]{2})
    | \$(?=\))
"""
_OPEN_EMPHASIS = re.compile(r"(?<![^\s(])(\*\*?)[^\s*][^*\n]*$")
_REST_OF_BOLD = re.compile(r"\*\*[A-Za-z][\w ]*\w\*\*(?![\w(])")
_PIECE = re.compile(
    rf"""
      (?P<fence>^[ \t]*(?P<fence_mark>```+|~~~+)[^`\n]*\n.*?(?:^[ \t]*(?P=fence_mark)|\Z))
    | (?P<code>(?<!`)(?P<ticks>`+)(?!`)(?:[^\n]|\n(?!\n)){{1,1000}}?(?<!`)(?P=ticks)(?!`))
    | \$\$(?P<displayed>.{{1,4000}}?)\$\$
    | \\\\?\[(?P<bracketed>(?=[^\]]{{0,200}}?(?:\\[A-Za-z]|[=^_+<>])).{{1,4000}}?)\\\\?\]
    | (?P<environment>\\begin\{{(?P<name>[A-Za-z]+\*?)\}}.{{1,4000}}?\\end\{{(?P=name)\}})
    | \\\\?\((?P<parenthesised>.{{1,1000}}?)\\\\?\)
    | (?P<escape>\\.)
    | (?P<price>{_PRICE})
    | \$(?P<inline>{_IN_A_PARAGRAPH}{{1,1000}})\$
    # Python's signs, as in 2*3*4 and __init__, are no emphasis.
    | (?P<literal>(?<=[A-Za-z0-9α-ω)\]])\*\*?(?=[A-Za-z0-9α-ω(\[])|\b__[a-z]+__\b|{_OPEN})
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


class Formula(NamedTuple):
    """A formula in a text."""

    latex: str
    is_block: bool
    as_typed: str  # with its dollar signs


def parse(parser: MarkdownIt, text: str, draw: Callable[[Formula], str]) -> list[Token]:
    """Parse a text into markdown-it's tokens. `draw` gives the HTML for each formula."""
    pieces: list[Formula | str] = []

    def take_out(found: re.Match[str]) -> str:
        piece = _piece(found)
        if piece is None:
            return found[0]
        pieces.append(piece)
        return f"{_OPEN}{len(pieces) - 1}{_CLOSE}"

    tokens = parser.parse(_PIECE.sub(take_out, text))
    for token in tokens:
        _put_back(token, pieces, draw)
    return tokens


def _piece(found: re.Match[str]) -> Formula | str | None:
    """Return the formula or the literal text that was matched, or None if it is left in place."""
    start = found.start()
    line_so_far = found.string[max(start - 200, 0) : start].rpartition("\n")[2]
    block = found["displayed"] or found["bracketed"] or found["environment"]
    if latex := block or found["inline"] or found["parenthesised"]:
        if line_so_far.lstrip().startswith(">"):  # A quotation's signs are not "greater than".
            latex = re.sub(r"\n[ \t]*(?:> ?)+", "\n", latex)
        return Formula(latex, bool(block), found[0])
    opened = _OPEN_EMPHASIS.search(line_so_far)
    if (opened and opened[1] == found[0]) or _REST_OF_BOLD.match(found.string, start):
        return None  # It is emphasis after all, as in "the *k*th".
    return found["literal"]


def _put_back(token: Token, pieces: list[Formula | str], draw: Callable[[Formula], str]) -> None:
    """Replace a token's placeholders. In code, and in a link's address, a formula is as typed."""
    token.content = _as_typed(token.content, pieces)
    for name, value in token.attrs.items():
        if isinstance(value, str):
            plain = value.replace(quote(_OPEN), _OPEN).replace(quote(_CLOSE), _CLOSE)
            token.attrs[name] = _as_typed(plain, pieces)
    children: list[Token] = []
    for child in token.children or ():
        if child.type == "text" and token.type != "image":  # A picture's description is plain.
            children += _with_formulas(child.content, pieces, draw)
        else:
            _put_back(child, pieces, draw)
            children.append(child)
    if children:
        token.children = children


def _with_formulas(
    text: str, pieces: list[Formula | str], draw: Callable[[Formula], str]
) -> Iterator[Token]:
    """Split a run of text into tokens for its words, and for the HTML of its formulas."""
    start = 0
    for found in _PLACEHOLDER.finditer(text):
        piece = _piece_for(found, pieces)
        if isinstance(piece, Formula):
            yield Token("text", "", 0, content=_as_typed(text[start : found.start()], pieces))
            yield Token("html_inline", "", 0, content=draw(piece))
            start = found.end()
    yield Token("text", "", 0, content=_as_typed(text[start:], pieces))


def _as_typed(text: str, pieces: list[Formula | str]) -> str:
    def typed(found: re.Match[str]) -> str:
        piece = _piece_for(found, pieces)
        return piece.as_typed if isinstance(piece, Formula) else piece

    return _PLACEHOLDER.sub(typed, text)


def _piece_for(placeholder: re.Match[str], pieces: list[Formula | str]) -> Formula | str:
    index = int(placeholder[1])
    return pieces[index] if index < len(pieces) else placeholder[0]  # A text may spell one out.
