"""Finds the definition that a student means as each graded function."""

import ast
import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from grader.errors import GradeError
from grader.result import Place
from grader.submission.files import exercises_named
from grader.submission.module import Module
from grader.submission.names import Import
from grader.submission.project import Project

_MAX_LISTING = 150


@dataclass(frozen=True)
class Found:
    module: Module
    name: str
    with_reuse: bool = False  # Constants have their last value, not the one above the function.

    @property
    def statement(self) -> ast.stmt:
        return self.module.bindings[self.name]

    @property
    def function(self) -> ast.FunctionDef | None:
        return self.module.functions.get(self.name)

    @property
    def place(self) -> Place:
        return self.module.source.place((self.function or self.statement).lineno)

    @property
    def parameters(self) -> list[str]:
        arguments = self.function.args if self.function else None
        return [p.arg for p in (*arguments.posonlyargs, *arguments.args)] if arguments else []

    @property
    def listing(self) -> tuple[Place, ...]:
        """Its lines, without the docstring, which is usually the stub's."""
        node = self.function or self.statement
        lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
        if self.function and ast.get_docstring(self.function):
            docstring = self.function.body[0]
            skip = range(max(docstring.lineno, node.lineno + 1), (docstring.end_lineno or 0) + 1)
        else:
            skip = range(0)
        shown = [line for line in lines if line not in skip][:_MAX_LISTING]
        return tuple(self.module.source.place(line) for line in shown)

    def body(self) -> list[ast.stmt]:
        statements = self.function.body if self.function else [self.statement]
        return [
            statement
            for statement in statements
            if not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))
        ]

    def is_empty(self) -> bool:
        return all(isinstance(statement, ast.Pass | ast.Raise) for statement in self.body())

    def does_arithmetic(self) -> bool:
        """With all of its arguments in play, which tells a wrong attempt from a stub."""
        nodes = [node for statement in self.body() for node in ast.walk(statement)]
        used = {node.id for node in nodes if isinstance(node, ast.Name)}
        operates = any(isinstance(node, ast.BinOp | ast.AugAssign | ast.Compare) for node in nodes)
        return bool(self.function) and operates and used.issuperset(self.parameters)


class Locator:
    """`spellings` holds, for each graded function, its name and then its aliases."""

    def __init__(self, project: Project, assignment: str, spellings: Sequence[Sequence[str]]):
        self._project = project
        self._assignment = assignment
        self._spellings = spellings
        self._graded = {name for names in spellings for name in names}
        self._modules = project.with_siblings(project.candidates)
        if project.unreadable and not any(map(self._share, self._modules)):
            raise next(iter(project.unreadable.values()))

    def find(self, names: Sequence[str]) -> list[Found]:
        """The definitions to try, in order. They all come from one file."""
        options = [found for module in self._modules if (found := self._in(module, names))]
        best = max(map(self._rank, options), default=None)
        rivals = [found for found in options if self._rank(found) == best]
        for rival in rivals[1:]:
            if _fingerprint(rival[0]) != _fingerprint(rivals[0][0]):
                raise GradeError(
                    f"{rivals[0][0].module.path} and {rival[0].module.path} both define "
                    f"`{names[0]}`, differently. Keep only the one to be graded."
                )
        return rivals[0] if rivals else []

    def passed_over(self, names: Sequence[str]) -> list[str]:
        """Remarks on other files that hold another version of this function."""
        chosen = self.find(names)[:1]
        others = [
            found for module in self._project.candidates if (found := self._in(module, names))
        ]
        return [
            f"{other[0].module.path} has another `{other[0].name}`; "
            f"the one in {best.module.path} was graded."
            for best in chosen
            for other in others
            if other[0].function
            and not other[0].is_empty()
            and _fingerprint(other[0]) != _fingerprint(best)
        ]

    def likely_meant(self, names: Sequence[str], parameters: int) -> Found | None:
        """A function under another name that looks like the missing one."""

        def likeness(found: Found) -> float:
            theirs = _squashed(found.name)
            scores = []
            for ours in map(_squashed, names):
                score = difflib.SequenceMatcher(None, ours, theirs).ratio()
                scores.append(max(score, 0.6 * (len(theirs) > 2 and theirs in ours)))
            return max(scores) + 0.2 * (len(found.parameters) == parameters)

        others = [
            Found(module, name)
            for module in self._modules
            for name in module.functions
            if name not in self._graded
        ]
        best = max(others, key=likeness, default=None)
        return best if best and likeness(best) >= 0.7 else None

    def _in(self, module: Module, names: Sequence[str]) -> list[Found]:
        found = [Found(module, name) for name in names if name in module.bindings]
        own = [one for one in found if not self._imports_sibling(one)]
        return sorted(own, key=Found.is_empty)

    def _imports_sibling(self, found: Found) -> bool:
        """An import of the student's own function is better graded where it is written."""
        statement = found.statement
        if not isinstance(statement, Import):
            return False
        if not isinstance(statement, ast.ImportFrom):
            return True
        path = self._project.resolve(found.module.path, statement.module or "")
        renamed = any(alias.asname for alias in statement.names)
        return bool(path and not renamed and found.name in self._project.module(path).bindings)

    def _share(self, module: Module) -> int:
        """How many of the graded functions a file holds, not counting empty ones."""
        held = (
            [Found(module, n) for n in names if n in module.bindings] for names in self._spellings
        )
        return sum(not all(map(Found.is_empty, found)) for found in held)

    def _rank(self, found: list[Found]) -> tuple[bool | int, ...]:
        first, path = found[0], found[0].module.path
        numbers = {name.removesuffix("_reg") for name in exercises_named(path)}
        return (
            not numbers or self._assignment.removesuffix("_reg") in numbers,
            not first.is_empty(),
            first.module in self._project.candidates,
            first.function is not None
            or isinstance(getattr(first.statement, "value", 0), ast.Lambda),
            _squashed(PurePosixPath(path).stem) == _squashed(first.name),
            self._share(first.module),
        )


def _fingerprint(found: Found) -> tuple[list[str], list[str]]:
    return found.parameters, [ast.dump(statement) for statement in found.body()]


def _squashed(name: str) -> str:
    return name.replace("_", "").lower()
