"""Finds strings as Python 3.12 does, where an f-string's fields may hold any expression.

Earlier versions refuse a field that holds the string's own quote, a backslash, a comment or a
line break. For them, a placeholder takes the place of such a field's expression.
"""

import re
import sys
from dataclasses import dataclass, replace

_OPENING = r"""(?P<prefix>(?<!\w)[rRbBuUfFtT]{1,2})?(?P<quote>\"\"\"|'''|"|')"""
_IN_CODE = re.compile(rf"#[^\n]*|{_OPENING}")
_IN_FIELD = re.compile(rf"#[^\n]*|{_OPENING}|[=!<>]=|[][(){{}}:!=]")
_IN_STRING = re.compile(r"""\\N\{[^}\n]*\}|\\[^{}]|[{}"'\n]""")
_AWKWARD = re.compile(r"""["'\\#\n]""")
Span = tuple[int, int]


class _Unclosed(Exception):
    pass


@dataclass(frozen=True)
class Scanned:
    text: str
    masked: str  # as long as `text`, with blanks inside strings and comments
    fields: dict[str, str]  # by placeholder, the expression that it stands for

    def with_code_replaced(self, pattern: str, replacement: str) -> "Scanned":
        """As `re.sub`, outside strings and comments. What is kept of a match must hold none."""
        text, masked, position = [], [], 0
        for match in re.finditer(pattern, self.masked):
            new = match.expand(replacement)
            text += [self.text[position : match.start()], new]
            masked += [self.masked[position : match.start()], new]
            position = match.end()
        text.append(self.text[position:])
        masked.append(self.masked[position:])
        return replace(self, text="".join(text), masked="".join(masked))


def scan(code: str) -> Scanned:
    """From a string that is never closed onward, the code is left as it is."""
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
    return Scanned("".join(text), "".join(masked), fields)


def _with_placeholders(code: str, string: Span, spans: list[Span], fields: dict[str, str]) -> str:
    pieces, (position, last), lines_lost = [], string, 0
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
    """Adds the span of each of its fields' expressions to `spans`."""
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
