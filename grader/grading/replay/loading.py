"""Loads a student's functions into this very process, without the script around them."""

import ast
import copy
import linecache
import marshal
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import msgspec

from grader.checks import course
from grader.checks.assignment import Assignment
from grader.checks.task import Task
from grader.errors import GradeError
from grader.runner.protocol import Load, Statement
from grader.runner.worker.exceptions import Undefined
from grader.runner.worker.loader import LoadedProgram
from grader.submission.definition import Definition
from grader.submission.files import Submission
from grader.submission.locate import Locator
from grader.submission.module import Module
from grader.submission.parsing import compile_statement
from grader.submission.project import Project
from grader.submission.slicing import compile_slice


def load(assignment: Assignment, submission: Submission, tasks: Sequence[Task]) -> SimpleNamespace:
    """Their functions and classes, and those that they come after, under the stub's names."""
    project = Project(submission)
    found = _definitions(assignment, project, tasks)
    if not found:
        raise GradeError(f"{submission.name} does not define {tasks[0].spellings[0]}.")
    together = replace(next(iter(found.values())), earlier=tuple(found.items()))
    program = compile_slice(project, together).program
    folder = submission.folder or Path.cwd()
    steps = {
        path: [_for_a_debugger(project.module(path), step, folder) for step in own]
        for path, own in program.modules.items()
    }
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    load = Load(0, msgspec.structs.replace(program, modules=steps), 0, [])
    loaded = LoadedProgram(load, announce=lambda path, line: None, ask=lambda call: None)
    try:
        return SimpleNamespace(**{name: loaded.function(name) for name in found})
    except Undefined as error:
        raise GradeError(f"{submission.name} could not be loaded: {error}.") from None


def _definitions(
    assignment: Assignment, project: Project, tasks: Sequence[Task]
) -> dict[str, Definition]:
    locator, found = Locator(project, course.names_of(assignment)), {}
    for task in tasks:
        for signature in (task.signature, *task.signature.after):
            name = signature.owner or signature.name
            if definitions := locator.find(assignment.tasks[name].spellings):
                found[name] = definitions[0]
    return found


def _for_a_debugger(module: Module, step: Statement, folder: Path) -> Statement:
    """Compiled under the file's full name, or its cell's, with the student's own line numbers."""
    statement, source = module.statement(step), module.source
    place = source.place(statement.lineno)
    name = str(folder / place.file)
    if place.cell is not None:
        name = f"<{place.file}, cell {place.cell}>"
        pairs = zip(source.origins, source.lines, strict=True)
        typed = {at[2]: line for at, line in pairs if at[:2] == (place.file, place.cell)}
        lines = [typed.get(number, "") + "\n" for number in range(1, max(typed) + 1)]
        linecache.cache[name] = (0, None, lines, name)
    if shift := place.line - statement.lineno:
        statement = ast.increment_lineno(copy.deepcopy(statement), shift)
    return msgspec.structs.replace(step, code=marshal.dumps(compile_statement(statement, name)))
