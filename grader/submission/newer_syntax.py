"""Reads code that was written for a newer Python than the one that is grading it.

Most newer syntax can be spelt in an older way, and such code then earns its mark. The rest is
recognised, so that its syntax error can name the Python that it needs. Lines keep their numbers.
"""

import ast
import re
import sys
from collections.abc import Callable
from contextlib import suppress

from grader.submission import names
from grader.submission.f_strings import Scanned, scan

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


def parse_newer(code: str, error: SyntaxError, parse: Parse) -> list[ast.stmt]:
    """Parse code that this Python refused with `error`, or raise the error that fits it best."""
    scanned = scan(code)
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


def _version_needed(scanned: Scanned, parse: Parse) -> tuple[int, int] | None:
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


def _with_fields(statements: list[ast.stmt], fields: dict[str, str]) -> list[ast.stmt]:
    """Put each expression that was taken out of an f-string in place of its placeholder."""
    nodes = [node for statement in statements for node in ast.walk(statement)] if fields else []
    for node in nodes:
        if isinstance(node, ast.FormattedValue) and getattr(node.value, "id", "") in fields:
            node.value = _expression(fields[getattr(node.value, "id", "")], node.lineno)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            # `{x=}` has put the placeholder in the text too.
            node.value = re.sub(r"_F\d+_+(?==)", lambda m: fields.get(m[0], m[0]), node.value)
    return statements


def _expression(code: str, line: int) -> ast.expr:
    scanned = scan(f"({code}\n)")
    try:
        [statement] = _with_fields(ast.parse(scanned.text).body, scanned.fields)
    except SyntaxError as inner:
        inner.lineno = line
        raise
    assert isinstance(statement, ast.Expr)
    names.located(statement, line)
    return statement.value
