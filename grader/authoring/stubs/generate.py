"""Generates the stub from a reference with solution markers. A hand-written stub is left alone."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from grader.authoring.importing.found import Found
from grader.authoring.solutions import Solutions, as_python
from grader.authoring.stubs import solution_markers
from grader.authoring.stubs.leftovers import refuse_markers
from grader.authoring.stubs.master import Cell, Master
from grader.authoring.stubs.notebook_cells import master_of
from grader.authoring.stubs.solution_markers import CODE_PROMPT, TEXT_PROMPT, Line
from grader.checks import course, key, layout
from grader.checks.assignment import Assignment, Question
from grader.checks.course import read_text
from grader.checks.layout import Sources
from grader.decoding import decode_code
from grader.errors import GradeError
from grader.files import digest
from grader.grading.answers import places
from grader.grading.starter import notebook_text, shown_attachments
from grader.submission.naming import split_name
from grader.submission.text import notebook_in, tidied


def due(assignment: Assignment, solutions: Solutions) -> dict[str, str]:
    """Return the text that each generated file of the stub should now have, by path.

    The result is empty if the author writes the stub by hand.
    """
    if not _is_authors_own(assignment, solutions):
        return _generated(assignment, solutions)
    with suppress(GradeError):
        made = _generated(assignment, solutions)
        is_same = all(on_disk(assignment, name) in (None, text) for name, text in made.items())
        if is_same and made.keys() >= set(_with_tasks(assignment)):
            return made
    return {}


def obsolete(assignment: Assignment, stubs: dict[str, str]) -> list[str]:
    """List the modules that were once generated, are untouched, and are not among `stubs`."""
    found = []
    for name, recorded in _recorded(assignment).items():
        text = on_disk(assignment, name)
        is_dropped = stubs and name not in stubs and name.endswith(".py")
        is_inside = (assignment.folder / name).resolve().is_relative_to(assignment.folder)
        if is_dropped and is_inside and text is not None and digests({"": text})[""] == recorded:
            found.append(name)
    return found


def digests(stubs: dict[str, str]) -> dict[str, str]:
    """Return a digest of each generated stub's text, by file name.

    The key stores these digests, so that a generated stub can be told from one edited by hand.
    """
    return {name: digest({"": text.encode()}) for name, text in stubs.items()}


def on_disk(assignment: Assignment, name: str) -> str | None:
    """Read a file from the assignment's folder, or return None if it does not exist."""
    path = assignment.folder / name
    return tidied(decode_code(name, path.read_bytes())) if path.is_file() else None


def _is_authors_own(assignment: Assignment, solutions: Solutions) -> bool:
    """Say whether any of the stub on disk was written or edited by hand, and not generated."""
    names = assignment.stub.name, f"{assignment.name}.ipynb", *solutions.reference
    names += tuple(_with_tasks(assignment))
    there = {name: text for name in names if (text := on_disk(assignment, name)) is not None}
    return not digests(there).items() <= _recorded(assignment).items()


def _with_tasks(assignment: Assignment) -> list[str]:
    """List the modules of the stub on disk that hold a task."""
    stub = course.stub_of(assignment)
    return [path for task in assignment.tasks for path in layout.homes_of(stub, task)]


def _recorded(assignment: Assignment) -> dict[str, str]:
    """Return the digests of the files that were last generated, by path."""
    with suppress(GradeError):
        return key.read(assignment, current=False).stubs or {}
    return {}


def _generated(assignment: Assignment, solutions: Solutions) -> dict[str, str]:
    """Generate the stub's modules, and a notebook too if the reference has one, by path."""
    markers = solution_markers.own_markers(solutions.folder)
    modules, notebooks, marked = {}, {}, []
    for name, text in solutions.reference.items():
        file = solutions.file(name)
        if file == solutions.notebook:
            notebook = students_notebook(assignment, file)
            modules[name] = _as_a_script(assignment, notebook)
            notebooks[file.name] = notebook_text(notebook)
            marked.append(name)
        elif solution_markers.has_solutions(solution_markers.in_usual_words(text, markers)):
            marked.append(name)
    if not marked:
        return {}
    for name, text in solutions.reference.items():
        if name not in modules:
            text, file = solution_markers.in_usual_words(text, markers), solutions.file(name)
            modules[name] = solution_markers.for_students(text, str(file))
            refuse_markers(f"the stub made from {file}", modules[name])
        _refuse_unless_python(modules[name], solutions.file(name))
    paths = _for_students(assignment, solutions.reference, modules, marked)
    return {**{path: modules[path] for path in paths}, **notebooks}


