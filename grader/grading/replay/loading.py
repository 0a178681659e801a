"""Loads a student's functions into this process, for a debugger or a replay script."""

import ast
import copy
import linecache
import marshal
import math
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
from grader.result import Place
from grader.runner.protocol import Load, Program, Statement
from grader.runner.worker.exceptions import Undefined
from grader.runner.worker.loader import LoadedProgram
from grader.submission.definition import Definition
from grader.submission.files import Submission
from grader.submission.locate import Locator
from grader.submission.module import Module
from grader.submission.naming import identifier
from grader.submission.packages import arranged
from grader.submission.parsing import compile_statement
from grader.submission.project import Project
from grader.submission.slicing import compile_slice
from grader.submission.source import Source


def load(assignment: Assignment, submission: Submission, tasks: Sequence[Task]) -> SimpleNamespace:
    """Load the student's functions for these tasks, and for any tasks that must be called first.

    Return a namespace that has each function under the stub's name for it, or as `kit_base_double`
    if its task is "kit.base:double". Top-level code that the functions do not need is not run.
    """
    project = Project(arranged(submission, course.names_of(assignment)))
    found = _definitions(assignment, project, tasks)
    if not found:
        raise GradeError(f"{submission.name} does not define {tasks[0].spellings[0]}.")
    together = replace(next(iter(found.values())), earlier=tuple(found.items()))
    folder = submission.folder or Path.cwd()
    program = _for_this_process(project, compile_slice(project, together).program, folder)
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    loaded = LoadedProgram(
        Load(0, program, math.inf, []),
        announce=lambda path, line: None,
        ask=lambda call: None,
        folder=str(folder),
    )
    try:
        return SimpleNamespace(**{identifier(name): loaded.function(name) for name in found})
    except Undefined as error:
        raise GradeError(f"{submission.name} could not be loaded: {error}.") from None


def _definitions(
    assignment: Assignment, project: Project, tasks: Sequence[Task]
) -> dict[str, Definition]:
    """Map the name of each of `tasks` to the student's definition of it.

    Tasks that must be called before them, such as `fit` before `predict`, are included. For a
    method, the entry is its class.
    """
    locator = Locator(project, course.names_of(assignment))
    found = {}
    for task in tasks:
        for signature in (task.signature, *task.signature.after):
            name = signature.owner or signature.name
            if definitions := locator.find(assignment.tasks[name].spellings, task=name):
                found[name] = definitions[0]
    return found


def _for_this_process(project: Project, program: Program, folder: Path) -> Program:
    """Return a copy of a program that can run in the current process instead of in a worker.

    The copy's statements have their real file names and line numbers, for the debugger. The copy
    may hold only part of a student's file, so it is loaded under another module name, and a later
    `import` still gives the whole file.
    """
    modules = {}
    for path, statements in program.modules.items():
        module = project.module(path)
        modules[path] = [_for_a_debugger(module, statement, folder) for statement in statements]
    # A later `import ex2` must give the whole file, so no slice may take its file's name.
    loose = [name for name, found in program.imports.modules.items() if found.folder is None]
    imports = msgspec.structs.replace(program.imports, renamed=[*program.imports.renamed, *loose])
    return msgspec.structs.replace(program, modules=modules, imports=imports)


def _for_a_debugger(module: Module, compiled: Statement, folder: Path) -> Statement:
    """Recompile a statement with its real file or cell name and line numbers, for a debugger."""
    statement = module.statement(compiled)
    place = module.source.place(statement.lineno)
    name = str(folder / place.file)
    if place.cell is not None:
        name = f"<{place.file}, cell {place.cell}>"
        linecache.cache[name] = (0, None, _lines_of_cell(module.source, place), name)
    if shift := place.line - statement.lineno:
        statement = ast.increment_lineno(copy.deepcopy(statement), shift)
    return msgspec.structs.replace(compiled, code=marshal.dumps(compile_statement(statement, name)))


def _lines_of_cell(source: Source, place: Place) -> list[str]:
    """List the lines of the notebook cell that contains `place`, as the student typed them."""
    typed = {}
    for (file, cell, number), line in zip(source.origins, source.lines, strict=True):
        if (file, cell) == (place.file, place.cell):
            typed[number] = line
    return [typed.get(number, "") + "\n" for number in range(1, max(typed) + 1)]
