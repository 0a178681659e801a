"""One file's statements, indexed by the names they bind, and cut down to those wanted."""

import ast
import builtins
import copy
import itertools
import marshal
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from grader.submission import names
from grader.submission.names import Compound, Definition, Import
from grader.submission.parsing import compile_statement
from grader.submission.source import Source
from grader.worker.wire import Step

# `predict = np.array(predict)` follows a `predict = predict(…)` that was left out.
_RESULT_HANDLING = (
    "array",
    "asarray",
    "round",
    "ravel",
    "reshape",
    "squeeze",
    "float",
    "int",
    "list",
)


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
        # Names that a function above uses, and that a later statement gives a new value.
        self._reused: dict[ast.stmt, set[str]] = {}
        above: list[ast.stmt] = []
        fixed = set().union(*(names.binds(s) for s in leaves if isinstance(s, Definition | Import)))
        for statement in leaves:
            bound = {
                n for n in names.binds(statement) if n not in fixed or _is_code(statement, fixed)
            }
            reused = {n for n in bound - fixed if n in self.bindings or hasattr(builtins, n)}
            self.bindings.update(dict.fromkeys(bound, statement))
            built = names.builds(statement, self.functions)
            if isinstance(statement, ast.Expr):
                built -= fixed  # np.append(a, b) does not alter np.
            self._touches[statement] = bound | built
            if isinstance(statement, ast.FunctionDef):
                above.append(statement)
            elif isinstance(statement, ast.Assign | ast.AugAssign | ast.For):
                self._reused[statement] = {name for name in reused if _mentioned(name, above)}
        self.added_to_path = [name for statement in leaves for name in _path_entries(statement)]

    def select(self, wanted: set[str], *, with_reuse: bool) -> list[Compiled]:
        """The statements that give the wanted names their values, in the file's order."""

        def is_wanted(statement: ast.stmt) -> bool:
            ignored = () if with_reuse else self._reused.get(statement, ())
            return not wanted.isdisjoint(self._touches[statement].difference(ignored))

        kept = (_prune(statement, is_wanted) for statement in self._statements)
        return [self.compile(statement) for statement in kept if statement]

    def reuses(self, wanted: set[str]) -> bool:
        return any(reused & wanted for reused in self._reused.values())

    def compile(self, statement: ast.stmt, *, theirs: bool = True) -> Compiled:
        """A statement that is not the student's stays out of their tracebacks."""
        if statement not in self._compiled:
            code = compile_statement(statement, self.path if theirs else "<grader>")
            bound = set().union(*map(names.binds, names.leaves([statement])))
            step = Step(marshal.dumps(code), sorted(bound))
            self._compiled[statement] = Compiled(statement, step, names.uses(code))
        return self._compiled[statement]


def _prune(statement: ast.stmt, is_wanted: Callable[[ast.stmt], bool]) -> ast.stmt | None:
    return _hollow(statement, is_wanted) if any(map(is_wanted, names.leaves([statement]))) else None


def _hollow(statement: ast.stmt, is_wanted: Callable[[ast.stmt], bool]) -> ast.stmt:
    """Empty an if, a loop or a try of everything in it that is not wanted."""
    if not isinstance(statement, Compound):
        return statement
    hollowed = copy.copy(statement)
    parts: list[ast.AST] = [hollowed]
    if isinstance(hollowed, ast.Try):
        hollowed.handlers = [copy.copy(handler) for handler in hollowed.handlers]
        parts += hollowed.handlers
    for part, field in itertools.product(parts, ("body", "orelse", "finalbody")):
        if block := getattr(part, field, None):
            kept = [
                s for s in block if _steers(s, statement) or any(map(is_wanted, names.leaves([s])))
            ]
            empty = ast.copy_location(ast.Pass(), statement)
            setattr(part, field, [_hollow(inner, is_wanted) for inner in kept] or [empty])
    return hollowed


def _mentioned(name: str, functions: list[ast.stmt]) -> bool:
    nodes = (node for function in functions for node in ast.walk(function))
    return any(isinstance(node, ast.Name) and node.id == name for node in nodes)


def _path_entries(statement: ast.stmt) -> list[str]:
    """The subfolder in `sys.path.append("lib")`."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Attribute(ast.Name("sys"), "path")), arguments)):
            nodes = (node for argument in arguments for node in ast.walk(argument))
            return [str(n.value).strip("./") for n in nodes if isinstance(n, ast.Constant)]
    return []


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
            if isinstance(statement, ast.FunctionDef):
                yield from _without_defaults(statement)
            yield statement


def _without_defaults(function: ast.FunctionDef) -> Iterator[ast.stmt]:
    """A copy that stands if `def f(X=X)` fails for want of the script's data."""
    if not all(isinstance(default, ast.Constant) for default in function.args.defaults):
        spare = copy.copy(function)
        spare.args = copy.copy(function.args)
        spare.args.defaults = [
            default
            if isinstance(default, ast.Constant)
            else ast.copy_location(ast.Constant(None), default)
            for default in function.args.defaults
        ]
        yield spare


def _is_main_guard(test: ast.expr) -> bool:
    if not isinstance(test, ast.Compare):
        return False
    sides = [test.left, *test.comparators]
    return isinstance(test.ops[0], ast.Eq) and any(
        isinstance(side, ast.Name) and side.id == "__name__" for side in sides
    )


def _is_code(statement: ast.stmt, fixed: set[str]) -> bool:
    """`sigmoid = np.vectorize(sigmoid)` is still a function; `cost = cost(X, y)` is a script's.

    `fixed` holds the names that the file defines or imports.
    """
    match getattr(statement, "value", None):
        case ast.Call(ast.Name(wrapper) | ast.Attribute(attr=wrapper), [wrapped, *_]):
            is_function = isinstance(wrapped, ast.Lambda) or getattr(wrapped, "id", "") in fixed
            return (
                is_function
                and wrapper not in _RESULT_HANDLING
                and wrapper not in names.binds(statement)
            )
        case ast.Lambda():
            return True
        case value:
            while isinstance(value, ast.Attribute):
                value = value.value
            return isinstance(statement, Definition | Import) or getattr(value, "id", "") in fixed
