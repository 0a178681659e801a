"""Adds to a released notebook the cells that load the grader, check each task, and hand it in."""

import ast
import json
import re
from typing import Any

from grader.checks.assignment import Assignment
from grader.grading.kernel import cells
from grader.grading.starter import grading_cell, notebook_text
from grader.submission.naming import split_name
from grader.submission.parsing import parse_tolerantly
from grader.submission.screen import OUR_CELL

_CHECKS = re.compile(r"""(?m)^grade\(.*\bonly *= *(.*)""")

_Cell = dict[str, Any]


def with_grading_cells(assignment: Assignment, text: str, first_cell: str) -> str:
    """Return a notebook's text with `first_cell`, a check after each function, and a last cell."""
    notebook = json.loads(text)
    own = [cell for cell in notebook["cells"] if not _is_replaced(cell, assignment)]
    checks = _checks_by_position(assignment, own)
    made = [_code_cell("grade-first", first_cell)]
    for position, cell in enumerate(own):
        made.append(cell)
        for task in checks.get(position, ()):
            made.append(_code_cell(f"grade-{task}", cells.check_cell(assignment.name, task)))
    made.append(_code_cell("grade-last", cells.last_cell(assignment.name)))
    _give_ids(made)
    minor = max(5, notebook.get("nbformat_minor", 0))
    return notebook_text(notebook | {"cells": made, "nbformat": 4, "nbformat_minor": minor})


def _code_in(cell: _Cell) -> str:
    return "".join(cell.get("source", "")) if cell.get("cell_type") == "code" else ""


def _is_replaced(cell: _Cell, assignment: Assignment) -> bool:
    """Say whether a cell only does what the new first or last cell will."""
    code = _code_in(cell).strip()
    is_released = code.startswith(OUR_CELL) and cells.is_ours(code)
    return is_released or code == grading_cell(assignment.name)


def _checks_by_position(assignment: Assignment, own: list[_Cell]) -> dict[int, list[str]]:
    """List the tasks that need a check cell, by the position of the last cell that defines each."""
    checked, defined_at = set(), {}
    for position, cell in enumerate(own):
        for named in _CHECKS.findall(_code_in(cell)):
            checked.update(re.findall(r"""["']([\w.:]+)["']""", named))
        for statement in parse_tolerantly(_code_in(cell), 0):
            if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                defined_at[statement.name] = position
    found: dict[int, list[str]] = {}
    for task in assignment.graded:
        name = task.signature.owner or task.name  # A class's name selects all of its methods.
        position = defined_at.get(split_name(name)[1], -1)
        if position >= 0 and checked.isdisjoint({name, task.name}):
            found.setdefault(position, []).append(name)
            checked.add(name)
    return found


def _code_cell(name: str, source: str) -> _Cell:
    cell = {
        "cell_type": "code",
        "execution_count": None,
        "id": re.sub(r"[^A-Za-z0-9_-]", "-", name)[:56],
    }
    return cell | {"metadata": {}, "outputs": [], "source": source}


def _give_ids(made: list[_Cell]) -> None:
    """Give each cell an id of its own, by which a kernel can tell which cell is being run."""
    seen = set()
    for position, cell in enumerate(made):
        name = cell.get("id") or "cell"
        while name == "cell" or name in seen:
            name = f"{name[:56]}-{position}"
        cell["id"] = name
        seen.add(name)