def _as_a_script(assignment: Assignment, notebook: dict[str, Any]) -> str:
    """Return the code of the students' notebook, without its check cells."""
    code = []
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code" and not cell["id"].startswith("check-"):
            code.append(as_python(cell["source"], assignment).strip())
    return "\n\n\n".join(filter(None, code)) + "\n"


def _refuse_unless_python(stub: str, made_from: Path) -> None:
    try:
        ast.parse(stub)
    except SyntaxError as error:
        raise GradeError(
            f"Without its solutions, {made_from} is not Python: {error.msg}, at "
            f"`{(error.text or '').strip()}`. Put the markers around whole statements."
        ) from error


def _for_students(
    assignment: Assignment, reference: Sources, stub: Sources, marked: list[str]
) -> list[str]:
    """List the modules that students get, of those in `stub`. The `marked` ones had solutions.

    A module with no task and no marker may be a solution through and through. Unless the stub
    imports it, it is held back if a solution imports it, or if it has a function named as a task.
    """
    tasks = assignment.tasks
    holders = [path for task in tasks for path in layout.homes_of(reference, task)]
    certain = [path for path in stub if path in (*marked, *holders, assignment.stub.name)]
    doubtful = {path for task in tasks for path in layout.homes_of(stub, split_name(task)[1])}
    for path in reference:
        still_imported = {one.path for one in layout.imports_of(stub, path)}
        hidden = {one.path for one in layout.imports_of(reference, path)} - still_imported
        doubtful.update(layout.with_imported(reference, hidden))
    rest = [path for path in stub if path not in doubtful]
    return layout.with_imported(stub, [*certain, *rest])


def students_notebook(assignment: Assignment, path: Path) -> dict[str, Any]:
    """Make the students' notebook from the author's master notebook.

    Outputs and metadata are dropped, since they may hold a solution.
    """
    notebook = notebook_in(str(path), read_text(path))
    cells = list(_cells(assignment.questions, master_of(assignment, path)))
    saved = notebook.get("metadata") or {}
    metadata = {"kernelspec": saved["kernelspec"]} if "kernelspec" in saved else {}
    return {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}


def try_out(master: Master, found: Found) -> None:
    """Raise GradeError if no stub could be made from a notebook that is being imported."""
    questions = {}
    for asked in found.questions:
        questions[asked.name] = Question(asked.name, asked.prompt, 0, None, asked.is_plot, "")
    list(_cells(questions, replace(master, cells=found.cells)))


def _cells(questions: Mapping[str, Question], master: Master) -> Iterator[dict[str, Any]]:
    """Yield the students' version of each cell, with prompts in the place of model answers."""
    answering = None  # the question whose model answer has just been passed
    for cell in master.cells:
        if cell.is_for_staff:
            continue
        if cell.answers:
            yield from _answer_cells(cell, questions[cell.answers], master)
            continue
        lines = solution_markers.without_staff_lines(cell.text, cell.place)
        kept = solution_markers.without_solutions(lines, cell.place, is_code=cell.kind == "code")
        if label := _answer_label(questions, lines):
            start, answering = label
            above = solution_markers.joined([line for line in kept if line.number < start]).strip()
            may_be_answer = cell.is_answer or (answering.is_plot and cell.kind == "code")
            if above and not may_be_answer:
                yield _new_cell(cell, above, master)
            yield places.answer_cell(answering)
            continue
        text = solution_markers.joined(kept)
        if answering and not cell.is_answer and kept == lines:
            _refuse_if_it_may_run_on(answering, cell, text)
        if text.strip():
            answering = None
        if not cell.is_answer:
            yield _new_cell(cell, text, master)
        elif cell.needs_prompt:
            prompt = CODE_PROMPT if cell.kind == "code" else TEXT_PROMPT
            yield _new_cell(cell, "\n".join(prompt), master)


