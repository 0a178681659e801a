"""Makes the files that a student starts from, which `grade init` writes."""

import ast
import json
from collections.abc import Collection
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from grader.checks import course, layout
from grader.checks.assignment import Assignment
from grader.errors import GradeError
from grader.files import is_litter
from grader.grading.answers import places
from grader.grading.report import handout
from grader.submission.text import cells_of, notebook_in, tidied

_HARMLESS_METADATA = (
    *("kernelspec", "language_info", "accelerator"),  # of a notebook
    *(places.CELL_METADATA, "id", "tags", "editable", "deletable", "jupyter", "cellView"),
)


def files(assignment: Assignment, *, notebook: bool = False) -> dict[str, bytes | str]:
    """Return the stub, the handout and the data, by path.

    The stub is a notebook if the author wrote one, or if `notebook` asks for one.
    """
    name, script = assignment.name, assignment.stub.name
    paths = list(course.stub_of(assignment)) or [script]
    stub = {path: course.read_code(assignment.folder / path) for path in paths}
    found: dict[str, bytes | str] = dict(stub)
    modules = {path: text for path, text in stub.items() if path != script}
    if (written := assignment.stub.with_suffix(".ipynb")).is_file():
        found = {written.name: _with_every_question(assignment, written), **modules}
    elif notebook:
        if script not in stub:
            raise GradeError(f"{name} is a package of modules, so it has no notebook.")
        found = {f"{name}.ipynb": _notebook_from_script(assignment, stub[script]), **modules}
    elif assignment.questions:
        found[assignment.answers_file] = places.answers_file(assignment)
    if assignment.handout.is_file():
        found[f"{name}-handout.html"] = handout.page(assignment)
    data = {path: content for path, content in assignment.data.items() if not is_litter(path)}
    return {**found, **data}


def to_fill_in(assignment: Assignment, paths: Collection[str]) -> list[str]:
    """List those of the starter files, `paths`, in which a student has something to write."""
    stub = course.stub_of(assignment)
    homes = [path for task in assignment.graded for path in layout.homes_of(stub, task.name)]
    wanted = (
        *(homes or [assignment.stub.name]),
        f"{assignment.name}.ipynb",
        assignment.answers_file,
    )
    return [path for path in paths if path in wanted]


def grading_cell(assignment: str) -> str:
    """Return the code that ends a notebook which was made from a script."""
    return f'from grader import grade\n\ngrade("{assignment}")'


def cleaned_notebook(path: Path) -> dict[str, Any]:
    """Read a notebook, removing its outputs, most metadata and unused images.

    Any of those could reveal the author's answers.
    """
    notebook = notebook_in(str(path), course.read_text(path))
    notebook["metadata"] = _harmless_metadata(notebook.get("metadata"))
    for cell in notebook["cells"]:
        cell["metadata"] = _harmless_metadata(cell.get("metadata"))
        if cell.get("cell_type") == "code":
            cell |= {"execution_count": None, "outputs": []}
        if attachments := cell.get("attachments"):
            cell["attachments"] = shown_attachments(attachments, "".join(cell.get("source", "")))
    return dict(notebook)


def notebook_text(notebook: dict[str, Any]) -> str:
    """Return a notebook's JSON, laid out as Jupyter saves it."""
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def shown_attachments(attachments: dict[str, Any], text: str) -> dict[str, Any]:
    """Return only the attachments that a cell's text refers to. Others may show answers."""
    return {
        name: content
        for name, content in attachments.items()
        if f"attachment:{name}" in text or f"attachment:{name}" in unquote(text)
    }


def _harmless_metadata(metadata: dict[str, Any] | None) -> dict[str, Any]:
    return {name: value for name, value in (metadata or {}).items() if name in _HARMLESS_METADATA}


def _with_every_question(assignment: Assignment, path: Path) -> str:
    """Return the author's own notebook, with any question that it lacks added at the end."""
    notebook = cleaned_notebook(path)
    placed = set()
    for saved in cells_of(notebook):
        for line in tidied(saved.source).split("\n"):
            label = places.label_in(line, assignment.questions)
            if label and label.is_answer:
                placed.add(label.question)
    for name, question in assignment.questions.items():
        if name in placed:
            continue
        for cell in places.cells(question):
            if notebook.get("nbformat_minor", 0) < 5:  # Older notebooks have no ids.
                del cell["id"]
            notebook["cells"].append(cell)
    return notebook_text(notebook)


def _notebook_from_script(assignment: Assignment, stub: str) -> str:
    """Turn the stub into a notebook, with a cell for each definition and one that grades them."""
    name, module, lines = assignment.name, ast.parse(stub), stub.split("\n")
    introduction = ast.get_docstring(module)
    starts = [0]
    if introduction:
        starts = [module.body[0].end_lineno or 0]
    for node in module.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            first = node.decorator_list[0] if node.decorator_list else node
            starts.append(first.lineno - 1)
    code = ["\n".join(lines[start:end]).strip() for start, end in pairwise([*starts, len(lines)])]
    code.append(grading_cell(name))
    heading = f"# {introduction or name}\n\n{places.HOW_TO_RUN}"
    cells: list[dict[str, Any]] = [{"cell_type": "markdown", "source": heading}]
    for text in filter(None, code):
        cells.append({"cell_type": "code", "source": text, "execution_count": None, "outputs": []})
    for number, cell in enumerate(cells):
        cell |= {"id": f"cell-{number}", "metadata": {}}
    last = cells.pop()
    for question in assignment.questions.values():
        cells += places.cells(question)
    cells.append(last)
    notebook = {
        "cells": cells,
        "metadata": {
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}
        },
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(notebook, indent=1, ensure_ascii=False)
