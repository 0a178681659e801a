"""Finds the definition that a student means as each graded function."""

import ast
import difflib
import re
from collections.abc import Collection
from functools import cache
from pathlib import PurePosixPath

from grader.errors import GradeError
from grader.submission.definition import Definition
from grader.submission.module import Module
from grader.submission.names import Import
from grader.submission.naming import Names, squashed
from grader.submission.project import Project

Spellings = tuple[str, ...]  # a function's name, and then its aliases
_MOST_LOOKED_AT = 400  # names in a file


class Locator:
    def __init__(self, project: Project, names: Names) -> None:
        self._project = project
        self._names = names
        self._exact = {name for spellings in names.functions for name in spellings}
        self._in = cache(self._definitions_in)
        self._in_use = project.with_imported([*project.candidates, *project.beside])
        self._modules = project.with_imported([*self._in_use, *project.written])
        if project.unreadable and not any(map(self._share, self._modules)):
            raise next(iter(project.unreadable.values()))

    def find(self, spellings: Spellings, method: Spellings = ()) -> list[Definition]:
        """The definitions to try, in order. With a `method`, the `spellings` are its class's."""
        options = [found for m in self._modules if (found := self._in(m, spellings, method))]
        if len(options) < 2:
            return options[0] if options else []
        best = max(self._rank(found[0]) for found in options)
        by_name: dict[str, Definition] = {}
        for found in options:
            if self._rank(found[0]) == best:
                for definition in found:
                    _refuse_rivals(by_name.setdefault(definition.name, definition), definition)
        order = [*spellings, *by_name]
        return sorted(by_name.values(), key=lambda d: (d.is_empty(), order.index(d.name)))

    def find_in(self, paths: Collection[str], spellings: Spellings) -> list[Definition]:
        """The definitions in the likeliest of these files."""
        options = [self._in(self._project.module(path), spellings) for path in sorted(paths)]
        return max(filter(None, options), key=lambda found: self._rank(found[0]), default=[])

    def made_when_run(self, spellings: Spellings) -> list[Definition]:
        """For a function that no statement plainly defines: where running a file might."""
        found = []
        for module in self._project.candidates:
            for name in spellings:
                if not self._share(module) or any(name in line for line in module.source.lines):
                    effects = module.side_effects
                    makers = effects.binders.get(name) or effects.indirect
                    found += [Definition(module, name, maker) for maker in makers[-1:]]
        return found

    def passed_over(self, spellings: Spellings, chosen: Definition) -> list[str]:
        """Remarks on other files that hold another version of this function."""
        remarks = []
        for module in self._project.candidates:
            for other in self._in(module, spellings, chosen.method)[:1]:
                is_rival = module is not chosen.module and other.function and not other.is_empty()
                if is_rival and not other.is_same_as(chosen):
                    remarks.append(
                        f"{module.path} has another `{other.title}`; "
                        f"the one in {chosen.module.path} was graded."
                    )
        return remarks

    def unclaimed(self) -> list[Definition]:
        """The functions and classes that have no task's name."""
        found = []
        for module in self._modules:
            if not self._names.has_other_number(module.path):
                for name, statement in list(module.bindings.items())[:_MOST_LOOKED_AT]:
                    is_written = isinstance(statement, ast.FunctionDef | ast.ClassDef)
                    if is_written and not self._names.is_function(name):
                        found.append(Definition(module, name, statement))
        return found

    def likely_meant(self, spellings: Spellings, parameters: int) -> Definition | None:
        """A function whose name is like the missing one's, and no more like another task's."""
        best, most = None, 0.7
        for other in self.unclaimed():
            own = likeness(other.name, spellings)
            score = own + 0.2 * (len(other.parameters) == parameters)
            if score >= most and all(
                likeness(other.name, one) <= own for one in self._names.functions
            ):
                best, most = other, score + 1e-9
        return best

    def _definitions_in(
        self, module: Module, spellings: Spellings, method: Spellings = ()
    ) -> list[Definition]:
        present = [name for name in spellings if name in module.bindings]
        wanted = set(map(squashed, spellings))
        for name, statement in module.bindings.items():
            if squashed(name) in wanted and name not in self._exact and _is_function(statement):
                present.append(name)
        found = [Definition(module, name, module.bindings[name], method) for name in present]
        own = [definition for definition in found if not self._is_imported_from_own(definition)]
        return sorted(own, key=Definition.is_empty)

    def _is_imported_from_own(self, definition: Definition) -> bool:
        """An import of the student's own function is better graded where it is written."""
        statement = definition.statement
        if not isinstance(statement, ast.ImportFrom):
            return isinstance(statement, Import)
        path = self._project.resolve(definition.module.path, statement.module or "")
        renamed = any(alias.asname for alias in statement.names)
        return bool(path and not renamed and definition.name in self._project.module(path).bindings)

    def _share(self, module: Module) -> int:
        """How many of the graded functions a file holds or imports, not counting empty ones."""
        count = 0
        for spellings in self._names.functions:
            held = [*self._in(module, tuple(spellings))]
            held += [Definition(module, n, s) for n in spellings if (s := module.bindings.get(n))]
            count += not all(map(Definition.is_empty, held))
        return count

    def _rank(self, definition: Definition) -> tuple[bool | int, ...]:
        module = definition.module
        is_written_out = (
            definition.function
            or definition.methods
            or isinstance(getattr(definition.statement, "value", None), ast.Lambda)
        )
        return (
            not self._names.has_other_number(module.path),
            not definition.is_empty(),
            module in self._project.candidates,
            module in self._in_use,
            bool(is_written_out),
            definition.name in self._exact,
            squashed(PurePosixPath(module.path).stem) == squashed(definition.name),
            self._share(module),
            not self._names.is_other_assignment(module.path),
        )


def _refuse_rivals(one: Definition, other: Definition) -> None:
    if not one.is_same_as(other) and not (one.is_empty() or other.is_empty()):
        raise GradeError(
            f"{one.module.path} and {other.module.path} both define `{one.title}`, differently. "
            "Keep only the one to be graded."
        )


def _is_function(statement: ast.stmt) -> bool:
    value = getattr(statement, "value", None)
    return isinstance(statement, ast.FunctionDef | ast.ClassDef | ast.ImportFrom) or isinstance(
        value, ast.Lambda
    )


def likeness(name: str, spellings: Collection[str]) -> float:
    return max(_likeness(name[:100], ours) for ours in spellings)


def _likeness(theirs: str, ours: str) -> float:
    ratio = difflib.SequenceMatcher(None, squashed(ours), squashed(theirs)).ratio()
    words = re.findall(r"[A-Z]?[a-z]+", theirs)
    is_part = len(theirs) > 2 and all(word.lower() in squashed(ours) for word in words or [theirs])
    return max(ratio, 0.6 * is_part)
