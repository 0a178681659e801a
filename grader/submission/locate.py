"""Finds the definition that a student means as each graded function."""

import ast
import difflib
import re
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import PurePosixPath

from grader.errors import GradeError
from grader.submission.definition import Definition
from grader.submission.homes import Claim, Claims
from grader.submission.module import Module
from grader.submission.names import Import
from grader.submission.naming import Home, Names, squashed
from grader.submission.project import Project

Spellings = tuple[str, ...]  # a function's name, and then its aliases
_MOST_LOOKED_AT = 400  # names in a file


class Locator:
    """Searches a submission's files for each task's definition, and picks among several."""

    def __init__(self, project: Project, names: Names) -> None:
        self._project = project
        self._names = names
        self._exact = set().union(*names.functions)
        self._defined_in = cache(self._definitions_in)
        self._in_use = project.with_imported([*project.candidates, *project.beside])
        self._modules = project.with_imported([*self._in_use, *project.written])
        self._claims = Claims(project, self._modules, self._defined_in)
        self.namesakes = cache(self._namesakes)
        is_elsewhere = names.variables and project.candidates  # The work need hold no function.
        if project.unreadable and not (is_elsewhere or any(map(self._tasks_held, self._modules))):
            raise next(iter(project.unreadable.values()))

    def find(
        self, spellings: Spellings, method: Spellings = (), task: str = ""
    ) -> list[Definition]:
        """List the student's definitions of a function that are worth trying, the likeliest first.

        `spellings` are the function's name and aliases. To find a method, pass the class's names as
        `spellings`, and the method's names as `method`. If the `task` of that name belongs in a
        certain module, a definition there comes before any other.
        """
        found = self._likeliest(spellings, method, self._names.homes.get(task))
        namesakes = self.namesakes(spellings, task)
        return [replace(one, namesakes=namesakes) for one in found] if namesakes else found

    def _namesakes(self, spellings: Spellings, task: str) -> frozenset[str]:
        """Return the files in which a task's name means another of the assignment's functions."""
        home = self._names.homes.get(task)
        if not (home and home.namesakes):
            return frozenset()
        others = set(self._claims.on(spellings, home).of_namesakes)
        for other in home.shared_with:
            found = self._likeliest(spellings, (), self._names.homes[other])
            others.update(definition.module for definition in found)
        paths = set()
        for module in self._modules:
            if any(self._claims.origin(module, name) in others for name in spellings):
                paths.add(module.path)
        return frozenset(paths)

    def _likeliest(
        self, spellings: Spellings, method: Spellings, home: Home | None
    ) -> list[Definition]:
        claims = self._claims.on(spellings, home)
        modules = [module for module in self._modules if module not in claims.of_namesakes]
        is_shared = bool(home and home.shared_with)
        if is_shared and claims.own:  # A function elsewhere might be meant for the other task.
            modules = list(claims.own)
        by_file = [self._defined_in(module, spellings, method) for module in modules]
        options = [found for found in by_file if found]
        if claims.own:  # A line elsewhere such as `Net = kit.Net` is no other version of it.
            options = [
                found for found in options if found[0].module in claims.own or _is_written(found[0])
            ]
        if len(options) < 2:
            return options[0] if options else []
        if is_shared and not claims.own:
            return []
        ranks = [self._rank(found[0], claims.own.get(found[0].module)) for found in options]
        by_name: dict[str, Definition] = {}
        for found, rank in zip(options, ranks, strict=True):
            if rank == max(ranks):
                for definition in found:
                    _refuse_rivals(by_name.setdefault(definition.name, definition), definition)
        order = [*spellings, *by_name]
        return sorted(by_name.values(), key=lambda d: (d.is_empty(), order.index(d.name)))

    def find_in(self, paths: Collection[str], spellings: Spellings) -> list[Definition]:
        """List the definitions of one function, taken from just one of the files in `paths`.

        If several files define it, the one most likely meant for grading is used. `spellings` are
        the function's name and aliases. The list is empty if none of the files defines the
        function.
        """
        by_file = [self._defined_in(self._project.module(p), spellings) for p in sorted(paths)]
        return max(filter(None, by_file), key=lambda found: self._rank(found[0]), default=[])

    def made_when_run(self, spellings: Spellings, task: str = "") -> list[Definition]:
        """List statements that might create a task's function at run time, as `exec` can.

        Another example is `import *`. Use this when the function has no ordinary definition.
        `spellings` are the names that the function may have.
        """
        found, namesakes = [], self.namesakes(spellings, task)
        for module in self._project.candidates:
            for name in spellings if module.path not in namesakes else ():
                makers = self._star_imports_for(module, name)
                if not self._tasks_held(module) or _mentions(module, name):
                    effects = module.side_effects
                    makers = effects.binders.get(name) or effects.indirect or makers
                found += [Definition(module, name, maker) for maker in makers[-1:]]
        return [replace(one, namesakes=namesakes) for one in found]

    def passed_over(self, spellings: Spellings, chosen: Definition) -> list[str]:
        """List notes that tell the student of versions of a function that were not graded.

        `spellings` are the function's name and aliases, and `chosen` is the definition that was
        graded.
        """
        sources = [chosen.module]
        if not (chosen.function or chosen.methods):  # `f = TABLE["f"]` may come from any import.
            sources = self._project.with_imported(sources)
        remarks = []
        for module in self._project.candidates:
            for other in self._defined_in(module, spellings, chosen.method)[:1]:
                is_rival = module not in sources and other.function and not other.is_empty()
                if (
                    is_rival
                    and module.path not in chosen.namesakes
                    and not other.is_same_as(chosen)
                ):
                    remarks.append(
                        f"{module.path} has another `{other.title}`; "
                        f"the one in {chosen.module.path} was graded."
                    )
        return remarks

    def unclaimed(self) -> list[Definition]:
        """List the student's functions and classes that are not named after any task."""
        found = []
        for module in self._modules:
            if not self._names.has_other_number(module.path):
                for name, statement in list(module.bindings.items())[:_MOST_LOOKED_AT]:
                    is_written = isinstance(statement, ast.FunctionDef | ast.ClassDef)
                    if is_written and not self._names.is_function(name):
                        found.append(Definition(module, name, statement))
        return found

    def likely_meant(self, spellings: Spellings, parameters: int) -> Definition | None:
        """Return a function that the student probably wrote for a task but misnamed, or None.

        Choose the function whose name is most like one of `spellings`, the task's name and aliases,
        unless it is even more like another task's name. Prefer a function with the right number of
        parameters, which is `parameters`.
        """
        best, best_score = None, 0.7
        for other in self.unclaimed():
            alike = likeness(other.name, spellings)
            score = alike + 0.2 if len(other.parameters) == parameters else alike
            if score < best_score:
                continue
            if all(likeness(other.name, task) <= alike for task in self._names.functions):
                best, best_score = other, score + 1e-9
        return best

    def _definitions_in(
        self, module: Module, spellings: Spellings, method: Spellings = ()
    ) -> list[Definition]:
        """List the definitions of one function in `module`, putting any with an empty body last.

        `spellings` are the names that the function may have. To find a method, pass the class's
        possible names as `spellings`, and the method's as `method`.
        """
        present = [name for name in spellings if name in module.bindings]
        wanted = set(map(squashed, spellings))
        for name, statement in module.bindings.items():
            # The stub's own `ReLU` is no misspelling of `relu`.
            is_taken = name in self._exact or name in self._names.in_stub
            if squashed(name) in wanted and not is_taken and _is_function(statement):
                present.append(name)
        found = [Definition(module, name, module.bindings[name], method) for name in present]
        own = [definition for definition in found if not self._is_only_imported(definition)]
        return sorted(own, key=Definition.is_empty)

    def _is_only_imported(self, definition: Definition) -> bool:
        """Say whether a definition is only an import of a module, or of the student's own code.

        A function that the student imports from another of their files should be graded in that
        file.
        """
        module, statement, name = definition.module, definition.statement, definition.name
        if not isinstance(statement, ast.ImportFrom):
            return isinstance(statement, Import)
        imports = self._project.imports_around(module, name)
        if imports.origin(module.path, name) is not module:
            return True
        route = imports.route(module.path, statement, statement.module or "")
        return bool(route and imports.submodule(route[-1], name))

    def _star_imports_for(self, script: Module, name: str) -> list[ast.stmt]:
        """List a script's `import *` statements if they might supply `name`.

        The list is empty unless `name` appears in one of the student's packages that the script
        imports.
        """
        imports = self._project.imports_around(script)
        if imports.script is not script or imports not in self._project.package_users:
            return []
        if not any(_mentions(imports.files[path], name) for path in imports.packaged):
            return []
        return script.setters.get("*", [])

    def _tasks_held(self, module: Module) -> int:
        """Count the graded functions that a file defines or imports, leaving out empty ones."""
        count = 0
        for spellings in self._names.functions:
            held = list(self._defined_in(module, tuple(spellings)))
            for name in spellings:
                if name in module.bindings:
                    held.append(Definition(module, name, module.bindings[name]))
            if not all(map(Definition.is_empty, held)):
                count += 1
        return count

    def _is_internal(self, definition: Definition) -> bool:
        """Say whether a definition is internal to a student's package, and so must not be graded.

        For example, `pkg/core.py` defines `f`, but a script's `from pkg import f` gets a different
        `f` that is not empty. The `f` in `pkg/core.py` is then internal.
        """
        module, name = definition.module, definition.name
        origins = []
        for imports in self._project.package_users:
            script = imports.script.path
            if not imports.is_in_a_package(module.path):
                continue
            offered = [task for task in self._exact if imports.origin(script, task)]
            if len(offered) >= self._tasks_held(module):  # It is no mere test of one function.
                origins.append(imports.origin(script, name))
        if module in origins:
            return False
        for origin in filter(None, origins):
            if not Definition(origin, name, origin.bindings[name]).is_empty():
                return True
        return False

    def _rank(self, definition: Definition, claim: Claim | None = None) -> tuple[bool | int, ...]:
        """Return a sort key that is higher the likelier the student is to want `definition` graded.

        For example, a definition with code in it ranks above an empty one. `claim` says how like
        the task's own module its file is.
        """
        module = definition.module
        return (
            not self._names.has_other_number(module.path),
            not definition.is_empty(),
            *(claim or Claim(0, 0)),
            not self._is_internal(definition),
            module in self._project.candidates,
            module in self._in_use,
            _is_written(definition),
            definition.name in self._exact,
            squashed(PurePosixPath(module.path).stem) == squashed(definition.name),
            self._tasks_held(module),
            not self._names.is_other_assignment(module.path),
        )


