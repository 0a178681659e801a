"""Parses code so that a syntax error costs only the statement that holds it."""

import __future__

import ast
import re
import warnings
from collections.abc import Callable, Iterator
from types import CodeType

from grader.worker.loader import SYNTAX_ERROR

_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
_CONTINUATIONS = ("else", "elif", "except", "finally", ")", "]", "}")
_DEFINITION = re.compile(r"\s*def\s+(\w[\w ]*)", re.IGNORECASE)
# With `def` forgotten, mistyped or run together with the name, or in Octave's form.
_MISSPELT_DEFINITION = re.compile(
    r"(?!if|for|while|with)(?:function.*=\s*|\w+\s+|def)?(\w+)\s*\(.*\)\s*:?\s*$"
)
_IMPORT = re.compile(r"\s*(?:from|import)\b.*?(\w+)\W*$")
MIXED_TABS = "mixed_tabs"  # set on statements that Python itself would refuse for that reason
_MAX_RESTARTS = 50


def parse_tolerantly(code: str, offset: int, tidy: Callable[[str], str]) -> list[ast.stmt]:
    """A statement that does not parse, even after `tidy`, becomes one that raises its error."""
    try:
        statements = _parse(code, offset, tidy)
    except _UNPARSABLE:
        statements = list(_recover(code.split("\n"), offset, tidy))
    return _blame_stray_returns(statements)


