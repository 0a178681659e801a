"""Finds and loads assignments, and adds their private checks."""

import ast
import difflib
import os
import stat
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from grader.checks import frameworks, imported, layout
from grader.checks.assignment import LEFT_OUT, Assignment
from grader.checks.course_code import import_afresh, import_file
from grader.checks.misuse import blame
from grader.checks.source import Code
from grader.checks.variable import Variable
from grader.decoding import decode_code, decode_text
from grader.errors import GradeError
from grader.files import BUNDLED, remove_tree, write_new
from grader.submission.naming import Home, Names, dotted, split_name
from grader.values.tensors import FRAMEWORKS

SHARED = "shared"  # the folder of assignments/ that every assignment may import from
FOLDER = "private"  # the folder of a solution that holds its private checks
_SLOW_TO_IMPORT = ("pandas", *FRAMEWORKS)


def load(name: str, here: Path, preload: Callable[[list[str]], None] | None = None) -> Assignment:
    """Load the assignment of this name, searching from the folder `here`.

    Raise GradeError if it is not found, or if its code is not safe to run. `preload` is first told
    of any framework that it uses, so that another process can import that at the same time.
    """
    folders = discovered(here)
    if folder := folders.get(name) or folders.get(name.lower()):
        if reason := refusal(folder, here):
            raise GradeError(reason)
        if preload:
            preload(frameworks.used_in(folder))
        return load_folder(folder)
    names = list(available(here))
    nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.4)
    advice = f"Did you mean {nearest[0]}?" if nearest else f"There are: {', '.join(names)}."
    raise GradeError(f"There is no assignment called {name}. {advice}")


def select(here: Path, names: list[str]) -> list[Assignment]:
    """Load the named assignments, or if `names` is empty, all those of the course folder `here`."""
    own = [name for name, folder in discovered(here).items() if folder.parent.parent == here]
    if not (names or own):
        raise GradeError("There is no assignments/ folder here. Run this in the course's folder.")
    return [load(name, here) for name in names or own]


def available(here: Path) -> dict[str, Path]:
    """Return the folder of each assignment found from `here` that is safe to run, by name."""
    found: dict[str, Path] = {}
    for folder in _folders(here):
        if not refusal(folder, here):
            found.setdefault(folder.name, folder)
    return found


def discovered(here: Path) -> dict[str, Path]:
    """Find the available assignments, and map each one's name to its folder.

    Search `here`, then its parents, then the grader's own package. The first folder found for a
    name wins. Unlike `load`, this does not check that the folder's code is safe to run.
    """
    found: dict[str, Path] = {}
    for folder in _folders(here):
        found.setdefault(folder.name, folder)
    return found


def _folders(here: Path) -> Iterator[Path]:
    """Yield the assignment folders in `here`, then in its parents, then in the grader's package."""
    for root in (here, *here.absolute().parents, BUNDLED):
        for checks in sorted((root / "assignments").glob("*/checks.py")):
            yield checks.parent


def refusal(folder: Path, here: Path) -> str:
    """Return why it is unsafe to run the assignment in `folder`, or "" if it is safe.

    Anybody could plant code in a place such as /tmp. So the files must belong to this user, to
    root, or to the owner of `here`, the working folder. Ownership is not checked if `here` is the
    course's own folder and is not writable by everybody.
    """
    root, course = folder.parent, folder.parent.parent
    if course == BUNDLED or sys.platform == "win32":
        return ""
    is_open_to_all = course.stat().st_mode & stat.S_IWOTH
    if course == here and not is_open_to_all:
        return ""
    trusted = (0, os.getuid(), here.stat().st_uid)
    for path in (folder, root, root / SHARED, *folder.glob("*.py"), *root.glob("*.py")):
        if path.exists() and not {path.lstat().st_uid, path.stat().st_uid} <= set(trusted):
            step = "copy it to a folder of your own" if is_open_to_all else f"run this in {course}"
            return f"{path} belongs to another user. To use it, {step}."
    return ""


def passed_over(assignment: Assignment, work: Path) -> Path | None:
    """Return the folder of a copy of the assignment that lies near `work` but was not loaded.

    This is used to warn a student who has two copies. `work` is the path of the student's files.
    Find the nearest assignments/<name> folder in `work` or its parents, and return None if there is
    none or it is the one that was loaded.
    """
    for root in (work.resolve(), *work.resolve().parents):
        folder = root / "assignments" / assignment.name
        if (folder / "checks.py").is_file():
            return None if folder.resolve() == assignment.folder else folder
    return None


