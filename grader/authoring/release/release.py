"""Collects the files of a release, and refuses any that would give a solution away."""

import ast
import re
from contextlib import suppress
from itertools import product
from pathlib import Path

from grader.authoring import ownership
from grader.authoring.release import rubrics
from grader.authoring.solutions import Solutions
from grader.authoring.stubs.leftovers import refuse_answers_in_file, refuse_markers_in_file
from grader.authoring.stubs.solution_markers import own_markers
from grader.authoring.validation.requirements import (
    KEY_IS_CURRENT,
    NOTHING_LEFT_OUT,
    STUB_GETS_ZERO,
    Validation,
)
from grader.authoring.workspace import Workspace
from grader.checks import course, key
from grader.checks.assignment import Assignment
from grader.checks.layout import Sources, is_data, parsed
from grader.checks.source import Code, Global, definitions
from grader.checks.task import Task
from grader.decoding import decode_code, decode_text
from grader.errors import GradeError
from grader.files import is_litter
from grader.grading import starter
from grader.grading.report import handout
from grader.grading.starter import notebook_text
from grader.runner.launcher import Launcher
from grader.submission.files import is_code
from grader.submission.text import cells_of, notebook_in

_TOO_SHORT_TO_TELL = 12  # characters


def for_students(assignment: Assignment, here: Path, launcher: Launcher) -> dict[str, bytes | str]:
    """Return the content of every file that students are to be given, by its path in the release.

    `here` is the working folder. The solutions are looked for there if they are not in the course's
    own folder.
    """
    workspace = Workspace.load(assignment, here, launcher)
    files = checked_files(workspace)
    if assignment.handout.is_file():
        handout.page(assignment, is_strict=True)  # It raises if a formula cannot be drawn.
    markers = own_markers(workspace.solutions.folder)
    for path, content in files.items():
        text = _text_of(path, content)
        refuse_markers_in_file(path, text, markers)
        refuse_answers_in_file(path, text, assignment.questions)
        if path.lower().endswith(".ipynb") and not is_data(path):
            cleaned = starter.cleaned_notebook(assignment.folder.parent / path.partition("/")[2])
            files[path] = notebook_text(cleaned).encode()
    released = rubrics.leave_out(workspace, files, here)
    # These are made from the files above, so they hold nothing more.
    return {**released, **starter.files(assignment)}


def checked_files(workspace: Workspace) -> dict[str, bytes]:
    """Return an assignment's own files, by path, after checking that they are safe to hand out.

    Raise GradeError if one holds a solution or a private key, if the public key is stale, or if the
    stub earns points.
    """
    assignment, solutions = workspace.assignment, workspace.solutions
    files = {
        path: content
        for path, content in course.files_of(assignment).items()
        if not is_litter(path)
    }
    answers = _answers(assignment, solutions)
    for name, content in files.items():
        if key.is_private(content):
            raise GradeError(f"Refused: {name} is a private key. Move it out of assignments/.")
        if content.strip() and content in solutions.private_files.values():
            raise GradeError(f"Refused: {name} is a copy of one of the private checks' files.")
        texts = _searchable_texts(name, content)
        for answer, function in answers.items():
            if any(answer in text and _stands_alone(answer, text, name, content) for text in texts):
                raise GradeError(f"Refused: {name} holds a solution to {function}.")
    validation = Validation(workspace)
    for requirement in (KEY_IS_CURRENT, STUB_GETS_ZERO, NOTHING_LEFT_OUT):
        if requirement not in validation.requirements:
            continue
        if problems := validation.problems(requirement):
            raise GradeError(f"Refused: {problems[0]}")
    return files


def _searchable_texts(name: str, content: bytes) -> list[str]:
    """Return the versions of a file's text in which to search for a leaked solution.

    The first is the whole text, with spaces, quotes and escapes removed. For a script or a
    notebook, the list also has the code with its comments removed.
    """
    text = _text_of(name, content)
    texts = [_squeezed(text)]
    if name.lower().endswith(".py"):
        texts.append(_without_comments(text))
    elif name.lower().endswith(".ipynb"):
        with suppress(GradeError):
            texts += [_without_comments(cell.source) for cell in cells_of(notebook_in(name, text))]
    return texts