def compile_statement(statement: ast.stmt, path: str) -> CodeType:
    """Annotations stay unevaluated, so that they need no imports."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = ast.Module([statement], [])
            code: CodeType = compile(
                module, path, "exec", __future__.annotations.compiler_flag, True
            )
            return code
    except _UNPARSABLE as error:
        name = getattr(statement, "name", "_")
        stand_in = _raising(name, True, _line(error, statement.lineno), _reason(error))
        return compile_statement(stand_in, path)


def is_broken(statement: ast.stmt) -> bool:
    return hasattr(statement, SYNTAX_ERROR)


def _parse(code: str, offset: int, tidy: Callable[[str], str]) -> list[ast.stmt]:
    try:
        return _parse_exactly(code, offset)
    except _UNPARSABLE:
        code = tidy(code)
    try:
        return _parse_exactly(code, offset)
    except IndentationError as error:
        # Tabs among spaces are accepted when the usual tab widths allow only one reading.
        readings = {}
        for width in (4, 8) if "\t" in code else ():
            try:
                statements = _parse_exactly(code.expandtabs(width), offset)
            except _UNPARSABLE:
                continue
            for statement in statements:
                setattr(statement, MIXED_TABS, True)
            readings["".join(map(ast.dump, statements))] = statements
        if len(readings) != 1:
            raise error
        return readings.popitem()[1]


def _parse_exactly(code: str, offset: int) -> list[ast.stmt]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse("\n" * offset + code).body


def _recover(lines: list[str], offset: int, tidy: Callable[[str], str]) -> Iterator[ast.stmt]:
    spans = _spans(lines, 0)
    restarts = 0
    while spans:
        start, end = spans.pop()
        code = "\n".join(lines[start:end])
        try:
            yield from _parse(code, offset + start, tidy)
            continue
        except _UNPARSABLE as error:
            line, reason = _line(error, offset + start + 1), _reason(error)
        swallowed = _swallowed(lines, start, end, line - offset - 1)
        if swallowed and (restarts := restarts + 1) < _MAX_RESTARTS:
            spans = [*_spans(lines, swallowed), (start, swallowed)]
        else:
            yield from _salvage(lines[start:end], offset + start + 1, line, reason)


def _swallowed(lines: list[str], start: int, end: int, error: int) -> int | None:
    """An unclosed quote or a stray indent makes one statement swallow the next function."""
    previous = ""
    for index in range(start, end):
        text = lines[index]
        if previous and not previous.startswith("@") and _DEFINITION.match(text):
            stray = index == error or re.match(r"return\b", previous)
            if text.startswith("def") or (stray and not lines[start].startswith("class")):
                return index
        previous = text.strip() if text.strip() and not text.strip().startswith("#") else previous
    return None


def _salvage(lines: list[str], first: int, line: int, reason: str) -> Iterator[ast.stmt]:
    """What a statement that does not parse was meant to be."""
    code = [text for text in lines if text.strip() and not text.lstrip().startswith(("#", "@"))]
    opening = code[0][:300] if code else ""
    has_body = any(re.match(r"\s+return\b", text) for text in code[1:])
    if name := re.match(r"class\s+(\w+)", opening):
        yield _raising(name[1], False, line, reason)
    elif (
        name := _DEFINITION.match(opening)
        or (has_body and _MISSPELT_DEFINITION.match(opening))
        or None
    ):
        stand_in = _raising("_".join(name[1].split()), True, line, reason)
        stand_in.lineno, stand_in.end_lineno = first, max(line, first + len(lines) - 1)
        yield stand_in
    elif has_body or re.match(r"return\b", opening):  # the rest of the function above
        yield ast.Return(None, lineno=first, col_offset=0)
    elif name := re.match(r"(\w+)\s*=[^=]", opening):
        yield _raising(name[1], False, line, reason)
    else:
        for number, text in enumerate(lines, first):
            if name := _IMPORT.match(text[:300]):
                try:
                    yield from _parse_exactly(text.strip(), number - 1)
                except _UNPARSABLE:
                    yield _raising(name[1], False, number, reason)


def _spans(lines: list[str], first: int) -> list[tuple[int, int]]:
    """The line ranges of the top-level statements from `first` on, last one first."""
    import parso

    starts = [first]
    decorated = lines[first].startswith("@")
    leaf = parso.parse("\n".join(lines[first:])).get_first_leaf()  # type: ignore[no-untyped-call]
    previous = "newline"
    while leaf is not None:
        line, column = leaf.start_pos
        if leaf.value.strip() and column == 0 and line > 1 and leaf.value not in _CONTINUATIONS:
            opens = previous == "newline" or leaf.value in ("def", "class", "import")
            if opens and not decorated:
                starts.append(first + line - 1)
            decorated = leaf.value == "@" and opens
        if leaf.value:
            previous = "newline" if not leaf.value.strip() else "token"
        leaf = leaf.get_next_leaf()
    return list(zip(starts, [*starts[1:], len(lines)], strict=True))[::-1]


def _blame_stray_returns(statements: list[ast.stmt]) -> list[ast.stmt]:
    latest = None
    for index, statement in enumerate(statements):
        if isinstance(statement, ast.FunctionDef):
            latest = index, statement
        elif isinstance(statement, ast.Return) and latest and not is_broken(latest[1]):
            reason = "this line is outside the function; indent it like the rest"
            statements[latest[0]] = _raising(latest[1].name, True, statement.lineno, reason)
            statements[latest[0]].lineno = latest[1].lineno
    return statements


def _raising(name: str, is_function: bool, line: int, reason: str) -> ast.stmt:
    head = "def _(*arguments, **named): " if is_function else "_ = "
    statement = ast.parse("\n" * (line - 1) + f"{head}{SYNTAX_ERROR}({reason!r})").body[0]
    if isinstance(statement, ast.FunctionDef):
        statement.name = name
    elif isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
        statement.targets[0].id = name
    setattr(statement, SYNTAX_ERROR, True)
    return statement


def _line(error: BaseException, first: int) -> int:
    return max(first, getattr(error, "lineno", None) or first)


def _reason(error: BaseException) -> str:
    if not isinstance(error, SyntaxError):
        return "this is nested too deeply, or is not text"
    # Line numbers inside Python's message would be wrong in a notebook.
    return re.sub(r" \(detected at line \d+\)| on line \d+", "", error.msg)
