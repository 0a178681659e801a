"""Follows one function to the statements that it needs, leaving out the script around it.

This saves starting a worker, or waiting for one, and nothing else. In doubt, the answer is no.
"""

import ast
import copy
from collections import defaultdict
from collections.abc import Collection

from grader.runner.protocol import Program
from grader.submission import names
from grader.submission.compiled import Compiled, Links, earlier_places
from grader.submission.definition import Definition
from grader.submission.module import Module
from grader.submission.names import Compound, Declaration, Import, Uses
from grader.submission.project import Project, imported_modules

_LIBRARIES = ("numpy", "scipy", "math")
_REACHING = {"getattr", "setattr", "delattr", "vars", "globals", "locals", "exec", "eval", "open"}
_SETTINGS = ("_", "set", "register", "ctypes", "sys", "os")
_WRITING = ("save", "tofile", "dump", "memmap", "write")
_STAR = "*"  # `from numpy import *` may supply any name, or replace one.


def only_calculates(uses: Uses) -> bool:
    if uses.sets_attributes or not uses.names.isdisjoint(_REACHING):
        return False
    return not any(name.startswith(_SETTINGS + _WRITING) for name in uses.attributes | uses.names)


def is_for_calculating(library: str, statement: Import) -> bool:
    names = [part for alias in statement.names for part in alias.name.split(".")]
    return library.split(".")[0] in _LIBRARIES and not any(n.startswith(_SETTINGS) for n in names)


def compile_slice(
    project: Project,
    definition: Definition,
    without: Collection[str] = (),
    also: Collection[str] = (),
) -> Compiled:
    """The statements that set the names in `without` are left out, and those in `also` taken in."""
    return _Slicer(project, without).read(definition, also)


class _Slicer:
    """Each name and each statement is visited once."""

    def __init__(self, project: Project, without: Collection[str]) -> None:
        self._project = project
        self._without = without
        self._links = Links(project)
        self._pending: list[tuple[str, str]] = []
        self._wanted: dict[str, set[str]] = defaultdict(set)
        self._kept: set[ast.stmt] = set()
        self._attributes: set[str] = set()
        self._imported_whole: set[str] = set()
        self._starred: dict[str, set[str]] = defaultdict(set)  # by the file that imports them
        self._libraries: set[str] = set()  # imported inside functions
        self._only_calculates = True

    def read(self, definition: Definition, also: Collection[str]) -> Compiled:
        earlier = earlier_places(definition)
        self._want(definition.module.path, set(also))
        for path, name in [(definition.module.path, definition.name), *earlier.values()]:
            self._want(path, {name})
        while self._pending:
            self._follow(*self._pending.pop())
        steps = {}
        for path in self._wanted:
            module = self._project.module(path)
            kept = [statement for statement in module.statements if statement in self._kept]
            steps[path] = [module.step(_hollow(statement, self._kept)) for statement in kept]
        links, libraries = dict(self._links.by_file), sorted(self._libraries)
        program = Program(
            definition.module.path,
            definition.name,
            steps,
            links,
            libraries,
            self._only_calculates,
            earlier=earlier,
            title=definition.title,
        )
        return Compiled(definition, program, dict(self._wanted), self._attributes)

    def _want(self, path: str, wanted: set[str]) -> None:
        new = (wanted | {_STAR}) - self._wanted[path]
        self._wanted[path] |= new
        self._pending += [(path, name) for name in sorted(new)]

    def _follow(self, path: str, name: str) -> None:
        module = self._project.module(path)
        if name not in self._without:
            for statement in module.setters.get(name, []):
                self._keep(module, statement)
        for starred in self._starred[path]:
            self._want(starred, {name} - module.bindings.keys())

    def _keep(self, module: Module, statement: ast.stmt) -> None:
        """Along with the ifs, loops and tries around it."""
        pending = [statement]
        while pending:
            statement = pending.pop()
            if statement in self._kept:
                continue
            self._kept.add(statement)
            pending += _steering(statement)
            if statement in module.parents:
                pending.append(module.parents[statement])
            if not isinstance(statement, ast.Break | ast.Continue):
                self._take_uses(module, statement)

    def _take_uses(self, module: Module, statement: ast.stmt) -> None:
        uses = module.uses(statement)
        self._only_calculates &= only_calculates(uses)
        self._want(module.path, uses.names)
        new = uses.attributes - self._attributes
        self._attributes |= new
        for path in sorted(self._imported_whole):
            self._want_attributes(path, new)
        if uses.imports:
            for node in ast.walk(statement):
                if isinstance(node, Import):
                    self._follow_import(module, node, is_local=isinstance(statement, Declaration))

    def _follow_import(self, module: Module, node: Import, *, is_local: bool) -> None:
        for dotted in imported_modules(node):
            way = self._links.follow(module.path, dotted)
            if not way:
                self._only_calculates &= is_for_calculating(dotted, node)
            if not way and is_local:
                self._libraries.add(dotted)
                if isinstance(node, ast.ImportFrom):
                    self._libraries.update(f"{dotted}.{alias.name}" for alias in node.names)
            for path in way:
                self._want(path, set())
            if isinstance(node, ast.Import):
                for path in way:
                    self._import_whole(path)
            elif way:
                self._import_names(module, way[-1], [alias.name for alias in node.names])

    def _import_names(self, module: Module, target: str, imported: list[str]) -> None:
        for name in imported:
            if name == _STAR:
                self._starred[module.path].add(target)
                self._want(target, self._wanted[module.path] - module.bindings.keys())
            elif child := self._links.submodule(target, name):
                self._import_whole(child)
            else:
                self._want(target, {name})

    def _import_whole(self, path: str) -> None:
        """Any attribute that is used anywhere might be one of its names."""
        if path not in self._imported_whole:
            self._imported_whole.add(path)
            self._want_attributes(path, set(self._attributes))

    def _want_attributes(self, path: str, attributes: set[str]) -> None:
        self._want(path, attributes & self._project.module(path).bindings.keys())
        for attribute in sorted(attributes):
            if child := self._links.submodule(path, attribute):
                self._import_whole(child)


def _steering(statement: ast.stmt) -> list[ast.stmt]:
    """Whether an import fails, or a loop is left, decides what the rest computes."""
    if isinstance(statement, ast.Try):
        inside = [inner for block in names.blocks(statement) for inner in block]
        return [inner for inner in inside if isinstance(inner, Import)]
    if not isinstance(statement, ast.For | ast.While):
        return []
    exits: list[ast.stmt] = []
    pending = list(statement.body)
    while pending:
        inner = pending.pop()
        if isinstance(inner, ast.If | ast.With | ast.Try):
            pending += [leaf for block in names.blocks(inner) for leaf in block]
        elif isinstance(inner, ast.Break | ast.Continue):
            exits.append(inner)
    return exits


def _hollow(statement: ast.stmt, kept: set[ast.stmt]) -> ast.stmt:
    """A copy of an if, a loop or a try, emptied of everything in it that is not kept."""

    def copied(inner: ast.stmt) -> ast.stmt:
        if isinstance(inner, Compound):
            pending.append(inner := copy.copy(inner))
        return inner

    pending: list[ast.AST] = []
    hollowed = copied(statement)
    while pending:
        part = pending.pop()
        if isinstance(part, ast.Try):
            part.handlers = [copy.copy(handler) for handler in part.handlers]
            pending += part.handlers
        for field in ("body", "orelse", "finalbody"):
            if block := getattr(part, field, None):
                inside = [copied(inner) for inner in block if inner in kept]
                setattr(part, field, inside or [ast.copy_location(ast.Pass(), statement)])
    return hollowed
