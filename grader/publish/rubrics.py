"""Leaves the rubrics out of a release, and refuses one from which they could still be read."""

import ast
import gzip
import json
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from grader import course, key
from grader.authoring.assignment import Assignment
from grader.authoring.question import LEFT_OUT
from grader.errors import GradeError
from grader.files import write_new
from grader.publish.rubric_edits import is_telling, without_rubrics
from grader.runner.launcher import Launcher
from grader.solutions import load_solutions
from grader.validation.rules import KEY_RULE, Validation

_PLAIN_RUBRIC = "Write each rubric as a dict in checks.py, and use it for nothing but `rubric=`."


def left_out(
    assignment: Assignment, files: dict[str, bytes], here: Path, launcher: Launcher
) -> dict[str, bytes]:
    """The files without any rubric. Shared code may hold other assignments', which go too."""
    folder = f"assignments/{assignment.name}/"
    shared = {path: content for path, content in files.items() if not path.startswith(folder)}
    own = _items_of(assignment)
    every = (_others_items(assignment, here) if shared else {}) | own
    if not every:
        return files
    code = {
        path: content
        for path, content in files.items()
        if path.endswith(".py")
        and path != folder + assignment.stub.name
        and not path.startswith(f"{folder}data/")
    }
    released = files | without_rubrics(code, every)
    checks = f"{folder}checks.py"
    released[checks] = _marked_as_left_out(released[checks], own.values())
    secrets = _secrets(every, assignment)
    for path, content in released.items():
        sought = sorted(secrets if path in shared else secrets & own.keys())
        if item := _first_found(sought, " ".join(_texts_in(path, content))):
            raise GradeError(
                f'Refused: students could read "{item}", from the rubric of {every[item]}, in '
                f"{path}. Remove or reword it there, or move that file to solutions/. "
                + _PLAIN_RUBRIC
            )
    if released != files:
        _refuse_unless_it_grades_alike(assignment, released, here, launcher)
    return released


def _others_items(assignment: Assignment, here: Path) -> dict[str, str]:
    items: dict[str, str] = {}
    for name, folder in course.discovered(assignment.folder.parent.parent).items():
        if folder.parent != assignment.folder.parent or name == assignment.name:
            continue
        try:
            if reason := course.refusal(folder, here):
                raise GradeError(reason)
            items |= _items_of(course.load_folder(folder))
        except GradeError as error:
            if re.search(rb"(?i)rubric", (folder / "checks.py").read_bytes()):
                raise GradeError(
                    f"Refused: shared code may hold a rubric of {name}, which does not load. Mend "
                    f"it, or move it out of assignments/. {error}"
                ) from error
    return items


def _texts_in(path: str, content: bytes) -> Iterator[str]:
    """The file as text, and then its strings without their escapes."""
    if path.endswith(f"/{key.PUBLIC}"):
        with suppress(OSError, EOFError):
            content = gzip.decompress(content)
    yield content.decode(errors="replace")
    with suppress(SyntaxError, ValueError):
        if path.endswith(".py"):
            nodes = ast.walk(ast.parse(content))
            yield from (str(node.value) for node in nodes if isinstance(node, ast.Constant))
        elif path.endswith((".ipynb", ".json")):
            yield json.dumps(json.loads(content), ensure_ascii=False).replace("\\n", " ")


def _refuse_unless_it_grades_alike(
    assignment: Assignment, released: dict[str, bytes], here: Path, launcher: Launcher
) -> None:
    """Load the edited copy, and prove that the key is current for it too."""
    solutions_course = load_solutions(assignment, here).path.parents[2]
    with tempfile.TemporaryDirectory(prefix="grade-release-") as temporary:
        root = Path(temporary).resolve()
        write_new(root, released)
        try:
            copy = course.load_folder(root / "assignments" / assignment.name)
            validation = Validation(copy, solutions_course, seeds=0)
            validation.start(launcher)
            problems = validation.problems(KEY_RULE)
            if _outline(copy) != _outline(assignment):
                problems.append("Its questions or its points differ.")
            if item := _item_still_made(copy, assignment):
                problems.append(f'Its code still puts "{item}" together.')
        except GradeError as error:
            problems = [str(error).replace(str(root), "the release")]
    if problems:
        raise GradeError(
            f"Refused: the rubrics cannot be taken out of {assignment.name}. {_PLAIN_RUBRIC} "
            f"({problems[0]})"
        )


def _item_still_made(copy: Assignment, original: Assignment) -> str | None:
    """An item that no file spells out, but that the copy's code builds from pieces."""
    secrets = _secrets(_items_of(original), original)
    for item in secrets & _items_of(copy).keys():
        return item
    package = course.import_file(copy.folder / "checks.py").__name__.partition(".")[0]
    modules = [module for name, module in sys.modules.items() if name.startswith(f"{package}.")]
    values = [
        value
        for module in modules
        for name, value in vars(module).items()
        if isinstance(value, str | list | tuple | dict) and not name.startswith("__")
    ]
    return _first_found(sorted(secrets), repr(values))


def _secrets(items: dict[str, str], assignment: Assignment) -> set[str]:
    """The items that no question's own text tells students."""
    asked = " ".join(question.prompt for question in assignment.questions.values())
    return {item for item in items if not _first_found([item], asked)}


def _outline(assignment: Assignment) -> list[tuple[str, str, float]]:
    checks = [(check.id, check.title, check.points) for check in assignment.checks]
    return checks + [(one.name, one.prompt, one.points) for one in assignment.questions.values()]


def _items_of(assignment: Assignment) -> dict[str, str]:
    """The words of each rubric item that the author wrote, and its question's name."""
    return {
        item: name
        for name, question in assignment.questions.items()
        for item in question.written_rubric or ()
    }


def _marked_as_left_out(checks: bytes, questions: Iterable[str]) -> bytes:
    """Add the line to checks.py by which marking from this copy is refused."""
    names = sorted(set(questions))
    note = "# This copy is for students, so these questions' rubrics are not in it."
    return checks + f"\n{note}\n{LEFT_OUT} = {names!a}\n".encode() if names else checks


def _first_found(items: Iterable[str], text: str) -> str | None:
    """An item whose words are in this text, whatever its spacing, punctuation or capitals."""
    telling = [item for item in items if is_telling(item)]
    letters = _letters(text) if telling else ""
    return next((item for item in telling if _letters(item) in letters), None)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())
