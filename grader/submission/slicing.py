"""Compiles a slice: the statements that one function needs, without the script around it.

Only loose scripts and notebooks are cut down. The modules of a package run whole, as in Python,
but those of their statements that the function does not need are marked as optional.
"""

import ast
import copy
from collections import defaultdict
from collections.abc import Collection, Iterator

from grader.runner.protocol import Importable, Program, Statement
from grader.submission import names
from grader.submission.compiled import Compiled
from grader.submission.definition import Definition
from grader.submission.imports import DYNAMIC_IMPORTERS, Imports, imported_modules
from grader.submission.module import Module
from grader.submission.names import Compound, Declaration, Import, Uses
from grader.submission.project import Project

_STAR = "*"  # `from numpy import *` may supply any name, or replace one.
# Code that keeps to these libraries, and away from these names, only calculates.
_LIBRARIES = ("numpy", "scipy", "math", "copy", "torch", "jax")
_REACHING = {"getattr", "setattr", "delattr", "vars", "globals", "locals", "exec", "eval", "open"}
_SETTINGS = ("_", "set", "register", "ctypes", "sys", "os", "config", "use_")
_IN_EVERY_CLASS = {"__init__", "__name__"}
_WRITING = ("save", "tofile", "dump", "memmap", "write")


def compile_slice(
    project: Project,
    definition: Definition,
    without: Collection[str] = (),
    also: Collection[str] = (),
) -> Compiled:
    """Compile a program of only the statements that a definition needs.

    Statements that set the global names in `without` are left out. Statements that the global names
    in `also` need are included as well.
    """
    home, earlier = definition.module, definition.earlier_places()
    script = project.imports_around(home, definition.name).script
    imports = project.imports_from(script, [project.module(path) for path, _ in earlier.values()])
    goals = [(home.path, name) for name in (*also, definition.name)] + list(earlier.values())
    needed = included = _Slicer(imports, without, goals)
    optional = {}
    if needed.touches_a_package():
        included = _Slicer(imports, without, goals)
        included.keep_packages()
        needed.keep_registrations()
        needed.keep_raises()
        optional = {path: included.lines(path) - needed.lines(path) for path in included.wanted}
    modules = {path: included.compile(path) for path in included.wanted}
    program = Program(
        home.path,
        definition.name,
        modules,
        imports.table(modules),
        sorted(needed.libraries),
        local_modules=[path for path in needed.local_modules if path in modules],
        only_calculates=included.only_calculates,
        entry=None if script is home else script.path,
        optional=optional,
        earlier=earlier,
        title=definition.title,
    )
    used = {path: needed.wanted.get(path, set()) for path in modules}
    return Compiled(definition, program, used, needed.attributes)


