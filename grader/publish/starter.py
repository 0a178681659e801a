"""The files that a student starts from."""

import ast
import json
from typing import Any

from grader import course
from grader.authoring.assignment import Assignment
from grader.report import handout


def files(assignment: Assignment, *, notebook: bool = False) -> dict[str, bytes | str]:
    stub = course.read_code(assignment.stub)
    name = assignment.name
    found: dict[str, bytes | str] = (
        {f"{name}.ipynb": _notebook(name, stub)} if notebook else {f"{name}.py": stub}
    )
    if (written := assignment.stub.with_suffix(".ipynb")).is_file():
        found = {written.name: course.read_text(written)}
    if assignment.handout.is_file():
        found[f"{name}-handout.html"] = handout.page(assignment)
    return {**found, **assignment.data}


def _notebook(name: str, stub: str) -> str:
    """The stub, with a cell for each function or class, and a last one that grades them."""
    module, lines = ast.parse(stub), stub.split("\n")
    introduction = ast.get_docstring(module)
    starts = [(module.body[0].end_lineno or 0) if introduction else 0]
    for node in module.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            starts.append(min([node.lineno, *(d.lineno for d in node.decorator_list)]) - 1)
    code = ["\n".join(lines[a:b]).strip() for a, b in zip(starts, [*starts[1:], None], strict=True)]
    code.append(f'from grader import grade\n\ngrade("{name}")')
    heading = (
        f"# {introduction or name}\n\nRun your cells, and then the last one, to be graded here."
    )
    cells: list[dict[str, Any]] = [{"cell_type": "markdown", "source": heading}]
    cells += [
        {"cell_type": "code", "source": text, "execution_count": None, "outputs": []}
        for text in code
        if text
    ]
    notebook = {
        "cells": [{**cell, "id": f"cell-{i}", "metadata": {}} for i, cell in enumerate(cells)],
        "metadata": {
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}
        },
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(notebook, indent=1, ensure_ascii=False)
