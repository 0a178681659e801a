"""An assignment's files, once it is certain that they give nothing away."""

import ast
import re
from contextlib import suppress
from pathlib import Path

from grader.authoring.release import rubrics
from grader.authoring.solutions import Solutions, load_solutions
from grader.authoring.stubs.leftovers import refuse_answers_in_file, refuse_markers_in_file
from grader.authoring.stubs.markers import own_markers
from grader.authoring.validation.rules import KEY_RULE, STUB_RULE, Validation
from grader.checks import course, key
from grader.checks.assignment import Assignment
from grader.checks.source import definitions, reached
from grader.decoding import decode_code, decode_text
from grader.errors import GradeError
from grader.grading import starter
from grader.grading.starter import notebook_text
from grader.runner.launcher import Launcher
from grader.submission.files import is_code
from grader.submission.text import cells_of, notebook_in

_TOO_SHORT_TO_TELL = 12  # characters


def for_students(assignment: Assignment, here: Path, launcher: Launcher) -> dict[str, bytes | str]:
    """Every file of a release, by its path there."""
    files = checked_files(assignment, here, launcher)
    markers = own_markers(load_solutions(assignment, here).path)
    for path, content in files.items():
        text = _text_of(path, content)
        refuse_markers_in_file(path, text, markers)
        refuse_answers_in_file(path, text, assignment.questions)
        if path.endswith(".ipynb") and "data" not in path.split("/")[2:]:
            cleaned = starter.cleaned_notebook(assignment.folder.parent / path.partition("/")[2])
            files[path] = notebook_text(cleaned).encode()
    released = rubrics.left_out(assignment, files, here, launcher)
    # These are made from the files above, so they hold nothing more.
    return {**released, **starter.files(assignment)}


def checked_files(assignment: Assignment, here: Path, launcher: Launcher) -> dict[str, bytes]:
    """The assignment's files, if its key is current and none holds a solution or a private key."""
    validation = Validation(assignment, here, seeds=0)
    files = {
        path: content
        for path, content in course.files_of(assignment).items()
        if not starter.is_litter(path)
    }
    answers = _answers(assignment, validation.solutions)
    for name, content in files.items():
        if key.is_private(content):
            raise GradeError(f"Refused: {name} is a private key. Move it out of assignments/.")
        if content.strip() and content in validation.solutions.private_files.values():
            raise GradeError(f"Refused: {name} is a copy of one of the private checks' files.")
        text = _text_of(name, content)
        readings = [_squeezed(text), _without_comments(text) if name.endswith(".py") else ""]
        with suppress(GradeError):
            cells = cells_of(notebook_in(name, text)) if name.endswith(".ipynb") else []
            readings += [_without_comments(cell.source) for cell in cells]
        for answer, function in answers.items():
            if any(answer in reading for reading in readings):
                raise GradeError(f"Refused: {name} holds a solution to {function}.")
    validation.start(launcher)
    for rule in (KEY_RULE, STUB_RULE):
        for problem in validation.problems(rule):
            raise GradeError(f"Refused: {problem}")
    return files


def _text_of(path: str, content: bytes) -> str:
    return decode_code(path, content) if is_code(path) else decode_text(content).text


def _answers(assignment: Assignment, solutions: Solutions) -> dict[str, str]:
    """The body of all that students are to write, in every solution and near-solution."""
    to_write = _to_write(assignment, solutions.reference)
    sources = [solutions.reference, *solutions.alternatives.values()]
    sources += [source for m in solutions.mistakes for source in m.sources(solutions.reference)]
    answers = {}
    for source in sources:
        for name, node in definitions(ast.parse(source)).items():
            if name in to_write:
                answers[_body(node)] = name
    return {body: name for body, name in answers.items() if len(body) > _TOO_SHORT_TO_TELL}


def _to_write(assignment: Assignment, reference: str) -> set[str]:
    solved = definitions(ast.parse(reference))
    stub = definitions(ast.parse(course.read_code(assignment.stub)))
    left_blank = {name for name in stub.keys() & solved if _body(stub[name]) != _body(solved[name])}
    names = set()
    for task in assignment.graded:
        signature, called = task.signature, reached(solved, task.name, assignment.tasks)
        if signature.method:
            names |= {f"{owner}.{own}" for owner in task.spellings for own in signature.method}
        elif signature.owner:
            names |= {task.name} if signature.sets else set()
            if not signature.methods:  # It is marked as a whole.
                names |= {n for n in solved if n.startswith(f"{task.name}.") and ".__" not in n}
        elif task.name not in left_blank and left_blank.intersection(called):
            # It is handed out, and only calls what students write. A class's name is its __init__.
            classes = {name.partition(".")[0] for name in solved if "." in name}
            names |= set(called) - classes
        else:
            names.update(task.spellings)
    return names


def _body(function: ast.FunctionDef) -> str:
    body = function.body[1:] if ast.get_docstring(function) else function.body
    return _squeezed("".join(map(ast.unparse, body)))


def _without_comments(code: str) -> str:
    with suppress(SyntaxError, ValueError):
        return _squeezed(ast.unparse(ast.parse(code)))
    return ""


def _squeezed(text: str) -> str:
    """Without whatever differs between a script, a notebook's JSON and a page of Markdown."""
    return re.sub(r"\\n|[\s\"',()\\]", "", text)
