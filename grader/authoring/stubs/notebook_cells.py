"""Gives a master notebook a check cell for each notebook task, and makes the reference from it."""

import json
import re
from dataclasses import replace
from pathlib import Path

from grader.authoring.importing import reading
from grader.authoring.stubs import solution_markers
from grader.authoring.stubs.master import Cell, Master, read_master
from grader.checks.assignment import Assignment
from grader.checks.variable import Variable
from grader.grading.kernel.cells import check_cell
from grader.submission import names
from grader.submission.files import Submission, from_memory
from grader.submission.source import read_cell

_SEED_LINE = re.compile(r"#\s*SEED\s*$")


def master_of(assignment: Assignment, path: Path) -> Master:
    """Read the author's notebook, with a cell that checks each notebook task."""
    if assignment.imports:
        master, found = reading.read(path)
        master.cells = found.cells
    else:
        master = read_master(reading.open_notebook(path), path)
    for task in assignment.notebook_tasks.values():
        if isinstance(task, Variable):
            _add_check_cell(task, master.cells)
    cells, is_grade_taken = [], any(_sets(cell, "grade") for cell in master.cells)
    for cell in master.cells:
        if not cell.checks:
            cells.append(cell)
        elif cell.checks in assignment.notebook_tasks:
            call = check_cell(assignment.name, cell.checks, is_grade_taken=is_grade_taken)
            cells.append(replace(cell, text=call))
    return replace(master, cells=cells)


def reference_of(assignment: Assignment, cells: list[Cell]) -> Submission:
    """Return the notebook that a student would hand in who wrote just what the author has."""
    made: list[dict[str, str]] = []
    for cell in cells:
        if cell.kind != "code":
            continue
        code = check_cell(assignment.name, cell.checks) if cell.checks else cell.text
        lines = solution_markers.without_staff_lines(code, cell.place)
        text = "\n".join(line.text for line in lines if not _SEED_LINE.search(line.text))
        made.append({"cell_type": "code", "source": text})
    name = f"{assignment.name}.ipynb"
    return from_memory(name, {name: json.dumps({"cells": made}).encode()})


def _add_check_cell(variable: Variable, cells: list[Cell]) -> None:
    """Put a variable's check cell below its answer, unless the author has placed one.

    The answer is the last cell that sets the variable and has a solution in it.
    """
    own = re.compile(rf"""(?m)^grade\(.*only=.*["']{re.escape(variable.name)}["']""")
    if any(cell.kind == "code" and own.search(cell.text) for cell in cells):
        return
    setting = [index for index, cell in enumerate(cells) if _sets(cell, variable.name)]
    solved = [index for index in setting if solution_markers.has_solutions(cells[index].text)]
    if not setting:
        return
    index = (solved or setting)[-1] + 1
    while index < len(cells) and cells[index].checks:
        index += 1
    cell_id, place = f"check-{variable.name}"[:64], cells[index - 1].place
    cells.insert(index, Cell(cell_id, place, "code", "", {}, {}, checks=variable.name))


def _sets(cell: Cell, name: str) -> bool:
    """Say whether a cell assigns or alters a global. Importing `grade` from us does not count."""
    if cell.kind != "code" or name not in cell.text:
        return False
    statements = read_cell(cell.text).statements
    if name == "grade" and any(getattr(one, "module", "") == "grader" for one in statements):
        return False
    return any(name in names.binds(one) | names.builds(one) for one in names.leaves(statements))
