"""One file's statements, indexed by the names they bind, and cut down to those wanted."""

import ast
import copy
import itertools
import marshal
from collections.abc import Iterator
from dataclasses import dataclass

from grader.submission import names
from grader.submission.names import Compound, Definition, Import
from grader.submission.parsing import compile_statement
from grader.submission.source import Source
from grader.worker.wire import Step


@dataclass(frozen=True)
class Compiled:
    statement: ast.stmt
    step: Step
    uses: names.Uses


class Module:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.path = source.path
        self._statements = list(_flatten(source.statements))
        leaves = list(names.leaves(self._statements))
        self.functions = {s.name: s for s in leaves if isinstance(s, ast.FunctionDef)}
        self.imports = [statement for statement in leaves if isinstance(statement, Import)]
        self.bindings: dict[str, ast.stmt] = {}  # the last for each name
        self._touches: dict[ast.stmt, set[str]] = {}
        self._compiled: dict[ast.stmt, Compiled] = {}
        fixed = set().union(*(names.binds(s) for s in leaves if isinstance(s, Definition | Import)))
        for statement in leaves:
            bound = {n for n in names.binds(statement) if n not in fixed or _keeps(statement, n)}
            self.bindings.update(dict.fromkeys(bound, statement))
            built = names.builds(statement, self.functions)
            if isinstance(statement, ast.Expr):
                built -= fixed  # np.append(a, b) does not alter np.
            self._touches[statement] = bound | built

    def select(self, wanted: set[str]) -> list[Compiled]:
        """The statements that give the wanted names their values, in the file's order."""
        kept = (self._prune(statement, wanted) for statement in self._statements)
        return [self.compile(statement) for statement in kept if statement]

    def compile(self, statement: ast.stmt) -> Compiled:
        if statement not in self._compiled:
            code = compile_statement(statement, self.path)
            bound = set().union(*map(names.binds, names.leaves([statement])))
            step = Step(marshal.dumps(code), sorted(bound))
            self._compiled[statement] = Compiled(statement, step, names.uses(code))
        return self._compiled[statement]

    def _prune(self, statement: ast.stmt, wanted: set[str]) -> ast.stmt | None:
        inside = names.leaves([statement])
        if not any(self._touches[inner] & wanted for inner in inside):
            return None
        return self._hollow(statement, wanted)

    def _hollow(self, statement: ast.stmt, wanted: set[str]) -> ast.stmt:
        """Empty an if, a loop or a try of everything in it that is not wanted."""
        if not isinstance(statement, Compound):
            return statement
        hollowed = copy.copy(statement)
        parts: list[ast.AST] = [hollowed]
        if isinstance(hollowed, ast.Try):
            hollowed.handlers = [copy.copy(handler) for handler in hollowed.handlers]
            parts += hollowed.handlers
        for part, field in itertools.product(parts, ("body", "orelse", "finalbody")):
            kept = [
                self._hollow(inner, wanted)
                for inner in getattr(part, field, [])
                if _steers(inner, statement) or self._prune(inner, wanted)
            ]
            if getattr(part, field, None):
                setattr(part, field, kept or [ast.copy_location(ast.Pass(), statement)])
        return hollowed


def _steers(inner: ast.stmt, outer: ast.stmt) -> bool:
    """Whether an import fails, or a loop is left, decides what the rest computes."""
    if isinstance(inner, Import):
        return isinstance(outer, ast.Try)
    exits = (isinstance(leaf, ast.Break | ast.Continue) for leaf in names.leaves([inner]))
    return not isinstance(inner, ast.For | ast.While) and any(exits)


def _flatten(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Open up `if __name__ == "__main__"`, and give each imported name a statement of its own."""
    for statement in statements:
        if isinstance(statement, ast.If) and _is_main_guard(statement.test):
            yield from _flatten(statement.body)
        elif isinstance(statement, Import):
            for alias in statement.names:
                single = copy.copy(statement)
                single.names = [alias]
                yield single
        else:
            yield statement


def _is_main_guard(test: ast.expr) -> bool:
    if not isinstance(test, ast.Compare):
        return False
    sides = [test.left, *test.comparators]
    return isinstance(test.ops[0], ast.Eq) and any(
        isinstance(side, ast.Name) and side.id == "__name__" for side in sides
    )


def _keeps(statement: ast.stmt, name: str) -> bool:
    """`sigmoid = np.vectorize(sigmoid)` is still a function; `cost = cost(X, y)` is a script's."""
    if isinstance(statement, Definition | Import):
        return True
    value = getattr(statement, "value", None)
    if isinstance(value, ast.Call):
        wrapped = [argument.id for argument in value.args[:1] if isinstance(argument, ast.Name)]
        return wrapped == [name]
    return isinstance(value, ast.Lambda | ast.Name | ast.Attribute)
