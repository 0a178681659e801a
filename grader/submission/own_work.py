"""Finds a student's work on their own machine: in files, or in the notebook that is running."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from grader.errors import GradeError
from grader.submission import files, kernel, packages, screen
from grader.submission.enclosing import with_enclosing_package
from grader.submission.files import Submission
from grader.submission.naming import Names
from grader.submission.text import cells_of


def in_files(names: Names, path: Path | None) -> Submission:
    """Load the submission at `path`. If `path` is None, look for one in the current folder.

    `names` holds the names of the assignment and its functions, by which the files are recognised
    there.
    """
    return with_enclosing_package(_at(names, path))


def in_notebook_or_files(names: Names, path: Path | None) -> Submission:
    """Find the student's work: at `path`, in the running notebook, or in the current folder.

    `path` is used if it is given. The notebook is used only if it holds the work.
    """
    cells = None if path else in_notebook(names)
    return cells or in_files(names, path)


def file_stamps(names: Names, path: Path | None) -> list[tuple[Path, int, int]]:
    """List the path, modification time and size of the student's files, to detect a save."""
    with suppress(GradeError, OSError):
        submission = _at(names, path)  # This runs many times a second, so it reads no file.
        assert submission.folder
        paths = set(map(submission.folder.joinpath, submission.candidates))
        for pattern in ("*.py", "*.ipynb", "*-answers.md"):
            paths.update(submission.folder.glob(pattern))
        stamps = []
        for file in filter(Path.exists, sorted(paths)):
            status = file.stat()
            stamps.append((file, status.st_mtime_ns, status.st_size))
        return stamps
    return []


def _at(names: Names, path: Path | None) -> Submission:
    if path:
        return _package_around(names, path) or files.from_path(path)
    return packages.find_around(names, Path.cwd()) or files.find_here(names, Path.cwd())


def _package_around(names: Names, path: Path) -> Submission | None:
    """If `path` is one of several modules that are laid out as the stub's are, return them all."""
    file = Path(os.path.abspath(path))
    for module in names.modules if file.is_file() else ():
        if file.as_posix().endswith(f"/{module}"):
            root = file.parents[module.count("/")]
            found = packages.find_around(names, root)
            return found if found and found.folder == root else None
    return None


def in_notebook(names: Names) -> Submission | None:
    """Return the running notebook as a submission, or None if none is running that holds the work.

    That is the notebook on the screen, if it can be had. Otherwise it is the kernel's history, in
    which cell 3 is the one that Jupyter labels `In [3]`. Either way, unsaved work counts.
    """
    history = kernel.history()
    if history is None:
        return None
    name, notebook = f"{names.assignment}.ipynb", screen.from_colab()
    if notebook is None and (saved := screen.saved_file(history)):
        name, notebook = saved.path.name, screen.with_runs(saved, history)
    is_history = notebook is None
    if notebook is None:
        name, notebook = "notebook.ipynb", _cells_run(names, history)
    code = [cell.source for cell in cells_of(notebook) if cell.kind == "code"]
    if not (names.variables or _defines_a_task(names, "\n".join(code))):
        return None
    return of_notebook(names, name, json.dumps(notebook).encode(), is_history=is_history)


def of_notebook(names: Names, name: str, content: bytes, *, is_history: bool = False) -> Submission:
    """Make a submission of a notebook that is in memory, and the current folder's other files."""
    modules = tuple(path for path in names.modules if Path(path).is_file())
    return Submission(
        "this notebook", (name,), Path.cwd(), {name: content}, modules, is_history=is_history
    )


def _cells_run(names: Names, history: kernel.History) -> screen.Notebook:
    """Return a notebook with a cell for each run in this kernel.

    A run that the student interrupted is left blank, as it may never end. But one that defines a
    task is kept, since its function can be graded without running the rest.
    """
    interrupted = {run.count for run in history.runs if run.was_interrupted}
    cells = []
    for count, source in enumerate(kernel.shell().user_ns.get("In", [])[1:], 1):
        is_dropped = count in interrupted and not _defines_a_task(names, source)
        source = "" if is_dropped else source
        cells.append({"cell_type": "code", "source": source, "execution_count": count})
    return {"cells": cells}


def _defines_a_task(names: Names, code: str) -> bool:
    return any(map(names.is_function, re.findall(r"(?:def|class) +(\w+)", code)))
