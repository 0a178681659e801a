"""The statement that makes one of a student's functions."""

import ast
from dataclasses import dataclass

from grader.result import Place
from grader.submission.module import Module

_MAX_LISTING = 150


@dataclass(frozen=True)
class Definition:
    module: Module
    name: str
    statement: ast.stmt

    @property
    def function(self) -> ast.FunctionDef | None:
        """Its `def`, which a later statement may wrap, as in `f = np.vectorize(f)`."""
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
        if self.function is None:
            return []
        return [p.arg for p in (*self.function.args.posonlyargs, *self.function.args.args)]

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
