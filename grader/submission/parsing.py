"""Parses code so that a syntax error costs only the statement that holds it."""

import __future__

import ast
import copy
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, dropwhile, takewhile
from types import CodeType

from grader.runner.protocol import SYNTAX_ERROR
from grader.submission import magics, names

_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
_CONTINUATION = re.compile(r"\s|(?:else|elif|except|finally)\b|[])}]")
# A line with none of these defines and alters nothing. Pasted output is mostly such lines.
_MAY_MATTER = re.compile(r"[=(]|^(?:import|from|def|class|return|del|function)\b", re.IGNORECASE)
_DEFINITION = re.compile(r"\s*def\s+(\w[\w ]*)", re.IGNORECASE)
_CLASS = re.compile(r"class\s+(\w+)(?=\s*[(:]|\s*$)")
_MOST_DECORATOR_LINES = 20
# With `def` forgotten, mistyped or run together with the name, or in Octave's form.
_MISSPELT_DEFINITION = re.compile(
    r"(?!if|for|while|with)(?:function.*=\s*|\w+\s+|def)?(\w+)\s*\(.*\)\s*:?\s*$"
)
_IMPORT = re.compile(r"\s*(?:from|import)\b.*?(\w+)\W*$")
MIXED_TABS = "mixed_tabs"  # set on statements that Python itself would refuse for that reason


def parse_tolerantly(code: str, offset: int) -> list[ast.stmt]:
    """Parse code, replacing each invalid statement with code that raises its syntax error.

    `offset` is the number of lines above this code. The time taken is linear in the code's length.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        statements = _parse_or_recover(code, offset)
    return _blame_stray_returns(statements)


def compile_statement(statement: ast.stmt, path: str) -> CodeType:
    """Compile one top-level statement, without evaluating its type annotations.

    Annotations therefore need no imports. If the statement does not compile, return code that
    defines a function of the same name, which raises the syntax error when it is called. In a
    class, only the broken method is replaced, if possible.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = ast.Module(_with_guarded_decorators(statement), [])
            code: CodeType = compile(
                module, path, "exec", __future__.annotations.compiler_flag, True
            )
            return code
    except _UNPARSABLE as error:
        line = _line(error, statement.lineno)
        if isinstance(statement, ast.ClassDef) and (
            rest := _with_broken_method(statement, line, error)
        ):
            return compile_statement(rest, path)
        name = getattr(statement, "name", "_")
        # If even the placeholder does not compile, the error is in a decorator.
        decorators = [] if _is_broken(statement) else getattr(statement, "decorator_list", [])
        return compile_statement(_raising_function(name, line, _reason(error), decorators), path)


def _with_guarded_decorators(statement: ast.stmt) -> list[ast.stmt]:
    """Return `[statement]`, unless it is the decorated placeholder of a broken function.

    That is defined bare, so that a call always reports the syntax error. Its decorators may put it
    in a registry, so they are then called on it, inside a `try`.
    """
    if not isinstance(statement, ast.FunctionDef):
        return [statement]
    if not (_is_broken(statement) and statement.decorator_list):
        return [statement]
    bare = copy.copy(statement)
    bare.decorator_list = []
    decorated: ast.expr = ast.Name(statement.name, ast.Load())
    for decorator in reversed(statement.decorator_list):
        decorated = ast.Call(decorator, [decorated], [])
    ignore = ast.ExceptHandler(None, None, [ast.Pass()])
    guard = ast.copy_location(ast.Try([ast.Expr(decorated)], [ignore], [], []), statement)
    return [bare, ast.fix_missing_locations(guard)]


def _with_broken_method(
    whole: ast.ClassDef, line: int, error: BaseException
) -> ast.ClassDef | None:
    """Copy the class `whole`, replacing the method at `line` with a method that raises `error`."""
    for index, member in enumerate(whole.body):
        is_there = member.lineno <= line <= (member.end_lineno or 0) and not _is_broken(member)
        if is_there and isinstance(member, ast.FunctionDef):
            changed = copy.copy(whole)
            changed.body = list(whole.body)
            changed.body[index] = _raising_function(member.name, line, _reason(error))
            return changed
    return None


