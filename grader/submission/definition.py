"""The statement that makes one of a student's functions or classes."""

import ast
from dataclasses import dataclass
from functools import cached_property

from grader.result import Place
from grader.submission.module import Module
from grader.submission.naming import squashed

_MAX_LISTING = 150


@dataclass(frozen=True)
class Definition:
    module: Module
    name: str
    statement: ast.stmt
    method: tuple[str, ...] = ()  # the spellings of the one method of this class that is meant
    earlier: "tuple[tuple[str, Definition | None], ...]" = ()  # the tasks that it comes after

    @property
    def title(self) -> str:
        if not self.method:
            return self.name
        return f"{self.name}.{self.function.name if self.function else self.method[0]}"

    @cached_property
    def methods(self) -> dict[str, ast.FunctionDef]:
        """A class's own, and those that it inherits within its file."""
        found: dict[str, ast.FunctionDef] = {}
        classes = [self.statement]
        for one in classes:
            if isinstance(one, ast.ClassDef):
                found = {s.name: s for s in one.body if isinstance(s, ast.FunctionDef)} | found
                bases = [self.module.bindings.get(getattr(base, "id", "")) for base in one.bases]
                classes += [base for base in bases if base and base not in classes]
        return found

    @cached_property
    def function(self) -> ast.FunctionDef | None:
        """Its `def`, which a later statement may wrap, as in `f = np.vectorize(f)`."""
        if self.method:
            loose = [name for name in self.methods if squashed(name) in map(squashed, self.method)]
            names = [*self.method, *(name for name in loose if name[0] != "_")]
            return next(filter(None, map(self.methods.get, names)), None)
        if isinstance(self.statement, ast.FunctionDef):
            return self.statement if self.statement.name == self.name else None
        wraps = self.name in self.module.uses(self.statement).names
        return self.module.functions.get(self.name) if wraps else None

    @property
    def names(self) -> list[str]:
        """Its own, and the `g` of `f = g`."""
        value = getattr(self.statement, "value", None)
        return [self.name, value.id] if isinstance(value, ast.Name) else [self.name]

    @property
    def place(self) -> Place:
        return self.module.source.place((self.function or self.statement).lineno)

    @property
    def parameters(self) -> list[str]:
        """Without a method's `self`."""
        function = self.function if self.method else self.function or self.methods.get("__init__")
        if function is None:
            return []
        given = function.args
        names = [p.arg for p in (*given.posonlyargs, *given.args, *given.kwonlyargs)]
        return names[1:] if self.methods and names[:1] in (["self"], ["cls"]) else names

    def attributes_reached(self) -> set[str]:
        """Those that it mentions, itself or through the methods of its class."""
        found: set[str] = set()
        pending: list[ast.AST] = [self.function or self.statement]
        for part in pending:
            new = {node.attr for node in ast.walk(part) if isinstance(node, ast.Attribute)} - found
            found |= new
            pending += [self.methods[name] for name in new if name in self.methods]
        return found

    @property
    def listing(self) -> tuple[Place, ...]:
        """Its lines, without the docstring, which is usually the stub's."""
        node = self.function or self.statement
        lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
        skip = range(0)
        if self.function and ast.get_docstring(self.function, clean=False):
            docstring = self.function.body[0]
            skip = range(max(docstring.lineno, node.lineno + 1), (docstring.end_lineno or 0) + 1)
        shown = [line for line in lines if line not in skip][:_MAX_LISTING]
        return tuple(self.module.source.place(line) for line in shown)

    def body(self) -> list[ast.stmt]:
        statements = self.function.body if self.function else [self.statement]
        if self.methods and not self.function:
            own = [method for name, method in self.methods.items() if name != "__init__"]
            inside = [inner for method in own or self.methods.values() for inner in method.body]
            statements = [] if self.method else inside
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
        operates = any(isinstance(node, ast.BinOp | ast.AugAssign | ast.Compare) for node in nodes)
        return operates and self.uses_its_arguments()

    def uses_its_arguments(self) -> bool:
        nodes = [node for statement in self.body() for node in ast.walk(statement)]
        used = {node.id for node in nodes if isinstance(node, ast.Name)}
        return bool(self.function) and used.issuperset(self.parameters)

    def is_same_as(self, other: "Definition") -> bool:
        return self == other or self._text() == other._text()

    def _text(self) -> list[object]:
        """Without recursion, since a function may be nested deeply."""
        found: list[object] = [self.parameters]
        for statement in self.body():
            for node in ast.walk(statement):
                found.append(type(node))
                for _, value in ast.iter_fields(node):
                    if isinstance(value, list):
                        found.append(len(value))
                    elif not isinstance(value, ast.AST):
                        found.append(repr(value))
        return found
