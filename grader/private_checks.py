"""Checks that only a private key has. They are written in solutions/NAME/private/."""

import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path

from grader import course
from grader.authoring.assignment import Assignment
from grader.authoring.slips import blame
from grader.errors import GradeError
from grader.files import remove_tree, write_new

FOLDER = "private"


def files_in(folder: Path) -> dict[str, bytes]:
    paths = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    return {
        path.as_posix(): (folder / path).read_bytes()
        for path in paths
        if not any(part.startswith((".", "__pycache__")) for part in path.parts)
    }


def added(assignment: Assignment, folder: Path) -> Assignment:
    """A second copy of the assignment, which has the folder's checks too."""
    path = folder / "checks.py"
    add_checks = getattr(course.import_file(path), "add_checks", None) if path.is_file() else None
    if not callable(add_checks):
        raise GradeError(f"{path} must define add_checks(public), which is given checks.py.")
    public = course.import_afresh(assignment.folder / "checks.py")
    try:
        add_checks(public)
    except Exception as error:
        raise GradeError(blame(error, folder, assignment.folder.parent)) from error
    whole = course.assignment_in(public, assignment.folder)
    for name in whole.tasks.keys() - assignment.tasks.keys():
        raise GradeError(f"{whole.tasks[name].where}: declare {name} in the public checks.py.")
    for name, task in whole.tasks.items():
        if task.checks and not assignment.tasks[name].checks:
            raise GradeError(f"{task.checks[0].where}: {name} needs a public check too.")
    for name in whole.questions.keys() - assignment.questions.keys():
        raise GradeError(f"{whole.questions[name].where}: ask {name} in the public checks.py.")
    for rule in whole.every_library_rule:
        if rule not in assignment.every_library_rule:
            raise GradeError(f"{rule.where}: students are told each rule, so it must be public.")
    return whole


def added_from_key(assignment: Assignment, files: Mapping[str, bytes]) -> Assignment:
    """The files are put in a folder that no worker can read, for as long as they are needed."""
    root = tempfile.mkdtemp(prefix="grade-private-")
    try:
        if any(Path(name).is_absolute() or ".." in Path(name).parts for name in files):
            raise GradeError("The key's private checks are damaged.")
        write_new(Path(root, FOLDER), files)
        whole = added(assignment, Path(root, FOLDER))
    except BaseException:
        remove_tree(root)
        raise
    weakref.finalize(whole, remove_tree, root)
    return whole


def withheld(assignment: Assignment, whole: Assignment) -> dict[str, float]:
    """The private checks' points, by task."""
    points = {}
    for name, task in whole.tasks.items():
        if private := task.checks[len(assignment.tasks[name].checks) :]:
            points[name] = round(sum(check.points for check in private), 6)
    return points
