"""The statement that makes one of a student's functions or classes."""

import ast
from dataclasses import dataclass
from functools import cached_property

from grader.result import Place
from grader.submission.module import Module
from grader.submission.names import (
    attributes_in,
    methods_of,
    operators_in,
    parameters,
    variables_in,
)
from grader.submission.naming import squashed

_MAX_LISTING = 150


@dataclass(frozen=True)
class Definition:
    """The statement that a student wrote for one task, and the file that holds it."""

    module: Module
    name: str
    statement: ast.stmt
    method: tuple[str, ...] = ()  # the spellings of the one method of this class that is meant
    earlier: "tuple[tuple[str, Definition | None], ...]" = ()  # the tasks that it comes after
    namesakes: frozenset[str] = frozenset()  # the files in which its name means something else

    @property
    def title(self) -> str:
        """The name to show in messages, such as `predict` or `Ridge.fit`."""
        if not self.method:
            return self.name
        return f"{self.name}.{self.function.name if self.function else self.method[0]}"

    @cached_property
    def methods(self) -> dict[str, ast.FunctionDef]:
        """The methods of a class by name, including those that it inherits within its file."""
        return methods_of(self.statement, self.module.bindings)

    @cached_property
    def function(self) -> ast.FunctionDef | None:
        """The `def` statement of the function or method, or None if there is none.

        If the definition is `f = np.vectorize(f)`, this is the earlier `def f`.
        """
        if self.method:
            wanted = [squashed(name) for name in self.method if not name.startswith("__")]
            loose = [name for name in self.methods if squashed(name) in wanted]
            names = [*self.method, *(name for name in loose if name[0] != "_")]
            return next(filter(None, map(self.methods.get, names)), None)
        if isinstance(self.statement, ast.FunctionDef):
            return self.statement if self.statement.name == self.name else None
        wraps = self.name in self.module.uses(self.statement).names
        return self.module.functions.get(self.name) if wraps else None

    @property
    def names(self) -> list[str]:
        """The function's names: `["f", "g"]` if it is defined by `f = g`, and otherwise `["f"]`."""
        value = getattr(self.statement, "value", None)
        return [self.name, value.id] if isinstance(value, ast.Name) else [self.name]

    @property
    def place(self) -> Place:
        """The file and line at which the definition begins."""
        return self.module.source.place((self.function or self.statement).lineno)

    @property
    def parameters(self) -> list[str]:
        """The names of the parameters, without `self`. A class has those of its `__init__`."""
        function = self.function
        if function is None and not self.method:
            function = self.methods.get("__init__")
        return parameters(function, keep_self=not self.methods) if function else []

    @property
    def listing(self) -> tuple[Place, ...]:
        """The definition's source lines, to show in the report.

        The docstring is left out, because it came with the starter file.
        """
        node = self.function or self.statement
        lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
        skip = range(0)
        if self.function and ast.get_docstring(self.function, clean=False):
            docstring = self.function.body[0]
            skip = range(max(docstring.lineno, node.lineno + 1), (docstring.end_lineno or 0) + 1)
        shown = [line for line in lines if line not in skip][:_MAX_LISTING]
        return tuple(self.module.source.place(line) for line in shown)

    def earlier_places(self) -> dict[str, tuple[str, str]]:
        """Return `{task name: (file, function name)}` for the tasks called before this one.

        If the student has not defined one of those tasks, its entry has this definition's file and
        the task's own name. The worker then looks there, and reports the function as missing.
        """
        places = {}
        for task, found in self.earlier:
            places[task] = (found.module.path, found.name) if found else (self.module.path, task)
        return places

    def attributes_reached(self) -> set[str]:
        """Return the attributes that the code mentions, directly or in methods that it calls.

        An operator on one of its arguments counts as a mention of a method, such as `__mul__`.
        """
        found: set[str] = set()
        pending: list[ast.AST] = [self.function or self.statement]
        for part in pending:
            new = (attributes_in(part) | operators_in(part)) - found
            found |= new
            pending += [self.methods[name] for name in new if name in self.methods]
        return found

    def body(self) -> list[ast.stmt]:
        """List the statements in the function's body, without docstrings.

        For a class, list the statements of its methods. `__init__` is included only if the class
        has no other method.
        """
        statements: list[ast.stmt] = []
        if self.function:
            statements = self.function.body
        elif not self.methods:
            statements = [self.statement]
        elif not self.method:
            others = [method for name, method in self.methods.items() if name != "__init__"]
            for method in others or self.methods.values():
                statements += method.body
        return [
            statement
            for statement in statements
            if not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))
        ]

    def is_empty(self) -> bool:
        """Say whether the body holds only `pass` and `raise`, as an untouched stub does."""
        return all(isinstance(statement, ast.Pass | ast.Raise) for statement in self.body())

    def does_arithmetic(self) -> bool:
        """Say whether the function uses every parameter, and has an operator such as `+` or `<`.

        This tells real work from an untouched stub.
        """
        nodes = ast.walk(ast.Module(self.body(), []))
        operates = any(isinstance(node, ast.BinOp | ast.AugAssign | ast.Compare) for node in nodes)
        return operates and self.uses_its_arguments()

    def uses_its_arguments(self) -> bool:
        """Say whether this is a function whose body mentions every one of its parameters."""
        used = variables_in(ast.Module(self.body(), []))
        return bool(self.function) and used.issuperset(self.parameters)

    def is_same_as(self, other: "Definition") -> bool:
        """Say whether two definitions have the same code, apart from layout and comments."""
        return self == other or self._flattened() == other._flattened()

    def _flattened(self) -> list[object]:
        """Return the syntax tree as a flat list, so that two definitions can be compared.

        `ast.dump` is not used, since it fails on deeply nested code.
        """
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