class _Slicer:
    """Collects the statements that some global names depend on, visiting each statement once.

    `goals` lists the names as (file path, name) pairs. Statements that set the names in `without`
    are left out.
    """

    def __init__(
        self, imports: Imports, without: Collection[str], goals: list[tuple[str, str]]
    ) -> None:
        self.wanted: dict[str, set[str]] = defaultdict(set)  # global names, by file
        self.attributes: set[str] = set()
        self.libraries: set[str] = set()  # imported inside functions
        self.local_modules: dict[str, None] = {}  # the student's files, likewise, in the order met
        self.only_calculates = True
        self._imports = imports
        self._without = without
        self._pending: list[tuple[str, str]] = []
        self._kept: set[ast.stmt] = set()
        self._used_as_objects: list[Importable] = []  # modules, as after `import module`
        self._starred: dict[str, list[Importable]] = defaultdict(list)  # by the importing file
        for path, name in goals:
            self._want(path, {name})
        for path, _ in goals:
            for package in imports.packages_of(path):
                self._want(package, set())
        self._follow_pending()

    def touches_a_package(self) -> bool:
        """Say whether the slice so far loads any file from a package that the student wrote."""
        return not self._imports.packaged.isdisjoint(self.wanted)

    def keep_packages(self) -> None:
        """Add to the slice the code of the student's packages, and the imports that load it.

        All of that code is kept, because importing a package may have a side effect that the
        function needs, such as filling a registry.
        """
        for path in sorted(self._imports.packaged):
            module = self._imports.files[path]
            self._want(path, set())
            for statement in names.leaves(module.statements_when_imported):
                self._keep(module, statement)
        self._want(self._imports.script.path, set())
        self._follow_pending()
        for path in sorted(self.wanted.keys() - self._imports.packaged):
            module = self._imports.files[path]
            for statement in module.imports:
                if self._imports_a_package(module, statement):
                    self._keep(module, statement)
        self._follow_pending()

    def keep_registrations(self) -> None:
        """Add to the slice each statement in a student's package that alters a needed variable.

        For example, if the slice reads a dict that a `@register` decorator fills, add the functions
        that have that decorator.
        """
        modules = [self._imports.files[path] for path in sorted(self._imports.packaged)]
        waiting = dict(_registrations(modules))
        while True:
            data: set[str] = set()
            for path, wanted in self.wanted.items():
                data.update(filter(self._imports.files[path].is_data, wanted))
            due = [place for place, altered in waiting.items() if altered & data]
            if not due:
                return
            for module, statement in due:
                del waiting[module, statement]
                self._want(module.path, names.binds(statement))
                self._keep(module, statement)
            self._follow_pending()

    def keep_raises(self) -> None:
        """Add to the slice each top-level `raise` in a package, which is meant to end an import."""
        for path in sorted(self._imports.packaged):
            statements = self._imports.files[path].statements_when_imported
            self._kept.update(one for one in statements if isinstance(one, ast.Raise))

    def lines(self, path: str) -> set[int]:
        """Return the first line number of each of a file's top-level statements in the slice."""
        module = self._imports.files[path]
        statements = (*module.statements, *module.statements_when_imported)
        return {statement.lineno for statement in statements if statement in self._kept}

    def compile(self, path: str) -> list[Statement]:
        """Compile the statements that the slice needs from the file at `path`.

        A file that is part of a package is compiled whole.
        """
        module = self._imports.files[path]
        if path in self._imports.packaged:
            return module.compile_all(as_script=False)
        kept = [statement for statement in module.statements if statement in self._kept]
        return [module.compile(_hollow(statement, self._kept)) for statement in kept]

    def _want(self, path: str, wanted: set[str]) -> None:
        """Note that the slice loads the file at `path`, and needs the `wanted` globals from it."""
        if path:  # A namespace package has no file.
            new = (wanted | {_STAR}) - self.wanted[path]
            self.wanted[path] |= new
            self._pending += [(path, name) for name in sorted(new)]

    def _follow_pending(self) -> None:
        """Add to the slice the statements that set each variable still waiting in `self._pending`.

        Those statements may use further variables, which are then treated in the same way.
        """
        while self._pending:
            path, name = self._pending.pop()
            module = self._imports.files[path]
            if name not in self._without:
                for statement in module.setters.get(name, []):
                    self._keep(module, statement)
            if name not in module.bindings:
                for source in self._starred[path]:
                    self._take_name(source, name)

    def _keep(self, module: Module, statement: ast.stmt) -> None:
        """Add a statement to the slice, along with any `if`, loop or `try` that encloses it."""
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
        """Mark as needed the global names, attributes and modules that a statement uses."""
        uses = module.uses(statement)
        self.only_calculates &= _only_calculates(uses)
        self._want(module.path, uses.names)
        is_local = isinstance(statement, Declaration)
        if is_local:
            self._note_local_modules(module, statement, uses)
        new = uses.attributes - self.attributes
        self.attributes |= new
        for used in list(self._used_as_objects):
            self._want_attributes(used, new)
        if "__import__" in uses.names:
            self._take_dynamic_imports(module)
        if uses.imports:
            for node in names.all_statements([statement]):
                if isinstance(node, Import):
                    self._follow_import(module, node, is_local=is_local)

    def _note_local_modules(self, module: Module, declaration: ast.stmt, uses: Uses) -> None:
        """Add to `self.local_modules` the student's files that `declaration` may import.

        `declaration` is a function or class in `module`, whose imports run only when it is called.
        """
        found: list[Importable | None] = list(self._imports.dynamic.get(module.path, []))
        statements = names.all_statements([declaration]) if uses.imports else []
        for node in statements:
            if not isinstance(node, Import):
                continue
            for dotted in imported_modules(node):
                route = self._imports.route(module.path, node, dotted)
                found += route
                if route and isinstance(node, ast.ImportFrom):
                    found += [self._imports.submodule(route[-1], one.name) for one in node.names]
        self.local_modules.update({one.path: None for one in found if one and one.path})

    def _follow_import(self, module: Module, node: Import, *, is_local: bool) -> None:
        for dotted in imported_modules(node):
            route = self._imports.route(module.path, node, dotted)
            for loaded in route:
                self._want(loaded.path, set())
            if not route:
                self._note_library(module, node, dotted, is_local=is_local)
            elif isinstance(node, ast.Import):
                for loaded in route:
                    self._use_as_object(loaded)
            else:
                for alias in node.names:
                    self._import_name(module, route[-1], alias.name)

    def _note_library(self, module: Module, node: Import, dotted: str, *, is_local: bool) -> None:
        self.only_calculates &= _is_for_calculating(dotted, node)
        if dotted.startswith(DYNAMIC_IMPORTERS):
            self._take_dynamic_imports(module)
        if is_local and not getattr(node, "level", 0):
            self.libraries.add(dotted)
            if isinstance(node, ast.ImportFrom):
                self.libraries.update(f"{dotted}.{alias.name}" for alias in node.names)

    def _take_dynamic_imports(self, module: Module) -> None:
        for possible in self._imports.dynamic.get(module.path, []):
            self._use_as_object(possible)

    def _import_name(self, module: Module, source: Importable, name: str) -> None:
        if name != _STAR:
            self._take_name(source, name)
        elif source not in self._starred[module.path]:
            self._starred[module.path].append(source)
            for wanted in sorted(self.wanted[module.path] - module.bindings.keys()):
                self._take_name(source, wanted)

    def _take_name(self, source: Importable, name: str) -> None:
        """Add to the slice what `from source import name` needs: a global, a submodule, or both."""
        submodule = self._imports.submodule(source, name)
        if submodule:
            self._use_as_object(submodule)
        if not submodule or self._imports.origin(source.path, name):
            self._want(source.path, {name})

    def _use_as_object(self, module: Importable) -> None:
        """Record that the code uses `module` as an object, as it can after `import module`.

        Any variable `x` might then hold that module. So wherever the sliced code reads `x.foo`, the
        module's definition of `foo` is added to the slice.
        """
        if module not in self._used_as_objects:
            self._used_as_objects.append(module)
            # A package's `__getattr__` may supply any attribute, often by importing it.
            is_packaged = module.path in self._imports.packaged
            self._want(module.path, {"__getattr__"} if is_packaged else set())
            self._want_attributes(module, set(self.attributes))

    def _want_attributes(self, module: Importable, attributes: set[str]) -> None:
        for name in sorted(attributes):
            if self._imports.submodule(module, name) or self._imports.origin(module.path, name):
                self._take_name(module, name)

    def _imports_a_package(self, module: Module, statement: Import) -> bool:
        for dotted in imported_modules(statement):
            if any(loaded.folder for loaded in self._imports.route(module.path, statement, dotted)):
                return True
        return False