def _is_broken(statement: ast.stmt) -> bool:
    """Say whether a statement is a placeholder that was put in for code with a syntax error."""
    return hasattr(statement, SYNTAX_ERROR)


def _parse_or_recover(code: str, offset: int) -> list[ast.stmt]:
    """Parse code as plain Python, or else as IPython, or else a statement at a time."""
    with suppress(*_UNPARSABLE):
        return _parse_exactly(code, offset)
    as_python = magics.as_calls(code)
    with suppress(*_UNPARSABLE):
        return _parse(as_python, offset)
    return list(_recover(as_python.split("\n"), offset))


def _parse(code: str, offset: int) -> list[ast.stmt]:
    """Parse `code` into statements, adding `offset` to their line numbers.

    Accept the syntax of newer Python versions, and indentation that mixes tabs and spaces. Raise
    SyntaxError if the code still does not parse.
    """
    try:
        return _parse_any_version(code, offset)
    except IndentationError:
        if "\t" not in code or (statements := _with_tabs_as_spaces(code, offset)) is None:
            raise
        return statements


def _with_tabs_as_spaces(code: str, offset: int) -> list[ast.stmt] | None:
    """Parse code that is indented with a mix of tabs and spaces, trying tab widths of 4 and 8.

    Return None if neither width parses, or if the two give different programs. `offset` is added to
    every line number.
    """
    readings = {}
    for width in (4, 8):
        try:
            statements = _parse_any_version(code.expandtabs(width), offset)
        except _UNPARSABLE:
            continue
        for statement in statements:
            setattr(statement, MIXED_TABS, True)
        readings["".join(map(ast.dump, statements))] = statements
    return readings.popitem()[1] if len(readings) == 1 else None


def _parse_any_version(code: str, offset: int) -> list[ast.stmt]:
    try:
        return _parse_exactly(code, offset)
    except SyntaxError as error:
        from grader.submission.newer_syntax import parse_newer  # Code that parses need not wait.

        return parse_newer(code, error, partial(_parse_exactly, offset=offset))


def _parse_exactly(code: str, offset: int) -> list[ast.stmt]:
    """Parse code with `ast.parse`, making no attempt to repair or translate its syntax.

    The code's first line gets the line number `offset + 1`.
    """
    if sys.version_info < (3, 11) and len(code) > 10_000:
        # Its `ast.parse` crashes on a very long sum, where compiling raises RecursionError.
        with suppress(SyntaxError):
            compile(code, "", "exec")
    if offset < 20 * len(code):  # Blank lines are the quicker way, unless they far outweigh it.
        return ast.parse("\n" * offset + code).body
    try:
        return ast.increment_lineno(ast.parse(code), offset).body
    except SyntaxError as error:
        error.lineno = (error.lineno or 1) + offset
        raise


def _recover(lines: list[str], offset: int) -> Iterator[ast.stmt]:
    """Parse each top-level statement separately, so that a syntax error spoils only one.

    `offset` is the number of lines above this code.
    """
    spans = _spans(lines, 0)
    may_read_again = len(lines) + 5000
    while span := next(spans, None):
        start, end = span
        if end - start == 1 and not _MAY_MATTER.search(lines[start]):
            continue
        try:
            yield from _parse("\n".join(lines[start:end]), offset + start)
            continue
        except _UNPARSABLE as error:
            line, reason = _line(error, offset + start + 1), _reason(error)
        swallowed = _swallowed(lines, start, end, line - offset - 1)
        if swallowed and may_read_again > 0:
            may_read_again -= end - start
            spans = chain([(start, swallowed)], _spans(lines, swallowed))
        else:
            yield from _salvage(lines[start:end], offset + start + 1, line, reason)


def _swallowed(lines: list[str], start: int, end: int, error: int) -> int | None:
    """Return the index of the line where a function or class was swallowed by a broken statement.

    An unclosed quote or a stray indent can cause this. The statement is `lines[start:end]`, and
    `error` is the index of the line with its syntax error. Return None if there is no such line.
    """
    own_header = _header_below_decorators(lines, start, end)
    previous = ""
    for index in range(own_header, end):
        text = lines[index]
        if previous and (_CLASS.match(text) or re.match(r"def\s+\w", text)):
            return _first_decorator(lines, start, index)
        if previous and not previous.startswith("@") and _DEFINITION.match(text):
            stray = index == error or re.match(r"return\b", previous)
            if stray and not lines[start].startswith("class"):
                return index
        if text.strip() and not text.strip().startswith("#"):
            previous = text.strip()
    return None


