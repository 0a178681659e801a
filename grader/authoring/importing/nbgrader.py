"""Reads the tests, and the answers that are marked by hand, of an nbgrader source notebook."""

import ast
import math
import re
from dataclasses import replace

from grader.authoring.importing.found import Found, FoundTest
from grader.authoring.stubs import solution_markers
from grader.authoring.stubs.master import Cell, Master
from grader.errors import GradeError
from grader.submission.notebook import TEST_CELL

_HARMLESS_MAGIC = re.compile(
    r"(?m)^(%(matplotlib|load_ext|autoreload|config)\b|%%(time|capture)\s*$)"
)
_AUTOTEST = re.compile(r"(?m)^\s*#+\s*(HASHED\s+)?AUTOTEST\b")


def read(master: Master) -> Found:
    """Return what an nbgrader source notebook holds."""
    found = Found("nbgrader")
    prompt = ""  # the text that is nearest above
    for cell in master.cells:
        role = cell.role
        is_marked = role.get("grade") or role.get("task")
        name = str(role.get("grade_id") or f"cell_{cell.number}")
        if cell.kind == "markdown" and not role.get("solution"):
            prompt = solution_markers.text_for_students(cell.text, cell.place)
        if not is_marked:
            found.cells.append(cell)
        elif role.get("solution"):
            asked = found.add_question(name, prompt, _points(cell), [cell])
            found.cells.append(replace(cell, answers=asked))
        elif cell.kind == "code":
            _add_tests(cell, found.new_task(name), found)
        else:  # A task: its answer goes below it.
            asked = found.add_question(
                name, prompt, _points(cell), [cell] if "MARK SCHEME" in cell.text else []
            )
            answer = replace(cell, id=f"{cell.id}-answer", text="", answers=asked, is_answer=True)
            found.cells += [cell, answer]
    return found


def _add_tests(cell: Cell, task: str, found: Found) -> None:
    """Add a test cell. If part is hidden, the whole cell is a hidden test, with the points."""
    visible = solution_markers.joined(solution_markers.without_staff_lines(cell.text, cell.place))
    whole = FoundTest(
        task, 1, cell.number, len(found.cells), "cell", _as_python(cell.text), _points(cell)
    )
    whole.problem = _problem(whole.source)
    if visible != cell.text:
        whole.is_hidden = True
        if not whole.problem and _has_statements(_as_python(visible)):
            whole.visible = replace(whole, source=_as_python(visible), points=0, is_hidden=False)
            whole.number = 2
    found.tests.append(whole)
    if _has_statements(_as_python(visible)):
        found.cells.append(replace(cell, text=f"{TEST_CELL}{task}\n{visible.strip()}", tests=task))
    found.add_check_cell(task, cell)


def _as_python(source: str) -> str:
    return _HARMLESS_MAGIC.sub(r"# \g<0>", source)


def _has_statements(source: str) -> bool:
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError):
        return False
    return not all(
        isinstance(getattr(one, "value", 0), ast.Constant) and isinstance(one, ast.Expr)
        for one in statements
    )


def _problem(source: str) -> str:
    if _AUTOTEST.search(source):
        return (
            "It has AUTOTEST lines. Import the notebook that "
            "`nbgrader generate_assignment --source_with_tests` writes."
        )
    try:
        ast.parse(source)
    except (SyntaxError, ValueError) as error:
        return f"It is not plain Python: {getattr(error, 'msg', error)}."
    return ""


def _points(cell: Cell) -> float:
    try:
        points = float(cell.role.get("points") or 0)  # The oldest notebooks have it as text.
    except (TypeError, ValueError):
        points = -1
    if not 0 <= points < math.inf:
        raise GradeError(f"{cell.place}: its points must be a number, from 0 up.")
    return points
