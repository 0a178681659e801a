"""Leaves the rubrics out of a release, and refuses one from which they could still be read."""

import ast
import gzip
import json
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from grader.authoring.release.rubric_edits import without_rubrics
from grader.authoring.release.rubric_search import Rubric, found_in, is_telling, plain_item
from grader.authoring.solutions import load_solutions
from grader.authoring.validation.rules import KEY_RULE, Validation
from grader.checks import course, key
from grader.checks.assignment import LEFT_OUT, Assignment, Question
from grader.decoding import decode_text
from grader.errors import GradeError
from grader.files import write_new
from grader.runner.launcher import Launcher

_PLAIN_RUBRIC = "Write each rubric as a dict in checks.py, and use it for nothing but `rubric=`."


def left_out(
    assignment: Assignment, files: dict[str, bytes], here: Path, launcher: Launcher
) -> dict[str, bytes]:
    """The files without any rubric. Shared code may hold other assignments', which go too."""
    folder = f"assignments/{assignment.name}/"
    is_shared = not all(path.startswith(folder) for path in files)
    own = list(assignment.questions.values())
    every = own + (_others_questions(assignment, here) if is_shared else [])
    if not every:
        return files
    # What students are told anyway is no secret, unless it is plainly the rubric.
    told = [assignment.title, *(title for _, title, _ in _outline(assignment))]
    code = {}
    for path, content in files.items():
        if _is_for_students(path, assignment):
            told += _texts_in(path, content)
        elif path.endswith(".py"):
            code[path] = content
    telling = {item for rubric in _rubrics(every) for item in rubric if is_telling(item)}
    secrets = telling.difference(found_in("\n".join(told), telling))
    rubrics = [question.written_rubric for question in every if question.written_rubric]
    released = files | without_rubrics(code, rubrics, secrets)
    checks = f"{folder}checks.py"
    released[checks] = _marked_as_left_out(released[checks], own)
    for path, content in released.items():
        sought = own if path.startswith(folder) else every
        text, for_students = "\n".join(_texts_in(path, content)), _is_for_students(path, assignment)
        if item := _readable_item(text, sought, secrets, for_students=for_students):
            name = next(one.name for one in sought if item in (one.written_rubric or ()))
            raise GradeError(
                f'Refused: students could read "{item}", from the rubric of {name}, in {path}. '
                "Reword it there or in the rubric, or move that file to solutions/. If students "
                f"are meant to see it, say it in the question's own text too. {_PLAIN_RUBRIC}"
            )
    if released != files:
        _refuse_unless_it_grades_alike(assignment, released, secrets, here, launcher)
    return released


def _is_for_students(path: str, assignment: Assignment) -> bool:
    """Whether it is the handout, a stub or data."""
    inner = path.removeprefix(f"assignments/{assignment.name}/")
    names = assignment.handout.name, assignment.stub.name, f"{assignment.name}.ipynb"
    return inner in names or "data" in path.split("/")[2:]


def _readable_item(
    text: str, questions: list[Question], secrets: set[str], *, for_students: bool = False
) -> str | None:
    rubrics = _rubrics(questions)
    for item in found_in(text, [item for rubric in rubrics for item in rubric if item in secrets]):
        return item
    return plain_item(rubrics, text, for_students=for_students)


def _others_questions(assignment: Assignment, here: Path) -> list[Question]:
    questions: list[Question] = []
    for name, folder in course.discovered(assignment.folder.parent.parent).items():
        if folder.parent != assignment.folder.parent or name == assignment.name:
            continue
        try:
            if reason := course.refusal(folder, here):
                raise GradeError(reason)
            questions += course.load_folder(folder).questions.values()
        except GradeError as error:
            if re.search(rb"(?i)rubric", (folder / "checks.py").read_bytes()):
                raise GradeError(
                    f"Refused: shared code may hold a rubric of {name}, which does not load. Mend "
                    f"it, or move it out of assignments/. {error}"
                ) from error
    return questions


def _texts_in(path: str, content: bytes) -> Iterator[str]:
    """The file as text, and then its strings without their escapes."""
    if path.endswith(f"/{key.PUBLIC}"):
        with suppress(OSError, EOFError):
            content = gzip.decompress(content)
    yield decode_text(content).text
    yield content.decode(errors="replace")  # for the UTF-8 strings inside a binary file
    with suppress(SyntaxError, ValueError):
        if path.endswith(".py"):
            nodes = ast.walk(ast.parse(content))
            yield from (str(node.value) for node in nodes if isinstance(node, ast.Constant))
        elif path.endswith((".ipynb", ".json")):
            yield json.dumps(json.loads(content), ensure_ascii=False).replace("\\n", "\n")


def _refuse_unless_it_grades_alike(
    assignment: Assignment,
    released: dict[str, bytes],
    secrets: set[str],
    here: Path,
    launcher: Launcher,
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
            if item := _item_still_made(copy, assignment, secrets):
                problems.append(f'Its code still puts "{item}" together.')
        except GradeError as error:
            problems = [str(error).replace(str(root), "the release")]
    if problems:
        raise GradeError(
            f"Refused: the rubrics cannot be taken out of {assignment.name}. {_PLAIN_RUBRIC} "
            f"({problems[0]})"
        )


def _item_still_made(copy: Assignment, original: Assignment, secrets: set[str]) -> str | None:
    """An item that no file spells out, but that the copy's code builds from pieces."""
    questions = list(original.questions.values())
    items = {item for rubric in _rubrics(questions) for item in rubric}
    for question in copy.questions.values():
        for item in items.intersection(question.written_rubric or ()):
            return item
    package = course.import_file(copy.folder / "checks.py").__name__.partition(".")[0]
    modules = [module for name, module in sys.modules.items() if name.startswith(f"{package}.")]
    values = [
        value
        for module in modules
        for name, value in vars(module).items()
        if isinstance(value, str | list | tuple | dict) and not name.startswith("__")
    ]
    return _readable_item(repr(values), questions, secrets)


def _rubrics(questions: list[Question]) -> list[Rubric]:
    """The written ones, without the items that a question's own text tells students."""
    asked = " ".join(question.prompt for question in questions)
    rubrics: list[Rubric] = []
    for question in questions:
        rubric = question.written_rubric or {}
        said = found_in(asked, rubric)
        rubrics.append({item: points for item, points in rubric.items() if item not in said})
    return rubrics


def _outline(assignment: Assignment) -> list[tuple[str, str, float]]:
    checks = [(check.id, check.title, check.points) for check in assignment.checks]
    return checks + [(one.name, one.prompt, one.points) for one in assignment.questions.values()]


def _marked_as_left_out(checks: bytes, questions: list[Question]) -> bytes:
    """Add the line to checks.py by which marking from this copy is refused."""
    names = sorted(question.name for question in questions if question.written_rubric)
    note = "# This copy is for students, so these questions' rubrics are not in it."
    return checks + f"\n{note}\n{LEFT_OUT} = {names!a}\n".encode() if names else checks
