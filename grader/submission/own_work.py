"""Finds a student's work on their own machine: in files, or in the notebook that is running."""

import json
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from grader.errors import GradeError
from grader.submission import files, packages
from grader.submission.enclosing import with_enclosing_package
from grader.submission.files import Submission
from grader.submission.naming import Names


def in_files(names: Names, path: Path | None) -> Submission:
    """Load the submission at `path`. If `path` is None, look for one in the current folder.

    `names` holds the names of the assignment and its functions, by which the files are recognised
    there.
    """
    return with_enclosing_package(_at(names, path))


def in_notebook_or_files(names: Names, path: Path | None) -> Submission:
    """Find the student's work: at `path`, in the running notebook, or in the current folder.

    `path` is used if it is given. The notebook is used only if its cells define one of the tasks.
    """
    cells = None if path else _cells_run(names)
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


def _cells_run(names: Names) -> Submission | None:
    """Return this Jupyter kernel's executed cells as a submission, or None if none defines a task.

    The cells come from the kernel's history, so unsaved work counts. The submission's cell 3 is the
    one that Jupyter labels `In [3]`.
    """
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    history = shell.user_ns.get("In", [])[1:] if shell else []
    defined = re.findall(r"(?:def|class) +(\w+)", "\n".join(history))
    if not any(map(names.is_function, defined)):
        return None
    cells = [{"cell_type": "code", "source": source} for source in history]
    content = {"notebook.ipynb": json.dumps({"cells": cells}).encode()}
    modules = tuple(path for path in names.modules if Path(path).is_file())
    return Submission("this notebook", tuple(content), Path.cwd(), content, beside=modules)
