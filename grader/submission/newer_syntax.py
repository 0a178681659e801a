"""Reads code that was written for a newer Python than the one that is grading it.

Most newer syntax can be spelt in an older way, and such code then earns its mark. The rest is
recognised, so that its syntax error can name the Python that it needs. Lines keep their numbers.

Before 3.12, Python refuses an f-string field that holds the string's own quote, a backslash, a
comment or a line break. So a placeholder takes the place of such a field during parsing.
"""

import ast
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from grader.submission import names

_OPENING = r"""(?P<prefix>(?<!\w)[rRbBuUfFtT]{1,2})?(?P<quote>\"\"\"|'''|"|')"""
_IN_CODE = re.compile(rf"#[^\n]*|{_OPENING}")
_IN_FIELD = re.compile(rf"#[^\n]*|{_OPENING}|[=!<>]=|[][(){{}}:!=]")
_IN_STRING = re.compile(r"""\\N\{[^}\n]*\}|\\[^{}]|[{}"'\n]""")
_AWKWARD = re.compile(r"""["'\\#\n]""")
Span = tuple[int, int]
Parse = Callable[[str], list[ast.stmt]]
NEEDS_PYTHON = re.compile(r"this needs Python (\d\.\d+) or later")
_PARAMETERS = r"\[\s*\*{0,2}[A-Za-z_](?:[^][\n]|\[[^][\n]*\])*\]"  # [T], or [T: list[int]]
_START = r"(?m)^([ \t]*)"
# The version that brought it in, the new spelling, and an older one that means the same.
_RESPELT = (
    ((3, 12), rf"{_START}((?:async +)?def +\w+) *{_PARAMETERS}(?= *\()", r"\1\2"),
    ((3, 12), rf"{_START}(class +\w+) *{_PARAMETERS}(?= *[(:])", r"\1\2"),
    ((3, 12), rf"{_START}type +([A-Za-z_]\w*) *(?:{_PARAMETERS} *)?=(?!=)", r"\1\2 = lambda:"),
    ((3, 14), rf"{_START}except +([\w.]+(?: *, *[\w.]+)+) *:", r"\1except (\2):"),
    ((3, 15), rf"{_START}lazy +(import|from)\b", r"\1\2"),
)
# The same, where the older spelling only parses alike.
_RECOGNISED = (
    ((3, 15), r"([\[({]\s*)\*(?=[\w(\[][^\n]{0,200}\bfor\b)", r"\1"),
    ((3, 15), r"(\{\s*)\*\*(?=[\w({][^\n]{0,200}\bfor\b)", r"\1"),
    ((3, 14), r"\b[tT]([rR]?[\"'])", r"f\1"),
    ((3, 11), rf"{_START}except *\*", r"\1except "),
    ((3, 11), r"([\w\])]\[(?:[^][\n]{0,200},)? *)\*(?=[\w(\[])", r"\1"),
)


class _Unclosed(Exception):
    """Raised when a string, or a `{…}` field in an f-string, is never closed."""


@dataclass(frozen=True)
class _Scanned:
    """Source code, together with a copy in which its strings and comments are blanked out."""

    text: str
    masked: str  # as long as `text`, with blanks inside strings and comments
    fields: dict[str, str]  # by placeholder, the expression that it stands for

    def with_code_replaced(self, pattern: str, replacement: str) -> "_Scanned":
        """Return a copy with `re.sub` applied to the code, except inside strings and comments.

        If `replacement` refers to a regex group, that group must not capture a string or a comment.
        """
        text, masked, position = [], [], 0
        for match in re.finditer(pattern, self.masked):
            new = match.expand(replacement)
            text += [self.text[position : match.start()], new]
            masked += [self.masked[position : match.start()], new]
            position = match.end()
        text.append(self.text[position:])
        masked.append(self.masked[position:])
        return replace(self, text="".join(text), masked="".join(masked))


def parse_newer(code: str, error: SyntaxError, parse: Parse) -> list[ast.stmt]:
    """Parse code that uses a newer Python's syntax, by rewriting it and calling `parse` on it.

    `error` is the SyntaxError that the original code raised. If rewriting does not help, raise a
    SyntaxError, which names the Python version that is needed if that is known.
    """
    scanned = _scan(code)
    for version, new, old in _RESPELT:
        if sys.version_info < version:
            scanned = scanned.with_code_replaced(new, old)
    if scanned.text != code:
        try:
            return _with_fields(parse(scanned.text), scanned.fields)
        except SyntaxError as remaining:
            error = remaining
    if version_needed := _version_needed(scanned, parse):
        error.msg = "this needs Python {}.{} or later".format(*version_needed)
    raise error


def _version_needed(scanned: _Scanned, parse: Parse) -> tuple[int, int] | None:
    """Return the Python version that the code needs, if its syntax is too new for this one.

    Return None if no known newer syntax explains the syntax error. To confirm, the newer syntax is
    rewritten in an older form, which `parse` must then accept.
    """
    used = []
    for version, new, old in _RECOGNISED:
        if sys.version_info < version:
            before, scanned = scanned, scanned.with_code_replaced(new, old)
            if scanned.text != before.text:
                used.append(version)
    if used:
        with suppress(SyntaxError):
            parse(scanned.text)
            return max(used)
    return None