def _registrations(modules: list[Module]) -> Iterator[tuple[tuple[Module, ast.stmt], set[str]]]:
    """Yield `((module, statement), names)` for each top-level statement in `modules`.

    `names` are the globals that the statement may alter in place. For example, a `def` decorated
    with `@register` alters the dict that `register` adds to.

    Globals with the same name in different files count as one. That is precise enough, since the
    result decides only which lines feedback examines and which helpers get a stand-in.
    """
    altered_by: dict[str, set[str]] = defaultdict(set)  # by the name of a function
    for module in modules:
        for name, function in module.functions.items():
            for inner in names.all_statements(function.body):
                altered_by[name] |= names.builds(inner)
    for module in modules:
        for statement in names.leaves(module.statements):
            altered = names.builds(statement)
            called = list(getattr(statement, "decorator_list", []))
            if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
                called.append(statement.value)
            for callee in called:
                callee = callee.func if isinstance(callee, ast.Call) else callee
                altered |= altered_by[names.last_name(callee)]
                altered.add(names.base_name(callee) or "")
            yield (module, statement), altered


def _only_calculates(uses: Uses) -> bool:
    """Say whether code can share a worker, because it clearly has no side effects.

    `uses` has the names and attributes that the code uses. Return False if the code sets an
    attribute of anything but `self`, or uses a risky name such as `exec`, `open` or `os`. A
    needless False costs only time.
    """
    if uses.sets_attributes or not uses.names.isdisjoint(_REACHING):
        return False
    named = (uses.attributes | uses.names) - _IN_EVERY_CLASS
    return not any(name.startswith(_SETTINGS + _WRITING) for name in named)


def _is_for_calculating(library: str, statement: Import) -> bool:
    """Say whether an import brings in only harmless maths, from a library such as NumPy.

    Importing a name such as `seterr` is not harmless, since it could change settings for other
    programs in the same worker.
    """
    if library.split(".")[0] not in _LIBRARIES:
        return False
    for alias in statement.names:
        if any(part.startswith(_SETTINGS) for part in alias.name.split(".")):
            return False
    return True


def _steering(statement: ast.stmt) -> list[ast.stmt]:
    """List the statements inside a `try` or a loop that decide which parts of it run.

    For a `try`, these are its imports, which may fail. For a loop, they are its `break` and
    `continue` statements. Any other statement gives [].
    """
    if isinstance(statement, ast.Try):
        return [inner for inner in names.children(statement) if isinstance(inner, Import)]
    if not isinstance(statement, ast.For | ast.While):
        return []
    exits: list[ast.stmt] = []
    pending = list(statement.body)
    while pending:
        inner = pending.pop()
        if isinstance(inner, ast.If | ast.With | ast.Try):
            pending += names.children(inner)
        elif isinstance(inner, ast.Break | ast.Continue):
            exits.append(inner)
    return exits


def _hollow(statement: ast.stmt, kept: set[ast.stmt]) -> ast.stmt:
    """Copy an `if`, a loop or a `try`, leaving out the nested statements that are not in `kept`."""

    def copied(inner: ast.stmt) -> ast.stmt:
        if isinstance(inner, Compound):
            inner = copy.copy(inner)
            pending.append(inner)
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
