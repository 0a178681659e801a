"""Makes the stub from a reference that marks its solutions. One written by hand is left alone."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from grader import key
from grader.answers import places
from grader.authoring.assignment import Assignment
from grader.authoring.question import Question
from grader.errors import GradeError
from grader.files import digest
from grader.keymaking.markers import CODE_PROMPT, TEXT_PROMPT, has_markers, without_solutions
from grader.solutions import Solutions, read_notebook, without_magics

# Otter marks whole cells, with cells of their own.
_BLOCK = re.compile(r"\s*(?:```\w*\s*)?#\s*(BEGIN|END) (QUESTION|SOLUTION|TESTS)\b", re.IGNORECASE)
_UNSEEN = re.compile(r"\s*#+\s*(ASSIGNMENT CONFIG|IGNORE|HIDDEN)\s*#*\s*(\n|$)", re.IGNORECASE)


def due(assignment: Assignment, solutions: Solutions) -> dict[str, str]:
    """By file name: the stubs as they should now be. None, if the author keeps their own."""
    if not _is_authors_own(assignment):
        return _made(assignment, solutions)
    with suppress(GradeError):
        made = _made(assignment, solutions)
        if all(on_disk(assignment, name) in (None, text) for name, text in made.items()):
            return made
    return {}


def digests(stubs: dict[str, str]) -> dict[str, str]:
    return {name: digest({"": text.encode()}) for name, text in stubs.items()}


def on_disk(assignment: Assignment, name: str) -> str | None:
    path = assignment.folder / name
    return path.read_text("utf-8", errors="replace") if path.is_file() else None


def _is_authors_own(assignment: Assignment) -> bool:
    names = assignment.stub.name, f"{assignment.name}.ipynb"
    there = {name: text for name in names if (text := on_disk(assignment, name)) is not None}
    with suppress(GradeError):
        recorded = key.read(assignment, current=False).stubs or {}
        return not digests(there).items() <= recorded.items()
    return bool(there)


def _made(assignment: Assignment, solutions: Solutions) -> dict[str, str]:
    path, stubs = solutions.path, {}
    if path.suffix == ".ipynb":
        notebook = read_notebook(path)
        cells = list(_cells(assignment, notebook.cells, str(path)))
        code = [without_magics(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
        stubs[assignment.stub.name] = "\n\n\n".join(filter(None, map(str.strip, code))) + "\n"
        metadata = {k: v for k, v in notebook.metadata.items() if k == "kernelspec"}
        whole = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
        stubs[f"{assignment.name}.ipynb"] = json.dumps(whole, indent=1, ensure_ascii=False) + "\n"
    elif has_markers(solutions.reference):
        stubs[assignment.stub.name] = without_solutions(solutions.reference, str(path))
    try:
        ast.parse(stubs.get(assignment.stub.name, ""))
    except SyntaxError as error:
        raise GradeError(
            f"Without its solutions, {path} is not Python: {error.msg}, at "
            f"`{(error.text or '').strip()}`. Put the markers around whole statements."
        ) from error
    return stubs


def _cells(assignment: Assignment, cells: list[Any], path: str) -> Iterator[dict[str, Any]]:
    """Without outputs, attachments of answers, or metadata, any of which may hold a solution."""
    blocks: set[str] = set()
    answering = None
    for number, cell in enumerate(cells, 1):
        is_code, text = cell.cell_type == "code", cell.source
        is_raw = cell.cell_type == "raw" or text.lstrip().startswith("```otter")
        if is_raw and (block := _BLOCK.match(text)):
            (blocks.add if block[1].upper() == "BEGIN" else blocks.discard)(block[2].upper())
            continue
        if "TESTS" in blocks or _UNSEEN.match(text):
            continue
        if blank := _blank_answer(assignment, text, f"cell-{number}"):
            answering = assignment.questions[blank[-1]["metadata"][places.CELL_METADATA]]
            yield from blank
            continue
        is_answer = cell.metadata.get("nbgrader", {}).get("solution") or (
            "SOLUTION" in blocks and not is_code
        )
        if answering and not (is_answer or has_markers(text)):
            _refuse_if_it_may_run_on(answering, cell, f"{path}, cell {number}")
        answering = answering if not text.strip() else None
        if has_markers(text):
            text = without_solutions(text, f"{path}, cell {number}", is_code=is_code)
        elif is_answer:
            text = "\n".join(CODE_PROMPT if is_code else TEXT_PROMPT)
        yield _made_from(cell, f"cell-{number}", text)


def _made_from(cell: Any, identifier: str, text: str) -> dict[str, Any]:
    made = {"cell_type": cell.cell_type, "id": identifier, "metadata": {}, "source": text}
    if cell.cell_type == "code":
        made |= {"execution_count": None, "outputs": []}
    elif cell.get("attachments") and text == cell.source:
        made["attachments"] = cell.attachments
    return made


def _blank_answer(assignment: Assignment, text: str, identifier: str) -> list[dict[str, Any]]:
    """In place of a cell with a model answer, which starts at its label."""
    lines = text.split("\n")
    for index, line in enumerate(lines):
        if (label := places.label_in(line, assignment.questions)) and label.is_answer:
            blank = places.answer_cell(assignment.questions[label.question])
            above = "\n".join(lines[:index]).strip() if blank["cell_type"] != "code" else ""
            asking = {"cell_type": "markdown", "id": identifier, "metadata": {}, "source": above}
            return [asking, blank] if above else [blank]
    return []


def _refuse_if_it_may_run_on(question: Question, cell: Any, place: str) -> None:
    """It could be the rest of a model answer, or the next instructions. Neither is a safe guess."""
    text = cell.source.strip()
    if cell.cell_type == "code":
        is_new = not question.is_plot or re.match(r"(def|class|from grader)\b", text)
    else:
        is_new = text.startswith("#")
    if text and not is_new:
        raise GradeError(
            f"{place} may be more of the answer to {question.name}, and students would get it. "
            "Move it into that answer's cell, or put a heading before it."
        )