def _stands_alone(answer: str, text: str, name: str, content: bytes) -> bool:
    """Say whether `answer` is in a file's `text` other than as the start of a longer statement.

    `return lt(a, b)` is not given away by `return lt(a, b + 1)`.
    """
    if name.lower().endswith(".py"):
        for node in ast.walk(parsed(_text_of(name, content))):
            code = _squeezed(ast.unparse(node)) if isinstance(node, ast.Return) else ""
            if code.startswith(answer) and code != answer:
                text = text.replace(code, "")
    return answer in text


def _text_of(path: str, content: bytes) -> str:
    return decode_code(path, content) if is_code(path) else decode_text(content).text


def _answers(assignment: Assignment, solutions: Solutions) -> dict[str, str]:
    """Map the body of each function in the author's solutions to the function's name.

    The bodies are looked for in released files, to detect a leak. Both right and deliberately wrong
    solutions are included. Very short bodies are left out, and so are functions that students need
    not write.
    """
    reference = Code(solutions.reference)
    to_write = _to_write(assignment, reference)
    names = {name for _, name in to_write}
    supplied = reference.functions.keys() - to_write  # One of these may be named as a task is.
    sources: list[Sources] = [solutions.reference, *solutions.alternatives.values()]
    for mistake in solutions.mistakes:
        sources += mistake.sources(solutions.reference)
    answers = {}
    for source in sources:
        for path, text in source.items():
            for name, node in definitions(parsed(text)).items():
                if name in names and (path, name) not in supplied:
                    answers[_body(node)] = name
    return {body: name for body, name in answers.items() if len(body) > _TOO_SHORT_TO_TELL}


def _to_write(assignment: Assignment, reference: Code) -> set[Global]:
    """Return the module and name of each function and method that students must write."""
    stub = Code(course.stub_of(assignment)).functions
    supplied, found = set(), set()
    for place in stub.keys() & reference.functions.keys():
        if _body(stub[place].node) == _body(reference.functions[place].node):
            supplied.add(place)
        elif "NotImplementedError" in _body(stub[place].node):  # It need not be a task.
            found.add(place)
    left_blank = (stub.keys() & reference.functions.keys()) - supplied
    own = ownership.own_functions(assignment, reference)
    for task in assignment.graded:
        function, home = reference.function(task.name), reference.home(task.name)
        places = {(home[0], name) for name in _own_names(task, reference)} if home else set()
        if function and task.signature.owner != task.name and places.isdisjoint(left_blank):
            # It may be handed out, and only call what students write.
            called = reference.reached(function, own)
            called_places = {(one.path, one.name) for one in called if one.node.name != "__init__"}
            places = called_places if called_places & left_blank else places
        found |= places - supplied if places & left_blank else places
    return found


def _own_names(task: Task, reference: Code) -> list[str]:
    """List the names that the functions which make up a task may have in a solution."""
    signature, name = task.signature, task.spellings[0]
    if signature.method:
        return list(map(".".join, product(task.spellings, signature.method)))
    if not signature.owner:
        return list(task.spellings)
    names = [name] if signature.sets else []
    if not signature.methods:  # It is marked as a whole.
        methods = [method.name for method in reference.methods(task.name)]
        names += [one for one in methods if one.startswith(f"{name}.") and ".__" not in one]
    return names


def _body(function: ast.FunctionDef | ast.ClassDef) -> str:
    """Return a function's code without its signature, its docstring or its layout."""
    body = function.body[1:] if ast.get_docstring(function) else function.body
    return _squeezed("".join(map(ast.unparse, body)))


def _without_comments(code: str) -> str:
    """Return Python code without comments or layout, or an empty string if it does not parse."""
    with suppress(SyntaxError, ValueError):
        return _squeezed(ast.unparse(ast.parse(code)))
    return ""


def _squeezed(text: str) -> str:
    """Remove whitespace, quotes, commas, parentheses and escapes from a text.

    The same code then gives the same string whether it is in a script, a notebook or a page.
    """
    return re.sub(r"\\n|[\s\"',()\\]", "", text)
