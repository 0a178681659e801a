"""Finds every statement that may bear on a function, even one that its slice leaves out."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from grader.submission import names
from grader.submission.compiled import Compiled
from grader.submission.imports import imported_modules
from grader.submission.module import Module
from grader.submission.names import Import
from grader.submission.project import Project

_WRITES_A_FILE = re.compile(r"save(?!fig)|dump|write|to_?(csv|file|json|pickle)|download|retrieve")
Located = tuple[Module, ast.stmt]
Users = dict[str, list[Located]]  # by each name, the top-level statements that use it


def statements_behind(project: Project, sliced: Compiled, *, lacks_a_file: bool) -> list[Located]:
    """List the top-level statements that may affect a function, in any of the student's files.

    `sliced` is the function's compiled slice. Pass `lacks_a_file` if the function failed for want
    of a file: statements that write files are then listed too.
    """
    modules = _modules_involved(project, sliced)
    pending: list[Located] = []
    for module in modules:
        pending += [(module, statement) for statement in module.side_effects.indirect]
        if lacks_a_file:
            pending += [(module, s) for s in module.statements if _writes_a_file(module, s)]
    wanted = set().union(*sliced.names.values())
    users = cache(_users)
    pending += _setting(wanted, modules, users)
    found: dict[Located, None] = {}
    while pending:
        module, statement = pending.pop()
        if (module, statement) not in found:
            found[module, statement] = None
            new = _names_used(module, statement) - wanted
            wanted |= new
            pending += _setting(new, modules, users)
    return list(found)


def library_imports(project: Project, statements: list[Located]) -> Iterator[tuple[str, Import]]:
    """Yield the name of each library that these statements import, with the import itself."""
    for module, statement in statements:
        for node in ast.walk(statement):
            if not isinstance(node, Import) or (isinstance(node, ast.ImportFrom) and node.level):
                continue
            for dotted in imported_modules(node):
                is_a_name = dotted.partition(".")[0].isidentifier()  # and not a `%run`
                if is_a_name and not project.is_own_import(module, node, dotted):
                    yield dotted, node


def _modules_involved(project: Project, sliced: Compiled) -> list[Module]:
    """List the student's files whose code may affect a function.

    These are the files in the function's slice, the scripts that import the function's file, and
    every file of the student's that any of those imports.
    """
    home = sliced.definition.module
    scripts = [other for other in project.candidates if home in project.with_imported([other])]
    return project.with_imported([*map(project.module, sliced.names), *scripts])


def _setting(
    wanted: set[str], modules: list[Module], users: Callable[[Module], Users]
) -> Iterator[Located]:
    """Yield (module, statement) for each top-level statement that may set a `wanted` global.

    That includes statements which use a function that sets the global. To find those,
    `users(module)` maps each name to the module's statements that use it.
    """
    for module in modules:
        for name in sorted(wanted):
            for statement in module.setters.get(name, []):
                yield module, _outermost(module, statement)
            if name in module.functions:
                continue  # A script's `cost = cost(X, y)` makes no function.
            for statement in module.side_effects.binders.get(name, []):
                yield module, statement
                if isinstance(statement, ast.FunctionDef):  # It sets a global when it is called.
                    yield from users(module).get(statement.name, [])


def _users(module: Module) -> Users:
    """Map each global name to the top-level statements of a file that use it."""
    users = defaultdict(list)
    for statement in module.statements:
        for name in _names_used(module, statement):
            users[name].append((module, statement))
    return users


def _outermost(module: Module, statement: ast.stmt) -> ast.stmt:
    while statement in module.parents:
        statement = module.parents[statement]
    return statement


def _names_used(module: Module, statement: ast.stmt) -> set[str]:
    used = set()
    for inner in names.leaves([statement]):
        used |= module.uses(inner).names
    return used


def _writes_a_file(module: Module, statement: ast.stmt) -> bool:
    for inner in names.leaves([statement]):
        uses = module.uses(inner)
        if any(map(_WRITES_A_FILE.search, uses.names | uses.attributes)):
            return True
    return False