def names_of(assignment: Assignment) -> Names:
    """Return the assignment's name, its tasks' names, and the course's other assignments' names.

    They are used to pick out the right files and functions in a submission.
    """
    others = [
        name for name in available(assignment.folder.parent.parent) if name != assignment.name
    ]
    spellings = dict.fromkeys(task.spellings for task in assignment.tasks.values())
    stub = stub_of(assignment)
    modules = {} if list(stub) == [assignment.stub.name] else stub
    homes = {name: home for name in assignment.tasks if (home := _home(assignment, name, stub))}
    in_stub = frozenset().union(*map(layout.defined_in, modules.values()))
    variables: list[str] = []
    for task in assignment.notebook_tasks.values():
        variables += task.names or [task.name]
    return Names(
        assignment.name, list(spellings), others, modules, in_stub, homes, tuple(variables)
    )


def stub_of(assignment: Assignment) -> dict[str, str]:
    """Return the text of each module that students start from, by its path in their folder."""
    files = layout.python_files(assignment.folder, without=layout.DATA_FOLDERS)
    script = assignment.stub.name
    alone = {script: files[script]} if script in files else {}
    has_every_task = all(layout.homes_of(alone, task) for task in assignment.tasks)
    if alone and has_every_task and layout.with_imported(files, alone) == [script]:
        return alone  # as is usual, and a student need not wait for the checks to be parsed
    for_checks = layout.with_imported(files, files.keys() & {"checks.py"})
    # The checks' own modules may well have a function that is named as a task is.
    others = {
        path: text
        for path, text in files.items()
        if path not in for_checks or "/" in path or path == script
    }
    paths = layout.program_in(others, script, assignment.tasks)
    for path in others:  # A script that tries out the package is handed out with it.
        if any(one.path in paths and one.path != script for one in layout.imports_of(others, path)):
            paths.append(path)
    return {path: files[path] for path in layout.with_imported(files, paths) if path != "checks.py"}


def _home(assignment: Assignment, task: str, stub: layout.Sources) -> Home | None:
    """Return where a task belongs: in the module that it names, or else where the stub has it."""
    module, name = split_name(task)
    name, homes = name.partition(".")[0], layout.homes_of(stub, task)
    if not module and (len(homes) != 1 or list(stub) == [assignment.stub.name]):
        return None
    own = f"{module}:{name}" if module else name
    shared_with = [one for one in assignment.tasks if split_name(one)[1] == name and one != own]
    # The module may only import it, and then its definition is no namesake.
    origin = Code(stub).home(own) if module and not homes else None
    homes += [origin[0]] if origin else []
    namesakes = [dotted(path) for path in layout.homes_of(stub, name) if path not in homes]
    namesakes += [split_name(other)[0] for other in shared_with]
    return Home(module or dotted(homes[0]), tuple(dict.fromkeys(namesakes)), tuple(shared_with))


def load_folder(folder: Path) -> Assignment:
    """Load the assignment that a folder's checks.py declares."""
    return assignment_in(import_file(folder / "checks.py"), folder)


def load_afresh(folder: Path) -> Assignment:
    """Load an assignment again, as its files are now."""
    return assignment_in(import_afresh(folder / "checks.py"), folder)


def assignment_in(module: ModuleType, folder: Path) -> Assignment:
    """Return the Assignment that an imported checks.py made, after checking that it is complete."""
    found = [value for value in vars(module).values() if isinstance(value, Assignment)]
    if len(found) != 1:
        raise GradeError(f"{folder / 'checks.py'} must make one Assignment, not {len(found)}.")
    [assignment] = found
    for task in assignment.tasks.values():
        for where in task.unapplied.values():
            raise GradeError(f"{where}: this decorates nothing. Is its `@` missing?")
        if not (task.checks or task.signature.methods or (task.given and task.signature.method)):
            raise GradeError(f"{task.where}: there is no check for the task {task.name}.")
    for variable in assignment.notebook_tasks.values():
        for where in variable.task.unapplied.values() if isinstance(variable, Variable) else ():
            raise GradeError(f"{where}: this decorates nothing. Is its `@` missing?")
    # All the points of a notebook's tasks may be in private checks.
    if not (assignment.max_score or assignment.notebook_tasks or assignment.imports):
        raise GradeError(f"{folder / 'checks.py'} declares no task that counts toward the mark.")
    for name, question in assignment.questions.items():
        if name in getattr(module, LEFT_OUT, ()):
            assignment.questions[name] = replace(question, is_rubric_left_out=True)
    # Each worker would otherwise import these again, on the student's clock.
    named = set(map(_library_of, vars(module).values()))
    assignment.use([*sorted(named.intersection(_SLOW_TO_IMPORT)), *frameworks.used_in(folder)])
    return assignment


def _library_of(value: object) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    return str(name).partition(".")[0]


