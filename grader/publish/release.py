"""An assignment's files, once it is certain that they give nothing away."""

import ast
import re
from contextlib import suppress
from pathlib import Path

from grader import course, key
from grader.authoring.assignment import Assignment
from grader.errors import GradeError
from grader.runner.launcher import Launcher
from grader.solutions import Solutions
from grader.validation.rules import KEY_RULE, STUB_RULE, Validation

_TOO_SHORT_TO_TELL = 12  # characters


def checked_files(assignment: Assignment, here: Path, launcher: Launcher) -> dict[str, bytes]:
    validation = Validation(assignment, here, seeds=0)
    files = course.files_of(assignment)
    answers = _answers(assignment, validation.solutions)
    for name, content in files.items():
        if key.is_private(content):
            raise GradeError(f"Refused: {name} is a private key. Move it out of assignments/.")
        text = content.decode(errors="replace")
        readings = [_squeezed(text)]
        with suppress(SyntaxError, ValueError):
            readings.append(_squeezed(ast.unparse(ast.parse(text))) if name.endswith(".py") else "")
        for answer, function in answers.items():
            if any(answer in reading for reading in readings):
                raise GradeError(f"Refused: {name} holds a solution to {function}.")
    validation.start(launcher)
    for rule in (KEY_RULE, STUB_RULE):
        for problem in validation.problems(rule):
            raise GradeError(f"Refused: {problem}")
    return files


def _answers(assignment: Assignment, solutions: Solutions) -> dict[str, str]:
    """The body of each graded function, in every solution and near-solution."""
    graded = {name for task in assignment.graded for name in task.spellings}
    sources = [solutions.reference, *solutions.alternatives.values()]
    sources += [source for m in solutions.mistakes for source in m.sources(solutions.reference)]
    answers = {}
    for source in sources:
        with suppress(SyntaxError):
            for node in ast.parse(source).body:
                if isinstance(node, ast.FunctionDef) and node.name in graded:
                    body = node.body[1:] if ast.get_docstring(node) else node.body
                    answers[_squeezed("".join(map(ast.unparse, body)))] = node.name
    return {body: name for body, name in answers.items() if len(body) > _TOO_SHORT_TO_TELL}


def _squeezed(text: str) -> str:
    """Without whatever differs between a script, a notebook's JSON and a page of Markdown."""
    return re.sub(r"\\n|[\s\"',()\\]", "", text)
