"""Finds where statements begin in code that may not parse, in one pass."""

import re
from collections.abc import Iterator, Sequence

_TOKEN = re.compile(r"""#|\"\"\"|'''|"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|[][(){}]""")
_CLOSERS = {quote: re.compile(rf"(?:[^\\]|\\.)*?{quote}") for quote in ('"""', "'''")}
# No bracket can hold these, so one that is still open was never closed.
_STATEMENT = re.compile(
    r"\s*(?:def|class|import|return|try|except|finally|while|with|pass|del|global|assert)\b"
)
# IPython's `%magic`, `!command` and `?help`, perhaps assigned to something.
MAGIC = re.compile(r"([ \t]*)(?:(\w[\w.,\[\] ]*)=[ \t]*)?(%%?(?=[A-Za-z])|!!?|\?\??)")


def logical_starts(lines: Sequence[str], first: int = 0) -> Iterator[int]:
    """The lines that are not blank, a comment, or part of a string or a bracket from above."""
    depth, quote, continued, in_magic = 0, "", False, False
    for index in range(first, len(lines)):
        line = lines[index]
        if depth and not quote and _STATEMENT.match(line):
            depth = 0
        if not (depth or quote or continued):
            in_magic = bool(MAGIC.match(line))
            if line.lstrip()[:1] not in ("", "#"):
                yield index
        in_comment = False
        if not in_magic:
            depth, quote, in_comment = _scan(line, depth, quote)
        continued = line.endswith("\\") and not in_comment


def _scan(line: str, depth: int, quote: str) -> tuple[int, str, bool]:
    """The brackets and the triple quote left open after this line, and if it ends in a comment."""
    position = 0
    while True:
        found = _CLOSERS[quote].match(line, position) if quote else _TOKEN.search(line, position)
        if found is None:
            return depth, quote, False
        position, token = found.end(), found[0]
        if quote:
            quote = ""
        elif token == "#":
            return depth, quote, True
        elif token in _CLOSERS:
            quote = token
        elif token in "([{":
            depth += 1
        elif token in ")]}":
            depth = max(0, depth - 1)