def _header_below_decorators(lines: list[str], start: int, end: int) -> int:
    """Return the index of the `def` or `class` line that the decorators at `lines[start]` are for.

    Return `start` if no decorator is there, or if other code comes before any such line.
    """
    above = list(takewhile(_is_no_header, lines[start:end]))
    if not (above and above[0].startswith("@")):
        return start
    is_its_own = above[-1].startswith("@") or _as_decorators(above, 1)
    return start + len(above) if is_its_own else start


def _salvage(lines: list[str], first: int, line: int, reason: str) -> Iterator[ast.stmt]:
    """Yield statements to use in place of a statement that has a syntax error.

    For example, a broken `def f` becomes an `f` that raises the error when called. `lines` is the
    broken statement's text, and `first` is the line number at which it starts. `line` is the
    error's line number, and `reason` is its message.
    """
    code = [text for text in lines if text.strip() and not text.lstrip().startswith(("#", "@"))]
    if lines[0].lstrip().startswith("@"):  # A decorator may go on over several lines.
        code = list(dropwhile(_is_no_header, code)) or code
    opening = code[0][:300] if code else ""
    has_body = any(re.match(r"\s+return\b", text) for text in code[1:])
    misspelt = _MISSPELT_DEFINITION.match(opening) if has_body else None
    if name := re.match(r"class\s+(\w+)", opening):
        yield _class_by_methods(lines, first) or _raising_assignment(name[1], line, reason)
    elif name := _DEFINITION.match(opening) or misspelt:
        decorators = _as_decorators(list(takewhile(_is_no_header, lines)), first)
        raiser = _raising_function("_".join(name[1].split()), line, reason, decorators)
        raiser.lineno, raiser.end_lineno = first, max(line, first + len(lines) - 1)
        yield raiser
    elif has_body or re.match(r"return\b", opening):  # the rest of the function above
        yield ast.Return(None, lineno=first, col_offset=0)
    elif name := re.match(r"(\w+)\s*=[^=]", opening):
        yield _raising_assignment(name[1], line, reason)
    else:
        for number, text in enumerate(lines, first):
            if name := _IMPORT.match(text[:300]):
                try:
                    yield from _parse_exactly(text.strip(), number - 1)
                except _UNPARSABLE:
                    yield _raising_assignment(name[1], number, reason)


def _is_no_header(text: str) -> bool:
    """Say whether a line opens neither a function nor a class."""
    return not (_DEFINITION.match(text) or _CLASS.match(text))


def _first_decorator(lines: list[str], after: int, header: int) -> int:
    """Return the index at which the function or class on `lines[header]` begins.

    That is the index of its first decorator below `lines[after]`, or `header` if it has none. An
    unclosed bracket or quote above it makes its decorators look like part of another statement.
    """
    for index in range(max(after + 1, header - _MOST_DECORATOR_LINES), header):
        if lines[index].startswith("@") and _as_decorators(lines[index:header], 1):
            return index
    return header


def _as_decorators(lines: list[str], first: int) -> list[ast.expr]:
    """Parse unindented lines as decorators, or return [] if they are anything else.

    The lines start at line number `first`.
    """
    with suppress(*_UNPARSABLE):
        match _parse_exactly("\n".join([*lines, "def _(): pass"]), first - 1):
            case [ast.FunctionDef(decorator_list=decorators)]:
                return decorators
    return []


def _class_by_methods(lines: list[str], first: int) -> ast.ClassDef | None:
    """Parse a class one method at a time, so that a syntax error spoils only its own method.

    `lines` start at line number `first`. Return None if the error is above the first method.
    """
    starts = _method_starts(lines)
    if not starts:
        return None
    indent = lines[starts[0]].removesuffix(lines[starts[0]].lstrip())
    try:
        [whole] = _parse("\n".join([*lines[: starts[0]], f"{indent}pass"]), first - 1)
    except _UNPARSABLE:
        return None
    if not isinstance(whole, ast.ClassDef):
        return None
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        try:
            holder = _parse("\n".join(["class _:", *lines[start:end]]), first + start - 2)[0]
            whole.body += getattr(holder, "body", [])
        except _UNPARSABLE as error:
            line = _line(error, first + start)
            whole.body += _salvage(lines[start:end], first + start, line, _reason(error))
    whole.body = [member for member in whole.body if not isinstance(member, ast.Return)]
    whole.end_lineno = first + len(lines) - 1
    return whole


