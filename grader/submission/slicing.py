"""Follows one function to everything it needs, so that script code never runs."""

import ast
from collections import defaultdict
from collections.abc import Mapping

from grader.submission.locate import Found
from grader.submission.module import Compiled, Module
from grader.submission.names import Definition, Import, bound_by_import
from grader.submission.project import Project, imported_modules
from grader.worker.wire import Program

_STAR = "*"


class Slice:
    """`substitutes` maps a name to a statement that binds it in place of the student's own."""

    def __init__(self, project: Project, found: Found, substitutes: Mapping[str, str]) -> None:
        self._project = project
        self._substitutes = substitutes
        self._with_reuse = found.with_reuse
        self._wanted: dict[str, set[str]] = defaultdict(set, {found.module.path: {found.name}})
        self._links: dict[str, dict[str, str]] = defaultdict(dict)
        self._imported_whole: set[str] = set()
        self._attributes: set[str] = set()
        self._libraries: set[str] = set()
        self._statements: dict[str, list[Compiled]] = {}
        size = None
        while size != (size := self._size()):
            for path in list(self._wanted):
                self._follow(project.module(path))
        steps = {path: [c.step for c in kept] for path, kept in self._statements.items()}
        self.program = Program(
            found.module.path, found.name, steps, dict(self._links), sorted(self._libraries)
        )

    @property
    def may_patch(self) -> bool:
        return any(c.uses.patches for kept in self._statements.values() for c in kept)

    @property
    def is_reused(self) -> bool:
        """Whether the script gives a new value to a constant that this function uses."""
        return any(self._project.module(path).reuses(names) for path, names in self._wanted.items())

    def reaches(self, name: str) -> bool:
        return any(name in wanted for wanted in self._wanted.values())

    def _size(self) -> int:
        sets = [*self._wanted.values(), self._attributes, self._imported_whole]
        return len(sets) + sum(map(len, sets))

    def _follow(self, module: Module) -> None:
        wanted = self._wanted[module.path]
        if module.path in self._imported_whole:
            wanted |= self._attributes & module.bindings.keys()
            for attribute in sorted(self._attributes):
                self._submodule(module.path, attribute)
        wanted.add(_STAR)  # `from numpy import *` may supply any name, or replace one.
        kept = module.select(wanted - self._substitutes.keys(), with_reuse=self._with_reuse)
        for compiled in kept:
            wanted |= compiled.uses.names
            self._attributes |= compiled.uses.attributes
            if compiled.uses.imports:
                for node in ast.walk(compiled.statement):
                    if isinstance(node, Import):
                        self._follow_import(module, node, compiled.statement)
        for name in sorted(wanted & self._substitutes.keys()):
            stand_in = module.compile(ast.parse(self._substitutes[name]).body[0], theirs=False)
            kept = [stand_in, *kept, stand_in]  # A star import may bind the name again.
        self._statements[module.path] = kept

    def _follow_import(self, module: Module, node: Import, outer: ast.stmt) -> None:
        for dotted in imported_modules(node):
            first, *rest = dotted.split(".")
            target = self._project.resolve(module.path, first)
            if target is None:
                if isinstance(outer, Definition):
                    self._libraries.add(dotted)
                    if isinstance(node, ast.ImportFrom):
                        self._libraries.update(f"{dotted}.{alias.name}" for alias in node.names)
                continue
            self._links[module.path][first] = target
            for part in rest:
                self._wanted.setdefault(target, set())
                target = self._submodule(target, part) or target
            theirs = self._wanted[target]
            if isinstance(node, ast.Import):
                self._imported_whole.add(target)
                continue
            for alias in node.names:
                if bound_by_import(alias) == _STAR:
                    theirs |= self._wanted[module.path] - module.bindings.keys()
                elif not self._submodule(target, alias.name):
                    theirs.add(alias.name)

    def _submodule(self, package: str, name: str) -> str | None:
        if child := self._project.child(package, name):
            self._links[package][f".{name}"] = child
            self._imported_whole.add(child)
            self._wanted.setdefault(child, set())
        return child
