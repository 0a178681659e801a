"""One file's statements, indexed by the names that they set."""

import ast
import builtins
import copy
import marshal
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from types import CodeType

from grader.runner.protocol import Statement
from grader.submission import names
from grader.submission.names import Compound, Declaration, Import, SideEffects
from grader.submission.parsing import compile_statement
from grader.submission.source import Source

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


class Module:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.path = source.path
        self.statements = list(_flatten(source.statements))
        leaves = list(names.leaves(self.statements))
        self.functions = {s.name: s for s in leaves if isinstance(s, ast.FunctionDef)}
        self.imports = [statement for statement in leaves if isinstance(statement, Import)]
        self.added_to_path = [name for statement in leaves for name in _path_entries(statement)]
        self.parents: dict[ast.stmt, ast.stmt] = {}
        for statement in leaves:
            if isinstance(statement, Compound):
                for block in names.blocks(statement):
                    self.parents.update(dict.fromkeys(block, statement))
        self.bindings: dict[str, ast.stmt] = {}  # the last statement to bind each name
        self.setters: dict[str, list[ast.stmt]] = defaultdict(list)  # all that give it its value
        self._index(leaves)
        self._steps: dict[ast.stmt, Statement] = {}
        self._stepped: dict[int, ast.stmt] = {}  # by the id of its step
        self._recompiled: list[Statement] = []  # held, so that their ids stay their own
        self._uses: dict[ast.stmt, names.Uses] = {}

    @cached_property
    def side_effects(self) -> SideEffects:
        return SideEffects(self.statements)

    def step(self, statement: ast.stmt) -> Statement:
        if statement not in self._steps:
            code = marshal.dumps(compile_statement(statement, self.path))
            bound = set().union(*map(names.binds, names.leaves([statement])))
            self._steps[statement] = Statement(code, statement.lineno, sorted(bound))
            self._stepped[id(self._steps[statement])] = statement
        return self._steps[statement]

    def with_code(self, step: Statement, code: CodeType) -> Statement:
        """Another step for the same statement."""
        self._recompiled.append(other := Statement(marshal.dumps(code), step.line, step.binds))
        self._stepped[id(other)] = self.statement(step)
        return other

    def statement(self, step: Statement) -> ast.stmt:
        return self._stepped[id(step)]

    def uses(self, statement: ast.stmt) -> names.Uses:
        """Of the statement itself, and not of any block inside it."""
        if statement not in self._uses:
            if isinstance(statement, Compound):
                self._uses[statement] = names.uses_in_header(statement)
            elif isinstance(statement, Import):
                self._uses[statement] = names.Uses(imports=True)
            else:
                self._uses[statement] = names.uses(marshal.loads(self.step(statement).code))
        return self._uses[statement]

    def is_data(self, name: str) -> bool:
        """Whether it is a variable of the script, and no function or library."""
        setter = self.bindings.get(name)
        is_set = isinstance(setter, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.For)
        return is_set and not isinstance(getattr(setter, "value", None), ast.Lambda)

    def every_step(self, *, as_script: bool) -> list[Statement]:
        statements = self.statements
        if not as_script:
            statements = list(_flatten(self.source.statements, as_script=False))
        return [self.step(statement) for statement in statements if not _is_idle(statement)]

    def _index(self, leaves: list[ast.stmt]) -> None:
        """Leaves out what is the script's business: a new value for a name that is in use above."""
        declared = [names.binds(s) for s in leaves if isinstance(s, Declaration | Import)]
        fixed = set().union(*declared)
        effects = cache(self._effects)
        above = _Mentions()
        for statement in leaves:
            bound = names.binds(statement)
            if bound & fixed and not _is_code(statement, fixed):
                bound -= fixed
            built = names.builds(statement, effects)
            if isinstance(statement, ast.Expr):
                built -= fixed  # np.append(a, b) does not alter np.
            reused = set()
            if isinstance(statement, ast.Assign | ast.AugAssign | ast.For):
                again = [n for n in bound - fixed if n in self.bindings or hasattr(builtins, n)]
                reused = {name for name in again if name in above}
            for name in (bound | built) - reused:
                self.setters[name].append(statement)
            self.bindings.update(dict.fromkeys(bound, statement))
            if isinstance(statement, ast.FunctionDef):
                above.add(statement)

    def _effects(self, name: str) -> names.Effects | None:
        return names.effects_of(self.functions[name]) if name in self.functions else None


class _Mentions:
    """The names in some functions, which are read only once somebody asks."""

    def __init__(self) -> None:
        self._unread: list[ast.stmt] = []
        self._names: set[str] = set()

    def add(self, function: ast.stmt) -> None:
        self._unread.append(function)

    def __contains__(self, name: str) -> bool:
        while self._unread:
            nodes = ast.walk(self._unread.pop())
            self._names.update(node.id for node in nodes if isinstance(node, ast.Name))
        return name in self._names


def _is_idle(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant | ast.Name)


def _path_entries(statement: ast.stmt) -> list[str]:
    """The subfolder in `sys.path.append("lib")`."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Attribute(ast.Name("sys"), "path")), arguments)):
            nodes = (node for argument in arguments for node in ast.walk(argument))
            return [str(n.value).strip("./") for n in nodes if isinstance(n, ast.Constant)]
    return []


def _flatten(statements: list[ast.stmt], *, as_script: bool = True) -> Iterator[ast.stmt]:
    """Open up `if __name__ == "__main__"`, and give each imported name a statement of its own."""
    for statement in statements:
        if isinstance(statement, ast.If) and _is_main_guard(statement.test):
            yield from _flatten(
                statement.body if as_script else statement.orelse, as_script=as_script
            )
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
            return isinstance(statement, Declaration | Import) or getattr(value, "id", "") in fixed