def _method_starts(lines: list[str]) -> list[int]:
    """List the index of the line where each method of a class begins.

    A decorated method begins at its first decorator.
    """
    starts, indent, is_decorated = [], 0, False
    for index, text in enumerate(lines):
        opening = re.match(r"(\s+)(@|def\s)", text.expandtabs(4))
        if not opening:
            continue
        indent = indent or len(opening[1])
        if len(opening[1]) <= indent:
            if not is_decorated:
                starts.append(index)
            is_decorated = opening[2] == "@"
    return starts


def _spans(lines: list[str], first: int) -> Iterator[tuple[int, int]]:
    """Yield `(start, end)` for each top-level statement, which is then `lines[start:end]`.

    Lines before the index `first` are skipped.
    """
    start, is_decorated = first, False
    for index in magics.logical_starts(lines, first):
        if _CONTINUATION.match(lines[index]):
            continue
        if index > start and not is_decorated:
            end = index if _is_no_header(lines[index]) else _first_decorator(lines, start, index)
            yield start, end
            start = end
        is_decorated = lines[index].startswith("@")
    yield start, len(lines)


def _blame_stray_returns(statements: list[ast.stmt]) -> list[ast.stmt]:
    """Replace each function whose `return` was left unindented with a function that raises.

    The syntax error that it raises tells the student to indent that line.
    """
    latest = None
    for index, statement in enumerate(statements):
        if isinstance(statement, ast.FunctionDef):
            is_finished = isinstance(statement.body[-1], ast.Return)
            latest = None if is_finished else (index, statement)
        elif isinstance(statement, ast.Return) and latest and not _is_broken(latest[1]):
            reason = "this line is outside the function; indent it like the rest"
            position, function = latest
            statements[position] = _raising_function(
                function.name, statement.lineno, reason, function.decorator_list
            )
            statements[position].lineno = function.lineno
    return statements


def _raising_function(
    name: str, line: int, reason: str, decorators: Sequence[ast.expr] = ()
) -> ast.FunctionDef:
    """Make a function that raises a syntax error when it is called."""
    function = _broken(f"def _(*arguments, **named): {SYNTAX_ERROR}({reason!r})", name, line)
    assert isinstance(function, ast.FunctionDef)
    function.decorator_list = list(decorators)
    return function


def _raising_assignment(name: str, line: int, reason: str) -> ast.stmt:
    """Make a statement that stands in for an assignment to `name` that did not parse.

    When run, it raises a syntax error with the message `reason`. A function that uses `name` can
    then be reported with the real cause of its failure.
    """
    return _broken(f"_ = {SYNTAX_ERROR}({reason!r})", name, line)


def _broken(code: str, name: str, line: int) -> ast.stmt:
    """Make a placeholder for a student's statement that has a syntax error.

    `code` is the placeholder's source: a `def` or an assignment, with a dummy name that is replaced
    by `name`. The placeholder gets the line number `line`, and an attribute by which `_is_broken`
    recognises it.
    """
    statement = names.located(ast.parse(code).body[0], line)
    # The name is put in afterwards, because it may be a keyword or otherwise not parse.
    match statement:
        case ast.FunctionDef():
            statement.name = name
        case ast.Assign([ast.Name() as target]):
            target.id = name
    setattr(statement, SYNTAX_ERROR, True)
    return statement


def _line(error: BaseException, first: int) -> int:
    """Return the line number of a syntax error, or `first` if that number is missing or smaller."""
    return max(first, getattr(error, "lineno", None) or first)


def _reason(error: BaseException) -> str:
    """Return the message that tells the student why their code did not parse."""
    if not isinstance(error, SyntaxError):
        return "this is nested too deeply, or is not text"
    # Line numbers inside Python's message would be wrong in a notebook.
    return re.sub(r" \(detected at line \d+\)| on line \d+", "", error.msg)