def _scan(code: str) -> _Scanned:
    """Find the strings and comments in `code`, and return two copies of it, with a dict.

    The first copy is for parsing. In it, on Python older than 3.12, a placeholder replaces each
    f-string `{…}` expression that may need 3.12. The dict maps the placeholders to those
    expressions. The second copy has spaces in place of comments and the contents of strings. From
    an unclosed string onwards, the code is left unchanged.
    """
    text, masked, position = [], [], 0
    fields: dict[str, str] = {}
    while found := _IN_CODE.search(code, position):
        spans: list[Span] = []
        try:
            end = _end_of_string(code, found, spans) if found["quote"] else found.end()
        except _Unclosed:
            break
        start = found.end() if found["quote"] else found.start()
        rest = code[start:end]
        if sys.version_info < (3, 12):
            rest = _with_placeholders(code, (start, end), spans, fields)
        text += [code[position:start], rest]
        masked += [code[position:start], " " * len(rest)]
        position = end
    text.append(code[position:])
    masked.append(code[position:])
    return _Scanned("".join(text), "".join(masked), fields)


def _with_placeholders(code: str, string: Span, spans: list[Span], fields: dict[str, str]) -> str:
    """Return an f-string's source, with placeholders for expressions that may need Python 3.12.

    Earlier versions may reject a `{…}` expression that holds a quote, a backslash, a `#` or a
    newline. `string` is the f-string's (start, end) in `code`, and `spans` has the (start, end) of
    each expression. Each replaced expression is stored as `fields[placeholder]`.
    """
    position, last = string
    pieces, lines_lost = [], 0
    for start, end in spans:
        expression = code[start:end]
        if _AWKWARD.search(expression) and expression.strip():
            placeholder = f"_F{len(fields)}_".ljust(len(expression), "_")  # so that columns stay
            fields[placeholder] = expression
            pieces += [code[position:start], placeholder]
            position = end
            lines_lost += expression.count("\n")
    return "".join([*pieces, code[position:last], "\\\n" * lines_lost])


def _end_of_string(code: str, opening: re.Match[str], spans: list[Span]) -> int:
    """Return the position in `code` just after the string whose opening quote is `opening`.

    For an f-string, add the start and end of each `{…}` expression to `spans`.
    """
    quote, position = opening["quote"], opening.end()
    has_fields = "f" in (opening["prefix"] or "").lower()
    while found := _IN_STRING.search(code, position):
        position = found.end()
        if code.startswith(quote, found.start()):
            return found.start() + len(quote)
        if found[0] == "\n" and len(quote) == 1:
            break
        if has_fields and code.startswith("{{", found.start()):
            position += 1
        elif has_fields and found[0] == "{":
            position = _end_of_field(code, position, spans)
    raise _Unclosed


def _end_of_field(code: str, start: int, spans: list[Span]) -> int:
    """Return the position in `code` just after the f-string `{…}` field that begins at `start`.

    Add the start and end of each expression in the field to `spans`.
    """
    position = _end_of_expression(code, start)
    spans.append((start, position))
    while position < len(code):  # through the conversion and the format, which may hold fields
        position += 1
        if code[position - 1] == "}":
            return position
        if code[position - 1] == "{":
            position = _end_of_field(code, position, spans)
    raise _Unclosed


def _end_of_expression(code: str, position: int) -> int:
    """Return the position at which the expression in an f-string's field ends."""
    depth = 0
    while found := _IN_FIELD.search(code, position):
        position = found.end()
        if found["quote"]:
            position = _end_of_string(code, found, [])
        elif found[0] in ("}", ":", "!", "=") and not depth:
            return found.start()
        elif found[0] in ("(", "[", "{"):
            depth += 1
        elif found[0] in (")", "]", "}"):
            if not depth:
                break
            depth -= 1
    raise _Unclosed


def _with_fields(statements: list[ast.stmt], fields: dict[str, str]) -> list[ast.stmt]:
    """Put the original expressions back into f-strings that were parsed with placeholders.

    `fields` maps each placeholder's name to the source code of the expression that it replaced.
    """
    if not fields:
        return statements
    for node in list(ast.walk(ast.Module(statements, []))):
        if isinstance(node, ast.FormattedValue) and getattr(node.value, "id", "") in fields:
            node.value = _expression(fields[getattr(node.value, "id", "")], node.lineno)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            # `{x=}` has put the placeholder in the text too.
            node.value = re.sub(r"_F\d+_+(?==)", lambda m: fields.get(m[0], m[0]), node.value)
    return statements


def _expression(code: str, line: int) -> ast.expr:
    """Parse the expression of an f-string's field, and place it on the given line."""
    scanned = _scan(f"({code}\n)")
    try:
        [statement] = _with_fields(ast.parse(scanned.text).body, scanned.fields)
    except SyntaxError as inner:
        inner.lineno = line
        raise
    assert isinstance(statement, ast.Expr)
    names.located(statement, line)
    return statement.value