def _answer_cells(cell: Cell, question: Question, master: Master) -> Iterator[dict[str, Any]]:
    """Yield the cell in which a student answers an imported question, with its label."""
    if cell.kind == "code":
        code = solution_markers.for_students(cell.text, cell.place)
        code = f"{CODE_PROMPT[0]}\n..." if cell.is_answer else code
        magic, _, rest = code.partition("\n") if code.startswith("%%") else ("", "", code)
        text = f"{magic}\n# Answer to {question.name}:\n{rest}".lstrip()
        yield _new_cell(cell, text, master)
        return
    left = "" if cell.is_answer else solution_markers.text_for_students(cell.text, cell.place)
    left = left.replace(TEXT_PROMPT[0], "").strip()
    if left:  # Apart, or the question's own words would pass for an answer.
        yield _new_cell(cell, left, master)
    blank = places.answer_cell(replace(question, is_plot=False))
    yield blank | {"id": f"{cell.id}-answer"}


def _new_cell(cell: Cell, text: str, master: Master) -> dict[str, Any]:
    """Return the students' version of `cell`, as a notebook dict whose source is `text`.

    The instructor's random seed is replaced by the students'. Raise GradeError if `text` still
    holds a solution marker.
    """
    text = _with_students_seed(text, master.settings.get("seed"))
    refuse_markers(f"what is left of {cell.place}", text)
    made: dict[str, Any] = {"cell_type": cell.kind, "id": cell.id, "metadata": {}, "source": text}
    if cell.kind == "code":
        made |= {"execution_count": None, "outputs": []}
    elif attachments := shown_attachments(cell.attachments, text):
        made["attachments"] = attachments
    return made


def _with_students_seed(text: str, seed: object) -> str:
    """Replace the instructor's secret random seed in a cell's code with the students' seed.

    `seed` is the `seed` setting of a notebook written for Otter-Grader. It is a dict with the name
    of the seed's `variable`, and the `student_value` to assign to it.
    """
    if not (isinstance(seed, dict) and seed.get("variable")):
        return text
    # A value ends with its line, or with the comma or bracket that ends a keyword argument.
    assignment = rf"(?m)^([ \t]*{re.escape(str(seed['variable']))})[ \t]*=(?!=)"
    value = r"(?:\([^#\n]*\)|[^#,()\n])*(?:#.*)?"
    return re.sub(
        assignment + value, lambda match: f"{match[1]} = {seed.get('student_value')}", text
    )


def _answer_label(
    questions: Mapping[str, Question], lines: list[Line]
) -> tuple[int, Question] | None:
    """Find the first label such as "Answer to `curves`:" in `lines`, or return None.

    Return the label's line number and the question that it names. The author's answer starts there.
    """
    for line in lines:
        label = places.label_in(line.text, questions)
        if label and label.is_answer:
            return line.number, questions[label.question]
    return None


def _refuse_if_it_may_run_on(question: Question, cell: Cell, text: str) -> None:
    """Raise GradeError if the cell after a model answer may be a continuation of the answer.

    Students would otherwise be given that cell. `text` is the cell's text. The cell is safe if it
    is empty, or is a text cell that starts with a heading. A code cell is safe if the question asks
    for no plot, or if it starts with `def`, `class` or `from grader`.
    """
    text = text.strip()
    if cell.kind == "code":
        is_new = not question.is_plot or bool(re.match(r"(def|class|from grader)\b", text))
    else:
        is_new = text.startswith("#")
    if text and not is_new:
        raise GradeError(
            f"{cell.place} may be more of the answer to {question.name}, and students would get "
            "it. Move it into that answer's cell, or put a heading before it."
        )