def likeness(name: str, spellings: Collection[str]) -> float:
    """Score from 0 to 1 how closely `name` resembles the most similar name in `spellings`."""
    return max(_likeness(name[:100], ours) for ours in spellings)


def _likeness(theirs: str, ours: str) -> float:
    ratio = difflib.SequenceMatcher(None, squashed(ours), squashed(theirs)).ratio()
    words = re.findall(r"[A-Z]?[a-z]+", theirs) or [theirs]
    is_part = len(theirs) > 2 and all(word.lower() in squashed(ours) for word in words)
    return max(ratio, 0.6) if is_part else ratio


def _refuse_rivals(first: Definition, other: Definition) -> None:
    """Raise GradeError if two files define a function differently, so neither can be chosen.

    No error is raised if either definition is empty.
    """
    if not first.is_same_as(other) and not (first.is_empty() or other.is_empty()):
        raise GradeError(
            f"{first.module.path} and {other.module.path} both define `{first.title}`, "
            "differently. Keep only the one to be graded."
        )


def _is_written(definition: Definition) -> bool:
    """Say whether a definition has code of its own, and is no mere name for something else."""
    is_lambda = isinstance(getattr(definition.statement, "value", None), ast.Lambda)
    return bool(definition.function or definition.methods or is_lambda)


def _mentions(module: Module, name: str) -> bool:
    return any(name in line for line in module.source.lines)


def _is_function(statement: ast.stmt) -> bool:
    """Say whether a statement is a `def`, a `class`, a `from` import or an assigned `lambda`."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef | ast.ImportFrom):
        return True
    return isinstance(getattr(statement, "value", None), ast.Lambda)
