"""Opens a master notebook, and has it read as Otter's or as nbgrader's."""

from pathlib import Path
from typing import Any

from grader.authoring.importing import nbgrader, otter
from grader.authoring.importing.found import Found
from grader.authoring.stubs.master import Master, read_master
from grader.checks.course import read_text
from grader.errors import GradeError
from grader.files import digest
from grader.submission.files import MAX_FILE_MB
from grader.submission.text import cells_of, notebook_in


def open_notebook(path: Path) -> Any:
    """Parse a notebook in Python. Raise GradeError if it is damaged, or in another language."""
    if path.is_file() and path.stat().st_size > MAX_FILE_MB << 20:
        raise GradeError(f"{path} is larger than the limit of {MAX_FILE_MB} MB.")
    notebook = notebook_in(str(path), read_text(path))
    metadata = notebook.get("metadata")
    kernel = metadata.get("kernelspec") if isinstance(metadata, dict) else None
    language = str(kernel.get("language") or "python") if isinstance(kernel, dict) else "python"
    if not language.lower().startswith("python"):
        raise GradeError(f"{path} is in {language[:40]}, and only Python can be graded.")
    return notebook


def read(path: Path) -> tuple[Master, Found]:
    """Return a master notebook, and the tests and the questions that are found in it."""
    master = read_master(open_notebook(path), path)
    if master.questions:
        return master, otter.read(master)
    if any(cell.role.get("grade") or cell.role.get("task") for cell in master.cells):
        return master, nbgrader.read(master)
    if any("BEGIN QUESTION" in cell.text for cell in master.cells):
        raise GradeError(
            f"{path} is in Otter's old format, or its `# BEGIN QUESTION` cells are not raw cells. "
            "Otter 3 converts the old format, with `python -m otter.assign.v0.convert`."
        )
    raise GradeError(
        f"{path} has neither Otter's `# BEGIN QUESTION` cells nor nbgrader's graded cells. "
        "Import the master or source notebook, and not the one that students get."
    )


def fingerprint(path: Path) -> str:
    """Return a digest of a notebook's cells, which merely opening or running it leaves alone."""
    parts = {}
    for cell in cells_of(open_notebook(path)):
        role = cell.metadata.get("nbgrader")
        role = sorted(role.items()) if isinstance(role, dict) else None
        parts[str(cell.number)] = ascii([cell.kind, cell.source.splitlines(), role]).encode()
    return digest(parts)
