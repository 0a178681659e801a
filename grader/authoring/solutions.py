"""Loads an assignment's folder in solutions/: its reference, mistakes and private checks."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grader.authoring.stubs.solution_markers import has_solutions
from grader.checks import course, frameworks, imported, layout
from grader.checks.assignment import Assignment
from grader.checks.course import read_code, read_text, refusal
from grader.checks.course_code import import_file
from grader.checks.layout import Sources
from grader.checks.mistake import Mistake, Waiver
from grader.checks.source import Code
from grader.errors import GradeError
from grader.submission.naming import dotted, split_name
from grader.submission.text import cells_of, notebook_in

_NOT_MODULES = ("mistakes.py", "checks.py", "alternatives", course.FOLDER)


@dataclass(frozen=True)
class Solutions:
    """Everything that an author keeps from students for one assignment."""

    folder: Path
    notebook: Path | None  # if the reference's main script is made from one
    reference: Sources
    alternatives: dict[str, Sources]
    mistakes: list[Mistake]
    waivers: list[Waiver]
    whole: Assignment  # the assignment with its private checks, if it has any
    private_files: dict[str, bytes]

    def file(self, path: str) -> Path:
        """Return the author's file from which one of the reference's modules was read."""
        is_script = path == self.whole.stub.name
        return self.notebook if self.notebook and is_script else self.folder / path

    def place(self, path: str, line: int) -> str:
        """Return the location of a line of the reference, such as "hw.ipynb, cell 3, line 2"."""
        file = self.file(path)
        if file == self.notebook:
            for cell, code in _code_cells(file, self.whole).items():
                if line <= code.count("\n") + 1:
                    return f"{file}, cell {cell}, line {line}"
                line -= code.count("\n") + 1
        return f"{file}, line {line}"


def solutions_folder(assignment: Assignment, here: Path) -> Path | None:
    """Return the folder that holds an assignment's reference, or None if there is none.

    Look in the assignment's own course first, and then under the working folder, `here`.
    """
    for root in (assignment.folder.parent.parent, here):
        folder = root / "solutions" / assignment.name
        files = layout.python_files(folder, _NOT_MODULES)
        if _notebook(folder) or layout.program_in(files, assignment.stub.name, assignment.tasks):
            if reason := refusal(folder, here):
                raise GradeError(reason)
            return folder
    return None


def load_solutions(assignment: Assignment, here: Path) -> Solutions:
    """Read an assignment's solutions from its course, or else from the working folder `here`."""
    folder = solutions_folder(assignment, here)
    if folder is None:
        for root in (assignment.folder.parent.parent, here):  # A module may just fail to parse.
            for path in layout.python_files(root / "solutions" / assignment.name, _NOT_MODULES):
                read_code(root / "solutions" / assignment.name / path)
        raise GradeError(
            f"This needs the reference, solutions/{assignment.name}/{assignment.stub.name}, or a "
            "package there that has the tasks. Run it in the course's folder."
        )
    private, reference = folder / course.FOLDER, _reference(assignment, folder)
    is_private = (private / "checks.py").is_file() or (private / imported.FILE).is_file()
    whole = course.added(assignment, private) if is_private else assignment
    for version in (assignment, whole):  # There may be no stub yet, to show what is used.
        version.use(frameworks.imported_by(reference.values()))
    return Solutions(
        folder,
        _notebook(folder),
        reference,
        _alternatives(assignment, folder / "alternatives", reference),
        _listed(assignment, reference, folder / "mistakes.py", "MISTAKES", Mistake, None),
        _listed(assignment, reference, folder / "mistakes.py", "WAIVERS", Waiver, []),
        whole,
        course.files_in(private) if is_private else {},
    )


def _reference(assignment: Assignment, folder: Path) -> Sources:
    """Read the reference's modules, and leave out any other script in its folder."""
    files, script = layout.python_files(folder, _NOT_MODULES), assignment.stub.name
    if notebook := _notebook(folder):
        files[script] = "\n".join(_code_cells(notebook, assignment).values())
    paths = layout.program_in(files, script, assignment.tasks)
    for path, text in files.items():  # A script that uses the package, with parts to fill in.
        used = [one.path for one in layout.imports_of(files, path) if one.path != script]
        is_a_version = any(layout.homes_of({path: text}, task) for task in assignment.tasks)
        if has_solutions(text) and not is_a_version and set(used).intersection(paths):
            paths = layout.with_imported(files, [*paths, path])
    reference = {
        path: files[path] if notebook and path == script else read_code(folder / path)
        for path in paths
    }
    for name, task in assignment.tasks.items():
        _refuse_if_ambiguous(task.where, name, reference)
    return reference


