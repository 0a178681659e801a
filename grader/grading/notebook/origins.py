"""Works out which statements of a notebook a value came from."""

import ast
from collections.abc import Collection

from grader.result import Place
from grader.submission import names
from grader.submission.notebook import Notebook


def makers(notebook: Notebook, name: str, position: int) -> list[int]:
    """List the steps that gave a name the value that it has at a position, the latest first.

    That is its last assignment, whatever has altered it since, and any earlier assignment that
    the last one builds on, as `df = df.dropna()` does.
    """
    found = []
    for index in reversed(range(position)):
        step = notebook.steps[index]
        if name in step.binds or name in step.alters:
            found.append(index)
        if name in step.binds and (name not in step.reads or _is_a_definition(step.statement)):
            break
    return found


def ancestors(notebook: Notebook, wanted: Collection[str], position: int) -> set[int]:
    """Return every step that the values of these names, at a position, depend on."""
    found: set[int] = set()
    pending = [(name, position) for name in wanted]
    seen = set(pending)
    while pending:
        name, at = pending.pop()
        for index in makers(notebook, name, at):
            found.add(index)
            step = notebook.steps[index]
            # A function reads its globals when it is called, and not when it is defined.
            reading_at = at if _is_a_definition(step.statement) else index
            new = {(read, reading_at) for read in step.reads} - seen
            seen |= new
            pending += new
    return found


def place_of(notebook: Notebook, index: int, name: str = "") -> Place:
    """Return the line of a step. In a loop or an `if`, it is the last line that sets `name`."""
    statement = notebook.steps[index].statement
    for inner in names.leaves([statement]):
        if name in names.binds(inner) | names.builds(inner):
            statement = inner
    return notebook.module.source.place(statement.lineno)


def lines_of(notebook: Notebook, index: int) -> list[Place]:
    """Return every line of a step."""
    statement = notebook.steps[index].statement
    lines = range(statement.lineno, (statement.end_lineno or statement.lineno) + 1)
    return [notebook.module.source.place(line) for line in lines]


def _is_a_definition(statement: ast.stmt) -> bool:
    return isinstance(statement, names.Declaration)
