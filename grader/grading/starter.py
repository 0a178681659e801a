"""The files that a student starts from."""

import ast
import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from grader.checks import course
from grader.checks.assignment import Assignment
from grader.grading.answers import places
from grader.grading.answers.cells import cells_in
from grader.grading.report import handout
from grader.submission.text import notebook_in

_HARMLESS_METADATA = (
    *("kernelspec", "language_info", "accelerator"),  # of a notebook
    *(places.CELL_METADATA, "id", "tags", "editable", "deletable", "jupyter", "cellView"),
)


def files(assignment: Assignment, *, notebook: bool = False) -> dict[str, bytes | str]:
    stub = course.read_code(assignment.stub)
    name = assignment.name
    found: dict[str, bytes | str] = {f"{name}.py": stub}
    if (written := assignment.stub.with_suffix(".ipynb")).is_file():
        found = {written.name: _with_every_question(assignment, written)}
    elif notebook:
        found = {f"{name}.ipynb": _notebook(assignment, stub)}
    elif assignment.questions:
        found[assignment.answers_file] = places.answers_file(assignment)
    if assignment.handout.is_file():
        found[f"{name}-handout.html"] = handout.page(assignment)
    data = {path: one for path, one in assignment.data.items() if not is_litter(path)}
    return {**found, **data}


def is_litter(path: str) -> bool:
    """Whether an editor or Python left this file behind. It may hold an older, fuller text."""
    return bool(re.search(r"(^|/)(\.|__pycache__/)|(\.py[co]|\.bak|\.orig|~|#)$", path))


def cleaned_notebook(path: Path) -> dict[str, Any]:
    """A notebook without the outputs, metadata and pictures that solving it leaves."""
    notebook = notebook_in(str(path), course.read_text(path))
    notebook["metadata"] = _harmless(notebook.get("metadata"))
    for cell in notebook["cells"]:
        cell["metadata"] = _harmless(cell.get("metadata"))
        if cell.get("cell_type") == "code":
            cell |= {"execution_count": None, "outputs": []}
        if attachments := cell.get("attachments"):
            cell["attachments"] = shown_attachments(attachments, "".join(cell.get("source", "")))
    return dict(notebook)


def _harmless(metadata: dict[str, Any] | None) -> dict[str, Any]:
    return {name: value for name, value in (metadata or {}).items() if name in _HARMLESS_METADATA}


def _with_every_question(assignment: Assignment, path: Path) -> str:
    """The author's own notebook. Questions that it has no place for are added at its end."""
    notebook = cleaned_notebook(path)
    text = notebook_text(notebook)
    lines = [line for cell in cells_in(path.name, text.encode()) for line in cell.text.split("\n")]
    labels = [places.label_in(line, assignment.questions) for line in lines]
    placed = {label.question for label in labels if label and label.is_answer}
    for name, question in assignment.questions.items():
        for cell in places.cells(question) if name not in placed else ():
            if notebook.get("nbformat_minor", 0) < 5:  # It has no ids.
                del cell["id"]
            notebook["cells"].append(cell)
    return notebook_text(notebook)


def _notebook(assignment: Assignment, stub: str) -> str:
    """The stub, with a cell for each function or class, and a last one that grades them."""
    name, module, lines = assignment.name, ast.parse(stub), stub.split("\n")
    introduction = ast.get_docstring(module)
    starts = [(module.body[0].end_lineno or 0) if introduction else 0]
    for node in module.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            starts.append(min([node.lineno, *(d.lineno for d in node.decorator_list)]) - 1)
    code = ["\n".join(lines[a:b]).strip() for a, b in zip(starts, [*starts[1:], None], strict=True)]
    code.append(f'from grader import grade\n\ngrade("{name}")')
    heading = f"# {introduction or name}\n\n{places.HOW_TO_RUN}"
    cells: list[dict[str, Any]] = [{"cell_type": "markdown", "source": heading}]
    cells += [
        {"cell_type": "code", "source": text, "execution_count": None, "outputs": []}
        for text in code
        if text
    ]
    cells = [{**cell, "id": f"cell-{i}", "metadata": {}} for i, cell in enumerate(cells)]
    cells[-1:-1] = [cell for one in assignment.questions.values() for cell in places.cells(one)]
    notebook = {
        "cells": cells,
        "metadata": {
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}
        },
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(notebook, indent=1, ensure_ascii=False)


def notebook_text(notebook: dict[str, Any]) -> str:
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def shown_attachments(attachments: dict[str, Any], text: str) -> dict[str, Any]:
    """Those that this text shows. Any other may be the picture of an answer."""
    return {
        name: content
        for name, content in attachments.items()
        if f"attachment:{name}" in text or f"attachment:{name}" in unquote(text)
    }