def _refuse_if_ambiguous(where: str, name: str, reference: Sources) -> None:
    """Raise GradeError if the name of a function fits several of the reference's modules."""
    homes = layout.homes_of(reference, name)
    if len(homes) > 1:
        own = split_name(name)[1]
        raise GradeError(
            f"{where}: {' and '.join(homes)} each define {own.partition('.')[0]}. Say which is "
            f'meant, as "{dotted(homes[0])}:{own}". If one is only for staff, move it to private/.'
        )


def _alternatives(assignment: Assignment, folder: Path, reference: Sources) -> dict[str, Sources]:
    """Read each alternative, by its name, and complete it with the reference's modules.

    A file has every task itself. A folder has only the modules that differ.
    """
    script = assignment.stub.name
    solved = {path for task in assignment.tasks for path in layout.homes_of(reference, task)}
    supplied = {path: text for path, text in reference.items() if path not in solved}
    found: dict[str, Sources] = {}
    for entry in sorted(folder.glob("*")):
        if entry.suffix == ".py":
            name = entry.name if entry.with_suffix("").is_dir() else entry.stem
            found[name] = {**supplied, script: read_code(entry)}
            continue
        paths = [] if entry.name.startswith(".") else list(layout.python_files(entry))
        if not paths or (list(reference) == [script] and script not in paths):
            continue
        whole = {**reference, **{path: read_code(entry / path) for path in paths}}
        # Otherwise the reference would be graded in its place, and nobody would know.
        for path in sorted(set(paths).difference(layout.with_imported(whole, reference))):
            raise GradeError(
                f"{entry / path} replaces none of the reference's modules, and none imports it. "
                f"They are: {', '.join(reference)}."
            )
        found[entry.name] = whole
    return found


def as_python(code: str, assignment: Assignment) -> str:
    """Return a cell's code as part of a script, with the same line numbers.

    An imported notebook may have cells that are not meant to run as they are. Those are commented
    out.
    """
    code = _without_magics(code)
    try:
        ast.parse(code)
    except (SyntaxError, ValueError):
        return re.sub(r"(?m)^", "# ", code) if assignment.imports else code
    return code


def _without_magics(code: str) -> str:
    """Comment out a cell's IPython magics and shell commands, and keep its line numbers."""
    try:
        ast.parse(code)
    except (SyntaxError, ValueError):
        if re.match(r"\s*%%(?!time|capture)", code):
            return re.sub(r"(?m)^", "# ", code)
        code = re.sub(r"(?m)^[%!]", r"# \g<0>", code)
        return re.sub(r"(?m)^([ \t]+)([%!])", r"\1pass  # \2", code)  # No block may be left empty.
    return code


def _notebook(folder: Path) -> Path | None:
    """Return the notebook that is the reference, unless there is a script of the same name."""
    notebook, script = (folder / f"{folder.name}{suffix}" for suffix in (".ipynb", ".py"))
    return notebook if notebook.is_file() and not script.is_file() else None


def _code_cells(path: Path, assignment: Assignment) -> dict[int, str]:
    """Return a notebook's code cells as plain Python, by cell number."""
    cells = {}
    for cell in cells_of(notebook_in(str(path), read_text(path))):
        if cell.kind == "code":
            cells[cell.number] = as_python(cell.source, assignment)
            try:
                ast.parse(cells[cell.number])
            except SyntaxError as error:
                place = f"{path}, cell {cell.number}, line {error.lineno}"
                raise GradeError(f"{place}: {error.msg}.") from error
    return cells


def _listed(
    assignment: Assignment, reference: Sources, path: Path, name: str, kind: Any, default: Any
) -> Any:
    """Import the mistakes.py at `path`, and return the list in its variable called `name`.

    Use `default` if there is no such variable, and return an empty list if there is no such file.
    Raise GradeError unless every item is an instance of `kind` and names a task, or another of the
    reference's functions.
    """
    if not path.is_file():
        return []
    listed = getattr(import_file(path), name, default)
    if not isinstance(listed, list) or not all(isinstance(entry, kind) for entry in listed):
        raise GradeError(f"{path} must set {name} to a list of {kind.__name__}.")
    for entry in listed:
        if entry.function in assignment.tasks:
            continue
        _refuse_if_ambiguous(entry.where, entry.function, reference)
        if not Code(reference).function(entry.function):
            raise GradeError(
                f"{entry.where}: {getattr(entry, 'name', 'the waiver')} is in {entry.function}, "
                "not a task, nor any function of the reference. "
                f"The tasks are: {', '.join(assignment.tasks)}."
            )
    return listed
