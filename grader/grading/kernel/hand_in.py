"""Grades the file that a student is about to hand in, and says what it still lacks."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from grader.errors import GradeError
from grader.files import write
from grader.grading.answers import places
from grader.grading.answers.files import is_picture
from grader.grading.grader import Grader
from grader.grading.kernel import cells
from grader.grading.kernel.numbering import as_on_screen
from grader.grading.releases.archive import zipped
from grader.grading.report.student import HandIn
from grader.result import Result
from grader.submission import kernel, own_work, screen
from grader.submission.files import files_under, from_memory
from grader.submission.kernel import History, Run
from grader.submission.naming import Names
from grader.submission.project import Project
from grader.submission.screen import Saved
from grader.submission.text import cells_of


def prepare(grader: Grader) -> HandIn:
    """Grade the running notebook as a batch would get it, and write the file to hand in.

    In Jupyter, a notebook that needs no other file is itself that file: a copy could go stale.
    """
    history, name = kernel.history(), grader.assignment.name
    if history is None:
        raise GradeError(f"hand_in works in a notebook. Elsewhere, run: grade {name}")
    if screen.is_colab():
        return _on_colab(grader)
    saved = screen.saved_file(history) or screen.hinted_file(history) or _named(grader.names)
    files = _with_what_it_needs(grader, saved.path.name, saved.content)
    result = _graded(grader, saved.path.name, files)
    if unsaved := _unsaved(saved, history):
        return HandIn(result, None, unsaved=[run.count for run in unsaved])
    path = saved.path if len(files) == 1 else _write_zip(name, files)
    return HandIn(result, path, saved_at=datetime.fromtimestamp(saved.time))


def _on_colab(grader: Grader) -> HandIn:
    name, notebook = grader.assignment.name, screen.from_colab()
    if notebook is None:
        raise GradeError(
            "Colab did not send the notebook. Run this cell again, or hand in the file from "
            "File > Download > Download .ipynb."
        )
    file = f"{name}.ipynb"
    files = _with_what_it_needs(grader, file, json.dumps(notebook, indent=1).encode())
    result = _graded(grader, file, files)
    if len(files) == 1:
        path = Path(f"{name}-hand-in.ipynb").absolute()  # The folder may be on the student's Drive.
        write(path, files[file])
    else:
        path = _write_zip(name, files)
    with suppress(Exception):  # The file can still be downloaded from Colab's list of files.
        from google.colab.files import download

        download(str(path))
    return HandIn(result, path)


def _named(names: Names) -> Saved:
    """Find the notebook by its name, for an editor that does not say which one is running."""
    paths = [path for path in sorted(Path.cwd().glob("*.ipynb")) if names.is_assignment(path.name)]
    found = list(filter(None, map(screen.read_saved, paths)))
    if not found:
        raise GradeError(
            f"This notebook's file is not in {Path.cwd()}. Save it there as "
            f"{names.assignment}.ipynb, and run this cell again."
        )
    return max(found, key=lambda saved: saved.time)


def _unsaved(saved: Saved, history: History) -> list[Run]:
    """List the runs whose code, or whose plotted answer, is not in the saved file."""
    code = [cell for cell in cells_of(saved.notebook) if cell.kind == "code"]
    latest = screen.latest_runs(saved, history)
    if latest is None:  # What was run before the last save may be an old version of a cell.
        sources = {cell.source.strip() for cell in code}
        recent = [run for run in history.runs if run.time > saved.time]
        runs = [run for run in recent if run.source.strip() not in sources]
    else:
        runs = [run for cell_id, run in latest.items() if cell_id not in saved.ids]
        for cell in code:
            if run := latest.get(cell.id):
                is_drawn_since = places.CELL_METADATA in cell.metadata and run.time > saved.time
                if is_drawn_since or run.source.strip() != cell.source.strip():
                    runs.append(run)
    return sorted((run for run in runs if not cells.is_ours(run.source)), key=lambda run: run.count)


def _with_what_it_needs(grader: Grader, file: str, notebook: bytes) -> dict[str, bytes]:
    """Return the notebook, the modules that it imports, and the files that hold its answers."""
    submission = own_work.of_notebook(grader.names, file, notebook)
    project, needed = Project(submission), set(submission.beside)
    for module in project.with_imported(project.candidates):
        needed.update([module.path], (origin[0] for origin in module.source.origins))  # by `%run`
    answers_file = grader.assignment.answers_file
    with suppress(GradeError):
        if submission.read(answers_file) != places.answers_file(grader.assignment).encode():
            needed.add(answers_file)
    packages = tuple({path.partition("/")[0] + "/" for path in needed if "/" in path})
    pictures: set[bytes] = set()
    for answer in grader.finder.answers(submission).values():
        if not answer.is_stray:
            pictures.update(picture.content for picture in answer.pictures)
    sizes = set(map(len, pictures))

    files = {file: notebook}
    for path in files_under(Path.cwd()):
        if path in needed or path.startswith(packages):
            files[path] = submission.read(path)
        elif is_picture(path) and submission.size(path) in sizes:
            content = submission.read(path)
            if content in pictures:
                files[path] = content
    return files


def _graded(grader: Grader, file: str, files: dict[str, bytes]) -> Result:
    """Grade these files alone, so that work which needs any other fails as it would in a batch."""
    return as_on_screen(grader.grade(from_memory(file, files)), file, files[file])


def _write_zip(assignment: str, files: dict[str, bytes]) -> Path:
    path = Path(f"{assignment}-hand-in.zip").absolute()
    write(path, zipped(files))
    return path