def files_of(assignment: Assignment) -> dict[str, bytes]:
    """Return the contents of the files that are needed to load an assignment on another machine.

    They are keyed by path within the course folder, such as "assignments/hw1/checks.py".
    """
    root = assignment.folder.parent
    paths = [*assignment.folder.rglob("*"), *(root / SHARED).rglob("*"), *root.glob("*.py")]
    relative = [path.relative_to(root) for path in sorted(paths) if path.is_file()]
    return {
        f"assignments/{path.as_posix()}": (root / path).read_bytes()
        for path in relative
        if not _is_hidden(path)
    }


def _is_hidden(path: Path) -> bool:
    return any(part.startswith((".", "__pycache__")) for part in path.parts)


def read_text(path: Path) -> str:
    """Return the text of an author's file. Raise GradeError if its encoding is uncertain."""
    if not path.is_file():
        raise GradeError(f"There is no file {path}.")
    content = path.read_bytes()
    if path.suffix in (".py", ".ipynb"):
        text = decode_code(str(path), content)
        is_readable = text.count("\ufffd") == content.count("\ufffd".encode())
    else:
        decoded = decode_text(content)
        text, is_readable = decoded.text, decoded.is_unicode
    if not is_readable:
        raise GradeError(f"{path} is not in UTF-8. Save it again in that encoding.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_code(path: Path) -> str:
    """Return the text of an author's Python file. Raises GradeError if it does not parse."""
    source = read_text(path)
    try:
        ast.parse(source)
    except (SyntaxError, ValueError) as error:
        line, reason = getattr(error, "lineno", 1), getattr(error, "msg", error)
        raise GradeError(f"{path}, line {line}: {reason}.") from error
    return source


def files_in(folder: Path) -> dict[str, bytes]:
    """Return the contents of a folder's files by relative path, leaving out hidden ones."""
    paths = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    return {path.as_posix(): (folder / path).read_bytes() for path in paths if not _is_hidden(path)}


def added(assignment: Assignment, folder: Path) -> Assignment:
    """Load the assignment afresh, add the private checks from `folder`, and return it."""
    public = import_afresh(assignment.folder / "checks.py")
    has_hidden_tests = (folder / imported.FILE).is_file()
    if (folder / "checks.py").is_file() or not has_hidden_tests:
        _add_checks(public, folder, assignment)
    whole = assignment_in(public, assignment.folder)
    if has_hidden_tests and whole.imports:
        add_hidden_tests(whole, folder)
    for name in whole.notebook_tasks.keys() - assignment.notebook_tasks.keys():
        where = whole.notebook_tasks[name].where
        raise GradeError(f"{where}: declare {name} in the public checks.py.")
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


def _add_checks(public: ModuleType, folder: Path, assignment: Assignment) -> None:
    """Run the `add_checks` in the private folder's checks.py on a copy of the public one."""
    path = folder / "checks.py"
    add_checks = getattr(import_file(path), "add_checks", None) if path.is_file() else None
    if not callable(add_checks):
        raise GradeError(f"{path} must define add_checks(public), which is given checks.py.")
    try:
        add_checks(public)
    except Exception as error:
        raise GradeError(blame(error, folder, assignment.folder.parent)) from error


def add_hidden_tests(whole: Assignment, folder: Path) -> None:
    """Add to an imported assignment the hidden tests, and their files, from its private folder."""
    whole.hidden_imports = hidden = imported.read(folder)
    if not whole.imports or hidden.master != whole.imports.master:
        raise GradeError(
            f"The hidden tests of {whole.name} are from another version of its master notebook. "
            "Import that again, or use a new private key."
        )
    whole.testers_files = files_in(folder / imported.FILES)
    for stored in hidden.tasks:
        imported.add_tests(whole.notebook_tasks[stored.name], stored, are_hidden=True)


def added_from_key(assignment: Assignment, files: Mapping[str, bytes]) -> Assignment:
    """Return a copy of the assignment that also has the private checks stored in a key.

    `files` holds the code and data of those checks, by path. The files are written to a temporary
    folder that no worker can read. The folder is deleted when the copy is garbage collected.
    """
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
    """Return the total points of each task's private checks, by task name.

    `assignment` has only the public checks, and `whole` is its copy with the private checks added.
    """
    points = {}
    for name, task in whole.tasks.items():
        if private := task.checks[len(assignment.tasks[name].checks) :]:
            points[name] = round(sum(check.points for check in private), 6)
    for name, other in whole.notebook_tasks.items():
        if private := other.checks[len(assignment.notebook_tasks[name].checks) :]:
            points[name] = round(points.get(name, 0) + sum(check.points for check in private), 6)
    return points
