"""Loads an assignment's folder in solutions/: its reference, mistakes and private checks."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grader.checks import course
from grader.checks.assignment import Assignment
from grader.checks.course import read_code, read_text, refusal
from grader.checks.course_code import import_file
from grader.checks.mistake import Mistake, Waiver
from grader.errors import GradeError
from grader.submission.text import cells_of, notebook_in


@dataclass(frozen=True)
class Solutions:
    """Everything that an author keeps from students for one assignment."""

    path: Path  # of the reference: a .py file, or a notebook
    reference: str
    alternatives: dict[str, str]
    mistakes: list[Mistake]
    waivers: list[Waiver]
    whole: Assignment  # the assignment with its private checks, if it has any
    private_files: dict[str, bytes]

    def place(self, line: int) -> str:
        """Return the location of a line of the reference, such as "hw.ipynb, cell 3, line 2"."""
        if self.path.suffix == ".ipynb":
            for cell, code in _code_cells(self.path).items():
                if line <= code.count("\n") + 1:
                    return f"{self.path}, cell {cell}, line {line}"
                line -= code.count("\n") + 1
        return f"{self.path}, line {line}"


def solutions_folder(assignment: Assignment, here: Path) -> Path | None:
    """Return the folder that holds an assignment's reference, or None if there is none.

    Look in the assignment's own course first, and then under the working folder, `here`.
    """
    for root in (assignment.folder.parent.parent, here):
        folder = root / "solutions" / assignment.name
        if _references(folder):
            if reason := refusal(folder, here):
                raise GradeError(reason)
            return folder
    return None


def load_solutions(assignment: Assignment, here: Path) -> Solutions:
    """Read an assignment's solutions from its course, or else from the working folder `here`."""
    folder = solutions_folder(assignment, here)
    if folder is None:
        raise GradeError(
            f"This needs the reference, solutions/{assignment.name}/{assignment.stub.name}. "
            "Run it in the course's folder."
        )
    path, private = _references(folder)[0], folder / course.FOLDER
    is_private = (private / "checks.py").is_file()
    return Solutions(
        path,
        read_code(path) if path.suffix == ".py" else "\n".join(_code_cells(path).values()),
        {file.stem: read_code(file) for file in sorted((folder / "alternatives").glob("*.py"))},
        _listed(assignment, folder / "mistakes.py", "MISTAKES", Mistake, None),
        _listed(assignment, folder / "mistakes.py", "WAIVERS", Waiver, []),
        course.added(assignment, private) if is_private else assignment,
        course.files_in(private) if is_private else {},
    )


def without_magics(code: str) -> str:
    """Comment out a cell's IPython magics and shell commands, and keep its line numbers."""
    try:
        ast.parse(code)
    except (SyntaxError, ValueError):
        if re.match(r"\s*%%(?!time|capture)", code):
            return re.sub(r"(?m)^", "# ", code)
        code = re.sub(r"(?m)^[%!]", r"# \g<0>", code)
        return re.sub(r"(?m)^([ \t]+)([%!])", r"\1pass  # \2", code)  # No block may be left empty.
    return code


def _references(folder: Path) -> list[Path]:
    """List the reference files in a folder of solutions: the script first, then the notebook."""
    paths = [folder / f"{folder.name}{suffix}" for suffix in (".py", ".ipynb")]
    return [path for path in paths if path.is_file()]


def _code_cells(path: Path) -> dict[int, str]:
    """Return a notebook's code cells as plain Python, by cell number."""
    cells = {}
    for cell in cells_of(notebook_in(str(path), read_text(path))):
        if cell.kind == "code":
            cells[cell.number] = without_magics(cell.source)
            try:
                ast.parse(cells[cell.number])
            except SyntaxError as error:
                place = f"{path}, cell {cell.number}, line {error.lineno}"
                raise GradeError(f"{place}: {error.msg}.") from error
    return cells


def _listed(assignment: Assignment, path: Path, name: str, kind: Any, default: Any) -> Any:
    """Import the mistakes.py at `path`, and return the list in its variable called `name`.

    Use `default` if there is no such variable, and return an empty list if there is no such file.
    Raise GradeError unless every item is an instance of `kind` and names one of the tasks.
    """
    if not path.is_file():
        return []
    listed = getattr(import_file(path), name, default)
    if not isinstance(listed, list) or not all(isinstance(entry, kind) for entry in listed):
        raise GradeError(f"{path} must set {name} to a list of {kind.__name__}.")
    for entry in listed:
        if entry.function not in assignment.tasks:
            raise GradeError(
                f"{entry.where}: {getattr(entry, 'name', 'the waiver')} is in {entry.function}, "
                f"not a task. The tasks are: {', '.join(assignment.tasks)}."
            )
    return listed
